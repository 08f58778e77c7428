//! The readledger daemon. The `readledger` binary calls [`run`]; nothing here is for other programs.
//!
//! `startup` puts the layers together. Each imports only those after it:
//! `ops` answers requests, `upkeep` is what happens unasked, `tracker` keeps
//! `state` in step with the disk, and `host` stands for the machine. Beneath them lie `server`, `disk`, `watch`, `store`
//! and `git`.

mod backend;
mod config;
mod disk;
#[allow(dead_code, unused_imports)]
mod git;
mod host;
mod ops;
mod server;
#[cfg(test)]
mod simulation;
mod startup;
mod state;
mod store;
mod tracker;
mod upkeep;
mod watch;

use std::path::PathBuf;
use std::sync::Arc;

pub use crate::backend::is_portable;
use crate::config::Config;
use crate::server::{Instance, StartError};
use crate::startup::Startup;
pub use crate::store::FILE_NAME as STORE_FILE;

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
    // Whoever started this process can be told at once. systemd would only start it again, and its client hear nothing.
    if !Instance::is_socket_passed() {
        Config::load(&options.config).map_err(|error| Error::Failed(error.to_string()))?;
    }
    let instance = Instance::acquire(&options.socket, &options.state).map_err(|error| match error {
        StartError::AlreadyRunning => Error::AlreadyRunning,
        error => Error::Failed(error.to_string()),
    })?;
    let failed = |doing: &str, error: std::io::Error| Error::Failed(format!("cannot {doing}: {error}"));
    let service = Arc::new(Startup::new(options.config.clone(), options.state.clone(), instance.id()));
    let loader = Arc::clone(&service);
    let load = move || {
        if let Err(problem) = loader.ops() {
            tracing::error!("{problem}");
        }
    };
    std::thread::Builder::new().name("loader".into()).spawn(load).map_err(|error| failed("start a thread", error))?;
    server::serve(instance, service).map_err(|error| failed("serve", error))
}
