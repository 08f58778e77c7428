//! Which changes go with which, and the file as its base and some of them would have it.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::weave::{Change, ChangeId, Changes, Effect, Maker, Row, Weave};
use crate::text::{Builder, Form, is_blank, spliced};
use crate::{Span, Text, Version};

/// Whose changes are wanted.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Selection {
    /// These agents'.
    pub agents: Vec<Arc<str>>,
    /// The outside changes too, as far as they rest on nobody else's work.
    pub outside: bool,
}

type Links = BTreeMap<ChangeId, Changes>;

/// How the changes of a weave depend on each other, as far as its rows show that.
pub(super) struct Supports<'a> {
    weave: &'a Weave,
    /// The changes that each cannot be made without.
    needs: Links,
    /// The work that each formatting or correction was done to.
    follows: Links,
}

fn linked(links: &Links, id: ChangeId) -> impl Iterator<Item = ChangeId> {
    links.get(&id).into_iter().flatten().copied()
}

impl<'a> Supports<'a> {
    pub fn of(weave: &'a Weave) -> Self {
        let mut supports = Self { weave, needs: Links::new(), follows: Links::new() };
        supports.link_replacements();
        supports.link_insertions();
        supports.link_formatting();
        for id in weave.changes_where(|change| matches!(change.effect, Effect::Creates | Effect::Deletes)) {
            let earlier = weave.changes_where(|change| change.step < weave.changes[&id].step);
            weave.last_of_life(&earlier).inspect(|&before| supports.need(id, before));
        }
        let past = weave.past();
        let is_birth = |change: &Change| match change.effect {
            Effect::Creates => weave.removal_steps().any(|step| step < change.step),
            effect => effect == Effect::Brings,
        };
        for birth in weave.changes_where(is_birth) {
            let is_later = |(id, change): &(&ChangeId, &Change)| {
                change.step >= weave.changes[&birth].step && (past.contains(&birth) || !past.contains(id))
            };
            weave.changes.iter().filter(is_later).for_each(|(&id, _)| supports.need(id, birth));
        }
        supports
    }

    fn need(&mut self, id: ChangeId, other: ChangeId) {
        if id != other {
            self.needs.entry(id).or_default().insert(other);
        }
    }

    fn follow(&mut self, id: ChangeId, other: ChangeId) {
        if id != other && !self.weave.brings(other) {
            self.follows.entry(id).or_default().insert(other);
        }
    }

    fn link_replacements(&mut self) {
        let weave = self.weave;
        for row in &weave.rows {
            let Some((adder, remover)) = row.adder().zip(row.removed) else { continue };
            if weave.maker(remover).follows() {
                self.follow(remover, adder);
            }
            match (weave.maker(adder), weave.maker(remover)) {
                (Maker::Formatter, _) if is_blank(weave.text(row)) => {}
                (Maker::Outside | Maker::Head, Maker::Correction) => {}
                _ => self.need(remover, adder),
            }
        }
    }

    /// A line needs the change that has lines on both its sides.
    fn link_insertions(&mut self) {
        let weave = self.weave;
        let stands = |row: &Row| row.removed.is_none_or(|id| *weave.maker(id) == Maker::Formatter);
        let added = || (0..).zip(&weave.rows).filter_map(|(n, row)| Some((n, row.adder()?, row)));
        let is_filled = |row: &Row| stands(row) && !is_blank(weave.text(row));
        let last_rows: BTreeMap<ChangeId, usize> =
            added().filter(|(.., row)| is_filled(row)).map(|(n, id, _)| (id, n)).collect();
        let mut open: Vec<ChangeId> = Vec::new();
        for (n, id, row) in added() {
            open.retain(|outer| last_rows[outer] > n);
            let is_draft = row.removed.is_some_and(|remover| weave.maker(remover) == weave.maker(id));
            if let Some(&outer) = open.iter().rfind(|&&outer| outer != id).filter(|_| !is_draft) {
                self.need(id, outer);
            }
            if is_filled(row) && !open.contains(&id) {
                open.push(id);
            }
        }
    }

