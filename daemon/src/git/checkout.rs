//! A checkout on the disk.

use std::collections::HashMap;
use std::ffi::OsString;
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use parking_lot::Mutex;
use readledger_git::{Environment, GitFolders, Runner, command_in, fields, path, read_line, read_start};

use super::reflog::{self, Entry};
use super::{CommitId, Committed, Git, GitError, Head, HeadMove, HeadStamp, Operation, Repository, Summary, blobs};

/// What `HEAD` names in a repository that keeps its references in tables, so that older tools stay away.
const REFTABLE_HEAD: &[u8] = b"refs/heads/.invalid";

/// A filter that waits for a password or a network must not hold a request for ever.
const PATIENCE: Duration = Duration::from_secs(20);

/// That of the last command in each checkout, by its top. The daemon's own is that of whoever happened to start it.
type Environments = Arc<Mutex<HashMap<PathBuf, Arc<Environment>>>>;

/// The `git` on the `PATH`, and the repositories on the disk.
#[derive(Default)]
pub struct SystemGit(Environments);

impl SystemGit {
    fn checkout(&self, path: &Path) -> Option<Checkout> {
        path.ancestors().find_map(|top| Checkout::at(top, &self.0))
    }
}

impl Git for SystemGit {
    fn repository(&self, path: &Path) -> Option<Arc<dyn Repository>> {
        Some(Arc::new(self.checkout(path)?))
    }

    fn use_environment(&self, path: &Path, variables: Vec<(OsString, OsString)>) {
        let Some((checkout, environment)) = self.checkout(path).zip(Environment::new(variables)) else { return };
        let mut environments = self.0.lock();
        if environments.insert(checkout.top, Arc::new(environment)).is_none() {
            environments.retain(|top, _| top.exists());
        }
    }
}

#[derive(Debug)]
struct Checkout {
    top: PathBuf,
    folders: GitFolders,
    environments: Environments,
}

impl Runner for Checkout {
    fn git(&self, name: &'static str) -> readledger_git::Git {
        let environment = self.top.ancestors().find_map(|top| self.environments.lock().get(top).cloned());
        let mut git = environment.map_or_else(|| command_in(&self.top, "git"), |theirs| theirs.git_in(&self.top));
        git.envs([("GIT_TERMINAL_PROMPT", "0"), ("GIT_NO_LAZY_FETCH", "1")]).args(["-c", "core.fsmonitor=false"]);
        readledger_git::Git::with(git, name).within(PATIENCE)
    }
}

impl Checkout {
    fn at(top: &Path, environments: &Environments) -> Option<Self> {
        let folders = GitFolders::of(top).filter(|folders| folders.own.join("HEAD").is_file())?;
        Some(Self { top: top.to_owned(), folders, environments: environments.clone() })
    }

    fn head_line(&self) -> Vec<u8> {
        read_line(&self.folders.own.join("HEAD")).unwrap_or_default()
    }

    fn loose_reference(&self, name: &[u8]) -> Option<Vec<u8>> {
        read_line(&self.folders.common.join(path(name)))
    }

    fn head_commit(&self) -> Result<Option<CommitId>, GitError> {
        let head = self.head_line();
        let loose = head.strip_prefix(b"ref: ").and_then(|name| self.loose_reference(name));
        if let Some(commit) = commit_id(loose.as_ref().unwrap_or(&head)) {
            return Ok(Some(commit));
        }
        // It is packed, in a table or unborn. Unlike `rev-parse`, this tells the last from a failure.
        Ok(commit_id(&self.git("cat-file").arg("--batch-check=%(objectname)").input("HEAD\n").run()?))
    }

    fn uses_tables(&self) -> bool {
        self.head_line().strip_prefix(b"ref: ") == Some(REFTABLE_HEAD)
    }

    /// Oldest first. A reflog may be turned off, so one that cannot be read is empty.
    fn reflog(&self) -> Vec<Entry> {
        if self.uses_tables() {
            let as_in_the_file = ["-g", "--no-show-signature", "--date=raw", "--format=- %H %gd%x09%gs", "HEAD", "--"];
            let log = self.git("log").args(as_in_the_file).run().unwrap_or_default();
            return String::from_utf8_lossy(&log).lines().rev().map(Entry::parse).collect();
        }
        let log = read_start(&self.folders.own.join("logs/HEAD"), u64::MAX).unwrap_or_default();
        String::from_utf8_lossy(&log).lines().map(Entry::parse).collect()
    }
}

