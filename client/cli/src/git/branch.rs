//! Commits to a branch other than the current one.
//!
//! The work stays uncommitted in the checkout, so each such commit is HEAD plus all of it again, on top of the last.
//! That would take back anything else on the branch, so the branch's reflog says whose work each commit was.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Result, bail};
use readledger_client::notice::Author;

use super::repository::Repository;
use super::snapshot::{Selection, Snapshot};
use super::tree::{self, Difference, Folders};

/// Begins a reflog message. The agents follow, as JSON.
const MARK: &str = "commit: work of ";

pub struct Branch {
    pub name: String,
    reference: String,
    /// The commit that it was at when it was looked up.
    tip: Option<String>,
}

impl Branch {
    /// Refuses a branch that this work cannot go on.
    pub fn look_up(repo: &Repository, name: &str, selection: &Selection, head: Option<&str>) -> Result<Self> {
        let reference = format!("refs/heads/{name}");
        if name.starts_with('-') || name == "HEAD" || repo.git("check-ref-format").arg(&reference).ask()?.is_none() {
            bail!("{name:?} is not a valid name for a branch");
        }
        if repo.branch()?.as_ref() == Some(&reference) {
            bail!("{name} is the current branch; leave out --branch to commit to it");
        }
        let branch = Self { name: name.to_owned(), tip: repo.resolve(&reference)?, reference };
        let Some(tip) = &branch.tip else { return Ok(branch) };

        let worktree = repo.git("for-each-ref").args(["--format=%(worktreepath)", &branch.reference]).line()?;
        if !worktree.is_empty() {
            bail!("{name} is checked out in {worktree}; name another branch");
        }
        if Some(tip.as_str()) == head {
            return Ok(branch);
        }
        let options = ["-g", "-1", "--no-show-signature", "--format=%gs", &branch.reference, "--"];
        let last = repo.git("log").args(options).line()?;
        let Some(agents) = last.strip_prefix(MARK).and_then(|agents| serde_json::from_str::<Vec<String>>(agents).ok())
        else {
            bail!(
                "{name} has commits that `commit --branch` did not make, and this would take them back; name a new branch"
            );
        };
        if let Some(other) = agents.iter().find(|other| !selection.has(&Author::Agent(other.to_string()))) {
            bail!(
                "{name} holds the work of {other}, and this would take it back; add --with {other}, or name a new branch"
            );
        }
        Ok(branch)
    }

    /// The parents and the tree of its next commit.
    pub fn next(&self, repo: &Repository, selection: &Selection, snapshot: &Snapshot) -> Result<(Vec<String>, String)> {
        let head = snapshot.head.as_ref();
        let Some(tip) = &self.tip else { return Ok((head.into_iter().cloned().collect(), snapshot.tree.clone())) };
        let fork = match head {
            Some(head) => repo.git("merge-base").args([tip, head]).answer()?,
            None => None,
        };
        let parents = match head {
            Some(head) if fork.as_ref() == Some(tip) => vec![head.clone()],
            // As a merge, what HEAD has gained since does not pass for part of the work.
            Some(head) if fork.as_ref() != Some(head) => vec![tip.clone(), head.clone()],
            _ => vec![tip.clone()],
        };
        if selection.paths.is_empty() {
            return Ok((parents, snapshot.tree.clone()));
        }

        // What earlier commits did to other paths stays.
        let fork = tree::or_empty(repo, fork.as_deref())?;
        let earlier = |paths: &[PathBuf]| -> Result<Vec<Difference>> {
            let diff = repo.git_in(&selection.root, "diff-tree").args(["-r", "-z", "--raw", &fork, tip, "--"]);
            tree::parse_raw(&diff.args(paths).run()?)
        };
        let mut kept: BTreeMap<_, _> = earlier(&[])?.into_iter().map(|file| (file.path.clone(), file)).collect();
        for replaced in earlier(&selection.paths)?.iter().map(|file| &file.path).chain(snapshot.changes.keys()) {
            kept.remove(replaced);
        }
        let folders = Folders::read(repo, Some(&snapshot.tree), kept.keys().map(PathBuf::as_path))?;
        let has_moved_on = |file: &&Difference| ![&file.old, &file.new].contains(&&folders.file(&file.path).cloned());
        if let Some(file) = kept.values().find(has_moved_on) {
            bail!("{} has changed both at HEAD and on {}; add it to the paths", file.path.display(), self.name);
        }
        Ok((parents, folders.write(repo, &kept.into_iter().map(|(path, file)| (path, file.new)).collect())?))
    }

    /// Moves it to a commit, unless it has moved since it was looked up.
    pub fn advance(&self, repo: &Repository, selection: &Selection, commit: &str) -> Result<bool> {
        let reason = format!("{MARK}{}", serde_json::to_string(&selection.agents().collect::<Vec<_>>())?);
        let arguments = ["--create-reflog", "-m", &reason, &self.reference, commit, self.tip.as_deref().unwrap_or("")];
        match repo.git("update-ref").args(arguments).uninterrupted().run() {
            Ok(_) => Ok(true),
            Err(_) if repo.resolve(&self.reference)? != self.tip => Ok(false),
            Err(error) => Err(error),
        }
    }
}
