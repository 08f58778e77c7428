//! Telling a file that was moved from one that was deleted.

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use readledger_engine::{MovedWork, Rev, Time, Version};
use readledger_shell::is_backup;

use super::daemon::Daemon;
use crate::disk::Stamp;
use crate::host::Kind;
use crate::state::{Destination, LastStamp, Listing, LockedFile, Task, Trail};

/// How many entries of new folders are looked through for a file that went missing.
const MAX_ENTRIES: usize = 20_000;

impl Daemon {
    /// Where a file that is gone is now, if it was moved and still exists.
    pub fn follow_move(&self, file: &LockedFile) -> Option<PathBuf> {
        let time = file.history.times().next().filter(|_| file.history.head().version() == Version::ABSENT)?;
        let noted = file.moved_to().and_then(|to| self.find_moved(file, file.history.rev(), to, time));
        noted.or_else(|| self.destination(file))
    }

    /// Where the file is that has left this path, if its work has yet to follow.
    pub(super) fn destination(&self, file: &LockedFile) -> Option<PathBuf> {
        let departure = file.open_departure()?;
        self.find_moved(file, departure.rev, &departure.to, departure.time)
    }

    /// The file that the step `left` took to `to`, there or wherever it has been renamed since. If others have taken
    /// its names, the first in which it goes on counts, as it would have had each step been seen.
    fn find_moved(&self, file: &LockedFile, left: Rev, to: &Path, time: Time) -> Option<PathBuf> {
        let Trail { names: mut places, end } = self.places(file, to, time);
        if !places.iter().all(|place| is_backup(place)) {
            places.retain(|place| !is_backup(place));
        }
        let likely = places.iter().find(|place| *place == to || **place == end);
        if places.len() == usize::from(likely.is_some()) {
            return likely.cloned();
        }
        let work = file.history.work_before(left);
        let goes_on_at = |place: &&PathBuf| {
            let goes_on = |work: &MovedWork| self.sample(place).is_some_and(|there| work.goes_on_in(&there.text));
            **place != **file.path() && self.may_follow(&file.workspace, place) && work.as_ref().is_some_and(goes_on)
        };
        places.iter().find(goes_on_at).or(likely).cloned()
    }

    /// Its trail, with only the names by which there are files now.
    fn places(&self, file: &LockedFile, to: &Path, time: Time) -> Trail {
        let time = SystemTime::UNIX_EPOCH + Duration::from_millis(time.0);
        loop {
            let trail = self.moves.trail(file.path(), to, time);
            let names = trail.names.iter().filter(|name| self.disk.kind(name) == Some(Kind::File)).cloned().collect();
            // The watcher may have yet to say that it has gone on.
            trail.names.iter().for_each(|name| self.watch.drain_file(&file.workspace.root, name));
            if self.moves.trail(file.path(), to, time) == trail {
                return Trail { names, ..trail };
            }
        }
    }

    /// Finds out where a missing file went, if the watcher saw it renamed.
    pub(super) fn trace_move(&self, file: &mut LockedFile) {
        let renames = file.entry.watch.renames();
        if let Some(to) = self.trace_departure(file, &renames, file.stamp).and_then(|()| self.destination(file)) {
            self.note_alias(&to, file.path(), &file.workspace);
            file.note_move(to);
        }
    }

    /// The same for the file that was there before the last step, and had this stamp. Of several renames the first
    /// took it, unless that only put a backup aside.
    pub(super) fn trace_departure(
        &self,
        file: &mut LockedFile,
        renames: &[Destination],
        last: Option<LastStamp>,
    ) -> Option<()> {
        file.entry.watch.dismiss_renames(renames.len());
        let to = match renames.iter().filter_map(Destination::known).min_by_key(|to| is_backup(to)) {
            Some(to) => to.to_owned(),
            None => {
                let found = self.find_in_new_folders(&file.workspace.root, renames.first().and(last)?.stamp());
                found.inspect(|to| self.tasks.cancel(&Task::Written(to.clone())))?
            }
        };
        // The watcher's word may come only after a look has missed the file.
        let rev = file.history.start_of_last_write();
        if !self.has_left_before(file, rev) {
            file.note_departure(rev, to);
        }
        if file.history.work().is_some() {
            self.moves.add_departed(file.path(), file.history.rev());
        }
        self.mark_unsaved(file);
        Some(())
    }

    /// Whether work has yet to follow an earlier file from this path. The one that leaves at `rev` then only passed through.
    fn has_left_before(&self, file: &LockedFile, rev: Rev) -> bool {
        let Some(earlier) = file.open_departure().filter(|_| self.next_place(file).is_some()) else { return false };
        earlier.rev == rev || file.history.is_another_file(earlier.rev, rev)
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
