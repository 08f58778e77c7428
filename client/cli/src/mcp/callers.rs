//! Who is behind each tool call, and what this process knows of that agent's context.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use readledger_client::{Agent, AsyncClient, Error, Forget, Result};
use serde::Deserialize;
use serde_json::{Map, Value};
use tokio::sync::Mutex;

use crate::harness::Harness;
use crate::harness::codex::is_script_call;
use crate::harness::identity::{Badge, agent_name, conversation_of, unique_name};
use crate::harness::notes::{self, Notes};

/// Where Claude Code puts the id that its hooks know a call by. It does not promise to.
const CLAUDE_CALL: &str = "claudecode/toolUseId";

/// What the command line sets for every caller.
pub struct Policy {
    pub root: PathBuf,
    /// The agent's name, or the start of it where the harness has ids.
    pub label: Option<String>,
    /// Overrides whether a read of text that the agent holds gets a short answer.
    pub dedup: Option<bool>,
    pub brief: bool,
    pub max_reply_bytes: Option<u32>,
    pub read_only: bool,
    pub deny: Vec<String>,
}

/// The agents that one MCP process serves.
pub struct Callers {
    client: AsyncClient,
    policy: Policy,
    notes: Notes,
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
#[derive(Default)]
struct Caller {
    name: String,
    call: Option<String>,
    window: Option<String>,
    forked_from: Option<String>,
    reports_losses: bool,
    read_only: bool,
    /// The worktree that it works in, in place of the server's root.
    worktree: Option<PathBuf>,
}

impl From<Badge> for Caller {
    /// The hook's name for the agent stands, since that is the name under which it reports compaction.
    fn from(Badge { agent, call, reports_losses, read_only }: Badge) -> Self {
        Self { name: agent, call, reports_losses, read_only, ..Self::default() }
    }
}

impl Callers {
    pub fn new(client: AsyncClient, policy: Policy, notes: Notes) -> Self {
        Self { client, policy, notes, anonymous: unique_name("mcp"), known: Mutex::default() }
    }

    pub fn root(&self) -> &Path {
        &self.policy.root
    }

    pub fn is_read_only(&self) -> bool {
        self.policy.read_only
    }

    /// The agent to run a call as. Its ledger is emptied first if its context is new to this process.
    pub async fn admit(&self, meta: &Map<String, Value>, tool: &str, arguments: &Value) -> Result<Agent<AsyncClient>> {
        // A harness that names its agents also reports what becomes of their contexts.
        if let Some(name) = text(meta.get("readledger/agent")) {
            let agent = self.client.agent(&self.policy.root, name);
            return Ok(self.with_policy(&agent, true, text(meta.get("readledger/call"))));
        }
        let caller = self.codex_thread(meta).or_else(|| self.noted(meta, tool, arguments));
        let caller = caller.or_else(|| badge(arguments)).unwrap_or_else(|| self.nameless());
        let root = caller.worktree.as_ref().unwrap_or(&self.policy.root);
        let agent = self.client.agent(root, &caller.name);

        let mut known = self.known.lock().await;
        if self.notes.has_reset(&caller.name) {
            self.client.agent(root, conversation_of(&caller.name)).forget(Forget::conversation()).await?;
            self.notes.clear_reset(&caller.name);
        }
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
        let is_scripted = self.notes.take_scripted(&caller.name) || caller.call.as_deref().is_some_and(is_script_call);
        let context = known.entry(caller.name).or_insert(Context { window: caller.window, scripted: false });
        context.scripted |= is_scripted;

        let call = caller.call.or_else(|| text(meta.get(CLAUDE_CALL)));
        let agent = self.with_policy(&agent, caller.reports_losses && !context.scripted, call);
        Ok(if caller.read_only { agent.with_read_only(true) } else { agent })
    }

    fn with_policy(&self, agent: &Agent<AsyncClient>, dedup: bool, call: Option<String>) -> Agent<AsyncClient> {
        let policy = &self.policy;
        let agent =
            agent.with_dedup(policy.dedup.unwrap_or(dedup)).with_read_only(policy.read_only).with_deny(&policy.deny);
        let agent = agent.with_brief(policy.brief).with_max_reply_bytes(policy.max_reply_bytes);
        if let Some(call) = call { agent.with_call(call) } else { agent }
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
        let label = self.policy.label.as_deref().unwrap_or(Harness::Codex.adapter().program());
        // A sub-agent forks within its conversation, and a person forks one conversation into another.
        let forked_from = turn("forked_from_thread_id")
            .map(|from| agent_name(label, if thread == session { &from } else { &session }, Some(&from)));
        Some(Caller {
            name: agent_name(label, &session, Some(&thread)),
            call: text(meta.get("callId")),
            window: text(meta.get("windowId")),
            forked_from,
            reports_losses: true,
            ..Caller::default()
        })
    }

    /// The caller that a hook left a note of, where it could not add a badge.
    fn noted(&self, meta: &Map<String, Value>, tool: &str, arguments: &Value) -> Option<Caller> {
        let note = match text(meta.get(CLAUDE_CALL)) {
            Some(id) => self.notes.take_call(&id)?,
            None => self.notes.take_call_like(&self.policy.root, || notes::fingerprint(tool, arguments))?,
        };
        // A server that was given another root stays there.
        Some(Caller { worktree: note.worktree.filter(|_| note.project == self.policy.root), ..note.badge.into() })
    }

    fn nameless(&self) -> Caller {
        let name = self.policy.label.as_ref().unwrap_or(&self.anonymous).clone();
        Caller { name, reports_losses: self.policy.label.is_some(), ..Caller::default() }
    }
}

fn badge(arguments: &Value) -> Option<Caller> {
    Badge::deserialize(arguments.get(Badge::ARGUMENT)?).ok().map(Caller::from)
}

fn text(value: Option<&Value>) -> Option<String> {
    value?.as_str().map(str::to_owned)
}
