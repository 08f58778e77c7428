//! Edits to lines that were reformatted after the agent saw them.
//!
//! Following finds the tokens, but the optional punctuation around them may have changed too, so there can be several
//! ways to make the edit. One is taken only if, formatting aside, its result reads as the agent's own copy would with
//! the edit made.

mod check;
mod cuts;
mod lines;
mod quote;

use std::ops::Range;

pub(super) use check::settle;
pub(super) use lines::{LineEdit, Placement};
pub(super) use quote::QuoteEdit;

use super::Replacement;
use crate::align::ParsedText;
use crate::text::{is_word, open_brackets};

/// The most ways that are tried for one edit. Each costs a parse.
const MAX_WAYS: usize = 6;

/// An edit to the agent's copy, and the ways in which it might be made in the head.
pub(super) struct RestyledEdit {
    copy: ParsedText,
    head: ParsedText,
    /// The edit as the agent meant it, in `copy`.
    meant: Replacement,
    /// The bytes of `copy` and of `head` that hold the tokens which it names.
    named: [Range<usize>; 2],
    /// The likeliest first. Never empty once it is handed out.
    ways: Vec<Way>,
    /// Its place in the batch.
    item: usize,
}

struct Way {
    replacements: Vec<Replacement>,
    /// The punctuation at its edges is as the agent saw it, so it can do without the check.
    is_sure: bool,
}

impl RestyledEdit {
    fn new(copy: ParsedText, head: ParsedText, meant: Replacement, named: [Range<usize>; 2]) -> Self {
        Self { copy, head, meant, named, ways: Vec::new(), item: 0 }
    }

    /// The same for an item of a batch.
    pub fn in_item(self, item: usize) -> Self {
        Self { item, ..self }
    }

    /// Adds a way, unless it would leave other brackets or quotes open than the agent's own edit does. That much can be
    /// told even of an edit that breaks the syntax.
    fn offer(&mut self, replacements: Vec<Replacement>, is_sure: bool) {
        let is_known = self.ways.iter().any(|way| way.replacements == replacements);
        let meant = left_open(self.copy.text.body(), std::slice::from_ref(&self.meant));
        if !is_known && self.ways.len() < MAX_WAYS && left_open(self.head.text.body(), &replacements) == meant {
            self.ways.push(Way { replacements, is_sure });
        }
    }

    /// Adds the way that changes no more than the words which differ, if they are on one line and spelt as they were.
    /// It goes before a first way that would split the line.
    fn offer_words_alone(&mut self) {
        let (body, meant) = (self.copy.text.body(), &self.meant);
        let (old, new) = (&body[meant.bytes.clone()], meant.text.as_str());
        let above = shared_edge(old.chars(), new.chars());
        let below = shared_edge(old[above..].chars().rev(), new[above..].chars().rev());
        let (then, text) = (meant.bytes.start + above..meant.bytes.end - below, &new[above..new.len() - below]);
        if then.is_empty() || text.contains('\n') {
            return;
        }
        let (named, tokens) = (self.copy.tokens_in(&self.named[0]), self.copy.tokens_in(&then));
        let partners = self.head.tokens_in(&self.named[1]);
        if named.len() != partners.len() || !named.contains(&tokens.start) {
            return;
        }
        let (token, partner) =
            (self.copy.tokens()[tokens.start], self.head.tokens()[partners.start + tokens.start - named.start]);
        let Some(inside) = then.start.checked_sub(token.bytes().start) else { return };
        let Some(start) = self.copy.offset_in(token, &self.head, partner, inside) else { return };
        let old = &body[then];
        if self.head.text.body()[start..].starts_with(old) {
            let is_sure = old.bytes().chain(text.bytes()).all(is_word);
            let splits_a_line =
                matches!(&self.ways[..], [way] if way.replacements.iter().any(|one| one.splits != [false; 2]));
            self.offer(vec![Replacement::new(start..start + old.len(), text)], is_sure);
            if is_sure && splits_a_line {
                self.ways.reverse();
            }
        }
    }

    fn if_possible(self) -> Option<Self> {
        (!self.ways.is_empty()).then_some(self)
    }
}

/// How many bytes two texts share from one end on, up to the last whole word.
fn shared_edge(old: impl Iterator<Item = char>, new: impl Iterator<Item = char>) -> usize {
    let (mut shared, mut whole) = (0, 0);
    for (c, _) in old.zip(new).take_while(|(a, b)| a == b) {
        shared += c.len_utf8();
        if c.is_ascii() && !is_word(c as u8) {
            whole = shared;
        }
    }
    whole
}

/// What replacements do to the count of open brackets of each kind, and whether they add an odd number of quotes.
fn left_open(body: &str, replacements: &[Replacement]) -> ([isize; 3], [bool; 2]) {
    let (mut brackets, mut quotes) = ([0; 3], [false; 2]);
    for (text, sign) in replacements.iter().flat_map(|one| [(one.text.as_str(), 1), (&body[one.bytes.clone()], -1)]) {
        for (total, open) in brackets.iter_mut().zip(open_brackets(text)) {
            *total += sign * open;
        }
        for (is_odd, (quote, escaped)) in quotes.iter_mut().zip([('"', "\\\""), ('\'', "\\'")]) {
            *is_odd ^= (text.matches(quote).count() - text.matches(escaped).count()) % 2 == 1;
        }
    }
    (brackets, quotes)
}
