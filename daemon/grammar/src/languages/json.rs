//! JSON, with or without comments. Only spacing is formatting.

use crate::comments;
use crate::definitions::Heading;
use crate::parse::{Language, Scanner};
use crate::tree::Node;
use crate::writer::Writer;

pub static JSON: Language =
    Language { name: "JSON", grammar: || tree_sitter_json::LANGUAGE.into(), write, define, scanner: Scanner::Robust };

fn write(out: &mut Writer, node: Node) {
    match node.kind() {
        "comment" => comments::by_line(out, node.range()),
        "string" => out.exact(node.range()),
        // Files such as `tsconfig.json` may have trailing commas.
        "ERROR" if node.text() == "," => out.children(node),
        _ => out.plain(node),
    }
}

/// The keys of the outermost object, and those below it whose values take several lines.
fn define(node: Node) -> Option<Heading> {
    if node.kind() != "pair" || (node.parent().parent().kind() != "document" && !node.text().contains('\n')) {
        return None;
    }
    Some(Heading::new("key", node.child("key")?))
}
