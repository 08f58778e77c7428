//! The calls that only macOS has.

#![allow(unsafe_code)]

use std::ffi::CString;
use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;
use std::path::Path;
use std::ptr;

use rustix::fs::{self, StatFs};

/// Gives `to` the ACL of `from`, which is no extended attribute here, and the `chflags` flags that allow replacing it.
pub fn copy_flags(from: &File, to: &File) -> io::Result<()> {
    let flags = fs::fstat(from)?.st_flags & (libc::UF_HIDDEN | libc::UF_NODUMP);
    let (from, to) = (from.as_raw_fd(), to.as_raw_fd());
    // SAFETY: both descriptors are open, and copyfile(3) allows a null state.
    let has_failed = unsafe {
        libc::fcopyfile(from, to, ptr::null_mut(), libc::COPYFILE_ACL) < 0
            || (flags != 0 && libc::fchflags(to, flags) < 0)
    };
    if has_failed { Err(io::Error::last_os_error()) } else { Ok(()) }
}

/// Makes a named pipe for its owner alone.
pub fn make_pipe(path: &Path) -> io::Result<()> {
    let path = CString::new(path.as_os_str().as_encoded_bytes())?;
    // SAFETY: the string ends in a NUL, and outlives the call.
    if unsafe { libc::mkfifo(path.as_ptr(), 0o600) } < 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

pub fn is_remote(found: &StatFs) -> bool {
    found.f_flags & libc::MNT_LOCAL as u32 == 0
}
