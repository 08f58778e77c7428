//! The three-way merge: making our changes to a base in their version of it.
//!
//! Undo, the return of lost work, a pull and replayed commits all go through [`Merge`]. Changes to neighbouring lines
//! do not conflict, two insertions at one place are both kept, and moves are followed.

use std::cell::OnceCell;

use foldhash::HashSet;

use crate::align::{Alignment, Hunk, Kind, project, touching, words_key};
use crate::parser::Parser;
use crate::text::{Form, depth, is_blank, spliced};
use crate::{Encoding, Language, Span, Text, Version};

/// A later version of the base, and the hunks that lead to it.
#[derive(Clone, Copy)]
pub(crate) struct Side<'a> {
    pub text: &'a Text,
    pub hunks: &'a [Hunk],
}

/// What becomes of one of our hunks. Each has lines of their text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Landing {
    /// It takes the place of these lines, which are as the base has them.
    At(Span),
    /// It is an insertion, and takes the place of these lines, which are a part of it that they have inserted too.
    Over(Span),
    /// They have made the same change.
    Done,
    /// They have reformatted the lines that it changes.
    Restyled(Span),
    /// They have changed them.
    Conflict(Span),
}

impl Landing {
    /// The lines that our hunk replaces, if it lands.
    pub fn place(self) -> Option<Span> {
        if let Self::At(place) | Self::Over(place) = self { Some(place) } else { None }
    }
}

/// Their text with lines of ours in place of some of its own. The pairs are in order.
pub(crate) fn apply(theirs: &Text, ours: &Text, landed: &[(Span, Span)], form: Form) -> Result<Text, char> {
    let replaced: Vec<(Span, usize)> = landed.iter().map(|(place, new)| (*place, new.len())).collect();
    let lines = landed.iter().flat_map(|(_, new)| new.range()).map(|line| ours.line(line)).collect();
    spliced(theirs, &replaced, lines, form)
}

pub(crate) struct Merge<'a> {
    base: &'a Text,
    ours: Side<'a>,
    theirs: Side<'a>,
    parser: &'a Parser,
    /// Their moves, and the way from our text to theirs. Few merges need either.
    moves: OnceCell<Vec<Hunk>>,
    across: OnceCell<Alignment>,
}

impl<'a> Merge<'a> {
    pub fn new(base: &'a Text, ours: Side<'a>, theirs: Side<'a>, parser: &'a Parser) -> Self {
        Self { base, ours, theirs, parser, moves: OnceCell::new(), across: OnceCell::new() }
    }

    pub fn land(&self, hunk: Hunk) -> Landing {
        let near = touching(self.theirs.hunks, hunk.old);
        let place = project(self.theirs.hunks, hunk.old);
        let mut met = near.iter().filter(|other| other.old.overlaps(hunk.old)).peekable();
        if met.peek().is_none() && !self.has_lost_its_block(hunk, near) {
            let beside = near.iter().find(|other| other.is_real() && other.old.tangles(hunk.old));
            return match beside {
                Some(other) if self.has_been_made(hunk, other) => Landing::Done,
                Some(other) if other.old == hunk.old && self.includes(hunk, other) => Landing::Over(other.new),
                Some(other) if other.old == hunk.old && !self.goes_first(hunk, other) => {
                    Landing::At(Span::sized(other.new.end, 0))
                }
                _ => Landing::At(self.beside(hunk.old, place, near)),
            };
        }
        if met.peek().is_some() && met.all(|other| !other.is_real()) {
            return Landing::Restyled(place);
        }
        if self.is_in_theirs(hunk) {
            return Landing::Done;
        }
        let moves = self.moves.get_or_init(|| self.parser.align(self.base, self.theirs.text).moves);
        let moved = moves.iter().find(|moved| moved.kind == Kind::Exact && moved.old.covers(hunk.old));
        moved.map_or(Landing::Conflict(place), |moved| Landing::At(hunk.old.shifted(moved.shift())))
    }

    /// An insertion stays before lines that they have replaced, and after those that end at its place.
    fn beside(&self, old: Span, place: Span, near: &[Hunk]) -> Span {
        let next = near.iter().find(|other| old.is_empty() && other.old.start == old.start);
        next.map_or(place, |other| Span::sized(other.new.start, 0))
    }

    /// Whether lines that we insert at the end of a block would find that block gone.
    fn has_lost_its_block(&self, hunk: Hunk, near: &[Hunk]) -> bool {
        let Some(own) = first_depth(self.ours.text, hunk.new).filter(|_| hunk.old.is_empty()) else { return false };
        let opens = |text: &Text, span: Span| text.slice(span).lines().any(|line| !is_blank(line) && depth(line) < own);
        let mut above = near.iter().filter(|other| other.is_real() && other.old.end == hunk.old.start);
        above.any(|other| opens(self.base, other.old) && !opens(self.theirs.text, other.new))
    }

