//! The ways to make an edit that quotes its text.

use std::ops::Range;

use super::RestyledEdit;
use super::cuts::Ends;
use crate::Lines;
use crate::align::{Edge, ParsedText, Point};
use crate::edit::Replacement;
use crate::edit::indent::{Flush, Reindent};
use crate::edit::loose::{Rewrite, TokenRange};
use crate::history::{Follower, Rev};
use crate::text::{BLANKS, indentation, is_blank};

pub(in crate::edit) struct QuoteEdit<'a> {
    pub follower: &'a Follower<'a>,
    /// The revision of the agent's copy, and the bytes of the quote there.
    pub rev: Rev,
    pub then: Range<usize>,
    /// The bytes of the head that they have become.
    pub now: Range<usize>,
    pub rewrite: &'a Rewrite<'a>,
    pub new: &'a str,
}

/// The indentation of some lines in the agent's copy and in the head.
type Margins<'a> = Vec<(&'a str, &'a str)>;

impl QuoteEdit<'_> {
    /// `exact` is where the head still has the very text of the quote. That is simply replaced, and this gives nothing,
    /// if the agent `is_told` of the new layout and may have written for it.
    pub fn follow(&self, head_rev: Rev, exact: Option<Range<usize>>, is_told: bool) -> Option<RestyledEdit> {
        let (copy, head) = (self.follower.parsed(self.rev), self.follower.parsed(head_rev));
        let (ends, margins) = self.ends_of_lines(&copy, &head, head_rev);
        let spots =
            |choice| -> Vec<Option<TokenRange>> { ends.iter().map(|ends| Some(ends.as_ref()?.spot(choice))).collect() };
        let named = [self.then.clone(), self.now.clone()];
        let mut edit =
            RestyledEdit::new(copy.clone(), head.clone(), Replacement::new(self.then.clone(), self.new), named);
        if let Some(bytes) = exact.filter(|_| !self.minds_layout(&head.text, &spots([0, 0]), &margins, is_told)) {
            if is_told {
                return None;
            }
            edit.offer(vec![Replacement::new(bytes, self.new)], true);
        }
        let indent = Reindent::new(margins, copy.text.iter(), &head.text, Flush::Stays);
        for choice in Ends::choices() {
            if let Some(replacements) = self.rewrite.apply(&head.text, &spots(choice), &indent) {
                edit.offer(replacements, ends.iter().flatten().all(|ends| ends.is_as_seen(choice)));
            }
            if choice == [0, 0] {
                edit.offer_words_alone();
            }
        }
        edit.if_possible()
    }

    /// The ends of each filled line of the quote that can be followed.
    fn ends_of_lines<'t>(
        &self,
        copy: &'t ParsedText,
        head: &'t ParsedText,
        head_rev: Rev,
    ) -> (Vec<Option<Ends>>, Margins<'t>) {
        let (old, new) = (&copy.text, &head.text);
        let follow = |offset, edge| {
            Some(self.follower.trace(self.rev, head_rev, Point::at(old, offset), edge)?.point.offset(new))
        };
        let (mut at, mut margins) = (self.then.start + usize::from(self.rewrite.opens), Vec::new());
        let ends = self.rewrite.old.iter().map(|&text| {
            let (from, line) = (at, old.line_at(at));
            at += text.len() + 1;
            if is_blank(text) {
                return None;
            }
            let then = from + indentation(text).len()..from + text.trim_end_matches(BLANKS).len();
            let (start, end) = (follow(then.start, Edge::Start)?, follow(then.end, Edge::End)?);
            // The two cross if the line was only punctuation, and that is gone.
            let now = start.min(end)..end;
            let ends =
                Ends::new(copy, head, &(if from == old.offset(line) { from } else { then.start }..then.end), &now);
            if ends.spot([0, 0]).starts_line(new) && is_blank(&old.body()[old.offset(line)..from]) {
                margins.push((indentation(old.line(line)), indentation(new.line(new.line_at(now.start)))));
            }
            Some(ends)
        });
        (ends.collect(), margins)
    }

    /// Whether a quote that still matches exactly cannot simply be replaced, because the new text was written for
    /// the layout that the agent saw.
    fn minds_layout(&self, head: &Lines, spots: &[Option<TokenRange>], margins: &Margins, is_told: bool) -> bool {
        let Rewrite { old, new, .. } = self.rewrite;
        let has_comment = || new.last().is_some_and(|line| line.contains("//") || line.contains('#'));
        let last = spots.iter().flatten().next_back();
        let would_swallow = last.is_some_and(|spot| spot.closes && !spot.ends_line(head)) && has_comment();
        let is_outdated = |&(then, now): &(&str, &str)| {
            let mut written = old.iter().chain(new.iter().skip(1)).map(|line| indentation(line));
            then != now && (!is_told || written.any(|margin| margin == then && !then.is_empty()))
        };
        would_swallow || (new.len() > 1 && margins.iter().any(is_outdated))
    }
}
