//! `status`, `log` and the live feed, for the person in charge.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering;
use std::time::Duration;

use readledger_engine::{Change, Lines, Span, State, Time, Version};
use readledger_proto::oversight::{
    AgentStatus, LogEntry, LogHunk, Status, StoreStatus, WatcherStatus, WorkspaceStatus,
};
use readledger_proto::reply::Effect;
use readledger_proto::request::{GetLog, Subscribe};
use readledger_proto::{FilePath, Release};
use tokio::sync::mpsc;

use super::Refusable;
use super::paths::Guard;
use crate::state::{Daemon, FileRef, Held, Look, Workspace, since, wire_author};
use crate::watch::Coverage;

const MAX_ENTRIES: u32 = 1000;
/// The most lines of one log entry, and the most characters of each.
const MAX_DIFF: (usize, usize) = (400, 300);
/// A subscriber is told that it is ready once the tree is watched, or after this long.
const COVER_PATIENCE: Duration = Duration::from_secs(1);
const LOCK_PATIENCE: Duration = Duration::from_millis(200);

/// A file, as current as the watcher knows it to be.
fn current(daemon: &Daemon, file: &FileRef) -> Option<Held> {
    let mut tracked = file.try_lock(LOCK_PATIENCE)?;
    if file.suspect.load(Ordering::SeqCst) || !file.armed.load(Ordering::SeqCst) {
        // A file that is being written is reported as it was.
        let _ = daemon.refresh(file, &mut tracked, Look::Passing);
    }
    Some(tracked)
}

pub fn subscribe(daemon: &Daemon, request: &Subscribe, id: u32) -> Refusable<mpsc::Receiver<Vec<u8>>> {
    let root = Guard::new(daemon, request.root.as_path(), &[])?.workspace.root.clone();
    daemon.watcher.wait_covered(&root, COVER_PATIENCE);
    daemon.watcher.drain();
    // What happened before is not for this subscriber, and what happens next must find the watches armed.
    daemon.files.under(&root).iter().for_each(|file| drop(current(daemon, file)));
    let frames = daemon.feed.subscribe(root, id);
    daemon.inbox.wake();
    Ok(frames)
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
                State::Stale => status.stale.push(path.into()),
                State::Unread => {}
            }
        }
    }
    let degraded = match daemon.watcher.covered(root) {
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

pub fn log(daemon: &Daemon, request: &GetLog) -> Refusable<Vec<LogEntry>> {
    let guard = Guard::new(daemon, request.root.as_path(), &[])?;
    let top = guard.readable(&request.path.clone().unwrap_or_default())?;
    let (files, limit) = (daemon.files.under(&top.path), request.limit.min(MAX_ENTRIES) as usize);
    daemon.watcher.drain();
    let mut times: Vec<Time> = Vec::new();
    for file in files.iter().filter(|file| guard.admit(&file.path).is_some()) {
        current(daemon, file).iter().for_each(|tracked| times.extend(tracked.history.times().take(limit)));
    }
    times.sort_unstable_by(|a, b| b.cmp(a));
    let oldest = times.get(limit.saturating_sub(1)).copied().unwrap_or_default();

    let mut entries = Vec::new();
    for (file, target) in files.iter().filter_map(|file| Some((file, guard.admit(&file.path)?))) {
        let Some(tracked) = file.try_lock(LOCK_PATIENCE) else { continue };
        let steps: Vec<Time> = tracked.history.times().take(limit).take_while(|&time| time >= oldest).collect();
        let is_secret = !steps.is_empty() && daemon.is_secret(file, &tracked);
        let changes =
            steps.into_iter().enumerate().filter_map(|(back, time)| Some((time, tracked.history.change(back)?)));
        entries.extend(
            changes.map(|(time, change)| entry(&target.shown, time, &change, if is_secret { 0 } else { MAX_DIFF.0 })),
        );
    }
    entries.sort_by_key(|entry| std::cmp::Reverse(entry.time));
    entries.truncate(limit);
    Ok(entries)
}

fn entry(path: &FilePath, time: Time, change: &Change, mut room: usize) -> LogEntry {
    let effect = match (change.old.version(), change.new.version()) {
        (Version::ABSENT, _) => Effect::Created,
        (_, Version::ABSENT) => Effect::Deleted,
        _ => Effect::Edited,
    };
    let (mut truncated, mut hunks) = (false, Vec::new());
    for hunk in &change.hunks {
        if room == 0 {
            truncated = true;
            break;
        }
        let mut side = |lines: &Lines, span: Span, most: usize| -> Vec<String> {
            let kept = span.range().take(most).map(|line| lines.line(line));
            truncated |= span.len() > most || kept.clone().any(|line| line.chars().nth(MAX_DIFF.1).is_some());
            kept.map(|line| line.chars().take(MAX_DIFF.1).collect()).collect()
        };
        let removed = side(&change.old, hunk.old, room.div_ceil(2));
        let added = side(&change.new, hunk.new, room - removed.len());
        room -= removed.len() + added.len();
        hunks.push(LogHunk::new(hunk.old.start as u32 + 1, removed, hunk.new.start as u32 + 1, added));
    }
    LogEntry::new(path.clone(), wire_author(&change.author), time.0, effect, hunks, truncated)
}
