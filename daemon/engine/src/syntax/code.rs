//! The lexer for free-form languages.

use super::table::{Breaks, Dialect, Quote, Syntax};
use super::{Depths, Role, Token, Tokens, key, key_of_words};
use crate::text::is_word;

/// Pairs of characters that mean something else with a space between them.
const OPERATORS: &[&[u8; 2]] = &[
    b"++", b"--", b"&&", b"||", b"==", b"!=", b"<=", b">=", b"+=", b"-=", b"*=", b"/=", b"->", b"=>", b"::", b"..",
    b"**", b"//", b"<<", b">>", b":=", b"??",
];

struct Bracket {
    token: u32,
    commas: usize,
    /// A single trailing comma in it would make a tuple.
    may_be_tuple: bool,
}

struct Lexer<'a> {
    body: &'a str,
    syntax: &'static Syntax,
    at: usize,
    line: usize,
    line_start: usize,
    tokens: Tokens,
    open: Vec<Bracket>,
    depths: Depths,
    /// The last token that is not a comment.
    last: Option<Token>,
    /// The comma at this index is the last token but for comments.
    pending_comma: Option<usize>,
    in_where_clause: bool,
}

/// `body` must end with a newline, which spares most bounds checks.
pub(super) fn lex(body: &str, syntax: &'static Syntax) -> Tokens {
    let mut lexer = Lexer {
        body,
        syntax,
        at: 0,
        line: 0,
        line_start: 0,
        tokens: Tokens { all: Vec::with_capacity(body.len() / 6), balanced: true },
        open: Vec::new(),
        depths: Depths::default(),
        last: None,
        pending_comma: None,
        in_where_clause: false,
    };
    while let Some(&byte) = body.as_bytes().get(lexer.at) {
        match byte {
            b' ' | b'\t' | b'\r' | b'\x0c' => lexer.at += 1,
            b'\n' => lexer.next_line(),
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
        self.line_start = self.at;
    }

    fn last_text(&self) -> &'a str {
        self.last.map_or("", |token| &self.body[token.bytes()])
    }

    fn starts_line(&self) -> bool {
        self.last.is_none_or(|token| token.line() < self.line)
    }

    fn last_is_value(&self, keywords: &[&str]) -> bool {
        let text = self.last_text();
        text.bytes().last().is_some_and(|byte| is_word(byte) || b")]}\"'`".contains(&byte)) && !keywords.contains(&text)
    }

    fn token(&mut self, byte: u8) {
        let (rest, syntax) = (self.rest(), self.syntax);
        if byte == syntax.line_comment.as_bytes()[0] {
            if rest.starts_with(syntax.line_comment) {
                return self.comment(self.rest_of_line().len());
            }
            if syntax.block_comments && rest.starts_with("/*") {
                return self.comment(block_comment_len(rest, syntax.dialect == Dialect::Rust));
            }
        }
        if let Some(len) = self.literal_len(byte) {
            return self.literal(len);
        }
        let bytes = rest.as_bytes();
        match byte {
            b'(' | b'[' | b'{' => self.opener(byte),
            b')' | b']' | b'}' => self.closer(),
            b',' => self.comma(),
            _ if is_word(byte) => {
                let len = bytes.iter().position(|&byte| !is_word(byte)).unwrap_or(bytes.len());
                self.in_where_clause |= syntax.dialect == Dialect::Rust && &rest[..len] == "where";
                self.emit(len, Role::Plain);
            }
            _ => {
                let ends_list = (byte == b'>' && bytes[1] != b'=') || (byte == b';' && self.in_where_clause);
                if ends_list {
                    self.drop_trailing_comma();
                }
                self.in_where_clause &= byte != b';';
                // Rust's formatter puts the `>` of nested generics on lines of their own.
                let splits = syntax.dialect == Dialect::Rust && rest.starts_with(">>");
                let paired = !splits && OPERATORS.iter().any(|operator| bytes.starts_with(*operator));
                self.emit(1 + usize::from(paired), Role::Plain);
            }
        }
    }

    /// The length of the string, character, pattern or directive that starts here.
    fn literal_len(&self, byte: u8) -> Option<usize> {
        let rest = self.rest();
        let special = match (self.syntax.dialect, byte) {
            (Dialect::Rust, b'\'') => rust_char_len(rest),
            (Dialect::Rust, b'r' | b'b' | b'c') => rust_raw_string_len(rest),
            (Dialect::C, b'#') if self.starts_line() => Some(directive_len(rest)),
            (Dialect::JavaScript, b'`') => Some(template_len(rest)),
            (Dialect::JavaScript, b'/') if !self.last_is_value(&["return", "case", "typeof"]) => {
                regex_len(self.rest_of_line()).filter(|_| self.last_text() != "<" && !rest.starts_with("/>"))
            }
            _ => None,
        };
        let quote = || self.syntax.quotes.iter().find(|q| q.open.as_bytes()[0] == byte && rest.starts_with(q.open));
        special.or_else(|| quote().map(|quote| quoted_len(rest, quote)))
    }

    /// What a line break before the next token means. 0 is nothing.
    fn break_before(&mut self, text: &str) -> usize {
        if self.syntax.breaks == Breaks::None || !self.starts_line() {
            return 0;
        }
        let top_level = self.open.is_empty() && self.last_text() != "\\";
        match self.syntax.breaks {
            Breaks::AfterValue => {
                let ends = self.last_is_value(&[]) || matches!(self.last_text(), "++" | "--");
                usize::from(ends && !matches!(text, ")" | "]" | "}"))
            }
            Breaks::Restricted => {
                let restricted =
                    matches!(self.last_text(), "return" | "throw" | "break" | "continue" | "yield" | "async");
                usize::from((restricted && text != "}") || (matches!(text, "++" | "--") && self.last_is_value(&[])))
            }
            Breaks::TopLevel if top_level => 1,
            Breaks::Offside if top_level => 1 + self.depths.of(self.at - self.line_start),
            _ => 0,
        }
    }

    fn emit(&mut self, len: usize, role: Role) {
        let text = &self.rest()[..len];
        let key = key((self.break_before(text), text));
        self.tokens.push(key, self.at..self.at + len, self.line, role);
        self.last = self.tokens.all.last().copied();
        self.pending_comma = None;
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

    fn opener(&mut self, byte: u8) {
        if byte == b'{' && std::mem::take(&mut self.in_where_clause) {
            self.drop_trailing_comma();
        }
        let keywords = self.syntax.before_tuple;
        let offside = self.syntax.breaks == Breaks::Offside;
        let new_statement = self.last_text() == "}" || (offside && self.open.is_empty() && self.starts_line());
        // In Rust, `f::<T>(a,)` and `m!(a,)` are calls too.
        let applied = (self.last_is_value(keywords) && !new_statement)
            || (!offside && matches!(self.last_text(), ">" | "!") && !self.body[..self.at].ends_with([' ', '\n']));
        let may_be_tuple = !keywords.is_empty() && if applied { offside && byte == b'[' } else { byte == b'(' };
        self.emit(1, Role::Opener);
        self.open.push(Bracket { token: self.tokens.all.len() as u32 - 1, commas: 0, may_be_tuple });
    }

    fn closer(&mut self) {
        let bracket = self.open.last();
        let role = bracket.map_or(Role::Plain, |bracket| Role::Closer(bracket.token));
        if !bracket.is_some_and(|bracket| bracket.may_be_tuple && bracket.commas == 1) {
            self.drop_trailing_comma();
        }
        self.emit(1, role);
        self.tokens.balanced &= self.open.pop().is_some();
    }

    fn comma(&mut self) {
        // The commas of `[,]` and `[a,,]` stand for holes.
        let follows_item = !matches!(self.last_text(), "," | "[" | "(" | "{");
        self.emit(1, Role::Plain);
        self.pending_comma = follows_item.then(|| self.tokens.all.len() - 1);
        if let Some(bracket) = self.open.last_mut() {
            bracket.commas += 1;
        }
    }

    fn drop_trailing_comma(&mut self) {
        // Only comments follow it, so no index that a bracket holds moves.
        if let Some(comma) = self.pending_comma.take() {
            self.tokens.all.remove(comma);
        }
    }
}

/// An unclosed literal runs to the end of its line, or of the file.
fn quoted_len(text: &str, quote: &Quote) -> usize {
    let (bytes, mut at) = (text.as_bytes(), quote.open.len());
    while at < bytes.len() - 1 {
        match bytes[at] {
            b'\\' if quote.escapes => at += 2,
            b'\n' if !quote.multiline => return at,
            _ if bytes[at..].starts_with(quote.close.as_bytes()) => return at + quote.close.len(),
            _ => at += 1,
        }
    }
    bytes.len() - 1
}

fn block_comment_len(text: &str, nests: bool) -> usize {
    let (bytes, mut at, mut depth) = (text.as_bytes(), 2, 1);
    while depth > 0 && at < bytes.len() - 1 {
        match &bytes[at..at + 2] {
            b"*/" => (at, depth) = (at + 2, depth - 1),
            b"/*" if nests => (at, depth) = (at + 2, depth + 1),
            _ => at += 1,
        }
    }
    at
}

/// Nothing for a lifetime.
fn rust_char_len(text: &str) -> Option<usize> {
    let mut chars = text.char_indices().skip(1).take(12).take_while(|&(_, c)| c != '\n');
    let close = match chars.next()? {
        (_, '\\') => chars.skip(1).find(|&(_, c)| c == '\''),
        _ => chars.next().filter(|&(_, c)| c == '\''),
    };
    close.map(|(at, _)| at + 1)
}

fn rust_raw_string_len(text: &str) -> Option<usize> {
    let after_prefix = text.strip_prefix(['b', 'c']).unwrap_or(text).strip_prefix('r')?;
    let hashes = after_prefix.bytes().take_while(|&byte| byte == b'#').count();
    let inside = after_prefix[hashes..].strip_prefix('"')?;
    let close = format!("\"{}", &after_prefix[..hashes]);
    Some(inside.find(&close).map_or(text.len() - 1, |at| text.len() - inside.len() + at + close.len()))
}

/// A preprocessor line is kept as it stands: `#define F(x)` is not `#define F (x)`.
fn directive_len(text: &str) -> usize {
    let mut ends = memchr::memchr_iter(b'\n', text.as_bytes());
    let end = ends.find(|&end| !text[..end].ends_with('\\')).unwrap_or(text.len() - 1);
    text[..end].trim_ascii_end().len()
}

fn template_len(text: &str) -> usize {
    let (bytes, mut at, mut open) = (text.as_bytes(), 1, vec![b'`']);
    while at < bytes.len() - 1 {
        match (open.last(), bytes[at]) {
            (None, _) => return at,
            (_, b'\\') => at += 1,
            (Some(b'`'), b'`') | (Some(b'{'), b'}') => drop(open.pop()),
            (Some(b'`'), b'{') if bytes[at - 1] == b'$' => open.push(b'{'),
            (Some(b'{'), opener @ (b'{' | b'`')) => open.push(opener),
            _ => {}
        }
        at += 1;
    }
    bytes.len() - 1
}

fn regex_len(line: &str) -> Option<usize> {
    let (mut bytes, mut in_class) = (line.bytes().enumerate().skip(1), false);
    while let Some((at, byte)) = bytes.next() {
        match byte {
            b'\\' => drop(bytes.next()),
            b'[' | b']' => in_class = byte == b'[',
            b'/' if !in_class => return Some(at + 1),
            _ => {}
        }
    }
    None
}
