//! Where an agent saw a quote, and what has become of that place.

use std::ops::Range;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::find::Starts;
use super::loose::Rewrite;
use super::restyled::{QuoteEdit, RestyledEdit};
use super::{Locator, find};
use crate::align::{Edge, Point, project};
use crate::history::Rev;
use crate::ledger::{Belief, UnreadChange};
use crate::text::is_word;
use crate::{Lines, Span, Text, digest};

/// Somewhere that an edit could go.
pub(super) struct Place {
    pub bytes: Range<usize>,
    /// The text there is exactly the quote.
    pub is_exact: bool,
    /// The edit, if it cannot simply replace the bytes.
    pub restyled: Option<RestyledEdit>,
}

/// A place where the agent saw a quote, and which others have changed since.
pub(super) struct StaleMatch<'a> {
    /// The lines that stand there.
    pub now: Span,
    pub unread: Vec<&'a UnreadChange>,
}

/// The matches of a quote in an earlier revision.
struct Earlier {
    text: Arc<Text>,
    /// In order, each with the lines that stand where it stood.
    matches: Vec<(Range<usize>, Span)>,
}

impl<'a> Locator<'a> {
    /// The places that the quote could mean, in order, and those where the agent saw it that are lost.
    pub(super) fn places(
        &self,
        exact: Vec<Range<usize>>,
        old: &str,
        new: &str,
        starts: Starts,
    ) -> (Vec<Place>, Vec<StaleMatch<'a>>) {
        let exact_at = |place: &Range<usize>| {
            let next = exact.partition_point(|bytes| bytes.end <= place.start);
            exact.get(next).is_some_and(|bytes| bytes.start < place.end).then_some(next)
        };
        let find = |lines: &Lines| find::exactly(lines, old, starts);
        let (rewrite, mut places, mut lost) = (Rewrite::new(old, new), Vec::new(), Vec::new());
        let (mut superseded, mut revisions) = (vec![false; exact.len()], HashMap::default());
        let is_told = !self.ledger.has_news(self.history);
        let sightings = self.seen_before_changes(old, find);
        for alike in sightings.chunk_by(|a, b| std::ptr::eq(a.0, b.0) && a.0.place_of(&a.1) == b.0.place_of(&b.1)) {
            let (belief, bytes, unread) = &alike[0];
            let now = belief.place_of(bytes);
            let mut lines: Vec<Span> = alike.iter().map(|(_, bytes, _)| belief.lines.span_of(bytes)).collect();
            lines.dedup();
            let seen: HashSet<&str> = lines.into_iter().map(|span| belief.lines.slice(span)).collect();
            // A belief is pieced together and need not parse, so the quote is followed from a real revision.
            let origins = self.revisions_behind(unread).find_map(|rev| {
                let earlier: &Earlier = revisions.entry(rev).or_insert_with(|| self.matches_at(rev, find));
                let found = earlier.matches_behind(now, &seen);
                (found.len() >= alike.len()).then(|| (rev, earlier.text.clone(), found))
            });
            let mut is_lost = origins.is_none();
            let origins = origins.iter().flat_map(|(rev, copy, all)| all.iter().map(move |then| (*rev, copy, then)));
            for (rev, copy, then) in origins {
                let Some((here, was_reformatted)) = self.follow_quote(rev, copy, then, unread) else {
                    is_lost = true;
                    continue;
                };
                let stands = exact_at(&here).filter(|&n| exact[n].start <= here.start && here.end <= exact[n].end);
                if stands.is_some() && !was_reformatted {
                    continue;
                }
                let edit = QuoteEdit {
                    follower: &self.follower,
                    rev,
                    then: then.clone(),
                    now: here.clone(),
                    rewrite: &rewrite,
                    new,
                };
                match edit.follow(self.history.rev(), stands.map(|n| exact[n].clone()), is_told) {
                    Some(restyled) => {
                        if let Some(n) = stands {
                            superseded[n] = true;
                        }
                        places.push(Place { bytes: here, is_exact: stands.is_some(), restyled: Some(restyled) });
                    }
                    None => is_lost |= stands.is_none(),
                }
            }
            // Words that still stand in lines which others only reformatted are the same words. A bracket may be another.
            let still_stands = unread.iter().all(|change| change.formatting)
                && old.bytes().any(is_word)
                && exact_at(&self.head.bytes_of(now)).is_some();
            if is_lost && !still_stands {
                lost.push(StaleMatch { now, unread: unread.clone() });
            }
        }
        let plain = exact.into_iter().zip(superseded).filter(|(_, superseded)| !superseded);
        places.extend(plain.map(|(bytes, _)| Place { bytes, is_exact: true, restyled: None }));
        places.sort_by_key(|place| place.bytes.start);
        places.dedup_by_key(|place| place.bytes.start);
        (places, lost)
    }

