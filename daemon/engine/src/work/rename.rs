//! Work that goes along with its file to another path. There the committed lines that it brings are a change of their own.

use std::collections::BTreeSet;
use std::sync::Arc;

use foldhash::HashSet;

use super::rebase::is_same_file;
use super::weave::{Change, Changes, Effect, Maker, Row, Weave, When};
use super::words::words;
use super::{Event, Loss, LossCause, Work};
use crate::revision::{Author, Rev};
use crate::{Text, Version};

/// The work that a file had as it left its path.
pub struct MovedWork(Work);

impl MovedWork {
    /// Those that have a part in it.
    pub fn agents(&self) -> BTreeSet<Arc<str>> {
        self.0.agents()
    }

    /// Whether a text has at least half of its uncommitted lines, or else of all its lines without being HEAD's version.
    pub fn goes_on_in(&self, text: &Text) -> bool {
        let (weave, known) = (&self.0.weave, HashSet::from_iter(text.iter()));
        let has_half = |is_counted: &dyn Fn(&Row) -> bool| {
            let rows = weave.rows.iter().filter(|row| row.is_present() && is_counted(row));
            let lines = rows.map(|row| weave.text(row)).filter(|line| words(line).next().is_some());
            let (kept, gone): (Vec<_>, Vec<_>) = lines.partition(|line| known.contains(line));
            !kept.is_empty() && kept.len() >= gone.len()
        };
        has_half(&|row| weave.writer(row).is_some()) || (has_half(&|_| true) && !is_same_file(text, &weave.base))
    }

    /// Whether it is one author's new file, as a temporary one is.
    fn is_draft(&self) -> bool {
        let weave = &self.0.weave;
        !weave.base.version().is_text() && weave.brought().is_empty() && weave.authors(&weave.all()).len() == 1
    }

    /// The work at the new path, which holds `head` and has `replaced` so far. Nothing if that knows the authors better.
    /// What the revisions `along` did at the old path counts as a part of the move.
    pub(crate) fn arrive(&self, head: Arc<Text>, replaced: Option<&Work>, along: &[Rev], event: Event) -> Option<Work> {
        if replaced.is_some_and(|work| work.is_rewritten_by(self, event.rev)) {
            return None;
        }
        let mut work = self.0.clone();
        work.redate(|made| if along.contains(&made) { event.rev } else { Rev::default() });
        // A file that is moved again is still the work of whoever took it from its place in HEAD.
        let first_move = work.weave.brought().first().map(|id| work.weave.changes[id].clone());
        if first_move.is_some() {
            work.weave.take(&work.weave.arrival());
        }
        work.observe(&Author::Outside, head, event);
        let (by, rev) = first_move.map_or((Maker::Outside, event.rev), |change| (change.by, change.made));
        work.bring_base(by, When { rev, ..When::default() }, event);
        work.found_at = Some(event.rev);
        for loss in replaced.into_iter().flat_map(|work| work.losses_despite_move(event.rev)) {
            // The work that a correction went with is gone.
            let cause = if loss.cause == LossCause::Corrected { LossCause::Overwritten } else { loss.cause };
            work.losses.push(Loss { cause, ..loss.clone() });
        }
        work.losses.sort_by_key(|loss| loss.rev);
        Some(work)
    }
}

impl Work {
    /// As it was before the revision at which the file left, when that held `text`.
    pub(crate) fn before(&self, left: Rev, text: Arc<Text>, event: Event) -> MovedWork {
        let (later, losses): (Vec<Loss>, _) = self.losses.iter().cloned().partition(|loss| loss.rev >= left);
        let mut weave = later.first().map_or_else(|| self.weave.clone(), |loss| loss.before.unpack());
        weave.drop_changes(&weave.changes_where(|change| change.made >= left));
        let when = weave.begin_step(Rev::default());
        weave.follow(&text, &Maker::Outside, when, event.parser);
        MovedWork(Self { weave, losses, ..Self::new(text) })
    }

    /// Lets go of what has gone along. That leaves the deletion of the base, or what has been put in its place.
    pub(crate) fn leave_behind(&mut self, left: Rev, event: Event) {
        let weave = &mut self.weave;
        weave.drop_changes(&weave.changes_where(|change| change.made < left));
        for change in weave.changes.values_mut().filter(|change| change.by == Maker::Correction) {
            change.by = Maker::Outside;
        }
        let when = weave.begin_step(left);
        weave.follow(&self.head, &Maker::Outside, when, event.parser);
        self.losses.clear();
    }

