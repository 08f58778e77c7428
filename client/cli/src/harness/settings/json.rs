//! Edits JSON settings in place, so that comments, order and layout stay.

use std::path::Path;

use anyhow::{Context, Result};
use jsonc_parser::cst::{CstArray, CstInputValue, CstNode, CstObject, CstRootNode};
use jsonc_parser::{ParseOptions, json};

use super::goal::{BRIEF, GUARD, Goal, NEVER_FAIL, binary};
use crate::harness::identity::SERVER;

/// A part of the settings that `setup` looks after.
#[derive(Clone, Copy)]
pub enum Section {
    Server(Server),
    Hooks(Hooks),
}

/// How an MCP server is registered.
#[derive(Clone, Copy)]
pub enum Server {
    /// `mcpServers.NAME.{command, args}`, with these further keys and flags unless the user has set them.
    CommandAndArgs { keys: &'static [(&'static str, Setting)], flags: &'static [&'static str] },
    /// `mcp.NAME.{type, command}`, with the arguments in the command.
    CommandLine,
}

/// The value of a key.
#[derive(Clone, Copy)]
pub enum Setting {
    On,
    Text(&'static str),
}

/// Hooks, laid out as `hooks.EVENT[].hooks[].command`.
#[derive(Clone, Copy)]
pub struct Hooks {
    /// The argument of `readledger hook`.
    pub harness: &'static str,
    /// They can stand in a project's settings, where those who lack readledger run them too.
    pub is_shared: bool,
    pub events: &'static [Hook],
}

/// An event to hook.
#[derive(Clone, Copy)]
pub struct Hook {
    event: &'static str,
    matcher: Option<&'static str>,
    outdated_matchers: &'static [&'static str],
}

impl Hook {
    pub const fn on(event: &'static str) -> Self {
        Self { event, matcher: None, outdated_matchers: &[] }
    }

    /// Only for the tools that match this pattern.
    pub const fn matching(self, pattern: &'static str) -> Self {
        Self { matcher: Some(pattern), ..self }
    }

    /// In place of these patterns, which earlier releases wrote. Any other is the user's, and stays.
    pub const fn replacing(self, patterns: &'static [&'static str]) -> Self {
        Self { outdated_matchers: patterns, ..self }
    }
}

