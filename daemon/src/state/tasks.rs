//! What the watcher's signals leave for the background thread to do.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Instant;

use foldhash::{HashMap, HashSet};
use parking_lot::{Condvar, Mutex};

use super::path_key::PathKey;

/// The most tasks that files without a ledger may bring the queue to.
const MAX_UNTRACKED: usize = 16_384;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Task {
    /// Look at a file that is in some ledger.
    Look(PathKey),
    /// Tell subscribers of a file that no ledger has.
    Written(PathBuf),
    Removed(PathBuf),
    Renamed(PathBuf, PathBuf),
    /// Look at what has changed among the other files of a root.
    Tree(PathBuf),
    /// See which branch a root is on.
    Branch(PathBuf),
}

/// When a task is due, and its turn among those that are due together.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Slot {
    due: Instant,
    serial: u64,
}

/// Each task is there once.
#[derive(Default)]
struct Queue {
    order: BTreeMap<Slot, Task>,
    slots: HashMap<Task, Slot>,
    serial: u64,
    is_woken: bool,
    is_closed: bool,
}

#[derive(Default)]
pub struct Tasks {
    queue: Mutex<Queue>,
    ready: Condvar,
    /// Files without a ledger that have appeared, and that subscribers have not heard of. Most are temp files.
    newcomers: Mutex<HashSet<PathBuf>>,
}

impl Tasks {
    /// Adds a task, or brings it forward.
    pub fn schedule(&self, task: Task, due: Instant) {
        let mut queue = self.queue.lock();
        queue.serial += 1;
        let slot = match queue.slots.get(&task).copied() {
            Some(earlier) if earlier.due <= due => return,
            Some(later) => {
                queue.order.remove(&later);
                Slot { due, ..later }
            }
            None => Slot { due, serial: queue.serial },
        };
        queue.order.insert(slot, task.clone());
        queue.slots.insert(task, slot);
        if queue.order.keys().next() == Some(&slot) {
            drop(queue);
            self.ready.notify_one();
        }
    }

    pub fn cancel(&self, task: &Task) {
        let mut queue = self.queue.lock();
        if let Some(slot) = queue.slots.remove(task) {
            queue.order.remove(&slot);
        }
    }

    pub fn is_crowded(&self) -> bool {
        self.queue.lock().slots.len() >= MAX_UNTRACKED
    }

    /// Ends a [wait](Tasks::wait), so that its limit is worked out again.
    pub fn wake(&self) {
        self.queue.lock().is_woken = true;
        self.ready.notify_one();
    }

    pub fn close(&self) {
        self.queue.lock().is_closed = true;
        self.ready.notify_one();
    }

    pub fn is_closed(&self) -> bool {
        self.queue.lock().is_closed
    }

    /// Takes the first task, if it is due.
    pub fn take_due(&self, now: Instant) -> Option<Task> {
        let mut queue = self.queue.lock();
        let task = queue.order.first_entry().filter(|first| first.key().due <= now)?.remove();
        queue.slots.remove(&task);
        Some(task)
    }

    /// Waits until a task may be due, but not past `limit`.
    pub fn wait(&self, limit: Option<Instant>) {
        let mut queue = self.queue.lock();
        if queue.is_closed || std::mem::take(&mut queue.is_woken) {
            return;
        }
        match queue.order.keys().next().map(|first| first.due).into_iter().chain(limit).min() {
            Some(until) => drop(self.ready.wait_until(&mut queue, until)),
            None => self.ready.wait(&mut queue),
        }
    }

    /// Notes that a file has appeared, unless it only takes the place of one that has just gone.
    pub fn note_newcomer(&self, path: &Path) {
        if !self.queue.lock().slots.contains_key(&Task::Removed(path.to_owned())) {
            let mut newcomers = self.newcomers.lock();
            if newcomers.len() >= MAX_UNTRACKED {
                newcomers.clear();
            }
            newcomers.insert(path.to_owned());
        }
    }

    pub fn is_newcomer(&self, path: &Path) -> bool {
        self.newcomers.lock().contains(path)
    }

    /// Says whether it was one.
    pub fn drop_newcomer(&self, path: &Path) -> bool {
        self.newcomers.lock().remove(path)
    }
}
