//! Aligns whole lines by their text.

use foldhash::HashSet;

use super::hunk::Hunk;
use super::lcs::{self, Fuel, Pair};
use crate::syntax::key;
use crate::text::{is_blank, is_word};
use crate::{Lines, Span};

/// The lines of two versions, each with a key.
pub(super) struct LineKeys<'a> {
    pub old: &'a Lines,
    pub new: &'a Lines,
    /// Lines that are set aside have none.
    keys: [Vec<Option<u64>>; 2],
}

impl<'a> LineKeys<'a> {
    pub fn new(old: &'a Lines, new: &'a Lines) -> Self {
        Self { old, new, keys: [old, new].map(|lines| lines.iter().map(|line| Some(key(line))).collect()) }
    }

    /// Keeps lines that have moved from being paired with any others.
    pub fn set_aside(&mut self, moved: Hunk) {
        self.keys[0][moved.old.range()].fill(None);
        self.keys[1][moved.new.range()].fill(None);
    }

    /// `side` is 0 for the old version and 1 for the new.
    pub fn is_set_aside(&self, side: usize, line: usize) -> bool {
        self.keys[side][line].is_none()
    }

    fn keys_in(&self, region: Hunk) -> [Vec<u64>; 2] {
        [(0, region.old), (1, region.new)]
            .map(|(side, span)| self.keys[side][span.range()].iter().map(|key| key.unwrap_or(side as u64)).collect())
    }

    /// Cuts a region at its anchors, and gives the parts that differ with their certain pairs of lines.
    pub fn gaps(&self, region: Hunk, fuel: &mut Fuel) -> Vec<(Hunk, Vec<Pair>)> {
        let [a, b] = self.keys_in(region);
        let (mut gaps, mut from) = (Vec::new(), (0, 0));
        for (i, j) in anchors(&a, &b, fuel).into_iter().chain([(a.len(), b.len())]) {
            let (a, b) = (&a[from.0..i], &b[from.1..j]);
            let old = Span::sized(region.old.start + from.0, a.len());
            let new = Span::sized(region.new.start + from.1, b.len());
            from = (i + 1, j + 1);
            if a == b && self.old.slice(old) == self.new.slice(new) {
                continue;
            }
            let pairs = lcs::certain_pairs(a, b, fuel).into_iter().map(|(x, y)| (old.start + x, new.start + y));
            let pairs = pairs.filter(|&(x, y)| self.old.line(x) == self.new.line(y)).collect();
            gaps.push((Hunk::unsure(old, new), pairs));
        }
        gaps
    }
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

/// Pasted lines need not balance, and their brackets would mislead an alignment by tokens.
pub(super) fn only_adds_or_removes(old: &Lines, new: &Lines, gap: Hunk) -> bool {
    let (mut short, mut long) = (old.slice(gap.old), new.slice(gap.new));
    if gap.old.len() > gap.new.len() {
        (short, long) = (long, short);
    }
    let filled = |text: &str| text.lines().filter(|line| !is_blank(line)).count();
    let mut rest = long.lines();
    short.lines().all(|line| rest.any(|other| other == line)) && filled(short) != filled(long)
}

/// Whether hunks can be neither formatting nor a move. That holds for most outside changes, which are then not worth
/// parsing two versions for.
pub(super) fn is_plain(old: &Lines, new: &Lines, hunks: &[Hunk]) -> bool {
    let is_real = |hunk: &Hunk| {
        let is_one_line = (hunk.old.len(), hunk.new.len()) == (1, 1);
        if !(is_one_line || hunk.old.is_empty() || hunk.new.is_empty()) {
            return false;
        }
        let (before, after): (Vec<u8>, Vec<u8>) =
            (lasting_characters(old.slice(hunk.old)).collect(), lasting_characters(new.slice(hunk.new)).collect());
        // If one holds the other, words may only have moved to the line of another hunk.
        let holds = |a: &[u8], b: &[u8]| a.starts_with(b) || a.ends_with(b);
        let may_be_wrapped = is_one_line && hunks.len() > 1 && (holds(&before, &after) || holds(&after, &before));
        before != after && !may_be_wrapped
    };
    hunks.iter().all(is_real) && !share_a_line(old, new, hunks)
}

/// Whether the words of a line that the hunks remove are those of a line that they add, as they are after a move.
pub(crate) fn share_a_line(old: &Lines, new: &Lines, hunks: &[Hunk]) -> bool {
    let removed = hunks.iter().flat_map(|hunk| hunk.old.range());
    let removed: HashSet<u64> = removed.filter_map(|line| words_key(old.line(line))).collect();
    let added = hunks.iter().flat_map(|hunk| hunk.new.range());
    !removed.is_empty() && added.filter_map(|line| words_key(new.line(line))).any(|words| removed.contains(&words))
}

/// A key that most restyling of a line leaves alone. A line without words has none.
pub(crate) fn words_key(line: &str) -> Option<u64> {
    let words = line.bytes().filter(|&byte| is_word(byte)).map(|byte| u64::from(byte.to_ascii_lowercase()));
    words.reduce(|so_far, byte| so_far.wrapping_mul(0x0100_0000_01b3) ^ byte)
}

/// The letters and digits that no formatter adds or drops, as they do the zeros of `.50` and the prefix of `u"a"`.
fn lasting_characters(text: &str) -> impl Iterator<Item = u8> {
    text.bytes().map(|byte| byte.to_ascii_lowercase()).filter(|&byte| is_word(byte) && !matches!(byte, b'0' | b'u'))
}
