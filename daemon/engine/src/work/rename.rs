//! Work that goes along with its file to another path.

use std::sync::Arc;

use super::weave::{Effect, Row};
use super::words::words;
use super::{Event, Loss, LossCause, Work};
use crate::Text;
use crate::revision::{Author, Rev};

impl Work {
    /// Takes over the work of a file that was removed by the revision `gone`, and has come here as `head`.
    pub(crate) fn moved(mut self, gone: Rev, head: Arc<Text>, event: Event) -> Self {
        self.forget_emptying(|loss| loss.rev == gone, event.parser);
        self.redate(|_| Rev::default());
        (self.found_at, self.commits) = (Some(event.rev), Vec::new());
        self.observe(&Author::Outside, head, event);
        self
    }

    /// For work that goes to another file, whose revisions have nothing to do with these.
    pub(super) fn redate(&mut self, new: impl Fn(Rev) -> Rev) {
        self.weave.changes.values_mut().for_each(|change| change.made = new(change.made));
        for loss in &mut self.losses {
            loss.rev = new(loss.rev);
            Arc::make_mut(&mut loss.before.runs).changes.values_mut().for_each(|change| change.made = new(change.made));
        }
    }

    /// Leaves what a move has left at the old path: the deletion of the base.
    pub(crate) fn leave_behind(&mut self) {
        self.losses.clear();
    }

    /// Whether the file that was moved over this one at `rev` was made from it, as by an editor's save or by
    /// `sort f > new; mv new f`. Then this work knows the authors better.
    pub(crate) fn is_rewritten_by(&self, moved: &Self, rev: Rev) -> bool {
        let weave = &self.weave;
        let is_agents_line = |row: &Row| {
            let is_agents = row.adder().is_some_and(|id| weave.maker(id).agent().is_some());
            is_agents && row.is_present() && words(weave.text(row)).next().is_some()
        };
        let is_edited_since = weave.changes.values().any(|change| change.made == rev && change.by.agent().is_some());
        let removals = weave.changes.values().filter(|change| change.effect == Effect::Deletes);
        let removals: Vec<_> = removals.map(|change| change.step).collect();
        let has_past = weave.changes.values().any(|change| change.made < rev && !removals.contains(&change.step))
            || self.losses_despite_move(rev).next().is_some()
            || !self.commits.is_empty();
        let is_draft = !moved.weave.base.version().is_text() && moved.weave.authors(&moved.weave.all()).len() == 1;
        weave.rows.iter().any(is_agents_line) || is_edited_since || (is_draft && has_past)
    }

    /// Takes over what was lost at the path to which it was moved at `rev`.
    pub(crate) fn keep_losses_of(&mut self, replaced: &Self, rev: Rev) {
        for loss in replaced.losses_despite_move(rev) {
            // The work that a correction went with is gone.
            let cause = if loss.cause == LossCause::Corrected { LossCause::Overwritten } else { loss.cause };
            self.losses.push(Loss { cause, ..loss.clone() });
        }
    }

    /// That a file was moved here at `rev`, where one had been removed, is no loss.
    fn losses_despite_move(&self, rev: Rev) -> impl Iterator<Item = &Loss> {
        let was_there = |loss: &Loss| loss.before.runs.rows.iter().any(|(row, _)| row.is_present());
        self.losses.iter().filter(move |loss| loss.rev != rev || was_there(loss))
    }
}
