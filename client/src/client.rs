//! The blocking client and its pool of connections.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use readledger_proto::request::GetStatus;

use crate::connection::Connection;
use crate::exchange::{Deadline, Exchange, Resend};
use crate::oversight::{LogEntry, Status};
use crate::{Agent, Error, Log, Places, Release, Result, Subscription, autostart};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(120);
const MAX_IDLE: usize = 16;

/// A way to the daemon. Clones are cheap and share their connections.
///
/// Each call in progress has a connection to itself, so a slow call delays no other. When the daemon restarts the
/// client reconnects and sends the call again, and a write is never applied twice.
#[derive(Clone, Debug)]
pub struct Client {
    shared: Arc<Shared>,
}

#[derive(Debug)]
struct Shared {
    places: Places,
    autostart: Autostart,
    binary: PathBuf,
    timeout: Duration,
    idle: Pool<Connection>,
    next_id: AtomicU32,
    /// A client tries to replace an older daemon only once.
    upgrade_tried: AtomicBool,
}

/// Whether a client may start a daemon.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Autostart {
    /// It starts one when none runs, and replaces one of an older release.
    #[default]
    On,
    /// It uses the daemon that runs, or fails with [`Error::NotRunning`].
    Off,
}

/// The settings of a [`Client`].
///
/// ```
/// use std::time::Duration;
/// use readledger_client::{Autostart, Client, Error, Places};
///
/// let home = tempfile::tempdir()?;
/// let client = Client::builder()
///     .places(Places::under(home.path()))
///     .autostart(Autostart::Off)
///     .timeout(Duration::from_millis(500))
///     .build()?;
/// assert!(matches!(client.connect(), Err(Error::NotRunning { .. })));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct ClientBuilder {
    places: Option<Places>,
    autostart: Autostart,
    binary: Option<PathBuf>,
    timeout: Option<Duration>,
}

impl ClientBuilder {
    /// Which daemon to use. The default is [`Places::from_env`].
    pub fn places(self, places: Places) -> Self {
        Self { places: Some(places), ..self }
    }

    /// Whether to start a daemon when none runs.
    pub fn autostart(self, autostart: Autostart) -> Self {
        Self { autostart, ..self }
    }

    /// The `readledger` binary to start. The default is the one on the `PATH`.
    pub fn binary(self, binary: impl Into<PathBuf>) -> Self {
        Self { binary: Some(binary.into()), ..self }
    }

    /// How long one call may take in all, with connecting and retries. The default is two minutes; a daemon that has
    /// stopped answering altogether is noticed within two seconds either way.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout: Some(timeout), ..self }
    }

    /// Makes the client. It connects on its first call.
    pub fn build(self) -> Result<Client> {
        let shared = Shared {
            places: self.places.map_or_else(Places::from_env, Ok)?,
            autostart: self.autostart,
            binary: self.binary.unwrap_or_else(autostart::default_binary),
            timeout: self.timeout.unwrap_or(DEFAULT_TIMEOUT),
            idle: Pool::default(),
            next_id: AtomicU32::new(1),
            upgrade_tried: AtomicBool::new(false),
        };
        Ok(Client { shared: Arc::new(shared) })
    }
}

/// What a daemon says of itself when a client connects.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct DaemonInfo {
    /// Its release.
    pub release: Release,
    /// Its process id.
    pub pid: u32,
    /// The socket on which it answered.
    pub socket: PathBuf,
}

impl Client {
    /// A client with the default settings. It connects on its first call.
    pub fn new() -> Result<Self> {
        Self::builder().build()
    }

    /// Starts on a client with other settings.
    pub fn builder() -> ClientBuilder {
        ClientBuilder::default()
    }

    /// Where its daemon keeps its things.
    pub fn places(&self) -> &Places {
        &self.shared.places
    }

    /// The agent of this name in the workspace at `root`, which [`workspace_root`](crate::workspace_root) can find.
    pub fn agent(&self, root: impl AsRef<Path>, name: impl Into<String>) -> Agent {
        Agent::new(self.clone(), root.as_ref(), name.into())
    }

    /// Connects now, so that the first call need not.
    pub fn connect(&self) -> Result<DaemonInfo> {
        let connection = self.open(self.autostart(), self.deadline())?;
        let peer = connection.peer.clone();
        self.shared.idle.put(connection);
        Ok(DaemonInfo { release: peer.hello.release, pid: peer.hello.pid, socket: peer.socket })
    }

