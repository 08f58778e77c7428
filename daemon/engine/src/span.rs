//! Runs of lines, and maps keyed by them.

use std::ops::Range;

/// Consecutive lines, counted from 0, without `end`. An empty span is the place before line `start`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Span {
    /// The first line.
    pub start: usize,
    /// The line after the last.
    pub end: usize,
}

impl Span {
    /// The lines from `start` up to `end`.
    pub const fn new(start: usize, end: usize) -> Self {
        Self { start, end }
    }

    /// One line.
    pub const fn line(line: usize) -> Self {
        Self::new(line, line + 1)
    }

    /// `len` lines from `start` on.
    pub const fn sized(start: usize, len: usize) -> Self {
        Self::new(start, start + len)
    }

    /// How many lines it has.
    pub const fn len(self) -> usize {
        self.end - self.start
    }

    /// Whether it is only a place between lines.
    pub const fn is_empty(self) -> bool {
        self.start == self.end
    }

    /// Its lines.
    pub const fn range(self) -> Range<usize> {
        self.start..self.end
    }

    pub(crate) const fn has(self, line: usize) -> bool {
        self.start <= line && line < self.end
    }

    pub(crate) const fn covers(self, other: Self) -> bool {
        self.start <= other.start && other.end <= self.end
    }

    /// They share a line, or one is a place strictly inside the other.
    pub(crate) const fn overlaps(self, other: Self) -> bool {
        self.start < other.end && other.start < self.end
    }

    /// They overlap or adjoin.
    pub(crate) const fn touches(self, other: Self) -> bool {
        self.start <= other.end && other.start <= self.end
    }

    /// Changes to the two cannot be told apart: they overlap, or one is a place at the other's edge.
    pub(crate) const fn tangles(self, other: Self) -> bool {
        self.overlaps(other) || (self.touches(other) && (self.is_empty() || other.is_empty()))
    }

    pub(crate) fn clamp_to(self, bounds: Self) -> Self {
        Self::new(self.start.clamp(bounds.start, bounds.end), self.end.clamp(bounds.start, bounds.end))
    }

    pub(crate) fn hull(self, other: Self) -> Self {
        Self::new(self.start.min(other.start), self.end.max(other.end))
    }

    /// With `lines` more on each side, in a file of `total` lines.
    pub fn widened(self, lines: usize, total: usize) -> Self {
        Self::new(self.start.saturating_sub(lines).min(total), self.end.saturating_add(lines).min(total))
    }

    pub(crate) const fn shifted(self, by: isize) -> Self {
        Self::new(self.start.wrapping_add_signed(by), self.end.wrapping_add_signed(by))
    }

    /// The same lines in order, with touching spans joined.
    pub fn merged(spans: impl IntoIterator<Item = Self>) -> Vec<Self> {
        let mut spans: Vec<Self> = spans.into_iter().filter(|span| !span.is_empty()).collect();
        spans.sort_unstable();
        spans.dedup_by(|next, kept| {
            let joins = kept.touches(*next);
            if joins {
                *kept = kept.hull(*next);
            }
            joins
        });
        spans
    }
}

/// A value for some lines, kept as sorted runs that are neither empty nor overlapping.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct SpanMap<T>(Vec<(Span, T)>);

impl<T> Default for SpanMap<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T: Copy + PartialEq> FromIterator<(Span, T)> for SpanMap<T> {
    /// The runs must come in order.
    fn from_iter<I: IntoIterator<Item = (Span, T)>>(runs: I) -> Self {
        let mut kept: Vec<(Span, T)> = Vec::new();
        for (span, value) in runs.into_iter().filter(|(span, _)| !span.is_empty()) {
            match kept.last_mut() {
                Some((last, same)) if last.end >= span.start && *same == value => last.end = last.end.max(span.end),
                Some((last, _)) if last.end >= span.end => {}
                Some(&mut (last, _)) => kept.push((Span::new(span.start.max(last.end), span.end), value)),
                None => kept.push((span, value)),
            }
        }
        kept.shrink_to_fit();
        Self(kept)
    }
}

