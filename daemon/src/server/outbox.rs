//! Frames on their way to a subscriber.
//!
//! Waking a connection's task takes longer than writing a frame. So while nothing is queued, the connection lends its
//! socket to the sender, and takes over again at the first frame that the socket has no room for.

use std::io::Write;
use std::os::unix::net::UnixStream;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use tokio::sync::mpsc;

/// Queued frames are joined into writes of about this size.
const BATCH: usize = 64 << 10;

/// The socket, while every earlier frame has been written to it. Frames are queued only under this lock.
type Loan = Arc<Mutex<Weak<UnixStream>>>;

/// The sender's end. Dropping it ends the feed, after the frames that are queued.
pub struct Outbox {
    frames: mpsc::Sender<Vec<u8>>,
    loan: Loan,
}

/// The connection's end.
pub struct Backlog {
    frames: mpsc::Receiver<Vec<u8>>,
    loan: Loan,
}

impl Outbox {
    pub fn new(capacity: usize) -> (Self, Backlog) {
        let ((sender, receiver), loan) = (mpsc::channel(capacity), Loan::default());
        (Self { frames: sender, loan: loan.clone() }, Backlog { frames: receiver, loan })
    }

    /// How many more frames can wait.
    pub fn room(&self) -> usize {
        self.frames.capacity()
    }

    pub fn is_closed(&self) -> bool {
        self.frames.is_closed()
    }

    /// Never blocks. The frame is dropped if there is no room, or the subscriber has gone.
    pub fn send(&self, mut frame: Vec<u8>) {
        let mut loan = self.loan.lock();
        if let Some(socket) = loan.upgrade() {
            // The connection meets any error again when it writes the rest.
            let written = (&*socket).write(&frame).unwrap_or(0);
            if written == frame.len() {
                return;
            }
            frame.drain(..written);
            *loan = Weak::new();
        }
        let _ = self.frames.try_send(frame);
    }
}

impl Backlog {
    /// Lends a non-blocking socket, unless frames are waiting. All that was taken from here must have been written.
    pub(super) fn lend(&self, socket: &Arc<UnixStream>) {
        let mut loan = self.loan.lock();
        if self.frames.is_empty() {
            *loan = Arc::downgrade(socket);
        }
    }

    /// Takes the socket back. The bytes returned may be the end of a frame, so they must be written before any other.
    pub(super) fn recall(&mut self) -> Vec<u8> {
        *self.loan.lock() = Weak::new();
        self.frames.try_recv().unwrap_or_default()
    }

    /// Waits for bytes to write. There are none once the sender has gone. Safe to cancel.
    pub(super) async fn next(&mut self) -> Option<Vec<u8>> {
        let mut batch = self.frames.recv().await?;
        while batch.len() < BATCH
            && let Ok(frame) = self.frames.try_recv()
        {
            batch.extend(frame);
        }
        Some(batch)
    }
}
