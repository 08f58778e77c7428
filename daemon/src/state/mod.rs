//! What the daemon holds in memory.
//!
//! Each file has one lock around its history and ledgers, which may be held across that file's own I/O. Several are
//! taken in path order. Every other lock here is a leaf: nothing is waited for under it.

mod agents;
mod claims;
mod feed;
mod files;
mod inbox;
mod moves;
mod refresh;
mod signals;
mod workspaces;

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

pub use agents::{Agent, Agents, MAX_AGENTS, Mind};
pub use claims::{Claim, Claims};
pub use feed::{Feed, wire_author};
pub use files::{File, FileRef, Files, Held, Tracked};
pub use inbox::{Chore, Inbox};
pub use moves::{Move, Moves, Trail};
use readledger_engine::Time;
pub use refresh::{Look, Refreshed, Unreadable};
pub use workspaces::{Workspace, Workspaces};

use crate::config::Config;
use crate::disk::Committer;
use crate::store::Store;
use crate::upkeep::Alarm;
use crate::watch::Watcher;

pub struct Daemon {
    pub config: Config,
    pub instance: u64,
    pub started: Instant,
    pub files: Arc<Files>,
    pub agents: Agents,
    pub workspaces: Arc<Workspaces>,
    pub claims: Claims,
    pub feed: Arc<Feed>,
    /// What the watcher has left for the background thread.
    pub inbox: Arc<Inbox>,
    pub moves: Arc<Moves>,
    /// Wakes the thread that saves and evicts.
    pub alarm: Arc<Alarm>,
    pub watcher: Watcher,
    pub committer: Committer,
    pub store: Store,
}

impl Daemon {
    /// Brings back what the store holds.
    pub fn start(config: Config, instance: u64, committer: Committer, state: &Path) -> Self {
        let (files, workspaces, feed, inbox) = <(Arc<Files>, Arc<Workspaces>, Arc<Feed>, Arc<Inbox>)>::default();
        let moves = Arc::<Moves>::default();
        let sink = signals::Sink {
            files: files.clone(),
            workspaces: workspaces.clone(),
            feed: feed.clone(),
            inbox: inbox.clone(),
            moves: moves.clone(),
        };
        let (store, contents) = Store::open(state, config.workspace_idle);
        let daemon = Self {
            config,
            instance,
            started: Instant::now(),
            files,
            agents: Agents::default(),
            workspaces,
            claims: Claims::default(),
            feed,
            inbox,
            moves,
            alarm: Arc::default(),
            watcher: Watcher::start(state, move |signal| sink.take(signal)),
            committer,
            store,
        };
        crate::upkeep::restore(&daemon, contents);
        daemon
    }
}

pub fn now() -> Time {
    Time(SystemTime::UNIX_EPOCH.elapsed().map_or(0, |since| since.as_millis() as u64))
}

/// How long ago, or nothing for the future.
pub fn since(time: Time) -> Duration {
    Duration::from_millis(now().0.saturating_sub(time.0))
}