    /// Makes the base a part of the file's creation, since HEAD has it only at the old path.
    pub(super) fn bring_base(&mut self, by: Maker, when: When, event: Event) {
        let weave = &mut self.weave;
        if !weave.base.version().is_text() {
            return;
        }
        // Only the lines of a base have an order to go back to.
        let reordering = weave.moves().first().map(|id| weave.changes[id].clone());
        weave.drop_changes(&weave.moves());
        let base = std::mem::replace(&mut weave.base, Arc::new(Text::placeholder(Version::ABSENT)));
        let brought = weave.issue(by.clone(), Effect::Brings, when);
        weave.issue(by, Effect::Creates, when);
        for row in &mut weave.rows {
            if let Some(line) = row.base_line() {
                row.line = Row::added(brought, &base, line).line;
            }
        }
        if let Some(Change { by, made, .. }) = reordering {
            let when = weave.begin_step(made);
            weave.follow(&self.head, &by, when, event.parser);
        }
        weave.tidy();
    }

    /// For a file that the last write has created from another: the lines that it shares with the base there are brought.
    pub(crate) fn note_origin(&mut self, origin: &Text, event: Event) {
        let weave = &mut self.weave;
        let is_new = !weave.base.version().is_text() && weave.changes.values().all(|change| change.made == event.rev);
        let Some(creation) = weave.last_change_of_life().filter(|_| is_new) else { return };
        let own = event.parser.align(origin, &self.head).hunks.into_iter().map(|hunk| (hunk.new, Effect::Edits));
        for (lines, effect) in [(self.head.span(), Effect::Brings)].into_iter().chain(own) {
            let id = weave.add_change(Change { effect, ..creation.clone() });
            weave.rows[lines.range()].iter_mut().for_each(|row| row.relabel(|_| id));
        }
        weave.tidy();
    }

    /// For work that goes to another file, whose revisions have nothing to do with these.
    pub(super) fn redate(&mut self, new: impl Fn(Rev) -> Rev) {
        self.weave.changes.values_mut().for_each(|change| change.made = new(change.made));
        for loss in &mut self.losses {
            loss.rev = new(loss.rev);
            Arc::make_mut(&mut loss.before.runs).changes.values_mut().for_each(|change| change.made = new(change.made));
        }
    }

    /// Whether the file that was moved over this one at `rev` was made from it, as by an editor's save or by
    /// `sort f > new; mv new f`.
    fn is_rewritten_by(&self, moved: &MovedWork, rev: Rev) -> bool {
        let weave = &self.weave;
        let is_agents_line = |row: &Row| {
            let is_agents = row.adder().is_some_and(|id| weave.maker(id).agent().is_some());
            is_agents && row.is_present() && words(weave.text(row)).next().is_some()
        };
        let is_edited_since = weave.changes.values().any(|change| change.made == rev && change.by.agent().is_some());
        let removals = weave.changes.values().filter(|change| change.effect == Effect::Deletes);
        let removals: Vec<_> = removals.map(|change| change.step).collect();
        let has_past = weave.changes.values().any(|change| change.made < rev && !removals.contains(&change.step))
            || !weave.brought().is_empty()
            || self.losses_despite_move(rev).next().is_some()
            || !self.commits.is_empty();
        weave.rows.iter().any(is_agents_line) || is_edited_since || (moved.is_draft() && has_past)
    }

    /// That a file was moved here at `rev`, where one had been removed, is no loss.
    fn losses_despite_move(&self, rev: Rev) -> impl Iterator<Item = &Loss> {
        let was_there = |loss: &Loss| loss.before.runs.rows.iter().any(|(row, _)| row.is_present());
        self.losses.iter().filter(move |loss| loss.rev != rev || was_there(loss))
    }
}

impl Weave {
    /// The changes that put a moved file here, as HEAD has it at its old path.
    fn arrival(&self) -> Changes {
        self.brought().into_iter().chain(self.last_of_life(&self.all())).collect()
    }

    /// A file that is back at its old path has its base again.
    pub fn come_home(&mut self, base: &Text) {
        if !self.brought().is_empty() && self.gives(&self.arrival(), base) {
            self.take(&self.arrival());
        }
    }
}
