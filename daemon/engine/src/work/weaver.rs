//! Weaving new lines into the rows whose place they take.

use std::collections::{BTreeMap, BTreeSet};

use super::marks::{Change, ChangeId, Changes, Loss, LossKind, Maker, Mark, Marks};
use super::weave::Row;
use super::words::{self, Passage, Style, has_words};
use crate::revision::Rev;
use crate::text::is_blank;

/// How many lines of its earlier drafts a change keeps, to know them again in an old buffer or in a commit.
const MAX_DRAFT_LINES: usize = 16;

/// Whether whoever replaces lines knew that they were there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Sight {
    /// It builds on them.
    Seen,
    /// It overwrites them.
    Unseen,
}

/// The changes that added the present lines on each side of some rows. The base's lines have none.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Neighbours {
    pub before: Option<ChangeId>,
    pub after: Option<ChangeId>,
}

/// One step's way through the rows of a file, from top to bottom.
pub(super) struct Weaver<'w, 'a> {
    pub changes: &'w mut Changes,
    pub by: Maker,
    pub sight: Sight,
    pub rev: Rev,
    pub style: Style,
    /// The change that created the file.
    pub creator: Option<ChangeId>,
    /// The rows so far.
    pub rows: Vec<Row<'a>>,
    /// The home of a line that is put in next.
    pub home: usize,
    pub neighbours: Neighbours,
    /// The lost changes that had removed the last present line.
    pub former_removers: Vec<ChangeId>,
    /// Changes that an edit ran together, each with the one that it became part of.
    pub joined: BTreeMap<ChangeId, ChangeId>,
    /// Changes whose lost lines are back.
    pub revived: BTreeSet<ChangeId>,
}

impl<'w, 'a> Weaver<'w, 'a> {
    pub fn new(changes: &'w mut Changes, by: Maker, sight: Sight, rev: Rev, style: Style) -> Self {
        let (creator, rows, home, neighbours, former_removers, joined, revived) = Default::default();
        Self { changes, by, sight, rev, style, creator, rows, home, neighbours, former_removers, joined, revived }
    }

    /// Notes the last present line so far.
    pub fn go_on_from(&mut self, marks: &Marks) {
        self.neighbours.before = marks.adder();
        self.former_removers = marks.removals.iter().map(|mark| mark.change).collect();
    }

    pub fn push(&mut self, row: Row<'a>) {
        self.home = row.next_home();
        if row.is_present() {
            self.go_on_from(&row.marks);
        }
        self.rows.push(row);
    }

