//! What a weave says about who did what.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::export::{Chosen, Selection};
use super::marks::{ChangeId, LossKind, Maker, Marks};
use super::survey::Survey;
use super::weave::Weave;
use crate::revision::{Author, Rev};
use crate::{Lines, Span};

/// One author's part of a file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Share {
    /// Whose it is.
    pub by: Author,
    /// How many lines it adds, leaving out the changes that are wholly overwritten.
    pub added: usize,
    /// How many it removes.
    pub removed: usize,
    /// It creates the file.
    pub creates: bool,
    /// It deletes the file.
    pub deletes: bool,
    /// How many of its lines are overwritten.
    pub overwritten: usize,
    /// The lines that the changes add and remove of which nothing is left.
    pub gone: (usize, usize),
    /// Whose changes it rests on.
    pub rests_on: Vec<Author>,
    /// Its lines in the head, and as empty spans the places where it only removed some. They are in order.
    pub places: Vec<Span>,
}

impl Share {
    /// Whether any of it is in the file.
    pub fn stands(&self) -> bool {
        self.added + self.removed > 0 || self.creates || self.deletes
    }
}

impl Weave {
    pub(super) fn agents(&self) -> BTreeSet<Arc<str>> {
        self.agents_by_mark().cloned().collect()
    }

    /// The agents' shares by name, and then that of outside changes. Formatting done to work is nobody's share.
    pub(super) fn shares(&self, head: &Lines) -> Vec<Share> {
        let survey = Survey::of(self, &self.rows(head));
        let authors = self.agents().into_iter().map(Author::Agent).chain([Author::Outside]);
        let shares = authors.map(|by| {
            let (places, rests_on) = Default::default();
            let (creates, deletes, gone) = Default::default();
            let mut share =
                Share { by, added: 0, removed: 0, creates, deletes, overwritten: 0, gone, rests_on, places };
            for (&id, tally) in &survey.0 {
                let is_work_restyled = self.changes[id].by == Maker::Formatter && !tally.rests_on.is_empty();
                if self.changes[id].by.author() != share.by || is_work_restyled {
                    continue;
                }
                if tally.loss.is_some_and(|loss| loss.kind == LossKind::Overwritten) {
                    share.overwritten += tally.lines_lost();
                    if tally.is_gone() {
                        share.gone = (share.gone.0 + tally.added.all, share.gone.1 + tally.removed.all);
                    }
                }
                if !tally.is_gone() {
                    share.added += tally.added.all;
                    share.removed += tally.removed.all;
                    share.creates |= tally.created.all > 0;
                    share.deletes |= tally.deleted.all > 0;
                    share.places.extend(&tally.places);
                }
            }
            share.places.sort_unstable();
            if let Author::Agent(name) = &share.by {
                share.rests_on =
                    Chosen::new(self, &survey, &Selection { agents: vec![name.clone()], outside: false }).lacks;
            }
            share
        });
        shares.filter(|share| share.stands() || share.overwritten > 0).collect()
    }

    /// The author of each line of the head that the base lacks. Formatting that joined one agent's lines to the
    /// base's is that agent's.
    pub(super) fn blame(&self, head: &Lines) -> Vec<Option<Author>> {
        let rows = self.rows(head);
        let survey = Survey::of(self, &rows);
        let author = |change: ChangeId| {
            let (mut authors, mut seen, mut next) = (Vec::new(), BTreeSet::from([change]), vec![change]);
            while let Some(id) = next.pop() {
                match &self.changes[id].by {
                    Maker::Formatter => next.extend(survey.supports(id).filter(|&under| seen.insert(under))),
                    by => authors.push(by.author()),
                }
            }
            authors.dedup();
            if authors.len() == 1 { authors.remove(0) } else { Author::Outside }
        };
        rows.iter().filter(|row| row.is_present()).map(|row| row.marks.adder().map(author)).collect()
    }

    /// How many of an agent's lines were lost after `since`, and are still. A line that replaced another counts once.
    pub(super) fn lines_lost(&self, agent: &str, since: Rev) -> usize {
        let mut lost = std::collections::BTreeMap::<ChangeId, (usize, usize)>::new();
        let lives = self.lives.iter().map(|life| (life, 0));
        for (marks, len) in self.strands.iter().map(|strand| (&strand.marks, strand.len)).chain(lives) {
            for mark in marks.all().filter(|mark| mark.lost.is_some_and(|loss| loss.at > since)) {
                if !marks.is_draft() && self.changes[mark.change].by.agent().is_some_and(|name| **name == *agent) {
                    let (added, removed) = lost.entry(mark.change).or_default();
                    *(if marks.adder() == Some(mark.change) { added } else { removed }) += len;
                }
            }
        }
        lost.into_values().map(|(added, removed)| added.max(removed).max(1)).sum()
    }

    /// The agents behind some changes, by name.
    fn names(&self, changes: impl Iterator<Item = ChangeId>) -> Vec<Arc<str>> {
        let names: BTreeSet<&Arc<str>> = changes.filter_map(|id| self.changes[id].by.agent()).collect();
        names.into_iter().cloned().collect()
    }

    /// The other agents that replaced or removed lines of this one after `since`, having seen them.
    pub(super) fn rewriters(&self, agent: &str, since: Rev) -> Vec<Arc<str>> {
        let is_of_agent = |id: ChangeId| self.changes[id].by.agent().is_some_and(|name| **name == *agent);
        let is_recent = |id: ChangeId| self.changes[id].made > since && self.changes.is_agents(id);
        let removed = self.marks().filter(|marks| !marks.removals.is_empty() && marks.adder().is_some_and(is_of_agent));
        self.names(removed.flat_map(Marks::removers).filter(|&id| is_recent(id) && !is_of_agent(id)))
    }

    /// Gives up the lost work of the agents that `is_over` picks.
    pub(super) fn drop_lost(&mut self, head: &Lines, is_over: impl Fn(&str) -> bool) {
        let survey = Survey::of(self, &self.rows(head));
        let is_dropped = |id: ChangeId| self.changes[id].by.agent().is_some_and(|name| is_over(name));
        let dropped: BTreeSet<ChangeId> = self.changes.all.keys().copied().filter(|&id| is_dropped(id)).collect();
        // What is left of a change that is gone is there by the will of whoever overwrote it.
        for &id in dropped.iter().filter(|&&id| survey[id].is_gone()) {
            self.changes[id].by = Maker::Outside;
        }
        let is_kept = |marks: &mut Marks| {
            marks.removals.retain(|mark| mark.stands() || !dropped.contains(&mark.change));
            marks.added.is_none_or(|mark| mark.stands() || !dropped.contains(&mark.change))
        };
        self.lives.retain_mut(is_kept);
        self.strands.retain_mut(|strand| is_kept(&mut strand.marks));
        self.tidy();
    }
}
