//! Where an edit could start and end in the head, among the optional punctuation between two tokens.

use std::ops::Range;

use crate::align::{Edge, ParsedText};
use crate::edit::loose::{Missing, TokenRange};
use crate::text::is_blank;

/// The most cuts that are tried at each end.
const MAX_CUTS: usize = 4;
/// More punctuation than this between two tokens is not formatting's doing.
const MAX_MARKS: usize = 16;

/// A place in the head for one end of some text of the agent's copy.
#[derive(Clone)]
struct Cut {
    at: usize,
    missing: Missing,
    likeness: Likeness,
}

/// How like a cut is to the one in the agent's copy, the best first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Likeness {
    /// It has the same punctuation on each side.
    Same,
    /// Both are at a line break.
    AtBreak,
    /// It is the same once the agent's line break and punctuation are put back.
    SameOnceMended,
    /// It has the same punctuation on the side of the agent's text.
    SameInside,
    Other,
}

/// The cuts for each end of some text, the likeliest first.
pub(super) struct Ends {
    cuts: [Vec<Cut>; 2],
    pub opens: bool,
    pub closes: bool,
}

impl Ends {
    /// For the bytes `then` of the agent's copy, whose tokens stand at `now` in the head.
    pub fn new(copy: &ParsedText, head: &ParsedText, then: &Range<usize>, now: &Range<usize>) -> Self {
        let (text, body) = (&copy.text, copy.text.body());
        let closes = is_blank(&body[then.end..text.offset(text.line_at(then.end) + 1) - 1]);
        let opens = then.start == text.offset(text.line_at(then.start));
        let ends = [(then.start, now.start, Edge::Start), (then.end, now.end, Edge::End)];
        let cuts = ends.map(|(then, now, edge)| match (Gap::around(copy, then), Gap::around(head, now)) {
            (Some(own), Some(gap)) => gap.cuts(&own, then, edge),
            _ => vec![Cut { at: now, missing: Missing::default(), likeness: Likeness::Same }],
        });
        Self { cuts, opens, closes }
    }

    /// Which cut to take at each end, in the order in which to try them.
    pub fn choices() -> impl Iterator<Item = [usize; 2]> {
        let with_sum = |sum: usize| (0..=sum).map(move |start| [start, sum - start]);
        (0..2 * MAX_CUTS - 1).flat_map(with_sum).filter(|choice| choice.iter().all(|&n| n < MAX_CUTS))
    }

    fn chosen(&self, choice: [usize; 2]) -> [&Cut; 2] {
        [0, 1].map(|end| &self.cuts[end][choice[end].min(self.cuts[end].len() - 1)])
    }

    pub fn spot(&self, choice: [usize; 2]) -> TokenRange {
        let [start, end] = self.chosen(choice);
        let missing = [start.missing.clone(), end.missing.clone()];
        TokenRange { missing, ..TokenRange::new(start.at..end.at.max(start.at), self.opens, self.closes) }
    }

    /// Whether the punctuation at both ends is as the agent saw it.
    pub fn is_as_seen(&self, choice: [usize; 2]) -> bool {
        self.chosen(choice).iter().all(|cut| cut.likeness == Likeness::Same)
    }
}

/// What lies between two tokens.
struct Gap<'a> {
    body: &'a str,
    bytes: Range<usize>,
}

impl<'a> Gap<'a> {
    /// The gap that an offset lies in, unless it is inside a token or on a blank line.
    fn around(parsed: &'a ParsedText, at: usize) -> Option<Self> {
        let (tokens, body) = (parsed.tokens(), parsed.text.body());
        let next = tokens.partition_point(|token| token.bytes().end <= at);
        let start = next.checked_sub(1).map_or(0, |last| tokens[last].bytes().end);
        let end = tokens.get(next).map_or(body.len(), |token| token.bytes().start);
        let is_filled = !is_blank(parsed.text.line(parsed.text.line_at(at)));
        let is_usable = at <= end && is_filled && marks(&body[start..end]).len() <= MAX_MARKS;
        is_usable.then_some(Self { body, bytes: start..end })
    }

    /// The cuts in this gap of the head for the one at `at` in the agent's `own`.
    fn cuts(&self, own: &Self, at: usize, edge: Edge) -> Vec<Cut> {
        let (own_before, own_after) = (&own.body[own.bytes.start..at], &own.body[at..own.bytes.end]);
        let is_break = match edge {
            Edge::Start => at == 0 || own_before.trim_end_matches([' ', '\t']).ends_with('\n'),
            Edge::End => own_after.trim_start_matches([' ', '\t']).starts_with('\n'),
        };
        let (own_before, own_after) = (marks(own_before), marks(own_after));
        let mut cuts = Vec::new();
        // A closing bracket or a separator goes with what is before it, so later places come first.
        for space in self.spaces().into_iter().rev() {
            let before = marks(&self.body[self.bytes.start..space.start]);
            let after = marks(&self.body[space.end..self.bytes.end]);
            let has_break = space.start == 0 || self.body[space.clone()].contains('\n');
            let likeness = match (before == own_before, after == own_after, edge) {
                (true, true, _) => Likeness::Same,
                _ if is_break && has_break => Likeness::AtBreak,
                (_, true, Edge::Start) | (true, _, Edge::End) => Likeness::SameInside,
                _ => Likeness::Other,
            };
            let at = if edge == Edge::Start { space.end.min(self.body.len() - 1) } else { space.start };
            cuts.push(Cut { at, missing: Missing::default(), likeness });
            let missing = Missing {
                before: own_before.strip_prefix(&before).unwrap_or_default().to_owned(),
                after: own_after.strip_suffix(&after).unwrap_or_default().to_owned(),
            };
            if !missing.before.is_empty() || !missing.after.is_empty() {
                let at = if missing.before.is_empty() { at } else { space.start };
                cuts.push(Cut {
                    at,
                    missing,
                    likeness: if is_break { Likeness::SameOnceMended } else { Likeness::Other },
                });
            }
        }
        cuts.sort_by_key(|cut| cut.likeness);
        cuts
    }

    /// The white space before, between and after its marks, empty or not.
    fn spaces(&self) -> Vec<Range<usize>> {
        let (mut spaces, mut start) = (Vec::new(), self.bytes.start);
        for (at, mark) in self.body[self.bytes.clone()].char_indices().filter(|(_, c)| !c.is_ascii_whitespace()) {
            spaces.push(start..self.bytes.start + at);
            start = self.bytes.start + at + mark.len_utf8();
        }
        spaces.push(start..self.bytes.end);
        spaces
    }
}

/// Text without its white space.
fn marks(text: &str) -> String {
    text.split_ascii_whitespace().collect()
}
