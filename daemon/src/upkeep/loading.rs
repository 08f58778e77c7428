//! From the store to memory.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use foldhash::HashMap;
use readledger_engine::{Call, Encoding, History, LastSeen, Ledger, StoredWork, Text, Time, Version, Work};

use super::recovery;
use crate::config::Config;
use crate::host::Host;
use crate::state::{
    Agent, Carried, Claim, Departure, Footing, Forgotten, LockedFile, Move, PathKey, Phase, Session, Task, Told,
    Tombstone, Weight, WrittenFile,
};
use crate::store::{
    AgentRow, AuthorsRecord, Contents, Ending, FileUpdate, Sighting, Store, StoredFile, WorkRecord, path_of,
};
use crate::tracker::{Daemon, load_forgotten};

/// A daemon with what the store in `state` holds. Every file is suspect, so what changed meanwhile is in each agent's
/// first reply.
pub fn load(config: Config, instance: u64, host: Host, state: &Path) -> Arc<Daemon> {
    let (store, contents) = Store::open(state, config.workspace_idle, instance);
    let Contents { ending, agents, files, mut unstored, secret_paths, authors, mut versions } = contents;
    let daemon = Daemon::new(config, instance, host, store);
    load_secret_paths(&daemon, &secret_paths);
    *daemon.wholes.lock() = daemon.store.wholes().into_iter().collect();
    for (row, forgotten) in agents {
        load_agent(&daemon, row, forgotten.map(load_forgotten).unwrap_or_default(), ending);
    }
    for stored in files {
        let readers: Vec<_> = stored.ledgers.iter().map(|(name, _)| (stored.path.clone(), name.clone())).collect();
        let path = stored.path.clone();
        if load_file(&daemon, stored, &mut versions, ending).is_none() {
            tracing::warn!("the stored ledgers of {} do not fit together and are dropped", path.display());
            unstored.extend(readers);
        }
    }
    give_up_on(&daemon, &unstored);
    for (path, record) in authors {
        load_authors(&daemon, &path, record);
    }
    if ending != Ending::Clean {
        recover_sightings(&daemon);
        recovery::recover_digests(&daemon);
        recovery::replay_writes(&daemon);
        // The replay takes ledgers past writes whose receipts may never have arrived.
        recover_sightings(&daemon);
    }
    daemon
}

/// Those that have been deleted since are dropped.
fn load_secret_paths(daemon: &Daemon, paths: &[PathBuf]) {
    let (present, gone): (Vec<&Path>, _) =
        paths.iter().map(PathBuf::as_path).partition(|path| daemon.disk.kind(path).is_some());
    for path in present {
        daemon.secret_paths.add(path);
    }
    daemon.store.put_secret_paths(&[], &gone);
}

/// Leaves tombstones for the ledgers that did not come back, by path and agent.
fn give_up_on(daemon: &Daemon, lost: &[(PathBuf, String)]) {
    let mut agents = Vec::new();
    for (path, name) in lost {
        let Some(agent) = daemon.agents.get(name) else { continue };
        let tombstone = Tombstone::unknown(agent.session.lock().last_call);
        agent.forgotten.lock().replace(&PathKey::new(path), tombstone);
        agents.push(agent);
    }
    daemon.save_tombstones(&agents);
    daemon.reserve_generations(agents).raise();
    daemon.store.put_files(&lost.iter().map(|(path, _)| (&**path, FileUpdate::Remove)).collect::<Vec<_>>());
}

/// Leaves a tombstone wherever an agent was shown a version that its stored ledger knows nothing of.
fn recover_sightings(daemon: &Daemon) {
    let mut latest = BTreeMap::new();
    for Sighting { agent, path, version, is_exact } in daemon.store.sightings.read() {
        let last_seen = if is_exact { LastSeen::Exactly } else { LastSeen::Before };
        latest.insert((agent, path_of(path)), version.map(Version).map(last_seen));
    }
    for ((name, path), sighted) in latest {
        let Some(agent) = daemon.agents.get(&name) else { continue };
        let stored = daemon.files.lock(&path).and_then(|file| file.ledgers.get(&agent.name)?.last_seen());
        if sighted.is_none() || sighted != stored {
            let (seen, last_visit) = (sighted.and_then(LastSeen::exact), agent.session.lock().last_call);
            agent.forgotten.lock().add(&PathKey::new(&path), Tombstone { seen, last_visit, is_told: false });
            if let Some(mut file) = daemon.files.lock(&path) {
                let (history, ledger) = file.ledger_of(&agent);
                ledger.expect_losses_afresh(history, &name);
            }
        }
    }
}

fn load_agent(
    daemon: &Daemon,
    AgentRow { name, generation, record }: AgentRow,
    mut forgotten: Forgotten,
    ending: Ending,
) {
    let mut session = Session {
        last_call: Call(record.last_call),
        served: record.served,
        context_from: Call(record.context_from),
        generation,
        labels: record.labels.into_iter().map(|(call, label)| (Call(call), label.into())).collect(),
        roots: record.roots.into_iter().map(|(root, branch)| (path_of(root), branch)).collect(),
        active: Time(record.active),
        told: Told::default(),
    };
    if ending != Ending::Clean {
        session.forget_all();
    }
    if ending == Ending::Unrecorded {
        forgotten.lose_track();
    }
    for (root, _) in &session.roots {
        daemon.workspace_at(root).note_use(session.active);
    }
    let claim =
        |(path, note, expires)| Claim { path: path_of(path), agent: name.clone(), note, expires: Time(expires) };
    daemon.claims.add(&record.claims.into_iter().map(claim).collect::<Vec<_>>(), daemon.clock.now());
    let mut agent = Agent::new(name, session, forgotten);
    // After a crash the ledgers have nothing to undo.
    for (call, path, moved_to, undone_by) in record.writes.into_iter().filter(|_| ending == Ending::Clean) {
        let file = WrittenFile { path: path_of(path), moved_to: moved_to.map(path_of), undone_by: undone_by.map(Call) };
        agent.writes.get_mut().note(Call(call), file);
    }
    daemon.agents.add(agent);
}

