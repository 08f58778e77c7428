//! Lines that an outside write has moved keep their authors. The rows go to their new place, and the order of the base
//! can still be had from its line numbers.

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::ops::Range;

use foldhash::HashMap;

use super::edit::Write;
use super::spacing::MAX_GAP;
use super::weave::{Change, Changes, Effect, Maker, Row, Side, Weave, When};
use super::words::words;
use crate::align::{Alignment, Hunk, Kind, increasing};
use crate::parser::Parser;
use crate::syntax::{is_closer, is_decorator};
use crate::text::{depth, is_blank};
use crate::{Lines, Span, Text};

/// The filled lines of the base that are nearest above and below a row.
type Neighbours = (Option<usize>, Option<usize>);

impl Weave {
    /// The changes of a person's last write that cut out lines which `new` has pasted in.
    pub fn pasted_cuts(&self, new: &Lines, hunks: &[Hunk]) -> Changes {
        let by_person = |by: &Maker| matches!(by, Maker::Outside | Maker::Correction);
        let last = self.changes.values().filter(|change| by_person(&change.by)).map(|change| change.step).max();
        let mut cuts = self.changes_where(|change| Some(change.step) == last && by_person(&change.by));
        for adder in self.rows.iter().filter_map(Row::adder) {
            cuts.remove(&adder);
        }
        let is_cut = |row: &Row| row.removed.is_some_and(|id| cuts.contains(&id));
        let pasted: Vec<Vec<&str>> =
            hunks.iter().map(|hunk| hunk.new.range().map(|line| new.line(line))).map(sorted).collect();
        let mut undone = Changes::new();
        for place in self.rows.split(Row::is_present) {
            let lines = sorted(place.iter().filter(|row| is_cut(row)).map(|row| self.text(row)));
            let is_pasted = |added: &Vec<&str>| lines.iter().all(|line| added.binary_search(line).is_ok());
            let is_whole = |added: &Vec<&str>| lines.len() > 1 || added.len() == 1;
            if !lines.is_empty() && pasted.iter().any(|added| is_whole(added) && is_pasted(added)) {
                undone.extend(place.iter().filter(|row| is_cut(row)).filter_map(|row| row.removed));
            }
        }
        undone
    }

    /// Brings such lines back, so that they count as moved. It gives the lines that they span.
    pub fn undo_cut(&mut self, new: &Lines, hunks: &[Hunk]) -> Option<Span> {
        let undone = self.pasted_cuts(new, hunks);
        let returns = |row: &Row| row.removed.is_some_and(|id| undone.contains(&id));
        let lines = || {
            self.rows.iter().filter(|row| row.is_present() || returns(row)).enumerate().filter(|(_, row)| returns(row))
        };
        let span = Span::new(lines().next()?.0, lines().last()?.0 + 1);
        self.drop_changes(&undone);
        Some(span)
    }

    /// Gives the rows the order that their lines have in `new`, and says whether any moved.
    pub fn reorder_as(&mut self, new: &Text, by: &Maker, when: When, parser: &Parser) -> bool {
        let old = self.plain_head();
        let write = Write { old: &old, new, when };
        let alignment = self.as_one_move(write, None).unwrap_or_else(|| parser.align(&old, new));
        let has_moved = self.follow_moves(write, &alignment, by);
        if has_moved {
            let old = self.plain_head();
            self.follow_gaps(Write { old: &old, new, when }, &parser.align(&old, new).hunks);
        }
        has_moved
    }

