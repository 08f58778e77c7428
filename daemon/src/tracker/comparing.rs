//! Comparing changed files with HEAD, and taking up those that differ.

use std::path::Path;
use std::sync::Arc;

use readledger_engine::{Encoding, History, Text, Version};

use super::crediting::is_of_lines;
use super::daemon::Daemon;
use super::look::{Look, Refreshed};
use crate::disk::is_executable;
use crate::git::{GitError, Head};
use crate::state::{Anchor, LockedFile, Phase, Shape, Suspect, Unreadable, Workspace};

/// What came of a look at a file's lines.
pub(super) enum Looked {
    /// Nothing else can have changed, and git need not be asked. So it is after every edit.
    OnlyLines,
    BeingWritten,
    /// The file is not in the table, or has more than its lines to compare.
    InPart,
}

/// What the last look at a file in the table found, unless that was more than lines.
pub(super) fn shape_of(file: &LockedFile) -> Option<Shape> {
    match file.unreadable {
        None => Some(Shape::Text { executable: is_executable(file.mode?) }),
        Some(Unreadable::Missing) => Some(Shape::Absent),
        Some(_) => None,
    }
}

impl Daemon {
    pub(super) fn look_at_lines(&self, path: &Path) -> Looked {
        let Some(mut file) = self.files.lock(path).filter(|file| file.phase == Phase::Loaded) else {
            return Looked::InPart;
        };
        if self.refresh(&mut file, Look::ForNews) == Refreshed::BeingWritten {
            return Looked::BeingWritten;
        }
        let was_text = matches!(file.compared, Some(Shape::Text { .. }));
        let is_alike = shape_of(&file) == file.compared || shape_of(&file) == Some(Shape::Absent);
        if was_text && is_alike && self.wholes.lock().get(path).is_none() { Looked::OnlyLines } else { Looked::InPart }
    }

    /// The suspects have one anchor. Returns those that are being written.
    pub(super) fn compare_with_head<'a>(
        &self,
        workspace: &Arc<Workspace>,
        suspects: &[(&'a Path, &Suspect)],
    ) -> Result<Vec<&'a Path>, GitError> {
        let Some((checkout, since)) = suspects.first().and_then(|(_, suspect)| suspect.since.as_ref()) else {
            return Ok(Vec::new());
        };
        let (now, mut newcomers, mut unfinished) = ((checkout.clone(), checkout.head()?), Vec::new(), Vec::new());
        let paths: Vec<&Path> = suspects.iter().map(|(path, _)| *path).collect();
        for (&(path, suspect), committed) in suspects.iter().zip(self.samples_at(checkout, &now.1, &paths)?) {
            if committed.made.shape == Shape::Absent && self.watch.is_ignored(&workspace.root, path) {
                continue;
            }
            let stamp = self.disk.stamp(path);
            let was_unkept = workspace.tree.unkept.lock().remove(path);
            let Some(found) = self.sample(path) else {
                workspace.tree.unkept.lock().insert(path.to_owned());
                continue;
            };
            if found.is_unfinished {
                unfinished.push(path);
                continue;
            }
            if (was_unkept || !suspect.is_fresh) && self.files.get(path).is_none() {
                self.commands.note(path, |activity| activity.is_unclear = true);
            }
            self.follow_whole(path, &now, &committed.made.shape, &found.made, stamp)?;
            if let Some(mut file) = self.files.lock(path).filter(|file| file.phase == Phase::Loaded) {
                file.compared = shape_of(&file);
                if file.history.work().is_none()
                    && is_of_lines(&committed.text, file.history.head())
                    && self.has_room(workspace, path)
                {
                    self.count_from(&mut file, checkout.clone(), now.1.clone(), committed.text);
                    self.mark_unsaved(&mut file);
                }
            } else if is_of_lines(&committed.text, &found.text) {
                newcomers.push((path, committed.text));
            }
        }
        if since.commit != now.1.commit {
            let paths: Vec<&Path> = newcomers.iter().map(|(path, _)| *path).collect();
            for ((_, text), earlier) in newcomers.iter_mut().zip(self.samples_at(checkout, since, &paths)?) {
                *text = earlier.text;
            }
        }
        let since = (checkout.clone(), since.clone());
        newcomers.retain(|(path, text)| self.take_up(workspace, path, &since, text) == Refreshed::BeingWritten);
        Ok(newcomers.into_iter().map(|(path, _)| path).chain(unfinished).collect())
    }

    /// Gives a file a history that starts with the text that it had at `since`.
    fn take_up(&self, workspace: &Arc<Workspace>, path: &Path, since: &Anchor, before: &Arc<Text>) -> Refreshed {
        if !self.has_room(workspace, path) {
            return Refreshed::Current;
        }
        let mut file = self.lock_file(path, workspace);
        self.start_from(&mut file, since, before);
        let refreshed = self.refresh(&mut file, Look::ForNews);
        file.compared = shape_of(&file);
        self.files.weigh(&mut file);
        refreshed
    }

    /// The same for a file whose first look has `found` what a command may have written. Otherwise that write would be
    /// no step of its history, and so nobody's.
    pub(super) fn take_up_if_written(&self, file: &mut LockedFile, found: &Text) -> Option<()> {
        let (workspace, path) = (file.workspace.clone(), file.path().clone());
        let Suspect { since, is_fresh, .. } = self.suspect_of_commands(&workspace, &path)?;
        let (checkout, since) = since.filter(|_| !matches!(file.unreadable, Some(Unreadable::TooLarge(_))))?;
        let text_at = |head: &Head| self.committed(&checkout, head.commit.as_ref(), &path, Encoding::Utf8).ok();
        let now = checkout.head().ok()?;
        let committed = text_at(&now).filter(|committed| is_of_lines(committed, found))?;
        let is_ignored = committed.version() == Version::ABSENT && self.watch.is_ignored(&workspace.root, &path);
        if is_ignored || !self.has_room(&workspace, &path) {
            return None;
        }
        if workspace.tree.unkept.lock().remove(&*path) || !is_fresh {
            self.commands.note(&path, |activity| activity.is_unclear = true);
        }
        let before = if since.commit == now.commit { committed } else { text_at(&since)? };
        self.start_from(file, &(checkout, since), &before);
        Some(())
    }

    fn start_from(&self, file: &mut LockedFile, since: &Anchor, before: &Arc<Text>) {
        if file.phase == Phase::Unloaded {
            let language = self.config.language(file.path());
            (file.history, file.phase) = (History::new(language, before.clone()), Phase::Loaded);
        }
        if file.history.work().is_none() {
            self.count_from(file, since.0.clone(), since.1.clone(), before.clone());
        }
    }

    /// Whether a file's changes can be kept, and otherwise notes that they are not. Half of the memory is for ledgers.
    fn has_room(&self, workspace: &Workspace, path: &Path) -> bool {
        let size = self.disk.stamp(path).map_or(0, |stamp| stamp.size as usize);
        let has_room =
            self.files.total().memory + 3 * size <= self.config.memory_bytes / 2 || self.commands.concern(path);
        workspace.tree.unkept.lock().extend((!has_room).then(|| path.to_owned()));
        has_room
    }
}
