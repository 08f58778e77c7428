//! Runs a grammar within limits. They count work and not time, so a text always gets the same answer.

use std::cell::Cell;
use std::fmt;
use std::ops::ControlFlow;

use readledger_syntax::{Grammar, Parsed};
use tree_sitter::{ParseOptions, ParseState, Parser};

use crate::definitions::{self, Define};
use crate::tree::Tree;
use crate::writer::{Rule, Writer};

/// The parser reports after every hundred steps. Real code takes less than one report for 40 bytes.
const BYTES_PER_REPORT: usize = 16;
/// The fewest and the most reports that any text is allowed. The most bounds the memory of a tree.
const REPORTS: (usize, usize) = (200, 20_000);
/// Text is handed over in pieces of this size, so that a scanner that reads it again and again can be stopped.
const PIECE: usize = 256;
/// How many times over a text may be read, and how many pieces besides.
const READINGS: (usize, usize) = (24, 4096);

/// A grammar and the rules for its trees.
pub struct Language {
    pub name: &'static str,
    pub grammar: fn() -> tree_sitter::Language,
    pub write: Rule,
    pub define: Define,
    /// For a language in which indentation is syntax: how many levels of it the grammar's scanner can hold. With more,
    /// the scanner overruns its buffer and aborts the process.
    pub max_indents: Option<usize>,
}

impl fmt::Debug for Language {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(self.name)
    }
}

impl Grammar for Language {
    fn parse(&self, text: &str) -> Option<Parsed> {
        if self.max_indents.is_some_and(|most| indents(text) > most) {
            return None;
        }
        let grammar = (self.grammar)();
        let tree = Tree::new(&parse_within_limits(&grammar, text)?, &grammar, text)?;
        let mut writer = Writer::new(text, self.write);
        writer.write(tree.root());
        let mut parsed = writer.finish();
        parsed.errors += tree.errors();
        parsed.definitions = definitions::find(&tree, self.define);
        Some(parsed)
    }

    fn indentation_is_syntax(&self) -> bool {
        self.max_indents.is_some()
    }
}

fn parse_within_limits(grammar: &tree_sitter::Language, text: &str) -> Option<tree_sitter::Tree> {
    let mut parser = Parser::new();
    parser.set_language(grammar).ok()?;
    let mut reports_left = (text.len() / BYTES_PER_REPORT + REPORTS.0).min(REPORTS.1);
    let pieces_left = Cell::new(text.len() / PIECE * READINGS.0 + READINGS.1);
    let mut read = |at: usize, _| {
        pieces_left.set(pieces_left.get().saturating_sub(1));
        let len = if pieces_left.get() == 0 { 0 } else { PIECE };
        let rest = text.as_bytes().get(at..).unwrap_or_default();
        &rest[..len.min(rest.len())]
    };
    let mut report = |_: &ParseState| {
        reports_left = reports_left.saturating_sub(1);
        if reports_left == 0 || pieces_left.get() == 0 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    };
    let tree = parser.parse_with_options(&mut read, None, Some(ParseOptions::new().progress_callback(&mut report)));
    tree.filter(|_| pieces_left.get() > 0)
}

/// At least as many levels as the text's indentation has: the columns at which a line, or what follows one of YAML's
/// markers at its start, begins.
fn indents(text: &str) -> usize {
    let mut columns = std::collections::BTreeSet::new();
    for line in text.split(['\n', '\r']) {
        let mut column = 0;
        for byte in line.bytes() {
            match byte {
                b' ' => {}
                b'\t' => column += 7,
                _ => drop(columns.insert(column)),
            }
            if !b" \t-?:\\".contains(&byte) {
                break;
            }
            column += 1;
            // A rule of dashes opens nothing.
            if byte == b'-' && line.as_bytes().get(column) == Some(&b'-') {
                break;
            }
        }
    }
    columns.len()
}
