//! The origin of a moved file: HEAD's version at its old path. Its lines are a change that [brings](Effect::Brings) them,
//! and every other change is counted from there.

use std::sync::Arc;

use super::commits::HeadMove;
use super::rebase::is_same_file;
use super::weave::{Change, Changes, Effect, Maker, Row, Weave, When};
use super::words::has_half_of;
use super::{Event, Work};
use crate::{Text, Version};

/// What HEAD has at a path from which a file has been moved.
pub struct Origin {
    text: Arc<Text>,
    /// Agents' changes to it stand there, under the removal.
    has_work: bool,
}

impl Work {
    /// Whether the file has been moved to a path that HEAD lacks.
    pub fn has_origin(&self) -> bool {
        !self.weave.base.version().is_text() && !self.weave.brought().is_empty() && !self.has_past_lives()
    }

    /// Makes the origin the base, and gives the change that had brought it.
    pub(super) fn count_from_origin(&mut self) -> Option<Change> {
        let bringer = self.weave.changes[self.weave.brought().first()?].clone();
        self.weave.take(&self.weave.arrival());
        Some(bringer)
    }

    /// Makes the base the origin.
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

    /// Changes the work as if its file were still at the old path.
    pub(super) fn at_origin<T: Default>(&mut self, event: Event, change: impl FnOnce(&mut Self) -> T) -> T {
        let Some(Change { by, made, step, .. }) = self.count_from_origin() else { return T::default() };
        let (commits, form) = (std::mem::take(&mut self.commits), self.weave.form);
        let result = change(self);
        self.bring_base(by, When { rev: made, step }, event);
        (self.commits, self.weave.form) = (commits, form);
        result
    }

    /// For the old path, while no file is there. If HEAD has none either, it passes on its own origin.
    pub fn as_origin(&self) -> Option<Origin> {
        let (weave, removal) = (&self.weave, self.weave.last_change_of_life()?);
        let has_work = weave.changes.values().any(|change| change.by.agent().is_some() && change.step < removal.step);
        let text =
            if self.has_origin() { Arc::new(weave.file_with(&weave.arrival()).ok()?) } else { weave.base.clone() };
        (self.head.version() == Version::ABSENT && text.version().is_text()).then_some(Origin { text, has_work })
    }

    /// Takes in what HEAD now has at the old path. As for git, that is another file if it shares too little.
    pub(crate) fn follow_origin(&mut self, new: &Origin, event: Event) -> bool {
        if self.has_past_lives() || self.weave.base.version().is_text() {
            return false;
        }
        if !self.has_origin() {
            self.take_origin(&new.text, event);
        }
        let (known, brought) = (self.weave.all(), self.weave.brought());
        let old = self.weave.plain(&self.weave.held(&brought));
        if is_same_file(&old, &new.text) {
            return true;
        }
        let mover = brought.first().map(|&id| self.weave.maker(id).clone());
        let Some(mover) = mover.filter(|_| has_half_of(&new.text, old.iter())) else { return false };
        self.at_origin(event, |work| work.rebase(new.text.clone(), &HeadMove::Other, event));
        self.extend_removal();
        // What is work at the old path, as after a reset, is here a part of the move, which rests on it.
        let fresh =
            self.weave.changes.iter_mut().filter(|(id, change)| !known.contains(id) && change.by == Maker::Head);
        fresh.filter(|_| new.has_work).for_each(|(_, change)| change.by = mover.clone());
        true
    }

    /// For a file that was new when it was moved, and has since been committed at its old path.
    fn take_origin(&mut self, text: &Arc<Text>, event: Event) {
        let creation = self.weave.arrival().first().map(|id| self.weave.changes[id].clone());
        let is_its = has_half_of(&self.weave.plain_rows(), text.iter());
        if let Some(Change { by, made, .. }) = creation.filter(|_| is_its) {
            let commits = std::mem::take(&mut self.commits);
            self.rebase(text.clone(), &HeadMove::Other, event);
            self.bring_base(by, When { rev: made, ..When::default() }, event);
            self.commits = commits;
        }
    }

    /// For the old path: the lines that HEAD has gained there since are removed by the same move.
    pub(crate) fn extend_removal(&mut self) {
        let Some(removal) = self.weave.last_change_of_life().filter(|last| last.effect == Effect::Deletes) else {
            return;
        };
        for change in self.weave.changes.values_mut().filter(|change| change.by == Maker::Head) {
            change.by = removal.by.clone();
        }
    }
}

impl Weave {
    /// The changes that make the origin of the base.
    fn arrival(&self) -> Changes {
        let creations = self.changes_where(|change| change.effect == Effect::Creates);
        self.brought().into_iter().chain(creations.into_iter().min_by_key(|id| self.changes[id].step)).collect()
    }

    /// Whether an agent has taken away a file that somebody else had moved here.
    pub fn has_moved_on(&self) -> bool {
        let mut departures = self.changes.values().filter(|change| change.is_departure());
        departures.any(|removal| self.brought().iter().any(|&id| *self.maker(id) != removal.by))
    }

    /// A file that is back at its old path has its base again.
    pub fn come_home(&mut self, base: &Text) {
        if !self.brought().is_empty() && self.past().is_empty() && self.gives(&self.arrival(), base) {
            self.take(&self.arrival());
        }
    }
}
