//! Hunks, and carrying lines through them. A list of hunks is in order, and the lines outside it are unchanged.

use std::ops::Range;

use crate::{Lines, Span};

/// What is known of the lines in a hunk.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    /// An agent's edit replaced exactly these.
    Exact,
    /// They changed, or their place is in doubt.
    Unsure,
    /// They hold the same tokens.
    Reformatted,
}

/// Lines of one version that others replace in the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Hunk {
    /// The lines before.
    pub old: Span,
    /// The lines after.
    pub new: Span,
    pub(crate) kind: Kind,
}

impl Hunk {
    /// Lines of which nothing is known yet.
    pub(crate) fn unsure(old: Span, new: Span) -> Self {
        Self { old, new, kind: Kind::Unsure }
    }

    pub(crate) fn inverse(self) -> Self {
        Self { old: self.new, new: self.old, ..self }
    }

    /// Without the lines that its two sides both start or end with.
    pub(crate) fn narrowed(mut self, old: &Lines, new: &Lines) -> Self {
        let is_same = |&(i, j): &(usize, usize)| old.line(i) == new.line(j);
        let above = self.old.range().zip(self.new.range()).take_while(is_same).count();
        (self.old.start, self.new.start) = (self.old.start + above, self.new.start + above);
        let below = self.old.range().rev().zip(self.new.range().rev()).take_while(is_same).count();
        (self.old.end, self.new.end) = (self.old.end - below, self.new.end - below);
        self
    }

    /// Whether it is more than formatting.
    pub(crate) fn is_real(&self) -> bool {
        self.kind != Kind::Reformatted
    }

    /// How far it and the hunks before it move the lines after it.
    pub(crate) fn shift(self) -> isize {
        self.new.end as isize - self.old.end as isize
    }
}

pub(crate) enum Fate {
    Kept(usize),
    Within(Hunk),
}

/// What becomes of one line.
pub(crate) fn fate(hunks: &[Hunk], line: usize) -> Fate {
    let passed = hunks.partition_point(|hunk| hunk.old.end <= line);
    match hunks.get(passed) {
        Some(hunk) if hunk.old.has(line) => Fate::Within(*hunk),
        _ => Fate::Kept(line.wrapping_add_signed(shift_after(hunks, passed))),
    }
}

fn shift_after(hunks: &[Hunk], passed: usize) -> isize {
    passed.checked_sub(1).map_or(0, |last| hunks[last].shift())
}

/// The hunks whose old sides overlap or adjoin `span`.
pub(crate) fn touching(hunks: &[Hunk], span: Span) -> &[Hunk] {
    let first = hunks.partition_point(|hunk| hunk.old.end < span.start);
    &hunks[first..hunks.partition_point(|hunk| hunk.old.start <= span.end).max(first)]
}

/// The lines that stand where `span` stood, whatever became of it.
pub(crate) fn project(hunks: &[Hunk], span: Span) -> Span {
    let side = |line| match fate(hunks, line) {
        Fate::Kept(line) => Span::line(line),
        Fate::Within(hunk) => hunk.new,
    };
    if !span.is_empty() {
        return Span::new(side(span.start).start, side(span.end - 1).end);
    }
    match span.start.checked_sub(1).map(side) {
        Some(before) => Span::sized(before.end, 0),
        None => span,
    }
}

/// Calls `kept` with the new place of each piece of `span` that no hunk touches, and how far it moved.
pub(crate) fn carry(hunks: &[Hunk], span: Span, mut kept: impl FnMut(Span, isize)) {
    let passed = hunks.partition_point(|hunk| hunk.old.end <= span.start);
    let (mut at, mut shift) = (span.start, shift_after(hunks, passed));
    for hunk in hunks[passed..].iter().take_while(|hunk| hunk.old.start < span.end) {
        if at < hunk.old.start {
            kept(Span::new(at, hunk.old.start).shifted(shift), shift);
        }
        (at, shift) = (hunk.old.end, hunk.shift());
    }
    if at < span.end {
        kept(Span::new(at, span.end).shifted(shift), shift);
    }
}

/// What is left of `whole` once the paired lines are taken out.
pub(super) fn between(whole: Hunk, pairs: &[(usize, usize)]) -> Vec<Hunk> {
    let mut from = (whole.old.start, whole.new.start);
    let hunks = pairs.iter().copied().chain([(whole.old.end, whole.new.end)]).map(|(i, j)| {
        let (old, new) = (Span::new(from.0, i), Span::new(from.1, j));
        from = (i + 1, j + 1);
        Hunk { old, new, kind: whole.kind }
    });
    hunks.filter(|hunk| !hunk.old.is_empty() || !hunk.new.is_empty()).collect()
}