    /// Each place where the agent saw what `find` finds, on lines that others have changed since.
    pub(super) fn seen_before_changes(
        &self,
        quote: &str,
        find: impl Fn(&Lines) -> Vec<Range<usize>>,
    ) -> Vec<(&Belief<'a>, Range<usize>, Vec<&'a UnreadChange>)> {
        let beliefs = self.beliefs.get_or_init(|| self.view.beliefs(self.head).collect());
        let recent = || self.recent_beliefs.get_or_init(|| self.view.recent_beliefs(self.head).collect());
        let recent = quote.trim_end_matches('\n').contains('\n').then(recent).into_iter().flatten();
        let reported = self.view.retry_permit(digest(quote));
        let each = beliefs.iter().chain(recent).flat_map(|belief| {
            find(&belief.lines).into_iter().filter_map(move |bytes| {
                let unread: Vec<&UnreadChange> = belief.unread_in(belief.lines.span_of(&bytes)).collect();
                unread.iter().any(|change| Some(change.since) > reported).then_some((belief, bytes, unread))
            })
        });
        each.collect()
    }

    /// The revisions in which the agent may have seen what some unread changes remember, the likeliest first.
    fn revisions_behind(&self, unread: &[&UnreadChange]) -> impl Iterator<Item = Rev> {
        let held = unread.iter().filter_map(|change| Some(change.held?.1)).min();
        let before = unread.iter().filter_map(|change| change.since.0.checked_sub(1)).min().map(Rev);
        [held, self.view.last_read(), before]
            .into_iter()
            .flatten()
            .filter(|&rev| self.history.keeps(rev) && rev < self.history.rev())
    }

    fn matches_at(&self, rev: Rev, find: impl Fn(&Lines) -> Vec<Range<usize>>) -> Earlier {
        let (text, hunks) = (self.history.text(rev), self.history.hunks(rev, self.history.rev()));
        let matches = find(&text).into_iter().map(|bytes| (bytes.clone(), project(&hunks, text.span_of(&bytes))));
        Earlier { matches: matches.collect(), text }
    }

    /// Where a quote is that stood at `then`, if it was only reformatted or moved, and whether it was reformatted.
    fn follow_quote(
        &self,
        rev: Rev,
        copy: &Text,
        then: &Range<usize>,
        unread: &[&UnreadChange],
    ) -> Option<(Range<usize>, bool)> {
        let quote = &copy.body()[then.clone()];
        let filled = then.end - quote.trim_start().len()..then.start + quote.trim_end().len();
        if filled.is_empty() {
            return None;
        }
        let trace = |offset, edge| self.follower.trace(rev, self.history.rev(), Point::at(copy, offset), edge);
        let (start, end) = (trace(filled.start, Edge::Start)?, trace(filled.end, Edge::End)?);
        let now = start.point.offset(self.head)..end.point.offset(self.head);
        let was_reformatted = start.was_reformatted || end.was_reformatted;
        let is_explained =
            was_reformatted || start.has_moved || end.has_moved || unread.iter().all(|change| change.formatting);
        if !is_explained || now.is_empty() || !self.is_intact(rev, copy, &filled, &now) {
            return None;
        }
        let was_reformatted = was_reformatted || self.head.body()[now.clone()] != copy.body()[filled];
        Some((now, was_reformatted))
    }

    /// Whether some bytes of the head are, formatting aside, those that `copy` had at `rev`.
    pub(super) fn is_intact(&self, rev: Rev, copy: &Text, then: &Range<usize>, now: &Range<usize>) -> bool {
        if copy.body()[then.clone()].trim() == self.head.body()[now.clone()].trim() {
            return true;
        }
        let (copy, head) = (self.follower.parsed(rev), self.follower.parsed(self.history.rev()));
        copy.syntax.tokens.keys(copy.tokens_in(then)).eq(head.syntax.tokens.keys(head.tokens_in(now)))
    }
}

impl Earlier {
    /// The matches that stood where `now` does, on lines that the agent has `seen`.
    fn matches_behind(&self, now: Span, seen: &HashSet<&str>) -> Vec<Range<usize>> {
        let later = self.matches[self.matches.partition_point(|(_, place)| place.end < now.start)..].iter();
        let near = later.take_while(|(_, place)| place.start <= now.end).filter(|(_, place)| place.tangles(now));
        let near: Vec<Range<usize>> = near.map(|(bytes, _)| bytes.clone()).collect();
        let by_lines = near.chunk_by(|a, b| self.text.span_of(a) == self.text.span_of(b));
        by_lines
            .filter(|alike| seen.contains(self.text.slice(self.text.span_of(&alike[0]))))
            .flatten()
            .cloned()
            .collect()
    }
}
