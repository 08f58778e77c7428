//! The agent's picture of a file, laid over one real revision.

use std::sync::Arc;

use super::{Call, Moment};
use crate::history::{Author, Rev};
use crate::span::SpanMap;
use crate::{Span, Version};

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
pub(crate) struct UnreadChange {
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
pub(crate) struct PendingNotice {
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
    pub(super) at: Rev,
    pub(super) version: Version,
    /// The revision up to which the agent has been told of every change.
    pub(super) told_at: Rev,
    /// The view stays on the last text while the file is gone. This is what the agent was told has taken its place.
    pub(super) told_gone: Option<Version>,
    pub(super) pending: Option<Box<PendingNotice>>,
    pub(super) seen: SpanMap<Seen>,
    /// In order.
    pub(super) unread: Vec<UnreadChange>,
    /// For each line number, the revision whose line the agent takes it to mean.
    pub(super) numbers: SpanMap<Rev>,
    /// The revision up to which the agent has been told what it lost of its work.
    pub(super) losses_told: Rev,
    /// Digests of addresses whose refusal showed all that had changed, and the revision that it showed.
    pub(super) retry_permits: Vec<(u64, Rev)>,
    pub(super) last_shown: Option<Moment>,
    pub(super) last_read: Option<Rev>,
    /// The latest reads that got a short answer, and have not been repeated.
    pub(super) short_answers: Vec<ShortAnswer>,
    pub(super) visited: Call,
}

impl View {
    pub fn blank(at: Rev, version: Version) -> Self {
        Self {
            at,
            version,
            told_at: at,
            told_gone: None,
            pending: None,
            seen: SpanMap::default(),
            unread: Vec::new(),
            numbers: SpanMap::default(),
            losses_told: Rev::default(),
            retry_permits: Vec::new(),
            last_shown: None,
            last_read: None,
            short_answers: Vec::new(),
            visited: Call::default(),
        }
    }

    /// Starts again with nothing seen, but still acquainted with the file.
    pub fn reset(&mut self, at: Rev, version: Version) {
        let last_shown = self.last_shown.map(|_| Moment::default());
        let (visited, losses_told, pending) = (self.visited, self.losses_told, self.pending.take());
        *self = Self { last_shown, visited, losses_told, pending, ..Self::blank(at, version) };
    }

    pub(super) fn unread_indices(&self, span: Span) -> std::ops::Range<usize> {
        let first = self.unread.partition_point(|change| change.hole.end < span.start);
        first..first + self.unread[first..].partition_point(|change| change.hole.start <= span.end)
    }

    /// The unread changes in or beside some lines.
    pub fn unread_touching(&self, span: Span) -> &[UnreadChange] {
        &self.unread[self.unread_indices(span)]
    }

    pub fn unread(&self) -> &[UnreadChange] {
        &self.unread
    }

    /// The revision whose line the agent takes a number to mean.
    pub fn meaning_of(&self, number: usize) -> Option<Rev> {
        self.numbers.get(number)
    }

    pub fn at(&self) -> Rev {
        self.at
    }

    pub fn told_at(&self) -> Rev {
        self.told_at
    }

    pub fn last_read(&self) -> Option<Rev> {
        self.last_read
    }

    /// Whether the notice that is due is only of formatting.
    pub fn is_only_reformatted(&self) -> bool {
        self.pending.as_ref().is_some_and(|pending| pending.formatting_only)
    }

    /// The revision up to which a refusal showed the changes at this address.
    pub fn retry_permit(&self, address: u64) -> Option<Rev> {
        self.retry_permits.iter().find(|&&(digest, _)| digest == address).map(|&(_, rev)| rev)
    }

    pub fn weight(&self) -> usize {
        self.seen.bytes() + self.numbers.bytes() + self.unread.capacity() * (size_of::<UnreadChange>() + 32)
    }
}
