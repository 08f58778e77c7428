//! Lexers for languages that are read a line at a time.

use std::hash::Hash;

use super::table::Layout;
use super::{Depths, Role, Tokens, key, key_of_words};
use crate::Lines;
use crate::text::{BLANKS, indentation, is_blank, is_word};

/// One line, and where its tokens go.
struct Row<'a> {
    text: &'a str,
    number: usize,
    offset: usize,
    tokens: &'a mut Tokens,
}

impl Row<'_> {
    /// `part` must be a slice of this row's text.
    fn emit(&mut self, part: &str, meaning: impl Hash) {
        let start = self.offset + (part.as_ptr().addr() - self.text.as_ptr().addr());
        self.tokens.push(key(meaning), start..start + part.len(), self.number, Role::Plain);
    }

    fn verbatim(&mut self) {
        self.emit(self.text, self.text);
    }
}

pub(super) fn lex(lines: &Lines, layout: Layout) -> Tokens {
    let mut tokens = Tokens::default();
    let (mut yaml, mut shell, mut markdown, mut make) = <(Yaml, Shell, Markdown, Make)>::default();
    for (number, text) in lines.iter().enumerate() {
        let row = &mut Row { text, number, offset: lines.offset(number), tokens: &mut tokens };
        match layout {
            Layout::Yaml => yaml.row(row),
            Layout::Shell => shell.row(row),
            Layout::Make => make.row(row),
            Layout::Markdown => markdown.row(row),
            Layout::Unknown => row.emit(text.trim_ascii_end(), text.trim_ascii_end()),
        }
    }
    tokens
}

#[derive(Default)]
struct Yaml {
    depths: Depths,
    /// Inside a block scalar: the indentation of its key, and that of its first line.
    scalar: Option<(usize, Option<usize>)>,
    /// Blank lines matter only between the lines of a block scalar.
    blanks: usize,
}

impl Yaml {
    fn row(&mut self, row: &mut Row) {
        let (width, text) = (indentation(row.text).len(), row.text.trim_matches(BLANKS));
        if text.is_empty() {
            self.blanks += 1;
            return;
        }
        let blanks = std::mem::take(&mut self.blanks);
        match &mut self.scalar {
            Some((parent, margin)) if width > *parent => {
                let content = &row.text[width.min(*margin.get_or_insert(width))..];
                return row.emit(content, ("scalar", blanks, content));
            }
            _ => self.scalar = None,
        }
        if let Some(comment) = text.strip_prefix('#') {
            return row.emit(text, ("comment", key_of_words(comment)));
        }
        // What follows a dash is a level deeper, and its siblings line up with it.
        let (mut rest, mut meaning, mut column) = (text, key(self.depths.of(width)), width);
        while let Some(item) = rest.strip_prefix("- ") {
            rest = item.trim_start_matches(BLANKS);
            meaning = key((meaning, self.depths.of(width + text.len() - rest.len())));
            if !rest.starts_with(['|', '>']) {
                column = width + text.len() - rest.len();
            }
        }
        let named = rest.split_once(": ").filter(|_| !rest.starts_with(['"', '\'', '[', '{']));
        let (name, value) = named.map_or(("", rest), |(name, value)| (name.trim_end(), value.trim_start()));
        if value.split(BLANKS).any(|word| word.starts_with(['|', '>']) && word.len() <= 3) {
            self.scalar = Some((column, None));
        }
        let is_flow = value.starts_with(['[', '{']) && !value.contains(['"', '\'']);
        let value = match is_flow {
            true => value.split_inclusive(['[', ']', '{', '}', ',']).fold(0, |so_far, part| {
                let item = part.trim_end_matches(['[', ']', '{', '}', ',']);
                key((so_far, item.trim(), &part[item.len()..]))
            }),
            false => key(value),
        };
        row.emit(text, (meaning, name, value));
    }
}

#[derive(Default)]
struct Shell {
    /// The quote that is open at the end of the last line.
    quote: Option<u8>,
    /// The word that ends the here-document.
    heredoc: Option<String>,
    continued: bool,
}

