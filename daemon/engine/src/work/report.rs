//! What work says about who did what.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::select::Supports;
use super::weave::{ChangeId, Changes, Effect, Maker, Row, Weave};
use super::{Loss, Work};
use crate::align::{Hunk, align_quote, kept_runs};
use crate::revision::{Author, Rev};
use crate::{Lines, Span};

/// One author's part of what stands in a file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Share {
    /// Whose it is.
    pub by: Author,
    /// How many lines it adds.
    pub added: usize,
    /// How many it removes.
    pub removed: usize,
    /// It creates the file.
    pub creates: bool,
    /// It deletes the file.
    pub deletes: bool,
    /// Whose lines it replaces or stands between. An export checks its blocks too.
    pub rests_on: Vec<Author>,
    /// Its lines in the head, and as empty spans the places where it only removed some. They are in order.
    pub places: Vec<Span>,
}

impl Weave {
    pub fn agents(&self) -> BTreeSet<Arc<str>> {
        self.changes.values().filter_map(|change| change.by.agent().cloned()).collect()
    }

    /// Whose lines each change adds. Formatting leaves lines their author, if they had just one.
    fn line_authors(&self, supports: &Supports) -> BTreeMap<ChangeId, Author> {
        let author = |id| match self.maker(id) {
            Maker::Formatter => {
                let is_corrected = supports.follows_correction(id);
                match &self.authors(&supports.origins(id))[..] {
                    [only] if !is_corrected => only.clone(),
                    _ => Author::Outside,
                }
            }
            by => by.author(),
        };
        self.changes.keys().map(|&id| (id, author(id))).collect()
    }

    /// The share that `own` changes have over those that they rest on, unless they come to nothing.
    fn share(&self, by: Author, own: &Changes, supports: &Supports, places: Vec<Span>) -> Option<Share> {
        let mut with = own.clone();
        let mut lacking = supports.close(&mut with, |_| false);
        lacking.extend(self.needed_to_exist(&with));
        let mut under = lacking.clone();
        supports.close(&mut under, |_| true);
        let under = &under - own;
        with.extend(&under);
        supports.extend(&mut with, |id, taken| supports.restyles(id, taken) && !supports.origins(id).is_disjoint(own));

        let marked = || self.rows.iter().filter(|row| row.marks().next().is_some());
        let count = |has: &Changes, lacks: &Changes| {
            marked().filter(|row| row.is_held_by(has) && !row.is_held_by(lacks)).count()
        };
        let converted = self.converted_lines(own, [&with, &under]);
        let (added, removed) = (count(&with, &under) + converted, count(&under, &with) + converted);
        let (existed, exists) = (self.exists_with(&under), self.exists_with(&with));
        let moves = own.iter().any(|id| self.changes[id].effect == Effect::Moves);
        let rests_on = self.authors(&lacking).into_iter().filter(|other| *other != by).collect();
        let share =
            Share { by, added, removed, creates: exists && !existed, deletes: existed && !exists, rests_on, places };
        (added + removed > 0 || existed != exists || moves).then_some(share)
    }
}

impl Work {
    /// The agents that have something in it, standing or lost.
    pub fn agents(&self) -> BTreeSet<Arc<str>> {
        self.losses.iter().flat_map(Loss::agents).cloned().chain(self.weave.agents()).collect()
    }

    /// Whether the work of any stands.
    pub fn has_standing_agents(&self) -> bool {
        self.weave.changes.values().any(|change| change.by.agent().is_some())
    }

    /// Whether a change has left the file without lines, which may be only a stage of a save.
    pub fn has_doubtful_emptying(&self) -> bool {
        self.head.is_empty() && !self.is_emptying_meant && !self.weave.changes.is_empty()
    }

    /// Whether this agent has something in it, standing or lost.
    pub fn has_agent(&self, name: &str) -> bool {
        let standing = self.weave.changes.values().filter_map(|change| change.by.agent());
        standing.chain(self.losses.iter().rev().flat_map(Loss::agents)).any(|agent| **agent == *name)
    }

    /// Whether a move of HEAD can give it work of this agent's, or take some.
    pub fn may_concern(&self, name: &str) -> bool {
        self.has_agent(name) || !self.commits.is_empty()
    }

