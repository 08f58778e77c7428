//! What the daemon needs to know of git, from its files and its read-only plumbing.
//!
//! Nothing here writes to a repository or takes its locks. Paths are relative to the [top](Repository::top) of the
//! checkout. A method that "runs git" takes a few milliseconds; the others only look at a few small files.

mod blobs;
mod checkout;
mod reflog;
#[cfg(test)]
mod tests;

use std::ffi::OsString;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

pub use checkout::SystemGit;
pub use readledger_git::Error as GitError;
use serde::{Deserialize, Serialize};

/// Finds repositories.
pub trait Git: Send + Sync {
    /// The innermost checkout that holds this absolute path, which need not exist.
    fn repository(&self, path: &Path) -> Option<Arc<dyn Repository>>;

    /// From now on, runs git with these variables in the checkout that holds a path, and in those inside it.
    fn use_environment(&self, _path: &Path, _variables: Vec<(OsString, OsString)>) {}
}

/// One checkout: a main or linked worktree, or a submodule.
pub trait Repository: fmt::Debug + Send + Sync {
    /// The folder that holds its `.git`.
    fn top(&self) -> &Path;

    /// Changes whenever HEAD may have moved, even there and back. Take it before [`head`](Self::head).
    fn stamp(&self) -> HeadStamp;

    /// The current branch, or the short id of a detached HEAD.
    fn branch(&self) -> Option<String>;

    /// What git is in the middle of, if anything.
    fn operation(&self) -> Option<Operation>;

    /// Whether a git holds the index's lock, as it does while it rewrites files.
    fn is_writing(&self) -> bool;

    /// When the index was last written, which git does after the files.
    fn wrote_at(&self) -> Option<SystemTime>;

    /// When the latest stash was made, to the second.
    fn stashed_at(&self) -> Option<SystemTime>;

    /// Where HEAD is, and how it came there from an earlier place. It may run git.
    fn head(&self, since: Option<&Head>) -> Result<(Head, Vec<HeadMove>), GitError>;

    /// Runs git.
    fn summary(&self, commit: &CommitId) -> Result<Summary, GitError>;

    /// The paths that differ between two commits, or all of `to` if there is no `from`. Runs git.
    fn changed_paths(&self, from: Option<&CommitId>, to: &CommitId) -> Result<Vec<PathBuf>, GitError>;

    /// The files of the index that lie under a folder, as absolute paths. Runs git.
    fn tracked(&self, folder: &Path) -> Result<Vec<PathBuf>, GitError>;

    /// The files that differ from HEAD or the index, and those that are neither tracked nor ignored. Runs git.
    fn uncommitted(&self) -> Result<Vec<PathBuf>, GitError>;

    /// What a commit holds at each of these paths, in their order. Runs git.
    fn files(&self, commit: &CommitId, paths: &[&Path], max_bytes: usize) -> Result<Vec<Committed>, GitError>;
}

/// A commit's full id, in hex.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct CommitId(pub String);

impl CommitId {
    /// Refuses anything but an id, and the zeros by which git means none.
    fn parse(text: &str) -> Option<Self> {
        let is_hex = matches!(text.len(), 40 | 64) && text.bytes().all(|byte| byte.is_ascii_hexdigit());
        (is_hex && text.bytes().any(|byte| byte != b'0')).then(|| Self(text.to_owned()))
    }

    pub fn short(&self) -> &str {
        self.0.get(..8).unwrap_or(&self.0)
    }
}

/// Good only for comparing with another of the same repository.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct HeadStamp(pub u64);

/// A place in the history of HEAD. It can be stored, and given to [`Repository::head`] after a restart.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Head {
    /// There is none before the first commit of a branch.
    pub commit: Option<CommitId>,
    /// How many entries the reflog had. The commit alone would miss a trip that ended where it began.
    pub entries: u64,
    /// A digest of the last of them, by which it is found again after older ones have expired.
    pub last_entry: u64,
}

/// One step of HEAD, from where the step before left it. It may stay on its commit, as for `git stash`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HeadMove {
    pub to: CommitId,
    pub kind: MoveKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MoveKind {
    /// A commit of what was staged, amended or not.
    Commit,
    Checkout,
    Reset,
    /// A merge, pull, cherry-pick or revert: changes from elsewhere.
    Merge,
    /// A step of a rebase, also within a pull.
    Rebase,
    /// The reflog does not say.
    Unknown,
}

/// Something that git has begun and not finished.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation {
    /// A merge or rebase has put the uncommitted changes aside, and will bring them back when it ends.
    Autostash,
    Rebase,
    /// A merge, cherry-pick or revert.
    Merge,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Summary {
    pub subject: String,
    /// The author's name.
    pub author: String,
}

/// What a commit holds at a path.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Committed {
    Absent,
    /// A file, as a checkout would write it: with its line endings and filters applied.
    File {
        bytes: Vec<u8>,
        executable: bool,
    },
    /// A symbolic link, with its target.
    Link(Vec<u8>),
    TooLarge,
    /// A folder or a submodule.
    NotAFile,
}
