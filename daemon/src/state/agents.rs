//! Agents: what each still has in context, and which of its files may have news.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use foldhash::{HashMap, HashSet};
use parking_lot::{Mutex, RwLock};
use readledger_engine::{Call, Generation, Moment, Reader, Time};

use super::FileRef;

/// The most agents at once. Well before that, the longest idle are expired.
pub const MAX_AGENTS: usize = 4096;
/// The most call ids remembered for one agent. What older calls showed counts as forgotten, since they no longer can be.
const MAX_LABELS: usize = 4096;

/// An agent's own state, apart from its ledgers.
#[derive(Clone, Debug)]
pub struct Mind {
    pub last_call: Call,
    /// Bytes sent to it and by it.
    pub served: u64,
    pub context_from: Call,
    pub generation: Generation,
    /// The harness's ids for its calls, oldest first.
    pub labels: VecDeque<(Call, Box<str>)>,
    /// The roots that it has worked in, and the branch that it last knew each to be on.
    pub roots: Vec<(PathBuf, Option<String>)>,
    pub active: Time,
}

impl Mind {
    pub fn new(generation: Generation) -> Self {
        let (last_call, context_from, active) = (Call(0), Call(1), super::now());
        Self { last_call, served: 0, context_from, generation, labels: VecDeque::new(), roots: Vec::new(), active }
    }

    /// The moment of its latest call.
    pub fn moment(&self) -> Moment {
        Moment { call: self.last_call, served: (self.served >> 10) as u32 }
    }

    pub fn begin_call(&mut self, label: Option<&str>) -> Moment {
        self.last_call.0 += 1;
        self.labels.extend(label.map(|label| (self.last_call, label.into())));
        if self.labels.len() > MAX_LABELS
            && let Some((call, _)) = self.labels.pop_front()
        {
            self.context_from = self.context_from.max(Call(call.0 + 1));
        }
        self.moment()
    }

    pub fn forget_all(&mut self) {
        self.context_from = Call(self.last_call.0 + 1);
        self.labels.clear();
    }

    pub fn label(&self, call: Call) -> Option<String> {
        let found = self.labels.binary_search_by_key(&call, |(call, _)| *call).ok()?;
        Some(self.labels[found].1.to_string())
    }

    /// Notes that it works in `root`, and returns the branch that it last knew there.
    pub fn branch_in(&mut self, root: &Path, first: impl FnOnce() -> Option<String>) -> &mut Option<String> {
        let known = self.roots.iter().position(|(known, _)| known.as_os_str() == root.as_os_str());
        let index = known.unwrap_or_else(|| {
            self.roots.push((root.to_owned(), first()));
            self.roots.len() - 1
        });
        &mut self.roots[index].1
    }
}

#[derive(Debug)]
pub struct Agent {
    pub name: Arc<str>,
    pub mind: Mutex<Mind>,
    /// The files for which it has a ledger.
    pub files: Mutex<HashSet<FileRef>>,
    /// Those that may have changed since it last heard of them.
    pub pending: Mutex<HashSet<FileRef>>,
    /// Those that it has written.
    pub written: Mutex<HashSet<FileRef>>,
    /// When all its files were last checked against the disk.
    pub swept: Mutex<Instant>,
}

impl Agent {
    pub fn new(name: Arc<str>, mind: Mind) -> Self {
        let (files, pending, written) = Default::default();
        Self { name, mind: Mutex::new(mind), files, pending, written, swept: Mutex::new(Instant::now()) }
    }

    /// Take it under the file's lock, so that its generation is never older than the file's last eviction.
    /// `context_kib` is nothing for an anonymous agent.
    pub fn reader(&self, now: Option<Moment>, context_kib: Option<u32>) -> Reader {
        let mind = self.mind.lock();
        let now = now.unwrap_or(mind.moment());
        let dedup_from = context_kib.map(|kib| (now.served + 1).saturating_sub(kib));
        Reader {
            name: self.name.clone(),
            now,
            context_from: mind.context_from,
            dedup_from,
            generation: mind.generation,
        }
    }

    pub fn all_files(&self) -> Vec<FileRef> {
        self.files.lock().iter().cloned().collect()
    }

    pub fn drop_file(&self, file: &FileRef) {
        for set in [&self.files, &self.pending, &self.written] {
            set.lock().remove(file);
        }
    }
}

#[derive(Default)]
pub struct Agents {
    table: RwLock<HashMap<Arc<str>, Arc<Agent>>>,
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
        (Arc::strong_count(agents.get(name)?) == 1).then(|| agents.remove(name))?
    }

    pub fn all(&self) -> Vec<Arc<Agent>> {
        self.table.read().values().cloned().collect()
    }
}
