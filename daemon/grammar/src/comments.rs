//! Comments. Their words matter and their layout does not, unless a tool reads them.

use std::ops::Range;

use readledger_syntax::key_of_words;

use crate::writer::Writer;

/// How comments begin that a compiler, a bundler, a linter or a formatter obeys.
const DIRECTIVES: &str = "go: +build nolint lint: @ts- @jsx @flow @__ #__ <reference <amd- eslint prettier-ignore \
    biome-ignore sourceMappingURL webpack istanbul type: noqa pylint: pyright: mypy: ruff: fmt: pragma -*- NOLINT \
    clang-format NOSONAR [if";
/// These begin ordinary sentences too, and are directives only with no space before them.
const TIGHT_DIRECTIVES: [&str; 4] = ["//line ", "//export ", "//extern ", "#!"];
/// What a formatter of Javadoc adds and removes.
const OPTIONAL_TAGS: [&str; 6] = ["<p>", "</p>", "</li>", "<P>", "</P>", "</LI>"];

fn is_directive(comment: &str) -> bool {
    let body = comment.trim_start_matches("<!--").trim_start_matches(['/', '*']).trim_start();
    let starts = |name| body.starts_with(name) || body.trim_start_matches(['#', ' ']).starts_with(name);
    // Go takes any `//tool:verb` for one.
    let is_name = |text: &str| text.starts_with(|first: char| first.is_ascii_lowercase());
    let addressed = comment.strip_prefix("//").and_then(|body| body.split(' ').next()?.split_once(':'));
    addressed.is_some_and(|(tool, verb)| is_name(tool) && is_name(verb))
        || TIGHT_DIRECTIVES.iter().any(|name| comment.starts_with(name))
        || DIRECTIVES.split(' ').any(starts)
}

/// Writes a comment in which only the space around each line is layout.
pub fn exact(out: &mut Writer, range: Range<usize>) {
    for line in out.text()[range].lines().map(str::trim_ascii).filter(|line| !line.is_empty()) {
        out.comment(out.range_of(line), line);
    }
}

/// A directive at the end of a line is about that line, and one on a line of its own about the next.
fn directive(out: &mut Writer, range: Range<usize>) {
    let before = out.text()[..range.start].trim_end_matches([' ', '\t']);
    let alone = before.is_empty() || before.ends_with('\n');
    let in_code = out.text()[range.clone()].starts_with("/*");
    for line in out.text()[range].lines().map(str::trim_ascii).filter(|line| !line.is_empty()) {
        out.comment(out.range_of(line), (alone || in_code, line));
    }
}

/// Writes a comment whose words stay on their lines.
pub fn by_line(out: &mut Writer, range: Range<usize>) {
    let text = &out.text()[range.clone()];
    if is_directive(text) {
        return directive(out, range);
    }
    for line in text.lines().map(str::trim_ascii).filter(|line| !line.is_empty()) {
        let words = line.trim_start_matches(if text.starts_with('#') { &['#'][..] } else { &['/', '*', '!'] });
        out.comment(out.range_of(line), (&line[..line.len() - words.len()], key_of_words(words)));
    }
}

/// Writes a comment of the C family, whose formatters move words from line to line.
pub fn by_word(out: &mut Writer, range: Range<usize>) {
    let text = &out.text()[range.clone()];
    if is_directive(text) {
        return directive(out, range);
    }
    let inside = if text.starts_with("/*") { text.strip_suffix("*/").unwrap_or(text) } else { text };
    let opener = &inside[..inside.len() - inside.trim_start_matches(['/', '*', '!', '<']).len()];
    if inside.len() == opener.len() && text.len() > 3 {
        return exact(out, range);
    }
    out.skip(range.start..range.start);
    for (n, line) in inside.lines().map(str::trim_ascii).enumerate() {
        let words = if n == 0 { &line[opener.len()..] } else { line.strip_prefix('*').unwrap_or(line) };
        let marker = out.range_of(&line[..line.len() - words.len()]);
        out.skip(out.at()..marker.start);
        out.prefix(marker);
        // In a macro, each line of a comment may end with a backslash.
        let words = words.strip_suffix('\\').unwrap_or(words).split_ascii_whitespace().flat_map(split_at_tags);
        for word in words.filter(|word| opener != "/**" || !OPTIONAL_TAGS.contains(word)) {
            out.skip(out.at()..out.range_of(word).start);
            out.comment(out.range_of(word), (opener, word));
        }
    }
    out.suffix(out.at()..range.end);
}

/// `<b>bold</b>` is three words, since a line may break between them.
fn split_at_tags(mut word: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let mut ends = word.match_indices(['<', '>']).map(|(at, bracket)| at + usize::from(bracket == ">"));
        let first;
        (first, word) = word.split_at(ends.find(|&end| end > 0).unwrap_or(word.len()));
        (!first.is_empty()).then_some(first)
    })
}
