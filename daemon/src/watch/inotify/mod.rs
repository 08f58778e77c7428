//! The watcher on Linux, from non-recursive inotify watches.
//!
//! Watches come in two ranks. [`Source::arm`] sets those that a ledger needs, at once: on every existing folder on the
//! way to a file. [`Source::cover`] adds the rest of a tree in the background, and those give way when the kernel runs
//! out.

mod backend;
mod cover;
mod doorbell;
mod events;
mod sentinel;
mod shared;
mod table;
#[cfg(test)]
mod tests;
mod worker;

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::{Condvar, Mutex};

use self::backend::Backend;
use self::sentinel::Sentinel;
use self::shared::Shared;
use super::ignored::IgnoreRules;
use super::signal::{Coverage, Health, Sink};
use super::source::Source;
use super::tree;

/// How long [`Source::catch_up`] waits for folders to be watched.
const SCAN_PATIENCE: Duration = Duration::from_millis(500);

pub struct Inotify {
    shared: Arc<Shared>,
    /// Or why there is none.
    backend: Result<Arc<Backend>, String>,
}

impl Inotify {
    /// Starts with no watches. Without inotify it is degraded, and `arm` is always false.
    pub fn start(state_dir: &Path, rules: Arc<IgnoreRules>, sink: Sink) -> Self {
        let shared = Arc::new(Shared {
            table: Mutex::default(),
            work: Condvar::new(),
            scanned: Condvar::new(),
            rules,
            sentinel: Sentinel::new(state_dir),
            own_rename: Default::default(),
            sink,
        });
        let backend = Backend::start(&shared).map(Arc::new).and_then(|backend| {
            let (shared, theirs) = (Arc::clone(&shared), Arc::clone(&backend));
            std::thread::Builder::new().name("cover".into()).spawn(move || cover::run(&shared, &theirs))?;
            Ok(backend)
        });
        let backend = backend.map_err(|error| {
            let reason =
                format!("inotify is unavailable, so files are polled: {error}; see fs.inotify.max_user_instances");
            tracing::warn!("{reason}");
            reason
        });
        Self { shared, backend }
    }
}

impl Source for Inotify {
    fn arm(&self, root: &Path, file: &Path) -> bool {
        let folder = file.parent().filter(|folder| folder.starts_with(root)).unwrap_or(root);
        self.backend.as_ref().is_ok_and(|backend| backend.arm(root, folder))
    }

    fn arm_inode(&self, file: &Path) -> bool {
        self.backend.as_ref().is_ok_and(|backend| backend.arm_inode(file))
    }

    fn cover(&self, root: &Path, budget: usize) {
        if self.backend.is_ok() && !self.shared.table.lock().has_budget(root, budget) {
            let is_project = tree::is_project(root);
            self.shared.table.lock().cover(root, budget, is_project);
            self.shared.work.notify_one();
        }
    }

    fn wait_covered(&self, root: &Path, timeout: Duration) -> Coverage {
        let mut table = self.shared.table.lock();
        self.shared.scanned.wait_while_for(&mut table, |table| table.coverage(root) == Coverage::InProgress, timeout);
        table.coverage(root)
    }

    fn release(&self, root: &Path) {
        self.shared.table.lock().release(root);
        self.shared.work.notify_one();
        self.shared.scanned.notify_all();
        if let Ok(backend) = &self.backend {
            backend.doorbell.retain(|path| self.shared.table.lock().rank(path).is_some());
        }
    }

    fn drain_armed(&self, _: &Path) {
        if let Ok(backend) = &self.backend {
            backend.doorbell.answer(|| backend.drain());
        }
    }

    fn drain(&self) {
        if let Ok(backend) = &self.backend {
            backend.drain();
        }
    }

    fn catch_up(&self, root: &Path) -> bool {
        self.drain();
        let mut table = self.shared.table.lock();
        let has_waited = table.is_scanning(root);
        self.shared.scanned.wait_while_for(&mut table, |table| table.is_scanning(root), SCAN_PATIENCE);
        let is_whole = table.is_whole(root);
        drop(table);
        if has_waited {
            self.drain();
        }
        is_whole
    }

    fn health(&self) -> Health {
        let mut health = self.shared.table.lock().health();
        if let Err(reason) = &self.backend {
            health.degraded = Some(reason.clone());
        }
        health
    }
}

impl Drop for Inotify {
    fn drop(&mut self) {
        self.shared.table.lock().closing = true;
        self.shared.work.notify_one();
    }
}
