//! Moving a weave on from one version of its file to the next.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use super::marks::{ChangeId, Loss, LossKind, Maker, Mark, Marks};
use super::weave::{Row, Strand, Weave, pack, push, unpack};
use super::weaver::{Sight, Weaver};
use super::words::{self, Passage, Style, has_words};
use crate::align::{Alignment, Hunk, Kind, carry};
use crate::revision::{Author, Rev};
use crate::{Span, Text, Version};

/// One version following another.
pub(crate) struct Transition<'a> {
    pub old: &'a Text,
    pub new: &'a Text,
    /// The revision that it makes.
    pub rev: Rev,
    pub author: Author,
    pub sight: Sight,
    pub style: Style,
}

impl<'a> Transition<'a> {
    fn lines(&self, span: Span) -> Vec<&'a str> {
        span.range().map(|line| self.new.line(line)).collect()
    }
}

/// Lines whose place in the new version is known, with their rows.
struct Block {
    hunk: Hunk,
    is_move: bool,
    /// The absent rows before its own that go with it, its own, and those up to the next block's.
    rows: [Range<usize>; 3],
}

/// The strands that an edit has yet to pass.
struct Cursor {
    strands: std::vec::IntoIter<Strand>,
    /// How many present lines it has passed.
    line: usize,
}

impl Cursor {
    /// Moves on to just after the present line before `end`, splitting a strand if it has to.
    fn take_to(&mut self, end: usize, into: &mut Vec<Strand>) {
        let mut whole = 0;
        for strand in self.strands.as_slice() {
            let len = if strand.marks.is_present() { strand.len } else { 0 };
            if self.line == end || self.line + len > end {
                break;
            }
            (whole, self.line) = (whole + 1, self.line + len);
        }
        self.take(whole, into);
        if let Some(strand) = self.strands.as_mut_slice().first_mut().filter(|_| self.line < end) {
            push(into, strand.split_front(end - self.line));
            self.line = end;
        }
    }

    fn take_absent(&mut self, into: &mut Vec<Strand>) {
        let absent = self.strands.as_slice().iter().take_while(|strand| !strand.marks.is_present()).count();
        self.take(absent, into);
    }

    /// Only the first of these strands has a new neighbour, with which it may be one.
    fn take(&mut self, count: usize, into: &mut Vec<Strand>) {
        let mut taken = self.strands.by_ref().take(count);
        taken.next().into_iter().for_each(|first| push(into, first));
        into.extend(taken);
    }
}

impl Weave {
    /// Takes in a step whose hunks are exact. It costs no more than a pass over the strands.
    pub(super) fn edit(&mut self, step: &Transition, hunks: &[Hunk]) {
        let (mut strands, mut joined, mut revived) =
            (Vec::with_capacity(self.strands.len() + 3 * hunks.len()), BTreeMap::new(), BTreeSet::new());
        let mut rest = Cursor { strands: std::mem::take(&mut self.strands).into_iter(), line: 0 };
        let ending = changed_ending(step, hunks);
        for hunk in hunks.iter().chain(&ending) {
            let mut window = Vec::new();
            rest.take_to(hunk.old.start, &mut strands);
            rest.take_to(hunk.old.end, &mut window);
            rest.take_absent(&mut window);
            let after = rest.strands.as_slice().first().and_then(|strand| strand.marks.adder());
            let (rows, lines) = (unpack(&window, step.old, hunk.old.start), step.lines(hunk.new));
            let mut weaver = self.weaver(step, &rows);
            (weaver.joined, weaver.revived) = (joined, revived);
            weaver.home = strands.last().map_or(0, Strand::next_home);
            if let Some(before) = strands.iter().rfind(|strand| strand.marks.is_present()) {
                weaver.go_on_from(&before.marks);
            }
            if Some(*hunk) == ending && !rows.iter().any(|row| !row.is_present() && [row.text] == *lines) {
                weaver.rewrite(rows, &lines);
            } else {
                weaver.replace(rows, &lines, after);
            }
            pack(weaver.rows, &mut strands);
            (joined, revived) = (weaver.joined, weaver.revived);
        }
        rest.take(rest.strands.len(), &mut strands);
        self.strands = strands;
        self.finish(step, &joined, &revived);
        if self.changes.all.len() > 2 * self.strands.len() + 16 {
            self.tidy();
        }
    }

