//! `status` and the live feed, for the person in charge.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering;
use std::time::Duration;

use readledger_engine::{State, Version};
use readledger_proto::Release;
use readledger_proto::oversight::{AgentStatus, Status, StoreStatus, WatcherStatus, WorkspaceStatus};
use readledger_proto::request::Subscribe;

use super::Refusable;
use super::paths::Guard;
use crate::server::Backlog;
use crate::state::{Daemon, FileRef, Held, Look, Workspace, since};
use crate::watch::Coverage;

/// A subscriber is told that it is ready once the tree is watched, or after this long.
const COVER_PATIENCE: Duration = Duration::from_secs(1);
const LOCK_PATIENCE: Duration = Duration::from_millis(200);

/// A file, as current as the watcher knows it to be.
pub fn current(daemon: &Daemon, file: &FileRef) -> Option<Held> {
    let mut tracked = file.try_lock(LOCK_PATIENCE)?;
    if file.suspect.load(Ordering::SeqCst) || !file.armed.load(Ordering::SeqCst) {
        // A file that is being written is reported as it was.
        let _ = daemon.refresh(file, &mut tracked, Look::Passing);
    }
    Some(tracked)
}

pub fn subscribe(daemon: &Daemon, request: &Subscribe, id: u32, protocol: u16) -> Refusable<Backlog> {
    let root = Guard::new(daemon, request.root.as_path(), &[])?.workspace.root.clone();
    daemon.watcher.wait_covered(&root, COVER_PATIENCE);
    daemon.watcher.drain();
    // What happened before is not for this subscriber, and what happens next must find the watches armed.
    daemon.files.under(&root).iter().for_each(|file| drop(current(daemon, file)));
    let backlog = daemon.feed.subscribe(root, id, protocol);
    daemon.inbox.wake();
    Ok(backlog)
}

pub fn status(daemon: &Daemon, connections: u32) -> Status {
    daemon.watcher.drain();
    let mut workspaces = daemon.workspaces.all();
    workspaces.sort_by(|a, b| a.root.cmp(&b.root));
    let workspaces = workspaces.iter().map(|workspace| workspace_status(daemon, workspace)).collect();
    let (health, store) = (daemon.watcher.health(), &daemon.store);
    Status::new(
        Release::THIS.to_string(),
        std::process::id(),
        daemon.started.elapsed().as_secs(),
        connections,
        daemon.files.memory.load(Ordering::Relaxed) as u64,
        WatcherStatus::new(health.watches as u32, health.overflows as u32, health.degraded),
        StoreStatus::new((&store.path).into(), store.size(), store.degraded(), store.warning.clone()),
        workspaces,
    )
}

fn workspace_status(daemon: &Daemon, workspace: &Workspace) -> WorkspaceStatus {
    let root = &workspace.root;
    let here = daemon.agents.all().into_iter().filter_map(|agent| {
        let active = Some(agent.mind.lock()).filter(|mind| mind.roots.iter().any(|(known, _)| known == root))?.active;
        let status = AgentStatus::new(agent.name.to_string(), since(active).as_secs(), Vec::new(), Vec::new());
        Some((agent.name.clone(), (agent.reader(None, None), status)))
    });
    let (mut agents, mut polled): (BTreeMap<_, _>, _) = (here.collect(), 0);
    for file in daemon.files.under(root) {
        let (Some(tracked), Some(path)) = (current(daemon, &file), workspace.relative(&file.path)) else { continue };
        polled += usize::from(!file.armed.load(Ordering::SeqCst));
        for (name, ledger) in &tracked.ledgers {
            let Some((reader, status)) = agents.get_mut(name) else { continue };
            match ledger.state(&tracked.history, reader) {
                State::Fresh => status.fresh.push(path.into()),
                // Once an agent has been told that a file is gone, there is nothing left for it to catch up on.
                State::Stale
                    if tracked.history.head().version() == Version::ABSENT && !ledger.has_news(&tracked.history) => {}
                State::Stale => status.stale.push(path.into()),
                State::Unread => {}
            }
        }
    }
    let degraded = match daemon.watcher.covered(root) {
        _ if !root.is_dir() => Some("its folder is gone".to_owned()),
        _ if workspace.is_remote => Some("it is on a network file system, so ledger files are polled".to_owned()),
        _ if polled > 0 => Some(format!("{polled} ledger files cannot be watched and are polled")),
        Coverage::BudgetReached => {
            Some("some folders without ledger files are not watched (watched_folders)".to_owned())
        }
        _ => None,
    };
    daemon.check_branch(workspace);
    let claims = daemon.claims.in_force(|_| true).iter().filter_map(|claim| claim.seen_from(root)).collect();
    WorkspaceStatus::new(
        root.into(),
        workspace.branch(),
        degraded,
        agents.into_values().map(|(_, status)| status).collect(),
        claims,
    )
}
