//! Files and folders that are secret because of another name: one that they had, or that of a symlink to them.

use std::collections::BTreeSet;
use std::path::Path;

use parking_lot::Mutex;

use super::path_key::PathKey;

#[derive(Default)]
pub struct SecretPaths {
    paths: Mutex<BTreeSet<PathKey>>,
    unsaved: Mutex<Vec<PathKey>>,
}

impl SecretPaths {
    pub fn add(&self, path: &Path) {
        let path = PathKey::new(path);
        if self.paths.lock().insert(path.clone()) {
            self.unsaved.lock().push(path);
        }
    }

    /// Whether it, or a folder above it, is one of them.
    pub fn covers(&self, path: &Path) -> bool {
        let paths = self.paths.lock();
        !paths.is_empty() && path.ancestors().any(|path| paths.contains(path.as_os_str()))
    }

    pub fn under(&self, folder: &Path) -> Vec<PathKey> {
        self.paths.lock().iter().filter(|path| path.starts_with(folder)).cloned().collect()
    }

    pub fn mark_all_unsaved(&self) {
        *self.unsaved.lock() = self.paths.lock().iter().cloned().collect();
    }

    /// Those that were added since this was last called.
    pub fn take_unsaved(&self) -> Vec<PathKey> {
        std::mem::take(&mut self.unsaved.lock())
    }
}
