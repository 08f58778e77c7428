//! Gemini CLI.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::{Value, json};

use super::adapter::Adapter;
use super::event::{Answer, Event, Moment};
use super::identity::SERVER;
use super::payload::{Payload, specific_output};
use super::settings::{Hook, Hooks, Owner, Section, Server, SettingsFile, folder};
use super::shown;
use super::tool::{EditorCall, OurCall, Replacement, Shell, Tool};

const HOOKS: Hooks = Hooks {
    harness: "gemini",
    is_shared: true,
    events: &[
        Hook::on("SessionStart"),
        Hook::on("BeforeAgent"),
        Hook::on("BeforeTool")
            .matching("^(replace|write_file|run_shell_command|mcp_readledger_.*)$")
            .replacing(&["^(replace|write_file|mcp_readledger_.*)$"]),
        Hook::on("AfterTool"),
        Hook::on("AfterAgent"),
        Hook::on("SessionEnd"),
    ],
};

const SECTIONS: &[Section] =
    &[Section::Server(Server::CommandAndArgs { keys: &[], flags: &[] }), Section::Hooks(HOOKS)];

pub struct Gemini;

impl Adapter for Gemini {
    fn program(&self) -> &'static str {
        "gemini"
    }

    fn settings(&self, owner: Owner) -> Result<Vec<SettingsFile>> {
        let top = match owner {
            Owner::Project(root) => root.to_owned(),
            Owner::User => folder("GEMINI_CLI_HOME", "")?,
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

    fn event(&self, raw: &Value) -> Option<Event> {
        let payload = Payload::parse(raw)?;
        // After a failure the hook runs, but its text is dropped.
        let has_failed = !payload.tool_response["error"].is_null();
        let moment = match payload.hook_event_name.as_str() {
            "SessionStart" => Moment::Start,
            "BeforeAgent" => Moment::Prompt,
            "BeforeTool" => Moment::BeforeTool(tool(&payload)),
            "AfterTool" if has_failed => Moment::ToolFailed(tool(&payload)),
            "AfterTool" => Moment::AfterTool(tool(&payload)),
            "AfterAgent" => payload.turn_end(),
            "SessionEnd" => Moment::End,
            _ => return None,
        };
        Some(Event { can_tell: !has_failed, ..payload.into_event(moment) })
    }

    fn answer(&self, payload: &Value, answer: Answer) -> Value {
        match answer {
            Answer::Rewrite(arguments) => specific_output(payload, json!({ "tool_input": arguments })),
            Answer::Tell(mut text) => {
                if text.contains(['<', '>']) {
                    text.push_str("\n(Above, &lt; and &gt; stand for the file's angle brackets.)");
                }
                specific_output(payload, json!({ "additionalContext": text }))
            }
            Answer::Deny(reason) | Answer::Hold(reason) => json!({ "decision": "deny", "reason": reason }),
        }
    }
}

fn tool(payload: &Payload) -> Option<Tool> {
    let cwd = &payload.cwd;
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
            let changed = payload.tool_response["returnDisplay"]["filePath"].as_str().map(|path| cwd.join(path));
            let path = changed
                .or_else(|| corrected(cwd, input["file_path"].as_str().filter(|_| input["old_string"] != "")?))
                .or_else(file)?;
            Tool::Editor(EditorCall::Edit(path, vec![replacement]))
        }
        "write_file" => Tool::Editor(EditorCall::Write(file()?, input["content"].as_str()?.to_owned())),
        "run_shell_command" => {
            let output = result.map(|text| text.replacen("Output: ", "\n", 1));
            let shell = Shell::new(&input["command"], cwd, &input["dir_path"], output.as_deref())?;
            Tool::Shell(Shell { is_in_background: input["is_background"] == true, ..shell })
        }
        name => Tool::Ours(OurCall::new(name.strip_prefix(&format!("mcp_{SERVER}_"))?, input)),
    })
}

/// Its editor takes a relative path that leads nowhere for the end of another, if just one file's ends so.
fn corrected(cwd: &Path, path: &str) -> Option<PathBuf> {
    /// The search must not keep the harness waiting.
    const MAX_ENTRIES: usize = 5000;
    if Path::new(path).is_absolute() || cwd.join(path).exists() {
        return None;
    }
    let entries = ignore::Walk::new(cwd).flatten().take(MAX_ENTRIES);
    let mut found = entries.map(ignore::DirEntry::into_path).filter(|file| file.ends_with(path));
    found.next().filter(|_| found.next().is_none())
}
