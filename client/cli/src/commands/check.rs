use std::path::PathBuf;

use anyhow::Result;
use readledger_client::State;

use super::Global;
use crate::exit::Exit;

#[derive(clap::Args)]
#[command(after_help = "Prints `fresh`, `stale` (it has changed in a way that the agent was not shown) or `unread`.")]
pub struct Args {
    /// The file
    path: PathBuf,
}

pub fn run(args: Args, global: &Global) -> Result<Exit> {
    let workspace = global.workspace()?;
    let state = global.agent(&workspace)?.check(workspace.resolve(args.path))?;
    let word = match state {
        State::Fresh => "fresh",
        State::Stale => "stale",
        _ => "unread",
    };
    global.answer("state", state, word)
}
