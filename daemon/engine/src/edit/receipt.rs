//! Taking a committed plan into the history and the ledger, and showing the agent what it did.

use std::sync::Arc;

use super::plan::{Intent, Plan};
use crate::align::{align_quote, project};
use crate::history::Making;
use crate::ledger::{Seen, Standing};
use crate::show::{Clipping, Layout};
use crate::work::Sight;
use crate::{Budget, Excerpt, History, Hunk, Remark, SavedStep, Span, Text, Time, Version, Visit};

/// The lines shown on each side of a change.
const CONTEXT: usize = 2;
/// The lines at each end of a long hunk that are shown before any hunk's middle.
const EDGE: usize = 3;
/// The agent has just sent this text, so a receipt need not be long.
const MAX_BYTES: usize = 6 << 10;
const MAX_BYTES_OF_WHOLE_FILE: usize = 2 << 10;
const MAX_BYTES_OF_BRIEF_CHANGE: usize = 280;
/// For what a person, not the model, is shown.
const PREVIEW: Budget = Budget { bytes: 256 << 10, lines: 4000 };

/// What a write did to one file.
#[derive(Debug)]
pub struct Receipt {
    /// The new lines and their context.
    pub excerpt: Excerpt,
    /// The old lines.
    pub removed: Excerpt,
    /// How many lines came.
    pub lines_added: usize,
    /// How many went.
    pub lines_removed: usize,
    /// How the edit was taken.
    pub remarks: Vec<Remark>,
}

impl Plan {
    /// The version that the agent's own change starts from, and that change.
    fn own_change<'a>(&'a self, head: &'a Arc<Text>) -> (&'a Arc<Text>, &'a Self) {
        match &self.intent {
            Intent::Arrival(arrival) => (&arrival.1, &arrival.2),
            _ => (head, self),
        }
    }

    /// The step that it will make of a history, for a journal. `known` is the version that a replay will have reached.
    pub fn save_step(&self, history: &History, known: Option<Version>, time: Time) -> SavedStep {
        history.save_next_step(&self.text, &self.hunks, self.making(), known, time)
    }

    fn making(&self) -> Making<'_> {
        match &self.intent {
            Intent::Reapply(rework) => Making::Reapplied(rework),
            Intent::Whole(sight) => Making::Written(*sight),
            Intent::Undo(..) => Making::Undone,
            _ => Making::Written(Sight::Seen),
        }
    }

    /// The lines for a full receipt, in order of importance.
    fn new_lines(&self) -> Vec<Span> {
        let ends = self.hunks.iter().flat_map(|Hunk { new, .. }| {
            let edge = new.len().min(EDGE);
            [Span::sized(new.start, edge), Span::new(new.end - edge, new.end)]
        });
        ends.chain(self.hunks.iter().map(|hunk| hunk.new.widened(CONTEXT, self.text.len()))).collect()
    }

    /// The same for a brief one. A removal is shown by the lines beside it.
    fn ends_of_changes(&self) -> Vec<Span> {
        let places =
            self.hunks.iter().map(|Hunk { new, .. }| new.widened(usize::from(new.is_empty()), self.text.len()));
        let ends = places.filter(|place| !place.is_empty()).flat_map(|place| [place.start, place.end - 1]);
        let mut ends: Vec<Span> = ends.map(Span::line).collect();
        // One change can be many hunks, and its very last line matters more than those in between.
        if let Some(&last) = ends.last() {
            ends.insert(1, last);
        }
        ends
    }

    /// The receipt that shows these lines.
    fn receipt(&self, old: &Arc<Text>, mut excerpt: Excerpt, budget: &mut Budget) -> Receipt {
        let hunks = &self.hunks;
        let cuts = hunks.iter().filter(|hunk| hunk.new.is_empty() && self.text.version().is_text());
        excerpt.add_cuts(cuts.map(|hunk| (hunk.new.start, hunk.old.len())), budget);
        let gone: Vec<Span> = hunks.iter().map(|hunk| hunk.old).collect();
        // A line that an edit names and repeats has not changed.
        let lines = |hunk: &Hunk| {
            let before: Vec<&str> = hunk.old.range().map(|n| old.line(n)).collect();
            align_quote(&before, &hunk.new.range().map(|n| self.text.line(n)).collect::<Vec<_>>())
        };
        let net: Vec<Hunk> = hunks.iter().flat_map(lines).collect();
        Receipt {
            excerpt,
            removed: Excerpt::fit(old, &gone, Layout::BARE, &mut { PREVIEW }),
            lines_added: net.iter().map(|hunk| hunk.new.len()).sum(),
            lines_removed: net.iter().map(|hunk| hunk.old.len()).sum(),
            remarks: self.remarks.clone(),
        }
    }
}

