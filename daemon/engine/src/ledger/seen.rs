//! Has the agent seen these lines? Every form of that question is answered here.
//!
//! A line was *shown* if any reply ever had it, is *held* while that reply is in the agent's context, and was *read* if
//! the agent asked for it or wrote it. A line that others changed since counts only where a method says so.

use super::view::{Standing, UnreadChange, View};
use super::{Call, Ledger, Moment, Reader, State};
use crate::history::{History, Rev};
use crate::span::SpanMap;
use crate::{Labels, Lines, Span};

/// What keeps an agent from replacing some lines.
pub(crate) struct Unseen {
    /// Others' changes that it has not taken in.
    pub changes: Vec<Span>,
    /// Lines that it lacks.
    pub lines: Vec<Span>,
}

/// How far an agent surely holds some lines already.
pub(crate) struct Recall {
    /// The last call that showed any of them.
    pub call: Call,
    /// Some had other numbers then.
    pub renumbered: bool,
    /// Those that it has only as they were, and the places of removals that it has not heard of.
    pub changed: Vec<Span>,
}

impl View {
    /// The parts of `span` that were not shown at a moment that `counts`, not even as an earlier text that `stands_for`
    /// them.
    fn lacking(
        &self,
        span: Span,
        counts: impl Fn(Moment) -> bool,
        stands_for: impl Fn(&UnreadChange) -> bool,
    ) -> Vec<Span> {
        let excused = self.unread_touching(span).iter();
        let excused =
            excused.filter(|change| stands_for(change) && change.held.is_some_and(|(moment, _)| counts(moment)));
        let excused: SpanMap<()> = excused.map(|change| (change.hole, ())).collect();
        let gaps = self.seen.gaps(span, |seen| seen.whole && counts(seen.moment));
        gaps.into_iter().flat_map(|gap| excused.gaps(gap, |()| true)).collect()
    }

    /// The parts that were shown neither as they are nor as they were.
    pub fn never_shown(&self, span: Span) -> Vec<Span> {
        self.lacking(span, |_| true, |_| true)
    }

    /// The parts that were not shown as they are, formatting aside.
    pub fn unshown(&self, span: Span) -> Vec<Span> {
        self.lacking(span, |_| true, |change| change.formatting)
    }

    /// The same, for an agent that may remember other text there. What it was shown before it lost its context, or
    /// before a crash that may have hidden a failed delivery, does not replace that.
    pub fn not_surely_shown(&self, span: Span) -> Vec<Span> {
        self.lacking(span, |moment| moment != Moment::default(), |change| change.formatting)
    }

    /// The parts that the reply being made does not show.
    pub fn unshown_by(&self, span: Span, reader: &Reader) -> Vec<Span> {
        self.seen.gaps(span, |seen| seen.moment == reader.now)
    }

    /// Whether the agent holds every line exactly as it is.
    pub fn holds_exactly(&self, span: Span, reader: &Reader) -> bool {
        self.lacking(span, |moment| reader.holds(moment), |_| false).is_empty()
    }

    /// Whether it holds every line, as it is or as it was.
    pub fn holds_some_version(&self, span: Span, reader: &Reader) -> bool {
        self.lacking(span, |moment| reader.holds(moment), |_| true).is_empty()
    }

    /// Whether it has held the whole file, as it is or as it was.
    pub fn has_held_file(&self, head: &Lines, reader: &Reader) -> bool {
        self.last_shown.is_some_and(|moment| reader.holds(moment)) && self.holds_some_version(head.span(), reader)
    }

    pub fn has_read(&self, span: Span) -> bool {
        self.has_read_since(span, Rev::default())
    }

    pub fn has_read_since(&self, span: Span, since: Rev) -> bool {
        self.seen.gaps(span, |seen| seen.standing == Standing::Read && seen.rev >= since).is_empty()
    }

    /// Whether it was shown nothing of these lines, or of any that stood there.
    pub fn knows_nothing_of(&self, span: Span) -> bool {
        self.seen.within(span).next().is_none() && self.unread_touching(span).is_empty()
    }

    /// Whether any reply has shown what a change left.
    pub fn was_told(&self, change: &UnreadChange) -> bool {
        if change.hole.is_empty() { change.untold.is_none() } else { self.seen.gaps(change.hole, |_| true).is_empty() }
    }

    /// Whether nobody has changed some lines beyond formatting since the agent last read them.
    pub fn is_unchanged(&self, span: Span) -> bool {
        self.changes_in(span).next().is_none()
    }

    fn changes_in(&self, span: Span) -> impl Iterator<Item = &UnreadChange> {
        self.unread_touching(span).iter().filter(move |change| !change.formatting && change.hole.overlaps(span))
    }

    /// The changes beyond formatting that no refusal of this address has shown.
    pub fn unreported_changes(&self, address: u64) -> impl Iterator<Item = &UnreadChange> {
        let reported = self.retry_permit(address);
        self.unread.iter().filter(move |change| !change.formatting && Some(change.since) > reported)
    }

