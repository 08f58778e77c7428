//! Python, as black and ruff leave it.

mod layout;
mod strings;

use crate::definitions::Heading;
use crate::parse::{Language, Scanner};
use crate::tree::Node;
use crate::writer::Writer;
use crate::{comments, literals};

pub static PYTHON: Language = Language {
    name: "Python",
    grammar: || tree_sitter_python::LANGUAGE.into(),
    write,
    define,
    scanner: Scanner::Indentation(300),
};

fn write(out: &mut Writer, node: Node) {
    match node.kind() {
        "module" => {
            layout::check(out, node);
            out.children(node);
        }
        "comment" => comments::by_line(out, node.range()),
        "line_continuation" => out.skip(node.range()),
        "block" => out.indented(|out| out.children(node)),
        "string" | "concatenated_string" => strings::write(out, node),
        "integer" | "float" => out.token(node.range(), literals::number(node.text())),
        "parenthesized_expression" if are_redundant(node) => out.unwrapped(node),
        "tuple" | "tuple_pattern" if may_be_bare(node) => out.unwrapped(node),
        "argument_list" if node.field() == "superclasses" && node.parts().next().is_none() => out.unwrapped(node),
        "with_clause" => out.unwrapped(node),
        "import_from_statement" | "future_import_statement" => out.statement(|out| out.unwrapped(node)),
        "" if is_optional(node) => out.skip(node.range()),
        _ if layout::is_statement(node) => out.statement(|out| out.plain(node)),
        _ => out.plain(node),
    }
}

fn is_optional(node: Node) -> bool {
    let parent = node.parent();
    match (node.symbol(), parent.kind()) {
        (";", "module" | "block") => true,
        (",", "import_from_statement" | "with_clause") => node.is_trailing_comma() && parent.has_symbol("("),
        (",", "argument_list" | "parameters" | "lambda_parameters" | "list" | "set" | "dictionary")
        | (",", "list_pattern" | "dict_pattern" | "class_pattern") => node.is_trailing_comma(),
        (",", "type_parameter") if parent.field() == "type_parameters" => node.is_trailing_comma(),
        // Anywhere else, the first comma makes a tuple.
        (",", _) => node.is_trailing_comma() && !node.is_first_comma(),
        _ => false,
    }
}

/// The outermost of the parentheses around a node, or the node itself.
fn with_parentheses(mut node: Node) -> Node {
    while node.parent().kind() == "parenthesized_expression" {
        node = node.parent();
    }
    node
}

fn are_redundant(parentheses: Node) -> bool {
    let Some(inner) = parentheses.only_part() else { return false };
    let place = with_parentheses(parentheses);
    match (inner.kind(), place.parent().kind()) {
        (_, "ERROR") => false,
        ("identifier" | "attribute" | "call" | "subscript" | "string" | "concatenated_string", _)
        | ("integer" | "float" | "true" | "false" | "none" | "ellipsis" | "parenthesized_expression", _)
        | ("list" | "set" | "dictionary" | "tuple" | "generator_expression", _)
        | ("list_comprehension" | "set_comprehension" | "dictionary_comprehension", _) => true,
        ("yield", parent) => matches!(parent, "expression_statement" | "assignment" | "augmented_assignment"),
        ("named_expression", parent) => matches!(parent, "if_statement" | "elif_clause" | "while_statement"),
        ("lambda" | "conditional_expression", "for_in_clause" | "if_clause") | ("list_splat", _) => false,
        ("binary_operator", "unary_operator") => inner.has_symbol("**"),
        (_, "subscript") => place.field() != "value",
        (_, "assignment" | "augmented_assignment" | "argument_list" | "keyword_argument" | "pair" | "type")
        | (_, "list" | "set" | "tuple" | "expression_list" | "default_parameter" | "typed_default_parameter")
        | (_, "with_item" | "as_pattern" | "yield" | "lambda" | "for_in_clause" | "if_clause")
        | (_, "list_comprehension" | "set_comprehension" | "generator_expression") => true,
        _ => layout::is_statement(place.parent()),
    }
}

/// Whether a tuple stands where it needs no parentheses.
fn may_be_bare(tuple: Node) -> bool {
    let place = with_parentheses(tuple);
    let allowed = match place.parent().kind() {
        "assignment" | "augmented_assignment" | "return_statement" | "for_statement" | "delete_statement" => true,
        "expression_statement" => !place.parent().has_symbol(","),
        "subscript" => place.field() != "value" && !place.parent().has_symbol(","),
        "yield" => !place.parent().has_symbol("from"),
        "for_in_clause" => place.field() == "left",
        "with_item" => place == tuple && !place.parent().parent().has_symbol(","),
        _ => false,
    };
    allowed && tuple.parts().next().is_some()
}

fn define(node: Node) -> Option<Heading> {
    match node.kind() {
        "function_definition" => Heading::of("function", node),
        "class_definition" => Heading::of("class", node),
        "type_alias_statement" => Some(Heading::new("type", node.child("left")?)),
        "assignment" if node.parent().parent().kind() == "module" => {
            node.child("left").filter(|name| name.kind() == "identifier").map(|name| Heading::new("variable", name))
        }
        _ => None,
    }
}
