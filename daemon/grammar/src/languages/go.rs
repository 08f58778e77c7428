//! Go, as gofmt leaves it.

use crate::definitions::Heading;
use crate::parse::{Language, Scanner};
use crate::tree::Node;
use crate::writer::{Mark, Writer};
use crate::{comments, literals};

pub static GO: Language =
    Language { name: "Go", grammar: || tree_sitter_go::LANGUAGE.into(), write, define, scanner: Scanner::Robust };

fn write(out: &mut Writer, node: Node) {
    construct(out, node);
    // Go puts a semicolon after a value at the end of a line, even where the grammar reads on.
    let is_value = node.text().ends_with(|last: char| last.is_alphanumeric() || "_)]}\"'`".contains(last));
    let rest = out.text()[node.end()..].trim_start_matches([' ', '\t']);
    if is_value && !node.is_comment() && (rest.starts_with('\n') || rest.starts_with("//")) {
        out.mark_last(Mark::End);
    }
}

fn construct(out: &mut Writer, node: Node) {
    match node.kind() {
        // The comment above this import is C code.
        "comment" if node.next().is_some_and(|next| next.text() == "import \"C\"") => {
            comments::exact(out, node.range())
        }
        "comment" => comments::by_line(out, node.range()),
        "empty_statement" if node.parent().kind() == "statement_list" => out.skip(node.range()),
        "" if node.is_trailing_comma()
            || (node.symbol() == ";" && node.indentation().is_none() && holds_statements(node.parent())) =>
        {
            out.skip(node.range());
        }
        "" => out.plain(node),
        "interpreted_string_literal" | "raw_string_literal" => out.exact(node.range()),
        "int_literal" | "float_literal" | "imaginary_literal" => out.token(node.range(), literals::number(node.text())),
        "parenthesized_expression" if is_redundant(node) => out.unwrapped(node),
        "parameter_list" if is_lone_result(node) => out.unwrapped(node),
        _ if holds_statements(node.parent()) => out.statement(|out| out.plain(node)),
        _ => out.plain(node),
    }
}

fn holds_statements(node: Node) -> bool {
    matches!(
        node.kind(),
        "source_file"
            | "statement_list"
            | "field_declaration_list"
            | "interface_type"
            | "import_spec_list"
            | "var_spec_list"
            | "const_declaration"
            | "type_declaration"
    )
}

/// Parentheses around a whole condition, or around other parentheses.
fn is_redundant(parentheses: Node) -> bool {
    let is_condition = matches!(
        parentheses.parent().kind(),
        "if_statement" | "for_statement" | "for_clause" | "range_clause" | "expression_switch_statement"
    );
    is_condition || parentheses.only_part().is_some_and(|inner| inner.kind() == "parenthesized_expression")
}

/// The parentheses of `func f() (int)`.
fn is_lone_result(list: Node) -> bool {
    list.field() == "result" && list.only_part().is_some_and(|result| result.child("name").is_none())
}

fn define(node: Node) -> Option<Heading> {
    let at_top = || [node.parent().parent(), node.parent().parent().parent()].iter().any(|n| n.kind() == "source_file");
    match node.kind() {
        "function_declaration" => Heading::of("function", node),
        "method_declaration" => {
            let receiver = node.child("receiver")?.only_part()?.child("type")?.text();
            let (owner, name) = (receiver.trim_start_matches('*').split('[').next()?, node.child("name")?);
            Some(Heading::called("method", &format!("{owner}.{}", name.text()), name))
        }
        "method_elem" => Heading::of("method", node),
        "type_spec" | "type_alias" => Heading::of("type", node),
        "const_spec" if at_top() => Heading::of("constant", node),
        "var_spec" if at_top() => Heading::of("variable", node),
        _ => None,
    }
}
