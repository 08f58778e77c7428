//! Who has what to lose, from memory alone: a slow filter or a stuck git must not open a guard.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use readledger_engine::Author;
use readledger_proto::FilePath;
use readledger_proto::guard::{GetStakes, Stake, Stakes};

use super::Refusable;
use super::paths::Guard;
use crate::git::Head;
use crate::state::{LockedFile, OutsideChange};
use crate::tracker::Daemon;

/// How long the first file that is in use is waited for. Each later one gets half as long.
const PATIENCE: Duration = Duration::from_millis(50);

pub fn stakes(daemon: &Daemon, request: &GetStakes) -> Refusable<Stakes> {
    let guard = Guard::of_scope(daemon, &request.scope)?;
    let mut by_agent = BTreeMap::<Arc<str>, Vec<FilePath>>::new();
    let mut outside = Vec::new();
    let (mut heads, mut patience, mut is_current) = (BTreeMap::new(), PATIENCE, true);
    for entry in daemon.files.with_work(&guard.workspace.root) {
        let Some(target) = guard.admit(&entry.path) else { continue };
        let Some(file) = entry.try_lock(patience) else {
            // Whoever has written it has also read it.
            for agent in entry.readers() {
                by_agent.entry(agent.name.clone()).or_default().push(target.shown.clone());
            }
            (patience, is_current) = (patience / 2, false);
            continue;
        };
        is_current &= !entry.watch.needs_look() && is_at_head(&file, &mut heads);
        let Some(work) = file.history.work() else { continue };
        for share in work.shares() {
            match share.by {
                Author::Agent(name) => by_agent.entry(name).or_default().push(target.shown.clone()),
                Author::Outside => {
                    let offered = daemon.offers.within(&request.agent, &entry.path);
                    let is_offered = |rev| offered.contains(&OutsideChange::Lines(Arc::downgrade(&entry), rev));
                    outside.extend((!work.outside_revisions().all(is_offered)).then(|| target.shown.clone()));
                }
            }
        }
    }
    let wholes = daemon.wholes.lock();
    let standing = wholes.under(&guard.workspace.root).filter(|(_, whole)| whole.stands());
    let standing: Vec<_> = standing.map(|(path, whole)| (path.clone(), whole.now.by.clone())).collect();
    drop(wholes);
    for (target, by) in standing.into_iter().filter_map(|(path, by)| Some((guard.admit(&path)?, by))) {
        match by {
            Some(name) => by_agent.entry(name).or_default().push(target.shown),
            None if daemon.offers.within(&request.agent, &target.path).is_empty() => outside.push(target.shown),
            None => {}
        }
    }
    for paths in by_agent.values_mut().chain([&mut outside]) {
        paths.sort();
        paths.dedup();
    }
    for agent in daemon.agents.all().iter().filter(|agent| daemon.is_at_work(&agent.name)) {
        by_agent.entry(agent.name.clone()).or_default();
    }
    let agents = by_agent.into_iter().map(|(name, paths)| stake(daemon, &name, paths)).collect();
    Ok(Stakes::new(agents, outside, is_current))
}

/// Whether a file's work is counted from where HEAD is. `heads` has those that are known, by their checkouts.
fn is_at_head(file: &LockedFile, heads: &mut BTreeMap<PathBuf, Option<Head>>) -> bool {
    file.footing.as_ref().is_none_or(|footing| {
        let top = footing.checkout.repository.top().to_owned();
        heads.entry(top).or_insert_with(|| footing.checkout.remembered_head()).as_ref() == Some(&footing.head)
    })
}

fn stake(daemon: &Daemon, name: &str, paths: Vec<FilePath>) -> Stake {
    let is_at_work = daemon.is_at_work(name);
    let is_running = is_at_work && daemon.agents.get(name).is_some_and(|agent| !agent.presence.lock().is_resting);
    let has_parent_at_work = name.rsplit_once('/').is_some_and(|(parent, _)| daemon.is_at_work(parent));
    Stake::new(name.to_owned(), is_at_work || has_parent_at_work, is_running, paths)
}
