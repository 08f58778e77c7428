//! C and C++, as clang-format leaves them.
//!
//! Macros keep much real code from parsing, but the tokens of these languages do not depend on the parse. So the tree
//! is trusted for little more than where comments and literals lie.

use std::ops::Range;

use crate::definitions::Heading;
use crate::parse::{Language, Scanner};
use crate::tree::Node;
use crate::writer::{Mark, Writer};
use crate::{comments, literals};

pub static C: Language =
    Language { name: "C", grammar: || tree_sitter_c::LANGUAGE.into(), write, define, scanner: Scanner::Robust };
pub static CPP: Language = Language { name: "C++", grammar: || tree_sitter_cpp::LANGUAGE.into(), ..C };

/// Longer ones come first.
const OPERATORS: [&str; 26] = [
    "<<=", ">>=", "...", "->*", "<=>", "++", "--", "&&", "||", "==", "!=", "<=", ">=", "+=", "-=", "*=", "/=", "%=",
    "&=", "|=", "^=", "->", "::", "<<", ">>", "##",
];

fn write(out: &mut Writer, node: Node) {
    let unwritten = out.at().max(node.start())..node.end();
    match node.kind() {
        "comment" if unwritten == node.range() && closes_namespace(out, node) => out.skip(unwritten),
        "raw_string_literal" => out.exact(unwritten),
        "string_literal" | "char_literal" => scan(out, unwritten),
        "" if node.is_trailing_comma() && matches!(node.parent().kind(), "initializer_list" | "enumerator_list") => {
            out.skip(unwritten);
        }
        _ if node.is_leaf() => scan(out, unwritten),
        _ => out.children(node),
    }
}

/// Whether a comment after a brace repeats the heading of its namespace. clang-format adds such comments.
fn closes_namespace(out: &Writer, comment: Node) -> bool {
    let Some(heading) = comment.text().strip_prefix("//").map(str::trim_ascii) else { return false };
    let heading = heading.strip_prefix("end ").unwrap_or(heading);
    let Some(before) = out.before_opener().filter(|_| heading.starts_with("namespace")) else { return false };
    let opening = before.trim_ascii_end().rsplit('\n').next().unwrap_or_default();
    opening.split_once(heading).is_some_and(|(_, rest)| rest.is_empty() || rest.starts_with(' '))
}

/// Writes the tokens that begin in `range`. A literal, a comment or a directive can reach past its end.
fn scan(out: &mut Writer, range: Range<usize>) {
    let mut at = range.start;
    while at < range.end {
        let before = out.text()[..at].trim_end_matches([' ', '\t']);
        let is_directive = out.text()[at..].starts_with('#') && (before.is_empty() || before.ends_with('\n'));
        at = if is_directive { directive(out, at) } else { token(out, at, range.end) };
    }
}

/// Writes a line of the preprocessor, and says where it ends.
fn directive(out: &mut Writer, mut at: usize) -> usize {
    let text = out.text();
    let mut words = Vec::new();
    out.statement(|out| {
        while at < text.len() && !text[at..].starts_with('\n') {
            let start = at;
            if matches!(words[..], ["#", "include" | "import"]) && text[at..].starts_with('<') {
                at += text[at..].find(['>', '\n']).unwrap_or(1);
                out.exact(start..at);
            } else {
                at = token(out, at, text.len());
            }
            if !matches!(text[start..at].trim_ascii(), "" | "\\") {
                words.push(&text[start..at]);
                // `#define F(x)` has a parameter, and `#define F (x)` has none.
                if matches!(words[..], ["#", "define", _]) && text[at..].starts_with('(') {
                    out.mark_last(Mark::Variant);
                }
            }
        }
    });
    at
}

