//! Accepting connections, and stopping in order.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::time::Duration;

use interprocess::local_socket::traits::StreamCommon;
use interprocess::local_socket::traits::tokio::Listener as _;
use interprocess::os::unix::uds_local_socket::tokio::{Listener, Stream};
use parking_lot::Mutex;
use rustix::process::{Resource, geteuid, getrlimit};
use sd_notify::NotifyState;
use slab::Slab;
use tokio::io::AsyncReadExt;
use tokio::net::unix::pipe;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::Notify;

use super::connection::{Admission, Connection};
use super::inbox::Budget;
use super::{Instance, Limits, Service};

/// How many connections over the limit are kept long enough to be told so. Any more are closed at once.
const TURNED_AWAY: usize = 128;
/// The wait after a failed `accept`, which would otherwise spin while descriptors are short.
const ACCEPT_PAUSE: Duration = Duration::from_millis(50);

/// What all connections share.
pub struct Server {
    pub service: Arc<dyn Service>,
    pub limits: Limits,
    pub instance: u64,
    pub budget: Budget,
    /// Each connection's own wake-up, so that waiting for a request touches nothing shared.
    connections: Mutex<Slab<Arc<Notify>>>,
    count: AtomicU32,
    stopping: AtomicBool,
    stop_requested: Notify,
    all_closed: Notify,
    /// The connections that asked for the stop. Their closing is the sign that it is over.
    stoppers: Mutex<Vec<std::os::unix::net::UnixStream>>,
}

/// Serves until SIGTERM, SIGINT or a request to stop. [`Service::shut_down`] has been called when it returns.
pub fn serve(instance: Instance, service: Arc<impl Service>) -> io::Result<()> {
    let mut limits = Limits::default();
    // Half of the descriptors stay free for files.
    let files = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX);
    limits.connections = limits.connections.min(usize::try_from(files / 2).unwrap_or(usize::MAX));
    serve_within(instance, service, limits)
}

pub(super) fn serve_within(mut instance: Instance, service: Arc<dyn Service>, limits: Limits) -> io::Result<()> {
    let server = Arc::new(Server {
        service,
        limits,
        instance: instance.id(),
        budget: Budget::new(limits.buffered),
        connections: Mutex::default(),
        count: AtomicU32::new(0),
        stopping: AtomicBool::new(false),
        stop_requested: Notify::new(),
        all_closed: Notify::new(),
        stoppers: Mutex::default(),
    });
    // Requests take microseconds, so workers beyond a few would only hold memory.
    let workers = std::thread::available_parallelism().map_or(2, usize::from).clamp(2, 4);
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(workers).enable_all().build();
    let served = runtime.and_then(|runtime| {
        let served = runtime.block_on(server.run(&mut instance));
        runtime.shutdown_background();
        served
    });
    server.service.shut_down();
    drop(instance);
    server.stoppers.lock().clear();
    served
}

impl Server {
    async fn run(self: &Arc<Self>, instance: &mut Instance) -> io::Result<()> {
        let mut listener = Listener::try_from(instance.take_listener()?)?;
        let mut bell = instance.bell.take().and_then(|bell| pipe::Receiver::from_owned_fd(bell).ok());
        let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
        // Caught, so that a write past `ulimit -f` fails like one to a full disk instead of killing the daemon.
        let _file_size = signal(SignalKind::from_raw(libc::SIGXFSZ))?;
        tell_systemd(NotifyState::Ready);
        loop {
            tokio::select! {
                biased;
                () = self.stop_requested.notified() => break,
                _ = terminate.recv() => break,
                _ = interrupt.recv() => break,
                Some(_) = async { bell.as_mut()?.read_u8().await.ok() } => match instance.rebind() {
                    Ok(None) => {}
                    Ok(Some(new)) => {
                        tracing::warn!("the socket file was gone, and has been made again");
                        listener = Listener::try_from(new)?;
                    }
                    Err(error) => break tracing::warn!("stopping, because the socket file is gone: {error}"),
                },
                accepted = listener.accept() => match accepted {
                    Ok(stream) => self.admit(stream),
                    Err(error) => {
                        tracing::warn!("cannot accept a connection: {error}");
                        tokio::time::sleep(ACCEPT_PAUSE).await;
                    }
                },
            }
        }
        tell_systemd(NotifyState::Stopping);
        // In this order, so that the daemon started by a client that finds the socket closed waits for its turn.
        instance.begin_stopping();
        drop(listener);
        self.close_connections().await;
        Ok(())
    }

    fn admit(self: &Arc<Self>, stream: Stream) {
        let peer = stream.peer_creds().ok().and_then(|peer| peer.euid());
        if peer != Some(geteuid().as_raw()) {
            tracing::warn!(uid = peer, "closed a connection from another user");
            return;
        }
        let stop = Arc::new(Notify::new());
        let mut connections = self.connections.lock();
        let admission = match connections.len().checked_sub(self.limits.connections) {
            None => Admission::Served,
            Some(..TURNED_AWAY) => Admission::OverLimit,
            Some(_) => return,
        };
        let seat = Seat { server: Arc::clone(self), key: connections.insert(Arc::clone(&stop)) };
        self.count.store(connections.len() as u32, Ordering::Relaxed);
        drop(connections);
        tokio::spawn(async move {
            Connection::new(&seat.server, stream.into(), &stop).run(admission).await;
            drop(seat);
        });
    }

    async fn close_connections(&self) {
        self.stopping.store(true, Ordering::SeqCst);
        self.connections.lock().iter().for_each(|(_, stop)| stop.notify_one());
        let all_closed = async {
            while self.connections() > 0 {
                self.all_closed.notified().await;
            }
        };
        if tokio::time::timeout(self.limits.drain, all_closed).await.is_err() {
            tracing::warn!("stopping with {} requests still running", self.connections());
        }
    }

    pub fn connections(&self) -> u32 {
        self.count.load(Ordering::Relaxed)
    }

    pub fn is_stopping(&self) -> bool {
        self.stopping.load(Ordering::SeqCst)
    }

    /// Stops the daemon, and keeps the connection that asked for it open until that is done.
    pub fn stop_for(&self, stream: tokio::net::UnixStream) {
        self.stoppers.lock().extend(stream.into_std());
        self.stop_requested.notify_one();
    }
}

/// A connection's entry in the slab, given up however its task ends.
struct Seat {
    server: Arc<Server>,
    key: usize,
}

impl Drop for Seat {
    fn drop(&mut self) {
        let mut connections = self.server.connections.lock();
        connections.remove(self.key);
        self.server.count.store(connections.len() as u32, Ordering::Relaxed);
        if connections.is_empty() {
            self.server.all_closed.notify_one();
        }
    }
}

fn tell_systemd(state: NotifyState<'_>) {
    if let Err(error) = sd_notify::notify(&[state]) {
        tracing::warn!("cannot notify systemd: {error}");
    }
}
