//! HTML, by what a browser shows with its default styles. Scripts and style sheets are read by their own grammars.

use std::borrow::Cow;
use std::ops::Range;

use readledger_syntax::{Grammar, key_of_words};

use super::{css, javascript, json};
use crate::definitions::Heading;
use crate::parse::{Language, Scanner};
use crate::tree::Node;
use crate::writer::{Mark, Writer};
use crate::{comments, literals};

pub static HTML: Language =
    Language { name: "HTML", grammar: || tree_sitter_html::LANGUAGE.into(), write, define, scanner: Scanner::Tags };

/// Elements beside whose tags space is not shown.
const BLOCKS: &str = "address article aside base blockquote body br caption center col colgroup dd details dialog dir \
    div dl dt fieldset figcaption figure footer form h1 h2 h3 h4 h5 h6 head header hgroup hr html legend li link main \
    menu meta nav ol optgroup option p param pre script search section source style summary table tbody td template \
    tfoot th thead title tr track ul";
/// Elements in which space is not shown at the start or the end.
const BOXES: &str = "audio button meter object progress select video";
/// Elements that show their text as it is.
const VERBATIM: &str = "listing pre textarea xmp";

/// The tags are written in one run, since their nesting follows from their order.
fn write(out: &mut Writer, document: Node) {
    let mut page = Page { at: 0, at_edge: true, verbatim: 0, opened_verbatim: false };
    page.visit(out, document);
    page.text(out, out.text().len(), true);
}

struct Page {
    /// Where the text after the last tag starts.
    at: usize,
    /// Space is not shown after the last tag.
    at_edge: bool,
    /// How many elements that show their text as it is are open.
    verbatim: usize,
    /// The last tag opened one of them.
    opened_verbatim: bool,
}

impl Page {
    fn visit(&mut self, out: &mut Writer, node: Node) {
        match node.kind() {
            "start_tag" | "self_closing_tag" | "end_tag" | "erroneous_end_tag" => {
                let (name, closes) = (name_of(node), node.kind().ends_with("end_tag"));
                let is_among = |names: &str| names.split(' ').any(|other| other.eq_ignore_ascii_case(name));
                self.text(out, node.start(), is_among(BLOCKS) || (closes && is_among(BOXES)));
                tag(out, node);
                self.at_edge = is_among(BLOCKS) || (!closes && is_among(BOXES));
                self.opened_verbatim = !closes && is_among(VERBATIM);
                if is_among(VERBATIM) {
                    self.verbatim = if closes { self.verbatim.saturating_sub(1) } else { self.verbatim + 1 };
                }
            }
            "comment" if self.verbatim == 0 => {
                // Space before a comment counts with that after it.
                let spaced = self.text(out, node.start(), true);
                if spaced && !self.at_edge && !out.text()[node.end()..].starts_with([' ', '\t', '\n']) {
                    out.space();
                }
                comments::by_line(out, node.range());
            }
            "doctype" => {
                self.text(out, node.start(), true);
                for word in node.text().split_ascii_whitespace() {
                    out.token(out.range_of(word), word.to_ascii_lowercase());
                }
            }
            "raw_text" => embedded(out, node),
            _ => return node.children().for_each(|child| self.visit(out, child)),
        }
        self.at = node.end();
    }

    /// Writes the text up to `end`, and says whether it ends in space.
    fn text(&mut self, out: &mut Writer, end: usize, ends_at_edge: bool) -> bool {
        let text = &out.text()[self.at.min(end)..end];
        if self.verbatim > 0 {
            // A line break that comes first in the element is not shown.
            let is_first = self.opened_verbatim && !text.starts_with("\n\n");
            out.exact(out.range_of(text.strip_prefix('\n').filter(|_| is_first).unwrap_or(text)));
            return false;
        }
        for word in text.split_ascii_whitespace() {
            let place = out.range_of(word);
            if place.start > self.at && !self.at_edge {
                out.space();
            }
            (self.at, self.at_edge) = (place.end, false);
            out.token(place, ("text", word));
        }
        if self.at < end && !self.at_edge && !ends_at_edge {
            out.space();
        }
        self.at < end
    }
}

fn name_of(tag: Node<'_>) -> &str {
    tag.parts().next().map_or("", Node::text)
}

