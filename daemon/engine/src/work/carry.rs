//! Making one weave's changes in another, with their authors. Lost work and a pull both come in this way.

use std::collections::BTreeMap;

use foldhash::HashSet;

use super::edit::Write;
use super::trace::span_among;
use super::weave::{Change, ChangeId, Changes, Effect, Knot, Maker, Row, Step, Weave, When};
use super::words::words;
use crate::align::{Hunk, Kind, project, touching};
use crate::merge::{Landing, Merge, Side, differences, unformatted};
use crate::parser::Parser;
use crate::syntax::{is_decorator, is_section_heading};
use crate::text::{depth, is_blank};
use crate::{Span, Text};

/// What became of each knot of the source.
#[derive(Default)]
pub(super) struct Carried {
    /// Each with the changes that it now is.
    pub landed: Vec<(Knot, Changes)>,
    /// The text had these already.
    pub done: Vec<Knot>,
    /// Each with the lines that were in its way.
    pub conflicts: Vec<(Knot, Span)>,
    /// Its moves were left, as lines that they would part have been changed together.
    pub has_torn_move: bool,
}

/// Some changes of a weave, which lead from the text without them to the text with them.
#[derive(Clone, Copy)]
pub(super) struct Source<'a> {
    pub weave: &'a Weave,
    pub changes: &'a Changes,
    /// Somebody has put other lines in place of theirs, so whatever is new at their place is in the way.
    pub were_replaced: bool,
    /// They were lost, so a part of them may be back.
    pub is_loss: bool,
}

impl<'a> Source<'a> {
    pub fn new(weave: &'a Weave, changes: &'a Changes) -> Self {
        Self { weave, changes, were_replaced: false, is_loss: false }
    }

    fn rest(&self) -> Changes {
        &self.weave.all() - self.changes
    }

    /// Its changes in the units that are carried whole: a knot, with those beside it that make sense only with it.
    pub fn units(&self) -> Vec<Knot> {
        let weave = self.weave;
        if weave.last_of_life(self.changes).is_some() {
            return vec![Knot { rows: 0..weave.rows.len(), changes: self.changes.clone() }];
        }
        let lines = |knot: &Knot| -> Vec<&str> {
            let present = weave.rows[knot.rows.clone()].iter().filter(|row| row.is_present());
            present.map(|row| weave.text(row)).filter(|text| !is_blank(text)).collect()
        };
        let leads_into = |above: &Knot, below: &Knot| {
            let (above, below) = (lines(above), lines(below));
            let opens =
                |line: &&str| is_section_heading(line) || below.first().is_some_and(|next| depth(next) > depth(line));
            above.iter().any(opens) || above.last().is_some_and(|line| is_decorator(line))
        };
        let mut units = Vec::<Knot>::new();
        for knot in weave.knots(self.changes) {
            let adjoins = |unit: &Knot| !weave.rows[unit.rows.end..knot.rows.start].iter().any(Row::is_present);
            match units.last_mut().filter(|unit| adjoins(unit) && leads_into(unit, &knot)) {
                Some(unit) => (unit.rows.end, unit.changes) = (knot.rows.end, &unit.changes | &knot.changes),
                None => units.push(knot),
            }
        }
        units
    }

