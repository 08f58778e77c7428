//! Which rows of a weave a new base holds.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::export::{Chosen, Selection};
use super::marks::{ChangeId, Mark, Marks};
use super::pairing::{Candidate, pair};
use super::survey::Survey;
use super::weave::{Row, Weave};
use super::words::{self, Passage, Style};
use crate::align::{Hunk, Kind, align, carry};
use crate::revision::Rev;
use crate::{Language, Lines, Span, Text};

/// How many of the file's latest versions a new base is compared with. Each costs a pass over the rows.
const MAX_STEPS_BACK: usize = 8;

/// How the rows stand to a new base.
pub(super) struct Fit {
    /// The rows in an order in which each belongs after the one before.
    pub order: Vec<usize>,
    /// For each row, the line of the new base that it is.
    pub line_of: Vec<Option<usize>>,
    /// For each row of the old base that the new one lacks, the hunk from the old base to the new that takes it.
    pub hunk_of: Vec<Option<Hunk>>,
}

impl Fit {
    /// The changes that the new base holds in a layout which the weave never saw: their words stand in its version of
    /// the lines that they replaced, and did not in the old one.
    pub fn restyled_work(&self, rows: &[Row], base: &Lines) -> Vec<ChangeId> {
        let words = |line: &str| Style::Parsed.words(line);
        let (mut own, mut old) = (BTreeMap::<ChangeId, Vec<String>>::new(), BTreeMap::<Span, Vec<String>>::new());
        let (mut hunks, mut last) = (BTreeMap::<ChangeId, Option<Hunk>>::new(), None);
        for &n in &self.order {
            let Row { marks, text, .. } = &rows[n];
            if marks.is_base() {
                last = self.hunk_of[n].filter(|hunk| !marks.removals.is_empty() && hunk.new.len() <= words::MAX_LINES);
                last.into_iter().for_each(|hunk| old.entry(hunk.old).or_default().extend(words(text)));
            } else if let Some(change) = marks.adder().filter(|_| !marks.is_draft()) {
                own.entry(change).or_default().extend(words(text));
                let hunk = hunks.entry(change).or_insert(last);
                *hunk = hunk.filter(|_| *hunk == last && self.line_of[n].is_none());
            }
        }
        let has = |all: &[String], part: &[String]| all.windows(part.len().max(1)).any(|window| window == part);
        let is_held = |change: &ChangeId, hunk: Hunk| {
            let new: Vec<String> = hunk.new.range().flat_map(|line| words(base.line(line))).collect();
            has(&new, &own[change]) && !has(&old[&hunk.old], &own[change])
        };
        hunks
            .iter()
            .filter(|(change, hunk)| hunk.is_some_and(|hunk| is_held(change, hunk)))
            .map(|(&id, _)| id)
            .collect()
    }
}

impl Weave {
    /// `likely` are selections that the base may have been exported from. Where equal lines leave a choice, they say
    /// whose line was committed.
    pub(super) fn fit(&self, rows: &[Row], base: &Lines, likely: &[Selection], language: Language) -> Fit {
        let exactly = |order: Vec<usize>, holds: &dyn Fn(&Row) -> bool| {
            let held: Vec<usize> = order.iter().copied().filter(|&n| holds(&rows[n])).collect();
            let mut line_of = vec![None; rows.len()];
            for (line, &n) in held.iter().enumerate() {
                line_of[n] = Some(line);
            }
            let is_exact = held.iter().map(|&n| rows[n].text).eq(base.iter());
            is_exact.then(|| Fit { order, line_of, hunk_of: vec![None; rows.len()] })
        };
        let mut in_base_order: Vec<usize> = (0..rows.len()).collect();
        in_base_order.sort_by_key(|&n| rows[n].place_in_base());
        let as_exported = || {
            let survey = Survey::of(self, rows);
            let alone = self.agents().into_iter().map(|agent| Selection { agents: vec![agent], outside: false });
            likely.iter().cloned().chain(alone).find_map(|selection| {
                let chosen = Chosen::new(self, &survey, &selection);
                exactly(chosen.order(rows), &|row| chosen.holds(row))
            })
        };
        // Agents go on editing while a person's commit is being made.
        let as_it_lately_was = || {
            let steps: BTreeSet<Rev> = self.changes.all.values().map(|change| change.made).collect();
            steps.into_iter().rev().take(MAX_STEPS_BACK).find_map(|step| {
                let is_older = |mark: &Mark| mark.stands() && self.changes[mark.change].made < step;
                exactly((0..rows.len()).collect(), &|row| row.marks.is_held_by(is_older))
            })
        };
        let exact = exactly((0..rows.len()).collect(), &|row| row.is_present())
            .or_else(|| exactly(in_base_order.clone(), &|row| row.marks.is_base()))
            .or_else(as_exported)
            .or_else(as_it_lately_was);
        exact.unwrap_or_else(|| nearest(rows, in_base_order, base, language))
    }

    /// What was exported, if `base` is that in another style, as a commit's hook may leave it.
    pub(super) fn export_restyled_as(&self, head: &Text, base: &Text, likely: &[Selection]) -> Option<Arc<Text>> {
        if likely.is_empty() || base.len() > words::MAX_LINES {
            return None;
        }
        let (old, mut exports) = (self.base(head).ok()?, Vec::new());
        for selection in likely {
            let export = self.export(head, &old, selection).ok()?.text;
            if export.body() == base.body() {
                return None;
            }
            exports.push(export);
        }
        let words = |text: &Text| Passage::new(text.iter(), Style::Prose);
        let committed = Some(words(base)).filter(|committed| !words(&old).is_shuffle_of(committed))?;
        exports.into_iter().find(|export| words(export).is_shuffle_of(&committed))
    }
}

