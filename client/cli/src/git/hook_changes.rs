//! What hooks have changed in a private copy: whether it is fit to commit, and its way back to the checkout.
//!
//! Left in the copy, a fix would be missing from the checkout, and the line that it replaced committed again.

use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::{Result, bail};
use readledger_client::git::MergeIn;
use readledger_client::notice::Author;
use readledger_client::{Client, Error, FilePath};
use readledger_git::{Entry, Mode, Runner};
use serde::Serialize;

use super::copy::PrivateCopy;
use super::repository::Repository;
use super::selection::Selection;
use super::snapshot::Snapshot;
use super::tree;

/// What hooks have done to the checkout. Paths are relative to the top.
#[derive(Default, Serialize)]
pub struct HookChanges {
    /// The files that they changed, in the checkout too.
    #[serde(rename = "changed_by_hook")]
    pub merged: Vec<FilePath>,
    /// The new files that they did not stage. Those are in the checkout too, and are nobody's work.
    #[serde(rename = "made_by_hook", skip_serializing_if = "Vec::is_empty")]
    pub made: Vec<FilePath>,
    /// The files whose changes could not be brought there, each with the reason.
    #[serde(rename = "changed_by_hook_in_copy_only", skip_serializing_if = "Vec::is_empty")]
    pub left: Vec<(FilePath, String)>,
}

impl HookChanges {
    pub fn sentences(&self) -> Vec<String> {
        let list = |paths: &[FilePath]| {
            paths.first().map(|_| Vec::from_iter(paths.iter().map(FilePath::to_string)).join(", "))
        };
        let merged = list(&self.merged).map(|names| format!("A hook changed {names}, in the checkout too."));
        let made =
            list(&self.made).map(|names| format!("A hook made {names} and did not stage it; --include takes it."));
        let left = self.left.iter().map(|(path, why)| {
            format!("A hook changed {path}, but not in the checkout: {}.", why.trim_end_matches('.'))
        });
        merged.into_iter().chain(made).chain(left).collect()
    }
}

/// A copy in which hooks have run.
pub struct Hooked<'a> {
    pub repo: &'a Repository,
    pub client: &'a Client,
    pub selection: &'a Selection,
    pub copy: &'a PrivateCopy,
    /// The tree that the copy held before.
    pub tree: &'a str,
}

