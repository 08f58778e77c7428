//! Taking work back out of a file, and bringing lost work back into it.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::sync::Arc;

use super::marks::{Cause, ChangeId, Loss, Maker, Mark, Marks};
use super::survey::Survey;
use super::weave::{Row, Weave, pack};
use super::words::{Passage, Style};
use crate::align::{Hunk, Kind};
use crate::revision::{Author, Rev};
use crate::text::spliced;
use crate::{Span, Text, Version};

/// What is to be taken back or brought back.
#[derive(Clone, Debug)]
pub enum Order {
    /// One agent's lost work, also what a person reverted.
    Redo(Arc<str>),
    /// Everyone's overwritten work, and the outside changes that went with it.
    Reapply,
    /// The work of these agents that nobody else's rests on.
    Revert(Vec<Arc<str>>),
}

/// A change that was left as it is.
#[derive(Debug)]
pub struct Skipped {
    /// Whose it is.
    pub by: Author,
    /// The lines of the head that stand at its place.
    pub place: Span,
    /// The lines that it adds.
    pub lines: Vec<String>,
    /// Whose changes are in the way, or rest on it.
    pub because_of: Vec<Author>,
}

/// What an order would make of a file.
#[derive(Debug)]
pub struct Rework {
    /// The new version, which is the old one if nothing could be done.
    pub text: Arc<Text>,
    /// From the head to it.
    pub hunks: Vec<Hunk>,
    /// Whose changes are taken back or brought back.
    pub by: Vec<Author>,
    /// What is left.
    pub skipped: Vec<Skipped>,
    pub(super) weave: Weave,
}

/// A weave's rows while marks are changed.
struct Bench<'a> {
    weave: &'a Weave,
    survey: Survey,
    rows: Vec<Row<'a>>,
    lives: Vec<Marks>,
    done: BTreeSet<ChangeId>,
    /// The changes that are left, each with those that are the cause.
    left: Vec<(ChangeId, Vec<ChangeId>)>,
}

impl Weave {
    /// `rev` is the revision that it would make. The error is a character that the file's encoding cannot hold.
    pub(super) fn rework(&self, head: &Arc<Text>, order: &Order, rev: Rev) -> Result<Rework, char> {
        let rows = self.rows(head);
        let was_present: Vec<bool> = rows.iter().map(Row::is_present).collect();
        let (survey, lives) = (Survey::of(self, &rows), self.lives.clone());
        let mut bench = Bench { weave: self, survey, rows, lives, done: BTreeSet::new(), left: Vec::new() };
        match order {
            Order::Revert(agents) => bench.revert(agents, rev),
            Order::Reapply => bench.restore(|_| true, &[Cause::Overwritten]),
            Order::Redo(agent) => bench.restore(|by| by.agent() == Some(agent), &[Cause::Overwritten, Cause::Reverted]),
        }
        let skipped = bench.left.iter().map(|(id, causes)| bench.skipped(*id, causes, &was_present)).collect();
        let Bench { rows, lives, done, .. } = bench;

        let (mut hunks, mut added, mut at) = (Vec::<Hunk>::new(), Vec::new(), (0, 0));
        for (row, &was) in rows.iter().zip(&was_present) {
            let (old, new) = (Span::sized(at.0, usize::from(was)), Span::sized(at.1, usize::from(row.is_present())));
            at = (old.end, new.end);
            added.extend((new.len() > old.len()).then_some(row.text));
            match hunks.last_mut() {
                _ if old.len() == new.len() => {}
                Some(last) if last.old.end == old.start => (last.old.end, last.new.end) = at,
                _ => hunks.push(Hunk { old, new, kind: Kind::Exact }),
            }
        }
        let text = if done.is_empty() {
            head.clone()
        } else if lives.iter().any(Marks::is_present) {
            let replaced: Vec<(Span, usize)> = hunks.iter().map(|hunk| (hunk.old, hunk.new.len())).collect();
            Arc::new(spliced(head, &replaced, added, head.form())?)
        } else {
            Arc::new(Text::placeholder(Version::ABSENT))
        };
        let mut weave = Self { strands: Vec::new(), lives, changes: self.changes.clone() };
        pack(rows, &mut weave.strands);
        Ok(Rework { text, hunks, by: self.authors(done), skipped, weave })
    }

    pub(super) fn authors(&self, changes: impl IntoIterator<Item = ChangeId>) -> Vec<Author> {
        let mut authors = Vec::new();
        for author in changes.into_iter().map(|id| self.changes[id].by.author()) {
            if !authors.contains(&author) {
                authors.push(author);
            }
        }
        authors
    }
}

