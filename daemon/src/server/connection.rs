//! One client, from its handshake to its last answer.

use std::io::{self, ErrorKind};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use readledger_proto::frame::{self, FAILURE, Failure, GOODBYE, Header, Request};
use readledger_proto::request::Stop;
use readledger_proto::{Hello, PROTOCOL};
use tokio::io::AsyncWriteExt;
use tokio::net::UnixStream;
use tokio::sync::Notify;
use tokio::time::{Instant, sleep, sleep_until};

use super::inbox::Inbox;
use super::listen::Server;
use super::{Backlog, Link, Response};

/// Whether there was room for a connection.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Admission {
    Served,
    /// Its first request is refused, unless that is to stop the daemon.
    OverLimit,
}

/// Why a connection ends.
enum End {
    /// Nothing more can or need be said to the peer.
    Closed,
    /// The daemon is stopping, and no frame is half written.
    Stopping,
    /// The peer asked the daemon to stop.
    StopRequested,
    /// A deadline passed while reading.
    Late,
}

pub struct Connection<'a> {
    server: &'a Server,
    stream: UnixStream,
    stop: &'a Notify,
    inbox: Inbox<'a>,
    /// As agreed in the handshake.
    protocol: u16,
    /// Belongs to the last answer, until the peer is known to have read it.
    undelivered: Option<Box<dyn FnOnce() + Send>>,
}

impl<'a> Connection<'a> {
    pub fn new(server: &'a Server, stream: UnixStream, stop: &'a Notify) -> Self {
        Self { server, stream, stop, inbox: Inbox::new(&server.budget), protocol: *PROTOCOL.start(), undelivered: None }
    }

    pub async fn run(mut self, admission: Admission) {
        let mut outcome = self.handshake().await;
        while outcome.is_ok() {
            outcome = self.serve_one(admission).await;
        }
        match outcome {
            Err(End::Stopping) => drop(self.send(&Header { len: 0, kind: GOODBYE, id: 0 }.to_bytes(), None).await),
            Err(End::StopRequested) => self.server.stop_for(self.stream),
            _ => {}
        }
    }

    async fn handshake(&mut self) -> Result<(), End> {
        let deadline = Some(Instant::now() + self.server.limits.handshake);
        let ours = Hello::ours(self.server.instance).to_bytes();
        let theirs = loop {
            let received = self.inbox.bytes();
            if received.iter().zip(Hello::MAGIC).any(|(&byte, expected)| byte != expected) {
                return Err(End::Closed);
            }
            if let Some(hello) = received.first_chunk() {
                break Hello::from_bytes(hello).map_err(|_| End::Closed)?;
            }
            match self.receive(deadline).await {
                // A goodbye makes sense only after a hello.
                Err(End::Stopping) => return self.send(&ours, None).await.and(Err(End::Stopping)),
                received => received?,
            }
        };
        self.inbox.consume(Hello::LEN);
        self.send(&ours, Some(self.server.limits.handshake)).await?;
        self.protocol = theirs.shared_version().ok_or(End::Closed)?;
        Ok(())
    }

    async fn serve_one(&mut self, admission: Admission) -> Result<(), End> {
        let header = self.read_header(admission).await?;
        self.undelivered = None;
        if admission == Admission::OverLimit && header.kind != Stop::KIND {
            let message = format!("the daemon is at its limit of {} connections", self.server.limits.connections);
            return self.fail(header.id, Failure::OVERLOADED, message).await.and(Err(End::Closed));
        }
        let total = Header::LEN + header.len as usize;
        match self.read_frame(total).await {
            Ok(true) => {}
            Ok(false) => {
                let message = format!("the daemon has no room for a request of {} bytes just now", header.len);
                return self.fail(header.id, Failure::OVERLOADED, message).await;
            }
            Err(End::Late) => {
                let message = format!("the rest of a request of {} bytes did not arrive in time", header.len);
                return self.fail(header.id, Failure::MALFORMED, message).await.and(Err(End::Closed));
            }
            Err(end) => return Err(end),
        }
        if self.server.is_stopping() {
            return Err(End::Stopping);
        }
        if header.kind == Stop::KIND {
            return self.answer_stop(header, total).await;
        }
        let body = &self.inbox.bytes()[Header::LEN..total];
        let link = Link { protocol: self.protocol, connections: self.server.connections() };
        let handle = || self.server.service.handle(header, body, link);
        let response = catch_unwind(AssertUnwindSafe(handle));
        self.inbox.consume(total);
        match response {
            Ok(Response::Frame { bytes, undelivered }) => {
                self.undelivered = undelivered;
                self.send(&bytes, Some(self.server.limits.frame)).await.inspect_err(|_| self.report_undelivered())?;
            }
            Ok(Response::Feed { first, backlog }) => return self.feed(first, backlog).await,
            Err(panic) => {
                let cause = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
                let message = format!("a bug in the daemon failed this request: {}", cause.unwrap_or("a panic"));
                tracing::error!(kind = header.kind, "{message}");
                self.fail(header.id, Failure::INTERNAL, message).await?;
            }
        }
        // Requests that were sent ahead never wait on the socket, so they must take turns here.
        if !self.inbox.bytes().is_empty() {
            tokio::task::coop::consume_budget().await;
        }
        Ok(())
    }

