//! The calls that only Linux has.

#![allow(unsafe_code)]

use std::ffi::{OsStr, c_int};
use std::fs::File;
use std::os::fd::{AsRawFd, BorrowedFd, OwnedFd};
use std::path::Path;

use rustix::fs::{self, AtFlags, CWD, IFlags, Mode, OFlags, ResolveFlags, StatFs};
use rustix::io::{Errno, Result};

use super::{Exclude, Lease, System};
use crate::disk::fault::{self, Feature};

/// Missing from libc; the same on every architecture that Rust supports.
const F_SETSIG: c_int = 10;
/// Up to this size a file is read every time, where a stamp could miss a store through a mapping.
const ALWAYS_READ_BYTES: u64 = 256 << 10;

pub struct Linux;

impl System for Linux {
    /// It needs no permission to read.
    fn name_only(&self) -> OFlags {
        OFlags::PATH
    }

    fn open_without_symlinks(&self, path: &Path, flags: OFlags) -> Result<OwnedFd> {
        fault::require(Feature::Openat2)?;
        match fs::openat2(CWD, path, flags | OFlags::CLOEXEC, Mode::empty(), ResolveFlags::NO_SYMLINKS) {
            // Older container runtimes answer calls that they do not know with EPERM.
            Err(Errno::PERM) => Err(Errno::NOSYS),
            result => result,
        }
    }

    fn create_unnamed(&self, folder: BorrowedFd<'_>, mode: Mode) -> Result<File> {
        fault::require(Feature::UnnamedFiles)?;
        fs::openat(folder, c".", OFlags::TMPFILE | OFlags::WRONLY | OFlags::CLOEXEC, mode).map(File::from)
    }

    fn give_name(&self, file: &File, folder: BorrowedFd<'_>, name: &OsStr) -> Result<()> {
        fault::require(Feature::Links)?;
        match fs::linkat(file, c"", folder, name, AtFlags::EMPTY_PATH) {
            // Before Linux 6.10 the direct way takes a capability.
            Err(Errno::NOENT) => {
                fs::linkat(CWD, format!("/proc/self/fd/{}", file.as_raw_fd()), folder, name, AtFlags::SYMLINK_FOLLOW)
            }
            result => result,
        }
    }

    fn start_writeback(&self, file: &File) {
        // SAFETY: the call takes no pointer.
        unsafe { libc::sync_file_range(file.as_raw_fd(), 0, 0, libc::SYNC_FILE_RANGE_WRITE) };
    }

    fn lease(&self, file: &File, exclude: Exclude) -> Lease {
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

    fn is_awaited(&self, file: &File) -> bool {
        fcntl(file, libc::F_GETLEASE, 0) != Ok(libc::F_RDLCK)
    }

    fn release(&self, file: &File) {
        let _ = fcntl(file, libc::F_SETLEASE, libc::F_UNLCK);
    }

    /// On a block device the first store through a new mapping moves the times. On tmpfs, which has none, it need not.
    fn sees_mappings(&self, device: u64, size: u64) -> bool {
        fs::major(device) != 0 || size > ALWAYS_READ_BYTES
    }

    /// glibc otherwise keeps each thread's high-water mark.
    fn return_free_memory(&self) {
        // SAFETY: it takes the allocator's own locks, and touches nothing that is in use.
        #[cfg(target_env = "gnu")]
        unsafe {
            libc::malloc_trim(0);
        }
    }
}

fn fcntl(file: &File, command: c_int, argument: c_int) -> Result<c_int> {
    // SAFETY: every command that this module passes takes an integer, and none closes a descriptor.
    match unsafe { libc::fcntl(file.as_raw_fd(), command, argument) } {
        -1 => Err(Errno::from_io_error(&std::io::Error::last_os_error()).unwrap_or(Errno::IO)),
        value => Ok(value),
    }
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

/// Makes a named pipe for its owner alone.
pub fn make_pipe(path: &Path) -> Result<()> {
    fs::mkfifoat(CWD, path, Mode::RUSR | Mode::WUSR)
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

pub fn is_remote(found: &StatFs) -> bool {
    DELEGATING.contains(&magic(found)) || OTHER_REMOTE.contains(&magic(found))
}
