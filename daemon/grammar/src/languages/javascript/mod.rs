//! JavaScript and TypeScript, with or without JSX, as prettier leaves them.

mod jsx;
mod parentheses;

use crate::definitions::Heading;
use crate::parse::{Language, Scanner};
use crate::tree::Node;
use crate::writer::{Mark, Writer};
use crate::{comments, literals};

pub static JAVASCRIPT: Language = Language {
    name: "JavaScript",
    grammar: || tree_sitter_javascript::LANGUAGE.into(),
    write,
    define,
    scanner: Scanner::Robust,
};
pub static TYPESCRIPT: Language =
    Language { name: "TypeScript", grammar: || tree_sitter_typescript::LANGUAGE_TYPESCRIPT.into(), ..JAVASCRIPT };
pub static TSX: Language =
    Language { name: "TSX", grammar: || tree_sitter_typescript::LANGUAGE_TSX.into(), ..JAVASCRIPT };

fn write(out: &mut Writer, node: Node) {
    match node.kind() {
        "comment" | "html_comment" => comments::by_line(out, node.range()),
        "hash_bang_line" => comments::exact(out, node.range()),
        "" if is_optional(node) => out.skip(node.range()),
        "" => {
            out.plain(node);
            if ends_at_line_break(out, node) {
                out.mark_last(Mark::End);
            }
        }
        "empty_statement" if holds_statements(node.parent()) => out.skip(node.range()),
        _ if holds_statements(node.parent()) || is_substatement(node) => out.statement(|out| construct(out, node)),
        _ => construct(out, node),
    }
}

fn construct(out: &mut Writer, node: Node) {
    match node.kind() {
        "string" if node.parent().kind() == "jsx_attribute" => jsx::attribute(out, node),
        "string" => string(out, node),
        "template_string" | "template_literal_type" => template(out, node),
        "regex" => out.exact(node.range()),
        "number" => out.token(node.range(), literals::untyped_number(node.text())),
        "jsx_element" => jsx::element(out, node),
        "parenthesized_expression" | "parenthesized_type" if parentheses::are_redundant(node) => out.unwrapped(node),
        "formal_parameters" if is_lone_parameter(node) => out.unwrapped(node),
        "arguments" if node.parent().kind() == "new_expression" && node.parts().next().is_none() => out.unwrapped(node),
        "new_expression" => {
            // With `()` optional, only this tells `new A().b` from `new A.b`.
            out.children(node);
            out.mark_last(Mark::Variant);
        }
        "object" | "function_expression" | "generator_function" | "class" => {
            // With their parentheses gone, these would look like a block or a declaration.
            out.mark_next(Mark::Variant);
            if node.kind() == "object" && stands_for_block(node) {
                out.error();
            }
            out.children(node);
        }
        _ => out.plain(node),
    }
}

fn holds_statements(node: Node) -> bool {
    matches!(
        node.kind(),
        "program"
            | "statement_block"
            | "switch_case"
            | "switch_default"
            | "class_body"
            | "interface_body"
            | "object_type"
    )
}

/// A line break after or before some words ends the statement, though the grammar often reads on.
fn ends_at_line_break(out: &Writer, keyword: Node) -> bool {
    let neighbours = match keyword.symbol() {
        "return" | "throw" | "yield" | "async" | "interface" | "type" | "namespace" | "declare" | "abstract" => {
            (Some(keyword), keyword.next())
        }
        "=>" | "as" | "satisfies" => (keyword.previous(), Some(keyword)),
        _ => return false,
    };
    matches!(neighbours, (Some(first), Some(second)) if out.text()[first.end()..second.start()].contains('\n'))
}

/// A `{` at the start of a statement or of an arrow's body opens a block, whatever the grammar makes of it.
fn stands_for_block(object: Node) -> bool {
    object.starting_here().any(|node| node.kind() == "expression_statement" || node.field() == "body")
}

/// The body of an `if` or a loop, without braces.
fn is_substatement(node: Node) -> bool {
    node.kind().ends_with("_statement") && !matches!(node.field(), "initializer" | "condition")
}

fn is_optional(node: Node) -> bool {
    let parent = node.parent();
    match (node.symbol(), parent.kind()) {
        (";", "empty_statement" | "for_statement" | "ERROR") => false,
        (";", _) => parent.parent().kind() != "for_statement" || parent.field() == "body",
        (",", "interface_body" | "object_type") => true,
        (",", _) => node.is_trailing_comma(),
        ("|", "union_type") | ("&", "intersection_type") => node.previous().is_none(),
        _ => false,
    }
}

/// The parentheses of `(x) => x`.
fn is_lone_parameter(list: Node) -> bool {
    list.parent().kind() == "arrow_function" && list.only_part().is_some_and(|only| is_identifier(only.text()))
}

fn is_identifier(text: &str) -> bool {
    text.starts_with(|first: char| !first.is_numeric())
        && text.chars().all(|char| char.is_alphanumeric() || matches!(char, '_' | '$'))
}

fn string(out: &mut Writer, node: Node) {
    let is_name = matches!(node.field(), "key" | "name" | "property") || node.parent().kind() == "enum_body";
    let inside = node.text().get(1..node.text().len() - 1).unwrap_or_default();
    // As the name of a type's method, `new` without quotes declares a constructor.
    if is_name && is_identifier(inside) && (inside != "new" || node.parent().kind() != "method_signature") {
        out.token(node.range(), inside);
    } else {
        literals::quoted(out, node.range(), literals::unquoted);
    }
}

fn template(out: &mut Writer, node: Node) {
    let mut at = node.start();
    for code in node.parts().filter(|part| matches!(part.kind(), "template_substitution" | "template_type")) {
        out.exact(at..code.start());
        out.children(code);
        at = code.end();
    }
    out.exact(at..node.end());
}

fn define(node: Node) -> Option<Heading> {
    let is_function = |value: Node| matches!(value.kind(), "arrow_function" | "function_expression" | "class");
    let holds_function = |field| node.child(field).is_some_and(is_function);
    match node.kind() {
        "function_declaration" | "generator_function_declaration" | "function_signature" => {
            Heading::of("function", node)
        }
        "class_declaration" | "abstract_class_declaration" => Heading::of("class", node),
        "method_definition" | "method_signature" | "abstract_method_signature" => Heading::of("method", node),
        "interface_declaration" => Heading::of("interface", node),
        "type_alias_declaration" => Heading::of("type", node),
        "enum_declaration" => Heading::of("enum", node),
        "internal_module" | "module" => Heading::of("namespace", node),
        "variable_declarator" if holds_function("value") => Heading::of("function", node),
        "variable_declarator" if matches!(node.parent().parent().kind(), "program" | "export_statement") => {
            node.child("name").filter(|name| name.kind() == "identifier").map(|name| Heading::new("variable", name))
        }
        "field_definition" | "public_field_definition" | "pair" if holds_function("value") => {
            Some(Heading::new("method", ["name", "property", "key"].iter().find_map(|field| node.child(field))?))
        }
        "assignment_expression" if holds_function("right") => Some(Heading::new("function", node.child("left")?)),
        "export_statement" if node.child("value").is_some() => Some(Heading::called("export", "default", node)),
        "call_expression" => {
            let runner = node.child("function").filter(|callee| callee.text().len() < 20)?.text().split('.').next()?;
            let title = node.child("arguments")?.parts().next().filter(|title| title.kind().ends_with("string"))?;
            let is_test =
                matches!(runner, "describe" | "it" | "test") && node.parent().kind() == "expression_statement";
            is_test.then(|| Heading::new("test", title))
        }
        _ => None,
    }
}
