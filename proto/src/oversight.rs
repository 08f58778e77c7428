//! What the person in charge is shown: status, the live feed and the log. Times are milliseconds since 1970.

use bincode::{Decode, Encode};

use crate::FilePath;
use crate::notice::{Author, Branch, Claimed, Moved};

records! {
    /// How the daemon is doing.
    pub struct Status {
        /// Its release.
        pub version: String,
        /// Its process id.
        pub pid: u32,
        /// Seconds since it started.
        pub uptime: u64,
        /// Open connections.
        pub connections: u32,
        /// Bytes of text and ledgers that it holds, as counted against the memory cap.
        pub memory_bytes: u64,
        /// The watcher.
        pub watcher: WatcherStatus,
        /// The store.
        pub store: StoreStatus,
        /// The workspaces in use.
        pub workspaces: Vec<WorkspaceStatus>,
    }

    /// How the watcher is doing.
    pub struct WatcherStatus {
        /// The inotify watches in use.
        pub watches: u32,
        /// How often the kernel's event queue overflowed.
        pub overflows: u32,
        /// Why some files are polled, if they are.
        pub degraded: Option<String>,
    }

    /// How the store is doing.
    pub struct StoreStatus {
        /// Its file.
        pub path: FilePath,
        /// Its size.
        pub bytes: u64,
        /// Why ledgers are kept in memory only, if they are.
        pub degraded: Option<String>,
        /// Something that happened to it at start-up.
        pub warning: Option<String>,
    }

    /// One workspace.
    pub struct WorkspaceStatus {
        /// Its canonical root.
        pub root: FilePath,
        /// Its git branch.
        pub branch: Option<String>,
        /// What its file system or size keeps the watcher from seeing, if anything.
        pub degraded: Option<String>,
        /// The agents at work in it.
        pub agents: Vec<AgentStatus>,
        /// The claims in force.
        pub claims: Vec<Claimed>,
    }

    /// One agent in one workspace.
    pub struct AgentStatus {
        /// Its name.
        pub name: String,
        /// Seconds since its last request.
        pub idle: u64,
        /// The files of which it holds a current copy.
        pub fresh: Vec<FilePath>,
        /// The files that have changed under it.
        pub stale: Vec<FilePath>,
    } added {
        /// It has ended, or has long made no call.
        optional away: bool,
    }

    /// A file changed.
    pub struct FileEvent {
        /// The file, relative to the subscriber's root.
        pub path: FilePath,
        /// Who changed it.
        pub by: Author,
        /// The agents whose view of it went stale.
        pub stale: Vec<String>,
        /// When the daemon learnt of it.
        pub time: u64,
    } added {
        /// The agents whose work the change overwrote.
        optional overwritten: Vec<String>,
    }

    /// One change to one file.
    pub struct LogEntry {
        /// The file, relative to the root.
        pub path: FilePath,
        /// Who changed it.
        pub by: Author,
        /// When the daemon learnt of it.
        pub time: u64,
        /// What became of the file.
        pub effect: crate::reply::Effect,
        /// The changed lines. A file that looks like a secret has none.
        pub hunks: Vec<LogHunk>,
        /// Whether some lines were left out.
        pub truncated: bool,
    } added {
        /// The whole change as the hunks of a unified diff, with context, if that was asked for and fits.
        optional patch: Option<Vec<u8>>,
    }

    /// Consecutive lines that were replaced.
    pub struct LogHunk {
        /// Where they began, from 1.
        pub old_start: u32,
        /// The lines before.
        pub removed: Vec<String>,
        /// Where they begin after the change, from 1.
        pub new_start: u32,
        /// The lines after.
        pub added: Vec<String>,
    }
}

/// What a subscriber is sent.
#[derive(Clone, Debug, PartialEq, Eq, Encode, Decode)]
#[cfg_attr(feature = "serde", derive(serde::Serialize), serde(tag = "event", rename_all = "snake_case"))]
#[non_exhaustive]
pub enum Event {
    /// A file was written or created.
    Changed(FileEvent),
    /// A file is gone.
    Deleted(FileEvent),
    /// A file has another name.
    Moved(Moved),
    /// The checkout is on another git branch.
    Branch(Branch),
    /// An agent claimed a path.
    Claimed(Claimed),
    /// Events were dropped: the subscriber fell behind, the kernel's queue overflowed or the daemon restarted.
    Resync,
}

walk_variants!(Event { Changed, Deleted, Moved, Branch, Claimed });
