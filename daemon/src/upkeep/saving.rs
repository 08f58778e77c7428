//! From memory to the store.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use readledger_engine::Time;

use super::eviction;
use crate::state::{Agent, File, LockedFile, PathKey, Unsaved, Weight, WrittenFile};
use crate::store::{AgentRecord, AgentRow, AuthorsRecord, FileRecord, FileUpdate, Store, WorkRecord, bytes_of};
use crate::tracker::{Daemon, Need, to_record};

/// How many files go in one transaction, between which an agent's first request can have the store.
const BATCH: usize = 128;

#[derive(Default)]
pub struct Saver {
    /// Agents that have been idle since before this are in the store as they are.
    saved_until: Time,
}

impl Saver {
    /// Saves what has changed.
    pub fn save(&mut self, daemon: &Daemon) {
        let Store { journal, plans, journal_1, sightings, .. } = &daemon.store;
        let is_new = daemon.store.start_again();
        if is_new {
            self.mark_all_unsaved(daemon);
        }
        journal.around_save(|| plans.around_save(|| sightings.around_save(|| self.save_changes(daemon))));
        journal_1.discard();
        if is_new {
            daemon.store.note_complete();
        }
        if daemon.store.may_recover() {
            daemon.save_timer.note_work();
        }
    }

    fn mark_all_unsaved(&mut self, daemon: &Daemon) {
        self.saved_until = Time::default();
        daemon.secret_paths.mark_all_unsaved();
        daemon.wholes.lock().mark_all_unsaved();
        for agent in daemon.agents.all() {
            daemon.store.enrol(&agent.name, daemon.clock.now());
            daemon.store.put_forgotten(&[(agent.name.clone(), to_record(&agent.forgotten.lock()))]);
        }
        for mut file in daemon.files.all().iter().filter_map(File::lock) {
            daemon.mark_unsaved(&mut file);
        }
    }

    fn save_changes(&mut self, daemon: &Daemon) {
        let (began, unsaved) = (daemon.clock.now(), daemon.files.unsaved());
        let mut agents = daemon.agents.all();
        daemon.save_tombstones(&agents);
        agents.retain(|agent| agent.session.lock().active >= self.saved_until);
        daemon.store.put_agents(&agents.iter().map(|agent| agent_row(daemon, agent)).collect::<Vec<_>>());
        self.saved_until = began;
        let secrets = daemon.secret_paths.take_unsaved();
        daemon.store.put_secret_paths(&secrets.iter().map(|path| &**path).collect::<Vec<_>>(), &[]);
        save_files(daemon, &unsaved);
        save_wholes(daemon);
    }
}

/// Saves the work at some paths now, be it of lines or of whole files.
pub fn save_work<'a>(daemon: &Daemon, paths: impl IntoIterator<Item = &'a PathBuf>) {
    save_files(daemon, &paths.into_iter().map(|path| PathKey::new(path)).collect::<Vec<_>>());
    save_wholes(daemon);
}

/// A secret is stored without its bytes.
fn save_wholes(daemon: &Daemon) {
    let _in_order = daemon.store.saving.lock();
    let mut updates = daemon.wholes.lock().take_unsaved();
    for (path, whole) in &mut updates {
        let workspaces = daemon.workspaces.around(path);
        if let Some(whole) = whole.as_mut().filter(|_| workspaces.iter().any(|it| daemon.is_secret_path(path, it))) {
            whole.now.bytes = None;
            whole.lost.iter_mut().for_each(|lost| lost.made.bytes = None);
        }
    }
    daemon.store.put_wholes(&updates);
}

/// Saves some files now. A change to their work that no journal has must not be acknowledged before.
pub fn save_files(daemon: &Daemon, paths: &[PathKey]) {
    for paths in paths.chunks(BATCH) {
        // A secret's authors are stored against HEAD, since no base of its own can be.
        let has_secret_work = |entry: &Arc<File>| {
            entry.lock().is_some_and(|file| {
                file.footing.as_ref().is_some_and(|footing| !footing.has_base) && daemon.is_secret(&file)
            })
        };
        let secrets: Vec<_> = paths.iter().filter_map(|path| daemon.files.get(path)).filter(has_secret_work).collect();
        daemon.fetch_bases(&secrets, Need::Base);
        for mut file in secrets.iter().filter_map(File::lock) {
            daemon.try_to_follow_head(&mut file, Need::Base);
        }
        let _in_order = daemon.store.saving.lock();
        Batch { daemon, paths }.save();
    }
}

fn agent_row(daemon: &Daemon, agent: &Agent) -> AgentRow {
    let claims = daemon.claims.in_force(daemon.clock.now(), |claim| claim.agent == agent.name);
    let mut writes = Vec::new();
    for write in &agent.writes.lock().0 {
        writes.extend(write.files.iter().map(|WrittenFile { path, moved_to, undone_by }| {
            let moved_to = moved_to.as_deref().map(|to| bytes_of(to).to_vec());
            (write.call.0, bytes_of(path).to_vec(), moved_to, undone_by.map(|call| call.0))
        }));
    }
    let session = agent.session.lock();
    let record = AgentRecord {
        last_call: session.last_call.0,
        served: session.served,
        context_from: session.context_from.0,
        labels: session.labels.iter().map(|(call, label)| (call.0, label.to_string())).collect(),
        roots: session.roots.iter().map(|(root, branch)| (bytes_of(root).to_vec(), branch.clone())).collect(),
        active: session.active.0,
        claims: claims.into_iter().map(|claim| (bytes_of(&claim.path).to_vec(), claim.note, claim.expires.0)).collect(),
        writes,
    };
    AgentRow { name: agent.name.clone(), generation: session.generation, record }
}

