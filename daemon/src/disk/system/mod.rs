//! The calls in which systems differ. A kernel or a file system may lack any of them, and callers cope with that.

#[cfg(target_os = "linux")]
mod linux;
#[cfg(target_os = "macos")]
mod macos;

use std::ffi::OsStr;
use std::fs::File;
use std::os::fd::{BorrowedFd, OwnedFd};
use std::path::Path;

use rustix::fs::{self, Mode, OFlags};
use rustix::io::{Errno, Result};

#[cfg(target_os = "linux")]
use self::linux as native;
#[cfg(target_os = "macos")]
use self::macos as native;
pub use self::native::{copy_flags, make_pipe};
use crate::backend::Backend;

/// The outcome of asking for a lease. While one is held, a conflicting `open` by anyone waits for its release.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lease {
    #[cfg_attr(not(target_os = "linux"), allow(dead_code))]
    Held,
    /// Someone has the file open in a way that conflicts.
    #[cfg_attr(not(target_os = "linux"), allow(dead_code))]
    Refused,
    /// The file is another user's, or the system or the file system has no leases.
    Unavailable,
}

/// Whom a lease keeps out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exclude {
    Writers,
    Everyone,
}

/// What Linux has beyond POSIX. The bodies here do without, and are the portable back end.
pub trait System {
    /// Opens a folder only to name what is in it.
    fn name_only(&self) -> OFlags {
        OFlags::RDONLY
    }

    /// Opens a path in one call, failing with `ELOOP` at any symlink.
    fn open_without_symlinks(&self, _path: &Path, _flags: OFlags) -> Result<OwnedFd> {
        Err(Errno::NOSYS)
    }

    /// Creates a file with no name, which vanishes with the process.
    fn create_unnamed(&self, _folder: BorrowedFd<'_>, _mode: Mode) -> Result<File> {
        Err(Errno::NOSYS)
    }

    /// Names a file from [`System::create_unnamed`].
    fn give_name(&self, _file: &File, _folder: BorrowedFd<'_>, _name: &OsStr) -> Result<()> {
        Err(Errno::NOSYS)
    }

    /// Starts writing a file to the device, so that other work overlaps the wait. Errors surface in the later sync.
    fn start_writeback(&self, _file: &File) {}

    /// Takes a lease, which lasts until [`System::release`] or until the file is closed.
    fn lease(&self, _file: &File, _exclude: Exclude) -> Lease {
        Lease::Unavailable
    }

    /// Whether a writer is waiting in `open` for this file's lease against writers.
    fn is_awaited(&self, _file: &File) -> bool {
        false
    }

    /// Gives up a lease, if one is held.
    fn release(&self, _file: &File) {}

    /// Whether a stamp may stand for a file that could be mapped. Without leases nothing tells of a mapping.
    fn sees_mappings(&self, _device: u64, _size: u64) -> bool {
        false
    }

    /// Has the allocator give back what it holds unused.
    fn return_free_memory(&self) {}
}

#[cfg(any(feature = "portable", not(target_os = "linux")))]
struct Portable;

#[cfg(any(feature = "portable", not(target_os = "linux")))]
impl System for Portable {}

pub fn system() -> &'static dyn System {
    match Backend::chosen() {
        #[cfg(target_os = "linux")]
        Backend::Linux => &linux::Linux,
        #[cfg(any(feature = "portable", not(target_os = "linux")))]
        Backend::Portable => &Portable,
    }
}

/// Whether anyone has `file` open for writing, if that can be known. It must itself be open only for reading.
pub fn has_writer(file: &File) -> Option<bool> {
    match system().lease(file, Exclude::Writers) {
        Lease::Held => {
            system().release(file);
            Some(false)
        }
        Lease::Refused => Some(true),
        Lease::Unavailable => None,
    }
}

/// Whether anyone is known to have `file` open for writing.
pub fn is_open_for_writing(file: &File) -> bool {
    has_writer(file) == Some(true)
}

/// Makes a file or a folder's names survive a power cut.
pub fn sync(file: &File) -> std::io::Result<()> {
    match file.sync_all() {
        // On macOS that is `F_FULLFSYNC`, which network file systems refuse.
        Err(error) if Errno::from_io_error(&error) == Some(Errno::NOTSUP) => Ok(fs::fsync(file)?),
        result => result,
    }
}

/// Whether `path`, or its nearest existing ancestor, is on a file system that can change without this kernel knowing.
pub fn is_remote(path: &Path) -> bool {
    path.ancestors().find_map(|path| fs::statfs(path).ok()).is_some_and(|found| native::is_remote(&found))
}

/// [`is_remote`] for an open file.
pub fn is_remote_file(file: &File) -> bool {
    fs::fstatfs(file).is_ok_and(|found| native::is_remote(&found))
}

pub fn return_free_memory() {
    system().return_free_memory();
}
