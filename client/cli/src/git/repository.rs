//! A checkout, as the commands know it.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::{fs, thread};

use anyhow::{Context, Result, anyhow, bail};
use readledger_git::{Git, Runner, Settings, path};
use tempfile::TempDir;

/// Holds what readledger knows of a worktree, in git's folder for it.
pub const OWN_FOLDER: &str = "readledger";

pub struct Repository {
    /// The top of the checkout. Paths are relative to it unless they say otherwise.
    pub top: PathBuf,
    /// Git's folder for this worktree, with its HEAD and index.
    pub git_dir: PathBuf,
    /// The one that all worktrees share.
    pub common_dir: PathBuf,
    pub hooks_dir: PathBuf,
    pub settings: Settings,
    /// Commits are written only to see what they would hold, so they are neither signed nor remembered.
    pub is_dry_run: bool,
    /// Takes new objects in place of the repository.
    scratch_objects: Option<TempDir>,
}

/// Any folder of a checkout.
pub struct Folder<'a>(pub &'a Path);

impl Runner for Folder<'_> {
    fn git(&self, name: &'static str) -> Git {
        Git::new(self.0, name)
    }
}

impl Runner for Repository {
    fn git(&self, name: &'static str) -> Git {
        self.git_in(&self.top, name)
    }
}

impl Repository {
    /// The checkout that holds a folder, if there is one.
    pub fn find(folder: &Path) -> Result<Option<Self>> {
        if readledger_git::top_of(folder).is_none() {
            return Ok(None);
        }
        // Git has no absolute path for an empty `core.hooksPath`, as Gemini CLI sets it, but has one for a hook in it.
        let wanted =
            ["--path-format=absolute", "--show-toplevel", "--git-dir", "--git-common-dir", "--git-path", "hooks/none"];
        let (version, (settings, output)) = both(readledger_git::require_version, || {
            both(|| Settings::read(&Folder(folder)), || Git::new(folder, "rev-parse").args(wanted).run())
        });
        let (_, output, settings) = (version?, output?, settings?);
        let paths: Vec<_> = output.split(|&byte| byte == b'\n').map(|line| path(line).to_owned()).collect();
        let Ok([top, git_dir, common_dir, mut hooks_dir, _]) = <[PathBuf; 5]>::try_from(paths) else {
            bail!("cannot use the repository at {}: a line break is in its path", folder.display());
        };
        hooks_dir.pop();
        Ok(Some(Self { top, git_dir, common_dir, hooks_dir, settings, is_dry_run: false, scratch_objects: None }))
    }

    /// As [`find`](Self::find), for a command that cannot do without one.
    pub fn require(folder: &Path) -> Result<Self> {
        Self::find(folder)?.ok_or_else(|| {
            anyhow!("{} is not in a git repository; `git init` makes one, and `diff` works without", folder.display())
        })
    }

    /// The same repository, to which nothing is added: new objects last as long as the value.
    pub fn read_only(self) -> Result<Self> {
        let scratch = scratch_folder()?;
        fs::create_dir(scratch.path().join("info"))?;
        fs::write(scratch.path().join("info/alternates"), self.common_dir.join("objects").as_os_str().as_bytes())?;
        Ok(Self { is_dry_run: true, scratch_objects: Some(scratch), ..self })
    }

    /// A command in one of its folders.
    pub fn git_in(&self, folder: &Path, name: &'static str) -> Git {
        match &self.scratch_objects {
            Some(scratch) => Git::new(folder, name).env("GIT_OBJECT_DIRECTORY", scratch.path()),
            None => Git::new(folder, name),
        }
    }

    pub fn own_folder(&self) -> PathBuf {
        self.git_dir.join(OWN_FOLDER)
    }

    pub fn trusts_modes(&self) -> bool {
        self.settings.switch("core.filemode") != Some(false)
    }

    pub fn is_sparse(&self) -> bool {
        self.settings.switch("core.sparsecheckout") == Some(true)
    }

    /// The full name of the current branch, unless HEAD is detached.
    pub fn branch(&self) -> Result<Option<String>> {
        Ok(self.git("symbolic-ref").args(["-q", "HEAD"]).answer()?)
    }

    /// The id of a revision, if there is such a thing.
    pub fn resolve(&self, revision: &str) -> Result<Option<String>> {
        Ok(self.git("rev-parse").args(["-q", "--verify", "--end-of-options", revision]).answer()?)
    }

    /// Whether a commit is another, or in its history.
    pub fn is_ancestor(&self, earlier: &str, later: &str) -> Result<bool> {
        Ok(earlier == later || self.git("merge-base").args(["--is-ancestor", earlier, later]).ask()?.is_some())
    }
}

/// A commit in the middle of a merge or a rebase would become part of it.
pub fn require_settled(checkout: &impl Runner, git_dir: &Path) -> Result<()> {
    if let Some(command) = readledger_git::unfinished(checkout, git_dir)?.map(|found| found.command) {
        bail!("a git {command} is in progress; end it with `git {command} --continue` or `git {command} --abort`");
    }
    Ok(())
}

/// A branch without its `refs/heads/` or `refs/remotes/`.
pub fn short_name(reference: &str) -> &str {
    ["refs/heads/", "refs/remotes/"].iter().find_map(|start| reference.strip_prefix(start)).unwrap_or(reference)
}

pub fn scratch_folder() -> Result<TempDir> {
    TempDir::with_prefix("readledger-").context("cannot make a temporary folder")
}

/// Does two things at once. Most of a command's time goes in waiting for git.
pub fn both<A: Send, B>(first: impl FnOnce() -> A + Send, second: impl FnOnce() -> B) -> (A, B) {
    thread::scope(|scope| {
        let first = scope.spawn(first);
        let second = second();
        (first.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)), second)
    })
}
