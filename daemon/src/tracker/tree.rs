//! Following every file that git does not ignore. Text is kept only for those that differ from HEAD.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use readledger_engine::{Time, Work};

use super::comparing::Looked;
use super::daemon::Daemon;
use crate::disk::Stamp;
use crate::git::GitError;
use crate::state::{Anchor, File, LockedFile, Suspect, Task, Workspace};
use crate::watch::{Changed, Reach};

/// How many files are looked at with one question to git.
const AT_ONCE: usize = 256;

/// How many files are taken up that differed from HEAD before the daemon came. Git lists the untracked ones last, and
/// more than this are a download or a build that nobody has ignored.
const MAX_SURVEYED: usize = 2000;
/// How long changes are left before the background looks. Most temp files have gone by then.
const SETTLE: Duration = Duration::from_millis(50);

type Anchors = BTreeMap<PathBuf, Anchor>;

impl Daemon {
    /// Brings the state up to the disk, for the changed files of a workspace that `is_wanted` picks.
    pub fn catch_up(&self, workspace: &Arc<Workspace>, reach: Reach, is_wanted: impl Fn(&Path) -> bool) {
        self.take_in(workspace, reach);
        let mut paths: Vec<PathBuf> = workspace.tree.suspects.lock().keys().cloned().collect();
        paths.retain(|path| is_wanted(path));
        // The background starts at the other end, so the two share the work.
        for paths in paths.rchunks(AT_ONCE) {
            self.look_at(workspace, paths);
        }
    }

    /// Leaves that to the background.
    pub(super) fn catch_up_soon(&self, workspace: &Workspace) {
        if !workspace.tree.is_due.swap(true, Ordering::SeqCst) {
            self.schedule(Task::Tree(workspace.root.clone()), SETTLE);
        }
    }

    /// The background takes a few files at a time, so as to keep nothing else waiting.
    pub fn catch_up_a_little(&self, workspace: &Arc<Workspace>) {
        workspace.tree.is_due.store(false, Ordering::SeqCst);
        self.take_in(workspace, Reach::Signalled);
        let paths: Vec<PathBuf> = workspace.tree.suspects.lock().keys().take(AT_ONCE).cloned().collect();
        self.look_at(workspace, &paths);
        let suspects = workspace.tree.suspects.lock();
        // Files that are still being written are left for a while, and a backlog is not.
        if suspects.keys().next().is_some_and(|next| paths.len() == AT_ONCE && !paths.contains(next)) {
            self.schedule(Task::Tree(workspace.root.clone()), Duration::ZERO);
        } else if !suspects.is_empty() {
            self.catch_up_soon(workspace);
        }
    }

