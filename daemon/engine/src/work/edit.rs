//! Weaving in a write whose hunks are known.

use std::sync::Arc;

use super::weave::{ChangeId, Changes, Effect, Maker, Row, Weave, When};
use crate::align::{Hunk, Kind, align_quote};
use crate::syntax::{is_closer, is_section_heading};
use crate::text::{depth, is_blank};
use crate::{Lines, Span, Text};

/// How far equal lines let a hunk slide.
const MAX_SLIDE: usize = 64;

/// The versions on both sides of a write. The old one has the weave's present lines.
#[derive(Clone, Copy)]
pub(super) struct Write<'a> {
    pub old: &'a Lines,
    pub new: &'a Lines,
    pub when: When,
}

/// Splits real hunks at the lines that they leave as they were.
pub(super) fn without_kept_lines(hunks: &[Hunk], old: &Lines, new: &Lines) -> Vec<Hunk> {
    let split = |hunk: &Hunk| {
        if !hunk.is_real() {
            return vec![hunk.narrowed(old, new)];
        }
        let [before, after] = [(old, hunk.old), (new, hunk.new)]
            .map(|(lines, span)| span.range().map(|line| lines.line(line)).collect::<Vec<_>>());
        let (old_start, new_start) = (hunk.old.start as isize, hunk.new.start as isize);
        let parts = align_quote(&before, &after).into_iter();
        parts.map(|part| Hunk { old: part.old.shifted(old_start), new: part.new.shifted(new_start), ..part }).collect()
    };
    hunks.iter().flat_map(split).filter(|hunk| !hunk.old.is_empty() || !hunk.new.is_empty()).collect()
}

/// One real hunk for a run of hunks.
pub(super) fn joined(run: &[Hunk]) -> Hunk {
    let (first, last) = (run[0], run[run.len() - 1]);
    Hunk { old: first.old.hull(last.old), new: first.new.hull(last.new), kind: Kind::Exact }
}

pub(super) fn adjoin(hunk: &Hunk, next: &Hunk) -> bool {
    hunk.old.end == next.old.start
}

impl Weave {
    /// Takes in an agent's edit of lines that it had seen.
    pub fn edit(&mut self, agent: &Arc<str>, write: Write, hunks: &[Hunk]) {
        let hunks: Vec<Hunk> = hunks.chunk_by(adjoin).map(joined).collect();
        let hunks = self.settle(write, &hunks).into_iter().map(|hunk| (hunk, Maker::Agent(agent.clone())));
        self.replace(write, hunks.collect());
    }

    /// Notes that a write has left the file as `new`, which may create or delete it.
    pub fn note_form(&mut self, new: &Text, by: Maker, when: When) {
        self.form = new.form();
        let lives = self.changes_where(|change| matches!(change.effect, Effect::Creates | Effect::Deletes));
        let (existed, last) = (self.exists_with(&lives), self.last_of_life(&lives));
        if existed == new.version().is_text() {
            return;
        }
        match last.filter(|id| *self.maker(*id) == by && !self.changes[id].is_departure()) {
            Some(undone) => _ = self.changes.remove(&undone),
            None => _ = self.issue(by, if existed { Effect::Deletes } else { Effect::Creates }, when),
        }
    }

    /// The hunks without the lines that stay, each at the best of the places that give the same text.
    pub fn settle(&self, write: Write, hunks: &[Hunk]) -> Vec<Hunk> {
        let hunks = without_kept_lines(hunks, write.old, write.new);
        if hunks.iter().all(|hunk| !hunk.old.is_empty() && !hunk.new.is_empty()) {
            return hunks;
        }
        self.slide_all(write, hunks, &self.present())
    }

    /// `rows` has the row of each old line, in order.
    pub fn slide_all(&self, write: Write, mut hunks: Vec<Hunk>, rows: &[usize]) -> Vec<Hunk> {
        for n in 0..hunks.len() {
            let start = n.checked_sub(1).map_or(0, |above| hunks[above].old.end);
            let end = hunks.get(n + 1).map_or(write.old.len(), |below| below.old.start);
            hunks[n] = self.slid(hunks[n], Span::new(start, end), write, rows);
        }
        hunks
    }

