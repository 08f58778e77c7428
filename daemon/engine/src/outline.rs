//! Reads by definition, and the names of the definitions that shown lines stand in.

use std::sync::Arc;

use readledger_wording::{NoDefinition, size};

use crate::ledger::Standing;
use crate::show::Clipping;
use crate::syntax::{Basis, Definitions, Syntax};
use crate::{Budget, Excerpt, History, Labels, Span, Visit};

/// The most names that are offered in place of a missing one.
const MAX_NEAREST: usize = 5;
/// The most matches that are listed.
const MAX_MATCHES: usize = 20;
/// The most bytes of a name that a refusal repeats.
const MAX_ECHO: usize = 200;

/// The headings of a file's definitions.
#[derive(Debug)]
pub struct Outline {
    /// The heading of each entry.
    pub excerpt: Excerpt,
    /// In order, each before those inside it.
    pub entries: Vec<OutlineEntry>,
    /// The heading of the first definition that did not fit.
    pub next: Option<usize>,
    /// Parts of the file do not parse.
    pub has_errors: bool,
}

/// One definition of an [`Outline`].
#[derive(Debug)]
pub struct OutlineEntry {
    /// Its name after those of the definitions around it.
    pub path: String,
    /// A word for what it is.
    pub kind: &'static str,
    /// How many definitions it stands in.
    pub depth: usize,
    /// All its lines.
    pub span: Span,
}

impl History {
    /// Whether an outline of the present version can be asked for. This parses nothing.
    pub fn may_have_outline(&self) -> bool {
        self.language().has_definitions() && self.language().reads(self.head())
    }

    fn defined_head(&self) -> Result<Arc<Syntax>, NoDefinition> {
        if !self.language().has_definitions() {
            return Err(NoDefinition::NoGrammar);
        }
        if !self.language().reads(self.head()) {
            return Err(NoDefinition::TooLarge);
        }
        Some(self.syntax(self.head())).filter(|syntax| syntax.basis != Basis::Lines).ok_or(NoDefinition::TooComplex)
    }

    /// The lines of the definition called `symbol`, as far as they lie `within` some spans. Definitions with one full
    /// name, such as overloads or a type and its implementations, count as one.
    pub fn symbol(&self, symbol: &str, within: &[Span]) -> Result<Vec<Span>, NoDefinition> {
        let syntax = self.defined_head()?;
        let (definitions, found) = (&syntax.definitions, syntax.definitions.named(symbol));
        let symbol = symbol[..symbol.floor_char_boundary(MAX_ECHO)].to_owned();
        let Some(&first) = found.first() else {
            let nearest = definitions.nearest(&symbol, MAX_NEAREST);
            return Err(NoDefinition::Missing { symbol, nearest, parses: syntax.parses() });
        };
        if found.iter().any(|&index| definitions.path(index) != definitions.path(first)) {
            let listed = found.iter().take(MAX_MATCHES);
            let matches = listed.map(|&index| (definitions.path(index), definitions.span(index).range())).collect();
            return Err(NoDefinition::Ambiguous { symbol, matches, others: found.len().saturating_sub(MAX_MATCHES) });
        }
        let parts =
            found.iter().flat_map(|&index| within.iter().map(move |&bounds| definitions.span(index).clamp_to(bounds)));
        Some(Span::merged(parts))
            .filter(|spans| !spans.is_empty())
            .ok_or(NoDefinition::Elsewhere(definitions.span(first).range()))
    }
}

impl Visit<'_> {
    /// Shows the headings that lie `within` some spans. Only these lines count as shown.
    pub fn outline(&mut self, within: &[Span], labels: Labels, budget: &mut Budget) -> Result<Outline, NoDefinition> {
        let (syntax, head) = (self.history.defined_head()?, self.history.head().clone());
        let (definitions, layout) = (&syntax.definitions, self.layout(labels, Clipping::Around(&[])));
        let mut excerpt = Excerpt::fit(&head, &[], layout, budget);
        let (mut entries, mut next) = (Vec::new(), None);
        for (index, definition) in definitions.all().iter().enumerate() {
            let (heading, span) = (definition.heading, definitions.span(index));
            // Of the definitions on one line, the first stands for all.
            let is_new = excerpt.lines.last().is_none_or(|last| last.line < heading);
            if !is_new || !within.iter().any(|span| span.has(heading)) {
                continue;
            }
            let line = Excerpt::fit(&head, &[Span::line(heading)], layout, budget);
            // The extent takes the place of the dots between blocks, for which there is room already.
            let extent = size::extent(span.range()).saturating_sub(size::gap());
            let Some(bytes) = budget.bytes.checked_sub(extent).filter(|_| line.complete) else {
                next = Some(heading);
                break;
            };
            budget.bytes = bytes;
            excerpt.lines.extend(line.lines);
            let depth = definitions.outward(index).count() - 1;
            entries.push(OutlineEntry { path: definitions.path(index), kind: definition.kind, depth, span });
        }
        self.deliver(&mut excerpt, labels, Standing::Read);
        Ok(Outline { excerpt, entries, next, has_errors: !syntax.parses() })
    }
}

impl Excerpt {
    /// Names the definitions that some of its lines stand in, as far as there is room. `lines` must be in order.
    ///
    /// A name holds to the end of its block of lines. A heading needs none but that of the definition around it.
    pub(crate) fn name_definitions(
        &mut self,
        definitions: &Definitions,
        lines: impl IntoIterator<Item = usize>,
        budget: &mut Budget,
    ) {
        let mut last = None;
        for line in lines {
            let Ok(row) = self.lines.binary_search_by_key(&line, |shown| shown.line) else { continue };
            let mut around = definitions.at(line).into_iter().flat_map(|index| definitions.outward(index));
            let Some(index) = around.find(|&index| definitions.all()[index].heading != line) else { continue };
            // Within a block, lines and rows advance together.
            let place = Some((index, line - row));
            if std::mem::replace(&mut last, place) != place {
                let path = definitions.path(index);
                if !budget.take(size::in_definition(&path)) {
                    return;
                }
                self.definitions.push((line, path));
            }
        }
    }
}
