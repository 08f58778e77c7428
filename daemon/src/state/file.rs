//! One file that some ledger speaks of, and its lock.

use std::ops::{Deref, DerefMut};
use std::path::Path;
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::{ArcMutexGuard, Mutex, RawMutex};
use readledger_engine::{History, Ledger};

use super::agents::Agent;
use super::path_key::PathKey;
use super::tracked::{Phase, Tracked};
use super::watch_status::WatchStatus;
use super::workspaces::Workspace;

#[derive(Debug)]
pub struct File {
    pub path: PathKey,
    pub watch: WatchStatus,
    /// Those with a ledger. It is apart from the ledgers so that the watcher never waits for a commit.
    readers: Mutex<Vec<Weak<Agent>>>,
    tracked: Arc<Mutex<Tracked>>,
}

impl File {
    pub(super) fn new(path: &Path, workspace: Arc<Workspace>) -> Self {
        let tracked = Arc::new(Mutex::new(Tracked::new(path, workspace)));
        Self { path: PathKey::new(path), watch: WatchStatus::default(), readers: Mutex::default(), tracked }
    }

    /// Nothing if it is evicted or broken.
    pub fn lock(self: &Arc<Self>) -> Option<LockedFile> {
        Some(self.lock_in_any_phase()).filter(LockedFile::is_usable)
    }

    /// Nothing also if it stays busy.
    pub fn try_lock(self: &Arc<Self>, patience: Duration) -> Option<LockedFile> {
        let tracked = self.tracked.try_lock_arc_for(patience)?;
        Some(LockedFile::new(self, tracked)).filter(LockedFile::is_usable)
    }

    pub fn lock_in_any_phase(self: &Arc<Self>) -> LockedFile {
        LockedFile::new(self, self.tracked.lock_arc())
    }

    pub fn readers(&self) -> Vec<Arc<Agent>> {
        self.readers.lock().iter().filter_map(Weak::upgrade).collect()
    }

    /// Makes each of its readers look at it in their next request.
    pub fn alert_readers(&self) {
        for agent in self.readers() {
            agent.alert(&self.path);
        }
    }
}

/// A file with its lock held. A panic meanwhile leaves it [broken](Phase::Broken).
pub struct LockedFile {
    pub entry: Arc<File>,
    tracked: ArcMutexGuard<RawMutex, Tracked>,
    /// A lock that is taken to clean up after a panic is not at fault for it.
    taken_in_panic: bool,
}

impl LockedFile {
    fn new(entry: &Arc<File>, tracked: ArcMutexGuard<RawMutex, Tracked>) -> Self {
        Self { entry: entry.clone(), tracked, taken_in_panic: std::thread::panicking() }
    }

    pub fn path(&self) -> &PathKey {
        &self.entry.path
    }

    fn is_usable(&self) -> bool {
        matches!(self.phase, Phase::Unloaded | Phase::Loaded)
    }

    /// An agent's ledger, which is blank if it had none, with the history that it refers to.
    pub fn ledger_of(&mut self, agent: &Arc<Agent>) -> (&mut History, &mut Ledger) {
        if !self.ledgers.contains_key(&agent.name) {
            let ledger = Ledger::new(&mut self.history);
            self.set_ledger(agent, ledger);
        }
        self.ledger_mut(&agent.name).expect("it was just added")
    }

    /// Gives an agent a ledger, in place of any that it had.
    pub fn set_ledger(&mut self, agent: &Arc<Agent>, ledger: Ledger) {
        self.remove_ledger(agent);
        self.ledgers.insert(agent.name.clone(), Box::new(ledger));
        self.entry.readers.lock().push(Arc::downgrade(agent));
        agent.files.lock().insert(self.path().clone());
        // A signal may have come between the read and now.
        if self.entry.watch.needs_look() {
            agent.alert(self.path());
        }
    }

    pub fn remove_ledger(&mut self, agent: &Arc<Agent>) -> Option<Box<Ledger>> {
        self.entry.readers.lock().retain(|reader| reader.as_ptr() != Arc::as_ptr(agent));
        agent.drop_file(self.path());
        self.ledgers.remove(&agent.name)
    }
}

impl Deref for LockedFile {
    type Target = Tracked;

    fn deref(&self) -> &Tracked {
        &self.tracked
    }
}

impl DerefMut for LockedFile {
    fn deref_mut(&mut self) -> &mut Tracked {
        &mut self.tracked
    }
}

impl Drop for LockedFile {
    fn drop(&mut self) {
        if std::thread::panicking() && !self.taken_in_panic && self.is_usable() {
            self.phase = Phase::Broken;
        }
    }
}
