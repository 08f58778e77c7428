//! Becoming the one daemon: its folders, its locks and its socket.

use std::fs::{self, DirBuilder, File, Permissions, TryLockError};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, ErrorKind};
use std::os::fd::OwnedFd;
use std::os::unix::fs::{DirBuilderExt, FileTypeExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::os::unix::net::{SocketAddr, UnixStream};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use interprocess::local_socket::{GenericFilePath, ListenerOptions, ToFsName};
use interprocess::os::unix::uds_local_socket::Listener;
use rustix::fs::{Mode, OFlags};
use rustix::process::{Resource, Rlimit, geteuid, getrlimit, setrlimit};

use crate::disk::make_pipe;

/// How long a killed daemon may take to let go of its files.
const DYING: Duration = Duration::from_millis(250);
/// How long a stopping daemon may take to answer its requests and save its store.
const STOPPING: Duration = Duration::from_secs(10);
/// macOS calls its limit on open files unlimited, and refuses more than this.
const OPEN_MAX: u64 = 10_240;
/// A pipe that is open at both ends never blocks, and never ends.
const BELL: OFlags = OFlags::RDWR.union(OFlags::NONBLOCK).union(OFlags::CLOEXEC);

/// Why this process cannot be the daemon.
#[derive(Debug, thiserror::Error)]
pub enum StartError {
    #[error("another daemon is already running")]
    AlreadyRunning,
    #[error("the previous daemon is still stopping, and holds {}", .0.display())]
    StillStopping(PathBuf),
    #[error("the socket path {} is too long for a Unix socket; set READLEDGER_HOME to a shorter one", .0.display())]
    SocketPathTooLong(PathBuf),
    #[error("cannot write to the state folder {}: {source}", path.display())]
    StateFolder { path: PathBuf, source: io::Error },
    #[error("the folder {} belongs to another user (uid {owner})", path.display())]
    ForeignFolder { path: PathBuf, owner: u32 },
    #[error("{} is not a socket; move it out of the way", .0.display())]
    NotASocket(PathBuf),
    #[error("cannot listen on {}: {source}", path.display())]
    Listen { path: PathBuf, source: io::Error },
    #[error("cannot use the socket that systemd passed: {0}")]
    Activation(io::Error),
}

/// The right to be the daemon. Dropping it unlinks the socket, unless that is systemd's, and then releases the lock.
#[derive(Debug)]
pub struct Instance {
    id: u64,
    listener: Option<OwnedFd>,
    /// A pipe to which a second daemon writes before it gives up. Unlike a timer, it costs nothing while idle.
    pub(super) bell: Option<OwnedFd>,
    /// The socket that this process bound, and its inode.
    bound: Option<(PathBuf, u64)>,
    /// Held until the daemon begins to stop. It tells a newcomer whether the other lock is worth waiting for.
    serving: Option<Lock>,
    _state: Lock,
}

impl Instance {
    /// Takes the lock and starts listening. Clients that connect wait until [`serve`](super::serve) is called.
    pub fn acquire(socket: &Path, state_dir: &Path) -> Result<Self, StartError> {
        let activated = listenfd::ListenFd::from_env().take_unix_listener(0).map_err(StartError::Activation)?;
        if activated.is_none() && SocketAddr::from_pathname(socket).is_err() {
            return Err(StartError::SocketPathTooLong(socket.to_owned()));
        }
        let unwritable = |source| StartError::StateFolder { path: state_dir.to_owned(), source };
        make_private(state_dir, unwritable)?;
        let serving = lock(&state_dir.join("serving.lock"), DYING).map_err(unwritable)?;
        let bell = state_dir.join("bell");
        let Some(serving) = serving else {
            // Whoever started this process could not reach the daemon, perhaps because its socket file is gone.
            let _ = rustix::fs::open(&bell, BELL, Mode::empty()).and_then(|bell| rustix::io::write(bell, b"!"));
            return Err(StartError::AlreadyRunning);
        };
        let state_lock = state_dir.join("state.lock");
        let state = lock(&state_lock, STOPPING).map_err(unwritable)?.ok_or(StartError::StillStopping(state_lock))?;
        let (listener, bound) = match activated {
            Some(listener) => (listener.into(), None),
            None => bind(socket).map(|(listener, inode)| (listener, Some((socket.to_owned(), inode))))?,
        };
        let files = getrlimit(Resource::Nofile);
        if let Err(error) = setrlimit(Resource::Nofile, Rlimit { current: files.maximum.or(Some(OPEN_MAX)), ..files }) {
            tracing::debug!("cannot raise the limit on open files: {error}");
        }
        // Clients send 0.
        let id = RandomState::new().hash_one(()).max(1);
        let _ = make_pipe(&bell);
        let bell = rustix::fs::open(&bell, BELL, Mode::empty()).ok();
        Ok(Self { id, listener: Some(listener), bell, bound, serving: Some(serving), _state: state })
    }

    /// Whether systemd has passed this process a socket. Ask before [`Instance::acquire`], which takes it.
    pub fn is_socket_passed() -> bool {
        std::env::var("LISTEN_PID").is_ok_and(|pid| pid == std::process::id().to_string())
    }

    /// A random name for this run of the daemon.
    pub fn id(&self) -> u64 {
        self.id
    }

    /// Whether systemd holds the socket, and started this process for a client that is waiting on it.
    pub fn is_activated(&self) -> bool {
        self.bound.is_none()
    }

    pub(super) fn take_listener(&mut self) -> io::Result<OwnedFd> {
        self.listener.take().ok_or_else(|| ErrorKind::NotConnected.into())
    }

    /// A new listener, if the socket file that this process made has been deleted or replaced.
    pub(super) fn rebind(&mut self) -> Result<Option<OwnedFd>, StartError> {
        let Some((path, inode)) = &mut self.bound else { return Ok(None) };
        if fs::symlink_metadata(&*path).is_ok_and(|found| found.ino() == *inode) {
            return Ok(None);
        }
        let listener;
        (listener, *inode) = bind(path)?;
        Ok(Some(listener))
    }

    /// From now on a new daemon waits for this one instead of giving up.
    pub(super) fn begin_stopping(&mut self) {
        self.serving = None;
    }
}

impl Drop for Instance {
    fn drop(&mut self) {
        if let Some((path, inode)) = &self.bound
            && fs::symlink_metadata(path).is_ok_and(|found| found.ino() == *inode)
        {
            let _ = fs::remove_file(path);
        }
    }
}

/// Makes a folder of ours that others cannot enter, or closes one that exists.
fn make_private(path: &Path, failed: impl Fn(io::Error) -> StartError) -> Result<(), StartError> {
    DirBuilder::new().recursive(true).mode(0o700).create(path).map_err(&failed)?;
    let (name, found) = (fs::symlink_metadata(path).map_err(&failed)?, fs::metadata(path).map_err(&failed)?);
    let us = geteuid().as_raw();
    // Whoever owns a symlink can point it elsewhere later.
    let link_owner = Some(name.uid()).filter(|&owner| owner != 0);
    if let Some(owner) = [Some(found.uid()), link_owner].into_iter().flatten().find(|&owner| owner != us) {
        return Err(StartError::ForeignFolder { path: path.to_owned(), owner });
    }
    // A sticky folder such as /tmp is shared on purpose, and already keeps others from replacing what is ours.
    if found.mode() & 0o077 != 0 && found.mode() & 0o1000 == 0 {
        match fs::set_permissions(path, Permissions::from_mode(found.mode() & 0o700)) {
            Err(error) if error.kind() != ErrorKind::ReadOnlyFilesystem => return Err(failed(error)),
            _ => {}
        }
    }
    Ok(())
}

/// A locked file. A read-only state folder may have none to lock, and then holds nothing that needs guarding.
#[derive(Debug)]
struct Lock {
    _file: Option<File>,
}

/// Locks a file, or gives `None` if another process holds it for longer than `patience`.
fn lock(path: &Path, patience: Duration) -> io::Result<Option<Lock>> {
    let file = match File::options().write(true).create(true).truncate(false).mode(0o600).open(path) {
        Err(error) if is_read_only(&error) && !path.try_exists()? => return Ok(Some(Lock { _file: None })),
        Err(error) if is_read_only(&error) => File::open(path)?,
        opened => opened?,
    };
    let started = Instant::now();
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(Some(Lock { _file: Some(file) })),
            Err(TryLockError::Error(error)) => return Err(error),
            Err(TryLockError::WouldBlock) if started.elapsed() > patience => return Ok(None),
            Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(2)),
        }
    }
}