pub fn revise(text: &str, sections: &[Section], trailing_commas: bool, goal: Goal) -> Result<String> {
    let source = if text.trim().is_empty() { "{}\n" } else { text };
    let root = CstRootNode::parse(source, &syntax(trailing_commas)).context("it is not valid JSON")?;
    let settings = root.object_value_or_create().context("it is not a JSON object")?;
    let before = settings.to_serde_value();
    for section in sections {
        match (*section, goal) {
            (Section::Server(server), Goal::Run { program, .. }) => add_server(server, &settings, program)?,
            (Section::Server(server), Goal::Absent) => remove_server(server, &settings),
            (Section::Hooks(hooks), Goal::Run { program, guard }) => add_hooks(hooks, &settings, program, guard)?,
            (Section::Hooks(hooks), Goal::Absent) => remove_hooks(hooks.harness, &settings),
        }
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

fn syntax(allow_trailing_commas: bool) -> ParseOptions {
    ParseOptions {
        allow_comments: true,
        allow_trailing_commas,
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

impl Server {
    fn key(self) -> &'static str {
        match self {
            Self::CommandAndArgs { .. } => "mcpServers",
            Self::CommandLine => "mcp",
        }
    }
}

/// An entry that is already there keeps the flags and keys that the user added.
fn add_server(server: Server, settings: &CstObject, program: &str) -> Result<()> {
    let entry = object(&object(settings, server.key())?, SERVER)?;
    let (arguments, flags) = match server {
        Server::CommandLine => {
            set(&entry, "type", "local");
            let command = array(&entry, "command")?;
            match command.elements().first().and_then(CstNode::as_string_lit) {
                Some(first) => drop(first.replace_with(program.into())),
                None => drop((command.append(program.into()), command.append("mcp".into()))),
            }
            (command, &[][..])
        }
        Server::CommandAndArgs { keys, flags } => {
            set(&entry, "command", program);
            let arguments = array(&entry, "args")?;
            if arguments.elements().is_empty() {
                arguments.append("mcp".into());
            }
            for &(key, setting) in keys.iter().filter(|(key, _)| entry.get(key).is_none()) {
                entry.append(key, if let Setting::Text(text) = setting { text.into() } else { true.into() });
            }
            (arguments, flags)
        }
    };
    let name = |flag: &str| flag.split('=').next().map(str::to_owned);
    for &flag in [BRIEF].iter().chain(flags) {
        if !arguments.elements().iter().filter_map(text).any(|given| name(&given) == name(flag)) {
            arguments.append(flag.into());
        }
    }
    Ok(())
}

fn remove_server(server: Server, settings: &CstObject) {
    if let Some(entry) = settings.object_value(server.key()).and_then(|servers| servers.get(SERVER)) {
        entry.remove();
        remove_if_empty(settings, server.key());
    }
}

fn add_hooks(hooks: Hooks, settings: &CstObject, program: &str, guard: bool) -> Result<()> {
    let (program, events) = (shlex::try_quote(program)?, object(settings, "hooks")?);
    let command = |arguments: &str| {
        let words = arguments.split(' ').filter(|word| *word != GUARD).collect::<Vec<_>>().join(" ");
        let verb = format!(" hook {}", hooks.harness);
        let words = if guard { words.replacen(&verb, &format!("{verb} {GUARD}"), 1) } else { words };
        format!("{program}{words}{}", if hooks.is_shared && !words.ends_with(NEVER_FAIL) { NEVER_FAIL } else { "" })
    };
    // A new hook takes the flags that the user gave the others, or it might speak for another agent.
    let all_groups = events.properties().into_iter().filter_map(|event| event.array_value());
    let earlier = all_groups.flat_map(|groups| our_handlers(hooks.harness, &groups)).next();
    let usual = earlier.map_or_else(|| format!(" hook {}", hooks.harness), |handler| handler.arguments);
    for hook in hooks.events {
        let groups = array(&events, hook.event)?;
        let ours = our_handlers(hooks.harness, &groups);
        for Handler { group, handler, arguments } in &ours {
            set(handler, "command", &command(arguments));
            if let Some(matcher) = hook.matcher
                && text_at(group, "matcher").is_some_and(|old| hook.outdated_matchers.contains(&old.as_str()))
            {
                set(group, "matcher", matcher);
            }
        }
        if ours.is_empty() {
            let command = command(&usual);
            let mut group = vec![("hooks".to_owned(), json!([{ "type": "command", "command": command }]))];
            group.splice(..0, hook.matcher.map(|matcher| ("matcher".to_owned(), matcher.into())));
            groups.append(CstInputValue::Object(group));
        }
    }
    Ok(())
}

fn remove_hooks(harness: &str, settings: &CstObject) {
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

fn our_handlers(harness: &str, groups: &CstArray) -> Vec<Handler> {
    let verb = format!(" hook {harness}");
    let recognise = |group: &CstObject, handler: CstObject| {
        let command = text_at(&handler, "command")?;
        let (program, arguments) = command.split_at(command.rfind(&verb)?);
        let [program] = <[String; 1]>::try_from(shlex::split(program)?).ok()?;
        let is_ours = Path::new(&program).file_name()?.to_str()?.starts_with("readledger")
            || binary().is_ok_and(|binary| binary == program);
        is_ours.then(|| Handler { group: group.clone(), handler, arguments: arguments.to_owned() })
    };
    let mut found = Vec::new();
    for group in groups.elements().iter().filter_map(CstNode::as_object) {
        let handlers = group.array_value("hooks").map(|handlers| handlers.elements()).unwrap_or_default();
        found.extend(handlers.iter().filter_map(|handler| recognise(&group, handler.as_object()?)));
    }
    found
}

fn text(node: &CstNode) -> Option<String> {
    node.as_string_lit()?.decoded_value().ok()
}

fn text_at(object: &CstObject, key: &str) -> Option<String> {
    text(&object.get(key)?.value()?)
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
