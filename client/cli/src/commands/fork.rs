use anyhow::Result;

use super::Global;
use crate::exit::{Exit, usage};

#[derive(clap::Args)]
#[command(after_help = "Nothing is copied if the new agent has made a call already, or if FROM has made none.")]
pub struct Args {
    /// The agent whose context is copied
    from: String,
}

pub fn run(args: Args, global: &Global) -> Result<Exit> {
    if global.agent_name().is_none() {
        return Err(usage("name the new agent with --agent"));
    }
    global.agent(&global.workspace()?)?.fork(args.from)?;
    global.done()
}
