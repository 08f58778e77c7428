//! Recent renames and new folders, in which a missing file may be found again.

use std::collections::{BTreeSet, VecDeque};
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant, SystemTime};

use foldhash::HashMap;
use parking_lot::Mutex;
use readledger_engine::{MovedWork, Rev};
use readledger_shell::original_of;

use crate::disk::Stamp;

const MAX_RENAMES: usize = 1024;
const MAX_NEW_FOLDERS: usize = 32;
/// How long a folder counts as new. Its watch is set long before that.
const NEW_FOR: Duration = Duration::from_secs(10);
/// How long the scan of a renamed folder may take to report its files.
const SCAN_TIME: Duration = Duration::from_secs(5);

/// What a file takes along when a patch moves it.
#[derive(Debug)]
pub struct PatchMove {
    /// Where HEAD has the file.
    pub(super) origin: PathBuf,
    pub(super) work: MovedWork,
}

struct Rename {
    from: PathBuf,
    to: PathBuf,
    seen: SystemTime,
}

/// The renames that have followed a move.
#[derive(PartialEq, Eq)]
pub struct Trail {
    /// The names that the file has had, in order. One that takes such a name may be the same file saved anew, so its
    /// names are here too.
    pub names: Vec<PathBuf>,
    /// The last name of the very file that was moved.
    pub end: PathBuf,
}

#[derive(Default)]
pub struct Moves {
    /// Oldest first.
    renames: Mutex<VecDeque<Rename>>,
    /// Newest first.
    new_folders: Mutex<VecDeque<(PathBuf, Instant)>>,
    signals: AtomicU64,
    /// The files with work that have been found to have left since the last request, each with its revision then.
    departed: Mutex<BTreeSet<(PathBuf, Rev)>>,
    /// The last look through the new folders, which serves all the files of a folder that was moved.
    pub listing: Mutex<Listing>,
}

#[derive(Default)]
pub struct Listing {
    /// The root, and the count of signals, for which it was made.
    pub made_for: (PathBuf, u64),
    pub by_inode: HashMap<u64, PathBuf>,
}

/// Where a rename takes `path`, if it is at or beneath `from`.
pub fn renamed(path: &Path, from: &Path, to: &Path) -> Option<PathBuf> {
    let inside = path.strip_prefix(from).ok()?;
    Some(if inside.as_os_str().is_empty() { to.to_owned() } else { to.join(inside) })
}

impl Moves {
    pub fn note_rename(&self, from: PathBuf, to: PathBuf, seen: SystemTime) {
        let mut renames = self.renames.lock();
        if renames.len() == MAX_RENAMES {
            renames.pop_front();
        }
        renames.push_back(Rename { from, to, seen });
        self.signals.fetch_add(1, SeqCst);
    }

    pub fn note_departure(&self) {
        self.signals.fetch_add(1, SeqCst);
    }

    pub fn add_departed(&self, path: &Path, rev: Rev) {
        self.departed.lock().insert((path.to_owned(), rev));
    }

    pub fn departed(&self, folder: &Path) -> Vec<(PathBuf, Rev)> {
        self.departed.lock().iter().filter(|(path, _)| path.starts_with(folder)).cloned().collect()
    }

    pub fn remove_departed(&self, found: &[(PathBuf, Rev)]) {
        found.iter().for_each(|one| _ = self.departed.lock().remove(one));
    }

    pub fn note_new_folder(&self, path: PathBuf, now: Instant) {
        let mut folders = self.new_folders.lock();
        folders.truncate(MAX_NEW_FOLDERS - 1);
        folders.push_front((path, now));
        self.signals.fetch_add(1, SeqCst);
    }

    /// Counts the signals that may have taken a file elsewhere.
    pub fn signals(&self) -> u64 {
        self.signals.load(SeqCst)
    }

    pub fn new_folders(&self, root: &Path, now: Instant) -> Vec<PathBuf> {
        let folders = self.new_folders.lock();
        let recent = folders.iter().filter(|(folder, made)| now < *made + NEW_FOR && folder.starts_with(root));
        recent.map(|(folder, _)| folder.clone()).collect()
    }

    /// Where later renames took a file that went from one path to another, which was found out at `time`.
    pub fn trail(&self, from: &Path, to: &Path, time: SystemTime) -> Trail {
        let renames = self.renames.lock();
        let is_that_move = |rename: &Rename| renamed(from, &rename.from, &rename.to).as_deref() == Some(to);
        let first = match renames.iter().rposition(is_that_move) {
            Some(that_move) => that_move + 1,
            None => renames.partition_point(|rename| rename.seen < time),
        };
        // A late watcher may have missed the name that a backup was made from.
        let missed = original_of(to).filter(|&original| original != from);
        let (mut names, mut end) = (Vec::from_iter(missed.into_iter().chain([to]).map(Path::to_owned)), to.to_owned());
        for rename in renames.range(first..) {
            let next = names.iter().filter_map(|name| renamed(name, &rename.from, &rename.to));
            names.extend(Vec::from_iter(next.filter(|name| !names.contains(name))));
            end = renamed(&end, &rename.from, &rename.to).unwrap_or(end);
        }
        Trail { names, end }
    }

    /// Whether a file is at `path` only because a folder above it has just been renamed.
    pub fn came_with_folder(&self, path: &Path, stamp: &Stamp, now: SystemTime) -> bool {
        let renames = self.renames.lock();
        let mut recent = renames.iter().rev().take_while(|rename| now < rename.seen + SCAN_TIME);
        recent.any(|rename| stamp.changed_at() < rename.seen && path != rename.to && path.starts_with(&rename.to))
    }
}
