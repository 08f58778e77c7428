//! Whether what an agent wrote still stands in lines that somebody rewrote, whatever their language.

use foldhash::{HashMap, HashSet};

use crate::Span;

/// Signs that change what code does. Quotes, brackets, commas and semicolons are what formatters move.
const OPERATORS: &str = "+-*/<>=!&|%^";
/// What starts a line that has been commented out.
const COMMENTS: [&str; 5] = ["//", "/*", "#", "-- ", "<!--"];

/// How much is known about a file's language.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Style {
    /// Its grammar has the last word on what is formatting.
    Parsed,
    /// Code without a grammar, whose formatter may change the case of words.
    Code,
    /// Text, whose formatter changes its signs too.
    Prose,
}

/// The most lines that are taken apart into words at once.
pub(super) const MAX_LINES: usize = 20_000;
/// How far a formatter spreads one line.
const SPREAD: usize = 8;

/// All of some lines, or of too many those near the longest word of each of the `sought`.
pub(super) fn relevant<'a>(lines: &[&'a str], sought: &[&str]) -> Vec<&'a str> {
    if lines.len() <= MAX_LINES {
        return lines.to_vec();
    }
    let split = |line: &'a str| line.split(|c: char| !c.is_alphanumeric() && c != '_');
    let longest = sought
        .iter()
        .filter_map(|line| line.split(|c: char| !c.is_alphanumeric() && c != '_').max_by_key(|word| word.len()));
    let longest: HashSet<&str> = longest.filter(|word| !word.is_empty()).collect();
    let hits = (0..lines.len()).filter(|&n| split(lines[n]).any(|word| longest.contains(word)));
    let near = Span::merged(hits.map(|n| Span::line(n).widened(SPREAD, lines.len())));
    near.into_iter().flat_map(Span::range).take(MAX_LINES).map(|n| lines[n]).collect()
}

pub(super) fn has_words(line: &str) -> bool {
    line.chars().any(char::is_alphanumeric)
}

impl Style {
    /// The words, numbers and operators of a line.
    pub(super) fn words(self, line: &str) -> Vec<String> {
        let in_word = |c: char| c.is_alphanumeric() || (c == '_' && self != Self::Prose);
        let (mut words, mut rest) = (Vec::new(), line);
        while let Some(first) = rest.chars().next() {
            let number_len = rest.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(rest.len());
            let word_len = rest.find(|c| !in_word(c)).unwrap_or(rest.len());
            let fraction = rest[..number_len].parse::<f64>().ok().filter(|_| number_len > word_len);
            let len = if let Some(fraction) = fraction {
                words.push(fraction.to_string());
                number_len
            } else if word_len > 0 {
                let word = &rest[..word_len];
                words.push(if self == Self::Parsed { word.to_owned() } else { word.to_lowercase() });
                word_len
            } else {
                // A slash may only close an empty tag.
                if self != Self::Prose && OPERATORS.contains(first) && !rest.starts_with("/>") {
                    words.push(first.to_string());
                }
                first.len_utf8()
            };
            rest = &rest[len..];
        }
        words
    }

    fn is_comment(self, line: &str) -> bool {
        self != Self::Prose && COMMENTS.iter().any(|start| line.trim_start().starts_with(start))
    }
}

/// The words of some neighbouring lines.
pub(super) struct Passage {
    style: Style,
    pub words: Vec<String>,
    /// For each line: where its words end, and whether it is a comment.
    lines: Vec<(usize, bool)>,
    /// Where each word stands.
    places: HashMap<String, Vec<usize>>,
}

impl Passage {
    pub fn new<'a>(lines: impl IntoIterator<Item = &'a str>, style: Style) -> Self {
        let mut passage = Self { style, words: Vec::new(), lines: Vec::new(), places: HashMap::default() };
        for line in lines {
            for word in style.words(line) {
                passage.places.entry(word.clone()).or_default().push(passage.words.len());
                passage.words.push(word);
            }
            passage.lines.push((passage.words.len(), style.is_comment(line)));
        }
        passage
    }

    /// How many words the lines before this one have.
    pub fn words_before(&self, line: usize) -> usize {
        line.checked_sub(1).map_or(0, |before| self.lines[before].0)
    }

    pub fn count(&self, word: &str) -> usize {
        self.places.get(word).map_or(0, Vec::len)
    }

    /// Whether both have each word equally often, as after sorting.
    pub fn is_shuffle_of(&self, other: &Self) -> bool {
        self.words.len() == other.words.len() && self.words.iter().all(|word| self.count(word) == other.count(word))
    }

    /// Whether the words of `line` stand here: in their order if they were wrapped, or in any order in one line.
    pub fn holds(&self, line: &str) -> bool {
        let words = self.style.words(line);
        let Some((offset, rarest)) = words.iter().enumerate().min_by_key(|(_, word)| self.count(word)) else {
            return false;
        };
        let stands_around = |&at: &usize| {
            let number = self.lines.partition_point(|&(end, _)| end <= at);
            let (end, is_comment) = self.lines[number];
            let there = &self.words[self.words_before(number)..end];
            let count = |all: &[String], word| all.iter().filter(|other| *other == word).count();
            let in_order = at.checked_sub(offset).is_some_and(|start| self.words[start..].starts_with(&words));
            let in_one_line = || words.iter().all(|word| count(there, word) >= count(&words, word));
            (!is_comment || self.style.is_comment(line)) && (in_order || in_one_line())
        };
        self.places.get(rarest).is_some_and(|places| places.iter().any(stands_around))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_stand_through_restyling_and_not_through_a_change_of_meaning() {
        let cases = [
            (Style::Code, "<a B='x'/>", "<a\n  b=\"x\"\n/>", true),
            (Style::Code, "top:.50em;color:#FFF", "top: 0.5em;\ncolor: #fff;", true),
            (Style::Prose, "* some *stress*", "- some _stress_", true),
            (Style::Parsed, "from a import y", "from a import x, y", true),
            (Style::Parsed, "x = a + 1", "x = a - 1", false),
            (Style::Parsed, "f = 1000", "f = 100", false),
            (Style::Parsed, "f = 1.5", "f = 1.6", false),
            (Style::Parsed, "Limit = 1", "limit = 1", false),
            (Style::Parsed, "pay(card);", "// pay(card);", false),
            (Style::Parsed, "i += 1", "j += 2\ni = 1", false),
        ];
        for (style, line, passage, expected) in cases {
            assert_eq!(Passage::new(passage.lines(), style).holds(line), expected, "{line:?} in {passage:?}");
        }
    }
}
