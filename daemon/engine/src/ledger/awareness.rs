//! What an agent knows of others' changes, for vetting a change that another tool will make.

use std::ops::Range;

use super::Ledger;
use super::view::{Doubt, View};
use crate::history::Rev;
use crate::{Lines, Span};

/// Answers for one attempt. Changes that a refusal of the same attempt reported do not count again.
pub(crate) struct Awareness<'a> {
    view: &'a View,
    reported: Option<Rev>,
}

impl Ledger {
    /// For the attempt with this address.
    pub(crate) fn awareness(&self, address: u64) -> Awareness<'_> {
        Awareness { view: &self.view, reported: self.view.pass(address) }
    }
}

impl Awareness<'_> {
    /// Whether this attempt has been refused before.
    pub fn is_retry(&self) -> bool {
        self.reported.is_some()
    }

    /// The changes beyond formatting that the agent has not read, though a notice may have shown them.
    pub fn unread_changes(&self) -> impl Iterator<Item = Span> {
        self.view.doubts.iter().filter(|doubt| self.is_unread(doubt)).map(|doubt| doubt.hole)
    }

    /// Those among them that it has heard nothing of.
    pub fn unheard_changes(&self) -> impl Iterator<Item = Span> {
        self.view.doubts.iter().filter(|doubt| self.is_unheard(doubt)).map(|doubt| doubt.hole)
    }

    /// The parts of some lines that it was never shown, in this or an earlier layout.
    pub fn never_shown(&self, span: Span) -> Vec<Span> {
        self.view.lacking(span, |_| true, |doubt| doubt.formatting)
    }

    /// The lines that stand where it saw what `find` finds, if they have changed and it has not heard.
    pub fn lost_places(&self, head: &Lines, find: impl Fn(&Lines) -> Vec<Range<usize>>) -> Vec<Span> {
        let mut places = Vec::new();
        if self.unheard_changes().next().is_none() {
            return places;
        }
        for belief in self.view.beliefs(head) {
            for bytes in find(&belief.lines) {
                if belief.doubts_in(belief.lines.span_of(&bytes)).any(|doubt| self.is_unheard(doubt)) {
                    places.push(belief.place_of(&bytes));
                }
            }
        }
        places
    }

    fn is_unread(&self, doubt: &Doubt) -> bool {
        !doubt.formatting && self.reported.is_none_or(|reported| doubt.since > reported)
    }

    fn is_unheard(&self, doubt: &Doubt) -> bool {
        self.is_unread(doubt) && doubt.since > self.view.told_at && !self.view.was_told(doubt)
    }
}
