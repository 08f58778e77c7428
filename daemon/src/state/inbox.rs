//! The chores that wait for the background thread.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use foldhash::{HashMap, HashSet};
use parking_lot::{Condvar, Mutex};

use super::FileRef;

/// The most chores that files without a ledger may bring the queue to.
const MAX_LOOSE: usize = 16_384;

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
    /// Files without a ledger that have appeared, and that subscribers have not heard of. Most are temp files.
    newcomers: Mutex<HashSet<PathBuf>>,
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

    pub fn cancel(&self, chore: &Chore) {
        let mut queue = self.queue.lock();
        if let Some(slot) = queue.due.remove(chore) {
            queue.order.remove(&slot);
            queue.by_serial.remove(&slot.1);
        }
    }

    pub fn is_crowded(&self) -> bool {
        self.queue.lock().due.len() >= MAX_LOOSE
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

    /// Notes that a file has appeared, unless it only takes the place of one that has just gone.
    pub fn note_newcomer(&self, path: &Path) {
        if !self.queue.lock().due.contains_key(&Chore::Removed(path.to_owned())) {
            let mut newcomers = self.newcomers.lock();
            if newcomers.len() >= MAX_LOOSE {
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
