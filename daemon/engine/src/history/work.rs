//! Keeping a file's work in step with its history.

use std::sync::Arc;

use super::History;
use crate::align::Hunk;
use crate::revision::{Author, Rev, Time};
use crate::syntax::Syntax;
use crate::text::is_blank;
use crate::work::{Export, Order, Rework, SavedWork, Selection, Sight, Style, Transition, Work};
use crate::{Text, Version};

/// How an agent's step came about, which decides what it does to the work under it.
#[derive(Clone, Copy)]
pub(crate) enum Making<'a> {
    /// It wrote the lines.
    Written(Sight),
    /// It brought back lost work.
    Restored(&'a Rework),
}

impl History {
    /// The work in the file, unless no agent has any.
    pub fn work(&self) -> Option<&Work> {
        self.work.as_deref()
    }

    /// Takes back stored work, and says whether it belongs to this head.
    pub fn restore_work(&mut self, saved: SavedWork) -> bool {
        self.work = Work::restore(saved, self.head.clone()).map(Box::new);
        self.pinned = true;
        self.work.is_some()
    }

    /// Makes `base` the version that work is counted from. What it holds of the work is done.
    pub fn rebase_work(&mut self, base: &Text) {
        let language = self.language;
        self.change_work(|work| work.rebase(base, language));
    }

    /// What [`Work::export`] gives, checked by its result. Where lines were lost or reformatted, authors can be mixed
    /// up, so a text that alone fails to parse is taken to lack outside changes.
    pub fn export_work(&self, base: Option<&Text>, selection: &Selection) -> Option<Result<Export, char>> {
        let work = self.work.as_ref()?;
        Some(work.export(base, selection).map(|mut export| {
            let parses = |text: &Text| Syntax::of(text, self.language).parses();
            let is_in_doubt = !selection.outside && export.lacks.is_empty() && work.is_disturbed();
            if is_in_doubt && !parses(&export.text) && self.syntax(&self.head).parses() && base.is_none_or(parses) {
                export.lacks.push(Author::Outside);
            }
            export
        }))
    }

    /// Remembers a selection that may be committed next, to tell its lines from equal ones.
    pub fn expect_commit(&mut self, selection: &Selection) {
        self.change_work(|work| work.note_export(selection));
    }

    /// Gives up the lost work of the agents that `is_over` picks.
    pub fn drop_lost_work(&mut self, is_over: impl Fn(&str) -> bool) {
        self.change_work(|work| work.drop_lost(is_over));
    }

    /// Gives up all work, so that the lines are nobody's.
    pub fn drop_work(&mut self) {
        self.work = None;
    }

    /// What an order would make of the file, if it has work. The error is a character that its encoding cannot hold.
    pub fn plan_rework(&self, order: &Order) -> Option<Result<Rework, char>> {
        Some(self.work()?.rework(order, self.rev().next(), |old, new| self.align(old, new)))
    }

    /// For a file without work: the way back to before the last step, if that was an outside one. A file may have
    /// been emptied or removed first, by a step at a time that `is_part`.
    pub fn plan_step_back(&self, is_part: impl Fn(Time) -> bool) -> Option<Rework> {
        let steps = self.steps.iter().rev().take_while(|step| step.author == Author::Outside && is_part(step.time));
        let mut earlier = (1..=steps.count() as u32).map(|back| self.text(Rev(self.rev().0 - back)));
        let text = earlier.find(|text| !text.is_empty()).filter(|text| text.version() != self.head.version())?;
        let hunks = self.align(&self.head, &text).hunks;
        Some(Rework::outside(text, hunks))
    }

    /// Whether a redo would bring back any of an agent's work.
    pub fn can_restore(&self, agent: &Arc<str>) -> bool {
        self.plan_rework(&Order::Redo(agent.clone())).is_some_and(|plan| plan.is_ok_and(|plan| !plan.by.is_empty()))
    }

    /// Gives an agent the last step, if that was an outside one and `is_own` knows each line that it added.
    pub(crate) fn attribute_lines(&mut self, agent: Arc<str>, is_own: impl Fn(&str) -> bool) {
        if self.last_author() == Some(&Author::Outside) {
            let hunks = self.alignment(self.rev().previous(), self.rev()).hunks.clone();
            let accounts_for = |hunk: &Hunk| {
                !hunk.new.is_empty() && self.head.slice(hunk.new).lines().all(|line| is_blank(line) || is_own(line))
            };
            if hunks.iter().all(accounts_for) {
                self.attribute(agent, hunks, Sight::Unseen);
            }
        }
    }

    /// Takes in a rework that has been written on a person's order.
    pub fn record_rework(&mut self, rework: &Rework, time: Time) {
        self.push_outside(rework.text.clone(), time);
        self.pinned = true;
        self.change_work(|work| work.install(rework));
    }

    /// Takes over the work of a file that an outside process moved here, unless this one has its own.
    pub fn inherit_work(&mut self, source: &mut Self) {
        if self.work.is_some() || !self.head.version().is_text() || source.head.version() != Version::ABSENT {
            return;
        }
        let Some(mut work) = source.work.take() else { return };
        work.step_back();
        work.start_again_elsewhere();
        self.work = Some(work);
        self.weave_unseen(Author::Outside);
    }

    fn change_work(&mut self, change: impl FnOnce(&mut Work)) {
        if let Some(work) = &mut self.work {
            change(work);
        }
        self.work.take_if(|work| work.is_empty());
    }

    /// Weaves in the last step, which an agent made from `old`.
    pub(super) fn weave_own(&mut self, agent: Arc<str>, old: &Arc<Text>, hunks: &[Hunk], making: Making) {
        let (rev, style, author) = (self.rev(), self.style(), Author::Agent(agent));
        self.last_sight = if let Making::Written(sight) = making { sight } else { Sight::Seen };
        let work = self.work.get_or_insert_with(|| Box::new(Work::new(old.clone())));
        match making {
            Making::Restored(rework) => work.install(rework),
            Making::Written(sight @ Sight::Seen) if work.head().version() == old.version() => {
                work.edit(&Transition { old, new: &self.head, rev, author, sight, style }, hunks, self.head.clone());
            }
            Making::Written(_) => self.weave_unseen(author),
        }
    }

    /// Brings the work to the head, by a step whose author may not have seen what it replaces.
    pub(super) fn weave_unseen(&mut self, author: Author) {
        let Some(mut work) = self.work.take() else { return };
        let (rev, old, new) = (self.rev(), work.head().clone(), &self.head);
        let step = Transition { old: &old, new, rev, author, sight: Sight::Unseen, style: self.style() };
        work.follow(step, new.clone(), |old| {
            if rev > self.oldest && self.version(rev.previous()) == old.version() {
                self.alignment(rev.previous(), rev)
            } else {
                Arc::new(self.align(old, new))
            }
        });
        self.work = Some(work).filter(|work| !work.is_empty());
        // Losses are dated by revision, so no later step may take the place of this one.
        self.pinned = true;
    }

    fn style(&self) -> Style {
        if self.language.is_prose() {
            Style::Prose
        } else if self.language.has_grammar() {
            Style::Parsed
        } else {
            Style::Code
        }
    }
}
