//! The file as an agent believes it to be: the present text, with what it saw put back wherever others changed it.

use std::collections::BTreeSet;
use std::ops::Range;

use super::view::{UnreadChange, View};
use crate::align::{Hunk, Kind, project};
use crate::history::Rev;
use crate::text::{Builder, Ending};
use crate::{Lines, Span};

pub(crate) struct Belief<'a> {
    pub lines: Lines,
    /// From the believed lines to the present ones.
    pub hunks: Vec<Hunk>,
    /// The unread change behind each hunk.
    unread: Vec<&'a UnreadChange>,
}

/// How many of the latest rounds of changes get a belief of their own.
const MAX_ROUNDS: usize = 4;

impl View {
    /// Between them these hold every text that each unread change remembers: first what the agent read, then what notices
    /// showed.
    pub fn beliefs<'a>(&'a self, head: &'a Lines) -> impl Iterator<Item = Belief<'a>> {
        let layers = self.unread.iter().map(|change| change.was.len()).max().unwrap_or(0);
        (0..layers).map(move |layer| self.belief(head, |change| Some(change.layer(layer))))
    }

    /// The file as the agent had it just before each of the latest rounds of changes. A quote of several lines can
    /// run from the new text of one unread change into the old text of the next.
    pub fn recent_beliefs<'a>(&'a self, head: &'a Lines) -> impl Iterator<Item = Belief<'a>> {
        let rounds: BTreeSet<Rev> = self.unread.iter().map(|change| change.since).collect();
        let rounds = rounds.into_iter().rev().take(if self.unread.len() > 1 { MAX_ROUNDS } else { 0 });
        rounds.map(move |round| self.belief(head, |change| (change.since >= round).then(|| change.layer(usize::MAX))))
    }

    fn belief<'a>(&'a self, head: &Lines, was: impl Fn(&'a UnreadChange) -> Option<&'a str>) -> Belief<'a> {
        let mut builder = Builder::with_capacity(head.body().len(), head.len());
        let (mut hunks, mut unread, mut at) = (Vec::new(), Vec::new(), 0);
        for change in &self.unread {
            let Some(text) = was(change).filter(|&text| text != head.slice(change.hole)) else { continue };
            builder.copy(head, Span::new(at, change.hole.start));
            let start = builder.len();
            text.split_terminator('\n').for_each(|line| builder.push(line, Ending::Lf));
            let kind = if change.formatting { Kind::Reformatted } else { Kind::Unsure };
            hunks.push(Hunk { old: Span::new(start, builder.len()), new: change.hole, kind });
            unread.push(change);
            at = change.hole.end;
        }
        builder.copy(head, Span::new(at, head.len()));
        Belief { lines: builder.finish(), hunks, unread }
    }
}

impl<'a> Belief<'a> {
    /// The present lines that stand where some believed bytes did.
    pub fn place_of(&self, bytes: &Range<usize>) -> Span {
        project(&self.hunks, self.lines.span_of(bytes))
    }

    /// The unread changes inside some believed lines.
    pub fn unread_in(&self, span: Span) -> impl Iterator<Item = &'a UnreadChange> {
        let first = self.hunks.partition_point(|hunk| hunk.old.end <= span.start);
        let inside = (first..self.hunks.len()).take_while(move |&n| self.hunks[n].old.start < span.end);
        inside.map(|n| self.unread[n])
    }
}
