//! Taking an agent's ledgers along to where their files were moved.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use readledger_engine::{LastSeen, Ledger};

use super::call::AgentCall;
use super::paths::Target;
use crate::state::{File, LockedFile, PathKey, Tombstone};
use crate::tracker::{Look, Refreshed};
use crate::upkeep::save_files;

/// How long it waits for a file that another request is using.
const PATIENCE: Duration = Duration::from_millis(100);

impl AgentCall<'_> {
    /// Carries ledgers over to where their files were moved, ahead of the call: the agent may have moved them itself,
    /// and now use its ids under the new name.
    pub fn follow_moves(&self) {
        let pending: Vec<PathKey> =
            self.agent.pending.lock().iter().filter(|path| self.guard.workspace.holds(path)).cloned().collect();
        let pending: Vec<_> = pending.iter().filter_map(|path| self.daemon.files.get(path)).collect();
        pending.iter().for_each(|entry| self.daemon.look_if_left(entry));
        self.carry_departed_work();
        // The background may be looking at one that has just gone, which is worth the wait.
        let if_gone =
            |entry: &Arc<File>| self.daemon.disk.kind(&entry.path).is_none().then(|| entry.try_lock(PATIENCE))?;
        for mut file in pending.iter().filter_map(|entry| entry.try_lock(Duration::ZERO).or_else(|| if_gone(entry))) {
            let has_left = file.moved_to().is_some() || file.open_departure().is_some();
            if has_left && self.has_news(&file) && self.guard.admit(file.path()).is_some() {
                self.carry_ledger(&mut file);
            }
        }
        // If a new file has taken the old name, no ledger leads to where the work went.
        if self.agent.has_moved_work.swap(false, Ordering::Relaxed) {
            self.daemon.resume_work(&self.agent, &self.guard.workspace.root, Ledger::resume_after_move);
        }
    }

    /// No journal has a move, so it is saved before the agent can build on it.
    pub(super) fn carry_departed_work(&self) {
        if self.daemon.carry_departed_work(&self.guard.workspace.root) {
            save_files(self.daemon, &self.daemon.files.unsaved());
        }
    }

    /// Where a file that is gone is now, if it was moved. The work and the agent's ledger go with it.
    pub(super) fn carry_ledger(&self, file: &mut LockedFile) -> Option<Target> {
        self.daemon.carry_work(file);
        let to = self.guard.admit(&self.daemon.follow_move(file)?)?;
        let source = file.ledgers.get(&self.agent.name).filter(|_| *to.path != **file.path())?;
        // Waiting for a second lock out of path order could deadlock.
        let mut there = self.daemon.files.entry(&to.path, &self.guard.workspace).try_lock(PATIENCE);
        let is_known = |there: &Option<LockedFile>| {
            there.as_ref().and_then(|there| there.ledgers.get(&self.agent.name)).is_some_and(|its| its.is_acquainted())
        };
        let was_known = is_known(&there);
        self.agent.forgotten.lock().follow_move(file.path(), &to.path);
        if let Some(there) = there.as_mut().filter(|_| !was_known || source.has_news(&file.history))
            && self.daemon.refresh(there, Look::ForNews) == Refreshed::Current
        {
            // It may have just gone on, which is no loss there.
            self.daemon.carry_work(there);
            self.daemon.with_ledger(there, &self.agent, |history, ledger| {
                if !was_known {
                    ledger.inherit(history, source, &file.history);
                }
                ledger.expect_moved_losses(history, &self.agent.name);
            });
            self.agent.alert(there.path());
        }
        let mut forgotten = self.agent.forgotten.lock();
        // A ledger that could not go along is as good as dropped. Once the agent is told, that has been settled.
        if !is_known(&there) || (was_known && source.has_news(&file.history)) {
            let seen = source.last_seen().and_then(LastSeen::exact).filter(|_| !self.daemon.has_secret_name(file));
            let tombstone = Tombstone { seen, last_visit: source.last_visit(), is_told: was_known };
            forgotten.add(&PathKey::new(&to.path), tombstone);
        }
        Some(to)
    }
}
