use anyhow::Result;

use super::Global;
use crate::exit::Exit;

pub fn run(global: &Global) -> Result<Exit> {
    global.call(&global.workspace()?, |agent| agent.changes())
}
