//! A private checkout of a tree, for running commands and hooks in.
//!
//! It is a linked worktree, so git treats it as one: it has a HEAD and an index of its own, and shares the objects,
//! branches and settings. It lies outside the checkout, since many tools look for their project in the folders above.

mod dependencies;
mod mirror;
mod slot;
mod worktree;

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs::{self, Permissions};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use anyhow::{Context, Result};
use etcetera::base_strategy::{BaseStrategy, Xdg};
use readledger_client::Places;
use readledger_git::{Git, Runner, command_in, fields, path};

use self::mirror::{Listing, Moves, remove_any};
use self::slot::Slot;
use super::repository::{Repository, both};
use super::selection::Selection;
use super::snapshot::Ignored;

/// How the names of the ignored files begin that hold a person's settings for the project's programs and hooks.
const LOCAL_SETTINGS: [&str; 5] = [".env", ".npmrc", ".pre-commit-config.", "lefthook-local.", ".lefthook-local."];
/// After this long, it says what it is waiting for.
const QUIET_FOR: Duration = Duration::from_secs(1);

pub struct PrivateCopy {
    slot: Slot,
    /// The top of the files. It has the name of the checkout's, which some tools take for the project's.
    pub top: PathBuf,
    /// Git's folder for it.
    pub(super) git_dir: PathBuf,
    variables: BTreeMap<OsString, OsString>,
    /// Its dependency folders.
    dependencies: Vec<PathBuf>,
    /// The files that are there only until the value is dropped.
    lent: Vec<PathBuf>,
}

impl Runner for PrivateCopy {
    fn git(&self, name: &'static str) -> Git {
        Git::with(self.command(Path::new(""), "git"), name)
    }
}

fn copies(places: &Places) -> Result<PathBuf> {
    Ok(match places.home() {
        Some(home) => home.join("copies"),
        None => Xdg::new()?.cache_dir().join("readledger/copies"),
    })
}

/// Clears away the copies that have expired or were deleted.
pub fn tidy(repo: &Repository, places: &Places) {
    if let Ok(copies) = copies(places) {
        slot::tidy(&copies, repo);
    }
}

impl PrivateCopy {
    /// The agent's copy, with whatever the last command left in it.
    pub fn open(repo: &Repository, places: &Places, agent: &str) -> Result<Self> {
        let copies = copies(places)?;
        slot::tidy(&copies, repo);
        let failed = || format!("cannot make a private copy in {}", copies.display());
        let slot = Slot::take(&copies, repo, agent).with_context(failed)?;
        let top = slot.folder.join("files").join(repo.top.file_name().unwrap_or(OsStr::new("checkout")));
        let git_dir = slot.git_dir(repo);
        worktree::attach(repo, &slot.folder, &top, &git_dir).with_context(failed)?;
        // A command that was killed could not take back what it had lent.
        let lent = fields(&fs::read(slot.folder.join("lent")).unwrap_or_default()).map(|it| path(it).into()).collect();
        Ok(Self { slot, top, git_dir, variables: BTreeMap::new(), dependencies: Vec::new(), lent })
    }

    /// Puts HEAD on a commit, so that nothing done here moves a branch.
    pub fn detach(&self, commit: Option<&str>) -> Result<()> {
        match commit {
            Some(commit) => self.git("update-ref").args(["--no-deref", "HEAD", commit]).run()?,
            None => self.git("symbolic-ref").args(["HEAD", worktree::UNBORN]).run()?,
        };
        Ok(())
    }

    /// Puts HEAD on a branch, whose name hooks may want to know, until the value is dropped.
    pub(super) fn follow(&self, branch: &str) -> Result<OnBranch> {
        let leave =
            format!("read _; git update-ref --no-deref HEAD HEAD || git symbolic-ref HEAD {}", worktree::UNBORN);
        let mut watcher = self.command(Path::new(""), "sh");
        watcher.args(["-c", &leave]).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        let on_branch = OnBranch(watcher.process_group(0).spawn()?);
        self.git("symbolic-ref").args(["HEAD", branch]).run()?;
        Ok(on_branch)
    }

    /// Makes the files and the index those of a tree. Files that are right already, or ignored, are not touched.
    pub fn check_out(&mut self, repo: &Repository, tree: &str, selection: &Selection) -> Result<()> {
        let (done, waiting) = mpsc::channel::<()>();
        let top = self.top.display().to_string();
        let announce = move || {
            if waiting.recv_timeout(QUIET_FOR) == Err(RecvTimeoutError::Timeout) {
                eprintln!("Copying the files and the dependency folders to {top}. Later runs copy only what changed.");
            }
        };
        let fill = || {
            let _done = done;
            self.fill(repo, tree, selection)
        };
        both(announce, fill).1
    }