impl Shell {
    fn row(&mut self, row: &mut Row) {
        let text = row.text;
        if let Some(end) = &self.heredoc {
            if text.trim_start_matches('\t') == end {
                self.heredoc = None;
            }
            return row.verbatim();
        }
        let (mut at, mut first) = (0, !std::mem::take(&mut self.continued));
        if self.quote.is_some() && text.is_empty() {
            return row.verbatim();
        }
        while at < text.len() {
            if self.quote.is_none() {
                at += indentation(&text[at..]).len();
                if let Some(comment) = text[at..].strip_prefix('#') {
                    return row.emit(text[at..].trim_ascii_end(), ("comment", key_of_words(comment)));
                }
            }
            let word = &text[at..at + self.word_len(&text.as_bytes()[at..])];
            at += word.len();
            if let Some((_, after)) = word.split_once("<<").filter(|_| !word.contains("<<<")) {
                let end = text[at - after.len()..].trim_start_matches(['-', ' ', '\'', '"', '\\']);
                let end = &end[..end.bytes().take_while(|&byte| is_word(byte)).count()];
                self.heredoc = (!end.is_empty()).then(|| end.to_owned());
            }
            self.continued = word.ends_with('\\') && at == text.len();
            if !word.is_empty() {
                row.emit(word, (std::mem::take(&mut first), word));
            }
        }
    }

    fn word_len(&mut self, bytes: &[u8]) -> usize {
        let mut at = 0;
        while let Some(&byte) = bytes.get(at) {
            match (self.quote, byte) {
                (None, b' ' | b'\t') => break,
                (None | Some(b'"'), b'\\') => at += 1,
                (None, b'"' | b'\'') => self.quote = Some(byte),
                (Some(open), _) if open == byte => self.quote = None,
                _ => {}
            }
            at += 1;
        }
        at.min(bytes.len())
    }
}

#[derive(Default)]
struct Make {
    in_define: bool,
    continued: bool,
}

impl Make {
    fn row(&mut self, row: &mut Row) {
        let text = row.text;
        let literal = self.in_define || self.continued || text.starts_with('\t');
        self.continued = text.ends_with('\\');
        self.in_define = (self.in_define || text.starts_with("define ")) && text.trim_end() != "endef";
        if literal {
            row.verbatim();
        } else if let Some((name, value)) = text.split_once('=') {
            // Space after a value is part of it.
            let bare = name.trim_end_matches([':', '?', '+', '!']);
            row.emit(text.trim_start(), (key_of_words(bare), &name[bare.len()..], value.trim_start()));
        } else if !is_blank(text) {
            let (target, needs) = text.split_once(':').map_or((text, None), |(target, needs)| (target, Some(needs)));
            row.emit(text.trim(), (key_of_words(target), needs.map(key_of_words)));
        }
    }
}

#[derive(Default)]
struct Markdown {
    fence: Option<String>,
    depths: Depths,
    /// The last line was text that this one would continue.
    in_paragraph: bool,
    after_blank: bool,
}

impl Markdown {
    fn row(&mut self, row: &mut Row) {
        let (width, text) = (indentation(row.text).replace('\t', "    ").len(), row.text.trim_matches(BLANKS));
        if let Some(fence) = &self.fence {
            if text.starts_with(fence.as_str()) {
                self.fence = None;
            }
            return row.verbatim();
        }
        let Some(first) = text.split(BLANKS).next().filter(|first| !first.is_empty()) else {
            (self.in_paragraph, self.after_blank) = (false, true);
            return;
        };
        let is_item = matches!(first, "-" | "*" | "+")
            || first.strip_suffix(['.', ')']).is_some_and(|n| n.bytes().all(|byte| byte.is_ascii_digit()));
        let is_fence = text.starts_with("```") || text.starts_with("~~~");
        let is_code = is_fence || (width >= 4 && !self.in_paragraph && !is_item);
        let stands_alone = is_code || text.starts_with(['#', '|', '<']) || text.bytes().all(|b| b"=-*_ ".contains(&b));
        let starts_block = !self.in_paragraph || is_item || stands_alone || text.starts_with('>');
        // A blank line decides nothing before a heading or an item, but elsewhere it parts two blocks.
        let parted = std::mem::take(&mut self.after_blank) && text.starts_with(['|', '>', '-', '=']) && !is_item;
        self.in_paragraph = !stands_alone && !row.text.ends_with("  ");
        if is_fence {
            self.fence = Some(text.chars().take_while(|c| matches!(c, '`' | '~')).collect());
        }
        if is_code {
            return row.verbatim();
        }
        let mut block = starts_block.then(|| (self.depths.of(width), parted));
        let mut in_span = false;
        let words = text.split(|c| {
            in_span ^= c == '`';
            !in_span && BLANKS.contains(&c)
        });
        for word in words.filter(|word| !word.is_empty()) {
            // A table's rule is as long as its column is wide.
            let rule = text.starts_with('|') && word.bytes().all(|byte| b"-:".contains(&byte));
            row.emit(word, (block.take(), if rule { word.replace('-', "") } else { word.to_owned() }));
        }
    }
}
