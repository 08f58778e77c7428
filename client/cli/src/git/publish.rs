//! Moves HEAD to a new commit, and the shared index with it.
//!
//! If HEAD moved alone, the next plain `git commit` would take the work back. So both happen under git's own lock on
//! the index, and in a process apart, which finishes even if the command is killed. Should that one be killed too, the
//! lock that it leaves says so, and the next commit finishes for it.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};
use std::{env, thread};

use anyhow::{Context, Result, anyhow, bail};
use serde::{Deserialize, Serialize};

use super::repository::Repository;
use super::staged;

/// The hidden command that calls [`serve`].
pub const COMMAND: &str = "publish-commit";
/// Editors and prompts take the lock for a moment whenever they run `git status`.
const LOCK_PATIENCE: Duration = Duration::from_secs(2);
/// Begins our lock on the index. The id of the commit follows.
const MARK: &str = "readledger is committing ";

#[derive(Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Published {
    Done,
    /// HEAD is not where the commit was built, and nothing has changed.
    HeadMoved,
}

/// What the process apart is to do.
#[derive(clap::Args)]
pub struct Job {
    commit: String,
    #[arg(long)]
    parent: Option<String>,
    #[arg(long, allow_hyphen_values = true)]
    subject: String,
}

pub(super) fn own_folder(repo: &Repository) -> PathBuf {
    repo.git_dir.join("readledger")
}

/// Has another process move HEAD from `parent` to `commit`. It holds the `turn` for as long as it runs.
pub(super) fn apart(
    repo: &Repository,
    turn: &File,
    parent: Option<&str>,
    commit: &str,
    subject: &str,
) -> Result<Published> {
    let subject: String = subject.chars().take(200).collect();
    let mut command = Command::new(env::current_exe()?);
    command.args([COMMAND, commit, "--subject", &subject]).args(parent.iter().flat_map(|parent| ["--parent", parent]));
    let output = command.current_dir(&repo.top).stdin(turn.try_clone()?).process_group(0).output()?;
    match serde_json::from_slice::<Result<Published, String>>(&output.stdout) {
        Ok(outcome) => outcome.map_err(|cause| anyhow!(cause)),
        Err(_) if recover(repo)? => Ok(Published::Done),
        Err(_) => {
            bail!("the last step of the commit was cut short ({}); see `git log` for how far it came", output.status)
        }
    }
}

/// The process apart.
pub fn serve(job: &Job) -> Result<()> {
    let outcome = env::current_dir().map_err(Into::into).and_then(|top| publish(&Repository::require(&top)?, job));
    Ok(serde_json::to_writer(io::stdout(), &outcome.map_err(|error| format!("{error:#}")))?)
}

fn publish(repo: &Repository, job: &Job) -> Result<Published> {
    let (index, next) = (repo.git_dir.join("index"), next_index(repo));
    let _lock = IndexLock::take(repo, &job.commit)?;
    repo.require_settled()?;
    copy_index(&index, &next).context("cannot copy the index")?;
    staged::follow(repo, &next, job.parent.as_deref(), &job.commit)?;

    let reason = format!("commit{}: {}", if job.parent.is_some() { "" } else { " (initial)" }, job.subject);
    let arguments = ["-m", &reason, "HEAD", &job.commit, job.parent.as_deref().unwrap_or("")];
    if let Err(error) = repo.git("update-ref").args(arguments).run() {
        let head = repo.resolve("HEAD")?;
        if head.as_ref() != Some(&job.commit) {
            return if head == job.parent { Err(error) } else { Ok(Published::HeadMoved) };
        }
    }
    fs::rename(&next, &index).context("the commit was made, but the index could not follow it; run `git reset`")?;
    Ok(Published::Done)
}

/// Ends what a killed process began, and says whether its commit was made. Only call it while holding the turn.
pub(super) fn recover(repo: &Repository) -> Result<bool> {
    let lock = repo.git_dir.join("index.lock");
    let text = fs::read_to_string(&lock).unwrap_or_default();
    let Some(commit) = text.strip_prefix(MARK) else { return Ok(false) };
    let was_made = repo.resolve("HEAD")?.as_deref() == Some(commit);
    if was_made && next_index(repo).exists() {
        fs::rename(next_index(repo), repo.git_dir.join("index"))?;
    }
    fs::remove_file(lock)?;
    Ok(was_made)
}

fn next_index(repo: &Repository) -> PathBuf {
    own_folder(repo).join("index")
}

fn copy_index(from: &Path, to: &Path) -> io::Result<()> {
    // These are ours alone, so they are from a process that was killed.
    for stale in [to, &to.with_extension("lock")] {
        let _ = fs::remove_file(stale);
    }
    match fs::metadata(from) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        found => {
            fs::copy(from, to)?;
            // By this time git knows which files may have changed too soon after it looked at them.
            File::open(to)?.set_modified(found?.modified()?)
        }
    }
}

/// `index.lock`, until it is dropped.
struct IndexLock(PathBuf);

impl IndexLock {
    fn take(repo: &Repository, commit: &str) -> Result<Self> {
        let (path, began) = (repo.git_dir.join("index.lock"), Instant::now());
        loop {
            match File::create_new(&path) {
                Ok(mut file) => {
                    let lock = Self(path);
                    file.write_all(format!("{MARK}{commit}").as_bytes())?;
                    return Ok(lock);
                }
                Err(error) if error.kind() != ErrorKind::AlreadyExists => {
                    return Err(error).with_context(|| format!("cannot create {}", path.display()));
                }
                Err(_) if began.elapsed() > LOCK_PATIENCE => bail!(
                    "another git process holds {}, so nothing was committed; let it finish and commit again, \
                     or remove that file if no git is running",
                    path.display()
                ),
                Err(_) => thread::sleep(Duration::from_millis(10)),
            }
        }
    }
}

impl Drop for IndexLock {
    fn drop(&mut self) {
        // If it stays, the next commit knows it for ours.
        let _ = fs::remove_file(&self.0);
    }
}
