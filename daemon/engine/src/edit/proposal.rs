//! What a harness's own editor is asked to do, and what it would make of a text.
//!
//! Such an editor knows nothing of what the agent saw, so neither does this.

use std::ops::Range;

use super::find::{self, Starts};
use super::{Address, Item};
use crate::align::{Hunk, align_quote, compose};
use crate::text::with_lf;
use crate::{Lines, Span, patch};

/// A replacement of every match that adds more than this is not worked out.
const MAX_ADDED_BYTES: usize = 64 << 20;

/// A change to one file that another tool is about to make.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Proposal {
    /// Replacements of [text](Address::Text), each in the result of the one before.
    Edits(Vec<Item>),
    /// The hunks of a patch, each at the first place below the one before.
    Patch(Vec<patch::Hunk>),
    /// A new text for all of it.
    Write(String),
    /// Its removal.
    Delete,
}

/// The result of a [`Proposal`].
pub(super) struct Foreseen {
    pub lines: Lines,
    pub hunks: Vec<Hunk>,
    /// The bytes of the old text that its quotes match.
    pub matches: Vec<Range<usize>>,
}

/// Bytes of a text, and what takes their place.
type Substitution = (Range<usize>, String);

impl Proposal {
    /// The text that it would leave, unless the tool would fail or have to guess.
    pub fn result(&self, old: &Lines) -> Option<String> {
        self.foresee(old).map(|foreseen| foreseen.lines.body().to_owned())
    }

    /// Whether it replaces a file without quoting it.
    pub fn is_whole(&self) -> bool {
        matches!(self, Self::Write(_) | Self::Delete)
    }

    /// The texts by which it finds its places.
    pub(super) fn quotes(&self) -> Vec<String> {
        let quote = |edit: &Item| match &edit.address {
            Address::Text { old, .. } => with_lf(old).into_owned(),
            _ => String::new(),
        };
        let mut quotes: Vec<String> = match self {
            Self::Edits(edits) => edits.iter().map(quote).collect(),
            Self::Patch(hunks) => hunks.iter().map(|hunk| hunk.old.clone()).collect(),
            Self::Write(_) | Self::Delete => Vec::new(),
        };
        quotes.retain(|quote| !quote.is_empty());
        quotes
    }

    pub(super) fn foresee(&self, old: &Lines) -> Option<Foreseen> {
        match self {
            Self::Delete => Some(rewritten(old, "")),
            Self::Write(content) => Some(rewritten(old, content.strip_prefix('\u{feff}').unwrap_or(content))),
            Self::Patch(hunks) => substitute(old, patch_places(old, hunks)?),
            Self::Edits(edits) => {
                let (first, rest) = edits.split_first()?;
                let mut foreseen = substitute(old, edit_places(old, first)?)?;
                for edit in rest {
                    let next = substitute(&foreseen.lines, edit_places(&foreseen.lines, edit)?)?;
                    foreseen.matches.extend(edit_places(old, edit).into_iter().flatten().map(|(bytes, _)| bytes));
                    (foreseen.lines, foreseen.hunks) = (next.lines, compose(&foreseen.hunks, &next.hunks));
                }
                Some(foreseen)
            }
        }
    }
}

fn rewritten(old: &Lines, content: &str) -> Foreseen {
    let lines = Lines::from_body(with_lf(content).into_owned());
    Foreseen { hunks: differences(old, old.span(), &lines, lines.span()), lines, matches: Vec::new() }
}

fn edit_places(lines: &Lines, edit: &Item) -> Option<Vec<Substitution>> {
    let Address::Text { old, all } = &edit.address else { return None };
    let new = with_lf(&edit.new);
    // This is how the editors create a file.
    if old.is_empty() {
        return lines.is_empty().then(|| vec![(0..0, new.into_owned())]);
    }
    let found = find::exactly(lines, &with_lf(old), Starts::Apart);
    let is_clear = found.len() == 1 || (*all && !found.is_empty() && found.len() * new.len() <= MAX_ADDED_BYTES);
    is_clear.then(|| found.into_iter().map(|bytes| (bytes, new.to_string())).collect())
}

