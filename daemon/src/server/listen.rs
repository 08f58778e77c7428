//! Accepting connections, and stopping in order.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use interprocess::local_socket::traits::StreamCommon;
use interprocess::local_socket::traits::tokio::Listener as _;
use interprocess::os::unix::uds_local_socket::tokio::{Listener, Stream};
use rustix::process::{Resource, geteuid, getrlimit};
use sd_notify::NotifyState;
use tokio::io::AsyncReadExt;
use tokio::net::unix::pipe;
use tokio::signal::unix::{SignalKind, signal};

use super::connection;
use super::instance::Instance;
use super::service::Service;
use super::shared::{Limits, Server, TURNED_AWAY};

/// How long a thread of the pool is kept with no connection to serve.
const SPARE_THREAD: Duration = Duration::from_secs(2);
/// The wait after a failed `accept`, which would otherwise spin while descriptors are short.
const ACCEPT_PAUSE: Duration = Duration::from_millis(50);

/// Serves until SIGTERM, SIGINT or a request to stop. [`Service::shut_down`] has been called when it returns.
pub fn serve(instance: Instance, service: Arc<impl Service>) -> io::Result<()> {
    let mut limits = Limits::default();
    // Half of the descriptors stay free for files.
    let files = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX);
    limits.connections = limits.connections.min(usize::try_from(files / 2).unwrap_or(usize::MAX));
    serve_within(instance, service, limits)
}

pub(super) fn serve_within(mut instance: Instance, service: Arc<dyn Service>, limits: Limits) -> io::Result<()> {
    let server = Arc::new(Server::new(service, limits, instance.id()));
    // Enough for every connection to block at once.
    let runtime = tokio::runtime::Builder::new_current_thread()
        .max_blocking_threads(limits.connections + TURNED_AWAY)
        .thread_keep_alive(SPARE_THREAD)
        .thread_name("request")
        .enable_all()
        .build();
    let served = runtime.and_then(|runtime| {
        let served = runtime.block_on(accept(&server, &mut instance));
        runtime.shutdown_background();
        served
    });
    server.service.shut_down();
    drop(instance);
    server.stoppers.lock().clear();
    served
}

async fn accept(server: &Arc<Server>, instance: &mut Instance) -> io::Result<()> {
    let mut listener = Listener::try_from(instance.take_listener()?)?;
    let mut bell = instance.bell.take().and_then(|bell| pipe::Receiver::from_owned_fd(bell).ok());
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    // Caught, so that a write past `ulimit -f` fails like one to a full disk instead of killing the daemon.
    let _file_size = signal(SignalKind::from_raw(libc::SIGXFSZ))?;
    tokio::spawn(Arc::clone(&server.pool).supervise());
    tell_systemd(NotifyState::Ready);
    loop {
        tokio::select! {
            biased;
            () = server.stop_requested.notified() => break,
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
                Ok(stream) => admit(server, stream, instance),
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
    server.close_connections().await;
    Ok(())
}

fn admit(server: &Arc<Server>, stream: Stream, instance: &Instance) {
    let peer = stream.peer_creds().ok();
    let owner = peer.and_then(|peer| peer.euid());
    if owner != Some(geteuid().as_raw()) {
        tracing::warn!(uid = owner, "closed a connection from another user");
        return;
    }
    // A service has the umask that its unit chose. Any other daemon has that of whoever happened to start it.
    let process = peer.and_then(|peer| u32::try_from(peer.pid()?).ok()).filter(|_| !instance.is_activated());
    if let Some(seat) = server.admit() {
        tokio::spawn(connection::run(seat, stream.into(), process));
    }
}

fn tell_systemd(state: NotifyState<'_>) {
    if let Err(error) = sd_notify::notify(&[state]) {
        tracing::warn!("cannot notify systemd: {error}");
    }
}
