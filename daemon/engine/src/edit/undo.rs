//! Taking back an agent's own write, or making it again, around whatever others have done since.

use super::Located;
use super::plan::{Intent, Plan};
use super::take_back::take_back;
use crate::align::Hunk;
use crate::ledger::Outcome;
use crate::merge::{Conflict, Side};
use crate::refusal::{Cause, Showing};
use crate::{Budget, Call, Ledger, Refusal, Visit};

/// Which way to go.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// Take back the last write.
    Undo,
    /// Make again the write that was last undone.
    Redo,
}

impl Ledger {
    fn next_write(&self, direction: Direction) -> Option<usize> {
        let wanted = if direction == Direction::Undo { Outcome::Stands } else { Outcome::Undone };
        let writes = self.writes.iter().enumerate().filter(|(_, write)| write.outcome == wanted);
        let latest =
            writes.max_by_key(|(_, write)| if direction == Direction::Undo { write.call } else { write.since });
        latest.map(|(index, _)| index)
    }

    /// The call that an undo or a redo of this file would act on.
    pub fn next_to(&self, direction: Direction) -> Option<Call> {
        self.next_write(direction).map(|index| self.writes[index].call)
    }

    /// The calls that wrote the file, each with the call that undid it, if one has.
    pub fn writes(&self) -> impl Iterator<Item = (Call, Option<Call>)> {
        self.writes.iter().map(|write| (write.call, Some(write.since).filter(|_| write.outcome == Outcome::Undone)))
    }

    /// The same for the write that was last made, undone or redone.
    pub fn last_write(&self) -> Option<(Call, Option<Call>)> {
        self.writes().zip(&self.writes).max_by_key(|(_, write)| write.rev).map(|(last, _)| last)
    }
}

impl Visit<'_> {
    /// Plans an undo or a redo.
    pub fn plan_undo(&mut self, direction: Direction, budget: &mut Budget) -> Result<Plan, Box<Refusal>> {
        self.try_undo(direction).map_err(|fault| self.refuse(*fault, budget))
    }

    fn try_undo(&self, direction: Direction) -> Located<Plan> {
        let (history, head) = (&*self.history, self.history.head());
        let nothing = if direction == Direction::Undo { Cause::NothingToUndo } else { Cause::NothingToRedo };
        let index = self.ledger.next_write(direction).ok_or(nothing)?;
        let made = self.ledger.writes[index].rev;
        if !history.keeps(made.previous()) {
            return Err(Cause::UndoExpired.into());
        }
        let intent = Intent::Undo(index, if direction == Direction::Undo { Outcome::Undone } else { Outcome::Stands });
        // A redo takes back the step of the undo.
        let (before, since) = (history.text(made.previous()), history.net(made, history.rev()));
        let back: Vec<Hunk> = history.hunks(made.previous(), made).into_iter().map(Hunk::inverse).collect();
        if since.old.version() == head.version() {
            return Ok(Plan::new(before, back, intent));
        }
        if [&since.old, &before, head].iter().any(|text| !text.version().is_text() || !text.round_trips()) {
            return Err(Cause::UndoConflict.showing(since.hunks.iter().map(|hunk| hunk.new)));
        }
        let replacements = take_back(history, &since.old, Side { text: &before, hunks: &back }, &since.hunks)
            .map_err(|Conflict(places)| Cause::UndoConflict.showing(places))?;
        let plan = self.splice(replacements)?;
        Ok(Plan::new(plan.text, plan.hunks, intent))
    }
}
