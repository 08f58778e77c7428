//! Reads by definition: an outline, and why a symbol cannot be read.

use std::fmt::{self, Display, Formatter};
use std::ops::Range;

use readledger_proto::refusal::Code;
use readledger_proto::reply::{LineRange, Outline};

use crate::escape::OneLine;
use crate::sheet::{Count, Leading, Sheet, Span};

/// Why a file's definitions, or one of them, cannot be read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum NoDefinition {
    /// The path is a folder.
    Folder,
    /// No grammar reads this kind of file.
    NoGrammar,
    /// The file is over the size setting.
    TooLarge,
    /// The grammar gave up on it.
    TooComplex,
    /// No definition has the name.
    Missing {
        /// The name that was asked for.
        symbol: String,
        /// The names that are most like it.
        nearest: Vec<String>,
        /// Whether the whole file parses.
        parses: bool,
    },
    /// Definitions with different full names have it.
    Ambiguous {
        /// The name that was asked for.
        symbol: String,
        /// The first few of them, by their full names.
        matches: Vec<(String, Range<usize>)>,
        /// How many more there are.
        others: usize,
    },
    /// The definition has none of the lines that were asked for with it.
    Elsewhere(Range<usize>),
}

impl NoDefinition {
    /// The code of the refusal.
    pub fn code(&self) -> Code {
        match self {
            Self::Folder | Self::NoGrammar | Self::Elsewhere(_) => Code::INVALID_REQUEST,
            Self::TooLarge | Self::TooComplex => Code::OVER_LIMIT,
            Self::Missing { .. } => Code::STRING_NOT_FOUND,
            Self::Ambiguous { .. } => Code::AMBIGUOUS_MATCH,
        }
    }
}

impl Display for NoDefinition {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        const INSTEAD: &str = "Search it, or read it with start and end.";
        match self {
            Self::Folder => write!(f, "outline and symbol are for a file. Read the folder without them, or search it."),
            Self::NoGrammar => write!(f, "there is no grammar for its language, so no outline or symbol. {INSTEAD}"),
            Self::TooLarge => write!(f, "it is too large to parse (max_parse_kib), so no outline or symbol. {INSTEAD}"),
            Self::TooComplex => write!(f, "it is too deeply nested or too slow to parse. {INSTEAD}"),
            Self::Missing { symbol, nearest, parses } => {
                write!(f, "it has no definition `{}`.", OneLine(symbol))?;
                if !parses {
                    write!(f, " Parts of it do not parse, which can hide one: try search.")?;
                }
                if nearest.is_empty() { Ok(()) } else { write!(f, " Nearest: {}.", OneLine(&nearest.join(", "))) }
            }
            Self::Ambiguous { symbol, matches, others } => {
                write!(f, "`{}` names several definitions:", OneLine(symbol))?;
                for (n, (name, lines)) in matches.iter().enumerate() {
                    write!(f, "{} {} ({})", if n > 0 { "," } else { "" }, OneLine(name), Span(numbers(lines)))?;
                }
                if *others > 0 {
                    write!(f, " and {others} more")?;
                }
                write!(f, ". Give one of these names.")
            }
            Self::Elsewhere(lines) => {
                write!(f, "the symbol is at {}. Leave out start, end and around.", Span(numbers(lines)))
            }
        }
    }
}

/// The numbers of lines that are counted from 0.
pub(crate) fn numbers(lines: &Range<usize>) -> LineRange {
    LineRange::new(lines.start as u32 + 1, lines.end as u32)
}

/// Each heading is shown as any line is, so that it can be quoted and edited. Its extent comes below it.
pub(crate) fn outline(sheet: &mut Sheet<'_, '_>, outline: &Outline) -> fmt::Result {
    let (path, total) = (Leading(&outline.excerpt.path), Count(outline.total, "line"));
    write!(sheet.line()?, "{path} ({total}; outline)")?;
    for (line, definition) in outline.excerpt.lines.iter().zip(&outline.definitions) {
        sheet.numbered(line)?;
        extent(sheet, definition.lines)?;
    }
    if outline.definitions.is_empty() && outline.next.is_none() {
        sheet.line()?.write_str("No definitions.")?;
    }
    if outline.has_errors {
        sheet.line()?.write_str("Note: parts of the file do not parse, so definitions may be missing.")?;
    }
    let Some(next) = outline.next else { return Ok(()) };
    write!(sheet.line()?, "[more] definitions remain; read the outline on with start={next}")
}

pub(crate) fn extent(sheet: &mut Sheet<'_, '_>, lines: LineRange) -> fmt::Result {
    if lines.start < lines.end { write!(sheet.line()?, "({})", Span(lines)) } else { Ok(()) }
}
