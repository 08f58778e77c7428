//! Claude Code, as its documentation and its SDK's types describe it.

use std::env;
use std::path::PathBuf;

use anyhow::Result;
use serde_json::Value;

use super::adapter::Adapter;
use super::event::{Answer, Event};
use super::identity::SERVER;
use super::payload::{self, Payload};
use super::settings::{Hook, Hooks, Owner, Section, Server, Setting, SettingsFile, folder};
use super::tool::{EditorCall, OurCall, Replacement, Shell, Tool};
use super::{copilot, shown};

const HOOKS: Hooks = Hooks {
    harness: "claude-code",
    is_shared: true,
    events: &[
        Hook::on("SessionStart"),
        Hook::on("UserPromptSubmit"),
        Hook::on("PreToolUse")
            .matching("^(Edit|MultiEdit|Write|NotebookEdit|Bash|Monitor|mcp__(plugin_.*_)?readledger__.*)$")
            .replacing(&[
                "^(Edit|MultiEdit|Write|mcp__readledger__.*)$",
                "^(Edit|MultiEdit|Write|NotebookEdit|Bash|mcp__(plugin_.*_)?readledger__.*)$",
            ]),
        Hook::on("PostToolUse"),
        Hook::on("PostToolUseFailure"),
        Hook::on("PreCompact"),
        Hook::on("Stop"),
        Hook::on("SubagentStop"),
        Hook::on("SessionEnd"),
    ],
};

/// Without `alwaysLoad`, the model finds the tools only if it searches for them.
const MCP_SERVER: Server = Server::CommandAndArgs { keys: &[("alwaysLoad", Setting::On)], flags: &[] };

pub struct ClaudeCode;

impl Adapter for ClaudeCode {
    fn program(&self) -> &'static str {
        "claude"
    }

    fn settings(&self, owner: Owner) -> Result<Vec<SettingsFile>> {
        let (servers, hooks) = match owner {
            Owner::Project(root) => (root.join(".mcp.json"), root.join(".claude/settings.json")),
            Owner::User => (
                folder("CLAUDE_CONFIG_DIR", "")?.join(".claude.json"),
                folder("CLAUDE_CONFIG_DIR", ".claude")?.join("settings.json"),
            ),
        };
        Ok(vec![
            SettingsFile::json(servers, &[Section::Server(MCP_SERVER)]),
            SettingsFile::json(hooks, &[Section::Hooks(HOOKS)]),
        ])
    }

    fn next_step(&self) -> &'static str {
        "Restart Claude Code, and approve the readledger server if it asks."
    }

    /// Its `cwd` follows its shell about.
    fn project(&self) -> Option<PathBuf> {
        env::var_os("CLAUDE_PROJECT_DIR").filter(|folder| !folder.is_empty()).map(PathBuf::from)
    }

    /// Cursor and Copilot CLI run the hooks in Claude Code's settings too, with tools and answers of their own.
    fn event(&self, raw: &Value) -> Option<Event> {
        let is_anothers = raw.get("cursor_version").is_some() || env::var_os(copilot::PROJECT_VARIABLE).is_some();
        let payload = Payload::parse(raw).filter(|_| !is_anothers)?;
        let moment = payload.moment(tool(&payload))?;
        Some(payload.into_event(moment))
    }

    fn answer(&self, payload: &Value, answer: Answer) -> Value {
        payload::answer(payload, answer)
    }
}

fn tool(payload: &Payload) -> Option<Tool> {
    let cwd = &payload.cwd;
    let (input, response) = (&payload.tool_input, &payload.tool_response);
    let file = |key: &str| Some(cwd.join(input[key].as_str()?));
    // Its editor takes a straight quotation mark for a curly one, and keeps the file's.
    let replacement = |edit: &Value| {
        let replacement = Replacement::new(&edit["old_string"], &edit["new_string"], edit["replace_all"] == true)?;
        Some(replacement.respelt_for(&file("file_path")?, payload.hook_event_name != "PreToolUse"))
    };
    Some(match payload.tool_name.as_str() {
        "Read" => {
            let lines = match response.as_str() {
                Some(numbered) => shown::numbered_lines(numbered, &["\t", "→"]),
                None => shown::lines_from(&response["file"]["startLine"], response["file"]["content"].as_str()),
            };
            Tool::Read(shown::runs(&file("file_path")?, lines))
        }
        "Edit" => Tool::Editor(EditorCall::Edit(file("file_path")?, vec![replacement(input)?])),
        "MultiEdit" => {
            let edits = input["edits"].as_array()?.iter().map(replacement).collect::<Option<_>>()?;
            Tool::Editor(EditorCall::Edit(file("file_path")?, edits))
        }
        "Write" => Tool::Editor(EditorCall::Write(file("file_path")?, input["content"].as_str()?.to_owned())),
        "NotebookEdit" => {
            let result = response["updated_file"].as_str().map(str::to_owned);
            Tool::Editor(EditorCall::Opaque(file("notebook_path")?, result))
        }
        "Bash" | "Monitor" => {
            let shell = Shell::new(&input["command"], cwd, &Value::Null, response["stdout"].as_str())?;
            let is_cut = shell.is_cut || response["persistedOutputPath"].is_string();
            let is_in_background = payload.tool_name == "Monitor" || input["run_in_background"] == true;
            Tool::Shell(Shell { is_cut, is_in_background, ..shell })
        }
        name => {
            // In auto mode a call may be denied because a hook changed its arguments.
            let takes_badge = payload.permission_mode.as_deref() != Some("auto");
            Tool::Ours(OurCall { takes_badge, ..OurCall::new(our_tool(name)?, input) })
        }
    })
}

/// The name of our tool in `mcp__readledger__NAME`, or in `mcp__plugin_PLUGIN_readledger__NAME`.
fn our_tool(name: &str) -> Option<&str> {
    let (server, tool) = name.strip_prefix("mcp__")?.rsplit_once("__")?;
    let is_in_plugin = server.starts_with("plugin_") && server.ends_with(&format!("_{SERVER}"));
    (server == SERVER || is_in_plugin).then_some(tool)
}
