//! Runs the hooks of a commit in a private copy.
//!
//! In the shared checkout a hook would judge everyone's work, and the `pre-commit` framework would stash it.

use std::ffi::OsStr;
use std::path::Path;
use std::process::Stdio;
use std::{fs, io};

use anyhow::{Context, Result, bail};
use readledger_client::{FilePath, Places};
use rustix::fs::{Access, access};

use super::copy::PrivateCopy;
use super::repository::Repository;

const PRE_COMMIT: &str = "pre-commit";
const PREPARE_MESSAGE: &str = "prepare-commit-msg";
const CHECK_MESSAGE: &str = "commit-msg";
const POST_COMMIT: &str = "post-commit";

/// Whether the hooks that can stop a commit run, as without `git commit --no-verify`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Verify {
    Yes,
    No,
}

pub struct Hooks<'a> {
    repo: &'a Repository,
    installed: Vec<&'static str>,
    pub copy: PrivateCopy,
}

impl<'a> Hooks<'a> {
    /// Nothing if there is no hook to run, which saves the copy.
    pub fn find(repo: &'a Repository, places: &Places, agent: &str, verify: Verify) -> Result<Option<Self>> {
        let mut installed = vec![PREPARE_MESSAGE, POST_COMMIT];
        if verify == Verify::Yes {
            installed.extend([PRE_COMMIT, CHECK_MESSAGE]);
        }
        installed.retain(|name| is_executable(&repo.hooks_dir.join(name)));
        if installed.is_empty() {
            return Ok(None);
        }
        Ok(Some(Self { repo, installed, copy: PrivateCopy::open(repo, places, agent)? }))
    }

    /// Runs those that come before a commit, and gives the tree and the message as they leave them.
    pub fn before(&mut self, tree: &str, message: &[u8]) -> Result<(String, Vec<u8>)> {
        self.copy.check_out(self.repo, tree)?;
        if !self.run(PRE_COMMIT, &[])? {
            let changed: Vec<_> =
                self.copy.changed_since(tree)?.iter().map(|path| FilePath::from(path).to_string()).collect();
            if changed.is_empty() {
                bail!("the pre-commit hook failed, so nothing was committed; mend what it says and commit again");
            }
            bail!(
                "the pre-commit hook failed, so nothing was committed. It changed {} in the private copy only; \
                 `git -C {} diff` shows how. Make those changes in the checkout, or run its formatter there, \
                 and commit again",
                changed.join(", "),
                self.copy.top.display()
            );
        }
        let tree = self.copy.git("write-tree").line()?;

        let file = self.copy.git_dir().join("COMMIT_EDITMSG");
        fs::write(&file, message)?;
        let (file_only, with_source) = ([file.as_os_str()], [file.as_os_str(), OsStr::new("message")]);
        for (name, arguments) in [(PREPARE_MESSAGE, &with_source[..]), (CHECK_MESSAGE, &file_only[..])] {
            if !self.run(name, arguments)? {
                bail!("the {name} hook failed, so nothing was committed; mend what it says and commit again");
            }
        }
        Ok((tree, fs::read(&file)?))
    }

    /// As in git, its outcome changes nothing.
    pub fn after(&self) {
        let _ = self.run(POST_COMMIT, &[]);
    }

    /// Whether the hook succeeded, or is not there.
    fn run(&self, name: &str, arguments: &[&OsStr]) -> Result<bool> {
        if !self.installed.contains(&name) {
            return Ok(true);
        }
        // A hook that is one of the project's files may find the others by its own path.
        let shared = self.repo.hooks_dir.join(name);
        let own = shared.strip_prefix(&self.repo.top).ok().map(|inside| self.copy.top.join(inside));
        let hook = own.filter(|own| is_executable(own)).unwrap_or(shared);

        // Through a shell, as git runs a script that has no `#!` line.
        let mut command = self.copy.command(Path::new(""), "sh");
        command.args(["-c", r#"exec "$0" "$@""#]).arg(hook).args(arguments);
        command.env("GIT_INDEX_FILE", self.copy.git_dir().join("index")).env("GIT_EDITOR", ":");
        let status = command.stdin(Stdio::null()).stdout(io::stderr()).status();
        Ok(status.with_context(|| format!("cannot run the {name} hook"))?.success())
    }
}

fn is_executable(path: &Path) -> bool {
    access(path, Access::EXEC_OK).is_ok()
}