    /// The latest revision in which the agent saw some lines, if it saw all of them and nobody has changed them.
    pub fn seen_at(&self, span: Span) -> Option<Rev> {
        if !(self.is_unchanged(span) || self.has_read(span)) || !self.unshown(span).is_empty() {
            return None;
        }
        let reformatted =
            self.unread_touching(span).iter().filter(|change| change.formatting && change.hole.overlaps(span));
        let earlier = reformatted.filter_map(|change| Some(change.held?.1));
        self.seen.within(span).map(|(_, seen)| seen.rev).chain(earlier).max()
    }

    /// For an edit by line. Each proof is the revision at which the agent was given an id that it used, and the line
    /// that the id names.
    pub fn unseen_in_range(&self, history: &History, span: Span, proofs: &[(Rev, usize)], address: u64) -> Unseen {
        let proven = proofs.iter().map(|&(issued, _)| issued).chain(self.retry_permit(address)).max();
        let is_named = |line| proofs.iter().any(|&(_, named)| named == line);
        // An agent that has shown that it knows of a change must also have been told that it was taken back.
        let is_taken_back = |change: &UnreadChange| {
            let knew_no_other = || proven.is_none_or(|rev| history.is_same_since(rev, change.hole));
            change.is_as_read(history.head()) && (self.was_told(change) || knew_no_other())
        };
        let is_taken_in = |change: &UnreadChange| {
            let inside = change.hole.clamp_to(span);
            let told =
                if inside.is_empty() { self.was_told(change) } else { self.seen.gaps(inside, |_| true).is_empty() };
            let read = !inside.is_empty() && (self.has_read(inside) || inside.range().all(is_named));
            read || (told && proven >= Some(change.since))
        };
        let changes = self.changes_in(span).filter(|change| !is_taken_back(change) && !is_taken_in(change));
        let mut lines = self.lacking(span, |_| true, |change| change.formatting || is_taken_back(change));
        lines.retain(|gap| !gap.range().all(is_named));
        Unseen { changes: changes.map(|change| change.hole.clamp_to(span)).collect(), lines }
    }

    /// For a write of the whole file, all of which must be in the agent's context.
    pub fn unseen_in_file(&self, head: &Lines, reader: &Reader, address: u64) -> Unseen {
        let is_taken_back = |change: &&UnreadChange| change.is_as_read(head) && self.was_told(change);
        let changes = self.unreported_changes(address).filter(|change| !is_taken_back(change));
        let lines = self.lacking(head.span(), |moment| reader.holds(moment), |change| change.formatting);
        Unseen { changes: changes.map(|change| change.hole).collect(), lines }
    }

    /// For a read. Nothing unless the agent surely has every line, as it is or as it was, and with these labels.
    pub fn recall(&self, spans: &[Span], labels: Labels, reader: &Reader) -> Option<Recall> {
        let recalls = |moment| reader.recalls(moment);
        let (mut changed, mut latest, mut renumbered) = (Vec::new(), None, false);
        for &span in spans {
            let lacks_labels = labels != Labels::None && self.seen.within(span).any(|(_, seen)| !seen.labelled);
            if lacks_labels || !self.lacking(span, recalls, |_| true).is_empty() {
                return None;
            }
            let cuts =
                self.unread_touching(span).iter().filter(|change| change.hole.is_empty() && !self.was_told(change));
            changed.extend(self.lacking(span, recalls, |_| false).into_iter().chain(cuts.map(|change| change.hole)));
            for (_, seen) in self.seen.within(span) {
                latest = latest.max(Some(seen.moment.call));
                renumbered |= seen.moved;
            }
        }
        Some(Recall { call: latest?, renumbered, changed })
    }

    /// The changed lines that the agent should hear of and has not.
    pub fn untold(&self, reader: &Reader) -> impl Iterator<Item = Span> {
        let due = self.unread.iter().filter(|change| change.untold.is_some() && reader.holds(change.near));
        due.flat_map(
            |&UnreadChange { hole, .. }| if hole.is_empty() { vec![hole] } else { self.seen.gaps(hole, |_| true) },
        )
    }
}

impl Ledger {
    /// How the agent's copy stands.
    pub fn state(&self, history: &History, reader: &Reader) -> State {
        let view = &self.view;
        let mut unread = view.unread.iter().filter(|change| reader.holds(change.near));
        let lines = view.seen.runs().iter().any(|(_, seen)| reader.holds(seen.moment));
        let emptiness = view.seen.runs().is_empty() && view.last_shown.is_some_and(|moment| reader.holds(moment));
        if !lines && !emptiness && unread.clone().next().is_none() {
            State::Unread
        } else if view.version != history.head().version() || unread.any(|change| !view.was_told(change)) {
            State::Stale
        } else {
            State::Fresh
        }
    }
}
