//! One client, from its handshake to its last answer.
//!
//! A connection costs no thread while it is idle or a feed. When a request comes, it moves to a thread that may block,
//! and stays there for as long as [`requests::serve`] finds more.

use std::io;
use std::os::fd::AsFd;
use std::sync::Arc;

use readledger_proto::Hello;
use tokio::io::{AsyncReadExt, AsyncWriteExt, Interest};
use tokio::net::UnixStream;
use tokio::time::{sleep, timeout};

use super::outbox::Backlog;
use super::requests::{self, Linger, Pause, Peer, goodbye};
use super::shared::{Admission, Seat, Server};

/// Serves a connection until either side is done with it. `process` is the peer's id, if that is of use.
pub async fn run(seat: Seat, mut stream: UnixStream, process: Option<u32>) -> io::Result<()> {
    if !handshake(&seat, &mut stream).await? {
        return Ok(());
    }
    let mut peer = Peer { admission: seat.admission, process, undelivered: None };
    while await_request(&seat, &mut stream).await? {
        let pause;
        (pause, stream, peer) = hand_over(&seat.server, stream, peer).await?;
        match pause {
            Pause::Idle => {}
            Pause::Closed => break,
            Pause::StopRequested => {
                seat.server.stop_for(stream.into_std()?);
                break;
            }
            Pause::Feed { first, backlog } => return feed(&seat, stream, first, backlog).await,
        }
    }
    Ok(())
}

/// Has another thread serve the requests that have come.
async fn hand_over(server: &Arc<Server>, stream: UnixStream, mut peer: Peer) -> io::Result<(Pause, UnixStream, Peer)> {
    let theirs = Arc::clone(server);
    if server.is_crowded() {
        // Tells the runtime that what has come is read, as it will be.
        let _ = stream.try_io(Interest::READABLE, || Err::<(), _>(io::ErrorKind::WouldBlock.into()));
        let serve = move || (requests::serve(&theirs, stream.as_fd(), &mut peer, Linger::Never), stream, peer);
        return server.pool.run(serve).await.ok_or_else(|| io::ErrorKind::Interrupted.into());
    }
    // Taken off the runtime meanwhile, so that the requests of a busy connection do not wake it.
    let socket = stream.into_std()?;
    let serve = move || (requests::serve(&theirs, socket.as_fd(), &mut peer, Linger::UntilCrowded), socket, peer);
    let (pause, socket, peer) = tokio::task::spawn_blocking(serve).await?;
    Ok((pause, UnixStream::from_std(socket)?, peer))
}

/// Whether the two sides share a protocol version.
async fn handshake(seat: &Seat, stream: &mut UnixStream) -> io::Result<bool> {
    let ours = Hello::ours(seat.server.instance).to_bytes();
    let theirs = tokio::select! {
        biased;
        () = seat.stopping() => {
            // A goodbye makes sense only after a hello.
            stream.write_all(&[&ours[..], &goodbye()].concat()).await?;
            return Ok(false);
        }
        theirs = timeout(seat.server.limits.handshake, read_hello(stream)) => theirs??,
    };
    stream.write_all(&ours).await?;
    Ok(theirs.shared_version().is_some())
}

async fn read_hello(stream: &mut UnixStream) -> io::Result<Hello> {
    let (mut bytes, mut len) = ([0; Hello::LEN], 0);
    while len < Hello::LEN {
        let count = stream.read(&mut bytes[len..]).await?;
        len += count;
        if count == 0 || bytes[..len].iter().zip(Hello::MAGIC).any(|(&byte, expected)| byte != expected) {
            return Err(io::ErrorKind::InvalidData.into());
        }
    }
    Hello::from_bytes(&bytes).map_err(io::Error::other)
}

/// Waits until there is something to read, and says false if the connection is to end instead.
async fn await_request(seat: &Seat, stream: &mut UnixStream) -> io::Result<bool> {
    tokio::select! {
        biased;
        () = seat.stopping() => send(seat, stream, &goodbye()).await.map(|()| false),
        ready = stream.readable() => ready.map(|()| true),
        () = sleep(seat.server.limits.handshake), if seat.admission == Admission::OverLimit => Ok(false),
    }
}

async fn feed(seat: &Seat, mut stream: UnixStream, first: Vec<u8>, mut backlog: Backlog) -> io::Result<()> {
    send(seat, &mut stream, &first).await?;
    // The peer has nothing more to say: reading only notices that it has gone.
    let mut ignored = [0; 256];
    loop {
        tokio::select! {
            biased;
            () = seat.stopping() => return send(seat, &mut stream, &goodbye()).await,
            batch = backlog.next() => match batch {
                Some(batch) => send(seat, &mut stream, &batch).await?,
                None => return Ok(()),
            },
            count = stream.read(&mut ignored) => {
                if count? == 0 {
                    return Ok(());
                }
            }
        }
    }
}

/// Waits for a slow peer without limit, until the daemon stops.
async fn send(seat: &Seat, stream: &mut UnixStream, bytes: &[u8]) -> io::Result<()> {
    let farewell = async {
        seat.stopping().await;
        sleep(seat.server.limits.farewell).await;
    };
    tokio::select! {
        biased;
        written = stream.write_all(bytes) => written,
        () = farewell => Err(io::ErrorKind::TimedOut.into()),
    }
}
