//! Runs a grammar within limits. They count work, so that a text gets the same answer on a busy machine.

use std::borrow::Cow;
use std::cell::Cell;
use std::collections::BTreeSet;
use std::fmt;
use std::ops::ControlFlow;
use std::sync::Mutex;
use std::time::{Duration, Instant};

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
/// For work that the counts above miss. No real file comes near it.
const LAST_RESORT: Duration = Duration::from_secs(10);
const MAX_OPEN_TAGS: usize = 1000;
/// A tree takes about fifty times the memory of its text, so texts of more bytes than this take turns.
const LARGE: usize = 512 << 10;
static LARGE_PARSE: Mutex<()> = Mutex::new(());

/// A grammar and the rules for its trees.
pub struct Language {
    pub name: &'static str,
    pub grammar: fn() -> tree_sitter::Language,
    pub write: Rule,
    pub define: Define,
    pub scanner: Scanner,
}

/// What a grammar's hand-written scanner must be kept from. It is C code, so a fault in it ends the process.
#[derive(Clone, Copy)]
pub enum Scanner {
    /// Nothing that is known.
    Robust,
    /// It overruns its buffer with more levels of indentation than these.
    Indentation(usize),
    /// It copies all open tags at each token.
    Tags,
    /// It looks characters up in a table of bytes, and reads out of bounds for any other.
    AsciiOnly,
}

impl fmt::Debug for Language {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(self.name)
    }
}

impl Grammar for Language {
    fn parse(&self, text: &str) -> Option<Parsed> {
        let input: Cow<[u8]> = match self.scanner {
            Scanner::Indentation(most) if indents(text) > most => return None,
            Scanner::Tags if open_tags(text) > MAX_OPEN_TAGS => return None,
            // The tree gives only places, so letters can stand in for the other bytes.
            Scanner::AsciiOnly => text.bytes().map(|byte| if byte.is_ascii() { byte } else { b'x' }).collect(),
            _ => text.as_bytes().into(),
        };
        let _alone = (text.len() > LARGE).then(|| LARGE_PARSE.lock());
        let grammar = (self.grammar)();
        let tree = Tree::new(&parse_within_limits(&grammar, &input)?, &grammar, text)?;
        let mut writer = Writer::new(text, self.write);
        writer.write(tree.root());
        let mut parsed = writer.finish();
        parsed.errors += tree.errors();
        parsed.definitions = definitions::find(&tree, self.define);
        Some(parsed)
    }

    fn indentation_is_syntax(&self) -> bool {
        matches!(self.scanner, Scanner::Indentation(_))
    }
}

fn parse_within_limits(grammar: &tree_sitter::Language, text: &[u8]) -> Option<tree_sitter::Tree> {
    let mut parser = Parser::new();
    parser.set_language(grammar).ok()?;
    let (started, mut reports, mut reached) = (Instant::now(), 0, 0);
    let pieces_left = Cell::new(text.len() / PIECE * READINGS.0 + READINGS.1);
    let mut read = |at: usize, _| {
        pieces_left.set(pieces_left.get().saturating_sub(1));
        let len = if pieces_left.get() == 0 { 0 } else { PIECE };
        let rest = text.get(at..).unwrap_or_default();
        &rest[..len.min(rest.len())]
    };
    let mut report = |state: &ParseState| {
        (reports, reached) = (reports + 1, state.current_byte_offset().max(reached));
        let allowed = (REPORTS.0 + reached / BYTES_PER_REPORT).min(REPORTS.1);
        let is_spent = reports > allowed || pieces_left.get() == 0 || started.elapsed() > LAST_RESORT;
        if is_spent { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    };
    let tree = parser.parse_with_options(&mut read, None, Some(ParseOptions::new().progress_callback(&mut report)));
    tree.filter(|_| pieces_left.get() > 0)
}

/// At least as many levels as the text's indentation has: the columns at which a line, or what follows one of YAML's
/// markers at its start, begins.
fn indents(text: &str) -> usize {
    let (mut columns, mut column, mut in_margin) = (BTreeSet::new(), 0, true);
    let mut bytes = text.bytes().peekable();
    while let Some(byte) = bytes.next() {
        match byte {
            b'\n' | b'\r' | b'\x0c' => (column, in_margin) = (0, true),
            _ if !in_margin => {}
            b' ' => column += 1,
            b'\t' => column += 8,
            // Python's indentation goes on after a backslash.
            b'\\' if bytes.next_if_eq(&b'\n').is_some() => {}
            _ => {
                columns.insert(column);
                column += 1;
                in_margin = b"-?:".contains(&byte) && matches!(bytes.peek(), Some(b' ' | b'\t'));
            }
        }
    }
    columns.len()
}

/// Roughly the most tags that are open at once. Those that need no end tag do not count.
fn open_tags(text: &str) -> usize {
    const UNCLOSED: &str =
        "area base br col dd dt embed hr img input li link meta option p param source td th tr track wbr";
    let (mut open, mut most) = (0usize, 0);
    for tag in text.split('<').skip(1) {
        let name = tag.trim_start_matches('/').split(|char: char| !char.is_ascii_alphanumeric()).next().unwrap_or("");
        let closes_itself = tag.split_once('>').is_none_or(|(inside, _)| inside.ends_with('/'));
        if !name.is_empty() && !closes_itself && !UNCLOSED.split(' ').any(|other| other.eq_ignore_ascii_case(name)) {
            open = if tag.starts_with('/') { open.saturating_sub(1) } else { open + 1 };
            most = most.max(open);
        }
    }
    most
}
