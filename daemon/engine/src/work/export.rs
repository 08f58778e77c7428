//! The file as its base and some of the work would have it.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::marks::{ChangeId, LossKind, Maker, Mark};
use super::places::{Surplus, Turn, places};
use super::survey::Survey;
use super::weave::{Row, Weave};
use crate::revision::Author;
use crate::text::{Form, spliced};
use crate::{Span, Text, Version};

/// Whose changes are wanted.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Selection {
    /// These agents'.
    pub agents: Vec<Arc<str>>,
    /// The outside changes too, as far as they rest on nobody else's work.
    pub outside: bool,
}

/// The base with the selected changes.
#[derive(Debug)]
pub struct Export {
    /// The file, which may be [absent](Version::ABSENT).
    pub text: Arc<Text>,
    /// Whose changes the selected ones rest on, though they are not selected. The text is unsound unless this is empty.
    pub lacks: Vec<Author>,
}

/// The changes that a selection comes to.
pub(super) struct Chosen<'a> {
    survey: &'a Survey,
    outside: bool,
    taken: BTreeSet<ChangeId>,
    pub lacks: Vec<Author>,
}

impl<'a> Chosen<'a> {
    pub fn new(weave: &Weave, survey: &'a Survey, selection: &Selection) -> Self {
        let maker = |id: ChangeId| &weave.changes[id].by;
        let is_selected = |id: ChangeId| maker(id).agent().is_some_and(|name| selection.agents.contains(name));
        let (mut taken, mut lacks) = (BTreeSet::new(), Vec::new());
        let mut needed: Vec<ChangeId> = survey.standing().filter(|&id| is_selected(id)).collect();
        while let Some(id) = needed.pop() {
            let is_free = *maker(id) == Maker::Formatter || (*maker(id) == Maker::Outside && selection.outside);
            if !is_selected(id) && !is_free {
                lacks.extend(Some(maker(id).author()).filter(|author| !lacks.contains(author)));
            } else if taken.insert(id) {
                needed.extend(survey.supports(id));
            }
        }
        if !selection.outside && !lacks.contains(&Author::Outside) && taken.iter().any(|&id| survey.is_adrift(id)) {
            lacks.push(Author::Outside);
        }
        // Formatting comes along with the work under it, and so may rest on other formatting that does.
        loop {
            let comes_along = |&id: &ChangeId| {
                let is_wanted = match maker(id) {
                    Maker::Agent(_) => false,
                    Maker::Outside => selection.outside,
                    Maker::Formatter => selection.outside || survey.supports(id).next().is_some(),
                };
                is_wanted && !taken.contains(&id) && survey.supports(id).all(|other| taken.contains(&other))
            };
            let more: Vec<ChangeId> = survey.standing().filter(comes_along).collect();
            if more.is_empty() {
                return Self { survey, outside: selection.outside, taken, lacks };
            }
            taken.extend(more);
        }
    }

    pub fn applies(&self, mark: &Mark) -> bool {
        let is_taken = self.taken.contains(&mark.change);
        if self.outside {
            // What is left of a change that is gone is there by the will of whoever overwrote it.
            mark.stands() && (is_taken || self.survey[mark.change].is_gone())
        } else {
            // A change goes as it was written, since part of one may make no sense.
            is_taken && (mark.stands() || mark.is_lost_by(LossKind::Overwritten))
        }
    }

    /// The indices of the rows in the order that the file would have them. Moves are outside changes.
    pub fn order(&self, rows: &[Row]) -> Vec<usize> {
        let mut order: Vec<usize> = (0..rows.len()).collect();
        if !self.outside {
            order.sort_by_key(|&n| rows[n].place_in_base());
        }
        order
    }

    pub fn holds(&self, row: &Row) -> bool {
        row.marks.is_held_by(|mark| self.applies(mark))
    }

    /// Whether each place differs from the base by what the agents wrote there, and otherwise only in formatting.
    fn is_sound(&self, weave: &Weave, rows: &[Row]) -> bool {
        let rows: Vec<&Row> = self.order(rows).into_iter().map(|n| &rows[n]).collect();
        let turns: Vec<Turn> =
            rows.iter().map(|row| Turn { text: row.text, was: row.marks.is_base(), is: self.holds(row) }).collect();
        places(&turns).into_iter().all(|place| {
            let mut surplus = Surplus::default();
            place.for_each(|n| surplus.count(turns[n], &rows[n].marks, &weave.changes, |mark| self.applies(mark)));
            surplus.is_none()
        })
    }

    pub fn exists(&self, weave: &Weave, rows: &[Row]) -> bool {
        weave.lives.iter().any(|life| life.is_held_by(|mark| self.applies(mark)))
            || rows.iter().any(|row| self.holds(row))
    }
}

impl Weave {
    /// `base` has the weave's base lines, and gives the result its encoding and line endings. The error is a
    /// character that its encoding cannot hold.
    pub(super) fn export(&self, head: &Text, base: &Text, selection: &Selection) -> Result<Export, char> {
        let rows = self.rows(head);
        let survey = Survey::of(self, &rows);
        let mut chosen = Chosen::new(self, &survey, selection);
        if chosen.lacks.is_empty() && !selection.outside && !chosen.is_sound(self, &rows) {
            chosen.lacks.push(Author::Outside);
        }
        let held: Vec<usize> = chosen.order(&rows).into_iter().filter(|&n| chosen.holds(&rows[n])).collect();
        let (mut replaced, mut added, mut from) = (Vec::new(), Vec::new(), (0, 0));
        for (line, row) in held.iter().map(|&n| Some(&rows[n])).chain([None]).enumerate() {
            let home = match row {
                Some(row) if row.marks.is_base() && row.home >= from.0 => row.home,
                Some(row) => {
                    added.push(row.text);
                    continue;
                }
                None => base.len(),
            };
            if from != (home, line) {
                replaced.push((Span::new(from.0, home), line - from.1));
            }
            from = (home + 1, line + 1);
        }
        let last = held.last().copied().filter(|&n| selection.outside || !rows[n].marks.is_base());
        let ends_as_head = last.is_some() && last == rows.iter().rposition(Row::is_present);
        let text = if !chosen.exists(self, &rows) {
            Arc::new(Text::placeholder(Version::ABSENT))
        } else if base.is_empty() && head.version().is_text() {
            Arc::new(spliced(head, &[(head.span(), held.len())], added, head.form())?)
        } else {
            let final_newline = if ends_as_head { head } else { base }.form().final_newline;
            Arc::new(spliced(base, &replaced, added, Form { final_newline, ..base.form() })?)
        };
        Ok(Export { text, lacks: chosen.lacks })
    }

    /// The base, as far as the weave knows it: in the encoding and with the line endings of the head.
    pub(super) fn base(&self, head: &Text) -> Result<Text, char> {
        if !self.lives.iter().any(|life| life.is_base()) {
            return Ok(Text::placeholder(Version::ABSENT));
        }
        let mut rows = self.rows(head);
        rows.retain(|row| row.marks.is_base());
        rows.sort_by_key(|row| row.home);
        spliced(head, &[(head.span(), rows.len())], rows.iter().map(|row| row.text).collect(), head.form())
    }
}
