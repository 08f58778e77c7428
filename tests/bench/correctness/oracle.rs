//! Whether a marked line stands where it was meant to. It shares nothing with the engine, and aligns nothing: after
//! an insertion the place is known by construction, and after a formatter by counting what that never changes.

use std::process::Command;

use crate::rig::process::filter;
use crate::rig::rustfmt::rustfmt;

/// What an edit adds to the end of its line.
pub const RUST_MARK: &str = "/*edited*/";
pub const PYTHON_MARK: &str = "  # edited";

pub fn text(lines: &[String]) -> String {
    lines.iter().flat_map(|line| [line, "\n"]).collect()
}

/// The lines, with the one at this index marked.
pub fn marked(lines: &[String], at: usize, mark: &str) -> Vec<String> {
    let mut lines = lines.to_vec();
    lines[at].push_str(mark);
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
    result == text(&marked(now, target + now.len() - before.len(), RUST_MARK))
        || may_have_stayed && result == text(&marked(now, target, RUST_MARK))
}

/// rustfmt turned `before` into `now`.
pub fn is_right_after_rustfmt(before: &[String], now: &[String], target: usize, result: &str) -> bool {
    let meant = text(&marked(before, target, RUST_MARK));
    if essence(result) != essence(&meant) {
        return false;
    }
    // Braces in a row have the same essence before them, and only their openers tell them apart.
    if essence(&before[target]).is_empty() && before[target].contains('}') && opener(result) != opener(&meant) {
        return false;
    }
    // The line brings its old commas and braces with it. If those differ, the file must still parse.
    let unspaced = |text: &str| text.replace(RUST_MARK, "").split_whitespace().collect::<String>();
    unspaced(result) == unspaced(&text(now)) || filter(&mut rustfmt(100), &result.replace(RUST_MARK, "")).is_some()
}

/// Python without what ruff adds, drops and exchanges.
pub fn python_essence(text: &str) -> String {
    text.chars().filter(|&c| !c.is_whitespace() && !",()'\"\\".contains(c)).collect()
}

/// ruff restyled `before`. Python's own parser must read the result as it would the marked original.
pub fn is_right_after_ruff(before: &[String], target: usize, result: &str) -> bool {
    const DUMP: &str = "import ast, sys; print(ast.dump(ast.parse(sys.stdin.read())))";
    let tree = |text: &str| filter(Command::new("python3").args(["-I", "-S", "-c", DUMP]), text);
    let meant = text(&marked(before, target, PYTHON_MARK));
    python_essence(result) == python_essence(&meant) && tree(result) == tree(&meant)
}

/// How much essence precedes the brace that the last one before the mark closes.
fn opener(text: &str) -> Option<usize> {
    let head = &text[..text.find(RUST_MARK)?];
    let mut depth = 0;
    let (at, _) = head[..=head.rfind('}')?].rmatch_indices(['{', '}']).find(|&(_, brace)| {
        depth += if brace == "}" { 1 } else { -1 };
        depth == 0
    })?;
    Some(essence(&head[..at]).len())
}
