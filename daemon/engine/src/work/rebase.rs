//! Giving a weave a new base. What the base holds is done, and what it lacks of the old one is an outside change.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use super::export::Selection;
use super::fit::Fit;
use super::marks::{ChangeId, Changes, Loss, LossKind, Maker, Mark, Marks};
use super::weave::{Row, Weave, pack};
use crate::align::{Hunk, Kind};
use crate::revision::Rev;
use crate::{Language, Span, Text, Version};

/// Where a new base comes from.
#[derive(Clone, Copy)]
pub(super) enum Origin<'a> {
    /// It is what HEAD held when the work began.
    Start,
    /// It came later, and may have been exported from one of these selections.
    Commit(&'a [Selection]),
}

impl Weave {
    pub(super) fn rebase(&mut self, head: &Text, base: &Text, origin: Origin, language: Language) {
        let old = self.clone();
        let mut rows = old.rows(head);
        let marked = marked_lines(&rows);
        let likely = if let Origin::Commit(likely) = origin { likely } else { &[] };
        let fit = old.fit(&rows, base, likely, language);
        if let Origin::Commit(_) = origin {
            for change in fit.restyled_work(&rows, base).into_iter().filter(|&change| old.changes.is_agents(change)) {
                self.changes[change].by = Maker::Outside;
            }
        }
        let (new_lines, at_end) = set_homes(&mut rows, &fit, base.len());
        let mut judge = Judge::new(&mut self.changes, &rows, &fit, head.body() == base.body());
        // A commit that drops a standing file, as by moving it, says nothing of the removals in it.
        let is_file_dropped =
            base.version() == Version::ABSENT && self.lives.iter().any(|life| life.is_base() && life.is_present());
        judge.give_up_replaced(&mut rows, &fit);
        judge.settle_lives(&mut self.lives, base.version() != Version::ABSENT);

        let replaced = new_lines.iter().zip(&fit.hunk_of).filter(|(lines, _)| !lines.is_empty());
        let replaced: BTreeSet<Span> = replaced.filter_map(|(_, hunk)| hunk.map(|hunk| hunk.old)).collect();
        let missing = |home: usize, by| Row::new(Marks::removed_by(by), home, base.line(home));
        let mut woven = Vec::with_capacity(rows.len());
        for (n, mut row) in rows.into_iter().enumerate() {
            let hunk = fit.hunk_of[n].filter(|_| fit.line_of[n].is_none());
            woven.extend(new_lines[n].iter().map(|&line| missing(line, judge.change_for(hunk))));
            let is_kept = match fit.line_of[n] {
                Some(_) => judge.commit(&mut row.marks),
                None if row.marks.is_base() => {
                    let is_replaced = hunk.is_some_and(|hunk| replaced.contains(&hunk.old));
                    let has_other_reason = is_replaced || is_file_dropped || matches!(origin, Origin::Start);
                    judge.uncommit(&mut row.marks, hunk, has_other_reason)
                }
                None => judge.leave(&row.marks),
            };
            if is_kept {
                woven.push(row);
            }
        }
        woven.extend(at_end.into_iter().map(|line| missing(line, judge.change_for(None))));
        for (id, lines) in marked_lines(&woven) {
            self.changes[id].is_torn |= marked.get(&id).is_some_and(|before| *before != lines);
        }
        self.strands.clear();
        pack(woven, &mut self.strands);
        if let Origin::Commit(_) = origin {
            let new = self.changes.all.iter().filter(|(id, _)| !old.changes.all.contains_key(id));
            self.left_by_head.extend(new.filter(|(_, change)| change.by == Maker::Outside).map(|(&id, _)| id));
        }
        self.tidy();
    }
}

/// The lines that each change adds or removes, apart from its drafts.
fn marked_lines<'a>(rows: &[Row<'a>]) -> BTreeMap<ChangeId, Vec<&'a str>> {
    let mut lines = BTreeMap::<ChangeId, Vec<&str>>::new();
    for row in rows.iter().filter(|row| !row.marks.is_draft()) {
        row.marks.all().for_each(|mark| lines.entry(mark.change).or_default().push(row.text));
    }
    lines
}

