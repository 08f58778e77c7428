//! Bringing back lost changes, each whole or not at all, wherever their place is still there.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::ops::Range;

use super::marks::{ChangeId, Loss, LossKind, Maker, Mark, Marks, reachable};
use super::places::{Surplus, Swap, Turn, places};
use super::trial::Trial;
use super::weave::Row;
use super::words::{Passage, Style};
use crate::revision::Rev;

/// The lines of a change that one step took, with its removals that were undone by that step or later ones. The
/// parts that different steps took may never have stood together.
#[derive(Clone, Copy, PartialEq, Eq)]
struct LostChange {
    id: ChangeId,
    at: Rev,
    /// When its next part was lost.
    until: Option<Rev>,
}

impl LostChange {
    fn has(self, mark: &Mark) -> bool {
        let is_in_time = |loss: Loss| loss.at >= self.at && self.until.is_none_or(|until| loss.at < until);
        mark.change == self.id && mark.lost.is_some_and(is_in_time)
    }
}

impl<'a> Trial<'a> {
    pub fn restore(&mut self, is_wanted: impl Fn(&Maker) -> bool, kinds: &[LossKind]) {
        let mut waiting = self.wanted(is_wanted, kinds);
        // The latest losses come first, since what was written after a loss is what its author wanted there.
        waiting.sort_by_key(|lost| (Reverse(lost.at), lost.id));
        loop {
            let back = self.restore_soundly(waiting.clone());
            if back.is_empty() {
                break;
            }
            waiting.retain(|lost| !back.contains(lost));
        }
        for &lost in &waiting {
            if *self.maker(lost.id) != Maker::Formatter && self.left.iter().all(|(id, _)| *id != lost.id) {
                let group = self.with_supports(lost, &waiting);
                let mut causes = self.obstacles(lost, &group);
                causes.extend(group[1..].iter().map(|support| support.id));
                self.left.push((lost.id, causes));
            }
        }
    }

    /// Brings back what it can, and gives that. If the text of a place is in doubt, it starts again with less.
    fn restore_soundly(&mut self, mut waiting: Vec<LostChange>) -> Vec<LostChange> {
        let start = (self.rows.clone(), self.lives.clone(), self.done.clone());
        loop {
            let back = self.restore_by_marks(waiting.clone());
            let doubtful = self.doubtful(&start.0, &back);
            if doubtful.is_empty() {
                return back;
            }
            waiting.retain(|lost| !doubtful.contains(lost));
            (self.rows, self.lives, self.done) = start.clone();
        }
    }

    fn restore_by_marks(&mut self, mut waiting: Vec<LostChange>) -> Vec<LostChange> {
        // A change may have to wait for another, and earlier losses wait while it can still come back.
        let (mut back, mut next, mut has_moved) = (Vec::new(), 0, false);
        while let Some(&lost) = waiting.get(next) {
            let group = self.with_supports(lost, &waiting);
            if group.iter().all(|&each| self.obstacles(each, &group).is_empty()) {
                for each in &group {
                    self.set_marks(each.id, |mark| mark.lost = mark.lost.filter(|_| !each.has(mark)));
                }
                waiting.retain(|other| !group.contains(other));
                back.extend(group);
                has_moved = true;
            } else {
                next += 1;
            }
            if has_moved && waiting.get(next).is_none_or(|following| following.at != lost.at) {
                (next, has_moved) = (0, false);
            }
        }
        back
    }

