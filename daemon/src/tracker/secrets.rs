//! Which files are kept out of the store and the log.

use std::path::Path;

use readledger_engine::Text;

use super::daemon::Daemon;
use crate::state::{LockedFile, Workspace, renamed};

/// How the first line of a private key ends, in PEM and in PGP.
const PRIVATE_KEYS: [&str; 2] = ["PRIVATE KEY-----", "PRIVATE KEY BLOCK-----"];

pub(super) fn holds_private_key(text: &Text) -> bool {
    let is_marker = |at: usize| PRIVATE_KEYS.iter().any(|marker| text.body()[at..].starts_with(marker));
    memchr::memmem::find_iter(text.body().as_bytes(), "PRIVATE KEY").any(is_marker)
}

impl Daemon {
    pub fn is_secret(&self, file: &LockedFile) -> bool {
        self.has_secret_name(file) || PRIVATE_KEYS.iter().any(|marker| file.history.has_ever_held(marker))
    }

    /// By its own name, or by one that it has had.
    pub fn has_secret_name(&self, file: &LockedFile) -> bool {
        self.is_secret_path(file.path(), &file.workspace)
    }

    pub fn is_secret_path(&self, path: &Path, workspace: &Workspace) -> bool {
        // A glob with a slash in it is written from the root, and `.ssh/` may lie above it.
        let names = [Some(path), workspace.relative(path)];
        self.secret_paths.covers(path) || names.into_iter().flatten().any(|name| self.config.secrets.matches(name))
    }

    /// Notes that the file or folder at `path` is also known, or was known, as `other_name`.
    pub fn note_alias(&self, path: &Path, other_name: &Path, workspace: &Workspace) {
        // A glob that ends with a slash only matches a folder by what is in it.
        let is_secret = |name: &Path| self.is_secret_path(&name.join("_"), workspace);
        if is_secret(other_name) && !is_secret(path) {
            self.secret_paths.add(path);
            self.save_timer.note_work();
        }
    }

    /// A secret stays one wherever a rename takes it or a folder above it.
    pub(super) fn note_rename(&self, from: &Path, to: &Path) {
        let tracked = self.files.under(from).into_iter().map(|file| file.path.clone());
        let inside: Vec<_> = tracked.chain(self.secret_paths.under(from)).collect();
        for workspace in self.workspaces.all().iter().filter(|workspace| workspace.holds(from)) {
            self.note_alias(to, from, workspace);
            for old in &inside {
                if let Some(new) = renamed(old, from, to) {
                    self.note_alias(&new, old, workspace);
                }
            }
        }
    }
}
