//! What one agent has been shown of one file.

mod advance;
mod awareness;
mod belief;
mod ids;
mod last_seen;
mod losses;
mod marking;
mod saved;
mod seen;
mod view;

use std::sync::Arc;

pub(crate) use awareness::Awareness;
pub(crate) use belief::Belief;
pub(crate) use ids::{Ids, Origin};
pub use last_seen::LastSeen;
pub use losses::LossNotice;
pub use saved::{SavedLedger, SavedLedger1};
pub(crate) use seen::{Recall, Unseen};
pub(crate) use view::{Seen, ShortAnswer, Standing, UnreadChange, View};

use crate::Generation;
use crate::history::{History, Rev};

/// The most writes to one file that an agent can undo.
const MAX_WRITES: usize = 256;
/// A ledger keeps as many runs of ids as its file has lines, within these bounds.
const ID_RUNS: (usize, usize) = (768, 8192);
/// The most runs that it keeps only so that they are not issued again.
const MAX_SPENT_ID_RUNS: usize = 128;
/// A run this long came from a read, and is the last to go.
const LONG_RUN: usize = 16;

/// One of an agent's calls, counted from 1.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Call(pub u32);

/// When an agent was shown something. The default is before any context.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Moment {
    /// The call that showed it.
    pub call: Call,
    /// How many KiB the agent had been sent before.
    pub served: u32,
}

/// The agent behind a request.
#[derive(Clone, Debug)]
pub struct Reader {
    /// Its name.
    pub name: Arc<str>,
    /// This call.
    pub now: Moment,
    /// What earlier calls showed has been forgotten. At least 1.
    pub context_from: Call,
    /// Short answers rely only on what was shown after this many KiB. Nothing for an anonymous agent, which gets none.
    pub dedup_from: Option<u32>,
    /// The generation of the ids that it is issued.
    pub generation: Generation,
}

impl Reader {
    pub(crate) fn holds(&self, moment: Moment) -> bool {
        moment.call >= self.context_from
    }

    /// Whether it surely holds it, given that harnesses drop old results without saying so.
    pub(crate) fn recalls(&self, moment: Moment) -> bool {
        self.holds(moment) && self.dedup_from.is_some_and(|from| moment.served >= from)
    }
}

/// How an agent's copy of a file stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    /// Nothing of it is in context.
    Unread,
    /// What is in context is current.
    Fresh,
    /// It changed in a way that the agent has not been shown.
    Stale,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Outcome {
    Stands,
    Undone,
}

/// One of the agent's own writes.
#[derive(Clone, Copy, Debug)]
pub(crate) struct OwnWrite {
    pub call: Call,
    /// The revision that it made, or that undoing it made.
    pub rev: Rev,
    pub outcome: Outcome,
    /// The call at which it last changed its outcome.
    pub since: Call,
}

/// One agent's record of one file.
#[derive(Clone, Debug)]
pub struct Ledger {
    pub(crate) view: View,
    pub(crate) ids: Ids,
    pub(crate) writes: Vec<OwnWrite>,
    /// The revision at which the harness last asked how the file stood.
    pub(crate) checked: Option<Rev>,
    /// What it would be if the refusal of the last dry run counted as shown. It lasts until the next real visit.
    pub(crate) after_dry_refusal: Option<Box<Self>>,
}

/// A ledger as it was before a reply, in case the reply cannot be delivered.
pub struct Checkpoint(View);

impl Ledger {
    /// A ledger with nothing in it.
    pub fn new(history: &mut History) -> Self {
        let view = View::blank(history.pin(), history.head().version());
        Self { view, ids: Ids::default(), writes: Vec::new(), checked: None, after_dry_refusal: None }
    }

    /// Whether the agent has ever been shown the file, or written it.
    pub fn is_acquainted(&self) -> bool {
        self.view.last_shown.is_some()
    }

    /// Whether the agent has yet to be told that the file changed.
    pub fn has_news(&self, history: &History) -> bool {
        let told = self.view.told_gone.unwrap_or(self.view.version);
        let unsaid = self.view.pending.as_ref().is_some_and(|pending| !pending.announced);
        self.is_acquainted() && (unsaid || told != history.head().version())
    }

    /// Whether a notice left out lines that are still to come.
    pub fn is_owed_lines(&self) -> bool {
        self.view.pending.is_some()
    }