impl Repository for Checkout {
    fn top(&self) -> &Path {
        &self.top
    }

    fn stamp(&self) -> HeadStamp {
        let (head, mut hasher) = (self.head_line(), DefaultHasher::new());
        head.hash(&mut hasher);
        match head.strip_prefix(b"ref: ") {
            Some(REFTABLE_HEAD) => {
                for folder in [&self.folders.own, &self.folders.common] {
                    read_start(&folder.join("reftable/tables.list"), u64::MAX).hash(&mut hasher);
                }
            }
            Some(name) => match self.loose_reference(name) {
                Some(id) => id.hash(&mut hasher),
                None => identity(&self.folders.common.join("packed-refs")).hash(&mut hasher),
            },
            None => {}
        }
        identity(&self.folders.own.join("logs/HEAD")).hash(&mut hasher);
        HeadStamp(hasher.finish())
    }

    fn branch(&self) -> Option<String> {
        let name = match self.head_line().strip_prefix(b"ref: ") {
            Some(REFTABLE_HEAD) => self.git("symbolic-ref").args(["-q", "HEAD"]).run().ok(),
            name => name.map(<[u8]>::to_vec),
        };
        let Some(name) = name else { return Some(self.head_commit().ok()??.short().to_owned()) };
        let name = String::from_utf8_lossy(name.trim_ascii_end());
        Some(name.strip_prefix("refs/heads/").unwrap_or(&name).chars().take(200).collect())
    }

    fn is_writing(&self) -> bool {
        self.folders.own.join("index.lock").exists()
    }

    fn wrote_at(&self) -> Option<SystemTime> {
        fs::metadata(self.folders.own.join("index")).and_then(|index| index.modified()).ok()
    }

    fn stashed_at(&self) -> Option<SystemTime> {
        let log = fs::read(self.folders.common.join("logs/refs/stash")).ok()?;
        reflog::time_of(String::from_utf8_lossy(&log).lines().next_back()?)
    }

    fn operation(&self) -> Option<Operation> {
        let unfinished = readledger_git::unfinished(self, &self.folders.own).ok()??;
        Some(match unfinished.command {
            _ if unfinished.has_autostash => Operation::Autostash,
            "rebase" | "am" => Operation::Rebase,
            _ => Operation::Merge,
        })
    }

    fn head(&self, since: Option<&Head>) -> Result<(Head, Vec<HeadMove>), GitError> {
        let commit = self.head_commit()?;
        Ok(reflog::follow(&self.reflog(), commit, since))
    }

    fn summary(&self, commit: &CommitId) -> Result<Summary, GitError> {
        let arguments = ["--max-count=1", "--encoding=UTF-8", "--format=%an%n%s", &commit.0, "--"];
        let output = self.git("rev-list").args(arguments).run()?;
        let output = String::from_utf8_lossy(&output);
        let mut lines = output.lines().skip(1).map(str::to_owned);
        Ok(Summary { author: lines.next().unwrap_or_default(), subject: lines.next().unwrap_or_default() })
    }

    fn changed_paths(&self, from: Option<&CommitId>, to: &CommitId) -> Result<Vec<PathBuf>, GitError> {
        let names = match from {
            Some(from) => self.git("diff-tree").args(["-r", "-z", "--name-only", &from.0, &to.0, "--"]),
            None => self.git("ls-tree").args(["-r", "-z", "--name-only", &to.0]),
        };
        Ok(fields(&names.run()?).map(|name| path(name).into()).collect())
    }

    fn tracked(&self, folder: &Path) -> Result<Vec<PathBuf>, GitError> {
        let names = self.git("ls-files").args(["-z", "--"]).arg(folder).run()?;
        Ok(fields(&names).map(|name| self.top.join(path(name))).collect())
    }

    fn uncommitted(&self) -> Result<Vec<PathBuf>, GitError> {
        readledger_git::uncommitted(self.git("status").arg("--ignore-submodules"), &[])
    }

    fn files(&self, commit: &CommitId, paths: &[&Path], max_bytes: usize) -> Result<Vec<Committed>, GitError> {
        blobs::read(self, commit, paths, max_bytes)
    }
}

fn commit_id(line: &[u8]) -> Option<CommitId> {
    CommitId::parse(str::from_utf8(line.trim_ascii_end()).ok()?)
}

/// Changes when a file is appended to or replaced.
fn identity(path: &Path) -> Option<impl Hash> {
    fs::metadata(path).ok().map(|file| (file.ino(), file.len(), file.ctime(), file.ctime_nsec()))
}
