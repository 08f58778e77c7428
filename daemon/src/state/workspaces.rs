//! The roots that agents work in.

use std::ffi::OsString;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use foldhash::HashMap;
use parking_lot::{Mutex, RwLock};
use readledger_engine::Time;
use readledger_proto::notice::Branch;
use readledger_proto::oversight::Event;
use rustix::fs::{Mode, OFlags};

use super::Daemon;
use crate::disk;

#[derive(Debug)]
pub struct Workspace {
    /// Canonical.
    pub root: PathBuf,
    pub is_remote: bool,
    pub may_have_switched: AtomicBool,
    branch: Mutex<Option<String>>,
    is_watched: AtomicBool,
    used: AtomicU64,
}

impl Workspace {
    pub fn branch(&self) -> Option<String> {
        self.branch.lock().clone()
    }

    pub fn used(&self) -> Time {
        Time(self.used.load(Ordering::Relaxed))
    }

    pub fn note_use(&self, time: Time) {
        self.used.fetch_max(time.0, Ordering::Relaxed);
    }

    /// Whether a resolved path lies beneath the root.
    pub fn holds(&self, path: &Path) -> bool {
        let root = self.root.as_os_str().as_encoded_bytes();
        let rest = path.as_os_str().as_encoded_bytes().strip_prefix(root.strip_suffix(b"/").unwrap_or(root));
        rest.is_some_and(|rest| rest.starts_with(b"/"))
    }

    /// A path as those who work here name it.
    pub fn relative<'a>(&self, path: &'a Path) -> Option<&'a Path> {
        let relative = path.strip_prefix(&self.root).ok()?;
        Some(if relative.as_os_str().is_empty() { Path::new(".") } else { relative })
    }
}

#[derive(Default)]
pub struct Workspaces(RwLock<HashMap<OsString, Arc<Workspace>>>);

impl Workspaces {
    pub fn get(&self, root: &Path) -> Option<Arc<Workspace>> {
        self.0.read().get(root.as_os_str()).cloned()
    }

    /// `root` must be canonical.
    pub fn entry(&self, root: &Path) -> Arc<Workspace> {
        self.get(root).unwrap_or_else(|| {
            let workspace = Workspace {
                root: root.to_owned(),
                is_remote: disk::is_remote(root),
                may_have_switched: AtomicBool::new(false),
                branch: Mutex::new(read_branch(root)),
                is_watched: AtomicBool::new(false),
                used: AtomicU64::new(0),
            };
            self.0.write().entry(root.into()).or_insert(Arc::new(workspace)).clone()
        })
    }

    pub fn remove(&self, root: &Path) {
        self.0.write().remove(root.as_os_str());
    }

    pub fn all(&self) -> Vec<Arc<Workspace>> {
        self.0.read().values().cloned().collect()
    }
}

impl Daemon {
    /// The workspace at any spelling of its root, which is watched from now on.
    pub fn workspace(&self, root: &Path) -> std::io::Result<Arc<Workspace>> {
        let workspace = match self.workspaces.get(root) {
            Some(workspace) => workspace,
            None => crate::slow(|| {
                if !root.is_absolute() {
                    return Err(std::io::Error::other("it is not an absolute path"));
                }
                // The dot makes it an error if the root is a file.
                Ok(self.workspaces.entry(&root.join(".").canonicalize()?))
            })?,
        };
        workspace.note_use(super::now());
        if !workspace.is_watched.swap(true, Ordering::Relaxed) {
            crate::slow(|| {
                self.check_branch(&workspace);
                self.watcher.cover(&workspace.root, self.config.watched_folders);
            });
            self.alarm.note_work();
        }
        Ok(workspace)
    }

    /// Reads which branch a workspace is on, and tells subscribers if that is news.
    pub fn check_branch(&self, workspace: &Workspace) {
        workspace.may_have_switched.store(false, Ordering::SeqCst);
        let Some(now) = read_branch(&workspace.root) else { return };
        if workspace.root.join(".git").is_dir() {
            self.watcher.arm(&workspace.root, &workspace.root.join(".git/HEAD"));
        }
        let before = workspace.branch.lock().replace(now.clone());
        if let Some(before) = before.filter(|before| *before != now) {
            let event = Event::Branch(Branch::new(before, now));
            self.feed.publish(|root| root.starts_with(&workspace.root).then(|| event.clone()));
        }
    }
}

fn read_branch(root: &Path) -> Option<String> {
    let root = root.ancestors().find(|folder| folder.join(".git").exists())?;
    let first_line = |path: &Path| {
        let file = rustix::fs::open(path, OFlags::RDONLY | OFlags::NONBLOCK | OFlags::CLOEXEC, Mode::empty()).ok()?;
        let mut text = String::new();
        std::fs::File::from(file).take(4096).read_to_string(&mut text).ok()?;
        text.lines().next().map(str::to_owned)
    };
    // In a linked worktree or a submodule, `.git` is a file that names the real folder.
    let linked = || first_line(&root.join(first_line(&root.join(".git"))?.strip_prefix("gitdir: ")?).join("HEAD"));
    let head = first_line(&root.join(".git/HEAD")).or_else(linked)?;
    match head.strip_prefix("ref: ") {
        Some(name) => Some(name.strip_prefix("refs/heads/").unwrap_or(name).chars().take(200).collect()),
        None => head.get(..8).filter(|id| id.bytes().all(|byte| byte.is_ascii_hexdigit())).map(str::to_owned),
    }
}
