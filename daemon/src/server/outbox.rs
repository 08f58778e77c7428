//! Frames on their way to a subscriber.

use tokio::sync::mpsc;

/// Queued frames are joined into writes of about this size.
const BATCH: usize = 64 << 10;

/// The sender's end. Dropping it ends the feed, after the frames that are queued.
pub struct Outbox(mpsc::Sender<Vec<u8>>);

/// The connection's end.
pub struct Backlog(mpsc::Receiver<Vec<u8>>);

impl Outbox {
    pub fn new(capacity: usize) -> (Self, Backlog) {
        let (sender, receiver) = mpsc::channel(capacity);
        (Self(sender), Backlog(receiver))
    }

    /// How many more frames can wait.
    pub fn room(&self) -> usize {
        self.0.capacity()
    }

    pub fn is_closed(&self) -> bool {
        self.0.is_closed()
    }

    /// Never blocks. The frame is dropped if there is no room, or the subscriber has gone.
    pub fn send(&self, frame: Vec<u8>) {
        let _ = self.0.try_send(frame);
    }
}

impl Backlog {
    /// Waits for whole frames to write. There are none once the sender has gone. Safe to cancel.
    pub(super) async fn next(&mut self) -> Option<Vec<u8>> {
        let mut batch = self.0.recv().await?;
        while batch.len() < BATCH
            && let Ok(frame) = self.0.try_recv()
        {
            batch.extend(frame);
        }
        Some(batch)
    }
}
