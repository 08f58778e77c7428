//! The agent's picture of a file, laid over one real revision.

use std::sync::Arc;

use super::{Call, Moment};
use crate::history::{Author, Rev};
use crate::span::SpanMap;
use crate::{Span, Version};

/// The most refused edits whose retry is remembered.
const MAX_PASSES: usize = 1024;

/// What having been shown a line allows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Standing {
    /// It came unasked, so the agent's next call may have been written without it.
    Told,
    /// The agent asked for it, or wrote it.
    Read,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Seen {
    pub moment: Moment,
    /// The version that the agent took it to be part of.
    pub rev: Rev,
    pub standing: Standing,
    /// It was not clipped.
    pub whole: bool,
    /// It came with its line id, or the agent wrote it. Otherwise a read that asks for ids has something to add.
    pub labelled: bool,
    /// Its number has changed since.
    pub moved: bool,
}

/// A change by someone else, in or beside what the agent saw, that it has not read yet.
#[derive(Clone, Debug)]
pub(crate) struct Doubt {
    /// The lines that stand there now.
    pub hole: Span,
    /// What the agent saw there: first what it read, then what notices showed. Unseen lines are a NUL.
    pub was: Arc<[Arc<str>]>,
    /// The revision by which the latest of the changes had happened.
    pub since: Rev,
    /// All of them were formatting.
    pub formatting: bool,
    /// The latest moment at which the agent was shown a line in or beside it.
    pub near: Moment,
    /// If it was shown every line that went: the earliest moment, and the latest revision.
    pub held: Option<(Moment, Rev)>,
    /// How many lines went, until the agent is told.
    pub untold: Option<usize>,
}

/// A read that was answered without its text.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ShortAnswer {
    /// A digest of the lines that it asked for.
    pub asked: u64,
    pub call: Call,
    /// The revision that the agent was told is unchanged, if that was the answer.
    pub unchanged_at: Option<Rev>,
}

/// The notice that is due for a file.
#[derive(Clone, Debug)]
pub(crate) struct Headline {
    pub authors: Vec<Author>,
    pub formatting_only: bool,
    /// Work is gone that is older than any record of work: it was done under release 0.1.
    pub overwritten: bool,
    /// It was sent, but some of its lines were not.
    pub announced: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct View {
    /// The revision whose lines the rest speaks of.
    pub at: Rev,
    pub version: Version,
    /// The revision up to which the agent has been told of every change.
    pub told_at: Rev,
    /// The view stays on the last text while the file is gone. This is what the agent was told has taken its place.
    pub told_gone: Option<Version>,
    pub headline: Option<Box<Headline>>,
    pub seen: SpanMap<Seen>,
    /// In order.
    pub doubts: Vec<Doubt>,
    /// For each line number, the revision whose line the agent takes it to mean.
    pub numbers: SpanMap<Rev>,
    /// The revision up to which the agent has been told what it lost of its work.
    pub losses_told: Rev,
    /// Digests of addresses whose refusal showed all that had changed, and the revision that it showed.
    pub passes: Vec<(u64, Rev)>,
    pub last_shown: Option<Moment>,
    pub last_read: Option<Rev>,
    /// The latest reads that got a short answer, and have not been repeated.
    pub short_answers: Vec<ShortAnswer>,
    pub visited: Call,
}

impl View {
    pub fn blank(at: Rev, version: Version) -> Self {
        Self {
            at,
            version,
            told_at: at,
            told_gone: None,
            headline: None,
            seen: SpanMap::default(),
            doubts: Vec::new(),
            numbers: SpanMap::default(),
            losses_told: Rev::default(),
            passes: Vec::new(),
            last_shown: None,
            last_read: None,
            short_answers: Vec::new(),
            visited: Call::default(),
        }
    }

    /// Starts again with nothing seen, but still acquainted with the file.
    pub fn reset(&mut self, at: Rev, version: Version) {
        let last_shown = self.last_shown.map(|_| Moment::default());
        let (visited, losses_told, headline) = (self.visited, self.losses_told, self.headline.take());
        *self = Self { last_shown, visited, losses_told, headline, ..Self::blank(at, version) };
    }

