use std::path::PathBuf;

use anyhow::Result;
use readledger_client::work::Reapply;

use super::{Global, reworked};
use crate::exit::Exit;

#[derive(clap::Args)]
pub struct Args {
    /// Only in these files and folders
    paths: Vec<PathBuf>,
    /// Show what would come back, and write nothing
    #[arg(long)]
    dry_run: bool,
}

pub fn run(args: Args, global: &Global) -> Result<Exit> {
    if !args.dry_run {
        global.require_writable()?;
    }
    let workspace = global.workspace()?;
    let scope = global.scope(&workspace, &args.paths);
    let outcome = global.client_in(&workspace)?.reapply(Reapply::new(scope).dry_run(args.dry_run))?;
    let words = reworked::Words {
        done: "Brought back",
        planned: "Would bring back",
        skipped: "Still overwritten",
        nothing: "Nothing to bring back: no work is overwritten here.".to_owned(),
    };
    reworked::print(&outcome, &words, global)
}