    /// Whether our insertion starts or ends with all of theirs.
    fn includes(&self, ours: Hunk, theirs: &Hunk) -> bool {
        let left = Hunk { old: theirs.new, ..ours }.narrowed(self.theirs.text, self.ours.text);
        left.old.is_empty()
    }

    /// Of two insertions at one place theirs comes first, unless ours goes on with the block above.
    fn goes_first(&self, ours: Hunk, theirs: &Hunk) -> bool {
        first_depth(self.ours.text, ours.new) > first_depth(self.theirs.text, theirs.new)
    }

    /// Whether the lines that they put in beside our hunk include ours.
    fn has_been_made(&self, hunk: Hunk, beside: &Hunk) -> bool {
        hunk.old.is_empty() && !beside.new.is_empty() && self.is_in_theirs(hunk)
    }

    fn is_in_theirs(&self, hunk: Hunk) -> bool {
        let across = self.across.get_or_init(|| differences(self.ours.text, self.theirs.text, self.parser));
        if hunk.new.is_empty() && self.has_kept_elsewhere(hunk.old, across) {
            return false;
        }
        let differs = |other: &Hunk| other.old.overlaps(hunk.new) || (hunk.new.is_empty() && other.old == hunk.new);
        let has_moved = |moved: &Hunk| moved.old.covers(hunk.new) && moved.old.overlaps(hunk.new);
        !touching(&across.hunks, hunk.new).iter().any(|other| other.is_real() && differs(other))
            || across.moves.iter().any(has_moved)
    }

    /// Lines that we remove are gone from their place too if they have only moved them.
    fn has_kept_elsewhere(&self, removed: Span, across: &Alignment) -> bool {
        let extra = across.hunks.iter().flat_map(|other| self.theirs.text.slice(other.new).lines());
        let extra: HashSet<u64> = extra.filter_map(words_key).collect();
        let removed = Vec::from_iter(self.base.slice(removed).lines().filter_map(words_key));
        removed.iter().filter(|key| extra.contains(key)).count() * 2 > removed.len()
    }
}

fn first_depth(text: &Text, span: Span) -> Option<usize> {
    text.slice(span).lines().find(|line| !is_blank(line)).map(depth)
}

/// An alignment in which a hunk that only adds or removes lines has its place settled, where equal lines left a choice.
pub(crate) fn differences(old: &Text, new: &Text, parser: &Parser) -> Alignment {
    let mut alignment = parser.align(old, new);
    for hunk in &mut alignment.hunks {
        let narrow = hunk.narrowed(old, new);
        if narrow.old.is_empty() != narrow.new.is_empty() {
            *hunk = narrow;
        }
    }
    alignment
}

/// Their text without their formatting of the lines that we change, and the hunks that then lead to it from the base.
pub(crate) fn unformatted(base: &Text, ours: &[Hunk], theirs: Side) -> Result<(Text, Vec<Hunk>), char> {
    let (mut replaced, mut lines, mut kept, mut shift) = (Vec::new(), Vec::new(), Vec::new(), 0);
    for &hunk in theirs.hunks {
        if !hunk.is_real() && touching(ours, hunk.old).iter().any(|own| own.old.overlaps(hunk.old)) {
            replaced.push((hunk.new, hunk.old.len()));
            lines.extend(hunk.old.range().map(|line| base.line(line)));
            shift += hunk.old.len() as isize - hunk.new.len() as isize;
        } else {
            kept.push(Hunk { new: hunk.new.shifted(shift), ..hunk });
        }
    }
    Ok((spliced(theirs.text, &replaced, lines, theirs.text.form())?, kept))
}

/// Both sides have changed the same lines. They are given as lines of theirs, and there are none for a file that is
/// merged as a whole.
#[derive(Debug, PartialEq, Eq)]
pub struct Conflict(pub Vec<Span>);

