use std::path::PathBuf;

use anyhow::Result;
use readledger_client::oversight::LogEntry;
use readledger_client::{Effect, Log};

use super::Global;
use crate::exit::Exit;
use crate::output::{self, BOLD, CYAN, DIM, GREEN, RED, author, clock, paint};

#[derive(clap::Args)]
pub struct Args {
    /// Only this file or folder [default: the whole workspace]
    path: Option<PathBuf>,
    /// The most changes to show, newest first
    #[arg(long, short = 'n', value_name = "N", default_value_t = 20)]
    limit: u32,
}

pub fn run(args: Args, global: &Global) -> Result<Exit> {
    let workspace = global.workspace()?;
    let mut log = Log::new(workspace.root()).limit(args.limit);
    if let Some(path) = args.path {
        log = log.path(workspace.resolve(path));
    }
    let entries = global.client()?.log(log)?;
    if global.json {
        output::json(&entries)?;
    } else if entries.is_empty() {
        output::line("No changes are on record.")?;
    } else {
        output::line(&entries.iter().map(describe).collect::<Vec<_>>().join("\n\n"))?;
    }
    Ok(Exit::Done)
}

fn describe(entry: &LogEntry) -> String {
    let what = match &entry.effect {
        Effect::Created => "created".to_owned(),
        Effect::Deleted => "deleted".to_owned(),
        Effect::Moved(from) => format!("moved from {from}"),
        _ => "changed".to_owned(),
    };
    let mut lines =
        vec![format!("{}  {} {what} by {}", clock(entry.time), paint(BOLD, &entry.path), author(&entry.by))];
    for hunk in &entry.hunks {
        let (old, new) = (range(hunk.old_start, &hunk.removed), range(hunk.new_start, &hunk.added));
        lines.push(paint(CYAN, format!("@@ -{old} +{new} @@")));
        lines.extend(hunk.removed.iter().map(|line| paint(RED, format!("-{line}"))));
        lines.extend(hunk.added.iter().map(|line| paint(GREEN, format!("+{line}"))));
    }
    if entry.truncated {
        lines.push(paint(DIM, "(some lines are left out)"));
    }
    lines.join("\n")
}

/// As in a unified diff, where an empty range goes by the line before it.
fn range(start: u32, lines: &[String]) -> String {
    format!("{},{}", if lines.is_empty() { start.saturating_sub(1) } else { start }, lines.len())
}
