//! What the answer to a search says beside its hits, so that a missing hit misleads nobody.

use std::fmt;

use readledger_proto::FilePath;

/// The most files that a note names.
const MAX_NAMED: usize = 3;
/// The most bytes of each one's path.
const MAX_PATH_BYTES: usize = 120;

/// A note of the greatest length.
pub(crate) fn longest() -> Note {
    let file = (FilePath::from("x".repeat(MAX_PATH_BYTES)), Passed::TooLarge);
    Note::NotSearched(vec![file; MAX_NAMED + 1])
}

/// Why a file or a folder was not searched.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Passed {
    /// It could not be read, for this reason.
    Unreadable(String),
    /// It matches, and counts as binary.
    HoldsNul,
    /// It matches, and is over a limit.
    TooLarge,
}

/// It displays as a sentence.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Note {
    /// A literal that matched nothing reads like a regular expression.
    TakenAsLiteral,
    /// A regular expression that matched nothing reads like a literal, or like one of grep's.
    TakenAsRegex,
    /// The glob chose no file.
    NoFileChosen,
    /// The offset is past all of this many hits.
    AllSkipped(usize),
    /// These were left out.
    NotSearched(Vec<(FilePath, Passed)>),
}

impl fmt::Display for Note {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::TakenAsLiteral => f.write_str("The pattern was taken literally. Set regex if it is an expression."),
            Self::TakenAsRegex => f.write_str(
                "In this regex syntax ( ) | [ ] are operators, and literal after \\. Unset regex for plain text.",
            ),
            Self::NoFileChosen => {
                f.write_str("The glob matches no file. Those that git ignores must be named in path.")
            }
            Self::AllSkipped(hits) => write!(f, "The offset skips all that there are: {hits}."),
            Self::NotSearched(files) => {
                f.write_str("Left out: ")?;
                for (n, (path, why)) in files.iter().take(MAX_NAMED).enumerate() {
                    let path = path.to_string();
                    let path = &path[..path.floor_char_boundary(MAX_PATH_BYTES)];
                    let why = match why {
                        Passed::Unreadable(reason) => reason,
                        Passed::HoldsNul => "it matches, but holds a NUL",
                        Passed::TooLarge => "it matches, but is over the size limit",
                    };
                    write!(f, "{}{path}: {why}", if n == 0 { "" } else { "; " })?;
                }
                match files.len().saturating_sub(MAX_NAMED) {
                    0 => f.write_str("."),
                    more => write!(f, "; and {more} more."),
                }
            }
        }
    }
}
