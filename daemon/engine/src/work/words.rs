//! Whether what an agent wrote can still be read in lines that somebody rewrote. That decides only whether it is alarmed.

use foldhash::HashSet;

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

/// Whether a passage has all the words and operators of a line, and not just in a comment.
pub(super) fn holds_words(passage: &str, line: &str, is_prose: bool) -> bool {
    if passage.is_empty() || passage.len() > MAX_BYTES {
        return false;
    }
    let is_comment = |line: &str| !is_prose && COMMENTS.iter().any(|start| line.trim_start().starts_with(start));
    let parts = |text: &str| -> Vec<String> {
        let operators = text.matches(|c| !is_prose && OPERATORS.contains(c));
        let plain = words(text).map(|word| word.trim_matches('_')).chain(operators);
        plain.map(str::to_lowercase).collect()
    };
    let there: HashSet<String> =
        passage.lines().filter(|other| is_comment(line) || !is_comment(other)).flat_map(parts).collect();
    parts(line).iter().all(|part| there.contains(part))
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
            assert_eq!(holds_words(passage, line, is_prose), expected, "{line:?} in {passage:?}");
        }
    }
}