/// Aligns the two bases, and then looks for each run of new lines among the rows at its place.
fn nearest(rows: &[Row], order: Vec<usize>, base: &Lines, language: Language) -> Fit {
    let old: Vec<usize> = order.iter().copied().filter(|&n| rows[n].marks.is_base()).collect();
    let old_lines = Lines::from_body(old.iter().flat_map(|&n| [rows[n].text, "\n"]).collect());
    let alignment = align(&old_lines, base, language);
    let (mut line_of, mut hunk_of) = (vec![None; rows.len()], vec![None; rows.len()]);
    let mut kept: Vec<Hunk> = alignment.moves.iter().copied().filter(|moved| moved.kind == Kind::Exact).collect();
    carry(&alignment.hunks, old_lines.span(), |new, by| {
        kept.push(Hunk { old: new.shifted(-by), new, kind: Kind::Exact })
    });
    for (from, to) in kept.iter().flat_map(|hunk| hunk.old.range().zip(hunk.new.range())) {
        line_of[old[from]] = Some(to);
    }
    for hunk in alignment.hunks.iter().chain(&alignment.moves) {
        hunk.old.range().for_each(|line| hunk_of[old[line]] = Some(*hunk));
    }

    let mut is_restyled = vec![false; base.len()];
    for hunk in alignment.hunks.iter().filter(|hunk| hunk.kind == Kind::Reformatted) {
        is_restyled[hunk.new.range()].fill(true);
    }

    // For each line of the new base that is a row already, that row's place in the order.
    let mut place_of = vec![None; base.len()];
    for (place, &n) in order.iter().enumerate() {
        line_of[n].into_iter().for_each(|line| place_of[line] = Some(place));
    }
    let mut start = 0;
    for run in place_of.chunk_by(|a, b| a.is_none() && b.is_none()) {
        let span = Span::sized(start, run.len());
        start = span.end;
        if run[0].is_some() {
            continue;
        }
        let first = span.start.checked_sub(1).and_then(|before| place_of[before]).map_or(0, |place| place + 1);
        let there = order[first..].iter().copied().take_while(|&n| line_of[n].is_none());
        let preference = |row: &Row| 2 * u32::from(row.marks.is_base()) + u32::from(row.is_present());
        let there = there.map(|n| Candidate { row: n, text: rows[n].text, preference: preference(&rows[n]) });
        let lines: Vec<&str> = span.range().map(|line| base.line(line)).collect();
        let there: Vec<Candidate> = there.collect();
        let mut pairs = pair(&there, &lines);
        if pairs.len() < lines.len() {
            drop_parts_of_changes(&mut pairs, &there, rows);
        }
        for (n, line) in pairs {
            // A block is only known to be formatting as a whole.
            let is_by_chance = is_restyled[span.start + line] && rows[n].marks.added.is_some_and(|mark| !mark.stands());
            if hunk_of[n].is_none_or(|hunk: Hunk| hunk.kind != Kind::Reformatted) && !is_by_chance {
                line_of[n] = Some(span.start + line);
            }
        }
    }
    prefer_committed_twins(rows, &order, &mut line_of);
    Fit { order, line_of, hunk_of }
}

/// A removed line of the old base may look kept because a committed change has the same line beside it.
fn prefer_committed_twins(rows: &[Row], order: &[usize], line_of: &mut [Option<usize>]) {
    let placed = rows.iter().zip(&*line_of).filter(|(_, line)| line.is_some());
    let committed: BTreeSet<ChangeId> = placed.filter_map(|(row, _)| row.marks.adder()).collect();
    for (place, &n) in order.iter().enumerate() {
        if line_of[n].is_none() || !rows[n].marks.is_base() || rows[n].is_present() {
            continue;
        }
        let is_free = |other: &&usize| line_of[**other].is_none();
        let is_twin = |other: &&usize| {
            let Row { marks, text, .. } = &rows[**other];
            *text == rows[n].text && marks.added.is_some_and(|mark| mark.stands() && committed.contains(&mark.change))
        };
        // The furthest is next to the committed lines.
        let below = order[place + 1..].iter().take_while(is_free).filter(is_twin).last();
        let above = || order[..place].iter().rev().take_while(is_free).filter(is_twin).last();
        if let Some(&twin) = below.or_else(above) {
            line_of.swap(n, twin);
        }
    }
}

/// Among lines that the file never had, a part of a change is there by chance, as the first line of a statement can be.
fn drop_parts_of_changes(pairs: &mut Vec<(usize, usize)>, candidates: &[Candidate], rows: &[Row]) {
    let paired: BTreeSet<usize> = pairs.iter().map(|&(n, _)| n).collect();
    let unpaired = candidates.iter().filter(|candidate| !paired.contains(&candidate.row));
    let unpaired = unpaired.map(|candidate| &rows[candidate.row].marks).filter(|marks| !marks.is_draft());
    let partial: BTreeSet<ChangeId> = unpaired.filter_map(Marks::adder).collect();
    pairs.retain(|&(n, _)| rows[n].marks.adder().is_none_or(|change| !partial.contains(&change)));
}
