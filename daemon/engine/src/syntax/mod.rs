//! What counts as formatting in each language: two texts with the same tokens differ in nothing else.
//!
//! The lexers are rough and err toward seeing a difference, which costs a refusal and never a wrong edit.

mod code;
mod layout;
mod table;

use std::hash::BuildHasher;
use std::ops::Range;

pub use table::Language;

use crate::{Lines, Span};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    Plain,
    Comment,
    Opener,
    /// With the index of its opener.
    Closer(u32),
}

/// A token never spans lines: a long string or comment is one token a line.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Token {
    /// A hash of all that matters about it, including any significant line break or indentation before it.
    pub key: u64,
    start: u32,
    end: u32,
    line: u32,
    pub role: Role,
}

impl Token {
    pub fn line(&self) -> usize {
        self.line as usize
    }

    /// Its place in the body.
    pub fn bytes(&self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

#[derive(Debug, Default)]
pub(crate) struct Tokens {
    pub all: Vec<Token>,
    /// Every bracket has a partner.
    pub balanced: bool,
}

impl Tokens {
    pub fn of(lines: &Lines, language: Language) -> Self {
        match language.family() {
            table::Family::Code(syntax) => code::lex(lines.body(), syntax),
            table::Family::Layout(layout) => layout::lex(lines, layout),
        }
    }

    /// The indices of the tokens on some lines.
    pub fn on(&self, span: Span) -> Range<usize> {
        let first = |line| self.all.partition_point(|token| token.line() < line);
        first(span.start)..first(span.end)
    }

    pub fn keys(&self, indices: Range<usize>) -> impl Iterator<Item = u64> {
        self.all[indices].iter().map(|token| token.key)
    }

    fn push(&mut self, key: u64, bytes: Range<usize>, line: usize, role: Role) {
        self.all.push(Token { key, start: bytes.start as u32, end: bytes.end as u32, line: line as u32, role });
    }
}

/// A 64-bit hash that is the same in every call.
pub(crate) fn key(value: impl std::hash::Hash) -> u64 {
    foldhash::quality::FixedState::default().hash_one(value)
}

/// The key of prose, in which the amount of space between words is formatting.
fn key_of_words(text: &str) -> u64 {
    text.split_ascii_whitespace().fold(0, |so_far, word| key((so_far, word)))
}

/// Turns widths of indentation into depths, so that a change from two spaces to four is none.
#[derive(Default)]
struct Depths(Vec<usize>);

impl Depths {
    fn of(&mut self, width: usize) -> usize {
        self.0.truncate(self.0.partition_point(|&outer| outer < width));
        if width > 0 {
            self.0.push(width);
        }
        self.0.len()
    }
}

#[cfg(test)]
mod tests;