    /// Finds what is uncommitted in the checkouts that hold some paths, unless that is known.
    pub(super) fn survey<'a>(&self, workspace: &Workspace, paths: impl Iterator<Item = &'a Path>) {
        let mut anchors = workspace.tree.checkouts.lock();
        if anchors.is_empty() {
            // Changes must be noted from before the survey on.
            drop(anchors);
            self.take_in(workspace, Reach::Signalled);
            anchors = workspace.tree.checkouts.lock();
        }
        for path in paths.filter(|path| workspace.holds(path)) {
            self.anchor(workspace, &mut anchors, path);
        }
    }

    /// Has a file looked at afresh, whose changes since HEAD are about to be let go.
    pub fn give_up_following(&self, file: &LockedFile) {
        let since = file.footing.as_ref().map(|footing| (footing.checkout.clone(), footing.head.clone()));
        file.workspace.tree.suspect(file.path().to_path_buf(), since, false);
    }

    /// Lets go of what outside processes alone have lost, such as temp files, once it is older than `limit`.
    pub fn forget_outside_losses(&self, limit: Duration) {
        let is_old = |time: Time| self.clock.since(time) >= limit;
        for mut file in self.files.with_work(Path::new("/")).iter().filter_map(File::lock) {
            let is_spent = |work: &Work| {
                work.agents().is_empty()
                    && work.shares().is_empty()
                    && work.losses().iter().all(|loss| is_old(loss.time))
            };
            if file.history.work().is_some_and(is_spent) && file.history.times().next().is_none_or(is_old) {
                self.release_work(&mut file, |_| true);
            }
        }
        self.wholes.lock().forget_losses(|lost| {
            is_old(Time(lost.time)) && lost.made.by.as_ref().is_none_or(|name| self.agents.get(name).is_none())
        });
        self.wholes.lock().forget_done(|name| self.agents.get(name).is_none());
    }

    /// Has files looked at whether or not the watcher has heard of them.
    pub(super) fn suspect_all<'a>(&self, workspace: &Workspace, paths: impl Iterator<Item = &'a Path>) {
        let mut anchors = workspace.tree.checkouts.lock();
        for path in paths {
            let since = self.anchor(workspace, &mut anchors, path);
            workspace.tree.suspect(path.to_owned(), since, true);
        }
    }

    /// What is known of a file, if it may have changed while a command was open and has not been looked at since.
    pub(super) fn suspect_of_commands(&self, workspace: &Workspace, path: &Path) -> Option<Suspect> {
        if !self.commands.may_write(path) || !self.may_follow(workspace, path) {
            return None;
        }
        // The watcher may be late, or have no watch there.
        let is_newer = |stamp: Stamp| self.commands.may_have_written(path, stamp.changed_at());
        self.suspect_all(workspace, self.disk.stamp(path).is_some_and(is_newer).then_some(path).into_iter());
        self.take_in(workspace, Reach::Signalled);
        workspace.tree.suspects.lock().get(path).cloned()
    }

    /// Makes suspects of the files that have changed, on the disk or at HEAD.
    fn take_in(&self, workspace: &Workspace, reach: Reach) {
        let (tree, mut anchors) = (&workspace.tree, workspace.tree.checkouts.lock());
        let changes = self.watch.take_changes(&workspace.root, reach);
        if anchors.is_empty() {
            self.anchor(workspace, &mut anchors, &workspace.root);
        }
        for alike in changes.chunk_by(|one, next| one.path.parent() == next.path.parent()) {
            let since = alike[0].path.parent().and_then(|folder| self.anchor(workspace, &mut anchors, folder));
            for Changed { path, writes } in alike {
                self.commands.note(path, |activity| activity.writes += i64::from(*writes));
                tree.suspect(path.clone(), since.clone(), true);
            }
        }
        anchors.retain(|top, (checkout, since)| {
            let Ok(head) = checkout.head() else { return false };
            if let Some(commit) = head.commit.as_ref().filter(|_| head.commit != since.commit) {
                let Ok(paths) = checkout.repository.changed_paths(since.commit.as_ref(), commit) else { return false };
                for path in paths.iter().map(|path| top.join(path)).filter(|path| workspace.holds(path)) {
                    tree.suspect(path, Some((checkout.clone(), since.clone())), true);
                }
            }
            *since = head;
            true
        });
    }

    /// Where the checkout that holds a path was last known to be. One that is new is surveyed.
    fn anchor(&self, workspace: &Workspace, anchors: &mut Anchors, path: &Path) -> Option<Anchor> {
        let checkout = self.checkout(path)?;
        let top = checkout.repository.top().to_owned();
        if !anchors.contains_key(&top) {
            let survey = checkout.head().and_then(|head| Ok((head, checkout.repository.uncommitted()?)));
            let (head, changed) = survey.inspect_err(|error| not_followed(&top, error)).ok()?;
            let mut changed: Vec<PathBuf> =
                changed.into_iter().map(|path| top.join(path)).filter(|path| workspace.holds(path)).collect();
            workspace.tree.unkept.lock().extend(changed.drain(MAX_SURVEYED.min(changed.len())..));
            changed.extend(
                self.wholes.lock().under(&top).map(|(path, _)| path.clone()).filter(|path| workspace.holds(path)),
            );
            for path in changed {
                workspace.tree.suspect(path, Some((checkout.clone(), head.clone())), false);
            }
            anchors.insert(top.clone(), (checkout, head));
        }
        anchors.get(&top).cloned()
    }

    /// Looks at those of some files that are still suspects.
    fn look_at(&self, workspace: &Arc<Workspace>, paths: &[PathBuf]) {
        let suspects = &workspace.tree.suspects;
        let suspect = |path: &PathBuf| Some((path.clone(), suspects.lock().get(path)?.clone()));
        let all: Vec<(PathBuf, Suspect)> = paths.iter().filter_map(suspect).collect();
        for alike in all.chunk_by(|(_, one), (_, next)| one.has_anchor_of(next)) {
            let (mut unusual, mut unfinished) = (Vec::new(), Vec::new());
            for (path, suspect) in alike.iter().filter(|(path, _)| self.may_follow(workspace, path)) {
                match self.look_at_lines(path) {
                    Looked::BeingWritten => unfinished.push(path.as_path()),
                    Looked::OnlyLines if suspect.is_fresh && !suspect.is_behind_head() => {}
                    _ => unusual.push((path.as_path(), suspect)),
                }
            }
            match self.compare_with_head(workspace, &unusual) {
                Ok(more) => unfinished.extend(more),
                Err(error) => {
                    not_followed(&workspace.root, &error);
                    let strangers = unusual.iter().map(|(path, _)| *path).filter(|path| self.files.get(path).is_none());
                    workspace.tree.unkept.lock().extend(strangers.map(Path::to_owned));
                }
            }
            for (path, Suspect { turn, .. }) in alike.iter().filter(|(path, _)| !unfinished.contains(&path.as_path())) {
                let mut suspects = suspects.lock();
                if suspects.get(path).is_some_and(|now| now.turn == *turn) {
                    suspects.remove(path);
                }
            }
        }
    }

    /// Denied files are never read, and neither are the daemon's own.
    pub(super) fn may_follow(&self, workspace: &Workspace, path: &Path) -> bool {
        let is_own = self.store.path.parent().is_some_and(|state| path.starts_with(state)) || self.store.is_at(path);
        workspace.holds(path) && !is_own && !workspace.relative(path).is_some_and(|name| self.config.deny.matches(name))
    }
}

fn not_followed(path: &Path, error: &GitError) {
    tracing::warn!("changes under {} are not followed: {error}", path.display());
}

impl Suspect {
    fn has_anchor_of(&self, other: &Self) -> bool {
        match (&self.since, &other.since) {
            (Some((checkout, head)), Some((theirs, their_head))) => Arc::ptr_eq(checkout, theirs) && head == their_head,
            (ours, theirs) => ours.is_none() && theirs.is_none(),
        }
    }

    fn is_behind_head(&self) -> bool {
        self.since
            .as_ref()
            .is_some_and(|(checkout, since)| checkout.head().is_ok_and(|head| head.commit != since.commit))
    }
}
