//! Java, as google-java-format and clang-format leave it.

use readledger_syntax::key;

use crate::definitions::Heading;
use crate::parse::{Language, Scanner};
use crate::tree::Node;
use crate::writer::Writer;
use crate::{comments, literals};

pub static JAVA: Language =
    Language { name: "Java", grammar: || tree_sitter_java::LANGUAGE.into(), write, define, scanner: Scanner::Robust };

fn write(out: &mut Writer, node: Node) {
    match node.kind() {
        "line_comment" | "block_comment" => comments::by_word(out, node.range()),
        "string_literal" if node.text().starts_with("\"\"\"\n") => text_block(out, node),
        "string_literal" => out.exact(node.range()),
        "hex_integer_literal" | "decimal_integer_literal" | "decimal_floating_point_literal" => {
            out.token(node.range(), literals::number(node.text()));
        }
        "" if node.is_trailing_comma() => out.skip(node.range()),
        _ => out.plain(node),
    }
}

/// The compiler takes off the indentation that all lines of a text block share.
fn text_block(out: &mut Writer, node: Node) {
    let filled = node.text().lines().skip(1).filter(|line| !line.trim_ascii().is_empty());
    let margin = filled.map(|line| line.len() - line.trim_ascii_start().len()).min().unwrap_or(0);
    let opener = node.start()..node.start() + 3;
    out.exact(opener.clone());
    out.lines(opener.end + 1..node.end(), |line| key(("string", line.get(margin..).unwrap_or("").trim_ascii_end())));
}

fn define(node: Node) -> Option<Heading> {
    match node.kind() {
        "class_declaration" | "record_declaration" => Heading::of("class", node),
        "interface_declaration" | "annotation_type_declaration" => Heading::of("interface", node),
        "enum_declaration" => Heading::of("enum", node),
        "method_declaration" | "constructor_declaration" | "compact_constructor_declaration" => {
            Heading::of("method", node)
        }
        "field_declaration" | "constant_declaration" => Heading::of("field", node.child("declarator")?),
        _ => None,
    }
}
