//! The file system that holds the workspaces. `disk` says what each call guarantees.

use std::io;
use std::path::{Path, PathBuf};

use crate::disk::{self, CommitError, Committer, FileChange, LoadError, Loaded, ResolveError, Stamp};

/// What is at a path, without following a symlink there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    File,
    Folder,
    Symlink,
    Special,
}

/// A name in a folder.
pub struct Entry {
    pub path: PathBuf,
    pub inode: u64,
}

pub trait Disk: Send + Sync {
    /// The one spelling of a folder.
    fn canonical_folder(&self, path: &Path) -> io::Result<PathBuf>;

    /// Whether it is on a network file system, where neither the watcher nor a stamp can be trusted.
    fn is_remote(&self, root: &Path) -> bool;

    /// Whether names that differ only in case are one file there.
    fn ignores_case(&self, root: &Path) -> bool;

    fn resolve(&self, root: &Path, path: &Path) -> Result<PathBuf, ResolveError>;

    fn kind(&self, path: &Path) -> Option<Kind>;

    /// Nothing if nothing is there, or it cannot be looked at.
    fn stamp(&self, path: &Path) -> Option<Stamp>;

    fn load(&self, path: &Path, max_bytes: u64) -> Result<Box<dyn OpenFile>, LoadError>;

    /// The target of the symlink at a path whose folder is resolved. Nothing if something else is there.
    fn read_link(&self, path: &Path) -> Option<Vec<u8>>;

    /// Applies every change or none.
    fn commit(&self, changes: &[FileChange<'_>]) -> Result<(), CommitError>;

    /// The same, except that the folder which it returns is yet to be synced.
    fn commit_unsynced(&self, changes: &[FileChange<'_>]) -> Result<Option<PathBuf>, CommitError>;

    fn sync_folder(&self, folder: &Path) -> io::Result<()>;

    /// The paths in a folder, in any order.
    fn list(&self, folder: &Path) -> io::Result<Vec<PathBuf>>;

    /// What git does not ignore under `top`.
    fn walk(&self, root: &Path, top: &Path) -> Box<dyn Iterator<Item = Entry>>;
}

/// A file that has been read, and can still be asked whether that read was sound.
pub trait OpenFile {
    fn bytes(&self) -> &[u8];

    fn into_bytes(self: Box<Self>) -> Vec<u8>;

    /// From just before the read.
    fn stamp(&self) -> Stamp;

    /// Its permission bits.
    fn mode(&self) -> u32;

    /// Whether the bytes may be half-written.
    fn has_writer(&self) -> bool;

    /// Whether an equal stamp will prove that the bytes are equal.
    fn is_settled(&self) -> bool;
}

pub struct RealDisk(pub Committer);

impl Disk for RealDisk {
    fn canonical_folder(&self, path: &Path) -> io::Result<PathBuf> {
        // The dot makes it an error if the path is a file.
        path.join(".").canonicalize().map(|folder| disk::as_listed(Path::new("/"), folder))
    }

    fn is_remote(&self, root: &Path) -> bool {
        disk::is_remote(root)
    }

    fn ignores_case(&self, root: &Path) -> bool {
        disk::ignores_case(root)
    }

    fn resolve(&self, root: &Path, path: &Path) -> Result<PathBuf, ResolveError> {
        disk::resolve(root, path)
    }

    fn kind(&self, path: &Path) -> Option<Kind> {
        Some(match path.symlink_metadata().ok()?.file_type() {
            kind if kind.is_file() => Kind::File,
            kind if kind.is_dir() => Kind::Folder,
            kind if kind.is_symlink() => Kind::Symlink,
            _ => Kind::Special,
        })
    }

    fn stamp(&self, path: &Path) -> Option<Stamp> {
        disk::stamp(path).ok().flatten()
    }

    fn load(&self, path: &Path, max_bytes: u64) -> Result<Box<dyn OpenFile>, LoadError> {
        Ok(Box::new(disk::load(path, max_bytes)?))
    }

    fn read_link(&self, path: &Path) -> Option<Vec<u8>> {
        disk::read_link(path)
    }

    fn commit(&self, changes: &[FileChange<'_>]) -> Result<(), CommitError> {
        self.0.commit(changes)
    }

    fn commit_unsynced(&self, changes: &[FileChange<'_>]) -> Result<Option<PathBuf>, CommitError> {
        self.0.commit_unsynced(changes)
    }

    fn sync_folder(&self, folder: &Path) -> io::Result<()> {
        disk::sync_folder(folder)
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<PathBuf>> {
        Ok(folder.read_dir()?.flatten().map(|entry| entry.path()).collect())
    }

    fn walk(&self, root: &Path, top: &Path) -> Box<dyn Iterator<Item = Entry>> {
        let entries = disk::walker(root, top).build().flatten();
        Box::new(entries.filter_map(|entry| Some(Entry { inode: entry.ino()?, path: entry.into_path() })))
    }
}

impl OpenFile for Loaded {
    fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    fn into_bytes(self: Box<Self>) -> Vec<u8> {
        self.bytes
    }

    fn stamp(&self) -> Stamp {
        self.stamp
    }

    fn mode(&self) -> u32 {
        self.mode
    }

    fn has_writer(&self) -> bool {
        Loaded::has_writer(self)
    }

    fn is_settled(&self) -> bool {
        self.settled()
    }
}
