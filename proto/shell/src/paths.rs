//! The places that a command's words stand for.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};

const BACKUP_ENDINGS: [&str; 4] = ["~", ".bak", ".orig", "___jb_old___"];

/// An absolute path without `.` and `..`, going by the names alone.
pub fn without_dots(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for part in path.components() {
        if part == Component::ParentDir {
            plain.pop();
        } else {
            plain.push(part);
        }
    }
    plain
}

/// The top of the git checkout that holds a folder.
pub fn top_of(folder: &Path) -> Option<&Path> {
    folder.ancestors().find(|folder| folder.join(".git").exists())
}

/// Whether a file has the name that editors and patch tools give to the version which they put aside.
pub fn is_backup(path: &Path) -> bool {
    original_of(path).is_some()
}

/// The file that a backup is named after.
pub fn original_of(backup: &Path) -> Option<&Path> {
    let backup = backup.as_os_str().as_bytes();
    let original = BACKUP_ENDINGS.iter().find_map(|ending| backup.strip_suffix(ending.as_bytes()))?;
    Some(Path::new(OsStr::from_bytes(original)))
}
