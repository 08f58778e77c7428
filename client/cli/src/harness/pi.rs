//! pi. It has no hooks, so an extension sends its events in Claude Code's shapes.

use std::env;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::Value;

use super::adapter::Adapter;
use super::event::{Answer, Event};
use super::identity::SERVER;
use super::payload::{self, Payload};
use super::settings::{Format, Owner, Section, Server, Setting, SettingsFile, UNDER_20_KB, folder};
use super::shown;
use super::tool::{EditorCall, OurCall, Replacement, Shell, Tool};

const EXTENSION: &str = include_str!("plugins/pi.js");

/// Unless they are `direct`, the model reaches the tools only through scripts.
const SECTIONS: &[Section] = &[Section::Server(Server::CommandAndArgs {
    keys: &[("exposure", Setting::Text("direct"))],
    flags: &[UNDER_20_KB],
})];

pub struct Pi;

impl Adapter for Pi {
    fn program(&self) -> &'static str {
        "pi"
    }

    fn settings(&self, owner: Owner) -> Result<Vec<SettingsFile>> {
        let top = match owner {
            Owner::Project(root) => root.join(".pi"),
            Owner::User => folder("PI_CODING_AGENT_DIR", ".pi/agent")?,
        };
        Ok(vec![
            SettingsFile::json(top.join("mcp.json"), SECTIONS),
            SettingsFile { path: top.join("extensions/readledger.js"), format: Format::Plugin(EXTENSION) },
        ])
    }

    fn next_step(&self) -> &'static str {
        "Restart pi. It loads a project's servers and extensions only if you trust the project."
    }

    fn matches_loosely(&self) -> bool {
        true
    }

    fn event(&self, raw: &Value) -> Option<Event> {
        let payload = Payload::parse(raw)?;
        let moment = payload.moment(tool(&payload))?;
        Some(Event { can_tell: raw["is_scripted"] != true, ..payload.into_event(moment) })
    }

    fn answer(&self, payload: &Value, answer: Answer) -> Value {
        payload::answer(payload, answer)
    }
}

fn tool(payload: &Payload) -> Option<Tool> {
    let (input, result) = (&payload.tool_input, payload.tool_response.as_str());
    let file = || resolve(&payload.cwd, input["path"].as_str()?);
    Some(match payload.tool_name.as_str() {
        "read" => Tool::Read(shown::runs(&file()?, shown::lines_from(&input["offset"], result.map(without_footer)))),
        "edit" => {
            let replacement = |edit: &Value| Replacement::new(&edit["oldText"], &edit["newText"], false);
            let edits = input["edits"].as_array()?.iter().map(replacement).collect::<Option<_>>()?;
            Tool::Editor(EditorCall::Edit(file()?, edits))
        }
        "write" => Tool::Editor(EditorCall::Write(file()?, input["content"].as_str()?.to_owned())),
        "bash" => Tool::Shell(Shell::new(&input["command"], &payload.cwd, &Value::Null, result)?),
        name => Tool::Ours(OurCall::new(name.strip_prefix(&format!("mcp__{SERVER}__"))?, input)),
    })
}

fn resolve(cwd: &Path, path: &str) -> Option<PathBuf> {
    match path.strip_prefix("~/") {
        Some(in_home) => Some(env::home_dir()?.join(in_home)),
        None => Some(cwd.join(path.strip_prefix("file://").unwrap_or(path))),
    }
}

/// A read that stops before the end of the file says how to go on.
fn without_footer(text: &str) -> &str {
    text.rsplit_once("\n\n[").filter(|(_, footer)| footer.ends_with(" to continue.]")).map_or(text, |(lines, _)| lines)
}
