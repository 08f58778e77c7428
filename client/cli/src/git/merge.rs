//! Three-way merges of trees, in memory.
//!
//! Git pairs the files up, follows renames and runs the user's merge drivers. The texts that it gives up on go to the
//! engine, for which changes on neighbouring lines and two insertions at one place are no conflict.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fmt, fs};

use anyhow::{Context, Result, bail};
use readledger_client::FilePath;
use readledger_engine::Language;
use readledger_git::{Attributes, Entry, Runner, fields, succeeded};
use serde::Serialize;

use super::repository::{Repository, scratch_folder};
use super::{blobs, tree};

/// One file that both sides have changed at the same place.
#[derive(Debug, Serialize)]
pub struct Conflict {
    pub path: FilePath,
    /// The first line of each place, from 1. There is none if the conflict is over the whole file.
    pub lines: Vec<usize>,
}

#[derive(Debug, Default, Serialize)]
pub struct Conflicts(pub Vec<Conflict>);

impl Conflicts {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl fmt::Display for Conflicts {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let place = |Conflict { path, lines }: &Conflict| {
            let lines: Vec<_> = lines.iter().map(usize::to_string).collect();
            if lines.is_empty() { path.to_string() } else { format!("{path}:{}", lines.join(",")) }
        };
        formatter.write_str(&self.0.iter().map(place).collect::<Vec<_>>().join(", "))
    }
}

/// The tree `onto` with what `changed` has changed of `base`, less the changes that are in conflict.
pub fn trees(repo: &Repository, base: &str, onto: &str, changed: &str) -> Result<(String, Conflicts)> {
    if base == onto || onto == changed {
        return Ok((changed.to_owned(), Conflicts::default()));
    }
    if base == changed {
        return Ok((onto.to_owned(), Conflicts::default()));
    }
    // Git takes its base from the history of two commits.
    let wrap = |tree: &str, parent: Option<&str>| {
        let parent = parent.map(|parent| format!("parent {parent}\n")).unwrap_or_default();
        let text = format!("tree {tree}\n{parent}author - <-> 0 +0000\ncommitter - <-> 0 +0000\n\n");
        repo.git("hash-object").args(["-t", "commit", "-w", "--stdin"]).input(text).line()
    };
    let base = wrap(base, None)?;
    commits(repo, &wrap(onto, Some(&base))?, &wrap(changed, Some(&base))?)
}

/// The same for two commits, with the base that they have in common.
pub fn commits(repo: &Repository, onto: &str, changed: &str) -> Result<(String, Conflicts)> {
    let output = repo.git("merge-tree").args(["--write-tree", "-z", "--no-messages", onto, changed]).output()?;
    let is_clean = output.status.code() != Some(1) || output.stdout.is_empty();
    let output = if is_clean { succeeded("merge-tree", output)? } else { output.stdout };
    let mut fields = fields(&output);
    let tree = String::from_utf8_lossy(fields.next().unwrap_or_default()).into_owned();
    if is_clean {
        return Ok((tree, Conflicts::default()));
    }

    let mut unmerged = BTreeMap::<PathBuf, [Option<Entry>; 3]>::new();
    for line in fields.take_while(|line| !line.is_empty()) {
        let (words, path) = Entry::words(line).context("git merge-tree printed a line of an unknown form")?;
        let [mode, id, stage @ ("1" | "2" | "3")] = words[..] else { continue };
        unmerged.entry(path).or_default()[stage.parse::<usize>()? - 1] = Entry::parse(mode, id);
    }
    if unmerged.is_empty() {
        bail!("one side has renamed a folder to several places, and git cannot merge that; nothing was changed");
    }
    let (mut settled, mut conflicts) = (BTreeMap::new(), Vec::new());
    for (path, stages) in unmerged {
        let merged = match &stages {
            [Some(base), Some(onto), Some(changed)] => file(repo, &path, Some(base), onto, changed)?,
            _ => None,
        };
        let [_, as_onto_has_it, _] = stages;
        let (entry, lines) = match merged {
            Some(Merged { entry, conflict }) => (Some(entry), conflict),
            None => (as_onto_has_it, Some(Vec::new())),
        };
        conflicts.extend(lines.map(|lines| Conflict { path: FilePath::from(&path), lines }));
        settled.insert(path, entry);
    }
    Ok((tree::with(repo, &tree, &settled)?, Conflicts(conflicts)))
}

pub struct Merged {
    pub entry: Entry,
    /// The lines at which changes had to be left out, if any had.
    pub conflict: Option<Vec<usize>>,
}

/// The same for one file. Nothing if it cannot be merged by its lines.
pub fn file(
    repo: &impl Runner,
    path: &Path,
    base: Option<&Entry>,
    onto: &Entry,
    changed: &Entry,
) -> Result<Option<Merged>> {
    let attributes = Attributes::read(repo, [path].into_iter())?.remove(path).unwrap_or_default();
    let is_whole = matches!(attributes.get("merge"), Some("unset" | "binary"));
    if is_whole || !base.into_iter().chain([onto, changed]).all(Entry::is_file) {
        return Ok(None);
    }
    // What a filter stores, such as a pointer to a large file, has no lines to merge.
    let is_filtered = attributes.is_filtered();
    let read = |entry: &Entry| if is_filtered { Ok(entry.checked_out(repo, path)?) } else { blobs::read(repo, entry) };
    let texts = [read(onto)?, base.map(read).transpose()?.unwrap_or_default(), read(changed)?];
    let language = Language::of(path).with_grammar(readledger_grammar::of(path));
    let [onto_text, base_text, changed_text] = &texts;
    let merge_into = |into, other| readledger_engine::merge(base_text, other, into, language);
    // A change is known to be made already only if it is part of one in the text that it goes into.
    let merged = merge_into(onto_text, changed_text)
        .or_else(|conflict| merge_into(changed_text, onto_text).map_err(|_| conflict));
    let (bytes, conflict) = match merged {
        Ok(bytes) => (bytes, None),
        Err(conflict) if conflict.0.is_empty() => return Ok(None),
        Err(conflict) => {
            let lines = conflict.0.iter().map(|span| span.start + 1).collect();
            (without_conflicts(repo, &texts)?, Some(lines))
        }
    };
    let id = match is_filtered {
        true => blobs::clean(repo, path, &bytes)?,
        false => repo.git("hash-object").args(["-w", "--no-filters", "--stdin"]).input(bytes).line()?,
    };
    let mode = if base.is_some_and(|base| base.mode != changed.mode) { changed.mode } else { onto.mode };
    Ok(Some(Merged { entry: Entry { mode, id }, conflict }))
}

/// The first text, with those changes from the second to the third that stay clear of its own.
fn without_conflicts(repo: &impl Runner, texts: &[Vec<u8>; 3]) -> Result<Vec<u8>> {
    let scratch = scratch_folder()?;
    let files = ["onto", "base", "changed"].map(|name| scratch.path().join(name));
    files.iter().zip(texts).try_for_each(|(file, text)| fs::write(file, text))?;
    Ok(repo.git("merge-file").args(["--stdout", "--ours"]).args(files).run().unwrap_or_else(|_| texts[0].clone()))
}
