//! The record of what is watched and for whom. It makes no system call.

use std::collections::BTreeMap;
use std::ops::Bound;
use std::path::{Path, PathBuf};

use crate::watch::signal::{Coverage, Health};

/// Why something is watched, in rising order of importance.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rank {
    /// A folder that only the live feed needs.
    Background,
    /// A folder on the way to an armed file.
    Needed,
    /// A hard-linked file.
    Inode,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum State {
    /// Being set, or in doubt since an overflow.
    Unsure,
    Live,
    /// Live, as are all the folders above it. Losing a folder loses all beneath it, so this stays true.
    Armed(Visibility),
}

/// Which changes a watch can see.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Visibility {
    All,
    ThisMachine,
}

#[derive(Debug)]
struct Watch {
    rank: Rank,
    state: State,
}

/// Whether a scan reports the files that it finds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Scan {
    Quiet,
    Announce,
}

#[derive(Debug, Default)]
struct Root {
    budget: Option<usize>,
    /// Lowers the budget once the kernel's limit has been met.
    cap: Option<usize>,
    coverage: Coverage,
    /// Folders for the background thread.
    to_scan: BTreeMap<PathBuf, Scan>,
    /// That thread is at work on it.
    is_being_scanned: bool,
    trouble: Option<String>,
}

impl Root {
    fn queue(&mut self, folder: &Path, scan: Scan) {
        if self.coverage != Coverage::Skipped {
            let queued = self.to_scan.entry(folder.to_owned()).or_insert(scan);
            *queued = scan.max(*queued);
        }
    }
}

/// A batch of work for the background thread.
pub struct ScanJob {
    pub root: PathBuf,
    pub budget: usize,
    pub folders: BTreeMap<PathBuf, Scan>,
}

#[derive(Debug, Default)]
pub struct Table {
    watches: BTreeMap<PathBuf, Watch>,
    roots: BTreeMap<PathBuf, Root>,
    /// Paths that were dropped here and that notify may still watch.
    pub orphans: Vec<PathBuf>,
    overflows: u64,
    pub closing: bool,
}

/// The entries at and below `path`, which sort together.
fn beneath<'a, T>(map: &'a BTreeMap<PathBuf, T>, path: &'a Path) -> impl Iterator<Item = (&'a PathBuf, &'a T)> {
    map.range::<Path, _>((Bound::Included(path), Bound::Unbounded)).take_while(move |(key, _)| key.starts_with(path))
}

impl Table {
    pub fn add_root(&mut self, root: &Path) {
        if !self.roots.contains_key(root) {
            self.roots.insert(root.to_owned(), Root::default());
        }
    }

    pub fn is_in_a_root(&self, path: &Path) -> bool {
        path.ancestors().any(|folder| self.roots.contains_key(folder))
    }

    pub fn roots_beneath(&self, path: &Path) -> Vec<PathBuf> {
        beneath(&self.roots, path).map(|(root, _)| root.clone()).collect()
    }

    fn roots_above<'a>(&'a mut self, path: &'a Path) -> impl Iterator<Item = &'a mut Root> {
        self.roots.iter_mut().filter(move |(root, _)| path.starts_with(root)).map(|(_, root)| root)
    }

    pub fn rank(&self, path: &Path) -> Option<Rank> {
        self.watches.get(path).map(|watch| watch.rank)
    }

    pub fn count_beneath(&self, path: &Path) -> usize {
        beneath(&self.watches, path).count()
    }

    /// Whether a folder is watched at or below `path`.
    pub fn is_folder(&self, path: &Path) -> bool {
        beneath(&self.watches, path).next().is_some_and(|(_, watch)| watch.rank != Rank::Inode)
    }

    pub fn is_live(&self, path: &Path) -> bool {
        self.watches.get(path).is_some_and(|watch| watch.state != State::Unsure)
    }

    /// Raises a live watch to `rank`, or says that there is none.
    pub fn promote(&mut self, path: &Path, rank: Rank) -> bool {
        let live = self.watches.get_mut(path).filter(|watch| watch.state != State::Unsure);
        live.map(|watch| watch.rank = watch.rank.max(rank)).is_some()
    }

    /// Enters a watch before it is set, so that an event which ends it meanwhile has something to remove.
    pub fn propose(&mut self, path: &Path, rank: Rank) -> Proposal {
        let watch = self.watches.entry(path.to_owned()).or_insert(Watch { rank, state: State::Unsure });
        watch.rank = watch.rank.max(rank);
        Proposal { overflows: self.overflows }
    }

    /// Marks a proposed watch as set, unless it has been lost since.
    pub fn accept(&mut self, path: &Path, proposal: Proposal) -> bool {
        let watch = self.watches.get_mut(path).filter(|_| proposal.overflows == self.overflows);
        watch.map(|watch| watch.state = State::Live).is_some()
    }

    pub fn withdraw(&mut self, path: &Path) {
        self.watches.remove(path);
    }

    pub fn armed(&self, folder: &Path) -> Option<Visibility> {
        match self.watches.get(folder)?.state {
            State::Armed(visibility) => Some(visibility),
            _ => None,
        }
    }

    pub fn mark_armed(&mut self, folder: &Path, visibility: Visibility) {
        if let Some(watch) = self.watches.get_mut(folder) {
            watch.state = State::Armed(visibility);
        }
    }

    /// Drops the watches at and below `path` whose rank is at most `rank`.
    pub fn lose(&mut self, path: &Path, rank: Rank) {
        let first = self.orphans.len();
        let lost = beneath(&self.watches, path).filter(|(_, watch)| watch.rank <= rank);
        self.orphans.extend(lost.map(|(path, _)| path.clone()));
        for path in &self.orphans[first..] {
            self.watches.remove(path);
        }
    }

