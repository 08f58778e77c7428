//! Moves HEAD to a new commit, and the shared index with it. For a pull, the daemon moves the files first.
//!
//! If HEAD moved alone, the next plain `git commit` would take the work back. So all happens under git's own lock on
//! the index, and in a process apart, which finishes even if the command is killed. Should that one be killed too, the
//! job that it leaves says so, and the next command finishes for it.

use std::collections::HashSet;
use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind, Write};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};
use std::{env, thread};

use anyhow::{Context, Result, anyhow, bail};
use readledger_client::Client;
use readledger_git::Runner;
use serde::{Deserialize, Serialize};

use super::incoming::{FileMove, IncomingFiles};
use super::repository::{Folder, OWN_FOLDER, Repository, both, require_settled};
use super::staged::Index;

/// The hidden command that calls [`serve`].
pub const COMMAND: &str = "publish-commit";
/// Editors and prompts take the lock for a moment whenever they run `git status`.
const LOCK_PATIENCE: Duration = Duration::from_secs(2);
/// The text of our lock on the index.
const MARK: &str = "readledger is moving HEAD\n";

#[derive(Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Published {
    Done,
    /// HEAD or the files are not as they were when the commit was built, and nothing has changed.
    Outdated,
}

/// What the process apart is to do. It stands in a file until it is done or given up.
#[derive(Serialize, Deserialize)]
pub(super) struct Job {
    pub from: Option<String>,
    pub to: String,
    /// For the reflog.
    pub reason: String,
    pub files: Option<FileMove>,
    /// Files that will differ from the commit, so that git need not look at them.
    pub still_changed: HashSet<PathBuf>,
}

/// The right to move the branches of a checkout. Without turns, each commit would have all others run their hooks again.
pub(super) struct BranchTurn<'a> {
    repo: &'a Repository,
    lock: File,
}

/// Takes one of our locks in `.git`, and says so if it has to wait.
pub(super) fn wait_for(repo: &Repository, name: &str, what: &str) -> Result<File> {
    let lock = fs::create_dir_all(repo.own_folder()).and_then(|()| File::create(repo.own_folder().join(name)));
    let lock = lock.with_context(|| format!("cannot write to {}", repo.git_dir.display()))?;
    match lock.try_lock() {
        Ok(()) => {}
        Err(TryLockError::WouldBlock) => {
            eprintln!("Waiting for another agent's {what} to finish.");
            lock.lock()?;
        }
        Err(TryLockError::Error(error)) => return Err(error).context("cannot lock the repository"),
    }
    Ok(lock)
}

impl<'a> BranchTurn<'a> {
    /// Waits for it, and finishes what a killed command had begun.
    pub fn take(repo: &'a Repository) -> Result<Self> {
        let turn = Self { repo, lock: wait_for(repo, "turn", "commit or pull")? };
        if repo.own_folder().join("job").exists() {
            turn.run_apart()?.context("the last commit or pull was cut short, and cannot be finished")?;
        }
        Ok(turn)
    }

    pub fn publish(&self, job: &Job) -> Result<Published> {
        let (draft, file) = (self.repo.own_folder().join("job.new"), self.repo.own_folder().join("job"));
        fs::write(&draft, serde_json::to_vec(job)?).and_then(|()| fs::rename(draft, file))?;
        match self.run_apart()? {
            Some(published) => Ok(published),
            None => self.run_apart()?.context("the last step was cut short; run the command again to finish it"),
        }
    }

    /// Nothing if the process is killed. It holds the turn for as long as it runs.
    fn run_apart(&self) -> Result<Option<Published>> {
        let mut command = Command::new(env::current_exe()?);
        command.arg(COMMAND).args([&self.repo.top, &self.repo.git_dir]);
        let output = command.stdin(self.lock.try_clone()?).process_group(0).output()?;
        eprint!("{}", String::from_utf8_lossy(&output.stderr));
        let outcome = serde_json::from_slice::<Result<Published, String>>(&output.stdout);
        outcome.ok().transpose().map_err(|cause| anyhow!(cause))
    }
}

