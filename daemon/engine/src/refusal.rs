//! Why an edit was not made, and the text that lets the agent try again.

use std::fmt;

pub(crate) use readledger_wording::Cause;
use readledger_wording::MustRead;
pub(crate) use readledger_wording::escape::echo;

use crate::align::Point;
use crate::ledger::Standing;
use crate::{Budget, Excerpt, LineId, Span, Visit};

/// The lines shown on each side of the place that a refusal is about.
const CONTEXT: usize = 2;
/// The most that a refusal shows. For more, it names a read.
const MAX_BYTES: usize = 6 << 10;

/// A [`Cause`], with what the agent was shown to recover from it.
#[derive(Debug)]
pub struct Refusal {
    /// What stands in the way.
    pub cause: Cause,
    /// The batch item at fault.
    pub item: Option<usize>,
    /// Current text.
    pub excerpt: Excerpt,
    /// Lines that did not fit, and must be read before a retry can succeed.
    pub must_read: Option<Span>,
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.cause)?;
        self.must_read.iter().try_for_each(|span| MustRead(span.range()).fmt(f))
    }
}

/// What a refusal allows next.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Retry {
    /// Nothing new.
    AsBefore,
    /// The edit with this address may go ahead over the changes so far.
    Allowed(u64),
    /// The same, if all the lines fit.
    IfAllShown(u64),
}

/// A refusal that has not been shown yet.
#[derive(Debug)]
pub(crate) struct Fault {
    pub cause: Cause,
    pub item: Option<usize>,
    /// In order of importance.
    pub lines: Vec<Span>,
    pub focus: Vec<Point>,
    pub retry: Retry,
    /// An id that may never be issued.
    pub bar: Option<LineId>,
}

impl From<Cause> for Box<Fault> {
    fn from(cause: Cause) -> Self {
        cause.showing([])
    }
}

/// Makes a [`Fault`] of a [`Cause`].
pub(crate) trait Showing {
    /// With the lines that the agent needs to try again, in order of importance.
    fn showing(self, lines: impl IntoIterator<Item = Span>) -> Box<Fault>;
}

impl Showing for Cause {
    fn showing(self, lines: impl IntoIterator<Item = Span>) -> Box<Fault> {
        let lines = lines.into_iter().collect();
        Box::new(Fault { cause: self, item: None, lines, focus: Vec::new(), retry: Retry::AsBefore, bar: None })
    }
}

impl Fault {
    pub fn retry(mut self: Box<Self>, retry: Retry) -> Box<Self> {
        self.retry = retry;
        self
    }

    pub fn focus(mut self: Box<Self>, points: impl IntoIterator<Item = Point>) -> Box<Self> {
        self.focus.extend(points);
        self
    }

    pub fn in_item(mut self: Box<Self>, item: usize) -> Box<Self> {
        self.item = Some(item);
        self
    }
}

impl Visit<'_> {
    /// A refusal informs as a notice does: a call that was written beside the refused one has not seen it. So it
    /// authorises only the retry of that one edit.
    pub(crate) fn refuse(&mut self, fault: Fault, budget: &mut Budget) -> Box<Refusal> {
        fault.bar.into_iter().for_each(|id| self.ledger.ids.bar(id));
        let total = self.history.head().len();
        let places = fault.lines.iter().map(|span| span.widened(usize::from(span.is_empty()), total));
        let wanted: Vec<Span> = places.chain(fault.lines.iter().map(|span| span.widened(CONTEXT, total))).collect();
        let excerpt = budget.share(MAX_BYTES, |budget| self.show(&wanted, Standing::Told, &fault.focus, budget));

        let view = &mut self.ledger.view;
        let unshown = wanted[..fault.lines.len()]
            .iter()
            .flat_map(|&span| view.seen.gaps(span, |seen| seen.moment == self.reader.now));
        let unshown = unshown.reduce(Span::hull);
        match fault.retry {
            Retry::Allowed(address) => view.grant_pass(address),
            Retry::IfAllShown(address) if unshown.is_none() => view.grant_pass(address),
            _ => {}
        }
        if let (Cause::NumberChanged { named, renewed: true } | Cause::NumberNotShown(named), None) =
            (&fault.cause, unshown)
        {
            // Numbers that still mean an earlier line keep that meaning, unless that is the line that was reported.
            let (at, renew) = (view.at, matches!(fault.cause, Cause::NumberChanged { .. }));
            view.numbers.update(Span::new(named.start, named.end), |meant| {
                meant.filter(|&rev| !renew && self.history.keeps(rev)).or(Some(at))
            });
        }
        let must_read = matches!(fault.retry, Retry::IfAllShown(_)).then_some(unshown).flatten();
        // Lines that a refusal showed still need the read, since it grants no pass.
        let must_read = must_read.and(wanted[..fault.lines.len()].iter().copied().reduce(Span::hull));
        Box::new(Refusal { cause: fault.cause, item: fault.item, excerpt, must_read })
    }
}
