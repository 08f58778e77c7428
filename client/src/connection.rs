//! One blocking connection: the handshake, and frames in and out.

use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::fs::MetadataExt;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use interprocess::local_socket::traits::StreamCommon;
use interprocess::os::unix::uds_local_socket;
use readledger_proto::Hello;
use rustix::net::SocketAddrUnix;
use rustix::process::Pid;
use socket2::{Domain, Socket, Type};

use crate::exchange::{Deadline, Frame, FrameBuffer};
use crate::{Error, Places, Result};

/// How long a daemon may take to say hello. It does that on its socket thread, however busy it is.
const HELLO_TIMEOUT: Duration = Duration::from_millis(1500);
/// How long an answer may take before the client checks that the daemon still says hello.
pub(crate) const PROBE_AFTER: Duration = Duration::from_millis(300);

/// The daemon at the other end of a connection.
#[derive(Clone, Debug)]
pub(crate) struct Peer {
    pub hello: Hello,
    pub socket: PathBuf,
    /// Its process, if the kernel confirms what it said. On a socket that systemd made, the kernel names systemd.
    pub process: Option<Pid>,
}

impl Peer {
    pub fn incompatible(&self) -> Error {
        Error::Incompatible { release: self.hello.release, pid: self.hello.pid }
    }

    /// Tells a slow daemon from a stuck one. One that no longer listens is stopping, and may yet answer.
    pub fn probe(&self, deadline: Deadline) -> Result<()> {
        deadline.left()?;
        match Connection::open(&self.socket, deadline) {
            Err(error @ (Error::Silent { .. } | Error::TimedOut(_))) => Err(error),
            _ => Ok(()),
        }
    }
}

#[derive(Debug)]
pub(crate) struct Connection {
    pub stream: UnixStream,
    pub received: FrameBuffer,
    pub peer: Peer,
    /// The timeout now set on the socket, so that the usual request need not set it.
    patience: Duration,
}

/// What came of waiting for a frame.
pub(crate) enum Arrival {
    Frame,
    Closed,
    Nothing,
}

impl Connection {
    /// Connects to the daemon of these places, whatever its version, if one runs.
    pub fn find(places: &Places, deadline: Deadline) -> Result<Option<Self>> {
        if let Some(connection) = Self::open(places.socket(), deadline)? {
            return Ok(Some(connection));
        }
        for socket in places.announced() {
            match Self::open(&socket, deadline) {
                // An old pointer may lead anywhere by now.
                Ok(None) | Err(Error::Socket { .. }) => {}
                found => return found,
            }
        }
        Ok(None)
    }

    fn open(socket: &Path, deadline: Deadline) -> Result<Option<Self>> {
        let patience = deadline.left()?.min(HELLO_TIMEOUT);
        match Self::shake_hands(socket, patience) {
            Ok(connection) => Ok(Some(connection)),
            Err(error) if is_absence(&error) => Ok(None),
            Err(error) if is_timeout(&error) && patience < HELLO_TIMEOUT => Err(deadline.error()),
            Err(error) if is_timeout(&error) => Err(Error::Silent { socket: socket.to_owned() }),
            Err(cause) => Err(Error::Socket { socket: socket.to_owned(), cause }),
        }
    }

