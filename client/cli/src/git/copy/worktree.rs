//! Makes a folder a linked worktree, in the layout of gitrepository-layout(5).
//!
//! `git worktree add` cannot start before the first commit, takes no folder that has files, and fails beside another
//! that is half done.

use std::fs;
use std::io::{self, ErrorKind};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;
use std::path::Path;

use anyhow::Result;
use readledger_git::Runner;

use super::mirror::remove_any;
use crate::git::Repository;

/// Stands in git's folder for each copy.
pub const MARKER: &str = "is-private-copy";
/// Where the HEAD of a copy is while it has no commit.
pub const UNBORN: &str = "refs/heads/readledger-unborn";

/// Links the files at `top` with `git_dir`, and gives them the checkout's own settings and sparse patterns.
pub fn attach(repo: &Repository, slot: &Path, top: &Path, git_dir: &Path) -> Result<()> {
    fs::create_dir_all(top)?;
    // A command may have removed this, or made a repository of its own here.
    let (link, line) = (top.join(".git"), [b"gitdir: ", git_dir.as_os_str().as_bytes(), b"\n"].concat());
    if !fs::read(&link).is_ok_and(|found| found == line) {
        remove_any(&link)?;
        fs::write(&link, line)?;
    }
    if !git_dir.exists() {
        register(repo, &link, git_dir)?;
        remove_any(&slot.join("git"))?;
        symlink(git_dir, slot.join("git"))?;
    }
    // The slot is ours alone, so these are from a git that was killed or left off.
    for stale in ["index.lock", "HEAD.lock", "config.worktree.lock", "MERGE_HEAD", "rebase-merge", "rebase-apply"] {
        remove_any(&git_dir.join(stale))?;
    }

    fs::create_dir_all(git_dir.join("info"))?;
    for name in ["config.worktree", "info/sparse-checkout"] {
        match fs::copy(repo.git_dir.join(name), git_dir.join(name)) {
            Err(error) if error.kind() == ErrorKind::NotFound => remove_any(&git_dir.join(name))?,
            copied => drop(copied?),
        }
    }
    // With this extension the shared `core.worktree` counts everywhere, and would aim the copy's git at the checkout.
    if repo.settings.switch("extensions.worktreeconfig") == Some(true) {
        let set = || repo.git("config").arg("--file").arg(git_dir.join("config.worktree")).arg("--replace-all");
        set().args(["core.bare", "false"]).run()?;
        set().arg("core.worktree").arg(top).run()?;
    }
    Ok(())
}

/// The folder appears whole, since any git may list the worktrees at any time.
fn register(repo: &Repository, link: &Path, git_dir: &Path) -> io::Result<()> {
    fs::create_dir_all(repo.own_folder())?;
    let draft = repo.own_folder().join(git_dir.file_name().unwrap_or_default());
    fs::create_dir_all(&draft)?;
    if repo.common_dir.join("reftable").is_dir() {
        fs::create_dir_all(draft.join("reftable"))?;
        fs::write(draft.join("HEAD"), "ref: refs/heads/.invalid\n")?;
    } else {
        fs::write(draft.join("HEAD"), format!("ref: {UNBORN}\n"))?;
    }
    fs::write(draft.join("commondir"), "../..\n")?;
    fs::write(draft.join("gitdir"), [link.as_os_str().as_bytes(), b"\n"].concat())?;
    fs::write(draft.join(MARKER), "")?;
    fs::create_dir_all(repo.common_dir.join("worktrees"))?;
    fs::rename(draft, git_dir)
}