    /// For each place whose text is unsound, those of the changes that are `back` that are most likely the cause.
    fn doubtful(&self, start: &[Row<'a>], back: &[LostChange]) -> Vec<LostChange> {
        let turn = |(old, new): (&Row<'a>, &Row)| Turn { text: old.text, was: old.is_present(), is: new.is_present() };
        let turns: Vec<Turn> = start.iter().zip(&self.rows).map(turn).collect();
        let mut doubtful = Vec::new();
        for place in places(&turns) {
            if self.weave.swaps.contains_key(&Swap::undone_at(&turns, &place)) {
                continue;
            }
            let marks = || start[place.clone()].iter().flat_map(|row| row.marks.all());
            let here: Vec<LostChange> =
                back.iter().copied().filter(|lost| marks().any(|mark| lost.has(mark))).collect();
            let is_made = |mark: &Mark| here.iter().any(|lost| lost.has(mark));
            let mut surplus = Surplus::default();
            place.clone().for_each(|n| surplus.count(turns[n], &start[n].marks, &self.weave.changes, is_made));
            let is_whole = |id: ChangeId| {
                let mut rows = self.survey[id].rows.iter().filter(|&&n| !start[n].marks.is_draft());
                let is_back = |n: &usize| start[*n].marks.all().all(|mark| mark.change != id || is_made(mark));
                !self.weave.changes[id].is_torn && rows.all(|n| place.contains(n) && is_back(n))
            };
            if surplus.is_none() && here.iter().all(|lost| !self.weave.changes.is_agents(lost.id) || is_whole(lost.id))
            {
                continue;
            }
            let trust = |lost: &LostChange| (lost.at, *self.maker(lost.id) != Maker::Outside && is_whole(lost.id));
            let least = here.iter().map(trust).min();
            doubtful.extend(here.iter().filter(|lost| Some(trust(lost)) == least));
        }
        doubtful
    }

    /// A lost change, and then those that went with it and that it rests on. They may rest on each other.
    fn with_supports(&self, lost: LostChange, waiting: &[LostChange]) -> Vec<LostChange> {
        let (mut group, mut next) = (vec![lost], 0);
        while let Some(above) = group.get(next) {
            let rests_on = &self.survey[above.id].rests_on;
            for &other in waiting.iter().filter(|other| other.at == lost.at && rests_on.contains(&other.id)) {
                if !group.contains(&other) {
                    group.push(other);
                }
            }
            next += 1;
        }
        group
    }

    /// The changes of the wanted makers that went along with some agent's, and the formatting under them.
    fn wanted(&self, is_wanted: impl Fn(&Maker) -> bool, kinds: &[LossKind]) -> Vec<LostChange> {
        let lost = self.survey.0.iter().filter(|(_, tally)| tally.lines_lost() > 0);
        let all: Vec<LostChange> = lost.flat_map(|(&id, _)| self.parts(id, kinds)).collect();
        let of_agents = all.iter().filter(|lost| self.weave.changes.is_agents(lost.id));
        let wipes: BTreeSet<Rev> = of_agents.map(|lost| lost.at).collect();
        let asked = all.iter().filter(|lost| is_wanted(self.maker(lost.id)) && wipes.contains(&lost.at));
        let (mut next, mut wanted): (Vec<ChangeId>, _) = (asked.map(|lost| lost.id).collect(), BTreeSet::new());
        while let Some(id) = next.pop() {
            if wanted.insert(id) {
                next.extend(self.survey[id].rests_on.iter().filter(|&&under| *self.maker(under) == Maker::Formatter));
            }
        }
        all.into_iter().filter(|lost| wanted.contains(&lost.id)).collect()
    }

    /// The parts of a change that were lost in one of these ways.
    fn parts(&self, id: ChangeId, kinds: &[LossKind]) -> Vec<LostChange> {
        let all = || self.survey[id].rows.iter().map(|&n| &self.rows[n].marks).chain(&self.lives);
        let own = |mark: &Mark| mark.lost.filter(|_| mark.change == id);
        let losses: Vec<Loss> = all().flat_map(Marks::all).filter_map(own).collect();
        let of_lines = all().filter_map(|marks| own(marks.added.as_ref()?)).map(|loss| loss.at);
        let starts: BTreeSet<Rev> = of_lines.chain(losses.iter().map(|loss| loss.at).min()).collect();
        let ends = starts.iter().skip(1).copied().map(Some).chain([None]);
        let parts = starts.iter().zip(ends).map(|(&at, until)| LostChange { id, at, until });
        let is_due = |part: &LostChange| {
            let mut marks = all().flat_map(Marks::all).filter(|mark| part.has(mark));
            marks.all(|mark| kinds.iter().any(|&kind| mark.is_lost_by(kind)))
        };
        parts.filter(is_due).collect()
    }

    /// The changes that keep a lost one from coming back along with its `group`.
    fn obstacles(&self, lost: LostChange, group: &[LostChange]) -> Vec<ChangeId> {
        let (tally, made) = (&self.survey[lost.id], self.weave.changes[lost.id].made);
        // What was written in place of a lost change does not need it.
        let is_missing = |under: &ChangeId| {
            let went_later = self.survey[*under].loss.is_some_and(|loss| loss.at > made);
            let comes_back = self.done.contains(under) || group.iter().any(|other| other.id == *under);
            went_later && self.survey[*under].is_gone() && !comes_back
        };
        let mut obstacles: Vec<ChangeId> = tally.rests_on.iter().copied().filter(is_missing).collect();
        obstacles.extend(self.obstacles_to_file(lost));
        if tally.added.lost > 0 && self.has_lost_its_place(lost, group) {
            obstacles.push(lost.id);
        }
        let mut checked = 0;
        for &n in &tally.rows {
            if n >= checked && self.rows[n].marks.all().any(|mark| lost.has(mark)) {
                let gap = self.gap_around(n, lost);
                checked = gap.end;
                obstacles.extend(self.obstacles_in(gap, lost));
            }
        }
        obstacles
    }

    /// Whether a line that it replaced has gone some other way, so that it would come back beside that line's heir.
    fn has_lost_its_place(&self, lost: LostChange, group: &[LostChange]) -> bool {
        let is_taken = |&n: &usize| {
            let (marks, before) = (&self.rows[n].marks, &self.before[n]);
            let Some(removal) = before.removals.iter().find(|mark| mark.change == lost.id) else { return false };
            if marks.adder() == Some(lost.id) || !(removal.stands() || lost.has(removal)) {
                return false;
            }
            // Removals that one step undid had stood together.
            let went_along =
                |change| before.removals.iter().any(|m| m.change == change && m.lost.is_some_and(|l| l.at == lost.at));
            let has_heir = |change| marks.adder() == Some(change) || self.has_lines(change);
            let is_rival = |change| change != lost.id && !went_along(change) && has_heir(change);
            let stays_lost = |mark: Mark| !mark.stands() && !group.iter().any(|other| other.has(&mark));
            marks.added.is_some_and(stays_lost) || marks.removers().any(is_rival)
        };
        self.survey[lost.id].rows.iter().any(is_taken)
    }

    /// Whether the file has lines of a change, or of those that have rewritten them since.
    fn has_lines(&self, change: ChangeId) -> bool {
        let lines_of = |id: ChangeId| {
            let all = self.survey[id].rows.iter().map(|&n| &self.rows[n].marks);
            all.filter(move |marks| marks.added == Some(Mark::new(id)))
        };
        let rewriters = reachable(change, |id| lines_of(id).flat_map(Marks::removers));
        rewriters.into_iter().chain([change]).flat_map(lines_of).any(Marks::is_present)
    }

    /// A file is not created over another, deleted with others' lines in it, or edited while it is gone.
    fn obstacles_to_file(&self, lost: LostChange) -> Vec<ChangeId> {
        let tally = &self.survey[lost.id];
        match self.lives.iter().find(|life| life.is_present()) {
            Some(life) if tally.created.lost > 0 => vec![life.adder().unwrap_or(lost.id)],
            Some(_) if tally.deleted.lost > 0 => {
                let staying = self.rows.iter().filter(|row| row.is_present() && !is_removed_by(row, lost.id));
                staying.map(|row| row.marks.adder().unwrap_or(lost.id)).collect()
            }
            None if tally.created.lost == 0 => {
                self.lives.iter().flat_map(Marks::removers).chain([lost.id]).take(1).collect()
            }
            _ => Vec::new(),
        }
    }

    /// Whether a change was made at or after the loss of another.
    fn is_newer(&self, change: ChangeId, lost: LostChange) -> bool {
        change != lost.id && self.weave.changes[change].made >= lost.at
    }

    /// The rows around `n`, up to the nearest lines that have stood there since before the loss.
    fn gap_around(&self, n: usize, lost: LostChange) -> Range<usize> {
        let is_edge = |row: &Row| {
            let is_new = row.marks.adder().is_some_and(|change| self.is_newer(change, lost));
            row.is_present() && !is_new && !is_removed_by(row, lost.id)
        };
        let start = self.rows[..n].iter().rposition(is_edge).map_or(0, |edge| edge + 1);
        start..self.rows[n..].iter().position(is_edge).map_or(self.rows.len(), |edge| n + edge)
    }

    fn obstacles_in(&self, gap: Range<usize>, lost: LostChange) -> Vec<ChangeId> {
        let rows: Vec<&Row> = self.rows[gap].iter().filter(|row| !row.marks.is_draft()).collect();
        let select = |is_wanted: &dyn Fn(&Row) -> bool| -> Vec<&Row> {
            rows.iter().copied().filter(|row| is_wanted(row)).collect()
        };
        let replaced = select(&|row| is_removed_by(row, lost.id));
        let is_back = |row: &&Row| row.is_present() || row.marks.added.is_some_and(|mark| !mark.stands());
        let is_heir = |mark: Mark| {
            let is_of_that_step = mark.stands() && self.weave.changes[mark.change].made == lost.at;
            is_of_that_step && self.survey.lies_over(mark.change, lost.id)
        };
        let has_heir = rows.iter().any(|row| row.marks.added.is_some_and(is_heir));
        if !replaced.is_empty() && replaced.iter().all(is_back) && !has_heir {
            return Vec::new();
        }

        // With the lines on both sides gone, so is its place.
        let remover = |row: &&Row| row.marks.removers().find(|&change| self.is_newer(change, lost));
        let is_own = |row: &&Row| row.marks.all().any(|mark| mark.change == lost.id);
        let (first, last) = (rows.iter().position(is_own).unwrap_or(0), rows.iter().rposition(is_own).unwrap_or(0));
        if let (Some(above), Some(below)) =
            (rows[..first].iter().find_map(remover), rows[last..].iter().find_map(remover))
        {
            return vec![above, below];
        }

        // New lines beside an insertion are no obstacle if they only replace its neighbours, and are unlike it.
        let new =
            select(&|row| row.is_present() && row.marks.adder().is_some_and(|change| self.is_newer(change, lost)));
        let own = select(&|row| row.marks.adder() == Some(lost.id));
        let [own_words, new_words] =
            [&own, &new].map(|rows| Passage::new(rows.iter().map(|row| row.text), Style::Prose));
        let shared = own_words.words.iter().filter(|word| new_words.count(word) > 0).count();
        let is_beside = new.len() <= rows.iter().filter_map(remover).count() && 2 * shared <= own_words.words.len();
        if replaced.is_empty() && is_beside {
            Vec::new()
        } else {
            new.iter().filter_map(|row| row.marks.adder()).collect()
        }
    }
}

fn is_removed_by(row: &Row, change: ChangeId) -> bool {
    row.marks.removals.iter().any(|mark| mark.change == change)
}
