//! Making up, after a crash, for the writes since the last save.

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::PathBuf;
use std::sync::Arc;

use readledger_engine::{History, Text, Version};

use crate::git::{GitError, Head};
use crate::state::{Footing, LockedFile, PathKey, Phase, Stop, Tombstone};
use crate::store::{Written, Written1, path_of};
use crate::tracker::{Daemon, Look, Need};

/// By the top of the checkout, and where HEAD was at the start and at the end.
type Routes = HashMap<(PathBuf, Head, Head), Arc<[Stop]>>;

/// Takes each journalled step again, so that its lines keep their author.
pub fn replay_writes(daemon: &Daemon) {
    let mut by_file = BTreeMap::<PathBuf, Vec<Written>>::new();
    for note in daemon.store.journal.read() {
        by_file.entry(path_of(note.path.clone())).or_default().push(note);
    }
    let last_plans: BTreeMap<PathBuf, Written> =
        daemon.store.plans.read().into_iter().map(|note| (path_of(note.path.clone()), note)).collect();
    for (path, plan) in last_plans {
        // A write that has no note of its own was made if the file is as it would have left it.
        let on_disk = daemon.disk.load(&path, daemon.config.max_file_bytes as u64);
        let on_disk = on_disk.map_or(Version::ABSENT, |opened| Version::of(opened.bytes()));
        let last_noted = by_file.get(&path).and_then(|notes| notes.last()).map(|note| note.step.result());
        let stored = || daemon.files.lock(&path).map(|file| file.history.head().version());
        if on_disk == plan.step.result() && last_noted.or_else(stored) != Some(on_disk) {
            if let Some(agent) = daemon.agents.get(&plan.agent) {
                // It has had no receipt, and cannot know what the file holds.
                let tombstone = Tombstone::unknown(agent.session.lock().last_call);
                agent.forgotten.lock().replace(&PathKey::new(&path), tombstone);
            }
            by_file.entry(path).or_default().push(plan);
        }
    }
    let mut routes = Routes::new();
    for (path, mut notes) in by_file {
        let mut file = lock(daemon, notes[0].root.clone(), path);
        notes.retain(|note| !file.history.has_step(&note.step));
        if file.phase == Phase::Unloaded {
            let nothing = Text::placeholder(Version::ABSENT).into();
            (file.history, file.phase) = (History::new(daemon.config.language(file.path()), nothing), Phase::Loaded);
        }
        for Written { agent, head, step, .. } in notes {
            if let Some(head) = &head
                && let Err(error) = follow_head_to(daemon, &mut file, head, &mut routes)
            {
                tracing::warn!("the work in {} is not counted from HEAD: {error}", file.path().display());
            }
            if file.footing.is_none() {
                let checkout = daemon.checkout(file.path()).zip(head);
                file.footing = checkout.map(|(checkout, head)| Footing { checkout, head, has_base: false });
            }
            if file.history.replay(agent.as_str().into(), step).is_none() {
                daemon.files.note_lost_work(file.path());
            }
            if let Some(agent) = daemon.agents.get(&agent) {
                let (history, ledger) = file.ledger_of(&agent);
                ledger.expect_losses(history, &agent.name);
            }
        }
        daemon.note_work(&mut file);
        look(daemon, &mut file);
    }
}

/// A step must meet the commits that came before it, or a change of branch would count as a loss of committed work.
fn follow_head_to(daemon: &Daemon, file: &mut LockedFile, to: &Head, routes: &mut Routes) -> Result<(), GitError> {
    let Some(Footing { checkout, head: from, .. }) = file.footing.as_ref().filter(|footing| footing.head != *to) else {
        return Ok(());
    };
    let stops = match routes.entry((checkout.repository.top().to_owned(), from.clone(), to.clone())) {
        Entry::Occupied(known) => known.get().clone(),
        Entry::Vacant(new) => new.insert(checkout.route_between(from, to)?).clone(),
    };
    daemon.follow_route(file, to.clone(), &stops, Need::Commits)
}

/// Makes up for the writes in the journal of store format 1, which has only the digests of some lines.
pub fn recover_digests(daemon: &Daemon) {
    let mut standing: BTreeMap<_, BTreeSet<u64>> = BTreeMap::new();
    for Written1 { agent, root, path, added, removed } in daemon.store.journal_1.read() {
        let lines = standing.entry((path, root, agent)).or_default();
        lines.retain(|line| !removed.contains(line));
        lines.extend(added);
    }
    for ((path, root, name), lines) in standing {
        let Some(agent) = daemon.agents.get(&name) else { continue };
        let mut file = lock(daemon, root, path_of(path));
        look(daemon, &mut file);
        let (history, ledger) = file.ledger_of(&agent);
        ledger.recover_digests(history, &name, &lines);
        daemon.note_work(&mut file);
        file.entry.alert_readers();
    }
}

pub(super) fn lock(daemon: &Daemon, root: Vec<u8>, path: PathBuf) -> LockedFile {
    let workspace = daemon.workspace_at(&path_of(root));
    workspace.note_use(daemon.clock.now());
    daemon.lock_file(&path, &workspace)
}

pub(super) fn look(daemon: &Daemon, file: &mut LockedFile) {
    // This look does not wait for a writer, so it always leaves the history current.
    let _ = daemon.refresh(file, Look::AsItIs);
    file.entry.alert_readers();
    daemon.mark_unsaved(file);
}
