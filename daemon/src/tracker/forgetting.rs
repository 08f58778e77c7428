//! What is kept so that an agent is never left blind without knowing it.
//!
//! A ledger that is dropped leaves a [`Tombstone`]. One that a crash may take leaves a sighting in a journal, from which
//! the next start makes the tombstone.

use std::sync::Arc;

use readledger_engine::{Call, History, LastSeen, Ledger, Version};

use super::daemon::Daemon;
use crate::state::{Agent, Forgotten, LockedFile, Nameless, PathKey, Phase, Tombstone};
use crate::store::{ForgottenRecord, Sighting, bytes_of, path_of};

impl Daemon {
    /// Runs `act` on an agent's ledger, which is blank if it had none. Whatever it is shown there outlives a crash as
    /// a sighting, and the ledger is saved again.
    pub fn with_ledger<T>(
        &self,
        file: &mut LockedFile,
        agent: &Arc<Agent>,
        act: impl FnOnce(&mut History, &mut Ledger) -> T,
    ) -> T {
        self.mark_ledger_unsaved(file, agent);
        self.note_if_outrun(file, agent);
        let (history, ledger) = file.ledger_of(agent);
        let before = ledger.last_seen();
        let result = act(history, ledger);
        if let Some(seen) = ledger.last_seen().filter(|&seen| Some(seen) != before) {
            let (LastSeen::Exactly(version) | LastSeen::Before(version)) = seen;
            self.store.sightings.append(&Sighting {
                agent: agent.name.to_string(),
                path: bytes_of(file.path()).to_vec(),
                version: self.storable(file, version).map(|version| version.0),
                is_exact: seen.exact().is_some() && agent.forgotten.lock().allows(file.path(), version),
            });
        }
        result
    }

    /// A ledger that its history has left behind still brings news, but cannot tell which lines changed.
    pub fn note_if_outrun(&self, file: &LockedFile, agent: &Agent) {
        if file.ledgers.get(&agent.name).is_some_and(|ledger| ledger.is_outrun(&file.history)) {
            self.leave_tombstone(file, agent, true);
        }
    }

    /// Even the digest of a short secret could be guessed.
    fn storable(&self, file: &LockedFile, version: Version) -> Option<Version> {
        Some(version).filter(|_| !self.has_secret_name(file))
    }

    /// Notes that an agent's ledger is about to lose what it knows. `is_told` is for one that still brings news.
    pub fn leave_tombstone(&self, file: &LockedFile, agent: &Agent, is_told: bool) {
        let Some(ledger) = file.ledgers.get(&agent.name) else { return };
        let mut forgotten = agent.forgotten.lock();
        if file.phase == Phase::Broken {
            forgotten.replace(file.path(), Tombstone::unknown(Call::default()));
        } else if let Some(last_seen) = ledger.last_seen() {
            let seen = last_seen
                .exact()
                .filter(|_| !ledger.has_news(&file.history))
                .and_then(|version| self.storable(file, version));
            let tombstone = Tombstone { seen, last_visit: ledger.last_visit(), is_told };
            if ledger.has_shown_all(&file.history) {
                forgotten.replace(file.path(), tombstone);
            } else {
                forgotten.add(file.path(), tombstone);
            }
        }
    }

    /// Stores the tombstones that have changed. They must be there before the ledgers that they stand for go.
    pub fn save_tombstones(&self, agents: &[Arc<Agent>]) {
        let changed = agents.iter().filter_map(|agent| {
            let mut forgotten = agent.forgotten.lock();
            forgotten.take_unsaved().then(|| (agent.name.clone(), to_record(&forgotten)))
        });
        self.store.put_forgotten(&changed.collect::<Vec<_>>());
    }
}

const NAMELESS: [Nameless; 3] = [Nameless::None, Nameless::Untold, Nameless::Told];

pub fn to_record(forgotten: &Forgotten) -> ForgottenRecord {
    let tombstones = forgotten.tombstones().iter().map(|(path, Tombstone { seen, last_visit, is_told })| {
        (bytes_of(path).to_vec(), seen.map(|version| version.0), last_visit.0, *is_told)
    });
    let nameless = NAMELESS.iter().take_while(|&&each| each != forgotten.nameless()).count() as u8;
    ForgottenRecord { tombstones: tombstones.collect(), nameless }
}

pub fn load_forgotten(record: ForgottenRecord) -> Forgotten {
    let tombstones = record.tombstones.into_iter().map(|(path, seen, last_visit, is_told)| {
        (PathKey::new(&path_of(path)), Tombstone { seen: seen.map(Version), last_visit: Call(last_visit), is_told })
    });
    let nameless = NAMELESS.get(usize::from(record.nameless)).copied().unwrap_or(Nameless::Untold);
    Forgotten::new(tombstones.collect(), nameless)
}
