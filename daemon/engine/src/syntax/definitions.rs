//! The definitions of a version, by line and by name.

use readledger_syntax::Definition;

use crate::Span;

/// What a name may be asked for with, as it stands in its heading.
const KEYWORDS: [&str; 8] = ["def ", "class ", "fn ", "struct ", "impl ", "func ", "function ", "type "];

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

    /// The definitions that best answer to a name: by their whole path, by its end, or by either in another case.
    pub fn named(&self, symbol: &str) -> Vec<usize> {
        let paths: Vec<String> = (0..self.0.len()).map(|index| dotted(&self.path(index))).collect();
        let undecorated = symbol.trim().trim_end_matches("()").trim_start_matches(['#', ' ']);
        let undecorated = KEYWORDS.iter().fold(undecorated, |name, word| name.strip_prefix(word).unwrap_or(name));
        let tests: [fn(&str, &str) -> bool; 3] = [
            |path, name| path == name,
            ends_with_name,
            |path, name| ends_with_name(&path.to_lowercase(), &name.to_lowercase()),
        ];
        for test in tests {
            for name in [symbol.trim(), undecorated].map(dotted) {
                let found: Vec<usize> = (0..paths.len()).filter(|&index| test(&paths[index], &name)).collect();
                if !found.is_empty() {
                    return found;
                }
            }
        }
        Vec::new()
    }

    /// The paths that are most like a name, the nearest first.
    pub fn nearest(&self, symbol: &str, most: usize) -> Vec<String> {
        let symbol = dotted(symbol).to_lowercase();
        let own_name = symbol.rsplit('.').next().unwrap_or_default();
        let likeness = |index: usize| {
            let (name, path) = (self.0[index].name.to_lowercase(), self.path(index));
            (strsim::jaro_winkler(own_name, &name) + strsim::jaro_winkler(&symbol, &path.to_lowercase()) / 2.0, path)
        };
        let mut scored: Vec<(f64, String)> = (0..self.0.len()).map(likeness).collect();
        scored.sort_by(|a, b| b.0.total_cmp(&a.0).then_with(|| a.1.cmp(&b.1)));
        scored.dedup();
        scored.into_iter().take(most).map(|(_, path)| path).collect()
    }

    pub fn weight(&self) -> usize {
        self.0.iter().map(|definition| size_of::<Definition>() + definition.name.len()).sum()
    }
}

fn dotted(path: &str) -> String {
    path.replace("::", ".")
}

fn ends_with_name(path: &str, name: &str) -> bool {
    path.strip_suffix(name).is_some_and(|outer| outer.is_empty() || outer.ends_with('.'))
}