    /// Where each unit would go in a text. The second text is the first without its formatting of those places.
    pub fn land(&self, units: &[Knot], head: &Text, exists: bool, parser: &Parser) -> (Vec<Landing>, Text) {
        let (weave, rest) = (self.weave, self.rest());
        let wanted: Changes = units.iter().flat_map(|unit| &unit.changes).chain(&rest).copied().collect();
        let (before, after) = (weave.held(&rest), weave.held(&wanted));
        let (base, ours) = (weave.plain(&before), weave.plain(&after));
        let hunk = |unit| Hunk { old: span_among(&before, unit), new: span_among(&after, unit), kind: Kind::Exact };
        let hunks: Vec<Hunk> = units.iter().map(hunk).collect();
        let drift = differences(&base, head, parser).hunks;
        let (theirs, plain_drift) =
            unformatted(&base, &hunks, Side { text: head, hunks: &drift }).expect("UTF-8 holds every character");
        let merge =
            Merge::new(&base, Side { text: &ours, hunks: &hunks }, Side { text: &theirs, hunks: &plain_drift }, parser);

        // A file was not there before it was created, even if HEAD has since gone to a branch that has one.
        let lives = weave.changes_where(|change| matches!(change.effect, Effect::Creates | Effect::Deletes));
        let first = (&lives & self.changes).into_iter().map(|id| &weave.changes[&id]).min_by_key(|change| change.step);
        let is_created = first.is_some_and(|change| change.effect == Effect::Creates);
        let (existed, will_exist) = (weave.exists_with(&rest) && !is_created, weave.exists_with(&wanted));
        let is_taken = |place| touching(&drift, place).iter().any(|other| other.is_real() && other.old.tangles(place));
        let land = |(hunk, unit): (&Hunk, &Knot)| match merge.land(*hunk) {
            // Where one agent has taken out another's lines, the text is as it was and both still have work.
            Landing::Done if weave.is_standoff(unit) && hunk.old.is_empty() && exists == existed => {
                Landing::At(project(&plain_drift, hunk.old))
            }
            Landing::At(place) if weave.is_standoff(unit) && exists == existed => Landing::At(place),
            _ if base.slice(hunk.old) == ours.slice(hunk.new) && existed == will_exist => Landing::Done,
            _ if exists == will_exist && ours.body() == head.body() => Landing::Done,
            // A file comes or goes only from where it was.
            _ if exists != existed || (existed != will_exist && !drift.is_empty()) => Landing::Conflict(head.span()),
            Landing::Restyled(_) | Landing::Conflict(_) => Landing::Conflict(project(&drift, hunk.old)),
            Landing::At(_) | Landing::Over(_) if self.were_replaced && is_taken(hunk.old) => {
                Landing::Conflict(project(&drift, hunk.old))
            }
            landing => landing,
        };
        let mut landings: Vec<Landing> = hunks.iter().zip(units).map(land).collect();
        if !drift.is_empty()
            && !parser.parses(&spliced(&theirs, &ours, &hunks, &landings))
            && parser.parses(&ours)
            && parser.parses(head)
        {
            let is_near = |hunk: &Hunk| !touching(&drift, hunk.old).is_empty();
            let has_near = hunks.iter().any(is_near);
            for (landing, hunk) in landings.iter_mut().zip(&hunks).filter(|(_, hunk)| !has_near || is_near(hunk)) {
                if *landing != Landing::Done {
                    *landing = Landing::Conflict(project(&drift, hunk.old));
                }
            }
        }
        (landings, theirs)
    }
}

/// The text that the landings give.
fn spliced(theirs: &Text, ours: &Text, hunks: &[Hunk], landings: &[Landing]) -> Text {
    let mut landed: Vec<(Span, Span)> =
        landings.iter().zip(hunks).filter_map(|(landing, hunk)| Some((landing.place()?, hunk.new))).collect();
    landed.sort();
    crate::merge::apply(theirs, ours, &landed, theirs.form()).expect("UTF-8 holds every character")
}

impl Weave {
    /// Makes some units of the source's changes here, as far as they merge.
    pub fn carry(&mut self, source: Source, units: Vec<Knot>, when: When, parser: &Parser) -> Carried {
        let is_whole = units.len() == source.units().len();
        if is_whole
            && self.base.version() == source.weave.base.version()
            && source.weave.without(source.changes).rows == self.rows
        {
            return self.become_again(source, units);
        }
        let has_torn_move = !self.carry_moves(source, when, parser);
        let head = self.plain_head();
        let (landings, plain) = source.land(&units, &head, self.exists_with(&self.all()), parser);
        let (mut carried, mut landed) = (Carried { has_torn_move, ..Carried::default() }, Vec::new());
        let present = self.present();
        for (unit, landing) in units.into_iter().zip(landings) {
            match landing {
                Landing::At(place)
                    if source.is_loss
                        && plain.len() == head.len()
                        && self.has_half_beside(source.weave, &unit, &present, place) =>
                {
                    carried.conflicts.push((unit, place));
                }
                Landing::At(place) | Landing::Over(place) => landed.push((place, unit)),
                Landing::Done => carried.done.push(unit),
                Landing::Restyled(place) | Landing::Conflict(place) => carried.conflicts.push((unit, place)),
            }
        }
        if landed.is_empty() {
            return carried;
        }
        if plain.body() != head.body() {
            let write = Write { old: &head, new: &plain, when };
            let hunks = self.settle(write, &parser.align(&head, &plain).hunks);
            self.replace(write, hunks.into_iter().map(|hunk| (hunk, Maker::Formatter)).collect());
        }
        landed.sort_by_key(|(place, _)| *place);
        let labels =
            self.issue_copies(source.weave, &landed.iter().flat_map(|(_, unit)| &unit.changes).copied().collect());
        self.insert_units(source, &landed, &labels);
        let copies = |unit: &Knot| unit.changes.iter().map(|id| labels[id]).collect();
        carried.landed =
            landed.into_iter().map(|(_, unit)| (copies(&unit), unit)).map(|(to, unit)| (unit, to)).collect();
        self.tidy();
        carried
    }

