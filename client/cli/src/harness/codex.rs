//! Codex CLI.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};
use readledger_client::tools;
use serde_json::Value;
use toml_edit::{Array, DocumentMut, TableLike, value};

use super::adapter::Adapter;
use super::event::{Answer, Event};
use super::payload::{self, Payload};
use super::settings::{Format, Hook, Hooks, Owner, Section, SettingsFile, folder, table};
use super::tool::{EditorCall, Shell, Tool};

const HOOKS: Hooks = Hooks {
    harness: "codex",
    is_shared: false,
    events: &[
        Hook::on("SessionStart"),
        Hook::on("UserPromptSubmit"),
        Hook::on("PreToolUse").matching("^(apply_patch|Bash)$").replacing(&["^apply_patch$"]),
        Hook::on("PostToolUse"),
        Hook::on("PreCompact"),
        Hook::on("Stop"),
        Hook::on("SubagentStop"),
        Hook::on("SessionEnd"),
    ],
};

/// Codex passes these to hooks but not to MCP servers, and both must find the same daemon and agent.
const VARIABLES: [&str; 5] =
    ["READLEDGER_HOME", "READLEDGER_AGENT", "XDG_RUNTIME_DIR", "XDG_STATE_HOME", "XDG_CONFIG_HOME"];

/// Room for our longest reply. For a model outside its catalogue, Codex would otherwise cut that in half.
const OUTPUT_TOKENS: i64 = 8000;

pub struct Codex;

impl Adapter for Codex {
    fn program(&self) -> &'static str {
        "codex"
    }

    fn has_project_settings(&self) -> bool {
        false
    }

    fn settings(&self, _owner: Owner) -> Result<Vec<SettingsFile>> {
        let home = home()?;
        Ok(vec![
            SettingsFile { path: home.join("config.toml"), format: Format::Toml(complete_server) },
            SettingsFile::json(home.join("hooks.json"), &[Section::Hooks(HOOKS)]),
        ])
    }

    fn next_step(&self) -> &'static str {
        "Restart Codex, and trust the new hooks under /hooks: until then it skips them."
    }

    fn event(&self, raw: &Value) -> Option<Event> {
        let payload = Payload::parse(raw)?;
        let is_on_this_machine = raw["tool_target_is_remote"] != true;
        let moment = payload.moment(tool(&payload).filter(|_| is_on_this_machine))?;
        let is_scripted = payload.tool_use_id.as_deref().is_some_and(is_script_call);
        Some(Event { is_scripted, ..payload.into_event(moment) })
    }

    fn answer(&self, payload: &Value, answer: Answer) -> Value {
        payload::answer(payload, answer)
    }
}

/// Codex itself tells the MCP server who calls our tools.
fn tool(payload: &Payload) -> Option<Tool> {
    let cwd = &payload.cwd;
    let input = &payload.tool_input;
    Some(match payload.tool_name.as_str() {
        "apply_patch" => Tool::Editor(EditorCall::Patch(cwd.to_owned(), input["command"].as_str()?.to_owned())),
        // The payload's `cwd` is already the folder that the call names.
        "Bash" => Tool::Shell(Shell::new(&input["command"], cwd, &Value::Null, payload.tool_response.as_str())?),
        _ => return None,
    })
}

/// Whether the call with this id came from a script.
pub fn is_script_call(id: &str) -> bool {
    id.starts_with("exec-")
}

fn home() -> Result<PathBuf> {
    folder("CODEX_HOME", ".codex")
}

/// Adds what the server's table needs beside its command.
fn complete_server(server: &mut dyn TableLike) -> Result<()> {
    server.entry("env_vars").or_insert(value(Array::from_iter(VARIABLES)));
    // Otherwise the model reaches the tools only through scripts, whose results it may never see.
    server.entry("omit_tools_from").or_insert(value(Array::from_iter(["code_mode", "deferred"])));
    let settings = table(server, "tools")?;
    for tool in tools::definitions() {
        table(settings, tool.name)?.entry("output_token_limit").or_insert(value(OUTPUT_TOKENS));
    }
    Ok(())
}

/// Whether Codex has been told to trust any hook in its user-level hooks file. It skips the others in silence.
pub fn trusts_hooks() -> Result<bool> {
    let home = home()?;
    let config: DocumentMut = fs::read_to_string(home.join("config.toml"))?.parse().context("it is not valid TOML")?;
    let states = config.get("hooks").and_then(|hooks| hooks.get("state")?.as_table_like());
    let file = home.join("hooks.json").to_string_lossy().into_owned();
    Ok(states.is_some_and(|states| {
        states.iter().any(|(key, state)| key.contains(&file) && state.get("trusted_hash").is_some())
    }))
}
