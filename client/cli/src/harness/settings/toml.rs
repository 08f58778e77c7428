//! Edits TOML settings in place, so that comments, order and layout stay.

use anyhow::{Context, Result};
use toml_edit::{Array, DocumentMut, Item, Table, TableLike, value};

use super::goal::{BRIEF, Goal};
use crate::harness::identity::SERVER;

const SERVERS: &str = "mcp_servers";

/// Adds to the server's table what a harness needs beside the command.
pub type Complete = fn(&mut dyn TableLike) -> Result<()>;

pub fn revise(text: &str, complete: Complete, goal: Goal) -> Result<String> {
    let mut config: DocumentMut = text.parse().context("it is not valid TOML")?;
    let before = config.to_string();
    match goal {
        Goal::Run { program, .. } => add_server(&mut config, program, complete)?,
        Goal::Absent => remove_server(&mut config),
    }
    let after = config.to_string();
    Ok(if after == before {
        text.to_owned()
    } else if text.contains("\r\n") {
        after.replace("\r\n", "\n").replace('\n', "\r\n")
    } else {
        after
    })
}

fn add_server(config: &mut DocumentMut, program: &str, complete: Complete) -> Result<()> {
    // Comments that end the file belong to what precedes them, so they go before the new table.
    let is_new = config.get(SERVERS).is_none();
    let closing = config.trailing().as_str().unwrap_or_default().to_owned();
    let server = table(table(config.as_table_mut(), SERVERS)?, SERVER)?;
    if server.get("command").and_then(Item::as_str) != Some(program) {
        server.insert("command", value(program));
    }
    let arguments = server.entry("args").or_insert(value(Array::from_iter(["mcp"])));
    let arguments = arguments.as_array_mut().context("`args` is not a list")?;
    if !arguments.iter().any(|argument| argument.as_str() == Some(BRIEF)) {
        arguments.push(BRIEF);
    }
    complete(server)?;
    if is_new
        && closing.contains('#')
        && let Some(server) = config[SERVERS][SERVER].as_table_mut()
    {
        server.decor_mut().set_prefix(format!("{closing}\n"));
        config.set_trailing("");
    }
    Ok(())
}

fn remove_server(config: &mut DocumentMut) {
    let Some(removed) = config.get_mut(SERVERS).and_then(Item::as_table_like_mut).and_then(|all| all.remove(SERVER))
    else {
        return;
    };
    // The parser attaches the comments above a header to its table, but they are the user's.
    let above = removed.as_table().and_then(|table| table.decor().prefix()?.as_str()).unwrap_or_default();
    if above.contains('#') {
        config.set_trailing(format!("{}\n{}", above.trim_end(), config.trailing().as_str().unwrap_or_default()));
    }
}

/// The table under `key`, which is made if need be.
pub fn table<'a>(parent: &'a mut dyn TableLike, key: &str) -> Result<&'a mut dyn TableLike> {
    if !parent.contains_key(key) {
        let mut new = Table::new();
        new.set_implicit(true);
        parent.insert(key, Item::Table(new));
    }
    parent.get_mut(key).and_then(Item::as_table_like_mut).with_context(|| format!("`{key}` is not a table"))
}