    /// Makes `lines` the present ones of `rows`. A line that is there already stays, and one that was there comes back.
    pub fn replace(&mut self, rows: Vec<Row<'a>>, lines: &[&'a str], after: Option<ChangeId>) {
        let pairs = self.pairs(&rows, lines);
        let (mut rows, mut from) = (rows.into_iter(), (0, 0));
        for (i, j) in pairs {
            let between: Vec<Row> = rows.by_ref().take(i - from.0).collect();
            let mut paired = rows.next().expect("a pair names a row");
            self.neighbours.after = paired.marks.adder();
            self.rewrite(between, &lines[from.1..j]);
            self.bring_back(&mut paired.marks);
            self.push(paired);
            from = (i + 1, j + 1);
        }
        self.neighbours.after = after;
        self.rewrite(rows.collect(), &lines[from.1..]);
    }

    fn is_own(&self, change: ChangeId) -> bool {
        self.by.agent().is_some() && self.changes[change].by == self.by
    }

    /// An agent that writes a line like one that another removed makes a change of its own.
    pub fn may_bring_back(&self, marks: &Marks) -> bool {
        self.sight == Sight::Unseen || marks.removers().all(|change| self.is_own(change))
    }

    pub fn loss(&self) -> Option<Loss> {
        Some(Loss { at: self.rev, kind: LossKind::Overwritten })
    }

    pub fn bring_back(&mut self, marks: &mut Marks) {
        if marks.is_present() {
            return;
        }
        marks.removals.retain(|mark| !self.is_own(mark.change));
        for removal in marks.removals.iter_mut().filter(|mark| mark.stands()) {
            removal.lost = self.loss();
        }
        if let Some(added) = &mut marks.added {
            added.lost = None;
            self.revived.insert(added.change);
        }
    }

    /// Takes away something that is present. `id` is the step's change here. A removal that was overwritten is made
    /// again by that, unless the line gives way to something new.
    pub fn take_away(&mut self, marks: &mut Marks, id: ChangeId, gives_way: bool) {
        let overwritten = marks.removals.iter_mut().filter(|mark| !gives_way && mark.is_lost_by(LossKind::Overwritten));
        let repeated = overwritten.max_by_key(|mark| mark.lost.map(|loss| loss.at));
        if self.sight == Sight::Seen || marks.added.is_some_and(|mark| self.is_own(mark.change)) {
            marks.remove(id);
        } else if let Some(removal) = repeated {
            removal.lost = None;
        } else if let Some(added) = &mut marks.added {
            added.lost = self.loss();
        } else {
            marks.remove(id);
        }
    }

    /// Puts `lines` in place of all that is present of `rows`, with which they have no line in common.
    pub fn rewrite(&mut self, mut rows: Vec<Row<'a>>, lines: &[&'a str]) {
        let going: Vec<usize> = (0..rows.len()).filter(|&n| rows[n].is_present()).collect();
        if going.is_empty() && lines.is_empty() {
            return self.weave_in(rows, &going, lines, None);
        }
        let may_be_restyled = [going.len(), lines.len()].iter().all(|len| (1..=words::MAX_LINES).contains(len));
        if self.by == Maker::Outside && self.style != Style::Parsed && may_be_restyled {
            let old = Passage::new(going.iter().map(|&n| rows[n].text), self.style);
            let new = Passage::new(lines.iter().copied(), self.style);
            if !old.words.is_empty() && old.words == new.words {
                return self.restyle_in_blocks(rows, &going, lines, (&old, &new));
            }
        }
        let id = self.change_for(self.by.clone(), &rows, &going);
        if self.sight == Sight::Seen {
            self.settle_own_losses(&mut rows, &going, !lines.is_empty());
        }
        for &n in &going {
            if let Some(change) = rows[n].marks.adder().filter(|_| self.sight == Sight::Unseen && !lines.is_empty()) {
                self.changes.put_within(id, change);
            }
            if rows[n].is_present() {
                self.take_away(&mut rows[n].marks, id, !lines.is_empty());
            }
        }
        if self.sight == Sight::Unseen && !lines.is_empty() {
            self.keep_standing_words(&mut rows, &going, lines, id);
            self.take_over_removals(&mut rows, id);
        }
        self.weave_in(rows, &going, lines, Some(id));
    }

    /// Puts `lines` in place of what is present of `rows`, from which they differ in formatting only. If those had
    /// one author, the new lines are that author's.
    pub fn restyle(&mut self, mut rows: Vec<Row<'a>>, lines: &[&'a str]) {
        let going: Vec<usize> = (0..rows.len()).filter(|&n| rows[n].is_present()).collect();
        let Neighbours { before, after } = self.neighbours;
        let mut owners: Vec<Option<ChangeId>> = going.iter().map(|&n| rows[n].marks.adder()).collect();
        if owners.is_empty() {
            owners = vec![before, after];
        }
        // The new lines also show the effect of removals between the old ones.
        let mut under: Vec<ChangeId> = rows.iter().flat_map(|row| row.marks.removers()).collect();
        let maker = |change: Option<ChangeId>| change.map(|change| self.changes[change].by.clone());
        let owner = maker(owners[0]);
        let is_sole = owners.iter().copied().chain(under.iter().copied().map(Some)).all(|one| maker(one) == owner);
        let id = self.change_for(owner.filter(|_| is_sole).unwrap_or(Maker::Formatter), &rows, &going);
        if going.iter().map(|&n| rows[n].text).chain(lines.iter().copied()).all(is_blank) {
            // Blank lines beside a change were put right because of it.
            under.extend([before, after].into_iter().flatten().filter(|&change| self.changes.is_agents(change)));
        }
        for change in under {
            self.changes.put_within(id, change);
        }
        for &n in &going {
            rows[n].marks.remove(id);
        }
        self.weave_in(rows, &going, lines, Some(id));
    }

    /// Restyles lines that have the same words, in blocks that start where a line starts in both.
    fn restyle_in_blocks(&mut self, rows: Vec<Row<'a>>, going: &[usize], lines: &[&'a str], of: (&Passage, &Passage)) {
        let start = |line: &str| line.trim_start().chars().next().filter(|_| has_words(line));
        let starts = (1..lines.len()).filter(|&j| start(lines[j]).is_some() && of.1.words_before(j) > 0);
        let starts: BTreeMap<usize, usize> = starts.map(|j| (of.1.words_before(j), j)).collect();
        let mut cuts = Vec::new();
        for (i, &n) in going.iter().enumerate().skip(1) {
            let cut = starts.get(&of.0.words_before(i)).filter(|&&j| start(lines[j]) == start(rows[n].text));
            cuts.extend(cut.map(|&j| (going[i - 1] + 1, j)));
        }
        let (after, end) = (self.neighbours.after, (rows.len(), lines.len()));
        let (mut rows, mut from) = (rows.into_iter(), (0, 0));
        for (i, j) in cuts.into_iter().chain([end]) {
            let mut block: Vec<Row> = rows.by_ref().take(i - from.0).collect();
            let first = block.iter().position(Row::is_present).unwrap_or(0);
            block.drain(..first).for_each(|row| self.push(row));
            let tail = block.split_off(block.iter().rposition(Row::is_present).map_or(0, |last| last + 1));
            let next = rows.as_slice().iter().find(|row| row.is_present());
            self.neighbours.after = next.map_or(after, |row| row.marks.adder());
            self.restyle(block, &lines[from.1..j]);
            tail.into_iter().for_each(|row| self.push(row));
            from = (i, j);
        }
    }

    /// The change that an edit here belongs to: the one whose lines its maker is editing, or a new one.
    fn change_for(&mut self, by: Maker, rows: &[Row], going: &[usize]) -> ChangeId {
        let Neighbours { before, after } = self.neighbours;
        let around = before.filter(|_| before == after);
        let edited = going.iter().filter_map(|&n| rows[n].marks.adder()).chain(around);
        let own = edited.filter(|&change| by != Maker::Outside && self.changes[change].by == by);
        let mut own: BTreeSet<ChangeId> = own.map(|change| self.whole(change)).collect();
        if by == Maker::Formatter {
            // If formatting went on in a change that other lines here rest on, each would rest on the other.
            let is_other = |change: ChangeId| self.changes[change].by != Maker::Formatter;
            let is_built_on = |row: &Row| {
                let adder = row.marks.adder().map(|change| self.whole(change));
                adder.is_some_and(|change| own.contains(&change)) && row.marks.removers().any(is_other)
            };
            if going.iter().filter_map(|&n| rows[n].marks.adder()).any(is_other) || rows.iter().any(is_built_on) {
                own.clear();
            }
        }
        let id = own.first().copied().unwrap_or_else(|| self.changes.add(by, self.rev));
        self.joined.extend(own.into_iter().skip(1).map(|part| (part, id)));
        self.changes[id].made = self.rev;
        for outer in around.into_iter().chain(self.creator) {
            self.changes.put_within(id, outer);
        }
        id
    }

    fn whole(&self, mut change: ChangeId) -> ChangeId {
        while let Some(&next) = self.joined.get(&change) {
            change = next;
        }
        change
    }

    /// An agent that removes a line again has redone that much. If it writes something else there, or replaces what
    /// took the place of its lines, it does not want those back.
    fn settle_own_losses(&mut self, rows: &mut [Row], going: &[usize], writes: bool) {
        let mut given_up = BTreeSet::new();
        for &n in going {
            let marks = &mut rows[n].marks;
            given_up.extend(marks.adder().into_iter().flat_map(|change| self.changes[change].within.clone()));
            if writes {
                given_up.extend(marks.removals.iter().map(|mark| mark.change));
                for dropped in marks.removals.extract_if(.., |mark| self.is_own(mark.change)).collect::<Vec<_>>() {
                    self.changes[dropped.change].is_torn = true;
                }
            } else if let Some(removal) = marks.removals.iter_mut().find(|mark| self.is_own(mark.change)) {
                removal.lost = None;
            }
        }
        given_up.retain(|&change| writes && self.is_own(change));
        let is_given_up = |id: ChangeId| {
            let Change { by, within, .. } = &self.changes[id];
            given_up.contains(&id) || (*by == Maker::Formatter && within.iter().any(|under| given_up.contains(under)))
        };
        let added = rows.iter_mut().filter_map(|row| row.marks.added.as_mut());
        for mark in added.filter(|mark| is_given_up(mark.change)) {
            mark.give_up();
        }
    }

    /// What overwrites a whole change stands in place of the lines that it replaced, unless those are work. Each of the
    /// two can then come back without the other.
    fn take_over_removals(&self, rows: &mut [Row], id: ChangeId) {
        let Neighbours { before, after } = self.neighbours;
        let kept = rows.iter().filter(|row| row.marks.removers().any(|change| change == id));
        let left: BTreeSet<ChangeId> = kept.filter_map(|row| row.marks.adder()).collect();
        let is_whole = |change: &ChangeId| !left.contains(change) && ![before, after].contains(&Some(*change));
        let lost = rows.iter().filter_map(|row| row.marks.added.filter(|added| added.lost == self.loss()));
        let overwritten: BTreeSet<ChangeId> = lost.map(|added| added.change).filter(is_whole).collect();
        let is_work = |marks: &Marks| marks.adder().is_some_and(|change| self.changes.is_agents(change));
        for marks in rows.iter_mut().map(|row| &mut row.marks).filter(|marks| !is_work(marks) && !marks.is_draft()) {
            if let Some(mark) = marks.removals.iter_mut().find(|m| m.stands() && overwritten.contains(&m.change)) {
                mark.lost = self.loss();
                marks.remove(id);
            }
        }
    }

    /// An agent's line is not lost while its words stand in the new lines. Then the new change rests on it.
    fn keep_standing_words(&mut self, rows: &mut [Row], going: &[usize], lines: &[&str], id: ChangeId) {
        let is_lost_work = |row: &Row| {
            let added = row.marks.added.filter(|mark| mark.is_lost_by(LossKind::Overwritten) && !row.marks.is_draft());
            added.is_some_and(|mark| self.changes.is_agents(mark.change))
        };
        let lost: Vec<usize> = (0..rows.len()).filter(|&n| is_lost_work(&rows[n])).collect();
        if lost.is_empty() {
            return;
        }
        let texts = |some: &[usize]| -> Vec<&str> { some.iter().map(|&n| rows[n].text).collect() };
        let passage = |lines: &[&str]| Passage::new(words::relevant(lines, &texts(&lost)), self.style);
        let (old, new) = (passage(&texts(going)), passage(lines));
        let mut taken_back = BTreeSet::new();
        for row in rows.iter().filter(|row| !row.marks.is_draft() && row.marks.removers().any(|change| change != id)) {
            if self.style.words(row.text).iter().any(|word| new.count(word) > old.count(word)) {
                taken_back.extend(row.marks.removers().filter(|&change| self.changes[change].made < self.rev));
            }
        }
        let is_sorted = old.is_shuffle_of(&new) && going.len() > 1;
        let stands = |n: usize| new.holds(rows[n].text) || (is_sorted && going.binary_search(&n).is_ok());
        let all_stand = going.iter().all(|&n| !has_words(rows[n].text) || stands(n));
        let is_kept = |&n: &usize| {
            let kept = match rows[n].text {
                text if has_words(text) => stands(n),
                text => going.binary_search(&n).is_ok() && (all_stand || is_blank(text)),
            };
            kept && rows[n].marks.adder().is_some_and(|change| !taken_back.contains(&change))
        };
        for n in lost.into_iter().filter(is_kept).collect::<Vec<_>>() {
            rows[n].marks.added = rows[n].marks.adder().map(Mark::new);
            rows[n].marks.remove(id);
        }
    }

    /// Adds the rows, with the lines of change `id` after those that they replace.
    fn weave_in(&mut self, rows: Vec<Row<'a>>, going: &[usize], lines: &[&'a str], id: Option<ChangeId>) {
        // Another's lost change needs the line that it replaced.
        let is_old_draft = |n: usize, row: &Row| {
            row.marks.is_draft() && row.marks.removals.len() == 1 && going.binary_search(&n).is_err()
        };
        let drafts = rows.iter().enumerate().filter(|&(n, row)| is_old_draft(n, row)).count();
        let mut excess = drafts.saturating_sub(MAX_DRAFT_LINES);
        // What had replaced the line before must stay beside it, or it would come back below the new lines.
        let is_heir = |row: &Row| row.marks.adder().is_some_and(|change| self.former_removers.contains(&change));
        let last = going.last().copied().or_else(|| rows.iter().rposition(is_heir));
        let mut rows = rows.into_iter().enumerate();
        for (n, row) in rows.by_ref().take(last.map_or(0, |last| last + 1)) {
            if excess > 0 && is_old_draft(n, &row) {
                excess -= 1;
            } else {
                self.push(row);
            }
        }
        for (&text, id) in lines.iter().filter_map(|text| Some((text, id?))) {
            self.push(Row::new(Marks::added_by(id), self.home, text));
        }
        for (_, row) in rows.filter(|(n, row)| excess == 0 || !is_old_draft(*n, row)) {
            self.push(row);
        }
    }

    /// Creates the file, before its lines are woven in, and gives the change that did.
    pub fn create(&mut self, lives: &mut Vec<Marks>, lines: &[&str], rows: &[Row]) {
        // A file that was wiped is the same file only if it comes back with some of its lines.
        let comes_back = |life: &Marks| {
            let is_alike = || lines.is_empty() || rows.iter().any(|row| lines.first() == Some(&row.text));
            self.may_bring_back(life) && (life.added.is_none_or(|mark| mark.stands()) || is_alike())
        };
        match lives.iter().rposition(comes_back) {
            Some(life) => self.bring_back(&mut lives[life]),
            None => lives.push(Marks::added_by(self.changes.add(self.by.clone(), self.rev))),
        }
        self.creator = lives.iter().find(|life| life.is_present()).and_then(Marks::adder);
    }
}
