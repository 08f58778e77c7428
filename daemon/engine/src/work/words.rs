//! Whether what was written can still be read in lines that somebody rewrote.

use std::cell::OnceCell;

use foldhash::{HashMap, HashSet};

use crate::Text;

/// Signs that change what code does. Quotes, brackets, commas and semicolons are what people and tools move.
const OPERATORS: &str = "+-*/<>=!&|%^";
/// What starts a line that has been commented out.
const COMMENTS: [&str; 5] = ["//", "/*", "#", "-- ", "<!--"];
/// A longer passage is no rewording of one line.
const MAX_BYTES: usize = 64 << 10;

/// The words and numbers of a text.
pub(super) fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

/// The words and operators of some lines.
pub(super) struct Passage<'a> {
    text: &'a str,
    is_prose: bool,
    /// Each with whether it stands outside a comment somewhere. Most passages are never asked about.
    parts: OnceCell<HashMap<String, bool>>,
}

impl<'a> Passage<'a> {
    pub fn new(text: &'a str, is_prose: bool) -> Self {
        Self { text, is_prose, parts: OnceCell::new() }
    }

    /// Whether it has all those of a line, and not just in a comment.
    pub fn holds(&self, line: &str) -> bool {
        if self.text.is_empty() || self.text.len() > MAX_BYTES {
            return false;
        }
        let there = self.parts.get_or_init(|| {
            let mut there = HashMap::<String, bool>::default();
            for line in self.text.lines() {
                self.parts_of(line).for_each(|part| *there.entry(part).or_default() |= !self.is_comment(line));
            }
            there
        });
        self.parts_of(line).all(|part| there.get(&part).is_some_and(|&is_code| is_code || self.is_comment(line)))
    }

    fn is_comment(&self, line: &str) -> bool {
        !self.is_prose && COMMENTS.iter().any(|start| line.trim_start().starts_with(start))
    }

    fn parts_of(&self, line: &str) -> impl Iterator<Item = String> {
        let operators = line.matches(|c| !self.is_prose && OPERATORS.contains(c));
        words(line).map(|word| word.trim_matches('_')).chain(operators).map(str::to_lowercase)
    }
}

/// Whether a text has at least half of those among some lines that have words.
pub(super) fn has_half_of<'a>(text: &Text, lines: impl Iterator<Item = &'a str>) -> bool {
    let known: HashSet<&str> = text.iter().collect();
    let (kept, gone): (Vec<_>, Vec<_>) =
        lines.filter(|line| words(line).next().is_some()).partition(|line| known.contains(line));
    !kept.is_empty() && kept.len() >= gone.len()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_stand_through_restyling_and_not_through_a_change_of_meaning() {
        let cases = [
            (false, "<a B='x'/>", "<a\n  b=\"x\"\n/>", true),
            (true, "* some *stress*", "- some _stress_", true),
            (false, "from a import y", "from a import x, y", true),
            (false, "x = a + 1", "x = a - 1", false),
            (false, "f = 1000", "f = 100", false),
            (false, "pay(card);", "// pay(card);", false),
        ];
        for (is_prose, line, passage, expected) in cases {
            assert_eq!(Passage::new(passage, is_prose).holds(line), expected, "{line:?} in {passage:?}");
        }
    }
}
