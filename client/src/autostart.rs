//! Starting, stopping and replacing the daemon.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::sync::mpsc;
use std::time::Duration;
use std::{env, thread};

use etcetera::base_strategy::{BaseStrategy, Xdg};
use readledger_proto::request::Stop;
use rustix::process::Signal;

use crate::connection::{Arrival, Connection, PROBE_AFTER};
use crate::exchange::{Deadline, Exchange};
use crate::places::{HOME_VARIABLE, runtime_folder};
use crate::{Error, Places, Release, Result};

const SOCKET_UNIT: &str = "readledger.socket";
const SERVICE_UNIT: &str = "readledger.service";
/// How long `systemctl` or `--version` may take before the client does without.
const QUERY_TIMEOUT: Duration = Duration::from_secs(1);

/// The `readledger` that this process is, else the one on the `PATH`.
pub(crate) fn default_binary() -> PathBuf {
    env::current_exe().ok().filter(|path| path.ends_with("readledger")).unwrap_or_else(|| "readledger".into())
}

/// Starts a daemon, through systemd if its unit is installed, and connects to it.
pub(crate) fn start(places: &Places, binary: &Path, deadline: Deadline) -> Result<Option<Connection>> {
    if systemctl(places, &["start", SOCKET_UNIT], deadline).is_some_and(|output| output.status.success())
        && let Some(connection) = Connection::find(places, deadline)?
    {
        return Ok(Some(connection));
    }

    // `--detach` forks once more, and exits when the daemon answers or has said why it cannot.
    let mut command = Command::new(binary);
    command.args(["daemon", "--detach"]);
    if let Some(home) = places.home() {
        command.env(HOME_VARIABLE, home);
    }
    let output = run(command, deadline.left()?).map_err(|cause| match cause.kind() {
        ErrorKind::TimedOut => deadline.error(),
        _ => Error::Start(format!("cannot run {}: {cause}", binary.display())),
    })?;
    if output.status.success() {
        return Connection::find(places, deadline);
    }
    let said = String::from_utf8_lossy(&output.stderr);
    Err(Error::Start(match said.trim() {
        "" => format!("{} ended with {}", binary.display(), output.status),
        said => said.strip_prefix("readledger: ").unwrap_or(said).to_owned(),
    }))
}

/// Whether systemd holds the socket with no daemon behind it, so that connecting would start one.
pub(crate) fn is_dormant(places: &Places, deadline: Deadline) -> bool {
    let states = systemctl(places, &["is-active", SOCKET_UNIT, SERVICE_UNIT], deadline);
    states.is_some_and(|output| matches!(&*output.stdout, b"active\ninactive\n" | b"active\nfailed\n"))
}

/// The release that [`start`] would run. Asking first keeps a client from restarting an old binary again and again.
pub(crate) fn successor(places: &Places, binary: &Path, deadline: Deadline) -> Option<Release> {
    let shown = systemctl(places, &["show", "--value", "--property=ExecStart", SERVICE_UNIT], deadline);
    let shown = shown.and_then(|output| String::from_utf8(output.stdout).ok()).unwrap_or_default();
    let of_unit = shown.split_once("path=").and_then(|(_, rest)| rest.split_once(" ;")).map(|(path, _)| path);

    let mut command = Command::new(of_unit.map_or(binary, Path::new));
    command.arg("--version");
    let said = String::from_utf8(run(command, deadline.left().ok()?.min(QUERY_TIMEOUT)).ok()?.stdout).ok()?;
    let mut parts = said.split_whitespace().nth(1)?.split(['.', '-', '+']).map(|part| part.parse().ok());
    Some(Release(parts.next()??, parts.next()??, parts.next()??))
}

/// Stops the daemon at the other end, and returns when it has gone.
pub(crate) fn stop(places: &Places, mut connection: Connection, deadline: Deadline) -> Result<()> {
    let peer = connection.peer.clone();
    let exit = peer.process.and_then(Exit::of);
    if peer.hello.shared_version().is_some() {
        let mut exchange = Exchange::new(Stop, 0);
        connection.send(&exchange.attempt()?, deadline)?;
        // A goodbye or a closed connection means that it was stopping anyway.
        exchange.settle(None, connection.receive(deadline)?)?;
        while !matches!(connection.wait(deadline.left()?.min(PROBE_AFTER))?, Arrival::Closed) {
            connection.received.take()?;
        }
    } else if let Some(process) = peer.process {
        match rustix::process::kill_process(process, Signal::TERM) {
            Ok(()) | Err(rustix::io::Errno::SRCH) => {}
            Err(_) => return Err(peer.incompatible()),
        }
    } else if systemctl(places, &["stop", SERVICE_UNIT], deadline).is_none_or(|output| !output.status.success()) {
        return Err(peer.incompatible());
    }
    exit.map_or(Ok(()), |exit| exit.wait(deadline))
}

/// The end of a process that is not our child. Until then it may hold the daemon's lock.
struct Exit(std::os::fd::OwnedFd);

impl Exit {
    #[cfg(target_os = "linux")]
    fn of(process: rustix::process::Pid) -> Option<Self> {
        // A daemon that runs on a thread of this process does not take it along.
        let other = Some(process).filter(|&process| process != rustix::process::getpid())?;
        rustix::process::pidfd_open(other, rustix::process::PidfdFlags::empty()).ok().map(Self)
    }

    #[cfg(not(target_os = "linux"))]
    fn of(_: rustix::process::Pid) -> Option<Self> {
        None
    }

    fn wait(self, deadline: Deadline) -> Result<()> {
        use rustix::event::{PollFd, PollFlags, poll};
        loop {
            let timeout = deadline.left()?.try_into().ok();
            match poll(&mut [PollFd::new(&self.0, PollFlags::IN)], timeout.as_ref()) {
                Ok(0) | Err(rustix::io::Errno::INTR) => {}
                _ => return Ok(()),
            }
        }
    }
}

/// Runs `systemctl --user`, if these are the places of the user's own daemon and its unit is installed.
fn systemctl(places: &Places, arguments: &[&str], deadline: Deadline) -> Option<Output> {
    if places.home().is_some() {
        return None;
    }
    let xdg = Xdg::new().ok()?;
    let bases = [xdg.config_dir(), xdg.data_dir(), "/etc".into(), "/usr/local/lib".into(), "/usr/lib".into()];
    bases.iter().find(|base| base.join("systemd/user").join(SOCKET_UNIT).is_file())?;

    let mut command = Command::new("systemctl");
    command.arg("--user").args(arguments).env("XDG_RUNTIME_DIR", runtime_folder()?);
    run(command, deadline.left().ok()?.min(QUERY_TIMEOUT)).ok()
}

/// Runs a command apart from our own streams. One that is late goes on, and is reaped when it ends.
fn run(mut command: Command, timeout: Duration) -> io::Result<Output> {
    let child = command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
    let (sender, receiver) = mpsc::channel();
    thread::Builder::new().name("readledger-start".into()).spawn(move || sender.send(child.wait_with_output()))?;
    receiver.recv_timeout(timeout).unwrap_or_else(|_| Err(ErrorKind::TimedOut.into()))
}
