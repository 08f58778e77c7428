//! What all connections share: the service, the limits, and the knowledge of who is connected.

use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::time::Duration;

use parking_lot::Mutex;
use readledger_proto::frame::MAX_BODY;
use slab::Slab;
use tokio::sync::Notify;

use super::buffer::BufferBudget;
use super::pool::Pool;
use super::service::Service;

/// How many connections over the limit are kept long enough to be told so. Any more are closed at once.
pub const TURNED_AWAY: usize = 128;
/// With more connections than this, none keeps a thread.
const CROWD: u32 = 32;

/// What keeps one client from harming the others.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub connections: usize,
    /// The bytes of large requests that all connections together may hold.
    pub buffered: usize,
    /// For a handshake, or the first request of a connection over the limit.
    pub handshake: Duration,
    /// For the rest of a frame that has begun, in either direction. Feeds have none.
    pub frame: Duration,
    /// For a peer to take what is being written to it once the daemon is stopping.
    pub farewell: Duration,
    /// For running requests to finish once the daemon is stopping.
    pub drain: Duration,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            connections: 4096,
            buffered: 2 * MAX_BODY,
            handshake: Duration::from_secs(10),
            frame: Duration::from_secs(60),
            farewell: Duration::from_millis(500),
            drain: Duration::from_secs(20),
        }
    }
}

/// Whether there was room for a connection.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Admission {
    Served,
    /// Its first request is refused, unless that is to stop the daemon.
    OverLimit,
}

pub struct Server {
    pub service: Arc<dyn Service>,
    pub limits: Limits,
    pub instance: u64,
    pub budget: BufferBudget,
    pub pool: Arc<Pool>,
    pub stop_requested: Notify,
    /// The connections that asked for the stop. Their closing is the sign that it is over.
    pub stoppers: Mutex<Vec<UnixStream>>,
    /// Each connection's own wake-up, so that waiting for a request touches nothing shared.
    connections: Mutex<Slab<Arc<Notify>>>,
    count: AtomicU32,
    stopping: AtomicBool,
    all_closed: Notify,
}

impl Server {
    pub fn new(service: Arc<dyn Service>, limits: Limits, instance: u64) -> Self {
        Self {
            service,
            limits,
            instance,
            budget: BufferBudget::new(limits.buffered),
            pool: Arc::default(),
            stop_requested: Notify::new(),
            stoppers: Mutex::default(),
            connections: Mutex::default(),
            count: AtomicU32::new(0),
            stopping: AtomicBool::new(false),
            all_closed: Notify::new(),
        }
    }

    /// A seat for a new connection, unless there are too many even to turn away.
    pub fn admit(self: &Arc<Self>) -> Option<Seat> {
        let mut connections = self.connections.lock();
        let admission = match connections.len().checked_sub(self.limits.connections) {
            None => Admission::Served,
            Some(..TURNED_AWAY) => Admission::OverLimit,
            Some(_) => return None,
        };
        let stop = Arc::new(Notify::new());
        let key = connections.insert(Arc::clone(&stop));
        self.count.store(connections.len() as u32, Ordering::Relaxed);
        Some(Seat { server: Arc::clone(self), admission, stop, key })
    }

    pub async fn close_connections(&self) {
        self.stopping.store(true, Ordering::SeqCst);
        self.connections.lock().iter().for_each(|(_, stop)| stop.notify_one());
        let all_closed = async {
            while self.connections() > 0 {
                self.all_closed.notified().await;
            }
        };
        if tokio::time::timeout(self.limits.drain, all_closed).await.is_err() {
            tracing::warn!("stopping with {} requests still running", self.connections());
        }
    }

    pub fn connections(&self) -> u32 {
        self.count.load(Ordering::Relaxed)
    }

    pub fn is_crowded(&self) -> bool {
        self.connections() > CROWD
    }

    pub fn is_stopping(&self) -> bool {
        self.stopping.load(Ordering::SeqCst)
    }

    /// Stops the daemon, and keeps the connection that asked for it open until that is done.
    pub fn stop_for(&self, stream: UnixStream) {
        self.stoppers.lock().push(stream);
        self.stop_requested.notify_one();
    }
}

/// A connection's entry in the slab, given up however its task ends.
pub struct Seat {
    pub server: Arc<Server>,
    pub admission: Admission,
    stop: Arc<Notify>,
    key: usize,
}

impl Seat {
    /// Ends once the daemon is stopping.
    pub async fn stopping(&self) {
        if !self.server.is_stopping() {
            self.stop.notified().await;
        }
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        let mut connections = self.server.connections.lock();
        connections.remove(self.key);
        self.server.count.store(connections.len() as u32, Ordering::Relaxed);
        if connections.is_empty() {
            self.server.all_closed.notify_one();
        }
    }
}
