//! Keeps memory and disk under their caps, and lets go of idle agents and workspaces.
//!
//! A ledger is the only record of the ids that it issued. So whenever one is dropped its agent's generation rises,
//! on disk first, and under the file's lock.

use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::time::Duration;

use readledger_engine::Time;

use crate::state::{Agent, Chore, Daemon, FileRef, Held, MAX_AGENTS, Tracked, Workspace, now, since};

/// Past this many, the workspaces that were used longest ago expire early.
const MAX_WORKSPACES: usize = 1024;
/// What a file's entry and each of its ledgers take in the tables, beside their own weight.
const ENTRY_BYTES: (usize, usize) = (700, 80);

pub(super) fn weigh(tracked: &Tracked) -> usize {
    let ledgers: usize = tracked.ledgers.values().map(|ledger| ledger.weight() + ENTRY_BYTES.1).sum();
    ENTRY_BYTES.0 + tracked.history.weight() + ledgers
}

/// Returns how long it is until something next expires.
pub fn run(daemon: &Daemon) -> Option<Duration> {
    let dirty: Vec<FileRef> = daemon.files.dirty.lock().clone();
    for file in dirty {
        let Some(mut tracked) = file.lock() else { continue };
        let crowded = file.readers().into_iter();
        let crowded = crowded.filter(|agent| {
            tracked.ledgers.get(&agent.name).is_some_and(|ledger| ledger.has_too_many_ids(&tracked.history))
        });
        let crowded: Vec<Arc<Agent>> = crowded.collect();
        raise_generations(daemon, &crowded);
        let Tracked { ledgers, history, .. } = &mut *tracked;
        crowded
            .iter()
            .for_each(|agent| ledgers.get_mut(&agent.name).into_iter().for_each(|ledger| ledger.shed_ids(history)));
        tracked.history.tidy();
        let weight = (weigh(&tracked), tracked.weight.1);
        daemon.files.set_weight(&mut tracked, weight);
    }
    let expiry = [expire_agents(daemon), expire_workspaces(daemon)].into_iter().flatten().min();
    keep_caps(daemon);
    expiry
}

pub fn keep_caps(daemon: &Daemon) {
    trim_heaviest(daemon);
    shrink(daemon, daemon.files.memory.load(Relaxed), daemon.config.memory_bytes, |weight| weight.0);
    shrink(daemon, daemon.files.disk.load(Relaxed), daemon.config.disk_bytes, |weight| weight.1);
}

pub fn raise_generations(daemon: &Daemon, agents: &[Arc<Agent>]) {
    let raised: Vec<_> = agents.iter().map(|agent| (agent.name.clone(), agent.mind.lock().generation.0 + 1)).collect();
    daemon.store.reserve_generations(&raised);
    agents.iter().for_each(|agent| agent.mind.lock().generation.0 += 1);
}

/// The past of one large, busy file, such as a log, goes before the ledgers of any other.
fn trim_heaviest(daemon: &Daemon) {
    let cap = daemon.config.memory_bytes;
    if daemon.files.memory.load(Relaxed) <= cap {
        return;
    }
    for file in daemon.files.all() {
        let past = |tracked: &Tracked| tracked.history.weight() - tracked.history.head().weight();
        if let Some(mut tracked) = file.lock().filter(|tracked| past(tracked) > cap / 4) {
            tracked.history.trim(cap / 4);
            let weight = (weigh(&tracked), tracked.weight.1);
            daemon.files.set_weight(&mut tracked, weight);
            daemon.mark_dirty(&file, &mut tracked);
        }
    }
}

/// Goes well under the cap, from the files that were used longest ago, so that it need not happen again soon.
fn shrink(daemon: &Daemon, total: usize, cap: usize, share: fn((usize, usize)) -> usize) {
    if total <= cap {
        return;
    }
    let mut files: Vec<(Time, FileRef)> =
        daemon.files.all().into_iter().filter_map(|file| Some((file.lock()?.used, file))).collect();
    files.sort_by_key(|(used, _)| *used);
    let (mut excess, mut victims) = (total - cap * 3 / 4, Vec::new());
    // The file in use keeps its ledgers.
    files.pop();
    for (_, file) in files {
        if let Some(tracked) = file.try_lock(Duration::ZERO).filter(|tracked| excess > 0 && share(tracked.weight) > 0) {
            excess = excess.saturating_sub(share(tracked.weight));
            victims.push((file, tracked));
        }
    }
    tracing::info!("over a cap of {cap} bytes: dropping the ledgers of {} files", victims.len());
    raise_readers(daemon, &victims);
    // An agent should hear if its edit is wiped, so the latest of the written files keep a little.
    let mut room = cap / 8;
    victims.reverse();
    victims.retain_mut(|(file, tracked)| {
        let stays = pare(daemon, file, tracked) && share(tracked.weight) <= room;
        if stays {
            room -= share(tracked.weight);
        }
        !stays
    });
    evict(daemon, victims);
}

