//! The outside changes that a wipe took from files without work. They have no weave, only their history.

use std::sync::Arc;
use std::time::Duration;

use readledger_engine::{Rework, Time};

use super::scope;
use crate::git::GitError;
use crate::ops::Refusable;
use crate::ops::paths::{Guard, Target};
use crate::state::{File, LockedFile, Wipe};
use crate::tracker::Daemon;

/// Files that change within this long of each other were changed by one command.
const AT_ONCE: Duration = Duration::from_secs(2);

/// The wipes from which some work is still lost.
pub fn open_wipes(daemon: &Daemon, files: &[(Target, Arc<File>)]) -> Refusable<Vec<Wipe>> {
    let mut wipes = Vec::new();
    for (_, entry) in files {
        let Some(file) = scope::open(daemon, entry)? else { continue };
        let is_open = file.history.work().is_some_and(|work| work.shares().iter().any(|share| share.overwritten > 0));
        wipes.extend(file.wipe.clone().filter(|_| is_open));
    }
    Ok(wipes)
}

fn wipe_at(wipes: &[Wipe], time: Time) -> Option<&Wipe> {
    wipes.iter().find(|wipe| u128::from(wipe.time.0.abs_diff(time.0)) <= AT_ONCE.as_millis())
}

/// The files without work that may have been changed by one of the wipes.
pub fn bystanders(daemon: &Daemon, guard: &Guard, wipes: &[Wipe]) -> Vec<(Target, Arc<File>)> {
    let may_be_wiped = |entry: &Arc<File>| {
        let changed = entry.lock().filter(|file| file.history.work().is_none()).map(|file| file.history.times().next());
        changed.is_some_and(|time| entry.watch.needs_look() || time.is_some_and(|time| wipe_at(wipes, time).is_some()))
    };
    let all = if wipes.is_empty() { Vec::new() } else { daemon.files.under(&guard.workspace.root) };
    all.into_iter().filter(may_be_wiped).filter_map(|entry| Some((guard.admit(&entry.path)?, entry))).collect()
}

/// The way back, if a wipe set the file to what HEAD held then and holds now. A switch of branch does not.
pub fn plan(daemon: &Daemon, file: &LockedFile, wipes: &[Wipe]) -> Result<Option<Rework>, GitError> {
    let wipe = file.history.times().next().and_then(|time| wipe_at(wipes, time));
    let (Some(wipe), Some(checkout)) = (wipe, daemon.checkout(file.path())) else { return Ok(None) };
    // A change from just before the wipe, which has been committed since, leaves the file as HEAD has it too.
    if file.changed_at.is_none() || ![&wipe.commit, &checkout.head()?.commit].contains(&&file.changed_at) {
        return Ok(None);
    }
    let head = file.history.head();
    for commit in [wipe.commit.clone(), checkout.head()?.commit] {
        if daemon.committed(&checkout, commit.as_ref(), file.path(), head.encoding())?.version() != head.version() {
            return Ok(None);
        }
    }
    Ok(file.history.plan_step_back(|time| wipe_at(wipes, time).is_some()))
}