    /// Takes in a step of which only the two versions are known.
    pub(super) fn follow(&mut self, step: &Transition, alignment: impl FnOnce() -> std::sync::Arc<Alignment>) {
        let strands = std::mem::take(&mut self.strands);
        let mut rows = unpack(&strands, step.old, 0);
        let is_base_again = step.author == Author::Outside && step.new.version().is_text() && {
            let mut base: Vec<&Row> = rows.iter().filter(|row| row.marks.is_base()).collect();
            base.sort_by_key(|row| row.home);
            base.iter().map(|row| row.text).eq(step.new.iter())
        };
        let mut weaver = self.weaver(step, &rows);
        if is_base_again {
            rows.sort_by_key(Row::place_in_base);
            for mut row in rows {
                match &mut row.marks.added {
                    None => weaver.bring_back(&mut row.marks),
                    Some(added) if row.marks.removals.iter().all(|mark| !mark.stands()) => {
                        added.lost = added.lost.or(weaver.loss());
                    }
                    Some(_) => {}
                }
                weaver.push(row);
            }
        } else {
            let blocks = blocks(&rows, step.old.span(), &alignment());
            weave_blocks(&mut weaver, rows, blocks, step);
        }
        let Weaver { mut rows, joined, revived, .. } = weaver;
        self.pass_losses_down(&mut rows, step);
        self.note_swaps(&rows, step.rev);
        pack(rows, &mut self.strands);
        self.finish(step, &joined, &revived);
        self.tidy();
    }

