use std::path::PathBuf;

use anyhow::Result;
use readledger_client::Claim;

use super::Global;
use crate::exit::Exit;

#[derive(clap::Args)]
pub struct Args {
    /// The files and folders
    #[arg(value_name = "PATH", required_unless_present = "release")]
    paths: Vec<PathBuf>,
    /// What the others are told
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    note: Option<String>,
    /// End these claims, or all of the agent's if no path is given
    #[arg(long)]
    release: bool,
}

pub fn run(args: Args, global: &Global) -> Result<Exit> {
    let workspace = global.workspace()?;
    let claim = Claim::new(args.paths.iter().map(|path| workspace.resolve(path)));
    global.call(&workspace, |agent| agent.claim(claim.note(args.note.unwrap_or_default()).release(args.release)))
}