    /// Takes the rows of moved lines to the hunks that add them, and says whether there were any.
    pub fn follow_moves(&mut self, write: Write, alignment: &Alignment, by: &Maker) -> bool {
        let present = self.present();
        let moves = self.moved_lines(write, alignment, &present);
        if moves.is_empty() {
            return false;
        }
        // A row sorts by the old line that it comes before, and there the moved ones go first.
        let stays_before = |line: usize| (line, usize::MAX);
        let (mut places, mut move_of) =
            (Vec::from_iter((0..=present.len()).map(stays_before)), vec![None; present.len() + 1]);
        for (n, moved) in moves.iter().enumerate() {
            let landing = &alignment.hunks[alignment.hunks.partition_point(|hunk| hunk.new.end <= moved.new.start)];
            let is_first = moved.new.start == landing.new.start;
            places[moved.old.range()]
                .fill((if is_first { landing.old.start } else { landing.old.end }, moved.new.start));
            move_of[moved.old.range()].fill(Some(n));
        }
        let restylings = self.restylings_of_base();
        let is_committed = |row: &Row| row.adder().is_none_or(|id| restylings.contains(&id));
        let has_base = |moved: &Hunk| moved.old.range().any(|line| is_committed(&self.rows[present[line]]));
        let takes_base: Vec<bool> = moves.iter().map(has_base).collect();

        // Each row's new place, and the move that takes it there.
        let mut ways = Vec::with_capacity(self.rows.len());
        for line in 0..=present.len() {
            let start = line.checked_sub(1).map_or(0, |above| present[above] + 1);
            let own = present.get(line).copied().unwrap_or(self.rows.len());
            // Absent rows go with the line that replaced them, or else with the line above.
            let adder = self.rows.get(own).and_then(Row::adder);
            let is_replaced = adder.is_some() && self.rows[start..own].iter().any(|row| row.removed == adder);
            let host = if is_replaced { line } else { line.saturating_sub(1) };
            let ending = move_of[host].map(|n| moves[n].old).filter(|moved| !is_replaced && moved.end == line);
            let left_behind = ending.map_or(own, |moved| self.next_block(start..own, write.old.slice(moved)))..own;
            for n in start..self.rows.len().min(own + 1) {
                let line_of_row = if n == own { line } else { host };
                // Brought lines have no number to tell their old place by. So they stay, and are removed and added anew.
                let is_brought = self.rows[n].adder().is_some_and(|id| self.brings(id));
                let stays = |moved: usize| is_brought || (!takes_base[moved] && is_committed(&self.rows[n]));
                ways.push(match move_of[line_of_row] {
                    moved if left_behind.contains(&n) || moved.is_some_and(stays) => (stays_before(line), None),
                    moved => (places[line_of_row], moved),
                });
            }
        }
        self.part_changes(&Vec::from_iter(ways.iter().map(|&(_, moved)| moved)));
        let mut order = Vec::from_iter(0..self.rows.len());
        order.sort_by_key(|&n| ways[n].0);
        let neighbours = self.neighbours();
        let earlier: Vec<Neighbours> = order.iter().map(|&n| neighbours[n]).collect();
        self.rows = order.into_iter().map(|n| self.rows[n].clone()).collect();
        self.note_partings(&earlier);
        let has_traded = self.keep_gaps_with_new_blocks();
        if takes_base.contains(&true) || has_traded {
            self.issue(by.clone(), Effect::Moves, write.when);
        }
        true
    }

    /// The formatting whose lines stand for filled lines of the base.
    fn restylings_of_base(&self) -> Changes {
        let mut found = Changes::new();
        // A line comes after those that it has replaced.
        for row in self.rows.iter().filter(|row| !row.is_present() && !is_blank(self.text(row))) {
            if row.adder().is_none_or(|id| found.contains(&id)) {
                found.extend(row.removed.filter(|&id| *self.maker(id) == Maker::Formatter));
            }
        }
        found
    }

    /// Makes each part of a change that goes its own way a change of its own, with nothing between it and the rest.
    /// `moves` has the move that takes each row. A new blank line makes no such part.
    fn part_changes(&mut self, moves: &[Option<usize>]) {
        let (mut parts, mut whole) = (BTreeMap::new(), Changes::new());
        let is_gap = |row: &Row| row.is_present() && is_blank(self.text(row));
        let (gaps, filled): (Vec<usize>, Vec<usize>) = (0..self.rows.len()).partition(|&n| is_gap(&self.rows[n]));
        for n in filled {
            let mut row = self.rows[n].clone();
            row.relabel(|id| {
                let part = || if whole.insert(id) { id } else { self.add_change(self.changes[&id].clone()) };
                *parts.entry((moves[n], id)).or_insert_with(part)
            });
            self.rows[n] = row;
        }
        for n in gaps {
            self.rows[n].relabel(|id| parts.get(&(moves[n], id)).copied().unwrap_or(id));
        }
    }

    fn neighbours(&self) -> Vec<Neighbours> {
        let nearest = |last: &mut Option<usize>, row: &Row| {
            *last = row.base_line().filter(|_| !is_blank(self.text(row))).or(*last);
            Some(*last)
        };
        let below: Vec<_> = self.rows.iter().rev().scan(None, nearest).collect();
        self.rows.iter().scan(None, nearest).zip(below.into_iter().rev()).collect()
    }

