//! What the watcher reports.

use std::path::PathBuf;

/// Something may have changed. A signal is a reason to look, and can be repeated or out of date.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Signal {
    /// A file was closed after writing, or another process renamed one into its place. No write is signalled twice.
    #[cfg_attr(not(target_os = "linux"), allow(dead_code))]
    Written(PathBuf),
    /// A file or a symlink is to be looked at for any other reason: it has new attributes, the daemon has replaced it,
    /// it was found in a new folder, or the watcher cannot tell.
    Changed(PathBuf),
    /// A file has appeared. Its writer may not have finished, and if it has, one of those two follows.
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
    #[cfg_attr(not(target_os = "linux"), allow(dead_code))]
    Overflow,
}

/// Takes the watcher's signals, on any thread.
pub type Sink = Box<dyn Fn(Signal) + Send + Sync>;

/// How far the background watches of a root have come.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Coverage {
    InProgress,
    Complete,
    /// The budget or the kernel's limit left some folders out. Those nearest the root are watched.
    #[cfg_attr(not(target_os = "linux"), allow(dead_code))]
    BudgetReached,
    /// It was not asked for, the root is a home folder or `/`, or the system grants no watches.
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
