//! The rule for lines that no grammar assigns to a definition.
//!
//! A landmark is a line with words that stands once in each version. When blocks with like bodies change places, the
//! shortest diff keeps the bodies and swaps the headings. So a repeated line is paired only if the nearest landmarks
//! above and below it are the same in both versions.

use super::hunk::{Hunk, Kind, kept_runs};
use super::lcs::{Pair, unique_pairs};
use super::lines::{LineKeys, words_key};
use crate::syntax::key;
use crate::text::{indentation, is_blank};
use crate::{Lines, Span};

pub(super) struct Landmarks {
    region: Hunk,
    /// In the order of the old version.
    pairs: Vec<Pair>,
    /// Their new lines, in order.
    new_lines: Vec<usize>,
}

impl Landmarks {
    /// Finds those of a region that has been aligned as `hunks`.
    pub fn new(lines: &LineKeys, region: Hunk, hunks: &[Hunk]) -> Self {
        let mut pairs = unique_by(lines, region, |line| words_key(line).map(|_| key(line)));
        pairs.extend(unique_by(lines, region, words_key));
        pairs.sort_unstable();
        pairs.dedup();
        // Rewrapping makes and breaks lines, so two that look like one can come from different places.
        pairs.retain(|&(i, j)| {
            let is_rewrapped = |hunk: &&Hunk| hunk.kind == Kind::Reformatted && hunk.old.len() != hunk.new.len();
            holding(hunks, i, |hunk| hunk.old).filter(is_rewrapped)
                == holding(hunks, j, |hunk| hunk.new).filter(is_rewrapped)
        });
        let mut new_lines: Vec<usize> = pairs.iter().map(|&(_, j)| j).collect();
        new_lines.sort_unstable();
        Self { region, pairs, new_lines }
    }

    /// Whether lines may be paired: they hold the same landmarks, or none and lie between the same two.
    fn allow(&self, old: Span, new: Span) -> bool {
        let in_old = |line| self.pairs.partition_point(|&(i, _)| i < line);
        let in_new = |line| self.new_lines.partition_point(|&j| j < line);
        let (ours, theirs) = (in_old(old.start)..in_old(old.end), in_new(new.start)..in_new(new.end));
        let same = |n: usize, m: usize| self.pairs.get(n).map(|(_, j)| j) == self.new_lines.get(m);
        if ours.is_empty() && theirs.is_empty() {
            same(ours.start.wrapping_sub(1), theirs.start.wrapping_sub(1)) && same(ours.end, theirs.end)
        } else {
            ours.len() == theirs.len() && ours.zip(theirs).all(|(n, m)| same(n, m))
        }
    }

    /// The hunks, widened by the lines that may not be paired.
    pub fn enforce(&self, hunks: &[Hunk]) -> Vec<Hunk> {
        let mut all = Vec::with_capacity(hunks.len());
        for &hunk in hunks {
            let is_barred = hunk.kind == Kind::Reformatted && !self.allow(hunk.old, hunk.new);
            all.push(if is_barred { Hunk::unsure(hunk.old, hunk.new) } else { hunk });
        }
        for run in kept_runs(self.region, hunks) {
            let lines = run.old.range().zip(run.new.range()).map(|(i, j)| Hunk::unsure(Span::line(i), Span::line(j)));
            all.extend(lines.filter(|line| !self.allow(line.old, line.new)));
        }
        all.sort_unstable_by_key(|hunk| (hunk.old, hunk.new));
        all.dedup_by(|next, kept| {
            let joins = kept.old.end == next.old.start && (kept.kind, next.kind) == (Kind::Unsure, Kind::Unsure);
            if joins {
                (kept.old.end, kept.new.end) = (next.old.end, next.new.end);
            }
            joins
        });
        all
    }

    /// The landmarks that the hunks remove in one place and add in another, and what lies between two that went
    /// together. Their text has yet to be compared.
    pub fn moved(&self, lines: &LineKeys, hunks: &[Hunk]) -> Vec<Hunk> {
        let changes = |(i, j): Pair| {
            let is_change = |hunk: &&Hunk| hunk.kind == Kind::Unsure;
            Some((
                *holding(hunks, i, |hunk| hunk.old).filter(is_change)?,
                *holding(hunks, j, |hunk| hunk.new).filter(is_change)?,
            ))
        };
        let rank = |line| self.new_lines.partition_point(|&j| j < line);
        let went_together = |&a: &Pair, &b: &Pair| rank(a.1) + 1 == rank(b.1) && changes(a) == changes(b);
        let (mut moved, mut lists) = (Vec::new(), None);
        for run in self.pairs.chunk_by(went_together) {
            let Some((removal, addition)) = changes(run[0]) else { continue };
            // One line alone may as well have been deleted here and written there, unless a list was sorted.
            if let &[(i, j)] = run {
                let (old, new) = lists.get_or_insert_with(|| {
                    (Lists::of(lines.old, self.region.old), Lists::of(lines.new, self.region.new))
                });
                if !(old.around(i).touches(addition.old) && new.around(j).touches(removal.new)) {
                    continue;
                }
            }
            moved.extend(run.iter().map(|&(i, j)| Hunk::unsure(Span::line(i), Span::line(j))));
            for two in run.windows(2) {
                let (old, new) = (Span::new(two[0].0 + 1, two[1].0), Span::new(two[0].1 + 1, two[1].1));
                if !old.is_empty() && !new.is_empty() && old.range().all(|line| !lines.is_set_aside(0, line)) {
                    moved.push(Hunk::unsure(old, new));
                }
            }
        }
        moved
    }
}

/// The lines of a region whose key stands once on each side.
fn unique_by(lines: &LineKeys, region: Hunk, key: impl Fn(&str) -> Option<u64>) -> Vec<Pair> {
    let keyed = |side, text: &Lines, span: Span| -> (Vec<usize>, Vec<u64>) {
        let open = span.range().filter(|&line| !lines.is_set_aside(side, line));
        open.filter_map(|line| Some((line, key(text.line(line))?))).unzip()
    };
    let ((old, a), (new, b)) = (keyed(0, lines.old, region.old), keyed(1, lines.new, region.new));
    unique_pairs(&a, &b).into_iter().map(|(x, y)| (old[x], new[y])).collect()
}

/// The hunk that has a line on one of its sides.
fn holding(hunks: &[Hunk], line: usize, side: fn(&Hunk) -> Span) -> Option<&Hunk> {
    hunks.get(hunks.partition_point(|hunk| side(hunk).end <= line)).filter(|hunk| side(hunk).has(line))
}

/// Where each run of filled lines with the same indentation starts, and where the last ends.
struct Lists(Vec<usize>);

impl Lists {
    fn of(lines: &Lines, span: Span) -> Self {
        let margin = |line| Some(lines.line(line)).filter(|text| !is_blank(text)).map(indentation);
        let starts = span.range().filter(|&line| line == span.start || margin(line) != margin(line - 1));
        Self(starts.chain([span.end]).collect())
    }

    fn around(&self, line: usize) -> Span {
        let next = self.0.partition_point(|&start| start <= line);
        Span::new(self.0[next - 1], self.0[next])
    }
}
