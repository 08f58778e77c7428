//! The client on tokio. Requests run on the caller's task; only connecting, which may start a daemon, takes a thread.

use std::fmt;
use std::future::poll_fn;
use std::path::Path;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use futures_core::Stream;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::UnixStream;
use tokio::time::{sleep, timeout};

use crate::client::Pool;
use crate::connection::{self, PROBE_AFTER, Peer};
use crate::exchange::{Deadline, Frame, FrameBuffer, Resend};
use crate::oversight::{Event, LogEntry, Status};
use crate::subscription::{Feed, RETRY_EVERY};
use crate::{Agent, Client, DaemonInfo, Error, Log, Places, Result};

/// A [`Client`] whose calls are futures. It belongs to one tokio runtime, with I/O and time enabled.
///
/// A call whose future is dropped may still run, and its reply may count as shown: [forget](crate::Forget::calls) it.
///
/// ```no_run
/// use readledger_client::{AsyncClient, Read};
///
/// # async fn example() -> readledger_client::Result<()> {
/// let ann = AsyncClient::new()?.agent("/home/me/project", "ann");
/// println!("{}", ann.read(Read::new("README.md")).await?);
/// # Ok(()) }
/// ```
#[derive(Clone, Debug)]
pub struct AsyncClient {
    blocking: Client,
    idle: Arc<Pool<Connection>>,
}

/// Takes over the settings of a client from [`Client::builder`].
impl From<Client> for AsyncClient {
    fn from(blocking: Client) -> Self {
        Self { blocking, idle: Arc::default() }
    }
}

impl AsyncClient {
    /// As [`Client::new`].
    pub fn new() -> Result<Self> {
        Client::new().map(Self::from)
    }

    /// As [`Client::places`].
    pub fn places(&self) -> &Places {
        self.blocking.places()
    }

    /// As [`Client::agent`].
    pub fn agent(&self, root: impl AsRef<Path>, name: impl Into<String>) -> Agent<Self> {
        Agent::new(self.clone(), root.as_ref(), name.into())
    }

    /// As [`Client::connect`].
    pub async fn connect(&self) -> Result<DaemonInfo> {
        let connection = self.open(self.blocking.deadline()).await?;
        let peer = connection.peer.clone();
        self.idle.put(connection);
        Ok(DaemonInfo { release: peer.hello.release, pid: peer.hello.pid, socket: peer.socket })
    }

    /// As [`Client::status`].
    pub async fn status(&self) -> Result<Status> {
        let client = self.blocking.clone();
        on_thread(move || client.status()).await
    }

    /// As [`Client::stop`].
    pub async fn stop(&self) -> Result<()> {
        let client = self.blocking.clone();
        on_thread(move || client.stop()).await
    }

    /// As [`Client::log`].
    pub async fn log(&self, log: Log) -> Result<Vec<LogEntry>> {
        self.request(log.0).await?.map_err(Error::refused)
    }

    /// As [`Client::subscribe`].
    pub async fn subscribe(&self, root: impl AsRef<Path>) -> Result<AsyncSubscription> {
        let feed = Feed::new(self.blocking.clone(), root.as_ref());
        let opener = feed.clone();
        let connection = Connection::adopt(on_thread(move || opener.open()).await?)?;
        Ok(AsyncSubscription::new(Subscriber { feed, connection: Some(connection) }))
    }

    pub(crate) async fn request<R: Resend>(&self, request: R) -> Result<R::Answer> {
        let deadline = self.blocking.deadline();
        let mut exchange = self.blocking.begin(request);
        loop {
            let mut connection = match self.idle.take() {
                Some(connection) => connection,
                None => self.open(deadline).await?,
            };
            let frame = exchange.attempt()?;
            let reached = connection.send(&frame, deadline).await?.then_some(connection.peer.hello.instance);
            let frame = connection.receive(deadline).await?;
            if let Some(answer) = exchange.settle(reached, frame)? {
                self.idle.put(connection);
                return Ok(answer);
            }
            self.idle.clear();
        }
    }

    async fn open(&self, deadline: Deadline) -> Result<Connection> {
        let client = self.blocking.clone();
        Connection::adopt(on_thread(move || client.open(client.autostart(), deadline)).await?)
    }
}

