//! What the watcher's signals do at once, on its thread: mark, and leave the rest for the background.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use super::moves::renamed;
use super::{Chore, Feed, FileRef, Files, Inbox, Moves, Trail, Workspaces};
use crate::watch::Signal;

/// How long a bare modification is left before it is looked at.
const SETTLE_WRITE: Duration = Duration::from_millis(100);
/// The same for a file that goes or comes, which is often one half of a save or a checkout.
const SETTLE_NAME: Duration = Duration::from_millis(25);

pub struct Sink {
    pub files: Arc<Files>,
    pub workspaces: Arc<Workspaces>,
    pub feed: Arc<Feed>,
    pub inbox: Arc<Inbox>,
    pub moves: Arc<Moves>,
}

impl Sink {
    pub fn take(&self, signal: Signal) {
        match signal {
            Signal::Written(path) if path.ends_with(".git/HEAD") => {
                if let Some(workspace) = path.ancestors().nth(2).and_then(|root| self.workspaces.get(root)) {
                    workspace.may_have_switched.store(true, SeqCst);
                    self.inbox.schedule(Chore::Branch(workspace.root.clone()), Duration::ZERO);
                }
                self.files.get(&path).into_iter().for_each(|file| self.suspect(file, Duration::ZERO));
            }
            Signal::Written(path) => self.file(&path, Duration::ZERO, || {
                let delay = if self.inbox.is_newcomer(&path) { SETTLE_NAME } else { Duration::ZERO };
                self.loose(Chore::Written(path.clone()), delay);
            }),
            Signal::Created(path) => self.file(&path, SETTLE_WRITE, || self.inbox.note_newcomer(&path)),
            Signal::Touched(path) => self.file(&path, SETTLE_WRITE, || ()),
            Signal::Removed(path) => self.file(&path, SETTLE_NAME, || {
                self.inbox.cancel(&Chore::Written(path.clone()));
                self.loose(Chore::Removed(path.clone()), SETTLE_NAME);
            }),
            Signal::Departed(path) => {
                self.moves.note_departure();
                for file in self.files.under(&path) {
                    file.trail.lock().get_or_insert(Trail::Unseen);
                }
                // For a folder, this is the only sign that its files are gone.
                if self.feed.has_subscribers() && self.files.get(&path).is_none() {
                    self.loose(Chore::Removed(path), SETTLE_NAME);
                }
            }
            Signal::Renamed { from, to } => self.renamed(from, to),
            Signal::Folder(path) => {
                self.lost_sight_of(self.files.under(&path));
                if path.is_dir() {
                    self.moves.note_new_folder(path);
                }
            }
            Signal::Overflow => {
                self.lost_sight_of(self.files.all());
                self.workspaces.all().iter().for_each(|workspace| workspace.may_have_switched.store(true, SeqCst));
                self.feed.resync();
            }
        }
    }

    /// Has a ledger file looked at after `delay`. Any other file matters only to subscribers.
    /// `delay` is zero for a write that has finished.
    fn file(&self, path: &Path, delay: Duration, if_loose: impl FnOnce()) {
        match self.files.get(path) {
            Some(file) => {
                file.was_closed.store(delay.is_zero(), SeqCst);
                let is_echo = file.expects_echo.swap(false, SeqCst);
                self.suspect(file, if is_echo { SETTLE_WRITE } else { delay });
            }
            None if self.feed.has_subscribers() => if_loose(),
            None => {}
        }
    }

    fn loose(&self, chore: Chore, delay: Duration) {
        if self.inbox.is_crowded() { self.feed.resync() } else { self.inbox.schedule(chore, delay) }
    }

    fn suspect(&self, file: FileRef, delay: Duration) {
        // While it is suspect its readers have it pending: they put it back whenever a look leaves it so.
        if !file.suspect.swap(true, SeqCst) {
            file.alert_readers();
        }
        self.inbox.schedule(Chore::File(file), delay);
    }

    fn lost_sight_of(&self, files: Vec<FileRef>) {
        for file in files {
            file.armed.store(false, SeqCst);
            self.suspect(file, SETTLE_NAME);
        }
    }

    fn renamed(&self, from: PathBuf, to: PathBuf) {
        for file in self.files.under(&from) {
            *file.trail.lock() = renamed(&file.path, &from, &to).map(Trail::To);
        }
        if self.feed.has_subscribers() {
            if !self.inbox.is_newcomer(&from) {
                self.inbox.cancel(&Chore::Removed(from.clone()));
                self.inbox.cancel(&Chore::Written(to.clone()));
                self.loose(Chore::Renamed(from.clone(), to.clone()), SETTLE_NAME);
            } else if self.files.get(&to).is_none() {
                // A save by way of a temp file.
                self.inbox.drop_newcomer(&to);
                self.loose(Chore::Written(to.clone()), Duration::ZERO);
            }
        }
        self.moves.note_rename(from, to);
    }
}
