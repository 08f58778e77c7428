//! The replacements that take a write back in a text that others have changed since.

use std::sync::Arc;

use super::Replacement;
use super::restyled::{LineEdit, Placement, RestyledEdit, settle};
use crate::align::{Edge, Fate, Hunk, ParsedText, Point, fate, project};
use crate::merge::{Conflict, Landing, Merge, Side};
use crate::text::is_blank;
use crate::{History, Span, Text};

/// `back` leads from the `written` version to the one before it, and `since` from there to the head. Lines that were
/// reformatted keep their new layout.
pub(super) fn take_back(
    history: &History,
    written: &Arc<Text>,
    back: Side,
    since: &[Hunk],
) -> Result<Vec<Replacement>, Conflict> {
    let head = history.head();
    let merge = Merge::new(written, back, Side { text: head, hunks: since }, &history.parser);
    let (mut replacements, mut restyled, mut conflicts) = (Vec::new(), Vec::new(), Vec::new());
    for &hunk in back.hunks {
        let new = back.text.slice(hunk.new);
        match merge.land(hunk) {
            Landing::At(place) | Landing::Over(place) => {
                replacements.push(Replacement { by_line: true, ..Replacement::new(head.bytes_of(place), new) });
            }
            Landing::Restyled(place) => {
                let [then, now] = [written, head].map(|text| history.parsed(text.clone()));
                match through_formatting(then, now, since, hunk.old, new) {
                    Some(edit) => restyled.push(edit),
                    None => conflicts.push(place),
                }
            }
            // Somebody else has been at these lines, and the agent should look before it builds on that.
            Landing::Done => conflicts.push(project(since, hunk.old)),
            Landing::Conflict(place) => conflicts.push(place),
        }
    }
    if !conflicts.is_empty() {
        return Err(Conflict(conflicts));
    }
    let everywhere = |_| Conflict(back.hunks.iter().map(|hunk| project(since, hunk.old)).collect());
    replacements.extend(settle(restyled, history.language()).map_err(everywhere)?);
    Ok(replacements)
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
