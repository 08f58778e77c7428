//! How the lines of one version stand in another, when nobody recorded it.
//!
//! A line is paired only if its place is certain. Whatever is in doubt falls inside a hunk, as if it had changed.

mod blocks;
mod hunk;
mod lcs;
mod reflow;

pub use hunk::Hunk;
pub(crate) use hunk::{Fate, Kind, carry, compose, fate, knots, project};
use lcs::{Fuel, Pair};
pub(crate) use reflow::{Edge, Point, Reflow};

use crate::syntax::{Language, key};
use crate::text::is_blank;
use crate::{Lines, Span};

/// How one version became another.
#[derive(Debug, Default)]
pub(crate) struct Alignment {
    /// What turns the old lines into the new, in order.
    pub hunks: Vec<Hunk>,
    /// Old lines that stand elsewhere among the new, in the order of the old: [`Kind::Exact`] for the same lines, and
    /// [`Kind::Reformatted`] for the same tokens. In `hunks` they are removed and added like any others.
    pub moves: Vec<Hunk>,
}

/// Aligns two versions, with formatting told apart from other changes.
pub(crate) fn align(old: &Lines, new: &Lines, language: Language) -> Alignment {
    if old.body() == new.body() {
        return Alignment::default();
    }
    let (a, b): (Vec<u64>, Vec<u64>) = (old.iter().map(key).collect(), new.iter().map(key).collect());
    let mut fuel = Fuel::for_size(a.len() + b.len());
    let (mut hunks, mut by_tokens, mut from) = (Vec::new(), None, (0, 0));
    for (i, j) in anchors(&a, &b, &mut fuel).into_iter().chain([(a.len(), b.len())]) {
        let gap = Hunk { old: Span::new(from.0, i), new: Span::new(from.1, j), kind: Kind::Unsure };
        from = (i + 1, j + 1);
        if old.slice(gap.old) == new.slice(gap.new) {
            continue;
        }
        let (a, b) = (&a[gap.old.range()], &b[gap.new.range()]);
        let pairs = lcs::certain_pairs(a, b, &mut fuel).into_iter();
        let pairs = pairs.map(|(x, y)| (gap.old.start + x, gap.new.start + y));
        let pairs: Vec<Pair> = pairs.filter(|&(x, y)| old.line(x) == new.line(y)).collect();
        let by_lines = between(gap, &pairs);
        if only_adds_or_removes(old, new, gap) || by_lines.iter().all(|hunk| rewrites_one_line(old, new, hunk)) {
            hunks.extend(by_lines);
        } else {
            let blocks = by_tokens.get_or_insert_with(|| blocks::Blocks::new(old, new, language));
            blocks.align(gap, &pairs, &mut fuel, &mut hunks);
        }
    }
    Alignment { hunks, moves: Vec::new() }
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

/// Lines that are unique in both versions and have the same neighbours. A lone `}` can be unique by accident.
fn anchors(a: &[u64], b: &[u64], fuel: &mut Fuel) -> Vec<Pair> {
    let mut unique = lcs::unique_pairs(a, b);
    let before = |keys: &[u64], n: usize| n.checked_sub(1).map(|n| keys[n]);
    unique.retain(|&(i, j)| before(a, i) == before(b, j) && a.get(i + 1) == b.get(j + 1));
    let mut anchors = lcs::increasing(&unique);
    // If lines both went and came, a block may have moved, and keeping another in place may be just as good.
    let mut shifts: Vec<isize> = anchors.iter().map(|&(i, j)| j as isize - i as isize).collect();
    shifts.insert(0, 0);
    shifts.push(b.len() as isize - a.len() as isize);
    if !(shifts.is_sorted() || shifts.iter().rev().is_sorted())
        && let Some(certain) = lcs::agreed(a, b, &mut fuel.part(4))
    {
        anchors.retain(|anchor| certain.binary_search(anchor).is_ok());
    }
    anchors
}

/// What is left of `whole` once the paired lines are taken out.
fn between(whole: Hunk, pairs: &[Pair]) -> Vec<Hunk> {
    let mut from = (whole.old.start, whole.new.start);
    let hunks = pairs.iter().copied().chain([(whole.old.end, whole.new.end)]).map(|(i, j)| {
        let (old, new) = (Span::new(from.0, i), Span::new(from.1, j));
        from = (i + 1, j + 1);
        Hunk { old, new, kind: whole.kind }
    });
    hunks.filter(|hunk| !hunk.old.is_empty() || !hunk.new.is_empty()).collect()
}

/// Pasted lines need not balance, and their brackets would mislead an alignment by tokens.
fn only_adds_or_removes(old: &Lines, new: &Lines, gap: Hunk) -> bool {
    let (mut short, mut long) = (old.slice(gap.old), new.slice(gap.new));
    if gap.old.len() > gap.new.len() {
        (short, long) = (long, short);
    }
    let filled = |text: &str| text.lines().filter(|line| !is_blank(line)).count();
    let mut rest = long.lines();
    short.lines().all(|line| rest.any(|other| other == line)) && filled(short) != filled(long)
}

/// The commonest outside change, which is not worth lexing two files for.
fn rewrites_one_line(old: &Lines, new: &Lines, hunk: &Hunk) -> bool {
    let words = |line: &str| line.bytes().filter(u8::is_ascii_alphanumeric).collect::<Vec<u8>>();
    let (before, after) = (words(old.slice(hunk.old)), words(new.slice(hunk.new)));
    // If one holds the other, words may only have moved to another line.
    let moved = |a: &[u8], b: &[u8]| a.starts_with(b) || a.ends_with(b);
    (hunk.old.len(), hunk.new.len()) == (1, 1) && !moved(&before, &after) && !moved(&after, &before)
}
