//! The check of followed edits by their result.

use std::ops::Range;

use super::{RestyledEdit, Way};
use crate::Lines;
use crate::align::ParsedText;
use crate::edit::loose::share_breaks;
use crate::edit::{Located, Replacement};
use crate::refusal::{Cause, Showing};
use crate::syntax::{Basis, Language, Role, Syntax};

/// Chooses a way for each edit of a batch, or refuses. Edits to the same copy are checked together, since one may
/// close what another opens.
pub(in crate::edit) fn settle(mut edits: Vec<RestyledEdit>, language: Language) -> Located<Vec<Replacement>> {
    edits.sort_by_key(|edit| (edit.copy.text.version().0, edit.meant.bytes.start, edit.meant.bytes.end, edit.item));
    let mut replacements = Vec::new();
    for edits in edits.chunk_by(|a, b| a.copy.text.version() == b.copy.text.version()) {
        let ways = choose(edits, language).map_err(|failed| {
            let places = edits.iter().map(|edit| edit.head.text.span_of(&edit.named[1]));
            Cause::Restyled.showing(places).in_item(failed.item)
        })?;
        replacements.extend(gather(edits, &ways));
    }
    Ok(replacements)
}

/// A way for each edit, or an edit that has none.
fn choose(edits: &[RestyledEdit], language: Language) -> Result<Vec<&Way>, &RestyledEdit> {
    let (copy, head) = (&edits[0].copy, &edits[0].head);
    if !copy.syntax.comparable(&head.syntax) {
        return edits.iter().map(|edit| edit.ways.iter().find(|way| way.is_sure).ok_or(edit)).collect();
    }
    let nth = |n: usize| -> Vec<&Way> { edits.iter().map(|edit| &edit.ways[n.min(edit.ways.len() - 1)]).collect() };
    let (blocks, mut failed) = (blocks(edits), &edits[0]);
    let edited = |[then, now]: [Range<usize>; 2]| {
        Some((Edited::new(copy, then, edits.iter().map(|edit| edit.meant.clone()).collect(), language)?, now))
    };
    let in_part = statements_around(edits, &blocks).and_then(edited).filter(|(meant, _)| !meant.is_broken);
    let in_whole = || edited([copy, head].map(|version| 0..version.text.body().len()));
    // Edits that overlap are refused for that, once all of the batch is put together.
    let Some((meant, now)) = in_part.or_else(in_whole) else { return Ok(nth(0)) };
    // An edit that breaks the syntax of the agent's own copy leaves no reading to compare with.
    if meant.is_broken {
        return Ok(nth(0));
    }
    for ways in (0..edits.iter().map(|edit| edit.ways.len()).max().unwrap_or(0)).map(nth) {
        let Some(result) = Edited::new(head, now.clone(), gather(edits, &ways), language) else { continue };
        match blocks.iter().find(|block| !meant.keys_in(&block.then).eq(result.keys_in(&block.now))) {
            Some(block) => failed = block.edit,
            None if result.is_broken => {}
            None => return Ok(ways),
        }
    }
    Err(failed)
}

fn gather(edits: &[RestyledEdit], ways: &[&Way]) -> Vec<Replacement> {
    let each = edits.iter().zip(ways).flat_map(|(edit, way)| way.replacements.iter().map(|one| (edit.item, one)));
    each.map(|(item, one)| Replacement { item, ..one.clone() }).collect()
}

/// The bytes around an edit in which the agent's copy and the head have the same tokens. After a formatter alone, that
/// is the whole file.
struct Block<'a> {
    edit: &'a RestyledEdit,
    then: Range<usize>,
    now: Range<usize>,
}

fn blocks(edits: &[RestyledEdit]) -> Vec<Block<'_>> {
    let mut blocks: Vec<Block> = Vec::new();
    for edit in edits {
        let [then, now] = &edit.named;
        let holds = |outer: &Range<usize>, inner: &Range<usize>| outer.start <= inner.start && inner.end <= outer.end;
        if blocks.last().is_some_and(|block| holds(&block.then, then) && holds(&block.now, now)) {
            continue;
        }
        let (ours, theirs) = (edit.copy.tokens_in(then), edit.head.tokens_in(now));
        let (a, b) = (edit.copy.tokens(), edit.head.tokens());
        let above = a[..ours.start]
            .iter()
            .rev()
            .zip(b[..theirs.start].iter().rev())
            .take_while(|(x, y)| x.key == y.key)
            .count();
        let below = a[ours.end..].iter().zip(&b[theirs.end..]).take_while(|(x, y)| x.key == y.key).count();
        let bytes = |parsed: &ParsedText, tokens: Range<usize>| {
            let start = (tokens.start - above).checked_sub(1).map_or(0, |n| parsed.tokens()[n].bytes().end);
            start..parsed.tokens().get(tokens.end + below).map_or(parsed.text.body().len(), |token| token.bytes().start)
        };
        blocks.push(Block { edit, then: bytes(&edit.copy, ours), now: bytes(&edit.head, theirs) });
    }
    blocks
}

