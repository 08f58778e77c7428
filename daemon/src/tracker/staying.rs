//! Work that stays at the old path of a moved file, and how it joins that file again.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use readledger_engine::{MovedWork, Work};

use super::carrying::{LAST_PATIENCE, PATIENCE};
use super::daemon::Daemon;
use crate::state::{Carried, LockedFile};

impl Daemon {
    /// An agent has moved a file by its name, which is its own work even if another has made or moved the file. So that
    /// one's work goes back under the removal, from where it can be committed without the new name.
    pub(super) fn leave_creators_work(&self, from: &Path, to: &Path, mover: &Arc<str>) -> Option<()> {
        let mut old = self.files.lock(from)?;
        old.departure.as_ref().filter(|departure| departure.work == Carried::Onwards)?;
        let mut new = self.files.get(to)?.try_lock(LAST_PATIENCE)?;
        old.history.keep_under_move(new.history.part_from_creator(mover)?, mover);
        (old.footing, old.seen_at, old.origin) = (None, None, new.origin.replace(from.to_owned()));
        for file in [&mut old, &mut new] {
            self.note_work(file);
            self.note_moved_work(file);
            self.mark_unsaved(file);
        }
        Some(())
    }

    /// If a file returns to a path that it had since HEAD, the moves in between are undone. Says whether it does.
    pub(super) fn take_up_stayed_work(
        &self,
        to: &mut LockedFile,
        from: &Path,
        origin: &mut PathBuf,
        moved: &mut MovedWork,
    ) -> bool {
        let (mut between, mut next) = (Vec::new(), origin.clone());
        while next != **to.path() {
            let is_unlocked = |_: &_| next != from && between.iter().all(|it: &LockedFile| next != **it.path());
            let file = self.files.get(&next).filter(is_unlocked).and_then(|it| it.try_lock(LAST_PATIENCE));
            let has_had_it = |work: &Work| work.has_stayed_work_of(moved) == Some(true);
            let file = file.filter(|file| file.history.work().is_some_and(has_had_it));
            let Some((earlier, file)) = file.and_then(|file| Some((file.came_from()?.to_owned(), file))) else {
                return false;
            };
            next = earlier;
            between.push(file);
        }
        *origin = to.origin.clone().unwrap_or(next);
        for file in between.iter_mut().chain([to]) {
            file.history.give_back_work(moved);
            self.note_work(file);
            self.mark_unsaved(file);
        }
        true
    }

    /// Makes room for the file that is moved here `from` another path: the work that has stayed goes after its own file.
    pub(super) fn send_on_stayed_work(&self, place: &mut LockedFile, from: &Path) -> Option<()> {
        let others = self.files.with_work(&place.workspace.root).into_iter();
        let others = others.filter(|entry| entry.path != *place.path() && *entry.path != *from);
        let mut next =
            others.filter_map(|entry| entry.try_lock(PATIENCE)).find(|file| file.came_from() == Some(place.path()))?;
        if let Some(origin) = place.came_from() {
            next.origin = Some(origin.to_owned());
        }
        next.history.receive_stayed_work(&mut place.history);
        self.note_work(&mut next);
        self.note_moved_work(&next);
        self.mark_unsaved(&mut next);
        Some(())
    }
}
