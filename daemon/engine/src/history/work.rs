//! Keeping a file's work in step with its history.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;
use std::sync::Arc;

use super::History;
use crate::align::Hunk;
use crate::revision::{Author, Rev, Time};
use crate::text::{Fetch, is_blank};
use crate::work::{
    Authorship, Corrections, Event, Export, HeadMove, Loss, LossCause, MovedWork, Order, Origin, Rework, SavedWork,
    SavedWork2, Selection, Sight, Vanished, Work, Writer,
};
use crate::{Text, Version};

/// How an agent's step came about, which decides what it does to the work under it.
#[derive(Clone, Copy)]
pub(crate) enum Making<'a> {
    /// It wrote the lines.
    Written(Sight),
    /// It took back a write of its own.
    Undone,
    /// It brought back lost work.
    Reapplied(&'a Rework),
}

/// Work from the store.
pub enum StoredWork {
    /// As this release stores it.
    Whole(SavedWork),
    /// As release 0.2 did.
    Format2(SavedWork2),
    /// In a secret, with the file's version at HEAD.
    Secret(Authorship, Arc<Text>),
}

impl History {
    /// What is known of the changes since HEAD. It may hold no agent's.
    pub fn work(&self) -> Option<&Work> {
        self.work.as_deref()
    }

    /// The agents that have work here, standing or lost.
    pub fn agents_with_work(&self) -> BTreeSet<Arc<str>> {
        self.work().map(Work::agents).unwrap_or_default()
    }

    /// Whether this agent is one of them.
    pub fn has_work_of(&self, agent: &str) -> bool {
        self.work().is_some_and(|work| work.has_agent(agent))
    }