/// Files that are saved in one transaction.
struct Batch<'a> {
    daemon: &'a Daemon,
    paths: &'a [PathKey],
}

impl Batch<'_> {
    fn save(self) {
        let files = &self.daemon.files;
        let updates = self.paths.iter().filter_map(|path| Some((&**path, update(self.daemon, files.lock(path)?))));
        let updates: Vec<_> = updates.collect();
        let sizes = self.daemon.store.put_files(&updates).unwrap_or_else(|| vec![0; updates.len()]);
        for ((path, _), disk) in updates.iter().zip(sizes) {
            if let Some(mut file) = files.lock(path) {
                let weight = Weight { disk, ..file.weight() };
                files.set_weight(&mut file, weight);
                if disk > 0 && !file.has_unsaved_history() {
                    file.journalled = Some(file.history.head().version());
                }
            }
        }
    }
}

impl Drop for Batch<'_> {
    /// A panic over one file must not leave the others counted as saved.
    fn drop(&mut self) {
        if std::thread::panicking() {
            for entry in self.paths.iter().filter_map(|path| self.daemon.files.get(path)) {
                if let Some(mut file) = entry.lock() {
                    self.daemon.mark_unsaved(&mut file);
                }
            }
        }
    }
}

/// What brings the store up to date for a file. One that has neither ledgers nor work also leaves memory.
fn update(daemon: &Daemon, mut file: LockedFile) -> FileUpdate {
    let unsaved = daemon.files.take_unsaved(&mut file);
    if file.ledgers.is_empty() && file.history.work().is_none() {
        if daemon.commands.concern(file.path()) {
            // A later round lets go of it.
            daemon.files.mark_unsaved(&mut file, None);
            return FileUpdate::Remove;
        }
        daemon.files.remove(file);
        return FileUpdate::Remove;
    }
    if unsaved == Unsaved::Everything {
        // Until this save is done, a note that builds on it could not be replayed.
        file.journalled = None;
    }
    // It may have changed again since this round weighed it.
    daemon.files.weigh(&mut file);
    let (history, used) = (&file.history, file.used);
    if let Unsaved::Ledgers(names) = unsaved
        && is_stored(&file)
        && !daemon.has_secret_name(&file)
    {
        let saved = |name: Arc<str>| (name.clone(), file.ledgers.get(&name).map(|ledger| ledger.save(history)));
        return FileUpdate::Ledgers { used, ledgers: names.into_iter().map(saved).collect() };
    }
    // One file must not push all the others out.
    let is_too_large = history.weight() > daemon.config.disk_bytes / 2;
    if is_too_large || !daemon.store.is_working() || daemon.is_secret(&file) {
        let readers = file.ledgers.iter().filter(|(_, ledger)| ledger.is_acquainted());
        let with_agents = history.work().filter(|work| !work.agents().is_empty());
        let authors = with_agents.zip(file.footing.as_ref()).map(|(work, footing)| AuthorsRecord {
            root: bytes_of(&file.workspace.root).to_vec(),
            head: footing.head.clone(),
            authorship: work.authorship(),
        });
        return FileUpdate::Unstored(readers.map(|(name, _)| name.clone()).collect(), authors.map(Box::new));
    }
    let (saved_history, mut versions) = history.save();
    let departure = file.open_departure();
    let work = match history.work() {
        Some(work) => WorkRecord::Some {
            work: work.save(&mut versions),
            head: file.footing.as_ref().map(|footing| footing.head.clone()),
            branches: file.branches.clone(),
            seen_at: file.seen_at.clone(),
            oldest_time: history.oldest_time.map(|time| time.0),
            origin: file.origin.as_deref().map(|path| bytes_of(path).to_vec()),
            departure: departure.map(|it| (it.rev, it.time.0, bytes_of(&it.to).to_vec())),
        },
        None => file.seen_at.clone().map_or(WorkRecord::None, WorkRecord::SeenAt),
    };
    let record = FileRecord {
        root: bytes_of(&file.workspace.root).to_vec(),
        mode: file.mode,
        moves: file.moves.iter().map(|step| (step.time.0, bytes_of(&step.to).to_vec())).collect(),
        history: saved_history,
        work,
    };
    let ledgers = file.ledgers.iter().map(|(name, ledger)| (name.clone(), ledger.save(history))).collect();
    FileUpdate::Replace { record: Box::new(record), versions, used, ledgers }
}

fn is_stored(file: &LockedFile) -> bool {
    file.weight().disk > 0
}

/// Saves everything, and marks the store as complete.
pub fn close(daemon: &Daemon) {
    // Only the watcher knows where a file has just been moved.
    daemon.watch.drain();
    daemon.carry_all_work(Path::new("/"));
    Saver::default().save(daemon);
    eviction::keep_caps(daemon);
    // The ids of a file that is not stored must not come round again.
    let mut unstored = daemon.files.all();
    unstored.retain(|entry| entry.lock().is_some_and(|file| !is_stored(&file)));
    eviction::drop_files(daemon, unstored);
    Saver::default().save(daemon);
    daemon.store.close();
}