/// The checkout, as the process apart is given it.
#[derive(clap::Args)]
pub struct Worktree {
    top: PathBuf,
    git_dir: PathBuf,
}

/// The process apart.
pub fn serve(checkout: &Worktree, client: &Client) -> Result<()> {
    let file = checkout.git_dir.join(OWN_FOLDER).join("job");
    let job = fs::read(&file).map_err(anyhow::Error::from).and_then(|text| Ok(serde_json::from_slice(&text)?));
    let mut may_have_moved_files = false;
    let outcome = job.and_then(|job| checkout.publish(&job, client, &mut may_have_moved_files));
    if outcome.is_ok() || !may_have_moved_files {
        fs::remove_file(file)?;
    }
    let remedy = if may_have_moved_files { "; `readledger pull` finishes what was begun" } else { "" };
    Ok(serde_json::to_writer(io::stdout(), &outcome.map_err(|error| format!("{error:#}{remedy}")))?)
}

impl Worktree {
    /// Any step can be repeated, so a job that was cut short is simply done again.
    fn publish(&self, job: &Job, client: &Client, may_have_moved_files: &mut bool) -> Result<Published> {
        let (checkout, own) = (Folder(&self.top), self.git_dir.join(OWN_FOLDER));
        let (index, next) = (self.git_dir.join("index"), own.join("index"));
        let head = || checkout.git("rev-parse").args(["-q", "--verify", "HEAD"]).answer();
        let _lock = IndexLock::take(&self.git_dir)?;
        require_settled(&checkout, &self.git_dir)?;
        copy_index(&index, &next).context("cannot copy the index")?;

        let moving = job.files.as_ref().zip(job.from.as_deref());
        let incoming = moving.map(|(files, from)| IncomingFiles::find(&self.top, &self.git_dir, files, from, &job.to));
        let (incoming, staged) = (incoming.transpose()?, Index { top: &self.top, file: &next });
        let (before, updated) = both(head, || staged.follow(job.from.as_deref(), &job.to, incoming.as_ref()));
        let (before, mut updated) = (before?, updated?);
        updated.retain(|path| !job.still_changed.contains(path));
        let is_there = before.as_ref() == Some(&job.to);
        if before != job.from && !is_there {
            return Ok(Published::Outdated);
        }
        if let Some(incoming) = incoming.filter(|_| !is_there)
            && !incoming.move_files(client, may_have_moved_files)?
        {
            return Ok(Published::Outdated);
        }

        let arguments = ["-m", &job.reason, "HEAD", &job.to, job.from.as_deref().unwrap_or("")];
        let update = || if is_there { Ok(Vec::new()) } else { checkout.git("update-ref").args(arguments).run() };
        if let ((), Err(error)) = both(|| staged.refresh(&updated), update) {
            let now = head()?;
            if now.as_ref() != Some(&job.to) {
                return if now == job.from { Err(error.into()) } else { Ok(Published::Outdated) };
            }
        }
        fs::rename(&next, &index).context("HEAD has moved, but the index could not follow it; run `git reset`")?;
        Ok(Published::Done)
    }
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

/// `index.lock`, until it is dropped. Only take it while holding the turn.
struct IndexLock(PathBuf);

impl IndexLock {
    fn take(git_dir: &Path) -> Result<Self> {
        let (path, began) = (git_dir.join("index.lock"), Instant::now());
        loop {
            match File::create_new(&path) {
                Ok(mut file) => {
                    let lock = Self(path);
                    file.write_all(MARK.as_bytes())?;
                    return Ok(lock);
                }
                Err(error) if error.kind() != ErrorKind::AlreadyExists => {
                    return Err(error).with_context(|| format!("cannot create {}", path.display()));
                }
                Err(_) if fs::read(&path).is_ok_and(|text| text == MARK.as_bytes()) => return Ok(Self(path)),
                Err(_) if began.elapsed() > LOCK_PATIENCE => bail!(
                    "another git process holds {}, so nothing was changed; let it finish and try again, \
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
        // If it stays, the next command knows it for ours.
        let _ = fs::remove_file(&self.0);
    }
}
