//! One run of git.

use std::ffi::{OsStr, OsString};
use std::io::Write;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;
use std::{env, fmt, thread};

use rustix::fs::{Access, access};
use rustix::process::{Pid, Signal, kill_process_group};

use crate::{Error, Result};

/// Set by a git that called us, as in a hook. They would aim every command at its repository and index.
const LOCATING_VARIABLES: [&str; 6] =
    ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX", "GIT_OBJECT_DIRECTORY"];

/// A program that will find the repository of its folder, and no other.
pub fn command_in(folder: &Path, program: impl AsRef<OsStr>) -> Command {
    aim(Command::new(program), folder)
}

fn aim(mut command: Command, folder: &Path) -> Command {
    command.current_dir(folder).env("PWD", folder);
    for name in LOCATING_VARIABLES {
        command.env_remove(name);
    }
    command
}

/// The variables of another process, and the git that they lead to.
pub struct Environment {
    program: PathBuf,
    variables: Vec<(OsString, OsString)>,
}

impl fmt::Debug for Environment {
    /// The variables may be secrets.
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_struct("Environment").field("program", &self.program).finish_non_exhaustive()
    }
}

impl Environment {
    /// Nothing if their `PATH` has no git.
    pub fn new(variables: Vec<(OsString, OsString)>) -> Option<Self> {
        let (_, search) = variables.iter().find(|(name, _)| name == "PATH")?;
        // Given a bare name and another `PATH`, a command forks the whole process to look for it.
        let mut programs = env::split_paths(search).map(|folder| folder.join("git"));
        let program =
            programs.find(|git| git.is_absolute() && git.is_file() && access(git, Access::EXEC_OK).is_ok())?;
        Some(Self { program, variables })
    }

    /// Git in a folder, as that process would run it.
    pub fn git_in(&self, folder: &Path) -> Command {
        let mut command = Command::new(&self.program);
        command.env_clear().envs(self.variables.iter().map(|(name, value)| (name, value)));
        aim(command, folder)
    }
}

/// A checkout in which git can be run.
pub trait Runner {
    /// A command at its top.
    fn git(&self, name: &'static str) -> Git;
}

/// One git command. Its paths are literal, not patterns.
#[must_use]
pub struct Git {
    name: &'static str,
    command: Command,
    input: Option<Vec<u8>>,
    patience: Option<Duration>,
}

impl Git {
    /// With the environment of this process.
    pub fn new(folder: &Path, name: &'static str) -> Self {
        Self::with(command_in(folder, "git"), name)
    }

    /// From a git that has its folder, its environment and the options that come before a command's name.
    pub fn with(mut command: Command, name: &'static str) -> Self {
        // Git refuses these beside literal paths.
        for name in ["GIT_GLOB_PATHSPECS", "GIT_ICASE_PATHSPECS"] {
            command.env_remove(name);
        }
        command.env("GIT_OPTIONAL_LOCKS", "0").env("GIT_LITERAL_PATHSPECS", "1").arg(name);
        Self { name, command, input: None, patience: None }
    }

    /// Adds an argument.
    pub fn arg(self, argument: impl AsRef<OsStr>) -> Self {
        self.args([argument])
    }

    /// Adds several.
    pub fn args(mut self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.command.args(arguments);
        self
    }

    /// Sets a variable.
    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    /// Lets it finish if this process is killed along with its group, so that it leaves no lock behind.
    pub fn uninterrupted(mut self) -> Self {
        self.command.process_group(0);
        self
    }

    /// Kills it, and the filters that it has started, if it takes longer than this.
    pub fn within(self, patience: Duration) -> Self {
        Self { patience: Some(patience), ..self.uninterrupted() }
    }

    /// Gives it standard input.
    pub fn input(self, input: impl Into<Vec<u8>>) -> Self {
        Self { input: Some(input.into()), ..self }
    }

    /// Paths on standard input, for a command with `-z --stdin`.
    pub fn input_paths(self, paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Self {
        let mut input = OsString::new();
        for path in paths {
            input.extend([path.as_ref().as_os_str(), OsStr::new("\0")]);
        }
        self.input(input.into_encoded_bytes())
    }

    /// What it prints. A failure is an error with git's own words.
    pub fn run(self) -> Result<Vec<u8>> {
        let name = self.name;
        succeeded(name, self.output()?)
    }

    /// The one line that it prints.
    pub fn line(self) -> Result<String> {
        Ok(line(&self.run()?))
    }

    /// What it prints, for a command that exits with 1 to say no.
    pub fn ask(self) -> Result<Option<Vec<u8>>> {
        let name = self.name;
        let output = self.output()?;
        if output.status.code() == Some(1) { Ok(None) } else { succeeded(name, output).map(Some) }
    }

    /// As [`ask`](Self::ask), for one line.
    pub fn answer(self) -> Result<Option<String>> {
        Ok(self.ask()?.map(|output| line(&output)))
    }

    /// Starts it with all of its streams piped.
    pub fn spawn(mut self) -> Result<Child> {
        let command = self.command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command.spawn().map_err(Error::CannotRun)
    }

    /// How it ended and all that it printed, whether or not it failed.
    pub fn output(mut self) -> Result<Output> {
        let (input, patience) = (self.input.take(), self.patience);
        let mut child = self.spawn()?;
        let (stdin, group) = (child.stdin.take(), Pid::from_child(&child));
        let (_finished, waiting) = mpsc::channel::<()>();
        if let Some((mut stdin, input)) = stdin.zip(input) {
            // A git that stops reading says why.
            thread::Builder::new().spawn(move || stdin.write_all(&input)).map_err(Error::CannotRun)?;
        }
        if let Some(patience) = patience {
            let deadline = move || {
                if waiting.recv_timeout(patience) == Err(RecvTimeoutError::Timeout) {
                    // It may have ended just now.
                    let _ = kill_process_group(group, Signal::KILL);
                }
            };
            thread::Builder::new().name("git-deadline".into()).spawn(deadline).map_err(Error::CannotRun)?;
        }
        child.wait_with_output().map_err(Error::CannotRun)
    }
}

/// What a command printed, or its complaint if it failed.
pub fn succeeded(command: &'static str, output: Output) -> Result<Vec<u8>> {
    if output.status.success() {
        return Ok(output.stdout);
    }
    let complaint = Vec::from_iter(line(&output.stderr).lines().map(str::trim).filter(|it| !it.is_empty())).join(" ");
    Err(Error::Failed { command, message: if complaint.is_empty() { output.status.to_string() } else { complaint } })
}

fn line(output: &[u8]) -> String {
    String::from_utf8_lossy(output).trim_end().to_owned()
}