impl Visit<'_> {
    /// The receipt that a plan would get, without ids.
    pub fn preview(&self, plan: &Plan, budget: &mut Budget) -> Receipt {
        let (old, plan) = plan.own_change(self.history.head());
        let layout = Layout { clipping: Clipping::Around(&plan.focus), ..Layout::BARE };
        plan.receipt(old, Excerpt::fit(&plan.text, &plan.new_lines(), layout, budget), budget)
    }

    /// Takes in a plan that has been committed.
    pub fn record(&mut self, plan: &Plan, time: Time, budget: &mut Budget) -> Receipt {
        let head = self.history.head().clone();
        if plan.text.version() != head.version() {
            let went_untold = !head.version().is_text() && self.ledger.has_news(self.history);
            self.ledger.view.keep_numbers(self.history, &plan.hunks);
            self.history.record(self.reader.name.clone(), time, plan.text.clone(), plan.hunks.clone(), plan.making());
            self.take_in(plan, &head);
            if went_untold {
                // No notice is left to say that the file went, and took the agent's work along.
                self.ledger.announce_untold_loss(self.history, &self.reader.name);
            }
        }
        let (old, own) = plan.own_change(&head);
        let (room, mut wanted) = match (plan.brief, &plan.intent) {
            (Some(changes), _) => (MAX_BYTES.min(changes * MAX_BYTES_OF_BRIEF_CHANGE), own.ends_of_changes()),
            (None, Intent::Whole(_)) => (MAX_BYTES_OF_WHOLE_FILE, own.new_lines()),
            (None, _) => (MAX_BYTES, own.new_lines()),
        };
        if let Intent::Reapply(rework) = &plan.intent {
            let conflicts = rework.skipped.iter().map(|skipped| project(&plan.hunks, skipped.place));
            wanted.splice(0..0, conflicts.map(|place| place.widened(1, plan.text.len())));
        }
        let room = if matches!(plan.intent, Intent::Reapply(_)) { MAX_BYTES } else { room };
        budget.share(room, |budget| own.receipt(old, self.show(&wanted, Standing::Told, &own.focus, budget), budget))
    }

    /// Refreshes the ledger for the last step of the history, which `plan` made from `old`.
    pub(super) fn take_in(&mut self, plan: &Plan, old: &Arc<Text>) {
        let (now, call, version) = (self.seen_now(Standing::Read), self.reader.now.call, plan.text.version());
        let ledger = &mut *self.ledger;
        if let Intent::Undo(write, outcome) = plan.intent {
            let write = &mut ledger.writes[write];
            (write.rev, write.outcome, write.since) = (now.rev, outcome, call);
        } else {
            ledger.add_write(call, now.rev);
        }
        if !old.version().is_text() || !version.is_text() {
            ledger.view.reset(now.rev, version);
        }
        if let Intent::Arrival(arrival) = &plan.intent {
            ledger.view.take_over(&arrival.0, now.rev);
            ledger.ids.inherit(&arrival.0.ids, now.rev, |_, _| Vec::new());
        }
        let ((_, own), view) = (plan.own_change(old), &mut ledger.view);
        if version.is_text() {
            view.absorb(&own.hunks, &own.known, now, version);
            own.typed.iter().for_each(|&lines| view.note_typed(lines));
        }
        if matches!(plan.intent, Intent::Whole(_)) {
            view.mark(plan.text.span(), Seen { labelled: false, ..now });
        }
    }
}
