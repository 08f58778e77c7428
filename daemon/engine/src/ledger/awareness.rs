//! What an agent knows of others' changes, for vetting a change that another tool will make.

use std::ops::Range;

use super::Ledger;
use super::view::{UnreadChange, View};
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
        Awareness { view: &self.view, reported: self.view.retry_permit(address) }
    }
}

impl Awareness<'_> {
    /// Whether this attempt has been refused before.
    pub fn is_retry(&self) -> bool {
        self.reported.is_some()
    }

    /// The changes beyond formatting that the agent has not read, though a notice may have shown them.
    pub fn unread_changes(&self) -> impl Iterator<Item = Span> {
        self.view.unread.iter().filter(|change| self.is_unread(change)).map(|change| change.hole)
    }

    /// Those among them that it has heard nothing of.
    pub fn unheard_changes(&self) -> impl Iterator<Item = Span> {
        self.view.unread.iter().filter(|change| self.is_unheard(change)).map(|change| change.hole)
    }

    /// The unread changes, each with the text that the agent read in its place.
    pub fn replaced_texts(&self) -> impl Iterator<Item = (Span, &str)> {
        let unread = self.view.unread.iter().filter(|change| self.is_unread(change));
        unread.filter_map(|change| Some((change.hole, &**change.was.first()?)))
    }

    /// The parts of some lines that it was never shown, in this or an earlier layout.
    pub fn never_shown(&self, span: Span) -> Vec<Span> {
        self.view.unshown(span)
    }

    /// The lines that stand where it saw what `find` finds, if they have changed and it has not heard.
    pub fn lost_places(&self, head: &Lines, find: impl Fn(&Lines) -> Vec<Range<usize>>) -> Vec<Span> {
        let mut places = Vec::new();
        if self.unheard_changes().next().is_none() {
            return places;
        }
        for belief in self.view.beliefs(head) {
            for bytes in find(&belief.lines) {
                if belief.unread_in(belief.lines.span_of(&bytes)).any(|change| self.is_unheard(change)) {
                    places.push(belief.place_of(&bytes));
                }
            }
        }
        places
    }

    fn is_unread(&self, change: &UnreadChange) -> bool {
        !change.formatting && self.reported.is_none_or(|reported| change.since > reported)
    }

    fn is_unheard(&self, change: &UnreadChange) -> bool {
        self.is_unread(change) && change.since > self.view.told_at && !self.view.was_told(change)
    }
}
