//! One part of a command that writes: to which files, how often, and what can come of it.

use std::path::{Path, PathBuf};

use globset::{GlobBuilder, GlobMatcher};

use crate::substitutions::Substitutions;

/// What a writer does to a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    /// It gives the file new content, whatever was there.
    Replaces,
    /// It adds to the file's end.
    Appends,
    /// It changes a file that is there.
    Edits,
    /// It takes the file away.
    Removes,
    /// It makes an empty file where there is none.
    Touches,
    /// It leaves the content as it is.
    SetsMode,
    /// It puts a copy of another file there.
    Copies,
    /// It puts another file there, whose old path has a writer that [`Departs`](Self::Departs).
    Moves,
    /// It takes the file to another path.
    Departs,
    /// It puts a link there.
    Links,
    /// It puts the file back as git has it.
    Restores,
    /// It may do any of these.
    Anything,
}

/// What is at a path.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Content<'a> {
    /// Nothing.
    Absent,
    /// A file with these bytes.
    Bytes(&'a [u8]),
    /// A link, or a file whose bytes are not at hand.
    Other,
}

/// Some files.
#[derive(Clone, Debug)]
pub struct Target {
    /// The file, or for a pattern the folder that it starts from.
    pub(crate) path: PathBuf,
    pub(crate) pattern: Option<GlobMatcher>,
    /// It takes in all that is beneath a folder.
    pub(crate) is_recursive: bool,
}

impl Target {
    pub(crate) fn matching(folder: PathBuf, pattern: &str) -> Option<Self> {
        let glob = GlobBuilder::new(pattern).literal_separator(true).backslash_escape(true).build().ok()?;
        Some(Self { path: folder, pattern: Some(glob.compile_matcher()), is_recursive: false })
    }

    /// The one path that it names, unless it is a pattern.
    pub fn named(&self) -> Option<&Path> {
        self.pattern.is_none().then_some(&self.path)
    }

    /// Whether it takes in the file at an absolute path.
    pub fn holds(&self, path: &Path) -> bool {
        let Ok(rest) = path.strip_prefix(&self.path) else { return false };
        let Some(pattern) = &self.pattern else { return self.is_recursive || rest.as_os_str().is_empty() };
        let is_hidden = |path: &Path| path.iter().any(|name| name.as_encoded_bytes().starts_with(b"."));
        let finds_hidden = is_hidden(pattern.glob().glob().as_ref());
        let mut names = rest.ancestors().take(if self.is_recursive { usize::MAX } else { 1 });
        names.any(|name| !name.as_os_str().is_empty() && pattern.is_match(name) && (finds_hidden || !is_hidden(name)))
    }
}

/// A part of a command that writes files.
#[derive(Clone, Debug)]
pub struct Writer {
    /// The files.
    pub target: Target,
    /// What it does to each.
    pub action: Action,
    /// The most times that it writes each.
    pub times: u32,
    /// What it writes, if the command spells that out.
    pub(crate) text: Option<String>,
    /// All that it does, if it is `sed` and does no more.
    pub(crate) substitutions: Option<Substitutions>,
    /// For a copy or a move: a path, and the one that it becomes.
    pub(crate) route: Option<(PathBuf, PathBuf)>,
}

impl Writer {
    /// The file that it copies or moves to `path`, if that is known.
    pub fn source_of(&self, path: &Path) -> Option<PathBuf> {
        let (from, to) = self.route.as_ref()?;
        Some(from.iter().chain(path.strip_prefix(to).ok()?).collect())
    }

    /// Where it copies or moves the file at `path`, if it does and that is known.
    pub(crate) fn destination_of(&self, path: &Path) -> Option<PathBuf> {
        let (from, to) = self.route.as_ref()?;
        Some(to.iter().chain(path.strip_prefix(from).ok()?).collect::<PathBuf>()).filter(|to| self.target.holds(to))
    }

    /// Whether it can leave a file so, whatever happened to that before.
    pub fn can_leave(&self, after: Content) -> bool {
        match (self.action, after, &self.text) {
            (Action::Anything | Action::Restores, ..) => true,
            (Action::Removes | Action::Departs, ..) => after == Content::Absent,
            (Action::SetsMode, ..) | (_, Content::Absent, _) => false,
            (Action::Touches, ..) => after == Content::Bytes(b""),
            (Action::Replaces, Content::Bytes(bytes), Some(text)) => bytes == text.as_bytes(),
            (Action::Appends, Content::Bytes(bytes), Some(text)) => bytes.ends_with(text.as_bytes()),
            _ => true,
        }
    }

    /// Whether it alone can make this change.
    pub fn can_make(&self, before: Content, after: Content) -> bool {
        let fits_before = match (self.action, before, after) {
            (Action::Edits, Content::Bytes(old), Content::Bytes(new)) => {
                self.substitutions.as_ref().is_none_or(|script| script.can_make(old, new))
            }
            (Action::Edits, ..) => before != Content::Absent,
            (Action::Touches, ..) => before == Content::Absent,
            (Action::Appends, ..) if self.text.is_some() && self.times == 1 => self.spells_out(before, after),
            (Action::Appends, Content::Bytes(old), Content::Bytes(new)) => new.starts_with(old),
            _ => true,
        };
        fits_before && self.can_leave(after)
    }

    /// Whether the command's own text shows that this very change is its doing.
    pub fn spells_out(&self, before: Content, after: Content) -> bool {
        let (Some(text), Content::Bytes(new)) = (&self.text, after) else { return false };
        match (self.action, before) {
            (Action::Appends, Content::Bytes(old)) => new.strip_prefix(old) == Some(text.as_bytes()),
            _ => new == text.as_bytes(),
        }
    }
}
