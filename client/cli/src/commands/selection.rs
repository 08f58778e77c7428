//! What `diff`, `run` and `commit` share: the flags that select work, and the words for what was left out.

use std::path::PathBuf;

use anyhow::Result;
use readledger_client::FilePath;

use super::{Global, whose};
use crate::git::{Omitted, Selection};
use crate::output::{RED, at_most, author, counts, paint, plain};
use crate::workspace::Workspace;

/// The most files of one kind to name. `--json` has them all.
const MAX_FILES: usize = 20;

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// This agent's work too; may be repeated
    #[arg(long, value_name = "NAME")]
    with: Vec<String>,
    /// The outside changes in this file or folder too, such as a lock file; may be repeated
    #[arg(long, value_name = "PATH")]
    include: Vec<PathBuf>,
}

impl Args {
    pub fn select(self, paths: &[PathBuf], workspace: &Workspace, global: &Global) -> Result<Selection> {
        Ok(Selection {
            root: workspace.root().to_owned(),
            agent: whose::required(global)?.to_owned(),
            with: self.with.iter().map(|name| whose::completed(name, global)).collect::<Result<_>>()?,
            paths: workspace.resolve_all(paths),
            include: workspace.resolve_all(&self.include),
            deny: global.deny.clone(),
        })
    }
}

/// What someone who asked for this work would expect to get, and does not.
pub fn warnings(omitted: &Omitted, selection: &Selection) -> Vec<String> {
    let mut lines = Vec::new();
    for lost in omitted.changes.iter().filter(|change| change.overwritten && selection.has(&change.by)) {
        let (what, whose) = (counts(lost.lines_added, lost.lines_removed), author(&lost.by));
        let state = paint(RED, "overwritten");
        lines.push(format!("{}  {what} by {whose}, {state}; `readledger reapply` brings it back", lost.path));
    }
    lines.extend(each(&omitted.ignored, "ignored by git"));
    lines.extend(each(&omitted.nested, "in a repository of its own; use --root there"));
    lines
}

/// Everything that was left out, a line for each.
pub fn left_out(omitted: &Omitted, selection: &Selection) -> Vec<String> {
    let standing = omitted.changes.iter().filter(|change| !change.overwritten).map(|change| {
        let size = match (change.lines_added, change.lines_removed) {
            (0, 0) => "changed".to_owned(),
            (added, removed) => counts(added, removed),
        };
        format!("{}  {size} by {}", change.path, author(&change.by))
    });
    let mut lines = warnings(omitted, selection);
    lines.extend(abridged(standing));
    lines.extend(each(&omitted.outside, "changed by an outside process; --include takes it"));
    lines
}

/// Tells of the [warnings] on standard error, for a command whose output is something else.
pub fn warn(omitted: &Omitted, selection: &Selection) {
    for warning in warnings(omitted, selection) {
        eprintln!("Left out: {warning}");
    }
    note(&omitted.remarks);
}

/// Prints the daemon's remarks on standard error.
pub fn note(remarks: &[String]) {
    for remark in remarks {
        eprintln!("Note: {}", plain(remark));
    }
}

fn each(paths: &[FilePath], cause: &str) -> Vec<String> {
    abridged(paths.iter().map(|path| format!("{path}  {cause}")))
}

fn abridged(lines: impl Iterator<Item = String>) -> Vec<String> {
    at_most(lines, MAX_FILES, |more| format!("and {more} more"))
}
