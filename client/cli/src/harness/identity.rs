//! Turns a harness's ids into agent names, the same way for hooks and for the MCP server.

use serde::{Deserialize, Serialize};

/// The MCP server's name in every harness's settings, which also starts the names of its tools.
pub const SERVER: &str = "readledger";
const DIGEST_LEN: usize = 8;

/// The name of one model context: `label-digest`, and `label-digest/digest` for a sub-agent.
///
/// Sub-agents of any depth stand directly under their conversation, since that is all that hooks are told.
pub fn agent_name(label: &str, conversation: &str, context: Option<&str>) -> String {
    match context.filter(|context| *context != conversation && !context.is_empty()) {
        Some(context) => format!("{label}-{}/{}", digest(conversation), digest(context)),
        None => format!("{label}-{}", digest(conversation)),
    }
}

/// The name of the conversation that the agent of an [`agent_name`] is or belongs to.
pub fn conversation_of(agent: &str) -> &str {
    agent.rsplit_once('/').filter(|(_, last)| last.len() == DIGEST_LEN).map_or(agent, |(conversation, _)| conversation)
}

/// A name that no other process has had.
pub fn unique_name(label: &str) -> String {
    agent_name(label, &format!("{} {:?}", std::process::id(), std::time::SystemTime::now()), None)
}

/// Forty bits of the whole id. A prefix would not do: ids that start with a timestamp share theirs.
pub fn digest(id: &str) -> String {
    const DIGITS: &[u8; 32] = b"0123456789abcdefghjkmnpqrstvwxyz";
    let hash = blake3::hash(id.as_bytes());
    hash.as_bytes()[..DIGEST_LEN].iter().map(|byte| char::from(DIGITS[usize::from(byte % 32)])).collect()
}

/// What a hook adds to the arguments of our tools, where the harness does not tell the MCP server who is calling.
///
/// A model can write one too, so it must hold nothing that widens what a call may touch.
#[derive(Debug, Serialize, Deserialize)]
pub struct Badge {
    pub agent: String,
    pub call: Option<String>,
    /// Whether the hooks hear when this agent loses context.
    pub reports_losses: bool,
    /// The harness is in a mode that forbids writes.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub read_only: bool,
}

impl Badge {
    /// The argument that holds it.
    pub const ARGUMENT: &str = "_readledger";
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ids_from_the_same_millisecond_get_different_names() {
        let name = |id| agent_name("codex", id, None);
        assert_ne!(name("0199aaaa-0000-7000-8000-000000000001"), name("0199aaaa-0000-7000-8000-000000000002"));
    }

    #[test]
    fn a_sub_agent_stands_under_its_conversation() {
        let parent = agent_name("claude", "s", None);
        assert_eq!(agent_name("claude", "s", Some("s")), parent);
        assert_eq!(agent_name("claude", "s", Some("kid")), format!("{parent}/{}", digest("kid")));
        assert_eq!(conversation_of(&agent_name("claude", "s", Some("kid"))), parent);
        assert_eq!(conversation_of(&agent_name("team/a", "s", None)), agent_name("team/a", "s", None));
    }
}
