//! Builders for tool calls. They hide the wire messages, which a later release may replace.

use std::path::Path;

use readledger_proto::request::{self as wire, Address, EditItem};

use crate::places::absolute;
use crate::{FilePath, Ids};

/// Which lines of a file to show, or which entries of a folder.
///
/// ```
/// use readledger_client::{Ids, Read};
///
/// let whole = Read::new("src/main.rs");
/// let part = Read::new("src/main.rs").start(100).end(160).ids(Ids::Witness);
/// let two_places = Read::new("src/main.rs").around([20, 280]).context(10);
/// let one_method = Read::new("src/main.rs").symbol("Server.start");
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct Read(pub(crate) wire::Read);

impl Read {
    /// All of it, as far as one reply goes.
    pub fn new(path: impl AsRef<Path>) -> Self {
        let path = path.into();
        Self(wire::Read {
            path,
            start: None,
            end: None,
            around: vec![],
            context: None,
            ids: Ids::Line,
            force: false,
            outline: false,
            symbol: None,
        })
    }

    /// The first line or entry, from 1.
    pub fn start(self, start: impl Into<Option<u32>>) -> Self {
        Self(wire::Read { start: start.into(), ..self.0 })
    }

    /// The last line or entry, inclusive.
    pub fn end(self, end: impl Into<Option<u32>>) -> Self {
        Self(wire::Read { end: end.into(), ..self.0 })
    }

    /// The blocks around these lines, in place of a range.
    pub fn around(self, lines: impl IntoIterator<Item = u32>) -> Self {
        Self(wire::Read { around: lines.into_iter().collect(), ..self.0 })
    }

    /// How many lines to show on each side of those.
    pub fn context(self, lines: impl Into<Option<u32>>) -> Self {
        Self(wire::Read { context: lines.into(), ..self.0 })
    }

    /// What to put before each line.
    pub fn ids(self, ids: Ids) -> Self {
        Self(wire::Read { ids, ..self.0 })
    }

    /// Whether to send the text even if the agent holds it.
    pub fn force(self, force: bool) -> Self {
        Self(wire::Read { force, ..self.0 })
    }

    /// Whether to show only the heading and the extent of each definition. The answer is a [`Reading::Outline`].
    ///
    /// [`Reading::Outline`]: crate::Reading::Outline
    pub fn outline(self, outline: bool) -> Self {
        Self(wire::Read { outline, ..self.0 })
    }

    /// Only the definition with this name, such as `Box.area`, with its decorators and doc comment.
    pub fn symbol(self, name: impl Into<String>) -> Self {
        Self(wire::Read { symbol: Some(name.into()), ..self.0 })
    }
}

/// What to find.
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct Search(pub(crate) wire::Search);

impl Search {
    /// This literal text, anywhere in the workspace.
    pub fn new(pattern: impl Into<String>) -> Self {
        Self(wire::Search { pattern: pattern.into(), path: None, glob: None, regex: false, context: 0, offset: 0 })
    }

    /// Only in this file or folder.
    pub fn path(self, path: impl AsRef<Path>) -> Self {
        Self(wire::Search { path: Some(path.into()), ..self.0 })
    }

    /// Only in files that match.
    pub fn glob(self, glob: impl Into<String>) -> Self {
        Self(wire::Search { glob: Some(glob.into()), ..self.0 })
    }

    /// Whether the pattern is a regular expression.
    pub fn regex(self, regex: bool) -> Self {
        Self(wire::Search { regex, ..self.0 })
    }

    /// How many lines to show on each side of a hit.
    pub fn context(self, context: u32) -> Self {
        Self(wire::Search { context, ..self.0 })
    }

    /// How many hits to skip.
    pub fn offset(self, offset: u32) -> Self {
        Self(wire::Search { offset, ..self.0 })
    }
}

/// A batch of edits to one or several files. All addresses resolve against one snapshot.
///
/// A line is named by its id (`"42:c7"`), its number or its witness. The new text for a line address is whole lines,
/// and an empty one deletes them.
///
/// ```
/// let edit = readledger_client::Edit::new()
///     .replace("src/a.rs", "retries = 3", "retries = 5")
///     .replace_lines("src/b.rs", "10:c7", "12:14", "run();")
///     .insert_after("src/b.rs", 0, "// SPDX-License-Identifier: MIT");
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct Edit(pub(crate) wire::Edit);

impl Default for Edit {
    fn default() -> Self {
        Self::new()
    }
}

impl Edit {
    /// An empty batch.
    pub fn new() -> Self {
        Self(wire::Edit { items: Vec::new(), dry_run: false, retry: false })
    }

    /// Replaces the text `old` where it stands.
    pub fn replace(self, path: impl AsRef<Path>, old: impl Into<String>, new: impl Into<String>) -> Self {
        self.push(path.into(), Address::Text { old: old.into(), all: false }, new.into())
    }

    /// Replaces the text `old` wherever it stands.
    pub fn replace_all(self, path: impl AsRef<Path>, old: impl Into<String>, new: impl Into<String>) -> Self {
        self.push(path.into(), Address::Text { old: old.into(), all: true }, new.into())
    }

