//! The readledger daemon. The `readledger` binary calls [`run`]; there is no other public interface.
//!
//! Each layer imports only those after it: `ops` answers requests, `upkeep` is what happens unasked, `tracker` keeps
//! `state` in step with the disk, and `host` stands for the machine. Beneath them lie `server`, `disk`, `watch`, `store`
//! and `git`.

mod config;
mod disk;
#[allow(dead_code, unused_imports)]
mod git;
mod host;
mod ops;
mod server;
mod state;
mod store;
mod tracker;
mod upkeep;
mod watch;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::Arc;

use crate::config::Config;
use crate::disk::Committer;
use crate::git::SystemGit;
use crate::host::{Host, RealDisk, SystemClock};
use crate::ops::{Loading, Ops};
use crate::server::{Instance, StartError};
use crate::watch::Watcher;

/// Where the daemon keeps its things.
#[derive(Clone, Debug)]
pub struct Options {
    /// The socket to listen on, unless systemd passes one.
    pub socket: PathBuf,
    /// The folder for the store, the intent log and the lock file.
    pub state: PathBuf,
    /// The config file, which need not exist.
    pub config: PathBuf,
}

/// Why the daemon could not start.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Another daemon holds the lock.
    #[error("another daemon is already running")]
    AlreadyRunning,
    /// Anything else, with its cause.
    #[error("{0}")]
    Failed(String),
}

/// Serves until a client or a signal says to stop. Call it before starting any thread.
pub fn run(options: &Options) -> Result<(), Error> {
    let config = Config::load(&options.config).map_err(|error| Error::Failed(error.to_string()))?;
    let instance = Instance::acquire(&options.socket, &options.state).map_err(|error| match error {
        StartError::AlreadyRunning => Error::AlreadyRunning,
        error => Error::Failed(error.to_string()),
    })?;
    let failed = |doing: &str, error: std::io::Error| Error::Failed(format!("cannot {doing}: {error}"));
    let committer = Committer::open(&options.state)
        .map_err(|error| failed(&format!("use the state folder {}", options.state.display()), error))?;
    let (service, id, state) = (Arc::<Loading>::default(), instance.id(), options.state.clone());
    let start = move || {
        let watcher_state = state.clone();
        let host = Host {
            clock: Box::new(SystemClock),
            disk: Box::new(RealDisk(committer)),
            git: Box::new(SystemGit),
            watch: Box::new(move |sink| Box::new(Watcher::start(&watcher_state, sink))),
        };
        let daemon = upkeep::load(config, id, host, &state);
        let upkeep =
            upkeep::Upkeep::start(&daemon).map_err(|error| format!("the daemon cannot start a thread: {error}"))?;
        Ok((Ops::new(daemon), upkeep))
    };
    let loading = service.clone();
    let load = move || {
        let bug = |_| Err("a bug kept the daemon from loading its store; see its log".to_owned());
        loading.0.get_or_init(|| catch_unwind(AssertUnwindSafe(start)).unwrap_or_else(bug));
    };
    std::thread::Builder::new().name("loader".into()).spawn(load).map_err(|error| failed("start a thread", error))?;
    server::serve(instance, service).map_err(|error| failed("serve", error))
}
