//! The files that have been at one path since HEAD. Each is a life: it rests on the removal of the one before, and only
//! the last can be moved on.

use std::sync::Arc;

use super::rebase::is_same_file;
use super::weave::{Change, Changes, Effect, Row, Step, Weave};
use super::{Loss, Work};
use crate::revision::Rev;
use crate::{Text, Version};

impl Weave {
    pub fn last_creation(&self) -> Option<&Change> {
        self.changes.values().filter(|it| it.effect == Effect::Creates).max_by_key(|change| change.step)
    }

    /// The last removal of the file by an agent.
    pub fn removal(&self) -> Option<&Change> {
        let removals = self.changes.values().filter(|it| it.effect == Effect::Deletes && it.by.agent().is_some());
        removals.max_by_key(|change| change.step)
    }

    /// The steps at which anybody has removed the file.
    pub fn removal_steps(&self) -> impl Iterator<Item = Step> {
        self.changes.values().filter(|change| change.effect == Effect::Deletes).map(|change| change.step)
    }

    /// The changes of all lives but the last.
    pub fn past(&self) -> Changes {
        let Some(creation) = self.last_creation() else { return Changes::new() };
        let Some(end) = self.removal_steps().filter(|&step| step < creation.step).max() else { return Changes::new() };
        let mut past = self.changes_where(|change| change.step <= end);
        // HEAD may have gained lines since, which have gone the same way.
        past.extend(self.rows.iter().filter(|row| row.base_line().is_some()).filter_map(|row| row.removed));
        past
    }

    pub fn last_life(&self) -> Self {
        let (past, mut life) = (self.past(), self.clone());
        if !past.is_empty() {
            life.rows.retain(|row| row.adder().is_some() && !row.marks().any(|id| past.contains(&id)));
            life.changes.retain(|id, _| !past.contains(id));
            life.base = Arc::new(Text::placeholder(Version::ABSENT));
            life.tidy();
        }
        life
    }

    pub fn without_last_life(&self) -> Self {
        self.without(&(&self.all() - &self.past()))
    }

    /// For a weave whose file is gone. The life has no base.
    pub fn add_life(&mut self, life: &Self) {
        let labels = self.issue_copies(life, &life.all());
        let copy = |mut row: Row| {
            row.relabel(|id| labels[&id]);
            row
        };
        self.rows.extend(life.rows.iter().cloned().map(copy));
        self.form = life.form;
    }

    /// As an agent's removal has left it.
    fn vacated(&self) -> Option<Self> {
        let (step, past) = (self.removal()?.step, self.past());
        Some(self.without(&(&self.changes_after(step) - &past)))
    }
}

impl Work {
    /// Whether the file has been made or moved here since HEAD.
    pub fn is_created(&self) -> bool {
        self.weave.last_creation().is_some() || !self.weave.brought().is_empty()
    }

    /// Whether another file has been here since HEAD, before the last.
    pub fn has_past_lives(&self) -> bool {
        !self.weave.past().is_empty()
    }

    /// The weave as an agent's removal had left it, before a file came here at `since`.
    pub(super) fn vacated_before(&self, since: Rev) -> Option<Weave> {
        // The arrival may have been taken for a write that undid the removal, and more.
        let is_its =
            |loss: &&Loss| loss.rev >= since && loss.is_accident() && is_same_file(&loss.before.base, &self.weave.base);
        let undone = self.losses.iter().rfind(is_its).and_then(|loss| {
            let weave = loss.before.unpack().vacated()?;
            weave.last_of_life(&weave.all()).filter(|removal| loss.changes.contains(removal)).map(|_| weave)
        });
        undone.or_else(|| self.weave.vacated())
    }

    /// What that weave has is no loss of the arrival's.
    pub(super) fn excuse_arrival(&mut self, since: Rev, vacated: &Weave) {
        for loss in self.losses.iter_mut().filter(|loss| loss.rev >= since) {
            loss.settle(&loss.before.unpack(), &vacated.all());
        }
        self.losses.retain(|loss| !loss.is_empty());
    }
}