/// Cuts a file down to its head and the marks on agents' own lines. False if it has none, and so is not worth keeping.
fn pare(daemon: &Daemon, file: &FileRef, tracked: &mut Tracked) -> bool {
    for agent in file.readers() {
        match tracked.ledgers.get_mut(&agent.name).filter(|ledger| ledger.guards_work()) {
            Some(ledger) => ledger.pare(&mut tracked.history),
            None => file.remove_reader(tracked, &agent),
        }
    }
    if tracked.ledgers.is_empty() {
        return false;
    }
    tracked.history.trim(0);
    tracked.history.tidy();
    // The next save finds its true size in the store.
    let weight = (weigh(tracked), tracked.weight.1.min(tracked.history.head().body().len()));
    daemon.files.set_weight(tracked, weight);
    daemon.mark_dirty(file, tracked);
    true
}

fn raise_readers(daemon: &Daemon, files: &[(FileRef, Held)]) {
    let mut agents: Vec<Arc<Agent>> = files.iter().flat_map(|(file, _)| file.readers()).collect();
    agents.sort_by_key(Arc::as_ptr);
    agents.dedup_by_key(|agent| Arc::as_ptr(agent));
    raise_generations(daemon, &agents);
}

/// Their readers' generations must have risen first.
fn evict(daemon: &Daemon, mut victims: Vec<(FileRef, Held)>) {
    victims.iter_mut().for_each(|(file, tracked)| daemon.files.evict(file, tracked));
    let files: Vec<FileRef> = victims.into_iter().map(|(file, _)| file).collect();
    daemon.store.put_files(&files.iter().map(|file| (file.path.as_path(), None)).collect::<Vec<_>>());
}

fn expire_agents(daemon: &Daemon) -> Option<Duration> {
    let activity = |agent: Arc<Agent>| (agent.mind.lock().active, agent.name.clone());
    let mut agents: Vec<(Time, Arc<str>)> = daemon.agents.all().into_iter().map(activity).collect();
    agents.sort_unstable();
    let idle = agents.iter().take_while(|(active, _)| since(*active) >= daemon.config.agent_idle).count();
    for (_, name) in agents.drain(..idle.max(agents.len().saturating_sub(MAX_AGENTS * 3 / 4))) {
        let _no_newcomers = daemon.agents.admission.lock();
        let Some(agent) = daemon.agents.remove_unused(&name) else { continue };
        daemon.store.retire_agent(&name, agent.mind.lock().generation.0 + 1);
        for file in agent.all_files() {
            if let Some(mut tracked) = file.lock() {
                file.remove_reader(&mut tracked, &agent);
                daemon.mark_dirty(&file, &mut tracked);
            }
        }
    }
    agents.first().map(|(active, _)| daemon.config.agent_idle.saturating_sub(since(*active)))
}

fn expire_workspaces(daemon: &Daemon) -> Option<Duration> {
    let (subscribed, limit) = (daemon.feed.roots(), daemon.config.workspace_idle);
    let mut workspaces = daemon.workspaces.all();
    workspaces
        .iter()
        .filter(|workspace| subscribed.contains(&workspace.root))
        .for_each(|workspace| workspace.note_use(now()));
    workspaces.sort_by_cached_key(|workspace| workspace.used());
    let idle = workspaces.iter().take_while(|workspace| since(workspace.used()) >= limit).count();
    let expired = workspaces.drain(..idle.max(workspaces.len().saturating_sub(MAX_WORKSPACES)));
    expired.for_each(|workspace| release(daemon, &workspace));
    workspaces.first().map(|workspace| limit.saturating_sub(since(workspace.used())))
}

/// Lets go of a workspace, its watches, and the files that no agent knows through another workspace.
fn release(daemon: &Daemon, workspace: &Arc<Workspace>) {
    daemon.workspaces.remove(&workspace.root);
    daemon.agents.all().iter().for_each(|agent| agent.mind.lock().roots.retain(|(root, _)| *root != workspace.root));
    daemon.watcher.release(&workspace.root);
    let mut victims = Vec::new();
    for file in daemon.files.under(&workspace.root) {
        file.armed.store(false, SeqCst);
        let held = file.try_lock(Duration::ZERO);
        if let Some(mut tracked) = held.filter(|tracked| Arc::ptr_eq(&tracked.workspace, workspace)) {
            let roots = file.readers().into_iter().flat_map(|agent| agent.mind.lock().roots.clone());
            let mut others = roots.filter_map(|(root, _)| daemon.workspaces.get(&root));
            let Some(heir) = others.find(|other| other.holds(&file.path)) else {
                victims.push((file, tracked));
                continue;
            };
            tracked.workspace = heir;
            daemon.mark_dirty(&file, &mut tracked);
        }
        file.alert_readers();
        daemon.inbox.schedule(Chore::File(file), Duration::ZERO);
    }
    raise_readers(daemon, &victims);
    evict(daemon, victims);
}
