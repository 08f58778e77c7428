//! What harnesses send to a hook.

use std::path::PathBuf;

use serde::Deserialize;
use serde_json::{Map, Value, json};

/// The fields that all four spell alike: the opencode plugin follows Claude Code.
#[derive(Debug, Deserialize)]
pub struct Payload {
    pub hook_event_name: String,
    pub session_id: String,
    pub agent_id: Option<String>,
    pub cwd: Option<PathBuf>,
    pub permission_mode: Option<String>,
    #[serde(default)]
    pub tool_name: String,
    pub tool_use_id: Option<String>,
    #[serde(default)]
    pub tool_input: Value,
    #[serde(default)]
    pub tool_response: Value,
    /// A hook has already held the end of this turn.
    pub stop_hook_active: Option<bool>,
    /// The fields that only some harnesses send.
    #[serde(flatten)]
    pub rest: Map<String, Value>,
}

/// What a payload reports.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Event {
    /// The conversation starts, or starts again with a new context. The hook can add to what the model is told.
    Start,
    /// The conversation or one of its sub-agents has lost context.
    Compaction,
    /// This one agent has lost context.
    ContextLost,
    /// The model is about to be called, and the hook can add to what it is told.
    Prompt,
    /// A tool is about to run.
    BeforeTool,
    /// A tool has succeeded.
    AfterTool,
    /// The model has finished its turn.
    TurnEnd,
    /// The conversation is closed.
    End,
}

impl Payload {
    /// The event, by Claude Code's names.
    pub fn event(&self) -> Option<Event> {
        Some(match self.hook_event_name.as_str() {
            "SessionStart" => Event::Start,
            "PreCompact" | "PostCompact" => Event::Compaction,
            "UserPromptSubmit" | "PostToolUseFailure" => Event::Prompt,
            "PreToolUse" => Event::BeforeTool,
            "PostToolUse" => Event::AfterTool,
            "Stop" | "SubagentStop" => Event::TurnEnd,
            "SessionEnd" => Event::End,
            _ => return None,
        })
    }

    /// An answer with these fields as its `hookSpecificOutput`.
    pub fn answer(&self, mut fields: Value) -> Value {
        fields["hookEventName"] = self.hook_event_name.as_str().into();
        json!({ "hookSpecificOutput": fields })
    }
}
