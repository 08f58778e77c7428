//! Taking work along to where its file has gone.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use readledger_engine::{Author, MovedWork, Rev, Text, Version};

use super::accounts;
use super::daemon::Daemon;
use super::look::{Look, Refreshed};
use super::work::Need;
use crate::state::{File, Found, LockedFile};

/// How long work waits for the file that it has been moved to. It is tried again with the next request.
const PATIENCE: Duration = Duration::from_millis(100);
/// A file that is given such a name is put aside, so its work stays at the old path, be it as a loss.
const BACKUP_ENDINGS: [&str; 4] = ["~", ".bak", ".orig", "___jb_old___"];

fn is_backup(path: &Path) -> bool {
    BACKUP_ENDINGS.iter().any(|ending| path.as_os_str().as_encoded_bytes().ends_with(ending.as_bytes()))
}

/// Work that is to leave a file.
struct Leaving {
    work: MovedWork,
    rev: Rev,
    /// Where HEAD has the file.
    origin: PathBuf,
    to: PathBuf,
}

impl Daemon {
    /// Has the work beneath a folder follow the files that were moved.
    pub fn carry_all_work(&self, folder: &Path) {
        for entry in self.files.with_work(folder) {
            if entry.watch.rename().is_some() {
                self.prepare(&entry, Look::ForNews);
            }
            let Some(mut file) = entry.lock() else { continue };
            if entry.watch.rename().is_some() {
                // One that is being written has not gone anywhere.
                let _ = self.refresh(&mut file, Look::ForNews);
            }
            self.carry_work(&mut file);
        }
    }

    /// Takes work along to where an outside process has moved its file. The file that was there may have been moved on,
    /// as in a swap, and its work then goes first.
    pub fn carry_work(&self, file: &mut LockedFile) {
        let Some(first) = self.leaving(file) else { return };
        let (mut leavings, mut others) = (vec![first], Vec::<LockedFile>::new());
        while let Some(Leaving { to, .. }) = leavings.get(others.len()).filter(|last| last.to != **file.path()) {
            // Waiting long for a second lock out of path order could deadlock.
            let Some(mut there) = self.files.entry(to, &file.workspace).try_lock(PATIENCE) else { return };
            if self.refresh(&mut there, Look::ForNews) == Refreshed::BeingWritten {
                return;
            }
            let is_new = |next: &Leaving| others.iter().all(|other| next.to != **other.path());
            leavings.extend(self.leaving(&mut there).filter(is_new));
            others.push(there);
        }
        let mut files: Vec<&mut LockedFile> = [file].into_iter().chain(&mut others).collect();
        let is_circle = leavings.len() == files.len();
        if is_circle {
            files[0].history.leave_work(leavings[0].rev);
        }
        for (n, leaving @ Leaving { work, rev, to, .. }) in leavings.iter().enumerate().rev() {
            let (next, successor) = ((n + 1) % files.len(), files[n].history.head());
            // A file that is saved by way of another name is still there.
            let stays = !successor.is_empty() && !work.resembles(files[next].history.head());
            let stays = !is_circle && (stays || work.goes_on_in(successor));
            let along = self.steps_of_command(files[n].path());
            let is_taken = !stays && self.take_over(files[next], leaving, &along);
            // An editor's temporary file is not to come back with `reapply`.
            if !stays && (is_taken || work.agents().is_empty()) && !(is_circle && n == 0) {
                files[n].history.leave_work(*rev);
            }
            if is_taken && files[n].moved_to().is_none() {
                self.note_hidden_move(files[n].path(), to, work);
            }
            files[n].settle_departure();
        }
        for file in files {
            self.note_work(file);
            self.mark_unsaved(file);
        }
    }

    /// Nothing if the file has not left, or is nowhere to be found.
    fn leaving(&self, file: &mut LockedFile) -> Option<Leaving> {
        let departure = file.departure.clone().filter(|departure| !departure.is_settled)?;
        let to = self.find_moved(file.path(), &departure.to, departure.time);
        let to = to.filter(|to| *to != **file.path() && file.workspace.holds(to) && !is_backup(to));
        let Some(to) = to.filter(|_| file.history.work().is_some()) else {
            // While the path is empty, the watcher may yet say where the file has gone on to.
            if file.history.head().version().is_text() {
                file.settle_departure();
            }
            return None;
        };
        if !file.history.work().is_some_and(|work| work.has_base()) {
            self.try_to_follow_head(file, Need::Base);
        }
        let work = file.history.work_before(departure.rev)?;
        let origin =
            file.origin.clone().filter(|_| work.was_moved_before()).unwrap_or_else(|| file.path().to_path_buf());
        Some(Leaving { work, rev: departure.rev, origin, to })
    }

    /// The steps of a file that an open command accounts for so far.
    fn steps_of_command(&self, path: &Path) -> Vec<Rev> {
        let Some((command, activity)) = self.commands.only_one_for(path) else { return Vec::new() };
        let explained = accounts::explained(&command.effects.writers_of(path), &activity, |_| false);
        explained.into_iter().filter_map(Found::rev).collect()
    }

    fn take_over(&self, file: &mut LockedFile, leaving: &Leaving, along: &[Rev]) -> bool {
        let is_taken = file.history.take_over_work(&leaving.work, along);
        if is_taken {
            file.origin = Some(leaving.origin.clone());
            // The work has yet to be counted from what HEAD holds at this path.
            (file.footing, file.seen_at) = (None, None);
            self.note_moved_work(file);
        }
        is_taken
    }

    /// For a move that the history of the old path does not show.
    fn note_hidden_move(&self, from: &Path, to: &Path, work: &MovedWork) {
        let mover = self.commands.only_one_for(to).map(|(command, _)| command.agent.clone());
        let others = work.agents().into_iter().filter(|name| Some(name) != mover.as_ref());
        for agent in others.filter_map(|name| self.agents.get(&name)) {
            let by = mover.clone().map_or(Author::Outside, Author::Agent);
            agent.untold_moves.lock().push((from.to_owned(), to.to_owned(), by));
        }
    }

    /// Has the moved files among these follow HEAD at their old paths, as others do at their own.
    pub fn follow_origins(&self, files: &[Arc<File>]) {
        for entry in files {
            let from = entry.lock().and_then(|file| self.files.get(file.moved_from()?));
            let Some(origin) = from.as_ref().and_then(|from| self.removed_base(from)) else { continue };
            let Some(mut file) = entry.lock() else { continue };
            self.try_to_follow_head(&mut file, Need::Base);
            let is_current = self.refresh(&mut file, Look::ForNews) == Refreshed::Current;
            if is_current && file.moved_from().is_some() && file.history.follow_origin(&origin) {
                drop(file);
                from.as_ref().and_then(File::lock).into_iter().for_each(|mut from| from.history.extend_removal());
            }
        }
    }

    /// HEAD's version of a file that is gone.
    fn removed_base(&self, entry: &Arc<File>) -> Option<Arc<Text>> {
        let mut file = entry.lock()?;
        self.follow_head(&mut file, Need::Base).ok()?;
        let is_current = self.refresh(&mut file, Look::ForNews) == Refreshed::Current;
        let is_gone = is_current && file.history.head().version() == Version::ABSENT;
        Some(file.history.work()?.base().clone()).filter(|base| is_gone && base.version().is_text())
    }

    /// Has the agents whose work has come to a file take it up there with their next call.
    pub fn note_moved_work(&self, file: &LockedFile) {
        for agent in file.history.agents_with_work().iter().filter_map(|name| self.agents.get(name)) {
            agent.has_moved_work.store(true, Ordering::Relaxed);
        }
    }
}
