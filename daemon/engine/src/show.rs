//! Puts lines in a reply, and the same lines in the ledger.

use std::ops::Range;
use std::sync::Arc;

use readledger_wording::gist;
use readledger_wording::size::{self, Prefix};

use crate::align::Point;
use crate::ledger::{Seen, Standing};
use crate::span::SpanMap;
use crate::{Labels, LineId, MAX_LINE_CHARS, Span, Text, Visit, Witness};

/// How much of a long line is shown where it is not what was asked for.
const GLIMPSE_CHARS: usize = 240;

/// The room that is left in a reply.
#[derive(Clone, Copy, Debug)]
pub struct Budget {
    /// In bytes of rendered text.
    pub bytes: usize,
    /// In lines.
    pub lines: usize,
}

impl Budget {
    /// Takes room for one line, if there is any.
    pub fn take(&mut self, bytes: usize) -> bool {
        let fits = bytes <= self.bytes && self.lines > 0;
        if fits {
            (self.bytes, self.lines) = (self.bytes - bytes, self.lines - 1);
        }
        fits
    }

    /// Runs `spend` on at most `bytes` of this budget.
    pub fn share<T>(&mut self, bytes: usize, spend: impl FnOnce(&mut Self) -> T) -> T {
        let reserved = self.bytes.saturating_sub(bytes);
        self.bytes -= reserved;
        let result = spend(self);
        self.bytes += reserved;
        result
    }
}

/// The address that a line was shown under.
#[derive(Clone, Copy, Debug)]
pub enum Label {
    /// A line id.
    Id(LineId),
    /// A witness.
    Witness(Witness),
    /// Its number alone.
    None,
}

/// One line of an [`Excerpt`].
#[derive(Clone, Debug)]
pub struct ExcerptLine {
    /// Which.
    pub line: usize,
    /// Under what address.
    pub label: Label,
    /// The bytes of it that are shown.
    pub part: Range<usize>,
}

/// Some lines of a version.
#[derive(Clone, Debug)]
pub struct Excerpt {
    /// The version.
    pub text: Arc<Text>,
    /// The lines, in order.
    pub lines: Vec<ExcerptLine>,
    /// Where lines were removed among them: before which line, and how many.
    pub cuts: Vec<(usize, usize)>,
    /// For each of those whose lines the agent had seen: before which line, and the gist of them.
    pub removed: Vec<(usize, String)>,
    /// The definitions that its lines stand in, each with the first line that it is named for.
    pub definitions: Vec<(usize, String)>,
    /// Everything that was wanted fits.
    pub complete: bool,
}

/// What the lines of an excerpt will look like.
#[derive(Clone, Copy)]
pub(crate) struct Layout<'a> {
    pub clipping: Clipping<'a>,
    pub prefix: Prefix,
}

impl Layout<'_> {
    /// For lines that a person is shown, without labels.
    pub const BARE: Self = Self { clipping: Clipping::Start, prefix: Prefix::Number };
}

/// Which part of a long line to show.
#[derive(Clone, Copy)]
pub(crate) enum Clipping<'a> {
    /// As much as is allowed, from its start.
    Start,
    /// A little, around the first of these points that is on the line.
    Around(&'a [Point]),
}

impl Excerpt {
    /// As many of the lines as fit, taking the spans in order of importance. They have no labels yet.
    pub(crate) fn fit(text: &Arc<Text>, wanted: &[Span], layout: Layout, budget: &mut Budget) -> Self {
        let (mut lines, mut taken, mut complete) = (Vec::new(), SpanMap::default(), true);
        'spans: for &span in wanted {
            let span = span.clamp_to(text.span());
            for gap in taken.gaps(span, |()| true) {
                let prefix = size::prefix(layout.prefix, gap.end);
                // Each block may be parted from the one before by a line of dots.
                budget.lines = budget.lines.saturating_sub(1);
                lines.reserve(gap.len().min(budget.lines));
                for line in gap.range() {
                    let whole = text.line(line);
                    let part = clip(whole, line, layout.clipping);
                    let marks = if part.len() < whole.len() { size::clip_marks() } else { 0 };
                    let dots = if line == gap.start { size::gap() } else { 0 };
                    if !budget.take(dots + prefix + marks + size::text(&whole[part.clone()])) {
                        complete = false;
                        break 'spans;
                    }
                    lines.push(ExcerptLine { line, label: Label::None, part });
                }
            }
            taken.set(span, ());
        }
        lines.sort_by_key(|shown| shown.line);
        Self { text: text.clone(), lines, cuts: Vec::new(), removed: Vec::new(), definitions: Vec::new(), complete }
    }

    /// Whether it has the first line of a span, or the cut that an empty span stands for.
    pub fn shows(&self, span: Span) -> bool {
        if span.is_empty() {
            return self.cuts.iter().any(|&(at, _)| at == span.start);
        }
        self.lines.binary_search_by_key(&span.start, |shown| shown.line).is_ok()
    }

    /// Whether a line is shown whole.
    pub fn is_whole(&self, shown: &ExcerptLine) -> bool {
        shown.part.len() == self.text.line(shown.line).len()
    }

    pub(crate) fn add_cuts(&mut self, cuts: impl IntoIterator<Item = (usize, usize)>, budget: &mut Budget) {
        let has = |line| self.lines.binary_search_by_key(&line, |shown| shown.line).is_ok();
        let beside = cuts.into_iter().filter(|&(at, _)| has(at) || has(at.wrapping_sub(1)) || self.text.is_empty());
        self.cuts = beside.take_while(|&(_, count)| budget.take(size::cut(count))).collect();
    }
}

