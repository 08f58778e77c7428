//! A three-way merge: making a change in a text that others have changed since.

use std::sync::Arc;

use super::Replacement;
use super::restyled::{LineEdit, Placement, RestyledEdit, settle};
use crate::align::{Edge, Fate, Hunk, Kind, ParsedText, Point, align, fate, project};
use crate::text::is_blank;
use crate::{Language, Span, Text};

/// A later version of the base, and the hunks that lead to it.
#[derive(Clone, Copy)]
pub(super) struct Side<'a> {
    pub text: &'a Arc<Text>,
    pub hunks: &'a [Hunk],
}

/// The lines of `theirs` that stand where `ours` changed something, and that they changed too.
pub(super) struct Conflict(pub Vec<Span>);

/// The replacements that make our change in their text. Their formatting and their moves are no conflict.
pub(super) fn merge(
    base: &Arc<Text>,
    ours: Side,
    theirs: Side,
    language: Language,
    parse: impl Fn(Arc<Text>) -> ParsedText,
) -> Result<Vec<Replacement>, Conflict> {
    let (mut replacements, mut restyled, mut conflicts, mut moves) = (Vec::new(), Vec::new(), Vec::new(), None);
    for hunk in ours.hunks {
        let (new, place) = (ours.text.slice(hunk.new), project(theirs.hunks, hunk.old));
        let replace = |place| Replacement { by_line: true, ..Replacement::new(theirs.text.bytes_of(place), new) };
        let tangled = tangled(theirs.hunks, hunk.old);
        if tangled.is_empty() {
            replacements.push(replace(place));
        } else if tangled.iter().all(|other| other.kind == Kind::Reformatted) {
            match through_formatting(parse(base.clone()), parse(theirs.text.clone()), theirs.hunks, hunk.old, new) {
                Some(edit) => restyled.push(edit),
                None => conflicts.push(place),
            }
        } else {
            let moves = moves.get_or_insert_with(|| align(base, theirs.text, language).moves);
            match moves.iter().find(|moved| moved.kind == Kind::Exact && moved.old.covers(hunk.old)) {
                Some(moved) => replacements.push(replace(hunk.old.shifted(moved.shift()))),
                None => conflicts.push(place),
            }
        }
    }
    if !conflicts.is_empty() {
        return Err(Conflict(conflicts));
    }
    let everywhere = |_| Conflict(ours.hunks.iter().map(|hunk| project(theirs.hunks, hunk.old)).collect());
    replacements.extend(settle(restyled, language).map_err(everywhere)?);
    Ok(replacements)
}

/// The hunks that change some of these lines, or that also insert at this place.
fn tangled(hunks: &[Hunk], span: Span) -> Vec<&Hunk> {
    let near = hunks[hunks.partition_point(|other| other.old.end < span.start)..].iter();
    let near = near.take_while(|other| other.old.start <= span.end);
    near.filter(|other| other.old.overlaps(span) || (other.old == span && other.kind != Kind::Reformatted)).collect()
}

/// Replaces lines of `base` that have been reformatted into `head`.
fn through_formatting(
    base: ParsedText,
    head: ParsedText,
    drift: &[Hunk],
    old: Span,
    new: &str,
) -> Option<RestyledEdit> {
    // An insertion goes after the nearest line above it.
    let lines = if old.is_empty() { Span::new(0, old.start) } else { old };
    let mut filled = lines.range().filter(|&line| !is_blank(base.text.line(line)));
    let last = filled.next_back()?;
    let first = filled.next().filter(|_| !old.is_empty()).unwrap_or(last);
    let follow = |line, edge| {
        let point = match fate(drift, line) {
            Fate::Kept(line) => Point::edge_of(line, edge),
            Fate::Within(block) => base.follow(&head, block, Point::edge_of(line, edge), edge)?,
        };
        Some(point.offset(&head.text))
    };
    let now = follow(first, Edge::Start)?..follow(last, Edge::End)?;
    let placement = if old.is_empty() { Placement::Below } else { Placement::Over };
    LineEdit { lines: Span::new(first, last + 1), now, placement, new }.follow(base, head, false)
}
