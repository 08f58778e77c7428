//! What `revert` and `reapply` print.

use anyhow::Result;
use readledger_client::Effect;
use readledger_client::notice::Author;
use readledger_client::work::{Obstacle, Reworked, Skipped};
use serde_json::json;

use super::Global;
use crate::exit::Exit;
use crate::output::{self, BOLD, DIM, YELLOW, agents, author, counts, file_and_effect, paint, plain};

pub struct Words {
    /// Above the files that changed.
    pub done: &'static str,
    /// The same in a dry run.
    pub planned: &'static str,
    /// Above what was skipped.
    pub skipped: &'static str,
    /// In place of both.
    pub nothing: String,
}

/// It counts as refused if a file could not be written, or if all that there was to do was skipped.
pub fn print(outcome: &Reworked, words: &Words, global: &Global) -> Result<Exit> {
    let Reworked { files, skipped, dry_run, older, .. } = outcome;
    let has_failed = |skipped: &Skipped| files.is_empty() || matches!(skipped.obstacle, Obstacle::Unwritable(_));
    let ok = !skipped.iter().any(has_failed);
    if global.json {
        output::json(&json!({"ok": ok, "files": files, "skipped": skipped, "older": older, "dry_run": dry_run}))?;
    } else {
        output::line(&describe(outcome, words).join("\n"))?;
    }
    Ok(if ok { Exit::Done } else { Exit::Refused })
}

fn describe(outcome: &Reworked, words: &Words) -> Vec<String> {
    let mut lines = Vec::new();
    if !outcome.files.is_empty() {
        lines.push(paint(BOLD, format!("{}:", if outcome.dry_run { words.planned } else { words.done })));
    }
    for file in &outcome.files {
        let name = file_and_effect(&file.path, &file.effect);
        let size = match file.effect {
            Effect::Unaltered => "no line differs".to_owned(),
            _ => counts(file.lines_added, file.lines_removed),
        };
        lines.push(format!("  {name}  {size}  changes by {}", authors(&file.by)));
    }
    if !outcome.skipped.is_empty() {
        lines.push(paint(YELLOW, format!("{}:", words.skipped)));
    }
    for skipped in &outcome.skipped {
        lines.extend(describe_skipped(skipped, Some(why(&skipped.obstacle))));
    }
    if lines.is_empty() && outcome.older.is_empty() {
        lines.push(plain(&words.nothing));
    }
    if !outcome.older.is_empty() {
        lines.push(paint(
            YELLOW,
            "Set aside by a pull, overwritten before the last commit, or a person's and perhaps undone on purpose. \
             Name the file to bring back what fits:",
        ));
        lines.extend(outcome.older.iter().map(|path| format!("  {path}")));
    }
    lines
}

/// A change that was left as it is, with the lines that it adds.
pub fn describe_skipped(Skipped { path, line, by, text, .. }: &Skipped, why: Option<String>) -> Vec<String> {
    let line = line.map(|line| format!(":{line}")).unwrap_or_default();
    let why = why.map(|why| format!(": {why}")).unwrap_or_default();
    let mut lines = vec![format!("  {path}{line}  a change by {}{why}", author(by))];
    lines.extend(text.iter().map(|text| paint(DIM, format!("    +{text}"))));
    lines
}

fn why(obstacle: &Obstacle) -> String {
    match obstacle {
        Obstacle::RestedOn(names) => format!("the work of {} rests on it", agents(names)),
        Obstacle::Conflict(by) if !by.is_empty() => format!("its place has since been changed by {}", authors(by)),
        Obstacle::Unwritable(cause) => plain(cause),
        _ => "its place has since been changed".to_owned(),
    }
}

fn authors(by: &[Author]) -> String {
    by.iter().map(author).collect::<Vec<_>>().join(", ")
}
