use std::path::PathBuf;

use anyhow::Result;
use readledger_client::Undo;

use super::Global;
use crate::exit::Exit;

#[derive(clap::Args)]
pub struct Args {
    /// Only in this file [default: every file of that write]
    path: Option<PathBuf>,
    /// Reapply a write that was undone or overwritten
    #[arg(long)]
    redo: bool,
}

pub fn run(args: Args, global: &Global) -> Result<Exit> {
    let workspace = global.workspace()?;
    let mut undo = Undo::last().redo(args.redo);
    if let Some(path) = args.path {
        undo = undo.path(workspace.resolve(path));
    }
    global.call(&workspace, |agent| agent.undo(undo))
}