/// Writes the token or passes the blank at `start`, and says where it ends. An operator ends by `limit`, since only
/// the tree knows whether `>>` closes two templates.
fn token(out: &mut Writer, start: usize, limit: usize) -> usize {
    let rest = &out.text()[start..];
    let line = || &rest[..rest.find('\n').unwrap_or(rest.len())];
    let word = rest.find(|char: char| char.is_ascii() && !char.is_ascii_alphanumeric() && char != '_');
    let word = word.unwrap_or(rest.len());
    let up_to = |len: usize| start..start + len;
    match rest.as_bytes() {
        [b'\\', b'\n', ..] => out.skip(up_to(2)),
        [blank, ..] if blank.is_ascii_whitespace() => return start + 1,
        [b'/', b'/', ..] => {
            let mut ends = rest.match_indices('\n').map(|(at, _)| at);
            let len = ends.find(|&end| !rest[..end].ends_with('\\')).unwrap_or(rest.len());
            comments::by_word(out, up_to(len));
            return start + len;
        }
        [b'/', b'*', ..] => comments::by_word(out, up_to(rest[2..].find("*/").map_or(rest.len(), |at| at + 4))),
        [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => {
            let len = number_len(rest);
            // The case of a suffix that the program defines is part of its name.
            let number = &rest[..len];
            out.token(up_to(len), if number.contains('_') { number.into() } else { number.to_ascii_lowercase() });
        }
        _ if rest[word..].starts_with(['"', '\'']) && matches!(&rest[..word], "" | "L" | "u" | "U" | "u8") => {
            match closing_quote(rest, word) {
                Some(close) if word == 0 && rest.starts_with('"') && close > 1 && !rest[..close].contains('\n') => {
                    out.prefix(up_to(1));
                    for word in literals::words(&rest[1..close]) {
                        out.token(out.range_of(word), ("string", word));
                    }
                    out.suffix(start + close..start + close + 1);
                }
                Some(close) => out.exact(up_to(close + 1)),
                None => out.exact(up_to(line().len())),
            }
        }
        _ if rest[word..].starts_with('"') && matches!(&rest[..word], "R" | "LR" | "uR" | "UR" | "u8R") => {
            let closer = format!("){}\"", line()[word + 1..].split('(').next().unwrap_or_default());
            out.exact(up_to(rest.find(&closer).map_or(rest.len(), |at| at + closer.len())));
        }
        _ if word > 0 => out.token(up_to(word), &rest[..word]),
        _ => {
            let operator = OPERATORS.iter().find(|operator| rest[..limit - start].starts_with(**operator));
            let len = operator.map_or(1, |operator| operator.len());
            out.symbol(up_to(len), &rest[..len]);
        }
    }
    out.at().max(start + 1)
}

fn number_len(text: &str) -> usize {
    let continues = |pair: &[u8]| {
        pair[1].is_ascii_alphanumeric()
            || b"._'".contains(&pair[1])
            || (b"+-".contains(&pair[1]) && b"eEpP".contains(&pair[0]))
    };
    1 + text.as_bytes().windows(2).take_while(|pair| continues(pair)).count()
}

fn closing_quote(text: &str, open: usize) -> Option<usize> {
    let (bytes, mut at) = (text.as_bytes(), open + 1);
    loop {
        match *bytes.get(at)? {
            b'\n' => return None,
            b'\\' => at += 2,
            byte if byte == bytes[open] => return Some(at),
            _ => at += 1,
        }
    }
}

fn define(node: Node) -> Option<Heading> {
    let with_body = |kind| node.child("body").and_then(|_| Heading::of(kind, node));
    match node.kind() {
        "function_definition" => Some(Heading::new("function", declared(node)?.0)),
        "declaration" | "field_declaration" if node.parent().kind() != "compound_statement" => match declared(node)? {
            (name, true) => Some(Heading::new("declaration", name)),
            (name, false) if node.parent().kind() == "translation_unit" => Some(Heading::new("variable", name)),
            _ => None,
        },
        "type_definition" => Some(Heading::new("type", declared(node)?.0)),
        "struct_specifier" | "union_specifier" if node.parent().kind() != "type_definition" => with_body("struct"),
        "enum_specifier" if node.parent().kind() != "type_definition" => with_body("enum"),
        "class_specifier" => with_body("class"),
        "namespace_definition" => with_body("namespace"),
        "alias_declaration" | "concept_definition" => Heading::of("type", node),
        "preproc_function_def" => Heading::of("macro", node),
        "preproc_def" => node.child("value").and_then(|_| Heading::of("macro", node)),
        _ => None,
    }
}

/// The name in a declaration, and whether it is that of a function.
fn declared(declaration: Node) -> Option<(Node, bool)> {
    let (mut node, mut is_function) = (declaration.child("declarator")?, false);
    while node.kind().ends_with("_declarator") {
        is_function |= node.kind() == "function_declarator";
        node = node.child("declarator").or_else(|| node.parts().last())?;
    }
    Some((node, is_function))
}
