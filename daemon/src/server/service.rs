//! What the server asks of the layers above it.

use readledger_proto::frame::Header;

use super::outbox::Backlog;

/// What answers requests.
pub trait Service: Send + Sync + 'static {
    /// Answers one request.
    ///
    /// It may block. A connection's requests come one at a time. A panic fails that
    /// request alone.
    fn handle(&self, header: Header, body: &[u8], link: Link) -> Response;

    /// Called once, outside the runtime, after the last answer and while the single-instance lock is still held.
    fn shut_down(&self);
}

/// What the server knows of the connection that a request came on.
#[derive(Clone, Copy, Debug)]
pub struct Link {
    /// How many connections are open, this one included.
    pub connections: u32,
    /// The process at the other end, if it can be seen and its umask is to count.
    pub process: Option<u32>,
}

impl Link {
    /// The umask for files that this request creates, if it is not the daemon's own.
    pub fn umask(&self) -> Option<u32> {
        let status = std::fs::read(format!("/proc/{}/status", self.process?)).ok()?;
        let status = String::from_utf8_lossy(&status);
        u32::from_str_radix(status.lines().find_map(|line| line.strip_prefix("Umask:"))?.trim(), 8).ok()
    }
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
