//! Edits to a file that changed while the agent's ledger for it was gone.
//!
//! Quoted text can match what the agent never saw: `limit = 10` is found in `limit = 1000`. A ledger would know that the
//! line had changed. Without one, every line that the edit touches must have been shown again.

use super::Plan;
use crate::refusal::{Cause, Showing};
use crate::{Budget, Refusal, Span, Visit};

/// A file up to this size is shown whole, so that it is refused only once.
const SMALL_FILE: usize = 4 << 10;

impl Visit<'_> {
    /// Refuses a plan, with the current text, if it touches lines that the present ledger has not shown.
    pub fn require_shown(&mut self, plan: &Plan, budget: &mut Budget) -> Result<(), Box<Refusal>> {
        let unshown = self.unshown_in(plan);
        if unshown.is_empty() {
            return Ok(());
        }
        let head = self.history.head();
        let whole = (head.body().len() <= SMALL_FILE).then(|| head.span());
        let mut refusal = self.refuse(*Cause::NotFollowed.showing(unshown.into_iter().chain(whole)), budget);
        refusal.must_read = self.unshown_in(plan).into_iter().reduce(Span::hull);
        Err(refusal)
    }

    fn unshown_in(&self, plan: &Plan) -> Vec<Span> {
        let total = self.history.head().len();
        let touched = plan.hunks.iter().map(|hunk| hunk.old.widened(usize::from(hunk.old.is_empty()), total));
        touched.flat_map(|span| self.ledger.view.not_surely_shown(span)).collect()
    }
}
