//! Takes one event from a harness, and never keeps it waiting or fails it.

use std::io::{self, Write};
use std::time::Duration;
use std::{process, thread};

use anyhow::{Result, anyhow};
use clap::ValueEnum;
use readledger_client::Forget;

use super::Global;
use crate::exit::Exit;
use crate::harness::Harness;
use crate::harness::identity::agent_name;
use crate::harness::notes::Notes;
use crate::hook::{Hook, Roots};
use crate::output;

/// The longest that a harness is kept waiting, whatever is stuck. It leaves time to start a daemon.
const PATIENCE: Duration = Duration::from_millis(1500);

#[derive(clap::Args)]
pub struct Args {
    /// claude-code, codex, copilot, gemini, opencode or pi
    // Not checked by clap, since a harness takes its exit code 2 for a veto.
    harness: String,
    /// Also stop stale edits and git commands that would take others' work, and hold a turn that ends on a loss
    #[arg(long)]
    guard: bool,
}

/// Always succeeds: no failure of ours may stop a harness.
pub fn run(args: Args, global: &Global) -> Exit {
    let watchdog = thread::Builder::new().spawn(|| {
        thread::sleep(PATIENCE);
        complain(&anyhow!("gave up after {PATIENCE:?}"));
        process::exit(0);
    });
    if let Err(error) = watchdog.map_err(Into::into).and_then(|_| handle(&args, global)) {
        complain(&error);
    }
    Exit::Done
}

fn complain(error: &anyhow::Error) {
    // There is nowhere left to report a failure to print.
    let _ = writeln!(io::stderr(), "readledger hook: {}", output::tame(&format!("{error:#}")));
}

fn handle(args: &Args, global: &Global) -> Result<()> {
    let harness = Harness::from_str(&args.harness, false).map_err(|_| anyhow!("unknown harness {}", args.harness))?;
    let harness = harness.adapter();
    let Ok(payload) = serde_json::from_str(&io::read_to_string(io::stdin())?) else { return Ok(()) };
    let Some(event) = harness.event(&payload) else { return Ok(()) };

    let roots = match global.root {
        Some(_) => Roots { project: global.workspace()?.root().to_owned(), worktree: None },
        None => Roots::find(harness.project().as_ref().unwrap_or(&event.cwd), &event.cwd)?,
    };
    let label = global.agent_name().unwrap_or(harness.program());
    let name = agent_name(label, &event.conversation, event.sub_agent.as_deref());
    let client = global.client()?;
    let (notes, deny) = (Notes::new(client.places()), global.deny.clone());

    let hook = Hook { harness, event, roots, client, notes, name, deny, is_guard: args.guard };
    if let Some(answer) = hook.answer()?
        && output::json(&harness.answer(&payload, answer)).is_err()
    {
        hook.lose_context(Forget::all())?;
    }
    Ok(())
}