    /// `earlier` has the neighbours that each row had before a move.
    fn note_partings(&mut self, earlier: &[Neighbours]) {
        let mut kept = BTreeMap::new();
        for ((row, now), earlier) in self.rows.iter().zip(self.neighbours()).zip(earlier) {
            if let Some(id) = row.adder().filter(|_| now != *earlier && !is_blank(self.text(row))) {
                let side =
                    if now.0 == earlier.0 { Some(Side::Above) } else { (now.1 == earlier.1).then_some(Side::Below) };
                kept.insert(id, side);
            }
        }
        for (id, side) in kept {
            let is_same = |change: &Change| change.neighbour.is_none() || change.neighbour == side;
            self.changes.entry(id).and_modify(|change| change.neighbour = side.filter(|_| is_same(change)));
        }
    }

    /// The first of some absent rows that are no part of the text above them, or else their end.
    fn next_block(&self, rows: Range<usize>, above: &str) -> usize {
        let margin = above.lines().find(|line| !is_blank(line)).map_or(0, depth);
        let is_inside = |block: &&[Row]| !begins_block(block.iter().map(|row| self.text(row)), margin);
        let blocks = self.rows[rows.clone()].chunk_by(|a, b| a.marks().eq(b.marks()));
        rows.start + blocks.take_while(is_inside).map(<[Row]>::len).sum::<usize>()
    }

    /// The alignment's moves with the blank lines and brackets around them, and single uncommitted lines too.
    fn moved_lines(&self, Write { old, new, .. }: Write, alignment: &Alignment, present: &[usize]) -> Vec<Hunk> {
        let (mut gone, mut came) = (vec![false; old.len()], vec![false; new.len()]);
        for hunk in &alignment.hunks {
            gone[hunk.old.range()].fill(hunk.is_real());
            came[hunk.new.range()].fill(hunk.is_real());
        }
        let mut places: HashMap<&str, [Vec<usize>; 2]> = HashMap::default();
        for (side, lines, changed) in [(0, old, &gone), (1, new, &came)] {
            (0..lines.len())
                .filter(|&n| changed[n])
                .for_each(|n| places.entry(lines.line(n)).or_default()[side].push(n));
        }
        let singles = (0..old.len()).filter(|&n| gone[n] && self.rows[present[n]].adder().is_some()).filter_map(|n| {
            let [from, to] = &places[old.line(n)];
            let is_unique = from.len() == 1 && to.len() == 1 && words(old.line(n)).next().is_some();
            is_unique.then(|| Hunk { old: Span::line(n), new: Span::line(to[0]), kind: Kind::Exact })
        });
        let candidates: Vec<Hunk> = alignment.moves.iter().copied().chain(singles).collect();

        let mut moves = Vec::new();
        for moved in candidates {
            if !gone[moved.old.range()].contains(&false) && !came[moved.new.range()].contains(&false) {
                gone[moved.old.range()].fill(false);
                came[moved.new.range()].fill(false);
                moves.push(moved);
            }
        }
        for moved in &mut moves {
            let mut take = |i: usize, j: usize| {
                let is_free = gone.get(i) == Some(&true) && came.get(j) == Some(&true) && old.line(i) == new.line(j);
                is_free && std::mem::take(&mut gone[i]) && std::mem::take(&mut came[j])
            };
            while take(moved.old.end, moved.new.end) {
                (moved.old.end, moved.new.end) = (moved.old.end + 1, moved.new.end + 1);
            }
            while take(moved.old.start.wrapping_sub(1), moved.new.start.wrapping_sub(1)) {
                (moved.old.start, moved.new.start) = (moved.old.start - 1, moved.new.start - 1);
            }
        }
        // A block that leaves or reaches an end of the file has its blank lines on the other side there.
        let [from, to] = places.remove("").unwrap_or_default();
        let is_beside = |line: usize, side: fn(&Hunk) -> Span| {
            moves.iter().any(|it| side(it).widened(MAX_GAP, usize::MAX).has(line))
        };
        let from = Vec::from_iter(from.into_iter().filter(|&line| gone[line] && is_beside(line, |it| it.old)));
        let to = Vec::from_iter(to.into_iter().filter(|&line| came[line] && is_beside(line, |it| it.new)));
        let gaps = from.into_iter().zip(to);
        moves.extend(gaps.map(|(old, new)| Hunk { old: Span::line(old), new: Span::line(new), kind: Kind::Exact }));
        moves
    }