    /// Lines that are only added or only removed should cut no other change in two, and be a block of their own.
    fn slid(&self, hunk: Hunk, room: Span, write: Write, present: &[usize]) -> Hunk {
        let (lines, span) = match (hunk.old.is_empty(), hunk.new.is_empty()) {
            (true, false) => (write.new, hunk.new),
            (false, true) => (write.old, hunk.old),
            _ => return hunk,
        };
        let up = (1..=(hunk.old.start - room.start).min(MAX_SLIDE))
            .take_while(|by| lines.line(span.start - by) == lines.line(span.end - by));
        let down = (0..(room.end - hunk.old.end).min(MAX_SLIDE))
            .take_while(|by| lines.line(span.start + by) == lines.line(span.end + by));
        // To part a change from a blank line does less harm than to part its code.
        let is_code = |line: usize| !is_blank(write.old.line(line));
        let cuts = |line: usize| match self.cuts_a_change(present, line) {
            true => 1 + usize::from(is_code(line - 1) && is_code(line)),
            false => 0,
        };
        // Which of the blank lines around a removed block went with it must not decide on which side a new one goes.
        let is_below_removed = |line: usize| {
            let gaps = (0..line).rev().take_while(|&above| is_blank(write.old.line(above))).take(MAX_SLIDE);
            let mut absent =
                gaps.map(|above| &self.rows[above.checked_sub(1).map_or(0, |it| present[it] + 1)..present[above]]);
            hunk.old.is_empty() && absent.any(|rows| self.precedes_some(rows, lines.slice(span)))
        };
        let spans_removed = |old: Span| !old.is_empty() && present[old.end - 1] - present[old.start] >= old.len();
        let best = (-(up.count() as isize)..=down.count() as isize).min_by_key(|&by| {
            let old = hunk.old.shifted(by);
            (
                cuts(old.start) + cuts(old.end),
                raggedness(lines, span.shifted(by)),
                is_below_removed(old.start) || spans_removed(old),
                by.abs(),
            )
        });
        let by = best.unwrap_or_default();
        Hunk { old: hunk.old.shifted(by), new: hunk.new.shifted(by), ..hunk }
    }

    /// Whether a line of the file and the one above it were added together.
    pub fn cuts_a_change(&self, present: &[usize], line: usize) -> bool {
        let adder = |line: usize| {
            self.writer(&self.rows[*present.get(line)?]).filter(|&id| *self.maker(id) != Maker::Formatter)
        };
        line > 0 && adder(line).is_some() && adder(line) == adder(line - 1)
    }

    /// Makes each hunk a change, unless it only puts back lines that were removed there.
    pub fn replace(&mut self, write: Write, hunks: Vec<(Hunk, Maker)>) {
        let (present, total) = (self.present(), self.rows.len());
        for (hunk, _) in hunks.iter().filter(|(hunk, _)| hunk.is_real()) {
            self.make_way(&present, hunk.old.start);
            self.make_way(&present, hunk.old.end);
        }
        let is_outside = hunks.iter().any(|(_, by)| *by == Maker::Outside);
        let adders: Changes =
            if is_outside { self.rows.iter().filter_map(Row::adder).collect() } else { Changes::new() };
        let (mut rest, mut at) = (std::mem::take(&mut self.rows).into_iter(), 0);
        self.rows.reserve(total + write.new.len().saturating_sub(write.old.len()));
        for (hunk, by) in hunks {
            // The absent rows on both sides of the hunk's lines belong to its place.
            let start = hunk.old.start.checked_sub(1).map_or(0, |above| present[above] + 1).max(at);
            let end = present.get(hunk.old.end).copied().unwrap_or(total);
            self.rows.extend(rest.by_ref().take(start - at));
            let mut place: Vec<Row> = rest.by_ref().take(end - start).collect();
            let returning = self.returning_rows(&place, write.new, hunk.new, &by);
            // What a person only inserts leaves an agent's replacement as it is.
            let is_replacement = |id: &ChangeId| self.maker(*id).agent().is_some() && adders.contains(id);
            let undone = returning.as_ref().and_then(|returning| self.undone_by(&place, returning, &by));
            let undone = undone
                .filter(|undone| !(by == Maker::Outside && hunk.old.is_empty() && undone.iter().any(is_replacement)));
            // A restyled line that stays needs the one that it was made from.
            let beside = [self.rows.last(), rest.as_slice().first()].into_iter().flatten().filter_map(Row::adder);
            let restyled: Changes = beside.filter(|&id| *self.maker(id) == Maker::Formatter).collect();
            match returning.zip(undone.filter(|undone| undone.is_disjoint(&restyled))) {
                Some((returning, undone)) => self.put_back(&mut place, &returning, &undone, by, write.when),
                None => self.rewrite(&mut place, write, hunk.new, by),
            }
            self.rows.extend(place);
            at = end;
        }
        self.rows.extend(rest);
    }

    fn rewrite(&mut self, place: &mut Vec<Row>, write: Write, new: Span, by: Maker) {
        let id = self.issue(by, Effect::Edits, write.when);
        let at = match place.iter().rposition(Row::is_present) {
            Some(last) => last + 1,
            None => self.insertion_point(place, write.new.slice(new)),
        };
        for row in place.iter_mut() {
            row.removed.get_or_insert(id);
        }
        place.splice(at..at, new.range().map(|line| Row::added(id, write.new, line)));
    }

