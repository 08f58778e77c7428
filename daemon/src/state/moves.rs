//! Telling a file that was moved from one that was deleted.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant, SystemTime};

use foldhash::HashMap;
use parking_lot::Mutex;
use readledger_engine::{Time, Version};

use super::{Chore, Daemon, FileRef, Tracked};
use crate::disk::{self, Stamp};

const MAX_RENAMES: usize = 1024;
const MAX_NEW_FOLDERS: usize = 32;
/// How many entries of new folders are looked through for a file that went missing.
const MAX_ENTRIES: usize = 20_000;
/// How long a folder counts as new. Its watch is set long before that.
const NEW_FOR: Duration = Duration::from_secs(10);
/// How many of one path's moves the log can name.
const MAX_MOVES: usize = 16;
/// How long the scan of a renamed folder may take to report its files.
const SCAN_TIME: Duration = Duration::from_secs(5);

/// What the watcher saw of a rename that took a file away.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Trail {
    To(PathBuf),
    /// The other end was in a folder with no watch, such as one that had only just been made.
    Unseen,
}

/// A step in a file's history at which it went to another path.
#[derive(Clone, Debug)]
pub struct Move {
    pub time: Time,
    pub to: PathBuf,
}

struct Rename {
    from: PathBuf,
    to: PathBuf,
    seen: SystemTime,
}

/// Recent events in which a missing file may be found again.
#[derive(Default)]
pub struct Moves {
    /// Oldest first.
    renames: Mutex<VecDeque<Rename>>,
    /// Newest first.
    new_folders: Mutex<VecDeque<(PathBuf, Instant)>>,
    /// Counts the signals that may have brought a file into one of those.
    signals: AtomicU64,
    /// The last look through them, which serves all the files of a folder that was moved.
    listing: Mutex<Listing>,
}

#[derive(Default)]
struct Listing {
    /// The root, and the count of signals, for which it was made.
    made_for: (PathBuf, u64),
    by_inode: HashMap<u64, PathBuf>,
}

/// Where a rename takes `path`, if it is at or beneath `from`.
pub fn renamed(path: &Path, from: &Path, to: &Path) -> Option<PathBuf> {
    let inside = path.strip_prefix(from).ok()?;
    Some(if inside.as_os_str().is_empty() { to.to_owned() } else { to.join(inside) })
}

impl Moves {
    pub fn note_rename(&self, from: PathBuf, to: PathBuf) {
        let mut renames = self.renames.lock();
        if renames.len() == MAX_RENAMES {
            renames.pop_front();
        }
        renames.push_back(Rename { from, to, seen: SystemTime::now() });
    }

    pub fn note_departure(&self) {
        self.signals.fetch_add(1, SeqCst);
    }

    pub fn note_new_folder(&self, path: PathBuf) {
        let mut folders = self.new_folders.lock();
        folders.truncate(MAX_NEW_FOLDERS - 1);
        folders.push_front((path, Instant::now()));
        self.signals.fetch_add(1, SeqCst);
    }

    /// The file that was moved to `to`, there or wherever it has been renamed since.
    pub fn follow(&self, to: &Path) -> Option<PathBuf> {
        let is_file = |path: &Path| path.symlink_metadata().is_ok_and(|found| found.is_file());
        if is_file(to) {
            return Some(to.to_owned());
        }
        let step = |path: PathBuf, rename: &Rename| renamed(&path, &rename.from, &rename.to).unwrap_or(path);
        let last = self.renames.lock().iter().fold(to.to_owned(), step);
        is_file(&last).then_some(last)
    }

    /// Whether a file is at `path` only because a folder above it has just been renamed.
    pub fn came_with_folder(&self, path: &Path, stamp: &Stamp) -> bool {
        let changed = SystemTime::UNIX_EPOCH + Duration::from_nanos(stamp.ctime.max(0) as u64);
        let renames = self.renames.lock();
        let mut recent =
            renames.iter().rev().take_while(|rename| rename.seen.elapsed().is_ok_and(|age| age < SCAN_TIME));
        recent.any(|rename| changed < rename.seen && path != rename.to && path.starts_with(&rename.to))
    }

    /// Looks for an inode. Its size and time must match too, since inodes are reused at once.
    fn find_in_new_folders(&self, root: &Path, stamp: Stamp) -> Option<PathBuf> {
        let (mut listing, now) = (self.listing.lock(), (root.to_owned(), self.signals.load(SeqCst)));
        if listing.made_for != now {
            let mut folders = self.new_folders.lock().clone();
            folders.retain(|(folder, made)| made.elapsed() < NEW_FOR && folder.starts_with(root));
            let entries = folders.iter().flat_map(|(folder, _)| disk::walker(root, folder).build().flatten());
            let by_inode = entries.take(MAX_ENTRIES).filter_map(|entry| Some((entry.ino()?, entry.into_path())));
            *listing = Listing { made_for: now, by_inode: by_inode.collect() };
        }
        let path = listing.by_inode.get(&stamp.inode)?;
        let found = disk::stamp(path).ok()??;
        ((found.inode, found.mtime, found.size) == (stamp.inode, stamp.mtime, stamp.size)).then(|| path.clone())
    }
}

impl Tracked {
    /// Where the file went, if it is gone and was moved.
    pub fn moved_to(&self) -> Option<&Path> {
        let last = self.history.times().next().filter(|_| self.history.head().version() == Version::ABSENT)?;
        self.moved_at(last)
    }

    /// Where the step of this time took the file, if that was a move.
    pub fn moved_at(&self, time: Time) -> Option<&Path> {
        self.moves.iter().rfind(|step| step.time == time).map(|step| step.to.as_path())
    }

    /// Records that the last step of the history, which took the file away, was a move.
    pub fn note_move(&mut self, to: PathBuf) {
        self.moves.drain(..self.moves.len().saturating_sub(MAX_MOVES - 1));
        self.moves.extend(self.history.times().next().map(|time| Move { time, to }));
    }
}

impl Daemon {
    /// Follows the trail of a file that is missing, if it left one.
    pub(super) fn trace_move(&self, file: &FileRef, tracked: &mut Tracked) {
        let trail = file.trail.lock().take();
        let found = match (trail, tracked.stamp) {
            (Some(Trail::To(to)), _) => self.moves.follow(&to),
            (Some(Trail::Unseen), Some((stamp, _))) => {
                let found = crate::slow(|| self.moves.find_in_new_folders(&tracked.workspace.root, stamp));
                found.inspect(|to| self.inbox.cancel(&Chore::Written(to.clone())))
            }
            _ => None,
        };
        if let Some(to) = found {
            tracked.note_move(to);
            self.mark_dirty(file, tracked);
        }
    }
}
