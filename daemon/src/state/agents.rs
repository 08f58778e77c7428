//! Agents, and which files each has to do with.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use parking_lot::{Mutex, RwLock};
use readledger_engine::{Call, Moment, Reader};
use readledger_proto::request::EditItem;

use super::checkouts::KnownHead;
use super::forgotten::Forgotten;
use super::path_key::PathKey;
use super::session::Session;
use super::sweep::Sweep;
use super::writes::Writes;
use crate::git::CommitId;

/// The most agents at once. Well before that, the longest idle are expired.
pub const MAX_AGENTS: usize = 4096;

#[derive(Debug)]
pub struct Agent {
    pub name: Arc<str>,
    pub session: Mutex<Session>,
    /// The files for which it has a ledger.
    pub files: Mutex<BTreeSet<PathKey>>,
    /// Those that may have changed since it last heard of them.
    pub pending: Mutex<BTreeSet<PathKey>>,
    pub writes: Mutex<Writes>,
    /// By workspace. It is not stored, so a move of HEAD while no daemon runs is not told.
    pub heads: Mutex<BTreeMap<PathBuf, KnownHead>>,
    /// The files in which HEAD has taken work of its own since it last heard of HEAD, each with the commit that did.
    pub committed: Mutex<BTreeMap<PathBuf, CommitId>>,
    /// Work of its own has gone along with a moved file since its last call.
    pub has_moved_work: AtomicBool,
    pub forgotten: Mutex<Forgotten>,
    pub sweep: Mutex<Sweep>,
    pub presence: Mutex<Presence>,
    pub refused_batch: Mutex<Option<RefusedBatch>>,
}

/// An agent's last edit, if that was a batch of which only some items failed. It is not stored.
#[derive(Clone, Debug)]
pub struct RefusedBatch {
    pub root: PathBuf,
    pub refused_in: Call,
    /// Its items, with a gap for each that failed.
    pub slots: Vec<Option<EditItem>>,
}

/// What an agent's harness has reported of its comings and goings. It is not stored.
#[derive(Debug, Default)]
pub struct Presence {
    /// How many turns it has ended.
    pub turn: u32,
    /// Its conversation is closed, and it has made no call since.
    pub has_left: bool,
    /// It has ended a turn, and made no call since.
    pub is_resting: bool,
}

impl Presence {
    pub fn note_call(&mut self) {
        (self.has_left, self.is_resting) = (false, false);
    }
}

impl Agent {
    pub fn new(name: Arc<str>, session: Session, forgotten: Forgotten) -> Self {
        Self {
            name,
            sweep: Mutex::new(Sweep::new(session.active)),
            session: Mutex::new(session),
            files: Mutex::default(),
            pending: Mutex::default(),
            writes: Mutex::default(),
            heads: Mutex::default(),
            committed: Mutex::default(),
            has_moved_work: AtomicBool::new(false),
            forgotten: Mutex::new(forgotten),
            presence: Mutex::default(),
            refused_batch: Mutex::default(),
        }
    }

    /// Take it under the file's lock, so that its generation is never older than the file's last eviction.
    /// `context_kib` is nothing for an agent that gets no short answers.
    pub fn reader(&self, now: Option<Moment>, context_kib: Option<u32>) -> Reader {
        let session = self.session.lock();
        let now = now.unwrap_or(session.moment());
        let dedup_from = context_kib.map(|kib| (now.served + 1).saturating_sub(kib));
        Reader {
            name: self.name.clone(),
            now,
            context_from: session.context_from,
            dedup_from,
            generation: session.generation,
        }
    }

    pub fn all_files(&self) -> Vec<PathKey> {
        self.files.lock().iter().cloned().collect()
    }

    /// Makes it look at a file in its next request.
    pub fn alert(&self, path: &PathKey) {
        self.pending.lock().insert(path.clone());
    }

    pub(super) fn drop_file(&self, path: &PathKey) {
        for set in [&self.files, &self.pending] {
            set.lock().remove(path);
        }
    }
}

#[derive(Default)]
pub struct Agents {
    table: RwLock<BTreeMap<Arc<str>, Arc<Agent>>>,
    /// Held while an agent comes or goes, so that one who returns finds nothing of its earlier self. Take it before
    /// any file's lock.
    pub admission: Mutex<()>,
}

impl Agents {
    pub fn get(&self, name: &str) -> Option<Arc<Agent>> {
        self.table.read().get(name).cloned()
    }

    /// The agent of that name that is now in the table, unless the table is full.
    pub fn add(&self, agent: Agent) -> Option<Arc<Agent>> {
        let mut agents = self.table.write();
        let has_room = agents.len() < MAX_AGENTS || agents.contains_key(&agent.name);
        has_room.then(|| agents.entry(agent.name.clone()).or_insert_with(|| Arc::new(agent)).clone())
    }

    /// Takes an agent out of the table, unless a request is using it.
    pub fn remove_unused(&self, name: &str) -> Option<Arc<Agent>> {
        let mut agents = self.table.write();
        if Arc::strong_count(agents.get(name)?) > 1 {
            return None;
        }
        agents.remove(name)
    }

    /// In order of name.
    pub fn all(&self) -> Vec<Arc<Agent>> {
        self.table.read().values().cloned().collect()
    }
}