fn attribute<'t>(tag: Node<'t>, name: &str) -> Option<&'t str> {
    let found = tag.parts().find(|part| part.kind() == "attribute" && name_of(*part).eq_ignore_ascii_case(name))?;
    Some(found.parts().nth(1)?.text().trim_matches(['"', '\'']))
}

fn tag(out: &mut Writer, node: Node) {
    const VOID: &str = "area base br col embed hr img input link meta param source track wbr";
    // With a space after its bracket, a tag is text.
    if node.text().trim_start_matches(['<', '/']).starts_with(char::is_whitespace) {
        out.mark_next(Mark::Variant);
    }
    for child in node.children() {
        match child.kind() {
            "tag_name" | "attribute_name" if is_in_capitals(child.text()) => {
                out.token(child.range(), child.text().to_ascii_lowercase())
            }
            "attribute" => tag(out, child),
            "attribute_value" => out.token(child.range(), ("string", child.text())),
            "quoted_attribute_value" => value(out, name_of(node), child.range()),
            "" if child.symbol() == "/>" && VOID.split(' ').any(|void| void.eq_ignore_ascii_case(name_of(node))) => {
                out.symbol(child.range(), ">");
            }
            _ => out.exact(child.range()),
        }
    }
}

/// Case is formatting only in such a name, because templates tell `<Button>` from `<button>`.
fn is_in_capitals(name: &str) -> bool {
    !name.bytes().any(|byte| byte.is_ascii_lowercase())
}

fn value(out: &mut Writer, name: &str, range: Range<usize>) {
    let inside = out.text().get(range.start + 1..range.end - 1).unwrap_or_default();
    match name {
        "class" if inside.trim_ascii().contains([' ', '\n']) => {
            out.prefix(range.start..range.start + 1);
            for class in inside.split_ascii_whitespace() {
                out.token(out.range_of(class), ("class", class));
            }
            out.suffix(range.end - 1..range.end);
        }
        "class" => literals::quoted(out, range, |line| Cow::Borrowed(line.trim_ascii())),
        "style" if inside.contains(':') && !inside.contains(['"', '\'', '{', '&']) && !inside.contains("url(") => {
            out.prefix(range.start..range.start + 1);
            for line in inside.split([';', '\n']).map(str::trim_ascii).filter(|line| !line.is_empty()) {
                let parts: Vec<u64> = line.split([':', ',']).map(key_of_words).collect();
                let separators: String = line.matches([':', ',']).collect();
                let place = out.range_of(line);
                let after = out.text()[place.end..range.end - 1].trim_ascii_start();
                out.skip(out.at()..place.start);
                out.token(place, ("style", parts, separators, after.is_empty() || after.starts_with(';')));
            }
            out.suffix(out.at()..range.end);
        }
        _ => literals::quoted(out, range, |line| Cow::Owned(line.replace("&quot;", "\"").replace("&apos;", "'"))),
    }
}

fn embedded(out: &mut Writer, text: Node) {
    let language = match (text.parent().kind(), text.previous().and_then(|tag| attribute(tag, "type"))) {
        ("style_element", None | Some("text/css")) => Some(&css::CSS),
        (_, None | Some("module" | "text/javascript" | "application/javascript")) => Some(&javascript::JAVASCRIPT),
        (_, Some("importmap" | "application/json" | "application/ld+json")) => Some(&json::JSON),
        _ => None,
    };
    match language.and_then(|language| language.parse(text.text())) {
        // Style sheets often have what their grammar does not know, and a browser skips it.
        Some(parsed) if parsed.errors == 0 || text.parent().kind() == "style_element" => {
            out.embed(text.range(), &parsed)
        }
        _ => out.exact(text.range()),
    }
}

/// Elements with an id, and the landmarks of a page.
fn define(node: Node) -> Option<Heading> {
    let tag = node.child_of_kind("start_tag")?;
    match (attribute(tag, "id"), name_of(tag)) {
        (Some(id), _) => Some(Heading::called("element", id, tag)),
        (_, name @ ("head" | "body" | "header" | "nav" | "main" | "footer" | "form" | "script" | "style")) => {
            Some(Heading::called("element", name, tag))
        }
        _ => None,
    }
}