/// Nothing if its parts do not fit together.
fn load_file(
    daemon: &Daemon,
    StoredFile { path, record, used, ledgers, size }: StoredFile,
    versions: &mut HashMap<Version, Vec<u8>>,
    ending: Ending,
) -> Option<()> {
    let mut fetch = |version, encoding: Encoding| {
        let decode = || Text::decode(versions.remove(&version).ok_or(())?, version, encoding).map_err(drop);
        daemon.files.version(version, decode).ok()
    };
    let mut history = History::load(record.history, daemon.config.language(&path), &mut fetch)?;
    let ledgers = ledgers.into_iter().filter_map(|(name, saved)| Some((daemon.agents.get(&name)?, saved)));
    let ledgers: Vec<_> =
        ledgers.map(|(agent, saved)| Some((agent, Ledger::load(saved, &mut history)?))).collect::<Option<_>>()?;

    let workspace = daemon.workspace_at(&path_of(record.root));
    workspace.note_use(used);
    let mut file = daemon.files.entry(&path, &workspace).lock()?;
    (file.history, file.phase, file.used, file.mode) = (history, Phase::Loaded, used, record.mode);
    file.moves = record.moves.into_iter().map(|(time, to)| Move { time: Time(time), to: path_of(to) }).collect();
    for (agent, mut ledger) in ledgers {
        if ending != Ending::Clean {
            ledger.distrust();
        }
        file.set_ledger(&agent, ledger);
    }
    let stored = match record.work {
        WorkRecord::None => None,
        WorkRecord::SeenAt(commit) => {
            file.seen_at = Some(commit);
            None
        }
        WorkRecord::InHistory(losers) => {
            rebuild_work(daemon, &mut file, &losers);
            None
        }
        WorkRecord::Format2(work, head) => Some((StoredWork::Format2(work), head)),
        WorkRecord::Some { work, head, branches, seen_at, departure, origin, oldest_time } => {
            file.history.oldest_time = oldest_time.map(Time);
            file.departure = departure.map(|(rev, time, to)| Departure {
                rev,
                time: Time(time),
                to: path_of(to),
                work: Carried::NotYet,
                is_sought: false,
            });
            (file.branches, file.seen_at, file.origin) = (branches, seen_at, origin.map(path_of));
            Some((StoredWork::Whole(work), head))
        }
    };
    if let Some((work, head)) = stored {
        file.footing =
            daemon.checkout(&path).zip(head).map(|(checkout, head)| Footing { checkout, head, has_base: false });
        if !file.history.load_work(work, &mut fetch) {
            daemon.files.note_lost_work(file.path());
        }
    }
    daemon.note_work(&mut file);
    daemon.note_if_vanished(&file);
    let weight = Weight { memory: file.memory(), disk: size };
    daemon.files.set_weight(&mut file, weight);
    if ending != Ending::Clean || file.ledgers.is_empty() {
        daemon.mark_unsaved(&mut file);
    }
    daemon.schedule(Task::Look(file.path().clone()), Duration::ZERO);
    Some(())
}

/// Gives the lines of a secret their authors again, if it is as it was.
fn load_authors(daemon: &Daemon, path: &Path, AuthorsRecord { root, head, authorship }: AuthorsRecord) {
    let mut file = recovery::lock(daemon, root, path.to_owned());
    recovery::look(daemon, &mut file);
    let footing = daemon.checkout(path).and_then(|checkout| {
        let base = daemon.committed(&checkout, head.commit.as_ref(), path, file.history.head().encoding()).ok()?;
        let fits = file.history.load_work(StoredWork::Secret(authorship, base), &mut |_, _| None);
        fits.then_some(Footing { checkout, head, has_base: true })
    });
    if footing.is_none() {
        daemon.files.note_lost_work(file.path());
    }
    file.footing = footing;
    daemon.note_work(&mut file);
    for agent in
        file.history.work().map(Work::agents).unwrap_or_default().iter().filter_map(|name| daemon.agents.get(name))
    {
        let (history, ledger) = file.ledger_of(&agent);
        ledger.resume(history, &agent.name);
    }
}

/// Gives a file that was stored without work the work that its history shows, and its agents their calls.
fn rebuild_work(daemon: &Daemon, file: &mut LockedFile, losers: &[String]) {
    file.history.rebuild_work();
    // A line that went may have been committed first. It is lost only to an agent that was told so, or has yet to hear.
    let with_news = file.ledgers.iter().filter(|(_, ledger)| ledger.has_news(&file.history));
    let with_news: BTreeSet<Arc<str>> = with_news.map(|(name, _)| name.clone()).collect();
    file.history.release_work(|name| !with_news.contains(name) && !losers.iter().any(|loser| loser == name));
    for (name, ledger) in &file.ledgers {
        let Some(agent) = daemon.agents.get(name) else { continue };
        for (call, undone_by) in ledger.writes() {
            let is_last = ledger.last_write() == Some((call, undone_by));
            let moved_to = file.moved_to().filter(|_| is_last).map(Path::to_owned);
            agent.writes.lock().note(call, WrittenFile { path: file.path().to_path_buf(), moved_to, undone_by });
        }
    }
    daemon.mark_unsaved(file);
}