    /// A weaver for the step, which has created the file if the step does.
    fn weaver<'a>(&mut self, step: &Transition, rows: &[Row]) -> Weaver<'_, 'a> {
        let by = match &step.author {
            Author::Agent(name) => Maker::Agent(name.clone()),
            Author::Outside => Maker::Outside,
        };
        let creator = self.creator();
        let mut weaver = Weaver { creator, ..Weaver::new(&mut self.changes, by, step.sight, step.rev, step.style) };
        if step.new.version() != Version::ABSENT && !self.lives.iter().any(Marks::is_present) {
            weaver.create(&mut self.lives, &step.lines(step.new.span()), rows);
        }
        weaver
    }

    fn finish(&mut self, step: &Transition, joined: &BTreeMap<ChangeId, ChangeId>, revived: &BTreeSet<ChangeId>) {
        let mut joined = joined.clone();
        if (step.old.version() == Version::ABSENT) != (step.new.version() == Version::ABSENT) {
            self.change_existence(step, &mut joined);
        }
        if !revived.is_empty() {
            self.pass_returns_down(revived.clone(), step.rev);
        }
        if !joined.is_empty() {
            self.join(&joined);
        }
        self.regroup_drafts();
        if !self.left_by_head.is_empty() {
            self.give_up_old_base();
        }
    }

    /// A file that follows HEAD to another branch loses what the old one had. Git keeps that, so nobody wants it back.
    fn give_up_old_base(&mut self) {
        let left = std::mem::take(&mut self.left_by_head);
        for mark in self.marks_mut().flat_map(Marks::all_mut).filter(|mark| left.contains(&mark.change)) {
            mark.give_up();
        }
    }

    /// Creating or deleting a file is one change with what it does to the lines.
    fn change_existence(&mut self, step: &Transition, joined: &mut BTreeMap<ChangeId, ChangeId>) {
        let Weaver { changes, by, sight, rev, style, .. } = self.weaver(step, &[]);
        let own = changes.all.iter().filter(|(id, change)| change.made == rev && !joined.contains_key(id));
        let mut own: Vec<ChangeId> = own.filter(|(_, change)| change.by == by).map(|(&id, _)| id).collect();
        if own.is_empty() {
            own.push(changes.add(by.clone(), rev));
        }
        if let Some(life) = self.lives.iter_mut().find(|life| life.is_present()) {
            own.extend(life.adder().filter(|id| by != Maker::Outside && self.changes[*id].by == by));
            own.retain(|id| !joined.contains_key(id));
            own.sort();
            own.dedup();
            if step.new.version() == Version::ABSENT {
                Weaver::new(&mut self.changes, by, sight, rev, style).take_away(life, own[0], false);
            }
        }
        joined.extend(own[1..].iter().map(|&part| (part, own[0])));
    }

    /// Lines that a change replaced are lost with it, unless their words stand in what has taken its place. An
    /// agent that replaced them had seen them, so they stay its business while anything is left there.
    fn pass_losses_down(&mut self, rows: &mut [Row], step: &Transition) {
        let loss = Some(Loss { at: step.rev, kind: LossKind::Overwritten });
        let mut heirs = BTreeMap::<ChangeId, Vec<ChangeId>>::new();
        for (&id, change) in self.changes.all.iter().filter(|(_, change)| change.made == step.rev) {
            change.within.iter().for_each(|&outer| heirs.entry(outer).or_default().push(id));
        }
        let (mut present, mut under) = (BTreeMap::<_, Vec<usize>>::new(), BTreeMap::<_, Vec<usize>>::new());
        let (mut shaken, mut removed_rows) = (BTreeSet::new(), BTreeMap::<_, Vec<usize>>::new());
        for (n, row) in rows.iter().enumerate() {
            let Some(added) = row.marks.added else { continue };
            row.marks.removers().for_each(|change| under.entry(change).or_default().push(n));
            if row.is_present() {
                present.entry(added.change).or_default().push(n);
            } else if added.lost == loss {
                shaken.insert(added.change);
            } else if row.marks.removers().all(|remover| remover != added.change && self.changes.is_agents(remover)) {
                removed_rows.entry(added.change).or_default().push(n);
            }
        }
        while let Some(change) = shaken.pop_last() {
            let heirs = heirs.remove(&change).unwrap_or_default();
            let mut left: Vec<usize> =
                heirs.iter().chain([&change]).filter_map(|id| present.get(id)).flatten().copied().collect();
            left.sort_unstable();
            if self.changes.is_agents(change) && !left.is_empty() {
                continue;
            }
            if left.is_empty() {
                // So are its lines that others had removed and put nothing in place of.
                let is_bare = |row: &Row| row.marks.removers().all(|remover| !present.contains_key(&remover));
                for &n in removed_rows.get(&change).into_iter().flatten() {
                    if is_bare(&rows[n]) {
                        rows[n].marks.added.iter_mut().for_each(|added| added.lost = added.lost.or(loss));
                    }
                }
            }
            let Some(under) = under.remove(&change) else { continue };
            let passage = Passage::new(left.iter().take(words::MAX_LINES).map(|&n| rows[n].text), step.style);
            for n in under {
                let Row { marks, text, .. } = &mut rows[n];
                if !left.is_empty() && (!has_words(text) || passage.holds(text)) {
                    heirs.first().into_iter().for_each(|&heir| marks.remove(heir));
                } else if let Some(added) = marks.added.as_mut().filter(|added| added.stands() || added.lost == loss) {
                    added.lost = loss;
                    shaken.insert(added.change);
                    marks.removals.iter_mut().filter(|mark| mark.stands()).for_each(|mark| mark.lost = loss);
                }
            }
        }
    }

    /// Lines that were lost with the change that replaced them stand again with it.
    fn pass_returns_down(&mut self, mut revived: BTreeSet<ChangeId>, rev: Rev) {
        let mut next = revived.clone();
        while !next.is_empty() {
            let returned = std::mem::take(&mut next);
            for Marks { added, removals } in self.marks_mut() {
                let Some(added) = added.as_mut().filter(|added| !added.stands()) else { continue };
                if returned.contains(&added.change) && removals.iter().any(Mark::stands) {
                    added.lost = None;
                }
                let went_by = |mark: &Mark| {
                    let both = mark.lost.zip(added.lost);
                    both.is_some_and(|(own, of_line)| own.kind == of_line.kind && own.at <= of_line.at)
                };
                if let Some(removal) = removals.iter_mut().find(|mark| went_by(mark) && returned.contains(&mark.change))
                {
                    (added.lost, removal.lost) = (None, None);
                    next.insert(added.change);
                    revived.insert(added.change);
                }
            }
        }
        // So do its removals from the base, in place of those of what overwrote it, or of what it overwrites now.
        let loss = Some(Loss { at: rev, kind: LossKind::Overwritten });
        let added = self.marks().filter_map(|marks| marks.added);
        let overwritten: BTreeSet<ChangeId> = added.filter(|mark| mark.lost == loss).map(|mark| mark.change).collect();
        for marks in self.strands.iter_mut().map(|strand| &mut strand.marks) {
            let back = marks.removals.iter().find(|mark| revived.contains(&mark.change) && !mark.stands());
            if let Some(&Mark { change, .. }) = back.filter(|_| marks.is_base() && !marks.is_present()) {
                let gives_way = |id: ChangeId| self.changes[id].within.contains(&change) || overwritten.contains(&id);
                for other in marks.removals.iter_mut().filter(|mark| gives_way(mark.change)) {
                    other.lost = other.lost.or(loss);
                }
                marks.remove(change);
            }
        }
    }
}

