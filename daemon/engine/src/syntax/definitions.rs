//! The definitions of a version, by line and by name.

use readledger_syntax::Definition;

use crate::Span;

#[derive(Debug, Default)]
pub(crate) struct Definitions(Vec<Definition>);

impl Definitions {
    pub(super) fn new(all: Vec<Definition>) -> Self {
        Self(all)
    }

    /// In order, each before those inside it.
    pub fn all(&self) -> &[Definition] {
        &self.0
    }

    /// The lines of a definition, with its decorators and doc comment.
    pub fn span(&self, index: usize) -> Span {
        Span::new(self.0[index].lines.start, self.0[index].lines.end)
    }

    /// A definition and those around it, from the inside out.
    pub fn outward(&self, index: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(index), |&index| self.0[index].parent)
    }

    /// The innermost definition that a line stands in.
    pub fn at(&self, line: usize) -> Option<usize> {
        let last = self.0.partition_point(|definition| definition.lines.start <= line).checked_sub(1)?;
        self.outward(last).find(|&index| self.span(index).has(line))
    }

    /// The name of a definition after those around it, such as `Box.area`.
    pub fn path(&self, index: usize) -> String {
        let mut names: Vec<&str> = self.outward(index).map(|index| self.0[index].name.as_str()).collect();
        names.reverse();
        names.join(".")
    }

    /// The paths of the innermost definitions that the lines of some spans stand in, in order and once each. An empty
    /// span stands in the definition that has the lines on both its sides.
    pub fn around(&self, spans: &[Span]) -> Vec<String> {
        let mut found = Vec::new();
        for &span in spans {
            found.extend(span.range().filter_map(|line| self.at(line)));
            if let Some(after) = self.at(span.start).filter(|_| span.is_empty()) {
                found.extend(self.outward(after).find(|&index| self.span(index).start < span.start));
            }
            found.dedup();
        }
        found.sort_unstable();
        found.dedup();
        let mut seen = foldhash::HashSet::default();
        found.into_iter().map(|index| self.path(index)).filter(|path| seen.insert(path.clone())).collect()
    }

    pub(super) fn weight(&self) -> usize {
        self.0.iter().map(|definition| size_of::<Definition>() + definition.name.len()).sum()
    }
}
