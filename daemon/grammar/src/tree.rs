//! A syntax tree in one flat list, in which a node finds its parent and siblings at no cost.

use std::ops::Range;

/// The rules walk a tree by recursion, so a deeper one could overflow the stack.
const MAX_DEPTH: usize = 400;
/// The root is nobody's sibling, so its index can stand for none.
const NONE: u32 = 0;

struct Slot {
    kind: u16,
    field: u16,
    named: bool,
    start: u32,
    end: u32,
    parent: u32,
    previous: u32,
    next: u32,
}

/// The nodes that hold any text, each before its children.
pub struct Tree<'t> {
    text: &'t str,
    kinds: Vec<&'t str>,
    fields: Vec<&'t str>,
    slots: Vec<Slot>,
    errors: usize,
}

impl<'t> Tree<'t> {
    /// Gives nothing for a tree that is too deep.
    pub fn new(parsed: &tree_sitter::Tree, grammar: &'t tree_sitter::Language, text: &'t str) -> Option<Self> {
        let kinds = (0..grammar.node_kind_count() as u16).map(|id| grammar.node_kind_for_id(id).unwrap_or_default());
        let fields = (0..=grammar.field_count() as u16).map(|id| grammar.field_name_for_id(id).unwrap_or_default());
        let mut tree = Self { text, kinds: kinds.collect(), fields: fields.collect(), slots: Vec::new(), errors: 0 };
        let (mut cursor, mut ancestors, mut previous) = (parsed.walk(), Vec::new(), NONE);
        loop {
            let (node, index) = (cursor.node(), tree.slots.len() as u32);
            tree.errors += usize::from(node.is_error() || node.is_missing());
            if !text.get(node.byte_range())?.is_empty() || index == 0 {
                tree.push(node, cursor.field_id().map_or(0, u16::from), ancestors.last().copied(), previous);
                previous = index;
                if cursor.goto_first_child() {
                    ancestors.push(index);
                    previous = NONE;
                    if ancestors.len() > MAX_DEPTH {
                        return None;
                    }
                    continue;
                }
            }
            while !cursor.goto_next_sibling() {
                let Some(parent) = ancestors.pop() else {
                    // A missing token can be hidden from the cursor.
                    tree.errors = tree.errors.max(parsed.root_node().has_error().into());
                    return Some(tree);
                };
                cursor.goto_parent();
                previous = parent;
            }
        }
    }

    fn push(&mut self, node: tree_sitter::Node, field: u16, parent: Option<u32>, previous: u32) {
        if previous != NONE {
            self.slots[previous as usize].next = self.slots.len() as u32;
        }
        let (start, end) = (node.start_byte() as u32, node.end_byte() as u32);
        let (kind, named, parent) = (node.kind_id(), node.is_named(), parent.unwrap_or(0));
        self.slots.push(Slot { kind, field, named, start, end, parent, previous, next: NONE });
    }

    pub fn root(&self) -> Node<'_> {
        Node { tree: self, index: 0 }
    }

    pub fn text(&self) -> &'t str {
        self.text
    }

    /// How many places did not parse.
    pub fn errors(&self) -> usize {
        self.errors
    }
}

#[derive(Clone, Copy)]
pub struct Node<'t> {
    tree: &'t Tree<'t>,
    index: u32,
}

impl PartialEq for Node<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.index == other.index
    }
}

