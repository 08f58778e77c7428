//! CSS, as prettier leaves it.
//!
//! The grammar splits values and selectors unevenly, so the tree only says which text is which, and that text is
//! scanned here.

use std::ops::Range;

use crate::definitions::Heading;
use crate::parse::{Language, Nesting};
use crate::tree::Node;
use crate::writer::{Mark, Writer};
use crate::{comments, literals};

pub static CSS: Language =
    Language { name: "CSS", grammar: || tree_sitter_css::LANGUAGE.into(), write, define, nesting: Nesting::Brackets };

#[derive(Clone, Copy, PartialEq)]
enum Place {
    Selector,
    Declaration,
    /// What follows an at-keyword, and text that did not parse.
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

fn write(out: &mut Writer, node: Node) {
    match node.kind() {
        "comment" => comments::by_line(out, node.range()),
        "stylesheet" | "block" | "rule_set" | "keyframe_block_list" => out.children(node),
        "selectors" => scan(out, node.range(), Place::Selector),
        "declaration" => out.statement(|out| {
            let end = node.start() + node.text().trim_end_matches(';').len();
            scan(out, node.start()..end, Place::Declaration);
            out.skip(end..node.end());
        }),
        "" => out.plain(node),
        _ => match node.parts().find(|part| matches!(part.kind(), "block" | "keyframe_block_list")) {
            Some(block) if node.kind() != "ERROR" => {
                scan(out, node.start()..block.start(), Place::Other);
                out.write(block);
            }
            _ => scan(out, node.range(), Place::Other),
        },
    }
}

fn scan(out: &mut Writer, range: Range<usize>, place: Place) {
    let mut rest = &out.text()[out.at().clamp(range.start, range.end)..range.end];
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
