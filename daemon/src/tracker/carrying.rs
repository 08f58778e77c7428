//! Taking work along to where its file has gone.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use readledger_engine::{Author, Work};

use super::daemon::Daemon;
use super::leaving::{Chain, Leaving};
use super::look::Look;
use super::refresh::QUIET;
use crate::state::{Carried, File, LockedFile};

/// How long work waits for the file that it has been moved to. It is tried again with the next request.
const PATIENCE: Duration = Duration::from_millis(100);
/// The same where there is no next time, as when the command that moved it is about to be credited.
const LAST_PATIENCE: Duration = Duration::from_secs(1);

impl Daemon {
    /// Has the work beneath a folder follow the files that were moved. Call it with no file locked.
    pub fn carry_all_work(&self, folder: &Path) {
        let entries = self.files.with_work(folder);
        entries.iter().for_each(|entry| self.look_if_left(entry));
        self.seek_departed(folder);
        entries.iter().filter_map(File::lock).for_each(|mut file| self.carry_work(&mut file));
    }

    /// The same if any file has been seen to leave, which it says. An agent may be about to write at the new path.
    pub fn carry_departed_work(&self, folder: &Path) -> bool {
        let has_departures = !self.moves.departed(folder).is_empty();
        if has_departures {
            self.carry_all_work(folder);
        }
        has_departures
    }

    /// Waits for the files with work that an editor has just put aside, which may come back under other names.
    pub fn await_files_put_aside(&self, folder: &Path) {
        let (began, entries) = (self.clock.instant(), self.files.with_work(folder));
        let is_aside = |entry: &Arc<File>| {
            self.look_if_left(entry);
            !entry.watch.renames().is_empty() && self.disk.kind(&entry.path).is_none()
        };
        while entries.iter().any(is_aside) && self.clock.elapsed(began) <= QUIET {
            self.clock.back_off(began);
        }
    }

    /// Looks at a file that may have been moved, unless a request is using it.
    pub fn look_if_left(&self, entry: &Arc<File>) {
        let has_agents = |file: LockedFile| file.history.work().is_some_and(Work::has_standing_agents);
        let is_missed = || {
            entry.watch.needs_look()
                && self.disk.kind(&entry.path).is_none()
                && entry.try_lock(PATIENCE).is_some_and(has_agents)
        };
        if !entry.watch.renames().is_empty() || is_missed() {
            self.prepare(entry, Look::ForNews);
            // One that is being written has not gone anywhere.
            let _ = entry.try_lock(PATIENCE).map(|mut file| self.refresh(&mut file, Look::ForNews));
        }
    }

    /// Takes work along to where an outside process has moved its file. The file that was there may have been moved on,
    /// as in a swap, and its work then goes first.
    pub fn carry_work(&self, file: &mut LockedFile) {
        self.carry_work_within(file, PATIENCE);
    }

    /// The same for a file that a command has moved, before the lines at the new path are taken for that command's.
    pub(super) fn carry_work_now(&self, path: &Path) {
        self.files.lock(path).into_iter().for_each(|mut file| self.carry_work_within(&mut file, LAST_PATIENCE));
    }

    fn carry_work_within(&self, file: &mut LockedFile, patience: Duration) {
        let Some(Chain { leavings, mut others }) = self.resting_chain(file, patience) else { return };
        let mut files: Vec<&mut LockedFile> = [file].into_iter().chain(&mut others).collect();
        files.iter_mut().take(leavings.len()).for_each(|file| file.settle_departure(Carried::Never));
        if leavings.len() == files.len() {
            self.carry_round(&mut files, &leavings);
        } else {
            for (n, leaving) in leavings.into_iter().enumerate().rev() {
                let [from, to] = files.get_disjoint_mut([n, n + 1]).expect("each file that leaves has a next");
                self.carry_on(from, to, leaving);
            }
        }
        for file in files {
            self.note_work(file);
            self.mark_unsaved(file);
        }
    }

