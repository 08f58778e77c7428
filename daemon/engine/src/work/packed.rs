//! A weave at rest, which takes room by its changes and not by the lines of its base.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::weave::{Change, ChangeId, Changes, Line, Row, Weave};
use crate::Text;
use crate::text::Form;

/// It is stored as it is, so a change to it or to the types in it needs a new store format and a migration.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Runs {
    /// Each with the number of rows that it stands for. Those after the first have the next lines of the base.
    pub rows: Vec<(Row, u32)>,
    pub changes: BTreeMap<ChangeId, Change>,
    pub issued: u32,
}

#[derive(Clone, Debug)]
pub(super) struct Packed {
    pub base: Arc<Text>,
    pub form: Form,
    pub runs: Arc<Runs>,
}

impl Runs {
    pub fn of(weave: &Weave) -> Self {
        let goes_on = |row: &Row, next: &Row| {
            row.removed == next.removed && row.base_line().is_some_and(|line| next.base_line() == Some(line + 1))
        };
        let rows = weave.rows.chunk_by(goes_on).map(|run| (run[0].clone(), run.len() as u32)).collect();
        Self { rows, changes: weave.changes.clone(), issued: weave.issued }
    }

    pub fn unpack(&self) -> Vec<Row> {
        let rows = self.rows.iter().flat_map(|(row, len)| {
            (0..*len).map(|n| match row.line {
                Line::Base(first) => Row { line: Line::Base(first + n), removed: row.removed },
                Line::Added { .. } => row.clone(),
            })
        });
        rows.collect()
    }

    /// Whether it names only changes that it has, and each line of a base of this length once.
    pub fn is_sound(&self, base_len: usize) -> bool {
        let mut lines: Vec<usize> = self.unpack().iter().filter_map(Row::base_line).collect();
        lines.sort_unstable();
        lines.into_iter().eq(0..base_len)
            && self.rows.iter().flat_map(|(row, _)| row.marks()).all(|id| self.changes.contains_key(&id))
    }
}

impl Packed {
    pub fn of(weave: &Weave) -> Self {
        Self { base: weave.base.clone(), form: weave.form, runs: Arc::new(Runs::of(weave)) }
    }

    pub fn unpack(&self) -> Weave {
        let Runs { changes, issued, .. } = &*self.runs;
        Weave {
            base: self.base.clone(),
            rows: self.runs.unpack(),
            changes: changes.clone(),
            issued: *issued,
            form: self.form,
        }
    }

    /// The lines that some changes add or remove, and whether they add them.
    pub fn marked_lines(&self, changes: &Changes) -> impl Iterator<Item = (&str, bool)> {
        let runs = self.runs.rows.iter().filter(|(row, _)| row.marks().any(|id| changes.contains(&id)));
        runs.flat_map(move |(row, len)| {
            (0..*len).map(move |n| match &row.line {
                Line::Base(first) => (self.base.line((first + n) as usize), false),
                Line::Added { text, .. } => (&**text, row.is_present()),
            })
        })
    }

    /// Roughly the memory that it takes, apart from its base.
    pub fn weight(&self) -> usize {
        let texts = self
            .runs
            .rows
            .iter()
            .map(|(row, _)| if let Line::Added { text, .. } = &row.line { text.len() + 16 } else { 0 });
        texts.sum::<usize>() + size_of_val(self.runs.rows.as_slice()) + self.runs.changes.len() * 64 + 200
    }
}