    /// How the daemon is doing. This never starts one.
    pub fn status(&self) -> Result<Status> {
        self.require_awake()?;
        self.request_with(Autostart::Off, GetStatus)
    }

    /// Stops the daemon, of whatever release, and returns when it has gone. This never starts one.
    pub fn stop(&self) -> Result<()> {
        self.require_awake()?;
        let deadline = self.deadline();
        self.shared.idle.clear();
        let connection = Connection::find(self.places(), deadline)?.ok_or_else(|| self.not_running())?;
        autostart::stop(self.places(), connection, deadline)
    }

    /// Who changed what, newest first.
    pub fn log(&self, log: Log) -> Result<Vec<LogEntry>> {
        self.request(log.0)?.map_err(Error::refused)
    }

    /// The events in the workspace at `root`, from now on.
    pub fn subscribe(&self, root: impl AsRef<Path>) -> Result<Subscription> {
        Subscription::new(self.clone(), root.as_ref())
    }

    pub(crate) fn request<R: Resend>(&self, request: R) -> Result<R::Answer> {
        self.request_with(self.autostart(), request)
    }

    fn request_with<R: Resend>(&self, autostart: Autostart, request: R) -> Result<R::Answer> {
        let (answer, connection) = self.exchange(autostart, request)?;
        self.shared.idle.put(connection);
        Ok(answer)
    }

    /// Runs a request, and hands over the connection that carried its answer.
    pub(crate) fn exchange<R: Resend>(&self, autostart: Autostart, request: R) -> Result<(R::Answer, Connection)> {
        let deadline = self.deadline();
        let mut exchange = self.begin(request);
        loop {
            let mut connection = self.shared.idle.take().map_or_else(|| self.open(autostart, deadline), Ok)?;
            let frame = exchange.attempt()?;
            let reached = connection.send(&frame, deadline)?.then_some(connection.peer.hello.instance);
            match exchange.settle(reached, connection.receive(deadline)?)? {
                Some(answer) => return Ok((answer, connection)),
                // The other idle connections led to the same daemon.
                None => self.shared.idle.clear(),
            }
        }
    }

    /// A new connection to a daemon that speaks our protocol.
    pub(crate) fn open(&self, autostart: Autostart, deadline: Deadline) -> Result<Connection> {
        let Shared { places, binary, .. } = &*self.shared;
        let mut found = Connection::find(places, deadline)?;
        if autostart == Autostart::On {
            if let Some(older) = found.take_if(|connection| self.should_replace(connection, deadline)) {
                autostart::stop(places, older, deadline)?;
            }
            // Someone may stop the daemon between its start and our connection.
            for _ in 0..3 {
                if found.is_none() {
                    found = autostart::start(places, binary, deadline)?;
                }
            }
        }
        let connection = found.ok_or_else(|| self.not_running())?;
        connection.peer.hello.shared_version().ok_or_else(|| connection.peer.incompatible())?;
        Ok(connection)
    }

    fn should_replace(&self, connection: &Connection, deadline: Deadline) -> bool {
        let running = connection.peer.hello.release;
        running < Release::THIS
            && !self.shared.upgrade_tried.swap(true, Ordering::Relaxed)
            && autostart::successor(self.places(), &self.shared.binary, deadline).is_some_and(|next| next > running)
    }

    fn require_awake(&self) -> Result<()> {
        if autostart::is_dormant(self.places(), self.deadline()) { Err(self.not_running()) } else { Ok(()) }
    }

    fn not_running(&self) -> Error {
        Error::NotRunning { socket: self.places().socket().to_owned() }
    }

    pub(crate) fn begin<R: Resend>(&self, request: R) -> Exchange<R> {
        Exchange::new(request, self.shared.next_id.fetch_add(1, Ordering::Relaxed))
    }

    pub(crate) fn deadline(&self) -> Deadline {
        Deadline::after(self.shared.timeout)
    }

    pub(crate) fn autostart(&self) -> Autostart {
        self.shared.autostart
    }
}

/// Connections with no request on them.
#[derive(Debug)]
pub(crate) struct Pool<C>(Mutex<Vec<C>>);

impl<C> Default for Pool<C> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<C> Pool<C> {
    pub fn take(&self) -> Option<C> {
        self.lock().pop()
    }

    pub fn put(&self, connection: C) {
        let mut idle = self.lock();
        if idle.len() < MAX_IDLE {
            idle.push(connection);
        }
    }

    pub fn clear(&self) {
        self.lock().clear();
    }

    fn lock(&self) -> MutexGuard<'_, Vec<C>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
