//! Turns a tree into tokens, as a language's rule directs.
//!
//! Text that the rule neither writes nor skips becomes tokens too, so only blanks can be lost by oversight.

use std::hash::Hash;
use std::ops::Range;

use readledger_syntax::{Parsed, Role, Token, key};

use crate::tree::Node;

/// Writes one node. For a node that it has nothing to say about, it calls [`Writer::plain`].
pub type Rule = fn(&mut Writer, Node);

/// Something about a token's place that its text does not show. A mark says nothing of distant text, so that a change
/// alters the keys only of the tokens beside it.
#[derive(Clone, Copy)]
pub enum Mark {
    /// It begins a statement, at the present depth.
    Start,
    /// It ends a statement.
    End,
    /// Significant space comes before it.
    SpaceBefore,
    /// Significant space comes after it.
    SpaceAfter,
    /// The same text means something else without this mark, as the `{` of an object does in a block.
    Variant,
}

pub struct Writer<'t> {
    text: &'t str,
    rule: Rule,
    tokens: Vec<Token>,
    /// The marks of each token, as bits.
    marks: Vec<u64>,
    /// The marks of the next token that is not a comment.
    next_marks: u64,
    /// The next token takes in the text from here on.
    next_start: Option<usize>,
    /// The last token that is not a comment.
    last: Option<usize>,
    /// All text before this is written or skipped.
    at: usize,
    /// The line that `at` is on.
    line: usize,
    depth: u64,
    openers: Vec<u32>,
    balanced: bool,
    errors: usize,
}

impl<'t> Writer<'t> {
    pub fn new(text: &'t str, rule: Rule) -> Self {
        Self {
            text,
            rule,
            tokens: Vec::new(),
            marks: Vec::new(),
            next_marks: 0,
            next_start: None,
            last: None,
            at: 0,
            line: 0,
            depth: 0,
            openers: Vec::new(),
            balanced: true,
            errors: 0,
        }
    }

    pub fn finish(mut self) -> Parsed {
        self.catch_up(self.text.len());
        for (token, marks) in self.tokens.iter_mut().zip(self.marks).filter(|&(_, marks)| marks != 0) {
            token.key = key((token.key, marks));
        }
        self.tokens.shrink_to_fit();
        let balanced = self.balanced && self.openers.is_empty();
        Parsed { tokens: self.tokens, balanced, definitions: Vec::new(), errors: self.errors }
    }

