use std::path::Path;

use anyhow::Result;
use readledger_client::notice::{Author, is_within};
use readledger_client::oversight::{Event, FileEvent};
use readledger_client::work::{Scope, Survey};
use readledger_client::{Autostart, Client};
use readledger_wording::some_definitions;
use serde_json::{Value, json};

use super::Global;
use crate::exit::Exit;
use crate::output::{self, BOLD, CYAN, DIM, GREEN, RED, YELLOW, agent, agents, author, clock, counts, paint, plain};
use crate::workspace::Workspace;

/// An agent's work is asked for only after a change that is this recent, so that a rush of them is not fallen behind.
const RECENT_MILLISECONDS: u64 = 500;

pub fn run(global: &Global) -> Result<Exit> {
    let workspace = global.workspace()?;
    let events = global.client()?.subscribe(workspace.root())?;
    if global.json {
        output::json(&json!({"event": "ready"}))?;
    } else {
        output::line(&paint(DIM, format!("Watching {}", workspace.root().display())))?;
    }
    let client = global.client_builder().autostart(Autostart::Off).build()?;
    for event in events {
        let event = event?;
        if global.agent_filter().is_some_and(|agent| !concerns(&event, agent)) {
            continue;
        }
        if global.json {
            output::json(&with_path(&event)?)?;
        } else if let Some(line) = describe(&event) {
            output::line(&(line + &work_so_far(&client, workspace.root(), &event).unwrap_or_default()))?;
            if let Some(alarm) = alarm(workspace.root(), &event) {
                output::line(&alarm)?;
            }
        }
    }
    Ok(Exit::Done)
}

/// Whether the agent did it or lost work by it. What happens to the whole workspace concerns everyone.
fn concerns(event: &Event, agent: &str) -> bool {
    let is_by_it = |by: &Author| matches!(by, Author::Agent(name) if is_within(name, agent));
    match event {
        Event::Changed(file) | Event::Deleted(file) => {
            is_by_it(&file.by) || file.overwritten.iter().any(|name| is_within(name, agent))
        }
        Event::Moved(moved) => is_by_it(&moved.by),
        Event::Claimed(claim) => is_within(&claim.by, agent),
        _ => true,
    }
}

/// What the author of a change has done to the file since HEAD.
fn work_so_far(client: &Client, root: &Path, event: &Event) -> Option<String> {
    let Event::Changed(FileEvent { path, by: Author::Agent(name), time, .. }) = event else { return None };
    if now().saturating_sub(*time) > RECENT_MILLISECONDS {
        return None;
    }
    let report = client.work(Survey::new(Scope::new(root).paths([path.as_path()])).agent(name)).ok()?;
    let file = report.agents.first()?.files.first()?;
    let place = if file.definitions.is_empty() {
        String::new()
    } else {
        format!(" in {}", some_definitions(&file.definitions))
    };
    Some(format!("  ({}{} so far)", counts(file.lines_added, file.lines_removed), plain(place)))
}

fn alarm(root: &Path, event: &Event) -> Option<String> {
    let (Event::Changed(file) | Event::Deleted(file)) = event else { return None };
    if file.overwritten.is_empty() {
        return None;
    }
    let (time, verb, whose) = (clock(file.time), paint(RED.bold().invert(), "ALARM  "), agents(&file.overwritten));
    let command = Workspace::command(root, "reapply");
    Some(format!("{time}  {verb}  work of {whose} in {} is overwritten; to bring it back: {command}", file.path))
}

fn now() -> u64 {
    jiff::Timestamp::now().as_millisecond().unsigned_abs()
}

/// Every object has a `path`: for a move the new name, and `.` for an event of the whole workspace.
fn with_path(event: &Event) -> serde_json::Result<Value> {
    let mut object = serde_json::to_value(event)?;
    if object.get("path").is_none() {
        object["path"] = if let Event::Moved(moved) = event { json!(moved.to) } else { json!(".") };
    }
    Ok(object)
}

fn describe(event: &Event) -> Option<String> {
    let (verb, detail) = match event {
        Event::Changed(file) => (paint(GREEN, "changed"), describe_file(file)),
        Event::Deleted(file) => (paint(RED, "deleted"), describe_file(file)),
        Event::Moved(moved) => {
            let (from, to) = (paint(BOLD, &moved.from), paint(BOLD, &moved.to));
            (paint(GREEN, "moved  "), format!("{from} to {to} by {}", author(&moved.by)))
        }
        Event::Branch(branch) => {
            (paint(YELLOW, "branch "), format!("{} to {}", plain(&branch.from), paint(BOLD, &branch.to)))
        }
        Event::Claimed(claim) => {
            let note = if claim.note.is_empty() { String::new() } else { format!(": {}", plain(&claim.note)) };
            (paint(CYAN, "claimed"), format!("{} by {}{note}", paint(BOLD, &claim.path), agent(&claim.by)))
        }
        Event::Resync => (paint(YELLOW, "resync "), "some events may have been missed".to_owned()),
        _ => return None,
    };
    let time = match event {
        Event::Changed(file) | Event::Deleted(file) => file.time,
        _ => now(),
    };
    Some(format!("{}  {verb}  {detail}", clock(time)))
}

fn describe_file(file: &FileEvent) -> String {
    let change = format!("{} by {}", paint(BOLD, &file.path), author(&file.by));
    if file.stale.is_empty() {
        return change;
    }
    format!("{change}  {}", paint(YELLOW, format!("stale for {}", file.stale.join(", "))))
}
