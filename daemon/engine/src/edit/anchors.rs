//! The parts of a file that a hunk's `@@` lines lead to.
//!
//! Indentation says where a part ends, since a plain edit never waits for a parser.

use crate::Lines;
use crate::text::{indentation, is_blank, is_word};

/// An anchor that fits more lines than this says only that the hunk is below the first.
const MAX_SCOPES: usize = 256;

/// The lines from an anchor to the next heading that is not inside it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct AnchoredBlock {
    pub anchor: usize,
    /// Nothing if the anchor heads no block. All that is below it is then in reach.
    pub end: Option<usize>,
}

/// Every scope that the anchors may mean, in order, each anchor inside the one before. There is at least one, or else
/// the index of the anchor that was not found is given.
pub(super) fn scopes(lines: &Lines, anchors: &[String]) -> Result<Vec<AnchoredBlock>, usize> {
    let mut scopes: Vec<AnchoredBlock> = Vec::new();
    for (index, wanted) in anchors.iter().enumerate() {
        let mut found: Vec<usize> = match index {
            0 => best_fits(lines, 0..lines.len(), wanted),
            _ if *wanted == anchors[index - 1] => continue,
            _ => scopes.iter().flat_map(|&outer| fits_inside(lines, outer, wanted)).collect(),
        };
        found.sort_unstable();
        found.dedup();
        scopes = match found.len() {
            0 => return Err(index),
            1..=MAX_SCOPES => {
                found.into_iter().map(|anchor| AnchoredBlock { anchor, end: block_end(lines, anchor) }).collect()
            }
            _ => found.into_iter().take(2).map(|anchor| AnchoredBlock { anchor, end: None }).collect(),
        };
    }
    Ok(scopes)
}

fn fits_inside(lines: &Lines, outer: AnchoredBlock, wanted: &str) -> Vec<usize> {
    if let Some(end) = outer.end {
        return best_fits(lines, outer.anchor + 1..end, wanted);
    }
    // Below a line like a Markdown heading, the first is meant. A deeper one would be inside something else.
    let below = outer.anchor + 1..lines.len();
    let first = below.clone().find(|&line| !is_blank(lines.line(line))).unwrap_or(outer.anchor);
    let level = below.filter(|&line| depth(lines, line) <= depth(lines, outer.anchor).max(depth(lines, first)));
    best_fits(lines, level, wanted).into_iter().take(1).collect()
}

/// The lines that are the text, or else those that hold its words, or else those that hold it at all.
fn best_fits(lines: &Lines, among: impl Iterator<Item = usize>, wanted: &str) -> Vec<usize> {
    let rank = |line: &str| {
        let (before, after) = line.trim().split_once(wanted)?;
        let joins = |left: &str, right: &str| {
            left.bytes().next_back().is_some_and(is_word) && right.bytes().next().is_some_and(is_word)
        };
        Some((joins(before, wanted) || joins(wanted, after), line.trim() != wanted))
    };
    let fits: Vec<_> = among.filter_map(|line| Some((rank(lines.line(line))?, line))).collect();
    let best = fits.iter().map(|(rank, _)| *rank).min();
    fits.into_iter().filter(|(rank, _)| Some(*rank) == best).map(|(_, line)| line).collect()
}

fn depth(lines: &Lines, line: usize) -> usize {
    indentation(lines.line(line)).len()
}

fn block_end(lines: &Lines, anchor: usize) -> Option<usize> {
    let ends = |&line: &usize| depth(lines, line) <= depth(lines, anchor) && is_heading(lines, line);
    let text = lines.line(anchor).trim();
    // What these hold is seldom indented.
    if text.starts_with("namespace") || text.starts_with("extern \"") {
        return None;
    }
    let has_block = opens_block(lines, anchor) || text.ends_with(':');
    has_block.then(|| (anchor + 1..lines.len()).find(ends).unwrap_or(lines.len()))
}

fn opens_block(lines: &Lines, line: usize) -> bool {
    let Some(next) = (line + 1..lines.len()).find(|&next| !is_blank(lines.line(next))) else { return false };
    depth(lines, next) > depth(lines, line)
        || lines.line(line).trim_end().ends_with('{')
        || matches!(lines.line(next).trim(), "{" | "where")
}

/// Whether a line starts a block of its own. Labels, closers, comments and `else` only go on with another.
fn is_heading(lines: &Lines, line: usize) -> bool {
    const CONTINUATIONS: [&str; 11] =
        ["else", "elif", "except", "catch", "finally", "case", "default", "where", "public:", "protected:", "private:"];
    let text = lines.line(line).trim();
    let first_word = text.split([' ', '\t', '(']).next().unwrap_or_default();
    // In YAML a lone `name:` is a heading. In C it is a label, and a statement follows it.
    let is_label = || first_word == text && line + 1 < lines.len() && lines.line(line + 1).contains([';', '{']);
    text.bytes().next().is_some_and(|first| is_word(first) || matches!(first, b'"' | b'.' | b'<' | b'~' | b'('))
        && !CONTINUATIONS.contains(&first_word)
        && !matches!(text, "else:" | "except:" | "finally:")
        && !is_label()
        && opens_block(lines, line)
}
