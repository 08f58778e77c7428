use std::ffi::OsString;
use std::io::{self, ErrorKind, IsTerminal};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{self, Command, ExitStatus};

use anyhow::{Result, bail};
use rustix::process::{Pid, Signal, kill_process};
use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use signal_hook::iterator::Signals;
use signal_hook::low_level::emulate_default_handler;

use super::{Global, selection};
use crate::exit::{Exit, Failure};
use crate::git::{PrivateCopy, Repository, Snapshot, both};

#[derive(clap::Args)]
#[command(after_help = "\
The command runs in a private copy of HEAD plus the work, whose path stays the same, and what it writes stays there.
It has its own copy of each ignored node_modules folder and Python environment, and the ignored .env files while the
command runs. `git config --add readledger.link NAME` adds another folder.")]
pub struct Args {
    #[command(flatten)]
    selection: selection::Args,
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "COMMAND")]
    command: Vec<OsString>,
}

/// Becomes the command, so that signals, the terminal and the exit status are its own. Only if the copy holds files
/// that must go afterwards does it stay, and stand in for the command.
pub fn run(args: Args, global: &Global) -> Result<Exit> {
    let workspace = global.workspace()?;
    let selection = args.selection.select(&[], &workspace, global)?;
    let client = global.client_in(&workspace)?;
    let (repo, export) = both(|| Repository::require(workspace.root()), || client.export(selection.export()));
    let repo = repo?;
    let mut snapshot = Snapshot::build(&repo, &selection, export?)?;
    snapshot.omitted.ignored.clear();
    selection::warn(&snapshot.omitted, &selection);

    let mut copy = PrivateCopy::open(&repo, client.places(), &selection.agent)?;
    copy.detach(snapshot.head.as_deref())?;
    copy.check_out(&repo, &snapshot.tree, &selection)?;
    snapshot.ignored.iter().try_for_each(|file| copy.lend(file))?;
    let here = workspace.root().join(workspace.current_folder());
    let folder = here.strip_prefix(&repo.top).unwrap_or(Path::new(""));
    if !copy.top.join(folder).is_dir() {
        bail!("the folder {} is neither in HEAD nor in this work; run the command from another", folder.display());
    }

    let (program, arguments) = args.command.split_first().expect("a command is required");
    let mut command = copy.command(folder, program);
    command.args(arguments);
    let outcome = if copy.hand_over()? { Err(command.exec()) } else { stand_by(&mut command) };
    let error = match outcome {
        Ok(status) => {
            drop(copy);
            end_as(status)
        }
        Err(error) => error,
    };
    let exit = if error.kind() == ErrorKind::NotFound { Exit::NoProgram } else { Exit::CannotRun };
    Err(Failure(exit, format!("cannot run {} in {}: {error}", program.display(), copy.top.display())).into())
}

/// Runs the command as a child, and passes on the signals that are meant for it.
fn stand_by(command: &mut Command) -> io::Result<ExitStatus> {
    let mut signals = Signals::new([SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM])?;
    let mut child = command.spawn()?;
    loop {
        if let Some(status) = child.try_wait()? {
            return Ok(status);
        }
        // A terminal sends its keys' signals to the child too.
        let has_heard =
            |signal: i32| signal == SIGCHLD || ([SIGINT, SIGQUIT].contains(&signal) && io::stdin().is_terminal());
        for signal in signals.wait().filter(|signal| !has_heard(*signal)).filter_map(Signal::from_named_raw) {
            // It may have ended just now.
            let _ = kill_process(Pid::from_child(&child), signal);
        }
    }
}

fn end_as(status: ExitStatus) -> ! {
    if let Some(signal) = status.signal() {
        let _ = emulate_default_handler(signal);
    }
    process::exit(status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1))
}
