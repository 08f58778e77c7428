//! Keeps memory and disk under their caps.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use readledger_engine::{Ledger, Work};

use super::fairness::{self, Candidate};
use crate::state::{File, LockedFile, Tombstone, Weight};
use crate::tracker::{Daemon, Raised};

/// Frees what the files that have changed can do without, and finds what they weigh.
pub fn tidy_and_weigh(daemon: &Daemon) {
    let mut crowded = Vec::new();
    for mut file in daemon.files.unsaved().iter().filter_map(|path| daemon.files.lock(path)) {
        if file.ledgers.values().any(|ledger| ledger.has_too_many_ids(&file.history)) {
            crowded.push(file.entry.clone());
        }
        file.history.tidy();
        daemon.files.weigh(&mut file);
    }
    for entry in crowded {
        shed_ids(daemon, &entry);
    }
}

fn shed_ids(daemon: &Daemon, entry: &Arc<File>) {
    let Some(file) = entry.lock() else { return };
    let mut agents = entry.readers();
    agents.retain(|agent| file.ledgers.get(&agent.name).is_some_and(|ledger| ledger.has_too_many_ids(&file.history)));
    drop(file);
    let reserved = daemon.reserve_generations(agents);
    let Some(mut file) = entry.lock() else { return };
    let raised = reserved.raise();
    for agent in entry.readers().iter().filter(|agent| raised.covers(agent)) {
        let (history, ledger) = file.ledger_of(agent);
        ledger.shed_ids(history);
        daemon.mark_ledger_unsaved(&mut file, agent);
    }
}

/// True if a cap had been passed.
pub fn keep_caps(daemon: &Daemon) -> bool {
    trim_heaviest(daemon);
    let memory = shrink(daemon, daemon.config.memory_bytes - daemon.config.kept_answer_bytes(), |weight| weight.memory);
    shrink(daemon, daemon.config.disk_bytes, |weight| weight.disk) || memory
}

/// The past of one large, busy file, such as a log, goes before the ledgers of any other.
fn trim_heaviest(daemon: &Daemon) {
    let cap = daemon.config.memory_bytes;
    if daemon.files.total().memory <= cap {
        return;
    }
    for mut file in daemon.files.all().iter().filter_map(File::lock) {
        if file.history.weight() - file.history.head().weight() > cap / 4 {
            file.history.trim(cap / 4);
            daemon.files.weigh(&mut file);
            daemon.mark_unsaved(&mut file);
        }
    }
}

/// Goes well under a cap that has been passed, so that it need not happen again soon.
fn shrink(daemon: &Daemon, cap: usize, share: fn(Weight) -> usize) -> bool {
    if share(daemon.files.total()) <= cap {
        return false;
    }
    // Dropping a file's ledgers does not free its agents' work, so the other files must make up for that.
    let mut for_work = 0;
    let candidate = |file: LockedFile| {
        let work = file.history.work().filter(|work| !work.agents().is_empty());
        for_work += work.map_or(0, |work| work.weight() + file.history.head().weight()).min(share(file.weight()));
        let (bytes, idle) = (share(file.weight()), daemon.clock.since(file.used));
        (file.entry.clone(), Candidate { bytes, idle, readers: file.ledgers.keys().cloned().collect() })
    };
    let (entries, candidates): (Vec<_>, Vec<_>) =
        daemon.files.all().iter().filter_map(File::lock).map(candidate).unzip();
    let victims =
        fairness::choose(&candidates, (cap * 3 / 4).saturating_sub(for_work)).into_iter().map(|n| entries[n].clone());
    let (victims, raised) = lock_to_drop(daemon, victims.collect());
    tracing::info!("over a cap of {cap} bytes: dropping the ledgers of {} files", victims.len());
    let (mut pared, mut has_spared) = (Vec::new(), false);
    for mut file in victims {
        let before = file.history.rev();
        daemon.release_work(&mut file, |_| false);
        if file.history.rev() != before && file.history.work().is_some() && file.history.head().is_empty() {
            // The watcher may be about to say that it was moved, and its work needs the last step to go along.
            has_spared = true;
        } else if file.history.work().is_some() {
            pare(daemon, &mut file, &raised);
            pared.push(file);
        } else {
            empty(daemon, &mut file, &raised);
        }
    }
    if has_spared {
        return true;
    }
    // What only outside processes have changed goes before any agent's work.
    for entry in daemon.files.with_work(Path::new("/")) {
        let is_over = !pared.is_empty() && share(daemon.files.total()) > cap * 7 / 8;
        let has_no_agents = |file: &LockedFile| file.history.work().is_some_and(|work| work.agents().is_empty());
        if let Some(mut file) = is_over.then(|| entry.try_lock(Duration::ZERO)).flatten().filter(has_no_agents) {
            daemon.release_work(&mut file, |_| true);
            keep_only_work(daemon, &mut file);
        }
    }
    // Work goes only if the files that have it pass the cap by themselves, and then the largest go first.
    pared.sort_by_key(|file| share(file.weight()));
    while let Some(mut file) = pared.pop().filter(|_| share(daemon.files.total()) > cap * 7 / 8) {
        // An agent that has not yet followed its work to here must still hear of what it lost.
        for agent in file.history.agents_with_work().iter().filter_map(|name| daemon.agents.get(name)) {
            daemon.resume_in(&mut file, &agent, Ledger::resume_after_move);
        }
        // The older losses go before the work that stands.
        if file.history.work().is_some_and(|work| !work.losses().is_empty()) {
            tracing::warn!(
                "over a cap of {cap} bytes: older losses in {} can no longer be restored",
                file.path().display()
            );
            file.history.shed_losses();
            daemon.note_work(&mut file);
            keep_only_work(daemon, &mut file);
            pared.insert(pared.partition_point(|other| share(other.weight()) < share(file.weight())), file);
            continue;
        }
        tracing::warn!("over a cap of {cap} bytes: the lines of {} lose their authors", file.path().display());
        daemon.give_up_following(&file);
        file.history.drop_work();
        daemon.note_work(&mut file);
        daemon.files.note_lost_work(file.path());
        for agent in file.entry.readers() {
            agent.forgotten.lock().replace(file.path(), Tombstone::unknown(agent.session.lock().last_call));
        }
        empty(daemon, &mut file, &raised);
    }
    true
}