    /// Whether new lines would go before any of these absent rows that is not blank.
    fn precedes_some(&self, absent: &[Row], new: &str) -> bool {
        !absent.is_empty() && absent[self.insertion_point(absent, new)..].iter().any(|row| !is_blank(self.text(row)))
    }

    /// New lines go before the absent ones at their place, unless those belong to a block that the new ones end.
    fn insertion_point(&self, absent: &[Row], new: &str) -> usize {
        if new.lines().any(is_section_heading) {
            return absent.len();
        }
        let own = new.lines().filter(|line| !is_blank(line)).map(depth).min().unwrap_or(usize::MAX);
        let filled = absent.iter().map(|row| self.text(row)).enumerate().filter(|(_, text)| !is_blank(text));
        filled.take_while(|(_, text)| depth(text) > own).last().map_or(0, |(n, _)| n + 1)
    }

    /// The absent rows that are all of the new lines. An agent or a formatter can only put back what it removed itself,
    /// or what HEAD has and the file has yet to get; any other line that it writes is its own.
    fn returning_rows(&self, place: &[Row], lines: &Lines, new: Span, by: &Maker) -> Option<Vec<usize>> {
        let may_return = |remover: ChangeId| match by {
            Maker::Agent(_) | Maker::Formatter => [by, &Maker::Head].contains(&self.maker(remover)),
            _ => true,
        };
        let absent = (0..place.len()).filter(|&n| place[n].removed.is_some_and(may_return));
        let absent: Vec<usize> = absent.collect();
        let mut rest = absent.iter().copied();
        let rows = new.range().map(|line| rest.find(|&n| self.text(&place[n]) == lines.line(line)));
        let rows: Vec<usize> = rows.collect::<Option<_>>()?;
        // A bracket or a blank line is like any other.
        let is_evident = rows.len() == absent.len() || lines.slice(new).chars().any(char::is_alphanumeric);
        (!rows.is_empty() && is_evident).then_some(rows)
    }

    /// The changes that removed the returning rows, and those that were made on top of them. Nothing if those could not
    /// all go without a trace here.
    fn undone_by(&self, place: &[Row], returning: &[usize], by: &Maker) -> Option<Changes> {
        let removers: Changes = returning.iter().filter_map(|&n| place[n].removed).collect();
        let mut undone = removers.clone();
        let is_stand_in = |row: &Row, undone: &Changes| row.adder().is_some_and(|id| undone.contains(&id));
        // A line comes after those that it has replaced.
        for row in place {
            undone.extend(row.removed.filter(|_| is_stand_in(row, &undone)));
        }
        let is_own = |id: &ChangeId| [by, &Maker::Formatter].contains(&self.maker(*id));
        let is_left = |(n, row): (usize, &Row)| {
            row.removed.is_some_and(|id| undone.contains(&id))
                && returning.binary_search(&n).is_err()
                && !is_stand_in(row, &undone)
        };
        let may_be_partial = removers == undone
            && (undone.iter().all(|&id| self.maker(id) == by) || !place.iter().any(|row| is_stand_in(row, &undone)));
        let is_sound = undone.difference(&removers).all(is_own)
            && !returning.iter().any(|&n| is_stand_in(&place[n], &undone))
            && (may_be_partial || !place.iter().enumerate().any(is_left));
        is_sound.then_some(undone)
    }

    /// The lines that stood in for the returning ones leave no trace.
    fn put_back(&mut self, place: &mut Vec<Row>, returning: &[usize], undone: &Changes, by: Maker, when: When) {
        let (id, mut n) = (self.issue(by, Effect::Edits, when), 0);
        place.retain_mut(|row| {
            let stood_in = row.adder().is_some_and(|adder| undone.contains(&adder));
            row.removed = if returning.binary_search(&n).is_ok() { None } else { row.removed.or(Some(id)) };
            n += 1;
            !stood_in
        });
    }
}

/// How little some lines look like a block of their own. Less is better.
pub(super) fn raggedness(lines: &Lines, span: Span) -> (bool, usize, bool) {
    let Some(first) = lines.slice(span).lines().find(|line| !is_blank(line)) else { return Default::default() };
    let is_gap = |line: usize| line >= lines.len() || is_blank(lines.line(line));
    let is_apart = |edge: usize| is_gap(edge.wrapping_sub(1)) || is_gap(edge);
    (is_closer(first), depth(first), span.len() > 1 && !(is_apart(span.start) && is_apart(span.end)))
}
