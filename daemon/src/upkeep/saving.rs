//! Between memory and the store.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use foldhash::HashMap;
use readledger_engine::{Encoding, History, Language, Ledger, Text, Time, Version};

use crate::state::{Agent, Chore, Daemon, FileRef, Look, Tracked, now};
use crate::store::{Contents, Ending, FileRow, StoredFile, Written, bytes_of, path_of};

/// How many files go in one transaction, between which an agent's first request can have the store.
const BATCH: usize = 128;
const PRIVATE_KEY: &str = "PRIVATE KEY-----";

impl Daemon {
    /// Notes the last step of a file's history, which an agent has just made.
    pub fn journal_write(&self, agent: &Agent, file: &FileRef, tracked: &Tracked) {
        // Even the digest of a short secret could be guessed.
        if !self.has_secret_name(file, tracked) {
            let (added, removed) = tracked.history.trace_of_last_step();
            let (root, path) = (bytes_of(&tracked.workspace.root).to_vec(), bytes_of(&file.path).to_vec());
            self.store.journal.append(&Written { agent: agent.name.to_string(), root, path, added, removed });
        }
    }

    pub fn is_secret(&self, file: &FileRef, tracked: &Tracked) -> bool {
        self.has_secret_name(file, tracked) || tracked.history.has_ever_held(PRIVATE_KEY)
    }

    fn has_secret_name(&self, file: &FileRef, tracked: &Tracked) -> bool {
        // A glob with a slash in it is written from the root, and `.ssh/` may lie above it.
        let names = [Some(file.path.as_path()), tracked.workspace.relative(&file.path)];
        names.into_iter().flatten().any(|name| self.config.secrets.matches(name))
    }
}

/// Saves the files that have changed, and the agents that have been active since `saved_until`.
pub fn save(daemon: &Daemon, saved_until: &mut Time) {
    daemon.store.journal.around_save(|| {
        let (began, dirty) = (now(), std::mem::take(&mut *daemon.files.dirty.lock()));
        let mut agents = daemon.agents.all();
        agents.retain(|agent| agent.mind.lock().active >= *saved_until);
        save_agents(daemon, &agents);
        *saved_until = began;
        for batch in dirty.chunks(BATCH) {
            let rows: Vec<_> =
                batch.iter().filter_map(|file| Some((file.path.as_path(), row(daemon, file)?))).collect();
            daemon.store.put_files(&rows);
        }
    });
}

pub(super) fn save_agents(daemon: &Daemon, agents: &[Arc<Agent>]) {
    let row = |agent: &Arc<Agent>| {
        (agent.name.clone(), agent.mind.lock().clone(), daemon.claims.in_force(|claim| claim.agent == agent.name))
    };
    daemon.store.put_agents(&agents.iter().map(row).collect::<Vec<_>>());
}

/// What the store should hold for a file, which may be nothing. There is no answer for an evicted file.
fn row(daemon: &Daemon, file: &FileRef) -> Option<Option<FileRow>> {
    let mut tracked = file.lock()?;
    tracked.is_dirty = false;
    if tracked.ledgers.is_empty() {
        daemon.files.evict(file, &mut tracked);
        return Some(None);
    }
    let row = (!daemon.is_secret(file, &tracked) && daemon.store.is_working()).then(|| FileRow::of(&tracked));
    // One file must not push all the others out.
    let row = row.filter(|row| row.size() <= daemon.config.disk_bytes / 2);
    // It may have changed again since this round weighed it.
    let weight = (super::eviction::weigh(&tracked), row.as_ref().map_or(0, FileRow::size));
    daemon.files.set_weight(&mut tracked, weight);
    Some(row)
}

pub fn close(daemon: &Daemon) {
    save(daemon, &mut now());
    super::eviction::keep_caps(daemon);
    // The ids of a file that is not stored must not come round again.
    let mut unsaved = BTreeSet::new();
    for tracked in daemon.files.all().iter().filter_map(FileRef::lock).filter(|tracked| tracked.weight.1 == 0) {
        unsaved.extend(tracked.ledgers.keys().cloned());
    }
    unsaved.iter().filter_map(|name| daemon.agents.get(name)).for_each(|agent| agent.mind.lock().generation.0 += 1);
    save(daemon, &mut Time::default());
    daemon.store.close();
}

