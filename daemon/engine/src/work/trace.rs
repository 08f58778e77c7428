//! What has become of a weave's present lines in another text.

use foldhash::HashSet;

use super::weave::{Knot, Weave};
use super::words::words;
use crate::align::{Alignment, Fate, Hunk, fate, touching, words_key};
use crate::text::is_blank;
use crate::{Span, Text};

/// The lines that a knot has in a text, which is given by its rows.
pub(super) fn span_among(rows: &[usize], knot: &Knot) -> Span {
    Span::new(rows.partition_point(|&n| n < knot.rows.start), rows.partition_point(|&n| n < knot.rows.end))
}

/// Whether some lines have changed, or lines have come at a place that has none.
pub(super) fn is_hit(hunks: &[Hunk], lines: Span) -> bool {
    let hits = |hunk: &Hunk| hunk.old.overlaps(lines) || (lines.is_empty() && !hunk.new.is_empty());
    touching(hunks, lines).iter().any(|hunk| hunk.is_real() && hits(hunk))
}

pub(super) struct Trace<'a> {
    weave: &'a Weave,
    present: Vec<usize>,
    alignment: Alignment,
}

impl<'a> Trace<'a> {
    /// The alignment leads from the weave's present text to the other.
    pub fn new(weave: &'a Weave, alignment: Alignment) -> Self {
        Self { weave, present: weave.present(), alignment }
    }

    /// Leaves the blank lines around a cut out of it. Nothing says which of them went, and they may be a neighbour's.
    pub fn with_bare_cuts(mut self, head: &Text, other: &Text) -> Self {
        for hunk in self.alignment.hunks.iter_mut().filter(|hunk| other.slice(hunk.new).lines().all(is_blank)) {
            let mut cut = hunk.old.range().filter(|&line| !is_blank(head.line(line)));
            if let Some(first) = cut.next() {
                hunk.old = Span::new(first, cut.next_back().unwrap_or(first) + 1);
                hunk.new = Span::sized(hunk.new.start, 0);
            }
        }
        self
    }

    /// Whether the other text has a line, at its place or moved.
    pub fn is_kept(&self, line: usize) -> bool {
        let moves = &self.alignment.moves;
        !matches!(fate(&self.alignment.hunks, line), Fate::Within(hunk) if hunk.is_real())
            || moves.get(moves.partition_point(|moved| moved.old.end <= line)).is_some_and(|moved| moved.old.has(line))
    }

    /// Whether nothing but formatting has changed at these lines or beside them.
    pub fn is_calm(&self, lines: Span) -> bool {
        !touching(&self.alignment.hunks, lines).iter().any(Hunk::is_real)
    }

    /// Whether the knot's own lines have changed, or lines have come where it only removed some.
    pub fn is_hit(&self, knot: &Knot) -> bool {
        is_hit(&self.alignment.hunks, span_among(&self.present, knot))
    }

    /// For each row and for the end, the number of its region. Lines with words that nobody has touched part them.
    pub fn regions(&self) -> Vec<usize> {
        let (mut regions, mut line) = (vec![0], 0);
        for row in &self.weave.rows {
            let is_untouched =
                row.marks().next().is_none() && matches!(fate(&self.alignment.hunks, line), Fate::Kept(_));
            let parts = is_untouched && words(self.weave.text(row)).next().is_some();
            regions.push(regions[regions.len() - 1] + usize::from(parts));
            line += usize::from(row.is_present());
        }
        regions
    }

    /// The lines that the other text has lost (-1) and gained (1), each with the row at which that was.
    pub fn differing_lines<'t>(&'t self, other: &'t Text) -> impl Iterator<Item = (usize, &'t str, isize)> {
        self.alignment.hunks.iter().flat_map(move |hunk| {
            let first = self.present.get(hunk.old.start).copied().unwrap_or(self.weave.rows.len());
            let lost =
                self.present[hunk.old.range()].iter().map(|&row| (row, self.weave.text(&self.weave.rows[row]), -1));
            lost.chain(hunk.new.range().map(move |line| (first, other.line(line), 1)))
        })
    }

    /// Whether the other text has all that the knot does, formatting aside.
    pub fn has_all_of(&self, knot: &Knot) -> bool {
        let lines = span_among(&self.present, knot);
        if self.telling_lines(knot).is_empty() {
            // It removes, moves or restyles, and so only shows in what is around it.
            return touching(&self.alignment.hunks, lines).is_empty();
        }
        !self.is_hit(knot)
    }

    /// Whether it was made from a text that had the knot, though it may have been changed or moved since.
    pub fn has_most_of(&self, knot: &Knot) -> bool {
        let telling = self.telling_lines(knot);
        let kept = telling.iter().filter(|&&line| self.is_kept(line));
        kept.count() * 2 > telling.len() || (telling.is_empty() && self.has_all_of(knot))
    }

    /// The knot's lines that have words, and others than the lines that they replace.
    fn telling_lines(&self, knot: &Knot) -> Vec<usize> {
        let rows = &self.weave.rows;
        let key = |n: usize| words_key(self.weave.text(&rows[n]));
        let is_own = |n: usize| rows[n].adder().is_some_and(|id| knot.changes.contains(&id));
        let replaced: HashSet<u64> = knot.rows.clone().filter(|&n| !is_own(n)).filter_map(key).collect();
        let lines = span_among(&self.present, knot).range();
        lines.filter(|&line| key(self.present[line]).is_some_and(|key| !replaced.contains(&key))).collect()
    }
}
