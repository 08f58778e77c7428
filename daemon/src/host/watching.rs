//! Early news of changes.

use std::path::Path;
use std::time::Duration;

pub use crate::watch::Sink;
use crate::watch::{Changed, Coverage, Health, Reach, Watcher};

/// The methods of [`Watcher`] and its [`Source`](crate::watch::Source), which say what each must do.
pub trait Watch: Send + Sync {
    fn arm(&self, root: &Path, file: &Path) -> bool;
    fn arm_inode(&self, file: &Path) -> bool;
    fn note_write(&self, root: &Path, file: &Path);
    fn cover(&self, root: &Path, budget: usize);
    fn wait_covered(&self, root: &Path, timeout: Duration) -> Coverage;
    fn release(&self, root: &Path);
    fn is_ignored(&self, root: &Path, path: &Path) -> bool;
    fn drain_armed(&self, top: &Path);
    fn drain_file(&self, root: &Path, file: &Path);
    fn drain(&self);
    fn take_changes(&self, root: &Path, reach: Reach) -> Vec<Changed>;
    fn health(&self) -> Health;

    fn covered(&self, root: &Path) -> Coverage {
        self.wait_covered(root, Duration::ZERO)
    }
}

impl Watch for Watcher {
    fn arm(&self, root: &Path, file: &Path) -> bool {
        self.source.arm(root, file)
    }

    fn arm_inode(&self, file: &Path) -> bool {
        self.source.arm_inode(file)
    }

    fn note_write(&self, root: &Path, file: &Path) {
        self.source.note_write(root, file);
    }

    fn cover(&self, root: &Path, budget: usize) {
        self.source.cover(root, budget);
    }

    fn wait_covered(&self, root: &Path, timeout: Duration) -> Coverage {
        self.source.wait_covered(root, timeout)
    }

    fn release(&self, root: &Path) {
        Watcher::release(self, root);
    }

    fn is_ignored(&self, root: &Path, path: &Path) -> bool {
        Watcher::is_ignored(self, root, path)
    }

    fn drain_armed(&self, top: &Path) {
        self.source.drain_armed(top);
    }

    fn drain_file(&self, root: &Path, file: &Path) {
        self.source.drain_file(root, file);
    }

    fn drain(&self) {
        self.source.drain();
    }

    fn take_changes(&self, root: &Path, reach: Reach) -> Vec<Changed> {
        Watcher::take_changes(self, root, reach)
    }

    fn health(&self) -> Health {
        self.source.health()
    }
}
