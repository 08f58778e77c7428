//! Following lines from one revision to a later one.

use std::cell::RefCell;
use std::ops::Deref;
use std::sync::Arc;

use foldhash::HashMap;

use super::{Author, History, Rev};
use crate::align::{Alignment, Edge, Fate, Hunk, Kind, ParsedText, Point};
use crate::align::{carry, compose, fate, kept_runs, share_a_line};
use crate::{Span, Text};

/// An agent's step, or a whole run of outside ones.
struct Leg<'a> {
    from: Rev,
    to: Rev,
    author: &'a Author,
    hunks: Hunks<'a>,
}

enum Hunks<'a> {
    Recorded(&'a [Hunk]),
    Aligned(Arc<Alignment>),
}

impl Deref for Hunks<'_> {
    type Target = [Hunk];

    fn deref(&self) -> &[Hunk] {
        match self {
            Self::Recorded(hunks) => hunks,
            Self::Aligned(alignment) => &alignment.hunks,
        }
    }
}

/// All that differs between two revisions, and no more.
pub(crate) struct Net {
    pub old: Arc<Text>,
    pub new: Arc<Text>,
    pub hunks: Vec<Hunk>,
    pub authors: Vec<Author>,
}

impl History {
    fn legs(&self, from: Rev, until: Rev) -> impl Iterator<Item = Leg<'_>> {
        let mut at = from;
        std::iter::from_fn(move || {
            let (from, step) = (at, self.step(at).filter(|_| at < until)?);
            at = at.next();
            let hunks = if step.author == Author::Outside {
                while at < until && self.step(at).is_some_and(|step| step.author == Author::Outside) {
                    at = at.next();
                }
                Hunks::Aligned(self.alignment(from, at))
            } else {
                Hunks::Recorded(&step.hunks)
            };
            Some(Leg { from, to: at, author: &step.author, hunks })
        })
    }

    /// The hunks of all steps between two revisions, as one change.
    pub(crate) fn hunks(&self, from: Rev, to: Rev) -> Vec<Hunk> {
        fn composed(legs: &[Leg]) -> Vec<Hunk> {
            match legs {
                [] => Vec::new(),
                [leg] => leg.hunks.to_vec(),
                _ => compose(&composed(&legs[..legs.len() / 2]), &composed(&legs[legs.len() / 2..])),
            }
        }
        composed(&self.legs(from, to).collect::<Vec<_>>())
    }

    /// The lines that one step, or one run of outside steps, removed in one place and added in another. They are listed
    /// as in [`Alignment::moves`].
    pub(crate) fn moves(&self, from: Rev, to: Rev) -> Vec<Hunk> {
        let Some(step) = self.step(from).filter(|step| step.author != Author::Outside) else {
            return self.alignment(from, to).moves.clone();
        };
        let (old, new) = (self.text(from), self.text(to));
        if !share_a_line(&old, &new, &step.hunks) {
            return Vec::new();
        }
        let alignment = self.alignment(from, to);
        if alignment.moves.is_empty() {
            return Vec::new();
        }
        // When two blocks change places, the one that the agent cut and pasted may be the one that the alignment keeps.
        let kept = kept_runs(Hunk::unsure(old.span(), new.span()), &alignment.hunks);
        let mut moves: Vec<Hunk> =
            alignment.moves.iter().chain(&kept).flat_map(|&run| rewritten(run, &step.hunks)).collect();
        moves.sort_unstable_by_key(|moved| moved.old);
        moves
    }

    /// A version with its tokens.
    pub(crate) fn parsed(&self, text: Arc<Text>) -> ParsedText {
        ParsedText { syntax: self.syntax(&text), text }
    }

    /// Whether the file came back to the same bytes with no line moved, so that lines that went and came back are
    /// the same lines.
    fn came_back(&self, from: Rev, to: Rev) -> bool {
        self.version(from) == self.version(to) && self.hunks(from, to).iter().all(|hunk| hunk.shift() == 0)
    }

    pub(crate) fn net(&self, from: Rev, to: Rev) -> Net {
        let (old, new) = (self.text(from), self.text(to));
        let mut hunks = self.hunks(from, to);
        hunks.retain_mut(|hunk| {
            // Trimming any other kind would make a guess of what the alignment left in doubt.
            if hunk.kind == Kind::Exact {
                let pairs = hunk.old.range().zip(hunk.new.range());
                let same = pairs.take_while(|&(i, j)| old.line(i) == new.line(j)).count();
                (hunk.old.start, hunk.new.start) = (hunk.old.start + same, hunk.new.start + same);
                let pairs = hunk.old.range().rev().zip(hunk.new.range().rev());
                let same = pairs.take_while(|&(i, j)| old.line(i) == new.line(j)).count();
                (hunk.old.end, hunk.new.end) = (hunk.old.end - same, hunk.new.end - same);
            }
            old.slice(hunk.old) != new.slice(hunk.new)
        });
        Net { old, new, hunks, authors: self.authors(from, to) }
    }

    /// Who made the steps that are still kept between two revisions.
    pub(crate) fn authors(&self, from: Rev, to: Rev) -> Vec<Author> {
        let mut authors = Vec::new();
        for leg in self.legs(from.max(self.oldest), to).filter(|leg| self.version(leg.from) != self.version(leg.to)) {
            if !authors.contains(leg.author) {
                authors.push(leg.author.clone());
            }
        }
        authors
    }

    /// Whether following lines from `rev` takes a diff.
    pub(crate) fn has_outside_step_since(&self, rev: Rev) -> bool {
        let since = self.steps.range(rev.0.saturating_sub(self.oldest.0) as usize..);
        since.rev().any(|step| step.author == Author::Outside)
    }

    /// The lines of `span` at `from` that are unchanged and have the same numbers now.
    pub(crate) fn unmoved(&self, from: Rev, span: Span) -> Vec<Span> {
        if !self.keeps(from) {
            return Vec::new();
        }
        let (mut pieces, mut next) = (vec![(span, 0)], Vec::new());
        for leg in self.legs(from, self.rev()) {
            for (piece, moved) in pieces.drain(..) {
                carry(&leg.hunks, piece, |kept, shift| next.push((kept, moved + shift)));
            }
            std::mem::swap(&mut pieces, &mut next);
            if pieces.is_empty() {
                break;
            }
        }
        let unmoved: Vec<Span> = pieces.into_iter().filter(|&(_, moved)| moved == 0).map(|(piece, _)| piece).collect();
        if unmoved != [span] && self.came_back(from, self.rev()) { vec![span] } else { unmoved }
    }
}

