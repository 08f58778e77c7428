//! A loss: the changes that one event took from a file, kept with the weave that had them.
//!
//! Losses are outside the weave, so nothing that is written later can revive one by chance. [`Weave::carry`] brings one
//! back, whether it is ordered back or found to have come back by itself.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashSet;
use serde::{Deserialize, Serialize};

use super::carry::Source;
use super::packed::Packed;
use super::weave::{Changes, Knot, Maker, Weave};
use crate::align::words_key;
use crate::merge::Landing;
use crate::parser::Parser;
use crate::revision::{Author, Rev, Time};
use crate::{Span, Text, Version};

/// What took work away.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum LossCause {
    /// A write by somebody who had not seen it, such as a wipe or a stale save.
    Overwritten,
    /// `git stash`.
    Stashed,
    /// A pull that it was in conflict with. `reapply` tries it only for a file that is named.
    SetAside,
    /// A person's `revert`. Only the agent can bring it back.
    Reverted,
    /// Somebody changed it on purpose. Only the agent can bring it back, where nothing has taken its place.
    Corrected,
}

/// A shell command of an agent's.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Culprit {
    /// The agent.
    pub agent: Arc<str>,
    /// The command.
    pub command: String,
}

/// What one event took from one file.
#[derive(Clone, Debug)]
pub struct Loss {
    /// When.
    pub time: Time,
    /// How.
    pub cause: LossCause,
    /// The command that did it, if that is known.
    pub culprit: Option<Culprit>,
    /// The file has been committed since.
    pub is_old: bool,
    /// How many lines each author's lost changes add and remove.
    pub lines: BTreeMap<Author, (usize, usize)>,
    /// The revision of the file that first lacked it.
    pub rev: Rev,
    pub(super) before: Packed,
    pub(super) changes: Changes,
    /// The last version of the file that it was held against, to see whether it still is a loss.
    pub(super) checked: Option<Version>,
}

impl Loss {
    pub(super) fn new(before: &Weave, changes: Changes, cause: LossCause, rev: Rev, time: Time) -> Self {
        let (lines, before) = (count_lines(before, &changes), Packed::of(before));
        Self { time, cause, culprit: None, is_old: false, lines, rev, before, changes, checked: None }
    }

    /// Whether nobody meant it, so that `reapply` is for it.
    pub fn is_accident(&self) -> bool {
        matches!(self.cause, LossCause::Overwritten | LossCause::Stashed)
    }

    /// Whether an agent lost something in it, or caused it.
    pub fn concerns_an_agent(&self) -> bool {
        self.agents().next().is_some() || self.culprit.is_some()
    }

    /// The agents that lost something.
    pub fn agents(&self) -> impl Iterator<Item = &Arc<str>> {
        self.lines.keys().filter_map(|author| if let Author::Agent(name) = author { Some(name) } else { None })
    }

    /// How many lines an author lost. One that replaced another counts once, and so does an empty file.
    pub fn lines_of(&self, author: &Author) -> usize {
        self.lines.get(author).map_or(0, |&(added, removed)| added.max(removed).max(1))
    }

