//! Python's rules for line breaks and indentation, which the grammar does not enforce.

use crate::tree::Node;
use crate::writer::Writer;

/// Whether a node is a statement, or a part of one that begins a line.
pub fn is_statement(node: Node) -> bool {
    match node.kind() {
        "elif_clause" | "else_clause" | "except_clause" | "finally_clause" | "case_clause" | "decorator" => true,
        "function_definition" | "class_definition" | "decorated_definition" => true,
        kind => kind.ends_with("_statement"),
    }
}

/// Counts as an error each line that breaks outside brackets, or is indented unlike the others of its block.
pub fn check(out: &mut Writer, module: Node) {
    Checker { out, brackets: 0, end: 0, may_break: true }.visit(module, "");
}

struct Checker<'w, 't> {
    out: &'w mut Writer<'t>,
    brackets: usize,
    /// Where the last token ended.
    end: usize,
    may_break: bool,
}

impl Checker<'_, '_> {
    fn visit<'n>(&mut self, node: Node<'n>, mut margin: &'n str) {
        if node.is_comment() {
            return;
        }
        if node.kind() == "block" {
            margin = node.parts().next().and_then(Node::indentation).unwrap_or(margin);
        }
        if is_statement(node) {
            self.may_break = true;
            if node.indentation().is_some_and(|own| own != margin) {
                self.out.error();
            }
        }
        if !node.is_leaf() && node.kind() != "string" {
            return node.children().for_each(|child| self.visit(child, margin));
        }
        let gap = self.out.text().get(self.end..node.start()).unwrap_or_default();
        let breaks = gap.split_inclusive('\n').any(|line| line.ends_with('\n') && !line.ends_with("\\\n"));
        if breaks && self.brackets == 0 && !self.may_break {
            self.out.error();
        }
        match node.symbol() {
            "(" | "[" | "{" => self.brackets += 1,
            ")" | "]" | "}" => self.brackets = self.brackets.saturating_sub(1),
            _ => {}
        }
        (self.end, self.may_break) = (node.end(), false);
    }
}