    fn carry_on(&self, from: &mut LockedFile, to: &mut LockedFile, mut leaving: Leaving) {
        let (work, successor) = (&leaving.work, from.history.head());
        // A file that is saved by way of another name is still there.
        if work.goes_on_in(successor) || (!successor.is_empty() && !work.resembles(to.history.head())) {
            return;
        }
        // A command that names only the target has written it by way of a temporary file, as `sed -i` does.
        let is_write =
            work.agents().is_empty() && self.commands.concern(to.path()) && !self.commands.concern(from.path());
        let is_return = !is_write && self.undo_moves(to, &mut leaving).is_some();
        let is_taken = !is_write && self.take_over(to, &leaving, is_return);
        if is_taken {
            from.settle_departure(Carried::Along);
            from.origin = None;
        }
        // An editor's temporary file is not to come back with `reapply`.
        if is_taken || leaving.work.agents().is_empty() {
            from.history.leave_work(leaving.rev);
            for agent in leaving.work.agents() {
                if let Some((history, ledger)) = from.ledger_mut(&agent) {
                    ledger.withdraw_moved_losses(history, &agent);
                }
            }
        }
    }

    /// If a file returns to a path that it had since HEAD, it takes up the work that has stayed there and on the way.
    fn undo_moves(&self, to: &mut LockedFile, leaving: &mut Leaving) -> Option<()> {
        let (mut between, mut next) = (Vec::<LockedFile>::new(), leaving.origin.clone());
        while next != **to.path() {
            let is_free = next != leaving.from && between.iter().all(|file| next != **file.path());
            let file = self.files.get(&next).filter(|_| is_free)?.try_lock(LAST_PATIENCE)?;
            file.history.work().filter(|work| work.has_passed_on(&leaving.work))?;
            next = file.origin.clone()?;
            between.push(file);
        }
        if !to.history.may_take_back(&leaving.work) {
            return None;
        }
        leaving.origin = to.origin.clone().unwrap_or(next);
        for file in between.iter_mut().chain([to]) {
            file.history.give_back_work(&mut leaving.work);
            self.note_work(file);
            self.mark_unsaved(file);
        }
        Some(())
    }

    /// For files that have taken each other's places, unless an agent has written to one since.
    fn carry_round(&self, files: &mut [&mut LockedFile], leavings: &[Leaving]) {
        if files.iter().all(|file| file.history.last_author() == Some(&Author::Outside)) {
            files.rotate_left(1);
            for (to, leaving) in files.iter_mut().zip(leavings) {
                to.history.drop_work();
                self.take_over(to, leaving, false);
            }
        }
    }

    fn take_over(&self, file: &mut LockedFile, leaving: &Leaving, is_return: bool) -> bool {
        self.note_alias(file.path(), &leaving.from, &file.workspace);
        if !file.history.take_over_work(&leaving.work, &leaving.along, is_return) {
            return false;
        }
        file.history.oldest_time.get_or_insert(self.clock.now());
        // The work has yet to be counted from what HEAD holds at this path.
        (file.footing, file.seen_at, file.origin) = (None, None, Some(leaving.origin.clone()));
        file.has_returned = is_return;
        self.note_moved_work(file);
        true
    }

    /// An agent has moved a file by its name, which is its own work even if another has made or moved the file. So that
    /// one's work goes back under the removal, from where it can be committed without the new name.
    pub(super) fn leave_creators_work(&self, from: &Path, to: &Path, mover: &Arc<str>) -> Option<()> {
        let mut old = self.files.lock(from)?;
        let left = old.departure.as_ref().filter(|departure| departure.work == Carried::Along)?.rev;
        let mut new = self.files.get(to)?.try_lock(LAST_PATIENCE).filter(|new| !new.has_returned)?;
        old.history.keep_under_move(new.history.part_from_creator(mover)?, left, mover);
        (old.footing, old.seen_at, old.origin) = (None, None, new.origin.replace(from.to_owned()));
        for file in [&mut old, &mut new] {
            self.note_work(file);
            self.note_moved_work(file);
            self.mark_unsaved(file);
        }
        Some(())
    }

    /// Has the agents whose work has come to a file take it up there with their next call.
    pub fn note_moved_work(&self, file: &LockedFile) {
        for agent in file.history.agents_with_work().iter().filter_map(|name| self.agents.get(name)) {
            agent.has_moved_work.store(true, Ordering::Relaxed);
        }
    }
}