    fn link_formatting(&mut self) {
        let weave = self.weave;
        let mut spans = BTreeMap::<ChangeId, (usize, usize)>::new();
        for (n, row) in weave.rows.iter().enumerate() {
            for id in row.marks().filter(|&id| *weave.maker(id) == Maker::Formatter) {
                spans.entry(id).or_insert((n, n)).1 = n;
            }
        }
        for (id, (first, last)) in spans {
            let rows = &weave.rows[first..=last];
            let own = || rows.iter().filter(|row| row.marks().any(|mark| mark == id));
            // It may have joined the lines on both sides of one that somebody had removed.
            let removed = rows.iter().rposition(|row| row.removed == Some(id)).unwrap_or(0);
            for remover in rows[..removed].iter().filter_map(|row| row.removed) {
                self.need(id, remover);
                self.follow(id, remover);
            }
            let next = weave.rows.get(last + 1);
            if own().all(|row| is_blank(weave.text(row))) {
                let above = first.checked_sub(1).map(|n| &weave.rows[n]);
                let beside = above.into_iter().chain(next).flat_map(Row::marks);
                beside
                    .filter(|&other| *weave.maker(other) != Maker::Formatter)
                    .for_each(|other| self.follow(id, other));
            }
            // An item that was added to a list needs the comma that a formatter gave the one before.
            let has_comma = |row: Option<&Row>| row.is_some_and(|row| weave.text(row).ends_with(','));
            let gave_comma = has_comma(rows.last()) && !has_comma(rows.get(removed));
            let is_later = |other: &ChangeId| weave.changes[other].step > weave.changes[&id].step;
            if let Some(item) = next.and_then(Row::adder).filter(|item| gave_comma && is_later(item)) {
                self.need(item, id);
            }
        }
    }

    pub fn needs(&self, id: ChangeId) -> impl Iterator<Item = ChangeId> {
        linked(&self.needs, id)
    }

    /// The changes of agents and outsiders that a change is, or that it was done to.
    pub fn origins(&self, id: ChangeId) -> Changes {
        let (mut seen, mut next) = (Changes::from([id]), vec![id]);
        while let Some(id) = next.pop() {
            next.extend(linked(&self.follows, id).filter(|&other| seen.insert(other)));
        }
        seen.retain(|&id| !self.weave.maker(id).follows());
        seen
    }

    /// Whether a change was done to a correction.
    pub fn follows_correction(&self, id: ChangeId) -> bool {
        linked(&self.follows, id).any(|other| *self.weave.maker(other) == Maker::Correction)
    }

    /// Adds what the changes need and their corrections, as far as `may_take` allows. Returns what it did not allow.
    pub fn close(&self, taken: &mut Changes, may_take: impl Fn(&Maker) -> bool) -> Changes {
        let corrections = self.weave.changes_where(|change| change.by == Maker::Correction);
        let corrections: Vec<_> = corrections.into_iter().map(|id| (id, self.origins(id))).collect();
        let (mut lacking, mut next) = (Changes::new(), Vec::from_iter(taken.iter().copied()));
        while let Some(id) = next.pop() {
            let is_agents = self.weave.maker(id).agent().is_some();
            let corrected = corrections.iter().filter(|(_, origins)| is_agents && origins.contains(&id));
            for other in self.needs(id).chain(corrected.map(|(correction, _)| *correction)) {
                let by = self.weave.maker(other);
                if !taken.contains(&other) && !by.follows() && !may_take(by) {
                    lacking.insert(other);
                } else if taken.insert(other) {
                    next.push(other);
                }
            }
        }
        lacking
    }

    /// Adds the changes that `is_wanted` picks and that need nothing more.
    pub fn extend(&self, taken: &mut Changes, is_wanted: impl Fn(ChangeId, &Changes) -> bool) {
        loop {
            let fits = |id: &ChangeId| self.needs(*id).all(|other| taken.contains(&other)) && is_wanted(*id, taken);
            let more: Vec<ChangeId> =
                self.weave.changes.keys().copied().filter(|id| !taken.contains(id)).filter(fits).collect();
            if more.is_empty() {
                return;
            }
            taken.extend(more);
        }
    }

