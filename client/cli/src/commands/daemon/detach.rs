//! The middle process of the double fork. It starts the daemon, sees it answer or fail, and exits.

use std::fs::{DirBuilder, File, TryLockError};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, io, thread};

use anyhow::{Context, Result, bail};
use readledger_client::{Autostart, Client, Error, Places};

use super::logging;
use crate::exit::Exit;

/// How a daemon exits when another holds the lock. That one is either starting or stopping.
pub const LOCK_IS_TAKEN: Exit = Exit::Refused;

const POLL: Duration = Duration::from_millis(2);
const RETRY: Duration = Duration::from_millis(50);
/// How long a daemon may hold the lock without listening: enough to finish its writes and save its ledgers.
const STOP_TIMEOUT: Duration = Duration::from_secs(10);
const START_TIMEOUT: Duration = Duration::from_secs(30);

/// What a service manager told the client's process is not meant for the daemon.
const MANAGER_VARIABLES: [&str; 5] = ["LISTEN_FDS", "LISTEN_PID", "LISTEN_FDNAMES", "NOTIFY_SOCKET", "JOURNAL_STREAM"];

pub fn start(places: &Places) -> Result<()> {
    let client = Client::builder().places(places.clone()).autostart(Autostart::Off).build()?;
    let began = Instant::now();
    let state = places.state();
    let unusable = || format!("cannot write to the state folder {}", state.display());
    DirBuilder::new().recursive(true).mode(0o700).create(state).with_context(unusable)?;
    // In a read-only state folder the daemon works from memory, with no log, and starters race for the socket.
    let open = |name| File::options().append(true).create(true).mode(0o600).open(state.join(name)).ok();

    // Starters take turns, so that no spare daemon lies in wait to take over from one that is stopped.
    let turn = open("start.lock");
    while matches!(turn.as_ref().map(File::try_lock), Some(Err(TryLockError::WouldBlock)))
        && began.elapsed() < START_TIMEOUT
    {
        if answers(&client)? {
            return Ok(());
        }
        thread::sleep(POLL);
    }

    while !answers(&client)? {
        let mut daemon = spawn(places, open(logging::FILE).map_or_else(Stdio::null, Stdio::from))
            .context("cannot run the daemon")?;
        let status = loop {
            if let Some(status) = daemon.try_wait()? {
                break status;
            }
            match answers(&client) {
                Ok(true) => return Ok(()),
                // It listens before it has recovered interrupted commits, so silence here is only a slow start.
                Ok(false) | Err(Error::Silent { .. }) => {}
                Err(error) => return Err(error.into()),
            }
            if began.elapsed() > START_TIMEOUT {
                bail!("it still does not answer after {START_TIMEOUT:?}; see {}", state.join(logging::FILE).display());
            }
            thread::sleep(POLL);
        };
        if status.code() != Some(LOCK_IS_TAKEN as i32) {
            match daemon.stdout.take().map(io::read_to_string).transpose()?.as_deref().map(str::trim) {
                None | Some("") => bail!("it ended with {status}; see {}", state.join(logging::FILE).display()),
                Some(cause) => bail!("{cause}"),
            }
        }
        if began.elapsed() > STOP_TIMEOUT {
            let socket = places.socket().display();
            bail!("another daemon holds the lock in {}, and does not listen at {socket}", state.display());
        }
        thread::sleep(RETRY);
    }
    Ok(())
}

fn answers(client: &Client) -> Result<bool, Error> {
    match client.connect() {
        Ok(_) | Err(Error::Incompatible { .. }) => Ok(true),
        Err(Error::NotRunning { .. }) => Ok(false),
        Err(error) => Err(error),
    }
}

/// The daemon keeps nothing of its starter's: no stream, no other descriptor and no current folder.
fn spawn(places: &Places, log: Stdio) -> io::Result<Child> {
    close_fds::set_fds_cloexec(3, &[]);
    let mut command = Command::new(env::current_exe()?);
    command.args(["daemon", "--detached"]).current_dir("/").stdin(Stdio::null()).stdout(Stdio::piped()).stderr(log);
    for name in MANAGER_VARIABLES {
        command.env_remove(name);
    }
    if let Some(home) = places.home() {
        command.env("READLEDGER_HOME", home);
    }
    command.spawn()
}
