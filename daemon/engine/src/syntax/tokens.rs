//! The tokens of a version, whether from a grammar or a lexer.

use std::ops::Range;

use readledger_syntax::{Role, Token};

use crate::Span;

#[derive(Debug, Default)]
pub(crate) struct Tokens {
    pub all: Vec<Token>,
    /// Every bracket has a partner.
    pub balanced: bool,
}

impl Tokens {
    /// The indices of the tokens on some lines.
    pub fn on(&self, span: Span) -> Range<usize> {
        let first = |line| self.all.partition_point(|token| token.line() < line);
        first(span.start)..first(span.end)
    }

    pub fn keys(&self, indices: Range<usize>) -> impl Iterator<Item = u64> {
        self.all[indices].iter().map(|token| token.key)
    }

    pub(super) fn push(&mut self, key: u64, bytes: Range<usize>, line: usize, role: Role) {
        self.all.push(Token::new(key, bytes, line, role));
    }
}
