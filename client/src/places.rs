//! Where the socket, the state and the workspace are.

use std::ffi::OsStr;
use std::fs::{self, DirBuilder, File};
use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, FileExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::{env, iter};

use etcetera::base_strategy::{BaseStrategy, Xdg};

use crate::{Error, Result};

pub(crate) const HOME_VARIABLE: &str = "READLEDGER_HOME";

/// The sockets that daemons on this state folder have listened on, one a line, newest first.
const POINTERS: &str = "sockets";
const MAX_POINTERS: usize = 8;

/// Where one daemon keeps its socket, state and config.
///
/// ```
/// use std::path::Path;
///
/// let places = readledger_client::Places::under("/srv/ledger");
/// assert_eq!(places.socket(), Path::new("/srv/ledger/socket"));
/// assert_eq!(places.config(), Path::new("/srv/ledger/config.toml"));
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Places {
    home: Option<PathBuf>,
    socket: PathBuf,
    state: PathBuf,
    config: PathBuf,
}

impl Places {
    /// Under `READLEDGER_HOME` if that is set, else in the XDG folders.
    pub fn from_env() -> Result<Self> {
        if let Some(home) = env::var_os(HOME_VARIABLE).filter(|home| !home.is_empty()) {
            return Ok(Self::under(home));
        }
        let xdg = Xdg::new().map_err(|_| Error::NoHome)?;
        let state = xdg.state_dir().ok_or(Error::NoHome)?.join("readledger");
        let socket = runtime_folder().map_or_else(|| state.join("socket"), |run| run.join("readledger/socket"));
        Ok(Self { home: None, socket, state, config: xdg.config_dir().join("readledger/config.toml") })
    }

    /// All in one folder, as with `READLEDGER_HOME`.
    pub fn under(home: impl AsRef<Path>) -> Self {
        let home = absolute(home.as_ref());
        Self {
            socket: home.join("socket"),
            state: home.join("state"),
            config: home.join("config.toml"),
            home: Some(home),
        }
    }

    /// The one folder that holds everything, unless the XDG folders are in use.
    pub fn home(&self) -> Option<&Path> {
        self.home.as_deref()
    }

    /// The socket that a daemon started from here listens on.
    pub fn socket(&self) -> &Path {
        &self.socket
    }

    /// The folder for the store and the log.
    pub fn state(&self) -> &Path {
        &self.state
    }

    /// The config file, which need not exist.
    pub fn config(&self) -> &Path {
        &self.config
    }

    /// Notes the socket in the state folder, for clients whose `XDG_RUNTIME_DIR` differs. It is for the daemon.
    ///
    /// This comes before the daemon knows whether it is the only one, so it adds to a list and replaces nothing.
    #[doc(hidden)]
    #[doc(hidden)]
    pub fn announce(&self) -> io::Result<()> {
        if self.home.is_some() {
            return Ok(());
        }
        DirBuilder::new().recursive(true).mode(0o700).create(&self.state)?;
        let path = self.state.join(POINTERS);
        let mut file = File::options().read(true).write(true).create(true).truncate(false).mode(0o600).open(path)?;
        file.lock()?;
        let mut old = Vec::new();
        file.read_to_end(&mut old)?;
        let sockets = iter::once(self.socket()).chain(self.others(&old)).take(MAX_POINTERS);
        let new = sockets.flat_map(|socket| [socket.as_os_str().as_bytes(), b"\n"]).collect::<Vec<_>>().concat();
        file.write_all_at(&new, 0)?;
        file.set_len(new.len() as u64)
    }

    /// The sockets to try when nothing listens on our own.
    pub(crate) fn announced(&self) -> Vec<PathBuf> {
        if self.home.is_some() {
            return Vec::new();
        }
        self.others(&fs::read(self.state.join(POINTERS)).unwrap_or_default()).map(Path::to_owned).collect()
    }

    fn others<'a>(&'a self, pointers: &'a [u8]) -> impl Iterator<Item = &'a Path> {
        let sockets = pointers.split(|&byte| byte == b'\n').map(|line| Path::new(OsStr::from_bytes(line)));
        sockets.filter(|socket| socket.is_absolute() && *socket != self.socket)
    }
}

/// The user's runtime folder. Some harnesses strip the variable, and `su` leaves another user's in place.
pub(crate) fn runtime_folder() -> Option<PathBuf> {
    let uid = rustix::process::geteuid().as_raw();
    let ours = |folder: &PathBuf| folder.is_absolute() && folder.metadata().is_ok_and(|m| m.is_dir() && m.uid() == uid);
    let named = env::var_os("XDG_RUNTIME_DIR").map(PathBuf::from).filter(ours);
    named.or_else(|| Some(PathBuf::from(format!("/run/user/{uid}"))).filter(ours))
}

/// The workspace that a folder belongs to: its nearest ancestor with a `.git`, else the folder itself.
///
/// ```
/// let checkout = tempfile::tempdir()?;
/// std::fs::create_dir(checkout.path().join(".git"))?;
/// std::fs::create_dir(checkout.path().join("src"))?;
///
/// let root = readledger_client::workspace_root(checkout.path().join("src"))?;
/// assert_eq!(root, checkout.path().canonicalize()?);
/// # Ok::<(), std::io::Error>(())
/// ```
pub fn workspace_root(folder: impl AsRef<Path>) -> io::Result<PathBuf> {
    let folder = folder.as_ref().canonicalize()?;
    Ok(folder.ancestors().find(|ancestor| ancestor.join(".git").exists()).unwrap_or(&folder).to_owned())
}

/// If there is no current folder the path stays relative, and the daemon refuses it by name.
pub(crate) fn absolute(path: &Path) -> PathBuf {
    std::path::absolute(path).unwrap_or_else(|_| path.to_owned())
}
