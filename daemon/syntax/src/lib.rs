//! What a grammar tells readledger's engine about a text: its tokens and its definitions.
//!
//! The engine and the grammars both depend on this crate and not on each other, so the engine holds no C code.
//! It serves the daemon alone, and its interface may change in any release.

use std::fmt::Debug;
use std::hash::{BuildHasher, Hash};
use std::ops::Range;

/// Reads one language.
pub trait Grammar: Debug + Sync {
    /// Reads text with LF line endings. Gives nothing if that takes too much work, or if it is nested too deeply.
    fn parse(&self, text: &str) -> Option<Parsed>;

    /// Whether indenting a line can change what it means.
    fn indentation_is_syntax(&self) -> bool;
}

/// All that is kept of a syntax tree.
#[derive(Debug)]
pub struct Parsed {
    /// In order. Two texts whose tokens have the same keys differ only in formatting.
    pub tokens: Vec<Token>,
    /// Every bracket has a partner.
    pub balanced: bool,
    /// In order, each before those inside it.
    pub definitions: Vec<Definition>,
    /// How many places did not parse.
    pub errors: usize,
}

/// What a token does, as far as alignment cares.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// None of the others.
    Plain,
    /// A comment, or part of one.
    Comment,
    /// An opening bracket.
    Opener,
    /// A closing bracket, with the index of its opener.
    Closer(u32),
}

/// A piece of text that formatting keeps. Optional punctuation has no token.
///
/// A token never spans lines: a long string or comment is at least one token a line.
#[derive(Clone, Copy, Debug)]
pub struct Token {
    /// A hash of all that matters about it, including any significant line break or indentation around it.
    pub key: u64,
    /// A hash of its normalised text alone, which does not depend on how the text around it parses.
    pub bare: u64,
    /// What it does.
    pub role: Role,
    start: u32,
    end: u32,
    line: u32,
}

impl Token {
    /// A token whose surroundings add nothing to its key.
    pub fn new(key: u64, bytes: Range<usize>, line: usize, role: Role) -> Self {
        Self { key, bare: key, role, start: bytes.start as u32, end: bytes.end as u32, line: line as u32 }
    }

    /// Its line, counted from 0.
    pub fn line(&self) -> usize {
        self.line as usize
    }

    /// Its place in the text.
    pub fn bytes(&self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    /// Takes in the text up to `end`, which must be on its line.
    pub fn extend_to(&mut self, end: usize) {
        self.end = end as u32;
    }
}

/// A named part of a file, such as a function, a class or a section.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Definition {
    /// Its own name, without those of the definitions around it.
    pub name: String,
    /// A word for what it is, such as `function`.
    pub kind: &'static str,
    /// The index of the definition that it stands in.
    pub parent: Option<usize>,
    /// The line that names it, counted from 0.
    pub heading: usize,
    /// All its lines, with its decorators and doc comment.
    pub lines: Range<usize>,
}

/// A 64-bit hash that is the same in every call.
pub fn key(value: impl Hash) -> u64 {
    foldhash::quality::FixedState::default().hash_one(value)
}

/// The key of prose, in which the amount of space between words is formatting.
pub fn key_of_words(text: &str) -> u64 {
    text.split_ascii_whitespace().fold(0, |so_far, word| key((so_far, word)))
}