    /// Makes the source's moves, unless lines have moved here too. Lines that are new here go with the one above. False if
    /// that cannot be done.
    fn carry_moves(&mut self, source: Source, when: When, parser: &Parser) -> bool {
        let moves = &source.weave.moves() & source.changes;
        let Some(&id) = moves.first().filter(|_| self.is_in_base_order()) else { return true };
        let (by, source) = (source.weave.maker(id), source.weave.without(&(source.changes - &moves)));
        let unmoved = Vec::from_iter(source.in_base_order().into_iter().filter(|&n| source.rows[n].is_present()));
        let head = self.plain_head();
        // For each line, the row of the source whose place it takes.
        let (mut places, mut from) = (Vec::new(), 0);
        for Hunk { old, new, .. } in differences(&source.plain(&unmoved), &head, parser).hunks {
            let is_decoration = new.range().all(|line| is_decorator(head.line(line)));
            let host = old.start.saturating_sub(usize::from(old.is_empty() && !is_decoration));
            let is_torn =
                |two: &[usize]| two[0] > two[1] || source.rows[two[0] + 1..two[1]].iter().any(Row::is_present);
            if !new.is_empty() && unmoved[old.range()].windows(2).any(is_torn) {
                return false;
            }
            places.extend(&unmoved[from..old.start]);
            places.extend(new.range().map(|_| unmoved.get(host).copied().unwrap_or(usize::MAX)));
            from = old.end;
        }
        places.extend(&unmoved[from..]);
        let (mut wanted, mut lines) = (Vec::from_iter(0..places.len()), Vec::from_iter(0..places.len()));
        wanted.sort_by_key(|&line| places[line]);
        // One block at a time, since the move of one is never mistaken.
        for block in wanted.chunk_by(|line, next| line + 1 == *next).rev() {
            let (at, mut rows) = (lines.iter().position(|&line| line == block[0]).unwrap_or_default(), self.present());
            rows[at..lines.len()].rotate_left(block.len());
            lines.drain(at..at + block.len());
            self.reorder_as(&self.plain(&rows), by, when, parser);
        }
        true
    }

    /// Nothing has happened since the changes left, so the weave can be just as it was.
    fn become_again(&mut self, source: Source, units: Vec<Knot>) -> Carried {
        let labels = self.issue_copies(source.weave, source.changes);
        let label = |id| labels.get(&id).copied().unwrap_or(id);
        (self.rows, self.form) = (source.weave.rows.clone(), source.weave.form);
        self.rows.iter_mut().for_each(|row| row.relabel(label));
        for (id, change) in source.weave.changes.iter().filter(|(id, _)| !labels.contains_key(id)) {
            if change.effect.has_rows() {
                self.changes.entry(*id).or_insert_with(|| change.clone());
            }
        }
        let landed = units.into_iter().map(|unit| (unit.changes.iter().map(|&id| label(id)).collect(), unit));
        Carried { landed: landed.map(|(to, unit)| (unit, to)).collect(), ..Carried::default() }
    }

    /// The copies come after all that stands, in the order that they had.
    pub fn issue_copies(&mut self, source: &Self, changes: &Changes) -> BTreeMap<ChangeId, ChangeId> {
        self.issued = self.issued.max(source.issued);
        let mut steps: BTreeMap<Step, Step> = changes.iter().map(|id| (source.changes[id].step, Step(0))).collect();
        for step in steps.values_mut() {
            *step = self.begin_step(Default::default()).step;
        }
        let copy = |id: &ChangeId| Change { step: steps[&source.changes[id].step], ..source.changes[id].clone() };
        changes.iter().map(|id| (*id, self.add_change(copy(id)))).collect()
    }

