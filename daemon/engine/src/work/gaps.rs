//! The blank lines between blocks. One is as good as another in the file, so the weave gives each block that comes or
//! goes those that are beside it. A commit of that block then rests on nobody else's.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::edit::{Write, without_kept_lines};
use super::weave::{ChangeId, Row, Weave};
use crate::Text;
use crate::align::Hunk;
use crate::text::is_blank;

impl Weave {
    /// A new block between blank lines gives the same text whether those above or those below count as its own. So if an
    /// edge at this line would part it from the ones that it has, it takes the others.
    pub fn make_way(&mut self, present: &[usize], line: usize) {
        if !self.cuts_a_change(present, line) {
            return;
        }
        let edge = present[line];
        let is_own = |row: &Row| row.adder() == self.rows[edge].adder();
        let (is_added, is_its) = (|n: &usize| self.rows[*n].adder().is_some(), |n: &usize| is_own(&self.rows[*n]));
        let start = (0..edge).rev().take_while(is_added).filter(is_its).last().unwrap_or(edge);
        let end = (edge..self.rows.len()).take_while(is_added).filter(is_its).last().unwrap_or(edge) + 1;
        let are_twins = |own: &Row, other: &Row| {
            let is_gap = |row: &Row| row.is_present() && self.text(row).is_empty();
            is_own(own) && other.adder().is_none() && is_gap(own) && is_gap(other)
        };
        let (above, below) = (edge - start, end - edge);
        let can_swap = |&(own, other, count): &(usize, usize, usize)| {
            let others = self.rows.get(other..other.wrapping_add(count));
            others.is_some_and(|others| self.rows[own..].iter().zip(others).all(|(own, other)| are_twins(own, other)))
        };
        let swaps = [(edge, start.wrapping_sub(below), below), (start, end, above)];
        if let Some((own, other, count)) = swaps.into_iter().find(can_swap) {
            (0..count).for_each(|n| self.rows.swap(own + n, other + n));
        }
    }

    /// Where a move has parted a new block from its blank lines, they trade places with those of the base that are now
    /// beside it. Says whether any did.
    pub fn keep_gaps_with_new_blocks(&mut self) -> bool {
        let (present, mut blocks, mut has_traded) = (self.present(), BTreeMap::new(), false);
        let is_gap = Vec::from_iter(present.iter().map(|&n| is_blank(self.text(&self.rows[n]))));
        for line in (0..present.len()).filter(|&line| !is_gap[line]) {
            self.rows[present[line]].adder().inspect(|&id| blocks.entry(id).or_insert(line..line).end = line + 1);
        }
        for stray in (0..present.len()).filter(|&line| is_gap[line]) {
            let Some(block) = self.rows[present[stray]].adder().and_then(|id| blocks.get(&id)) else { continue };
            let above = (0..block.start).rev().take_while(|&line| is_gap[line]);
            let beside = Vec::from_iter(above.chain((block.end..present.len()).take_while(|&line| is_gap[line])));
            let is_twin = |line: &&usize| {
                let (own, other) = (&self.rows[present[stray]], &self.rows[present[**line]]);
                other.adder().is_none() && self.text(own) == self.text(other)
            };
            let is_stray = !block.contains(&stray) && !beside.contains(&stray);
            if let Some(&other) = beside.iter().find(is_twin).filter(|_| is_stray) {
                self.rows.swap(present[stray], present[other]);
                has_traded = true;
            }
        }
        has_traded
    }

