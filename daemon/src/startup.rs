//! From a listening socket to a daemon that answers.
//!
//! The socket is served while interrupted commits are recovered and the store loads, so that clients can tell
//! a slow start from a stuck daemon.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::OnceLock;

use readledger_proto::frame::{self, Failure, Header};

use crate::config::Config;
use crate::disk::Committer;
use crate::git::SystemGit;
use crate::host::{Host, RealDisk, SystemClock};
use crate::ops::Ops;
use crate::server::{Link, Response, Service};
use crate::upkeep::{self, Upkeep};
use crate::watch::Watcher;

pub struct Startup {
    config: PathBuf,
    state: PathBuf,
    instance: u64,
    started: OnceLock<Result<(Ops, Upkeep), String>>,
}

impl Startup {
    pub fn new(config: PathBuf, state: PathBuf, instance: u64) -> Self {
        Self { config, state, instance, started: OnceLock::new() }
    }

    /// Loads the daemon unless that is done, or waits for the thread that is doing so.
    ///
    /// A bad config is read again at each call, so mending it is all that a user need do.
    pub fn ops(&self) -> Result<&Ops, String> {
        let started = match self.started.get() {
            Some(started) => started,
            None => {
                let config = Config::load(&self.config).map_err(|error| error.to_string())?;
                let bug = |_| Err("a bug kept the daemon from loading its store; see its log".to_owned());
                self.started.get_or_init(|| catch_unwind(AssertUnwindSafe(|| self.load(config))).unwrap_or_else(bug))
            }
        };
        started.as_ref().map(|(ops, _)| ops).map_err(Clone::clone)
    }

    fn load(&self, config: Config) -> Result<(Ops, Upkeep), String> {
        let state = self.state.clone();
        let committer = Committer::open(&state)
            .map_err(|error| format!("cannot use the state folder {}: {error}", state.display()))?;
        let host = Host {
            clock: Box::new(SystemClock),
            disk: Box::new(RealDisk(committer)),
            git: Box::new(SystemGit::default()),
            watch: Box::new(move |sink| Box::new(Watcher::start(&state, sink))),
        };
        let daemon = upkeep::load(config, self.instance, host, &self.state);
        let upkeep = Upkeep::start(&daemon).map_err(|error| format!("the daemon cannot start a thread: {error}"))?;
        Ok((Ops::new(daemon), upkeep))
    }
}

impl Service for Startup {
    fn handle(&self, header: Header, body: &[u8], link: Link) -> Response {
        match self.ops() {
            Ok(ops) => ops.handle(header, body, link),
            Err(message) => {
                let failure = Failure { code: Failure::NOT_STARTED.to_owned(), message };
                let bytes = frame::encode(frame::FAILURE, header.id, &failure).unwrap_or_default();
                Response::Frame { bytes, undelivered: None }
            }
        }
    }

    fn shut_down(&self) {
        // This waits for a load that has begun, and keeps any other from beginning.
        if let Ok((ops, upkeep)) = self.started.get_or_init(|| Err("the daemon is stopping".to_owned())) {
            upkeep.stop(&ops.daemon);
        }
    }
}
