//! Every line that a file has had since its base, in the order of the file, each with its marks.
//!
//! The weave holds the text of absent lines only. It is stored as it is, so a change to its types, or to those of
//! the marks, needs a new store format and a migration.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::marks::{ChangeId, Changes, Loss, LossKind, Maker, Mark, Marks};
use super::places::{Swap, Turn, places, with_neighbours};
use crate::revision::Rev;
use crate::{Lines, Text, Version};

/// Neighbouring lines with the same marks.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Strand {
    pub marks: Marks,
    /// The [home](Row::home) of its first line.
    pub home: usize,
    pub len: usize,
    /// Its lines, each ended, if they are absent.
    pub text: String,
}

impl Strand {
    /// The home of a line that is put in after it.
    pub fn next_home(&self) -> usize {
        if self.marks.is_base() { self.home + self.len } else { self.home }
    }

    /// Takes the first `len` lines out of a present strand.
    pub fn split_front(&mut self, len: usize) -> Self {
        let front = Self { len, ..self.clone() };
        (self.home, self.len) = (front.next_home(), self.len - len);
        front
    }
}

/// One line of a strand. Rules are stated on rows, and strands only keep them small.
#[derive(Clone, Debug)]
pub(super) struct Row<'a> {
    pub marks: Marks,
    /// Its number in the base, or that of the base's line before which it belongs. Moving a block leaves this alone,
    /// so that work in the block can be committed without the move.
    pub home: usize,
    pub text: &'a str,
    /// Its number in the file when it was unpacked, if the file had it.
    pub old_line: Option<usize>,
}

impl<'a> Row<'a> {
    /// One that the weave did not have.
    pub fn new(marks: Marks, home: usize, text: &'a str) -> Self {
        Self { marks, home, text, old_line: None }
    }

    pub fn is_present(&self) -> bool {
        self.marks.is_present()
    }

    pub fn was_present(&self) -> bool {
        self.old_line.is_some()
    }

    /// The home of a line that is put in after it.
    pub fn next_home(&self) -> usize {
        self.home + usize::from(self.marks.is_base())
    }

    /// Sorts rows into the order of the base.
    pub fn place_in_base(&self) -> (usize, bool) {
        (self.home, self.marks.is_base())
    }
}

/// The rows of some strands, whose present lines are those of `head` from `first` on.
pub(super) fn unpack<'a>(strands: &'a [Strand], head: &'a Lines, first: usize) -> Vec<Row<'a>> {
    let (mut rows, mut line) = (Vec::with_capacity(strands.iter().map(|strand| strand.len).sum()), first);
    for strand in strands {
        let mut absent = strand.text.split_terminator('\n');
        for n in 0..strand.len {
            let old_line = strand.marks.is_present().then_some(line);
            let text = absent.next().unwrap_or_else(|| {
                line += 1;
                head.line(line - 1)
            });
            let home = if strand.marks.is_base() { strand.home + n } else { strand.home };
            rows.push(Row { marks: strand.marks.clone(), home, text, old_line });
        }
    }
    rows
}

/// Adds rows to the end of `strands`.
pub(super) fn pack<'a>(rows: impl IntoIterator<Item = Row<'a>>, strands: &mut Vec<Strand>) {
    for row in rows {
        let is_present = row.is_present();
        push(strands, Strand { marks: row.marks, home: row.home, len: 1, text: String::new() });
        if let Some(last) = strands.last_mut().filter(|_| !is_present) {
            last.text.extend([row.text, "\n"]);
        }
    }
}

