//! What a file keeps besides its bytes.

use std::fs::{File, Metadata, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};

use super::folder::{Folder, READ};
use super::linux;

const MODE_BITS: u32 = 0o7777;

/// Gives `to` the owner, extended attributes and mode of `from`. It keeps what it can, and returns the first failure.
///
/// The bytes must be written first, because a write clears the set-id bits. So does a change of owner.
pub fn copy(from: &File, wanted: &Metadata, to: &File, present: &Metadata) -> io::Result<()> {
    let same_owner = (present.uid(), present.gid()) == (wanted.uid(), wanted.gid());
    let owner = if same_owner { Ok(()) } else { fchown(to, Some(wanted.uid()), Some(wanted.gid())) };
    let xattrs = linux::copy_xattrs(from, to).map_err(io::Error::from);
    // A set-id bit under another owner would grant what nobody chose to.
    let mode = if owner.is_ok() { wanted.mode() } else { wanted.mode() & 0o777 };
    let mode = set_mode(to, present, mode);
    owner.and(xattrs).and(mode)
}

/// Sets the mode, unless it is right already: some file systems have one fixed mode and refuse the call.
pub fn set_mode(file: &File, present: &Metadata, mode: u32) -> io::Result<()> {
    if present.mode() & MODE_BITS == mode & MODE_BITS {
        return Ok(());
    }
    file.set_permissions(Permissions::from_mode(mode & MODE_BITS))
}

/// Gives a file or folder that was just made in `parent` the mode that it would have got under `umask`.
pub fn apply_umask(made: &File, parent: &Folder, umask: Option<u32>) -> io::Result<()> {
    let Some(umask) = umask else { return Ok(()) };
    if parent.file(".".as_ref(), READ).is_ok_and(|parent| linux::has_default_acl(&parent)) {
        return Ok(());
    }
    let present = made.metadata()?;
    let full = if present.is_dir() { (present.mode() & 0o7000) | 0o777 } else { 0o666 };
    match set_mode(made, &present, full & !umask) {
        // The file system has one mode for all.
        Err(error) if matches!(error.kind(), ErrorKind::PermissionDenied | ErrorKind::Unsupported) => Ok(()),
        result => result,
    }
}
