//! What a patch says.

use std::fmt;

/// What a patch does to one path.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Section {
    /// The path, as written.
    pub path: String,
    /// What it does.
    pub action: Action,
}

impl Section {
    /// Its path, and the one that it moves the file to.
    pub fn paths(&self) -> impl Iterator<Item = &str> {
        let move_to = if let Action::Update { move_to, .. } = &self.action { move_to.as_deref() } else { None };
        [self.path.as_str()].into_iter().chain(move_to)
    }
}

/// What a [`Section`] does.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Action {
    /// Writes the file with this text.
    Add(String),
    /// Deletes it.
    Delete,
    /// Edits it, and may move it.
    Update {
        /// The new path.
        move_to: Option<String>,
        /// The edits.
        hunks: Vec<Hunk>,
    },
}

/// One edit. Both sides are whole lines, each with its newline, and include the context.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hunk {
    /// Its place among the hunks of the whole patch, from 0.
    pub index: usize,
    /// The lines that are there. Empty for an insertion without context.
    pub old: String,
    /// The lines that take their place.
    pub new: String,
    /// What else says where.
    pub place: Place,
}

/// What places a [`Hunk`], beside its lines.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Place {
    /// The text of its `@@` lines, from the outermost in.
    pub anchors: Vec<String>,
    /// From a numbered header: the number of its first old line, or for an insertion that of the line above it.
    pub line: Option<u32>,
    /// It ends where the file does.
    pub at_end: bool,
    /// How many later hunks of its section have the same old lines and anchors.
    pub repeats: usize,
}

/// Where and why a patch does not parse.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Malformed {
    /// The line of the patch, from 1.
    pub line: usize,
    pub(crate) problem: String,
}

impl fmt::Display for Malformed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "line {} of the patch: {}", self.line, self.problem)
    }
}

impl std::error::Error for Malformed {}

/// The start of a line of the patch, fit for a message.
pub(crate) fn echo(line: &str) -> String {
    let spell = |c: char| if c == '"' || c == '\'' { c.to_string() } else { c.escape_debug().to_string() };
    line.chars().take(48).map(spell).collect()
}