/// Git counts a last line that gains or loses its newline as changed, and that gives the change a line to mark.
fn changed_ending(step: &Transition, hunks: &[Hunk]) -> Option<Hunk> {
    let (old, new) = (step.old.len().checked_sub(1)?, step.new.len().checked_sub(1)?);
    let is_untouched = hunks.last().is_none_or(|last| last.old.end <= old);
    let differs = step.old.form().final_newline != step.new.form().final_newline;
    (differs && is_untouched).then_some(Hunk { old: Span::line(old), new: Span::line(new), kind: Kind::Exact })
}

/// The kept, reformatted and moved lines, in the order of the old version.
fn blocks(rows: &[Row], all: Span, alignment: &Alignment) -> Vec<Block> {
    let mut known: Vec<(Hunk, bool)> = alignment.moves.iter().map(|&hunk| (hunk, true)).collect();
    carry(&alignment.hunks, all, |new, shift| {
        known.push((Hunk { old: new.shifted(-shift), new, kind: Kind::Exact }, false));
    });
    known.extend(alignment.hunks.iter().filter(|hunk| hunk.kind == Kind::Reformatted).map(|&hunk| (hunk, false)));
    known.sort_by_key(|(hunk, _)| (hunk.old, hunk.new));

    let row_of: Vec<usize> = (0..rows.len()).filter(|&n| rows[n].is_present()).collect();
    let after = |lines: usize| lines.checked_sub(1).map_or(0, |last| row_of[last] + 1);
    let mut blocks: Vec<Block> = Vec::with_capacity(known.len());
    for (hunk, is_move) in known {
        let (previous_end, end) = (after(hunk.old.start), after(hunk.old.end));
        let start = if hunk.old.is_empty() { end } else { row_of[hunk.old.start] };
        // What its first line replaced goes where that line goes.
        let first = rows.get(start).and_then(|row| row.marks.adder());
        let replaced = (previous_end..start).find(|&n| rows[n].marks.removers().any(|change| Some(change) == first));
        let lead = replaced.unwrap_or(start);
        if let Some(previous) = blocks.last_mut() {
            previous.rows[2].end = lead;
        }
        blocks.push(Block { hunk, is_move, rows: [lead..start, start..end, end..rows.len()] });
    }
    blocks
}

/// Puts the blocks in their new order, and weaves the new lines between them into the rows between them.
fn weave_blocks<'a>(weaver: &mut Weaver<'_, 'a>, rows: Vec<Row<'a>>, mut blocks: Vec<Block>, step: &Transition<'a>) {
    let top = 0..blocks.first().map_or(rows.len(), |first| first.rows[0].start);
    let adders: Vec<_> = rows.iter().filter(|row| row.is_present()).map(|row| row.marks.adder()).collect();
    let adder_of = |line: usize| adders.get(line).copied().flatten();
    let mut rows: Vec<Option<Row>> = rows.into_iter().map(Some).collect();
    let mut take = |range: Range<usize>| -> Vec<Row> { rows[range].iter_mut().filter_map(Option::take).collect() };
    blocks.sort_by_key(|block| block.hunk.new);
    let (mut between, mut line) = (take(top), 0);
    for Block { hunk, is_move, rows: [lead, own, tail] } in blocks {
        between.extend(take(lead));
        let (mut own, tail) = (take(own), take(tail));
        weaver.replace(between, &step.lines(Span::new(line, hunk.new.start)), adder_of(hunk.old.start));
        if is_move && !own.iter().any(|row| row.marks.is_base()) {
            // Only work has moved, as when an import is sorted, and it is committed at its new place.
            own.iter_mut().for_each(|row| row.home = weaver.home);
        }
        if hunk.kind == Kind::Reformatted {
            weaver.neighbours.after = adder_of(hunk.old.end);
            weaver.restyle(own, &step.lines(hunk.new));
        } else {
            own.into_iter().for_each(|row| weaver.push(row));
        }
        (between, line) = (tail, hunk.new.end);
    }
    weaver.replace(between, &step.lines(Span::new(line, step.new.len())), None);
}
