//! The background thread, which watches the folders that no ledger has asked for.

use std::collections::VecDeque;
use std::fs;
use std::path::{Path, PathBuf};

use super::backend::{AT_LIMIT, Backend, Unwatched};
use super::shared::Shared;
use super::table::{Rank, Scan, ScanJob};
use crate::disk::is_temp_name;
use crate::watch::signal::{Coverage, Signal};

pub fn run(shared: &Shared, backend: &Backend) {
    loop {
        let mut table = shared.table.lock();
        shared.work.wait_while(&mut table, |table| !table.has_work() && !table.closing);
        if table.closing {
            return;
        }
        let (orphans, jobs) = (std::mem::take(&mut table.orphans), table.take_jobs());
        drop(table);
        backend.unwatch(orphans);
        for job in jobs {
            Crawl::new(shared, backend, &job).run();
            shared.table.lock().finish_job(&job);
            shared.scanned.notify_all();
        }
    }
}

/// One pass over some folders of a root. It goes breadth first, so that a short budget is spent near the top.
struct Crawl<'a> {
    shared: &'a Shared,
    backend: &'a Backend,
    job: &'a ScanJob,
    queue: VecDeque<(PathBuf, Scan)>,
    /// The watches that the budget still allows.
    room: usize,
    is_complete: bool,
}

impl<'a> Crawl<'a> {
    fn new(shared: &'a Shared, backend: &'a Backend, job: &'a ScanJob) -> Self {
        Self { shared, backend, job, queue: VecDeque::new(), room: 0, is_complete: true }
    }

    fn run(mut self) {
        let (shared, root) = (self.shared, self.job.root.as_path());
        if self.is_cancelled() {
            return;
        }
        // Also when the root is missing: this is what notices its return.
        self.backend.arm_now(root, root);
        self.room = self.job.budget.saturating_sub(shared.table.lock().count_beneath(root));
        for (folder, &scan) in &self.job.folders {
            let is_reached_from_above =
                folder.ancestors().skip(1).any(|above| self.job.folders.get(above).is_some_and(|&other| other >= scan));
            if !is_reached_from_above && !shared.rules.ignores(root, folder, true) {
                self.queue.push_back((folder.clone(), scan));
            }
        }
        while let Some((folder, scan)) = self.queue.pop_front() {
            if self.is_cancelled() {
                return;
            }
            // Watched first, so that each file is either found by the listing or reported by an event.
            if self.watch(&folder) {
                self.list(&folder, scan);
            }
        }
        let mut table = shared.table.lock();
        if self.job.folders.contains_key(root) {
            table.lose_unconfirmed(root);
        }
        if !self.is_complete {
            table.set_coverage(root, Coverage::BudgetReached);
        } else if self.job.folders.contains_key(root) {
            table.set_coverage(root, Coverage::Complete);
        }
    }

    fn is_cancelled(&self) -> bool {
        let table = self.shared.table.lock();
        table.closing || table.coverage(&self.job.root) == Coverage::Skipped
    }

    fn watch(&mut self, folder: &Path) -> bool {
        let is_new = self.shared.table.lock().rank(folder).is_none();
        if is_new && self.room == 0 {
            self.is_complete &= !folder.is_dir();
            return false;
        }
        match self.backend.watch_persistently(folder, Rank::Background) {
            Ok(()) => {
                self.room -= usize::from(is_new);
                return true;
            }
            Err(Unwatched::AtLimit) => self.retreat(),
            Err(_) => {}
        }
        false
    }

    /// The limit is the user's and not the daemon's, so a quarter of the watches go back for other programs to use.
    fn retreat(&mut self) {
        self.is_complete = false;
        self.queue.clear();
        let mut table = self.shared.table.lock();
        table.note_trouble(&self.job.root, AT_LIMIT);
        let count = table.count_beneath(Path::new("/")) / 4;
        let evicted = table.evict(count);
        table.cap_budget(&self.job.root);
        drop(table);
        self.backend.unwatch(evicted);
    }

    fn list(&mut self, folder: &Path, scan: Scan) {
        let (shared, root) = (self.shared, self.job.root.as_path());
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            let Ok(kind) = entry.file_type() else { continue };
            if kind.is_dir() {
                let path = entry.path();
                if shared.rules.ignores(root, &path, true) {
                    shared.table.lock().lose_ignored(&path);
                } else if self.queue.len() < self.job.budget {
                    self.queue.push_back((path, scan));
                } else {
                    self.is_complete = false;
                }
            } else if scan == Scan::Announce
                && (kind.is_file() || kind.is_symlink())
                && !is_temp_name(&entry.file_name())
            {
                let path = entry.path();
                if !shared.rules.ignores_file(root, &path) {
                    (shared.sink)(Signal::Created(path.clone()));
                    (shared.sink)(Signal::Changed(path));
                }
            }
        }
    }
}