/// Drops every ledger of some files, except those that a request is using.
pub fn drop_files(daemon: &Daemon, entries: Vec<Arc<File>>) {
    let (files, raised) = lock_to_drop(daemon, entries);
    for mut file in files {
        empty(daemon, &mut file, &raised);
    }
}

/// Locks those of some files that are free, and raises their readers' generations. No lock waits for the store.
fn lock_to_drop(daemon: &Daemon, entries: Vec<Arc<File>>) -> (Vec<LockedFile>, Raised) {
    let reserved = daemon.reserve_generations(entries.iter().flat_map(|entry| entry.readers()));
    let mut files: Vec<LockedFile> = entries.iter().filter_map(|entry| entry.try_lock(Duration::ZERO)).collect();
    let raised = reserved.raise();
    files.retain(|file| file.entry.readers().iter().all(|agent| raised.covers(agent)));
    (files, raised)
}

/// Unless it has work, the file then weighs nothing, and leaves memory and the store at the next save.
fn empty(daemon: &Daemon, file: &mut LockedFile, raised: &Raised) {
    for agent in file.entry.readers() {
        daemon.drop_ledger(file, &agent, raised);
    }
    if file.history.work().is_some() {
        keep_only_work(daemon, file);
    } else {
        daemon.files.set_weight(file, Weight::default());
    }
    daemon.mark_unsaved(file);
}

/// Drops all that ledgers know of a file. An agent with work in it keeps a blank one, through which it hears of a loss.
fn pare(daemon: &Daemon, file: &mut LockedFile, raised: &Raised) {
    let authors = file.history.work().map(Work::agents).unwrap_or_default();
    for agent in file.entry.readers() {
        if authors.contains(&agent.name) {
            // News that is waiting may not outlast this.
            let has_news = file.ledgers.get(&agent.name).is_some_and(|ledger| ledger.has_news(&file.history));
            daemon.leave_tombstone(file, &agent, !has_news);
            let (history, ledger) = file.ledger_of(&agent);
            ledger.watch_over_work(history, &agent.name);
        } else {
            daemon.drop_ledger(file, &agent, raised);
        }
    }
    keep_only_work(daemon, file);
    daemon.mark_unsaved(file);
}

fn keep_only_work(daemon: &Daemon, file: &mut LockedFile) {
    file.history.trim(0);
    file.history.tidy();
    // The next save finds its true size in the store.
    let weight = Weight { memory: file.memory(), disk: file.weight().disk.min(file.history.head().body().len()) };
    daemon.files.set_weight(file, weight);
}
