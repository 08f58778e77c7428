//! Every line id that one agent was ever given for one file.

use std::sync::Arc;

use crate::Span;
use crate::address::{Generation, LineId, Suffix};
use crate::history::{History, Rev};
use crate::text::line_tag;

/// Each distinct revision behind an outside step costs a diff. Past this many, a line just gets another id.
const MAX_DIFFS: usize = 4;
/// An id that is shown again after this many steps is followed from there on.
const REANCHOR_AFTER: u32 = 64;

/// Ids that were issued together for consecutive lines.
#[derive(Clone, Debug)]
pub(super) struct Run {
    pub span: Span,
    pub tags: Arc<[u8]>,
    /// The line that the first of `tags` belongs to.
    pub tags_from: usize,
    pub suffix: Suffix,
    /// Nothing for ids that name no line and are only barred from being issued.
    pub origin: Option<Origin>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Origin {
    /// When the id was first shown. An agent that uses it has seen that reply.
    pub issued: Rev,
    /// A revision at which the line had the id's number.
    pub anchor: Rev,
}

impl Run {
    /// Whether its ids can still be followed. One that is barred may be of a later generation, and must stay barred.
    pub fn is_usable(&self, history: &History) -> bool {
        self.origin.map_or(self.span.len() == 1, |origin| history.keeps(origin.anchor))
    }

    pub fn tags_of(&self, span: Span) -> &[u8] {
        &self.tags[span.start - self.tags_from..span.end - self.tags_from]
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Ids {
    /// Oldest first.
    pub(super) runs: Vec<Run>,
}

impl Ids {
    pub fn origin(&self, id: LineId) -> Option<Origin> {
        self.run_of(id)?.origin
    }

    fn run_of(&self, id: LineId) -> Option<&Run> {
        let line = Span::line(id.line);
        self.runs.iter().find(|run| run.span.has(id.line) && run.suffix == id.suffix && run.tags_of(line) == [id.tag])
    }

    /// The most letters that an id can have when it is next shown. No old id is of a later generation, and a serial
    /// is below the number of runs.
    pub fn longest_suffix(&self, generation: Generation) -> usize {
        let digits = |n: usize, base| n.checked_ilog(base).map_or(0, |log| log as usize + 1);
        digits(generation.0 as usize, 10) + digits(self.runs.len(), 16)
    }

    /// Makes sure that an id which the agent got from somewhere else is never issued.
    pub fn bar(&mut self, id: LineId) {
        if self.run_of(id).is_none() {
            let (span, tags) = (Span::line(id.line), [id.tag].into());
            self.runs.push(Run { span, tags, tags_from: id.line, suffix: id.suffix, origin: None });
        }
    }

    /// The ids of some lines of the head: the ones that they already have, or ones that were never issued.
    pub fn issue(&mut self, history: &History, span: Span, generation: Generation) -> Vec<LineId> {
        let (head, rev) = (history.head(), history.rev());
        let tags: Arc<[u8]> = if span == head.span() {
            head.tags().clone()
        } else {
            span.range().map(|n| line_tag(head.line(n))).collect()
        };
        let mut reused: Vec<Option<Suffix>> = vec![None; span.len()];
        let (mut taken, mut diffed, mut reanchored) = (Vec::new(), Vec::new(), Vec::new());
        for (index, run) in self.runs.iter().enumerate().rev().filter(|(_, run)| run.span.overlaps(span)) {
            let shared = run.span.clamp_to(span);
            let alike = shared.range().zip(run.tags_of(shared)).filter(|&(n, &tag)| tag == tags[n - span.start]);
            let open: Vec<usize> = alike.map(|(n, _)| n).filter(|n| reused[n - span.start].is_none()).collect();
            if open.is_empty() {
                continue;
            }
            let mut unmoved = Vec::new();
            if let Some(Origin { anchor, .. }) = run.origin {
                let takes_diff = history.has_outside_step_since(anchor);
                if takes_diff && !diffed.contains(&anchor) && diffed.len() < MAX_DIFFS {
                    diffed.push(anchor);
                }
                if !takes_diff || diffed.contains(&anchor) {
                    unmoved = history.unmoved(anchor, shared);
                }
                if anchor < rev && (takes_diff || rev.0 - anchor.0 > REANCHOR_AFTER || unmoved == [run.span]) {
                    reanchored.push((index, unmoved.clone()));
                }
            }
            for line in open {
                let piece = unmoved.get(unmoved.partition_point(|piece| piece.end <= line));
                if piece.is_some_and(|piece| piece.has(line)) {
                    reused[line - span.start] = Some(run.suffix);
                } else if run.suffix.generation == generation {
                    taken.push((line, run.suffix.serial));
                }
            }
        }
        reanchored.into_iter().for_each(|(index, pieces)| self.reanchor(index, &pieces, rev));
        taken.sort_unstable();

        let first_new = self.runs.len();
        let ids = span.range().zip(reused).map(|(line, reused)| {
            let suffix = reused.unwrap_or_else(|| {
                let serial = (0..).find(|&serial| taken.binary_search(&(line, serial)).is_err()).unwrap_or_default();
                let suffix = Suffix { generation, serial };
                match self.runs[first_new..].last_mut() {
                    Some(run) if run.span.end == line && run.suffix == suffix => run.span.end += 1,
                    _ => {
                        // Most ledgers never get a second run.
                        self.runs.reserve_exact(usize::from(self.runs.is_empty()));
                        let (tags, origin) = (tags.clone(), Some(Origin { issued: rev, anchor: rev }));
                        self.runs.push(Run { span: Span::line(line), tags, tags_from: span.start, suffix, origin });
                    }
                }
                suffix
            });
            LineId { line, tag: tags[line - span.start], suffix }
        });
        ids.collect()
    }

    /// Splits a run so that some pieces of it are followed from `anchor`.
    fn reanchor(&mut self, index: usize, pieces: &[Span], anchor: Rev) {
        let run = self.runs[index].clone();
        let (mut parts, mut at) = (Vec::new(), run.span.start);
        for &piece in pieces {
            parts.push(Run { span: Span::new(at, piece.start), ..run.clone() });
            parts.push(Run {
                span: piece,
                origin: run.origin.map(|origin| Origin { anchor, ..origin }),
                ..run.clone()
            });
            at = piece.end;
        }
        parts.push(Run { span: Span::new(at, run.span.end), ..run });
        self.runs.splice(index..=index, parts.into_iter().filter(|part| !part.span.is_empty()));
    }

    /// Takes over the ids of a file that was moved here. They go on naming the lines for which `kept` holds, given
    /// their anchor, and the rest are barred.
    pub fn inherit(&mut self, other: &Self, rev: Rev, kept: impl Fn(Rev, Span) -> Vec<Span>) {
        let mut barred = Vec::new();
        for run in &other.runs {
            for span in run.origin.map(|origin| kept(origin.anchor, run.span)).unwrap_or_default() {
                self.runs.push(Run { span, origin: Some(Origin { issued: rev, anchor: rev }), ..run.clone() });
            }
            barred.push(Run { origin: None, ..run.clone() });
        }
        // A lookup takes the first run that has the id.
        self.runs.extend(barred);
    }

    pub fn weight(&self) -> usize {
        let tags: usize = self.runs.iter().map(|run| run.tags.len().div_ceil(Arc::strong_count(&run.tags))).sum();
        self.runs.capacity() * size_of::<Run>() + tags
    }
}
