//! Work: the net of each agent's changes to a file since its base, which is what HEAD holds.
//!
//! What stands is a [weave](weave). What is gone is a list of [losses](loss). Work knows nothing of ledgers, and
//! outlasts them.

mod carry;
mod check;
mod comeback;
mod commits;
mod conversion;
mod credit;
mod edit;
mod format2;
mod gaps;
mod lives;
mod loss;
mod moves;
mod origin;
mod packed;
mod parent;
mod pull;
mod rebase;
mod rename;
mod report;
mod revert;
mod rework;
mod saved;
mod select;
mod spacing;
mod stayed;
mod swap;
mod trace;
mod unseen;
mod weave;
mod words;

use std::collections::BTreeMap;
use std::slice::from_ref;
use std::sync::Arc;

use comeback::MAX_RECOGNISED;
pub use commits::{Export, HeadMove};
use edit::Write;
use foldhash::HashMap;
pub use format2::SavedWork2;
pub use loss::{Culprit, Loss, LossCause};
pub use origin::Origin;
use packed::Packed;
use rebase::{NewBase, is_same_file};
pub use rename::{MovedWork, Vanished};
pub use report::Share;
pub use rework::{Incoming, Order, Rework, Skipped};
pub use saved::{Authorship, SavedWork};
pub use select::Selection;
pub use stayed::Corrections;
use unseen::Damage;
use weave::{Change, Changes, Effect, Maker, Row, Weave};

use crate::align::Hunk;
use crate::parser::Parser;
use crate::revision::{Author, Rev, Time};
use crate::{Span, Text};

/// Writes within this many milliseconds of each other are taken for parts of one event.
pub const AT_ONCE: u64 = 2000;
/// How many losses are kept that are only to be told, or that no agent has a part in.
const MAX_MINOR_LOSSES: usize = 8;

/// Whether the agent behind a write knew the lines that it replaced.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Sight {
    Seen,
    Unseen,
}

/// What is known of the outside process behind a write.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Writer {
    /// Nothing.
    Unknown,
    /// No agent's command can have made the write.
    NoCommand,
    /// An agent's open command accounts for the file.
    Command,
    /// It is probably a generator, run again over output that its agent has adopted.
    Generator,
    /// Git is replaying commits. What it writes is on HEAD's way, and nobody's change.
    Rebase,
}

/// A write, as the file's history has it.
#[derive(Clone, Copy)]
pub(crate) struct Event<'a> {
    pub rev: Rev,
    pub time: Time,
    pub writer: Writer,
    pub parser: &'a Parser,
}

/// The work in one file.
#[derive(Clone, Debug)]
pub struct Work {
    head: Arc<Text>,
    weave: Weave,
    /// Until HEAD's version is known, the base is the file as the work found it, at this revision.
    found_at: Option<Rev>,
    /// Oldest first.
    losses: Vec<Loss>,
    /// What each of the latest commits took, over the base before it. Oldest first.
    commits: Vec<Packed>,
    /// What each agent's commit in the making will take.
    expected: BTreeMap<Arc<str>, Changes>,
    /// The head has no lines, and is known to be more than a stage of a save.
    pub(crate) is_emptying_meant: bool,
}

impl Work {
    pub(crate) fn new(head: Arc<Text>) -> Self {
        let (weave, (losses, commits, expected)) = (Weave::new(head.clone()), Default::default());
        Self { head, weave, found_at: Some(Rev::default()), losses, commits, expected, is_emptying_meant: false }
    }

    /// Takes in an agent's edit, whose hunks are exact.
    pub(crate) fn edit(&mut self, agent: &Arc<str>, new: Arc<Text>, hunks: &[Hunk], rev: Rev) {
        let rewrite = self.forget_own_removal(agent, &new);
        let when = self.weave.begin_step(rev);
        self.weave.edit(agent, Write { old: &self.head, new: &new, when }, rewrite.as_ref().map_or(hunks, from_ref));
        self.weave.note_form(&new, Maker::Agent(agent.clone()), when);
        self.weave.note_conversions(&self.head, &new, &Maker::Agent(agent.clone()), when);
        self.head = new;
        self.tidy();
    }

    /// An agent that deletes a file and then writes it as `new` has changed only what differs. This goes back to before
    /// the deletion, if nobody else has written since, and gives the hunk from there.
    fn forget_own_removal(&mut self, agent: &Arc<str>, new: &Text) -> Option<Hunk> {
        let removal = self.weave.changes.values().rfind(|change| change.effect == Effect::Deletes)?;
        let since = self.weave.changes_where(|change| change.step >= removal.step);
        // A file that has been moved here is no new version of the one that was removed.
        let is_arrival =
            |it: &Change| it.effect == Effect::Brings || (it.effect == Effect::Creates && it.made == Rev::default());
        if new.is_empty()
            || removal.is_departure()
            || since.iter().any(|id| is_arrival(&self.weave.changes[id]))
            || since.iter().any(|&id| self.weave.maker(id).agent() != Some(agent))
        {
            return None;
        }
        self.weave.drop_changes(&since);
        self.head = self.weave.head();
        Some(Hunk::unsure(self.head.span(), new.span()))
    }

