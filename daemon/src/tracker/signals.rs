//! What the watcher's signals do at once, on its thread: mark, and leave the rest for the background.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use super::daemon::Daemon;
use crate::host::Kind;
use crate::state::{Destination, File, Task, Writing, renamed};
use crate::watch::Signal;

/// How long a bare modification is left before it is looked at.
const SETTLE_WRITE: Duration = Duration::from_millis(100);
/// The same for a file that goes or comes, which is often one half of a save or a checkout.
const SETTLE_NAME: Duration = Duration::from_millis(25);

impl Daemon {
    pub(super) fn take_signal(&self, signal: Signal) {
        if let Signal::Written(path) | Signal::Changed(path) | Signal::Removed(path) = &signal
            && let Some(folder) = path.parent().filter(|folder| folder.ends_with(".git"))
            && let Some(workspace) = folder.parent().and_then(|root| self.workspaces.get(root))
        {
            workspace.note_git_activity();
        }
        match &signal {
            Signal::Written(path) | Signal::Changed(path) | Signal::Removed(path) | Signal::Folder(path) => {
                self.workspaces.around(path).iter().for_each(|workspace| self.catch_up_soon(workspace));
            }
            _ => {}
        }
        match signal {
            Signal::Written(path) | Signal::Changed(path) if path.ends_with(".git/HEAD") => {
                if let Some(workspace) = path.ancestors().nth(2).and_then(|root| self.workspaces.get(root)) {
                    workspace.suspect_switch();
                    self.schedule(Task::Branch(workspace.root.clone()), Duration::ZERO);
                }
                if let Some(file) = self.files.get(&path) {
                    self.suspect(&file, Duration::ZERO);
                }
            }
            Signal::Written(path) | Signal::Changed(path) => self.file_signal(&path, Duration::ZERO, || {
                let delay = if self.tasks.is_newcomer(&path) { SETTLE_NAME } else { Duration::ZERO };
                self.report_later(Task::Written(path.clone()), delay);
            }),
            Signal::Created(path) => self.file_signal(&path, SETTLE_WRITE, || self.tasks.note_newcomer(&path)),
            Signal::Touched(path) => self.file_signal(&path, SETTLE_WRITE, || ()),
            Signal::Removed(path) => self.file_signal(&path, SETTLE_NAME, || {
                self.tasks.cancel(&Task::Written(path.clone()));
                self.report_later(Task::Removed(path.clone()), SETTLE_NAME);
            }),
            Signal::Departed(path) => {
                self.moves.note_departure();
                for file in self.files.under(&path) {
                    file.watch.note_rename(Destination::Unwatched);
                }
                // For a folder, this is the only sign that its files are gone.
                if self.feed.has_subscribers() && self.files.get(&path).is_none() {
                    self.report_later(Task::Removed(path), SETTLE_NAME);
                }
            }
            Signal::Renamed { from, to } => self.rename_signal(from, to),
            Signal::Folder(path) => {
                self.lost_sight_of(self.files.under(&path));
                if self.disk.kind(&path) == Some(Kind::Folder) {
                    self.moves.note_new_folder(path, self.clock.instant());
                }
            }
            Signal::Overflow => {
                self.lost_sight_of(self.files.all());
                for workspace in self.workspaces.all() {
                    workspace.suspect_switch();
                    workspace.note_git_activity();
                }
                self.feed.resync();
            }
        }
    }

    /// Has a ledger file looked at after `delay`. Any other file matters only to subscribers.
    /// `delay` is zero for a write that has finished.
    fn file_signal(&self, path: &Path, delay: Duration, if_untracked: impl FnOnce()) {
        match self.files.get(path) {
            Some(file) => {
                let is_echo =
                    file.watch.note_signal(if delay.is_zero() { Writing::Finished } else { Writing::MayGoOn });
                self.suspect(&file, if is_echo { SETTLE_WRITE } else { delay });
            }
            None if self.feed.has_subscribers() => if_untracked(),
            None => {}
        }
    }

    fn report_later(&self, task: Task, delay: Duration) {
        if self.tasks.is_crowded() { self.feed.resync() } else { self.schedule(task, delay) }
    }

    fn suspect(&self, file: &File, delay: Duration) {
        // While it is suspect its readers have it pending: they put it back whenever a look leaves it so.
        if file.watch.suspect() {
            file.alert_readers();
        }
        self.schedule(Task::Look(file.path.clone()), delay);
    }

    fn lost_sight_of(&self, files: Vec<Arc<File>>) {
        for file in files {
            file.watch.disarm();
            self.suspect(&file, SETTLE_NAME);
        }
    }

    fn rename_signal(&self, from: PathBuf, to: PathBuf) {
        self.note_rename(&from, &to);
        for file in self.files.under(&from) {
            if let Some(new_path) = renamed(&file.path, &from, &to) {
                file.watch.note_rename(Destination::Known(new_path));
            }
        }
        if self.feed.has_subscribers() {
            if !self.tasks.is_newcomer(&from) {
                self.tasks.cancel(&Task::Removed(from.clone()));
                self.tasks.cancel(&Task::Written(to.clone()));
                self.report_later(Task::Renamed(from.clone(), to.clone()), SETTLE_NAME);
            } else if self.files.get(&to).is_none() {
                // A save by way of a temp file.
                self.tasks.drop_newcomer(&to);
                self.report_later(Task::Written(to.clone()), Duration::ZERO);
            }
        }
        self.moves.note_rename(from, to, self.clock.wall());
    }
}
