//! The parent of an outside write: the version that it was made from, which need not be the head.
//!
//! An editor that saves an old buffer takes a step back to its parent, and then a step forward. A person who corrects
//! an agent's lines takes only a step forward, from the head.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::{HashMap, HashSet};

use super::moves::sorted;
use super::trace::{Trace, is_hit, span_among};
use super::unseen::with_wraps_joined;
use super::weave::{Changes, Effect, Maker, Step, Weave};
use super::words::words;
use super::{Event, Writer};
use crate::align::words_key;
use crate::merge::differences;
use crate::parser::Parser;
use crate::syntax::key;
use crate::{Span, Text};

impl Weave {
    /// The changes that the parent of `new` lacks.
    pub fn unseen_by(&self, head: &Text, new: &Text, by: &Maker, event: Event) -> Changes {
        let parser = event.parser;
        if new.is_empty() && self.is_now(new) {
            return Changes::new();
        }
        if let Some(removal) = self.removal_steps().max().filter(|_| !new.version().is_text()) {
            // Only the file that was made since has gone.
            return self.changes_after(removal);
        }
        // The deletion of an empty file leaves no row that a write could be seen to undo.
        let is_undeleted = self.base.is_empty() && self.base.version().is_text() && !self.exists_with(&self.all());
        if self.changes.is_empty() || new.is_empty() || new.body() == self.base.body() || is_undeleted {
            return self.all();
        }
        if self.exists_with(&self.all()) && !self.past().is_empty() {
            // The files that were here before this one are not its versions, however alike.
            return self.last_life().unseen_by(head, new, by, event);
        }
        let trace = Trace::new(self, parser.align(head, new));
        let survivors = self.survivors(&trace);
        let last_seen = survivors.iter().map(|id| self.changes[id].step).max();
        let parent = self.nearest_step(&trace, new, last_seen.unwrap_or_default(), parser);
        let later = self.changes_after(parent);
        let is_blind_agent = by.agent().is_some();
        if !is_blind_agent && later.iter().all(|&id| matches!(self.maker(id), Maker::Formatter | Maker::Head)) {
            // The file may be catching up with HEAD. Where it still lags, that is not the doing of this write.
            let lag = &later & &self.changes_where(|change| change.by == Maker::Head);
            let left = self.knots(&lag).into_iter().filter(|knot| !trace.is_hit(knot)).flat_map(|knot| knot.changes);
            return if lag.is_empty() { lag } else { &later - &left.collect() };
        }
        let earlier = &self.all() - &later;
        if self.removal().is_some() && !self.exists_with(&self.all()) && self.held(&earlier).is_empty() {
            // It is another file, and has nothing to do with the one that an agent took away.
            return Changes::new();
        }
        let has_its_lines = |text: &Text| text.len() == new.len() && sorted(text.iter()) == sorted(new.iter());
        if !later.is_empty() && has_its_lines(head) && !has_its_lines(&self.plain(&self.held(&earlier))) {
            // It only puts the lines in another order, though a diff may pair them with their like in other blocks.
            return Changes::new();
        }
        // Work that was restored after the parent was read stands earlier in the order than it came.
        let mut older = self.knots(&earlier);
        older.retain(|knot| knot.changes.is_disjoint(&survivors) && trace.is_hit(knot));
        if !older.is_empty() && !later.is_empty() {
            let rows = self.held(&earlier);
            let forward = parser.align(&self.plain(&rows), new).hunks;
            older.retain(|knot| is_hit(&forward, span_among(&rows, knot)));
        }
        let suspects: Changes = older.into_iter().flat_map(|knot| knot.changes).chain(later.iter().copied()).collect();
        if is_blind_agent {
            // Only a person corrects. What an agent writes over unseen is lost, whatever it puts there.
            let is_replaced = !suspects.is_empty() && self.held(&(&self.all() - &suspects)).is_empty();
            return &suspects | &self.changes_where(|change| is_replaced && change.effect == Effect::Creates);
        }

        let kept = self.held(&(&self.all() - &suspects));
        let parent = self.plain(&kept);
        let forward = with_wraps_joined(&differences(&parent, new, parser).hunks, &parent, new);
        let mut undone = self.knots(&suspects);
        // Whoever puts other lines in the place of a change may well have seen it, unless no word of the file is left.
        let is_unrelated = kept.is_empty() && event.writer != Writer::Generator && !share_a_word(head, new);
        let trace = trace.with_bare_cuts(head, new);
        undone.retain(|knot| trace.is_hit(knot) && (is_unrelated || !is_hit(&forward, span_among(&kept, knot))));
        let undone: Changes = undone.into_iter().flat_map(|knot| knot.changes).collect();
        let is_evidence = |id: &_| later.contains(id) && *self.maker(*id) != Maker::Formatter;
        if undone.iter().any(is_evidence) { &later | &undone } else { Changes::new() }
    }

