//! What encloses each line: blocks by indentation, brackets and sections, and what a decorator is for.

use super::{Language, Role, Syntax};
use crate::text::{BLANKS, depth, is_blank};
use crate::{Lines, Span};

/// A line that starts with one of these goes on with the statement above it.
const CLAUSES: [&str; 8] = ["else", "elif", "elsif", "except", "finally", "catch", "rescue", "ensure"];

pub(crate) fn is_closer(line: &str) -> bool {
    line.trim_start_matches(BLANKS).starts_with([')', ']', '}'])
}

pub(crate) fn is_decorator(line: &str) -> bool {
    let line = line.trim_start_matches(BLANKS);
    line.starts_with("#[") || line.strip_prefix('@').is_some_and(|rest| rest.starts_with(char::is_alphabetic))
}

fn is_clause(line: &str) -> bool {
    let first = line.trim_start_matches(BLANKS).split(|c: char| !c.is_alphanumeric() && c != '_').next();
    first.is_some_and(|word| CLAUSES.contains(&word))
}

/// For each line, other lines that it depends on.
pub(crate) struct Nesting {
    /// The line that opens its block or section, or the clause that it follows.
    pub block: Vec<Option<usize>>,
    /// The line with the innermost bracket that is open at its start.
    pub bracket: Vec<Option<usize>>,
    /// For a decorator or an attribute, the line that it applies to.
    pub target: Vec<Option<usize>>,
}

impl Nesting {
    pub fn of(lines: &Lines, syntax: &Syntax, language: Language) -> Self {
        let tokens = &syntax.tokens;
        let is_code = |line: usize| {
            let is_comment =
                tokens.all[tokens.on(Span::line(line))].first().is_some_and(|token| token.role == Role::Comment);
            let is_remark =
                !language.has_grammar() && lines.line(line).trim_start_matches(BLANKS).starts_with(['#', ';']);
            !is_blank(lines.line(line)) && !is_comment && !is_remark
        };
        let [mut block, mut bracket, mut target] = [(); 3].map(|()| vec![None; lines.len()]);
        let (mut open, mut section, mut brackets) = (Vec::<usize>::new(), None, Vec::new());
        let mut decorators = Vec::new();
        for (line, text) in lines.iter().enumerate().filter(|(_, text)| !is_blank(text)) {
            bracket[line] = brackets.last().copied();
            for token in tokens.all[tokens.on(Span::line(line))].iter().filter(|_| tokens.balanced) {
                match token.role {
                    Role::Opener => brackets.push(line),
                    Role::Closer(_) => _ = brackets.pop(),
                    Role::Plain | Role::Comment => {}
                }
            }
            let outer = open.partition_point(|&above| depth(lines.line(above)) < depth(text));
            let sibling = open.get(outer).copied().filter(|_| is_clause(text));
            block[line] = sibling.or(open[..outer].last().copied()).or(section);
            if !is_code(line) {
                continue;
            }
            open.truncate(outer);
            open.push(line);
            if language.starts_section(text) {
                (block[line], section) = (None, Some(line));
            }
            if language.has_grammar() && is_decorator(text) {
                decorators.push(line);
            } else if decorators.last().is_some_and(|&last| bracket[line] == bracket[last]) {
                decorators.drain(..).for_each(|decorator| target[decorator] = Some(line));
            }
        }
        Self { block, bracket, target }
    }
}