    fn shake_hands(socket: &Path, patience: Duration) -> io::Result<Self> {
        let address = SocketAddrUnix::new(socket).map_err(|_| {
            let length = socket.as_os_str().len();
            io::Error::other(format!("its path is too long ({length} bytes); set READLEDGER_HOME to a shorter folder"))
        })?;
        // The timeouts come first, since `connect` blocks while the listener's backlog is full.
        let mut stream = UnixStream::from(OwnedFd::from(Socket::new(Domain::UNIX, Type::STREAM, None)?));
        stream.set_read_timeout(Some(patience))?;
        stream.set_write_timeout(Some(patience))?;
        rustix::io::retry_on_intr(|| rustix::net::connect(&stream, &address))?;

        // interprocess gives no credentials for a peer outside our PID namespace, as from inside a container.
        let (owner, pid) = match uds_local_socket::Stream::from(stream.try_clone()?).peer_creds() {
            Ok(credentials) => (credentials.euid(), credentials.pid()),
            Err(error) if error.kind() == ErrorKind::ConnectionReset => (Some(socket.metadata()?.uid()), None),
            Err(error) => return Err(error),
        };
        if owner != Some(rustix::process::geteuid().as_raw()) {
            return Err(io::Error::other("another user's process listens there"));
        }

        stream.write_all(&Hello::ours(0).to_bytes())?;
        let mut bytes = [0; Hello::LEN];
        let (magic, rest) = bytes.split_at_mut(Hello::MAGIC.len());
        stream.read_exact(magic)?;
        if *magic == Hello::MAGIC {
            stream.read_exact(rest)?;
        }
        let hello = Hello::from_bytes(&bytes).map_err(io::Error::other)?;
        let process = pid.filter(|&pid| u32::try_from(pid) == Ok(hello.pid)).and_then(Pid::from_raw);
        let peer = Peer { hello, socket: socket.to_owned(), process };
        Ok(Self { stream, received: FrameBuffer::default(), peer, patience })
    }

    /// Writes a frame, and says whether all of it went. The daemon runs no part of a frame.
    pub fn send(&mut self, mut frame: &[u8], deadline: Deadline) -> Result<bool> {
        while !frame.is_empty() {
            self.set_patience(deadline.left()?.min(PROBE_AFTER))?;
            match self.stream.write(frame) {
                Ok(written) => frame = &frame[written..],
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) if is_timeout(&error) => self.peer.probe(deadline)?,
                Err(_) => return Ok(false),
            }
        }
        Ok(true)
    }

    /// The next frame, or nothing if the connection closes first.
    pub fn receive(&mut self, deadline: Deadline) -> Result<Option<Frame<'_>>> {
        loop {
            match self.wait(deadline.left()?.min(PROBE_AFTER))? {
                Arrival::Frame => return self.received.take(),
                Arrival::Closed => return Ok(None),
                Arrival::Nothing => self.peer.probe(deadline)?,
            }
        }
    }

    /// Reads until the buffer holds a whole frame, or no byte has come for this long.
    pub fn wait(&mut self, patience: Duration) -> Result<Arrival> {
        let began = Instant::now();
        while !self.received.has_frame()? {
            self.set_patience(patience)?;
            match self.stream.read(self.received.room()) {
                Ok(0) => return Ok(Arrival::Closed),
                Ok(count) => self.received.filled(count),
                Err(error) if error.kind() == ErrorKind::Interrupted && began.elapsed() < patience => {}
                Err(error) if error.kind() == ErrorKind::Interrupted || is_timeout(&error) => {
                    return Ok(Arrival::Nothing);
                }
                Err(_) => return Ok(Arrival::Closed),
            }
        }
        Ok(Arrival::Frame)
    }

    fn set_patience(&mut self, patience: Duration) -> Result<()> {
        if patience != self.patience {
            // The standard library takes a timeout of zero for a mistake.
            let timeout = Some(patience.max(Duration::from_micros(1)));
            let set = self.stream.set_read_timeout(timeout).and_then(|()| self.stream.set_write_timeout(timeout));
            match set {
                Ok(()) => self.patience = patience,
                // macOS refuses once the peer has closed, and what it sent before that is still to be read.
                Err(cause) if cause.kind() == ErrorKind::InvalidInput => {}
                Err(cause) => return Err(Error::Socket { socket: self.peer.socket.clone(), cause }),
            }
        }
        Ok(())
    }
}

fn is_timeout(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::TimedOut)
}

/// No daemon listens, or it went away during the handshake.
fn is_absence(error: &io::Error) -> bool {
    use ErrorKind::{BrokenPipe, ConnectionRefused, ConnectionReset, NotADirectory, NotFound, UnexpectedEof};
    matches!(error.kind(), NotFound | NotADirectory | ConnectionRefused | ConnectionReset | BrokenPipe | UnexpectedEof)
}
