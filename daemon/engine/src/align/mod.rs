//! How the lines of one version stand in another, when nobody recorded it.
//!
//! A line is paired only if its place is certain. Whatever is in doubt falls inside a hunk, as if it had changed.
//!
//! With a grammar, [`units`] pairs definitions and statements first, and each pair is aligned by itself. What lies
//! between them, like all of a file without a grammar, is aligned by [`lines`], then by tokens in [`blocks`], and held
//! to the rule of [`landmarks`].

mod aligner;
mod blocks;
mod hunk;
mod landmarks;
mod lcs;
mod lines;
mod reflow;
mod units;

use std::sync::Arc;

use aligner::Aligner;
pub use hunk::Hunk;
use hunk::between;
pub(crate) use hunk::{Fate, Kind, carry, compose, fate, kept_runs, knots, project, touching};
use lcs::Fuel;
pub(crate) use lcs::increasing;
pub(crate) use lines::{share_a_line, words_key};
pub(crate) use reflow::{Edge, ParsedText, Point};

use crate::syntax::{Language, Syntax, key};
use crate::{Lines, Span};

/// The most lines of a version that are aligned at once. Each takes up to about 200 bytes meanwhile.
const MAX_LINES: usize = 400_000;

/// How one version became another.
#[derive(Clone, Debug, Default)]
pub(crate) struct Alignment {
    /// What turns the old lines into the new, in order.
    pub hunks: Vec<Hunk>,
    /// Old lines that stand elsewhere among the new, in the order of the old: [`Kind::Exact`] for the same lines, and
    /// [`Kind::Reformatted`] for the same tokens. In `hunks` they are removed and added like any others.
    pub moves: Vec<Hunk>,
}

impl Alignment {
    /// How many lines it removes and adds.
    pub fn changed_lines(&self) -> usize {
        self.hunks.iter().map(|hunk| hunk.old.len() + hunk.new.len()).sum()
    }
}

/// Aligns two versions, with formatting and moves told apart from other changes.
pub(crate) fn align(old: &Lines, new: &Lines, language: Language) -> Alignment {
    align_with(old, new, language, || [old, new].map(|lines| Arc::new(Syntax::of(lines, language))))
}

/// The same for a caller that may have parsed them already. `parse` is called only if lines cannot settle it.
pub(crate) fn align_with(
    old: &Lines,
    new: &Lines,
    language: Language,
    parse: impl FnOnce() -> [Arc<Syntax>; 2],
) -> Alignment {
    if old.body() == new.body() {
        return Alignment::default();
    }
    if old.len().max(new.len()) > MAX_LINES {
        return align_middle(old, new);
    }
    let mut aligner = Aligner::new(old, new);
    let by_lines = aligner.by_lines();
    if lines::is_plain(old, new, &by_lines) {
        return Alignment { hunks: by_lines, moves: Vec::new() };
    }
    let parsed = (language.reads(old) && language.reads(new)).then(parse);
    match &parsed {
        Some([before, after]) if before.comparable(after) => aligner.by_syntax(before, after),
        _ => aligner.by_landmarks(by_lines),
    }
}

/// Aligns very long versions between the lines that both start and end with. If that is still too much, it all counts
/// as changed.
fn align_middle(old: &Lines, new: &Lines) -> Alignment {
    let same_start = old.iter().zip(new.iter()).take_while(|(a, b)| a == b).count();
    let same_end = old.iter().rev().zip(new.iter().rev()).take_while(|(a, b)| a == b).count();
    // Lines that count at both ends could lie on either side of the change.
    let shorter = old.len().min(new.len());
    let (above, below) = (same_start.min(shorter - same_end), same_end.min(shorter - same_start));
    let middle = Hunk::unsure(Span::new(above, old.len() - below), Span::new(above, new.len() - below));
    if middle.old.len().max(middle.new.len()) > MAX_LINES {
        return Alignment { hunks: vec![middle], moves: Vec::new() };
    }
    let (old, new) = (Lines::assemble(&[(old, middle.old)]), Lines::assemble(&[(new, middle.new)]));
    let mut aligner = Aligner::new(&old, &new);
    let by_lines = aligner.by_lines();
    let mut alignment = aligner.by_landmarks(by_lines);
    for hunk in alignment.hunks.iter_mut().chain(&mut alignment.moves) {
        (hunk.old, hunk.new) = (hunk.old.shifted(above as isize), hunk.new.shifted(above as isize));
    }
    alignment
}

/// The hunks between the lines that an agent quoted and those that it put in their place.
pub(crate) fn align_quote(old: &[&str], new: &[&str]) -> Vec<Hunk> {
    let same_start = old.iter().zip(new).take_while(|(a, b)| a == b).count();
    let (old, new) = (&old[same_start..], &new[same_start..]);
    let same_end = old.iter().rev().zip(new.iter().rev()).take_while(|(a, b)| a == b).count();
    let (old, new) = (&old[..old.len() - same_end], &new[..new.len() - same_end]);
    let mut pairs = Vec::new();
    if old.len() + new.len() > 2 {
        let (a, b): (Vec<u64>, Vec<u64>) = (old.iter().map(key).collect(), new.iter().map(key).collect());
        let certain = lcs::certain_pairs(&a, &b, &mut Fuel::for_size(a.len() + b.len())).into_iter();
        pairs.extend(certain.filter(|&(x, y)| old[x] == new[y]).map(|(x, y)| (same_start + x, same_start + y)));
    }
    let (old, new) = (Span::sized(same_start, old.len()), Span::sized(same_start, new.len()));
    between(Hunk { old, new, kind: Kind::Exact }, &pairs)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn middle(old: &str, new: &str) -> Vec<(Span, Span)> {
        let lines = |text: &str| Lines::from_body(text.chars().flat_map(|c| [c, '\n']).collect());
        align_middle(&lines(old), &lines(new)).hunks.into_iter().map(|hunk| (hunk.old, hunk.new)).collect()
    }

    #[test]
    fn the_middle_of_a_long_file_is_aligned_with_no_guess_at_its_edges() {
        assert_eq!(middle("abcde", "aXcYe"), [(Span::line(1), Span::line(1)), (Span::line(3), Span::line(3))]);
        assert_eq!(middle("abbc", "abbbc"), [(Span::new(1, 3), Span::new(1, 4))]);
    }
}
