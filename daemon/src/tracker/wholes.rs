//! Keeping up the record of a file's shape, as the file changes and as HEAD moves.

use std::path::Path;
use std::sync::Arc;

use super::daemon::Daemon;
use crate::disk::Stamp;
use crate::git::{GitError, Head, MoveKind};
use crate::state::{Anchor, Checkout, Found, Made, Shape, Whole};

impl Daemon {
    /// HEAD, which is at `now`, holds `committed`. The disk held `found` when the file had this stamp.
    pub(super) fn follow_whole(
        &self,
        path: &Path,
        now: &Anchor,
        committed: &Shape,
        found: &Made,
        stamp: Option<Stamp>,
    ) -> Result<(), GitError> {
        let (checkout, head) = now;
        let was_committed = self.was_committed_on_the_way(path, checkout, found)?;
        let (given_back, regenerating) = (self.given_back(path, checkout, committed, found)?, self.regenerating(path));
        let mut wholes = self.wholes.lock();
        if self.disk.stamp(path) != stamp {
            // Another look may have found something newer already, and otherwise the next will.
            return Ok(());
        }
        let as_committed = || {
            let now = Made { shape: committed.clone(), by: None, bytes: None };
            Whole { head: head.clone(), committed: committed.clone(), now, lost: None, is_done: false }
        };
        let mut whole = given_back.or_else(|| wholes.get(path).cloned()).unwrap_or_else(as_committed);
        let is_committed = was_committed || !whole.stands();
        whole.head = head.clone();
        if whole.committed != *committed {
            let lost = whole.lost.take_if(|lost| lost.made.shape == *committed || lost.made.by.is_none());
            // An agent's loss from under another version comes back only by name, or by itself.
            whole.lost.iter_mut().for_each(|older| older.is_discarded = true);
            let lost = lost.map(|lost| lost.made);
            let mut work = lost.into_iter().chain(whole.stands().then(|| whole.now.clone()));
            if let Some(taken) = work.find(|made| made.by.is_some() && made.shape == *committed) {
                let now = Made { bytes: None, ..taken };
                wholes.put(path, Whole { now, is_done: true, ..whole.clone() });
            }
            whole.committed = committed.clone();
        }
        let (before, after) = (whole.now.shape.clone(), found.shape.clone());
        let is_change = before.differs_from(&after) || (before != after && whole.stands());
        if before != after {
            let has_room = |bytes: &Arc<[u8]>| wholes.make_room(bytes.len(), self.config.memory_bytes / 4);
            let bytes = found.bytes.clone().filter(|_| after != *committed).filter(has_room);
            whole.replace(Made { bytes, ..found.clone() }, is_committed, self.clock.now());
            let is_regenerated = whole.is_outside();
            if let Some(lost) = whole.lost.as_mut().filter(|_| is_regenerated) {
                lost.is_told |= lost.made.by.as_ref().is_some_and(|agent| regenerating.contains(agent));
            }
        }
        wholes.put(path, whole);
        drop(wholes);
        self.save_timer.note_work();
        if is_change {
            let found = Found::Whole { before, after };
            self.commands.note(path, |activity| activity.found.push(found.clone()));
        }
        Ok(())
    }

    /// Whether what stood is in a commit, and has gone with a switch of branch.
    fn was_committed_on_the_way(&self, path: &Path, checkout: &Checkout, found: &Made) -> Result<bool, GitError> {
        let known = self.wholes.lock().get(path).cloned();
        let Some(known) = known.filter(|known| known.stands() && known.now.shape != found.shape) else {
            return Ok(false);
        };
        let mut is_committed = false;
        for stop in checkout.route(&known.head)?.1.iter().filter(|stop| stop.changes(checkout.relative(path))) {
            let there = self.samples_at(checkout, &Head { commit: stop.commit.clone(), ..Head::default() }, &[path])?;
            is_committed &= stop.kind != MoveKind::Reset;
            // A branch that merely lacks the file has not taken its removal.
            let is_visit = stop.kind == MoveKind::Checkout && known.now.shape == Shape::Absent;
            is_committed |= !is_visit && there.iter().any(|sample| sample.made.shape == known.now.shape);
        }
        Ok(is_committed)
    }

    /// An agent's work as it stood before its commit, if HEAD is back there: by a reset, or with the file as it was.
    fn given_back(
        &self,
        path: &Path,
        checkout: &Checkout,
        committed: &Shape,
        found: &Made,
    ) -> Result<Option<Whole>, GitError> {
        let done = self.wholes.lock().done(path).filter(|done| done.committed == *committed).cloned();
        let Some(mut whole) = done else { return Ok(None) };
        let stops = checkout.route(&whole.head)?.1;
        let last = stops.iter().rfind(|stop| stop.changes(checkout.relative(path)));
        let is_reset = last.is_some_and(|stop| stop.kind == MoveKind::Reset);
        if !is_reset && found.shape != whole.now.shape {
            return Ok(None);
        }
        let bytes = self.samples_at(checkout, &whole.head, &[path])?.pop().and_then(|sample| sample.made.bytes);
        whole.now.bytes = bytes.filter(|bytes| self.wholes.lock().make_room(bytes.len(), self.config.memory_bytes / 4));
        Ok(Some(Whole { is_done: false, ..whole }))
    }
}
