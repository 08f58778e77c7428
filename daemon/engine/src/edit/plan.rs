//! A new version and the exact hunks that lead to it.

use std::sync::Arc;

use super::loose::share_breaks;
use super::{Located, Remark, Replacement};
use crate::align::{Hunk, Kind, Point, align_quote};
use crate::ledger::{Ledger, Outcome};
use crate::refusal::{Cause, Showing};
use crate::text::{Form, spliced};
use crate::work::{Rework, Sight};
use crate::{Lines, Span, Text, Visit};

/// What a write would make of one file.
#[derive(Debug)]
pub struct Plan {
    pub(super) text: Arc<Text>,
    pub(super) hunks: Vec<Hunk>,
    /// For each hunk: the agent knows all of its new lines without being shown them.
    pub(super) known: Vec<bool>,
    /// The lines of the other hunks that it typed whole, and so knows too.
    pub(super) typed: Vec<Span>,
    /// Where in the new lines the changes start, for lines too long to show whole.
    pub(super) focus: Vec<Point>,
    pub(super) remarks: Vec<Remark>,
    pub(super) intent: Intent,
    /// For a brief receipt, how many changes the agent asked for.
    pub(super) brief: Option<usize>,
}

#[derive(Debug)]
pub(super) enum Intent {
    Edit,
    /// The agent gave every line, with or without knowing those that were there.
    Whole(Sight),
    /// It brings back lost work.
    Reapply(Box<Rework>),
    /// It undoes or redoes the write at this index, which then has this outcome.
    Undo(usize, Outcome),
    /// The file comes from another path. This is the agent's ledger there, and its edit on the way.
    Arrival(Box<(Ledger, Arc<Text>, Plan)>),
}

impl Plan {
    pub(super) fn new(text: Arc<Text>, hunks: Vec<Hunk>, intent: Intent) -> Self {
        let known = vec![matches!(intent, Intent::Whole(_)); hunks.len()];
        Self { text, hunks, known, typed: Vec::new(), focus: Vec::new(), remarks: Vec::new(), intent, brief: None }
    }

    /// Has its receipt show only the first and last lines of each change. The agent asked for this many.
    pub fn with_brief_receipt(self, changes: usize) -> Self {
        Self { brief: Some(changes.max(1)), ..self }
    }

    /// The new version, which is [absent](crate::Version::ABSENT) for a deletion.
    pub fn text(&self) -> &Arc<Text> {
        &self.text
    }
}

/// Lines of the head, and the whole lines that replace them.
struct Region {
    old: Span,
    text: String,
    by_line: bool,
    /// The offset in `text` of the first replacement.
    focus: usize,
    /// The lines of `text` that keep some of what was there, in order. The agent typed all of the others.
    partly_kept: Vec<usize>,
}

