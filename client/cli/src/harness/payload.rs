//! The shape of payload and answer that Claude Code has, for the adapters of the harnesses that follow it.

use std::env;
use std::path::PathBuf;

use serde::Deserialize;
use serde_json::{Value, json};

use super::event::{Answer, Event, Moment};
use super::tool::Tool;

#[derive(Debug, Deserialize)]
pub struct Payload {
    pub hook_event_name: String,
    session_id: String,
    agent_id: Option<String>,
    #[serde(default = "current_folder")]
    pub cwd: PathBuf,
    pub permission_mode: Option<String>,
    #[serde(default)]
    pub tool_name: String,
    pub tool_use_id: Option<String>,
    #[serde(default)]
    pub tool_input: Value,
    #[serde(default)]
    pub tool_response: Value,
    stop_hook_active: Option<bool>,
}

fn current_folder() -> PathBuf {
    env::current_dir().unwrap_or_default()
}

impl Payload {
    pub fn parse(payload: &Value) -> Option<Self> {
        Self::deserialize(payload).ok()
    }

    /// What happened, by Claude Code's names for it.
    pub fn moment(&self, tool: Option<Tool>) -> Option<Moment> {
        Some(match self.hook_event_name.as_str() {
            "SessionStart" => Moment::Start,
            "PreCompact" | "PostCompact" => Moment::Compaction,
            "UserPromptSubmit" => Moment::Prompt,
            "PreToolUse" => Moment::BeforeTool(tool),
            "PostToolUse" => Moment::AfterTool(tool),
            "PostToolUseFailure" => Moment::ToolFailed(tool),
            "Stop" | "SubagentStop" => self.turn_end(),
            "SessionEnd" => Moment::End,
            _ => return None,
        })
    }

    pub fn turn_end(&self) -> Moment {
        Moment::TurnEnd { was_held: self.stop_hook_active == Some(true) }
    }

    pub fn into_event(self, moment: Moment) -> Event {
        Event {
            conversation: self.session_id,
            sub_agent: self.agent_id,
            cwd: self.cwd,
            call: self.tool_use_id,
            can_tell: true,
            is_scripted: false,
            moment,
        }
    }
}

/// The answer to a payload, as Claude Code takes it.
pub fn answer(payload: &Value, answer: Answer) -> Value {
    let fields = match answer {
        Answer::Rewrite(arguments) => json!({ "updatedInput": arguments }),
        Answer::Tell(text) => json!({ "additionalContext": text }),
        Answer::Deny(reason) => json!({ "permissionDecision": "deny", "permissionDecisionReason": reason }),
        Answer::Hold(reason) => return json!({ "decision": "block", "reason": reason }),
    };
    specific_output(payload, fields)
}

/// An answer with these fields as its `hookSpecificOutput`.
pub fn specific_output(payload: &Value, mut fields: Value) -> Value {
    fields["hookEventName"] = payload["hook_event_name"].clone();
    json!({ "hookSpecificOutput": fields })
}
