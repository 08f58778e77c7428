//! What each change in a weave comes to, and what it rests on.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Index;

use super::marks::{ChangeId, Loss, LossKind, Mark, Marks, reachable};
use super::weave::{Row, Weave};
use super::words::has_words;
use crate::Span;

/// How many of something there are, and how many of those are lost.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Count {
    pub all: usize,
    pub lost: usize,
}

impl Count {
    fn add(&mut self, mark: &Mark) {
        if !mark.is_lost_by(LossKind::Replaced) {
            self.all += 1;
            self.lost += usize::from(!mark.stands());
        }
    }

    fn is_all_lost(self) -> bool {
        self.all > 0 && self.lost == self.all
    }
}

/// What one change comes to. Its drafts count for nothing.
#[derive(Clone, Debug, Default)]
pub(super) struct Tally {
    pub added: Count,
    /// The added lines that have words.
    worded: Count,
    pub removed: Count,
    pub created: Count,
    pub deleted: Count,
    /// The latest loss of any part of it.
    pub loss: Option<Loss>,
    pub rests_on: BTreeSet<ChangeId>,
    /// Those of them whose lines it removed.
    replaced: BTreeSet<ChangeId>,
    /// The rows that it marks, in order.
    pub rows: Vec<usize>,
    /// The lines of the head that it added, and as empty spans the places of those that it removed.
    pub places: Vec<Span>,
}

impl Tally {
    /// Whether nothing is left of it that would make sense alone.
    pub fn is_gone(&self) -> bool {
        let most_telling = [self.worded, self.added, self.removed].into_iter().find(|count| count.all > 0);
        let is_replaced = self.added.all == 0 && self.loss.is_some_and(|loss| loss.kind == LossKind::Replaced);
        is_replaced || most_telling.into_iter().chain([self.created, self.deleted]).any(Count::is_all_lost)
    }

    /// How many lines of it are lost and could be restored. A line that replaced another counts once.
    pub fn lines_lost(&self) -> usize {
        self.added.lost.max(self.removed.lost).max(self.created.lost + self.deleted.lost)
    }
}

pub(super) struct Survey(pub BTreeMap<ChangeId, Tally>);

impl Survey {
    pub fn of(weave: &Weave, rows: &[Row]) -> Self {
        let start = |within: &[ChangeId]| Tally { rests_on: within.iter().copied().collect(), ..Tally::default() };
        let mut survey = Self(weave.changes.all.iter().map(|(&id, change)| (id, start(&change.within))).collect());
        let mut line = 0;
        for (n, row) in rows.iter().enumerate() {
            let place = Span::sized(line, usize::from(row.is_present()));
            line = place.end;
            for mark in row.marks.all() {
                let tally = survey.tally(mark.change);
                if tally.rows.last() != Some(&n) {
                    tally.rows.push(n);
                }
                match tally.places.last_mut() {
                    _ if !mark.stands() || row.marks.is_draft() => {}
                    Some(last) if last.touches(place) => *last = last.hull(place),
                    _ => tally.places.push(place),
                }
            }
            survey.count(&row.marks, |tally| &mut tally.added, |tally| &mut tally.removed);
            if let Some(added) = row.marks.added.filter(|_| has_words(row.text) && !row.marks.is_draft()) {
                survey.tally(added.change).worded.add(&added);
            }
        }
        for life in &weave.lives {
            survey.count(life, |tally| &mut tally.created, |tally| &mut tally.deleted);
        }
        survey
    }

    fn tally(&mut self, change: ChangeId) -> &mut Tally {
        self.0.entry(change).or_default()
    }

    fn count(&mut self, marks: &Marks, adding: fn(&mut Tally) -> &mut Count, removing: fn(&mut Tally) -> &mut Count) {
        if marks.is_draft() {
            return;
        }
        for mark in marks.all() {
            let tally = self.tally(mark.change);
            tally.loss = tally.loss.into_iter().chain(mark.lost).max_by_key(|loss| loss.at);
            if marks.adder() == Some(mark.change) {
                adding(tally).add(mark);
            } else {
                removing(tally).add(mark);
                tally.rests_on.extend(marks.adder());
                tally.replaced.extend(marks.adder());
            }
        }
    }

    /// The changes that are not gone.
    pub fn standing(&self) -> impl Iterator<Item = ChangeId> {
        self.0.iter().filter(|(_, tally)| !tally.is_gone()).map(|(&id, _)| id)
    }

    /// Whether a change stands though the lines that it replaced are lost. Then only outside changes give it a place.
    pub fn is_adrift(&self, id: ChangeId) -> bool {
        self[id].added.all > 0 && self[id].replaced.iter().any(|&other| self[other].is_gone())
    }

    /// Whether one change rests on another, or stands in its place, directly or not.
    pub fn lies_over(&self, above: ChangeId, under: ChangeId) -> bool {
        reachable(above, |id| self[id].rests_on.iter().copied()).contains(&under)
    }

    /// The changes that `id` rests on directly, and that are not gone.
    pub fn supports(&self, id: ChangeId) -> impl Iterator<Item = ChangeId> {
        self[id].rests_on.iter().copied().filter(|&other| !self[other].is_gone())
    }
}

impl Index<ChangeId> for Survey {
    type Output = Tally;

    fn index(&self, id: ChangeId) -> &Tally {
        &self.0[&id]
    }
}
