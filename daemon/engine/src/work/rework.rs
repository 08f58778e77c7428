//! What a revert, a reapply or a redo makes of a file.

use std::sync::Arc;

use super::marks::{ChangeId, LossKind, Marks};
use super::trial::Trial;
use super::weave::{Row, Weave, pack};
use crate::align::{Hunk, Kind};
use crate::revision::{Author, Rev};
use crate::text::spliced;
use crate::{Span, Text, Version};

/// What is to be taken back or brought back.
#[derive(Clone, Debug)]
pub enum Order {
    /// One agent's lost work, also what a person reverted.
    Redo(Arc<str>),
    /// Everyone's overwritten work, and the outside changes that went with it.
    Reapply,
    /// The work of these agents that nobody else's rests on.
    Revert(Vec<Arc<str>>),
}

/// A change that was left as it is.
#[derive(Debug)]
pub struct Skipped {
    /// Whose it is.
    pub by: Author,
    /// The lines of the head that stand at its place.
    pub place: Span,
    /// The lines that it adds.
    pub lines: Vec<String>,
    /// Whose changes are in the way, or rest on it.
    pub because_of: Vec<Author>,
}

/// What an order would make of a file.
#[derive(Debug)]
pub struct Rework {
    /// The new version, which is the old one if nothing could be done.
    pub text: Arc<Text>,
    /// From the head to it.
    pub hunks: Vec<Hunk>,
    /// Whose changes are taken back or brought back.
    pub by: Vec<Author>,
    /// What is left.
    pub skipped: Vec<Skipped>,
    pub(super) weave: Weave,
}

impl Rework {
    /// One that brings back outside changes in a file without work.
    pub(crate) fn outside(text: Arc<Text>, hunks: Vec<Hunk>) -> Self {
        Self { weave: Weave::new(&text), text, hunks, by: vec![Author::Outside], skipped: Vec::new() }
    }
}

impl Weave {
    /// `rev` is the revision that it would make. The error is a character that the file's encoding cannot hold.
    pub(super) fn rework(&self, head: &Arc<Text>, order: &Order, rev: Rev) -> Result<Rework, char> {
        let mut trial = Trial::new(self, head);
        match order {
            Order::Revert(agents) => trial.revert(agents, rev),
            Order::Reapply => trial.restore(|_| true, &[LossKind::Overwritten]),
            Order::Redo(agent) => {
                trial.restore(|by| by.agent() == Some(agent), &[LossKind::Overwritten, LossKind::Reverted])
            }
        }
        let skipped = trial.left.iter().map(|(id, causes)| trial.skipped(*id, causes)).collect();
        let Trial { rows, lives, done, .. } = trial;

        let (mut hunks, mut added, mut at) = (Vec::<Hunk>::new(), Vec::new(), (0, 0));
        for row in &rows {
            let was = row.was_present();
            let (old, new) = (Span::sized(at.0, usize::from(was)), Span::sized(at.1, usize::from(row.is_present())));
            at = (old.end, new.end);
            added.extend((new.len() > old.len()).then_some(row.text));
            match hunks.last_mut() {
                _ if old.len() == new.len() => {}
                Some(last) if last.old.end == old.start => (last.old.end, last.new.end) = at,
                _ => hunks.push(Hunk { old, new, kind: Kind::Exact }),
            }
        }
        let text = if done.is_empty() {
            head.clone()
        } else if lives.iter().any(Marks::is_present) {
            let replaced: Vec<(Span, usize)> = hunks.iter().map(|hunk| (hunk.old, hunk.new.len())).collect();
            Arc::new(spliced(head, &replaced, added, head.form())?)
        } else {
            Arc::new(Text::placeholder(Version::ABSENT))
        };
        if text.version() == head.version() && matches!(order, Order::Revert(_)) {
            // Without a new revision there is no date for a loss, and nothing to lose.
            return Ok(Rework { text: head.clone(), hunks, by: Vec::new(), skipped, weave: self.clone() });
        }
        let mut weave = Self { lives, changes: self.changes.clone(), swaps: self.swaps.clone(), ..Self::default() };
        weave.note_swaps(&rows, rev);
        pack(rows, &mut weave.strands);
        weave.regroup_drafts();
        Ok(Rework { text, hunks, by: self.authors(done), skipped, weave })
    }

    fn authors(&self, changes: impl IntoIterator<Item = ChangeId>) -> Vec<Author> {
        let mut authors = Vec::new();
        for author in changes.into_iter().map(|id| self.changes[id].by.author()) {
            if !authors.contains(&author) {
                authors.push(author);
            }
        }
        authors
    }
}

impl Trial<'_> {
    fn skipped(&self, id: ChangeId, causes: &[ChangeId]) -> Skipped {
        let own = &self.survey[id].rows;
        let line_at = |n: usize| self.rows[..n].iter().filter(|row| row.was_present()).count();
        let is_own = |row: &&Row| row.marks.adder() == Some(id) && !row.marks.is_draft();
        let lines = own.iter().map(|&n| &self.rows[n]).filter(is_own).map(|row| row.text.to_owned()).collect();
        let (first, last) = (own.first().copied().unwrap_or(0), own.last().map_or(0, |last| last + 1));
        let is_cause =
            |row: &Row| !row.is_present() || row.marks.adder().is_some_and(|change| causes.contains(&change));
        let start = first - self.rows[..first].iter().rev().take_while(|row| is_cause(row)).count();
        let end = last + self.rows[last..].iter().take_while(|row| is_cause(row)).count();
        let because_of = self.weave.authors(causes.iter().copied());
        Skipped { by: self.maker(id).author(), place: Span::new(line_at(start), line_at(end)), lines, because_of }
    }
}
