//! Whether a change that another tool is about to make would replace what the agent has not seen.
//!
//! This asks less than an edit of our own does. A change that the agent was told of counts as seen, since it may
//! come from the agent's own shell.

use std::ops::Range;
use std::sync::Arc;

use super::Located;
use super::find::{self, Starts};
use super::proposal::{Foreseen, Proposal};
use crate::align::{Hunk, knots};
use crate::ledger::Awareness;
use crate::refusal::{Cause, Retry, Showing};
use crate::text::is_word;
use crate::{Budget, Lines, Refusal, Span, Version, Visit, digest};

/// How a tool finds the text that it is to replace.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Matching {
    /// It fails unless the text is there.
    Exact,
    /// It may settle for text that is like it.
    Loose,
}

/// Lines of the head that are another agent's work, or the place where it removed some, and that agent.
pub type OthersWork = (Span, Arc<str>);

impl Visit<'_> {
    /// Refuses a proposal that would replace an unseen change. The refusal shows that change, so a retry passes.
    pub fn vet(
        &mut self,
        proposal: &Proposal,
        matching: Matching,
        others_work: &[OthersWork],
        budget: &mut Budget,
    ) -> Result<(), Box<Refusal>> {
        // No quote can hold a NUL, so this earns no edit of our own a retry.
        let address = digest(&format!("\0{}", proposal.quotes().concat()));
        let checked = self.check_proposal(proposal, matching, others_work, address);
        checked.map_err(|fault| self.refuse(*fault.retry(Retry::Allowed(address)), budget))
    }

    fn check_proposal(
        &self,
        proposal: &Proposal,
        matching: Matching,
        work: &[OthersWork],
        address: u64,
    ) -> Located<()> {
        let head = self.history.head();
        if !head.version().is_text() {
            let is_deleted_unheard = head.version() == Version::ABSENT && self.ledger.has_news(self.history);
            let revives = is_deleted_unheard && matches!(proposal, Proposal::Write(_));
            return if revives { Err(Cause::FileDeleted.into()) } else { Ok(()) };
        }
        let awareness = self.ledger.awareness(address);
        let Some(foreseen) = proposal.foresee(head) else {
            let is_missing = |quote: &String| !head.body().contains(quote.as_str());
            let guessed =
                proposal.quotes().into_iter().filter(|quote| matching == Matching::Loose && is_missing(quote));
            return refuse_if_any(Cause::QuoteChanged, lost_places(&awareness, head, guessed));
        };
        let replaces = |span: &Span| foreseen.hunks.iter().any(|hunk| is_replaced(*span, hunk, proposal));
        let changes: Vec<Span> = awareness.unheard_changes().filter(replaces).collect();
        if proposal.is_whole() {
            refuse_if_any(Cause::FileChanged, changes)?;
            refuse_if_any(Cause::FileChanged, taken_back(&awareness, &foreseen, work))?;
        } else {
            refuse_if_any(Cause::QuoteChanged, changes)?;
            refuse_if_any(Cause::QuoteChanged, astray(&awareness, head, proposal, &foreseen))?;
        }

        let (mut lines, mut names) = (Vec::new(), Vec::new());
        for (span, name) in work.iter().filter(|_| !awareness.is_retry()) {
            let unseen = awareness.never_shown(span.widened(usize::from(span.is_empty()), head.len()));
            let is_at_risk =
                if span.is_empty() { !unseen.is_empty() && replaces(span) } else { unseen.iter().any(replaces) };
            if is_at_risk {
                lines.extend(unseen);
                names.push(name.to_string());
            }
        }
        names.sort();
        names.dedup();
        refuse_if_any(Cause::UnreadWork(names), lines)
    }
}

fn refuse_if_any(cause: Cause, lines: Vec<Span>) -> Located<()> {
    if lines.is_empty() { Ok(()) } else { Err(cause.showing(lines)) }
}

/// Whether a hunk does away with a change to these lines. A whole new text also does so by putting back what went.
fn is_replaced(change: Span, hunk: &Hunk, proposal: &Proposal) -> bool {
    let may_put_back = proposal.is_whole() && !hunk.new.is_empty();
    if may_put_back { hunk.old.tangles(change) } else { !hunk.old.is_empty() && hunk.old.overlaps(change) }
}

/// The changes by other agents that a new text puts back just as the agent read them. A notice of those may have come
/// after the call was written, as when a model writes several files at once.
fn taken_back(awareness: &Awareness, foreseen: &Foreseen, work: &[OthersWork]) -> Vec<Span> {
    let replaced: Vec<Span> = foreseen.hunks.iter().map(|hunk| hunk.old).collect();
    let is_put_back = |change: Span, was: &str| {
        let knots = knots(&[change], &replaced);
        let Some(knot) = knots.iter().find(|knot| !knot.left.is_empty() && !knot.right.is_empty()) else {
            return false;
        };
        let new = knot.through(&foreseen.hunks);
        if was.is_empty() {
            new.len() + change.len() <= knot.span.len()
        } else {
            foreseen.lines.slice(new).contains(was)
        }
    };
    let by_others = awareness.replaced_texts().filter(|(change, _)| work.iter().any(|(span, _)| span.tangles(*change)));
    by_others.filter(|(change, was)| is_put_back(*change, was)).map(|(change, _)| change).collect()
}

/// The changed lines that a quote was written for, where it now matches something else.
fn astray(awareness: &Awareness, head: &Lines, proposal: &Proposal, foreseen: &Foreseen) -> Vec<Span> {
    let mut places = Vec::new();
    for bytes in &foreseen.matches {
        let span = head.span_of(bytes);
        // A notice may have come after the call was written, and `limit = 10` also matches `limit = 1000`.
        if splits_a_word(head, bytes) {
            places.extend(awareness.unread_changes().filter(|change| change.overlaps(span)));
        }
    }
    for quote in proposal.quotes() {
        let mut matches = foreseen.matches.iter().filter(|bytes| head.body()[(*bytes).clone()] == quote);
        let Some(span) = matches.next().map(|bytes| head.span_of(bytes)) else { continue };
        let lost = lost_places(awareness, head, [quote.clone()]);
        // The agent may well mean a match that it has seen, or every match.
        let is_meant = awareness.never_shown(span).is_empty() || matches.next().is_some();
        if !lost.is_empty() && !is_meant {
            places.extend(lost.into_iter().chain([span]));
        }
    }
    places
}

fn lost_places(awareness: &Awareness, head: &Lines, quotes: impl IntoIterator<Item = String>) -> Vec<Span> {
    let places = |quote: String| awareness.lost_places(head, |lines| find::exactly(lines, &quote, Starts::Apart));
    quotes.into_iter().flat_map(places).collect()
}

fn splits_a_word(lines: &Lines, bytes: &Range<usize>) -> bool {
    let body = lines.body().as_bytes();
    let is_inside_word = |at: usize| at > 0 && at < body.len() && is_word(body[at - 1]) && is_word(body[at]);
    is_inside_word(bytes.start) || is_inside_word(bytes.end)
}
