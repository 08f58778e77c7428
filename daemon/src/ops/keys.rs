//! Request keys, which keep a retried write from applying twice.

use std::collections::VecDeque;
use std::sync::Arc;

use foldhash::HashMap;
use parking_lot::Mutex;
use readledger_proto::frame::Header;
use readledger_proto::request::RequestKey;

use crate::server::Response;

/// How many answers are kept for retries, which come within moments.
const KEPT: usize = 1024;
/// A longer answer is not kept.
const MAX_ANSWER: usize = 64 << 10;

/// What is known of an earlier try, when there is no answer to repeat.
#[derive(Clone, Copy)]
pub enum Earlier {
    NotRun,
    Unknown,
}

/// Its lock is held while the request runs, so a retry waits for the first try.
type Slot = Arc<Mutex<Result<Vec<u8>, Earlier>>>;

#[derive(Default)]
struct Table {
    slots: HashMap<u128, Slot>,
    /// Oldest first, each with the bytes of its answer.
    order: VecDeque<(u128, usize)>,
    bytes: usize,
    has_dropped_keys: bool,
}

impl Table {
    fn drop_oldest(&mut self) {
        if let Some((key, bytes)) = self.order.pop_front() {
            self.slots.remove(&key);
            self.bytes -= bytes;
            self.has_dropped_keys = true;
        }
    }
}

pub struct Keys {
    table: Mutex<Table>,
    max_bytes: usize,
}

impl Keys {
    pub fn new(max_bytes: usize) -> Self {
        Self { table: Mutex::default(), max_bytes }
    }

    /// Repeats the answer that the key already had, under the frame id of the retry, or else gets one from `run`.
    pub fn once(
        &self,
        key: Option<RequestKey>,
        instance: u64,
        id: u32,
        run: impl FnOnce(Earlier) -> Response,
    ) -> Response {
        let Some(key) = key else { return run(Earlier::NotRun) };
        let slot = self.slot(key, instance);
        let mut answer = slot.lock();
        match &*answer {
            Ok(bytes) => {
                let mut bytes = bytes.clone();
                if let Some(Ok(header)) = bytes.first_chunk().map(Header::from_bytes) {
                    bytes[..Header::LEN].copy_from_slice(&Header { id, ..header }.to_bytes());
                }
                Response::Frame { bytes, undelivered: None }
            }
            &Err(earlier) => {
                // This stands if `run` panics.
                *answer = Err(Earlier::Unknown);
                let response = run(earlier);
                if let Response::Frame { bytes, .. } = &response
                    && bytes.len() <= MAX_ANSWER.min(self.max_bytes)
                {
                    self.make_room(key, bytes.len());
                    *answer = Ok(bytes.clone());
                }
                response
            }
        }
    }

    fn make_room(&self, key: RequestKey, bytes: usize) {
        let mut table = self.table.lock();
        if let Some((_, its_bytes)) = table.order.iter_mut().rfind(|(id, _)| *id == key.id) {
            *its_bytes += bytes;
            table.bytes += bytes;
        }
        while table.bytes > self.max_bytes {
            table.drop_oldest();
        }
    }

    fn slot(&self, key: RequestKey, instance: u64) -> Slot {
        let mut table = self.table.lock();
        if let Some(slot) = table.slots.get(&key.id) {
            return slot.clone();
        }
        // A key that is missing was never seen here, unless keys have begun to be dropped.
        let unknown = key.sent_to.is_some_and(|earlier| earlier != instance || table.has_dropped_keys);
        if table.order.len() == KEPT {
            table.drop_oldest();
        }
        table.order.push_back((key.id, 0));
        let slot = Arc::new(Mutex::new(Err(if unknown { Earlier::Unknown } else { Earlier::NotRun })));
        table.slots.entry(key.id).or_insert(slot).clone()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn answers_past_the_cap_are_dropped_and_their_retries_are_not_taken_for_new() {
        let keys = Keys::new(2500);
        let send = |id, sent_to| {
            let mut ran = None;
            keys.once(Some(RequestKey { id, sent_to }), 7, 1, |earlier| {
                ran = Some(matches!(earlier, Earlier::NotRun));
                Response::Frame { bytes: vec![0; 1000], undelivered: None }
            });
            ran
        };
        assert_eq!([1, 2, 3].map(|id| send(id, None)), [Some(true); 3]);
        assert_eq!([3, 2, 1].map(|id| send(id, Some(7))), [None, None, Some(false)]);
    }
}
