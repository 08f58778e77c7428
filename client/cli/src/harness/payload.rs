//! What harnesses send to a hook, and what they take back.

use std::path::PathBuf;

use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::identity::Badge;
use super::{Harness, SERVER};

/// The fields that matter, which all four spell alike: the opencode plugin follows Claude Code.
#[derive(Debug, Deserialize)]
pub struct Payload {
    hook_event_name: String,
    pub session_id: String,
    pub agent_id: Option<String>,
    pub cwd: Option<PathBuf>,
    #[serde(default)]
    pub tool_name: String,
    pub tool_use_id: Option<String>,
    #[serde(default)]
    pub tool_input: Value,
    #[serde(default)]
    pub tool_response: Value,
    /// Codex's tool works on another machine's files.
    #[serde(default)]
    tool_target_is_remote: bool,
}

/// What a payload reports.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Event {
    /// The conversation starts, or it or one of its sub-agents has lost context.
    ConversationReset,
    /// This one agent has lost context.
    ContextLost,
    /// The model is about to be called, and the hook can add to what it is told.
    Prompt,
    /// One of readledger's tools is about to run.
    BeforeOurTool,
    /// Another tool is about to run.
    BeforeTool,
    /// A tool has succeeded.
    AfterTool,
}

impl Payload {
    pub fn event(&self, harness: Harness) -> Option<Event> {
        let our_prefix = match harness {
            Harness::ClaudeCode | Harness::Codex => format!("mcp__{SERVER}__"),
            Harness::Gemini => format!("mcp_{SERVER}_"),
            Harness::Opencode => format!("{SERVER}_"),
        };
        Some(match self.hook_event_name.as_str() {
            "SessionStart" | "PreCompact" | "PostCompact" => Event::ConversationReset,
            "ContextLost" => Event::ContextLost,
            "UserPromptSubmit" | "BeforeAgent" | "PostToolUseFailure" => Event::Prompt,
            "PostToolUse" if self.tool_target_is_remote => Event::Prompt,
            _ if self.tool_target_is_remote => return None,
            "PreToolUse" | "BeforeTool" if !self.tool_name.starts_with(&our_prefix) => Event::BeforeTool,
            // Codex names the caller to the MCP server itself.
            "PreToolUse" | "BeforeTool" if harness != Harness::Codex => Event::BeforeOurTool,
            "PostToolUse" => Event::AfterTool,
            // Gemini runs this hook after a failure too, but drops its text, and notices are given only once.
            "AfterTool" if self.tool_response["error"].is_null() => Event::AfterTool,
            _ => return None,
        })
    }

    /// The answer that puts text before the model.
    pub fn tell(&self, harness: Harness, text: &str) -> Value {
        let escapes = harness == Harness::Gemini && text.contains(['<', '>']);
        let remark = if escapes { "\n(Above, &lt; and &gt; stand for the file's angle brackets.)" } else { "" };
        self.answer("additionalContext", format!("From readledger:\n{}{remark}", text.trim_end()).into())
    }

    /// The answer that adds a badge to a call. It holds no decision, so the harness asks the user as it would have.
    pub fn attach(&self, harness: Harness, badge: &Badge) -> Option<Value> {
        let mut arguments = self.tool_input.as_object().cloned().unwrap_or_else(Map::new);
        arguments.insert(Badge::ARGUMENT.to_owned(), serde_json::to_value(badge).ok()?);
        Some(self.answer(if harness == Harness::Gemini { "tool_input" } else { "updatedInput" }, arguments.into()))
    }

    fn answer(&self, key: &str, value: Value) -> Value {
        json!({ "hookSpecificOutput": { "hookEventName": self.hook_event_name, key: value } })
    }
}
