//! Which files are kept out of the store and the log.

use super::daemon::Daemon;
use crate::state::LockedFile;

const PRIVATE_KEY: &str = "PRIVATE KEY-----";

impl Daemon {
    pub fn is_secret(&self, file: &LockedFile) -> bool {
        self.has_secret_name(file) || file.history.has_ever_held(PRIVATE_KEY)
    }

    pub(super) fn has_secret_name(&self, file: &LockedFile) -> bool {
        // A glob with a slash in it is written from the root, and `.ssh/` may lie above it.
        let names = [Some(&**file.path()), file.workspace.relative(file.path())];
        names.into_iter().flatten().any(|name| self.config.secrets.matches(name))
    }
}
