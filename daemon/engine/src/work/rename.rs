//! Work that goes along with its file to another path.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::rebase::is_same_file;
use super::weave::{Maker, Row, Weave, When};
use super::words::{has_half_of, words};
use super::{Event, Loss, LossCause, Work};
use crate::revision::{Author, Rev, Time};
use crate::{Text, Version};

/// The work that a file had as it left its path.
#[derive(Debug)]
pub struct MovedWork(pub(crate) Work);

/// A file that is gone from its path, and may be at another.
pub struct Vanished {
    /// The revision that first lacked it.
    pub rev: Rev,
    /// What it held.
    pub text: Arc<Text>,
    /// Since when.
    pub written: Time,
}

impl MovedWork {
    /// Those that have a part in it.
    pub fn agents(&self) -> BTreeSet<Arc<str>> {
        self.0.agents()
    }

    pub(crate) fn version(&self) -> Version {
        self.0.head.version()
    }

    /// Whether the file may have come to that path by a move that is not committed.
    pub fn may_have_come_by_move(&self) -> bool {
        self.0.is_created()
    }

    /// Whether a text has at least half of its uncommitted lines, or else resembles the file without being HEAD's version.
    pub fn goes_on_in(&self, text: &Text) -> bool {
        let weave = &self.0.weave;
        let uncommitted = weave.rows.iter().filter(|row| row.is_present() && weave.writer(row).is_some());
        has_half_of(text, uncommitted.map(|row| weave.text(row)))
            || (self.resembles(text) && !is_same_file(text, &weave.base))
    }

    /// Whether a text has at least half of the file's lines.
    pub fn resembles(&self, text: &Text) -> bool {
        has_half_of(text, self.0.head.iter())
    }

    /// Whether it is one author's new file, as a temporary one is.
    pub(crate) fn is_draft(&self) -> bool {
        let weave = &self.0.weave;
        !weave.base.version().is_text() && weave.brought().is_empty() && weave.authors(&weave.all()).len() == 1
    }

    /// The work at the new path, which holds `head` from `since` on and has `replaced` so far. What the revisions `along`
    /// did at the old path counts as a part of the move.
    pub(crate) fn arrive(
        &self,
        head: Arc<Text>,
        mut replaced: Option<Work>,
        since: Rev,
        along: &[Rev],
        event: Event,
    ) -> Work {
        let mut work = self.0.clone();
        work.redate(|made| if along.contains(&made) { event.rev } else { Rev::default() });
        let first_move = work.count_from_origin();
        work.observe(&Author::Outside, head, event);
        let (by, rev) = first_move.map_or((Maker::Outside, event.rev), |change| (change.by, change.made));
        work.bring_base(by, When { rev, ..When::default() }, event);
        work.found_at = Some(event.rev);
        if let Some(there) = &mut replaced
            && let Some(mut weave) = there.vacated_before(since)
        {
            there.excuse_arrival(since, &weave);
            weave.add_life(&work.weave);
            (work.weave, work.found_at) = (weave, there.found_at);
            work.losses
                .extend(there.losses.extract_if(.., |loss| loss.cause == LossCause::Corrected && loss.rev < since));
        }
        work.commits = replaced.as_ref().map(|there| there.commits.clone()).unwrap_or_default();
        for loss in replaced.iter().flat_map(|work| work.losses_despite_move(event.rev)) {
            // The work that a correction went with is gone.
            let cause = if loss.cause == LossCause::Corrected { LossCause::Overwritten } else { loss.cause };
            work.losses.push(Loss { cause, ..loss.clone() });
        }
        work.losses.sort_by_key(|loss| loss.rev);
        work
    }

    /// For a file that an agent's patch has just created by the move. The authors stay at the old path, where the move
    /// rests on them, so here all changes to the origin are the agent's.
    pub(crate) fn arrive_by_patch(&self, there: &mut Work, event: Event) {
        let is_new =
            !there.weave.base.version().is_text() && there.weave.changes.values().all(|it| it.made == event.rev);
        let creator = there.weave.last_change_of_life().filter(|_| is_new).map(|creation| creation.by);
        let Some(ref by @ Maker::Agent(ref agent)) = creator else { return };
        let mut work = Work { weave: self.0.weave.last_life(), ..Work::new(self.0.head.clone()) };
        work.count_from_origin();
        work.weave.changes.values_mut().for_each(|change| (change.by, change.made) = (by.clone(), event.rev));
        work.edit(agent, there.head.clone(), &event.parser.align(&self.0.head, &there.head).hunks, event.rev);
        work.bring_base(by.clone(), When { rev: event.rev, ..When::default() }, event);
        there.weave = work.weave;
    }
}

