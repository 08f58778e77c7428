//! Checking rows that come and go by the text that they make.
//!
//! The marks of an outside step rest on equal lines, and where statements are wrapped anew a line can equal another by
//! chance. So what marks lead to is believed only if it takes a step exactly back, or is what agents wrote.

use std::ops::Range;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::marks::{Changes, Mark, Marks};

/// A row before and after something is done to its weave.
#[derive(Clone, Copy)]
pub(super) struct Turn<'a> {
    pub text: &'a str,
    pub was: bool,
    pub is: bool,
}

/// The runs of rows that come or go, between rows that stay.
pub(super) fn places(turns: &[Turn]) -> Vec<Range<usize>> {
    let (mut places, mut start) = (Vec::new(), 0);
    for run in turns.split(|turn| turn.was && turn.is) {
        places.push(start..start + run.len());
        start += run.len() + 1;
    }
    places.retain(|place| turns[place.clone()].iter().any(|turn| turn.was != turn.is));
    places
}

/// The rows of a place, and the one on each side.
pub(super) fn with_neighbours<'a, T>(rows: &'a [T], place: &Range<usize>) -> &'a [T] {
    &rows[place.start.saturating_sub(1)..rows.len().min(place.end + 1)]
}

/// A digest of one place before and after a step, with the line on each side.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Swap([u8; 8]);

impl Swap {
    pub fn at(turns: &[Turn], place: &Range<usize>) -> Self {
        Self::new(turns, place, [|turn| turn.was, |turn| turn.is])
    }

    /// The swap that is taken back there.
    pub fn undone_at(turns: &[Turn], place: &Range<usize>) -> Self {
        Self::new(turns, place, [|turn| turn.is, |turn| turn.was])
    }

    fn new(turns: &[Turn], place: &Range<usize>, sides: [fn(&&Turn) -> bool; 2]) -> Self {
        let (mut hasher, mut digest) = (blake3::Hasher::new(), [0; 8]);
        for is_on_side in sides {
            for turn in with_neighbours(turns, place).iter().filter(is_on_side) {
                hasher.update(turn.text.as_bytes()).update(b"\n");
            }
            hasher.update(b"\0");
        }
        hasher.finalize_xof().fill(&mut digest);
        Self(digest)
    }
}

/// What comes or goes at a place beyond what agents added and removed there. Formatting leaves nothing over.
#[derive(Default)]
pub(super) struct Surplus {
    names: HashMap<String, isize>,
    open_brackets: isize,
}

impl Surplus {
    /// `is_made` picks the marks of the row that take effect.
    pub fn count(&mut self, turn: Turn, marks: &Marks, changes: &Changes, is_made: impl Fn(&Mark) -> bool) {
        let is_draft = |mark: &Mark| marks.is_draft() && marks.adder() == Some(mark.change);
        let is_written = |mark: &&Mark| changes.is_agents(mark.change) && is_made(mark) && !is_draft(mark);
        let written = marks.added.iter().filter(is_written).count() as isize
            - marks.removals.iter().filter(is_written).count() as isize;
        let times = isize::from(turn.is) - isize::from(turn.was) - written;
        if times == 0 {
            return;
        }
        // Formatters respell numbers and the prefixes of strings, and add or drop brackets only in pairs.
        let is_name = |word: &&str| word.len() > 1 && word.starts_with(char::is_alphabetic);
        for name in turn.text.split(|c: char| !c.is_alphanumeric()).filter(is_name) {
            *self.names.entry(name.to_lowercase()).or_default() += times;
        }
        let count = |brackets: [char; 3]| turn.text.matches(brackets).count() as isize;
        self.open_brackets += times * (count(['(', '[', '{']) - count([')', ']', '}']));
    }

    pub fn is_none(&self) -> bool {
        self.open_brackets == 0 && self.names.values().all(|&times| times == 0)
    }
}
