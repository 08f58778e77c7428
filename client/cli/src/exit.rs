//! Exit codes, and the last words of a command that failed.

use std::io::{self, Write};
use std::process::ExitCode;

use readledger_client::Error;
use serde_json::json;

use crate::output;

/// How a command ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Done = 0,
    /// The request was refused, or failed.
    Refused = 1,
    Usage = 2,
    NoDaemon = 3,
    /// As in a shell, for the program of `run`.
    CannotRun = 126,
    NoProgram = 127,
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(exit as u8)
    }
}

/// An error that names its own exit code.
#[derive(Debug)]
pub struct Failure(pub Exit, pub String);

impl std::fmt::Display for Failure {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.1)
    }
}

impl std::error::Error for Failure {}

/// A mistake on the command line that clap cannot see.
pub fn usage(message: impl Into<String>) -> anyhow::Error {
    Failure(Exit::Usage, message.into()).into()
}

/// Prints an error, and picks the exit code for it. A closed pipe is no error.
pub fn report(error: &anyhow::Error, json: bool) -> Exit {
    if error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe) {
        return Exit::Done;
    }
    let message = format!("{error:#}");
    // There is nowhere left to report a failure to print.
    let _ = writeln!(io::stderr(), "readledger: {}", output::tame(&message));
    if json {
        let _ = output::json(&json!({"ok": false, "error": message}));
    }
    match (error.downcast_ref(), error.downcast_ref()) {
        (Some(Failure(exit, _)), _) => *exit,
        (_, Some(Error::Refused(_) | Error::TooLarge(_) | Error::Failed { .. }) | None) => Exit::Refused,
        (_, Some(_)) => Exit::NoDaemon,
    }
}
