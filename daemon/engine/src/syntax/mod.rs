//! What a version's language makes of it: tokens, by which formatting is judged, and definitions.
//!
//! Two texts with the same tokens differ only in formatting. Grammars and lexers both err toward seeing a difference,
//! which costs a refusal and never a wrong edit.

mod code;
mod definitions;
mod language;
mod layout;
mod markdown;
mod nesting;
mod tokens;

use std::sync::Arc;

pub(crate) use definitions::Definitions;
pub use language::Language;
use language::Reader;
pub(crate) use language::is_section_heading;
use layout::Layout;
pub(crate) use nesting::{Nesting, is_closer, is_decorator};
pub(crate) use readledger_syntax::{Definition, Role, Token, key};
pub(crate) use tokens::Tokens;

use crate::Lines;

/// Where a version's tokens come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Basis {
    /// With the number of places that did not parse.
    Grammar {
        errors: usize,
    },
    Lexer,
    /// It is too large, or its grammar gave up. Each line is one token.
    Lines,
}

/// The tokens and definitions of one version.
#[derive(Debug)]
pub(crate) struct Syntax {
    pub tokens: Tokens,
    pub definitions: Arc<Definitions>,
    pub basis: Basis,
}

impl Syntax {
    /// Parses or lexes. [`History::syntax`](crate::History::syntax) does so once for each version.
    pub fn of(lines: &Lines, language: Language) -> Self {
        let without_definitions = |tokens, basis| Self { tokens, definitions: Arc::default(), basis };
        let only_lines = || without_definitions(layout::lex(lines, Layout::Data), Basis::Lines);
        match language.reader {
            _ if !language.reads(lines) => only_lines(),
            Reader::Grammar(grammar) => grammar.parse(lines.body()).map_or_else(only_lines, |parsed| Self {
                tokens: Tokens { all: parsed.tokens, balanced: parsed.balanced },
                definitions: Definitions::new(parsed.definitions).into(),
                basis: Basis::Grammar { errors: parsed.errors },
            }),
            Reader::Layout(Layout::Markdown) => Self {
                tokens: layout::lex(lines, Layout::Markdown),
                definitions: Definitions::new(markdown::sections(lines)).into(),
                basis: Basis::Lexer,
            },
            Reader::Layout(layout) => without_definitions(layout::lex(lines, layout), Basis::Lexer),
            Reader::Code(dialect) => without_definitions(code::lex(lines.body(), dialect), Basis::Lexer),
        }
    }

    /// Whether no grammar found fault with it.
    pub fn parses(&self) -> bool {
        !matches!(self.basis, Basis::Grammar { errors: 1.. })
    }

    /// Whether equal tokens in the two mean formatting. They do not if one parses and the other does not.
    pub fn comparable(&self, other: &Self) -> bool {
        self.parses() == other.parses() && (self.basis == Basis::Lines) == (other.basis == Basis::Lines)
    }

    /// Roughly the memory that it takes.
    pub fn weight(&self) -> usize {
        size_of::<Self>() + size_of_val(self.tokens.all.as_slice()) + self.definitions.weight()
    }
}

/// The language of a file as the daemon reads it.
#[cfg(test)]
pub(crate) fn language(name: &str) -> Language {
    Language::of(name.as_ref()).with_grammar(readledger_grammar::of(name.as_ref()))
}

#[cfg(test)]
mod tests;
