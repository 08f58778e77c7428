//! Reads, and the other ways in which an agent comes to have read lines.

use crate::align::Point;
use crate::ledger::{Recall, Seen, ShortAnswer, Standing};
use crate::show::Clipping;
use crate::syntax::key;
use crate::text::with_lf;
use crate::{Budget, Call, Excerpt, Labels, Span, Visit};

/// The lines shown on each side of a changed hunk.
const CONTEXT: usize = 1;
/// Hunks are sent in place of the text when they are at most one part in this many.
const FEW: usize = 3;

/// What a read asks for.
#[derive(Debug)]
pub struct Read {
    /// Lines of the head, in order and apart.
    pub spans: Vec<Span>,
    /// What to put before them.
    pub labels: Labels,
    /// Send them even if the agent holds them.
    pub force: bool,
}

/// The answer to a [`Read`].
#[derive(Debug)]
pub enum Reading {
    /// The text, and the span of what did not fit.
    Page(Excerpt, Option<Span>),
    /// The agent holds every line.
    Unchanged {
        /// The last call that showed any of them.
        call: Call,
        /// Some had other numbers then.
        renumbered: bool,
    },
    /// The agent holds every line but these.
    Hunks(Excerpt),
}

impl Visit<'_> {
    /// Shows lines, or as few of them as the agent needs.
    pub fn read(&mut self, read: &Read, budget: &mut Budget) -> Reading {
        let (asked, call) =
            (read.spans.iter().fold(0, |so_far, span| key((so_far, span.start, span.end))), self.reader.now.call);
        let insists = self.ledger.view.take_repeat(asked, call);
        self.ledger.view.note_read();
        // A witness changes with the lines around its own, so one that was shown before may be out of date.
        let may_be_short = !read.force && !insists && read.labels != Labels::Witnesses;
        if let Some(short) = may_be_short.then(|| self.short_answer(read, budget)).flatten() {
            let unchanged_at = matches!(short, Reading::Unchanged { .. }).then(|| self.history.rev());
            self.ledger.view.note_short_answer(ShortAnswer { asked, call, unchanged_at });
            return short;
        }
        let layout = self.layout(read.labels, Clipping::Start);
        let mut excerpt = Excerpt::fit(self.history.head(), &read.spans, layout, budget);
        self.deliver(&mut excerpt, read.labels, Standing::Read);
        let next = excerpt.lines.last().map_or(0, |shown| shown.line + 1);
        let rest = read.spans.iter().map(|span| span.clamp_to(Span::new(next, usize::MAX)));
        Reading::Page(excerpt, rest.filter(|span| !span.is_empty()).reduce(Span::hull))
    }

    fn short_answer(&mut self, read: &Read, budget: &mut Budget) -> Option<Reading> {
        let Recall { call, renumbered, changed } = self.ledger.view.recall(&read.spans, read.labels, self.reader)?;
        let hunks: Vec<Span> = changed.iter().map(|hunk| hunk.widened(CONTEXT, self.history.head().len())).collect();
        let size = |spans: &[Span]| spans.iter().map(|span| span.len()).sum::<usize>();
        let mut room = *budget;
        let fits =
            Excerpt::fit(self.history.head(), &hunks, self.layout(Labels::Ids, Clipping::Start), &mut room).complete;
        if !fits || (read.labels != Labels::Ids && !hunks.is_empty()) || FEW * size(&hunks) > size(&read.spans) {
            return None;
        }
        let excerpt = (!hunks.is_empty()).then(|| self.show(&hunks, Standing::Read, &[], budget));
        for &span in &read.spans {
            self.ledger.view.confirm(span);
        }
        Some(excerpt.map_or(Reading::Unchanged { call, renumbered }, Reading::Hunks))
    }

    /// Shows search hits, each a line and the byte at which it matched, with `context` lines around them. It stops
    /// before the first that does not fit, and says how many did. To name the definitions that they stand in, it
    /// parses the file if `parse_allowance` has that many bytes left.
    pub fn hits(
        &mut self,
        hits: &[(usize, usize)],
        context: usize,
        parse_allowance: &mut usize,
        budget: &mut Budget,
    ) -> (Excerpt, usize) {
        let total = self.history.head().len();
        let focus: Vec<Point> = hits.iter().map(|&(line, column)| Point { line, column }).collect();
        let layout = self.layout(Labels::Ids, Clipping::Around(&focus));
        let wanted = hits.iter().flat_map(|&(line, _)| [Span::line(line), Span::line(line).widened(context, total)]);
        let mut excerpt = Excerpt::fit(self.history.head(), &wanted.collect::<Vec<_>>(), layout, budget);
        self.deliver(&mut excerpt, Labels::Ids, Standing::Read);
        let shown = |line| excerpt.lines.binary_search_by_key(&line, |shown| shown.line).is_ok();
        let count = hits.iter().take_while(|&&(line, _)| shown(line)).count();
        if let Some(definitions) = self.history.cheap_definitions(parse_allowance) {
            excerpt.name_definitions(&definitions, hits.iter().map(|&(line, _)| line), budget);
        }
        (excerpt, count)
    }

    /// Shows where some texts stand, or else the top of the file, for an agent that cannot know whether it wrote them.
    pub fn whereabouts<'t>(&mut self, texts: impl Iterator<Item = &'t str>, budget: &mut Budget) -> Excerpt {
        let head = self.history.head();
        let place = |text: &str| {
            let text = with_lf(text.trim());
            let at = head.body().find(&*text).filter(|_| !text.is_empty())?;
            Some(head.span_of(&(at..at + text.len())).widened(CONTEXT, head.len()))
        };
        let mut wanted: Vec<Span> = texts.filter_map(place).collect();
        wanted.extend(self.ledger.view.unread().iter().map(|change| change.hole.widened(CONTEXT, head.len())));
        wanted.extend(wanted.is_empty().then(|| head.span()));
        self.show(&wanted, Standing::Told, &[], budget)
    }

    /// Records that another tool showed whole lines, from `start` on or at the one place where they stand. They count
    /// only if the file holds them.
    pub fn observe(&mut self, text: &str, start: Option<usize>) -> bool {
        let head = self.history.head().clone();
        let mut text = with_lf(text.strip_prefix('\u{feff}').unwrap_or(text)).into_owned();
        if !text.is_empty() && !text.ends_with('\n') {
            text.push('\n');
        }
        let stands_at = |&line: &usize| head.body()[head.offset(line)..].starts_with(&text);
        let start = match start {
            _ if text.is_empty() => head.is_empty().then_some(0),
            Some(start) => Some(start).filter(|&start| start < head.len()).filter(stands_at),
            None => {
                let mut places = (0..head.len()).filter(stands_at);
                places.next().filter(|_| places.next().is_none())
            }
        };
        let Some(start) = start.filter(|_| head.version().is_text()) else { return false };
        let seen = Seen { labelled: false, ..self.seen_now(Standing::Read) };
        self.ledger.view.mark(Span::sized(start, text.matches('\n').count()), seen);
        self.ledger.view.note_read();
        true
    }
}