    /// Whether a change is the formatting of work, all of which is taken.
    pub fn restyles(&self, id: ChangeId, taken: &Changes) -> bool {
        *self.weave.maker(id) == Maker::Formatter && self.follows.get(&id).is_some_and(|work| work.is_subset(taken))
    }

    /// The changes that a selection comes to, and those that it lacks.
    pub fn select(&self, selection: &Selection) -> (Changes, Changes) {
        let weave = self.weave;
        let mut taken = weave.changes_of(&selection.agents);
        let mut lacking = self.close(&mut taken, |by| selection.outside && by.agent().is_none());
        self.extend(&mut taken, |id, taken| {
            self.restyles(id, taken) || (selection.outside && weave.maker(id).agent().is_none())
        });
        lacking.extend(weave.needed_to_exist(&taken));
        (taken, lacking)
    }
}

impl Weave {
    /// For each change that is an agent's or was done to an agent's lines, that agent's change.
    pub fn owners(&self) -> BTreeMap<ChangeId, ChangeId> {
        let supports = Supports::of(self);
        let owner = |id| supports.origins(id).into_iter().find(|&origin| self.maker(origin).agent().is_some());
        self.changes.keys().filter_map(|&id| Some((id, owner(id)?))).collect()
    }

    /// The changes without which some would put lines in a file that is not there, or create one that is.
    pub fn needed_to_exist(&self, taken: &Changes) -> Changes {
        let creates = self.last_of_life(taken).is_some_and(|id| self.changes[&id].effect == Effect::Creates);
        let exists = self.exists_with(taken);
        let held = self.rows.iter().filter(|row| (creates || !exists) && row.is_held_by(taken));
        let creator = || self.changes_where(|change| change.effect == Effect::Creates).last().copied();
        let needed = held.filter_map(|row| match row.adder() {
            None => row.removed,
            Some(_) if exists => None,
            Some(_) => row.removed.filter(|_| self.last_of_life(taken).is_some()).or_else(creator),
        });
        needed.filter(|id| !taken.contains(id)).collect()
    }

    /// The base with some changes, stored as the base is unless they convert it. The error is a character that the
    /// encoding cannot hold.
    pub fn file_with(&self, changes: &Changes) -> Result<Text, char> {
        if !self.exists_with(changes) {
            let is_deleted = self.base.version().is_text();
            return Ok(Text::placeholder(if is_deleted { Version::ABSENT } else { self.base.version() }));
        }
        let rows: Vec<&Row> = self.arranged(changes).into_iter().map(|n| &self.rows[n]).collect();
        let final_newline = match rows.last() {
            Some(row) if row.base_line().is_some_and(|line| line + 1 == self.base.len()) => {
                self.base.form().final_newline
            }
            Some(row) if row.is_present() && self.rows.iter().rfind(|row| row.is_present()) == Some(row) => {
                self.form.final_newline
            }
            _ => self.base.form().final_newline,
        };
        if self.base.is_empty() {
            return self.converted(self.assembled(&rows, Form { final_newline, ..self.form })?, changes);
        }
        let (mut replaced, mut added, mut from) = (Vec::new(), Vec::new(), (0, 0));
        for (line, row) in rows.iter().map(Some).chain([None]).enumerate() {
            let number = row.map_or(Some(self.base.len()), |row| row.base_line()).filter(|&number| number >= from.0);
            match number {
                Some(number) => {
                    replaced.extend((from != (number, line)).then(|| (Span::new(from.0, number), line - from.1)));
                    from = (number + 1, line + 1);
                }
                None => added.extend(row.map(|row| self.text(row))),
            }
        }
        self.converted(spliced(&self.base, &replaced, added, Form { final_newline, ..self.base.form() })?, changes)
    }

    /// Rows as a file of their own, each with the ending that it was written with.
    pub fn assembled(&self, rows: &[&Row], form: Form) -> Result<Text, char> {
        let mut builder = Builder::with_capacity(0, rows.len());
        rows.iter().for_each(|row| builder.push(self.text(row), self.ending(row)));
        Text::compose(builder.finish(), Form { final_newline: form.final_newline || rows.is_empty(), ..form })
    }
}
