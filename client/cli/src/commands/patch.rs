use std::path::PathBuf;

use anyhow::Result;
use readledger_client::Patch;

use super::Global;
use crate::exit::Exit;
use crate::input;

#[derive(clap::Args)]
#[command(after_help = "The paths inside a patch are relative to the root of the workspace.")]
pub struct Args {
    /// The file that holds the patch [default: standard input]
    file: Option<PathBuf>,
    /// The patch itself
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, conflicts_with = "file")]
    patch: Option<String>,
    /// Show what would change, and write nothing
    #[arg(long)]
    dry_run: bool,
}

pub fn run(args: Args, global: &Global) -> Result<Exit> {
    let workspace = global.workspace()?;
    let text = input::given_or_piped(args.patch, args.file.as_deref(), "a file or --patch")?;
    global.call(&workspace, |agent| agent.patch(Patch::new(text).dry_run(args.dry_run)))
}
