//! A temp file made ahead of its commit.
//!
//! Finding a free inode can take a third of a commit. A request that has to wait for a file's lock does it meanwhile.

use std::cell::RefCell;
use std::fs::File;
use std::os::fd::AsFd;
use std::path::Path;

use super::folder::{Folder, PRIVATE};
use super::os;

/// An empty file with no name, which leaves no trace if it goes unused.
#[derive(Debug)]
pub struct Blank(RefCell<Option<File>>);

impl Blank {
    /// There is none if it cannot be made. The commit then meets the cause itself.
    pub fn beside(path: &Path) -> Option<Self> {
        let folder = Folder::open(path.parent()?).ok()?;
        Some(Self(RefCell::new(Some(os::create_unnamed(folder.as_fd(), PRIVATE).ok()?))))
    }

    /// Only the first attempt at a commit gets it.
    pub(super) fn take(&self) -> Option<File> {
        self.0.take()
    }
}