    /// The rows that some changes hold, in the order that the file would have with just them.
    pub fn arranged(&self, changes: &Changes) -> Vec<usize> {
        let mut rows =
            if self.moves().is_subset(changes) { Vec::from_iter(0..self.rows.len()) } else { self.in_base_order() };
        rows.retain(|&n| self.rows[n].is_held_by(changes));
        self.spaced(rows)
    }

    /// All rows, as they would stand if no line of the base had moved.
    pub fn in_base_order(&self) -> Vec<usize> {
        let (mut homes, mut next) = (Vec::new(), 0);
        for row in &self.rows {
            homes.push(row.base_line().map_or((next, Ordering::Less), |line| (line, Ordering::Equal)));
            next = match row.base_line() {
                Some(line) if !is_blank(self.base.line(line)) => line + 1,
                // A move may have taken the blank lines on either side of a block, so which one this is says nothing.
                Some(_) if next < self.base.len() && is_blank(self.base.line(next)) => next + 1,
                _ => next,
            };
        }
        let filled: Vec<usize> = (0..self.base.len()).filter(|&line| !is_blank(self.base.line(line))).collect();
        let rank = |n: usize| filled.binary_search(&self.rows[n].base_line()?).ok();
        // The filled lines of the base, as rows with their places in `filled`, and those of them that have not moved.
        let anchors: Vec<(usize, usize)> = (0..self.rows.len()).filter_map(|n| Some((n, rank(n)?))).collect();
        let stayed = increasing(&anchors);

        let ends = anchors.iter().copied().chain([(self.rows.len(), filled.len())]);
        for (above, (next, next_rank)) in [None].into_iter().chain(anchors.iter().map(Some)).zip(ends) {
            let (first, expected_rank) = above.map_or((0, 0), |(row, rank)| (row + 1, rank + 1));
            if next_rank == expected_rank {
                continue;
            }
            // A block at a seam stays with the neighbour that it has kept, or else with the lines that have not moved.
            // A decorator goes with the line below it.
            let upper = &stayed[..stayed.partition_point(|&(row, _)| row < first)];
            let mut adders = self.rows[first..next].iter().filter_map(Row::adder);
            let keeps_upper = adders.any(|id| self.changes[&id].neighbour == Some(Side::Above));
            let mut place = if keeps_upper { expected_rank } else { upper.last().map_or(0, |(_, rank)| rank + 1) };
            let mut home = None;
            for block in Vec::from_iter(first..next).chunk_by(|&a, &b| self.rows[a].adder() == self.rows[b].adder()) {
                let Some(id) = self.rows[block[0]].adder() else { continue };
                if self.stands_alone(block, first, next) {
                    if self.changes[&id].neighbour == Some(Side::Below) {
                        place = next_rank;
                    }
                    let texts = || block.iter().map(|&n| self.text(&self.rows[n]));
                    let is_decoration = texts().all(is_decorator);
                    let place = if is_decoration { next_rank } else { place };
                    // It goes on the side of the base's blank lines on which it brings its own.
                    let own = match place.checked_sub(1).filter(|_| texts().next().is_some_and(is_blank)) {
                        Some(upper) => (filled[upper], Ordering::Greater),
                        None => (filled.get(place).copied().unwrap_or(self.base.len()), Ordering::Less),
                    };
                    home = if is_decoration { Some(own) } else { home.max(Some(own)) };
                }
                block.iter().for_each(|&n| homes[n] = home.unwrap_or(homes[n]));
            }
        }
        let mut rows: Vec<usize> = (0..self.rows.len()).collect();
        rows.sort_by_key(|&n| homes[n]);
        rows
    }

    /// Whether some added rows, which are among those from `first` to `next`, are no part of what is above those.
    fn stands_alone(&self, block: &[usize], first: usize, next: usize) -> bool {
        let margin = self.rows.get(next).map_or(0, |row| depth(self.text(row)));
        let replaces =
            first.checked_sub(1).is_some_and(|above| self.rows[above].removed == self.rows[block[0]].adder());
        !replaces && begins_block(block.iter().map(|&n| self.text(&self.rows[n])), margin)
    }
}

/// Whether some lines begin something new, at a margin or left of it.
fn begins_block<'a>(mut lines: impl Iterator<Item = &'a str>, margin: usize) -> bool {
    lines.find(|line| !is_blank(line)).is_some_and(|top| !is_closer(top) && depth(top) <= margin)
}

/// The lines that are not blank, sorted.
pub(super) fn sorted<'a>(lines: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
    let mut lines: Vec<&str> = lines.filter(|line| !is_blank(line)).collect();
    lines.sort_unstable();
    lines
}
