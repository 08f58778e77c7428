//! Which agent a command about work means: the one whose shell it is run in, or the one that a prefix fits.

use std::env;

use anyhow::Result;
use readledger_client::work::Identify;
use readledger_client::{Autostart, Code, Error, Release};

use super::Global;
use crate::exit::usage;
use crate::harness::identity::digest;

/// Harnesses give their shells the id of the conversation in these.
const CONVERSATION_IDS: [&str; 5] =
    ["CLAUDE_CODE_SESSION_ID", "CODEX_THREAD_ID", "COPILOT_AGENT_SESSION_ID", "OPENCODE_SESSION_ID", "PI_SESSION_ID"];

/// The agent that this run acts for, given the name that it has for it, if any.
pub fn acting(name: Option<&str>, global: &Global) -> Result<Option<String>> {
    Ok(global.client()?.identify(this_run(global)?.name(name))?)
}

/// The agent whose shell this is, unless `READLEDGER_AGENT` names another. Its hooks add to that name.
pub fn in_shell(global: &Global) -> Result<Option<String>> {
    match global.client_builder().autostart(Autostart::Off).build()?.identify(this_run(global)?) {
        Ok(found) => Ok(found.filter(|name| name.starts_with(global.agent_name().unwrap_or_default()))),
        Err(Error::Refused(refusal)) if refusal.code == Code::UNKNOWN_AGENT => Err(Error::Refused(refusal).into()),
        // An older daemon is replaced by the call itself, but a newer one stays.
        Err(error @ Error::Incompatible { release, .. }) if release > Release::THIS => Err(error.into()),
        // With no daemon, no command is open. The call itself reports any other trouble.
        Err(_) => Ok(None),
    }
}

fn this_run(global: &Global) -> Result<Identify> {
    let arguments = env::args_os().skip(1).map(|argument| argument.to_string_lossy().into_owned());
    let marks = CONVERSATION_IDS.iter().filter_map(|variable| env::var(variable).ok()).map(|id| digest(&id));
    Ok(Identify::new(global.workspace()?.root()).run(arguments, marks))
}

/// The name that starts so.
pub fn completed(prefix: &str, global: &Global) -> Result<String> {
    let question = Identify::new(global.workspace()?.root()).name(Some(prefix));
    Ok(global.client()?.identify(question)?.unwrap_or_else(|| prefix.to_owned()))
}

pub fn required(global: &Global) -> Result<&str> {
    global.agent_name().ok_or_else(|| {
        usage("say whose work with --agent NAME or READLEDGER_AGENT; `readledger status` lists the agents")
    })
}