    /// Where a unit goes among the rows: below those removed lines at its place that the source has above it.
    fn row_for(&self, source: Source, unit: &Knot, present: &[usize], place: Span) -> usize {
        let start = place.start.checked_sub(1).map_or(0, |above| present[above] + 1);
        let absent = &self.rows[start..present.get(place.start).copied().unwrap_or(self.rows.len())];
        let has_its_base = self.base.version() == source.weave.base.version();
        let is_same = |own: &Row, theirs: &Row| match own.base_line().zip(theirs.base_line()) {
            Some((line, their_line)) if has_its_base => line == their_line,
            _ => {
                let text = source.weave.text(theirs);
                self.text(own) == text && self.rows.iter().filter(|row| self.text(row) == text).count() == 1
            }
        };
        let mut above = source.weave.rows[..unit.rows.start].iter().rev().take(absent.len());
        let last = above.find_map(|theirs| absent.iter().rposition(|own| is_same(own, theirs)));
        start + last.map_or(0, |n| n + 1)
    }

    /// Whether half of a unit's lines stand beside its place already, and not as the work of another edit.
    fn has_half_beside(&self, source: &Self, unit: &Knot, present: &[usize], place: Span) -> bool {
        let added = |line: &usize| self.rows[present[*line]].adder().is_some();
        let beside = (0..place.start).rev().take_while(added).chain((place.end..present.len()).take_while(added));
        let is_copy = |change: &Change| {
            let is_same = |id| source.changes[id].by == change.by && source.changes[id].made == change.made;
            change.by.agent().is_none() || unit.changes.iter().any(is_same)
        };
        let beside = beside.map(|line| &self.rows[present[line]]);
        let beside = beside.filter(|row| row.adder().is_some_and(|id| is_copy(&self.changes[&id])));
        let beside: HashSet<&str> = beside.map(|row| self.text(row)).collect();
        let is_own = |row: &Row| row.adder().is_some_and(|id| unit.changes.contains(&id));
        let others: HashSet<&str> = source.rows.iter().filter(|row| !is_own(row)).map(|row| source.text(row)).collect();
        // The lines that it ends with, and those that they had replaced.
        [true, false].into_iter().any(|is_present| {
            let own = source.rows[unit.rows.clone()].iter().filter(|row| row.is_present() == is_present);
            let own =
                own.map(|row| source.text(row)).filter(|text| words(text).next().is_some() && !others.contains(text));
            let (there, missing): (Vec<_>, Vec<_>) = own.partition(|text| beside.contains(text));
            !there.is_empty() && there.len() >= missing.len()
        })
    }

    fn insert_units(&mut self, source: Source, landed: &[(Span, Knot)], labels: &BTreeMap<ChangeId, ChangeId>) {
        let (present, rest, was_empty) = (self.present(), source.rest(), self.rows.is_empty());
        let starts = Vec::from_iter(landed.iter().map(|(place, unit)| self.row_for(source, unit, &present, *place)));
        let mut own = std::mem::take(&mut self.rows).into_iter().enumerate().peekable();
        for ((place, unit), start) in landed.iter().zip(starts) {
            self.rows.extend(std::iter::from_fn(|| own.next_if(|(n, _)| *n < start)).map(|(_, row)| row));
            let mut remove_next = |rows: &mut Vec<Row>, by: Option<ChangeId>| {
                rows.extend(std::iter::from_fn(|| own.next_if(|(_, row)| !row.is_present())).map(|(_, row)| row));
                rows.extend(own.next().map(|(_, row)| Row { removed: by, ..row }));
            };
            let theirs = &source.weave.rows[unit.rows.clone()];
            if !theirs.iter().any(|row| row.is_held_by(&rest)) {
                // It lands over a part of itself.
                let by = theirs.iter().find_map(|row| labels.get(&row.adder()?)).copied();
                place.range().for_each(|_| remove_next(&mut self.rows, by));
            }
            for row in theirs {
                if row.is_held_by(&rest) {
                    remove_next(&mut self.rows, row.removed.and_then(|id| labels.get(&id).copied()));
                } else if row.adder().is_some() && row.marks().all(|id| unit.changes.contains(&id)) {
                    let mut row = row.clone();
                    row.relabel(|id| labels[&id]);
                    self.rows.push(row);
                }
            }
            if unit.rows.end == source.weave.rows.len() {
                self.form.final_newline = source.weave.form.final_newline;
            }
        }
        self.rows.extend(own.map(|(_, row)| row));
        if was_empty {
            self.form = source.weave.form;
        }
    }
}