impl Work {
    /// By a write that nothing else explains.
    pub(crate) fn has_lost_agents_work_since(&self, rev: Rev) -> bool {
        let is_unexplained = |loss: &Loss| matches!(loss.cause, LossCause::Overwritten | LossCause::Corrected);
        self.losses_since(rev).any(|loss| is_unexplained(loss) && loss.agents().next().is_some())
    }

    /// Whether the head is neither an edit of a text with some words, nor a wipe of it.
    pub(crate) fn is_no_version_of(&self, text: &Text) -> bool {
        let is_other = || !has_half_of(&self.head, text.iter()) && !is_same_file(&self.head, &self.weave.base);
        words(text.body()).next().is_some() && (!self.head.version().is_text() || is_other())
    }

    fn weave_before(&self, left: Rev) -> Weave {
        let later = self.losses.iter().find(|loss| loss.rev >= left);
        let weave = later.map_or_else(|| self.weave.clone(), |loss| loss.before.unpack());
        weave.without(&weave.changes_where(|change| change.made >= left))
    }

    /// As it was before the revision at which the file left, when that held `text`.
    pub(crate) fn before(&self, left: Rev, text: Arc<Text>, event: Event) -> MovedWork {
        let mut weave = self.weave_before(left).last_life();
        let when = weave.begin_step(Rev::default());
        weave.follow(&text, &Maker::Outside, when, event.parser);
        let losses = self.losses.iter().filter(|loss| loss.rev < left).cloned().collect();
        MovedWork(Self { weave, losses, ..Self::new(text) })
    }

    /// Lets go of what has gone along. That leaves the earlier lives or the deletion of the base, and what has been put
    /// in its place.
    pub(crate) fn leave_behind(&mut self, left: Rev, event: Event) {
        let (past, weave) = (self.weave_before(left).without_last_life(), &mut self.weave);
        if past.changes.is_empty() {
            weave.drop_changes(&weave.changes_where(|change| change.made < left));
        } else {
            *weave = past;
        }
        for change in weave.changes.values_mut().filter(|it| it.by == Maker::Correction && it.made >= left) {
            change.by = Maker::Outside;
        }
        let when = weave.begin_step(left);
        weave.follow(&self.head, &Maker::Outside, when, event.parser);
        self.losses.clear();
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
    pub(crate) fn is_rewritten_by(&self, moved: &MovedWork, rev: Rev, was_absent: bool) -> bool {
        let weave = &self.weave;
        let is_agents_line = |row: &Row| {
            let is_agents = row.adder().is_some_and(|id| weave.maker(id).agent().is_some());
            is_agents && row.is_present() && words(weave.text(row)).next().is_some()
        };
        let is_edited_since = weave.changes.values().any(|change| change.made >= rev && change.by.agent().is_some());
        if was_absent && self.vacated_before(rev).is_some() {
            return is_edited_since;
        }
        let (removals, agents_removal) = (Vec::from_iter(weave.removal_steps()), weave.removal());
        let is_left = |id| agents_removal.is_some_and(|removal| weave.changes[id].step <= removal.step);
        let has_past =
            weave.changes.iter().any(|(id, it)| it.made < rev && !removals.contains(&it.step) && !is_left(id))
                || !weave.brought().iter().all(is_left)
                || self.losses_despite_move(rev).next().is_some()
                || (!self.commits.is_empty() && moved.agents().is_empty());
        weave.rows.iter().any(is_agents_line) || is_edited_since || (moved.is_draft() && has_past)
    }

    /// That a file was moved here at `rev`, where one had been removed, is no loss.
    fn losses_despite_move(&self, rev: Rev) -> impl Iterator<Item = &Loss> {
        let was_there = |loss: &Loss| loss.before.runs.rows.iter().any(|(row, _)| row.is_present());
        self.losses.iter().filter(move |loss| loss.rev != rev || was_there(loss))
    }
}
