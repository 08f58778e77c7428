//! What a revert, a reapply, a redo or a pull makes of a file.

use std::sync::Arc;

use super::carry::Source;
use super::edit::without_kept_lines;
use super::rebase::is_same_file;
use super::weave::{Changes, Knot, Maker, Row, Weave};
use super::{AT_ONCE, Event, Loss, LossCause, Work};
use crate::align::Hunk;
use crate::merge::apply;
use crate::revision::{Author, Rev, Time};
use crate::text::Form;
use crate::{Span, Text, Version};

/// What is to be done to a file's work.
#[derive(Clone, Debug)]
pub enum Order {
    /// Bring back one agent's lost work, also what a person reverted.
    Redo(Arc<str>),
    /// Bring back everyone's overwritten work.
    Reapply {
        /// The file was named, so what a pull set aside and what was lost before its last commit are wanted too.
        is_named: bool,
        /// The times of the losses in other files. What went at one of them comes back even if it is no agent's.
        along_with: Vec<Time>,
    },
    /// Take back the work of these agents that nobody else's rests on.
    Revert(Vec<Arc<str>>),
    /// Bring in the changes from the base to another version of it.
    Pull(Incoming),
    /// The same for the version at the old path of a file that has been moved. What comes in is a part of the move.
    PullAtOrigin(Incoming),
}

/// What a pull brings for one file.
#[derive(Clone, Debug)]
pub struct Incoming {
    /// The new version of the base.
    pub to: Arc<Text>,
    /// The base with the work that `to` has taken in by another way.
    pub merged: Option<Arc<Text>>,
}

/// A change that was left as it is, or that a pull sets aside.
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
    work: Work,
    rev: Rev,
}

impl Rework {
    /// The work once it has been written over `before` as `rev`. Those may be revisions of another file, or one and the
    /// same if the text has not changed.
    pub(crate) fn work_at(&self, before: Rev, rev: Rev) -> Work {
        let mut work = self.work.clone();
        if rev != self.rev {
            work.redate(|old| if old == self.rev { rev } else { old.min(before) });
        }
        work
    }
}

/// What has been done of an order, and what has not.
#[derive(Default)]
pub(super) struct Outcome {
    pub by: Vec<Author>,
    pub skipped: Vec<Skipped>,
}

impl Work {
    /// A loss that concerns no agent may be a person's own undo. So it comes back only if it went with a wipe, or if it
    /// is the newest of a named file that has nothing else to bring back.
    fn is_reapplied(&self, loss: &Loss, is_named: bool, along_with: &[Time]) -> bool {
        let is = |other: Option<&Loss>| other.is_some_and(|other| other.rev == loss.rev);
        let accidents = || self.losses.iter().filter(|loss| loss.is_accident());
        let is_along =
            || is(self.losses.last()) && along_with.iter().any(|time| time.0.abs_diff(loss.time.0) <= AT_ONCE);
        let is_asked_for = || is_named && is(accidents().next_back()) && !accidents().any(Loss::concerns_an_agent);
        match loss.cause {
            LossCause::SetAside => is_named,
            _ if !loss.is_accident() || (loss.is_old && !is_named) => false,
            _ => loss.concerns_an_agent() || is_along() || is_asked_for(),
        }
    }

    /// Whether such an [`Order::Reapply`] passes over a loss that a later one, with the file named, would try.
    pub fn has_loss_beyond_reapply(&self, is_named: bool, along_with: &[Time]) -> bool {
        let mut losses = self.losses.iter().filter(|loss| loss.is_accident() || loss.cause == LossCause::SetAside);
        losses.any(|loss| !self.is_reapplied(loss, is_named, along_with))
    }

    /// The error is a character that the file's encoding cannot hold.
    pub(crate) fn rework(&self, order: &Order, event: Event) -> Result<Rework, char> {
        let mut work = self.clone();
        let Outcome { mut by, skipped } = match order {
            Order::Revert(agents) => work.revert(agents, event),
            Order::Pull(incoming) => work.pull(incoming, event),
            Order::PullAtOrigin(incoming) => work.at_origin(event, |work| work.pull(incoming, event)),
            Order::Redo(agent) => {
                let is_own = |by: &Maker| by.agent() == Some(agent);
                let is_wanted = |loss: &Loss| loss.agents().any(|name| name == agent);
                work.bring_back_all(
                    is_wanted,
                    |weave, unit| unit.changes.iter().any(|&id| is_own(weave.maker(id))),
                    event,
                )
            }
            Order::Reapply { is_named, along_with } => {
                let is_wanted = |loss: &Loss| self.is_reapplied(loss, *is_named, along_with);
                work.bring_back_all(is_wanted, |_, _| true, event)
            }
        };
        by.sort();
        by.dedup();
        let is_unchanged = by.is_empty() || work.weave.changes == self.weave.changes;
        let is_pull = matches!(order, Order::Pull(_) | Order::PullAtOrigin(_));
        work.head = match is_unchanged && !is_pull {
            true => self.head.clone(),
            false => Arc::new(work.weave.converted_from(&self.weave, work.weave.written_over(&self.head, event)?)?),
        };
        work.weave.form = work.head.form();
        work.tidy();
        let hunks = without_kept_lines(&event.parser.align(&self.head, &work.head).hunks, &self.head, &work.head);
        Ok(Rework { text: work.head.clone(), hunks, by, skipped, work, rev: event.rev })
    }

    /// Whether a redo would bring back any of what an agent has lost since a revision.
    pub(crate) fn can_redo(&self, agent: &Arc<str>, since: Option<Rev>, event: Event) -> bool {
        let losses = since.map_or_else(|| self.losses.clone(), |since| self.losses_since(since).cloned().collect());
        let recent = Self { losses, weave: self.weave.clone(), ..Self::new(self.head.clone()) };
        recent.rework(&Order::Redo(agent.clone()), event).is_ok_and(|rework| !rework.by.is_empty())
    }

