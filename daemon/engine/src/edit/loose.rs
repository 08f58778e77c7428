//! Edits to text that is laid out otherwise than the agent quoted it. They replace only the tokens that they change.

use std::ops::Range;

use super::Replacement;
use super::indent::Reindent;
use crate::align::align_quote;
use crate::text::{BLANKS, indentation, is_blank};
use crate::{Lines, Span};

/// Where some of the agent's lines stand in the head, from their first token to their last.
#[derive(Clone, Debug)]
pub(super) struct TokenRange {
    pub bytes: Range<usize>,
    /// For the agent, it began a line, and the new text brings its own indentation.
    pub opens: bool,
    /// For the agent, it ended a line.
    pub closes: bool,
    /// What the agent's copy has at its start and at its end, and the head lacks.
    pub missing: [Missing; 2],
}

/// Optional punctuation to put back on each side of a place.
#[derive(Clone, Debug, Default)]
pub(super) struct Missing {
    pub before: String,
    pub after: String,
}

impl TokenRange {
    pub fn new(bytes: Range<usize>, opens: bool, closes: bool) -> Self {
        Self { bytes, opens, closes, missing: Default::default() }
    }

    /// From its start to the end of a later spot.
    fn through(&self, last: &Self) -> Self {
        let missing = [self.missing[0].clone(), last.missing[1].clone()];
        Self { missing, ..Self::new(self.bytes.start..last.bytes.end.max(self.bytes.start), self.opens, last.closes) }
    }

    /// The place at one of its ends, for whole lines to go in.
    fn edge(at: usize, missing: &Missing) -> Self {
        Self { missing: [missing.clone(), missing.clone()], ..Self::new(at..at, true, true) }
    }

    fn before<'a>(&self, head: &'a Lines) -> &'a str {
        &head.body()[head.offset(head.line_at(self.bytes.start))..self.bytes.start]
    }

    fn after<'a>(&self, head: &'a Lines) -> &'a str {
        &head.body()[self.bytes.end..head.offset(head.line_at(self.bytes.end) + 1) - 1]
    }

    pub fn starts_line(&self, head: &Lines) -> bool {
        is_blank(self.before(head))
    }

    pub fn ends_line(&self, head: &Lines) -> bool {
        is_blank(self.after(head))
    }

    /// Lines that were joined into a longer one are split out of it again.
    pub fn replace(&self, head: &Lines, lines: &[&str], indent: &Reindent) -> Replacement {
        let (before, after, end) = (self.before(head), self.after(head), self.bytes.end);
        let (lead, trail) = (&self.missing[0].before, &self.missing[1].after);
        let (mut bytes, mut text) = (self.bytes.clone(), lead.clone());
        let (leads, ends) = (is_blank(before), is_blank(after));
        if lines.is_empty() {
            let whole = head.bytes_of(Span::new(head.line_at(bytes.start), head.line_at(end) + 1));
            let spaced = if ends { before.len() - before.trim_end_matches(BLANKS).len() } else { 0 };
            let rest = bytes.start - spaced..end + indentation(after).len();
            return Replacement::new(if leads && ends && trail.is_empty() { whole } else { rest }, text + trail);
        }
        if self.opens {
            bytes.start -= before.len() - before.trim_end_matches(BLANKS).len();
        }
        if self.opens && !leads {
            text.push('\n');
        }
        for (n, line) in lines.iter().enumerate() {
            match n {
                0 if !self.opens => text.push_str(line.trim_start_matches(BLANKS)),
                0 => text.push_str(&indent.apply(line)),
                _ => text.extend(["\n", &indent.apply(line)]),
            }
        }
        if !self.closes {
            text.truncate(text.trim_end_matches(BLANKS).len());
        } else {
            bytes.end += indentation(after).len();
        }
        let splits = [self.opens && !leads, self.closes && !(ends && trail.is_empty())];
        if splits[1] {
            text.extend(["\n", indentation(head.line(head.line_at(end)))]);
        }
        text.push_str(trail);
        Replacement { splits, ..Replacement::new(bytes, text) }
    }

    pub fn insert_after(&self, head: &Lines, lines: &[&str], indent: &Reindent) -> Replacement {
        if (self.ends_line(head) && self.missing[1].before.is_empty()) || lines.is_empty() {
            return insertion(head.offset(head.line_at(self.bytes.end) + 1), lines, indent);
        }
        Self { closes: self.closes, ..Self::edge(self.bytes.end, &self.missing[1]) }.replace(head, lines, indent)
    }

    fn insert_before(&self, head: &Lines, lines: &[&str], indent: &Reindent) -> Replacement {
        let start = self.bytes.start;
        if self.opens && self.starts_line(head) {
            return insertion(head.offset(head.line_at(start)), lines, indent);
        }
        Self { opens: self.opens, ..Self::edge(start, &self.missing[0]) }.replace(head, lines, indent)
    }
}