impl Visit<'_> {
    /// Applies replacements that must not overlap.
    pub(super) fn splice(&self, mut replacements: Vec<Replacement>) -> Located<Plan> {
        let head = self.history.head();
        replacements.sort_by_key(|one| (one.bytes.start, one.bytes.end, one.item));
        share_breaks(head, &mut replacements);
        if let Some(two) = replacements.windows(2).find(|two| two[0].bytes.end > two[1].bytes.start) {
            let (first, second) = (two[0].item.min(two[1].item), two[0].item.max(two[1].item));
            return Err(Cause::Overlap(first).showing([]).in_item(second));
        }
        let mut regions = regions(head, &replacements);
        let mut form = head.form();
        // A quote is literal at the end of the file too, so it can take the final newline away or add one.
        if let Some(last) = regions.last_mut().filter(|last| last.old.end == head.len() && !last.text.is_empty()) {
            if !last.text.ends_with('\n') {
                last.text.push('\n');
                form.final_newline = false;
            } else if !form.final_newline && !last.by_line && (last.text == "\n" || last.text.ends_with("\n\n")) {
                last.text.pop();
                form.final_newline = true;
            }
        }

        let (mut hunks, mut known, mut focus, mut added) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        let (mut shift, mut typed) = (0, Vec::new());
        for region in &regions {
            let old: Vec<&str> = region.old.range().map(|line| head.line(line)).collect();
            let new: Vec<&str> = region.text.split_terminator('\n').collect();
            let start = region.old.start.wrapping_add_signed(shift);
            let changed = match region.by_line && old != new {
                true => {
                    vec![Hunk { old: Span::sized(0, old.len()), new: Span::sized(0, new.len()), kind: Kind::Exact }]
                }
                false => align_quote(&old, &new),
            };
            let before = &region.text[..region.focus.min(region.text.len())];
            let column = before.len() - before.rfind('\n').map_or(0, |at| at + 1);
            focus.extend((column > 0).then(|| Point { line: start + before.matches('\n').count(), column }));
            for hunk in changed {
                added.extend(&new[hunk.new.range()]);
                let (old, new) = (hunk.old.shifted(region.old.start as isize), hunk.new.shifted(start as isize));
                // A quote can be a part of a line that the agent never saw.
                let is_known = region.by_line || self.ledger.view.holds_exactly(old, self.reader);
                if !is_known {
                    let lines = hunk.new.range().filter(|line| region.partly_kept.binary_search(line).is_err());
                    typed.extend(Span::merged(lines.map(|line| Span::line(start + line))));
                }
                known.push(is_known);
                hunks.push(Hunk { old, new, ..hunk });
            }
            shift += new.len() as isize - old.len() as isize;
        }
        let text = compose(head, &hunks, added, form)?;
        Ok(Plan { known, typed, focus, ..Plan::new(text, hunks, Intent::Edit) })
    }
}

/// Widens ordered replacements to whole lines, joining those that share one.
fn regions(head: &Lines, replacements: &[Replacement]) -> Vec<Region> {
    let (body, mut rest, mut regions) = (head.body(), replacements.iter().peekable(), Vec::new());
    while let Some(mut one) = rest.next() {
        let start = head.line_at(one.bytes.start);
        let (mut text, mut at, mut by_line) = (String::new(), head.offset(start), true);
        let focus = one.bytes.start - at;
        let (mut partly_kept, mut breaks) = (Vec::new(), 0);
        let mut push = |text: &mut String, kept: &str, typed: &str| {
            for piece in kept.split_inclusive('\n') {
                partly_kept.extend((piece != "\n").then_some(breaks));
                breaks += usize::from(piece.ends_with('\n'));
            }
            breaks += typed.matches('\n').count();
            text.extend([kept, typed]);
        };
        let end = loop {
            push(&mut text, &body[at..one.bytes.start], &one.text);
            (at, by_line) = (one.bytes.end, by_line && one.by_line);
            let line = head.line_at(at);
            let is_closed = at == head.offset(line) && (text.is_empty() || text.ends_with('\n'));
            let end = if is_closed { line } else { head.len().min(line + 1) };
            match rest.next_if(|next| next.bytes.start < head.offset(end)) {
                Some(next) => one = next,
                None => break end,
            }
        };
        push(&mut text, &body[at..head.offset(end)], "");
        // Only the very last line can go without its newline.
        if rest.peek().is_some() && !text.is_empty() && !text.ends_with('\n') {
            text.push('\n');
        }
        regions.push(Region { old: Span::new(start, end), text, by_line, focus, partly_kept });
    }
    regions
}

/// The head with the `added` lines in place of the old sides of `hunks`. Each takes the line ending of its place.
pub(super) fn compose(head: &Text, hunks: &[Hunk], added: Vec<&str>, form: Form) -> Located<Arc<Text>> {
    let replaced: Vec<(Span, usize)> = hunks.iter().map(|hunk| (hunk.old, hunk.new.len())).collect();
    spliced(head, &replaced, added, form).map(Arc::new).map_err(|c| Cause::Unencodable(form.encoding.name(), c).into())
}
