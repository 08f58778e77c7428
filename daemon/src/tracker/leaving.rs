//! Which work is to leave a file that was moved, and for where.

use std::path::{Path, PathBuf};
use std::time::Duration;

use readledger_engine::{MovedWork, Rev};
use readledger_shell::is_backup;

use super::accounts;
use super::daemon::Daemon;
use super::look::{Look, Refreshed};
use crate::state::{Carried, Found, LockedFile};

/// How often files that are being moved on are looked at, before that is left to the next request.
const MAX_TRIES: usize = 8;

/// Work that is to leave a file.
pub(super) struct Leaving {
    pub work: MovedWork,
    /// The step by which the file left.
    pub rev: Rev,
    /// The steps that the command which moved it had made there.
    pub along: Vec<Rev>,
    /// Where HEAD has the file.
    pub origin: PathBuf,
    pub from: PathBuf,
    pub to: PathBuf,
}

/// A file that has left, the one whose place it has taken, and so on.
pub(super) struct Chain {
    /// One for the first file, and one for each of the others that has left too.
    pub leavings: Vec<Leaving>,
    pub others: Vec<LockedFile>,
}

impl Daemon {
    /// The files are looked at one by one while a script may be moving them on, so a second look must find each the same.
    pub(super) fn resting_chain(&self, file: &mut LockedFile, patience: Duration) -> Option<Chain> {
        file.open_departure()?;
        for _ in 0..MAX_TRIES {
            if file.entry.watch.needs_look() && self.refresh(file, Look::ForNews) == Refreshed::BeingWritten {
                break;
            }
            let mut chain = self.chain(file, patience)?;
            let mut is_resting = |(n, file): (usize, &mut LockedFile)| {
                let rev = file.history.rev();
                let _ = self.refresh(file, Look::ForNews);
                file.history.rev() == rev && self.next_place(file) == chain.leavings.get(n).map(|it| it.to.clone())
            };
            if [&mut *file].into_iter().chain(&mut chain.others).enumerate().all(&mut is_resting) {
                return Some(chain);
            }
        }
        self.moves.add_departed(file.path(), file.history.rev());
        None
    }

    fn chain(&self, file: &mut LockedFile, patience: Duration) -> Option<Chain> {
        let (mut leavings, mut others) = (vec![self.leaving(file)?], Vec::<LockedFile>::new());
        while let Some(Leaving { to, .. }) = leavings.get(others.len()).filter(|last| last.to != **file.path()) {
            // Waiting long for a second lock out of path order could deadlock.
            let mut there = self.files.entry(to, &file.workspace).try_lock(patience)?;
            if self.refresh(&mut there, Look::ForNews) == Refreshed::BeingWritten {
                return None;
            }
            let next = self.leaving(&mut there);
            if next.as_ref().is_some_and(|next| others.iter().any(|other| next.to == **other.path())) {
                // Those files have taken each other's places, and go first.
                return None;
            }
            leavings.extend(next);
            others.push(there);
        }
        Some(Chain { leavings, others })
    }

    /// Where the file is that has left this path, if it has work that may go there. A backup is only put aside, so
    /// its work stays at the old path, be it as a loss.
    pub(super) fn next_place(&self, file: &LockedFile) -> Option<PathBuf> {
        let to = self.destination(file).filter(|_| file.history.work().is_some());
        to.filter(|to| *to != **file.path() && self.may_follow(&file.workspace, to) && !is_backup(to))
    }

    /// Nothing if the file has not left, or is nowhere to be found.
    fn leaving(&self, file: &mut LockedFile) -> Option<Leaving> {
        let departure = file.open_departure()?.clone();
        let Some(to) = self.next_place(file) else {
            // While the path is empty, the watcher may yet say where the file has gone on to.
            if file.history.head().version().is_text() {
                file.settle_departure(Carried::Never);
            } else if self.is_astray(file) {
                self.note_if_vanished(file);
            }
            return None;
        };
        let (work, from) = (file.history.work_before(departure.rev)?, file.path().to_path_buf());
        let origin = file.origin.clone().filter(|_| work.may_have_come_by_move()).unwrap_or_else(|| from.clone());
        Some(Leaving { work, rev: departure.rev, along: self.steps_of_command(&from), origin, from, to })
    }

    /// The steps of a file that an open command accounts for so far.
    fn steps_of_command(&self, path: &Path) -> Vec<Rev> {
        let Some((command, activity)) = self.commands.only_one_for(path) else { return Vec::new() };
        let explained = accounts::explained(&command.effects.writers_of(path), &activity, |_| false);
        explained.into_iter().filter_map(Found::rev).collect()
    }
}