    /// Takes in a write by somebody who may not have seen what it replaces.
    pub(crate) fn observe(&mut self, author: &Author, new: Arc<Text>, event: Event) {
        let by = if event.writer == Writer::Rebase { Maker::Head } else { Maker::of(author) };
        if !self.head.version().is_text() && !new.version().is_text() {
            self.head = new;
            return;
        }
        let was_emptying_meant = std::mem::take(&mut self.is_emptying_meant);
        if self.is_appended_to(&new) {
            let (when, end) = (self.weave.begin_step(event.rev), self.head.len());
            let hunk = Hunk::unsure(Span::sized(end, 0), Span::new(end, new.len()));
            self.weave.note_conversions(&self.head, &new, &by, when);
            self.weave.replace(Write { old: &self.head, new: &new, when }, vec![(hunk, by)]);
            (self.weave.form, self.head) = (new.form(), new);
            return;
        }
        let old = self.head.clone();
        // A new empty file that goes again was on the way to nothing.
        let is_wipe = (!new.version().is_text() && !self.weave.base.version().is_text())
            || (was_emptying_meant && is_same_file(&new, &self.weave.base));
        if old.is_empty() && !is_wipe {
            let is_last = |loss: &Loss| loss.rev.next() == event.rev && event.time.0.abs_diff(loss.time.0) <= AT_ONCE;
            self.forget_emptying(is_last, event.parser);
        }
        self.step_back(&by, &new, event);
        let concerned = self.recognise_losses(&new, event);

        let (before, when) = (self.weave.clone(), self.weave.begin_step(event.rev));
        let damage = self.weave.follow(&new, &by, when, event.parser);
        self.weave.note_conversions(&old, &new, &by, when);
        self.add_damage(&before, damage, event);
        self.head = new;
        // A commit that a rebase passes through may lack a line that the next one has again.
        let is_concerned = |loss: &&mut Loss| by != Maker::Head && concerned.contains(&loss.rev);
        for loss in self.losses.iter_mut().rev().take(MAX_RECOGNISED).filter(is_concerned) {
            loss.settle_superseded(&self.weave, &self.head, event.parser);
        }
        self.losses.retain(|loss| !loss.is_empty());
        self.tidy();
    }

    /// Whether a write only adds new lines at the end. A log grows faster than it can be compared with its past.
    fn is_appended_to(&self, new: &Text) -> bool {
        let is_new = |added: &str| !added.trim().is_empty();
        let may_return = |row: &Row| row.removed.is_some_and(|id| self.weave.maker(id).agent().is_none());
        new.body().strip_prefix(self.head.body()).is_some_and(is_new)
            && !self.may_come_back()
            && self.weave.rows.last().is_some_and(Row::is_present)
            && !self.weave.rows.iter().any(may_return)
            && self.weave.moves().is_empty()
    }

    /// Editors and git empty or remove a file on the way to writing it, and so does a move. What went with it is no loss,
    /// if the revision that took it is the last. Nor is the emptying, however long it was seen to last: the next look may
    /// have come late, and `reapply` must not delete a file for that.
    fn forget_emptying(&mut self, is_last: impl Fn(&Loss) -> bool, parser: &Parser) {
        // HEAD may have moved since the last write.
        let written = self.weave.changes.values().filter(|change| change.by != Maker::Head);
        let removal = self.weave.removal().map(|change| change.step);
        let last = written.map(|change| change.step).max().filter(|&last| Some(last) != removal);
        self.weave
            .drop_changes(&self.weave.changes_where(|change| Some(change.step) == last && change.by.agent().is_none()));
        if let Some(loss) = self.losses.pop_if(|loss| is_last(loss) && loss.is_accident() && loss.culprit.is_none()) {
            let Weave { base, issued, .. } = std::mem::replace(&mut self.weave, loss.before.unpack());
            self.weave.issued = self.weave.issued.max(issued);
            let when = self.weave.begin_step(Rev::default());
            self.weave.fit(base, NewBase::Underway, when, parser);
        }
        self.head = Arc::new(self.weave.plain_head());
    }

