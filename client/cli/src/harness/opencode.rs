//! opencode 1 and 2. It has no hooks, so a plugin sends its events in Claude Code's shapes.

use anyhow::Result;
use serde_json::Value;

use super::adapter::Adapter;
use super::event::{Answer, Event, Moment};
use super::identity::SERVER;
use super::payload::{self, Payload};
use super::settings::{Format, Owner, Section, Server, SettingsFile, folder};
use super::shown;
use super::tool::{EditorCall, OurCall, Replacement, Shell, Tool};

const PLUGIN: &str = include_str!("plugins/opencode.js");

pub struct Opencode;

impl Adapter for Opencode {
    fn program(&self) -> &'static str {
        "opencode"
    }

    fn settings(&self, owner: Owner) -> Result<Vec<SettingsFile>> {
        let (config, extensions) = match owner {
            Owner::Project(root) => (root.to_owned(), root.join(".opencode")),
            Owner::User => {
                let config = folder("XDG_CONFIG_HOME", ".config")?.join("opencode");
                (config.clone(), config)
            }
        };
        let commented = Some(config.join("opencode.jsonc")).filter(|path| path.exists());
        let format = Format::Json { sections: &[Section::Server(Server::CommandLine)], trailing_commas: true };
        Ok(vec![
            SettingsFile { path: commented.unwrap_or_else(|| config.join("opencode.json")), format },
            SettingsFile { path: extensions.join("plugins/readledger.js"), format: Format::Plugin(PLUGIN) },
        ])
    }

    fn next_step(&self) -> &'static str {
        "Restart opencode."
    }

    fn matches_loosely(&self) -> bool {
        true
    }

    fn event(&self, raw: &Value) -> Option<Event> {
        let payload = Payload::parse(raw)?;
        let moment = match payload.hook_event_name.as_str() {
            "ContextLost" => Moment::ContextLost,
            _ => payload.moment(tool(&payload))?,
        };
        Some(payload.into_event(moment))
    }

    fn answer(&self, payload: &Value, answer: Answer) -> Value {
        payload::answer(payload, answer)
    }
}

fn tool(payload: &Payload) -> Option<Tool> {
    let cwd = &payload.cwd;
    let (input, result) = (&payload.tool_input, payload.tool_response.as_str());
    let file = || Some(cwd.join(input["filePath"].as_str().or(input["path"].as_str())?));
    Some(match payload.tool_name.as_str() {
        "read" => Tool::Read(shown::runs(&file()?, shown::numbered_lines(result?, &[": "]))),
        "edit" => {
            let replacement = Replacement::new(&input["oldString"], &input["newString"], input["replaceAll"] == true)?;
            Tool::Editor(EditorCall::Edit(file()?, vec![replacement]))
        }
        "write" => Tool::Editor(EditorCall::Write(file()?, input["content"].as_str()?.to_owned())),
        "apply_patch" | "patch" => {
            Tool::Editor(EditorCall::Patch(cwd.to_owned(), input["patchText"].as_str()?.to_owned()))
        }
        "bash" | "shell" => {
            let shell = Shell::new(&input["command"], cwd, &input["workdir"], result)?;
            Tool::Shell(Shell { is_in_background: input["background"] == true, ..shell })
        }
        name => {
            // Its plan mode stops only its own editors.
            let read_only = payload.permission_mode.as_deref() == Some("plan");
            Tool::Ours(OurCall { read_only, ..OurCall::new(name.strip_prefix(&format!("{SERVER}_"))?, input) })
        }
    })
}
