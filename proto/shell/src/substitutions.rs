//! What a `sed` script that only substitutes within lines can make of a file.

use std::collections::HashSet;

/// For each `s` command of a script, a text that every line which it changes then holds.
#[derive(Clone, Debug, Default)]
pub struct Substitutions(Vec<String>);

impl Substitutions {
    /// Nothing if the script does anything else, or may split a line.
    pub fn parse(script: &str) -> Option<Self> {
        let (mut rest, mut marks) = (script, Vec::new());
        while !rest.is_empty() {
            let mut after =
                rest.trim_start_matches(|c: char| c.is_ascii_digit() || ",$ ".contains(c)).strip_prefix('s')?.chars();
            let delimiter = after.next()?;
            let (_pattern, after) = until(after.as_str(), delimiter)?;
            let (replacement, after) = until(after, delimiter)?;
            let (flags, after) = after.split_once([';', '\n']).unwrap_or((after, ""));
            let pieces: Vec<&str> = replacement.split('\\').collect();
            // After a backslash, a letter may stand for a newline or a change of case.
            let is_plain =
                !replacement.contains('\n') && !pieces[1..].iter().any(|it| it.starts_with(char::is_alphabetic));
            if !is_plain || !flags.chars().all(|flag| flag.is_ascii_digit() || "gIi ".contains(flag)) {
                return None;
            }
            let literal =
                pieces.iter().flat_map(|piece| piece.trim_start_matches(|c: char| c.is_ascii_digit()).split('&'));
            marks.push(literal.max_by_key(|piece| piece.len())?.to_owned());
            rest = after.trim_start();
        }
        Some(Self(marks))
    }

    /// Whether one text can have become the other.
    pub fn can_make(&self, before: &[u8], after: &[u8]) -> bool {
        let [before, after] = [before, after].map(String::from_utf8_lossy);
        let known: HashSet<&str> = before.lines().collect();
        before.split('\n').count() == after.split('\n').count()
            && after.lines().all(|line| known.contains(line) || self.0.iter().any(|mark| line.contains(mark)))
    }
}

/// The text before the first delimiter that no backslash quotes, and the text after it.
fn until(text: &str, delimiter: char) -> Option<(&str, &str)> {
    let (at, _) = crate::words::active(text).find(|(_, c)| *c == delimiter)?;
    Some((&text[..at], &text[at + delimiter.len_utf8()..]))
}
