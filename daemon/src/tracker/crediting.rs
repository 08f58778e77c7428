//! Putting an agent's name on outside changes, be they of lines or of a whole file.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use readledger_engine::{Author, Text, Work};

use super::advance::Cause;
use super::daemon::Daemon;
use super::work::Need;
use crate::state::{Agent, File, Found, LockedFile, OutsideChange, Whole};

/// Whether two versions differ, and by what lines can tell.
pub(super) fn is_of_lines(before: &Text, after: &Text) -> bool {
    let (before, after) = (before.version(), after.version());
    before != after && (before.is_text() || after.is_text())
}

impl Daemon {
    /// Has the changes to a file followed from here on, if git or an open command cares for it.
    pub(super) fn follow_outside_changes(&self, file: &mut LockedFile, next: &Text) {
        let has_lines = is_of_lines(file.history.head(), next);
        let is_in_git =
            || self.checkout(file.path()).is_some() && !self.watch.is_ignored(&file.workspace.root, file.path());
        if has_lines && file.history.work().is_none() && (self.commands.concern(file.path()) || is_in_git()) {
            file.history.begin_work();
        }
    }

    /// Lets the open commands know of the last step of a file, which is an outside one from `before`.
    pub(super) fn note_outside_step(&self, file: &LockedFile, before: Arc<Text>, is_partial: bool) {
        let after = file.history.head().clone();
        if before.version() != after.version() {
            let found =
                Found::Lines { file: Arc::downgrade(&file.entry), rev: file.history.rev(), before, after, is_partial };
            self.commands.note(file.path(), |activity| activity.found.push(found.clone()));
        }
    }

    /// Makes changes to a file the doing of an agent's command, which starts so.
    pub(super) fn credit_command(&self, path: &Path, changes: &[&Found], agent: &Arc<Agent>, start: &str) {
        for change in changes.iter().map(|found| found.change()) {
            match change {
                OutsideChange::Lines(entry, rev) => {
                    let Some(mut file) = entry.upgrade().as_ref().and_then(File::lock) else { continue };
                    self.advance(&mut file, Cause::Command { agent }, |file| {
                        file.history.credit(rev..=rev, &agent.name, start)
                    });
                    self.entrust(&mut file, agent);
                }
                OutsideChange::Whole(shape) => {
                    self.wholes.lock().change(path, |whole| {
                        if whole.now.shape == shape {
                            whole.credit(&agent.name, Some(start));
                        }
                    });
                }
            }
        }
    }

    /// Has an agent follow a file in which it has been given work, so that it hears if that is lost.
    pub fn entrust(&self, file: &mut LockedFile, agent: &Arc<Agent>) {
        if !file.ledgers.contains_key(&agent.name) {
            self.with_ledger(file, agent, |history, ledger| ledger.resume(history, &agent.name));
        }
        file.used = self.clock.now();
        self.note_work(file);
        self.mark_unsaved(file);
    }

    /// Takes the author of a whole file along to where a command has moved it.
    pub(super) fn carry_whole(&self, from: &Path, to: &Path) {
        let mut wholes = self.wholes.lock();
        let arrived = wholes.get(to).map(|whole| whole.now.shape.clone());
        let take_departed = |whole: &mut Whole| whole.lost.take_if(|lost| arrived.as_ref() == Some(&lost.made.shape));
        if let Some(departed) = wholes.change(from, take_departed).flatten() {
            wholes.change(to, |whole| whole.now.by = departed.made.by);
        }
    }

    /// Counts the work in some files from HEAD, with as few runs of git as can be.
    pub fn count_all_from_head<'a>(&self, paths: impl Iterator<Item = &'a Path>) {
        let files: Vec<Arc<File>> = paths.filter_map(|path| self.files.get(path)).collect();
        self.fetch_bases(&files, Need::Base);
        for mut file in files.iter().filter_map(File::lock) {
            self.try_to_follow_head(&mut file, Need::Base);
        }
    }

    pub(super) fn is_formatting(&self, found: &Found) -> bool {
        let Found::Lines { file, rev, .. } = found else { return false };
        file.upgrade().as_ref().and_then(File::lock).is_some_and(|file| file.history.is_formatting(*rev))
    }

    /// Its work must have been counted from HEAD.
    pub(super) fn is_as_committed(&self, path: &Path) -> bool {
        let has_other_lines = |file: LockedFile| {
            file.history.work().is_some_and(|work| work.base().version() != file.history.head().version())
        };
        !self.files.lock(path).is_some_and(has_other_lines)
            && !self.wholes.lock().get(path).is_some_and(|whole| whole.stands())
    }

    /// The agents whose work stands in a file.
    pub fn authors_of(&self, path: &Path) -> BTreeSet<Arc<str>> {
        self.fetch_bases(self.files.get(path).as_slice(), Need::Commits);
        let mut agents = BTreeSet::new();
        if let Some(mut file) = self.files.lock(path) {
            self.try_to_follow_head(&mut file, Need::Commits);
            for share in file.history.work().map(Work::shares).unwrap_or_default() {
                if let Author::Agent(name) = share.by {
                    agents.insert(name);
                }
            }
        }
        agents
            .extend(self.wholes.lock().get(path).filter(|whole| whole.stands()).and_then(|whole| whole.now.by.clone()));
        agents
    }
}
