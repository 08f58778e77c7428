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
            Some(chore) => report_loose(daemon, &chore),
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

/// No version of these files is kept, so a write counts as a change even if it left the bytes as they were.
fn report_loose(daemon: &Daemon, chore: &Chore) {
    let exists = |path: &Path| path.symlink_metadata().is_ok();
    let (path, still_holds) = match chore {
        Chore::Written(path) => (path, path.is_file()),
        Chore::Removed(path) => (path, !exists(path)),
        Chore::Renamed(from, to) => (to, !exists(from) && exists(to)),
        Chore::File(_) | Chore::Branch(_) => return,
    };
    let mut roots = if still_holds { daemon.feed.roots() } else { Vec::new() };
    roots.retain(|root| path.starts_with(root) && !daemon.watcher.is_ignored(root, path));
    daemon.feed.publish(|root| {
        let relative = path.strip_prefix(roots.iter().find(|known| *known == root)?).ok()?.into();
        let event = |path| FileEvent::new(path, Author::Outside, Vec::new(), now().0);
        Some(match chore {
            Chore::Renamed(from, _) => {
                Event::Moved(Moved::new(from.strip_prefix(root).ok()?.into(), relative, Author::Outside))
            }
            Chore::Removed(_) => Event::Deleted(event(relative)),
            _ => Event::Changed(event(relative)),
        })
    });
}
