//! Follows up the watcher's signals, so that ledgers go stale and subscribers hear of it with no request made.

use std::path::Path;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};

use foldhash::HashMap;
use readledger_proto::notice::{Author, Moved};
use readledger_proto::oversight::{Event, FileEvent};

use crate::disk;
use crate::state::{Chore, Daemon, FileRef, Look, Refreshed, now};

/// How often files that cannot be watched are looked at, while anyone subscribes.
const POLL: Duration = Duration::from_secs(1);
/// The kernel reports a close just before it stops counting the writer, so the first retry comes at once.
const FIRST_RETRY: Duration = Duration::from_micros(50);
const LAST_RETRY: Duration = Duration::from_millis(200);
/// A file whose stamp has not moved, as after our own commit, is looked at once the stamp is old enough to be trusted.
const UNTIL_SETTLED: Duration = Duration::from_millis(100);
/// A look that takes longer than this earns the file a rest of so many times as long.
const COSTLY: (Duration, u32) = (Duration::from_millis(1), 20);

/// What is remembered of a file between two looks.
#[derive(Clone, Copy)]
enum Pause {
    Retrying(Duration),
    Resting(Instant),
}

pub fn run(daemon: &Daemon) {
    let (mut pauses, mut polled) = (HashMap::default(), Instant::now());
    while !daemon.inbox.is_closed() {
        let polls = daemon.feed.has_subscribers() && !daemon.files.polled.lock().is_empty();
        match daemon.inbox.next(polls.then(|| polled + POLL)) {
            Some(Chore::File(file)) => look(daemon, file, &mut pauses),
            Some(Chore::Branch(root)) => {
                daemon.workspaces.get(&root).iter().for_each(|found| daemon.check_branch(found))
            }
            Some(Chore::Written(path)) => report_write(daemon, &path),
            Some(Chore::Removed(path)) => report_removal(daemon, &path),
            Some(Chore::Renamed(from, to)) => report_rename(daemon, &from, &to),
            None if polls && polled.elapsed() >= POLL && !daemon.feed.roots().is_empty() => {
                let files: Vec<FileRef> = daemon.files.polled.lock().iter().cloned().collect();
                files.into_iter().for_each(|file| look(daemon, file, &mut pauses));
                polled = Instant::now();
            }
            None => {}
        }
    }
}

fn look(daemon: &Daemon, file: FileRef, pauses: &mut HashMap<FileRef, Pause>) {
    let (began, pause) = (Instant::now(), pauses.remove(&file));
    let mut again = |pause, delay| {
        pauses.insert(file.clone(), pause);
        daemon.inbox.schedule(Chore::File(file.clone()), delay);
    };
    let retry = match pause {
        Some(Pause::Resting(until)) if began < until => return again(Pause::Resting(until), until - began),
        Some(Pause::Retrying(last)) => (last * 2).min(LAST_RETRY),
        _ => FIRST_RETRY,
    };
    if daemon.files.get(&file.path).as_ref() != Some(&file) {
        return;
    }
    let Some(mut tracked) = file.try_lock(Duration::ZERO) else {
        let retry = retry.max(Duration::from_millis(2));
        return again(Pause::Retrying(retry), retry);
    };
    let unmoved =
        |(stamp, settled): (disk::Stamp, bool)| !settled && disk::stamp(&file.path).is_ok_and(|now| now == Some(stamp));
    if pause.is_none() && file.armed.load(SeqCst) && tracked.stamp.is_some_and(unmoved) {
        return again(Pause::Retrying(FIRST_RETRY), UNTIL_SETTLED);
    }
    match daemon.refresh(&file, &mut tracked, Look::Passing) {
        Refreshed::BeingWritten => again(Pause::Retrying(retry), retry),
        Refreshed::Current if began.elapsed() > COSTLY.0 && daemon.is_slow(&tracked) => {
            let rest = began.elapsed() * COSTLY.1;
            again(Pause::Resting(began + rest), rest);
        }
        Refreshed::Current => {}
    }
}

fn exists(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

/// No version of a file without a ledger is kept, so a write counts even if it left the bytes as they were.
fn report_write(daemon: &Daemon, path: &Path) {
    if let Some(stamp) = disk::stamp(path).ok().flatten().filter(|_| path.is_file()) {
        let came_with_folder = daemon.inbox.drop_newcomer(path) && daemon.moves.came_with_folder(path, &stamp);
        report(daemon, None, Some(path).filter(|_| !came_with_folder));
    }
}

fn report_removal(daemon: &Daemon, path: &Path) {
    if !exists(path) && !daemon.inbox.drop_newcomer(path) {
        report(daemon, Some(path), None);
    }
}

fn report_rename(daemon: &Daemon, from: &Path, to: &Path) {
    // A ledger file speaks for itself, of its move as well.
    let is_loose = |path: &Path| daemon.files.get(path).is_none();
    let (left, arrived) = (!exists(from), exists(to));
    if arrived {
        daemon.inbox.drop_newcomer(to);
    }
    if !left || is_loose(from) {
        report(daemon, left.then_some(from), (arrived && (left || is_loose(to))).then_some(to));
    }
}

/// Tells each subscriber of a name that is gone, one that has new content, or both, as far as it sees them.
fn report(daemon: &Daemon, gone: Option<&Path>, written: Option<&Path>) {
    let event_for = |root: &Path| {
        let seen =
            |path: &Path| Some(path.strip_prefix(root).ok().filter(|_| !daemon.watcher.is_ignored(root, path))?.into());
        let event = |path| FileEvent::new(path, Author::Outside, Vec::new(), now().0);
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
