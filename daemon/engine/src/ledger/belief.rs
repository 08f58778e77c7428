//! The file as an agent believes it to be: the present text, with what it saw put back wherever others changed it.

use super::view::{Doubt, View};
use crate::align::{Hunk, Kind};
use crate::text::{Builder, Ending};
use crate::{Lines, Span};

pub(crate) struct Belief<'a> {
    pub lines: Lines,
    /// From the believed lines to the present ones.
    pub hunks: Vec<Hunk>,
    /// The doubt behind each hunk.
    doubts: Vec<&'a Doubt>,
}

impl View {
    /// One belief for what the agent read, and one more for each round of notices since.
    pub fn beliefs<'a>(&'a self, head: &'a Lines) -> impl Iterator<Item = Belief<'a>> {
        let layers = self.doubts.iter().map(|doubt| doubt.was.len()).max().unwrap_or(0);
        (0..layers).map(move |layer| {
            let mut builder = Builder::with_capacity(head.body().len(), head.len());
            let (mut hunks, mut doubts, mut at) = (Vec::new(), Vec::new(), 0);
            for doubt in self.doubts.iter().filter(|doubt| doubt.layer(layer) != head.slice(doubt.hole)) {
                builder.copy(head, Span::new(at, doubt.hole.start));
                let start = builder.len();
                doubt.layer(layer).split_terminator('\n').for_each(|line| builder.push(line, Ending::Lf));
                let kind = if doubt.formatting { Kind::Reformatted } else { Kind::Unsure };
                hunks.push(Hunk { old: Span::new(start, builder.len()), new: doubt.hole, kind });
                doubts.push(doubt);
                at = doubt.hole.end;
            }
            builder.copy(head, Span::new(at, head.len()));
            Belief { lines: builder.finish(), hunks, doubts }
        })
    }
}

impl<'a> Belief<'a> {
    /// The doubts inside some believed lines.
    pub fn doubts_in(&self, span: Span) -> impl Iterator<Item = &'a Doubt> {
        let first = self.hunks.partition_point(|hunk| hunk.old.end <= span.start);
        let inside = (first..self.hunks.len()).take_while(move |&n| self.hunks[n].old.start < span.end);
        inside.map(|n| self.doubts[n])
    }
}
