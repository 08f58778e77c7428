//! Lines that were taken away and put back, as by a wipe and a redo.

use super::{Author, History, Rev};
use crate::Span;
use crate::align::{Fate, fate};

/// How many steps after its loss a line is looked for.
const MAX_STEPS: usize = 64;

impl History {
    /// Whether some lines of the head read as they did at `rev`, whatever happened to them in between.
    pub(crate) fn is_same_since(&self, rev: Rev, span: Span) -> bool {
        self.keeps(rev) && !self.net(rev, self.rev()).hunks.iter().any(|hunk| hunk.new.tangles(span))
    }

    /// Where a line that the change after `lost_at` replaced stands again: the first revision up to `until` at which
    /// the whole changed place reads as it did, and the line there. A like line in other company is another line.
    pub(crate) fn comeback(&self, lost_at: Rev, until: Rev, line: usize) -> Option<(Rev, usize)> {
        let before = self.text(lost_at);
        let is_outside = |rev: Rev| self.step(rev).is_some_and(|step| step.author == Author::Outside);
        // A run of outside steps counts as one change.
        let revs = (lost_at.0 + 1..=until.0).map(Rev);
        let ends = revs.filter(|&rev| rev == until || !(is_outside(rev.previous()) && is_outside(rev)));
        let mut was_away = false;
        for rev in ends.take(MAX_STEPS) {
            let Fate::Within(hunk) = fate(&self.hunks(lost_at, rev), line) else { return None };
            let is_alike = hunk.old.len() == hunk.new.len() && before.slice(hunk.old) == self.text(rev).slice(hunk.new);
            match (is_alike, was_away) {
                (true, true) => return Some((rev, hunk.new.start + line - hunk.old.start)),
                // The change left like lines there, and the alignment had its reasons not to pair them.
                (true, false) => return None,
                (false, _) => was_away = true,
            }
        }
        None
    }
}
