//! What a commit is asked to do, and why it may not.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use super::intent::Content;

/// What some bytes stand for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    File,
    /// The bytes are its target.
    Symlink,
}

/// What one file is to become.
#[derive(Clone, Copy, Debug)]
pub struct FileChange<'a> {
    /// A resolved path, but for a symlink at its end that `forms` names. Missing folders are made.
    pub path: &'a Path,
    /// The bytes planned against, or `None` if nothing may be there.
    pub before: Option<&'a [u8]>,
    /// The new bytes, or `None` to delete. If nothing is to change, the file is neither checked nor touched.
    pub after: Option<&'a [u8]>,
    /// What `before` and `after` stand for.
    pub forms: (Form, Form),
    /// The mode that a file is to end with, whether or not it exists and its bytes change.
    pub chmod: Option<u32>,
    /// A file whose mode, owner and extended attributes a created file takes, as in a move.
    pub like: Option<&'a Path>,
    /// Failing that, the mode of a created file. Failing both, the umask decides.
    pub mode: Option<u32>,
    /// The umask for a created file and its missing folders, if not the daemon's own.
    pub umask: Option<u32>,
    /// The blake3 hashes of `before` and `after`, if the caller has them already.
    pub hashes: Option<([u8; 32], [u8; 32])>,
}

impl<'a> FileChange<'a> {
    pub fn new(path: &'a Path, before: Option<&'a [u8]>, after: Option<&'a [u8]>) -> Self {
        let forms = (Form::File, Form::File);
        Self { path, before, after, forms, chmod: None, like: None, mode: None, umask: None, hashes: None }
    }

    /// Whether it leaves the bytes, and what they stand for, as they are.
    pub(super) fn keeps_content(&self) -> bool {
        self.before == self.after && (self.before.is_none() || self.forms.0 == self.forms.1)
    }

    /// [`FileChange::chmod`], if there will be a file to have it.
    pub(super) fn new_mode(&self) -> Option<u32> {
        self.chmod.filter(|_| self.after.is_some() && self.forms.1 == Form::File)
    }

    /// The target of the symlink that is there.
    pub(super) fn old_link(&self) -> Option<&'a [u8]> {
        self.before.filter(|_| self.forms.0 == Form::Symlink)
    }

    /// The target of the symlink that is to be there.
    pub(super) fn new_link(&self) -> Option<&'a [u8]> {
        self.after.filter(|_| self.forms.1 == Form::Symlink)
    }

    /// What is there, and what is to be.
    pub(super) fn contents(&self) -> (Option<Content>, Option<Content>) {
        let (old, new) = self.hashes.unzip();
        let content = |bytes: Option<&[u8]>, form, hash| match form {
            Form::File => bytes.map(|bytes| Content::with_hash(bytes, hash)),
            Form::Symlink => bytes.map(Content::of_link),
        };
        (content(self.before, self.forms.0, old), content(self.after, self.forms.1, new))
    }
}

/// Why nothing was written.
#[derive(Debug, thiserror::Error)]
pub enum CommitError {
    /// Worth trying again shortly.
    #[error("another process has {} open for writing", .0.display())]
    Busy(PathBuf),
    /// Worth planning again. It is also the answer when only the mode, owner or times moved during the commit.
    #[error("{} changed during the write", .0.display())]
    Changed(PathBuf),
    /// The file has no write permission bit, which holds for root too.
    #[error("{} is read-only", .0.display())]
    ReadOnly(PathBuf),
    /// The file system refused, or two changes name one file (`InvalidInput`).
    #[error("cannot write {}: {source}", path.display())]
    Io { path: PathBuf, source: io::Error },
}

/// Why a file cannot go on to the next step of its commit.
#[derive(Debug)]
pub enum StepError {
    Busy,
    Changed,
    ReadOnly,
    /// A new file cannot stand in for this one, so the commit must start again and rewrite it in place.
    Irreplaceable,
    /// Unnamed files do not work here, so the commit must start again with named ones.
    NeedsName,
    Io(io::Error),
}

impl From<io::Error> for StepError {
    fn from(error: io::Error) -> Self {
        // Opens do not wait for a lease, which someone holds in order to write.
        if error.kind() == ErrorKind::WouldBlock { Self::Busy } else { Self::Io(error) }
    }
}
