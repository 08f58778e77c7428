//! Taking back the work of some agents, standing or lost.

use std::sync::Arc;

use super::rework::Outcome;
use super::select::Supports;
use super::trace::span_among;
use super::weave::{Changes, Maker, Row, Weave};
use super::{Event, Loss, LossCause, Work};
use crate::Text;
use crate::parser::Parser;
use crate::revision::Author;

impl Work {
    pub(super) fn revert(&mut self, agents: &[Arc<str>], event: Event) -> Outcome {
        let mut outcome = Outcome { by: self.discard_losses(agents, event.parser), skipped: Vec::new() };
        let (weave, present) = (&self.weave, self.weave.present());
        let (theirs, reverted) = (weave.changes_of(agents), weave.revertible(agents, &self.head, event.parser));
        for knot in weave.knots(&(&theirs - &reverted)) {
            // What rests on it is in it, or else is the nearest change in the block that it opens.
            let is_others = |&id: &_| !theirs.contains(&id) && *weave.maker(id) != Maker::Formatter;
            let (above, rest) = weave.rows.split_at(knot.rows.start);
            let mut others: Changes = rest[..knot.rows.len()].iter().flat_map(Row::marks).filter(is_others).collect();
            let beside = above.last().into_iter().chain(rest).chain(above.iter().rev());
            others.extend(beside.flat_map(Row::marks).find(is_others).filter(|_| others.is_empty()));
            outcome.skipped.extend(weave.skipped(&knot, span_among(&present, &knot), weave.authors(&others)));
        }
        let converts = weave.changes_where(|change| change.conversion().is_some());
        let loss = Loss::new(weave, reverted.clone(), LossCause::Reverted, event.rev, event.time);
        if loss.agents().next().is_some() {
            outcome.by.extend(loss.agents().cloned().map(Author::Agent));
            self.weave.take_back(&reverted);
            // Work that a person had already taken out of the file leaves nothing to tell of or to redo.
            if !self.weave.gives(&self.weave.all(), &self.head) || !reverted.is_disjoint(&converts) {
                self.add_loss(loss);
            }
        }
        outcome
    }

    /// Whose changes keep the move that some agents have made of this file from being taken back.
    pub(crate) fn resting_on_move(&self, agents: &[Arc<str>], parser: &Parser) -> Vec<Author> {
        let (weave, theirs) = (&self.weave, self.weave.changes_of(agents));
        let brought = &weave.brought() & &theirs;
        if brought.is_empty() || brought.is_subset(&weave.revertible(agents, &self.head, parser)) {
            return Vec::new();
        }
        weave.authors(&(&weave.changes_where(|change| change.by != Maker::Formatter) - &theirs))
    }

    /// Makes the agents' part of each loss a reverted one, which `reapply` leaves. Returns those that had any.
    fn discard_losses(&mut self, agents: &[Arc<str>], parser: &Parser) -> Vec<Author> {
        let mut by = Vec::new();
        for mut loss in std::mem::take(&mut self.losses) {
            let may_come_back = loss.is_accident() || loss.cause == LossCause::SetAside;
            if may_come_back && loss.agents().any(|name| agents.contains(name)) {
                let before = loss.before.unpack();
                let changes = &before.revertible(agents, &before.plain_head(), parser) & &loss.changes;
                let discarded = loss.split_off(&before, changes, LossCause::Reverted);
                by.extend(discarded.agents().cloned().map(Author::Agent));
                self.losses.push(discarded);
            }
            self.losses.push(loss);
        }
        self.losses.retain(|loss| !loss.is_empty());
        by
    }
}

impl Weave {
    /// The changes of some agents that nobody else's rest on, with what was only done to those.
    fn revertible(&self, agents: &[Arc<str>], head: &Text, parser: &Parser) -> Changes {
        let (supports, theirs) = (Supports::of(self), self.changes_of(agents));
        let adders: Changes = self.rows.iter().filter_map(Row::adder).collect();
        // Formatting stays or goes with the work under it, and so does a correction that only removes some of that.
        let is_passive =
            |id| *self.maker(id) == Maker::Formatter || (*self.maker(id) == Maker::Correction && !adders.contains(&id));
        let mut kept: Changes = self.all().into_iter().filter(|&id| !theirs.contains(&id) && !is_passive(id)).collect();
        loop {
            supports.close(&mut kept, |_| true);
            supports.extend(&mut kept, |id, kept| is_passive(id) && supports.origins(id).is_subset(kept));
            let needed = &(&self.needed_to_exist(&kept) | &self.check(&kept, head, parser)) - &kept;
            if needed.is_empty() {
                return &self.all() - &kept;
            }
            // One write may have opened a block in one place and closed it in another.
            kept.extend(self.changes_where(|change| needed.iter().any(|id| self.changes[id].step == change.step)));
        }
    }
}
