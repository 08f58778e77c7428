//! A private checkout of a tree, for running commands and hooks in.
//!
//! It is a worktree that the repository does not list: it has a HEAD and an index of its own, and shares the objects,
//! branches and settings. It lies outside the checkout, since many tools look for their project in the folders above.

use std::ffi::{OsStr, OsString};
use std::fs::{self, DirBuilder, File};
use std::io::ErrorKind;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};
use etcetera::base_strategy::{BaseStrategy, Xdg};
use readledger_client::Places;
use rustix::fs::{FlockOperation, fcntl_lock};
use rustix::io::{Errno, FdFlags, fcntl_setfd};

use super::dependencies;
use super::repository::{Git, Repository, command_in, fields, path};

/// A copy holds build output, so one that has not been used for this long is removed when another is made.
const KEPT_FOR: Duration = Duration::from_secs(7 * 24 * 3600);

pub struct PrivateCopy {
    /// Holds the files, git's folder for them, and the lock.
    slot: PathBuf,
    /// The top of the files. It has the name of the checkout's, which some tools take for the project's.
    pub top: PathBuf,
    lock: File,
    variables: Vec<(&'static str, OsString)>,
}

impl PrivateCopy {
    /// The agent's copy. Its path is the same each time, unless another command is using that one.
    pub fn open(repo: &Repository, places: &Places, agent: &str) -> Result<Self> {
        let copies = match places.home() {
            Some(home) => home.join("copies"),
            None => Xdg::new()?.cache_dir().join("readledger/copies"),
        };
        let failed = || format!("cannot make a private copy in {}", copies.display());
        let (slot, lock) = take_slot(&copies, &slot_name(&repo.top, agent)).with_context(failed)?;
        let top = slot.join("files").join(repo.top.file_name().unwrap_or(OsStr::new("checkout")));
        let copy = Self { slot, top, lock, variables: Vec::new() };
        copy.attach(repo).with_context(failed)?;
        Ok(copy)
    }

    /// Git's folder for the copy.
    pub(super) fn git_dir(&self) -> PathBuf {
        self.slot.join("git")
    }

    fn attach(&self, repo: &Repository) -> Result<()> {
        let git_dir = self.git_dir();
        fs::create_dir_all(&self.top)?;
        fs::create_dir_all(&git_dir)?;
        if repo.common_dir.join("reftable").is_dir() {
            fs::create_dir_all(git_dir.join("reftable"))?;
        }
        fs::write(git_dir.join("HEAD"), fs::read(repo.git_dir.join("HEAD"))?)?;
        fs::write(git_dir.join("commondir"), repo.common_dir.as_os_str().as_bytes())?;
        // A command may have made a repository of its own here.
        let link = self.top.join(".git");
        if link.is_dir() {
            fs::remove_dir_all(&link)?;
        }
        fs::write(link, [b"gitdir: ", git_dir.as_os_str().as_bytes(), b"\n"].concat())?;
        // The slot is ours alone, so these are from a git that was killed.
        for stale in ["index.lock", "HEAD.lock"] {
            let _ = fs::remove_file(git_dir.join(stale));
        }
        Ok(())
    }

    pub(super) fn git(&self, name: &'static str) -> Git {
        Git::new(&self.top, name)
    }

    /// Puts HEAD on a commit, so that nothing done here moves a branch.
    pub fn detach(&self, commit: Option<&str>) -> Result<()> {
        match commit {
            Some(commit) => self.git("update-ref").args(["--no-deref", "HEAD", commit]).run().map(drop),
            None => self.follow("refs/worktree/unborn"),
        }
    }

    /// Puts HEAD on a branch, whose name hooks may want to know.
    pub(super) fn follow(&self, branch: &str) -> Result<()> {
        self.git("symbolic-ref").args(["HEAD", branch]).run().map(drop)
    }

