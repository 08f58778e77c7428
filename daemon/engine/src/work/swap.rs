//! A write that only moves one block. An alignment leaves open which blank lines and brackets went with it, and the
//! weave knows better: the block cuts nobody's change in two.

use memchr::memmem;

use super::edit::{Write, raggedness};
use super::weave::Weave;
use crate::Span;
use crate::align::{Alignment, Hunk, Kind};

/// How many lines at each end of a moved block may look as if they had stayed.
const MAX_HIDDEN: usize = 6;

impl Weave {
    /// The write as the move of one block, if it is that. `cut` is where the block stood, if that is known.
    pub fn as_one_move(&self, Write { old, new, .. }: Write, cut: Option<Span>) -> Option<Alignment> {
        if old.len() != new.len() || old.body().len() != new.body().len() {
            return None;
        }
        let (differs, present) = (|line: &usize| old.line(*line) != new.line(*line), self.present());
        let (first, last) = (old.span().range().find(differs)?, old.span().range().rfind(differs)?);
        // Two neighbours that have changed places, by the lines that they had.
        let swapped = |both: Span| {
            let at = memmem::find(old.slice(both).repeat(2).as_bytes(), new.slice(both).as_bytes())?;
            let middle = old.line_at(old.offset(both.start) + at);
            (old.offset(middle) == old.offset(both.start) + at)
                .then(|| [Span::new(both.start, middle), Span::new(middle, both.end)])
        };
        let (starts, ends) =
            (first.saturating_sub(MAX_HIDDEN)..=first, last + 1..=old.len().min(last + 1 + MAX_HIDDEN));
        let all = starts.flat_map(|start| ends.clone().map(move |end| Span::new(start, end))).filter_map(swapped);
        let [upper, lower] = all.min_by_key(|&[upper, lower]| {
            let cuts =
                [upper.start, lower.start, lower.end].into_iter().filter(|&line| self.cuts_a_change(&present, line));
            let lacks_cut = cut.is_some_and(|cut| cut.len() != upper.len() && cut.len() != lower.len());
            (lacks_cut, cuts.count(), raggedness(old, upper).max(raggedness(old, lower)), upper.len() + lower.len())
        })?;

        let has_base = |block: Span| block.range().any(|line| self.rows[present[line]].base_line().is_some());
        let unlikely = |block: Span| (cut.map(|cut| cut.start.abs_diff(block.start)), block.len(), has_base(block));
        let hunk = |old, new| Hunk { old, new, kind: Kind::Exact };
        let (top, bottom) = (Span::sized(upper.start, 0), Span::sized(lower.end, 0));
        Some(if unlikely(lower) <= unlikely(upper) {
            let landed = Span::sized(upper.start, lower.len());
            Alignment { hunks: vec![hunk(top, landed), hunk(lower, bottom)], moves: vec![hunk(lower, landed)] }
        } else {
            let landed = Span::new(lower.end - upper.len(), lower.end);
            Alignment { hunks: vec![hunk(upper, top), hunk(bottom, landed)], moves: vec![hunk(upper, landed)] }
        })
    }
}
