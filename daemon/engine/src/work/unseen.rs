//! Weaving in a write of which only the result is known: its moves, its formatting, its corrections and the rest.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::edit::{Write, adjoin, joined};
use super::weave::{ChangeId, Changes, Maker, Row, Weave, When};
use super::words::{Passage, words};
use crate::align::Hunk;
use crate::parser::Parser;
use crate::text::indentation;
use crate::{Lines, Span, Text};

/// Blocks that have changed places can hide each other's moves, which show once the first are followed.
const MAX_ROUNDS_OF_MOVES: usize = 3;

/// What a write did to the work of agents other than its maker.
#[derive(Default)]
pub(super) struct Damage {
    pub changes: Changes,
    /// How many lines each agent no longer has as it wrote them.
    pub lines: BTreeMap<Arc<str>, usize>,
}

impl Damage {
    /// Counts one line of a change, if that is an agent's.
    pub fn add(&mut self, id: ChangeId, weave: &Weave) {
        if let Some(agent) = weave.maker(id).agent() {
            self.changes.insert(id);
            *self.lines.entry(agent.clone()).or_default() += 1;
        }
    }
}

impl Weave {
    /// Brings the weave to `new`, which `by` made from the weave's present text.
    pub fn follow(&mut self, new: &Text, by: &Maker, when: When, parser: &Parser) -> Damage {
        let mut old = self.plain_head();
        let mut alignment = parser.align(&old, new);
        let cut = self.undo_cut(new, &alignment.hunks);
        if cut.is_some() {
            old = self.plain_head();
            alignment = parser.align(&old, new);
        }
        if cut.is_some() || !alignment.moves.is_empty() {
            alignment = self.as_one_move(Write { old: &old, new, when }, cut).unwrap_or(alignment);
        }
        for _ in 0..MAX_ROUNDS_OF_MOVES {
            if !self.follow_moves(Write { old: &old, new, when }, &alignment, by) {
                break;
            }
            old = self.plain_head();
            alignment = parser.align(&old, new);
            if alignment.moves.is_empty() && self.follow_gaps(Write { old: &old, new, when }, &alignment.hunks) {
                old = self.plain_head();
                alignment = parser.align(&old, new);
            }
        }
        let (write, present, owners) = (Write { old: &old, new, when }, self.present(), self.owners());
        let owner_of = |line: usize| owners.get(&self.writer(&self.rows[present[line]])?).copied();
        let agent_of = |line: usize| owner_of(line).and_then(|id| self.maker(id).agent());

        let (mut made, mut damage) = (Vec::new(), Damage::default());
        for hunk in self.settle(write, &with_wraps_joined(&alignment.hunks, &old, new)) {
            if !hunk.is_real() {
                made.push((hunk, Maker::Formatter));
                continue;
            }
            for part in split(hunk, agent_of) {
                let corrects = *by == Maker::Outside && part.old.range().any(|line| owner_of(line).is_some());
                made.push((part, if corrects { Maker::Correction } else { by.clone() }));
            }
            let [before, after] =
                [old.slice(hunk.old), new.slice(hunk.new)].map(|text| Passage::new(text, parser.language.is_prose()));
            let gone = hunk.old.range().filter_map(|line| owner_of(line).filter(|_| !after.holds(old.line(line))));
            let mut hit: Vec<_> = gone.collect();
            // What an agent removed is back.
            let start = hunk.old.start.checked_sub(1).map_or(0, |above| present[above] + 1);
            let rows = &self.rows[start..present.get(hunk.old.end).copied().unwrap_or(self.rows.len())];
            let back = self.outermost_removed(rows).filter(|(_, text)| after.holds(text) && !before.holds(text));
            let back = back.map(|(id, _)| id);
            let counted: Changes = hit.iter().copied().collect();
            hit.extend(back.filter(|id| !counted.contains(id)));
            hit.into_iter().filter(|&id| self.maker(id) != by).for_each(|id| damage.add(id, self));
        }
        self.replace(write, made);
        self.note_form(new, by.clone(), when);
        self.tidy();
        damage
    }

    /// The lines that each change removed, without the bodies and brackets that other blocks may have too.
    fn outermost_removed<'a>(&'a self, rows: &'a [Row]) -> impl Iterator<Item = (ChangeId, &'a str)> {
        let mut margins = BTreeMap::new();
        let removed = rows.iter().filter_map(|row| Some((row.removed?, self.text(row))));
        removed.filter(|(_, text)| words(text).next().is_some()).filter(move |&(id, text)| {
            let (own, least) = (indentation(text).len(), margins.entry(id).or_insert(usize::MAX));
            *least = own.min(*least);
            own == *least
        })
    }
}

/// Makes one hunk of the lines that open and close a new block, and the lines between that are only indented for it.
pub(super) fn with_wraps_joined(hunks: &[Hunk], old: &Lines, new: &Lines) -> Vec<Hunk> {
    let margin = |lines: &Lines, span: Span| lines.slice(span).lines().next().map(indentation).map(str::len);
    let is_part = |hunk: &Hunk| hunk.is_real() || margin(old, hunk.old) != margin(new, hunk.new);
    let mut all = Vec::new();
    for run in hunks.chunk_by(|hunk, next| adjoin(hunk, next) && is_part(hunk) && is_part(next)) {
        match (run.iter().position(Hunk::is_real), run.iter().rposition(Hunk::is_real)) {
            (Some(first), Some(last)) => {
                all.extend([&run[..first], &[joined(&run[first..=last])], &run[last + 1..]].concat())
            }
            _ => all.extend(run),
        }
    }
    all
}

/// Splits a hunk where the owner of its lines changes, if it replaces them one for one or only removes them.
fn split<Owner: PartialEq>(hunk: Hunk, owner: impl Fn(usize) -> Owner) -> Vec<Hunk> {
    if hunk.old.len() != hunk.new.len() && !hunk.new.is_empty() {
        return vec![hunk];
    }
    let lines: Vec<usize> = hunk.old.range().collect();
    let parts = lines.chunk_by(|&line, &next| owner(line) == owner(next)).map(|run| {
        let old = Span::sized(run[0], run.len());
        let new = if hunk.new.is_empty() { hunk.new } else { old.shifted(hunk.shift()) };
        Hunk { old, new, ..hunk }
    });
    parts.collect()
}