impl<'t> Node<'t> {
    fn slot(self) -> &'t Slot {
        &self.tree.slots[self.index as usize]
    }

    fn at(self, index: u32) -> Option<Self> {
        (index != NONE).then_some(Self { index, ..self })
    }

    /// The grammar's name for it. Keywords and punctuation have none.
    pub fn kind(self) -> &'t str {
        if self.slot().named { self.tree.kinds.get(self.slot().kind as usize).unwrap_or(&"ERROR") } else { "" }
    }

    /// The text of a keyword or of punctuation. Other nodes have none.
    pub fn symbol(self) -> &'t str {
        if self.slot().named { "" } else { self.text() }
    }

    /// The grammar's name for its part in its parent, if any.
    pub fn field(self) -> &'t str {
        self.tree.fields[self.slot().field as usize]
    }

    pub fn start(self) -> usize {
        self.slot().start as usize
    }

    pub fn end(self) -> usize {
        self.slot().end as usize
    }

    pub fn range(self) -> Range<usize> {
        self.start()..self.end()
    }

    pub fn text(self) -> &'t str {
        &self.tree.text[self.range()]
    }

    /// The blanks before it, if nothing else is before it on its line.
    pub fn indentation(self) -> Option<&'t str> {
        let before = &self.tree.text[..self.start()];
        let rest = before.trim_end_matches([' ', '\t']);
        (rest.is_empty() || rest.ends_with('\n')).then(|| &before[rest.len()..])
    }

    pub fn is_comment(self) -> bool {
        matches!(self.kind(), "comment" | "line_comment" | "block_comment" | "html_comment")
    }

    pub fn is_leaf(self) -> bool {
        self.children().next().is_none()
    }

    /// The root is its own parent.
    pub fn parent(self) -> Self {
        Self { index: self.slot().parent, ..self }
    }

    pub fn children(self) -> impl Iterator<Item = Self> {
        let has_any = self.tree.slots.get(self.index as usize + 1).is_some_and(|next| next.parent == self.index);
        let first = self.at(self.index + 1).filter(|_| has_any);
        std::iter::successors(first, |node| node.at(node.slot().next))
    }

    /// Its children but for keywords, punctuation and comments.
    pub fn parts(self) -> impl Iterator<Item = Self> {
        self.children().filter(|child| !matches!(child.kind(), "" | "line_continuation") && !child.is_comment())
    }

    /// Its part, if it has exactly one.
    pub fn only_part(self) -> Option<Self> {
        let mut parts = self.parts();
        parts.next().filter(|_| parts.next().is_none())
    }

    pub fn child(self, field: &str) -> Option<Self> {
        self.children().find(|child| child.field() == field)
    }

    pub fn child_of_kind(self, kind: &str) -> Option<Self> {
        self.children().find(|child| child.kind() == kind)
    }

    pub fn has_symbol(self, symbol: &str) -> bool {
        self.children().any(|child| child.symbol() == symbol)
    }

    /// It and the nodes around it that begin where it does, from the inside out.
    pub fn starting_here(self) -> impl Iterator<Item = Self> {
        let outer = |node: &Self| Some(node.parent()).filter(|outer| outer != node && outer.start() == node.start());
        std::iter::successors(Some(self), outer)
    }

    /// Its earlier siblings, nearest first.
    pub fn earlier(self) -> impl Iterator<Item = Self> {
        std::iter::successors(Some(self), |node| node.at(node.slot().previous)).skip(1)
    }

    /// The sibling before it, comments aside.
    pub fn previous(self) -> Option<Self> {
        self.earlier().find(|node| !node.is_comment())
    }

    /// The sibling after it, comments aside.
    pub fn next(self) -> Option<Self> {
        std::iter::successors(Some(self), |node| node.at(node.slot().next)).skip(1).find(|node| !node.is_comment())
    }

    /// Whether it is a comma after the last item of a list. Those of `[,]` and `[a,,]` stand for holes.
    pub fn is_trailing_comma(self) -> bool {
        self.symbol() == ","
            && self.parent().kind() != "ERROR"
            && self.next().is_none_or(|next| matches!(next.symbol(), ")" | "]" | "}" | ">"))
            && self.previous().is_some_and(|item| !matches!(item.symbol(), "," | "(" | "[" | "{"))
    }

    /// Whether it is the first comma of its list.
    pub fn is_first_comma(self) -> bool {
        !self.earlier().any(|node| node.symbol() == ",")
    }
}
