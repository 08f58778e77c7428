//! Where copies lie, who is using which, and how they go.

use std::ffi::OsStr;
use std::fs::{self, DirBuilder, File};
use std::io::{self, ErrorKind};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use readledger_git::path;
use rustix::fs::{FlockOperation, fcntl_lock};
use rustix::io::{Errno, FdFlags, fcntl_setfd};

use crate::git::Repository;

/// A copy holds build output, so one that has not been used for this long is removed.
const KEPT_FOR: Duration = Duration::from_secs(7 * 24 * 3600);
/// Begins the name of each of our folders in `.git/worktrees`.
const PREFIX: &str = "readledger-";

/// The folder of one copy, which no other command uses while this value lasts.
pub struct Slot {
    pub folder: PathBuf,
    lock: File,
}

impl Slot {
    /// The agent's slot. Its path is the same each time, unless another command is using that one.
    pub fn take(copies: &Path, repo: &Repository, agent: &str) -> io::Result<Self> {
        let readable: String =
            agent.chars().take(24).map(|c| if c.is_ascii_alphanumeric() { c } else { '-' }).collect();
        let parts = [copies.as_os_str().as_bytes(), repo.top.as_os_str().as_bytes(), agent.as_bytes()];
        let name = format!("{readable}-{}", &blake3::hash(&parts.join(&0)).to_hex()[..12]);
        let (mut folder, mut count) = (copies.join(&name), 1);
        loop {
            DirBuilder::new().recursive(true).mode(0o700).create(&folder)?;
            if let Some(lock) = try_lock(&folder)? {
                lock.set_modified(SystemTime::now())?;
                return Ok(Self { folder: folder.canonicalize()?, lock });
            }
            count += 1;
            folder = copies.join(format!("{name}-{count}"));
        }
    }

    /// Git's folder for the copy in this slot.
    pub fn git_dir(&self, repo: &Repository) -> PathBuf {
        let name = self.folder.file_name().unwrap_or_default();
        repo.common_dir.join("worktrees").join([OsStr::new(PREFIX), name].join(OsStr::new("")))
    }

    /// Leaves it locked when this process becomes another program, until that one ends.
    pub fn hold_through_exec(&self) -> io::Result<()> {
        Ok(fcntl_setfd(&self.lock, FdFlags::empty())?)
    }
}

/// This kind of lock stays with the process through `exec`, and does not pass to the build servers that it leaves.
fn try_lock(slot: &Path) -> io::Result<Option<File>> {
    let lock = File::options().write(true).create(true).truncate(false).open(slot.join("lock"))?;
    match fcntl_lock(&lock, FlockOperation::NonBlockingLockExclusive) {
        Ok(()) => Ok(Some(lock)),
        Err(Errno::AGAIN | Errno::ACCESS) => Ok(None),
        Err(error) => Err(error.into()),
    }
}

/// Removes the expired copies of every repository, and what this one still knows of copies that were deleted.
///
/// `git worktree prune` would also take a person's worktree whose disk is not mounted.
pub fn tidy(copies: &Path, repo: &Repository) {
    for slot in entries(copies) {
        let used = fs::metadata(slot.join("lock")).and_then(|lock| lock.modified());
        if used.is_ok_and(|used| used.elapsed().is_ok_and(|age| age > KEPT_FOR))
            && let Ok(Some(_lock)) = try_lock(&slot)
        {
            if let Ok(git_dir) = fs::read_link(slot.join("git"))
                && is_ours(&git_dir)
            {
                remove(&git_dir);
            }
            remove(&slot);
        }
    }
    let worktrees = repo.common_dir.join("worktrees");
    for git_dir in entries(&worktrees).filter(|git_dir| is_ours(git_dir)) {
        if fs::read(git_dir.join("gitdir")).is_ok_and(|link| !path(link.trim_ascii_end()).exists()) {
            remove(&git_dir);
            // Only if it is empty now.
            let _ = fs::remove_dir(&worktrees);
        }
    }
}

/// A person's worktree may have a name like ours, but has no such file.
fn is_ours(git_dir: &Path) -> bool {
    git_dir.join(super::worktree::MARKER).exists()
}

pub fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

fn remove(folder: &Path) {
    if let Some(error) = fs::remove_dir_all(folder).err().filter(|error| error.kind() != ErrorKind::NotFound) {
        eprintln!("readledger: cannot remove {}, which is no longer used: {error}", folder.display());
    }
}
