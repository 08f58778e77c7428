//! The roots that agents work in.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use parking_lot::{Mutex, RwLock};
use readledger_engine::Time;

use super::tree::Tree;

#[derive(Debug)]
pub struct Workspace {
    /// Canonical.
    pub root: PathBuf,
    pub is_remote: bool,
    pub ignores_case: bool,
    pub tree: Tree,
    branch: Mutex<Option<String>>,
    may_have_switched: AtomicBool,
    git_activity: AtomicU64,
    is_watched: AtomicBool,
    used: AtomicU64,
}

impl Workspace {
    pub fn new(root: PathBuf, is_remote: bool, ignores_case: bool, branch: Option<String>) -> Self {
        Self {
            root,
            is_remote,
            ignores_case,
            tree: Tree::default(),
            branch: Mutex::new(branch),
            may_have_switched: AtomicBool::default(),
            git_activity: AtomicU64::default(),
            is_watched: AtomicBool::default(),
            used: AtomicU64::default(),
        }
    }

    pub fn branch(&self) -> Option<String> {
        self.branch.lock().clone()
    }

    /// Returns the branch that it was on.
    pub fn set_branch(&self, branch: String) -> Option<String> {
        self.branch.lock().replace(branch)
    }

    /// Whether HEAD may have moved since [`Workspace::begin_branch_check`].
    pub fn may_have_switched(&self) -> bool {
        self.may_have_switched.load(Ordering::SeqCst)
    }

    pub fn suspect_switch(&self) {
        self.may_have_switched.store(true, Ordering::SeqCst);
    }

    /// Rises whenever something happens directly in `.git`, as it does when HEAD moves.
    pub fn git_activity(&self) -> u64 {
        self.git_activity.load(Ordering::SeqCst)
    }

    pub fn note_git_activity(&self) {
        self.git_activity.fetch_add(1, Ordering::SeqCst);
    }

    pub fn begin_branch_check(&self) {
        self.may_have_switched.store(false, Ordering::SeqCst);
    }

    /// True for the one caller that is to set its watches.
    pub fn begin_watching(&self) -> bool {
        !self.is_watched.swap(true, Ordering::Relaxed)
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
pub struct Workspaces(RwLock<BTreeMap<OsString, Arc<Workspace>>>);

impl Workspaces {
    pub fn get(&self, root: &Path) -> Option<Arc<Workspace>> {
        self.0.read().get(root.as_os_str()).cloned()
    }

    /// Those that hold a path, or whose root it is.
    pub fn around(&self, path: &Path) -> Vec<Arc<Workspace>> {
        let all = self.0.read();
        path.ancestors().filter_map(|folder| all.get(folder.as_os_str()).cloned()).collect()
    }

    /// The workspace that is now in the table for that root.
    pub fn add(&self, workspace: Workspace) -> Arc<Workspace> {
        self.0.write().entry(workspace.root.clone().into()).or_insert_with(|| Arc::new(workspace)).clone()
    }

    pub fn remove(&self, root: &Path) {
        self.0.write().remove(root.as_os_str());
    }

    pub fn all(&self) -> Vec<Arc<Workspace>> {
        self.0.read().values().cloned().collect()
    }
}