/// Fills a new daemon from the store. Every file is suspect, so what changed meanwhile is in each agent's first reply.
pub fn restore(daemon: &Daemon, contents: Contents) {
    let Contents { ending, agents, files, mut versions } = contents;
    for (name, mut mind, claims) in agents {
        if ending == Ending::Crash {
            mind.forget_all();
        }
        mind.roots.iter().for_each(|(root, _)| daemon.workspaces.entry(root).note_use(mind.active));
        daemon.agents.add(Agent::new(name, mind));
        daemon.claims.add(&claims);
    }
    let mut lost = BTreeSet::new();
    for stored in files {
        let readers: Vec<String> = stored.ledgers.iter().map(|(name, _)| name.clone()).collect();
        let path = stored.path.clone();
        if restore_file(daemon, stored, &mut versions, ending).is_none() {
            tracing::warn!("the stored ledgers of {} do not fit together and are dropped", path.display());
            daemon.store.put_files(&[(&path, None)]);
            lost.extend(readers);
        }
    }
    let lost: Vec<Arc<Agent>> = lost.iter().filter_map(|name| daemon.agents.get(name)).collect();
    super::eviction::raise_generations(daemon, &lost);
    if ending == Ending::Crash {
        recover_writes(daemon);
    }
}

/// Has each agent watch over the lines that it wrote after the last save.
fn recover_writes(daemon: &Daemon) {
    let mut standing: BTreeMap<_, BTreeSet<u64>> = BTreeMap::new();
    for Written { agent, root, path, added, removed } in daemon.store.journal.read() {
        let lines = standing.entry((path, root, agent)).or_default();
        lines.retain(|line| !removed.contains(line));
        lines.extend(added);
    }
    for ((path, root, name), lines) in standing {
        let Some(agent) = daemon.agents.get(&name) else { continue };
        let workspace = daemon.workspaces.entry(&path_of(root));
        workspace.note_use(now());
        let (file, mut held) = daemon.files.lock(&path_of(path), &workspace);
        let tracked = &mut *held;
        // This look does not wait for a writer, so it always leaves the history current.
        let _ = daemon.refresh(&file, tracked, Look::Impatient);
        let saved = tracked.ledgers.remove(&agent.name);
        let mut ledger = saved.map_or_else(|| Ledger::new(&mut tracked.history), |ledger| *ledger);
        ledger.recover_writes(&mut tracked.history, &lines);
        file.remove_reader(tracked, &agent);
        file.add_reader(tracked, &agent, ledger);
        file.alert_readers();
        daemon.mark_dirty(&file, tracked);
    }
}

fn restore_file(
    daemon: &Daemon,
    stored: StoredFile,
    versions: &mut HashMap<Version, Vec<u8>>,
    ending: Ending,
) -> Option<()> {
    let fetch = |version, encoding: Encoding| {
        let decode = || Text::decode(versions.remove(&version).ok_or(())?, version, encoding).map_err(drop);
        daemon.files.version(version, decode).ok()
    };
    let mut history = History::restore(stored.history, Language::of(&stored.path), fetch)?;
    let ledgers = stored.ledgers.into_iter().filter_map(|(name, saved)| Some((daemon.agents.get(&name)?, saved)));
    let ledgers: Vec<_> =
        ledgers.map(|(agent, saved)| Some((agent, Ledger::restore(saved, &mut history)?))).collect::<Option<_>>()?;

    let workspace = daemon.workspaces.entry(&stored.root);
    workspace.note_use(stored.used);
    let (file, mut tracked) = daemon.files.lock(&stored.path, &workspace);
    (tracked.history, tracked.is_new, tracked.used, tracked.mode) = (history, false, stored.used, stored.mode);
    tracked.moves = stored.moves;
    for (agent, mut ledger) in ledgers {
        if ending == Ending::Crash {
            ledger.distrust();
        }
        file.add_reader(&mut tracked, &agent, ledger);
    }
    let weight = (super::eviction::weigh(&tracked), stored.size);
    daemon.files.set_weight(&mut tracked, weight);
    if ending == Ending::Crash || tracked.ledgers.is_empty() {
        daemon.mark_dirty(&file, &mut tracked);
    }
    daemon.inbox.schedule(Chore::File(file), Duration::ZERO);
    Some(())
}
