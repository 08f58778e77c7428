//! Taking back an agent's own write, or making it again, around whatever others have done since.

use std::cmp::Reverse;

use super::indent::{Flush, Reindent};
use super::loose::Spot;
use super::plan::{Intent, Plan};
use super::{Located, Replacement};
use crate::align::{Edge, Hunk, Kind, Point, Reflow, align, project};
use crate::ledger::Outcome;
use crate::refusal::{Cause, Showing};
use crate::text::{indentation, is_blank};
use crate::{Budget, Call, Ledger, Lines, Refusal, Span, Visit};

/// Which way to go.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// Take back the last write.
    Undo,
    /// Make again the write that was last undone or overwritten.
    Redo,
}

impl Ledger {
    fn next_deed(&self, direction: Direction) -> Option<(usize, (Call, Reverse<Call>))> {
        let ranked = self.deeds.iter().enumerate().filter_map(|(n, deed)| match (direction, deed.outcome) {
            (Direction::Undo, Outcome::Undone) | (Direction::Redo, Outcome::Stands) => None,
            (Direction::Undo, _) => Some((n, (deed.call, Reverse(deed.call)))),
            // Of several writes that were wiped at once, the later ones may build on the first.
            (Direction::Redo, _) => Some((n, (deed.since, Reverse(deed.call)))),
        });
        ranked.max_by_key(|&(_, rank)| rank)
    }

    /// The call that an undo or redo of this file would act on, and a rank by which the latest across files is highest.
    pub fn next_to(&self, direction: Direction) -> Option<(impl Ord + Copy + use<>, Call)> {
        self.next_deed(direction).map(|(_, rank)| (rank, rank.1.0))
    }

    /// Whether the agent has any write here that it could undo or redo.
    pub fn has_deeds(&self) -> bool {
        !self.deeds.is_empty()
    }
}

impl Visit<'_> {
    /// Plans an undo or a redo.
    pub fn plan_revert(&mut self, direction: Direction, budget: &mut Budget) -> Result<Plan, Box<Refusal>> {
        self.try_revert(direction).map_err(|fault| self.refuse(*fault, budget))
    }

    fn try_revert(&self, direction: Direction) -> Located<Plan> {
        let (history, head) = (&*self.history, self.history.head());
        let nothing = if direction == Direction::Undo { Cause::NothingToUndo } else { Cause::NothingToRedo };
        let (index, _) = self.ledger.next_deed(direction).ok_or(nothing)?;
        let deed = self.ledger.deeds[index];
        if !history.keeps(deed.rev.previous()) {
            return Err(Cause::UndoExpired.into());
        }
        let intent =
            Intent::Revert(index, if direction == Direction::Undo { Outcome::Undone } else { Outcome::Stands });
        let (before, since) = (history.text(deed.rev.previous()), history.net(deed.rev, history.rev()));
        let step = history.hunks(deed.rev.previous(), deed.rev);
        let repeats = direction == Direction::Redo && deed.outcome == Outcome::Overwritten;
        let (base, target) = if repeats { (&before, &since.old) } else { (&since.old, &before) };
        let mut step: Vec<Hunk> = step.into_iter().map(|hunk| if repeats { hunk } else { hunk.inverse() }).collect();
        if base.version() == head.version() {
            return Ok(Plan::new(target.clone(), step, intent));
        }
        if [base, target, head].iter().any(|text| !text.version().is_text() || !text.round_trips()) {
            return Err(Cause::UndoConflict.showing(since.hunks.iter().map(|hunk| hunk.new)));
        }
        let drift = if repeats { align(base, head, history.language()).hunks } else { since.hunks.clone() };
        if repeats {
            let wiped = |hunk: &Hunk| {
                since.hunks.iter().any(|other| other.kind != Kind::Reformatted && other.old.tangles(hunk.new))
            };
            step.retain(wiped);
        }
        let mut reflow = None;
        let replacements = step.iter().map(|hunk| {
            let conflict = || Cause::UndoConflict.showing([project(&drift, hunk.old)]);
            let near = drift[drift.partition_point(|other| other.old.end < hunk.old.start)..].iter();
            let near = near.take_while(|other| other.old.start <= hunk.old.end);
            let both_insert = |other: &Hunk| other.old == hunk.old && other.kind != Kind::Reformatted;
            let tangled: Vec<&Hunk> = near.filter(|other| other.old.overlaps(hunk.old) || both_insert(other)).collect();
            if tangled.is_empty() {
                let place = head.bytes_of(project(&drift, hunk.old));
                return Ok(Replacement { by_line: true, ..Replacement::new(place, target.slice(hunk.new)) });
            }
            if tangled.iter().any(|other| other.kind != Kind::Reformatted) {
                return Err(conflict());
            }
            let reflow = reflow.get_or_insert_with(|| Reflow::new(base, head, history.language()));
            through_formatting(base, head, &drift, reflow, hunk.old, target.slice(hunk.new)).ok_or_else(conflict)
        });
        let plan = self.splice(replacements.collect::<Located<_>>()?)?;
        Ok(Plan::new(plan.text, plan.hunks, intent))
    }
}

/// Replaces lines of `base` that have been reformatted into `head`.
fn through_formatting(
    base: &Lines,
    head: &Lines,
    drift: &[Hunk],
    reflow: &Reflow,
    old: Span,
    new: &str,
) -> Option<Replacement> {
    // An insertion goes after the nearest line above it.
    let lines = if old.is_empty() { Span::new(0, old.start) } else { old };
    let mut filled = lines.range().filter(|&line| !is_blank(base.line(line)));
    let last = filled.next_back()?;
    let first = filled.next().filter(|_| !old.is_empty()).unwrap_or(last);
    let follow = |line, edge| Some(reflow.follow(base, head, drift, Point::edge_of(line, edge), edge)?.offset(head));
    let spot = Spot::whole_lines(base, first, follow(first, Edge::Start)?..follow(last, Edge::End)?);
    let margins = (indentation(base.line(first)), indentation(head.line(head.line_at(spot.bytes.start))));
    let indent = Reindent::new(spot.starts_line(head).then_some(margins), base.iter(), head, Flush::Stays);
    let new: Vec<&str> = new.split_terminator('\n').collect();
    Some(if old.is_empty() { spot.insert_after(head, &new, &indent) } else { spot.replace(head, &new, &indent) })
}
