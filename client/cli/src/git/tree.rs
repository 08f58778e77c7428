//! Git's trees: changing a few paths of one, and comparing two. The cost goes with the changes, not with the tree.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::io::{BufRead, BufReader, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use readledger_client::{Effect, FilePath};
use readledger_git::{Difference, Entry, Git, Mode, Runner, succeeded};
use serde::Serialize;

use super::repository::Repository;

/// The folders of a tree that lead to some paths, open to change.
pub struct Folders(BTreeMap<PathBuf, BTreeMap<OsString, Entry>>);

impl Folders {
    /// Reads the folders above these paths. Without a `base` they are all empty.
    pub fn read<'a>(repo: &Repository, base: Option<&str>, paths: impl IntoIterator<Item = &'a Path>) -> Result<Self> {
        let above = paths.into_iter().flat_map(|path| path.ancestors().skip(1));
        let names: BTreeSet<&Path> = above.chain([Path::new("")]).collect();
        let mut folders: BTreeMap<_, _> = names.iter().map(|name| (name.to_path_buf(), BTreeMap::new())).collect();
        let Some(base) = base else { return Ok(Self(folders)) };

        // The slash at the end asks for what is in the folder.
        let contents: Vec<_> = names.iter().map(|name| Path::new(".").join(name).join("")).collect();
        for (path, listed) in readledger_git::list(repo, &["-t"], base, &contents)? {
            if let Some((folder, name)) = path.parent().and_then(|up| folders.get_mut(up)).zip(path.file_name()) {
                folder.insert(name.to_owned(), listed.entry);
            }
        }
        Ok(Self(folders))
    }

    /// The file or link at one of the paths that were read.
    pub fn file(&self, path: &Path) -> Option<&Entry> {
        self.0.get(path.parent()?)?.get(path.file_name()?).filter(|entry| entry.mode != Mode::Folder)
    }

    /// Writes the tree with these paths replaced or removed, and gives its id.
    pub fn write(mut self, repo: &Repository, changes: &BTreeMap<PathBuf, Option<Entry>>) -> Result<String> {
        for (path, _) in changes.iter().filter(|(_, entry)| entry.is_none()) {
            if self.file(path).is_some() {
                self.set(path, None);
            }
        }
        let mut maker = repo.git("mktree").args(["-z", "--batch", "--missing"]).spawn()?;
        let mut input = maker.stdin.take().expect("it is piped");
        let mut ids = BufReader::new(maker.stdout.take().expect("it is piped")).lines();
        let mut make = |entries: &BTreeMap<OsString, Entry>| {
            input.write_all(&listing(entries)).ok()?;
            ids.next()?.ok()
        };

        // Inner folders come last in the map, and are needed first. The top is the very last.
        while let Some((folder, mut entries)) = self.0.pop_last() {
            let inside = changes.range(folder.clone()..).take_while(|(path, _)| path.starts_with(&folder));
            for (path, entry) in inside.filter(|(path, _)| path.parent() == Some(&folder)) {
                let (Some(entry), Some(name)) = (entry, path.file_name()) else { continue };
                if entries.insert(name.to_owned(), entry.clone()).is_some_and(|old| old.mode == Mode::Folder) {
                    return clash(path);
                }
            }
            let is_top = self.0.is_empty();
            if entries.is_empty() && !is_top {
                if self.file(&folder).is_none() {
                    self.set(&folder, None);
                }
                continue;
            }
            let Some(id) = make(&entries) else { break };
            if is_top {
                drop(input);
                maker.wait()?;
                return Ok(id);
            }
            if self.file(&folder).is_some() {
                return clash(&folder);
            }
            self.set(&folder, Some(Entry { mode: Mode::Folder, id }));
        }
        drop(input);
        succeeded("mktree", maker.wait_with_output()?)?;
        bail!("git mktree ended early")
    }

    fn set(&mut self, path: &Path, entry: Option<Entry>) {
        let Some((folder, name)) = path.parent().and_then(|up| self.0.get_mut(up)).zip(path.file_name()) else {
            return;
        };
        match entry {
            Some(entry) => folder.insert(name.to_owned(), entry),
            None => folder.remove(name),
        };
    }
}

fn clash<T>(path: &Path) -> Result<T> {
    let path = FilePath::from(path);
    bail!("{path} would be both a file and a folder; take the removal of the old one along, with --include {path}")
}

/// One tree, as `git mktree -z --batch` takes it.
fn listing(entries: &BTreeMap<OsString, Entry>) -> Vec<u8> {
    let mut listing = Vec::new();
    for (name, Entry { mode, id }) in entries {
        let kind = match mode {
            Mode::Folder => "tree",
            Mode::Submodule => "commit",
            _ => "blob",
        };
        listing.extend([format!("{:o} {kind} {id}\t", *mode as u32).as_bytes(), name.as_bytes(), b"\0"].concat());
    }
    listing.push(0);
    listing
}

/// A tree with some paths replaced or removed.
pub fn with(repo: &Repository, base: &str, changes: &BTreeMap<PathBuf, Option<Entry>>) -> Result<String> {
    Folders::read(repo, Some(base), changes.keys().map(PathBuf::as_path))?.write(repo, changes)
}

/// A commit to compare with, or the empty tree if there is none yet.
pub fn or_empty(repo: &impl Runner, commit: Option<&str>) -> Result<String> {
    match commit {
        Some(commit) => Ok(commit.to_owned()),
        None => Ok(repo.git("hash-object").args(["-t", "tree", "-w", "--stdin"]).line()?),
    }
}

/// The tree of a commit, or the empty one.
pub fn of(repo: &Repository, commit: Option<&str>) -> Result<String> {
    Ok(repo.git("rev-parse").arg(format!("{}^{{tree}}", or_empty(repo, commit)?)).line()?)
}

/// Git would load the index for this, which takes longer than comparing two trees and says nothing of them.
pub fn diff_tree(repo: &impl Runner) -> Git {
    repo.git("diff-tree").env("GIT_INDEX_FILE", "/nonexistent/index")
}

/// The files that differ between two trees.
pub fn differences(repo: &impl Runner, from: &str, to: &str) -> Result<Vec<Difference>> {
    Ok(readledger_git::differences(diff_tree(repo).args(["-r", "-z", "--raw", from, to, "--"]))?)
}

/// The same with each renamed file as one.
pub fn differences_with_renames(repo: &impl Runner, from: &str, to: &str) -> Result<Vec<Difference>> {
    Ok(readledger_git::differences(diff_tree(repo).args(["-r", "-z", "-M", "--raw", from, to, "--"]))?)
}

/// What a change does to one file.
#[derive(Debug, Serialize)]
pub struct FileStat {
    pub path: FilePath,
    pub effect: Effect,
    /// A binary file has no counts.
    pub lines_added: Option<u32>,
    pub lines_removed: Option<u32>,
}

pub fn stats(repo: &impl Runner, from: Option<&str>, to: &str) -> Result<Vec<FileStat>> {
    let options = ["-r", "-z", "-M", "--raw", "--numstat", &or_empty(repo, from)?, to, "--"];
    let stat = |file: Difference| {
        let effect = match file.renamed_from {
            Some(from) => Effect::Moved(from.into()),
            None if file.old.is_none() => Effect::Created,
            None if file.new.is_none() => Effect::Deleted,
            None => Effect::Edited,
        };
        let (lines_added, lines_removed) = file.lines.unzip();
        FileStat { path: file.path.into(), effect, lines_added, lines_removed }
    };
    Ok(readledger_git::differences(diff_tree(repo).args(options))?.into_iter().map(stat).collect())
}
