use std::io;
use std::path::PathBuf;
use std::time::Duration;

use crate::{Refusal, Release};

/// The result of asking the daemon.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a request got no answer. Each message is whole, and names the cause.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// There is no folder to keep state in.
    #[error("cannot find the home folder; set HOME or READLEDGER_HOME")]
    NoHome,
    /// Nothing listens, and the client may not start a daemon.
    #[error("no daemon is running at {}", socket.display())]
    #[non_exhaustive]
    NotRunning {
        /// Where it looked.
        socket: PathBuf,
    },
    /// The daemon could not be started, for the reason given.
    #[error("cannot start the daemon: {0}")]
    Start(String),
    /// The socket cannot be used: its path is too long, or something else than this user's daemon listens there.
    #[error("cannot use the socket {}: {cause}{}", socket.display(), sandbox_advice(cause))]
    #[non_exhaustive]
    Socket {
        /// The socket.
        socket: PathBuf,
        /// What is wrong with it.
        cause: io::Error,
    },
    /// The socket accepts connections, and nothing answers on them.
    #[error("the daemon at {} does not answer; it may be suspended or stuck", socket.display())]
    #[non_exhaustive]
    Silent {
        /// The socket.
        socket: PathBuf,
    },
    /// The daemon shares no protocol version with this client.
    #[error(
        "the daemon (release {release}, process {pid}) speaks another protocol version than this client \
         (release {}); upgrade the older one, or run `readledger stop`",
        Release::THIS
    )]
    #[non_exhaustive]
    Incompatible {
        /// The daemon's release.
        release: Release,
        /// Its process id.
        pid: u32,
    },
    /// The client's timeout passed. A write may still be applied.
    #[error("the daemon gave no answer within {0:?}")]
    TimedOut(Duration),
    /// The connection broke on every attempt. A write may have been applied.
    #[error("the daemon closed the connection without an answer, several times over")]
    Disconnected,
    /// The request, of this many bytes, does not fit a frame. It was not sent.
    #[error("a request of {0} bytes is over the limit of {limit}", limit = readledger_proto::frame::MAX_BODY)]
    TooLarge(usize),
    /// The daemon could not run the request, or its answer could not be read.
    #[error("the daemon failed the request ({code}): {message}")]
    #[non_exhaustive]
    Failed {
        /// `unsupported`, `malformed`, `overloaded`, `internal`, or a code from a later release.
        code: String,
        /// The cause.
        message: String,
    },
    /// The daemon refused a request of the harness's own. A refused tool call is a [`Reply`](crate::Reply) instead.
    #[error(transparent)]
    Refused(#[from] Refusal),
}

impl Error {
    pub(crate) fn refused(refusal: readledger_proto::refusal::Refusal) -> Self {
        Self::Refused(refusal.into())
    }
}

/// A file's mode denies with `EACCES`. `EPERM` is what a sandbox's filter answers.
fn sandbox_advice(cause: &io::Error) -> &'static str {
    if cause.raw_os_error() != Some(rustix::io::Errno::PERM.raw_os_error()) {
        return "";
    }
    ". A sandbox keeps this shell from the daemon. Ask the user to approve this command outside the sandbox \
     (in Codex, with sandbox_permissions set to require_escalated)"
}
