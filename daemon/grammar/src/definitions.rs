//! Finds the definitions in a tree, and their lines.

use readledger_syntax::Definition;

use crate::tree::{Node, Tree};

/// The longest name that is kept, in bytes.
const MAX_NAME: usize = 120;

/// Says whether a node is a definition.
pub type Define = fn(Node) -> Option<Heading>;

/// What a definition is called, and where.
pub struct Heading {
    pub kind: &'static str,
    pub name: String,
    /// The byte at which the name stands.
    pub at: usize,
}

impl Heading {
    /// A definition that is called by the text of `name`.
    pub fn new(kind: &'static str, name: Node) -> Self {
        Self::called(kind, name.text().trim_matches(['"', '\'', '`']), name)
    }

    pub fn called(kind: &'static str, name: &str, place: Node) -> Self {
        let words: Vec<&str> = name[..name.floor_char_boundary(MAX_NAME)].split_whitespace().collect();
        Self { kind, name: words.join(" "), at: place.start() }
    }

    /// A definition that has its name in the field `name`.
    pub fn of(kind: &'static str, node: Node) -> Option<Self> {
        Some(Self::new(kind, node.child("name")?))
    }
}

struct Finder<'t> {
    text: &'t str,
    define: Define,
    line_ends: Vec<usize>,
    found: Vec<Definition>,
}

pub fn find(tree: &Tree, define: Define) -> Vec<Definition> {
    let line_ends = tree.text().match_indices('\n').map(|(at, _)| at).collect();
    let mut finder = Finder { text: tree.text(), define, line_ends, found: Vec::new() };
    finder.search(tree.root(), None);
    finder.found
}

impl Finder<'_> {
    fn search(&mut self, node: Node, parent: Option<usize>) {
        for part in node.parts().filter(|part| !part.is_leaf()) {
            let mut inside = parent;
            if let Some(Heading { kind, name, at }) = (self.define)(part) {
                let whole = with_wrappers(part);
                let end = self.text[..whole.end()].trim_ascii_end().len();
                let heading = self.line(at);
                let lines = self.first_line(whole)..heading.max(self.line(end)) + 1;
                inside = Some(self.found.len());
                self.found.push(Definition { name, kind, parent, heading, lines });
            }
            self.search(part, inside);
        }
    }

    fn line(&self, at: usize) -> usize {
        self.line_ends.partition_point(|&end| end < at)
    }

    /// Takes in the attributes before a node, and the comments that stand directly above it.
    fn first_line(&self, node: Node) -> usize {
        let mut first = self.line(node.start());
        // The comments above the first item of an indented block stand outside that block.
        for before in node.starting_here().flat_map(Node::earlier) {
            let adjoins = self.line(before.end() - 1) + 1 >= first && before.indentation().is_some();
            let is_doc = before.is_comment() && adjoins && !["//!", "#!"].iter().any(|s| before.text().starts_with(s));
            if !is_doc && !matches!(before.kind(), "attribute_item" | "decorator") {
                break;
            }
            first = self.line(before.start());
        }
        first
    }
}

/// The outermost node that only decorates, exports or declares `node`.
fn with_wrappers(mut node: Node) -> Node {
    loop {
        let parent = node.parent();
        node = match parent.kind() {
            "decorated_definition" | "export_statement" | "template_declaration" | "ambient_declaration" => parent,
            "lexical_declaration"
            | "variable_declaration"
            | "expression_statement"
            | "type_declaration"
            | "const_declaration"
            | "var_declaration"
                if parent.only_part().is_some() =>
            {
                parent
            }
            _ => return node,
        };
    }
}
