//! Taking on agents, and letting go of them and of ledgers.
//!
//! A ledger is the only record of the ids that it issued. So whenever one is dropped its agent's generation rises: in
//! the store first, which waits for the disk and needs no lock, and then in memory, under the file's lock.

use std::collections::BTreeMap;
use std::sync::Arc;

use readledger_engine::Generation;

use super::daemon::Daemon;
use super::forgetting::{load_forgotten, to_record};
use crate::state::{Agent, Forgotten, LockedFile, Phase, Session};
use crate::store::Predecessor;

/// The next generations of some agents, which the store already has.
#[must_use]
pub struct Reserved(BTreeMap<Arc<str>, (Arc<Agent>, Generation)>);

/// Agents whose generation has risen while the files at hand were locked, so that their ledgers there may go.
pub struct Raised(BTreeMap<Arc<str>, (Arc<Agent>, Generation)>);

impl Reserved {
    /// Call it with the files locked. It leaves out an agent that has moved on to its reserved generation meanwhile.
    pub fn raise(mut self) -> Raised {
        self.0.retain(|_, (agent, next)| {
            let mut session = agent.session.lock();
            let is_unused = session.generation < *next;
            session.generation = session.generation.max(*next);
            is_unused
        });
        Raised(self.0)
    }
}

impl Raised {
    pub fn covers(&self, agent: &Agent) -> bool {
        self.0.contains_key(&agent.name)
    }
}

impl Daemon {
    pub fn reserve_generations(&self, agents: impl IntoIterator<Item = Arc<Agent>>) -> Reserved {
        let with_next = |agent: Arc<Agent>| {
            let next = Generation(agent.session.lock().generation.0 + 1);
            (agent.name.clone(), (agent, next))
        };
        let reserved = Reserved(agents.into_iter().map(with_next).collect());
        let rows: Vec<_> = reserved.0.iter().map(|(name, (_, next))| (name.clone(), *next)).collect();
        self.store.reserve_generations(&rows);
        reserved
    }

    /// Drops a ledger whose agent's generation has risen. Any other stays.
    pub fn drop_ledger(&self, file: &mut LockedFile, agent: &Arc<Agent>, raised: &Raised) {
        if raised.covers(agent) {
            self.leave_tombstone(file, agent, false);
            file.remove_ledger(agent);
            self.mark_ledger_unsaved(file, agent);
        }
    }

    /// The agent of that name, which is enrolled if it is new. Nothing if there are too many.
    pub fn admit(&self, name: &str) -> Option<Arc<Agent>> {
        if let Some(known) = self.agents.get(name) {
            return Some(known);
        }
        let _one_at_a_time = self.agents.admission.lock();
        self.save_timer.note_work();
        self.agents.get(name).or_else(|| {
            let now = self.clock.now();
            let (generation, predecessor) = self.store.enrol(name, now);
            let mut forgotten = Forgotten::default();
            match predecessor {
                Predecessor::None => {}
                Predecessor::Forgot(record) => forgotten = load_forgotten(record),
                Predecessor::Unrecorded => forgotten.lose_track(),
            }
            self.agents.add(Agent::new(name.into(), Session::new(generation, now), forgotten))
        })
    }

    /// Lets go of an agent and its ledgers, unless a request is using it.
    pub fn retire(&self, name: &Arc<str>) {
        let _no_newcomers = self.agents.admission.lock();
        let Some(agent) = self.agents.remove_unused(name) else { return };
        self.offers.withdraw_all(name);
        for mut file in agent.all_files().iter().filter_map(|path| self.files.lock(path)) {
            self.release_work(&mut file, |other| other == &**name);
            self.leave_tombstone(&file, &agent, false);
            file.remove_ledger(&agent);
            self.mark_ledger_unsaved(&mut file, &agent);
        }
        let generation = Generation(agent.session.lock().generation.0 + 1);
        let forgotten = to_record(&agent.forgotten.lock());
        self.store.retire_agent(name, generation, &forgotten);
    }

    /// Forgets a file that a panic left broken, so that it is loaded afresh.
    pub(super) fn discard(&self, mut file: LockedFile) {
        tracing::warn!("the ledgers of {} are dropped after a panic", file.path().display());
        while let readers @ [_, ..] = &file.entry.readers()[..] {
            let raised = self.reserve_generations(readers.iter().cloned()).raise();
            for agent in readers {
                self.drop_ledger(&mut file, agent, &raised);
            }
        }
        if file.history.work().is_some() {
            self.files.note_lost_work(file.path());
        }
        self.files.reset(&mut file);
        self.note_work(&mut file);
        self.mark_unsaved(&mut file);
    }

    /// Call it after catching a panic, with no file locked.
    pub fn discard_broken(&self) {
        for entry in self.files.all() {
            let file = entry.lock_in_any_phase();
            if file.phase == Phase::Broken {
                self.discard(file);
            }
        }
    }
}
