//! Finds a place again inside a block that was reformatted.

use super::{Fate, Hunk, Kind, fate};
use crate::syntax::{Language, Tokens};
use crate::{Lines, Span};

/// A place between two characters of a line.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Point {
    pub line: usize,
    /// In bytes.
    pub column: usize,
}

/// Which end of some text a [`Point`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Edge {
    Start,
    End,
}

impl Point {
    pub fn at(lines: &Lines, offset: usize) -> Self {
        let line = lines.line_at(offset);
        Self { line, column: offset - lines.offset(line) }
    }

    /// One end of a line, whatever its length.
    pub fn edge_of(line: usize, edge: Edge) -> Self {
        Self { line, column: if edge == Edge::Start { 0 } else { usize::MAX } }
    }

    pub fn offset(self, lines: &Lines) -> usize {
        lines.offset(self.line) + self.column.min(lines.line(self.line).len())
    }
}

/// The tokens of two versions.
pub(crate) struct Reflow {
    old: Tokens,
    new: Tokens,
}

impl Reflow {
    pub fn new(old: &Lines, new: &Lines, language: Language) -> Self {
        Self { old: Tokens::of(old, language), new: Tokens::of(new, language) }
    }

    /// Where a point of `old` is in `new`, unless its line changed in more than formatting.
    pub fn follow(&self, old: &Lines, new: &Lines, hunks: &[Hunk], point: Point, edge: Edge) -> Option<Point> {
        let hunk = match fate(hunks, point.line) {
            Fate::Kept(line) => return Some(Point { line, ..point }),
            Fate::Within(hunk) => hunk,
        };
        let (before, after) = (self.old.on(hunk.old), self.new.on(hunk.new));
        if hunk.kind != Kind::Reformatted || !self.old.keys(before.clone()).eq(self.new.keys(after.clone())) {
            return None;
        }
        let offset = point.offset(old);
        let mut on_line = self.old.on(Span::line(point.line));
        let index = match edge {
            Edge::Start => on_line.find(|&n| self.old.all[n].bytes().end > offset),
            Edge::End => on_line.rfind(|&n| self.old.all[n].bytes().start < offset),
        }?;
        let (from, to) = (self.old.all[index].bytes(), self.new.all[after.start + index - before.start].bytes());
        let offset = match edge {
            Edge::Start if offset <= from.start => to.start,
            Edge::End if offset >= from.end => to.end,
            _ if old.body()[from.clone()] == new.body()[to.clone()] => to.start + offset - from.start,
            _ => return None,
        };
        Some(Point::at(new, offset))
    }
}
