//! Rust, as rustfmt leaves it.

use readledger_syntax::key;

use crate::comments;
use crate::definitions::Heading;
use crate::parse::{Language, Scanner};
use crate::tree::Node;
use crate::writer::Writer;

pub static RUST: Language =
    Language { name: "Rust", grammar: || tree_sitter_rust::LANGUAGE.into(), write, define, scanner: Scanner::Robust };

fn write(out: &mut Writer, node: Node) {
    match node.kind() {
        "line_comment" if node.child("doc").is_some() => comments::exact(out, node.range()),
        "line_comment" | "block_comment" => comments::by_line(out, node.range()),
        "string_literal" => string(out, node),
        "raw_string_literal" => out.exact(node.range()),
        "integer_literal" if node.text().starts_with("0x") => out.token(node.range(), node.text().to_ascii_lowercase()),
        "empty_statement"
            if node.parent().kind() == "block" && node.next().is_some_and(|next| next.symbol() != "}") =>
        {
            out.skip(node.range());
        }
        "match_arm" => out.statement(|out| out.children(node)),
        "block" if is_optional_block(node) => out.unwrapped(node),
        "use_list" if node.only_part().is_some_and(|item| item.kind() != "self") => out.unwrapped(node),
        "parenthesized_expression" if node.only_part().is_some_and(|inner| inner.kind() == node.kind()) => {
            out.unwrapped(node);
        }
        // In a macro, the grammar cannot know that these close two lists of generic arguments.
        "" if node.symbol() == ">>" && node.parent().kind() == "token_tree" => {
            out.symbol(node.start()..node.start() + 1, ">");
            out.symbol(node.start() + 1..node.end(), ">");
        }
        "" if is_optional(node) => out.skip(node.range()),
        _ => out.plain(node),
    }
}

/// A backslash at the end of a line takes the indentation of the next out of the string.
fn string(out: &mut Writer, node: Node) {
    let mut continued = false;
    for (n, line) in node.text().split('\n').enumerate() {
        let line = if continued { line.trim_ascii_start() } else { line };
        out.token(out.range_of(line), key((n > 0, line)));
        continued = (line.len() - line.trim_end_matches('\\').len()) % 2 == 1;
    }
}

/// The braces around the one expression of a match arm or a closure.
fn is_optional_block(block: Node) -> bool {
    let parent = block.parent();
    let is_body = match parent.kind() {
        "match_arm" => true,
        "closure_expression" => parent.child("return_type").is_none(),
        "block" => is_optional_block(parent),
        _ => false,
    };
    is_body
        && block.only_part().is_some_and(|only| match only.kind() {
            "expression_statement" => !only.has_symbol(";") || only.only_part().is_some_and(is_jump),
            kind => !kind.ends_with("_item") && !kind.ends_with("_declaration") && kind != "empty_statement",
        })
}

fn is_jump(node: Node) -> bool {
    matches!(node.kind(), "return_expression" | "break_expression" | "continue_expression")
}

fn is_optional(node: Node) -> bool {
    let parent = node.parent();
    match (node.symbol(), parent.kind()) {
        (",", "match_arm") => true,
        (",", "tuple_expression" | "tuple_type" | "tuple_pattern") => {
            node.is_trailing_comma() && !node.is_first_comma()
        }
        (",", "token_tree") => node.is_trailing_comma() && is_list_in_macro(parent, node),
        (",", "token_tree_pattern" | "token_repetition" | "token_repetition_pattern") => false,
        (",", "closure_parameters") => node.next().is_some_and(|next| next.symbol() == "|"),
        (",", _) => node.is_trailing_comma(),
        (";", "expression_statement") => {
            parent.only_part().is_some_and(is_jump) && parent.next().is_some_and(|next| next.symbol() == "}")
        }
        ("|", "or_pattern") => node.previous().is_none(),
        _ => false,
    }
}

/// Whether a trailing comma among a macro's arguments cannot be that of a tuple of one.
fn is_list_in_macro(tree: Node, comma: Node) -> bool {
    let is_call = tree.parent().kind() != "token_tree"
        || tree.previous().is_some_and(|before| {
            before.end() == tree.start() && (before.kind() == "identifier" || before.symbol() == "!")
        });
    // The commas of `(Map<K, V>,)` and `(|a, b| c,)` do not all part items.
    let has_two_items = !comma.is_first_comma() && !tree.has_symbol("<") && !tree.has_symbol("|");
    is_call || has_two_items || !tree.has_symbol("(")
}

fn define(node: Node) -> Option<Heading> {
    match node.kind() {
        "function_item" | "function_signature_item" => Heading::of("function", node),
        "struct_item" | "union_item" => Heading::of("struct", node),
        "enum_item" => Heading::of("enum", node),
        "trait_item" => Heading::of("trait", node),
        "type_item" | "associated_type" => Heading::of("type", node),
        "mod_item" => Heading::of("module", node),
        "const_item" | "static_item" if node.parent().kind() != "block" => Heading::of("constant", node),
        "macro_definition" => Heading::of("macro", node),
        "impl_item" => {
            let mut name = node.child("type")?;
            while let Some(inner) = name.child("type").or_else(|| name.child("name")) {
                name = inner;
            }
            Some(Heading::called("impl", name.text(), node))
        }
        _ => None,
    }
}
