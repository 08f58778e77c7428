use std::path::PathBuf;

use anyhow::Result;
use readledger_client::{Ids, Read};

use super::Global;
use crate::exit::Exit;

#[derive(clap::Args)]
pub struct Args {
    /// The file or folder
    path: PathBuf,
    /// The first line, from 1
    #[arg(long, value_name = "N")]
    start: Option<u32>,
    /// The last line, inclusive
    #[arg(long, value_name = "N")]
    end: Option<u32>,
    /// Show only the blocks around these lines
    #[arg(long, value_name = "N,...", value_delimiter = ',', conflicts_with_all = ["start", "end"])]
    around: Vec<u32>,
    /// How many lines to show on each side of those
    #[arg(long, short = 'C', value_name = "N")]
    context: Option<u32>,
    /// What to put before each line
    #[arg(long, default_value = "line")]
    ids: Prefix,
    /// Show the text even if the agent holds it
    #[arg(long)]
    force: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Prefix {
    Line,
    Witness,
    None,
}

pub fn run(args: Args, global: &Global) -> Result<Exit> {
    let workspace = global.workspace()?;
    let ids = match args.ids {
        Prefix::Line => Ids::Line,
        Prefix::Witness => Ids::Witness,
        Prefix::None => Ids::None,
    };
    let read = Read::new(workspace.resolve(args.path)).start(args.start).end(args.end);
    let read = read.around(args.around).context(args.context).ids(ids).force(args.force);
    global.call(&workspace, |agent| agent.read(read))
}