    /// The newest loss goes first, since it has what the older ones were lost from.
    fn bring_back_all(
        &mut self,
        is_wanted: impl Fn(&Loss) -> bool,
        has_unit: impl Fn(&Weave, &Knot) -> bool,
        event: Event,
    ) -> Outcome {
        self.settle_losses(event.parser);
        let mut outcome = Outcome::default();
        for loss in std::mem::take(&mut self.losses).into_iter().rev() {
            if is_wanted(&loss) {
                let more = self.bring_back(loss, &has_unit, event);
                outcome.by.extend(more.by);
                outcome.skipped.extend(more.skipped);
            } else {
                self.losses.push(loss);
            }
        }
        self.losses.reverse();
        outcome
    }

    /// Carries the units of a loss that `is_wanted` picks, and keeps the rest of it.
    fn bring_back(&mut self, mut loss: Loss, is_wanted: impl Fn(&Weave, &Knot) -> bool, event: Event) -> Outcome {
        let (before, mut weave) = (loss.before.unpack(), self.weave.clone());
        let file_itself = Knot { rows: 0..0, changes: Changes::new() };
        if !weave.rows.iter().any(Row::is_present) && is_wanted(&before, &file_itself) {
            // It went with the loss. That is not an agent's to take back.
            weave.drop_changes(&weave.changes_where(|change| change.made == loss.rev));
        }
        let moves = Knot { rows: 0..0, changes: &before.moves() & &loss.changes };
        let changes = if is_wanted(&before, &moves) { loss.changes.clone() } else { &loss.changes - &moves.changes };
        let source = Source { changes: &changes, ..loss.source(&before) };
        let units = source.units().into_iter().filter(|unit| is_wanted(&before, unit)).collect();
        let when = weave.begin_step(event.rev);
        let carried = weave.carry(source, units, when, event.parser);
        let (present, mut outcome) = (self.weave.present(), Outcome::default());
        for (unit, place) in &carried.conflicts {
            let place = place.clamp_to(self.head.span());
            let rows = place
                .widened(usize::from(place.is_empty()), present.len())
                .range()
                .filter_map(|line| present.get(line));
            let in_the_way = self.weave.authors(&rows.filter_map(|&n| self.weave.rows[n].adder()).collect());
            outcome.skipped.extend(before.skipped(unit, place, in_the_way));
        }
        let mut landed: Changes = carried.landed.into_iter().flat_map(|(unit, _)| unit.changes).collect();
        if carried.has_torn_move {
            outcome.skipped.extend(before.skipped(&moves, Span::default(), Vec::new()));
        } else {
            landed.extend(&moves.changes & &changes);
        }
        for &id in &loss.changes {
            if let Some(conversion) = before.changes[&id].conversion()
                && is_wanted(&before, &Knot { rows: 0..0, changes: [id].into() })
            {
                weave.convert(conversion, before.maker(id).clone(), when);
                landed.insert(id);
            }
        }
        if !landed.is_empty() {
            outcome.by = before.authors(&(&landed - &before.changes_where(|change| change.by == Maker::Formatter)));
            self.weave = weave;
        }
        loss.settle(&before, &carried.done.into_iter().flat_map(|unit| unit.changes).chain(landed).collect());
        self.losses.extend(Some(loss).filter(|loss| !loss.is_empty()));
        outcome
    }
}

impl Weave {
    /// One for each author in a knot.
    pub fn skipped(&self, knot: &Knot, place: Span, because_of: Vec<Author>) -> Vec<Skipped> {
        let changes = &knot.changes - &self.changes_where(|change| change.by == Maker::Formatter);
        let skipped = self.authors(&changes).into_iter().map(|by| {
            let is_own = |id| changes.contains(&id) && self.maker(id).author() == by;
            let rows = self.rows[knot.rows.clone()]
                .iter()
                .filter(|row| row.adder().is_some_and(is_own) && !row.removed.is_some_and(is_own));
            Skipped {
                lines: rows.map(|row| self.text(row).to_owned()).collect(),
                by,
                place,
                because_of: because_of.clone(),
            }
        });
        skipped.collect()
    }

    /// The weave's present text as a new version of `head`, whose other bytes stay as they are.
    fn written_over(&self, head: &Text, event: Event) -> Result<Text, char> {
        let present = self.present();
        let (plain, rows) = (self.plain(&present), Vec::from_iter(present.iter().map(|&n| &self.rows[n])));
        if !self.exists_with(&self.all()) {
            return Ok(Text::placeholder(Version::ABSENT));
        }
        if is_same_file(&plain, &self.base) && self.base.version().is_text() {
            return Ok((*self.base).clone());
        }
        let ends_as_base = rows.last().and_then(|row| row.base_line()).is_some_and(|line| line + 1 == self.base.len());
        let final_newline = match plain.iter().next_back() {
            last if last == head.iter().next_back() => head.form().final_newline,
            _ if ends_as_base => self.base.form().final_newline,
            _ => self.form.final_newline,
        };
        if head.is_empty() {
            let form = if self.base.is_empty() { self.form } else { self.base.form() };
            return self.assembled(&rows, Form { final_newline, ..form });
        }
        let hunks = event.parser.align(head, &plain).hunks;
        let landed: Vec<(Span, Span)> = hunks.iter().map(|hunk| (hunk.old, hunk.new)).collect();
        apply(head, &plain, &landed, Form { final_newline, ..head.form() })
    }
}
