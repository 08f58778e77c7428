//! Putting an agent's name on changes that had another, or none.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::sync::Arc;

use super::weave::{Change, Maker};
use super::{Culprit, Loss, LossCause, Work};
use crate::revision::Rev;

impl Work {
    /// Gives an agent the outside changes that some revisions made. What they took of its own work is then no loss.
    pub(crate) fn credit(&mut self, revs: &RangeInclusive<Rev>, agent: &Arc<str>, command: Option<&str>) {
        self.relabel(agent, |change| revs.contains(&change.made) && change.by.agent().is_none());
        let head = self.head.clone();
        if let Some(rewrite) = self.forget_own_removal(agent, &head) {
            self.edit(agent, head, &[rewrite], *revs.end());
        }
        for loss in self.losses.iter_mut().filter(|loss| revs.contains(&loss.rev) && loss.cause != LossCause::Reverted)
        {
            loss.settle_by(|by| by.agent() == Some(agent));
            loss.culprit = command.map(|command| Culprit { agent: agent.clone(), command: command.to_owned() });
        }
        self.losses.retain(|loss| !loss.is_empty());
    }

    /// Whether a revision made an outside change that still stands, and is neither formatting nor a correction.
    pub fn has_outside_change(&self, rev: Rev) -> bool {
        self.weave
            .changes
            .values()
            .any(|change| change.made == rev && matches!(change.by, Maker::Outside | Maker::Head))
    }

    /// Gives an agent the outside changes of the revisions that `is_wanted` picks, and says whether there were any.
    /// What was done to another agent's work stays with that, except a correction that is part of an adopted write.
    pub(crate) fn adopt(&mut self, agent: &Arc<str>, is_wanted: impl Fn(Rev) -> bool) -> bool {
        let (owners, own) = (self.weave.owners(), self.weave.changes_of(std::slice::from_ref(agent)));
        let mut writes = BTreeMap::new();
        for (id, change) in &mut self.weave.changes {
            let is_free = owners.get(id).is_none_or(|owner| change.by == Maker::Correction && own.contains(owner));
            if is_free && is_wanted(change.made) {
                change.by = Maker::Agent(agent.clone());
                writes.insert(change.step, change.made);
            }
        }
        self.relabel(agent, |change| change.by == Maker::Correction && writes.contains_key(&change.step));
        for &rev in writes.values() {
            self.excuse_correction(rev, agent);
            // What the write has lost of the agent's work may now count as written anew.
            self.losses.iter_mut().filter(|loss| loss.rev == rev).for_each(|loss| loss.checked = None);
        }
        !writes.is_empty()
    }

    /// What a revision corrected of an agent's work is no loss to it.
    pub(crate) fn excuse_correction(&mut self, rev: Rev, agent: &Arc<str>) {
        for loss in self.losses.iter_mut().filter(|loss| loss.rev == rev && loss.cause == LossCause::Corrected) {
            loss.settle_by(|by| by.agent() == Some(agent));
        }
        self.losses.retain(|loss| !loss.is_empty());
    }

    /// Gives one agent the work of those that `is_giver` picks, lost work included.
    pub(crate) fn hand_over(&mut self, is_giver: impl Fn(&str) -> bool, heir: &Arc<str>) -> bool {
        let had_losses = self.losses.iter().flat_map(Loss::agents).any(|name| is_giver(name));
        self.relabel(heir, |change| change.by.agent().is_some_and(|name| is_giver(name))) || had_losses
    }

    /// Says whether any of the changes stand. Those that have been lost since are the agent's too.
    fn relabel(&mut self, agent: &Arc<str>, is_wanted: impl Fn(&Change) -> bool) -> bool {
        let relabel = |changes: &mut BTreeMap<_, Change>| {
            let wanted = changes.values_mut().filter(|change| is_wanted(change));
            wanted.map(|change| change.by = Maker::Agent(agent.clone())).count() > 0
        };
        for loss in self.losses.iter_mut().filter(|loss| loss.before.runs.changes.values().any(&is_wanted)) {
            relabel(&mut Arc::make_mut(&mut loss.before.runs).changes);
            loss.settle_by(|_| false);
        }
        relabel(&mut self.weave.changes)
    }
}