/// Gives each row its home in the new base. The base's lines that no row is go before the rows that took their place:
/// it gives those for each row, and the rest.
fn set_homes(rows: &mut [Row], fit: &Fit, total: usize) -> (Vec<Vec<usize>>, Vec<usize>) {
    let mut is_placed = vec![false; total];
    fit.line_of.iter().flatten().for_each(|&line| is_placed[line] = true);
    let mut is_back = vec![false; total];
    for (row, line) in rows.iter().zip(&fit.line_of) {
        if let Some(line) = line.filter(|_| row.marks.added.is_some_and(|mark| !mark.stands())) {
            is_back[line] = true;
        }
    }
    let place = |lines: Range<usize>, is_placed: &mut [bool]| -> Vec<usize> {
        lines.filter(|&line| !std::mem::replace(&mut is_placed[line], true)).collect()
    };
    let (mut new_lines, mut next, mut last_hunk) = (vec![Vec::new(); rows.len()], 0, None);
    for &n in &fit.order {
        if let Some(line) = fit.line_of[n] {
            let first = is_placed[..line].iter().rposition(|&placed| placed).map_or(0, |placed| placed + 1);
            (new_lines[n], rows[n].home, next) = (place(first..line, &mut is_placed), line, line + 1);
            continue;
        }
        // A line that is back for lost work must stay beside that work, so the rest of its hunk comes after.
        let is_begun = |hunk: &Hunk| hunk.new.range().any(|line| is_back[line]);
        if let Some(hunk) = fit.hunk_of[n].filter(|&hunk| last_hunk.replace(hunk) != Some(hunk) && !is_begun(&hunk)) {
            new_lines[n] = place(hunk.new.range(), &mut is_placed);
            next = new_lines[n].last().map_or(next, |last| last + 1);
        }
        rows[n].home = next;
    }
    (new_lines, place(0..total, &mut is_placed))
}

/// Decides what becomes of each row's marks, from top to bottom. Its methods say whether the row is still wanted.
struct Judge<'a> {
    changes: &'a mut Changes,
    /// Changes of which the new base holds some part.
    committed: BTreeSet<ChangeId>,
    /// Changes that add lines.
    adding: BTreeSet<ChangeId>,
    /// Changes with lost lines that it does not hold, and when those went.
    lost: BTreeMap<ChangeId, Rev>,
    /// The outside change that the rows since the last unchanged one belong to.
    outside: Option<ChangeId>,
    /// The formatting of each block, by the block's lines in the old base.
    formatting: BTreeMap<Span, ChangeId>,
    /// The change that the last row of the old base was given to, and those that have added lines since.
    open: Option<(ChangeId, Vec<ChangeId>)>,
    /// The change that created the file, if the base lacks it.
    creator: Option<ChangeId>,
}

impl<'a> Judge<'a> {
    fn new(changes: &'a mut Changes, rows: &[Row], fit: &Fit, is_head: bool) -> Self {
        let (mut committed, mut lost) = (BTreeSet::new(), BTreeMap::new());
        for (row, line) in rows.iter().zip(&fit.line_of) {
            match row.marks.added {
                Some(added) if line.is_some() => committed.extend([added.change]),
                Some(Mark { change, lost: Some(loss) }) => lost.extend([(change, loss.at)]),
                _ => {}
            }
        }
        // So are the changes whose lines those replaced, though none of their own text may be left.
        let is_under = |row: &&Row, committed: &BTreeSet<ChangeId>| {
            row.marks.added.is_some_and(|mark| mark.stands() && !committed.contains(&mark.change))
                && row.marks.removers().any(|change| committed.contains(&change))
        };
        loop {
            let under: Vec<_> =
                rows.iter().filter(|row| is_under(row, &committed)).map(|row| row.marks.adder()).collect();
            if under.is_empty() {
                break;
            }
            committed.extend(under.into_iter().flatten());
        }
        if is_head {
            committed.extend(changes.all.keys());
        }
        let adding = rows.iter().filter_map(|row| row.marks.adder()).collect();
        Self { changes, committed, adding, lost, outside: None, formatting: BTreeMap::new(), open: None, creator: None }
    }

    /// The change by which the file differs from the base here. It is older than any loss, since it went unnoticed.
    fn change_for(&mut self, hunk: Option<Hunk>) -> ChangeId {
        match hunk.filter(|hunk| hunk.kind == Kind::Reformatted) {
            Some(block) => {
                *self.formatting.entry(block.old).or_insert_with(|| self.changes.add(Maker::Formatter, Rev::default()))
            }
            None => *self.outside.get_or_insert_with(|| self.changes.add(Maker::Outside, Rev::default())),
        }
    }

    fn settle_lives(&mut self, lives: &mut Vec<Marks>, exists: bool) {
        if exists && lives.is_empty() {
            lives.push(Marks::removed_by(self.change_for(None)));
        }
        let last = lives.iter().position(Marks::is_present).or(lives.len().checked_sub(1));
        for (n, mut life) in std::mem::take(lives).into_iter().enumerate() {
            let is_kept = match life.added {
                _ if exists && Some(n) == last => self.commit(&mut life),
                None => self.uncommit(&mut life, None, false),
                Some(_) => !exists && self.leave(&life),
            };
            lives.extend(is_kept.then_some(life));
        }
        self.creator = lives.iter().find(|life| life.is_present()).and_then(Marks::adder);
        (self.outside, self.open) = (None, None);
    }

