//! The lexer for free-form languages that have no grammar.
//!
//! It knows plain strings and comments. From anything else that may be a string, such as one with code inside it, the
//! rest of the line must match exactly.

use readledger_syntax::{Role, Token, key, key_of_words};

use super::Tokens;
use crate::text::is_word;

/// What the lexer must know of a language.
#[derive(Debug)]
pub(super) struct Dialect {
    line_comment: &'static str,
    breaks: Breaks,
    /// Strings can hold code, and patterns can stand between slashes.
    has_code_in_strings: bool,
}

/// Which line breaks matter.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Breaks {
    None,
    /// Those after something that can end a statement.
    AfterValue,
    /// Those outside brackets.
    TopLevel,
}

/// C#, Dart and their like.
pub(super) static WITH_SEMICOLONS: Dialect =
    Dialect { line_comment: "//", breaks: Breaks::None, has_code_in_strings: true };
/// Kotlin and Swift.
pub(super) static WITH_LINE_BREAKS: Dialect = Dialect { breaks: Breaks::AfterValue, ..WITH_SEMICOLONS };
pub(super) static TOML: Dialect = Dialect { line_comment: "#", breaks: Breaks::TopLevel, has_code_in_strings: false };

/// Pairs of characters that mean something else with a space between them.
const OPERATORS: &str = "++ -- && || == != <= >= += -= *= /= -> => :: .. << >> ?? ?. ?: !!";
/// What opens and closes the strings that can run over several lines.
const LONG_STRINGS: [(&str, &str); 5] =
    [("\"\"\"", "\"\"\""), ("'''", "'''"), ("@\"", "\""), ("@$\"", "\""), ("#/", "/#")];

struct Lexer<'a> {
    body: &'a str,
    dialect: &'static Dialect,
    at: usize,
    line: usize,
    tokens: Tokens,
    /// The open brackets, and whether each has a comma yet.
    open: Vec<(u32, bool)>,
    /// The last token that is not a comment.
    last: Option<Token>,
    /// The index of that token, if it is a comma that a closing bracket would make optional.
    optional_comma: Option<usize>,
}

/// `body` must end with a newline.
pub(super) fn lex(body: &str, dialect: &'static Dialect) -> Tokens {
    let tokens = Tokens { all: Vec::new(), balanced: true };
    let mut lexer = Lexer { body, dialect, at: 0, line: 0, tokens, open: Vec::new(), last: None, optional_comma: None };
    while let Some(&byte) = body.as_bytes().get(lexer.at) {
        match byte {
            b'\n' => lexer.next_line(),
            _ if byte.is_ascii_whitespace() => lexer.at += 1,
            _ => lexer.token(byte),
        }
    }
    lexer.tokens.balanced &= lexer.open.is_empty();
    lexer.tokens
}

