//! Who is behind each tool call, and what this process knows of that agent's context.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use readledger_client::{Agent, AsyncClient, Error, Forget, Result};
use serde::Deserialize;
use serde_json::{Map, Value};
use tokio::sync::Mutex;

use crate::harness::identity::{Badge, agent_name, unique_name};
use crate::harness::{Harness, is_script_call};

/// What the command line sets for every caller.
pub struct Policy {
    pub root: PathBuf,
    /// The agent's name, or the start of it where the harness has ids.
    pub label: Option<String>,
    /// Overrides whether a read of text that the agent holds gets a short answer.
    pub dedup: Option<bool>,
    pub read_only: bool,
    pub deny: Vec<String>,
}

/// The agents that one MCP process serves.
pub struct Callers {
    client: AsyncClient,
    policy: Policy,
    /// Stands for every caller that nothing identifies.
    anonymous: String,
    /// Held while an agent's ledger is reset, so that none of its calls overtakes that.
    known: Mutex<HashMap<String, Context>>,
}

/// An agent's context since it was last emptied.
struct Context {
    /// Codex's name for it, which changes with each compaction.
    window: Option<String>,
    /// The ledger holds results that went to a script, and perhaps no further.
    scripted: bool,
}

/// What one call says of its caller.
struct Caller {
    name: String,
    call: Option<String>,
    window: Option<String>,
    forked_from: Option<String>,
    reports_losses: bool,
}

impl Callers {
    pub fn new(client: AsyncClient, policy: Policy) -> Self {
        Self { client, policy, anonymous: unique_name("mcp"), known: Mutex::default() }
    }

    pub fn root(&self) -> &Path {
        &self.policy.root
    }

    /// The agent to run a call as. Its ledger is emptied first if its context is new to this process.
    pub async fn admit(&self, meta: &Map<String, Value>, arguments: &Value) -> Result<Agent<AsyncClient>> {
        let caller = self.codex_thread(meta).or_else(|| self.badge(arguments)).unwrap_or_else(|| self.nameless());
        let agent = self.client.agent(&self.policy.root, &caller.name);

        let mut known = self.known.lock().await;
        let context = known.get(&caller.name);
        if context.is_none_or(|context| context.window != caller.window) {
            // A fork makes the inherited ids resolve. It copies the parent as it is now, which may be more than was
            // inherited, so none of it counts as in context.
            if let Some(parent) = caller.forked_from.filter(|_| context.is_none()) {
                match agent.fork(parent).await {
                    Ok(()) | Err(Error::Refused(_)) => {}
                    Err(error) => return Err(error),
                }
            }
            agent.forget(Forget::all()).await?;
            known.remove(&caller.name);
        }
        let context = known.entry(caller.name).or_insert(Context { window: caller.window, scripted: false });
        context.scripted |= caller.call.as_deref().is_some_and(is_script_call);

        let dedup = self.policy.dedup.unwrap_or(caller.reports_losses && !context.scripted);
        let call = caller.call.or_else(|| text(meta.get("claudecode/toolUseId")));
        let agent = agent.with_dedup(dedup).with_read_only(self.policy.read_only).with_deny(&self.policy.deny);
        Ok(if let Some(call) = call { agent.with_call(call) } else { agent })
    }

    /// Takes back what the ledger recorded for an answer that was not delivered.
    pub async fn missed_answer(&self, agent: &Agent<AsyncClient>) {
        let mut known = self.known.lock().await;
        if agent.forget(Forget::all()).await.is_err() {
            // Its next call tries again.
            known.remove(agent.name());
        }
    }

    fn codex_thread(&self, meta: &Map<String, Value>) -> Option<Caller> {
        let thread = text(meta.get("threadId"))?;
        let turn = |key| text(meta.get("x-codex-turn-metadata")?.get(key));
        let session = text(meta.get("sessionId")).or_else(|| turn("session_id")).unwrap_or_else(|| thread.clone());
        let label = self.policy.label.as_deref().unwrap_or(Harness::Codex.program());
        // A sub-agent forks within its conversation, and a person forks one conversation into another.
        let forked_from = turn("forked_from_thread_id")
            .map(|from| agent_name(label, if thread == session { &from } else { &session }, Some(&from)));
        Some(Caller {
            name: agent_name(label, &session, Some(&thread)),
            call: text(meta.get("callId")),
            window: text(meta.get("windowId")),
            forked_from,
            reports_losses: true,
        })
    }

    /// The hook's name for the agent stands, since that is the name under which it reports compaction.
    fn badge(&self, arguments: &Value) -> Option<Caller> {
        let Badge { agent, call, reports_losses } = Badge::deserialize(arguments.get(Badge::ARGUMENT)?).ok()?;
        Some(Caller { name: agent, call, window: None, forked_from: None, reports_losses })
    }

    fn nameless(&self) -> Caller {
        let name = self.policy.label.as_ref().unwrap_or(&self.anonymous).clone();
        Caller { name, call: None, window: None, forked_from: None, reports_losses: self.policy.label.is_some() }
    }
}

fn text(value: Option<&Value>) -> Option<String> {
    value?.as_str().map(str::to_owned)
}
