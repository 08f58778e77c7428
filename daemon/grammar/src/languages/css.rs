//! CSS, as prettier leaves it.
//!
//! The grammar rejects some common CSS, such as `url(./a.png)`, and then misplaces what is near it. So the tree gives
//! the definitions, and the tokens are scanned from the text.

use std::ops::Range;

use crate::definitions::Heading;
use crate::parse::{Language, Scanner};
use crate::tree::Node;
use crate::writer::{Mark, Writer};
use crate::{comments, literals};

pub static CSS: Language =
    Language { name: "CSS", grammar: || tree_sitter_css::LANGUAGE.into(), write, define, scanner: Scanner::Robust };

#[derive(Clone, Copy, PartialEq)]
enum Place {
    Selector,
    Declaration,
    /// What follows an at-keyword, and text that is none of these.
    Other,
}

impl Place {
    /// Whether space between two tokens means anything: `a .b` is not `a.b`, nor `1 -2` `1-2`.
    fn space_matters(self, before: &str, after: &str) -> bool {
        let separators: &[&str] = match self {
            Self::Selector => &[",", ">", "+", "~", "=", "^", "$", "|"],
            Self::Declaration => &[",", ":", "/", "*", "!", "="],
            Self::Other => &[",", ";", "{", "}", "<", ">", "="],
        };
        let is_free = separators.contains(&before) || separators.contains(&after);
        !is_free && !matches!(before, "" | "(" | "[") && !matches!(after, ")" | "]")
    }
}

/// Splits the text at its braces and semicolons. What ends a piece says what the piece is.
fn write(out: &mut Writer, _stylesheet: Node) {
    let text = out.text();
    let (mut start, mut at, mut parentheses) = (0, 0, 0usize);
    while at < text.len() {
        let token = &text[at..at + token_len(&text[at..], Place::Other)];
        match token {
            "(" => parentheses += 1,
            ")" => parentheses = parentheses.saturating_sub(1),
            "{" | "}" | ";" if parentheses == 0 => {
                piece(out, start..at, token);
                match token {
                    ";" => out.skip(at..at + 1),
                    _ => out.symbol(at..at + 1, token),
                }
                start = at + 1;
            }
            _ => {}
        }
        at += token.len();
    }
    scan(out, start..at, Place::Other);
}

fn piece(out: &mut Writer, range: Range<usize>, end: &str) {
    let mut code = out.text()[range.clone()].trim_ascii();
    while code.starts_with("/*") {
        code = code[token_len(code, Place::Other)..].trim_ascii_start();
    }
    match end {
        // A semicolon between two rules makes a browser drop the second.
        ";" if code.is_empty() && out.last_text() == "}" => {
            scan(out, range.clone(), Place::Other);
            out.exact(range.end..range.end + 1);
        }
        _ if code.is_empty() => scan(out, range, Place::Other),
        "{" => scan(out, range, if code.starts_with('@') { Place::Other } else { Place::Selector }),
        _ if code.starts_with('@') || !code.contains(':') => out.statement(|out| scan(out, range, Place::Other)),
        _ => out.statement(|out| scan(out, range, Place::Declaration)),
    }
}

fn scan(out: &mut Writer, range: Range<usize>, place: Place) {
    let mut rest = &out.text()[range];
    let (mut before, mut spaced, mut depth) = ("", false, 0);
    while !rest.is_empty() {
        let token;
        (token, rest) = rest.split_at(token_len(rest, place));
        let range = out.range_of(token);
        if token.trim_ascii().is_empty() {
            spaced = true;
            continue;
        }
        if token.starts_with("/*") {
            comments::by_line(out, range);
            continue;
        }
        let in_feature = place == Place::Other && depth > 0 && (before == ":" || token == ":");
        if std::mem::take(&mut spaced) && place.space_matters(before, token) && !in_feature {
            out.mark_next(Mark::SpaceBefore);
        }
        depth += i32::from(token == "(") - i32::from(token == ")");
        match token.as_bytes() {
            [b'"' | b'\'', ..] => literals::quoted(out, range, literals::unquoted),
            _ if token.contains('\n') => out.exact(range),
            _ if place == Place::Selector && before == "=" => out.token(range, ("string", token)),
            [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] if place != Place::Selector => {
                out.token(range, literals::untyped_number(token));
            }
            _ if ignores_case(token, before, place) => out.token(range, token.to_ascii_lowercase()),
            _ => out.symbol(range, token),
        }
        before = token;
    }
}

/// Colours, at-keywords, `!important`, and the names of properties and pseudo-classes.
fn ignores_case(token: &str, before: &str, place: Place) -> bool {
    let is_colour = token.strip_prefix('#').is_some_and(|digits| digits.bytes().all(|byte| byte.is_ascii_hexdigit()));
    match place {
        Place::Declaration => is_colour || before == "!" || (before.is_empty() && !token.starts_with("--")),
        Place::Selector => before == ":" && token.len() > 1,
        Place::Other => token.starts_with('@'),
    }
}

fn token_len(text: &str, place: Place) -> usize {
    let bytes = text.as_bytes();
    let until = |from: usize, ends: &dyn Fn(u8) -> bool| {
        let mut at = from;
        while at < bytes.len() && !ends(bytes[at]) {
            at += if bytes[at] == b'\\' { 2 } else { 1 };
        }
        at.min(bytes.len())
    };
    let ends_name = |byte: u8| byte.is_ascii() && !byte.is_ascii_alphanumeric() && !b"-_\\".contains(&byte);
    let is_address = text.get(..4).is_some_and(|start| start.eq_ignore_ascii_case("url("))
        && !text[4..].trim_ascii_start().starts_with(['"', '\'']);
    match *bytes {
        _ if is_address => bytes.len().min(until(4, &|byte| byte == b')') + 1),
        [b'/', b'*', ..] => text[2..].find("*/").map_or(text.len(), |at| at + 4),
        [quote @ (b'"' | b'\''), ..] => bytes.len().min(until(1, &|byte| byte == quote) + 1),
        [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] if place != Place::Selector => {
            until(0, &|byte| byte != b'.' && ends_name(byte))
        }
        [b'-', b'.' | b'0'..=b'9', ..] => 1,
        [b'#' | b'@', ..] => until(1, &ends_name),
        _ => until(0, &ends_name).max(1),
    }
}

fn define(node: Node) -> Option<Heading> {
    match node.kind() {
        "rule_set" => Some(Heading::new("rule", node.child_of_kind("selectors")?)),
        "media_statement" | "supports_statement" | "keyframes_statement" | "scope_statement" | "at_rule" => {
            Some(Heading::called("rule", node.text().split_once('{')?.0, node))
        }
        _ => None,
    }
}
