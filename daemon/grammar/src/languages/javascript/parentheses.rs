//! Which parentheses can go without changing how an expression or a type groups.

use crate::tree::Node;

/// How tightly an expression holds together, loosest first.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Binding {
    Sequence,
    Assignment,
    Conditional,
    /// With the rank of its operator.
    Binary(usize),
    Prefix,
    Postfix,
    Primary,
}

/// Loosest first.
const OPERATORS: [&[&str]; 11] = [
    &["||", "??"],
    &["&&"],
    &["|"],
    &["^"],
    &["&"],
    &["==", "!=", "===", "!=="],
    &["<", ">", "<=", ">=", "in", "instanceof", "as"],
    &["<<", ">>", ">>>"],
    &["+", "-"],
    &["*", "/", "%"],
    &["**"],
];

pub fn are_redundant(parentheses: Node) -> bool {
    let Some(inner) = parentheses.only_part().filter(|_| !are_syntax(parentheses)) else { return false };
    let mut place = parentheses;
    while place.parent().kind() == parentheses.kind() && !are_syntax(place.parent()) {
        place = place.parent();
    }
    if parentheses.kind() == "parenthesized_type" {
        return type_stands_alone(inner, place.parent());
    }
    binding(inner) >= needed(place, inner) && !is_special(inner, place)
}

/// Those of `if (…)` and the like.
fn are_syntax(parentheses: Node) -> bool {
    matches!(parentheses.field(), "condition" | "value" | "object")
        && matches!(
            parentheses.parent().kind(),
            "if_statement" | "while_statement" | "do_statement" | "switch_statement" | "with_statement"
        )
}

fn operator(node: Node<'_>) -> &str {
    node.child("operator").map_or("", Node::text)
}

fn rank(operator: &str) -> usize {
    OPERATORS.iter().position(|rank| rank.contains(&operator)).unwrap_or(0)
}

fn binding(node: Node) -> Binding {
    match node.kind() {
        "sequence_expression" | "ERROR" => Binding::Sequence,
        "assignment_expression" | "augmented_assignment_expression" | "arrow_function" | "yield_expression" => {
            Binding::Assignment
        }
        "ternary_expression" => Binding::Conditional,
        "binary_expression" => Binding::Binary(rank(operator(node))),
        "as_expression" | "satisfies_expression" => Binding::Binary(rank("as")),
        "unary_expression" | "await_expression" | "type_assertion" => Binding::Prefix,
        "update_expression" | "instantiation_expression" => Binding::Postfix,
        _ => Binding::Primary,
    }
}

/// The loosest expression that can stand at `place` without parentheses.
fn needed(place: Node, inner: Node) -> Binding {
    let parent = place.parent();
    match (parent.kind(), place.field()) {
        ("binary_expression", side) => match (operator(parent), side) {
            ("**", "left") => Binding::Postfix,
            (outer, "left") | (outer @ "**", _) => Binding::Binary(rank(outer)),
            (outer @ ("&&" | "||" | "??"), _) if outer == operator(inner) => Binding::Binary(rank(outer)),
            (outer, _) => Binding::Binary(rank(outer) + 1),
        },
        ("as_expression" | "satisfies_expression", _) => Binding::Binary(rank("as")),
        ("unary_expression" | "await_expression" | "type_assertion", _) => Binding::Prefix,
        ("ternary_expression", "condition") => Binding::Binary(0),
        ("expression_statement" | "return_statement" | "throw_statement" | "parenthesized_expression", _)
        | ("for_statement" | "template_substitution", _)
        | ("subscript_expression", "index") => Binding::Sequence,
        ("ternary_expression" | "arguments" | "array" | "spread_element" | "sequence_expression", _)
        | ("jsx_expression" | "yield_expression" | "computed_property_name", _)
        | (_, "value" | "right" | "body")
            if parent.kind() != "extends_clause" =>
        {
            Binding::Assignment
        }
        _ => Binding::Primary,
    }
}

/// Parentheses that do more than group.
fn is_special(inner: Node, place: Node) -> bool {
    let parent = place.parent();
    let is_head = matches!(place.field(), "object" | "function") || parent.kind() == "non_null_expression";
    let mixes = |a, b| operator(a) == "??" && matches!(operator(b), "||" | "&&");
    match (inner.kind(), parent.kind()) {
        (_, "ERROR" | "decorator") => true,
        // `("use strict")` is no directive.
        ("string", "expression_statement") => true,
        ("binary_expression", "binary_expression") => mixes(inner, parent) || mixes(parent, inner),
        // The type would take in the operator.
        ("as_expression" | "satisfies_expression", "binary_expression") => matches!(operator(parent), "|" | "&" | "<"),
        // `new (f())` is not `new f()`, and `(a?.b).c` fails where `a?.b.c` does not.
        _ if is_constructor(place) => chain(inner).any(|link| link.kind() == "call_expression"),
        _ => is_head && chain(inner).any(|link| link.child("optional_chain").is_some() || link.has_symbol("?.")),
    }
}

/// Whether a node is what `new` is applied to, or the start of it.
fn is_constructor(mut node: Node) -> bool {
    while node.field() == "object" {
        node = node.parent();
    }
    node.field() == "constructor"
}

/// The links of `a.b(c)[d]`, from the last to the first.
fn chain(node: Node) -> impl Iterator<Item = Node> {
    std::iter::successors(Some(node), |link| match link.kind() {
        "member_expression" | "subscript_expression" | "call_expression" | "non_null_expression" => link.parts().next(),
        _ => None,
    })
}

fn type_stands_alone(inner: Node, parent: Node) -> bool {
    let is_loose = matches!(inner.kind(), "function_type" | "constructor_type" | "conditional_type" | "infer_type");
    let is_list = matches!(inner.kind(), "union_type" | "intersection_type");
    match parent.kind() {
        "type_annotation" | "type_alias_declaration" | "type_arguments" | "tuple_type" | "default_type" => true,
        "conditional_type" => !is_loose || parent.child("right").is_some_and(|test| test.end() <= inner.start()),
        "union_type" | "function_type" | "constraint" | "rest_type" => !is_loose,
        "intersection_type" => !is_loose && inner.kind() != "union_type",
        _ => !is_loose && !is_list && !matches!(inner.kind(), "index_type_query" | "readonly_type"),
    }
}
