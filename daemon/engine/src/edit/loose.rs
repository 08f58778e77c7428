//! Edits to text that is laid out otherwise than the agent quoted it. They replace only the tokens that they change.

use std::ops::Range;

use super::Replacement;
use super::indent::Reindent;
use crate::align::align_quote;
use crate::text::{BLANKS, indentation, is_blank};
use crate::{Lines, Span};

/// Where some of the agent's lines stand in the head, from their first token to their last.
#[derive(Clone, Debug)]
pub(super) struct Spot {
    pub bytes: Range<usize>,
    /// For the agent, it began a line, and the new text brings its own indentation.
    pub opens: bool,
    /// For the agent, it ended a line.
    pub closes: bool,
    /// For the agent, the line before ended with a comma.
    pub after_comma: bool,
}

impl Spot {
    /// For whole lines, of which the first was `line` of `seen`.
    pub fn whole_lines(seen: &Lines, line: usize, bytes: Range<usize>) -> Self {
        let after_comma = line.checked_sub(1).is_some_and(|before| seen.line(before).trim_end().ends_with(','));
        Self { bytes, opens: true, closes: true, after_comma }
    }

    fn before<'a>(&self, head: &'a Lines) -> &'a str {
        &head.body()[head.offset(head.line_at(self.bytes.start))..self.bytes.start]
    }

    /// The rest of the line, and where it starts. A trailing comma belongs to the spot.
    fn after<'a>(&self, head: &'a Lines) -> (&'a str, usize) {
        let rest = &head.body()[self.bytes.end..];
        let trailing =
            rest.strip_prefix(',').is_some_and(|rest| rest.trim_start().starts_with([')', ']', '}', '>', '{']));
        let start = self.bytes.end + usize::from(trailing && self.closes);
        (&head.body()[start..head.offset(head.line_at(self.bytes.end) + 1) - 1], start)
    }

    pub fn starts_line(&self, head: &Lines) -> bool {
        is_blank(self.before(head))
    }

    pub fn ends_line(&self, head: &Lines) -> bool {
        is_blank(self.after(head).0)
    }

    /// Lines that were joined into a longer one are split out of it again.
    pub fn replace(&self, head: &Lines, lines: &[&str], indent: &Reindent) -> Replacement {
        let (before, (after, end)) = (self.before(head), self.after(head));
        let (mut bytes, mut text) = (self.bytes.start..end, String::new());
        let (leads, ends) = (is_blank(before), is_blank(after));
        if lines.is_empty() {
            let whole = head.bytes_of(Span::new(head.line_at(bytes.start), head.line_at(end) + 1));
            let spaced = if ends { before.len() - before.trim_end_matches(BLANKS).len() } else { 0 };
            let rest = bytes.start - spaced..end + indentation(after).len();
            return Replacement::new(if leads && ends { whole } else { rest }, "");
        }
        if self.opens {
            bytes.start -= before.len() - before.trim_end_matches(BLANKS).len();
        }
        if self.opens && !leads {
            // Go needs its trailing comma back once the bracket is on a line of its own.
            let closer = head.body()[self.bytes.start..].starts_with([')', ']', '}']);
            text.push_str(if self.after_comma && closer && !before.trim_end().ends_with(',') { ",\n" } else { "\n" });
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
        if self.closes && !ends {
            text.extend(["\n", indentation(head.line(head.line_at(end)))]);
        }
        Replacement { splits: true, ..Replacement::new(bytes, text) }
    }

    pub fn insert_after(&self, head: &Lines, lines: &[&str], indent: &Reindent) -> Replacement {
        let (after, end) = self.after(head);
        if is_blank(after) || lines.is_empty() {
            return insertion(head.offset(head.line_at(end) + 1), lines, indent);
        }
        Self { bytes: end..end, opens: true, after_comma: true, ..*self }.replace(head, lines, indent)
    }

    fn insert_before(&self, head: &Lines, lines: &[&str], indent: &Reindent) -> Replacement {
        let start = self.bytes.start;
        if self.opens && self.starts_line(head) {
            return insertion(head.offset(head.line_at(start)), lines, indent);
        }
        Self { bytes: start..start, closes: true, ..*self }.replace(head, lines, indent)
    }
}

fn insertion(at: usize, lines: &[&str], indent: &Reindent) -> Replacement {
    Replacement::new(at..at, lines.iter().map(|line| indent.apply(line).into_owned() + "\n").collect::<String>())
}

/// Lets neighbours that are split out of one line share the space and the line break between them.
pub(super) fn share_breaks(head: &Lines, ordered: &mut [Replacement]) {
    for n in 1..ordered.len() {
        let [left, right] = &mut ordered[n - 1..=n] else { continue };
        let between = head.body().get(right.bytes.start..left.bytes.end).filter(|_| left.splits && right.splits);
        if between.is_some_and(is_blank) && left.bytes.end <= right.bytes.end {
            right.bytes.start = left.bytes.end;
            let broken = left.text.trim_end_matches(BLANKS).strip_suffix('\n');
            if let (Some(kept), Some(next)) = (broken, right.text.trim_start_matches(',').strip_prefix('\n')) {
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
    pub fn apply(&self, head: &Lines, spots: &[Option<Spot>], indent: &Reindent) -> Option<Vec<Replacement>> {
        let filled = |span: Span| span.range().filter(|&n| !is_blank(self.old[n]));
        let blanks = |lines: &mut dyn Iterator<Item = usize>, most| {
            lines.take(most).take_while(|&n| is_blank(head.line(n))).count()
        };
        let hunks = align_quote(&self.old, &self.new).into_iter().map(|hunk| {
            let lines = &self.new[hunk.new.range()];
            let (mut one, leading, trailing) = match (filled(hunk.old).next(), filled(hunk.old).next_back()) {
                (Some(first), Some(last)) => {
                    let (start, end) = (spots[first].as_ref()?, spots[last].as_ref()?);
                    let spot = Spot { bytes: start.bytes.start..end.bytes.end, closes: end.closes, ..*start };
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
