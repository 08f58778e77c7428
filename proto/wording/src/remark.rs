//! The notes under an outcome. Lines are counted from 0 here, and from 1 in the sentences.

use std::fmt;

use readledger_proto::FilePath;

/// The remark on a binary file that was deleted or moved.
pub const BINARY_IS_FINAL: &str = "It is binary, so neither undo nor your work covers this.";

/// Something that the agent should know about how its edit was taken. It displays as a sentence.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Remark {
    /// The quote was followed through a formatting change.
    Reformatted,
    /// The quote matched apart from its whitespace.
    Respaced,
    /// A marker stood for the quote's middle.
    Elided,
    /// Others have added matches to the one that the agent saw.
    TookTheOneSeen {
        /// How many there are now.
        matches: usize,
    },
    /// A long quote was changed at all of these lines.
    Spread(Vec<usize>),
    /// The agent may have meant to replace one more line.
    RepeatsNextLine,
    /// A redo left out a change, whose place others have changed.
    NotRestored {
        /// The place.
        line: usize,
        /// The first lines that the change added.
        text: Vec<String>,
        /// How many more it added.
        more: usize,
    },
}

impl fmt::Display for Remark {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Reformatted => f.write_str("Your text had been reformatted; the edit followed it."),
            Self::Respaced => {
                f.write_str("Matched with different whitespace; the new text has the file's indentation.")
            }
            Self::Elided => f.write_str("Matched with the elided middle filled in."),
            Self::TookTheOneSeen { matches } => {
                write!(f, "The text now stands at {matches} places; changed the one you saw.")
            }
            Self::Spread(lines) => {
                let numbers: Vec<String> = lines.iter().map(|line| (line + 1).to_string()).collect();
                write!(f, "Changed all {} matches, at lines {}.", lines.len(), numbers.join(", "))
            }
            Self::NotRestored { line, text, more } => {
                write!(f, "Not restored at line {}, which others have changed: ", line + 1)?;
                match (crate::escape::echo(&text.join("\n")), more) {
                    _ if text.is_empty() => f.write_str("your removal."),
                    (text, 0) => write!(f, "{text}."),
                    (text, more) => write!(f, "{text} and {more} more lines."),
                }
            }
            Self::RepeatsNextLine => f.write_str("Warning: the last new line repeats the line after the range."),
        }
    }
}

/// Something that a report or an export of work leaves out. It displays as a sentence.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum WorkRemark {
    /// The file is not in the repository of the root.
    InOtherRepository(FilePath),
    /// Git could not give the file's version at HEAD, for this cause.
    Unreadable(FilePath, String),
    /// The store could not be read as the daemon started.
    StoreLost,
    /// The authors were lost in these files, and in this many more.
    AuthorsLost(Vec<FilePath>, usize),
    /// The changed lines of this many files do not fit.
    DiffsCut(usize),
    /// This many files do not fit.
    FilesCut(usize),
}

impl fmt::Display for WorkRemark {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::InOtherRepository(path) => {
                write!(f, "{path} is in another repository, and is left out. Use --root there.")
            }
            Self::Unreadable(path, cause) => write!(f, "{path} is left out: {cause}."),
            Self::StoreLost => f.write_str(
                "The daemon's store was damaged or could not be written, so changes from before its last start are nobody's.",
            ),
            Self::AuthorsLost(paths, more) => {
                let paths: Vec<String> = paths.iter().map(ToString::to_string).collect();
                write!(f, "Who wrote what could not be kept in {}", paths.join(", "))?;
                if *more > 0 {
                    write!(f, " and {more} more files")?;
                }
                f.write_str(". Earlier lines there are nobody's.")
            }
            Self::DiffsCut(files) => {
                write!(f, "The changed lines of {files} files do not fit. Name a path, or run readledger diff.")
            }
            Self::FilesCut(files) => write!(f, "{files} more files do not fit. Name a path."),
        }
    }
}
