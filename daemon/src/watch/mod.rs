//! Early news of changes, from non-recursive inotify watches. Nothing here reads a file or knows of a ledger.
//!
//! Watches come in two ranks. [`Watcher::arm`] sets those that a ledger needs, at once. [`Watcher::cover`] adds the
//! rest of a tree in the background, and those give way when the kernel runs out.
//!
//! The sink runs on notify's thread (and, for files found in a new folder, on the background thread). `arm`,
//! `arm_inode` and `drain` wait for notify's thread: never call them from the sink, or while holding a lock
//! that the sink takes. All paths are resolved ones, and signals name only paths inside a root.

mod backend;
mod cover;
mod events;
mod ignored;
mod sentinel;
mod shared;
mod signal;
mod table;
#[cfg(test)]
mod tests;
mod worker;

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::{Condvar, Mutex};

use self::backend::Backend;
use self::ignored::IgnoreRules;
use self::sentinel::Sentinel;
use self::shared::Shared;
pub use self::signal::{Coverage, Health, Signal};

/// How long [`Watcher::catch_up`] waits for folders to be watched.
const SCAN_PATIENCE: Duration = Duration::from_millis(500);

/// The daemon's one set of watches.
pub struct Watcher {
    shared: Arc<Shared>,
    /// Or why there is none.
    backend: Result<Arc<Backend>, String>,
}

impl Watcher {
    /// Starts with no watches. Without inotify it is degraded, and `arm` is always false.
    pub fn start(state_dir: &Path, sink: impl Fn(Signal) + Send + Sync + 'static) -> Self {
        let shared = Arc::new(Shared {
            table: Mutex::default(),
            work: Condvar::new(),
            scanned: Condvar::new(),
            rules: IgnoreRules::default(),
            sentinel: Sentinel::new(state_dir),
            own_rename: Default::default(),
            sink: Box::new(sink),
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

    /// Watches every existing folder on the way to `file`, which need not exist. Call it before reading the file.
    ///
    /// If true, any later change to the file yields a signal for it, a [`Signal::Folder`] above it or a
    /// [`Signal::Overflow`]. If false the file must be polled, and arming it is worth trying again: the cause is the
    /// kernel's limit, a network file system, or a flood of events that held the new watch up for half a second. When
    /// the folder is armed already this is one look-up.
    pub fn arm(&self, root: &Path, file: &Path) -> bool {
        let folder = file.parent().filter(|folder| folder.starts_with(root)).unwrap_or(root);
        self.backend.as_ref().is_ok_and(|backend| backend.arm(root, folder))
    }

    /// Watches an armed file itself, to see writes through its other hard links. The watch ends when the file is
    /// replaced, so call this before each read.
    pub fn arm_inode(&self, file: &Path) -> bool {
        self.backend.as_ref().is_ok_and(|backend| backend.arm_inode(file))
    }

    /// Starts watching what git does not ignore under `root`, up to `budget` folders. Repeating it costs one look-up.
    pub fn cover(&self, root: &Path, budget: usize) {
        if self.backend.is_ok() && !self.shared.table.lock().has_budget(root, budget) {
            let is_project = cover::is_project(root);
            self.shared.table.lock().cover(root, budget, is_project);
            self.shared.work.notify_one();
        }
    }

    /// How far [`Watcher::cover`] has come.
    pub fn covered(&self, root: &Path) -> Coverage {
        self.shared.table.lock().coverage(root)
    }

    /// [`Watcher::covered`], once it is no longer in progress or `timeout` has passed.
    pub fn wait_covered(&self, root: &Path, timeout: Duration) -> Coverage {
        let mut table = self.shared.table.lock();
        self.shared.scanned.wait_while_for(&mut table, |table| table.coverage(root) == Coverage::InProgress, timeout);
        table.coverage(root)
    }

    /// Drops the watches that no other root needs.
    pub fn release(&self, root: &Path) {
        self.shared.table.lock().release(root);
        self.shared.work.notify_one();
        self.shared.scanned.notify_all();
        self.shared.rules.forget(root);
    }

    /// Whether git ignores the file at `path`, or it is inside `.git`. It may read ignore files.
    pub fn is_ignored(&self, root: &Path, path: &Path) -> bool {
        self.shared.rules.ignores_file(root, path)
    }

    /// Returns once the sink has been called for every change in a watched folder that finished before this call.
    ///
    /// The files of a new folder are vouched for by its [`Signal::Folder`]; their own signals may come later.
    pub fn drain(&self) {
        if let Ok(backend) = &self.backend {
            backend.drain();
        }
    }

    /// [`Watcher::drain`] for a whole tree, its new folders included. True if every change there to a file that git
    /// does not ignore has now had a signal, a [`Signal::Folder`] above it or a [`Signal::Overflow`].
    pub fn catch_up(&self, root: &Path) -> bool {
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

    pub fn health(&self) -> Health {
        let mut health = self.shared.table.lock().health();
        if let Err(reason) = &self.backend {
            health.degraded = Some(reason.clone());
        }
        health
    }
}

impl Drop for Watcher {
    fn drop(&mut self) {
        self.shared.table.lock().closing = true;
        self.shared.work.notify_one();
    }
}