    /// For what the new base holds.
    fn commit(&mut self, marks: &mut Marks) -> bool {
        let was_present = marks.is_present();
        let was_lost = marks.added.take().is_some_and(|added| !added.stands());
        if was_present {
            (self.outside, self.open) = (None, None);
        } else if was_lost || marks.is_present() {
            marks.remove(self.change_for(None));
        }
        true
    }

    /// For what the old base held and the new one does not. Its removal is taken to be committed, unless the base
    /// lacks it for another reason, or has other lines there than those that the remover put in its place.
    fn uncommit(&mut self, marks: &mut Marks, hunk: Option<Hunk>, has_other_reason: bool) -> bool {
        let has_other_lines = hunk.is_some_and(|hunk| !hunk.new.is_empty());
        let is_open = |change| {
            let is_in_doubt = if self.adding.contains(&change) {
                has_other_reason || has_other_lines
            } else {
                has_other_reason && self.changes[change].by != Maker::Outside
            };
            is_in_doubt && !self.committed.contains(&change)
        };
        let is_in_use = marks.is_present() || marks.removers().any(is_open);
        if !is_in_use {
            // Lost work that had removed it may come back, along with the old base.
            marks.removals.retain(|mark| self.lost.contains_key(&mark.change));
            let Some(at) = marks.removals.first().map(|mark| self.lost[&mark.change]) else { return false };
            let change = self.changes.add(Maker::Outside, Rev::default());
            marks.added = Some(Mark { change, lost: Some(Loss { at, kind: LossKind::Replaced }) });
            return true;
        }
        marks.removals.retain(|mark| mark.stands() || self.lost.contains_key(&mark.change));
        let change = self.change_for(hunk);
        let open = self.open.replace((change, Vec::new())).filter(|&(last, _)| last == change);
        for inside in open.into_iter().flat_map(|(_, inside)| inside) {
            self.changes.put_within(inside, change);
        }
        marks.added = Some(Mark::new(change));
        self.rest_on_creator(marks);
        true
    }

    /// For what neither base holds. It is done with if what removed it is committed.
    fn leave(&mut self, marks: &Marks) -> bool {
        self.rest_on_creator(marks);
        if let Some((_, inside)) = &mut self.open {
            inside.extend(marks.adder());
        }
        self.outlasts_commit(marks)
    }

    fn outlasts_commit(&self, marks: &Marks) -> bool {
        let is_lost = marks.added.is_some_and(|mark| !mark.stands()) && !marks.is_draft();
        is_lost || !marks.removers().any(|change| self.committed.contains(&change))
    }

    fn rest_on_creator(&mut self, marks: &Marks) {
        if let Some(creator) = self.creator {
            marks.all().for_each(|mark| self.changes.put_within(mark.change, creator));
        }
    }

    /// Lost lines are not wanted back once what was written in their place is committed. Nor is the rest of
    /// formatting of which the base has a part, or of a change that loses a row, since it would not be whole. Nor is
    /// an outside change to lines that the two bases disagree on, nor what was written over any of these.
    fn give_up_replaced(&self, rows: &mut [Row], fit: &Fit) {
        let committed = rows.iter().zip(&fit.line_of).filter_map(|(row, line)| line.and(row.marks.adder()));
        let newer = committed.map(|change| &self.changes[change]);
        let replaced: BTreeSet<(ChangeId, Rev)> =
            newer.flat_map(|change| change.within.iter().map(|&outer| (outer, change.made))).collect();
        let uncommitted = rows.iter().zip(&fit.line_of).filter(|(row, line)| line.is_none() && !row.marks.is_base());
        let leaving = uncommitted.map(|(row, _)| &row.marks).filter(|marks| !self.outlasts_commit(marks));
        let with_others = leaving.filter(|marks| !marks.is_draft() || marks.removals.len() > 1);
        let mut torn: BTreeSet<ChangeId> = with_others.flat_map(Marks::all).map(|mark| mark.change).collect();
        torn.extend(self.committed.iter().filter(|&&change| self.changes[change].by == Maker::Formatter));
        let moving = rows.iter().zip(&fit.line_of).filter(|(row, line)| row.marks.is_base() != line.is_some());
        let uprooted = moving.flat_map(|(row, _)| &row.marks.removals).map(|mark| mark.change);
        torn.extend(uprooted.filter(|&change| !self.changes.is_agents(change)));
        let is_on_torn = |row: &&Row| row.marks.added.is_some_and(|mark| !mark.stands() && torn.contains(&mark.change));
        let above: Vec<Mark> = rows.iter().filter(is_on_torn).flat_map(|row| row.marks.removals.clone()).collect();
        torn.extend(above.iter().map(|mark| mark.change));
        let is_spent = |mark: &Mark| mark.lost.is_some_and(|loss| replaced.contains(&(mark.change, loss.at)));
        for row in rows {
            for mark in row.marks.all_mut().filter(|mark| is_spent(mark) || torn.contains(&mark.change)) {
                mark.give_up();
            }
        }
    }
}
