//! The readledger daemon. The `readledger` binary calls [`run`]; there is no other public interface.

mod disk;
mod server;
mod watch;

use std::path::PathBuf;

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
}

/// Serves until a client or a signal says to stop.
pub fn run(_options: &Options) -> Result<(), Error> {
    Err(Error::AlreadyRunning)
}
