//! Following lines from one revision to a later one.

use std::ops::Deref;
use std::sync::Arc;

use foldhash::HashMap;

use super::{Author, History, Rev};
use crate::align::{Alignment, Edge, Fate, Hunk, Kind, Point, Reflow, carry, compose, fate};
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

/// Follows points for one request, and lexes each version at most once for it.
pub(crate) struct Follower<'a> {
    history: &'a History,
    reflows: HashMap<(Rev, Rev), Lexed>,
}

/// The versions before and after a leg, and their tokens.
type Lexed = (Arc<Text>, Arc<Text>, Reflow);

impl<'a> Follower<'a> {
    pub fn new(history: &'a History) -> Self {
        Self { history, reflows: HashMap::default() }
    }

    /// Where one end of a line is at `to`. Its column is still that of [`Point::edge_of`] unless it was reformatted.
    pub fn follow(&mut self, from: Rev, to: Rev, line: usize, edge: Edge) -> Option<Point> {
        let (history, start) = (self.history, Point::edge_of(line, edge));
        let (mut at, mut point) = (from, start);
        while let Some(leg) = history.legs(at, to).next() {
            if let Some(next) = self.through(&leg, point, edge) {
                (at, point) = (leg.to, next);
            } else if let Some((rev, line)) = history.comeback(at, to, point.line) {
                (at, point) = (rev, Point { line, ..point });
            } else {
                return history.came_back(from, to).then_some(start);
            }
        }
        Some(point)
    }

    fn through(&mut self, leg: &Leg, point: Point, edge: Edge) -> Option<Point> {
        let history = self.history;
        match fate(&leg.hunks, point.line) {
            Fate::Kept(line) => Some(Point { line, ..point }),
            Fate::Within(hunk) if hunk.kind != Kind::Reformatted => None,
            Fate::Within(_) => {
                let (old, new, reflow) = self.reflows.entry((leg.from, leg.to)).or_insert_with(|| {
                    let (old, new) = (history.text(leg.from), history.text(leg.to));
                    let reflow = Reflow::new(&old, &new, history.language);
                    (old, new, reflow)
                });
                reflow.follow(old, new, &leg.hunks, point, edge)
            }
        }
    }
}
