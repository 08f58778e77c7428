//! What hooks have changed in a private copy: whether it is fit to commit, and its way back to the checkout.
//!
//! Left in the copy, a fix would be missing from the checkout, and the line that it replaced committed again.

use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use readledger_client::git::MergeIn;
use readledger_client::notice::Author;
use readledger_client::{Client, Error, FilePath};
use readledger_git::{Entry, Mode, Runner};
use serde::Serialize;

use super::copy::PrivateCopy;
use super::repository::Repository;
use super::snapshot::{Selection, Snapshot};
use super::tree;

/// What hooks have done to the checkout. Paths are relative to the top.
#[derive(Default, Serialize)]
pub struct HookChanges {
    /// The files that they changed, in the checkout too.
    #[serde(rename = "changed_by_hook")]
    pub merged: Vec<FilePath>,
    /// The files whose changes could not be brought there, each with the reason.
    #[serde(rename = "changed_by_hook_in_copy_only", skip_serializing_if = "Vec::is_empty")]
    pub left: Vec<(FilePath, String)>,
}

impl HookChanges {
    pub fn sentences(&self) -> Vec<String> {
        let names: Vec<_> = self.merged.iter().map(FilePath::to_string).collect();
        let merged = (!names.is_empty()).then(|| format!("A hook changed {}, in the checkout too.", names.join(", ")));
        let left = self.left.iter().map(|(path, why)| {
            format!("A hook changed {path}, but not in the checkout: {}.", why.trim_end_matches('.'))
        });
        merged.into_iter().chain(left).collect()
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
            let taken = match others.next() {
                Some(first) if is_from_checkout => Some(first.by.clone()),
                None if is_from_checkout => Some(Author::Outside),
                Some(_) => self.agent_within(&file.path, &old.unwrap_or_default(), &new.unwrap_or_default())?,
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
    fn agent_within(&self, path: &Path, old: &[u8], new: &[u8]) -> Result<Option<Author>> {
        let [old, new] = [old, new].map(String::from_utf8_lossy);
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

    /// Merges each change into the checkout, as the agent's. `staged` is the tree that is committed, if any is.
    pub fn bring_back(&self, staged: Option<&str>, changes: &mut HookChanges) -> Result<()> {
        let on_disk = self.copy.git("diff-index").args(["-z", "--raw", "--ignore-submodules", self.tree, "--"]);
        let on_disk = readledger_git::differences(on_disk)?.into_iter().map(|file| (file.path, file.old));
        let mut files: BTreeMap<_, _> = self.copy.untracked()?.into_iter().map(|path| (path, None)).collect();
        files.extend(on_disk);
        let in_index = staged.map(|staged| tree::differences(self.repo, self.tree, staged)).transpose()?;
        let in_index: BTreeMap<PathBuf, _> = in_index.into_iter().flatten().map(|it| (it.path.clone(), it)).collect();
        files.extend(in_index.values().map(|file| (file.path.clone(), file.old.clone())));

        for (path, old) in files.into_iter().filter(|(path, _)| !self.copy.is_lent(path)) {
            let place = self.copy.top.join(&path);
            let found = fs::symlink_metadata(&place).ok();
            if old.as_ref().is_some_and(|old| !old.is_file()) || found.as_ref().is_some_and(|found| !found.is_file()) {
                let is_staged = in_index.contains_key(&path);
                changes.left.extend(is_staged.then(|| (path.into(), "it is not a plain file".to_owned())));
                continue;
            }
            let (before, mut after) = (contents(self.copy, &path, old.as_ref())?, fs::read(&place).ok());
            let was_executable = old.is_some_and(|old| old.mode == Mode::Executable);
            let mut is_executable = found.is_some_and(|found| found.permissions().mode() & 0o100 != 0);
            // Some formatters change only the index.
            if let Some(new) = in_index.get(&path).and_then(|file| file.new.as_ref()).filter(|_| before == after) {
                (after, is_executable) = (contents(self.copy, &path, Some(new))?, new.mode == Mode::Executable);
            }
            let trusts_modes = self.repo.settings.switch("core.filemode") != Some(false);
            let executable =
                (trusts_modes && after.is_some() && is_executable != was_executable).then_some(is_executable);
            if before == after && executable.is_none() {
                continue;
            }
            let Selection { root, agent, deny, .. } = self.selection;
            let (root, agent, deny) = (root.into(), agent.clone(), deny.clone());
            let request =
                MergeIn { root, deny, agent, path: self.repo.top.join(&path).into(), before, after, executable };
            match self.client.merge_in(request) {
                Ok(()) => changes.merged.push(path.into()),
                Err(Error::Refused(refusal)) => changes.left.push((path.into(), refusal.message.clone())),
                Err(error) => changes.left.push((path.into(), error.to_string())),
            }
        }
        changes.merged.sort();
        changes.merged.dedup();
        Ok(())
    }
}

/// As a checkout has them. Only a file has any.
fn contents(copy: &PrivateCopy, path: &Path, entry: Option<&Entry>) -> Result<Option<Vec<u8>>> {
    Ok(entry.filter(|entry| entry.is_file()).map(|entry| entry.checked_out(copy, path)).transpose()?)
}