    async fn read_header(&mut self, admission: Admission) -> Result<Header, End> {
        let limits = self.server.limits;
        let mut deadline = (admission == Admission::OverLimit).then(|| Instant::now() + limits.handshake);
        loop {
            if let Some(bytes) = self.inbox.bytes().first_chunk::<{ Header::LEN }>() {
                let [.., a, b, c, d] = *bytes;
                return match Header::from_bytes(bytes) {
                    Ok(header) => Ok(header),
                    Err(error) => {
                        self.fail(u32::from_le_bytes([a, b, c, d]), Failure::MALFORMED, error.to_string()).await?;
                        Err(End::Closed)
                    }
                };
            }
            if !self.inbox.bytes().is_empty() {
                deadline.get_or_insert_with(|| Instant::now() + limits.frame);
            }
            self.receive(deadline).await?;
        }
    }

    /// Receives a whole frame. If there is no room for it, it is read past instead and the result is false.
    async fn read_frame(&mut self, total: usize) -> Result<bool, End> {
        let mut deadline = None;
        while self.inbox.bytes().len() < total {
            deadline.get_or_insert_with(|| Instant::now() + self.server.limits.frame);
            if !self.inbox.make_room(total) {
                let mut left = total - self.inbox.consume(total);
                while left > 0 {
                    self.receive(deadline).await?;
                    left -= self.inbox.consume(left);
                }
                return Ok(false);
            }
            self.receive(deadline).await?;
        }
        Ok(true)
    }

    async fn answer_stop(&mut self, header: Header, total: usize) -> Result<(), End> {
        let decoded = frame::decode::<Stop>(&self.inbox.bytes()[Header::LEN..total]);
        self.inbox.consume(total);
        match decoded.and_then(|Stop| frame::encode(Stop::KIND, header.id, &())) {
            Ok(answer) => {
                // The request stands even if its sender has not waited for the answer.
                let _ = self.send(&answer, Some(self.server.limits.farewell)).await;
                Err(End::StopRequested)
            }
            Err(error) => self.fail(header.id, Failure::MALFORMED, error.to_string()).await,
        }
    }

    async fn feed(&mut self, first: Vec<u8>, mut backlog: Backlog) -> Result<(), End> {
        self.send(&first, None).await?;
        loop {
            // The peer has nothing more to say: reading only notices that it has gone.
            self.inbox.consume(usize::MAX);
            let batch = tokio::select! {
                biased;
                batch = backlog.next(), if !self.server.is_stopping() => batch.ok_or(End::Closed)?,
                received = self.receive(None) => {
                    received?;
                    continue;
                }
            };
            self.send(&batch, None).await?;
        }
    }

    /// Waits for more bytes.
    async fn receive(&mut self, deadline: Option<Instant>) -> Result<(), End> {
        let received = tokio::select! {
            biased;
            () = stopping(self.server, self.stop) => return Err(End::Stopping),
            received = self.inbox.fill(&mut self.stream) => received,
            () = passing(deadline) => return Err(End::Late),
        };
        received.map_err(|error| {
            // This, and not the end of the stream, is what a peer leaves that closes with bytes unread.
            if error.kind() == ErrorKind::ConnectionReset {
                self.report_undelivered();
            }
            End::Closed
        })
    }

    async fn send(&mut self, bytes: &[u8], patience: Option<Duration>) -> Result<(), End> {
        let rest = match self.stream.try_write(bytes) {
            Ok(written) if written == bytes.len() => return Ok(()),
            Ok(written) => &bytes[written..],
            Err(error) if error.kind() == ErrorKind::WouldBlock => bytes,
            Err(_) => return Err(End::Closed),
        };
        let (server, stop) = (self.server, self.stop);
        let farewell = async {
            stopping(server, stop).await;
            sleep(server.limits.farewell).await;
        };
        tokio::select! {
            biased;
            written = self.stream.write_all(rest) => written.map_err(|_: io::Error| End::Closed),
            () = farewell => Err(End::Closed),
            () = passing(patience.map(|patience| Instant::now() + patience)) => Err(End::Closed),
        }
    }

    async fn fail(&mut self, id: u32, code: &str, message: String) -> Result<(), End> {
        let bytes = frame::encode(FAILURE, id, &Failure { code: code.to_owned(), message }).map_err(|_| End::Closed)?;
        self.send(&bytes, Some(self.server.limits.frame)).await
    }

    fn report_undelivered(&mut self) {
        if let Some(undelivered) = self.undelivered.take() {
            undelivered();
        }
    }
}

async fn stopping(server: &Server, stop: &Notify) {
    if !server.is_stopping() {
        stop.notified().await;
    }
}

async fn passing(deadline: Option<Instant>) {
    match deadline {
        Some(deadline) => sleep_until(deadline).await,
        None => std::future::pending().await,
    }
}
