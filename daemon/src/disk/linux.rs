//! The calls that only Linux has. An older kernel or a file system may lack any of them, and callers cope with that.

#![allow(unsafe_code)]

use std::ffi::{OsStr, c_int};
use std::fs::File;
use std::os::fd::{AsRawFd, BorrowedFd, OwnedFd};
use std::path::Path;

use rustix::fs::{self, AtFlags, CWD, IFlags, Mode, OFlags, RenameFlags, ResolveFlags, StatFs, XattrFlags};
use rustix::io::{Errno, Result};

use super::fault::{self, Feature};

/// Opens something only to name it, which needs no permission to read it.
pub const NAME_ONLY: OFlags = OFlags::PATH;

/// Missing from libc; the same on every architecture that Rust supports.
const F_SETSIG: c_int = 10;

/// Opens `path` in one call, failing with `ELOOP` at any symlink and with `ENOSYS` where the call is missing.
pub fn open_without_symlinks(path: &Path, flags: OFlags) -> Result<OwnedFd> {
    fault::require(Feature::Openat2)?;
    match fs::openat2(CWD, path, flags | OFlags::CLOEXEC, Mode::empty(), ResolveFlags::NO_SYMLINKS) {
        // Older container runtimes answer calls that they do not know with EPERM.
        Err(Errno::PERM) => Err(Errno::NOSYS),
        result => result,
    }
}

/// Creates a file with no name, which vanishes with the process.
pub fn create_unnamed(folder: BorrowedFd<'_>, mode: Mode) -> Result<File> {
    fault::require(Feature::UnnamedFiles)?;
    fs::openat(folder, c".", OFlags::TMPFILE | OFlags::WRONLY | OFlags::CLOEXEC, mode).map(File::from)
}

/// Names a file from [`create_unnamed`].
pub fn give_name(file: &File, folder: BorrowedFd<'_>, name: &OsStr) -> Result<()> {
    fault::require(Feature::Links)?;
    match fs::linkat(file, c"", folder, name, AtFlags::EMPTY_PATH) {
        // Before Linux 6.10 the direct way takes a capability.
        Err(Errno::NOENT) => {
            fs::linkat(CWD, format!("/proc/self/fd/{}", file.as_raw_fd()), folder, name, AtFlags::SYMLINK_FOLLOW)
        }
        result => result,
    }
}

/// Swaps two names atomically.
pub fn exchange(folder: BorrowedFd<'_>, one: &OsStr, other: &OsStr) -> Result<()> {
    fault::require(Feature::RenameFlags)?;
    fs::renameat_with(folder, one, folder, other, RenameFlags::EXCHANGE)
}

/// Renames unless `to` exists.
pub fn rename_new(folder: BorrowedFd<'_>, from: &OsStr, to: &OsStr) -> Result<()> {
    fault::require(Feature::RenameFlags)?;
    fs::renameat_with(folder, from, folder, to, RenameFlags::NOREPLACE)
}

/// Starts writing `file` to the device, so that other work overlaps the wait. Errors surface in the later `fsync`.
pub fn start_writeback(file: &File) {
    // SAFETY: the call takes no pointer.
    unsafe { libc::sync_file_range(file.as_raw_fd(), 0, 0, libc::SYNC_FILE_RANGE_WRITE) };
}

fn fcntl(file: &File, command: c_int, argument: c_int) -> Result<c_int> {
    // SAFETY: every command that this module passes takes an integer, and none closes a descriptor.
    match unsafe { libc::fcntl(file.as_raw_fd(), command, argument) } {
        -1 => Err(Errno::from_io_error(&std::io::Error::last_os_error()).unwrap_or(Errno::IO)),
        value => Ok(value),
    }
}

/// The outcome of asking for a lease. While one is held, a conflicting `open` by anyone waits for its release.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lease {
    Held,
    /// Someone has the file open in a way that conflicts.
    Refused,
    /// The file is another user's, or the file system has no leases.
    Unavailable,
}

/// Whom a lease keeps out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exclude {
    Writers,
    Everyone,
}

/// Whether anyone is known to have `file` open for writing. It must itself be open only for reading.
pub fn is_open_for_writing(file: &File) -> bool {
    let lease = lease(file, Exclude::Writers);
    if lease == Lease::Held {
        release(file);
    }
    lease == Lease::Refused
}