    /// Marks the present version as the one that the harness's own tool is about to change.
    pub fn mark_checked(&mut self, history: &mut History) {
        self.checked = Some(history.pin());
    }

    /// Takes what some calls showed out of the agent's context, and says whether they showed anything here. Its ids
    /// still resolve.
    pub fn forget(&mut self, lost: impl Fn(Call) -> bool) -> bool {
        self.after_dry_refusal = None;
        let any = std::cell::Cell::new(false);
        let after = |moment: Moment| {
            any.set(any.get() || lost(moment.call));
            if lost(moment.call) { Moment::default() } else { moment }
        };
        let view = &mut self.view;
        view.seen.map_values(|seen| Seen { moment: after(seen.moment), ..seen });
        view.last_shown = view.last_shown.map(after);
        for change in &mut view.unread {
            // Not every call that showed its lines is known, only that none came after `near`.
            let first = change.held.map_or(change.near, |(first, _)| first);
            if (first.call.0..=change.near.call.0).any(|call| lost(Call(call))) {
                change.held = change.held.map(|(_, rev)| (Moment::default(), rev));
                any.set(true);
            }
            change.near = after(change.near);
        }
        any.get()
    }

    /// Drops what may be out of date because later replies went unrecorded.
    pub fn distrust(&mut self) {
        self.forget(|_| true);
        self.view.numbers = Default::default();
        self.writes.clear();
    }

    /// Remembers what the agent has been shown so far.
    pub fn checkpoint(&self) -> Checkpoint {
        Checkpoint(self.view.clone())
    }

    /// Takes back a reply that never arrived. If the agent has had another since, its lines are only forgotten.
    pub fn roll_back(&mut self, checkpoint: Checkpoint, call: Call) {
        if self.view.visited == call {
            self.view = checkpoint.0;
        } else {
            self.forget(|shown_by| shown_by == call);
            self.tell_losses_again(checkpoint.0.losses_told);
        }
    }

    /// A copy for an agent that inherits this one's context, though not its writes.
    pub fn forked(&self) -> Self {
        let view = View { losses_told: Rev::default(), ..self.view.clone() };
        Self { view, ids: self.ids.clone(), writes: Vec::new(), checked: None, after_dry_refusal: None }
    }

    /// Whether [`Ledger::shed_ids`] is due.
    pub fn has_too_many_ids(&self, history: &History) -> bool {
        let (all, spent) = (self.ids.runs.len(), self.ids.runs.iter().filter(|run| !run.is_usable(history)));
        all > most_id_runs(history) || (all > MAX_SPENT_ID_RUNS && spent.count() > MAX_SPENT_ID_RUNS)
    }

    /// Drops the ids that no longer name a line, and then the oldest. The agent's generation must have risen first,
    /// or they could be issued again.
    pub fn shed_ids(&mut self, history: &History) {
        let runs = &mut self.ids.runs;
        runs.retain(|run| run.is_usable(history));
        let keep = most_id_runs(history) * 3 / 4;
        let mut excess = runs.len().saturating_sub(keep);
        // The newest stay whatever their length, since an edit may be on its way with them.
        let mut older = runs.len().saturating_sub(keep * 2 / 3);
        runs.retain(|run| {
            let goes = excess > 0 && older > 0 && run.span.len() < LONG_RUN;
            (excess, older) = (excess - usize::from(goes), older.saturating_sub(1));
            !goes
        });
        runs.drain(..excess);
        runs.shrink_to_fit();
    }

    /// The agent's last call that touched the file.
    pub fn last_visit(&self) -> Call {
        self.view.visited
    }

    pub(crate) fn add_write(&mut self, call: Call, rev: Rev) {
        if self.writes.len() == MAX_WRITES {
            self.writes.remove(0);
        }
        self.writes.push(OwnWrite { call, rev, outcome: Outcome::Stands, since: call });
    }

    /// Roughly the memory that it takes.
    pub fn weight(&self) -> usize {
        size_of::<Self>()
            + self.view.weight()
            + self.ids.weight()
            + self.writes.capacity() * size_of::<OwnWrite>()
            + self.after_dry_refusal.as_ref().map_or(0, |ledger| ledger.weight())
    }
}

fn most_id_runs(history: &History) -> usize {
    history.head().len().clamp(ID_RUNS.0, ID_RUNS.1)
}
