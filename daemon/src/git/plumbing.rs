//! Runs one git command.

use std::ffi::OsStr;
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;
use std::{env, thread};

use rustix::fs::{MemfdFlags, memfd_create};
use rustix::process::{Pid, Signal, kill_process_group};

use super::GitError;

/// A filter that waits for a password or a network must not hold a request for ever.
const PATIENCE: Duration = Duration::from_secs(20);

/// These say where git and the user's settings are. Any other `GIT_` variable is about some client's own repository.
const KEPT: [&str; 4] = ["GIT_EXEC_PATH", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM"];

/// What `git command arguments` prints in the checkout at `top`.
pub fn run(
    top: &Path,
    command: &'static str,
    arguments: impl IntoIterator<Item = impl AsRef<OsStr>>,
    input: &[u8],
) -> Result<Vec<u8>, GitError> {
    let mut git = Command::new("git");
    for (name, _) in env::vars_os() {
        if name.as_encoded_bytes().starts_with(b"GIT_") && !KEPT.iter().any(|kept| name == *kept) {
            git.env_remove(name);
        }
    }
    git.envs([("GIT_OPTIONAL_LOCKS", "0"), ("GIT_TERMINAL_PROMPT", "0"), ("GIT_NO_LAZY_FETCH", "1")]);
    git.arg("-C").arg(top).args(["--literal-pathspecs", "-c", "core.fsmonitor=false", command]).args(arguments);

    // Unlike a pipe, a file takes all of the input before anyone reads the output.
    let stdin = File::from(memfd_create("git-input", MemfdFlags::CLOEXEC).map_err(std::io::Error::from)?);
    stdin.write_all_at(input, 0)?;
    let child = git.stdin(stdin).stdout(Stdio::piped()).stderr(Stdio::piped()).process_group(0).spawn()?;

    let (finished, waiting) = mpsc::channel::<()>();
    let group = Pid::from_child(&child);
    thread::Builder::new().name("git-deadline".into()).spawn(move || {
        if waiting.recv_timeout(PATIENCE) == Err(RecvTimeoutError::Timeout) {
            // It may have ended just now.
            let _ = kill_process_group(group, Signal::KILL);
        }
    })?;
    let output = child.wait_with_output()?;
    drop(finished);

    if output.status.success() {
        return Ok(output.stdout);
    }
    let complaint = String::from_utf8_lossy(&output.stderr);
    let message = complaint.lines().next().map_or_else(|| output.status.to_string(), str::to_owned);
    Err(GitError::Failed { command, message })
}

/// The fields of output in which a NUL ends each.
pub fn fields(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.split_inclusive(|&byte| byte == 0).map(|field| field.strip_suffix(b"\0").unwrap_or(field))
}
