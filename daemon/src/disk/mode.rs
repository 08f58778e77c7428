//! The one bit of a file's mode that git keeps.

/// The mode of a new file, where nothing else says.
pub const PLAIN_MODE: u32 = 0o644;

pub fn is_executable(mode: u32) -> bool {
    mode & 0o100 != 0
}

/// The permission bits with which whoever may read a file may run it, or else nobody may.
pub fn with_executable(mode: u32, is_executable: bool) -> u32 {
    if is_executable { (mode & 0o7777) | (mode & 0o444) >> 2 } else { mode & 0o7666 }
}
