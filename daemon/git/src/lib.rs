//! Runs git and reads its output. The daemon and the commands both go through here.
//!
//! This crate serves readledger alone, and its interface may change in any release.

mod command;
mod layout;
mod settings;
mod tree;
mod unfinished;
mod version;

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

pub use command::{Environment, Git, Runner, command_in, succeeded};
pub use layout::{GitFolders, is_nested, read_line, read_start, top_of};
pub use settings::{Attributes, Settings};
pub use tree::{Difference, Entry, Listed, Mode, PATHS_AT_ONCE, differences, list, uncommitted};
pub use unfinished::{Unfinished, unfinished};
pub use version::{OLDEST, require_version};

/// Why git gave no answer.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// It could not be started.
    #[error("cannot run git ({0}); is it installed, and on the PATH?")]
    CannotRun(std::io::Error),
    /// It ended with a complaint.
    #[error("git {command} failed: {message}")]
    Failed {
        /// Such as `ls-tree`.
        command: &'static str,
        /// Its own words, if it had any.
        message: String,
    },
    /// It is older than [`OLDEST`].
    #[error("git {0} is too old; readledger needs {major}.{minor} or later", major = OLDEST.0, minor = OLDEST.1)]
    TooOld(String),
}

impl Error {
    fn unknown_form(command: &'static str) -> Self {
        Self::Failed { command, message: "its output has an unknown form".to_owned() }
    }
}

/// An answer of git's.
pub type Result<T> = std::result::Result<T, Error>;

/// The fields of output in which a NUL ends each.
pub fn fields(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.split_inclusive(|&byte| byte == 0).map(|field| field.strip_suffix(b"\0").unwrap_or(field))
}

/// A field as a path.
pub fn path(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes))
}