/// Takes a lease, which lasts until [`release`] or until the file is closed.
pub fn lease(file: &File, exclude: Exclude) -> Lease {
    // A break is announced by SIGIO, which kills. SIGURG is discarded instead. Each release resets the choice.
    if fault::require(Feature::Leases).and_then(|()| fcntl(file, F_SETSIG, libc::SIGURG)).is_err() {
        return Lease::Unavailable;
    }
    let kind = match exclude {
        Exclude::Writers => libc::F_RDLCK,
        Exclude::Everyone => libc::F_WRLCK,
    };
    match fcntl(file, libc::F_SETLEASE, kind) {
        Ok(_) => Lease::Held,
        // NFS and SMB also say EAGAIN whenever the server has not delegated the file.
        Err(Errno::AGAIN) if !fs::fstatfs(file).is_ok_and(|found| DELEGATING.contains(&magic(&found))) => {
            Lease::Refused
        }
        Err(_) => Lease::Unavailable,
    }
}

/// Whether a writer is waiting in `open` for this file's lease against writers.
pub fn is_awaited(file: &File) -> bool {
    fcntl(file, libc::F_GETLEASE, 0) != Ok(libc::F_RDLCK)
}

/// Gives up a lease, if one is held.
pub fn release(file: &File) {
    let _ = fcntl(file, libc::F_SETLEASE, libc::F_UNLCK);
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
pub fn copy_xattrs(from: &File, to: &File) -> Result<()> {
    // These vouch for the old bytes, and the kernel drops or recomputes them on any write.
    const OF_CONTENT: [&[u8]; 3] = [b"security.capability", b"security.ima", b"security.evm"];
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

/// Gives `to` the `chattr` flags of `from`. Some can be set only while `to` is empty.
pub fn copy_flags(from: &File, to: &File) -> Result<()> {
    // All but `a` and `i`, which forbid replacing the file, and those that the file system manages: s u c S d A m j t C x.
    const KEPT: IFlags = IFlags::from_bits_retain(0x0280_c4cf);
    // A file system that has no flags refuses the question.
    let Ok(wanted) = fs::ioctl_getflags(from) else { return Ok(()) };
    let present = fs::ioctl_getflags(to)?;
    let flags = present.difference(KEPT) | (wanted & KEPT);
    if flags == present { Ok(()) } else { fs::ioctl_setflags(to, flags) }
}

/// Whether a folder has a default ACL, which its new entries get in place of what a umask would give them.
pub fn has_default_acl(folder: &File) -> bool {
    fs::fgetxattr(folder, "system.posix_acl_default", &mut [0u8; 0][..]).is_ok()
}

/// NFS and the three numbers of SMB.
const DELEGATING: [u32; 4] = [0x6969, 0x517b, 0xff53_4d42, 0xfe53_4d42];

const OTHER_REMOTE: [u32; 11] = [
    0x6573_5546, // FUSE, which includes virtiofs and sshfs
    0x0102_1997, // 9p
    0x00c3_6400, // Ceph
    0x5346_414f, // OpenAFS
    0x6b41_4653, // kAFS
    0x7375_7245, // Coda
    0x0bd0_0bd0, // Lustre
    0x0116_1970, // GFS2
    0x7461_636f, // OCFS2
    0x4750_4653, // GPFS
    0x786f_4256, // VirtualBox shared folders
];

fn magic(found: &StatFs) -> u32 {
    found.f_type as u32
}

fn is_remote_kind(found: &StatFs) -> bool {
    DELEGATING.contains(&magic(found)) || OTHER_REMOTE.contains(&magic(found))
}

/// Whether `path`, or its nearest existing ancestor, is on a file system that can change without this kernel knowing.
pub fn is_remote(path: &Path) -> bool {
    path.ancestors().find_map(|path| fs::statfs(path).ok()).is_some_and(|found| is_remote_kind(&found))
}

/// [`is_remote`] for an open file.
pub fn is_remote_file(file: &File) -> bool {
    fs::fstatfs(file).is_ok_and(|found| is_remote_kind(&found))
}

/// Has the allocator give back what it holds unused. glibc otherwise keeps each thread's high-water mark.
pub fn return_free_memory() {
    // SAFETY: it takes the allocator's own locks, and touches nothing that is in use.
    #[cfg(target_env = "gnu")]
    unsafe {
        libc::malloc_trim(0);
    }
}