    /// Makes the files and the index those of a tree. Files that are right already, or ignored, are not touched.
    pub fn check_out(&mut self, repo: &Repository, tree: &str) -> Result<()> {
        let folders = std::thread::scope(|scope| {
            let folders = scope.spawn(|| dependencies::find(repo));
            self.git("read-tree").args(["--reset", "-u", "--no-recurse-submodules", tree]).run()?;
            folders.join().expect("finding folders does not panic")
        })?;
        let spared = folders.iter().map(|folder| [OsStr::new("--exclude=/"), folder.as_os_str()].join(OsStr::new("")));
        self.git("clean").args(["-d", "--force", "--quiet"]).args(spared).run()?;
        dependencies::link(&repo.top, &self.top, &folders).context("cannot link the dependency folders")?;

        self.variables.clear();
        self.variables.extend(dependencies::python_path(&repo.top, &self.top, &folders).map(|to| ("PYTHONPATH", to)));
        // Cargo takes one checkout's build for another's if they share a folder.
        if std::env::var_os("CARGO_TARGET_DIR").is_some_and(|folder| Path::new(&folder).is_absolute()) {
            self.variables.push(("CARGO_TARGET_DIR", self.slot.join("target").into()));
        }
        Ok(())
    }

    /// A program that runs in a folder of the copy.
    pub fn command(&self, folder: &Path, program: impl AsRef<OsStr>) -> Command {
        let mut command = command_in(&self.top.join(folder).components().collect::<PathBuf>(), program);
        command.envs(self.variables.iter().cloned());
        command
    }

    /// Leaves the copy locked when this process becomes another program, until that one ends.
    pub fn hold_through_exec(&self) -> Result<()> {
        Ok(fcntl_setfd(&self.lock, FdFlags::empty())?)
    }

    /// The files that differ from a tree.
    pub(super) fn changed_since(&self, tree: &str) -> Result<Vec<PathBuf>> {
        let names = self.git("diff").args(["-z", "--name-only", "--no-renames", tree, "--"]).run()?;
        Ok(fields(&names).map(|name| path(name).to_owned()).collect())
    }
}

fn slot_name(top: &Path, agent: &str) -> String {
    let readable = agent.chars().take(24).map(|c| if c.is_ascii_alphanumeric() { c } else { '-' });
    let hash = blake3::hash(&[top.as_os_str().as_bytes(), b"\0", agent.as_bytes()].concat());
    format!("{}-{}", readable.collect::<String>(), &hash.to_hex()[..12])
}

fn take_slot(copies: &Path, name: &str) -> Result<(PathBuf, File)> {
    let mut slot = copies.join(name);
    let mut count = 1;
    loop {
        if !slot.exists() {
            remove_unused(copies);
            DirBuilder::new().recursive(true).mode(0o700).create(&slot)?;
        }
        if let Some(lock) = try_lock(&slot)? {
            lock.set_modified(SystemTime::now())?;
            return Ok((slot.canonicalize()?, lock));
        }
        count += 1;
        slot = copies.join(format!("{name}-{count}"));
    }
}

/// This kind of lock stays with the process through `exec`, and does not pass to the build servers that it leaves.
fn try_lock(slot: &Path) -> std::io::Result<Option<File>> {
    let lock = File::options().write(true).create(true).truncate(false).open(slot.join("lock"))?;
    match fcntl_lock(&lock, FlockOperation::NonBlockingLockExclusive) {
        Ok(()) => Ok(Some(lock)),
        Err(Errno::AGAIN | Errno::ACCESS) => Ok(None),
        Err(error) => Err(error.into()),
    }
}

fn remove_unused(copies: &Path) {
    for slot in fs::read_dir(copies).into_iter().flatten().flatten().map(|entry| entry.path()) {
        let used = fs::metadata(slot.join("lock")).and_then(|lock| lock.modified());
        if used.is_ok_and(|used| used.elapsed().is_ok_and(|age| age > KEPT_FOR))
            && let Ok(Some(_lock)) = try_lock(&slot)
            && let Err(error) = fs::remove_dir_all(&slot)
            && error.kind() != ErrorKind::NotFound
        {
            eprintln!("readledger: cannot remove the unused copy {}: {error}", slot.display());
        }
    }
}
