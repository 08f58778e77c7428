use std::path::PathBuf;

use anyhow::Result;
use readledger_client::Write;

use super::Global;
use crate::exit::Exit;
use crate::input;

#[derive(clap::Args)]
pub struct Args {
    /// The file
    path: PathBuf,
    /// Its new text [default: standard input]
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    content: Option<String>,
    /// Take the text from this file
    #[arg(long, value_name = "FILE", conflicts_with = "content")]
    content_file: Option<PathBuf>,
    /// Replace the file even if the agent has not seen all of it
    #[arg(long)]
    force: bool,
    /// Show what would change, and write nothing
    #[arg(long)]
    dry_run: bool,
}

pub fn run(args: Args, global: &Global) -> Result<Exit> {
    let workspace = global.workspace()?;
    let content = input::given_or_piped(args.content, args.content_file.as_deref(), "--content")?;
    let write = Write::new(workspace.resolve(args.path), content).force(args.force).dry_run(args.dry_run);
    global.call(&workspace, |agent| agent.write(write))
}
