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
    order: VecDeque<u128>,
}

#[derive(Default)]
pub struct Keys(Mutex<Table>);

impl Keys {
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
                    && bytes.len() <= MAX_ANSWER
                {
                    *answer = Ok(bytes.clone());
                }
                response
            }
        }
    }

    fn slot(&self, key: RequestKey, instance: u64) -> Slot {
        let mut table = self.0.lock();
        if let Some(slot) = table.slots.get(&key.id) {
            return slot.clone();
        }
        // A key that is missing was never seen here, unless keys have begun to be dropped.
        let is_full = table.order.len() == KEPT;
        let unknown = key.sent_to.is_some_and(|earlier| earlier != instance || is_full);
        if is_full && let Some(oldest) = table.order.pop_front() {
            table.slots.remove(&oldest);
        }
        table.order.push_back(key.id);
        let slot = Arc::new(Mutex::new(Err(if unknown { Earlier::Unknown } else { Earlier::NotRun })));
        table.slots.entry(key.id).or_insert(slot).clone()
    }
}
