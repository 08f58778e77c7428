//! What each back end's watcher does.

use std::path::Path;
use std::time::Duration;

use super::signal::{Coverage, Health};

pub trait Source: Send + Sync {
    /// Watches `file`, which need not exist. Call it before reading the file.
    ///
    /// If true, any later change to the file yields a signal for it, a `Folder` above it or an `Overflow`. If false the
    /// file must be polled, and arming it is worth trying again.
    fn arm(&self, root: &Path, file: &Path) -> bool;

    /// Watches an armed file itself, to see writes through its other hard links. The watch ends when the file is
    /// replaced, so call this before each read.
    fn arm_inode(&self, file: &Path) -> bool;

    /// Tells it that an armed file has just been written, so that a move of the new file is known for one.
    fn note_write(&self, _root: &Path, _file: &Path) {}

    /// Starts watching what git does not ignore under `root`, up to `budget` folders. Repeating it costs one look-up.
    fn cover(&self, root: &Path, budget: usize);

    /// How far [`Source::cover`] has come, once it is no longer in progress or `timeout` has passed.
    fn wait_covered(&self, root: &Path, timeout: Duration) -> Coverage;

    /// Drops the watches that no other root needs.
    fn release(&self, root: &Path);

    /// Returns once the sink has been called for every change to an armed file under `top` that finished before this
    /// call.
    fn drain_armed(&self, top: &Path);

    /// The same for one file, which is armed or has been signalled.
    fn drain_file(&self, root: &Path, _file: &Path) {
        self.drain_armed(root);
    }

    /// The same for all armed files, and for as many others as the system allows. Those in a new folder are vouched for
    /// by its `Folder`, and their own signals may come later.
    fn drain(&self);

    /// [`Source::drain`] for all that git does not ignore under `root`. False if some changes may have had no signal.
    fn catch_up(&self, root: &Path) -> bool;

    fn health(&self) -> Health;
}
