//! A daemon with no threads and no socket, which does its upkeep when it is told to.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::path::Path;
use std::sync::Arc;

use readledger_proto::frame::{self, Header, Request};
use readledger_proto::request::{Call, Caller};
use tempfile::TempDir;

use super::ROOT;
use super::world::{Injected, World};
use crate::config::Config;
use crate::ops::Ops;
use crate::server::{Link, Response};
use crate::tracker::Daemon;
use crate::upkeep::{self, FollowUp, Saver};

/// A cap that is never reached.
pub const ROOMY: usize = 64 << 20;

/// Tells the daemon that an answer never arrived.
pub type Undelivered = Option<Box<dyn FnOnce() + Send>>;

struct Running {
    daemon: Arc<Daemon>,
    ops: Ops,
    follow_up: FollowUp,
    saver: Saver,
}

pub struct Process {
    pub world: World,
    running: Option<Running>,
    state: TempDir,
    /// Both of its caps, in bytes.
    cap: usize,
    starts: u64,
}

impl Process {
    pub fn start(cap: usize) -> Self {
        // The store syncs each transaction, which costs nothing in memory.
        let state = tempfile::tempdir_in("/dev/shm").or_else(|_| tempfile::tempdir()).unwrap();
        let mut process = Self { world: World::new(), running: None, state, cap, starts: 0 };
        process.crash();
        process
    }

    pub fn daemon(&self) -> &Daemon {
        &self.running.as_ref().unwrap().daemon
    }

    pub fn state_folder(&self) -> &Path {
        self.state.path()
    }

    /// Ends the daemon with nothing saved, and starts another.
    pub fn crash(&mut self) {
        self.running = None;
        self.starts += 1;
        let mut config = Config::parse("agent_idle_secs = 3600\nworkspace_idle_secs = 7200").unwrap();
        (config.memory_bytes, config.disk_bytes) = (self.cap, self.cap);
        let daemon = upkeep::load(config, self.starts, self.world.host(), self.state.path());
        let (ops, follow_up) = (Ops::new(daemon.clone()), FollowUp::new(&daemon));
        self.running = Some(Running { daemon, ops, follow_up, saver: Saver::default() });
    }

    pub fn restart(&mut self) {
        upkeep::close(self.daemon());
        self.crash();
    }

    /// Delivers the watcher's signals, and does the tasks that are due.
    pub fn follow_up(&mut self) {
        if !self.world.machine().is_watcher_late {
            self.daemon().watch.drain();
        }
        while self.do_one_task() {}
    }

    /// False if none is due.
    pub fn do_one_task(&mut self) -> bool {
        let Running { daemon, follow_up, .. } = self.running.as_mut().unwrap();
        follow_up.step(daemon)
    }

    /// One round of expiry, eviction and saving.
    pub fn round(&mut self) {
        let Running { daemon, saver, .. } = self.running.as_mut().unwrap();
        upkeep::round(daemon, saver);
    }

    /// An agent's call, whose answer arrives.
    pub fn ask<A>(&self, agent: &str, action: A) -> <Call<A> as Request>::Answer
    where
        Call<A>: Request,
    {
        self.send(&call(agent, action)).expect("the request panicked").0
    }

    /// Sends a request through its frames. There is no answer if the simulation made it panic.
    pub fn send<R: Request>(&self, request: &R) -> Option<(R::Answer, Undelivered)> {
        let split = |bytes: &[u8]| {
            let (header, body) = bytes.split_first_chunk().unwrap();
            (Header::from_bytes(header).unwrap(), body.to_vec())
        };
        let (header, body) = split(&frame::encode(R::KIND, 1, request).unwrap());
        let link = Link { connections: 1, process: None };
        let ops = &self.running.as_ref().unwrap().ops;
        match catch_unwind(AssertUnwindSafe(|| ops.handle(header, &body, link))) {
            Ok(Response::Frame { bytes, undelivered }) => {
                let (header, body) = split(&bytes);
                assert_eq!(header.kind, R::KIND, "{}", String::from_utf8_lossy(&body));
                Some((frame::decode(&body).unwrap(), undelivered))
            }
            Ok(Response::Feed { .. }) => panic!("only a subscription is answered with a feed"),
            Err(panic) if panic.is::<Injected>() => None,
            Err(panic) => resume_unwind(panic),
        }
    }
}

pub fn call<A>(agent: &str, action: A) -> Call<A> {
    let caller = Caller {
        root: ROOT.into(),
        agent: agent.to_owned(),
        call: None,
        dedup: true,
        read_only: false,
        deny: Vec::new(),
        key: None,
        brief: false,
        max_reply_bytes: None,
    };
    Call { caller, action }
}

impl Drop for Process {
    fn drop(&mut self) {
        // The store closes before its folder goes.
        self.running = None;
    }
}
