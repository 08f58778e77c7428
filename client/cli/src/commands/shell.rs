//! `open-command` and `close-command`, for a harness that runs shell commands and has no client library.

use std::path::PathBuf;

use anyhow::Result;
use readledger_client::{Ending, ShellCommand};

use super::Global;
use crate::exit::Exit;
use crate::{input, output};

#[derive(clap::Args)]
#[group(skip)]
pub struct Script {
    /// The command's text
    #[arg(allow_hyphen_values = true, conflicts_with = "script_file")]
    script: Option<String>,
    /// Take it from this file, or from standard input for `-`
    #[arg(long, value_name = "FILE")]
    script_file: Option<PathBuf>,
}

impl Script {
    fn command(self) -> Result<ShellCommand> {
        let script = input::given_or_piped(self.script, self.script_file.as_deref(), "the command's text")?;
        Ok(ShellCommand::new(script))
    }
}

#[derive(clap::Args)]
#[command(
    after_help = "The command is taken to start in the current folder. Exit code 0: run it, and then `close-command`.
Exit code 1: give the model the text in its place."
)]
pub struct OpenArgs {
    #[command(flatten)]
    script: Script,
    /// Even if it would remove or replace a file with another agent's work in it
    #[arg(long)]
    force: bool,
}

#[derive(clap::Args)]
#[command(after_help = "What is on offer is among the agent's next notices, which `changes` prints.")]
pub struct CloseArgs {
    #[command(flatten)]
    script: Script,
    /// It was not run
    #[arg(long)]
    cancelled: bool,
    /// It runs on in the background
    #[arg(long, conflicts_with = "cancelled")]
    runs_on: bool,
}

pub fn open(args: OpenArgs, global: &Global) -> Result<Exit> {
    let workspace = global.workspace()?;
    let (agent, command) = (global.agent_in_call(&workspace)?, args.script.command()?.folder(workspace.resolve("")));
    let Some(objection) = agent.open_command(&command)?.objection.filter(|_| !args.force) else {
        return global.done();
    };
    agent.close_command(&command, Ending::Cancelled)?;
    if global.json {
        output::json(&serde_json::json!({"ok": false, "text": objection}))?;
    } else {
        output::line(&output::tame(&objection))?;
    }
    Ok(Exit::Refused)
}

pub fn close(args: CloseArgs, global: &Global) -> Result<Exit> {
    let ending = match args {
        CloseArgs { cancelled: true, .. } => Ending::Cancelled,
        CloseArgs { runs_on: true, .. } => Ending::RunsOn,
        _ => Ending::Finished,
    };
    global.agent_in_call(&global.workspace()?)?.close_command(&args.script.command()?, ending)?;
    global.done()
}
