//! Lexers for languages that are read a line at a time.

use std::hash::Hash;

use readledger_syntax::{Role, key, key_of_words};

use super::Tokens;
use super::markdown::{closes_fence, fence_of, front_matter_len};
use crate::Lines;
use crate::text::{BLANKS, indentation, is_blank};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Layout {
    Make,
    Markdown,
    /// Only space at the end of a line is formatting.
    Unknown,
    /// Every byte matters.
    Data,
}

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
    let (mut markdown, mut make) = <(Markdown, Make)>::default();
    let front_matter = if layout == Layout::Markdown { front_matter_len(lines) } else { 0 };
    for (number, text) in lines.iter().enumerate() {
        let row = &mut Row { text, number, offset: lines.offset(number), tokens: &mut tokens };
        match layout {
            Layout::Data => row.verbatim(),
            Layout::Make => make.row(row),
            Layout::Markdown if number < front_matter => row.verbatim(),
            Layout::Markdown => markdown.row(row),
            Layout::Unknown => row.emit(text.trim_ascii_end(), text.trim_ascii_end()),
        }
    }
    tokens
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
            if closes_fence(fence, text) {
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
        self.fence = fence_of(text).map(str::to_owned);
        let is_code = self.fence.is_some() || (width >= 4 && !self.in_paragraph && !is_item);
        let stands_alone = is_code || text.starts_with(['#', '|', '<']) || text.bytes().all(|b| b"=-*_ ".contains(&b));
        let starts_block = !self.in_paragraph || is_item || stands_alone || text.starts_with('>');
        // A blank line decides nothing before a heading or an item, but elsewhere it parts two blocks.
        let parted = std::mem::take(&mut self.after_blank) && text.starts_with(['|', '>', '-', '=']) && !is_item;
        self.in_paragraph = !stands_alone && !row.text.ends_with("  ");
        if is_code {
            return row.verbatim();
        }
        let mut block = starts_block.then(|| (self.depths.of(width), parted));
        let is_table = text.starts_with('|');
        let is_rule = is_table && text.bytes().all(|byte| b"|-: ".contains(&byte));
        let has_emphasis = ['*', '_'].iter().all(|&mark| {
            let marked = words(text, is_table).map(|word| marks_of_emphasis(word, mark));
            marked.sum::<usize>() % 2 == 0
        });
        for word in words(text, is_table) {
            let meaning = if is_rule {
                // A table's rule is as long as its column is wide.
                key((word.starts_with(':'), word.ends_with(':'), word == "|"))
            } else if has_emphasis && marks_of_emphasis(word, '_') > 0 {
                key(with_asterisks(word))
            } else {
                key(word)
            };
            row.emit(word, (block.take(), meaning));
        }
    }
}

/// A span of code is part of one word, and a table's bars are words of their own.
fn words(mut text: &str, is_table: bool) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        text = text.trim_start_matches(BLANKS);
        let (mut in_span, mut last) = (false, ' ');
        let end = text.find(|char| {
            in_span ^= char == '`';
            let is_bar = std::mem::replace(&mut last, char) != '\\' && char == '|' && is_table;
            !in_span && (BLANKS.contains(&char) || is_bar)
        });
        let word;
        (word, text) = text.split_at(end.map_or(text.len(), |end| end.max(1)));
        (!word.is_empty()).then_some(word)
    })
}

/// The punctuation before a word, the word, and the punctuation after it.
fn punctuated(word: &str) -> [&str; 3] {
    const AROUND: &[char] = &['*', '_', '(', ')', '[', ']', '"', '.', ',', ':', ';', '!', '?'];
    let (before, rest) = word.split_at(word.len() - word.trim_start_matches(AROUND).len());
    let (inside, after) = rest.split_at(rest.trim_end_matches(AROUND).len());
    [before, inside, after]
}

/// On how many of its two sides a word has this mark of emphasis.
fn marks_of_emphasis(word: &str, mark: char) -> usize {
    let [before, inside, after] = punctuated(word);
    if inside.is_empty() { 0 } else { usize::from(before.contains(mark)) + usize::from(after.contains(mark)) }
}

fn with_asterisks(word: &str) -> String {
    let [before, inside, after] = punctuated(word);
    format!("{}{inside}{}", before.replace('_', "*"), after.replace('_', "*"))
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
