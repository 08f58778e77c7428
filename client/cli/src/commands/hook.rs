//! Feeds a harness's events to the ledger, and hands it the pending notices.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, process, thread};

use anyhow::{Context, Result, anyhow};
use clap::ValueEnum;
use readledger_client::{Agent, Error, Forget, Shown, workspace_root};
use serde_json::Value;

use super::Global;
use crate::exit::Exit;
use crate::harness::identity::{Badge, agent_name};
use crate::harness::payload::{Event, Payload};
use crate::harness::{Harness, builtin};
use crate::output;

/// The longest that a harness is kept waiting, whatever is stuck. It leaves time to start a daemon.
const PATIENCE: Duration = Duration::from_millis(1500);

#[derive(clap::Args)]
pub struct Args {
    /// claude-code, codex, gemini or opencode
    // Not checked by clap, since a harness takes its exit code 2 for a veto.
    harness: String,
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
    let Ok(payload) = serde_json::from_str::<Payload>(&io::read_to_string(io::stdin())?) else { return Ok(()) };
    let Some(event) = payload.event(harness) else { return Ok(()) };

    let cwd = payload.cwd.clone().map_or_else(env::current_dir, Ok)?;
    let name =
        agent_name(global.agent_name().unwrap_or(harness.program()), &payload.session_id, payload.agent_id.as_deref());
    let agent = global.client()?.agent(root(harness, global, &cwd)?, name);
    let agent = agent.with_dedup(harness.reports_losses()).with_deny(&global.deny);
    let agent = payload.tool_use_id.as_ref().map_or_else(|| agent.clone(), |call| agent.with_call(call));

    let hook = Hook { harness, payload, cwd, agent };
    if let Some(answer) = hook.answer(event)?
        && output::json(&answer).is_err()
    {
        hook.agent.forget(Forget::all())?;
    }
    Ok(())
}

/// The root that the MCP server found when the harness started it.
fn root(harness: Harness, global: &Global, cwd: &Path) -> Result<PathBuf> {
    if global.root.is_some() {
        return Ok(global.workspace()?.root().to_owned());
    }
    // Claude Code's `cwd` follows its shell about.
    let project =
        env::var_os("CLAUDE_PROJECT_DIR").filter(|folder| harness == Harness::ClaudeCode && !folder.is_empty());
    let start = project.as_deref().map_or(cwd, Path::new);
    workspace_root(start).with_context(|| format!("cannot use {}", start.display()))
}

struct Hook {
    harness: Harness,
    payload: Payload,
    cwd: PathBuf,
    agent: Agent,
}

impl Hook {
    fn answer(&self, event: Event) -> Result<Option<Value>> {
        let Self { harness, payload, agent, .. } = self;
        match event {
            Event::ConversationReset => agent.forget(Forget::conversation())?,
            Event::ContextLost => agent.forget(Forget::all())?,
            Event::Prompt => return self.notices(),
            Event::BeforeOurTool => {
                let badge = Badge {
                    agent: agent.name().to_owned(),
                    call: payload.tool_use_id.clone(),
                    reports_losses: harness.reports_losses(),
                };
                return Ok(payload.attach(*harness, &badge));
            }
            Event::BeforeTool => {
                for file in builtin::written(payload, &self.cwd) {
                    unless_refused(agent.check(file.path))?;
                }
            }
            Event::AfterTool => {
                self.record()?;
                return self.notices();
            }
        }
        Ok(None)
    }

    fn record(&self) -> Result<()> {
        let Self { harness, payload, cwd, agent } = self;
        for file in builtin::written(payload, cwd) {
            unless_refused(agent.wrote(file.path, file.texts))?;
        }
        let shown = builtin::shown(*harness, payload, cwd);
        for lines in &shown {
            unless_refused(agent.observe(Shown::new(&lines.path, &lines.text).start(lines.start)))?;
        }
        // The agent still hears when those files change, but is never told that it holds them.
        if !shown.is_empty() && builtin::may_be_cut(*harness, payload) {
            unless_refused(agent.forget(Forget::paths(shown.iter().map(|lines| &lines.path))))?;
        }
        Ok(())
    }

    fn notices(&self) -> Result<Option<Value>> {
        let reply = self.agent.changes()?;
        Ok((!reply.notices.is_empty()).then(|| self.payload.tell(self.harness, &reply.to_string())))
    }
}

/// The harness's tools also touch files that are none of the ledger's business, such as those outside the workspace.
fn unless_refused<T>(result: Result<T, Error>) -> Result<(), Error> {
    match result {
        Ok(_) | Err(Error::Refused(_)) => Ok(()),
        Err(error) => Err(error),
    }
}
