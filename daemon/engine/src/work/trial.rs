//! A copy of a weave's rows on which whole changes are taken back or brought back.

use std::collections::BTreeSet;

use super::marks::{ChangeId, Maker, Mark, Marks};
use super::survey::Survey;
use super::weave::{Row, Weave};
use crate::Lines;

pub(super) struct Trial<'a> {
    pub weave: &'a Weave,
    /// Of the weave as it was.
    pub survey: Survey,
    pub rows: Vec<Row<'a>>,
    /// The marks of each row as they were.
    pub before: Vec<Marks>,
    pub lives: Vec<Marks>,
    /// The changes whose marks have been set.
    pub done: BTreeSet<ChangeId>,
    /// The changes that are left as they are, each with those that are the cause.
    pub left: Vec<(ChangeId, Vec<ChangeId>)>,
}

impl<'a> Trial<'a> {
    pub fn new(weave: &'a Weave, head: &'a Lines) -> Self {
        let rows = weave.rows(head);
        let (survey, lives) = (Survey::of(weave, &rows), weave.lives.clone());
        let before = rows.iter().map(|row| row.marks.clone()).collect();
        Self { weave, survey, rows, before, lives, done: BTreeSet::new(), left: Vec::new() }
    }

    pub fn maker(&self, id: ChangeId) -> &Maker {
        &self.weave.changes[id].by
    }

    pub fn set_marks(&mut self, id: ChangeId, set: impl Fn(&mut Mark)) {
        let set_own = |marks: &mut Marks| marks.all_mut().filter(|mark| mark.change == id).for_each(&set);
        for &n in &self.survey[id].rows {
            set_own(&mut self.rows[n].marks);
        }
        self.lives.iter_mut().for_each(set_own);
        self.done.insert(id);
    }
}
