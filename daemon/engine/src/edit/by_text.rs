//! Edits that quote the text they replace.

use std::ops::Range;

use super::find::{self, Starts};
use super::hunk_search::HunkSearch;
use super::indent::{Flush, Reindent, same_structure};
use super::loose::{Rewrite, TokenRange};
use super::recall::StaleMatch;
use super::{Located, Locator, Remark, Replacement, pasted, stand_in};
use crate::align::Point;
use crate::refusal::{Cause, Fault, Retry, Showing};
use crate::text::is_word;
use crate::text::{BLANKS, indentation, is_blank};
use crate::triage::triage;
use crate::{Lines, Span, digest};

/// A string of this many characters is taken to be meant at each of a few places.
const LONG_STRING: usize = 40;
const FEW_PLACES: usize = 3;
const MAX_LISTED: usize = 20;

/// Which of several matches an edit means.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Wanted<'a> {
    One,
    All,
    /// One that starts a line.
    Hunk(&'a HunkSearch),
}

impl Wanted<'_> {
    fn starts(self) -> Starts {
        match self {
            Self::One => Starts::Anywhere,
            Self::All => Starts::Apart,
            Self::Hunk(_) => Starts::AtLine,
        }
    }
}

impl Locator<'_> {
    pub(super) fn by_text(&mut self, old: &str, new: &str, wanted: Wanted) -> Located<Vec<Replacement>> {
        if old.is_empty() {
            return Err(Cause::EmptyQuote.into());
        }
        let address = digest(old);
        let exact = find::exactly(self.head, old, wanted.starts());
        if wanted == Wanted::All {
            self.planned += exact.len() * (new.len() + size_of::<Replacement>());
            if exact.len() > find::MAX_MATCHES || self.planned > self.rules.max_bytes {
                return Err(Cause::TooManyMatches.into());
            }
        }
        let (places, stale) = self.places(exact, old, new, wanted.starts());
        let found: Vec<Range<usize>> = places.iter().map(|place| place.bytes.clone()).collect();
        self.check_current(&stale, &found, wanted, address)?;
        self.check_cut_words(&found, address)?;
        if places.is_empty() {
            return self.recover(old, new, wanted, address);
        }
        let chosen = self.choose(&found, old, wanted)?;
        self.previous.lines = self.head.span_of(&found[chosen[chosen.len() - 1]]);
        let mut replacements = Vec::new();
        for (_, place) in places.into_iter().enumerate().filter(|(n, _)| chosen.binary_search(n).is_ok()) {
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
    fn check_current(&self, stale: &[StaleMatch], found: &[Range<usize>], wanted: Wanted, address: u64) -> Located<()> {
        let Some(since) = stale.iter().flat_map(|one| &one.unread).map(|change| change.since).max() else {
            return Ok(());
        };
        let spans: Vec<Span> = found.iter().map(|bytes| self.head.span_of(bytes)).collect();
        let read_since = |span: &Span| self.view.has_read_since(*span, since);
        let untouched = |span: &Span| self.view.is_unchanged(*span);
        let others_remain = wanted == Wanted::All
            && spans.iter().all(untouched)
            && spans.iter().any(|&span| self.view.seen_at(span).is_some());
        if others_remain || (!spans.is_empty() && spans.iter().all(read_since)) {
            return Ok(());
        }
        let shown = spans.into_iter().take(MAX_LISTED).chain(stale.iter().map(|one| one.now).take(MAX_LISTED));
        Err(self.pointing(Cause::QuoteChanged.showing(shown), found).retry(Retry::Allowed(address)))
    }

    /// Refuses a match that cuts a word on lines which changed unread. The agent may have seen those before the change
    /// without the ledger's knowing, as when a crash took the record of a read.
    fn check_cut_words(&self, found: &[Range<usize>], address: u64) -> Located<()> {
        let body = self.head.body().as_bytes();
        let cuts = |at: usize| at > 0 && at < body.len() && is_word(body[at - 1]) && is_word(body[at]);
        let cutting = found.iter().filter(|bytes| cuts(bytes.start) || cuts(bytes.end));
        let since = self.view.last_read().max(self.view.retry_permit(address)).filter(|&rev| self.history.keeps(rev));
        let has_changed = |span: Span| {
            let hunks = since.map(|rev| self.history.hunks(rev, self.history.rev())).unwrap_or_default();
            hunks.iter().any(|hunk| hunk.new.overlaps(span))
        };
        let spans = cutting.take(MAX_LISTED).map(|bytes| self.head.span_of(bytes));
        let unread: Vec<Span> =
            spans.filter(|&span| !self.view.unshown(span).is_empty() && has_changed(span)).collect();
        if unread.is_empty() {
            return Ok(());
        }
        Err(self.pointing(Cause::QuoteChanged.showing(unread), found).retry(Retry::Allowed(address)))
    }

    /// The same as `check_current` for a match that was not exact.
    pub(super) fn check_recovery(
        &self,
        quote: &str,
        found: &[Range<usize>],
        find: impl Fn(&Lines) -> Vec<Range<usize>>,
    ) -> Located<()> {
        let seen = self.seen_before_changes(quote, find).into_iter();
        let changed = seen.filter(|(.., unread)| found.is_empty() || unread.iter().any(|change| !change.formatting));
        let stale: Vec<_> =
            changed.map(|(belief, bytes, unread)| StaleMatch { now: belief.place_of(&bytes), unread }).collect();
        self.check_current(&stale, found, Wanted::One, digest(quote))
    }

    fn pointing(&self, fault: Box<Fault>, found: &[Range<usize>]) -> Box<Fault> {
        fault.focus(found.iter().take(MAX_LISTED).map(|bytes| Point::at(self.head, bytes.start)))
    }

    /// The indices of the matches that are not ruled out by where a hunk says that it goes.
    fn narrow(&self, spans: &[Span], wanted: Wanted) -> Vec<usize> {
        match wanted {
            Wanted::Hunk(search) => search.narrow(self.head, spans, |span| self.view.is_unchanged(span)),
            _ => (0..spans.len()).collect(),
        }
    }

    /// The indices of the matches that are meant, in order.
    fn choose(&mut self, found: &[Range<usize>], old: &str, wanted: Wanted) -> Located<Vec<usize>> {
        let spans: Vec<Span> = found.iter().map(|bytes| self.head.span_of(bytes)).collect();
        let open = self.narrow(&spans, wanted);
        if open.is_empty() {
            return Err(Cause::HunkElsewhere.showing(spans.into_iter().take(MAX_LISTED)));
        }
        if open.len() == 1 || wanted == Wanted::All {
            return Ok(open);
        }
        let mut seen = open.iter().filter_map(|&n| Some((n, self.view.seen_at(spans[n])?)));
        if let (Some((n, rev)), None) = (seen.next(), seen.next())
            && self.history.keeps(rev)
            && find::exactly(&self.history.text(rev), old, wanted.starts()).len() == 1
        {
            self.remarks.push(Remark::TookTheOneSeen { matches: found.len() });
            return Ok(vec![n]);
        }
        let in_context =
            |span: &Span| self.view.seen_at(*span).is_some() && self.view.holds_some_version(*span, self.reader);
        let spreads = wanted == Wanted::One
            && self.rules.spread_long_strings
            && found.len() <= FEW_PLACES
            && old.chars().count() >= LONG_STRING
            && found.windows(2).all(|two| two[0].end <= two[1].start)
            && spans.iter().all(in_context);
        if spreads {
            self.remarks.push(Remark::Spread(spans.iter().map(|span| span.start).collect()));
            return Ok(open);
        }
        let or_more = !find::finds_all(self.head, old);
        let cause = Cause::Ambiguous { matches: open.len(), or_more, in_patch: wanted != Wanted::One };
        let listed = open.iter().take(MAX_LISTED).map(|&n| Span::sized(spans[n].start, spans[n].len().min(3)));
        Err(self.pointing(cause.showing(listed), found))
    }

    /// The two recoveries, and then the triage.
    fn recover(&mut self, old: &str, new: &str, wanted: Wanted, address: u64) -> Located<Vec<Replacement>> {
        let find = |lines: &Lines| find::apart_from_spacing(lines, old, wanted.starts());
        let found = find(self.head);
        self.check_recovery(old, &found, find)?;
        let spans: Vec<Span> = found.iter().map(|bytes| self.head.span_of(bytes)).collect();
        if let [n] = self.narrow(&spans, wanted)[..]
            && let Some(replacements) = self.respaced(&found[n], old, new, wanted)
        {
            self.previous.lines = spans[n];
            self.remarks.push(Remark::Respaced);
            return Ok(replacements);
        }
        if let Some(replacements) = self.elided(old, new, address)? {
            self.remarks.push(Remark::Elided);
            return Ok(replacements);
        }
        pasted::check_quote(old, self.ledger, self.head)?;
        stand_in::check_quote(old, self.head)?;
        Err(triage(self.history, self.ledger, self.reader, old, address))
    }

    fn respaced(&self, bytes: &Range<usize>, old: &str, new: &str, wanted: Wanted) -> Option<Vec<Replacement>> {
        let (head, rewrite) = (self.head, Rewrite::new(old, new));
        let mut rows = head.span_of(bytes).range().filter(|&line| !is_blank(head.line(line)));
        let mut margins = Vec::new();
        let spots = rewrite.old.iter().enumerate().map(|(n, &text)| {
            let line = (!is_blank(text)).then(|| rows.next())??;
            let (offset, real) = (head.offset(line), head.line(line));
            let tokens = offset + indentation(real).len()..offset + real.trim_end_matches(BLANKS).len();
            let bytes = tokens.start.max(bytes.start)..tokens.end.min(bytes.end);
            // A first line without indentation may just not have quoted it.
            let anchored = n > 0 || rewrite.opens || wanted.starts() == Starts::AtLine || text.starts_with(BLANKS);
            let opens = anchored && bytes.start == tokens.start;
            margins.extend(opens.then(|| (indentation(text), indentation(real))));
            let closes = bytes.end == tokens.end;
            Some(TokenRange::new(bytes, opens, closes))
        });
        let spots: Vec<Option<TokenRange>> = spots.collect();
        if self.history.language().indentation_is_syntax() && !same_structure(&margins) {
            return None;
        }
        let written = rewrite.new.iter().chain(&rewrite.old).copied();
        rewrite.apply(head, &spots, &Reindent::new(margins, written, head, Flush::Follows))
    }
}
