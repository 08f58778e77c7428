//! Python's strings: their quotes and prefixes, the joining of adjacent ones, f-strings and docstrings.

use std::borrow::Cow;
use std::ops::Range;

use readledger_syntax::key;

use crate::literals;
use crate::tree::Node;
use crate::writer::{Mark, Writer};

/// A string, taken apart.
struct Literal<'t> {
    node: Node<'t>,
    /// In lower case, and without the `u` that means nothing.
    prefix: String,
    inside: Range<usize>,
    triple: bool,
}

impl<'t> Literal<'t> {
    fn new(node: Node<'t>) -> Option<Self> {
        let (open, close) = (node.child_of_kind("string_start")?, node.child_of_kind("string_end")?);
        let prefix = open.text().trim_end_matches(['"', '\'']);
        let quotes = open.text().len() - prefix.len();
        // The grammar can count backslashes at the end of a raw string to its closing quote.
        let inside = open.end()..close.start().max(close.end() - quotes);
        Some(Self { node, prefix: prefix.to_ascii_lowercase().replace('u', ""), inside, triple: quotes == 3 })
    }

    /// Equal for text with the same value, whether or not it is part of an f-string.
    fn key(&self, text: &str) -> u64 {
        let has = |letter| self.prefix.contains(letter);
        let mut value = if has('r') { Cow::Borrowed(text) } else { literals::unquoted(text) };
        if has('f') && value.contains(['{', '}']) {
            value = value.replace("{{", "{").replace("}}", "}").into();
        }
        if !has('r') && !has('b') && value.contains("\\U") {
            value = lower_long_escapes(&value).into();
        }
        // In bytes, `\u` begins no escape.
        let unescaped = (has('b') && text.contains("\\u")).then_some(text);
        key(("string", has('r'), has('b'), has('t'), value, unescaped))
    }
}

/// Puts the digits of each `\UXXXXXXXX` in lower case.
fn lower_long_escapes(text: &str) -> String {
    let (mut lowered, mut at) = (text.to_owned(), 0);
    while let Some(found) = text.get(at..).and_then(|rest| rest.find('\\')) {
        at += found + 2;
        if let Some(digits) = lowered.get_mut(at..at + 8).filter(|_| text[..at].ends_with('U')) {
            digits.make_ascii_lowercase();
        }
    }
    lowered
}

/// Writes a string, or several adjacent ones.
pub fn write(out: &mut Writer, node: Node) {
    let is_formatted = |string| Literal::new(string).is_some_and(|literal| literal.prefix.contains('f'));
    if node.parent().kind() != "concatenated_string" && (is_formatted(node) || node.parts().any(is_formatted)) {
        out.mark_next(Mark::Variant);
    }
    match Literal::new(node) {
        Some(literal) if is_docstring(node) && matches!(&*literal.prefix, "" | "r") => docstring(out, &literal),
        Some(literal) => string(out, &literal),
        None if node.kind() == "string" => out.exact(node.range()),
        None => out.children(node),
    }
}

fn string(out: &mut Writer, literal: &Literal) {
    let Literal { node, inside, .. } = literal;
    if inside.is_empty() {
        return out.token(node.range(), literal.key(""));
    }
    out.prefix(node.start()..inside.start);
    let mut at = inside.start;
    for field in node.parts().filter(|part| part.kind() == "interpolation") {
        text(out, literal, at..field.start());
        interpolation(out, field);
        at = field.end();
    }
    text(out, literal, at..inside.end);
    out.suffix(inside.end..node.end());
}

fn text(out: &mut Writer, literal: &Literal, range: Range<usize>) {
    let text = &out.text()[range.clone()];
    if text.contains('\n') || (literal.triple && !text.is_empty()) {
        return out.lines(range, |line| literal.key(line));
    }
    for word in literals::words(text) {
        out.token(out.range_of(word), literal.key(word));
    }
}

/// The expression in braces is code, but `{x = }` prints its own spaces, and so may a format.
fn interpolation(out: &mut Writer, field: Node) {
    if field.has_symbol("=") {
        return out.exact(field.range());
    }
    for child in field.children() {
        match (child.kind(), child.symbol()) {
            ("format_specifier", _) => out.exact(child.start()..field.end() - 1),
            (_, brace @ ("{" | "}")) => out.token(child.range(), ("field", brace)),
            _ => out.write(child),
        }
    }
}

fn is_docstring(string: Node) -> bool {
    let (statement, body) = (string.parent(), string.parent().parent());
    let documented =
        body.kind() == "module" || matches!(body.parent().kind(), "function_definition" | "class_definition");
    // Formatters also take a string after an assignment for the documentation of that variable.
    let in_place = match statement.previous() {
        Some(before) => before.only_part().is_some_and(|only| only.kind() == "assignment"),
        None => true,
    };
    statement.kind() == "expression_statement" && statement.range() == string.range() && documented && in_place
}

/// What `help` shows stays the same: the lines, less the indentation that they share and the space around them.
fn docstring(out: &mut Writer, literal: &Literal) {
    let Literal { node, inside, .. } = literal;
    let text = &out.text()[inside.clone()];
    let width = |line: &str| -> usize {
        line.bytes().map_while(|byte| [(b' ', 1), (b'\t', 8)].iter().find(|w| w.0 == byte).map(|w| w.1)).sum()
    };
    let margin = text.lines().skip(1).filter(|line| !line.trim_ascii().is_empty()).map(width).min().unwrap_or(0);
    out.token(node.start()..inside.start, "docstring");
    let mut last_filled = None;
    for (n, line) in text.lines().enumerate().filter(|(_, line)| !line.trim_ascii().is_empty()) {
        let blank_lines = last_filled.replace(n).map_or(0, |last| n - last - 1);
        let indentation = if n == 0 { 0 } else { width(line) - margin };
        out.token(out.range_of(line.trim_ascii()), (blank_lines, indentation, literal.key(line.trim_ascii())));
    }
    out.token(inside.end..node.end(), "end of docstring");
}
