//! The readledger daemon. The `readledger` binary calls [`run`]; there is no other public interface.
//!
//! `server` takes requests to `ops`, which work on `state` through the engine, `disk`, `watch` and `store`. `upkeep`
//! is what happens unasked.

mod config;
mod disk;
#[allow(dead_code, unused_imports)]
mod git;
mod ops;
mod server;
mod state;
mod store;
mod upkeep;
mod watch;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::Arc;

use crate::config::Config;
use crate::disk::Committer;
use crate::ops::{Loading, Ops};
use crate::server::{Instance, StartError};
use crate::state::Daemon;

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
        let daemon = Arc::new(Daemon::start(config, id, committer, &state));
        let upkeep = upkeep::start(&daemon).map_err(|error| format!("the daemon cannot start a thread: {error}"))?;
        Ok(Ops::new(daemon, upkeep))
    };
    let loading = service.clone();
    let load = move || {
        let bug = |_| Err("a bug kept the daemon from loading its store; see its log".to_owned());
        loading.0.get_or_init(|| catch_unwind(AssertUnwindSafe(start)).unwrap_or_else(bug));
    };
    std::thread::Builder::new().name("loader".into()).spawn(load).map_err(|error| failed("start a thread", error))?;
    server::serve(instance, service).map_err(|error| failed("serve", error))
}

/// Runs something that may take long, without holding up the other connections of this worker.
fn slow<T>(work: impl FnOnce() -> T) -> T {
    tokio::task::block_in_place(work)
}

/// Handing the worker over costs about as much as a whole small request, so it is done only where needed.
fn slow_if<T>(is_slow: bool, work: impl FnOnce() -> T) -> T {
    if is_slow { slow(work) } else { work() }
}
