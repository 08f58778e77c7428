//! `status` and the live feed, for the person in charge.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use readledger_engine::{State, Version};
use readledger_proto::Release;
use readledger_proto::oversight::{AgentStatus, Status, StoreStatus, WatcherStatus, WorkspaceStatus};
use readledger_proto::request::Subscribe;

use super::Refusable;
use super::paths::Guard;
use crate::server::Backlog;
use crate::state::{File, LockedFile, Workspace};
use crate::tracker::{Daemon, Look};
use crate::watch::Coverage;

/// A subscriber is told that it is ready once the tree is watched, or after this long.
const COVER_PATIENCE: Duration = Duration::from_secs(1);
const LOCK_PATIENCE: Duration = Duration::from_millis(200);

/// A file, as current as the watcher knows it to be.
pub fn current(daemon: &Daemon, entry: &Arc<File>) -> Option<LockedFile> {
    let mut file = entry.try_lock(LOCK_PATIENCE)?;
    if entry.watch.needs_look() {
        // A file that is being written is reported as it was.
        let _ = daemon.refresh(&mut file, Look::ForNews);
    }
    Some(file)
}

/// Takes the looks beneath a folder that the background has yet to take, and waits for those that are under way.
pub fn look_at_signalled(daemon: &Daemon, folder: &Path) {
    for entry in daemon.files.under(folder) {
        current(daemon, &entry);
    }
}

pub fn subscribe(daemon: &Daemon, request: &Subscribe, id: u32) -> Refusable<Backlog> {
    let root = Guard::new(daemon, request.root.as_path(), &[])?.workspace.root.clone();
    daemon.watch.wait_covered(&root, COVER_PATIENCE);
    daemon.watch.drain();
    // What happened before is not for this subscriber, and what happens next must find the watches armed.
    look_at_signalled(daemon, &root);
    let backlog = daemon.feed.subscribe(root, id);
    daemon.tasks.wake();
    Ok(backlog)
}

pub fn status(daemon: &Daemon, connections: u32) -> Status {
    daemon.watch.drain();
    let workspaces = daemon.workspaces.all().iter().map(|workspace| workspace_status(daemon, workspace)).collect();
    let (health, store) = (daemon.watch.health(), &daemon.store);
    Status::new(
        Release::THIS.to_string(),
        std::process::id(),
        daemon.clock.elapsed(daemon.started).as_secs(),
        connections,
        daemon.files.total().memory as u64,
        WatcherStatus::new(health.watches as u32, health.overflows as u32, health.degraded),
        StoreStatus::new((&store.path).into(), store.size(), store.degraded(), store.warning.clone()),
        workspaces,
    )
}

fn workspace_status(daemon: &Daemon, workspace: &Workspace) -> WorkspaceStatus {
    let root = &workspace.root;
    let here = daemon.agents.all().into_iter().filter_map(|agent| {
        let active = Some(agent.session.lock()).filter(|session| session.works_in(root))?.active;
        let mut status =
            AgentStatus::new(agent.name.to_string(), daemon.clock.since(active).as_secs(), Vec::new(), Vec::new());
        status.away = !daemon.is_at_work(&agent.name);
        Some((agent.name.clone(), (agent.reader(None, None), status)))
    });
    let (mut agents, mut polled): (BTreeMap<_, _>, _) = (here.collect(), 0);
    for entry in daemon.files.under(root) {
        let (Some(file), Some(path)) = (current(daemon, &entry), workspace.relative(&entry.path)) else { continue };
        polled += usize::from(!entry.watch.is_armed());
        for (name, ledger) in &file.ledgers {
            let Some((reader, status)) = agents.get_mut(name) else { continue };
            match ledger.state(&file.history, reader) {
                State::Fresh => status.fresh.push(path.into()),
                // Once an agent has been told that a file is gone, there is nothing left for it to catch up on.
                State::Stale if file.history.head().version() == Version::ABSENT && !ledger.has_news(&file.history) => {
                }
                State::Stale => status.stale.push(path.into()),
                State::Unread => {}
            }
        }
    }
    let degraded = match daemon.watch.covered(root) {
        _ if daemon.disk.kind(root).is_none() => Some("its folder is gone".to_owned()),
        _ if workspace.is_remote => Some("it is on a network file system, so files are polled".to_owned()),
        _ if polled > 0 => Some(format!("{polled} files cannot be watched and are polled")),
        Coverage::BudgetReached => {
            Some("some folders in which no agent has read are not watched (watched_folders)".to_owned())
        }
        _ => None,
    };
    daemon.check_branch(workspace);
    let now = daemon.clock.now();
    let claims = daemon.claims.in_force(now, |_| true).iter().filter_map(|claim| claim.seen_from(root, now)).collect();
    WorkspaceStatus::new(
        root.into(),
        workspace.branch(),
        degraded,
        agents.into_values().map(|(_, status)| status).collect(),
        claims,
    )
}
