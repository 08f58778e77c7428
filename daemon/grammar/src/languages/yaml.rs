//! YAML, as prettier leaves it.

use std::borrow::Cow;
use std::ops::Range;

use crate::comments;
use crate::definitions::Heading;
use crate::parse::{Language, Scanner};
use crate::tree::Node;
use crate::writer::{Mark, Writer};

/// A mapping and a sequence can begin in the same column, so the scanner needs up to twice this many levels.
const MAX_INDENTS: usize = 100;

pub static YAML: Language = Language {
    name: "YAML",
    grammar: || tree_sitter_yaml::LANGUAGE.into(),
    write,
    define,
    scanner: Scanner::Indentation(MAX_INDENTS),
};

fn write(out: &mut Writer, node: Node) {
    match node.kind() {
        "comment" => comments::exact(out, node.range()),
        "block_mapping_pair" | "block_sequence_item" => out.statement(|out| out.indented(|out| out.children(node))),
        "plain_scalar" => folded(out, node.range(), "plain", |word| Cow::Borrowed(word)),
        "single_quote_scalar" => quoted(out, node, |word| Cow::Owned(word.replace("''", "'").replace('\\', "\\\\"))),
        "double_quote_scalar" => quoted(out, node, |word| Cow::Owned(word.replace("\\\"", "\""))),
        "block_scalar" => block_scalar(out, node),
        "anchor" | "alias" => out.exact(node.range()),
        "" if node.is_trailing_comma() => out.skip(node.range()),
        "" if node.symbol() == "---" && node.parent().previous().is_none() && node.next().is_some() => {
            out.skip(node.range());
        }
        _ => out.plain(node),
    }
}

fn quoted(out: &mut Writer, node: Node, value: fn(&str) -> Cow<str>) {
    if node.text().len() < 2 || !node.text().ends_with(['"', '\'']) || node.text().contains("\\\n") {
        return out.exact(node.range());
    }
    out.prefix(node.start()..node.start() + 1);
    folded(out, node.start() + 1..node.end() - 1, "quoted", value);
    out.suffix(node.end() - 1..node.end());
}

/// Writes the words of a scalar in which one line break reads as one space.
fn folded(out: &mut Writer, range: Range<usize>, style: &str, value: fn(&str) -> Cow<str>) {
    let text = out.text();
    let separator = |blanks: Range<usize>| match text[blanks.clone()].matches('\n').count() {
        0 => (&text[blanks], 0),
        1 => (" ", 0),
        breaks => ("", breaks),
    };
    let mut at = range.start;
    for word in text[range.clone()].split_ascii_whitespace() {
        let place = out.range_of(word);
        out.token(place.clone(), (style, separator(at..place.start), value(word)));
        at = place.end;
    }
    if at < range.end || range.is_empty() {
        out.token(range.end..range.end, (style, separator(at..range.end)));
    }
    out.mark_last(Mark::End);
}

fn block_scalar(out: &mut Writer, node: Node) {
    out.children(node);
    let header = node.children().next().map_or("", Node::text);
    let Some((_, body)) = node.text().split_once('\n') else { return };
    let is_blank = |line: &str| line.trim_ascii().is_empty();
    let width = |line: &str| line.len() - line.trim_start_matches(' ').len();
    // A digit in the header counts the margin from the parent's, so the text's own cannot be told from it.
    let margin = match header.contains(|char: char| char.is_ascii_digit()) {
        true => 0,
        false => body.lines().find(|line| !is_blank(line)).map_or(0, width),
    };
    let is_prose = |line: &str| line.is_empty() || line.get(margin..).is_some_and(|text| text == text.trim_ascii());
    if header.starts_with('>') && !body.starts_with('\n') && body.lines().all(is_prose) {
        folded(out, out.range_of(body.trim_ascii()), "folded", |word| Cow::Borrowed(word));
    } else {
        let mut blank_lines = 0;
        for line in body.lines().map(|line| &line[margin.min(width(line))..]) {
            blank_lines += 1;
            if !line.is_empty() {
                out.token(out.range_of(line), ("literal", std::mem::take(&mut blank_lines), line));
            }
        }
    }
    // Blanks after the last word are part of the value, and with `+` so are the empty lines after it.
    let after = &out.text()[out.at()..];
    let blanks = &after[..after.len() - after.trim_ascii_start().len()];
    let kept = if header.contains('+') { blanks.matches('\n').count() } else { 0 };
    let trailing = blanks.split('\n').next().unwrap_or_default();
    if kept > 0 || !trailing.is_empty() {
        out.token(out.range_of(trailing), (trailing, kept));
    }
}

/// The outermost keys, and those below them whose values take several lines.
fn define(node: Node) -> Option<Heading> {
    let is_outermost = || node.parent().parent().parent().kind() == "document";
    if node.kind() != "block_mapping_pair" || !(is_outermost() || node.text().trim_end().contains('\n')) {
        return None;
    }
    Some(Heading::new("key", node.child("key")?))
}
