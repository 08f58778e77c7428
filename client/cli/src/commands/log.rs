use std::path::PathBuf;

use anyhow::Result;
use readledger_client::oversight::LogEntry;
use readledger_client::{Effect, Log};

use super::Global;
use crate::exit::Exit;
use crate::output::{self, BOLD, CYAN, DIM, GREEN, RED, agent, author, clock, paint};
use crate::patch;

/// Of a longer change only the first changed lines are shown, unless `--full` is given.
const MAX_PATCH_BYTES: u32 = 24 << 10;

#[derive(clap::Args)]
#[command(after_help = "Each change is a patch: `readledger log FILE -n 1 --full | git apply -R` takes back the last.")]
pub struct Args {
    /// Only this file or folder [default: the whole workspace]
    path: Option<PathBuf>,
    /// The most changes to show, newest first
    #[arg(long, short = 'n', value_name = "N", default_value_t = 20)]
    limit: u32,
    /// Print each patch whole, however long, and byte for byte unless it is for a terminal
    #[arg(long, conflicts_with = "json")]
    full: bool,
}

pub fn run(args: Args, global: &Global) -> Result<Exit> {
    let workspace = global.workspace()?;
    let mut log = Log::new(workspace.root()).limit(args.limit);
    if let Some(path) = args.path {
        log = log.path(workspace.resolve(path));
    }
    if let Some(agent) = global.agent_filter() {
        log = log.agent(agent);
    }
    if !global.json {
        log = log.patches(if args.full { u32::MAX } else { MAX_PATCH_BYTES });
    }
    let entries = global.client()?.log(log)?;
    if global.json {
        output::json(&entries)?;
    } else if entries.is_empty() {
        let whose = global.agent_filter().map(|name| format!(" by {}", agent(name))).unwrap_or_default();
        output::line(&format!("No changes{whose} are on record."))?;
    } else {
        for (index, entry) in entries.iter().enumerate() {
            output::line(&format!("{}{}", if index == 0 { "" } else { "\n" }, heading(entry)))?;
            match entry.patch.as_ref().map(|hunks| patch::of_file(&entry.path, &entry.effect, hunks)) {
                Some(patch) if args.full || patch.is_empty() => patch::print(&patch)?,
                Some(patch) => output::line(&patch::painted(&patch))?,
                None => changed_lines(entry).iter().try_for_each(|line| output::line(line))?,
            }
        }
    }
    Ok(Exit::Done)
}

fn heading(entry: &LogEntry) -> String {
    let what = match &entry.effect {
        Effect::Created => "created".to_owned(),
        Effect::Deleted => "deleted".to_owned(),
        Effect::Moved(from) => format!("moved from {from}"),
        _ => "changed".to_owned(),
    };
    format!("{}  {} {what} by {}", clock(entry.time), paint(BOLD, &entry.path), author(&entry.by))
}

/// What there is of a change that has no patch.
fn changed_lines(entry: &LogEntry) -> Vec<String> {
    let mut lines = Vec::new();
    for hunk in &entry.hunks {
        let (old, new) = (range(hunk.old_start, &hunk.removed), range(hunk.new_start, &hunk.added));
        lines.push(paint(CYAN, format!("(-{old} +{new})")));
        lines.extend(hunk.removed.iter().map(|line| paint(RED, format!("-{line}"))));
        lines.extend(hunk.added.iter().map(|line| paint(GREEN, format!("+{line}"))));
    }
    if entry.truncated {
        lines.push(paint(DIM, "(some lines are left out)"));
    }
    lines
}

/// As in a unified diff, where an empty range goes by the line before it.
fn range(start: u32, lines: &[String]) -> String {
    format!("{},{}", if lines.is_empty() { start.saturating_sub(1) } else { start }, lines.len())
}
