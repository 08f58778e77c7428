//! Bringing back an agent's work that others have overwritten.

use super::plan::{Intent, Plan};
use crate::align::project;
use crate::refusal::{Cause, Showing};
use crate::work::Order;
use crate::{Budget, Refusal, Remark, Time, Visit};

/// The most lines of one change that a remark repeats.
const MAX_QUOTED: usize = 4;

impl Visit<'_> {
    /// Plans to bring back all that can be. If nothing can, that is a refusal, unless the call has other files to bring back.
    pub fn plan_reapply(&mut self, has_others: bool, budget: &mut Budget) -> Result<Plan, Box<Refusal>> {
        let fault = match self.history.plan_rework(&Order::Redo(self.reader.name.clone()), Time::default()) {
            Some(Ok(rework)) if has_others || !rework.by.is_empty() => {
                let remarks = rework.skipped.iter().map(|skipped| Remark::NotRestored {
                    line: project(&rework.hunks, skipped.place).start,
                    text: skipped.lines.iter().take(MAX_QUOTED).cloned().collect(),
                    more: skipped.lines.len().saturating_sub(MAX_QUOTED),
                });
                let (remarks, text, hunks) = (remarks.collect(), rework.text.clone(), rework.hunks.clone());
                return Ok(Plan { remarks, ..Plan::new(text, hunks, Intent::Reapply(Box::new(rework))) });
            }
            Some(Ok(rework)) if !rework.skipped.is_empty() => {
                Cause::UndoConflict.showing(rework.skipped.iter().map(|skipped| skipped.place))
            }
            Some(Err(character)) => Cause::Unencodable(self.history.head().encoding().name(), character).into(),
            _ => Cause::NothingToRedo.into(),
        };
        Err(self.refuse(*fault, budget))
    }
}
