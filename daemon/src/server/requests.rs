//! A busy connection: its requests are read, run and answered on one thread, which may block.

use std::io::ErrorKind;
use std::os::fd::BorrowedFd;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Instant;

use readledger_proto::frame::{self, FAILURE, Failure, GOODBYE, Header, Request};
use readledger_proto::request::Stop;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;

use super::buffer::ReceiveBuffer;
use super::outbox::Backlog;
use super::service::{Link, Response};
use super::shared::{Admission, Server};

/// How long a thread waits for its connection's next request. A blocked read or write also returns this often, to look
/// at its deadline and at whether the daemon is stopping.
const LINGER: Timespec = Timespec { tv_sec: 0, tv_nsec: 100_000_000 };

/// Whether a thread waits for its connection's next request.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Linger {
    UntilCrowded,
    Never,
}

/// Why a connection gives its thread back.
pub enum Pause {
    /// No request has come for a while.
    Idle,
    /// Nothing more can or need be said to the peer.
    Closed,
    /// The peer asked the daemon to stop.
    StopRequested,
    /// The peer subscribed.
    Feed { first: Vec<u8>, backlog: Backlog },
}

/// The frame by which a stopping daemon says that it has run nothing more.
pub fn goodbye() -> [u8; Header::LEN] {
    Header { len: 0, kind: GOODBYE, id: 0 }.to_bytes()
}

/// What is known of the client at the other end, for as long as it is connected.
pub struct Peer {
    pub admission: Admission,
    pub process: Option<u32>,
    /// Belongs to the last answer, until the peer is known to have read it.
    pub undelivered: Option<Box<dyn FnOnce() + Send>>,
}

/// Answers requests until there is a reason not to. It leaves none half read, and is idle only once the socket, which
/// must not block, has been found empty.
pub fn serve(server: &Server, stream: BorrowedFd<'_>, peer: &mut Peer, linger: Linger) -> Pause {
    let mut requests = Requests { server, stream, peer, linger, buffer: ReceiveBuffer::new(&server.budget) };
    loop {
        if let Err(pause) = requests.serve_one() {
            return pause;
        }
    }
}

struct Requests<'a> {
    server: &'a Server,
    stream: BorrowedFd<'a>,
    peer: &'a mut Peer,
    linger: Linger,
    buffer: ReceiveBuffer<'a>,
}

