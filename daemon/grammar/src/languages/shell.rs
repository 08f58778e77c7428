//! Shell scripts, as shfmt leaves them.

use std::ops::Range;

use readledger_syntax::key;

use crate::comments;
use crate::definitions::Heading;
use crate::parse::{Language, Scanner};
use crate::tree::Node;
use crate::writer::{Mark, Writer};

pub static SHELL: Language = Language {
    name: "shell",
    grammar: || tree_sitter_bash::LANGUAGE.into(),
    write,
    define,
    scanner: Scanner::AsciiOnly,
};

/// These end a word with or without space around them.
const OPERATORS: &str = "| || && & |& ;; ;& ;;& < > >> >& <& &> &>> >| << <<- <<<";
/// A command goes on after these, on the same line or the next.
const CONTINUING: &str = "| || && |& & ;; ;& ;;& ( ) $( <( >( ` { if elif then else while until do";

fn write(out: &mut Writer, node: Node) {
    let parent = node.parent();
    match node.kind() {
        // It is written with its end, because the node leaves out blanks that are part of the text.
        "heredoc_body" => return,
        "heredoc_end" => return here_document(out, node),
        _ => note_line_break(out, node),
    }
    match node.kind() {
        "comment" => comments::exact(out, node.range()),
        "" if node.symbol() == ";" && !matches!(parent.kind(), "c_style_for_statement" | "ERROR") => {
            out.skip(node.range());
            out.mark_last(Mark::End);
        }
        "" if node.symbol() == ";;" && parent.next().is_some_and(|next| next.symbol() == "esac") => {
            out.skip(node.range())
        }
        "" if node.symbol() == "(" && parent.kind() == "case_item" => out.skip(node.range()),
        "" if node.symbol() == ")" && parent.kind() == "case_item" => out.token(node.range(), "end of pattern"),
        "" if node.symbol() == "`" && is_plain_substitution(parent) => {
            let bracket = if node.previous().is_none() { "$(" } else { ")" };
            note_joint(out, node, bracket);
            out.symbol(node.range(), bracket);
        }
        "string" | "translated_string" | "expansion" => {
            note_joint(out, node, "");
            quoted(out, node);
        }
        "file_descriptor" => out.token(node.range(), ("descriptor", node.text())),
        _ if node.is_leaf() => {
            // A line break before these does what a semicolon does.
            if matches!(node.symbol(), "then" | "do" | "done" | "fi" | "else" | "elif" | "esac" | "}") {
                out.mark_last(Mark::End);
            }
            note_joint(out, node, node.symbol());
            out.plain(node);
        }
        _ if is_statement(node) => out.statement(|out| out.plain(node)),
        _ => out.plain(node),
    }
}

/// A line break ends a command even in `[ ]` or after `for` or `>`, where the grammar reads on.
fn note_line_break(out: &mut Writer, node: Node) {
    let gap = out.text().get(out.at()..node.end() - node.text().trim_ascii_start().len()).unwrap_or_default();
    if !gap.split_inclusive('\n').any(|line| line.ends_with('\n') && !line.ends_with("\\\n")) {
        return;
    }
    let mut around = node.parent();
    while around.kind().ends_with("_expression") {
        around = around.parent();
    }
    let is_free = matches!(around.kind(), "array" | "case_statement" | "function_definition")
        || around.children().next().is_some_and(|opener| matches!(opener.symbol(), "[[" | "((" | "$(("))
        || CONTINUING.split(' ').any(|word| word == out.last_text());
    if !is_free {
        out.mark_last(Mark::End);
    }
    if !is_free && matches!(node.symbol(), "|" | "||" | "&&") {
        out.error();
    }
    out.skip(out.at()..out.at() + gap.len() - gap.trim_ascii_start().len());
}

/// Between backquotes, a backslash escapes more than it does in `$( )`.
fn is_plain_substitution(node: Node) -> bool {
    node.kind() == "command_substitution"
        && !["\\\\", "\\$", "\\`", "\\\""].iter().any(|escape| node.text().contains(escape))
}

fn is_statement(node: Node) -> bool {
    match node.kind() {
        "variable_assignment" => {
            !matches!(node.parent().kind(), "command" | "declaration_command" | "variable_assignments")
        }
        "command" | "variable_assignments" | "function_definition" | "subshell" => true,
        kind => kind.ends_with("_command") || kind.ends_with("_statement"),
    }
}

/// Marks a token that continues the word before it: `a=1` is not `a= 1`.
fn note_joint(out: &mut Writer, node: Node, symbol: &str) {
    let before = out.text()[..node.start()].trim_end_matches("\\\n");
    let is_operator = |text: &str| OPERATORS.split(' ').any(|operator| operator == text);
    let opens_backquotes = out.last_text() == "`" && starts_substitution(node);
    let is_free = is_operator(symbol)
        || is_operator(out.last_text())
        || symbol == ")"
        || matches!(out.last_text(), "(" | "$(" | "<(" | ">(")
        || opens_backquotes
        || before.is_empty()
        || before.ends_with([' ', '\t', '\n', ';']) && !before.ends_with("\\ ") && !before.ends_with("\\;")
        || node.parent().kind() == "function_definition"
        || follows_parenthesis(node)
        || is_arithmetic(node);
    if !is_free {
        out.mark_next(Mark::Variant);
    }
}

fn starts_substitution(node: Node) -> bool {
    node.starting_here().any(|node| node.parent().kind() == "command_substitution" && node.previous().is_some())
}

/// Whether it begins a pattern or the body of a case, or the body of a function.
fn follows_parenthesis(node: Node) -> bool {
    node.starting_here().any(|node| node.previous().is_some_and(|before| matches!(before.symbol(), "(" | ")")))
}

fn is_arithmetic(node: Node) -> bool {
    let mut around = node.parent();
    while around.kind().ends_with("_expression") || around.kind() == "variable_assignment" {
        around = around.parent();
    }
    if around.kind() == "simple_expansion" && around.start() == node.start() {
        return is_arithmetic(around);
    }
    let inside = around.start() < node.start();
    inside && (matches!(around.kind(), "arithmetic_expansion" | "c_style_for_statement") || around.has_symbol("(("))
}

/// Every byte matters, but for the commands that are substituted in it.
fn quoted(out: &mut Writer, node: Node) {
    let mut at = node.start();
    for code in node.parts().filter(|part| matches!(part.kind(), "command_substitution" | "arithmetic_expansion")) {
        // The grammar counts blanks before the code to its first token.
        let start = code.end() - code.text().trim_ascii_start().len();
        out.exact(at..start);
        out.children(code);
        at = code.end();
    }
    out.exact(at..node.end());
}

fn here_document(out: &mut Writer, end: Node) {
    let unwritten: Range<usize> = out.at().min(end.start())..end.end();
    let start = out.text()[unwritten.clone()].find('\n').map_or(unwritten.start, |at| unwritten.start + at + 1);
    let margin: &[char] = if end.parent().has_symbol("<<-") { &['\t'] } else { &[] };
    out.lines(start..end.end(), |line| key(("text", line.trim_start_matches(margin))));
    // The grammar takes any line that begins with the word for the end.
    if !out.text()[end.end()..].starts_with(['\n', ')', '`']) {
        out.error();
    }
}

fn define(node: Node) -> Option<Heading> {
    if node.kind() == "function_definition" { Heading::of("function", node) } else { None }
}
