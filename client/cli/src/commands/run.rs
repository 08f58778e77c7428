use std::ffi::OsString;
use std::io::ErrorKind;
use std::os::unix::process::CommandExt;
use std::path::Path;

use anyhow::{Result, bail};

use super::{Global, selection};
use crate::exit::{Exit, Failure};
use crate::git::{Ignored, PrivateCopy, Repository, Snapshot};

#[derive(clap::Args)]
#[command(after_help = "\
The command runs in a private copy of HEAD plus the work, whose path stays the same, and what it writes stays there.
Ignored folders named node_modules, .venv or venv are linked in. `git config --add readledger.link NAME` adds a name.")]
pub struct Args {
    #[command(flatten)]
    selection: selection::Args,
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "COMMAND")]
    command: Vec<OsString>,
}

/// Becomes the command, so that signals, the terminal and the exit status are its own.
pub fn run(args: Args, global: &Global) -> Result<Exit> {
    let workspace = global.workspace()?;
    let selection = args.selection.select(&[], &workspace, global)?;
    let (repo, client) = (Repository::require(workspace.root())?, global.client()?);
    let snapshot = Snapshot::take(&repo, &client, &selection, Ignored::Kept)?;
    selection::warn(&snapshot.omitted, &selection);

    let mut copy = PrivateCopy::open(&repo, client.places(), &selection.agent)?;
    copy.detach(snapshot.head.as_deref())?;
    copy.check_out(&repo, &snapshot.tree)?;
    let here = workspace.root().join(workspace.current_folder());
    let folder = here.strip_prefix(&repo.top).unwrap_or(Path::new(""));
    if !copy.top.join(folder).is_dir() {
        bail!("the folder {} is neither in HEAD nor in this work; run the command from another", folder.display());
    }

    let (program, arguments) = args.command.split_first().expect("a command is required");
    copy.hold_through_exec()?;
    let error = copy.command(folder, program).args(arguments).exec();
    let exit = if error.kind() == ErrorKind::NotFound { Exit::NoProgram } else { Exit::CannotRun };
    Err(Failure(exit, format!("cannot run {} in {}: {error}", program.display(), copy.top.display())).into())
}