fn patch_places(lines: &Lines, hunks: &[patch::Hunk]) -> Option<Vec<Substitution>> {
    let (mut places, mut from) = (Vec::new(), 0);
    for hunk in hunks {
        for heading in &hunk.place.anchors {
            from = seek(lines, &[heading], from)? + 1;
        }
        let wanted: Vec<&str> = hunk.old.lines().collect();
        let start = match wanted.len() {
            0 => lines.len(),
            count if hunk.place.at_end => seek(lines, &wanted, lines.len().checked_sub(count)?)?,
            _ => seek(lines, &wanted, from)?,
        };
        places.push((lines.bytes_of(Span::sized(start, wanted.len())), hunk.new.clone()));
        if !wanted.is_empty() {
            from = start + wanted.len();
        }
    }
    places.sort_by_key(|(bytes, _)| bytes.start);
    Some(places)
}

/// The first line from `from` on at which the wanted ones stand: exactly, or else apart from the space at their ends.
fn seek(lines: &Lines, wanted: &[&str], from: usize) -> Option<usize> {
    let last = lines.len().checked_sub(wanted.len())?;
    let trims: [fn(&str) -> &str; 3] = [|line| line, str::trim_end, str::trim];
    trims.into_iter().find_map(|trim| {
        (from..=last).find(|&start| wanted.iter().zip(start..).all(|(line, n)| trim(line) == trim(lines.line(n))))
    })
}

/// Makes substitutions that are in order, unless they overlap.
fn substitute(old: &Lines, substitutions: Vec<Substitution>) -> Option<Foreseen> {
    let (mut body, mut at, mut placed) = (String::new(), 0, Vec::new());
    for (bytes, text) in &substitutions {
        body.push_str(old.body().get(at..bytes.start)?);
        placed.push(body.len()..body.len() + text.len());
        body.push_str(text);
        at = bytes.end;
    }
    body.push_str(&old.body()[at..]);
    let new = Lines::from_body(body);

    // Each region takes in the line that goes on after it, which is the same line in both texts.
    let region = |lines: &Lines, bytes: &Range<usize>| {
        Span::new(lines.line_at(bytes.start), lines.line_at(bytes.end) + 1).clamp_to(lines.span())
    };
    let mut regions: Vec<(Span, Span)> = Vec::new();
    for ((before, _), after) in substitutions.iter().zip(&placed) {
        let (before, after) = (region(old, before), region(&new, after));
        match regions.last_mut().filter(|last| before.start < last.0.end || after.start < last.1.end) {
            Some(last) => *last = (last.0.hull(before), last.1.hull(after)),
            None => regions.push((before, after)),
        }
    }
    let hunks = regions.into_iter().flat_map(|(before, after)| differences(old, before, &new, after)).collect();
    Some(Foreseen { lines: new, hunks, matches: substitutions.into_iter().map(|(bytes, _)| bytes).collect() })
}

/// The hunks between some lines of one text and some of another.
fn differences(old: &Lines, before: Span, new: &Lines, after: Span) -> Vec<Hunk> {
    let (old, new): (Vec<&str>, Vec<&str>) =
        (before.range().map(|n| old.line(n)).collect(), after.range().map(|n| new.line(n)).collect());
    let place = |hunk: Hunk| Hunk {
        old: hunk.old.shifted(before.start as isize),
        new: hunk.new.shifted(after.start as isize),
        ..hunk
    };
    align_quote(&old, &new).into_iter().map(place).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(3000))]

        #[test]
        fn the_hunks_of_edits_lead_to_their_result(
            body in "[ab\n]{0,14}",
            edits in prop::collection::vec(("[ab\n]{0,3}", "[bc\n]{0,4}", any::<bool>()), 1..3),
        ) {
            let item = |(old, new, all)| Item { index: 0, address: Address::Text { old, all }, new };
            let old = Lines::from_body(body);
            if let Some(foreseen) = Proposal::Edits(edits.into_iter().map(item).collect()).foresee(&old) {
                let (mut rebuilt, mut at) = (String::new(), 0);
                for hunk in &foreseen.hunks {
                    rebuilt.push_str(old.slice(Span::new(at, hunk.old.start)));
                    prop_assert_eq!(rebuilt.len(), foreseen.lines.offset(hunk.new.start));
                    rebuilt.push_str(foreseen.lines.slice(hunk.new));
                    at = hunk.old.end;
                }
                rebuilt.push_str(old.slice(Span::new(at, old.len())));
                prop_assert_eq!(rebuilt, foreseen.lines.body());
            }
        }
    }
}