    /// Replaces one line.
    pub fn replace_line(self, path: impl AsRef<Path>, line: impl ToString, new: impl Into<String>) -> Self {
        self.push(path.into(), Address::Lines { start: line.to_string(), end: None }, new.into())
    }

    /// Replaces the lines from `start` to `end`, both inclusive.
    pub fn replace_lines(
        self,
        path: impl AsRef<Path>,
        start: impl ToString,
        end: impl ToString,
        new: impl Into<String>,
    ) -> Self {
        self.push(path.into(), Address::Lines { start: start.to_string(), end: Some(end.to_string()) }, new.into())
    }

    /// Inserts lines after a line, or at the top for `0`.
    pub fn insert_after(self, path: impl AsRef<Path>, line: impl ToString, new: impl Into<String>) -> Self {
        self.push(path.into(), Address::After(line.to_string()), new.into())
    }

    /// Whether to return the receipt and change nothing.
    pub fn dry_run(self, dry_run: bool) -> Self {
        Self(wire::Edit { dry_run, ..self.0 })
    }

    /// Whether these edits replace the ones that failed in the agent's last batch. Its others are checked again, and
    /// all land or none.
    pub fn retry(self, retry: bool) -> Self {
        Self(wire::Edit { retry, ..self.0 })
    }

    pub(crate) fn push(mut self, path: FilePath, address: Address, new: String) -> Self {
        self.0.items.push(EditItem { path, address, new });
        self
    }
}

/// The whole text of a file.
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct Write(pub(crate) wire::Write);

impl Write {
    /// This file, with this text.
    pub fn new(path: impl AsRef<Path>, content: impl Into<String>) -> Self {
        Self(wire::Write { path: path.into(), content: content.into(), force: false, dry_run: false })
    }

    /// Whether to replace the file whatever the agent has seen of it. That can be undone.
    pub fn force(self, force: bool) -> Self {
        Self(wire::Write { force, ..self.0 })
    }

    /// Whether to return the receipt and change nothing.
    pub fn dry_run(self, dry_run: bool) -> Self {
        Self(wire::Write { dry_run, ..self.0 })
    }
}

/// A patch in the `*** Begin Patch` format.
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct Patch(pub(crate) wire::Patch);

impl Patch {
    /// This patch. Its paths are relative to the root.
    pub fn new(text: impl Into<String>) -> Self {
        Self(wire::Patch { text: text.into(), dry_run: false })
    }

    /// Whether to return the receipt and change nothing.
    pub fn dry_run(self, dry_run: bool) -> Self {
        Self(wire::Patch { dry_run, ..self.0 })
    }
}

/// Which of the agent's own writes to revert or reapply.
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct Undo(pub(crate) wire::Undo);

impl Undo {
    /// Its last write, in all of its files.
    pub fn last() -> Self {
        Self(wire::Undo { path: None, redo: false, dry_run: false })
    }

    /// Only in this file.
    pub fn path(self, path: impl AsRef<Path>) -> Self {
        Self(wire::Undo { path: Some(path.into()), ..self.0 })
    }

    /// Whether to reapply the last write that was undone or overwritten instead.
    pub fn redo(self, redo: bool) -> Self {
        Self(wire::Undo { redo, ..self.0 })
    }

    /// As [`Edit::dry_run`].
    pub fn dry_run(self, dry_run: bool) -> Self {
        Self(wire::Undo { dry_run, ..self.0 })
    }
}

/// An advisory claim on files or folders. It expires, and blocks nobody.
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct Claim(pub(crate) wire::Claim);

impl Claim {
    /// On these paths.
    pub fn new(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Self {
        let paths = paths.into_iter().map(FilePath::from).collect();
        Self(wire::Claim { paths, note: String::new(), release: false })
    }

    /// What others are told.
    pub fn note(self, note: impl Into<String>) -> Self {
        Self(wire::Claim { note: note.into(), ..self.0 })
    }

    /// Whether to end the claims instead: all of the agent's, if there are no paths.
    pub fn release(self, release: bool) -> Self {
        Self(wire::Claim { release, ..self.0 })
    }
}

/// Which changes to list.
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct Log(pub(crate) wire::GetLog);

impl Log {
    /// The last 20 in the workspace at `root`.
    pub fn new(root: impl AsRef<Path>) -> Self {
        Self(wire::GetLog { root: absolute(root.as_ref()).into(), path: None, limit: 20, agent: None, patch_bytes: 0 })
    }

    /// Only those to this file or folder.
    pub fn path(self, path: impl AsRef<Path>) -> Self {
        Self(wire::GetLog { path: Some(path.into()), ..self.0 })
    }

    /// The most to return.
    pub fn limit(self, limit: u32) -> Self {
        Self(wire::GetLog { limit, ..self.0 })
    }

    /// Only those by this agent and its sub-agents.
    pub fn agent(self, name: impl Into<String>) -> Self {
        Self(wire::GetLog { agent: Some(name.into()), ..self.0 })
    }

    /// Gives each entry a patch, unless that would take more than this many bytes.
    pub fn patches(self, most_bytes: u32) -> Self {
        Self(wire::GetLog { patch_bytes: most_bytes, ..self.0 })
    }
}
