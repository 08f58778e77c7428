//! Edits that quote the text they replace.

use std::ops::Range;

use super::find::{self, Starts};
use super::indent::{Flush, Reindent, same_structure};
use super::loose::{Rewrite, Spot};
use super::recall::Lost;
use super::{Located, Locator, Remark, Replacement, pasted};
use crate::align::Point;
use crate::history::Rev;
use crate::ledger::Standing;
use crate::refusal::{Cause, Fault, Retry, Showing, echo};
use crate::text::{BLANKS, indentation, is_blank};
use crate::triage::triage;
use crate::{Lines, Span, digest};

/// A string of this many characters is taken to be meant at each of a few places.
const LONG_STRING: usize = 40;
const FEW_PLACES: usize = 3;
const MAX_LISTED: usize = 20;

/// Which of several matches an edit means.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Reach {
    One,
    All,
    /// One that starts a line.
    Hunk {
        /// The line at or below which it should start.
        from: usize,
        /// An `@@` line led there, so the first match is meant, and none above will do.
        scoped: bool,
        at_end: bool,
    },
}

impl Reach {
    pub fn of(all: bool) -> Self {
        if all { Self::All } else { Self::One }
    }

    pub fn starts(self) -> Starts {
        match self {
            Self::One => Starts::Anywhere,
            Self::All => Starts::Apart,
            Self::Hunk { .. } => Starts::AtLine,
        }
    }
}