/// The parts of a run of paired lines that `hunks` both remove and add.
fn rewritten(run: Hunk, hunks: &[Hunk]) -> Vec<Hunk> {
    let sides = |side: fn(&Hunk) -> Span, span: Span| {
        let later = hunks[hunks.partition_point(|hunk| side(hunk).end <= span.start)..].iter();
        later.filter(|hunk| hunk.kind != Kind::Reformatted).map(side).take_while(move |lines| lines.start < span.end)
    };
    if run.kind == Kind::Reformatted {
        let is_covered = |side, span| sides(side, span).any(|lines| lines.covers(span));
        let is_rewritten = is_covered(|hunk| hunk.old, run.old) && is_covered(|hunk| hunk.new, run.new);
        return if is_rewritten { vec![run] } else { Vec::new() };
    }
    let shift = run.shift();
    let removed = sides(|hunk| hunk.old, run.old).map(|lines| lines.clamp_to(run.old).shifted(shift));
    let added = removed.flat_map(|span| sides(|hunk| hunk.new, span).map(move |lines| lines.clamp_to(span)));
    added.filter(|new| !new.is_empty()).map(|new| Hunk { old: new.shifted(-shift), new, kind: Kind::Exact }).collect()
}

/// Where a point has gone, and how.
#[derive(Clone, Copy)]
pub(crate) struct Traced {
    /// Its column is as it was unless its line was reformatted.
    pub point: Point,
    pub was_reformatted: bool,
    /// Its line changed places with others.
    pub has_moved: bool,
}

/// Follows points for one request, and rebuilds and parses each version at most once for it.
pub(crate) struct Follower<'a> {
    history: &'a History,
    parsed: RefCell<HashMap<Rev, ParsedText>>,
    moves: RefCell<HashMap<(Rev, Rev), Vec<Hunk>>>,
}

impl<'a> Follower<'a> {
    pub fn new(history: &'a History) -> Self {
        Self { history, parsed: RefCell::default(), moves: RefCell::default() }
    }

    pub fn parsed(&self, rev: Rev) -> ParsedText {
        self.parsed.borrow_mut().entry(rev).or_insert_with(|| self.history.parsed(self.history.text(rev))).clone()
    }

    /// Where one end of a line is at `to`.
    pub fn follow(&self, from: Rev, to: Rev, line: usize, edge: Edge) -> Option<Point> {
        self.trace(from, to, Point::edge_of(line, edge), edge).map(|traced| traced.point)
    }

    /// Where a point is at `to`, unless its line changed in more than its formatting and its place.
    pub fn trace(&self, from: Rev, to: Rev, point: Point, edge: Edge) -> Option<Traced> {
        let start = Traced { point, was_reformatted: false, has_moved: false };
        let (history, mut at, mut traced) = (self.history, from, start);
        while let Some(leg) = history.legs(at, to).next() {
            if let Some(next) = self.cross(&leg, traced, edge) {
                (at, traced) = (leg.to, next);
            } else if let Some((rev, line)) = history.comeback(at, to, traced.point.line) {
                (at, traced.point.line) = (rev, line);
            } else {
                return history.came_back(from, to).then_some(start);
            }
        }
        Some(traced)
    }

    fn cross(&self, leg: &Leg, mut traced: Traced, edge: Edge) -> Option<Traced> {
        let line = traced.point.line;
        let block = match fate(&leg.hunks, line) {
            Fate::Kept(line) => return Some(Traced { point: Point { line, ..traced.point }, ..traced }),
            Fate::Within(hunk) if hunk.kind == Kind::Reformatted => hunk,
            Fate::Within(_) => {
                let mut known = self.moves.borrow_mut();
                let moves = known.entry((leg.from, leg.to)).or_insert_with(|| self.history.moves(leg.from, leg.to));
                traced.has_moved = true;
                *moves.get(moves.partition_point(|moved| moved.old.end <= line)).filter(|moved| moved.old.has(line))?
            }
        };
        if block.kind == Kind::Reformatted {
            traced.point = self.parsed(leg.from).follow(&self.parsed(leg.to), block, traced.point, edge)?;
            traced.was_reformatted = true;
        } else {
            traced.point.line = block.new.start + (line - block.old.start);
        }
        Some(traced)
    }
}