impl Bench<'_> {
    fn maker(&self, id: ChangeId) -> &Maker {
        &self.weave.changes[id].by
    }

    fn set_marks(&mut self, id: ChangeId, set: impl Fn(&mut Mark)) {
        let own = |marks: &mut Marks| marks.all_mut().filter(|mark| mark.change == id).for_each(&set);
        self.survey[id].rows.iter().for_each(|&n| own(&mut self.rows[n].marks));
        self.lives.iter_mut().for_each(own);
        self.done.insert(id);
    }

    fn revert(&mut self, agents: &[Arc<str>], rev: Rev) {
        let live: Vec<ChangeId> = self.survey.0.keys().copied().filter(|&id| !self.survey[id].is_gone()).collect();
        let is_theirs = |id| self.maker(id).agent().is_some_and(|name| agents.contains(name));
        // For each change, the others' changes that rest on it, directly or not.
        let mut bearing = std::collections::BTreeMap::<ChangeId, Vec<ChangeId>>::new();
        for &top in live.iter().filter(|&&id| !is_theirs(id) && *self.maker(id) != Maker::Formatter) {
            let (mut reached, mut next) = (BTreeSet::new(), vec![top]);
            while let Some(id) = next.pop() {
                next.extend(self.survey.supports(id).filter(|&under| reached.insert(under)));
            }
            reached.into_iter().for_each(|under| bearing.entry(under).or_default().push(top));
        }
        let (mut going, mut left) = (BTreeSet::new(), Vec::new());
        for &id in live.iter().filter(|&&id| {
            is_theirs(id) && !self.survey[id].places.is_empty() || is_theirs(id) && self.survey[id].rows.is_empty()
        }) {
            match bearing.remove(&id) {
                Some(above) => left.push((id, above)),
                None => going.extend([id]),
            }
        }
        // Formatting goes with the lines that it was done to. It is newer than they are, and so has a later id.
        for &id in live.iter().filter(|&&id| *self.maker(id) == Maker::Formatter) {
            if self.survey.supports(id).any(|under| going.contains(&under)) {
                going.insert(id);
            }
        }
        self.left = left;
        for id in going {
            self.set_marks(id, |mark| mark.lost = Some(Loss { at: rev, cause: Cause::Reverted }));
        }
    }

    /// Restores the latest losses first, since what was written after a loss is what its author wanted there.
    fn restore(&mut self, is_wanted: impl Fn(&Maker) -> bool, causes: &[Cause]) {
        let has_cause = |loss: &Loss| causes.contains(&loss.cause);
        let lost = self.survey.0.iter().filter(|(_, tally)| tally.lines_lost() > 0);
        let lost = lost.filter_map(|(&id, tally)| Some((Reverse(tally.loss.filter(has_cause)?.at), id)));
        let mut waiting: Vec<(Reverse<Rev>, ChangeId)> = lost.collect();
        let is_agents = |&&(_, id): &&(Reverse<Rev>, ChangeId)| self.weave.changes.is_agents(id);
        let wipes: BTreeSet<_> = waiting.iter().filter(is_agents).map(|&(at, _)| at).collect();
        let mut wanted: BTreeSet<ChangeId> = waiting
            .iter()
            .filter(|(at, id)| is_wanted(self.maker(*id)) && wipes.contains(at))
            .map(|&(_, id)| id)
            .collect();
        let mut next: Vec<ChangeId> = wanted.iter().copied().collect();
        while let Some(id) = next.pop() {
            let formatting = self.survey[id].rests_on.iter().filter(|&&under| *self.maker(under) == Maker::Formatter);
            next.extend(formatting.filter(|&&under| wanted.insert(under)));
        }
        waiting.retain(|(_, id)| wanted.contains(id));
        waiting.sort();
        loop {
            self.left.clear();
            let before = waiting.len();
            for (Reverse(at), id) in std::mem::take(&mut waiting) {
                let obstacles = self.obstacles(id, at);
                if obstacles.is_empty() {
                    self.set_marks(id, |mark| mark.lost = mark.lost.filter(|loss| !has_cause(loss)));
                } else {
                    self.left.extend((*self.maker(id) != Maker::Formatter).then_some((id, obstacles)));
                    waiting.push((Reverse(at), id));
                }
            }
            if waiting.len() == before {
                return;
            }
        }
    }

    /// The changes that keep one that was lost at `at` from coming back.
    fn obstacles(&self, id: ChangeId, at: Rev) -> Vec<ChangeId> {
        let tally = &self.survey[id];
        let is_missing = |&under: &ChangeId| self.survey[under].is_gone() && !self.done.contains(&under);
        // What stands in place of a lost change does not need it.
        let is_needed =
            |&under: &ChangeId| self.survey[under].loss.is_some_and(|loss| loss.at > self.weave.changes[id].made);
        let mut obstacles: Vec<ChangeId> =
            tally.rests_on.iter().copied().filter(is_missing).filter(is_needed).collect();
        let present = self.lives.iter().find(|life| life.is_present());
        match present {
            Some(life) if tally.created.lost > 0 => obstacles.extend(life.adder().or(Some(id))),
            None if tally.created.lost == 0 => obstacles.extend(self.lives.iter().flat_map(Marks::removers)),
            _ => {}
        }
        let is_newer = |change: &ChangeId| *change != id && self.weave.changes[*change].made >= at;
        if tally.deleted.lost > 0 {
            obstacles.extend(
                self.rows
                    .iter()
                    .filter(|row| row.is_present())
                    .filter_map(|row| row.marks.adder())
                    .filter(|&change| !self.removes_line_of(id, change)),
            );
        }
        let is_lost = |&n: &usize| self.rows[n].marks.all().any(|mark| mark.change == id && !mark.stands());
        let lost: Vec<usize> = tally.rows.iter().copied().filter(is_lost).collect();
        let mut end = 0;
        for &n in &lost {
            if n >= end {
                let gap = self.gap_around(n, id, is_newer);
                end = gap.end.max(n + 1);
                obstacles.extend(self.obstacles_in(gap, id, is_newer));
            }
        }
        obstacles
    }

    fn removes_line_of(&self, id: ChangeId, other: ChangeId) -> bool {
        self.survey[id].rests_on.contains(&other)
    }

    /// The rows around `n` up to the nearest lines that have stood there since before the loss.
    fn gap_around(&self, n: usize, id: ChangeId, is_newer: impl Fn(&ChangeId) -> bool) -> std::ops::Range<usize> {
        let is_edge = |row: &Row| {
            let is_removed_by_it = row.marks.removals.iter().any(|mark| mark.change == id);
            row.is_present() && !is_removed_by_it && !row.marks.adder().is_some_and(|change| is_newer(&change))
        };
        let start = self.rows[..n].iter().rposition(is_edge).map_or(0, |edge| edge + 1);
        start..self.rows[n..].iter().position(is_edge).map_or(self.rows.len(), |edge| n + edge)
    }

    fn obstacles_in(
        &self,
        gap: std::ops::Range<usize>,
        id: ChangeId,
        is_newer: impl Fn(&ChangeId) -> bool + Copy,
    ) -> Vec<ChangeId> {
        let rows: Vec<&Row> = self.rows[gap].iter().filter(|row| !row.marks.is_draft()).collect();
        let removes = |row: &&&Row| row.marks.removals.iter().any(|mark| mark.change == id);
        let replaced: Vec<&&Row> = rows.iter().filter(removes).collect();
        let is_back = |row: &&&Row| row.is_present() || row.marks.added.is_some_and(|mark| !mark.stands());
        let newer: Vec<&&Row> = rows
            .iter()
            .filter(|row| row.is_present() && row.marks.adder().is_some_and(|change| is_newer(&change)))
            .collect();
        let writers = newer.iter().filter_map(|row| row.marks.adder());
        if !replaced.is_empty() {
            return if replaced.iter().all(is_back) { Vec::new() } else { writers.collect() };
        }
        // An insertion has a place if the lines around it have only been replaced, and by something else.
        let remover = |row: &&Row| row.marks.removers().find(is_newer);
        let is_own = |row: &&Row| row.marks.adder() == Some(id);
        let (first, last) = (rows.iter().position(is_own).unwrap_or(0), rows.iter().rposition(is_own).unwrap_or(0));
        let above = rows[..first].iter().rev().find_map(remover);
        if let Some((above, below)) = above.zip(rows[last..].iter().find_map(remover)) {
            return vec![above, below];
        }
        let own = Passage::new(rows.iter().copied().filter(is_own).map(|row| row.text), Style::Prose);
        let theirs = Passage::new(newer.iter().map(|row| row.text), Style::Prose);
        let is_alike = 2 * own.words.iter().filter(|word| theirs.count(word) > 0).count() > own.words.len();
        if is_alike || newer.len() > rows.iter().filter_map(remover).count() { writers.collect() } else { Vec::new() }
    }

    fn skipped(&self, id: ChangeId, causes: &[ChangeId], was_present: &[bool]) -> Skipped {
        let own = &self.survey[id].rows;
        let line_at = |n: usize| was_present[..n].iter().filter(|&&was| was).count();
        let is_own = |row: &&Row| row.marks.adder() == Some(id) && !row.marks.is_draft();
        let lines = own.iter().map(|&n| &self.rows[n]).filter(is_own).map(|row| row.text.to_owned()).collect();
        let (first, last) = (own.first().copied().unwrap_or(0), own.last().map_or(0, |last| last + 1));
        let is_cause =
            |row: &Row| !row.is_present() || row.marks.adder().is_some_and(|change| causes.contains(&change));
        let start = first - self.rows[..first].iter().rev().take_while(|row| is_cause(row)).count();
        let end = last + self.rows[last..].iter().take_while(|row| is_cause(row)).count();
        let because_of = self.weave.authors(causes.iter().copied());
        Skipped { by: self.maker(id).author(), place: Span::new(line_at(start), line_at(end)), lines, because_of }
    }
}
