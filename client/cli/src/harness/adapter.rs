//! What differs between harnesses. The defaults are Claude Code's formats, which the others largely follow.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::{Value, json};

use super::payload::{Event, Payload};
use super::settings::{Scope, SettingsFile};
use super::tool::Tool;

/// How the MCP server learns which agent is behind a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Introduction {
    /// The harness tells it.
    ByHarness,
    /// The hook adds a badge to the call's arguments.
    InArguments,
    /// The hook leaves it a note.
    ByNote,
}

/// One harness.
pub trait Adapter {
    /// The name of its executable, which also starts the names of its agents.
    fn program(&self) -> &'static str;

    /// Whether `setup` can register readledger for one project alone.
    fn has_project_settings(&self) -> bool {
        true
    }

    /// The files that `setup` edits.
    fn settings(&self, scope: Scope) -> Result<Vec<SettingsFile>>;

    /// What is left to do after `setup`. Approvals are the person's to give, so it only names them.
    fn next_step(&self) -> &'static str;

    /// Whether its hooks tell sub-agents apart and report compaction, which short answers to reads depend on.
    fn reports_losses(&self) -> bool {
        true
    }

    /// Whether its editor settles for text that is only like the quote.
    fn matches_loosely(&self) -> bool {
        false
    }

    /// The folder in which it started the MCP server, if a payload's `cwd` can be another.
    fn project(&self) -> Option<PathBuf> {
        None
    }

    /// What a payload reports, unless that is of no interest.
    fn event(&self, payload: &Payload) -> Option<Event>;

    /// What the payload's tool does, unless that is of no interest.
    fn tool(&self, payload: &Payload, cwd: &Path) -> Option<Tool>;

    /// Whether the model made the call from a script, which may keep the result from it.
    fn is_scripted(&self, _payload: &Payload) -> bool {
        false
    }

    /// Whether it is in a mode that forbids writes, and leaves it to MCP servers to obey.
    fn forbids_writes(&self, _payload: &Payload) -> bool {
        false
    }

    fn introduction(&self, _payload: &Payload) -> Introduction {
        Introduction::InArguments
    }

    /// The answer that replaces a call's arguments. It holds no decision, so the user is asked as before.
    fn rewrite(&self, payload: &Payload, arguments: Value) -> Value {
        payload.answer(json!({ "updatedInput": arguments }))
    }

    /// The answer that puts text before the model.
    fn tell(&self, payload: &Payload, text: &str) -> Value {
        payload.answer(json!({ "additionalContext": text }))
    }

    /// The answer that stops a call, and gives the model the reason.
    fn deny(&self, payload: &Payload, reason: &str) -> Value {
        payload.answer(json!({ "permissionDecision": "deny", "permissionDecisionReason": reason }))
    }

    /// The answer that has the model go on with its turn.
    fn hold(&self, reason: &str) -> Value {
        json!({ "decision": "block", "reason": reason })
    }
}
