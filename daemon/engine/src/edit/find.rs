//! Finding a quote in some lines.

use std::ops::Range;

use memchr::memmem;

use crate::Lines;
use crate::text::{is_blank, is_word};

/// A search for every match, overlapping ones too, stops after about this many bytes of them.
const MAX_MATCHED_BYTES: usize = 16 << 20;

/// The same for matches that differ in spacing, which cost more.
const MAX_RESPACED_BYTES: usize = 256 << 10;
/// The most places that one edit may change.
pub(super) const MAX_MATCHES: usize = 1_000_000;

/// Where a match may start.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Starts {
    /// Anywhere, even inside another match.
    Anywhere,
    /// After the end of the match before.
    Apart,
    /// At the start of a line.
    AtLine,
}

/// The places that hold exactly `quote`, which must not be empty.
pub(super) fn exactly(lines: &Lines, quote: &str, starts: Starts) -> Vec<Range<usize>> {
    let body = lines.body().as_bytes();
    let found = places(body, quote.as_bytes(), starts == Starts::Apart);
    let found = found.filter(|&at| starts != Starts::AtLine || at == 0 || body[at - 1] == b'\n');
    found.map(|at| at..at + quote.len()).collect()
}

fn places<'a>(haystack: &'a [u8], needle: &'a [u8], apart: bool) -> impl Iterator<Item = usize> + 'a {
    let (finder, mut from) = (memmem::Finder::new(needle), 0);
    let found = std::iter::from_fn(move || {
        let at = from + finder.find(haystack.get(from..)?)?;
        from = at + if apart { needle.len() } else { 1 };
        Some(at)
    });
    found.take(if apart { MAX_MATCHES + 1 } else { most_overlapping(needle) })
}

fn most_overlapping(needle: &[u8]) -> usize {
    (MAX_MATCHED_BYTES / needle.len().max(64)).max(2)
}

/// Whether a search for every match of a quote comes to the end of the lines.
pub(super) fn finds_all(lines: &Lines, quote: &str) -> bool {
    places(lines.body().as_bytes(), quote.as_bytes(), false).count() < most_overlapping(quote.as_bytes())
}

/// Calls `keep` with the place and value of each byte that is left without spacing. One space stays between two words.
fn squeeze(line: &str, mut keep: impl FnMut(usize, u8)) {
    let (mut last, mut spaced) = (b' ', false);
    for (at, byte) in line.bytes().enumerate() {
        if matches!(byte, b' ' | b'\t') {
            spaced = true;
            continue;
        }
        if spaced && is_word(last) && is_word(byte) {
            keep(at - 1, b' ');
        }
        keep(at, byte);
        (last, spaced) = (byte, false);
    }
}

/// The lines that are not blank, without spacing: their text, and each one's number and offset in it.
fn squeezed<'a>(lines: impl Iterator<Item = &'a str>, capacity: usize) -> (Vec<u8>, Vec<(usize, usize)>) {
    let (mut text, mut rows) = (Vec::with_capacity(capacity), Vec::new());
    for (number, line) in lines.enumerate().filter(|(_, line)| !is_blank(line)) {
        rows.push((number, text.len()));
        squeeze(line, |_, byte| text.push(byte));
        text.push(b'\n');
    }
    (text, rows)
}

/// The places that differ from `quote` only in spaces, tabs and blank lines. Each runs from its first character that
/// is none of those to its last.
pub(super) fn apart_from_spacing(lines: &Lines, quote: &str, starts: Starts) -> Vec<Range<usize>> {
    let (mut needle, _) = squeezed(quote.split('\n'), quote.len());
    needle.pop();
    if needle.is_empty() || !lines.has_words_of(quote) {
        return Vec::new();
    }
    let (haystack, rows) = squeezed(lines.iter(), lines.body().len());
    let original = |at: usize| {
        let (number, start) = rows[rows.partition_point(|&(_, start)| start <= at) - 1];
        let (mut left, mut column) = (at - start + 1, 0);
        squeeze(lines.line(number), |at, _| {
            column = if left > 0 { at } else { column };
            left = left.saturating_sub(1);
        });
        lines.offset(number) + column
    };
    let bare = quote.trim_matches([' ', '\t']);
    let (opens, closes) = (starts == Starts::AtLine || bare.starts_with('\n'), bare.ends_with('\n'));
    let is_edge = |outside: u8, inside: u8, of_line| {
        if of_line { outside == b'\n' } else { !(is_word(outside) && is_word(inside)) }
    };
    let found = places(&haystack, &needle, false).filter(|&at| {
        let before = at.checked_sub(1).map_or(b'\n', |before| haystack[before]);
        is_edge(before, needle[0], opens) && is_edge(haystack[at + needle.len()], needle[needle.len() - 1], closes)
    });
    // Two are enough to refuse, but a hunk of a patch may be narrowed down by its scope.
    let found = found.map(|at| original(at)..original(at + needle.len() - 1) + 1);
    let enough = (MAX_RESPACED_BYTES / needle.len()).clamp(2, 256);
    found.filter(|bytes| literals(&lines.body()[bytes.clone()]).eq(literals(quote))).take(enough).collect()
}

/// What stands between double quotes on each line, where spacing is content.
fn literals(text: &str) -> impl Iterator<Item = &str> {
    text.lines().filter(|line| line.matches('"').count() % 2 == 0).flat_map(|line| line.split('"').skip(1).step_by(2))
}
