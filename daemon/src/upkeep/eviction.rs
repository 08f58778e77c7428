//! Keeps memory and disk under their caps, and lets go of idle agents and workspaces.
//!
//! A ledger is the only record of the ids that it issued. So whenever one is dropped its agent's generation rises,
//! on disk first, and under the file's lock.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use readledger_engine::Time;

use crate::state::{Agent, Daemon, FileRef, Held, MAX_AGENTS, Tracked, since};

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
        let crowded =
            crowded.filter(|agent| tracked.ledgers.get(&agent.name).is_some_and(|ledger| ledger.has_too_many_ids()));
        let crowded: Vec<Arc<Agent>> = crowded.collect();
        raise_generations(daemon, &crowded);
        crowded
            .iter()
            .for_each(|agent| tracked.ledgers.get_mut(&agent.name).into_iter().for_each(|ledger| ledger.shed_ids()));
        tracked.history.tidy();
        let weight = (weigh(&tracked), tracked.weight.1);
        daemon.files.set_weight(&mut tracked, weight);
    }
    let expiry = [expire_agents(daemon), expire_workspaces(daemon)].into_iter().flatten().min();
    shrink(daemon, daemon.files.memory.load(Relaxed), daemon.config.memory_bytes, |weight| weight.0);
    expiry
}

pub fn keep_disk_cap(daemon: &Daemon) {
    shrink(daemon, daemon.files.disk.load(Relaxed), daemon.config.disk_bytes, |weight| weight.1);
}

pub fn raise_generations(daemon: &Daemon, agents: &[Arc<Agent>]) {
    let raised: Vec<_> = agents.iter().map(|agent| (agent.name.clone(), agent.mind.lock().generation.0 + 1)).collect();
    daemon.store.reserve_generations(&raised);
    agents.iter().for_each(|agent| agent.mind.lock().generation.0 += 1);
}

/// Goes well under the cap, from the files that were used longest ago, so that it need not happen again soon.
fn shrink(daemon: &Daemon, total: usize, cap: usize, share: fn((usize, usize)) -> usize) {
    if total <= cap {
        return;
    }
    let mut files: Vec<(Time, FileRef)> =
        daemon.files.all().into_iter().filter_map(|file| Some((file.lock()?.used, file))).collect();
    files.sort_by_key(|(used, _)| *used);
    let (mut excess, mut victims, newest) = (total - cap * 3 / 4, Vec::new(), files.pop());
    for (_, file) in files {
        if let Some(tracked) = file.try_lock(Duration::ZERO).filter(|tracked| excess > 0 && share(tracked.weight) > 0) {
            excess = excess.saturating_sub(share(tracked.weight));
            victims.push((file, tracked));
        }
    }
    tracing::info!("over a cap of {cap} bytes: dropping the ledgers of {} files", victims.len());
    evict(daemon, victims);
    // The file in use keeps its ledgers, and gives up what it must of its past.
    if let Some((file, mut tracked)) =
        newest.filter(|_| excess > 0).and_then(|(_, file)| Some((file.clone(), file.lock()?)))
    {
        tracked.history.trim(cap / 2);
        let weight = (weigh(&tracked), tracked.weight.1);
        if weight != tracked.weight {
            daemon.files.set_weight(&mut tracked, weight);
            daemon.mark_dirty(&file, &mut tracked);
        }
    }
}

fn evict(daemon: &Daemon, mut victims: Vec<(FileRef, Held)>) {
    let mut agents: Vec<Arc<Agent>> = victims.iter().flat_map(|(file, _)| file.readers()).collect();
    agents.sort_by_key(Arc::as_ptr);
    agents.dedup_by_key(|agent| Arc::as_ptr(agent));
    raise_generations(daemon, &agents);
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
    let left = daemon.workspaces.all().into_iter().filter_map(|workspace| {
        if subscribed.contains(&workspace.root) {
            workspace.note_use(crate::state::now());
        }
        if let Some(left) = limit.checked_sub(since(workspace.used())) {
            return Some(left);
        }
        daemon.workspaces.remove(&workspace.root);
        let files = daemon.files.under(&workspace.root).into_iter();
        let held = files.filter_map(|file| Some((file.clone(), file.try_lock(Duration::ZERO)?)));
        evict(daemon, held.filter(|(_, tracked)| Arc::ptr_eq(&tracked.workspace, &workspace)).collect());
        daemon
            .agents
            .all()
            .iter()
            .for_each(|agent| agent.mind.lock().roots.retain(|(root, _)| *root != workspace.root));
        daemon.watcher.release(&workspace.root);
        None
    });
    left.min()
}
