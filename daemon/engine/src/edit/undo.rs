//! Taking back an agent's own write, or making it again, around whatever others have done since.

use std::cmp::Reverse;

use super::plan::{Intent, Plan};
use super::restyled::{LineEdit, Placement, RestyledEdit, settle};
use super::{Located, Replacement};
use crate::align::{Edge, Fate, Hunk, Kind, ParsedText, Point, align, fate, project};
use crate::ledger::Outcome;
use crate::refusal::{Cause, Showing};
use crate::text::is_blank;
use crate::{Budget, Call, Ledger, Refusal, Span, Visit};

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
        let mut restyled = Vec::new();
        let replacements = step.iter().map(|hunk| {
            let conflict = || Cause::UndoConflict.showing([project(&drift, hunk.old)]);
            let near = drift[drift.partition_point(|other| other.old.end < hunk.old.start)..].iter();
            let near = near.take_while(|other| other.old.start <= hunk.old.end);
            let both_insert = |other: &Hunk| other.old == hunk.old && other.kind != Kind::Reformatted;
            let tangled: Vec<&Hunk> = near.filter(|other| other.old.overlaps(hunk.old) || both_insert(other)).collect();
            if tangled.is_empty() {
                let place = head.bytes_of(project(&drift, hunk.old));
                return Ok(Some(Replacement { by_line: true, ..Replacement::new(place, target.slice(hunk.new)) }));
            }
            if tangled.iter().any(|other| other.kind != Kind::Reformatted) {
                return Err(conflict());
            }
            let (base, head) = (history.parsed(base.clone()), history.parsed(head.clone()));
            restyled
                .push(through_formatting(base, head, &drift, hunk.old, target.slice(hunk.new)).ok_or_else(conflict)?);
            Ok(None)
        });
        let mut replacements: Vec<Replacement> = replacements.filter_map(Result::transpose).collect::<Located<_>>()?;
        let conflict = |_| Cause::UndoConflict.showing(step.iter().map(|hunk| project(&drift, hunk.old)));
        replacements.extend(settle(restyled, history.language()).map_err(conflict)?);
        let plan = self.splice(replacements)?;
        Ok(Plan::new(plan.text, plan.hunks, intent))
    }
}

/// Replaces lines of `base` that have been reformatted into `head`.
fn through_formatting(
    base: ParsedText,
    head: ParsedText,
    drift: &[Hunk],
    old: Span,
    new: &str,
) -> Option<RestyledEdit> {
    // An insertion goes after the nearest line above it.
    let lines = if old.is_empty() { Span::new(0, old.start) } else { old };
    let mut filled = lines.range().filter(|&line| !is_blank(base.text.line(line)));
    let last = filled.next_back()?;
    let first = filled.next().filter(|_| !old.is_empty()).unwrap_or(last);
    let follow = |line, edge| {
        let point = match fate(drift, line) {
            Fate::Kept(line) => Point::edge_of(line, edge),
            Fate::Within(block) => base.follow(&head, block, Point::edge_of(line, edge), edge)?,
        };
        Some(point.offset(&head.text))
    };
    let now = follow(first, Edge::Start)?..follow(last, Edge::End)?;
    let placement = if old.is_empty() { Placement::Below } else { Placement::Over };
    LineEdit { lines: Span::new(first, last + 1), now, placement, new }.follow(base, head, false)
}
