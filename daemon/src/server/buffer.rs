//! The bytes that a connection has received and not yet handled.

use std::io;
use std::os::fd::BorrowedFd;
use std::sync::atomic::{AtomicUsize, Ordering};

use rustix::buffer::spare_capacity;

/// A new connection's buffer, which holds most requests.
const INITIAL: usize = 2 << 10;
/// What a connection may hold outside the budget, so that large requests never crowd out ordinary ones.
const FREE: usize = 32 << 10;

/// The memory that all large requests share.
pub struct BufferBudget(AtomicUsize);

impl BufferBudget {
    pub fn new(bytes: usize) -> Self {
        Self(AtomicUsize::new(bytes))
    }

    fn take(&self, bytes: usize) -> bool {
        self.0.fetch_update(Ordering::Relaxed, Ordering::Relaxed, |left| left.checked_sub(bytes)).is_ok()
    }

    fn give_back(&self, bytes: usize) {
        self.0.fetch_add(bytes, Ordering::Relaxed);
    }
}

/// A buffer that grows with the bytes that arrive, never with the length that a header claims.
pub struct ReceiveBuffer<'a> {
    bytes: Vec<u8>,
    budget: &'a BufferBudget,
    charged: usize,
}

impl<'a> ReceiveBuffer<'a> {
    pub fn new(budget: &'a BufferBudget) -> Self {
        Self { bytes: Vec::with_capacity(INITIAL), budget, charged: 0 }
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// Makes room for more of a frame of `total` bytes, which has not all arrived. False if memory is short.
    pub fn make_room(&mut self, total: usize) -> bool {
        let len = self.bytes.len();
        if len < self.bytes.capacity() {
            return true;
        }
        let capacity = (2 * len).max(FREE).min(total);
        let charge = capacity.saturating_sub(FREE).saturating_sub(self.charged);
        if !self.budget.take(charge) {
            return false;
        }
        self.charged += charge;
        self.bytes.try_reserve_exact(capacity - len).is_ok()
    }

    /// Reads once into the room there is. The end of the stream is an error.
    pub fn fill(&mut self, stream: BorrowedFd<'_>) -> io::Result<()> {
        match rustix::io::read(stream, spare_capacity(&mut self.bytes))? {
            0 => Err(io::ErrorKind::UnexpectedEof.into()),
            _ => Ok(()),
        }
    }

    /// Drops up to `count` bytes from the front, and says how many that was.
    pub fn consume(&mut self, count: usize) -> usize {
        let count = count.min(self.bytes.len());
        self.bytes.drain(..count);
        if self.charged > 0 && self.bytes.len() <= FREE {
            self.bytes.shrink_to(FREE);
            self.budget.give_back(std::mem::take(&mut self.charged));
        }
        count
    }
}

impl Drop for ReceiveBuffer<'_> {
    fn drop(&mut self) {
        self.budget.give_back(self.charged);
    }
}
