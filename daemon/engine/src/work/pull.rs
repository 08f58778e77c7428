//! Bringing in another version of the base, under the work.

use std::sync::Arc;

use super::carry::Source;
use super::commits::HeadMove;
use super::edit::Write;
use super::rebase::is_same_file;
use super::rework::{Incoming, Outcome};
use super::trace::span_among;
use super::weave::{Changes, Knot, Maker, Row, Weave};
use super::{Event, Loss, LossCause, Work};
use crate::merge::differences;
use crate::revision::{Author, Rev};
use crate::{Span, Text};

impl Work {
    pub(crate) fn set_aside_commit(&mut self, author: &Author, [before, after]: [Arc<Text>; 2], event: Event) {
        let mut commit = Weave::new(before);
        let when = commit.begin_step(Rev::default());
        commit.follow(&after, &Maker::of(author), when, event.parser);
        let mut loss = Loss::new(&commit, commit.all(), LossCause::SetAside, event.rev, event.time);
        loss.settle_superseded(&self.weave, &self.head, event.parser);
        self.add_loss(loss);
    }

    /// The incoming changes are carried into the weave, which keeps all that stands as it is. Whatever is in their way is
    /// set aside first.
    pub(super) fn pull(&mut self, Incoming { to, merged }: &Incoming, event: Event) -> Outcome {
        if let Some(merged) = merged.as_ref().filter(|_| !is_same_file(&self.weave.base, to)) {
            self.rebase(merged.clone(), &HeadMove::Other, event);
        }
        let mut incoming = Weave::new(self.weave.base.clone());
        let (base, when) = (self.weave.base.clone(), incoming.begin_step(event.rev));
        let hunks = differences(&base, to, event.parser).hunks.into_iter();
        let hunks = hunks.map(|hunk| (hunk, if hunk.is_real() { Maker::Head } else { Maker::Formatter }));
        incoming.replace(Write { old: &base, new: to, when }, hunks.collect());
        incoming.note_form(to, Maker::Head, when);
        let (all, before, mut aside) = (incoming.all(), self.weave.clone(), Changes::new());
        let source = Source::new(&incoming, &all);
        let landed = loop {
            let standing = before.without(&aside);
            self.weave = standing.clone();
            let when = self.weave.begin_step(event.rev);
            let mut carried = self.weave.carry(source, source.units(), when, event.parser);
            // Formatting that comes in gives way.
            carried.conflicts.retain(|(unit, _)| unit.changes.iter().any(|&id| *incoming.maker(id) == Maker::Head));
            if carried.conflicts.is_empty() || standing.changes.is_empty() {
                break carried.landed;
            }
            for (unit, place) in carried.conflicts {
                let replaced: Vec<usize> = incoming.rows[unit.rows].iter().filter_map(Row::base_line).collect();
                aside.extend(standing.in_the_way(&replaced, place));
            }
        };
        self.weave.take(&landed.into_iter().flat_map(|(_, copies)| copies).collect());
        self.head = Arc::new(self.weave.plain_head());
        self.rebase(to.clone(), &HeadMove::Other, event);

        let (present, units) = (before.present(), Source::new(&before, &aside).units());
        let skipped =
            units.iter().flat_map(|unit| before.skipped(unit, span_among(&present, unit), Vec::new())).collect();
        self.add_loss(Loss::new(&before, aside, LossCause::SetAside, event.rev, event.time));
        Outcome { by: Vec::new(), skipped }
    }
}

impl Weave {
    /// The changes to these lines of the base, or else those at this place of the file, or else all.
    fn in_the_way(&self, base_lines: &[usize], place: Span) -> Changes {
        let (all, present) = (self.all(), self.present());
        let changes_lines = |unit: &Knot| {
            self.rows[unit.rows.clone()].iter().filter_map(Row::base_line).any(|line| base_lines.contains(&line))
        };
        let is_at_place = |unit: &Knot| place.touches(span_among(&present, unit));
        let tests: [&dyn Fn(&Knot) -> bool; 2] = [&changes_lines, &is_at_place];
        let found = tests.map(|test| {
            Source::new(self, &all).units().into_iter().filter(test).flat_map(|unit| unit.changes).collect()
        });
        found.into_iter().find(|some: &Changes| !some.is_empty()).unwrap_or(all)
    }
}
