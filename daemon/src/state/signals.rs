//! What the watcher's signals do at once, on its thread: mark, and leave the rest for the background.

use std::collections::{BTreeSet, VecDeque};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};

use foldhash::HashMap;
use parking_lot::{Condvar, Mutex};

use super::{Feed, FileRef, Files, Workspaces};
use crate::watch::Signal;

/// How long a bare modification is left before it is looked at.
const SETTLE_WRITE: Duration = Duration::from_millis(100);
/// The same for a removal, which is often the first half of a save or a checkout.
const SETTLE_REMOVAL: Duration = Duration::from_millis(25);
/// The most chores for files that no ledger has. Subscribers are told to resync if there are more.
const MAX_LOOSE: usize = 16_384;
const MAX_NEW_FOLDERS: usize = 32;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Chore {
    /// Look at a ledger file.
    File(FileRef),
    /// Tell subscribers of a file that no ledger has.
    Written(PathBuf),
    Removed(PathBuf),
    Renamed(PathBuf, PathBuf),
    /// See which branch a root is on.
    Branch(PathBuf),
}

/// Chores by the time that they are due. Each is there once.
#[derive(Default)]
struct Queue {
    order: BTreeSet<(Instant, u64)>,
    by_serial: HashMap<u64, Chore>,
    due: HashMap<Chore, (Instant, u64)>,
    serial: u64,
    woken: bool,
    closed: bool,
}

#[derive(Default)]
pub struct Inbox {
    queue: Mutex<Queue>,
    ready: Condvar,
    /// A file that is moved into a folder before that is watched arrives without a signal.
    new_folders: Mutex<VecDeque<PathBuf>>,
}

impl Inbox {
    /// Adds a chore, or brings it forward.
    pub fn schedule(&self, chore: Chore, delay: Duration) {
        let (at, mut queue) = (Instant::now() + delay, self.queue.lock());
        queue.serial += 1;
        let slot = match queue.due.get(&chore).copied() {
            Some((earlier, _)) if earlier <= at => return,
            Some(later) => {
                queue.order.remove(&later);
                (at, later.1)
            }
            None => (at, queue.serial),
        };
        queue.by_serial.insert(slot.1, chore.clone());
        queue.due.insert(chore, slot);
        queue.order.insert(slot);
        if queue.order.first() == Some(&slot) {
            drop(queue);
            self.ready.notify_one();
        }
    }

    /// Ends the wait in [`Inbox::next`], so that its limit is worked out again.
    pub fn wake(&self) {
        self.queue.lock().woken = true;
        self.ready.notify_one();
    }

    pub fn close(&self) {
        self.queue.lock().closed = true;
        self.ready.notify_one();
    }

    pub fn is_closed(&self) -> bool {
        self.queue.lock().closed
    }

    /// Waits for a chore to come due, but not past `limit`.
    pub fn next(&self, limit: Option<Instant>) -> Option<Chore> {
        let mut queue = self.queue.lock();
        loop {
            let (now, first) = (Instant::now(), queue.order.first().copied());
            if queue.closed || std::mem::take(&mut queue.woken) || limit.is_some_and(|limit| limit <= now) {
                return None;
            }
            if let Some(slot) = first.filter(|&(at, _)| at <= now) {
                queue.order.remove(&slot);
                let chore = queue.by_serial.remove(&slot.1)?;
                queue.due.remove(&chore);
                return Some(chore);
            }
            match first.map(|(at, _)| at).into_iter().chain(limit).min() {
                Some(until) => drop(self.ready.wait_until(&mut queue, until)),
                None => self.ready.wait(&mut queue),
            }
        }
    }

    pub fn new_folders(&self) -> Vec<PathBuf> {
        self.new_folders.lock().iter().cloned().collect()
    }
}

pub struct Sink {
    pub files: Arc<Files>,
    pub workspaces: Arc<Workspaces>,
    pub feed: Arc<Feed>,
    pub inbox: Arc<Inbox>,
}

impl Sink {
    pub fn take(&self, signal: Signal) {
        match signal {
            Signal::Written(path) if path.ends_with(".git/HEAD") => {
                if let Some(workspace) = path.ancestors().nth(2).and_then(|root| self.workspaces.get(root)) {
                    workspace.may_have_switched.store(true, SeqCst);
                    self.inbox.schedule(Chore::Branch(workspace.root.clone()), Duration::ZERO);
                }
                self.file(&path, Duration::ZERO, || None);
            }
            Signal::Written(path) => self.file(&path, Duration::ZERO, || Some(Chore::Written(path.clone()))),
            Signal::Touched(path) => self.file(&path, SETTLE_WRITE, || None),
            Signal::Removed(path) => self.file(&path, SETTLE_REMOVAL, || Some(Chore::Removed(path.clone()))),
            Signal::Renamed { from, to } => self.renamed(from, to),
            Signal::Folder(path) => {
                self.lost_sight_of(self.files.under(&path));
                let mut folders = self.inbox.new_folders.lock();
                folders.truncate(MAX_NEW_FOLDERS - 1);
                folders.push_front(path);
            }
            Signal::Overflow => {
                self.lost_sight_of(self.files.all());
                self.workspaces.all().iter().for_each(|workspace| workspace.may_have_switched.store(true, SeqCst));
                self.feed.resync();
            }
        }
    }

    fn file(&self, path: &Path, delay: Duration, loose: impl FnOnce() -> Option<Chore>) {
        match self.files.get(path) {
            Some(file) => self.suspect(file, delay),
            None => self.loose(loose, delay),
        }
    }

    fn loose(&self, chore: impl FnOnce() -> Option<Chore>, delay: Duration) {
        let Some(chore) = self.feed.has_subscribers().then(chore).flatten() else { return };
        if self.inbox.queue.lock().due.len() < MAX_LOOSE {
            self.inbox.schedule(chore, delay)
        } else {
            self.feed.resync()
        }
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
            self.suspect(file, SETTLE_REMOVAL);
        }
    }

    fn renamed(&self, from: PathBuf, to: PathBuf) {
        let files = self.files.under(&from);
        for file in &files {
            let inside = file.path.strip_prefix(&from).ok().filter(|inside| !inside.as_os_str().is_empty());
            *file.moved.lock() = Some(inside.map_or_else(|| to.clone(), |inside| to.join(inside)));
        }
        if files.is_empty() && self.files.get(&to).is_none() {
            self.loose(|| Some(Chore::Renamed(from, to)), Duration::ZERO);
        }
    }
}
