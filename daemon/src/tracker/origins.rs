//! Keeping the work in a moved file counted from what HEAD has at its old path.

use std::sync::Arc;

use readledger_engine::{Origin, Work};

use super::daemon::Daemon;
use super::look::{Look, Refreshed};
use super::work::Need;
use crate::state::File;

impl Daemon {
    /// The paths that a file has been moved through since HEAD, from the last to the one that HEAD has.
    pub fn earlier_places(&self, entry: &Arc<File>) -> Vec<Arc<File>> {
        let mut way = vec![entry.clone()];
        while let Some(next) = way.last().and_then(|last| self.files.get(last.lock()?.came_from()?)) {
            if way.iter().any(|known| known.path == next.path) {
                break;
            }
            way.push(next);
        }
        way.split_off(1)
    }

    /// Has the moved files among these follow HEAD at their old paths, as others do at their own.
    pub fn follow_origins(&self, files: &[Arc<File>]) {
        for entry in files {
            let earlier = self.earlier_places(entry);
            let way = Vec::from_iter(earlier.iter().rev().chain([entry]));
            way.windows(2).for_each(|pair| _ = self.follow_origin(pair[0], pair[1]));
            self.correct_stayed_work(entry, &earlier);
        }
        self.finish_stayed_work(files);
    }

    /// A commit that takes a moved file at its new path says nothing of the paths in between, where work is done too.
    fn finish_stayed_work(&self, files: &[Arc<File>]) {
        let locked = || files.iter().filter_map(File::lock);
        if !locked().any(|file| file.history.work().is_some_and(Work::is_stopover)) {
            return;
        }
        let (mut committed, mut uncommitted) = (Vec::new(), Vec::new());
        for mut file in locked().filter(|file| file.came_from().is_some() && !file.history.head().is_empty()) {
            self.try_to_follow_head(&mut file, Need::Base);
            match file.history.work() {
                Some(work) if work.is_created() => uncommitted.push(file.history.head().clone()),
                work => committed.extend(work.filter(|work| work.has_base()).map(|work| work.base().clone())),
            }
        }
        for mut file in locked() {
            while file.history.work().is_some_and(Work::is_stopover)
                && file.history.finish_stayed_work(&committed, &uncommitted)
            {
                self.note_work(&mut file);
                self.mark_unsaved(&mut file);
            }
        }
    }

    /// Gives the work at each earlier place the corrections that the file has had since.
    fn correct_stayed_work(&self, entry: &Arc<File>, earlier: &[Arc<File>]) {
        let Some(text) = entry.lock().map(|file| file.history.head().clone()) else { return };
        let mut corrections = Vec::new();
        for (later, place) in [entry].into_iter().chain(earlier).zip(earlier) {
            let has_left = later.path != entry.path;
            corrections.splice(..0, later.lock().and_then(|file| file.history.work()?.corrections(has_left)));
            if let Some(mut file) = place.lock()
                && file.history.correct_stayed_work(&corrections, &text)
            {
                self.note_work(&mut file);
                self.mark_unsaved(&mut file);
            }
        }
    }

    fn follow_origin(&self, from: &Arc<File>, to: &Arc<File>) -> Option<()> {
        let (origin, mut file) = (self.as_origin(from)?, to.lock()?);
        self.try_to_follow_head(&mut file, Need::Base);
        let is_current = self.refresh(&mut file, Look::ForNews) == Refreshed::Current;
        if is_current && file.came_from().is_some() && file.history.follow_origin(&origin) {
            drop(file);
            from.lock()?.history.extend_removal();
        }
        Some(())
    }

    fn as_origin(&self, entry: &Arc<File>) -> Option<Origin> {
        let mut file = entry.lock()?;
        self.follow_head(&mut file, Need::Base).ok()?;
        let is_current = self.refresh(&mut file, Look::ForNews) == Refreshed::Current;
        file.history.work().filter(|_| is_current)?.as_origin()
    }
}
