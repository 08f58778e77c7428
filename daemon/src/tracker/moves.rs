//! Telling a file that was moved from one that was deleted.

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use readledger_engine::Time;

use super::daemon::Daemon;
use crate::disk::Stamp;
use crate::host::Kind;
use crate::state::{Destination, LastStamp, Listing, LockedFile, Task};

/// How many entries of new folders are looked through for a file that went missing.
const MAX_ENTRIES: usize = 20_000;

impl Daemon {
    /// Where a file that is gone is now, if it was moved and still exists.
    pub fn follow_move(&self, file: &LockedFile) -> Option<PathBuf> {
        self.find_moved(file.path(), file.moved_to()?, file.history.times().next()?)
    }

    /// The file that was moved to `to`, there or wherever it has been renamed since.
    pub(super) fn find_moved(&self, from: &Path, to: &Path, time: Time) -> Option<PathBuf> {
        let time = SystemTime::UNIX_EPOCH + Duration::from_millis(time.0);
        let is_file = |path: &PathBuf| self.disk.kind(path) == Some(Kind::File);
        Some(to.to_owned()).filter(is_file).or_else(|| Some(self.moves.after_renames(from, to, time)).filter(is_file))
    }

    /// Finds out where a missing file went, if the watcher saw it renamed.
    pub(super) fn trace_move(&self, file: &mut LockedFile) {
        let to = file.entry.watch.take_rename().and_then(|rename| self.trace_departure(file, rename, file.stamp));
        if let Some(to) = to.and_then(|to| self.find_moved(file.path(), &to, self.clock.now())) {
            self.note_alias(&to, file.path(), &file.workspace);
            file.note_move(to);
        }
    }

    /// The same for the file that was there before the last step, and had this stamp. It may have gone on from there.
    pub(super) fn trace_departure(
        &self,
        file: &mut LockedFile,
        rename: Destination,
        last: Option<LastStamp>,
    ) -> Option<PathBuf> {
        let to = match rename {
            Destination::Known(to) => to,
            Destination::Unwatched => {
                let found = self.find_in_new_folders(&file.workspace.root, last?.stamp());
                found.inspect(|to| self.tasks.cancel(&Task::Written(to.clone())))?
            }
        };
        // The watcher's word may come only after a look has missed the file.
        let rev = file.history.start_of_last_write();
        file.note_departure(rev, to.clone());
        if file.history.work().is_some() {
            self.moves.add_departed(file.path(), file.history.rev());
        }
        self.mark_unsaved(file);
        Some(to)
    }

    /// Looks for an inode. Its size and time must match too, since inodes are reused at once.
    fn find_in_new_folders(&self, root: &Path, stamp: Stamp) -> Option<PathBuf> {
        let (mut listing, now) = (self.moves.listing.lock(), (root.to_owned(), self.moves.signals()));
        if listing.made_for != now {
            let folders = self.moves.new_folders(root, self.clock.instant());
            let entries = folders.iter().flat_map(|folder| self.disk.walk(root, folder)).take(MAX_ENTRIES);
            *listing = Listing { made_for: now, by_inode: entries.map(|entry| (entry.inode, entry.path)).collect() };
        }
        let path = listing.by_inode.get(&stamp.inode)?;
        let found = self.disk.stamp(path)?;
        ((found.inode, found.mtime, found.size) == (stamp.inode, stamp.mtime, stamp.size)).then(|| path.clone())
    }
}
