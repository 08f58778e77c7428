//! Keeping the work in a moved file counted from what HEAD has at its old path.

use std::iter::successors;
use std::sync::Arc;

use readledger_engine::Origin;

use super::daemon::Daemon;
use super::look::{Look, Refreshed};
use super::work::Need;
use crate::state::File;

/// How many uncommitted moves of one file are followed back.
const MAX_MOVES: usize = 8;

impl Daemon {
    /// The paths that a file has been moved through since HEAD, from the last to the one that HEAD has.
    pub fn earlier_places(&self, entry: &Arc<File>) -> Vec<Arc<File>> {
        let earlier = |entry: &Arc<File>| self.files.get(entry.lock()?.came_from()?);
        successors(earlier(entry), earlier).take(MAX_MOVES).collect()
    }

    /// Has the moved files among these follow HEAD at their old paths, as others do at their own.
    pub fn follow_origins(&self, files: &[Arc<File>]) {
        for entry in files {
            let earlier = self.earlier_places(entry);
            let way = Vec::from_iter(earlier.iter().rev().chain([entry]));
            way.windows(2).for_each(|pair| _ = self.follow_origin(pair[0], pair[1]));
            self.correct_stayed_work(entry, &earlier);
        }
    }

    /// Gives the work at each earlier place the corrections that the file has had since.
    fn correct_stayed_work(&self, entry: &Arc<File>, earlier: &[Arc<File>]) {
        let mut corrections = Vec::new();
        for (later, place) in [entry].into_iter().chain(earlier).zip(earlier) {
            corrections.splice(..0, later.lock().and_then(|file| file.history.work()?.corrections()));
            if let Some(mut file) = place.lock()
                && file.history.correct_stayed_work(&corrections)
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