    /// After moves, the blank lines that are still too many at one place and too few at another have moved too. `hunks`
    /// lead from the present lines to the new ones. Says whether there were any.
    pub fn follow_gaps(&mut self, Write { old, new, .. }: Write, hunks: &[Hunk]) -> bool {
        let (present, mut from, mut to) = (self.present(), Vec::new(), Vec::new());
        let is_gap = |text: &str| text.lines().all(str::is_empty);
        for hunk in without_kept_lines(hunks, old, new) {
            if is_gap(old.slice(hunk.old)) && is_gap(new.slice(hunk.new)) {
                from.extend(hunk.old.range().skip(hunk.new.len()).map(|line| present[line]));
                let place = present.get(hunk.old.end).copied().unwrap_or(self.rows.len());
                to.extend(hunk.new.range().skip(hunk.old.len()).map(|_| place));
            }
        }
        // Anything else is a formatter's doing.
        if from.is_empty() || from.len() != to.len() || from.iter().any(|&n| self.rows[n].adder().is_some()) {
            return false;
        }
        let places: BTreeMap<usize, usize> = from.into_iter().zip(to).collect();
        let mut rows = Vec::from_iter(std::mem::take(&mut self.rows).into_iter().enumerate());
        rows.sort_by_key(|(n, _)| places.get(n).map_or((*n, 1), |&place| (place, 0)));
        self.rows = rows.into_iter().map(|(_, row)| row).collect();
        self.keep_gaps_with_new_blocks();
        self.note_spacing();
        true
    }

    /// A block that is removed takes a blank line from beside it in the file. After a move or another removal, the base has
    /// that one elsewhere, so it is traded for one that the base has beside the block.
    pub fn keep_gaps_with_removed_blocks(&mut self) {
        if !self.rows.iter().any(|row| !row.is_present() && row.adder().is_none() && is_blank(self.text(row))) {
            return;
        }
        let mut removals = Removals::of(self);
        for stray in 0..self.base.len() {
            for other in removals.trades_for(stray) {
                removals.removers.swap(stray, other);
                let [one, two] =
                    self.rows.get_disjoint_mut([removals.rows[stray], removals.rows[other]]).expect("two lines");
                if removals.is_in_order {
                    std::mem::swap(&mut one.removed, &mut two.removed);
                } else {
                    std::mem::swap(&mut one.line, &mut two.line);
                    removals.rows.swap(stray, other);
                }
            }
        }
    }
}

/// What has been removed of the base.
struct Removals {
    base: Arc<Text>,
    /// While this holds, a line that is present can take no other's number.
    is_in_order: bool,
    /// The row of each line, and the change that removed it.
    rows: Vec<usize>,
    removers: Vec<Option<ChangeId>>,
    /// For each change, the blank lines beside the filled ones that it removed.
    beside: BTreeMap<ChangeId, BTreeSet<usize>>,
}

impl Removals {
    fn of(weave: &Weave) -> Self {
        let (base, rows) = (weave.base.clone(), weave.rows_of_base());
        let removers: Vec<_> = rows.iter().map(|&n| weave.rows[n].removed).collect();
        let (is_gap, mut beside) = (|line: &usize| is_blank(base.line(*line)), BTreeMap::<_, BTreeSet<_>>::new());
        for (line, id) in (0..).zip(&removers).filter_map(|(line, id)| Some((line, (*id)?))) {
            if !is_gap(&line) {
                let (above, below) = ((0..line).rev().take_while(is_gap), (line + 1..base.len()).take_while(is_gap));
                beside.entry(id).or_default().extend(above.chain(below));
            }
        }
        Self { is_in_order: weave.is_in_base_order(), base, rows, removers, beside }
    }

    /// The blank lines that a line is traded for in turn, if it is not beside the block that it went with. After the
    /// first trade it may be another block's.
    fn trades_for(&self, stray: usize) -> Vec<usize> {
        let places = |line: usize| self.beside.get(&self.removers[line]?);
        let is_stray = |own: &&BTreeSet<usize>| is_blank(self.base.line(stray)) && !own.contains(&stray);
        let Some(own) = places(stray).filter(is_stray) else { return Vec::new() };
        let is_twin = |line: usize| self.base.line(line) == self.base.line(stray);
        let free = |lines: &BTreeSet<usize>| {
            lines.iter().copied().find(|&line| !self.is_in_order && self.removers[line].is_none() && is_twin(line))
        };
        let from_another = |&line: &usize| {
            let theirs = places(line).filter(|_| is_twin(line) && self.removers[line] != self.removers[stray])?;
            if theirs.contains(&stray) { Some(vec![line]) } else { Some(vec![line, free(theirs)?]) }
        };
        free(own).map(|line| vec![line]).or_else(|| own.iter().find_map(from_another)).unwrap_or_default()
    }
}
