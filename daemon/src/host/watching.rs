//! Early news of changes.

use std::path::Path;
use std::time::Duration;

use crate::watch::{Coverage, Health, Signal, Watcher};

/// Takes the watcher's signals, on any thread.
pub type Sink = Box<dyn Fn(Signal) + Send + Sync>;

/// The methods of [`Watcher`], which says what each must do.
pub trait Watch: Send + Sync {
    fn arm(&self, root: &Path, file: &Path) -> bool;
    fn arm_inode(&self, file: &Path) -> bool;
    fn cover(&self, root: &Path, budget: usize);
    fn covered(&self, root: &Path) -> Coverage;
    fn wait_covered(&self, root: &Path, timeout: Duration) -> Coverage;
    fn release(&self, root: &Path);
    fn is_ignored(&self, root: &Path, path: &Path) -> bool;
    fn drain(&self);
    fn catch_up(&self, root: &Path) -> bool;
    fn health(&self) -> Health;
}

impl Watch for Watcher {
    fn arm(&self, root: &Path, file: &Path) -> bool {
        Watcher::arm(self, root, file)
    }

    fn arm_inode(&self, file: &Path) -> bool {
        Watcher::arm_inode(self, file)
    }

    fn cover(&self, root: &Path, budget: usize) {
        Watcher::cover(self, root, budget);
    }

    fn covered(&self, root: &Path) -> Coverage {
        Watcher::covered(self, root)
    }

    fn wait_covered(&self, root: &Path, timeout: Duration) -> Coverage {
        Watcher::wait_covered(self, root, timeout)
    }

    fn release(&self, root: &Path) {
        Watcher::release(self, root);
    }

    fn is_ignored(&self, root: &Path, path: &Path) -> bool {
        Watcher::is_ignored(self, root, path)
    }

    fn drain(&self) {
        Watcher::drain(self);
    }

    fn catch_up(&self, root: &Path) -> bool {
        Watcher::catch_up(self, root)
    }

    fn health(&self) -> Health {
        Watcher::health(self)
    }
}