impl<T: Copy + PartialEq> SpanMap<T> {
    pub fn runs(&self) -> &[(Span, T)] {
        &self.0
    }

    fn indices(&self, span: Span) -> Range<usize> {
        let first = self.0.partition_point(|(run, _)| run.end <= span.start);
        first..first + self.0[first..].partition_point(|(run, _)| run.start < span.end)
    }

    pub fn get(&self, line: usize) -> Option<T> {
        self.0[self.indices(Span::line(line))].first().map(|&(_, value)| value)
    }

    /// The runs inside `span`, cut to it.
    pub fn within(&self, span: Span) -> impl Iterator<Item = (Span, T)> + '_ {
        let cut = self.0[self.indices(span)].iter().map(move |&(run, value)| (run.clamp_to(span), value));
        cut.filter(|(run, _)| !run.is_empty())
    }

    /// The parts of `span` that have no value that `counts`.
    pub fn gaps(&self, span: Span, counts: impl Fn(T) -> bool) -> Vec<Span> {
        let (mut gaps, mut at) = (Vec::new(), span.start);
        let counted = self.within(span).filter(|&(_, value)| counts(value)).map(|(run, _)| run);
        for run in counted.chain([Span::sized(span.end, 0)]) {
            if at < run.start {
                gaps.push(Span::new(at, run.start));
            }
            at = run.end;
        }
        gaps
    }

    pub fn set(&mut self, span: Span, value: T) {
        self.update(span, |_| Some(value));
    }

    /// Gives each part of `span` the value that `next` makes of its present one.
    pub fn update(&mut self, span: Span, next: impl Fn(Option<T>) -> Option<T>) {
        if span.is_empty() {
            return;
        }
        // The neighbours are rebuilt too, so that equal runs join.
        let touched = self.indices(span.widened(1, usize::MAX));
        let old = &self.0[touched.clone()];
        let before = old.iter().map(|&(run, value)| (run.clamp_to(Span::new(0, span.start)), value));
        let after = old.iter().map(|&(run, value)| (run.clamp_to(Span::new(span.end, usize::MAX)), value));
        let (mut inside, mut at) = (Vec::new(), span.start);
        for (run, value) in self.within(span) {
            inside.extend(next(None).map(|value| (Span::new(at, run.start), value)));
            inside.extend(next(Some(value)).map(|value| (run, value)));
            at = run.end;
        }
        inside.extend(next(None).map(|value| (Span::new(at, span.end), value)));
        let rebuilt: Self = before.chain(inside).chain(after).collect();
        if self.0.is_empty() {
            // Most maps hold one run for good, and there is one for each agent and file.
            *self = rebuilt;
        } else {
            self.0.splice(touched, rebuilt.0);
        }
    }

    pub fn map_values(&mut self, next: impl Fn(T) -> T) {
        *self = self.0.iter().map(|&(span, value)| (span, next(value))).collect();
    }

    pub fn bytes(&self) -> usize {
        self.0.capacity() * size_of::<(Span, T)>()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn a_span_map_acts_like_a_value_for_each_line(
            writes in prop::collection::vec((0..20usize, 0..8usize, prop::option::of(0..3u8)), 0..20)
        ) {
            let (mut map, mut model) = (SpanMap::default(), [None; 30]);
            for (start, len, value) in writes {
                map.update(Span::sized(start, len), |_| value);
                model[start..start + len].fill(value);
            }
            prop_assert_eq!((0..30).map(|line| map.get(line)).collect::<Vec<_>>(), model);
            let gaps: Vec<usize> = map.gaps(Span::new(0, 30), |_| true).into_iter().flat_map(Span::range).collect();
            prop_assert_eq!(gaps, (0..30).filter(|&line| model[line].is_none()).collect::<Vec<_>>());
            prop_assert!(map.runs().windows(2).all(|two| two[0].0.end < two[1].0.start || two[0].1 != two[1].1));
        }
    }
}