    /// Goes back to the parent of a write. What that lacks is lost, unless the writer only took back its own.
    fn step_back(&mut self, by: &Maker, new: &Text, event: Event) {
        let unseen = &self.weave.unseen_by(&self.head, new, by, event) - &self.weave.conversions_shown_in(new);
        if unseen.is_empty() {
            return;
        }
        let is_own = |maker: &Maker| *maker == Maker::Head || (maker == by && by.agent().is_some());
        let lost = &unseen - &self.weave.changes_where(|change| is_own(&change.by));
        if !new.is_empty() && lost == self.weave.standoffs(&lost) {
            // A write cannot be said to lack changes that cancel out.
            return self.weave.drop_changes(&(&unseen - &lost));
        }
        let loss = Loss::new(&self.weave, lost, LossCause::Overwritten, event.rev, event.time);
        let loss = Loss { checked: Some(new.version()), ..loss };
        let is_wipe = new.is_empty() || is_same_file(new, &self.weave.base);
        if loss.agents().next().is_some() || is_wipe || *by != Maker::Outside {
            self.add_loss(loss);
        }
        self.weave.drop_changes(&unseen);
    }

    fn add_damage(&mut self, before: &Weave, Damage { changes, lines }: Damage, event: Event) {
        if !changes.is_empty() {
            let lines = lines.into_iter().map(|(agent, lines)| (Author::Agent(agent), (lines, 0))).collect();
            self.add_loss(Loss { lines, ..Loss::new(before, changes, LossCause::Corrected, event.rev, event.time) });
        }
    }

    fn add_loss(&mut self, loss: Loss) {
        self.losses.extend(Some(loss).filter(|loss| !loss.is_empty()));
        let is_minor = |loss: &Loss| loss.cause == LossCause::Corrected || loss.agents().next().is_none();
        if self.losses.iter().filter(|loss| is_minor(loss)).count() > MAX_MINOR_LOSSES {
            let oldest = self.losses.iter().position(is_minor);
            self.losses.remove(oldest.unwrap_or_default());
        }
    }

    fn tidy(&mut self) {
        // Where one agent has taken out another's change, or moved on what a person had moved, both still have work.
        let is_alone = |weave: &Weave| weave.agents().len() <= 1 && !weave.has_moved_on();
        if is_same_file(&self.head, &self.weave.base) && is_alone(&self.weave) {
            self.weave.changes.retain(|_, change| change.conversion().is_some());
            (self.weave.rows, self.weave.form) = (Weave::new(self.weave.base.clone()).rows, self.head.form());
        }
        self.weave.tidy();
        self.weave.fold_drafts();
        self.weave.keep_gaps_with_removed_blocks();
    }

    /// Names the cause of the losses of one revision, which were taken for overwritten.
    pub(crate) fn explain_loss(&mut self, rev: Rev, cause: LossCause) {
        let latest = self.losses.iter_mut().rev().take_while(|loss| loss.rev == rev);
        latest.filter(|loss| loss.cause == LossCause::Overwritten).for_each(|loss| loss.cause = cause);
    }

    /// Drops what is lost no longer, because it is back or has been written anew.
    pub(crate) fn settle_losses(&mut self, parser: &Parser) {
        self.losses.iter_mut().for_each(|loss| loss.settle_superseded(&self.weave, &self.head, parser));
        for loss in Vec::from_iter(self.losses.extract_if(.., |loss| loss.is_empty())) {
            // HEAD has gone to a branch that holds it, and the stash may yet be popped on the old one.
            let is_its_base = |base: &Text| is_same_file(base, &loss.before.base);
            let is_known = is_its_base(&self.weave.base) || self.commits.iter().any(|commit| is_its_base(&commit.base));
            if loss.cause == LossCause::Stashed && !is_known {
                self.remember_commit(loss.before);
            }
        }
    }

    /// Gives up the losses of the agents that `is_over` picks, and all that no other agent has a part in.
    pub(crate) fn give_up_losses(&mut self, is_over: impl Fn(&str) -> bool) {
        self.losses.retain(|loss| !loss.agents().all(|name| is_over(name)));
        self.commits.clear();
    }

    /// Gives up the older half of the losses, to save room.
    pub(crate) fn shed_losses(&mut self) {
        self.losses.drain(..self.losses.len().div_ceil(2));
    }

    /// Whether there is nothing in it to keep.
    pub fn is_empty(&self) -> bool {
        self.weave.changes.is_empty() && self.losses.is_empty() && self.commits.is_empty()
    }

    /// Roughly the memory that it takes, apart from the head.
    pub fn weight(&self) -> usize {
        let kept = || self.losses.iter().map(|loss| &loss.before).chain(&self.commits);
        let bases =
            kept().map(|packed| &packed.base).chain([&self.weave.base]).filter(|base| !Arc::ptr_eq(base, &self.head));
        let bases: HashMap<_, _> = bases.map(|base| (base.version(), base.weight())).collect();
        self.weave.weight() + kept().map(Packed::weight).sum::<usize>() + bases.values().sum::<usize>()
    }
}
