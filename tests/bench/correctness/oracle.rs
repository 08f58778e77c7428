//! Whether a marked line stands where it was meant to. It shares nothing with the engine, and aligns nothing: after
//! an insertion the place is known by construction, and after rustfmt by counting what rustfmt never changes.

use crate::rig::process::filter;
use crate::rig::rustfmt::rustfmt;

/// What an edit adds to the end of its line.
pub const MARK: &str = "/*edited*/";

pub fn text(lines: &[String]) -> String {
    lines.iter().flat_map(|line| [line, "\n"]).collect()
}

/// The lines, with the one at this index marked.
pub fn marked(lines: &[String], at: usize) -> Vec<String> {
    let mut lines = lines.to_vec();
    lines[at].push_str(MARK);
    lines
}

/// The text without what rustfmt adds and drops.
pub fn essence(text: &str) -> String {
    text.chars().filter(|&c| !c.is_whitespace() && !",;{}".contains(c)).collect()
}

/// Lines were inserted above the target, which turned `before` into `now`.
pub fn is_right_after_insertion(before: &[String], now: &[String], target: usize, result: &str) -> bool {
    // If the two agree down to the target, an insertion below it would have made the same file.
    let may_have_stayed = before[..=target] == now[..=target];
    result == text(&marked(now, target + now.len() - before.len()))
        || may_have_stayed && result == text(&marked(now, target))
}

/// rustfmt turned `before` into `now`.
pub fn is_right_after_rustfmt(before: &[String], now: &[String], target: usize, result: &str) -> bool {
    let meant = text(&marked(before, target));
    if essence(result) != essence(&meant) {
        return false;
    }
    // Braces in a row have the same essence before them, and only their openers tell them apart.
    if essence(&before[target]).is_empty() && before[target].contains('}') && opener(result) != opener(&meant) {
        return false;
    }
    // The line brings its old commas and braces with it. If those differ, the file must still parse.
    let unspaced = |text: &str| text.replace(MARK, "").split_whitespace().collect::<String>();
    unspaced(result) == unspaced(&text(now)) || filter(&mut rustfmt(100), &result.replace(MARK, "")).is_some()
}

/// How much essence precedes the brace that the last one before the mark closes.
fn opener(text: &str) -> Option<usize> {
    let head = &text[..text.find(MARK)?];
    let mut depth = 0;
    let (at, _) = head[..=head.rfind('}')?].rmatch_indices(['{', '}']).find(|&(_, brace)| {
        depth += if brace == "}" { 1 } else { -1 };
        depth == 0
    })?;
    Some(essence(&head[..at]).len())
}
