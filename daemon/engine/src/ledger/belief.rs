//! The file as an agent believes it to be: the present text, with what it saw put back wherever others changed it.

use std::collections::BTreeSet;
use std::ops::Range;

use super::view::{Doubt, View};
use crate::align::{Hunk, Kind, project};
use crate::history::Rev;
use crate::text::{Builder, Ending};
use crate::{Lines, Span};

pub(crate) struct Belief<'a> {
    pub lines: Lines,
    /// From the believed lines to the present ones.
    pub hunks: Vec<Hunk>,
    /// The doubt behind each hunk.
    doubts: Vec<&'a Doubt>,
}

/// How many of the latest rounds of changes get a belief of their own.
const MAX_ROUNDS: usize = 4;

impl View {
    /// Between them these hold every text that each doubt remembers: first what the agent read, then what notices
    /// showed.
    pub fn beliefs<'a>(&'a self, head: &'a Lines) -> impl Iterator<Item = Belief<'a>> {
        let layers = self.doubts.iter().map(|doubt| doubt.was.len()).max().unwrap_or(0);
        (0..layers).map(move |layer| self.belief(head, |doubt| Some(doubt.layer(layer))))
    }

    /// The file as the agent had it just before each of the latest rounds of changes. A quote of several lines can
    /// run from the new text of one doubt into the old text of the next.
    pub fn recent_beliefs<'a>(&'a self, head: &'a Lines) -> impl Iterator<Item = Belief<'a>> {
        let rounds: BTreeSet<Rev> = self.doubts.iter().map(|doubt| doubt.since).collect();
        let rounds = rounds.into_iter().rev().take(if self.doubts.len() > 1 { MAX_ROUNDS } else { 0 });
        rounds.map(move |round| self.belief(head, |doubt| (doubt.since >= round).then(|| doubt.layer(usize::MAX))))
    }

    fn belief<'a>(&'a self, head: &Lines, was: impl Fn(&'a Doubt) -> Option<&'a str>) -> Belief<'a> {
        let mut builder = Builder::with_capacity(head.body().len(), head.len());
        let (mut hunks, mut doubts, mut at) = (Vec::new(), Vec::new(), 0);
        for doubt in &self.doubts {
            let Some(text) = was(doubt).filter(|&text| text != head.slice(doubt.hole)) else { continue };
            builder.copy(head, Span::new(at, doubt.hole.start));
            let start = builder.len();
            text.split_terminator('\n').for_each(|line| builder.push(line, Ending::Lf));
            let kind = if doubt.formatting { Kind::Reformatted } else { Kind::Unsure };
            hunks.push(Hunk { old: Span::new(start, builder.len()), new: doubt.hole, kind });
            doubts.push(doubt);
            at = doubt.hole.end;
        }
        builder.copy(head, Span::new(at, head.len()));
        Belief { lines: builder.finish(), hunks, doubts }
    }
}

impl<'a> Belief<'a> {
    /// The present lines that stand where some believed bytes did.
    pub fn place_of(&self, bytes: &Range<usize>) -> Span {
        project(&self.hunks, self.lines.span_of(bytes))
    }

    /// The doubts inside some believed lines.
    pub fn doubts_in(&self, span: Span) -> impl Iterator<Item = &'a Doubt> {
        let first = self.hunks.partition_point(|hunk| hunk.old.end <= span.start);
        let inside = (first..self.hunks.len()).take_while(move |&n| self.hunks[n].old.start < span.end);
        inside.map(|n| self.doubts[n])
    }
}
