//! One request and its answer, without the I/O: framing, deadlines and the rules for sending it again.

use std::hash::{BuildHasher, RandomState};
use std::time::{Duration, Instant, SystemTime};

use readledger_proto::frame::{self, Body, Failure, FrameError, Header, Request};
use readledger_proto::request::{Call, GetLog, GetStatus, RequestKey, Stop, Subscribe};

use crate::{Error, Result};

/// A pooled connection may be dead, and its successor may meet a daemon that is being replaced.
const ATTEMPTS: u32 = 5;
/// Holds any reply that is meant for a model, so that one read fetches it.
const BUFFER_BYTES: usize = 32 << 10;

/// When a request is given up.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Deadline {
    began: Instant,
    timeout: Duration,
}

impl Deadline {
    pub fn after(timeout: Duration) -> Self {
        Self { began: Instant::now(), timeout }
    }

    pub fn left(self) -> Result<Duration> {
        self.timeout.checked_sub(self.began.elapsed()).filter(|left| !left.is_zero()).ok_or_else(|| self.error())
    }

    pub fn error(self) -> Error {
        Error::TimedOut(self.timeout)
    }
}

pub(crate) struct Frame<'a> {
    pub header: Header,
    body: &'a [u8],
}

impl Frame<'_> {
    pub fn decode<T: Body>(&self) -> Result<T> {
        frame::decode(self.body).map_err(unreadable)
    }
}

fn unreadable(cause: impl std::fmt::Display) -> Error {
    Error::Failed { code: Failure::MALFORMED.to_owned(), message: format!("its answer cannot be read: {cause}") }
}

/// Bytes that have been read and not yet taken as frames.
#[derive(Debug, Default)]
pub(crate) struct FrameBuffer {
    bytes: Vec<u8>,
    start: usize,
    end: usize,
}

impl FrameBuffer {
    /// The header of the next frame, if all of that frame is here.
    fn whole(&self) -> Result<Option<Header>> {
        let Some((header, body)) = self.bytes[self.start..self.end].split_first_chunk() else { return Ok(None) };
        let header = Header::from_bytes(header).map_err(unreadable)?;
        Ok((body.len() >= header.len as usize).then_some(header))
    }

    pub fn has_frame(&self) -> Result<bool> {
        Ok(self.whole()?.is_some())
    }

    pub fn take(&mut self) -> Result<Option<Frame<'_>>> {
        let Some(header) = self.whole()? else { return Ok(None) };
        let body = self.start + Header::LEN;
        self.start = body + header.len as usize;
        Ok(Some(Frame { header, body: &self.bytes[body..self.start] }))
    }

    /// Space to read into. It grows with the bytes that arrive, not with what a header claims.
    pub fn room(&mut self) -> &mut [u8] {
        if self.start > 0 {
            self.bytes.copy_within(self.start..self.end, 0);
            (self.start, self.end) = (0, self.end - self.start);
        }
        if self.end == 0 && self.bytes.len() != BUFFER_BYTES {
            self.bytes = vec![0; BUFFER_BYTES];
        } else if self.end == self.bytes.len() {
            self.bytes.resize(2 * self.end, 0);
        }
        &mut self.bytes[self.end..]
    }

    pub fn filled(&mut self, count: usize) {
        self.end += count;
    }
}

/// A request that can be sent again after its answer was lost.
pub(crate) trait Resend: Request {
    /// Notes that this daemon instance may have run it.
    fn may_have_run(&mut self, _instance: u64) {}
}

impl Resend for Stop {}
impl Resend for GetStatus {}
impl Resend for GetLog {}
impl Resend for Subscribe {}

impl<T> Resend for Call<T>
where
    Self: Request,
{
    fn may_have_run(&mut self, instance: u64) {
        match &mut self.caller.key {
            // The first instance stays: any later one was told of it, and so did not run the request.
            Some(key) => _ = key.sent_to.get_or_insert(instance),
            // The ledger may count the lost answer as shown, and a short answer would then be false.
            None => self.caller.dedup = false,
        }
    }
}

/// A key that no other request has, from this process or another.
pub(crate) fn fresh_key() -> RequestKey {
    let half = || u128::from(RandomState::new().hash_one((std::process::id(), SystemTime::now())));
    RequestKey { id: half() << 64 | half(), sent_to: None }
}

/// A request on its way, over as many connections as it takes.
pub(crate) struct Exchange<R> {
    request: R,
    id: u32,
    attempts: u32,
}

impl<R: Resend> Exchange<R> {
    pub fn new(request: R, id: u32) -> Self {
        Self { request, id, attempts: 0 }
    }

    /// The frame for the next attempt.
    pub fn attempt(&mut self) -> Result<Vec<u8>> {
        self.attempts += 1;
        frame::encode(R::KIND, self.id, &self.request).map_err(|error| match error {
            FrameError::TooLarge(size) => Error::TooLarge(size),
            error => Error::Failed { code: Failure::MALFORMED.to_owned(), message: error.to_string() },
        })
    }

    /// The answer, or nothing if the request must go again on another connection.
    ///
    /// `reached` is the daemon instance to which all of the request was written, and `frame` what came back.
    pub fn settle(&mut self, reached: Option<u64>, frame: Option<Frame<'_>>) -> Result<Option<R::Answer>> {
        let is_last = self.attempts >= ATTEMPTS;
        let again = || if is_last { Err(Error::Disconnected) } else { Ok(None) };
        let Some(frame) = frame else {
            if let Some(instance) = reached {
                self.request.may_have_run(instance);
            }
            return again();
        };
        match frame.header {
            Header { kind: frame::GOODBYE, .. } => again(),
            Header { kind: frame::FAILURE, .. } => {
                let Failure { code, message } = frame.decode()?;
                Err(if code == Failure::NOT_STARTED { Error::Start(message) } else { Error::Failed { code, message } })
            }
            Header { kind, id, .. } if kind == R::KIND && id == self.id => frame.decode().map(Some),
            Header { kind, id, .. } => Err(unreadable(format_args!("it is for request {id}, of kind {kind}"))),
        }
    }
}
