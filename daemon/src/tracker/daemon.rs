//! The daemon's state, together with its surroundings.

use std::path::Path;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::feed::Feed;
use crate::config::Config;
use crate::git::Git;
use crate::host::{Clock, Disk, Host, Watch};
use crate::state::{
    Agent, Agents, Checkouts, Claims, Commands, Commits, Files, LockedFile, Moves, Offers, Phase, SaveTimer,
    SecretPaths, Task, Tasks, Wholes, Workspace, Workspaces,
};
use crate::store::Store;

pub struct Daemon {
    pub config: Config,
    /// Tells this run of the daemon from any other.
    pub instance: u64,
    pub started: Instant,

    pub files: Files,
    pub agents: Agents,
    pub workspaces: Workspaces,
    pub checkouts: Checkouts,
    pub claims: Claims,
    pub commits: Commits,
    pub commands: Commands,
    pub offers: Offers,
    pub wholes: Mutex<Wholes>,
    pub moves: Moves,
    pub secret_paths: SecretPaths,
    pub tasks: Tasks,
    pub save_timer: SaveTimer,
    pub feed: Feed,

    pub clock: Box<dyn Clock>,
    pub disk: Box<dyn Disk>,
    pub git: Box<dyn Git>,
    pub watch: Box<dyn Watch>,
    pub store: Store,
}

impl Daemon {
    /// A daemon that knows of nothing yet.
    pub fn new(config: Config, instance: u64, host: Host, store: Store) -> Arc<Self> {
        Arc::new_cyclic(|this: &Weak<Self>| {
            let this = this.clone();
            let sink = move |signal| {
                if let Some(daemon) = this.upgrade() {
                    daemon.take_signal(signal);
                }
            };
            Self {
                config,
                instance,
                started: host.clock.instant(),
                files: Files::default(),
                agents: Agents::default(),
                workspaces: Workspaces::default(),
                checkouts: Checkouts::default(),
                claims: Claims::default(),
                commits: Commits::default(),
                commands: Commands::default(),
                offers: Offers::default(),
                wholes: Mutex::default(),
                moves: Moves::default(),
                secret_paths: SecretPaths::default(),
                tasks: Tasks::default(),
                save_timer: SaveTimer::default(),
                feed: Feed::default(),
                clock: host.clock,
                disk: host.disk,
                git: host.git,
                watch: (host.watch)(Box::new(sink)),
                store,
            }
        })
    }

    /// Locks the file at a resolved path, which is tracked from here on. Its history may not be loaded yet.
    pub fn lock_file(&self, path: &Path, workspace: &Arc<Workspace>) -> LockedFile {
        loop {
            let mut file = self.files.entry(path, workspace).lock_in_any_phase();
            match file.phase {
                Phase::Loaded => return file,
                Phase::Unloaded => {
                    // Saving is also what drops an entry that no ledger came of.
                    self.mark_unsaved(&mut file);
                    return file;
                }
                Phase::Broken => self.discard(file),
                Phase::Evicted => {}
            }
        }
    }

    pub fn mark_unsaved(&self, file: &mut LockedFile) {
        self.files.mark_unsaved(file, None);
        self.save_timer.note_work();
    }

    /// The same where only one agent's ledger has changed or gone.
    pub fn mark_ledger_unsaved(&self, file: &mut LockedFile, agent: &Agent) {
        self.files.mark_unsaved(file, Some(&agent.name));
        self.save_timer.note_work();
    }

    pub fn schedule(&self, task: Task, delay: Duration) {
        self.tasks.schedule(task, self.clock.instant() + delay);
    }
}