    fn fill(&mut self, repo: &Repository, tree: &str, selection: &Selection) -> Result<()> {
        self.take_back();
        let look = || -> Result<_> {
            let options = ["-z", "--others", "--ignored", "--exclude-standard", "--directory"];
            let listing = repo.git("ls-files").args(options).run()?;
            let ignored: Vec<PathBuf> = fields(&listing).map(|name| path(name).components().collect()).collect();
            Ok((dependencies::among(repo, &ignored), ignored))
        };
        let reset = self.git("read-tree").args(["--reset", "-u", "--no-recurse-submodules", tree]);
        let (reset, found) = both(|| reset.run(), look);
        let (_, (dependencies, ignored)) = (reset?, found?);

        self.dependencies = dependencies.iter().map(|dependency| dependency.path.clone()).collect();
        self.git("clean").args(["-d", "--force", "--quiet"]).args(self.exclusions()).run()?;
        dependencies::keep_in_step(&repo.top, &self.slot.folder, &self.top, &dependencies)?;
        self.variables = dependencies::variables(&repo.top, &self.slot.folder, &self.top);

        let is_denied = selection.denied()?;
        for file in ignored.iter().filter(|file| is_local_setting(file) && !is_denied(&repo.top.join(file))) {
            if !self.is_lent(file)
                && self.top.join(file).parent().is_some_and(Path::is_dir)
                && repo.top.join(file).is_file()
            {
                remove_any(&self.top.join(file))?;
                self.lend_from(repo, file)?;
            }
        }
        Ok(())
    }

    /// Options by which git passes over the dependency folders, even if only the checkout ignores them.
    fn exclusions(&self) -> impl Iterator<Item = OsString> {
        self.dependencies.iter().map(|folder| [OsStr::new("--exclude=/"), folder.as_os_str()].join(OsStr::new("")))
    }

    /// The files that are neither in its index, nor ignored, nor lent.
    pub(super) fn untracked(&self) -> Result<Vec<PathBuf>> {
        let names =
            self.git("ls-files").args(["-z", "--others", "--exclude-standard"]).args(self.exclusions()).run()?;
        let names = fields(&names).filter(|name| !name.ends_with(b"/")).map(|name| path(name).to_owned());
        Ok(names.filter(|name| !self.is_lent(name)).collect())
    }

    /// Whether a file is there only to make programs work.
    pub(super) fn is_lent(&self, file: &Path) -> bool {
        self.lent.iter().chain(&self.dependencies).any(|lent| file.starts_with(lent))
    }

    /// Puts a file that git must not store in the copy, until the value is dropped.
    pub fn lend(&mut self, file: &Ignored) -> Result<()> {
        let place = self.make_room(&file.path)?;
        fs::write(&place, &file.bytes)?;
        Ok(fs::set_permissions(place, Permissions::from_mode(if file.is_executable { 0o700 } else { 0o600 }))?)
    }

    /// Lends a file or a folder of the checkout, unless the copy has one of its own there.
    pub(super) fn lend_from(&mut self, repo: &Repository, file: &Path) -> Result<()> {
        if self.top.join(file).is_dir() {
            let names = slot::entries(&repo.top.join(file)).filter_map(|path| path.file_name().map(OsStr::to_owned));
            return names.into_iter().try_for_each(|name| self.lend_from(repo, &file.join(name)));
        }
        if let Some(listing) = Listing::of(&repo.top.join(file)).ok().filter(|_| !self.top.join(file).exists()) {
            listing.mirror(&self.make_room(file)?, &Moves(Vec::new()), 0)?;
        }
        Ok(())
    }

    fn make_room(&mut self, file: &Path) -> Result<PathBuf> {
        self.lent.push(file.to_owned());
        let names: Vec<_> = self.lent.iter().flat_map(|file| [file.as_os_str().as_bytes(), b"\0"]).collect();
        fs::write(self.slot.folder.join("lent"), names.concat())?;
        let place = self.top.join(file);
        remove_any(&place)?;
        fs::create_dir_all(place.parent().unwrap_or(&self.top))?;
        Ok(place)
    }

    fn take_back(&mut self) {
        // What cannot be removed stays on the list, for the next command.
        if self.lent.drain(..).filter(|file| remove_any(&self.top.join(file)).is_err()).count() == 0 {
            let _ = fs::remove_file(self.slot.folder.join("lent"));
        }
    }

    /// A program that runs in a folder of the copy.
    pub fn command(&self, folder: &Path, program: impl AsRef<OsStr>) -> Command {
        let mut command = command_in(&self.top.join(folder).components().collect::<PathBuf>(), program);
        command.envs(&self.variables);
        command
    }

    /// Lets this process become another program, which then holds the copy until it ends. It says no if there is
    /// something to take back afterwards.
    pub fn hand_over(&self) -> Result<bool> {
        if self.lent.is_empty() {
            self.slot.hold_through_exec()?;
        }
        Ok(self.lent.is_empty())
    }
}

impl Drop for PrivateCopy {
    fn drop(&mut self) {
        self.take_back();
    }
}

fn is_local_setting(file: &Path) -> bool {
    let name = file.file_name().unwrap_or_default().as_bytes();
    LOCAL_SETTINGS.iter().any(|start| name.starts_with(start.as_bytes()))
}

/// A process that takes a copy off its branch once this one lets go or is killed. While the copy is on it, git lets no
/// other worktree switch to that branch.
pub(super) struct OnBranch(Child);

impl Drop for OnBranch {
    fn drop(&mut self) {
        // This closes its input.
        let _ = self.0.wait();
    }
}