fn is_read_only(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::ReadOnlyFilesystem | ErrorKind::PermissionDenied)
}

fn bind(socket: &Path) -> Result<(OwnedFd, u64), StartError> {
    let failed = |source| StartError::Listen { path: socket.to_owned(), source };
    if let Some(folder) = socket.parent().filter(|folder| !folder.as_os_str().is_empty()) {
        make_private(folder, failed)?;
    }
    match fs::symlink_metadata(socket) {
        Ok(found) if !found.file_type().is_socket() => return Err(StartError::NotASocket(socket.to_owned())),
        // The lock does not cover systemd's socket, or a daemon with another state folder.
        Ok(_) if UnixStream::connect(socket).is_ok() => return Err(StartError::AlreadyRunning),
        Ok(_) => fs::remove_file(socket).map_err(failed)?,
        Err(_) => {}
    }
    let name = socket.to_fs_name::<GenericFilePath>().map_err(failed)?;
    let options = ListenerOptions::new().name(name).reclaim_name(false);
    let listener = options.create_sync_as::<Listener>().map_err(failed)?;
    // macOS cannot set this before the bind. Until now the folder and the check of each peer keep others out.
    fs::set_permissions(socket, Permissions::from_mode(0o600)).map_err(failed)?;
    Ok((listener.into(), fs::symlink_metadata(socket).map_err(failed)?.ino()))
}
