use std::path::PathBuf;

use anyhow::Result;
use readledger_client::Search;

use super::Global;
use crate::exit::Exit;

#[derive(clap::Args)]
pub struct Args {
    /// Literal text, unless --regex is given; put `--` before one that starts with a dash
    pattern: String,
    /// Only in this file or folder [default: the whole workspace]
    path: Option<PathBuf>,
    /// Only in files that match
    #[arg(long, short)]
    glob: Option<String>,
    /// The pattern is a regular expression
    #[arg(long)]
    regex: bool,
    /// How many lines to show on each side of a hit
    #[arg(long, short = 'C', value_name = "N", default_value_t = 0)]
    context: u32,
    /// How many hits to skip
    #[arg(long, value_name = "N", default_value_t = 0)]
    offset: u32,
}

pub fn run(args: Args, global: &Global) -> Result<Exit> {
    let workspace = global.workspace()?;
    let mut search = Search::new(args.pattern).regex(args.regex).context(args.context).offset(args.offset);
    if let Some(path) = args.path {
        search = search.path(workspace.resolve(path));
    }
    if let Some(glob) = args.glob {
        search = search.glob(glob);
    }
    global.call(&workspace, |agent| agent.search(search))
}