impl<'a> Lexer<'a> {
    fn rest(&self) -> &'a str {
        &self.body[self.at..]
    }

    fn rest_of_line(&self) -> &'a str {
        let rest = self.rest();
        &rest[..memchr::memchr(b'\n', rest.as_bytes()).unwrap_or(rest.len())]
    }

    fn next_line(&mut self) {
        self.at += 1;
        self.line += 1;
    }

    fn last_text(&self) -> &'a str {
        self.last.map_or("", |token| &self.body[token.bytes()])
    }

    fn starts_line(&self) -> bool {
        self.last.is_none_or(|token| token.line() < self.line)
    }

    fn last_is_value(&self) -> bool {
        self.last_text().bytes().last().is_some_and(|byte| is_word(byte) || b")]}\"'`".contains(&byte))
    }

    fn token(&mut self, byte: u8) {
        let rest = self.rest();
        if rest.starts_with(self.dialect.line_comment) {
            return self.comment(self.rest_of_line().len());
        }
        if self.dialect.line_comment == "//" && rest.starts_with("/*") {
            return self.comment(rest[2..].find("*/").map_or(rest.len() - 1, |at| at + 4));
        }
        if let Some(len) = self.literal_len(byte) {
            return self.literal(len);
        }
        match byte {
            b'(' | b'[' | b'{' => {
                self.emit(1, Role::Opener);
                self.open.push((self.tokens.all.len() as u32 - 1, false));
            }
            b')' | b']' | b'}' => self.closer(),
            b',' => self.comma(),
            _ if is_word(byte) => self.emit(rest.bytes().take_while(|&byte| is_word(byte)).count(), Role::Plain),
            _ => self.emit(1 + usize::from(OPERATORS.split(' ').any(|pair| rest.starts_with(pair))), Role::Plain),
        }
    }

    /// The length of the text from here that must match exactly.
    fn literal_len(&self, byte: u8) -> Option<usize> {
        let rest = self.rest();
        if let Some((open, close)) = LONG_STRINGS.iter().find(|(open, _)| rest.starts_with(open)) {
            return Some(long_string_len(rest, open, close));
        }
        let unsure = match byte {
            b'"' | b'\'' => {
                let len = plain_string_len(rest);
                let is_plain = |len: usize| {
                    let prefixed = self.body[..self.at].ends_with(|char: char| !" \t\n([{,=:".contains(char));
                    !prefixed && !["${", "\\("].iter().any(|code| rest[..len].contains(code))
                };
                let literal_in_toml = |len: usize| byte == b'\'' && rest[..len].contains('\\');
                match len {
                    Some(len) if self.dialect.has_code_in_strings && is_plain(len) => return Some(len),
                    Some(len) if !self.dialect.has_code_in_strings && !literal_in_toml(len) => return Some(len),
                    _ => true,
                }
            }
            b'`' | b'#' => true,
            b'/' => self.dialect.has_code_in_strings && (!self.last_is_value() || self.last_text() == "return"),
            _ => false,
        };
        unsure.then(|| self.unsure_len())
    }

    /// To the end of the line, and of any long string that opens on it.
    fn unsure_len(&self) -> usize {
        let (rest, line) = (self.rest(), self.rest_of_line());
        let opened = LONG_STRINGS.iter().filter_map(|(open, close)| Some((line.find(open)?, open, close))).min();
        let string_end = opened.map_or(0, |(at, open, close)| at + long_string_len(&rest[at..], open, close));
        string_end + rest[string_end..].find('\n').unwrap_or(0)
    }

    fn emit(&mut self, len: usize, role: Role) {
        let text = &self.rest()[..len];
        let breaks = self.starts_line()
            && match self.dialect.breaks {
                Breaks::None => false,
                Breaks::AfterValue => {
                    let ends = self.last_is_value() || matches!(self.last_text(), "++" | "--" | "!!" | "?" | "!" | ">");
                    ends && !matches!(text, ")" | "]" | "}")
                }
                Breaks::TopLevel => self.open.is_empty(),
            };
        let mut token = Token::new(key(text), self.at..self.at + len, self.line, role);
        token.key = key((breaks, token.bare));
        self.tokens.all.push(token);
        (self.last, self.optional_comma) = (Some(token), None);
        self.at += len;
    }

    fn literal(&mut self, len: usize) {
        let mut pieces = self.rest()[..len].split('\n');
        self.emit(pieces.next().map_or(0, str::len), Role::Plain);
        for piece in pieces {
            self.next_line();
            self.tokens.push(key(("continued", piece)), self.at..self.at + piece.len(), self.line, Role::Plain);
            self.last = self.tokens.all.last().copied();
            self.at += piece.len();
        }
    }

    fn comment(&mut self, len: usize) {
        for (n, piece) in self.rest()[..len].split('\n').enumerate() {
            if n > 0 {
                self.next_line();
            }
            let text = piece.trim_ascii();
            if !text.is_empty() {
                let start = self.at + piece.len() - piece.trim_ascii_start().len();
                let words = text.trim_start_matches(['/', '*', '#', '!']);
                let key = key((&text[..text.len() - words.len()], key_of_words(words)));
                self.tokens.push(key, start..start + text.len(), self.line, Role::Comment);
            }
            self.at += piece.len();
        }
    }

    fn closer(&mut self) {
        // Only comments follow the comma, so no index that a bracket holds moves.
        if let Some(comma) = self.optional_comma.take() {
            self.tokens.all.remove(comma);
        }
        self.emit(1, self.open.last().map_or(Role::Plain, |&(opener, _)| Role::Closer(opener)));
        self.tokens.balanced &= self.open.pop().is_some();
    }

    fn comma(&mut self) {
        // The commas of `[,]` and `[a,,]` stand for holes, and that of `(a,)` can make a tuple.
        let mut is_optional = !matches!(self.last_text(), "," | "[" | "(" | "{");
        if let Some((opener, has_comma)) = self.open.last_mut() {
            let before = &self.body[..self.tokens.all[*opener as usize].bytes().end];
            let groups = before.strip_suffix('(').is_some_and(|before| !before.bytes().last().is_some_and(is_word));
            is_optional &= std::mem::replace(has_comma, true) || !groups;
        }
        self.emit(1, Role::Plain);
        self.optional_comma = is_optional.then(|| self.tokens.all.len() - 1);
    }
}

/// Nothing if it does not close on its line.
fn plain_string_len(text: &str) -> Option<usize> {
    let (bytes, mut at) = (text.as_bytes(), 1);
    loop {
        match *bytes.get(at)? {
            b'\n' => return None,
            b'\\' if bytes[at + 1] != b'\n' => at += 2,
            byte if byte == bytes[0] => return Some(at + 1),
            _ => at += 1,
        }
    }
}

/// An unclosed string runs to the end of the file. So does one whose end is in doubt, since only some languages let a
/// backslash escape it.
fn long_string_len(text: &str, open: &str, close: &str) -> usize {
    let mut at = open.len();
    while let Some(found) = text[at..].find(close) {
        let (before, after) = (&text[..at + found], &text[at + found + close.len()..]);
        at += found + close.len();
        match close {
            "\"" if after.starts_with('"') => at += 1,
            "\"\"\"" | "'''" if before.ends_with('\\') => break,
            _ => return at + after.bytes().take_while(|&byte| close.as_bytes()[0] == byte).count(),
        }
    }
    text.len() - 1
}
