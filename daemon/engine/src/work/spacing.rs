//! The blank lines of a text that has only some of the changes. A block that stands elsewhere in the file can bring its
//! own on the side where there are some already, and none on the other.

use std::iter::repeat_n;

use super::weave::{Changes, Effect, Maker, Row, Weave};
use crate::revision::Rev;
use crate::text::is_blank;

/// The most blank lines that a style puts between two blocks.
pub(super) const MAX_GAP: usize = 2;

/// The blank rows, if any, between two filled ones or at an end of the text.
#[derive(Default)]
struct Gap {
    above: Option<usize>,
    below: Option<usize>,
    blanks: Vec<usize>,
}

impl Gap {
    /// What it is known by in another order of the rows: a number for each end of the text, and for each side of each row.
    fn edges(&self) -> [usize; 2] {
        match (self.above, self.below) {
            (None, _) => [0, 0],
            (_, None) => [1, 1],
            (Some(above), Some(below)) => [2 + 2 * above, 3 + 2 * below],
        }
    }
}

impl Weave {
    /// Some rows in their order, except that blank ones go from where there are more than the file or the base has, to
    /// where both have some and these have none.
    pub fn spaced(&self, rows: Vec<usize>) -> Vec<usize> {
        let is_changed_gap = |row: &Row| row.marks().next().is_some() && is_blank(self.text(row));
        if !self.rows.iter().any(is_changed_gap) {
            return rows;
        }
        // The fewest and the most blank lines at each edge.
        let mut known: Vec<Option<(usize, usize)>> = vec![None; 2 + 2 * self.rows.len()];
        for gap in [self.present(), self.rows_of_base()].iter().flat_map(|rows| self.gaps(rows)) {
            for edge in gap.edges() {
                let (fewest, most) = known[edge].get_or_insert((usize::MAX, 0));
                (*fewest, *most) = (gap.blanks.len().min(*fewest), gap.blanks.len().max(*most));
            }
        }
        let usual = |gap: &Gap| gap.edges().into_iter().filter_map(|edge| known[edge]);
        let most = |gap: &Gap| usual(gap).map(|(_, most)| most).max().unwrap_or(MAX_GAP);
        let is_lacking = |gap: &Gap| gap.blanks.is_empty() && usual(gap).all(|(fewest, _)| fewest > 0);
        let lack = |gap: &Gap| if is_lacking(gap) { most(gap) } else { 0 };
        let mut gaps = self.gaps(&rows);
        // Nothing is known of a line that neither has.
        let is_known = |n: &usize| self.rows[*n].is_present() || self.rows[*n].adder().is_none();
        let each = |count: &dyn Fn(&Gap) -> usize| {
            let known = (0..).zip(&gaps).filter(|(_, gap)| gap.above.iter().chain(&gap.below).all(is_known));
            Vec::from_iter(known.flat_map(|(n, gap)| repeat_n(n, count(gap))))
        };
        let (from, to) = (each(&|gap| gap.blanks.len().saturating_sub(most(gap))), each(&lack));
        for (from, to) in from.into_iter().zip(to) {
            let spare = gaps[from].blanks.pop();
            gaps[to].blanks.extend(spare);
        }
        gaps.into_iter().flat_map(|gap| gap.blanks.into_iter().chain(gap.below)).collect()
    }

    /// Takes changes out of the file, and spaces what is left.
    pub fn take_back(&mut self, changes: &Changes) {
        let (rest, rows) = (self.held(&(&self.all() - changes)), self.rows.clone());
        rest.iter().zip(self.spaced(rest.clone())).for_each(|(&n, from)| self.rows[n] = rows[from].clone());
        self.drop_changes(changes);
        self.note_spacing();
    }

    /// Blank lines of the base that have changed places are a move like any other.
    pub fn note_spacing(&mut self) {
        if self.moves().is_empty() && !self.is_in_base_order() {
            let when = self.begin_step(Rev::default());
            self.issue(Maker::Formatter, Effect::Moves, when);
        }
    }

    /// One above each filled row, and one at the end.
    fn gaps(&self, rows: &[usize]) -> Vec<Gap> {
        let (mut gaps, mut gap) = (Vec::new(), Gap::default());
        for &n in rows {
            if is_blank(self.text(&self.rows[n])) {
                gap.blanks.push(n);
            } else {
                gaps.push(Gap { below: Some(n), ..gap });
                gap = Gap { above: Some(n), ..Gap::default() };
            }
        }
        gaps.push(gap);
        gaps
    }
}