    /// `before` is its weave, unpacked.
    pub(super) fn source<'a>(&'a self, before: &'a Weave) -> Source<'a> {
        Source {
            were_replaced: self.cause == LossCause::Corrected,
            is_loss: true,
            ..Source::new(before, &self.changes)
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.lines.is_empty()
    }

    /// Some of its changes are lost no longer.
    pub(super) fn settle(&mut self, before: &Weave, settled: &Changes) {
        self.changes = &self.changes - settled;
        let mut lines = count_lines(before, &self.changes);
        if self.cause == LossCause::Corrected {
            lines =
                std::mem::take(&mut self.lines).into_iter().filter(|(author, _)| lines.contains_key(author)).collect();
        }
        self.lines = lines;
    }

    /// Makes some of its changes a loss of their own, with another cause.
    pub(super) fn split_off(&mut self, before: &Weave, changes: Changes, cause: LossCause) -> Self {
        let rest = before.without(&changes);
        self.settle(&rest, &(&before.all() - &rest.all()));
        self.before = Packed::of(&rest);
        Self::new(before, changes, cause, self.rev, self.time)
    }

    /// Settles the changes of the makers that `is_settled` picks.
    pub(super) fn settle_by(&mut self, is_settled: impl Fn(&Maker) -> bool) {
        let before = self.before.unpack();
        self.settle(&before, &before.changes_where(|change| is_settled(&change.by)));
    }

    /// Settles what the file has again, and what its agent has written anew at the same place.
    pub(super) fn settle_superseded(&mut self, weave: &Weave, head: &Text, parser: &Parser) {
        if self.checked.replace(head.version()) == Some(head.version()) || head.is_empty() {
            return;
        }
        let (before, present) = (self.before.unpack(), weave.present());
        // Its lines are looked for where they stand in a file that has lost the moves too.
        let moves = &before.moves() & &self.changes;
        let unmoved = (!moves.is_empty() && weave.is_in_base_order()).then(|| before.without(&moves));
        let changes = &self.changes - &moves;
        let source = Source { changes: &changes, ..self.source(unmoved.as_ref().unwrap_or(&before)) };
        let units = source.units();
        let (landings, _) = source.land(&units, &weave.plain(&present), true, parser);
        let is_superseded = |(unit, landing): &(&Knot, Landing)| {
            let is_rewritten = |place: Span| {
                let rows = place.range().filter_map(|line| Some(&weave.rows[*present.get(line)?]));
                // What came with a move has no date, and may be older than the loss.
                let since = self.rev.max(Rev::default().next());
                let is_anew = move |id| weave.changes[&id].made >= since && weave.maker(id).agent().is_some();
                let is_own = |id| {
                    unit.changes
                        .iter()
                        .all(|&lost| before.maker(lost).follows() || before.maker(lost) == weave.maker(id))
                };
                rows.filter(move |row| row.adder().is_some_and(|id| is_anew(id) && is_own(id)))
                    .map(|row| weave.text(row))
            };
            let lost = source.weave.rows[unit.rows.clone()].iter().filter(|row| row.is_present());
            let lost: Vec<u64> = lost.filter_map(|row| words_key(before.text(row))).collect();
            match *landing {
                Landing::Done => true,
                Landing::Conflict(place) | Landing::Restyled(place) => is_rewritten(place).next().is_some(),
                Landing::At(place) | Landing::Over(place) => {
                    let anew: HashSet<u64> =
                        is_rewritten(place.widened(unit.rows.len(), present.len())).filter_map(words_key).collect();
                    lost.iter().filter(|key| anew.contains(key)).count() * 2 > lost.len()
                }
            }
        };
        let settled = units.iter().zip(landings).filter(is_superseded).flat_map(|(unit, _)| unit.changes.clone());
        self.settle(&before, &settled.chain(before.conversions_shown_in(head)).collect());
    }
}

/// Formatting is nobody's loss, and what an author had replaced itself does not count.
fn count_lines(weave: &Weave, changes: &Changes) -> BTreeMap<Author, (usize, usize)> {
    let maker = |id| Some(weave.maker(id)).filter(|by| changes.contains(&id) && **by != Maker::Formatter);
    let mut lines = BTreeMap::<Author, (usize, usize)>::new();
    for row in &weave.rows {
        let (adder, remover) = (row.adder().and_then(maker), row.removed.and_then(maker));
        if adder != remover {
            adder.inspect(|by| lines.entry(by.author()).or_default().0 += 1);
            remover.inspect(|by| lines.entry(by.author()).or_default().1 += 1);
        }
    }
    for by in weave.changes_where(|change| !change.effect.has_rows()).into_iter().filter_map(maker) {
        lines.entry(by.author()).or_default();
    }
    lines
}