impl Locator<'_> {
    pub(super) fn by_hunk(
        &mut self,
        old: &str,
        new: &str,
        scope: &[String],
        at_end: bool,
    ) -> Located<Vec<Replacement>> {
        let (mut from, mut is_certain) = (self.cursor, true);
        for wanted in scope {
            let below = |(from, whole): (usize, bool)| {
                let fits = |line: &str| if whole { line.trim() == wanted } else { line.contains(wanted) };
                (from..self.head.len()).filter(|&n| fits(self.head.line(n))).take(2).collect::<Vec<usize>>()
            };
            // Each hunk in one function repeats its `@@` line, which is then above the hunk before.
            let tries = [(from, true), (0, true), (from, false), (0, false)];
            let found = tries.into_iter().map(below).find(|found| !found.is_empty());
            let found = found.ok_or_else(|| Cause::ScopeNotFound(echo(wanted)))?;
            (from, is_certain) = (found[0], found.len() == 1);
        }
        if !old.is_empty() {
            let scoped = !scope.is_empty() && is_certain;
            return self.by_text(old, new, Reach::Hunk { from: from.max(self.cursor), scoped, at_end });
        }
        if !is_certain {
            return Err(Cause::Ambiguous { matches: 2, in_patch: true }.showing([Span::line(from)]));
        }
        let line = if scope.is_empty() || at_end { self.head.len() } else { from + 1 };
        Ok(vec![Replacement::new(self.head.bytes_of(Span::sized(line, 0)), new)])
    }

    pub(super) fn by_text(&mut self, old: &str, new: &str, reach: Reach) -> Located<Vec<Replacement>> {
        if old.is_empty() {
            return Err(Cause::EmptyQuote.into());
        }
        let address = digest(old);
        let exact = find::exactly(self.head, old, reach.starts());
        if reach == Reach::All {
            self.planned += exact.len() * (new.len() + size_of::<Replacement>());
            if exact.len() > find::MAX_MATCHES || self.planned > self.rules.max_bytes {
                return Err(Cause::TooManyMatches.into());
            }
        }
        let (mut places, lost) = self.places(exact, old, new, reach);
        let found: Vec<Range<usize>> = places.iter().map(|place| place.bytes.clone()).collect();
        self.check_current(&lost, &found, reach, address)?;
        if places.is_empty() {
            return self.recover(old, new, reach, address);
        }
        let chosen = self.choose(&found, old, reach)?;
        self.cursor = self.head.line_at(found[chosen.end - 1].start) + 1;
        let mut replacements = Vec::new();
        for place in places.drain(chosen) {
            let Some(restyled) = place.restyled else {
                replacements.push(Replacement::new(place.bytes, new));
                continue;
            };
            if !place.is_exact && !self.remarks.contains(&Remark::Reformatted) {
                self.remarks.push(Remark::Reformatted);
            }
            self.restyled.push(restyled.in_item(self.item));
        }
        Ok(replacements)
    }

    /// Refuses if a place where the agent saw the text is lost, unless it has read the matches since.
    fn check_current(&self, lost: &[Lost], found: &[Range<usize>], reach: Reach, address: u64) -> Located<()> {
        let Some(since) = lost.iter().flat_map(|(_, doubts)| doubts).map(|doubt| doubt.since).max() else {
            return Ok(());
        };
        let spans: Vec<Span> = found.iter().map(|bytes| self.head.span_of(bytes)).collect();
        let read_since = |span: &Span| {
            self.view.seen.gaps(*span, |seen| seen.standing == Standing::Read && seen.rev >= since).is_empty()
        };
        let untouched = |span: &Span| self.view.changes_in(*span).next().is_none();
        let others_remain = reach == Reach::All
            && spans.iter().all(untouched)
            && spans.iter().any(|&span| self.seen_at(span).is_some());
        if others_remain || (!spans.is_empty() && spans.iter().all(read_since)) {
            return Ok(());
        }
        let shown = spans.into_iter().take(MAX_LISTED).chain(lost.iter().map(|(now, _)| *now).take(MAX_LISTED));
        Err(self.pointing(Cause::QuoteChanged.showing(shown), found).retry(Retry::Allowed(address)))
    }

    /// The same for a match that was not exact.
    pub(super) fn check_recovery(
        &self,
        quote: &str,
        found: &[Range<usize>],
        find: impl Fn(&Lines) -> Vec<Range<usize>>,
    ) -> Located<()> {
        let seen = self.seen_in_doubts(quote, find).into_iter();
        let changed = seen.filter(|(.., doubts)| found.is_empty() || doubts.iter().any(|doubt| !doubt.formatting));

        let lost: Vec<_> = changed.map(|(belief, bytes, doubts)| (belief.place_of(&bytes), doubts)).collect();
        self.check_current(&lost, found, Reach::One, digest(quote))
    }

    fn pointing(&self, fault: Box<Fault>, found: &[Range<usize>]) -> Box<Fault> {
        fault.focus(found.iter().take(MAX_LISTED).map(|bytes| Point::at(self.head, bytes.start)))
    }

    /// The latest revision in which the agent saw some lines, if it saw all of them and nobody has changed them.
    fn seen_at(&self, span: Span) -> Option<Rev> {
        let view = self.view;
        let changed = view.changes_in(span).next().is_some() && !view.has_read(span);
        let reformatted =
            view.doubts_touching(span).iter().filter(|doubt| doubt.formatting && doubt.hole.overlaps(span));
        let earlier = reformatted.filter_map(|doubt| Some(doubt.held?.1));
        let latest = view.seen.within(span).map(|(_, seen)| seen.rev).chain(earlier).max();
        latest.filter(|_| !changed && view.lacking(span, |_| true, |doubt| doubt.formatting).is_empty())
    }

    /// Which of the matches are meant.
    fn choose(&mut self, found: &[Range<usize>], old: &str, reach: Reach) -> Located<Range<usize>> {
        let spans: Vec<Span> = found.iter().map(|bytes| self.head.span_of(bytes)).collect();
        let mut open = 0..found.len();
        if let Reach::Hunk { from, scoped, at_end } = reach {
            let ends_file = |span: &Span| (span.end..self.head.len()).all(|line| is_blank(self.head.line(line)));
            // The hunk's own context may take in its `@@` line.
            let below = spans.partition_point(|span| span.end <= from);
            if at_end && spans.last().is_some_and(ends_file) {
                open.start = open.end - 1;
            } else if at_end || (scoped && below == spans.len()) {
                return Err(Cause::HunkElsewhere.showing(spans.into_iter().take(MAX_LISTED)));
            } else if below < spans.len() {
                let first_is_meant = scoped
                    && self.view.changes_in(Span::new(from.min(spans[below].start), spans[below].end)).next().is_none();
                open = below..if first_is_meant { below + 1 } else { spans.len() };
            }
        }
        if open.len() == 1 || reach == Reach::All {
            return Ok(open);
        }
        let mut seen = open.clone().filter_map(|n| Some((n, self.seen_at(spans[n])?)));
        if let (Some((n, rev)), None) = (seen.next(), seen.next())
            && self.history.keeps(rev)
            && find::exactly(&self.history.text(rev), old, reach.starts()).len() == 1
        {
            self.remarks.push(Remark::TookTheOneSeen { matches: found.len() });
            return Ok(n..n + 1);
        }
        let in_context = |span: &Span| {
            self.seen_at(*span).is_some()
                && self.view.lacking(*span, |moment| self.reader.holds(moment), |_| true).is_empty()
        };
        let spreads = reach == Reach::One
            && self.rules.spread_long_strings
            && found.len() <= FEW_PLACES
            && old.chars().count() >= LONG_STRING
            && found.windows(2).all(|two| two[0].end <= two[1].start)
            && spans.iter().all(in_context);
        if spreads {
            self.remarks.push(Remark::Spread(spans.iter().map(|span| span.start).collect()));
            return Ok(open);
        }
        let cause = Cause::Ambiguous { matches: open.len(), in_patch: reach != Reach::One };
        let listed = spans[open].iter().take(MAX_LISTED).map(|span| Span::sized(span.start, span.len().min(3)));
        Err(self.pointing(cause.showing(listed), found))
    }

    /// The two recoveries, and then the triage.
    fn recover(&mut self, old: &str, new: &str, reach: Reach, address: u64) -> Located<Vec<Replacement>> {
        let find = |lines: &Lines| find::apart_from_spacing(lines, old, reach.starts());
        let mut found = find(self.head);
        self.check_recovery(old, &found, find)?;
        if let Reach::Hunk { from, .. } = reach {
            found.retain(|bytes| self.head.line_at(bytes.end) >= from);
        }
        if let [bytes] = &found[..]
            && let Some(replacements) = self.respaced(bytes, old, new, reach)
        {
            self.cursor = self.head.line_at(bytes.start) + 1;
            self.remarks.push(Remark::Respaced);
            return Ok(replacements);
        }
        if let Some(replacements) = self.elided(old, new, address)? {
            self.remarks.push(Remark::Elided);
            return Ok(replacements);
        }
        pasted::check_quote(old, self.ledger, self.head)?;
        Err(triage(self.history, self.ledger, self.reader, old, address))
    }

    fn respaced(&self, bytes: &Range<usize>, old: &str, new: &str, reach: Reach) -> Option<Vec<Replacement>> {
        let (head, rewrite) = (self.head, Rewrite::new(old, new));
        let mut rows = head.span_of(bytes).range().filter(|&line| !is_blank(head.line(line)));
        let mut margins = Vec::new();
        let spots = rewrite.old.iter().enumerate().map(|(n, &text)| {
            let line = (!is_blank(text)).then(|| rows.next())??;
            let (offset, real) = (head.offset(line), head.line(line));
            let tokens = offset + indentation(real).len()..offset + real.trim_end_matches(BLANKS).len();
            let bytes = tokens.start.max(bytes.start)..tokens.end.min(bytes.end);
            // A first line without indentation may just not have quoted it.
            let anchored = n > 0 || rewrite.opens || reach.starts() == Starts::AtLine || text.starts_with(BLANKS);
            let opens = anchored && bytes.start == tokens.start;
            margins.extend(opens.then(|| (indentation(text), indentation(real))));
            let closes = bytes.end == tokens.end;
            Some(Spot::new(bytes, opens, closes))
        });
        let spots: Vec<Option<Spot>> = spots.collect();
        if self.history.language().indentation_is_syntax() && !same_structure(&margins) {
            return None;
        }
        let written = rewrite.new.iter().chain(&rewrite.old).copied();
        rewrite.apply(head, &spots, &Reindent::new(margins, written, head, Flush::Follows))
    }
}
