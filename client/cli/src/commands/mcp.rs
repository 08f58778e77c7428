use std::env;

use anyhow::Result;

use super::Global;
use crate::exit::{Exit, usage};
use crate::harness::notes::Notes;
use crate::mcp::{self, Callers, Policy};

pub fn run(global: &Global) -> Result<Exit> {
    let root = global.workspace()?.root().to_owned();
    // Some harnesses start their servers there, and the model would be handed all of the user's files.
    let is_home = env::home_dir().and_then(|home| home.canonicalize().ok()).is_some_and(|home| home == root);
    if global.root.is_none() && (is_home || root.parent().is_none()) {
        let root = root.display();
        return Err(usage(format!("{root} is not taken for a project unasked: start in one, or pass --root {root}")));
    }
    let policy = Policy {
        root,
        label: global.agent_name().map(str::to_owned),
        dedup: global.dedup(),
        brief: global.brief,
        max_reply_bytes: global.max_reply_bytes,
        read_only: global.read_only,
        deny: global.deny.clone(),
    };
    let client = global.client()?;
    let notes = Notes::new(client.places());
    mcp::serve(Callers::new(client.into(), policy, notes))?;
    Ok(Exit::Done)
}
