//! Why an edit was not made, and the text that lets the agent try again.

use std::fmt;

pub(crate) use readledger_wording::Cause;
pub(crate) use readledger_wording::escape::echo;

use crate::align::Point;
use crate::ledger::Standing;
use crate::{Budget, Excerpt, LineId, Span, Visit};

/// The lines shown on each side of the place that a refusal is about.
const CONTEXT: usize = 2;
/// The most that a refusal shows, or half the most if several items fail. For more, it names a read.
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
    /// The later items that fail too. Their lines are in the same excerpt.
    pub others: Vec<AlsoFailing>,
}

/// A further item of a refused batch.
#[derive(Debug)]
pub struct AlsoFailing {
    /// What stands in its way.
    pub cause: Cause,
    /// Which it is.
    pub item: Option<usize>,
    /// As in [`Refusal`].
    pub must_read: Option<Span>,
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.cause.message(self.must_read.map(Span::range)))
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
    /// Its lines in a file of `total`. A removal is shown by the lines beside it.
    fn places(&self, total: usize) -> Vec<Span> {
        self.lines.iter().map(|span| span.widened(usize::from(span.is_empty()), total)).collect()
    }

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
        self.refuse_all(vec![fault], budget)
    }

    /// The same for the items of a batch, of which there must be at least one.
    pub(crate) fn refuse_all(&mut self, faults: Vec<Fault>, budget: &mut Budget) -> Box<Refusal> {
        for id in faults.iter().filter_map(|fault| fault.bar) {
            self.ledger.ids.bar(id);
        }
        let total = self.history.head().len();
        let places = faults.iter().flat_map(|fault| fault.places(total));
        let context = faults.iter().flat_map(|fault| &fault.lines).map(|span| span.widened(CONTEXT, total));
        let wanted: Vec<Span> = places.chain(context).collect();
        let focus: Vec<Point> = faults.iter().flat_map(|fault| fault.focus.iter().copied()).collect();
        let room = MAX_BYTES * faults.len().min(2);
        let excerpt = budget.share(room, |budget| self.show(&wanted, Standing::Told, &focus, budget));

        let mut failing = faults.into_iter().map(|fault| {
            let must_read = self.allow_retry(&fault);
            AlsoFailing { cause: fault.cause, item: fault.item, must_read }
        });
        let AlsoFailing { cause, item, must_read } = failing.next().expect("a refusal has a cause");
        Box::new(Refusal { cause, item, excerpt, must_read, others: failing.collect() })
    }

    /// Grants what a fault allows, now that its lines have been shown. If too few fitted, it gives those to read.
    fn allow_retry(&mut self, fault: &Fault) -> Option<Span> {
        let (view, places) = (&mut self.ledger.view, fault.places(self.history.head().len()));
        let unshown = |span: &Span| view.unshown_by(*span, self.reader);
        let is_all_shown = places.iter().all(|span| unshown(span).is_empty());
        let is_any_shown = is_all_shown || places.iter().any(|span| unshown(span) != [*span]);
        match fault.retry {
            Retry::AsBefore => {}
            Retry::Allowed(address) if is_any_shown => view.permit_retry(address),
            Retry::IfAllShown(address) if is_all_shown => view.permit_retry(address),
            // Lines that a refusal showed still need the read, since it permits no retry.
            _ => return places.into_iter().reduce(Span::hull),
        }
        if let Cause::NumberChanged { named, renewed: true } | Cause::NumberNotShown(named) = &fault.cause {
            // Numbers that still mean an earlier line keep that meaning, unless that is the line that was reported.
            let renew = matches!(fault.cause, Cause::NumberChanged { .. });
            let named = Span::new(named.start, named.end);
            view.renumber(named, |rev| !renew && self.history.keeps(rev));
        }
        None
    }
}
