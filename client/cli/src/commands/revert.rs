use std::path::PathBuf;

use anyhow::Result;
use readledger_client::Effect;
use readledger_client::work::Revert;

use super::{Global, reworked, whose};
use crate::exit::{Exit, usage};
use crate::git::{StagedFiles, remove_emptied_folders};

#[derive(clap::Args)]
#[command(
    after_help = "The agent is told, and can bring its lines back with `undo --redo`. A binary file, a mode or a link comes back by `reapply PATH`."
)]
pub struct Args {
    /// The agent whose work to take back [default: the one whose shell this is]
    name: Option<String>,
    /// Only in these files and folders
    paths: Vec<PathBuf>,
    /// Show what would be taken back, and write nothing
    #[arg(long)]
    dry_run: bool,
}

pub fn run(args: Args, global: &Global) -> Result<Exit> {
    if !args.dry_run {
        global.require_writable()?;
    }
    let workspace = global.workspace()?;
    let unnamed = || usage("say whose work to take back; `readledger status` lists the agents");
    let name = whose::acting(args.name.as_deref(), global)?.ok_or_else(unnamed)?;
    let scope = global.scope(&workspace, &args.paths);
    let staged = if args.dry_run { None } else { StagedFiles::find(workspace.root()) };
    let outcome = global.client_in(&workspace)?.revert(Revert::new(scope, &name).dry_run(args.dry_run))?;
    if let Some(Err(error)) = staged.map(|staged| staged.follow(&outcome.files)) {
        eprintln!("readledger: what was taken back is still staged: {error:#}");
    }
    let deleted = outcome.files.iter().filter(|file| file.effect == Effect::Deleted && !args.dry_run);
    remove_emptied_folders(workspace.root(), deleted.map(|file| file.path.as_path()));
    let words = reworked::Words {
        done: "Took back",
        planned: "Would take back",
        skipped: "Kept",
        nothing: format!("Nothing to take back: no work of {name} stands here."),
    };
    reworked::print(&outcome, &words, global)
}