pub(crate) fn is_long(line: &str) -> bool {
    line.len() > MAX_LINE_CHARS && line.chars().nth(MAX_LINE_CHARS).is_some()
}

fn clip(text: &str, line: usize, clipping: Clipping) -> Range<usize> {
    if !is_long(text) {
        return 0..text.len();
    }
    let (start, chars) = match clipping {
        Clipping::Start => (0, MAX_LINE_CHARS),
        Clipping::Around(points) => {
            let column = points.iter().find(|point| point.line == line).map_or(0, |point| point.column);
            (text.floor_char_boundary(column.saturating_sub(GLIMPSE_CHARS / 3)), GLIMPSE_CHARS)
        }
    };
    start..text[start..].char_indices().nth(chars).map_or(text.len(), |(len, _)| start + len)
}

impl Visit<'_> {
    pub(crate) fn layout<'a>(&self, labels: Labels, clipping: Clipping<'a>) -> Layout<'a> {
        let prefix = match labels {
            Labels::Ids => Prefix::Id(self.ledger.ids.longest_suffix(self.reader.generation)),
            Labels::Witnesses => Prefix::Witness,
            Labels::None => Prefix::Number,
        };
        Layout { clipping, prefix }
    }

    /// Shows lines with their ids and the removals among them, as far as they fit.
    pub(crate) fn show(
        &mut self,
        wanted: &[Span],
        standing: Standing,
        focus: &[Point],
        budget: &mut Budget,
    ) -> Excerpt {
        let mut excerpt =
            Excerpt::fit(self.history.head(), wanted, self.layout(Labels::Ids, Clipping::Around(focus)), budget);
        let cuts = self.ledger.view.unread().iter().filter(|change| change.hole.is_empty());
        excerpt
            .add_cuts(cuts.filter_map(|change| Some((change.hole.start, change.untold.filter(|&n| n > 0)?))), budget);
        for &(at, _) in &excerpt.cuts {
            let change =
                self.ledger.view.unread_touching(Span::sized(at, 0)).iter().find(|change| change.hole.is_empty());
            let gist = change.and_then(|change| gist(change.last_seen_lines()));
            if let Some(gist) = gist.filter(|gist| budget.take(size::gist(gist))) {
                excerpt.removed.push((at, gist));
            }
        }
        self.deliver(&mut excerpt, Labels::Ids, standing);
        excerpt
    }

    /// Labels the lines of an excerpt of the head, and records them as shown.
    pub(crate) fn deliver(&mut self, excerpt: &mut Excerpt, labels: Labels, standing: Standing) {
        let (head, now) = (excerpt.text.clone(), self.seen_now(standing));
        let is_whole = |shown: &ExcerptLine| shown.part.len() == head.line(shown.line).len();
        for block in excerpt.lines.chunk_by_mut(|a, b| a.line + 1 == b.line && is_whole(a) == is_whole(b)) {
            let span = Span::sized(block[0].line, block.len());
            self.ledger.view.mark(span, Seen { whole: is_whole(&block[0]), labelled: labels == Labels::Ids, ..now });
            match labels {
                Labels::Ids if !self.is_rehearsal => {
                    let ids = self.ledger.ids.issue(self.history, span, self.reader.generation);
                    let lettered = ids.iter().copied().find(|id| id.suffix != Default::default());
                    self.lettered_id = self.lettered_id.or(lettered);
                    block.iter_mut().zip(ids).for_each(|(shown, id)| shown.label = Label::Id(id));
                }
                Labels::Witnesses => {
                    block.iter_mut().for_each(|shown| shown.label = Label::Witness(head.witnesses()[shown.line]));
                }
                _ => {}
            }
        }
        if head.is_empty() {
            self.ledger.view.mark(Span::default(), now);
        }
    }
}
