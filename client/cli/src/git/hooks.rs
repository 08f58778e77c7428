//! Has git run the hooks of a commit in a private copy.
//!
//! In the shared checkout a hook would judge everyone's work, and the `pre-commit` framework would stash it. They are
//! run one by one, not by `git commit`, which would move the branch before the result was checked and without the
//! shared index.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::{fs, io};

use anyhow::{Context, Result};
use readledger_client::Places;
use readledger_git::Runner;
use rustix::fs::{Access, access};

use super::copy::{OnBranch, PrivateCopy};
use super::repository::Repository;
use super::selection::Selection;

const PRE_COMMIT: &str = "pre-commit";
const PREPARE_MESSAGE: &str = "prepare-commit-msg";
const CHECK_MESSAGE: &str = "commit-msg";
const POST_COMMIT: &str = "post-commit";
const POST_REWRITE: &str = "post-rewrite";

/// Whether the hooks that can stop a commit run, as without `git commit --no-verify`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Verify {
    Yes,
    No,
}

/// What the hooks that come before a commit have made of it.
pub enum Verdict {
    Passed { tree: String, message: Vec<u8> },
    Failed { hook: &'static str },
}

pub struct Hooks {
    installed: Vec<&'static str>,
    /// Options for git itself.
    options: Vec<OsString>,
    /// Who the author is, as `git commit` tells its hooks.
    author: Vec<(&'static str, String)>,
    /// It is dropped before the copy, while that is still ours.
    on_branch: Option<OnBranch>,
    pub copy: PrivateCopy,
}

impl Hooks {
    /// Nothing if there is no hook to run, which saves the copy.
    pub fn find(repo: &Repository, places: &Places, agent: &str, verify: Verify, amends: bool) -> Result<Option<Self>> {
        let mut installed = vec![PREPARE_MESSAGE, POST_COMMIT];
        if verify == Verify::Yes {
            installed.extend([PRE_COMMIT, CHECK_MESSAGE]);
        }
        installed.extend(amends.then_some(POST_REWRITE));
        installed.retain(|name| is_installed(repo, name));
        if installed.is_empty() {
            return Ok(None);
        }
        let ident = repo.git("var").arg("GIT_AUTHOR_IDENT").line()?;
        let parts =
            ident.split(['<', '>']).map(str::trim).zip(["", "", "@"]).map(|(part, mark)| format!("{mark}{part}"));
        let author = ["GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_AUTHOR_DATE"].into_iter().zip(parts).collect();
        let copy = PrivateCopy::open(repo, places, agent)?;
        Ok(Some(Self { installed, options: Vec::new(), author, on_branch: None, copy }))
    }

    /// Sets the copy up as a worktree in which `tree` is staged, on a branch or else on a commit.
    pub fn stage(
        &mut self,
        repo: &Repository,
        selection: &Selection,
        (branch, parent): (Option<&str>, Option<&str>),
        tree: &str,
    ) -> Result<()> {
        self.leave_branch();
        match branch {
            Some(branch) => self.on_branch = Some(self.copy.follow(branch)?),
            None => self.copy.detach(parent)?,
        }
        self.copy.check_out(repo, tree, selection)?;
        if let Some(folder) = among_the_files(repo) {
            // Husky's hooks are in a folder of its own, which is ignored, beside the project's.
            self.copy.lend_from(repo, folder.parent().filter(|_| folder.ends_with("_")).unwrap_or(&folder))?;
            // A hook may find the project by its own path.
            if repo.settings.get("core.hookspath").is_some_and(|path| path.starts_with(['/', '~'])) {
                let setting =
                    [OsStr::new("core.hooksPath="), self.copy.top.join(folder).as_os_str()].join(OsStr::new(""));
                self.options = vec!["-c".into(), setting];
            }
        }
        Ok(())
    }

    pub fn leave_branch(&mut self) {
        self.on_branch = None;
    }

    /// Runs those that come before a commit. `source` tells prepare-commit-msg where the message is from.
    pub fn before(&self, message: &[u8], source: &[&str]) -> Result<Verdict> {
        if !self.run(PRE_COMMIT, &[])? {
            return Ok(Verdict::Failed { hook: PRE_COMMIT });
        }
        let tree = self.copy.git("write-tree").line()?;
        let file = self.copy.git_dir.join("COMMIT_EDITMSG");
        fs::write(&file, message)?;
        let arguments: Vec<_> = [file.as_os_str()].into_iter().chain(source.iter().map(OsStr::new)).collect();
        for (hook, arguments) in [(PREPARE_MESSAGE, &arguments[..]), (CHECK_MESSAGE, &arguments[..1])] {
            if !self.run(hook, arguments)? {
                return Ok(Verdict::Failed { hook });
            }
        }
        Ok(Verdict::Passed { tree, message: fs::read(&file)? })
    }

    /// Runs those that come after, and says whether there are any. As in git, their failure changes nothing.
    pub fn after(&self, commit: &str, rewritten: &[(String, String)]) -> Result<bool> {
        if !self.installed.contains(&POST_COMMIT) && !self.installed.contains(&POST_REWRITE) {
            return Ok(false);
        }
        if self.on_branch.is_none() {
            self.copy.detach(Some(commit))?;
        }
        self.run(POST_COMMIT, &[])?;
        let list: String = rewritten.iter().map(|(old, new)| format!("{old} {new}\n")).collect();
        fs::write(self.rewritten_list(), list)?;
        self.run(POST_REWRITE, &["amend".as_ref()]).map(|_| true)
    }

    fn rewritten_list(&self) -> PathBuf {
        self.copy.git_dir.join("rewritten")
    }

    /// Whether the hook succeeded, or is not there.
    fn run(&self, name: &str, arguments: &[&OsStr]) -> Result<bool> {
        if !self.installed.contains(&name) {
            return Ok(true);
        }
        let mut git = self.copy.command(Path::new(""), "git");
        git.args(&self.options).args(["hook", "run", "--ignore-missing"]);
        if name == POST_REWRITE {
            git.arg("--to-stdin").arg(self.rewritten_list());
        }
        git.args([name, "--"]).args(arguments);
        git.envs(self.author.clone()).env("GIT_INDEX_FILE", self.copy.git_dir.join("index")).env("GIT_EDITOR", ":");
        let status = git.stdin(Stdio::null()).stdout(io::stderr()).status();
        Ok(status.with_context(|| format!("cannot run the {name} hook"))?.success())
    }
}

/// Whether git has anything to run for a hook: a file, or a command in its settings.
pub fn is_installed(repo: &Repository, name: &str) -> bool {
    let mut events = repo.settings.iter().filter(|(key, _)| key.starts_with("hook.") && key.ends_with(".event"));
    access(repo.hooks_dir.join(name), Access::EXEC_OK).is_ok() || events.any(|(_, event)| event == name)
}

/// The folder of the hooks, if it is one of the project's own.
fn among_the_files(repo: &Repository) -> Option<PathBuf> {
    let inside = repo.hooks_dir.strip_prefix(&repo.top).ok()?;
    (!repo.hooks_dir.starts_with(&repo.common_dir) && inside.file_name().is_some()).then(|| inside.to_owned())
}