    /// Drops the background watches in a folder that has come to be ignored, unless it holds a root of its own.
    pub fn lose_ignored(&mut self, folder: &Path) {
        if beneath(&self.roots, folder).next().is_none() {
            self.lose(folder, Rank::Background);
        }
    }

    /// Drops the background watches that a whole scan of `root` has not confirmed: their folders went in an overflow.
    pub fn lose_unconfirmed(&mut self, root: &Path) {
        let is_stale = |path: &PathBuf, watch: &mut Watch| {
            watch.state == State::Unsure && watch.rank == Rank::Background && path.starts_with(root)
        };
        self.orphans.extend(self.watches.extract_if(.., is_stale).map(|(path, _)| path));
    }

    /// Gives up to `count` background watches away, children before their parents.
    pub fn evict(&mut self, count: usize) -> Vec<PathBuf> {
        let background = self.watches.iter().rev().filter(|(_, watch)| watch.rank == Rank::Background);
        let evicted: Vec<_> = background.take(count).map(|(path, _)| path.clone()).collect();
        for path in &evicted {
            self.watches.remove(path);
            for root in self.roots_above(path).filter(|root| root.coverage != Coverage::Skipped) {
                root.coverage = Coverage::BudgetReached;
            }
        }
        evicted
    }

    /// Puts every watch in doubt, since the events that end one may be among those lost.
    pub fn overflow(&mut self) {
        self.overflows += 1;
        self.watches.values_mut().for_each(|watch| watch.state = State::Unsure);
        self.roots.iter_mut().for_each(|(path, root)| root.queue(path, Scan::Quiet));
    }

    /// Forgets a root, and the watches that were there for it alone.
    pub fn release(&mut self, root: &Path) {
        self.roots.remove(root);
        let is_wanted = |path: &Path, watch: &Watch| {
            let serves = |root: &Root| watch.rank != Rank::Background || root.coverage != Coverage::Skipped;
            beneath(&self.roots, path).next().is_some()
                || path.ancestors().any(|folder| self.roots.get(folder).is_some_and(serves))
        };
        self.orphans.extend(self.watches.extract_if(.., |path, watch| !is_wanted(path, watch)).map(|(path, _)| path));
    }

    pub fn has_budget(&self, root: &Path, budget: usize) -> bool {
        self.roots.get(root).is_some_and(|root| root.budget == Some(budget))
    }

    pub fn cover(&mut self, path: &Path, budget: usize, is_project: bool) {
        let root = self.roots.entry(path.to_owned()).or_default();
        root.budget = Some(budget);
        root.coverage = if is_project { Coverage::InProgress } else { Coverage::Skipped };
        root.queue(path, Scan::Quiet);
    }

    /// Keeps a root to the watches that it has now.
    pub fn cap_budget(&mut self, root: &Path) {
        let count = self.count_beneath(root);
        if let Some(root) = self.roots.get_mut(root) {
            root.cap = Some(count);
        }
    }

    pub fn coverage(&self, root: &Path) -> Coverage {
        self.roots.get(root).map_or(Coverage::Skipped, |root| root.coverage)
    }

    /// Has `folder` scanned for each covered root that it is in, and each covered root that is in it.
    pub fn queue_scan(&mut self, folder: &Path, scan: Scan) {
        for (path, root) in &mut self.roots {
            if folder.starts_with(path) {
                root.queue(folder, scan);
            } else if path.starts_with(folder) {
                root.queue(path, scan);
            }
        }
    }

    pub fn has_work(&self) -> bool {
        !self.orphans.is_empty() || self.roots.values().any(|root| !root.to_scan.is_empty())
    }

    /// The waiting work of every root, so that a busy one cannot starve the others.
    pub fn take_jobs(&mut self) -> Vec<ScanJob> {
        let waiting = self.roots.iter_mut().filter(|(_, root)| !root.to_scan.is_empty());
        let job = |(path, root): (&PathBuf, &mut Root)| {
            root.is_being_scanned = true;
            let budget = root.budget.unwrap_or(0).min(root.cap.unwrap_or(usize::MAX));
            ScanJob { root: path.clone(), budget, folders: std::mem::take(&mut root.to_scan) }
        };
        waiting.map(job).collect()
    }

    pub fn finish_job(&mut self, job: &ScanJob) {
        if let Some(root) = self.roots.get_mut(&job.root) {
            root.is_being_scanned = false;
        }
    }

    pub fn is_scanning(&self, root: &Path) -> bool {
        self.roots.get(root).is_some_and(|root| root.is_being_scanned || !root.to_scan.is_empty())
    }

    /// Whether every folder that git does not ignore has a watch that sees all changes.
    pub fn is_whole(&self, root: &Path) -> bool {
        let is_covered = |root: &Root| root.coverage == Coverage::Complete && root.trouble.is_none();
        self.roots.get(root).is_some_and(is_covered) && !self.is_scanning(root)
    }

    pub fn set_coverage(&mut self, root: &Path, coverage: Coverage) {
        if let Some(root) = self.roots.get_mut(root).filter(|root| root.coverage != Coverage::Skipped) {
            root.coverage = coverage;
        }
    }

    /// Records why changes at `path` go unsignalled. It stands until the root is released.
    pub fn note_trouble(&mut self, path: &Path, trouble: &str) {
        for root in self.roots_above(path).filter(|root| root.trouble.is_none()) {
            root.trouble = Some(trouble.to_owned());
        }
    }

    pub fn health(&self) -> Health {
        let degraded = self.roots.values().find_map(|root| root.trouble.clone());
        Health { watches: self.watches.len(), overflows: self.overflows, degraded }
    }
}

/// When a watch was proposed.
pub struct Proposal {
    overflows: u64,
}
