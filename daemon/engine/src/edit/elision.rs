//! Quotes in which a line `// ...` stands for a middle that the agent has seen.

use std::ops::Range;

use super::find::{self, Starts};
use super::{Located, Locator, Replacement};
use crate::refusal::Cause;
use crate::text::is_blank;
use crate::{Lines, Span};

/// The text between the marker lines. All but the last part end with a newline.
fn parts(text: &str) -> Vec<&str> {
    let (mut parts, mut start, mut at) = (Vec::new(), 0, 0);
    for line in text.split_inclusive('\n') {
        let comment = line.trim().strip_prefix("//").or_else(|| line.trim().strip_prefix('#')).map(str::trim_start);
        // `// ... existing code ...` is a marker, and `// ...and so on` is a comment.
        if comment.is_some_and(|words| words.starts_with("...") && words.ends_with("...")) {
            parts.push(&text[start..at]);
            start = at + line.len();
        }
        at += line.len();
    }
    parts.push(&text[start..]);
    parts
}

/// Where the parts stand, if there is just one way to find them in order.
fn chain(lines: &Lines, parts: &[&str]) -> Option<Vec<Range<usize>>> {
    let starts = |n| if n == 0 { Starts::Anywhere } else { Starts::AtLine };
    let found: Vec<_> = parts.iter().enumerate().map(|(n, part)| find::exactly(lines, part, starts(n))).collect();
    let (mut from, mut until) = (0, usize::MAX);
    let earliest =
        found.iter().map(|places| places.iter().find(|at| at.start >= from).inspect(|at| from = at.end).cloned());
    let earliest: Vec<Range<usize>> = earliest.collect::<Option<_>>()?;
    let mut latest =
        found.iter().rev().map(|places| places.iter().rfind(|at| at.end <= until).inspect(|at| until = at.start));
    earliest.iter().rev().all(|early| latest.next().flatten() == Some(early)).then_some(earliest)
}

impl Locator<'_> {
    pub(super) fn elided(&self, old: &str, new: &str, address: u64) -> Located<Option<Vec<Replacement>>> {
        let (quoted, written) = (parts(old), parts(new));
        let is_prose = self.history.language().is_prose();
        if is_prose || quoted.len() < 2 || quoted.iter().any(|part| part.lines().all(is_blank)) {
            return Ok(None);
        }
        let extent = |places: &[Range<usize>]| places[0].start..places[places.len() - 1].end;
        let find = |lines: &Lines| chain(lines, &quoted).map(|places| extent(&places)).into_iter().collect();
        let places = chain(self.head, &quoted);
        let whole = places.as_deref().map(extent);
        self.check_recovery(old, whole.as_slice(), find)?;
        let (Some(places), Some(whole)) = (places, whole) else { return Ok(None) };
        for two in places.windows(2) {
            self.check_range(Span::new(self.head.line_at(two[0].end), self.head.line_at(two[1].start)), &[], address)?;
        }
        match written.len() {
            1 => Ok(Some(vec![Replacement::new(whole, new)])),
            n if n == quoted.len() => {
                Ok(Some(places.into_iter().zip(written).map(|(at, text)| Replacement::new(at, text)).collect()))
            }
            _ => Err(Cause::UnevenElision.into()),
        }
    }
}