/// The bytes of the copy and of the head that hold the top-level statements of some edits, with a neighbour on each
/// side. Parsing those alone saves time. They are found by their margin, so they may turn out not to parse.
fn statements_around(edits: &[RestyledEdit], blocks: &[Block]) -> Option<[Range<usize>; 2]> {
    let ([block], [first, ..], [.., last]) = (blocks, edits, edits) else { return None };
    let versions = [&first.copy, &first.head];
    if versions.iter().any(|version| version.syntax.basis != Basis::Grammar { errors: 0 }) {
        return None;
    }
    let (ours, theirs) = (first.copy.tokens_in(&block.then), first.head.tokens_in(&block.now));
    let margin = |(i, j): (usize, usize)| {
        let starts = [(&first.copy, i), (&first.head, j)].map(|(version, n)| {
            let token = version.tokens()[n];
            Some(token.bytes().start).filter(|&at| token.role == Role::Plain && at == version.text.offset(token.line()))
        });
        Some([starts[0]?, starts[1]?])
    };
    let above = (ours.start..first.copy.tokens_in(&first.named[0]).start).rev();
    let above = above.zip((theirs.start..first.head.tokens_in(&first.named[1]).start).rev());
    let below =
        (last.copy.tokens_in(&last.named[0]).end..ours.end).zip(last.head.tokens_in(&last.named[1]).end..theirs.end);
    let start = above.filter_map(margin).nth(1).unwrap_or([0; 2]);
    let end = below.filter_map(margin).nth(1).unwrap_or(versions.map(|version| version.text.body().len()));
    Some([start[0]..end[0], start[1]..end[1]])
}

/// A part of a version, with some replacements made.
struct Edited {
    /// Where the part starts.
    offset: usize,
    syntax: Syntax,
    /// In order.
    replacements: Vec<Replacement>,
    /// It parses worse than the version did.
    is_broken: bool,
}

impl Edited {
    /// Gives nothing if the replacements overlap.
    fn new(
        before: &ParsedText,
        part: Range<usize>,
        mut replacements: Vec<Replacement>,
        language: Language,
    ) -> Option<Self> {
        replacements.sort_by_key(|one| (one.bytes.start, one.bytes.end, one.item));
        share_breaks(&before.text, &mut replacements);
        let (body, mut at) = (before.text.body(), part.start);
        let mut text = String::with_capacity(part.len());
        for one in &replacements {
            text.extend([body.get(at..one.bytes.start)?, &one.text]);
            at = one.bytes.end;
        }
        text.push_str(body.get(at..part.end)?);
        let syntax = Syntax::of(&Lines::from_body(text), language);
        let is_broken = match (&before.syntax.basis, &syntax.basis) {
            (Basis::Grammar { errors: had }, Basis::Grammar { errors: has }) => has > had,
            _ => !syntax.comparable(&before.syntax),
        };
        Some(Self { offset: part.start, syntax, replacements, is_broken })
    }

    /// The keys of the tokens that stand where some bytes of the version did.
    fn keys_in(&self, bytes: &Range<usize>) -> impl Iterator<Item = u64> {
        let growth = |one: &Replacement| one.text.len() as isize - one.bytes.len() as isize;
        let above =
            self.replacements.iter().filter(|one| one.bytes.start < bytes.start && one.bytes.end <= bytes.start);
        let start = bytes.start.saturating_add_signed(above.map(growth).sum()).saturating_sub(self.offset);
        let inside = self.replacements.iter().filter(|one| one.bytes.end <= bytes.end);
        let end = bytes.end.saturating_add_signed(inside.map(growth).sum()).saturating_sub(self.offset);
        let tokens = &self.syntax.tokens.all;
        let first = tokens.partition_point(|token| token.bytes().start < start);
        tokens[first..].iter().take_while(move |token| token.bytes().start < end).map(|token| token.key)
    }
}
