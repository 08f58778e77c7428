//! What the daemon answers to an agent. Paths are relative to the caller's root.

use bincode::{Decode, Encode};

use crate::FilePath;
pub use crate::excerpt::{Clip, Cut, Excerpt, InDefinition, Line, LineRange, Removed};
use crate::extension::{FrameError, Trailer, Walk};
use crate::notice::{Notice, in_body, read_notices, write_notices};
use crate::refusal::Refusal;

/// The answer to a tool call. The ledger counts all of it as shown.
#[derive(Clone, Debug, PartialEq, Eq, Decode)]
pub struct Reply<T> {
    /// What changed under the agent since its last reply.
    pub notices: Vec<Notice>,
    /// What came of the call.
    pub outcome: Result<T, Refusal>,
}

impl<T: Encode> Encode for Reply<T> {
    fn encode<E: bincode::enc::Encoder>(&self, encoder: &mut E) -> Result<(), bincode::error::EncodeError> {
        (in_body(&self.notices), &self.outcome).encode(encoder)
    }
}

impl<T: Walk> Walk for Reply<T> {
    fn write_extensions(&self, trailer: &mut Trailer) -> Result<(), FrameError> {
        write_notices(&self.notices, trailer)?;
        self.outcome.write_extensions(trailer)
    }

    fn read_extensions(&mut self, trailer: &mut Trailer) -> Result<(), FrameError> {
        read_notices(&mut self.notices, trailer)?;
        self.outcome.read_extensions(trailer)
    }
}

records! {
    /// The lines that a read shows.
    pub struct Page {
        /// The lines.
        pub excerpt: Excerpt,
        /// How many the file has.
        pub total: u32,
        /// What was asked for and did not fit.
        pub rest: Option<LineRange>,
        /// The file's encoding, unless that is UTF-8.
        pub encoding: Option<String>,
    } added {
        /// Lines did not fit, and the file can also be read by its definitions.
        optional offers_outline: bool,
    }

    /// The definitions in a file.
    pub struct Outline {
        /// The heading of each definition, and no other line.
        pub excerpt: Excerpt,
        /// The definitions in the order of their headings.
        pub definitions: Vec<Definition>,
        /// How many lines the file has.
        pub total: u32,
        /// The heading of the first definition that did not fit.
        pub next: Option<u32>,
        /// Parts of the file do not parse, so definitions may be missing.
        pub has_errors: bool,
    }

    /// A named part of a file, such as a function, a class or a section.
    pub struct Definition {
        /// Its name, after those of the definitions around it: `Group.format_commands`.
        pub name: String,
        /// A word for what it is, such as `function`.
        pub kind: String,
        /// How many definitions it stands in.
        pub depth: u32,
        /// All its lines, with its decorators and doc comment.
        pub lines: LineRange,
    }

    /// Every line asked for is in the agent's context, and current.
    pub struct Unchanged {
        /// The file.
        pub path: FilePath,
        /// The lines.
        pub range: LineRange,
        /// The harness's id for the last call that showed any of them.
        pub call: Option<String>,
        /// How many calls back that was; 1 is the call before this one.
        pub calls_ago: u32,
        /// Whether some of them stood under other numbers then.
        pub renumbered: bool,
    }

    /// The agent holds every line asked for, but for a few.
    pub struct Hunks {
        /// Those few, with a little context.
        pub excerpt: Excerpt,
        /// The lines asked for.
        pub range: LineRange,
        /// How many the file has.
        pub total: u32,
    }

    /// The entries of a folder, by name.
    pub struct Listing {
        /// The folder.
        pub path: FilePath,
        /// Their names. A folder's ends with `/`.
        pub entries: Vec<FilePath>,
        /// How many the folder has.
        pub total: u32,
        /// The `start` of the next page.
        pub next: Option<u32>,
    }

    /// A page of search results, in path order.
    pub struct Hits {
        /// The hits and their context.
        pub files: Vec<Excerpt>,
        /// How many of those lines are hits.
        pub count: u32,
        /// The `offset` of the next page.
        pub next: Option<u32>,
    } added {
        /// Sentences on files that were left out, or on why nothing may have been found.
        optional notes: Vec<String>,
    }

    /// What a write did.
    pub struct Receipt {
        /// Each file that it named.
        pub files: Vec<FileReceipt>,
        /// Nothing was written, and the lines have no ids.
        pub dry_run: bool,
    }

    /// What a write did to one file.
    pub struct FileReceipt {
        /// What became of the file.
        pub effect: Effect,
        /// Its new lines with a little context, as far as they fit.
        pub excerpt: Excerpt,
        /// The lines that went, under their old numbers, as far as they fit. They are not for the model.
        pub removed: Vec<Line>,
        /// How many lines were added.
        pub lines_added: u32,
        /// How many lines were removed.
        pub lines_removed: u32,
        /// Whole sentences for the model: a recovery that was used, a warning.
        pub remarks: Vec<String>,
    }

    /// The claims that a call made or ended.
    pub struct Claims {
        /// The paths.
        pub paths: Vec<FilePath>,
        /// Seconds until they expire, or nothing if they were released.
        pub expires_in: Option<u32>,
    }
}

/// The answer to a read.
#[derive(Clone, Debug, PartialEq, Eq, Encode, Decode)]
#[cfg_attr(feature = "serde", derive(serde::Serialize), serde(tag = "kind", rename_all = "snake_case"))]
#[non_exhaustive]
pub enum Reading {
    /// The text.
    Page(Page),
    /// No text, since the agent holds it.
    Unchanged(Unchanged),
    /// Only the text that the agent lacks.
    Hunks(Hunks),
    /// A folder.
    Listing(Listing),
    /// Only the headings of definitions.
    Outline(Outline),
}

/// What a write did to a file.
#[derive(Clone, Debug, PartialEq, Eq, Encode, Decode)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize),
    serde(tag = "kind", content = "from", rename_all = "snake_case")
)]
#[non_exhaustive]
pub enum Effect {
    /// It did not exist before.
    Created,
    /// Its text changed.
    Edited,
    /// It already held the new text.
    Unaltered,
    /// It is gone.
    Deleted,
    /// It came from this path.
    Moved(FilePath),
}

/// How an agent's copy of a file stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Encode, Decode)]
#[cfg_attr(feature = "serde", derive(serde::Serialize), serde(rename_all = "snake_case"))]
#[non_exhaustive]
pub enum State {
    /// Nothing of the file is in its context.
    Unread,
    /// What it holds is current.
    Fresh,
    /// The file has changed in a way that it has not been shown.
    Stale,
}

plain!(Effect, State);
walk_variants!(Reading { Page, Unchanged, Hunks, Listing, Outline });
