use anyhow::Result;

use super::Global;
use crate::exit::Exit;
use crate::mcp::{self, Callers, Policy};

pub fn run(global: &Global) -> Result<Exit> {
    let policy = Policy {
        root: global.workspace()?.root().to_owned(),
        label: global.agent_name().map(str::to_owned),
        dedup: global.dedup(),
        read_only: global.read_only,
        deny: global.deny.clone(),
    };
    mcp::serve(Callers::new(global.client()?.into(), policy))?;
    Ok(Exit::Done)
}