/// The runs of `whole` that `hunks` leave alone, each with its old and its new place.
pub(crate) fn kept_runs(whole: Hunk, hunks: &[Hunk]) -> Vec<Hunk> {
    let (mut runs, mut from) = (Vec::new(), (whole.old.start, whole.new.start));
    let end = (Span::sized(whole.old.end, 0), Span::sized(whole.new.end, 0));
    for (old, new) in hunks.iter().map(|hunk| (hunk.old, hunk.new)).chain([end]) {
        if from.0 < old.start {
            runs.push(Hunk { old: Span::new(from.0, old.start), new: Span::new(from.1, new.start), kind: Kind::Exact });
        }
        from = (old.end, new.end);
    }
    runs
}

/// Spans from two lists that [tangle](Span::tangles), directly or through one another.
pub(crate) struct Knot {
    pub span: Span,
    pub left: Range<usize>,
    pub right: Range<usize>,
}

/// Groups two ordered lists of spans over the same lines. A span that tangles with nothing is a knot of its own.
pub(crate) fn knots(left: &[Span], right: &[Span]) -> Vec<Knot> {
    let (mut knots, mut l, mut r) = (Vec::<Knot>::new(), 0, 0);
    while l < left.len() || r < right.len() {
        let from_left = r == right.len() || (l < left.len() && left[l] <= right[r]);
        let (span, earlier) = (if from_left { left[l] } else { right[r] }, (l, r));
        *(if from_left { &mut l } else { &mut r }) += 1;
        let joins = |knot: &Knot| {
            let others = if from_left { &right[knot.right.clone()] } else { &left[knot.left.clone()] };
            knot.span.overlaps(span) || others.last().is_some_and(|other| other.tangles(span))
        };
        match knots.last_mut().filter(|knot| joins(knot)) {
            Some(knot) => (knot.span, knot.left.end, knot.right.end) = (knot.span.hull(span), l, r),
            None => knots.push(Knot { span, left: earlier.0..l, right: earlier.1..r }),
        }
    }
    knots
}

impl Knot {
    /// Where its span goes through the hunks whose old sides were the right-hand list.
    pub fn through(&self, hunks: &[Hunk]) -> Span {
        Span::new(
            self.span.start.wrapping_add_signed(shift_after(hunks, self.right.start)),
            self.span.end.wrapping_add_signed(shift_after(hunks, self.right.end)),
        )
    }
}

/// The hunks of two changes in a row, as one change.
pub(crate) fn compose(first: &[Hunk], second: &[Hunk]) -> Vec<Hunk> {
    let made: Vec<Span> = first.iter().map(|hunk| hunk.new).collect();
    let taken: Vec<Span> = second.iter().map(|hunk| hunk.old).collect();
    let hunks = knots(&made, &taken).into_iter().filter_map(|knot| {
        let back = |at: usize, passed| at.wrapping_add_signed(-shift_after(first, passed));
        let old = Span::new(back(knot.span.start, knot.left.start), back(knot.span.end, knot.left.end));
        let new = knot.through(second);
        let kinds = first[knot.left].iter().chain(&second[knot.right]).map(|hunk| hunk.kind);
        let kind = kinds.reduce(|a, b| if a == b { a } else { Kind::Unsure })?;
        (!old.is_empty() || !new.is_empty()).then_some(Hunk { old, new, kind })
    });
    hunks.collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn hunks() -> impl Strategy<Value = Vec<Hunk>> {
        prop::collection::vec((0..3usize, 0..3usize, 0..3usize), 0..6).prop_map(|sizes| {
            let (mut old, mut new) = (Span::default(), Span::default());
            let all = sizes.into_iter().map(|(skip, removed, added)| {
                (old, new) = (Span::sized(old.end + skip, removed), Span::sized(new.end + skip, added));
                Hunk { old, new, kind: Kind::Exact }
            });
            all.filter(|hunk| !hunk.old.is_empty() || !hunk.new.is_empty()).collect()
        })
    }

    fn kept(hunks: &[Hunk], line: usize) -> Option<usize> {
        match fate(hunks, line) {
            Fate::Kept(line) => Some(line),
            Fate::Within(_) => None,
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(2000))]

        #[test]
        fn composing_is_following_twice(first in hunks(), second in hunks()) {
            let both = compose(&first, &second);
            let mut carried = Vec::new();
            carry(&both, Span::new(0, 30), |span, _| carried.extend(span.range()));
            let followed: Vec<_> = (0..30).map(|line| kept(&first, line).and_then(|line| kept(&second, line))).collect();
            prop_assert_eq!((0..30).map(|line| kept(&both, line)).collect::<Vec<_>>(), followed.clone());
            prop_assert_eq!(carried, followed.into_iter().flatten().collect::<Vec<_>>());
        }
    }
}