    /// The whole text.
    pub fn text(&self) -> &'t str {
        self.text
    }

    /// How far the text is written.
    pub fn at(&self) -> usize {
        self.at
    }

    /// The text of the last token that is not a comment.
    pub fn last_text(&self) -> &'t str {
        self.last.map_or("", |last| &self.text[self.tokens[last].bytes()])
    }

    /// The text before the opening bracket, if the last token closes one.
    pub fn before_opener(&self) -> Option<&'t str> {
        let Role::Closer(opener) = self.tokens[self.last?].role else { return None };
        Some(&self.text[..self.tokens[opener as usize].bytes().start])
    }

    /// Counts a mistake that the grammar lets pass.
    pub fn error(&mut self) {
        self.errors += 1;
    }

    /// Writes a node by the rule.
    pub fn write(&mut self, node: Node) {
        if node.end() > self.at {
            (self.rule)(self, node);
        }
    }

    pub fn children(&mut self, node: Node) {
        for child in node.children() {
            self.write(child);
        }
    }

    /// Writes a leaf as it stands, and any other node by its children. Where the text did not parse, nobody can say
    /// which spaces matter, so they all do.
    pub fn plain(&mut self, node: Node) {
        if node.kind() == "ERROR" {
            for child in node.children() {
                self.keep_space_at(child.start());
                self.write(child);
            }
            self.exact(self.at.max(node.start())..node.end());
            self.keep_space_at(self.text.len() - self.text[node.end()..].trim_ascii_start().len());
        } else if !node.is_leaf() {
            self.children(node);
        } else if node.kind().is_empty() {
            self.symbol(node.range(), node.text());
        } else if node.parent() != node {
            self.exact(node.range());
        }
    }

    fn keep_space_at(&mut self, end: usize) {
        let before = &self.text[..end];
        self.next_marks |= key(&before[before.trim_ascii_end().len()..]) << 32;
    }

    /// Writes a node's children without the brackets among them.
    pub fn unwrapped(&mut self, node: Node) {
        for child in node.children() {
            match child.symbol() {
                "(" | ")" | "{" | "}" => self.skip(child.range()),
                _ => self.write(child),
            }
        }
    }

    /// Marks the ends of what `write` writes, which stands in for semicolons and line breaks.
    pub fn statement(&mut self, write: impl FnOnce(&mut Self)) {
        self.mark_next(Mark::Start);
        write(self);
        self.mark_last(Mark::End);
    }

    /// The statements that `write` writes are a level deeper, which stands in for indentation.
    pub fn indented(&mut self, write: impl FnOnce(&mut Self)) {
        self.depth += 1;
        write(self);
        self.depth -= 1;
    }

    pub fn mark_next(&mut self, mark: Mark) {
        self.next_marks |= 1 << mark as u8;
        if let Mark::Start = mark {
            self.next_marks |= self.depth << 8;
        }
    }

    pub fn mark_last(&mut self, mark: Mark) {
        if let Some(last) = self.last {
            self.marks[last] |= 1 << mark as u8;
        }
    }

    /// Notes a significant space on the tokens at both sides, since they can be on different lines.
    pub fn space(&mut self) {
        self.mark_last(Mark::SpaceAfter);
        self.mark_next(Mark::SpaceBefore);
    }

    /// Passes over text that is optional.
    pub fn skip(&mut self, range: Range<usize>) {
        self.catch_up(range.start);
        self.advance(range.end);
    }

    /// Makes text such as an opening quote part of the next token, without a say in its key.
    pub fn prefix(&mut self, range: Range<usize>) {
        self.skip(range.clone());
        self.next_start = Some(range.start);
    }

    /// Makes text such as a closing quote part of the last token, without a say in its key.
    pub fn suffix(&mut self, range: Range<usize>) {
        self.skip(range.clone());
        if let Some(last) = self.tokens.last_mut().filter(|last| last.line() == self.line) {
            last.extend_to(self.at);
        }
    }

    /// Writes text within one line as a token. Tokens with equal meanings are the same.
    pub fn token(&mut self, range: Range<usize>, meaning: impl Hash) {
        self.push(range, key(meaning), Role::Plain);
    }

    /// The same for a keyword or punctuation, which may be a bracket.
    pub fn symbol(&mut self, range: Range<usize>, meaning: &str) {
        if meaning.contains('\n') {
            return self.words(range);
        }
        self.catch_up(range.start);
        let role = match meaning {
            "(" | "[" | "{" | "${" | "$(" | "<(" | ">(" => {
                self.openers.push(self.tokens.len() as u32);
                Role::Opener
            }
            ")" | "]" | "}" => {
                self.balanced &= !self.openers.is_empty();
                self.openers.pop().map_or(Role::Plain, Role::Closer)
            }
            _ => Role::Plain,
        };
        self.push(range, key(meaning), role);
    }

    /// The same for part of a comment.
    pub fn comment(&mut self, range: Range<usize>, meaning: impl Hash) {
        self.push(range, key(("comment", meaning)), Role::Comment);
    }

    /// Writes text in which every byte matters.
    pub fn exact(&mut self, range: Range<usize>) {
        if !range.is_empty() {
            self.lines(range, |line| key(line));
        }
    }

    /// Writes each line of some text as a token, even an empty one.
    pub fn lines(&mut self, range: Range<usize>, meaning: impl Fn(&str) -> u64) {
        for (n, line) in self.text[range].split('\n').enumerate() {
            let key = if n == 0 { meaning(line) } else { key(("continued", meaning(line))) };
            self.push(self.range_of(line), key, Role::Plain);
        }
    }

    /// The place of a slice of the text.
    pub fn range_of(&self, part: &str) -> Range<usize> {
        let start = part.as_ptr().addr() - self.text.as_ptr().addr();
        start..start + part.len()
    }

    /// Writes the tokens of a part of the text that another grammar has read.
    pub fn embed(&mut self, range: Range<usize>, parsed: &Parsed) {
        self.catch_up(range.start);
        let (first, line) = (self.tokens.len() as u32, self.line);
        for token in &parsed.tokens {
            let role = if let Role::Closer(opener) = token.role { Role::Closer(first + opener) } else { token.role };
            let bytes = range.start + token.bytes().start..range.start + token.bytes().end;
            let mut moved = Token::new(token.key, bytes, line + token.line(), role);
            moved.bare = token.bare;
            self.tokens.push(moved);
            self.marks.push(0);
        }
        self.balanced &= parsed.balanced;
        self.advance(range.end);
    }

    fn words(&mut self, range: Range<usize>) {
        for line in self.text[range].split_inclusive('\n') {
            for word in line.strip_suffix("\\\n").unwrap_or(line).split_ascii_whitespace() {
                self.push_here(self.range_of(word), key(word), Role::Plain);
            }
        }
    }

    /// Writes whatever the tree has no node for.
    fn catch_up(&mut self, until: usize) {
        if self.at < until {
            if !self.text.as_bytes()[self.at..until].iter().all(u8::is_ascii_whitespace) {
                self.words(self.at..until);
            }
            self.advance(until);
        }
    }

    fn advance(&mut self, to: usize) {
        if self.at < to {
            let breaks = self.text.as_bytes()[self.at..to].iter().filter(|&&byte| byte == b'\n').count();
            if breaks > 0 {
                self.next_start = None;
            }
            (self.at, self.line) = (to, self.line + breaks);
        }
    }

    fn push(&mut self, range: Range<usize>, key: u64, role: Role) {
        self.catch_up(range.start);
        self.push_here(range, key, role);
    }

    fn push_here(&mut self, range: Range<usize>, key: u64, role: Role) {
        self.advance(range.start);
        if self.at == self.text.len() && self.text.ends_with('\n') {
            return;
        }
        // In a tree with errors, a rule can be handed text that is written already or that runs over its line.
        let rest = self.text.get(self.at..range.end).unwrap_or_default();
        let end = self.at + rest.bytes().position(|byte| byte == b'\n').unwrap_or(rest.len());
        let start = self.next_start.take().unwrap_or(self.at);
        if role == Role::Comment {
            self.marks.push(0);
        } else {
            self.last = Some(self.tokens.len());
            self.marks.push(std::mem::take(&mut self.next_marks));
        }
        self.tokens.push(Token::new(key, start..end, self.line, role));
        self.at = end;
    }
}
