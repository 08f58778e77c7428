//! Finds a place again inside a block that was reformatted.

use std::ops::Range;
use std::sync::Arc;

use super::Hunk;
use crate::syntax::{Syntax, Token};
use crate::text::is_blank;
use crate::{Lines, Span, Text};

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

/// A version with its tokens.
#[derive(Clone)]
pub(crate) struct ParsedText {
    pub text: Arc<Text>,
    pub syntax: Arc<Syntax>,
}

impl ParsedText {
    pub fn tokens(&self) -> &[Token] {
        &self.syntax.tokens.all
    }

    /// The indices of the tokens that some bytes hold, in whole or in part.
    pub fn tokens_in(&self, bytes: &Range<usize>) -> Range<usize> {
        let first = self.tokens().partition_point(|token| token.bytes().end <= bytes.start);
        first..self.tokens().partition_point(|token| token.bytes().start < bytes.end).max(first)
    }

    /// Where a point is in `new`, given the block in which its line was reformatted. A point between tokens goes to the
    /// nearest one on its line that lies inwards.
    pub fn follow(&self, new: &Self, block: Hunk, point: Point, edge: Edge) -> Option<Point> {
        let (ours, theirs) = (&self.syntax.tokens, &new.syntax.tokens);
        let (before, after) = (ours.on(block.old), theirs.on(block.new));
        if before.len() != after.len() {
            return None;
        }
        let offset = point.offset(&self.text);
        let index = match edge {
            Edge::Start => ours.all.partition_point(|token| token.bytes().end <= offset),
            Edge::End => ours.all.partition_point(|token| token.bytes().start < offset).wrapping_sub(1),
        };
        if !ours.on(Span::line(point.line)).contains(&index) {
            let is_punctuation = !is_blank(self.text.line(point.line));
            return is_punctuation.then(|| self.follow_punctuation(new, block, offset, edge)).flatten();
        }
        let (token, partner) = (ours.all[index], theirs.all[after.start + index - before.start]);
        let (from, to) = (token.bytes(), partner.bytes());
        let offset = match edge {
            _ if token.bare != partner.bare => return None,
            Edge::Start if offset <= from.start => to.start,
            Edge::End if offset >= from.end => to.end,
            _ => self.offset_in(token, new, partner, offset - from.start)?,
        };
        Some(Point::at(&new.text, offset))
    }

    /// The same for a point with nothing but optional punctuation inwards of it on its line. It stays between the same
    /// two tokens, and beside the same marks as far as they are still there.
    fn follow_punctuation(&self, new: &Self, block: Hunk, offset: usize, edge: Edge) -> Option<Point> {
        let passed = self.tokens_in(&(offset..offset)).start.checked_sub(self.syntax.tokens.on(block.old).start)?;
        let (own, gap) = (self.gap(block.old, passed)?, new.gap(block.new, passed)?);
        let body = new.text.body();
        let mut after_marks = gap.start;
        for mark in self.text.body().get(own.start..offset)?.chars().filter(|c| !c.is_whitespace()) {
            after_marks += body[after_marks..gap.end].find(mark).map_or(0, |at| at + mark.len_utf8());
        }
        let offset = match edge {
            Edge::End => after_marks,
            Edge::Start => {
                let next = self.text.body()[offset..].trim_start().chars().next()?;
                body[after_marks..gap.end].find(next).map_or(gap.end, |at| after_marks + at)
            }
        };
        Some(Point::at(&new.text, offset.min(body.len().checked_sub(1)?)))
    }

    /// The bytes of some lines that lie after the first `passed` of their tokens, and before the next.
    fn gap(&self, lines: Span, passed: usize) -> Option<Range<usize>> {
        let (above, below) = self.tokens()[self.syntax.tokens.on(lines)].split_at_checked(passed)?;
        let all = self.text.bytes_of(lines);
        Some(
            above.last().map_or(all.start, |token| token.bytes().end)
                ..below.first().map_or(all.end, |token| token.bytes().start),
        )
    }

    /// The offset in `new` for a place `inside` a token that is spelt there as `partner`. Nothing before that place, or
    /// nothing after it, may differ but for the kind of quotes.
    pub fn offset_in(&self, token: Token, new: &Self, partner: Token, inside: usize) -> Option<usize> {
        let spelling = |parsed: &Self, token: Token| parsed.text.body()[token.bytes()].replace('\'', "\"");
        let (then, now) = (spelling(self, token), spelling(new, partner));
        let (before, after) = then.split_at_checked(inside)?;
        let inside = if now.starts_with(before) { inside } else { now.strip_suffix(after)?.len() };
        Some(partner.bytes().start + inside)
    }
}
