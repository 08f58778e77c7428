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
mod table;
#[cfg(test)]
mod tests;
mod worker;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::{Condvar, Mutex};

use self::backend::Backend;
use self::ignored::IgnoreRules;
use self::sentinel::Sentinel;
use self::table::Table;

/// Something may have changed. A signal is a reason to look, and can be repeated or out of date.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Signal {
    /// A file was closed after writing, renamed into place or given new attributes.
    Written(PathBuf),
    /// A file has appeared. Its writer may not have finished, and if it has, [`Signal::Written`] follows.
    Created(PathBuf),
    /// A file was written to, and its writer may not have finished.
    Touched(PathBuf),
    /// A file was deleted or renamed away.
    Removed(PathBuf),
    /// A file or folder was renamed away. [`Signal::Renamed`] follows only if the other end is watched.
    Departed(PathBuf),
    /// Follows the signals for both ends of a rename, of which one may be outside every root. An editor that saves by
    /// way of a backup causes one too, so look whether `from` is still missing.
    Renamed { from: PathBuf, to: PathBuf },
    /// A folder was created, removed or renamed, or lost its watch. All beneath it must be armed and looked at again.
    /// When that happens above a root, this names the root.
    Folder(PathBuf),
    /// Events were lost. Every file must be armed and looked at again.
    Overflow,
}

/// How far the background watches of a root have come.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Coverage {
    InProgress,
    Complete,
    /// The budget or the kernel's limit left some folders out. Those nearest the root are watched.
    BudgetReached,
    /// It was not asked for, the root is a home folder or `/`, or there is no inotify.
    #[default]
    Skipped,
}

/// The state of the watcher, for `status`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Health {
    pub watches: usize,
    pub overflows: u64,
    /// Why some changes are not signalled, with the remedy.
    pub degraded: Option<String>,
}

/// What the callers, notify's thread and the background thread share.
struct Shared {
    /// Never held while waiting for notify's thread or calling the sink.
    table: Mutex<Table>,
    /// Wakes the background thread.
    work: Condvar,
    /// Wakes those who wait for a root's first scan.
    scanned: Condvar,
    rules: IgnoreRules,
    sentinel: Sentinel,
    sink: Box<dyn Fn(Signal) + Send + Sync>,
}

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