    fn event(&self, rev: Rev) -> Event<'_> {
        Event { rev, time: self.times().next().unwrap_or_default(), writer: Writer::Unknown, parser: &self.parser }
    }

    /// Runs a change of the work, which is let go if that leaves nothing in it.
    pub(super) fn change_work<T: Default>(&mut self, change: impl FnOnce(&mut Work, Event) -> T) -> T {
        let Some(mut work) = self.work.take() else { return T::default() };
        let result = change(&mut work, self.event(self.rev()));
        self.work = Some(work).filter(|work| !work.is_empty());
        // Changes and losses are dated by revision, so no later step may take the place of this one.
        self.pinned = true;
        result
    }

    /// Takes back stored work, and says whether it belongs to this head.
    pub fn load_work(&mut self, stored: StoredWork, fetch: &mut Fetch) -> bool {
        let head = self.head.clone();
        self.work = match stored {
            StoredWork::Whole(saved) => Work::load(saved, head, fetch),
            StoredWork::Format2(saved) => Work::from_format_2(saved, head, self.event(self.rev())),
            StoredWork::Secret(saved, committed) => Work::from_authorship(saved, head, committed),
        }
        .map(Box::new);
        self.pinned = true;
        self.work.is_some()
    }

    /// Follows the changes from here on, as an agent's first edit makes it do.
    pub fn begin_work(&mut self) {
        self.work.get_or_insert_with(|| Box::new(Work::new(self.head.clone())));
    }

    /// Counts the work from each base in turn, and returns for each the agents of whose work it holds some.
    pub fn rebase_work(&mut self, bases: Vec<(Arc<Text>, HeadMove)>) -> Vec<BTreeSet<Arc<str>>> {
        // Work that has just begun is there for the next step.
        let last = bases.last().filter(|_| self.work().is_some_and(Work::is_empty)).map(|(base, _)| base.clone());
        let committed = self.change_work(|work, event| work.rebase_through(bases, event));
        if let Some(base) = last.filter(|_| self.work.is_none()) {
            self.work = Some(Box::new(self.work_from(self.head.clone(), base)));
        }
        committed
    }

    fn work_from(&self, head: Arc<Text>, base: Arc<Text>) -> Work {
        let mut work = Work::new(head);
        work.rebase(base, &HeadMove::Other, self.event(self.rev()));
        work
    }

    /// For each line of the head, who wrote it, or nobody if it is committed. A file without work needs its `base`.
    pub fn blame(&self, base: Arc<Text>) -> Vec<Option<Author>> {
        self.work().map_or_else(|| self.work_from(self.head.clone(), base).blame(), Work::blame)
    }

    /// The base with the selected changes, checked by its result. The error is a character that its encoding cannot hold.
    pub fn export_work(&self, selection: &Selection) -> Option<Result<Export, char>> {
        Some(self.work()?.export(selection, &self.parser))
    }

    /// Remembers what an agent's next commit takes of this file, if anything.
    pub fn expect_commit(&mut self, agent: &Arc<str>, export: Option<&Export>) {
        self.work.iter_mut().for_each(|work| work.expect_commit(agent, export));
    }

    /// Drops the losses that are back, or have been written anew. The head must be newer than the last move of HEAD.
    pub fn settle_losses(&mut self) {
        if self.work().is_some_and(Work::may_come_back) {
            self.change_work(|work, event| {
                work.recognise_in_place(event);
                work.settle_losses(event.parser);
            });
        }
    }

    /// Says whether the head, which has no lines, is more than a stage of a save. Only then can a wipe take that away.
    pub fn set_emptying_meant(&mut self, is_meant: bool) {
        self.work.iter_mut().for_each(|work| work.is_emptying_meant = is_meant);
    }

    /// Names the cause of what the last step overwrote.
    pub fn explain_loss(&mut self, cause: LossCause) {
        self.change_work(|work, event| work.explain_loss(event.rev, cause));
    }

    /// Lets go of the losses of the agents that `is_over` picks, and of all the work if no agent then has any.
    pub fn release_work(&mut self, is_over: impl Fn(&str) -> bool) {
        self.change_work(|work, _| work.give_up_losses(is_over));
        let has_agents =
            |work: &Work| !work.losses().is_empty() || work.shares().iter().any(|share| share.by != Author::Outside);
        self.work.take_if(|work| !has_agents(work));
    }

    /// Gives up the older half of the losses, to save room.
    pub fn shed_losses(&mut self) {
        self.change_work(|work, _| work.shed_losses());
    }

    /// Gives up all work, so that the lines are nobody's.
    pub fn drop_work(&mut self) {
        self.work = None;
    }

    /// What an order would make of the file, if it has work. The error is a character that its encoding cannot hold.
    pub fn plan_rework(&self, order: &Order, time: Time) -> Option<Result<Rework, char>> {
        Some(self.work()?.rework(order, Event { time, ..self.event(self.rev().next()) }))
    }

    /// Whose changes keep the move that some agents have made of this file from being taken back.
    pub fn resting_on_move(&self, agents: &[Arc<str>]) -> Vec<Author> {
        self.work().map(|work| work.resting_on_move(agents, &self.parser)).unwrap_or_default()
    }

    /// Takes in a rework that has been written on a person's order. It may have been planned for another path.
    pub fn record_rework(&mut self, rework: &Rework, time: Time) {
        let before = self.rev();
        self.pinned = true;
        self.push_outside(rework.text.clone(), time);
        self.begin_work();
        self.change_work(|work, event| *work = rework.work_at(before, event.rev));
    }

    /// Keeps as a loss whatever the head lacks of what a commit did. `sides` is the file before and after that commit.
    pub fn set_aside_commit(&mut self, author: &Author, sides: [Arc<Text>; 2], time: Time) {
        self.begin_work();
        self.change_work(|work, event| work.set_aside_commit(author, sides, Event { time, ..event }));
    }

    /// Whether a redo would bring back any of what an agent has lost, ever or after a revision.
    pub fn can_redo(&self, agent: &Arc<str>, since: Option<Rev>) -> bool {
        self.work().is_some_and(|work| work.can_redo(agent, since, self.event(self.rev().next())))
    }

    /// Gives an agent the last step, if that was an outside one and `is_own` knows each line that it added.
    pub(crate) fn attribute_lines(&mut self, agent: Arc<str>, is_own: impl Fn(&str) -> bool) {
        if self.last_author() == Some(&Author::Outside) {
            let hunks = self.alignment(self.rev().previous(), self.rev()).hunks.clone();
            let accounts_for = |hunk: &Hunk| {
                !hunk.new.is_empty() && self.head.slice(hunk.new).lines().all(|line| is_blank(line) || is_own(line))
            };
            if hunks.iter().all(accounts_for) {
                self.attribute(agent);
            }
        }
    }

    /// Puts an agent's name on the last step, which its own tool made and which was taken for an outside one.
    pub(crate) fn attribute(&mut self, agent: Arc<str>) {
        let rev = self.rev();
        if self.work.is_none() {
            self.work = Some(Box::new(Work::new(self.text(rev.previous()))));
            self.weave_unseen(&Author::Outside);
        }
        self.last_sight = Sight::Unseen;
        self.name_steps(&(rev..=rev), &agent);
        self.change_work(|work, _| work.credit(&(rev..=rev), &agent, None));
    }

    /// Gives an agent the outside steps that made some revisions, as the doing of a shell command. Work must have begun
    /// before them. What they took of its own work is then no loss, and what they took of others' names the command.
    pub fn credit(&mut self, revs: RangeInclusive<Rev>, agent: &Arc<str>, command: &str) {
        self.name_steps(&revs, agent);
        self.change_work(|work, _| work.credit(&revs, agent, Some(command)));
    }

    /// Whether the step that made a revision only changed formatting.
    pub fn is_formatting(&self, rev: Rev) -> bool {
        let is_kept = rev > self.oldest
            && self.keeps(rev)
            && [rev.previous(), rev].iter().all(|&rev| self.version(rev).is_text());
        is_kept && !self.alignment(rev.previous(), rev).hunks.iter().any(Hunk::is_real)
    }

    fn name_steps(&mut self, revs: &RangeInclusive<Rev>, agent: &Arc<str>) {
        for rev in (revs.start().0.max(self.oldest.0 + 1)..=revs.end().0.min(self.rev().0)).map(Rev) {
            let hunks = self.alignment(rev.previous(), rev).hunks.clone();
            let step = &mut self.steps[(rev.0 - self.oldest.0 - 1) as usize];
            if step.author == Author::Outside {
                self.steps_weight += size_of_val(hunks.as_slice());
                (step.author, step.hunks) = (Author::Agent(agent.clone()), hunks);
            }
        }
        self.pinned = true;
    }

    /// Gives an agent the outside changes of the revisions that `is_wanted` picks, and says whether there were any. What
    /// the file had before work began counts as of the first revision.
    pub fn adopt(&mut self, agent: &Arc<str>, is_wanted: impl Fn(Rev) -> bool) -> bool {
        self.change_work(|work, _| work.adopt(agent, is_wanted))
    }

    /// What the last step corrected of an agent's work is no loss to it.
    pub fn excuse_correction(&mut self, agent: &Arc<str>) {
        self.change_work(|work, event| work.excuse_correction(event.rev, agent));
    }

    /// Gives one agent the work of those that `is_giver` picks, and says whether they had any.
    pub fn hand_over(&mut self, is_giver: impl Fn(&str) -> bool, heir: &Arc<str>) -> bool {
        self.change_work(|work, _| work.hand_over(is_giver, heir))
    }

    /// The last step, or the one before it that emptied the file on the way there.
    pub fn start_of_last_write(&self) -> Rev {
        let mut rev = self.rev();
        while self.head.version().is_text() && rev > self.oldest.next() && self.text(rev.previous()).is_empty() {
            rev = rev.previous();
        }
        rev
    }

    /// Whether an agent has lost work here, by a loss that `is_counted` picks.
    pub fn has_loss(&self, agent: &str, is_counted: impl Fn(&Loss) -> bool) -> bool {
        let losses = self.work().into_iter().flat_map(Work::losses);
        losses.filter(|loss| is_counted(loss)).flat_map(Loss::agents).any(|name| **name == *agent)
    }

    /// The file that the last write has deleted or put another in the place of, if agents' work went with it.
    pub fn vanished(&self) -> Option<Vanished> {
        let work = self.work().filter(|_| self.last_author() == Some(&Author::Outside))?;
        let rev = self.start_of_last_write();
        let written = self.times().chain(self.oldest_time).nth((self.rev().0 - rev.0) as usize + 1)?;
        let text = work.has_lost_agents_work_since(rev.previous()).then(|| self.text(rev.previous()))?;
        work.is_no_version_of(&text).then_some(Vanished { rev, text, written })
    }

    /// The work that the file had as it left its path, by the step that made a revision.
    pub fn work_before(&self, left: Rev) -> Option<MovedWork> {
        let work = self.work().filter(|_| left > self.oldest && self.keeps(left))?;
        Some(work.before(left, self.text(left.previous()), self.event(left)))
    }

    /// Whether that work does not go on in the file that a later step took from the path.
    pub fn is_another_file(&self, left: Rev, later: Rev) -> bool {
        self.work_before(left).is_some_and(|work| !work.goes_on_in(&self.text(later.previous())))
    }

    /// Lets go of that work. What the file has been through since stays as outside changes of their revisions.
    pub fn leave_work(&mut self, left: Rev) {
        self.change_work(|work, event| work.leave_behind(left, event));
    }

    /// Takes over the work of a file that an outside process moved here, unless that only rewrote this one. The creation
    /// here is an outside change of the last revision, and so is what the revisions `along` did at the old path.
    pub fn take_over_work(&mut self, moved: &MovedWork, along: &[Rev], is_return: bool) -> bool {
        let since = self.arrival_of(moved);
        let was_absent = since > self.oldest && self.version(since.previous()) == Version::ABSENT;
        let is_rewritten = |work: &Work| !is_return && work.is_rewritten_by(moved, since, was_absent);
        if !self.head.version().is_text() || self.work().is_some_and(is_rewritten) {
            return false;
        }
        let work = moved.arrive(self.head.clone(), self.work().cloned(), since, along, self.event(self.rev()));
        (self.work, self.pinned) = (Some(Box::new(work)), true);
        true
    }

    /// The revision with which a moved file has come here.
    fn arrival_of(&self, moved: &MovedWork) -> Rev {
        let mut revs = (self.oldest.0..=self.rev().0).rev().map(Rev);
        let came_with = |&rev: &Rev| rev > self.oldest && self.version(rev) == moved.version();
        revs.find(came_with).filter(|rev| self.version(rev.previous()) == Version::ABSENT).unwrap_or(self.rev())
    }

    /// Whether a file that has come back here is the last one to have left.
    pub fn may_take_back(&self, moved: &MovedWork) -> bool {
        let stayed = self.work().and_then(|work| work.stayed_before(self.arrival_of(moved)));
        self.head.version().is_text() && stayed.map_or(!moved.is_draft(), |text| moved.resembles(&text))
    }

    /// Gives a file that is on its way back the work that has stayed here under its move, which is thus undone.
    pub fn give_back_work(&mut self, moved: &mut MovedWork) {
        let since = self.arrival_of(moved);
        self.change_work(|stayed, event| moved.rejoin(stayed, since, event));
    }

    /// For a file that an agent's command has just moved here. If somebody else's work had put it at the old path, that
    /// stays there with all that stood on it, and is returned.
    pub fn part_from_creator(&mut self, mover: &Arc<str>) -> Option<MovedWork> {
        self.change_work(|work, event| work.part_from_creator(mover, event))
    }

    /// For the old path, which the file left at a revision. The move then rests on that work.
    pub fn keep_under_move(&mut self, work: MovedWork, left: Rev, mover: &Arc<str>) {
        self.begin_work();
        self.change_work(|there, event| work.stay_under(there, mover, Event { rev: left, ..event }));
    }

    /// Makes the corrections that the file has had since in that work too, and says whether any were new.
    pub fn correct_stayed_work(&mut self, corrections: &[Corrections], file: &Text) -> bool {
        self.change_work(|work, event| work.correct_stayed(corrections, file, event))
    }

    /// Drops that work if its file is one of the moved ones that are committed, and says whether it is.
    pub fn finish_stayed_work(&mut self, committed: &[Arc<Text>], uncommitted: &[Arc<Text>]) -> bool {
        self.change_work(|work, _| work.finish_stayed(committed, uncommitted))
    }

    /// The work of a file that an agent's patch is about to move.
    pub fn work_to_move(&self) -> MovedWork {
        MovedWork(self.work().cloned().unwrap_or_else(|| Work::new(self.head.clone())))
    }

    /// For the new path, once the patch has been recorded.
    pub fn take_over_by_patch(&mut self, moved: &MovedWork) {
        self.change_work(|work, event| moved.arrive_by_patch(work, event));
    }

    /// Counts the work in a moved file from what HEAD now has at its old path. False if that is not its origin.
    pub fn follow_origin(&mut self, origin: &Origin) -> bool {
        self.change_work(|work, event| work.follow_origin(origin, event))
    }

    /// For the old path of such a file: whoever has removed it there has removed all that HEAD now has.
    pub fn extend_removal(&mut self) {
        self.change_work(|work, _| work.extend_removal());
    }

    /// Weaves in the last step, which an agent made from `old`.
    pub(super) fn weave_own(&mut self, agent: Arc<str>, old: &Arc<Text>, hunks: &[Hunk], making: Making) {
        let (head, work) = (self.head.clone(), self.work.get_or_insert_with(|| Box::new(Work::new(old.clone()))));
        // An undo gives back what the write had overwritten.
        let may_give_back = work.losses().last().is_some_and(|loss| loss.is_accident());
        self.last_sight = match making {
            Making::Written(sight) => sight,
            Making::Undone if !may_give_back || self.last_sight == Sight::Seen => Sight::Seen,
            Making::Undone | Making::Reapplied(_) => Sight::Unseen,
        };
        match (making, self.last_sight) {
            (Making::Reapplied(rework), _) => {
                self.change_work(|work, event| *work = rework.work_at(event.rev.previous(), event.rev))
            }
            (_, Sight::Seen) => self.change_work(|work, event| work.edit(&agent, head, hunks, event.rev)),
            (_, Sight::Unseen) => self.weave_unseen(&Author::Agent(agent)),
        }
    }

    /// Brings the work to the head, by a step whose author may not have seen what it replaces.
    pub(super) fn weave_unseen(&mut self, author: &Author) {
        let head = self.head.clone();
        self.change_work(|work, event| work.observe(author, head, event));
    }
}