/// Adds a strand, as part of the last one if it can be.
pub(super) fn push(strands: &mut Vec<Strand>, strand: Strand) {
    match strands.last_mut() {
        Some(last) if last.next_home() == strand.home && last.marks == strand.marks => {
            last.len += strand.len;
            last.text.push_str(&strand.text);
        }
        _ => strands.push(strand),
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Weave {
    pub strands: Vec<Strand>,
    /// Each time that the file existed. At most one is present.
    pub lives: Vec<Marks>,
    pub changes: Changes,
    /// What the steps that lost something did at each such place, and when.
    pub swaps: BTreeMap<Swap, Rev>,
    /// The outside changes that moves of HEAD have made since the last step: how the old base differs from the new.
    #[serde(skip)]
    pub left_by_head: BTreeSet<ChangeId>,
}

impl Weave {
    pub fn new(base: &Text) -> Self {
        let mut weave = Self::default();
        if !base.is_empty() {
            weave.strands.push(Strand { marks: Marks::default(), home: 0, len: base.len(), text: String::new() });
        }
        if base.version() != Version::ABSENT {
            weave.lives.push(Marks::default());
        }
        weave
    }

    pub fn rows<'a>(&'a self, head: &'a Lines) -> Vec<Row<'a>> {
        unpack(&self.strands, head, 0)
    }

    /// Whether it is sound, and a weave of this head.
    pub fn fits(&self, head: &Lines) -> bool {
        let (present, absent): (Vec<&Strand>, _) = self.strands.iter().partition(|strand| strand.marks.is_present());
        present.iter().map(|strand| strand.len).sum::<usize>() == head.len()
            && present.iter().all(|strand| strand.text.is_empty())
            && absent.iter().all(|strand| strand.text.matches('\n').count() == strand.len)
            && self.marks().flat_map(Marks::all).all(|mark| self.changes.all.contains_key(&mark.change))
    }

    pub fn marks(&self) -> impl Iterator<Item = &Marks> {
        self.strands.iter().map(|strand| &strand.marks).chain(&self.lives)
    }

    pub fn marks_mut(&mut self) -> impl Iterator<Item = &mut Marks> {
        self.strands.iter_mut().map(|strand| &mut strand.marks).chain(&mut self.lives)
    }

    /// The change that created the file as it is now.
    pub fn creator(&self) -> Option<ChangeId> {
        self.lives.iter().find(|life| life.is_present())?.adder()
    }

    /// The agent behind each mark of work, standing or lost.
    pub fn agents_by_mark(&self) -> impl Iterator<Item = &Arc<str>> {
        let marks = self.marks().filter(|marks| !marks.is_draft()).flat_map(Marks::all);
        marks.filter_map(|mark| self.changes[mark.change].by.agent())
    }

    /// Remembers what the step at `rev` has done to `rows`, wherever it lost something.
    pub fn note_swaps<'a>(&mut self, rows: &[Row<'a>], rev: Rev) {
        let turn = |row: &Row<'a>| Turn { text: row.text, was: row.was_present(), is: row.is_present() };
        let turns: Vec<Turn> = rows.iter().map(turn).collect();
        let is_lost = |mark: &Mark| mark.lost.is_some_and(|loss| loss.at == rev);
        for place in places(&turns) {
            // Rows that the step has put in another order show a text that the file never had.
            let old_lines = with_neighbours(rows, &place).iter().filter_map(|row| row.old_line);
            let stood_so = old_lines.clone().zip(old_lines.skip(1)).all(|(above, below)| above + 1 == below);
            if stood_so && rows[place.clone()].iter().flat_map(|row| row.marks.all()).any(is_lost) {
                self.swaps.insert(Swap::at(&turns, &place), rev);
            }
        }
    }

    /// Makes each key a part of the change that it maps to.
    pub fn join(&mut self, joined: &BTreeMap<ChangeId, ChangeId>) {
        let whole = |mut id| {
            while let Some(&next) = joined.get(&id) {
                id = next;
            }
            id
        };
        for mark in self.marks_mut().flat_map(Marks::all_mut) {
            mark.change = whole(mark.change);
        }
        for &part in joined.keys() {
            let within = std::mem::take(&mut self.changes[part].within);
            self.changes[whole(part)].within.extend(within);
            self.changes[whole(part)].is_torn |= self.changes[part].is_torn;
        }
        for (&id, change) in &mut self.changes.all {
            let within: BTreeSet<ChangeId> = change.within.iter().map(|&outer| whole(outer)).collect();
            change.within = within.into_iter().filter(|&outer| outer != id).collect();
        }
    }

    /// Keeps drafts absent. One that has come back is ordinary work, so the edit that had replaced it becomes a lost
    /// change of its own. The two are one again when that edit stands.
    pub fn regroup_drafts(&mut self) {
        let revived = self.marks().filter(|marks| marks.is_present() && marks.is_draft());
        for draft in revived.filter_map(Marks::adder).collect::<BTreeSet<_>>() {
            let change = self.changes[draft].clone();
            let later = self.changes.add(change.by.clone(), change.made);
            self.changes[later] = change;
            for mark in self.marks_mut().flat_map(Marks::all_mut) {
                if mark.change == draft && !mark.stands() {
                    mark.change = later;
                }
            }
            for change in self.changes.all.values_mut().filter(|change| change.within.contains(&draft)) {
                change.within.push(later);
            }
        }
        let mut joined = BTreeMap::new();
        for marks in self.marks() {
            let Some(Mark { change: draft, lost: None }) = marks.added else { continue };
            let is_later_edit = |&other: &ChangeId| {
                other > draft && self.changes.is_agents(other) && self.changes[other].by == self.changes[draft].by
            };
            joined.extend(marks.removers().filter(is_later_edit).map(|later| (later, draft)));
        }
        if !joined.is_empty() {
            self.join(&joined);
        }
    }

    /// Drops the lost outside changes that no agent's work went with, and the changes that nothing names.
    pub fn tidy(&mut self) {
        let (mut wipes, mut standing) = (BTreeSet::<Rev>::new(), BTreeSet::new());
        // A lost change must still know the line that it replaced, or it would come back beside the new one.
        let needs_line = |changes: &Changes, mark: &Mark| changes.is_agents(mark.change) || !mark.stands();
        for marks in self.marks().filter(|marks| marks.removals.iter().any(|mark| needs_line(&self.changes, mark))) {
            // Formatting that a change rests on comes back with it, and so is kept whole too.
            standing.extend(marks.adder().filter(|&change| self.changes[change].by == Maker::Formatter));
        }
        for mark in self.marks().filter(|marks| !marks.is_draft()).flat_map(Marks::all) {
            let change = &self.changes[mark.change];
            if change.by.agent().is_some() {
                wipes.extend([mark.lost.map_or(change.made, |loss| loss.at), change.made]);
            } else if change.by == Maker::Formatter && mark.stands() {
                // Half of a reformatted block is no use to anybody, so all of it is kept.
                standing.insert(mark.change);
            }
        }
        // A change that may come back is kept whole.
        let at_wipes =
            self.marks().flat_map(Marks::all).filter(|mark| mark.lost.is_some_and(|l| wipes.contains(&l.at)));
        standing.extend(at_wipes.map(|mark| mark.change));
        let Self { strands, lives, changes, .. } = self;
        let is_kept = |marks: &mut Marks| {
            let is_spent = |mark: &Mark| {
                let may_come_back = |loss: Loss| {
                    loss.kind != LossKind::Replaced && (standing.contains(&mark.change) || wipes.contains(&loss.at))
                };
                !changes.is_agents(mark.change) && mark.lost.is_some_and(|loss| !may_come_back(loss))
            };
            marks.removals.retain(|mark| !is_spent(mark));
            !marks.added.as_ref().is_some_and(is_spent) || marks.removals.iter().any(|mark| needs_line(changes, mark))
        };
        lives.retain_mut(&is_kept);
        for mut strand in std::mem::take(strands) {
            if is_kept(&mut strand.marks) {
                push(strands, strand);
            }
        }
        let named: BTreeSet<ChangeId> = self.marks().flat_map(Marks::all).map(|mark| mark.change).collect();
        self.changes.all.retain(|id, _| named.contains(id));
        for change in self.changes.all.values_mut() {
            change.within.retain(|outer| named.contains(outer));
        }
        let losses: BTreeSet<Rev> = self.marks().flat_map(Marks::all).filter_map(|mark| Some(mark.lost?.at)).collect();
        self.swaps.retain(|_, at| losses.contains(at));
    }

    /// Roughly the memory that it takes.
    pub fn weight(&self) -> usize {
        let texts: usize = self.strands.iter().map(|strand| strand.text.capacity()).sum();
        texts + self.strands.capacity() * size_of::<Strand>() + self.changes.all.len() * 96 + self.swaps.len() * 24
    }
}
