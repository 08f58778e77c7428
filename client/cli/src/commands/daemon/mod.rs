//! Runs the daemon, in the foreground or apart from whoever asked for it.

mod detach;
mod logging;

use anyhow::Result;
use readledger_client::Places;
use readledger_daemon::{Error, Options};

use crate::exit::{Exit, Failure};
use crate::output;

#[derive(clap::Args)]
pub struct Args {
    /// Run it in the background instead, unless one runs, and return once it answers
    #[arg(long)]
    detach: bool,
    /// This process is the one that `--detach` started
    #[arg(long, hide = true, conflicts_with = "detach")]
    detached: bool,
}

pub fn run(args: Args) -> Result<Exit> {
    let places = Places::from_env()?;
    if args.detach {
        detach::start(&places).map_err(|cause| Failure(Exit::NoDaemon, format!("{cause:#}")))?;
        return Ok(Exit::Done);
    }
    if args.detached {
        // Harnesses end their children by process group or by session.
        rustix::process::setsid()?;
    }
    logging::install(args.detached.then(|| places.state().join(logging::FILE)));
    if let Err(cause) = places.announce() {
        tracing::warn!("clients with another XDG_RUNTIME_DIR will not find the socket: {cause}");
    }

    let options =
        Options { socket: places.socket().into(), state: places.state().into(), config: places.config().into() };
    let Err(error) = readledger_daemon::run(&options) else { return Ok(Exit::Done) };
    let exit = if matches!(error, Error::AlreadyRunning) { detach::LOCK_IS_TAKEN } else { Exit::NoDaemon };
    let message = explain(error.into());
    if args.detached {
        // The starter reads this, if it still waits.
        let _ = output::line(&message);
    }
    Err(Failure(exit, message).into())
}

/// An error with those of its causes that it does not already name.
fn explain(error: anyhow::Error) -> String {
    error.chain().skip(1).map(ToString::to_string).fold(error.to_string(), |message, cause| {
        if message.contains(&cause) { message } else { format!("{message}: {cause}") }
    })
}
