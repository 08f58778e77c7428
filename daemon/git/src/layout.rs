//! Where a checkout keeps its things, as far as its files tell without running git.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use rustix::fs::{Mode, OFlags};

use crate::path;

/// Git's folders for one checkout.
#[derive(Debug)]
pub struct GitFolders {
    /// The one for this worktree, with its HEAD.
    pub own: PathBuf,
    /// The one that all worktrees share, with the branches.
    pub common: PathBuf,
}

impl GitFolders {
    /// Where they would be for a checkout at `top`. They need not exist.
    pub fn of(top: &Path) -> Option<Self> {
        let dot_git = top.join(".git");
        // In a linked worktree or a submodule, `.git` is a file that names the real folder.
        let own = match read_line(&dot_git) {
            Some(link) => top.join(path(link.strip_prefix(b"gitdir: ")?)),
            None => dot_git,
        };
        let common = read_line(&own.join("commondir")).map_or(own.clone(), |line| own.join(path(&line)));
        Some(Self { own, common })
    }
}

/// The top of the innermost checkout that holds a folder.
pub fn top_of(folder: &Path) -> Option<&Path> {
    folder.ancestors().find(|folder| folder.join(".git").exists())
}

/// Whether a file, which is named from `top`, is in a submodule or in another checkout inside that one.
pub fn is_nested(top: &Path, file: &Path) -> bool {
    let mut folders = file.ancestors().skip(1).filter(|folder| !folder.as_os_str().is_empty());
    folders.any(|folder| top.join(folder).join(".git").exists())
}

/// The start of a file. A pipe in its place is not waited for.
pub fn read_start(path: &Path, most: u64) -> Option<Vec<u8>> {
    let file = rustix::fs::open(path, OFlags::RDONLY | OFlags::NONBLOCK | OFlags::CLOEXEC, Mode::empty()).ok()?;
    let mut bytes = Vec::with_capacity(128);
    File::from(file).take(most).read_to_end(&mut bytes).ok()?;
    Some(bytes)
}

/// A file of one line, without its ending.
pub fn read_line(path: &Path) -> Option<Vec<u8>> {
    let mut line = read_start(path, 4096)?;
    line.truncate(line.trim_ascii_end().len());
    Some(line)
}
