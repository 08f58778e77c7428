use anyhow::Result;
use readledger_client::oversight::{Event, FileEvent};
use serde_json::{Value, json};

use super::Global;
use crate::exit::Exit;
use crate::output::{self, BOLD, CYAN, DIM, GREEN, RED, YELLOW, author, clock, paint, plain};

pub fn run(global: &Global) -> Result<Exit> {
    let workspace = global.workspace()?;
    let events = global.client()?.subscribe(workspace.root())?;
    if global.json {
        output::json(&json!({"event": "ready"}))?;
    } else {
        output::line(&paint(DIM, format!("Watching {}", workspace.root().display())))?;
    }
    for event in events {
        let event = event?;
        if global.json {
            output::json(&with_path(&event)?)?;
        } else if let Some(line) = describe(&event) {
            output::line(&line)?;
        }
    }
    Ok(Exit::Done)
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
            (paint(CYAN, "claimed"), format!("{} by {}{note}", paint(BOLD, &claim.path), paint(CYAN, &claim.by)))
        }
        Event::Resync => (paint(YELLOW, "resync "), "some events may have been missed".to_owned()),
        _ => return None,
    };
    let time = match event {
        Event::Changed(file) | Event::Deleted(file) => file.time,
        _ => jiff::Timestamp::now().as_millisecond().unsigned_abs(),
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
