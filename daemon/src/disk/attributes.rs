//! What a file keeps besides its bytes.

use std::fs::{File, Metadata, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};

use rustix::fs::{self, XattrFlags};
use rustix::io::{Errno, Result};

use super::folder::{Folder, READ};

pub const MODE_BITS: u32 = 0o7777;

/// Gives `to` the owner, extended attributes and mode of `from`. It keeps what it can, and returns the first failure.
///
/// The bytes must be written first, because a write clears the set-id bits. So does a change of owner.
pub fn copy(from: &File, wanted: &Metadata, to: &File, present: &Metadata) -> io::Result<()> {
    let same_owner = (present.uid(), present.gid()) == (wanted.uid(), wanted.gid());
    let owner = if same_owner { Ok(()) } else { fchown(to, Some(wanted.uid()), Some(wanted.gid())) };
    let xattrs = copy_xattrs(from, to).map_err(io::Error::from);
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

/// Sets the mode of a file that has been there for a while.
pub fn chmod(file: &File, mode: u32) -> io::Result<()> {
    set_mode(file, &file.metadata()?, mode)
}

/// Gives a file or folder that was just made in `parent` the mode that it would have got under `umask`.
pub fn apply_umask(made: &File, parent: &Folder, umask: Option<u32>) -> io::Result<()> {
    let Some(umask) = umask else { return Ok(()) };
    if parent.file(".".as_ref(), READ).is_ok_and(|parent| has_default_acl(&parent)) {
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

/// The names of a file's extended attributes, each followed by a NUL.
fn xattr_names(file: &File) -> Result<Vec<u8>> {
    match sized(|buffer| fs::flistxattr(file, buffer)) {
        Err(Errno::NOTSUP) => Ok(Vec::new()),
        result => result,
    }
}

/// Runs an xattr call with room for the usual answer, and then for the largest that the kernel allows.
fn sized(call: impl Fn(&mut [u8]) -> Result<usize>) -> Result<Vec<u8>> {
    let with_room = |room| {
        let mut buffer = vec![0; room];
        call(&mut buffer).map(|len| buffer[..len].to_vec())
    };
    match with_room(256) {
        Err(Errno::RANGE) => with_room(64 << 10),
        result => result,
    }
}

/// Makes the extended attributes of `to`, which include its ACL, those of `from`.
fn copy_xattrs(from: &File, to: &File) -> Result<()> {
    // These vouch for the old bytes, or say which program wrote them. The kernel drops or sets them on any write.
    const OF_CONTENT: [&[u8]; 4] = [b"security.capability", b"security.ima", b"security.evm", b"com.apple.provenance"];
    const ACL: &[u8] = b"system.posix_acl_access";
    let (wanted, inherited) = (xattr_names(from)?, xattr_names(to)?);
    let has_acl = |names: &[u8]| names.split(|&byte| byte == 0).any(|name| name == ACL);
    if has_acl(&inherited) && !has_acl(&wanted) {
        fs::fremovexattr(to, ACL)?;
    }
    for name in wanted.split(|&byte| byte == 0).filter(|name| !name.is_empty() && !OF_CONTENT.contains(name)) {
        let value = sized(|buffer| fs::fgetxattr(from, name, buffer))?;
        // Setting a security label can be forbidden even when it is the one that the file has.
        if !sized(|buffer| fs::fgetxattr(to, name, buffer)).is_ok_and(|present| present == value) {
            fs::fsetxattr(to, name, &value, XattrFlags::empty())?;
        }
    }
    Ok(())
}

/// Whether a folder has a default ACL, which its new entries get in place of what a umask would give them.
fn has_default_acl(folder: &File) -> bool {
    fs::fgetxattr(folder, "system.posix_acl_default", &mut [0u8; 0][..]).is_ok()
}
