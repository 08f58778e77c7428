//! What a wipe took from files without work. Until it is asked for, that loss is only in their history.

use std::sync::Arc;

use readledger_engine::{AT_ONCE, Time};

use crate::ops::paths::{Guard, Target};
use crate::state::{File, Wipe};
use crate::tracker::{Daemon, Look};

fn wipe_at(wipes: &[Wipe], time: Time) -> Option<&Wipe> {
    wipes.iter().find(|wipe| wipe.time.0.abs_diff(time.0) <= AT_ONCE)
}

/// The files without work that one of the wipes has set to what HEAD holds. Each has that loss from here on.
pub fn bystanders(daemon: &Daemon, guard: &Guard, wipes: &[Wipe]) -> Vec<(Target, Arc<File>)> {
    let all = if wipes.is_empty() { Vec::new() } else { daemon.files.under(&guard.workspace.root) };
    let admitted = all.into_iter().filter_map(|entry| Some((guard.admit(&entry.path)?, entry)));
    admitted.filter(|(_, entry)| recall(daemon, entry, wipes).is_some()).collect()
}

/// A switch of branch is no wipe: it leaves the file unlike it was at HEAD before.
fn recall(daemon: &Daemon, entry: &Arc<File>, wipes: &[Wipe]) -> Option<()> {
    let mut file = entry.lock().filter(|file| file.history.work().is_none())?;
    if entry.watch.needs_look() {
        // One that is being written is not as HEAD has it.
        let _ = daemon.refresh(&mut file, Look::ForNews);
    }
    let wipe = wipe_at(wipes, file.history.times().next()?)?;
    let (head, changed_at) = (file.history.head().clone(), Some(file.changed_at.clone()?));
    drop(file);
    let checkout = daemon.checkout(&entry.path)?;
    let now = checkout.head().ok()?;
    let commits = [&wipe.commit, &now.commit];
    let has_head = |commit: &&Option<_>| {
        let committed = daemon.committed(&checkout, commit.as_ref(), &entry.path, head.encoding());
        committed.is_ok_and(|text| text.version() == head.version())
    };
    // A change from just before the wipe, which has been committed since, leaves the file as HEAD has it too.
    if !commits.contains(&&changed_at) || !commits.iter().all(has_head) {
        return None;
    }
    let mut file = entry.lock().filter(|file| file.history.head().version() == head.version())?;
    file.history.recall_wipe(|time| wipe_at(wipes, time).is_some());
    daemon.count_from(&mut file, checkout, now, head);
    daemon.mark_unsaved(&mut file);
    Some(())
}
