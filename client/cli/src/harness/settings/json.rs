//! Edits JSON settings in place, so that comments, order and layout stay.

use std::path::Path;

use anyhow::{Context, Result};
use jsonc_parser::cst::{CstArray, CstInputValue, CstNode, CstObject, CstRootNode};
use jsonc_parser::{ParseOptions, json};

use super::Goal;
use crate::harness::{Harness, SERVER};

/// Brings one section of the settings to the goal.
pub type Section = fn(Harness, &CstObject, Goal) -> Result<()>;

pub fn revise(harness: Harness, text: &str, goal: Goal, sections: &[Section]) -> Result<String> {
    let source = if text.trim().is_empty() { "{}\n" } else { text };
    let root = CstRootNode::parse(source, &syntax(harness)).context("it is not valid JSON")?;
    let settings = root.object_value_or_create().context("it is not a JSON object")?;
    let before = settings.to_serde_value();
    for section in sections {
        section(harness, &settings, goal)?;
    }
    let revised = root.to_string();
    Ok(if settings.to_serde_value() == before {
        text.to_owned()
    } else if revised.split_whitespace().collect::<String>() == "{}" {
        String::new()
    } else {
        revised
    })
}

fn syntax(harness: Harness) -> ParseOptions {
    ParseOptions {
        allow_comments: true,
        allow_trailing_commas: harness == Harness::Opencode,
        allow_loose_object_property_names: false,
        allow_missing_commas: false,
        allow_single_quoted_strings: false,
        allow_hexadecimal_numbers: false,
        allow_unary_plus_numbers: false,
        allow_bare_decimal_point_numbers: false,
        allow_non_finite_numbers: false,
        allow_extended_string_escapes: false,
    }
}

/// The MCP server. An entry that is already there keeps the flags and keys that the user added.
pub fn server(harness: Harness, settings: &CstObject, goal: Goal) -> Result<()> {
    let key = if harness == Harness::Opencode { "mcp" } else { "mcpServers" };
    let Goal::Run(program) = goal else {
        if let Some(entry) = settings.object_value(key).and_then(|servers| servers.get(SERVER)) {
            entry.remove();
            remove_if_empty(settings, key);
        }
        return Ok(());
    };
    let entry = object(&object(settings, key)?, SERVER)?;
    if harness == Harness::Opencode {
        set(&entry, "type", "local");
        let command = array(&entry, "command")?;
        match command.elements().first().and_then(CstNode::as_string_lit) {
            Some(first) => drop(first.replace_with(program.into())),
            None => drop((command.append(program.into()), command.append("mcp".into()))),
        }
    } else {
        set(&entry, "command", program);
        let arguments = array(&entry, "args")?;
        if arguments.elements().is_empty() {
            arguments.append("mcp".into());
        }
    }
    Ok(())
}

/// The hooks, which every harness but opencode lays out alike: `hooks.EVENT[].hooks[].command`.
pub fn hooks(harness: Harness, settings: &CstObject, goal: Goal) -> Result<()> {
    let Goal::Run(program) = goal else {
        remove_hooks(harness, settings);
        return Ok(());
    };
    let program = shlex::try_quote(program)?;
    let events = object(settings, "hooks")?;
    for (event, matcher) in harness.hooks() {
        let groups = array(&events, event)?;
        let ours = our_handlers(harness, &groups);
        for Handler { handler, arguments, .. } in &ours {
            set(handler, "command", &format!("{program}{arguments}"));
        }
        if ours.is_empty() {
            let command = format!("{program} hook {harness}");
            let mut group = vec![("hooks".to_owned(), json!([{ "type": "command", "command": command }]))];
            group.splice(..0, matcher.map(|matcher| ("matcher".to_owned(), matcher.into())));
            groups.append(CstInputValue::Object(group));
        }
    }
    Ok(())
}

fn remove_hooks(harness: Harness, settings: &CstObject) {
    let Some(events) = settings.object_value("hooks") else { return };
    for event in events.properties() {
        let Some(groups) = event.array_value() else { continue };
        let ours = our_handlers(harness, &groups);
        if ours.is_empty() {
            continue;
        }
        for Handler { group, handler, .. } in ours {
            handler.remove();
            if group.array_value("hooks").is_some_and(|rest| is_empty(&rest.children())) {
                group.remove();
            }
        }
        if is_empty(&groups.children()) {
            event.remove();
            remove_if_empty(settings, "hooks");
        }
    }
}

/// A hook that runs `readledger hook`.
struct Handler {
    group: CstObject,
    handler: CstObject,
    /// The command after its first word.
    arguments: String,
}

fn our_handlers(harness: Harness, groups: &CstArray) -> Vec<Handler> {
    let verb = format!(" hook {harness}");
    let recognise = |group: &CstObject, handler: CstObject| {
        let command = handler.get("command")?.value()?.as_string_lit()?.decoded_value().ok()?;
        let (program, arguments) = command.split_at(command.rfind(&verb)?);
        let [program] = <[String; 1]>::try_from(shlex::split(program)?).ok()?;
        let is_ours = Path::new(&program).file_name()?.to_str()?.starts_with("readledger")
            || super::binary().is_ok_and(|binary| binary == program);
        is_ours.then(|| Handler { group: group.clone(), handler, arguments: arguments.to_owned() })
    };
    let mut found = Vec::new();
    for group in groups.elements().iter().filter_map(CstNode::as_object) {
        let handlers = group.array_value("hooks").map(|handlers| handlers.elements()).unwrap_or_default();
        found.extend(handlers.iter().filter_map(|handler| recognise(&group, handler.as_object()?)));
    }
    found
}

fn object(parent: &CstObject, key: &str) -> Result<CstObject> {
    parent.object_value_or_create(key).with_context(|| format!("`{key}` is not an object"))
}

fn array(parent: &CstObject, key: &str) -> Result<CstArray> {
    parent.array_value_or_create(key).with_context(|| format!("`{key}` is not a list"))
}

fn set(object: &CstObject, key: &str, text: &str) {
    match object.get(key) {
        Some(property) => property.set_value(text.into()),
        None => drop(object.append(key, text.into())),
    }
}

/// A container that holds a comment is not empty.
fn is_empty(children: &[CstNode]) -> bool {
    children.iter().all(|child| child.is_token() || child.is_whitespace() || child.is_newline())
}

fn remove_if_empty(parent: &CstObject, key: &str) {
    if let Some(property) = parent.get(key)
        && property.value().is_some_and(|value| is_empty(&value.children()))
    {
        property.remove();
    }
}
