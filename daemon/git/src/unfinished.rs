//! What git is in the middle of.

use std::path::Path;

use crate::{Result, Runner};

/// What git leaves while something is unfinished, and the command that ends it. Names in capitals are references.
const MARKERS: [(&str, &str); 6] = [
    ("rebase-apply/applying", "am"),
    ("rebase-apply", "rebase"),
    ("rebase-merge", "rebase"),
    ("MERGE_HEAD", "merge"),
    ("CHERRY_PICK_HEAD", "cherry-pick"),
    ("REVERT_HEAD", "revert"),
];
const AUTOSTASHES: [&str; 3] = ["rebase-merge/autostash", "rebase-apply/autostash", "MERGE_AUTOSTASH"];

/// Something that git has begun and not finished.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Unfinished {
    /// The command whose `--continue` or `--abort` ends it.
    pub command: &'static str,
    /// It has put the uncommitted changes aside, and will bring them back when it ends.
    pub has_autostash: bool,
}

/// What is unfinished in the worktree whose folder in `.git` is `git_dir`. It runs git only where references are kept
/// in tables.
pub fn unfinished(checkout: &impl Runner, git_dir: &Path) -> Result<Option<Unfinished>> {
    let mut in_tables = Vec::new();
    if git_dir.join("reftable").is_dir() {
        let names = ["CHERRY_PICK_HEAD", "REVERT_HEAD", "MERGE_AUTOSTASH"];
        let found = checkout.git("cat-file").arg("--batch-check").input(names.join("\n")).line()?;
        in_tables.extend(names.into_iter().filter(|name| !found.contains(&format!("{name} missing"))));
    }
    let exists = |marker: &str| in_tables.contains(&marker) || git_dir.join(marker).exists();
    let has_autostash = AUTOSTASHES.into_iter().any(exists);
    let command = MARKERS.into_iter().find(|(marker, _)| exists(marker)).map(|(_, command)| command);
    Ok(command.or(has_autostash.then_some("merge")).map(|command| Unfinished { command, has_autostash }))
}