/// Makes our changes to a file's bytes in their version. Either side's formatting gives way to the other's changes.
pub fn merge(base: &[u8], ours: &[u8], theirs: &[u8], language: Language) -> Result<Vec<u8>, Conflict> {
    if ours == base || ours == theirs {
        return Ok(theirs.to_vec());
    }
    if theirs == base {
        return Ok(ours.to_vec());
    }
    let decode = |bytes: &[u8]| {
        let text = Text::decode(bytes.to_vec(), Version::of(bytes), Encoding::Utf8);
        text.ok().filter(Text::round_trips).ok_or(Conflict(Vec::new()))
    };
    let (base, ours, theirs, parser) = (decode(base)?, decode(ours)?, decode(theirs)?, Parser::new(language));
    let [mut our_hunks, their_hunks] = [&ours, &theirs].map(|text| differences(&base, text, &parser).hunks);
    our_hunks.retain(|own| own.is_real() || !touching(&their_hunks, own.old).iter().any(|h| h.old.tangles(own.old)));
    // They may have made a part of a change that replaces lines one for one.
    let by_line = |hunk: Hunk| {
        let is_shared = hunk.old.len() == hunk.new.len()
            && touching(&their_hunks, hunk.old).iter().any(|h| h.old.overlaps(hunk.old));
        let line = move |n| Hunk { old: Span::line(n), new: Span::line(n).shifted(hunk.shift()), ..hunk };
        if is_shared && hunk.is_real() { hunk.old.range().map(line).collect() } else { vec![hunk] }
    };
    let our_hunks: Vec<Hunk> = our_hunks.into_iter().flat_map(by_line).collect();
    let (plain, hunks) = unformatted(&base, &our_hunks, Side { text: &theirs, hunks: &their_hunks })
        .map_err(|_| Conflict(Vec::new()))?;
    let merge =
        Merge::new(&base, Side { text: &ours, hunks: &our_hunks }, Side { text: &plain, hunks: &hunks }, &parser);

    let (mut landed, mut conflicts) = (Vec::new(), Vec::new());
    for &hunk in &our_hunks {
        match merge.land(hunk) {
            Landing::At(place) | Landing::Over(place) => landed.push((place, hunk.new)),
            Landing::Done => {}
            Landing::Restyled(_) | Landing::Conflict(_) => conflicts.push(project(&their_hunks, hunk.old)),
        }
    }
    if !conflicts.is_empty() {
        return Err(Conflict(conflicts));
    }
    landed.sort();
    let everywhere = || Conflict(our_hunks.iter().map(|hunk| project(&their_hunks, hunk.old)).collect());
    let ending = if ours.form().final_newline == base.form().final_newline { &theirs } else { &ours };
    let form = Form { final_newline: ending.form().final_newline, ..theirs.form() };
    let merged = apply(&plain, &ours, &landed, form).map_err(|_| everywhere())?;
    if !parser.parses(&merged) && parser.parses(&ours) && parser.parses(&theirs) {
        return Err(everywhere());
    }
    merged.bytes().map(Vec::from).ok_or_else(everywhere)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::syntax::language;

    fn merged(name: &str, base: &str, ours: &str, theirs: &str) -> Option<String> {
        let bytes = merge(base.as_bytes(), ours.as_bytes(), theirs.as_bytes(), language(name)).ok()?;
        Some(String::from_utf8(bytes).unwrap())
    }

    #[test]
    fn changes_merge_unless_they_meet() {
        let cases = [
            ("a\nb\n", "A\nb\n", "a\nB\n", Some("A\nB\n")),
            ("a\nb\n", "a\nours\nb\n", "a\ntheirs\nb\n", Some("a\ntheirs\nours\nb\n")),
            ("a\nb\n", "a\nx\nb\n", "a\nx\ny\nb\n", Some("a\nx\ny\nb\n")),
            ("a\nb\n", "a\nx\ny\nb\n", "a\nx\nb\n", Some("a\nx\ny\nb\n")),
            ("a\nb\n", "a\nx\nb\n", "a\nB\n", Some("a\nx\nB\n")),
            ("a\nb\nc\n", "a\nc\n", "A\nc\n", Some("A\nc\n")),
            ("a\r\nb\r\n", "A\r\nb\r\n", "a\r\nb", Some("A\r\nb")),
            ("a\nb\nc\n", "a\nB\nC\n", "a\nB\nc\n", Some("a\nB\nC\n")),
            ("a\nb\n", "ours\nb\n", "theirs\nb\n", None),
            ("a\nb\nc\n", "a\nc\n", "a\nB\nc\n", None),
            ("f:\n  a\ng:\n", "f:\n  a\n  b\ng:\n", "g:\n", None),
        ];
        for (base, ours, theirs, expected) in cases {
            assert_eq!(merged("f", base, ours, theirs).as_deref(), expected, "{ours:?} into {theirs:?}");
        }
    }

    #[test]
    fn formatting_gives_way_on_either_side() {
        let (base, changed, formatted) =
            ("a = f( 1 )\nb = f( 2 )\n", "a = f( 7 )\nb = f( 2 )\n", "a = f(1)\nb = f(2)\n");
        for (ours, theirs) in [(changed, formatted), (formatted, changed)] {
            assert_eq!(merged("f.py", base, ours, theirs).as_deref(), Some("a = f( 7 )\nb = f(2)\n"));
        }
    }
}