    fn doubt_indices(&self, span: Span) -> std::ops::Range<usize> {
        let first = self.doubts.partition_point(|doubt| doubt.hole.end < span.start);
        first..first + self.doubts[first..].partition_point(|doubt| doubt.hole.start <= span.end)
    }

    /// The doubts in or beside some lines.
    pub fn doubts_touching(&self, span: Span) -> &[Doubt] {
        &self.doubts[self.doubt_indices(span)]
    }

    /// The changes inside some lines that are more than formatting.
    pub fn changes_in(&self, span: Span) -> impl Iterator<Item = &Doubt> {
        self.doubts_touching(span).iter().filter(move |doubt| !doubt.formatting && doubt.hole.overlaps(span))
    }

    pub fn was_told(&self, doubt: &Doubt) -> bool {
        if doubt.hole.is_empty() { doubt.untold.is_none() } else { self.seen.gaps(doubt.hole, |_| true).is_empty() }
    }

    pub fn has_read(&self, span: Span) -> bool {
        self.seen.gaps(span, |seen| seen.standing == Standing::Read).is_empty()
    }

    /// The parts of `span` that the agent was not shown at a moment that `counts`, not even as an earlier text that
    /// `stands_for` them.
    pub fn lacking(
        &self,
        span: Span,
        counts: impl Fn(Moment) -> bool,
        stands_for: impl Fn(&Doubt) -> bool,
    ) -> Vec<Span> {
        let excused = self.doubts_touching(span).iter();
        let excused = excused.filter(|doubt| stands_for(doubt) && doubt.held.is_some_and(|(moment, _)| counts(moment)));
        let excused: SpanMap<()> = excused.map(|doubt| (doubt.hole, ())).collect();
        let gaps = self.seen.gaps(span, |seen| seen.whole && counts(seen.moment));
        gaps.into_iter().flat_map(|gap| excused.gaps(gap, |()| true)).collect()
    }

    /// Records lines as shown. A notice does not take back what a read allowed.
    pub fn mark(&mut self, span: Span, now: Seen) {
        self.seen.update(span, |before| match before {
            Some(before) if before.whole && !now.whole => Some(before),
            Some(before) if now.standing == Standing::Told => {
                Some(Seen { standing: before.standing, rev: before.rev, ..now })
            }
            _ => Some(now),
        });
        let rev = self.at;
        let indices = self.doubt_indices(span);
        self.doubts[indices].iter_mut().filter(|doubt| doubt.hole.is_empty()).for_each(|doubt| doubt.untold = None);
        match now.standing {
            Standing::Told => self.numbers.update(span, |before| before.or(Some(rev))),
            Standing::Read => {
                self.numbers.set(span, rev);
                self.retire(span);
            }
        }
        self.last_shown = Some(now.moment);
    }

    /// Drops the doubts in or beside `span` whose lines have all been read.
    pub fn retire(&mut self, span: Span) {
        let indices = self.doubt_indices(span);
        if !indices.is_empty() {
            let open = self.doubts[indices.clone()].iter().filter(|doubt| !self.has_read(doubt.hole));
            let open: Vec<Doubt> = open.cloned().collect();
            self.doubts.splice(indices, open);
        }
        if self.doubts.is_empty() {
            self.passes.clear();
        }
    }

    /// The revision up to which a refusal showed the changes at this address.
    pub fn pass(&self, address: u64) -> Option<Rev> {
        self.passes.iter().find(|&&(digest, _)| digest == address).map(|&(_, rev)| rev)
    }

    pub fn grant_pass(&mut self, address: u64) {
        self.passes.retain(|&(digest, _)| digest != address);
        self.passes.drain(..(self.passes.len() + 1).saturating_sub(MAX_PASSES));
        self.passes.push((address, self.at));
    }

    pub fn weight(&self) -> usize {
        self.seen.bytes() + self.numbers.bytes() + self.doubts.capacity() * (size_of::<Doubt>() + 32)
    }
}
