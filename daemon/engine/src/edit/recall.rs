//! Where an agent saw a quote, and what has become of that place.

use std::cell::OnceCell;
use std::ops::Range;

use super::by_text::Reach;
use super::indent::{Flush, Reindent};
use super::loose::{Rewrite, Spot};
use super::{Locator, Replacement, find};
use crate::align::{Edge, Point, Reflow};
use crate::ledger::{Belief, Doubt};
use crate::text::{BLANKS, indentation, is_blank};
use crate::{Lines, Span, digest};

/// A belief, lexed if a quote ever has to be followed through it.
pub(super) struct Believed<'a> {
    pub belief: Belief<'a>,
    reflow: OnceCell<Reflow>,
}

/// Somewhere that an edit could go.
pub(super) struct Place {
    pub bytes: Range<usize>,
    /// What it takes, if the text there is not exactly the quote.
    pub reformatted: Option<Vec<Replacement>>,
}

/// The lines that now stand where the agent saw a quote, and the changes there.
pub(super) type Lost<'a> = (Span, Vec<&'a Doubt>);

/// A quote, found again in reformatted lines.
struct Followed<'a> {
    bytes: Range<usize>,
    spots: Vec<Option<Spot>>,
    /// The indentation of its lines then and now.
    margins: Vec<(&'a str, &'a str)>,
}

impl<'a> Locator<'a> {
    /// The places that the quote could mean, in order, and those where the agent saw it that are lost.
    pub(super) fn places(
        &self,
        exact: Vec<Range<usize>>,
        old: &str,
        new: &str,
        reach: Reach,
    ) -> (Vec<Place>, Vec<Lost<'a>>) {
        let exact_at = |place: &Range<usize>| {
            let next = exact.partition_point(|bytes| bytes.end <= place.start);
            exact.get(next).is_some_and(|bytes| bytes.start < place.end).then_some(next)
        };
        let (rewrite, mut places, mut lost) = (Rewrite::new(old, new), Vec::new(), Vec::new());
        let mut superseded = vec![false; exact.len()];
        for (believed, bytes, doubts) in self.seen_in_doubts(old, |lines| find::exactly(lines, old, reach.starts())) {
            let now = believed.belief.place_of(&bytes);
            let only_formatting = doubts.iter().all(|doubt| doubt.formatting);
            let followed = only_formatting.then(|| self.follow_quote(believed, &bytes, &rewrite)).flatten();
            let here = followed.as_ref().map_or(self.head.bytes_of(now), |found| found.bytes.clone());
            let stands = exact_at(&here).filter(|_| only_formatting);
            let place = followed.filter(|found| stands.is_none() || self.minds_layout(found, &rewrite));
            let place = place.and_then(|Followed { bytes, spots, margins }| {
                let indent = Reindent::new(margins, believed.belief.lines.iter(), self.head, Flush::Stays);
                Some(Place { bytes, reformatted: Some(rewrite.apply(self.head, &spots, &indent)?) })
            });
            match (place, stands) {
                (Some(place), _) => {
                    stands.into_iter().for_each(|n| superseded[n] = true);
                    places.push(place);
                }
                (None, None) => lost.push((now, doubts)),
                (None, Some(_)) => {}
            }
        }
        let plain = exact.into_iter().zip(superseded).filter(|(_, superseded)| !superseded);
        places.extend(plain.map(|(bytes, _)| Place { bytes, reformatted: None }));
        places.sort_by_key(|place| place.bytes.start);
        places.dedup_by_key(|place| place.bytes.start);
        (places, lost)
    }

    /// Whether a quote that still matches exactly cannot simply be replaced, because the new text was written for
    /// the layout that the agent saw.
    fn minds_layout(&self, followed: &Followed, rewrite: &Rewrite) -> bool {
        let has_comment = || rewrite.new.last().is_some_and(|line| line.contains("//") || line.contains('#'));
        let last = followed.spots.iter().flatten().next_back();
        let would_swallow = last.is_some_and(|spot| spot.closes && !spot.ends_line(self.head)) && has_comment();
        // An agent that has had the notice may already write the new indentation.
        let is_news = self.ledger.has_news(self.history);
        let is_outdated = |&(then, now): &(&str, &str)| {
            let mut margins = rewrite.old.iter().chain(rewrite.new.iter().skip(1)).map(|line| indentation(line));
            then != now && (is_news || margins.any(|margin| margin == then && !then.is_empty()))
        };
        would_swallow || (rewrite.new.len() > 1 && followed.margins.iter().any(is_outdated))
    }

    /// Each place where the agent saw what `find` finds, on lines that others have changed since.
    pub(super) fn seen_in_doubts(
        &self,
        quote: &str,
        find: impl Fn(&Lines) -> Vec<Range<usize>>,
    ) -> Vec<(&Believed<'a>, Range<usize>, Vec<&'a Doubt>)> {
        let believe = |belief| Believed { belief, reflow: OnceCell::new() };
        let beliefs = self.beliefs.get_or_init(|| self.view.beliefs(self.head).map(believe).collect());
        let recent = || self.recent_beliefs.get_or_init(|| self.view.recent_beliefs(self.head).map(believe).collect());
        let recent = quote.trim_end_matches('\n').contains('\n').then(recent).into_iter().flatten();
        let reported = self.view.pass(digest(quote)).unwrap_or_default();
        let each = beliefs.iter().chain(recent).flat_map(|believed| {
            find(&believed.belief.lines).into_iter().filter_map(move |bytes| {
                let doubts: Vec<&Doubt> = believed.belief.doubts_in(believed.belief.lines.span_of(&bytes)).collect();
                doubts.iter().any(|doubt| doubt.since > reported).then_some((believed, bytes, doubts))
            })
        });
        each.collect()
    }

    /// Follows a quote that the agent saw at `bytes`, in lines that have only been reformatted since.
    fn follow_quote<'b>(
        &'b self,
        believed: &'b Believed,
        bytes: &Range<usize>,
        rewrite: &Rewrite,
    ) -> Option<Followed<'b>> {
        let (seen, head) = (&believed.belief.lines, self.head);
        let reflow = believed.reflow.get_or_init(|| Reflow::new(seen, head, self.history.language()));
        let follow = |offset, edge| {
            Some(reflow.follow(seen, head, &believed.belief.hunks, Point::at(seen, offset), edge)?.offset(head))
        };
        let (mut at, mut margins) = (bytes.start + usize::from(rewrite.opens), Vec::new());
        let spots = rewrite.old.iter().map(|&text| {
            let (from, line) = (at, seen.line_at(at));
            at += text.len() + 1;
            (!is_blank(text)).then_some(())?;
            let (start, end) = (from + indentation(text).len(), from + text.trim_end_matches(BLANKS).len());
            let whole = Spot::whole_lines(seen, line, follow(start, Edge::Start)?..follow(end, Edge::End)?);
            if whole.starts_line(head) && is_blank(&seen.body()[seen.offset(line)..from]) {
                margins.push((indentation(seen.line(line)), indentation(head.line(head.line_at(whole.bytes.start)))));
            }
            let closes = is_blank(&seen.body()[end..seen.offset(line + 1) - 1]);
            Some(Spot { opens: from == seen.offset(line), closes, ..whole })
                .filter(|spot| spot.bytes.start <= spot.bytes.end)
        });
        let spots: Vec<Option<Spot>> = spots.collect();
        let extent = spots.iter().flatten().next()?.bytes.start..spots.iter().flatten().next_back()?.bytes.end;
        Some(Followed { bytes: extent, spots, margins })
    }
}
