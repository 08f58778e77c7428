//! What differs between harnesses.

use std::path::PathBuf;

use anyhow::Result;
use serde_json::Value;

use super::event::{Answer, Event};
use super::settings::{Owner, SettingsFile};

/// One harness.
pub trait Adapter {
    /// The name of its executable, which also starts the names of its agents.
    fn program(&self) -> &'static str;

    /// Whether `setup` can register readledger for one project alone.
    fn has_project_settings(&self) -> bool {
        true
    }

    /// The files that `setup` edits.
    fn settings(&self, owner: Owner) -> Result<Vec<SettingsFile>>;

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

    /// What a hook's payload reports, unless that is of no interest.
    fn event(&self, payload: &Value) -> Option<Event>;

    /// What the hook prints to give this answer to that payload.
    fn answer(&self, payload: &Value, answer: Answer) -> Value;
}
