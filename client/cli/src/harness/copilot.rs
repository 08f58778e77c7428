//! GitHub Copilot CLI.

use std::env;
use std::path::PathBuf;

use anyhow::Result;
use serde::Deserialize;
use serde_json::{Value, json};

use super::adapter::Adapter;
use super::event::{Answer, Event, Moment};
use super::identity::SERVER;
use super::settings::{Format, Owner, Section, Server, SettingsFile, UNDER_20_KB, folder};
use super::shown;
use super::tool::{EditorCall, OurCall, Replacement, Shell, Tool};

/// Copilot sets it for hooks, and for no other program that it runs.
pub const PROJECT_VARIABLE: &str = "COPILOT_PROJECT_DIR";

/// A sub-agent's turn ends with an `agentStop` too.
const EVENTS: &[&str] = &[
    "sessionStart",
    "userPromptSubmitted",
    "preToolUse",
    "postToolUse",
    "postToolUseFailure",
    "preCompact",
    "agentStop",
    "sessionEnd",
];

const SECTIONS: &[Section] = &[Section::Server(Server::CommandAndArgs { keys: &[], flags: &[UNDER_20_KB] })];

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Payload {
    /// In a sub-agent, that agent's own.
    session_id: String,
    parent_agent_id: Option<String>,
    cwd: PathBuf,
    #[serde(default)]
    tool_name: String,
    #[serde(default)]
    tool_args: Value,
    #[serde(default)]
    tool_result: Value,
}

pub struct Copilot;

impl Adapter for Copilot {
    fn program(&self) -> &'static str {
        "copilot"
    }

    fn settings(&self, owner: Owner) -> Result<Vec<SettingsFile>> {
        let (top, servers) = match owner {
            Owner::Project(root) => (root.join(".github"), "mcp.json"),
            Owner::User => (folder("COPILOT_HOME", ".copilot")?, "mcp-config.json"),
        };
        let format = Format::HookFile { harness: "copilot", layout: hook_file };
        Ok(vec![
            SettingsFile::json(top.join(servers), SECTIONS),
            SettingsFile { path: top.join("hooks/readledger.json"), format },
        ])
    }

    fn next_step(&self) -> &'static str {
        "Restart Copilot CLI. It starts a project's servers and hooks only in a folder that you trust."
    }

    fn project(&self) -> Option<PathBuf> {
        env::var_os(PROJECT_VARIABLE).filter(|folder| !folder.is_empty()).map(PathBuf::from)
    }

    fn event(&self, raw: &Value) -> Option<Event> {
        let payload = Payload::deserialize(raw).ok()?;
        let moment = moment(raw, tool(&payload))?;
        Some(Event {
            conversation: payload.parent_agent_id.unwrap_or_else(|| payload.session_id.clone()),
            sub_agent: Some(payload.session_id),
            cwd: payload.cwd,
            call: None,
            can_tell: true,
            is_scripted: false,
            moment,
        })
    }

    fn answer(&self, _payload: &Value, answer: Answer) -> Value {
        match answer {
            Answer::Rewrite(arguments) => json!({ "modifiedArgs": arguments }),
            Answer::Tell(text) => json!({ "additionalContext": text }),
            Answer::Deny(reason) => json!({ "permissionDecision": "deny", "permissionDecisionReason": reason }),
            Answer::Hold(reason) => json!({ "decision": "block", "reason": reason }),
        }
    }
}

fn hook_file(command: &str) -> Value {
    let hooks = EVENTS.iter().map(|&event| (event, json!([{ "type": "command", "bash": command }])));
    json!({ "version": 1, "hooks": Value::from_iter(hooks) })
}

/// A payload does not name its event, but each event has a field of its own.
fn moment(payload: &Value, tool: Option<Tool>) -> Option<Moment> {
    let has = |field| payload.get(field).is_some();
    Some(if has("toolName") {
        match payload["toolResult"]["resultType"].as_str() {
            Some("success") => Moment::AfterTool(tool),
            Some("denied" | "rejected") => Moment::Prompt,
            Some(_) => Moment::ToolFailed(tool),
            None if has("error") => Moment::ToolFailed(tool),
            None => Moment::BeforeTool(tool),
        }
    } else if has("stopReason") {
        Moment::TurnEnd { was_held: payload["stop_hook_active"] == true }
    } else if has("trigger") {
        Moment::Compaction
    } else if has("prompt") {
        Moment::Prompt
    } else if has("source") {
        Moment::Start
    } else if has("reason") {
        Moment::End
    } else {
        return None;
    })
}

fn tool(Payload { cwd, tool_name, tool_args: input, tool_result, .. }: &Payload) -> Option<Tool> {
    let (file, result) = (|| Some(cwd.join(input["path"].as_str()?)), tool_result["textResultForLlm"].as_str());
    Some(match tool_name.as_str() {
        "view" => Tool::Read(shown::runs(&file()?, shown::lines_from(&input["view_range"][0], result))),
        "edit" => {
            let replacement = Replacement::new(&input["old_str"], &input["new_str"], false)?;
            Tool::Editor(EditorCall::Edit(file()?, vec![replacement]))
        }
        "create" => Tool::Editor(EditorCall::Write(file()?, input["file_text"].as_str()?.to_owned())),
        "apply_patch" => {
            Tool::Editor(EditorCall::Patch(cwd.clone(), input.as_str().or(input["input"].as_str())?.into()))
        }
        "bash" => {
            let shell = Shell::new(&input["command"], cwd, &Value::Null, result)?;
            Tool::Shell(Shell { is_in_background: input["mode"] == "async", ..shell })
        }
        name => Tool::Ours(OurCall::new(name.strip_prefix(&format!("{SERVER}-"))?, input)),
    })
}