    /// The changes that the writer must have seen: it has kept a line that only they have, or their removal of one.
    fn survivors(&self, trace: &Trace) -> Changes {
        let absent = self.rows.iter().filter(|row| !row.is_present());
        let replaced: HashSet<u64> = absent.filter_map(|row| words_key(self.text(row))).collect();
        let adders: Changes = self.rows.iter().filter_map(|row| row.adder()).collect();
        let (mut survivors, mut line) = (Changes::new(), 0);
        for row in &self.rows {
            match (row.adder(), row.removed) {
                (Some(id), None) if trace.is_kept(line) => {
                    survivors.extend(words_key(self.text(row)).filter(|key| !replaced.contains(key)).map(|_| id));
                }
                (None, Some(id)) if !adders.contains(&id) && trace.is_calm(Span::sized(line, 0)) => {
                    _ = survivors.insert(id)
                }
                _ => {}
            }
            line += usize::from(row.is_present());
        }
        survivors.retain(|&id| !matches!(self.maker(id), Maker::Formatter | Maker::Head));
        survivors
    }

    /// The step from `oldest` on after which the file had most nearly the words of `new`, which formatting keeps, and
    /// then its lines, and then their order. Of equals it is the oldest.
    pub fn nearest_step(&self, trace: &Trace, new: &Text, oldest: Step, parser: &Parser) -> Step {
        let mut steps: BTreeSet<Step> =
            self.changes.values().map(|change| change.step).filter(|&step| step > oldest).collect();
        if steps.is_empty() {
            return oldest;
        }
        steps.insert(oldest);
        let by_words = self.distances(trace, new, &steps, |line| words(line).map(key).collect());
        let by_lines = self.distances(trace, new, &steps, |line| vec![key(line)]);
        let distances = Vec::from_iter(by_words.into_iter().zip(by_lines).zip(steps.into_iter().rev()));
        let Some(&(least, first)) = distances.iter().min() else { return oldest };
        let last = distances.iter().find(|(distance, _)| *distance == least).map_or(first, |&(_, step)| step);
        let lines_to_change = |step| {
            let then = self.without(&self.changes_after(step));
            parser.align(&then.plain_head(), new).changed_lines()
        };
        if last != first && lines_to_change(last) < lines_to_change(first) { last } else { first }
    }

    /// How much further from `new` than now the file was after each step, from the last step to the first.
    fn distances(&self, trace: &Trace, new: &Text, steps: &BTreeSet<Step>, keys: fn(&str) -> Vec<u64>) -> Vec<isize> {
        // The same words at another place are no likeness.
        let regions = trace.regions();
        let keys_at = |row: usize, line: &str| Vec::from_iter(keys(line).into_iter().map(|key| (regions[row], key)));
        let mut surplus = HashMap::<(usize, u64), isize>::default();
        for (row, line, count) in trace.differing_lines(new) {
            keys_at(row, line).into_iter().for_each(|key| *surplus.entry(key).or_default() += count);
        }
        let mut undoing = BTreeMap::<Step, Vec<_>>::new();
        for (n, row) in self.rows.iter().enumerate().filter(|(_, row)| row.marks().next().is_some()) {
            let [came, went] = [row.adder(), row.removed].map(|id| id.map(|id| self.changes[&id].step));
            for key in keys_at(n, self.text(row)).into_iter().filter(|_| went.is_none() || came < went) {
                came.inspect(|&step| undoing.entry(step).or_default().push((key, 1)));
                went.inspect(|&step| undoing.entry(step).or_default().push((key, -1)));
            }
        }
        let (mut distance, mut distances) = (0, Vec::new());
        for step in steps.iter().rev() {
            distances.push(distance);
            for &(key, by) in undoing.get(step).into_iter().flatten() {
                let count = surplus.entry(key).or_default();
                distance += (*count + by).abs() - count.abs();
                *count += by;
            }
        }
        distances
    }
}

fn share_a_word(one: &Text, other: &Text) -> bool {
    let known: HashSet<&str> = words(one.body()).collect();
    words(other.body()).any(|word| known.contains(word))
}
