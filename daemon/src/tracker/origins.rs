//! Keeping the work in a moved file counted from what HEAD has at its old path.

use std::sync::Arc;

use readledger_engine::Origin;

use super::daemon::Daemon;
use super::look::{Look, Refreshed};
use super::work::Need;
use crate::state::File;

impl Daemon {
    /// Has the moved files among these follow HEAD at their old paths, as others do at their own.
    pub fn follow_origins(&self, files: &[Arc<File>]) {
        for entry in files {
            let from = entry.lock().and_then(|file| self.files.get(file.moved_from()?));
            let Some(origin) = from.as_ref().and_then(|from| self.as_origin(from)) else { continue };
            let Some(mut file) = entry.lock() else { continue };
            self.try_to_follow_head(&mut file, Need::Base);
            let is_current = self.refresh(&mut file, Look::ForNews) == Refreshed::Current;
            if is_current && file.moved_from().is_some() && file.history.follow_origin(&origin) {
                drop(file);
                from.as_ref().and_then(File::lock).into_iter().for_each(|mut from| from.history.extend_removal());
            }
        }
    }

    fn as_origin(&self, entry: &Arc<File>) -> Option<Origin> {
        let mut file = entry.lock()?;
        self.follow_head(&mut file, Need::Base).ok()?;
        let is_current = self.refresh(&mut file, Look::ForNews) == Refreshed::Current;
        file.history.work().filter(|_| is_current)?.as_origin()
    }
}
