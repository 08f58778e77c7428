//! The parent of an outside write: the version that it was made from, which need not be the head.
//!
//! An editor that saves an old buffer takes a step back to its parent, and then a step forward. A person who corrects
//! an agent's lines takes only a step forward, from the head.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::{HashMap, HashSet};

use super::trace::{Trace, span_among};
use super::weave::{Changes, Knot, Maker, Step, Weave};
use super::words::words;
use crate::align::{Hunk, touching, words_key};
use crate::merge::differences;
use crate::parser::Parser;
use crate::syntax::key;
use crate::{Span, Text};

impl Weave {
    /// The changes that the parent of `new` lacks.
    pub fn unseen_by(&self, head: &Text, new: &Text, by: &Maker, parser: &Parser) -> Changes {
        if self.changes.is_empty() || new.is_empty() || new.body() == self.base.body() {
            return self.all();
        }
        let trace = Trace::new(self, parser.align(head, new));
        let survivors = self.survivors(&trace);
        let last_seen = survivors.iter().map(|id| self.changes[id].step).max();
        let parent = self.nearest_step(new, last_seen.unwrap_or_default());
        let later = self.changes_where(|change| change.step > parent);
        let is_blind_agent = by.agent().is_some();
        if !is_blind_agent && later.iter().all(|&id| matches!(self.maker(id), Maker::Formatter | Maker::Head)) {
            // The file may be catching up with HEAD.
            return if later.iter().any(|&id| *self.maker(id) == Maker::Head) { later } else { Changes::new() };
        }
        // Work that was restored after the parent was read stands earlier in the order than it came.
        let (earlier, lines) = (&self.all() - &later, HashSet::from_iter(new.iter()));
        let is_back = |knot: &Knot| {
            let own =
                self.rows[knot.rows.clone()].iter().filter(|row| row.adder().is_some() && row.is_held_by(&earlier));
            own.clone().any(|row| !row.is_present()) && own.map(|row| self.text(row)).all(|text| lines.contains(text))
        };
        let is_undone = |knot: &Knot| knot.changes.is_disjoint(&survivors) && trace.is_hit(knot) && !is_back(knot);
        let older = self.knots(&earlier).into_iter().filter(is_undone);
        let suspects: Changes = older.flat_map(|knot| knot.changes).chain(later.iter().copied()).collect();
        if is_blind_agent {
            // Only a person corrects. What an agent writes over unseen is lost, whatever it puts there.
            return suspects;
        }

        let kept = self.held(&(&self.all() - &suspects));
        let forward = differences(&self.plain(&kept), new, parser).hunks;
        let mut undone = self.knots(&suspects);
        undone.retain(|knot| trace.is_hit(knot) && self.reads_as_before(knot, span_among(&kept, knot), &forward, new));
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
                (Some(id), None) if trace.is_in_place(line) => {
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

    /// The step from `oldest` on after which the file had most nearly the lines of `new`. Of equals it is the oldest.
    fn nearest_step(&self, new: &Text, oldest: Step) -> Step {
        if self.changes.values().all(|change| change.step <= oldest) {
            return oldest;
        }
        // Each line counts by its words as well, so that a restyled one is half the same.
        let keys = |text: &str| [Some(key(text)), words_key(text)].into_iter().flatten();
        let mut surplus = HashMap::<u64, isize>::default();
        new.iter().flat_map(keys).for_each(|key| *surplus.entry(key).or_default() += 1);
        let mut undoing = BTreeMap::<Step, Vec<(u64, isize)>>::new();
        for row in &self.rows {
            let [came, went] = [row.adder(), row.removed].map(|id| id.map(|id| self.changes[&id].step));
            for key in keys(self.text(row)).filter(|_| went.is_none() || came < went) {
                came.inspect(|&step| undoing.entry(step).or_default().push((key, 1)));
                match went {
                    Some(step) => undoing.entry(step).or_default().push((key, -1)),
                    None => *surplus.entry(key).or_default() -= 1,
                }
            }
        }
        let steps: BTreeSet<Step> = undoing.keys().copied().filter(|&step| step > oldest).chain([oldest]).collect();
        let (mut distance, mut nearest) = (0, (0, Step(u32::MAX)));
        for &step in steps.iter().rev() {
            nearest = nearest.min((distance, step));
            for &(key, by) in undoing.get(&step).into_iter().flatten() {
                let count = surplus.entry(key).or_default();
                distance += (*count + by).abs() - count.abs();
                *count += by;
            }
        }
        nearest.1
    }

    /// Whether the step `forward` from the parent leaves a knot's place alone, or has put something unrelated where the
    /// knot only inserted lines.
    fn reads_as_before(&self, knot: &Knot, place: Span, forward: &[Hunk], new: &Text) -> bool {
        let own: HashSet<&str> = self.rows[knot.rows.clone()].iter().flat_map(|row| words(self.text(row))).collect();
        let rewords =
            |hunk: &Hunk| hunk.new.len() > hunk.old.len() && words(new.slice(hunk.new)).any(|word| own.contains(word));
        let mut near = touching(forward, place).iter().filter(|hunk| hunk.is_real());
        !near.any(|hunk| hunk.old.overlaps(place) || (place.is_empty() && rewords(hunk)))
    }
}
