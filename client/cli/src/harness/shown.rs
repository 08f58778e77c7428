//! The lines that a harness's own tool showed.
//!
//! The daemon compares each of these claims with the disk, so a wrong guess here costs a notice, no more.

use std::path::{Path, PathBuf};

use serde_json::Value;

/// The built-in read tools clip lines at 2,000 characters.
const CLIPPED_FROM: usize = 2000;

/// A line's number, from 1, and its text.
pub type Line<'a> = (u32, &'a str);

/// Consecutive whole lines of a file.
#[derive(Debug, PartialEq, Eq)]
pub struct ReadLines {
    pub path: PathBuf,
    pub start: u32,
    pub text: String,
}

/// The runs of whole lines among those that a read tool showed.
pub fn runs(path: &Path, mut lines: Vec<Line>) -> Vec<ReadLines> {
    lines.retain(|(_, line)| line.encode_utf16().count() < CLIPPED_FROM);
    lines
        .chunk_by(|(above, _), (below, _)| above.checked_add(1) == Some(*below))
        .map(|run| ReadLines { path: path.to_owned(), start: run[0].0, text: join(run.iter().map(|(_, line)| *line)) })
        .collect()
}

/// Numbers the lines of a text from `start`, or else from 1.
pub fn lines_from<'a>(start: &Value, text: Option<&'a str>) -> Vec<Line<'a>> {
    let start = start.as_u64().and_then(|start| u32::try_from(start).ok()).unwrap_or(1).max(1);
    (start..u32::MAX).zip(text.unwrap_or_default().lines()).collect()
}

/// The lines of a text that start with their number.
pub fn numbered_lines<'a>(text: &'a str, separators: &[&str]) -> Vec<Line<'a>> {
    text.lines().filter_map(|line| split_number(line, separators)).collect()
}

/// Splits `  42<separator>text` into the number and the text.
pub fn split_number<'a>(line: &'a str, separators: &[&str]) -> Option<Line<'a>> {
    let line = line.trim_start_matches(' ');
    let (number, rest) = line.split_at(line.find(|c: char| !c.is_ascii_digit())?);
    Some((number.parse().ok()?, separators.iter().find_map(|separator| rest.strip_prefix(separator))?))
}

pub fn join<'a>(lines: impl Iterator<Item = &'a str>) -> String {
    lines.flat_map(|line| [line, "\n"]).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_clipped_line_splits_a_read() {
        let output = format!("<content>\n7: a\n8: {}... (line truncated)\n9: \n10: 1: b\n</content>", "x".repeat(2000));
        let expected = [
            ReadLines { path: "/p/f".into(), start: 7, text: "a\n".into() },
            ReadLines { path: "/p/f".into(), start: 9, text: "\n1: b\n".into() },
        ];
        assert_eq!(runs(Path::new("/p/f"), numbered_lines(&output, &[": "])), expected);
    }
}
