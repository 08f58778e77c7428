//! Follows up the watcher's signals, so that ledgers go stale and subscribers hear of it with no request made.

use std::path::Path;
use std::time::{Duration, Instant};

use foldhash::HashMap;
use readledger_proto::notice::{Author, Moved};
use readledger_proto::oversight::{Event, FileEvent};

use crate::host::Kind;
use crate::state::{LastStamp, PathKey, Task};
use crate::tracker::{Daemon, Look, Refreshed};

/// How often files that cannot be watched are looked at, while anyone subscribes.
const POLL: Duration = Duration::from_secs(1);
/// The kernel reports a close just before it stops counting the writer, so the first retry comes at once.
const FIRST_RETRY: Duration = Duration::from_micros(50);
const LAST_RETRY: Duration = Duration::from_millis(200);
/// A file whose stamp has not moved, as after our own commit, is looked at once the stamp is old enough to be trusted.
const UNTIL_SETTLED: Duration = Duration::from_millis(100);
/// A look that takes longer than this, at a file that is large or remote, earns the file a rest.
const COSTLY: Duration = Duration::from_millis(1);
const LARGE_FILE: usize = 256 << 10;
/// The rest is this many times as long as the look.
const REST: u32 = 20;

/// What is remembered of a file between two looks.
#[derive(Clone, Copy)]
enum Pause {
    Retrying(Duration),
    Resting(Instant),
}

pub struct FollowUp {
    pauses: HashMap<PathKey, Pause>,
    last_poll: Instant,
}

impl FollowUp {
    pub fn new(daemon: &Daemon) -> Self {
        Self { pauses: HashMap::default(), last_poll: daemon.clock.instant() }
    }

    /// When the files that cannot be watched are next looked at, if anyone would hear of it.
    pub fn next_poll(&self, daemon: &Daemon) -> Option<Instant> {
        (daemon.feed.has_subscribers() && !daemon.files.polled.lock().is_empty()).then(|| self.last_poll + POLL)
    }

    /// Does one thing that is due. False if nothing is.
    pub fn step(&mut self, daemon: &Daemon) -> bool {
        let now = daemon.clock.instant();
        if self.next_poll(daemon).is_some_and(|due| due <= now) && !daemon.feed.roots().is_empty() {
            let polled = daemon.files.polled.lock().clone();
            for path in polled {
                self.look(daemon, path);
            }
            self.last_poll = daemon.clock.instant();
        }
        let Some(task) = daemon.tasks.take_due(now) else { return false };
        match task {
            Task::Look(path) => self.look(daemon, path),
            Task::Branch(root) => {
                if let Some(workspace) = daemon.workspaces.get(&root) {
                    daemon.check_branch(&workspace);
                }
            }
            Task::Tree(root) => {
                if let Some(workspace) = daemon.workspaces.get(&root) {
                    daemon.catch_up_a_little(&workspace);
                }
            }
            Task::Written(path) => report_write(daemon, &path),
            Task::Removed(path) => report_removal(daemon, &path),
            Task::Renamed(from, to) => report_rename(daemon, &from, &to),
        }
        true
    }

    fn look(&mut self, daemon: &Daemon, path: PathKey) {
        let (began, pause) = (daemon.clock.instant(), self.pauses.remove(&path));
        let mut again = |pause, delay| {
            self.pauses.insert(path.clone(), pause);
            daemon.schedule(Task::Look(path.clone()), delay);
        };
        let retry = match pause {
            Some(Pause::Resting(until)) if began < until => return again(Pause::Resting(until), until - began),
            Some(Pause::Retrying(last)) => (last * 2).min(LAST_RETRY),
            _ => FIRST_RETRY,
        };
        let Some(entry) = daemon.files.get(&path) else { return };
        daemon.prepare(&entry, Look::ForNews);
        let Some(mut file) = entry.try_lock(Duration::ZERO) else {
            let retry = retry.max(Duration::from_millis(2));
            return again(Pause::Retrying(retry), retry);
        };
        if let (None, Some(LastStamp::Racy(stamp))) = (pause, file.stamp)
            && entry.watch.is_armed()
            && daemon.disk.stamp(&path) == Some(stamp)
        {
            return again(Pause::Retrying(FIRST_RETRY), UNTIL_SETTLED);
        }
        if daemon.refresh(&mut file, Look::ForNews) == Refreshed::BeingWritten {
            return again(Pause::Retrying(retry), retry);
        }
        let took = daemon.clock.elapsed(began);
        if took > COSTLY && (file.workspace.is_remote || file.history.head().body().len() > LARGE_FILE) {
            again(Pause::Resting(began + took * REST), took * REST);
        }
    }
}

/// No version of a file without a ledger is kept, so a write counts even if it left the bytes as they were.
fn report_write(daemon: &Daemon, path: &Path) {
    if let Some(stamp) = daemon.disk.stamp(path).filter(|_| daemon.disk.kind(path) == Some(Kind::File)) {
        let came_with_folder =
            daemon.tasks.drop_newcomer(path) && daemon.moves.came_with_folder(path, &stamp, daemon.clock.wall());
        report(daemon, None, Some(path).filter(|_| !came_with_folder));
    }
}

fn report_removal(daemon: &Daemon, path: &Path) {
    if daemon.disk.kind(path).is_none() && !daemon.tasks.drop_newcomer(path) {
        report(daemon, Some(path), None);
    }
}

fn report_rename(daemon: &Daemon, from: &Path, to: &Path) {
    // A ledger file speaks for itself, of its move as well.
    let is_untracked = |path: &Path| daemon.files.get(path).is_none();
    let (left, arrived) = (daemon.disk.kind(from).is_none(), daemon.disk.kind(to).is_some());
    if arrived {
        daemon.tasks.drop_newcomer(to);
    }
    if !left || is_untracked(from) {
        report(daemon, left.then_some(from), (arrived && (left || is_untracked(to))).then_some(to));
    }
}

/// Tells each subscriber of a name that is gone, one that has new content, or both, as far as it sees them.
fn report(daemon: &Daemon, gone: Option<&Path>, written: Option<&Path>) {
    let event_for = |root: &Path| {
        let seen =
            |path: &Path| Some(path.strip_prefix(root).ok().filter(|_| !daemon.watch.is_ignored(root, path))?.into());
        let event = |path| FileEvent::new(path, Author::Outside, Vec::new(), daemon.clock.now().0);
        match (gone.and_then(seen), written.and_then(seen)) {
            (Some(from), Some(to)) => Some(Event::Moved(Moved::new(from, to, Author::Outside))),
            (Some(path), None) => Some(Event::Deleted(event(path))),
            (None, path) => path.map(|path| Event::Changed(event(path))),
        }
    };
    // Ignore files may have to be read, which is not done under the feed's lock.
    let events: Vec<_> = daemon.feed.roots().into_iter().map(|root| (event_for(&root), root)).collect();
    daemon.feed.publish(|root| events.iter().find(|(_, known)| known == root)?.0.clone());
}
