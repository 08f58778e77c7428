use std::path::PathBuf;

use anyhow::Result;
use readledger_client::Forget;

use super::Global;
use crate::exit::Exit;

#[derive(clap::Args)]
pub struct Args {
    /// Only these files and folders [default: everything]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Only what the call with this id showed; may be repeated
    #[arg(long, value_name = "ID")]
    call: Vec<String>,
    /// Everything that its sub-agents hold too
    #[arg(long, conflicts_with_all = ["paths", "call"])]
    sub_agents: bool,
}

pub fn run(args: Args, global: &Global) -> Result<Exit> {
    let workspace = global.workspace()?;
    let agent = global.agent(&workspace)?;
    if args.paths.is_empty() && args.call.is_empty() {
        agent.forget(if args.sub_agents { Forget::conversation() } else { Forget::all() })?;
    }
    if !args.paths.is_empty() {
        agent.forget(Forget::paths(args.paths.iter().map(|path| workspace.resolve(path))))?;
    }
    if !args.call.is_empty() {
        agent.forget(Forget::calls(args.call))?;
    }
    global.done()
}
