//! Gemini CLI.

use std::path::Path;

use anyhow::Result;
use serde_json::{Value, json};

use super::adapter::Adapter;
use super::identity::SERVER;
use super::payload::{Event, Payload};
use super::settings::{Hook, Hooks, Scope, Section, Server, SettingsFile, folder};
use super::shown;
use super::tool::{Change, Replacement, Shell, Tool};

const HOOKS: Hooks = Hooks {
    harness: "gemini",
    events: &[
        Hook::on("SessionStart"),
        Hook::on("BeforeAgent"),
        Hook::on("BeforeTool")
            .matching("^(replace|write_file|run_shell_command|mcp_readledger_.*)$")
            .replacing("^(replace|write_file|mcp_readledger_.*)$"),
        Hook::on("AfterTool"),
        Hook::on("AfterAgent"),
        Hook::on("SessionEnd"),
    ],
};

const SECTIONS: &[Section] = &[Section::Server(Server::CommandAndArgs { switches: &[] }), Section::Hooks(HOOKS)];

pub struct Gemini;

impl Adapter for Gemini {
    fn program(&self) -> &'static str {
        "gemini"
    }

    fn settings(&self, scope: Scope) -> Result<Vec<SettingsFile>> {
        let top = match scope {
            Scope::Project(root) => root.to_owned(),
            Scope::User => folder("GEMINI_CLI_HOME", "")?,
        };
        Ok(vec![SettingsFile::json(top.join(".gemini/settings.json"), SECTIONS)])
    }

    fn next_step(&self) -> &'static str {
        "Restart Gemini CLI. It starts servers and hooks only in a folder that you trust."
    }

    fn reports_losses(&self) -> bool {
        false
    }

    fn matches_loosely(&self) -> bool {
        true
    }

    fn event(&self, payload: &Payload) -> Option<Event> {
        Some(match payload.hook_event_name.as_str() {
            "SessionStart" => Event::Start,
            "BeforeAgent" => Event::Prompt,
            "BeforeTool" => Event::BeforeTool,
            // This hook runs after a failure too, but its text is dropped, and notices are given only once.
            "AfterTool" if payload.tool_response["error"].is_null() => Event::AfterTool,
            "AfterAgent" => Event::TurnEnd,
            "SessionEnd" => Event::End,
            _ => return None,
        })
    }

    fn tool(&self, payload: &Payload, cwd: &Path) -> Option<Tool> {
        let (input, result) = (&payload.tool_input, payload.tool_response["llmContent"].as_str());
        let file = || Some(cwd.join(input["file_path"].as_str()?));
        Some(match payload.tool_name.as_str() {
            "read_file" => {
                let part = result.and_then(|text| text.split_once("\n--- FILE CONTENT (truncated) ---\n"));
                let lines = shown::lines_from(&input["start_line"], part.map(|(_, part)| part).or(result));
                Tool::Read(shown::runs(&file()?, lines))
            }
            "replace" => {
                let all = input["allow_multiple"] == true || input["expected_replacements"].as_u64() > Some(1);
                let replacement = Replacement::new(&input["old_string"], &input["new_string"], all)?;
                Tool::Change(Change::Edit(file()?, vec![replacement]))
            }
            "write_file" => Tool::Change(Change::Write(file()?, input["content"].as_str()?.to_owned())),
            "run_shell_command" => {
                let output = result.map(|text| text.replacen("Output: ", "\n", 1));
                Tool::Shell(Shell::new(&input["command"], cwd, &input["dir_path"], output.as_deref())?)
            }
            name => Tool::Ours(name.strip_prefix(&format!("mcp_{SERVER}_"))?.to_owned()),
        })
    }

    fn rewrite(&self, payload: &Payload, arguments: Value) -> Value {
        payload.answer(json!({ "tool_input": arguments }))
    }

    fn tell(&self, payload: &Payload, text: &str) -> Value {
        let is_escaped = text.contains(['<', '>']);
        let remark = if is_escaped { "\n(Above, &lt; and &gt; stand for the file's angle brackets.)" } else { "" };
        payload.answer(json!({ "additionalContext": format!("{text}{remark}") }))
    }

    fn deny(&self, _payload: &Payload, reason: &str) -> Value {
        json!({ "decision": "deny", "reason": reason })
    }

    fn hold(&self, reason: &str) -> Value {
        json!({ "decision": "deny", "reason": reason })
    }
}
