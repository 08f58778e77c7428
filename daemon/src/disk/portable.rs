//! Stands in for `linux.rs` on other systems, by sending every caller down its fallback.

use std::ffi::OsStr;
use std::fs::File;
use std::os::fd::{BorrowedFd, OwnedFd, RawFd};
use std::path::Path;

use rustix::fs::{Mode, OFlags};
use rustix::io::{Errno, Result};

use super::{Exclude, Lease};

pub const NAME_ONLY: OFlags = OFlags::RDONLY.union(OFlags::NONBLOCK);

pub fn open_without_symlinks(_path: &Path, _flags: OFlags) -> Result<OwnedFd> {
    Err(Errno::NOSYS)
}

pub fn create_unnamed(_folder: BorrowedFd<'_>, _mode: Mode) -> Result<File> {
    Err(Errno::NOSYS)
}

pub fn give_name(_file: &File, _folder: BorrowedFd<'_>, _name: &OsStr) -> Result<()> {
    Err(Errno::NOSYS)
}

pub fn exchange(_folder: BorrowedFd<'_>, _one: &OsStr, _other: &OsStr) -> Result<()> {
    Err(Errno::NOSYS)
}

pub fn rename_new(_folder: BorrowedFd<'_>, _from: &OsStr, _to: &OsStr) -> Result<()> {
    Err(Errno::NOSYS)
}

pub fn start_writeback(_file: &File) {}

pub fn lease(_file: &File, _exclude: Exclude) -> Lease {
    Lease::Unavailable
}

pub fn is_awaited(_file: &File) -> bool {
    false
}

pub fn release(_file: &File) {}

/// Extended attributes have no portable interface, so a replaced file keeps only its mode and owner.
pub fn copy_xattrs(_from: &File, _to: &File) -> Result<()> {
    Ok(())
}

pub fn is_remote(_path: &Path) -> bool {
    false
}

pub fn is_remote_file(_file: &File) -> bool {
    false
}

pub fn queued_bytes(_descriptor: RawFd) -> Option<usize> {
    None
}

pub fn return_free_memory() {}
