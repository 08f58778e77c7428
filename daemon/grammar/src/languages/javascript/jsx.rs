//! JSX, by the text that it renders.

use std::borrow::Cow;
use std::ops::Range;

use crate::literals;
use crate::tree::Node;
use crate::writer::Writer;

/// A backslash escapes nothing here, and a quote is written as an entity.
pub fn attribute(out: &mut Writer, string: Node) {
    literals::quoted(out, string.range(), |line| Cow::Owned(line.replace("&quot;", "\"").replace("&apos;", "'")));
}

pub fn element(out: &mut Writer, node: Node) {
    let mut text = Text { spaces: 0, at: node.start() };
    for child in node.children().filter(|child| !matches!(child.kind(), "jsx_text" | "html_character_reference")) {
        text.write_until(out, child.start());
        if matches!(child.text(), "{\" \"}" | "{' '}") {
            out.skip(child.range());
            text.spaces += 1;
        } else {
            text.write_spaces(out, child.start());
            out.write(child);
        }
        text.at = child.end();
    }
}

/// The text between the children of an element.
struct Text {
    /// How many spaces are rendered before the next word or child.
    spaces: usize,
    at: usize,
}

impl Text {
    /// A line break renders as one space between two words, and as nothing beside a child.
    fn write_until(&mut self, out: &mut Writer, end: usize) {
        let text = &out.text()[self.at..end];
        for (n, word) in text.split_ascii_whitespace().enumerate() {
            let place = out.range_of(word);
            self.count_spaces(out, self.at..place.start, usize::from(n > 0));
            self.write_spaces(out, place.start);
            self.at = place.end;
            out.token(place, ("text", word));
        }
        self.count_spaces(out, self.at..end, 0);
    }

    fn count_spaces(&mut self, out: &Writer, blanks: Range<usize>, for_line_break: usize) {
        self.spaces += if out.text()[blanks.clone()].contains('\n') { for_line_break } else { blanks.len() };
    }

    fn write_spaces(&mut self, out: &mut Writer, at: usize) {
        if self.spaces > 0 {
            out.space();
        }
        if self.spaces > 1 {
            out.token(at..at, ("spaces", self.spaces));
        }
        self.spaces = 0;
    }
}