/// A [`Subscription`](crate::Subscription) on tokio. As a [`Stream`] it never ends.
pub struct AsyncSubscription {
    /// Waits for the next event, and then hands the subscriber back for the one after.
    waiting: Pin<Box<dyn Future<Output = (Result<Event>, Subscriber)> + Send + Sync>>,
}

impl AsyncSubscription {
    fn new(mut subscriber: Subscriber) -> Self {
        Self { waiting: Box::pin(async move { (subscriber.next().await, subscriber) }) }
    }

    /// The next event. Dropping the future loses none.
    pub async fn next(&mut self) -> Result<Event> {
        poll_fn(|context| self.poll_event(context)).await
    }

    fn poll_event(&mut self, context: &mut Context<'_>) -> Poll<Result<Event>> {
        let (event, subscriber) = ready!(self.waiting.as_mut().poll(context));
        *self = Self::new(subscriber);
        Poll::Ready(event)
    }
}

impl Stream for AsyncSubscription {
    type Item = Result<Event>;

    fn poll_next(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        self.poll_event(context).map(Some)
    }
}

impl fmt::Debug for AsyncSubscription {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("AsyncSubscription").finish_non_exhaustive()
    }
}

struct Subscriber {
    feed: Feed,
    connection: Option<Connection>,
}

impl Subscriber {
    async fn next(&mut self) -> Result<Event> {
        while let Some(connection) = &mut self.connection {
            let heard = match connection.wait().await {
                Ok(true) => connection.received.take()?.map_or(Ok(None), |frame| self.feed.hear(&frame)),
                Ok(false) => break,
                Err(error) => Err(error),
            };
            if let Some(event) = heard.inspect_err(|_| self.connection = None)? {
                return Ok(event);
            }
        }
        self.connection = None;
        loop {
            let opener = self.feed.clone();
            if let Some(connection) = on_thread(move || opener.reopen()).await? {
                self.connection = Some(Connection::adopt(connection)?);
                self.feed.rearm();
                return Ok(Event::Resync);
            }
            sleep(RETRY_EVERY).await;
        }
    }
}

/// The counterpart of the blocking connection, from which it takes over after the handshake.
#[derive(Debug)]
struct Connection {
    stream: UnixStream,
    received: FrameBuffer,
    peer: Peer,
}

impl Connection {
    fn adopt(connection::Connection { stream, received, peer, .. }: connection::Connection) -> Result<Self> {
        match stream.set_nonblocking(true).and_then(|()| UnixStream::from_std(stream)) {
            Ok(stream) => Ok(Self { stream, received, peer }),
            Err(cause) => Err(Error::Socket { socket: peer.socket, cause }),
        }
    }

    async fn send(&mut self, mut frame: &[u8], deadline: Deadline) -> Result<bool> {
        while !frame.is_empty() {
            match timeout(deadline.left()?.min(PROBE_AFTER), self.stream.write(frame)).await {
                Ok(Ok(written)) => frame = &frame[written..],
                Ok(Err(_)) => return Ok(false),
                Err(_) => self.probe(deadline).await?,
            }
        }
        Ok(true)
    }

    async fn receive(&mut self, deadline: Deadline) -> Result<Option<Frame<'_>>> {
        loop {
            match timeout(deadline.left()?.min(PROBE_AFTER), self.wait()).await {
                Ok(arrived) => return if arrived? { self.received.take() } else { Ok(None) },
                Err(_) => self.probe(deadline).await?,
            }
        }
    }

    /// Reads until the buffer holds a whole frame, and says whether one came before the connection closed.
    async fn wait(&mut self) -> Result<bool> {
        while !self.received.has_frame()? {
            match self.stream.read(self.received.room()).await {
                Ok(0) | Err(_) => return Ok(false),
                Ok(count) => self.received.filled(count),
            }
        }
        Ok(true)
    }

    async fn probe(&self, deadline: Deadline) -> Result<()> {
        let peer = self.peer.clone();
        on_thread(move || peer.probe(deadline)).await
    }
}

async fn on_thread<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    match tokio::task::spawn_blocking(work).await.map_err(tokio::task::JoinError::try_into_panic) {
        Ok(result) => result,
        Err(Ok(panic)) => std::panic::resume_unwind(panic),
        // The runtime is shutting down.
        Err(Err(_)) => Err(Error::Disconnected),
    }
}