impl Requests<'_> {
    fn serve_one(&mut self) -> Result<(), Pause> {
        let header = self.read_header()?;
        self.peer.undelivered = None;
        if self.peer.admission == Admission::OverLimit && header.kind != Stop::KIND {
            let message = format!("the daemon is at its limit of {} connections", self.server.limits.connections);
            return Err(self.fail_and_close(header.id, Failure::OVERLOADED, message));
        }
        let total = Header::LEN + header.len as usize;
        if !self.read_frame(header.id, total)? {
            let message = format!("the daemon has no room for a request of {} bytes just now", header.len);
            return self.fail(header.id, Failure::OVERLOADED, message);
        }
        self.leave_if_stopping()?;
        let body = &self.buffer.bytes()[Header::LEN..total];
        if header.kind == Stop::KIND {
            let answer = frame::decode(body).and_then(|Stop| frame::encode(Stop::KIND, header.id, &()));
            self.buffer.consume(total);
            return match answer {
                Ok(answer) => {
                    // The request stands even if its sender has not waited for the answer.
                    let _ = self.send(&answer);
                    Err(Pause::StopRequested)
                }
                Err(error) => self.fail(header.id, Failure::MALFORMED, error.to_string()),
            };
        }
        let link = Link { connections: self.server.connections(), process: self.peer.process };
        let response = catch_unwind(AssertUnwindSafe(|| self.server.service.handle(header, body, link)));
        self.buffer.consume(total);
        match response {
            Ok(Response::Frame { bytes, undelivered }) => {
                self.peer.undelivered = undelivered;
                self.send(&bytes).inspect_err(|_| self.report_undelivered())
            }
            Ok(Response::Feed { first, backlog }) => Err(Pause::Feed { first, backlog }),
            Err(panic) => {
                let cause = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
                let message = format!("a bug in the daemon failed this request: {}", cause.unwrap_or("a panic"));
                tracing::error!(kind = header.kind, "{message}");
                self.fail(header.id, Failure::INTERNAL, message)
            }
        }
    }

    fn read_header(&mut self) -> Result<Header, Pause> {
        let began = Instant::now();
        loop {
            if let Some(bytes) = self.buffer.bytes().first_chunk::<{ Header::LEN }>() {
                let [.., a, b, c, d] = *bytes;
                let id = u32::from_le_bytes([a, b, c, d]);
                return Header::from_bytes(bytes)
                    .map_err(|error| self.fail_and_close(id, Failure::MALFORMED, error.to_string()));
            }
            if began.elapsed() > self.server.limits.frame {
                return Err(Pause::Closed);
            }
            let lingers = self.linger == Linger::UntilCrowded && !self.server.is_crowded();
            if lingers || !self.buffer.bytes().is_empty() {
                self.wait_for(PollFlags::IN);
            }
            self.receive()?;
            if self.buffer.bytes().is_empty() {
                return Err(Pause::Idle);
            }
        }
    }

    /// Receives a whole frame. If there is no room for it, it is read past instead and the result is false.
    fn read_frame(&mut self, id: u32, total: usize) -> Result<bool, Pause> {
        let began = Instant::now();
        let mut skipped = 0;
        while skipped + self.buffer.bytes().len() < total {
            if began.elapsed() > self.server.limits.frame {
                let message = format!("the rest of a request of {} bytes did not arrive in time", total - Header::LEN);
                return Err(self.fail_and_close(id, Failure::MALFORMED, message));
            }
            if skipped > 0 || !self.buffer.make_room(total) {
                skipped += self.buffer.consume(total);
            }
            self.wait_for(PollFlags::IN);
            self.receive()?;
        }
        if skipped > 0 {
            self.buffer.consume(total - skipped);
        }
        Ok(skipped == 0)
    }

    /// Returns when the socket is ready, or after [`LINGER`]. Whatever is wrong with it shows in the next call.
    fn wait_for(&self, readiness: PollFlags) {
        let _ = poll(&mut [PollFd::from_borrowed_fd(self.stream, readiness)], Some(&LINGER));
    }

    /// Adds the bytes that have come, if any have.
    fn receive(&mut self) -> Result<(), Pause> {
        self.leave_if_stopping()?;
        match self.buffer.fill(self.stream) {
            Ok(()) => Ok(()),
            Err(error) if error.kind() == ErrorKind::WouldBlock => Ok(()),
            Err(error) => {
                // This, and not the end of the stream, is what a peer leaves that closes with bytes unread.
                if error.kind() == ErrorKind::ConnectionReset {
                    self.report_undelivered();
                }
                Err(Pause::Closed)
            }
        }
    }

    fn leave_if_stopping(&mut self) -> Result<(), Pause> {
        if self.server.is_stopping() {
            self.send(&goodbye())?;
            return Err(Pause::Closed);
        }
        Ok(())
    }

    fn send(&mut self, mut bytes: &[u8]) -> Result<(), Pause> {
        let limits = &self.server.limits;
        let mut deadline = Instant::now() + limits.frame;
        loop {
            match rustix::io::write(self.stream, bytes) {
                Ok(written) if written == bytes.len() => return Ok(()),
                Ok(written) => bytes = &bytes[written..],
                Err(Errno::AGAIN) => self.wait_for(PollFlags::OUT),
                Err(_) => return Err(Pause::Closed),
            }
            if self.server.is_stopping() {
                deadline = deadline.min(Instant::now() + limits.farewell);
            }
            if Instant::now() > deadline {
                return Err(Pause::Closed);
            }
        }
    }

    fn fail(&mut self, id: u32, code: &str, message: String) -> Result<(), Pause> {
        let failure = Failure { code: code.to_owned(), message };
        self.send(&frame::encode(FAILURE, id, &failure).map_err(|_| Pause::Closed)?)
    }

    fn fail_and_close(&mut self, id: u32, code: &str, message: String) -> Pause {
        let _ = self.fail(id, code, message);
        Pause::Closed
    }

    fn report_undelivered(&mut self) {
        if let Some(undelivered) = self.peer.undelivered.take() {
            undelivered();
        }
    }
}
