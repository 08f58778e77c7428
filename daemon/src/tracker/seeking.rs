//! Finding a file that has left its path unseen, as while no daemon ran or by a copy and a removal.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use foldhash::HashMap;
use readledger_engine::{AT_ONCE, Author, Text, Vanished, Version};
use readledger_shell::is_backup;

use super::daemon::Daemon;
use super::look::Look;
use crate::state::{File, LockedFile, Workspace};

/// How many files of a workspace are looked through.
const MAX_ENTRIES: usize = 200_000;

/// The files of a workspace that one which has vanished may have become, each with the time of its last change.
#[derive(Default)]
struct Candidates {
    by_size: HashMap<u64, Vec<(PathBuf, SystemTime)>>,
    by_inode: HashMap<u64, (PathBuf, SystemTime)>,
}

/// Whether a text is nothing like the file that went there with agents' work, which may thus have gone on unseen.
fn has_taken_its_name(text: &Text, entry: &Arc<File>) -> bool {
    let Some(file) = entry.lock().filter(|file| file.history.vanished().is_some()) else { return false };
    let work = file.open_departure().and_then(|departure| file.history.work_before(departure.rev));
    work.is_some_and(|work| !work.resembles(text))
}

impl Daemon {
    /// Has the next request find out where a file has gone, if its last step has taken it away with agents' work.
    pub fn note_if_vanished(&self, file: &LockedFile) {
        if file.history.vanished().is_some() {
            self.moves.add_departed(file.path(), file.history.rev());
        }
    }

    /// Whether a file has gone on from where its renames lead, with work that is yet to follow, and has not been sought.
    pub fn is_astray(&self, file: &LockedFile) -> bool {
        let is_unsought = file.open_departure().is_some_and(|departure| !departure.is_sought);
        is_unsought && file.history.vanished().is_some() && self.destination(file).is_none()
    }

    /// Finds the new places of the files that have left beneath a folder. Call it with no file locked.
    pub(super) fn seek_departed(&self, folder: &Path) {
        let mut retries = 0..2;
        while let departed @ [_, ..] = &self.moves.departed(folder)[..] {
            let (mut listings, signals) = (HashMap::default(), self.moves.signals());
            for entry in departed.iter().filter_map(|(path, _)| self.files.get(path)) {
                let place = entry.lock().and_then(|file| self.destination(&file)).filter(|to| !is_backup(to));
                // The file that was there may have left too, and goes first.
                let there = place.as_ref().and_then(|place| Some(self.looked_at(place)?.history.head().clone()));
                if place.is_none() || there.is_some_and(|text| has_taken_its_name(&text, &entry)) {
                    self.seek(&entry, &mut listings);
                }
            }
            // A file that was renamed meanwhile may have been missed.
            if !listings.is_empty() && retries.next().is_some() {
                self.watch.drain();
                if self.moves.signals() != signals {
                    continue;
                }
            }
            self.moves.remove_departed(departed);
        }
    }

    fn looked_at(&self, path: &Path) -> Option<LockedFile> {
        self.prepare_at(path, Look::ForNews);
        let mut file = self.files.lock(path)?;
        // One that is being written stays as it was last seen whole.
        let _ = self.refresh(&mut file, Look::ForNews);
        Some(file)
    }

    /// Only its inode counts, or else its very bytes where one file has them. An open command's text says where it may be.
    fn seek(&self, entry: &Arc<File>, listings: &mut HashMap<PathBuf, Candidates>) -> Option<()> {
        let command = self.commands.only_one_for(&entry.path);
        let goal_of = |path: &Path| command.as_ref().and_then(|(command, _)| command.effects.destination_of(path));
        let goal = goal_of(&entry.path);
        let is_on_the_way = |path: &Path| goal.as_ref().is_none_or(|end| end == path || goal_of(path) == goal);
        let mut file = entry.lock()?;
        file.departure.iter_mut().for_each(|departure| departure.is_sought = true);
        let vanished = file.history.vanished().filter(|_| goal.is_some() || !self.commands.concern(&entry.path))?;
        let (work, workspace, inode) =
            (file.history.work_before(vanished.rev)?, file.workspace.clone(), file.former_inode);
        drop(file);
        let candidates = listings.entry(workspace.root.clone()).or_insert_with(|| self.candidates(&workspace));
        let earliest = SystemTime::UNIX_EPOCH + Duration::from_millis(vanished.written.0.saturating_sub(AT_ONCE));
        let alike = candidates.by_size.get(&(vanished.text.bytes()?.len() as u64)).into_iter().flatten();
        let may_be_it = |(path, changed): &(PathBuf, SystemTime), is_it: &dyn Fn(&Text) -> bool| {
            let is_possible = *changed >= earliest && *path != *entry.path && is_on_the_way(path);
            is_possible && self.has_arrived(path, &vanished, is_it)
        };
        // Inodes are reused at once, so the text must fit too.
        let is_edited = |text: &Text| work.goes_on_in(text) && work.resembles(text);
        let is_copy = |text: &Text| text.version() == vanished.text.version();
        let mut found = match inode.and_then(|inode| candidates.by_inode.get(&inode)) {
            Some(same) if may_be_it(same, &is_edited) => vec![same],
            _ => alike.filter(|other| may_be_it(other, &is_copy)).collect(),
        };
        if found.len() > 1 {
            found.retain(|(path, _)| path.file_name() == entry.path.file_name());
        }
        let [(to, _)] = found[..] else { return None };
        let mut file = entry.lock().filter(|file| file.history.start_of_last_write() == vanished.rev)?;
        self.note_alias(to, &entry.path, &workspace);
        file.note_departure(vanished.rev, to.clone());
        if file.history.head().version() == Version::ABSENT {
            file.note_move(to.clone());
        }
        self.mark_unsaved(&mut file);
        Some(())
    }

    fn candidates(&self, workspace: &Workspace) -> Candidates {
        let mut candidates = Candidates::default();
        let paths = self.disk.walk(&workspace.root, &workspace.root).take(MAX_ENTRIES).map(|entry| entry.path);
        for path in paths.filter(|path| self.may_follow(workspace, path) && !is_backup(path)) {
            if let Some(stamp) = self.disk.stamp(&path) {
                candidates.by_inode.insert(stamp.inode, (path.clone(), stamp.changed_at()));
                candidates.by_size.entry(stamp.size).or_default().push((path, stamp.changed_at()));
            }
        }
        candidates
    }

    /// Whether the file at a path has a text that `is_it` picks, and has not come by that in another way.
    fn has_arrived(&self, path: &Path, vanished: &Vanished, is_it: impl Fn(&Text) -> bool) -> bool {
        let Some(found) = self.sample(path).filter(|found| is_it(&found.text)) else { return false };
        let is_same = |text: &Text| text.version() == found.text.version();
        let is_another = |file: LockedFile| {
            let is_older = file.history.times().next().is_some_and(|time| time < vanished.written);
            let is_wiped = file.history.work().is_some_and(|work| is_same(work.base()));
            is_older || is_wiped || matches!(file.history.last_author(), Some(Author::Agent(_)))
        };
        let committed = || self.at_head(path, vanished.text.encoding());
        !self.looked_at(path).is_some_and(is_another)
            && committed().is_ok_and(|text| !text.is_some_and(|text| is_same(&text)))
    }
}