impl Hooked<'_> {
    /// Refuses a staged tree that has somebody else's changes, as when a hook finds the checkout by its own path.
    pub fn check(&self, staged: &str, snapshot: &Snapshot) -> Result<()> {
        for file in tree::differences(self.repo, self.tree, staged)? {
            let path = FilePath::from(&file.path);
            if file.new.is_some() && self.copy.is_lent(&file.path) {
                bail!("the pre-commit hook staged {path}, which is no part of the work, so nothing was committed");
            }
            let new = contents(self.copy, &file.path, file.new.as_ref())?;
            let shared = fs::read(self.repo.top.join(&file.path)).ok();
            let is_from_checkout = new == shared && new != fs::read(self.copy.top.join(&file.path)).ok();
            let mut others =
                snapshot.omitted.changes.iter().filter(|change| change.path == path && !change.overwritten);
            let old = contents(self.copy, &file.path, file.old.as_ref())?;
            let taken = match others.next().map(|first| first.by.clone()) {
                first if is_from_checkout => first.or(Some(Author::Outside)),
                // A file that has no lines is taken whole.
                Some(first) => {
                    let within = self.agent_within(&file.path, old.as_deref(), new.as_deref());
                    within.unwrap_or_else(|_| (new == shared).then_some(first))
                }
                None => None,
            };
            if let Some(author) = taken {
                let whose = if let Author::Agent(name) = &author { name } else { "an outside process" };
                bail!(
                    "the pre-commit hook staged what {whose} changed in {path}, so nothing was committed. It must work \
                     in its current folder, which is a private copy, and not find the checkout by its own path"
                );
            }
        }
        Ok(())
    }

    /// Another agent all of whose new lines have come into a file. Fewer may be chance, as with a generated list.
    fn agent_within(&self, path: &Path, old: Option<&[u8]>, new: Option<&[u8]>) -> Result<Option<Author>> {
        let [old, new] = [old, new].map(|bytes| String::from_utf8_lossy(bytes.unwrap_or_default()));
        let [old, new] = [&old, &new].map(|text| text.lines().map(str::trim).collect::<HashSet<_>>());
        let mut has_all = BTreeMap::new();
        for line in self.client.blame(self.selection.scope(), self.repo.top.join(path))?.lines {
            let text = line.text.trim();
            if let Some(author @ Author::Agent(name)) = &line.by
                && !self.selection.has(author)
                && text.contains(char::is_alphanumeric)
                && !old.contains(text)
            {
                *has_all.entry(name.clone()).or_insert(true) &= new.contains(text);
            }
        }
        Ok(has_all.into_iter().find(|(_, has_all)| *has_all).map(|(name, _)| Author::Agent(name)))
    }

    /// Merges each change to the copy's files into the checkout.
    pub fn bring_back(&self, changes: &mut HookChanges) -> Result<()> {
        // A formatter may write every file and change few.
        self.copy.git("update-index").args(["-q", "--unmerged", "--refresh"]).output()?;
        let on_disk = self.copy.git("diff-index").args(["-z", "--raw", "--ignore-submodules", self.tree, "--"]);
        let tracked = readledger_git::differences(on_disk)?;
        for file in tracked.iter().filter(|file| !self.copy.is_lent(&file.path)) {
            match self.merge_in(&file.path, file.old.as_ref(), Some(&self.selection.agent)) {
                Ok(has_changed) => changes.merged.extend(has_changed.then(|| FilePath::from(&file.path))),
                Err(error) => changes.left.push((FilePath::from(&file.path), error.to_string())),
            }
        }
        // These may be caches and reports, which the agent's next commit must not take unasked.
        for path in self.copy.untracked()?.iter().filter(|path| !tracked.iter().any(|file| file.path == **path)) {
            match self.merge_in(path, None, None) {
                Ok(_) => changes.made.push(path.into()),
                Err(error) => changes.left.push((path.into(), error.to_string())),
            }
        }
        for paths in [&mut changes.merged, &mut changes.made] {
            paths.sort();
            paths.dedup();
        }
        Ok(())
    }

    /// Says whether the file has changed at all.
    fn merge_in(&self, path: &Path, old: Option<&Entry>, agent: Option<&String>) -> Result<bool> {
        let place = self.copy.top.join(path);
        let found = fs::symlink_metadata(&place).ok().filter(|found| !found.is_dir());
        if old.is_some_and(|old| !old.is_file()) || found.as_ref().is_some_and(|found| !found.is_file()) {
            bail!("it is not a plain file");
        }
        let (before, after) = (contents(self.copy, path, old)?, found.as_ref().map(|_| fs::read(&place)).transpose()?);
        let was_executable = old.is_some_and(|old| old.mode == Mode::Executable);
        let executable = found.map(|found| found.permissions().mode() & 0o100 != 0);
        let executable = executable.filter(|is| *is != was_executable && self.repo.trusts_modes());
        if before == after && executable.is_none() {
            return Ok(false);
        }
        let (root, deny) = (FilePath::from(&self.selection.root), self.selection.deny.clone());
        let (agent, path) = (agent.cloned(), self.repo.top.join(path).into());
        match self.client.merge_in(MergeIn { root, deny, agent, path, before, after, executable }) {
            Err(Error::Refused(refusal)) => bail!("{}", refusal.message),
            merged => Ok(merged.map(|()| true)?),
        }
    }
}

/// As a checkout has them. Only a file has any.
fn contents(copy: &PrivateCopy, path: &Path, entry: Option<&Entry>) -> Result<Option<Vec<u8>>> {
    Ok(entry.filter(|entry| entry.is_file()).map(|entry| entry.checked_out(copy, path)).transpose()?)
}