fn insertion(at: usize, lines: &[&str], indent: &Reindent) -> Replacement {
    Replacement::new(at..at, lines.iter().map(|line| indent.apply(line).into_owned() + "\n").collect::<String>())
}

/// Lets neighbours that are split out of one line share the space and the line break between them.
pub(super) fn share_breaks(head: &Lines, ordered: &mut [Replacement]) {
    for n in 1..ordered.len() {
        let [left, right] = &mut ordered[n - 1..=n] else { continue };
        let between = head.body().get(right.bytes.start..left.bytes.end).filter(|_| left.splits[1] && right.splits[0]);
        if between.is_some_and(is_blank) && left.bytes.end <= right.bytes.end {
            right.bytes.start = left.bytes.end;
            // Each would put back the punctuation of the other, which the other has replaced.
            if let (Some((kept, _)), Some((_, next))) = (left.text.rsplit_once('\n'), right.text.split_once('\n')) {
                (left.text, right.text) = (format!("{kept}\n"), next.to_owned());
            }
        }
    }
}

/// A quote and its replacement as lines, without the newlines at either end that only anchor them.
pub(super) struct Rewrite<'a> {
    pub old: Vec<&'a str>,
    pub new: Vec<&'a str>,
    /// The quote began with a newline.
    pub opens: bool,
}

impl<'a> Rewrite<'a> {
    pub fn new(old: &'a str, new: &'a str) -> Self {
        let (opens, closes) = (old.starts_with('\n'), old.ends_with('\n'));
        let bare = |text: &'a str| {
            let text = text.strip_prefix('\n').filter(|_| opens).unwrap_or(text);
            text.strip_suffix('\n').filter(|_| closes).unwrap_or(text).split('\n').collect()
        };
        let deletes = new.is_empty() && (opens || closes) || new == "\n" && opens && closes;
        Self { old: bare(old), new: if deletes { Vec::new() } else { bare(new) }, opens }
    }

    /// `spots` has the place of each old line that is not blank and could be found. It gives nothing if the change
    /// touches one that could not.
    pub fn apply(&self, head: &Lines, spots: &[Option<TokenRange>], indent: &Reindent) -> Option<Vec<Replacement>> {
        let filled = |span: Span| span.range().filter(|&n| !is_blank(self.old[n]));
        let blanks = |lines: &mut dyn Iterator<Item = usize>, most| {
            lines.take(most).take_while(|&n| is_blank(head.line(n))).count()
        };
        let hunks = align_quote(&self.old, &self.new).into_iter().map(|hunk| {
            let lines = &self.new[hunk.new.range()];
            let (mut one, leading, trailing) = match (filled(hunk.old).next(), filled(hunk.old).next_back()) {
                (Some(first), Some(last)) => {
                    let spot = spots[first].as_ref()?.through(spots[last].as_ref()?);
                    (spot.replace(head, lines, indent), first - hunk.old.start, hunk.old.end - last - 1)
                }
                _ => match filled(Span::new(0, hunk.old.start)).next_back() {
                    Some(previous) => {
                        let mut one = spots[previous].as_ref()?.insert_after(head, lines, indent);
                        // It goes below the blank lines that the quote keeps.
                        let line = head.line_at(one.bytes.end);
                        if one.bytes == head.bytes_of(Span::sized(line, 0)) {
                            let kept = blanks(&mut (line..head.len()), hunk.old.start - previous - 1);
                            one.bytes = head.bytes_of(Span::sized(line + kept, 0));
                        }
                        (one, 0, hunk.old.len())
                    }
                    None => {
                        let next = filled(Span::new(hunk.old.end, self.old.len())).next()?;
                        (spots[next].as_ref()?.insert_before(head, lines, indent), hunk.old.len(), 0)
                    }
                },
            };
            // The blank lines that the agent replaced go too, as far as the file has them.
            let (first, last) = (head.line_at(one.bytes.start), head.line_at(one.bytes.end));
            if one.bytes.start == head.offset(first) {
                one.bytes.start = head.offset(first - blanks(&mut (0..first).rev(), leading));
            }
            if one.bytes.end == head.offset(last) {
                one.bytes.end = head.offset(last + blanks(&mut (last..head.len()), trailing));
            } else if one.bytes.end + 1 == head.offset(last + 1) {
                one.bytes.end = head.offset(last + 1 + blanks(&mut (last + 1..head.len()), trailing)) - 1;
            }
            Some(one)
        });
        hunks.collect()
    }
}
