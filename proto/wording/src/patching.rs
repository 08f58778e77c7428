//! Why a patch that parses is still not one that can be applied.

use std::fmt;

use readledger_proto::FilePath;

/// It displays as the message for the model.
#[derive(Clone, Copy, Debug)]
pub enum Misfit<'a> {
    /// Its sections for this file cannot be joined.
    TwoThings(&'a FilePath),
    /// The hunk with this index, from 0, fits nowhere or twice in a file that the patch adds.
    NotInAdded(&'a FilePath, usize),
    /// It would delete or move this symlink.
    Symlink(&'a FilePath),
    /// It would move a binary file to this path, where there is a file already.
    BinaryOverFile(&'a FilePath),
    /// This binary file became something else during the call.
    JustChanged(&'a FilePath),
}

impl fmt::Display for Misfit<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::TwoThings(path) => write!(f, "the patch does two different things to {path}. Make it two patches."),
            Self::NotInAdded(path, hunk) => write!(
                f,
                "hunk {} has no one place in the {path} that this patch adds. Put the final text under `*** Add File:`.",
                hunk + 1
            ),
            Self::Symlink(path) => write!(f, "{path} is a symlink, which a patch cannot delete or move."),
            Self::JustChanged(path) => write!(f, "{path} has just changed. Nothing was written; try again."),
            Self::BinaryOverFile(path) => write!(f, "{path} exists. Delete it in a patch of its own first."),
        }
    }
}

/// The remark on a binary file that was deleted or moved.
pub const BINARY_IS_FINAL: &str = "It is binary, so neither undo nor your work covers this.";
