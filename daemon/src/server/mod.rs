//! The socket: one daemon per user, its connections, and a clean stop.
//!
//! [`Instance::acquire`] comes first, before any thread is started (it edits the environment) and before the store or
//! the intent log is opened (its lock guards them). [`serve`] then hands each request to a [`Service`].
//!
//! This layer knows frames, and of their kinds only [`Stop`](readledger_proto::request::Stop).

mod connection;
mod inbox;
mod instance;
mod listen;
mod outbox;
#[cfg(test)]
mod tests;

use std::time::Duration;

pub use instance::{Instance, StartError};
pub use listen::serve;
pub use outbox::{Backlog, Outbox};
use readledger_proto::frame::{Header, MAX_BODY};

/// What answers requests.
pub trait Service: Send + Sync + 'static {
    /// Answers one request.
    ///
    /// It runs on a runtime worker, so anything slow belongs in [`tokio::task::block_in_place`]. A connection's
    /// requests come one at a time. A panic fails that request alone.
    fn handle(&self, header: Header, body: &[u8], link: Link) -> Response;

    /// Called once, outside the runtime, after the last answer and while the single-instance lock is still held.
    fn shut_down(&self);
}

/// What the server knows of the connection that a request came on.
#[derive(Clone, Copy, Debug)]
pub struct Link {
    /// The protocol version that it uses.
    pub protocol: u16,
    /// How many connections are open, this one included.
    pub connections: u32,
}

/// The answer to a request, as whole frames.
pub enum Response {
    Frame {
        bytes: Vec<u8>,
        /// Called if the frame cannot be written, or if the peer closes the connection with it unread. For the sake of
        /// the latter it is kept until the connection's next request, so it should not hold much.
        undelivered: Option<Box<dyn FnOnce() + Send>>,
    },
    /// Turns the connection into a feed until either side closes. `backlog` grows while the peer does not read, and
    /// is dropped once the peer has gone.
    Feed { first: Vec<u8>, backlog: Backlog },
}

/// What keeps one client from harming the others.
#[derive(Clone, Copy, Debug)]
struct Limits {
    connections: usize,
    /// The bytes of large requests that all connections together may hold.
    buffered: usize,
    /// For a handshake, or the first request of a connection over the limit.
    handshake: Duration,
    /// For the rest of a frame that has begun, in either direction. Feeds have none.
    frame: Duration,
    /// For a peer to take what is being written to it once the daemon is stopping.
    farewell: Duration,
    /// For running requests to finish once the daemon is stopping.
    drain: Duration,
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