    /// Each agent's part by name, and then that of outside changes. What follows an agent's work is part of that.
    pub fn shares(&self) -> Vec<Share> {
        let (weave, supports) = (&self.weave, Supports::of(&self.weave));
        let (authors, mut places, mut line) = (weave.line_authors(&supports), BTreeMap::<&Author, Vec<Span>>::new(), 0);
        let adders: Changes = weave.rows.iter().filter_map(Row::adder).collect();
        for row in &weave.rows {
            let mark = row.removed.map_or(row.adder(), |id| Some(id).filter(|id| !adders.contains(id)));
            let place = Span::sized(line, usize::from(row.is_present()));
            if let Some(places) = mark.map(|id| places.entry(&authors[&id]).or_default()) {
                match places.last_mut().filter(|last| last.end == line) {
                    Some(last) => last.end = place.end,
                    None => places.push(place),
                }
            }
            line = place.end;
        }
        let mut own = BTreeMap::<Author, Changes>::new();
        for (&id, change) in &weave.changes {
            if !change.by.follows() || supports.origins(id).is_empty() {
                own.entry(change.by.author()).or_default().insert(id);
            }
        }
        let shares = own.into_iter().map(|(by, own)| (places.remove(&by).unwrap_or_default(), by, own));
        shares.filter_map(|(places, by, own)| weave.share(by, &own, &supports, places)).collect()
    }

    /// For each line of the head, who wrote it, or nobody if the base holds it.
    pub fn blame(&self) -> Vec<Option<Author>> {
        let authors = self.weave.line_authors(&Supports::of(&self.weave));
        let present = self.weave.rows.iter().filter(|row| row.is_present());
        present.map(|row| row.adder().map(|id| authors[&id].clone())).collect()
    }

    /// Who has created the file, if that is an agent's work.
    pub fn creator(&self) -> Option<Author> {
        self.weave.last_creation()?.by.agent().cloned().map(Author::Agent)
    }

    /// For the old path of a file that an agent has taken away: names the authors that its `lines` had here.
    pub fn blame_moved(&self, lines: &Lines, authors: &mut [Option<Author>]) {
        let (weave, known) = (&self.weave, self.weave.line_authors(&Supports::of(&self.weave)));
        let removals = Vec::from_iter(weave.removal_steps());
        let is_removal = |id| removals.contains(&weave.changes[&id].step);
        let taken = Vec::from_iter(weave.rows.iter().filter(|row| row.removed.is_some_and(is_removal)));
        let (old, new) = (Vec::from_iter(taken.iter().map(|row| weave.text(row))), Vec::from_iter(lines.iter()));
        let whole = Hunk::unsure(Span::new(0, old.len()), lines.span());
        for run in kept_runs(whole, &align_quote(&old, &new)) {
            for (row, line) in run.old.range().zip(run.new.range()) {
                let mover = taken[row].removed.and_then(|id| weave.maker(id).agent()).cloned().map(Author::Agent);
                if let Some(id) = taken[row].adder().filter(|_| mover.is_some() && authors[line] == mover) {
                    authors[line] = Some(known[&id].clone());
                }
            }
        }
    }

    /// The revisions that made the changes which stand and are no agent's, formatting and corrections aside.
    pub fn outside_revisions(&self) -> impl Iterator<Item = Rev> {
        let outside = self.weave.changes.values().filter(|change| matches!(change.by, Maker::Outside | Maker::Head));
        outside.map(|change| change.made)
    }

    /// Its losses, oldest first.
    pub fn losses(&self) -> &[Loss] {
        &self.losses
    }

    /// The losses after a revision, oldest first. It takes no longer for there being older ones.
    pub(crate) fn losses_since(&self, since: Rev) -> impl DoubleEndedIterator<Item = &Loss> {
        self.losses[self.losses.partition_point(|loss| loss.rev <= since)..].iter()
    }

    /// The other agents that replaced or removed lines of this one after `since`.
    pub(crate) fn rewriters(&self, agent: &str, since: Rev) -> Vec<Arc<str>> {
        let changes = &self.weave.changes;
        let replaced = self.weave.rows.iter().filter_map(|row| self.weave.writer(row).zip(row.removed));
        let rewrites = replaced.filter(|(own, _)| changes[own].by.agent().is_some_and(|name| **name == *agent));
        let rewrites = rewrites.map(|(_, remover)| &changes[&remover]).filter(|change| change.made > since);
        let names: BTreeSet<&Arc<str>> =
            rewrites.filter_map(|change| change.by.agent()).filter(|name| ***name != *agent).collect();
        names.into_iter().cloned().collect()
    }
}

impl Loss {
    /// The lines that an agent's lost changes add.
    pub(crate) fn text_of(&self, agent: &str) -> Vec<String> {
        let weave = self.before.unpack();
        let own = &weave.changes_of(&[agent.into()]) & &self.changes;
        let rows = weave.rows.iter().filter(|row| row.adder().is_some() && row.is_held_by(&own));
        rows.map(|row| weave.text(row).to_owned()).collect()
    }
}
