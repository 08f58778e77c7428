//! Taking up a workspace, and following its branch.

use std::io;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use readledger_proto::notice::Branch;
use readledger_proto::oversight::Event;

use super::daemon::Daemon;
use crate::host::Kind;
use crate::state::{Task, Workspace};

impl Daemon {
    /// The workspace at any spelling of its root, which is watched from now on.
    pub fn workspace(&self, root: &Path) -> io::Result<Arc<Workspace>> {
        let workspace = match self.workspaces.get(root) {
            Some(workspace) => workspace,
            None if root.is_absolute() => self.workspace_at(&self.disk.canonical_folder(root)?),
            None => return Err(io::Error::other("it is not an absolute path")),
        };
        workspace.note_use(self.clock.now());
        if workspace.begin_watching() {
            self.check_branch(&workspace);
            self.watch.cover(&workspace.root, self.config.watched_folders);
            self.catch_up_soon(&workspace);
            self.save_timer.note_work();
        }
        Ok(workspace)
    }

    /// The workspace at a canonical root, which need not exist. It sets no watches.
    pub fn workspace_at(&self, root: &Path) -> Arc<Workspace> {
        self.workspaces.get(root).unwrap_or_else(|| {
            let (is_remote, ignores_case) = (self.disk.is_remote(root), self.disk.ignores_case(root));
            self.workspaces.add(Workspace::new(root.to_owned(), is_remote, ignores_case, self.branch_at(root)))
        })
    }

    /// Has the watcher report any change to a file, and says whether it will. A file can outlast its workspace, whose
    /// watches nothing would then let go of.
    pub(super) fn arm(&self, root: &Path, file: &Path) -> bool {
        let is_armed = self.workspaces.get(root).is_some() && self.watch.arm(root, file);
        if is_armed {
            self.unwatch_if_unused(root);
        }
        is_armed
    }

    /// Lets go of the watches of a workspace that has expired, unless a request has taken it up again.
    pub fn unwatch_if_unused(&self, root: &Path) {
        if self.workspaces.get(root).is_some() {
            return;
        }
        self.watch.release(root);
        for entry in self.files.under(root) {
            entry.watch.disarm();
            entry.alert_readers();
            if !entry.readers().is_empty() {
                self.schedule(Task::Look(entry.path.clone()), Duration::ZERO);
            }
        }
    }

    fn branch_at(&self, root: &Path) -> Option<String> {
        self.git.repository(root)?.branch()
    }

    /// Reads which branch a workspace is on, and tells subscribers if that is news.
    pub fn check_branch(&self, workspace: &Workspace) {
        workspace.begin_branch_check();
        let Some(now) = self.branch_at(&workspace.root) else { return };
        if self.disk.kind(&workspace.root.join(".git")) == Some(Kind::Folder) {
            self.arm(&workspace.root, &workspace.root.join(".git/HEAD"));
        }
        if let Some(before) = workspace.set_branch(now.clone()).filter(|before| *before != now) {
            let event = Event::Branch(Branch::new(before, now));
            self.feed.publish(|root| root.starts_with(&workspace.root).then(|| event.clone()));
        }
    }
}
