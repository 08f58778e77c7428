//! Recording in a view what a reply shows, tells and allows.

use super::view::{PendingNotice, Seen, ShortAnswer, Standing, UnreadChange, View};
use super::{Call, Ledger};
use crate::align::Hunk;
use crate::history::{History, Rev};
use crate::{Span, Version};

/// The most refused edits whose retry is remembered.
const MAX_PERMITS: usize = 1024;
/// A read of unchanged text counts as repeated within this many calls, since a model sends several at once.
const REPEAT_WITHIN: u32 = 64;

impl View {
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
        let indices = self.unread_indices(span);
        self.unread[indices].iter_mut().filter(|change| change.hole.is_empty()).for_each(|change| change.untold = None);
        match now.standing {
            Standing::Told => self.numbers.update(span, |before| before.or(Some(rev))),
            Standing::Read => {
                self.numbers.set(span, rev);
                self.retire(span);
            }
        }
        self.last_shown = Some(now.moment);
    }

    /// Drops the unread changes in or beside `span` whose lines have all been read.
    pub(super) fn retire(&mut self, span: Span) {
        let indices = self.unread_indices(span);
        if !indices.is_empty() {
            let open = self.unread[indices.clone()].iter().filter(|change| !self.has_read(change.hole));
            let open: Vec<UnreadChange> = open.cloned().collect();
            self.unread.splice(indices, open);
        }
        if self.unread.is_empty() {
            self.retry_permits.clear();
        }
    }

    /// Lets a refused edit be retried as it is.
    pub fn permit_retry(&mut self, address: u64) {
        self.retry_permits.retain(|&(digest, _)| digest != address);
        self.retry_permits.drain(..(self.retry_permits.len() + 1).saturating_sub(MAX_PERMITS));
        self.retry_permits.push((address, self.at));
    }

    /// Records that the agent asked for lines, and was told that it holds them.
    pub fn confirm(&mut self, span: Span) {
        self.seen.update(span, |seen| seen.map(|seen| Seen { standing: Standing::Read, ..seen }));
        // A line that still has the number it was shown under now surely has it.
        for (lines, _) in self.seen.within(span).filter(|(_, seen)| !seen.moved).collect::<Vec<_>>() {
            self.numbers.set(lines, self.at);
        }
        self.retire(span);
    }

    /// Counts lines of its last write as known whole, though they were not shown.
    pub fn note_typed(&mut self, span: Span) {
        self.seen.update(span, |seen| seen.map(|seen| Seen { whole: true, ..seen }));
    }

    pub fn note_visit(&mut self, call: Call) {
        self.visited = call;
    }

    pub fn note_read(&mut self) {
        self.last_read = Some(self.at);
    }

    pub fn note_short_answer(&mut self, answer: ShortAnswer) {
        self.short_answers.push(answer);
    }

    /// Whether the agent asks again for lines that it was given a short answer to. Each answer is good for one repeat.
    pub fn take_repeat(&mut self, asked: u64, now: Call) -> bool {
        self.short_answers.retain(|answer| {
            let within = if answer.unchanged_at == Some(self.at) { REPEAT_WITHIN } else { 1 };
            now.0.saturating_sub(answer.call.0) <= within
        });
        let earlier = self.short_answers.iter().position(|answer| answer.asked == asked);
        earlier.map(|index| self.short_answers.remove(index)).is_some()
    }

    /// Has line numbers mean the present lines, except those whose earlier meaning `stays`.
    pub fn renumber(&mut self, numbers: Span, stays: impl Fn(Rev) -> bool) {
        let at = self.at;
        self.numbers.update(numbers, |meant| meant.filter(|&rev| stays(rev)).or(Some(at)));
    }

    /// Lets the agent go on using the numbers of lines that its next step replaces in place.
    pub fn keep_numbers(&mut self, history: &History, hunks: &[Hunk]) {
        for hunk in hunks.iter().filter(|hunk| hunk.old.start == hunk.new.start) {
            let both = Span::sized(hunk.new.start, hunk.old.len().min(hunk.new.len()));
            let meant: Vec<Span> =
                self.numbers.within(both).flat_map(|(span, rev)| history.unmoved(rev, span)).collect();
            for span in meant {
                self.numbers.set(span, history.rev().next());
            }
        }
    }

    /// Takes on what the agent knew of a file that it has moved here.
    pub fn take_over(&mut self, source: &Ledger, rev: Rev) {
        let (pending, visited, losses_told) = (self.pending.take(), self.visited, self.losses_told);
        // News of the old path is due under the new one.
        let pending = pending.or_else(|| source.view.pending.clone());
        *self = Self { pending, visited, losses_told, ..source.view.transplanted(rev) };
    }

    /// The notice that is due, and the revision up to which the agent had been told. From here on it has been told all.
    pub fn take_notice(&mut self) -> Option<(Box<PendingNotice>, Rev)> {
        Some((self.pending.take()?, std::mem::replace(&mut self.told_at, self.at)))
    }

    /// Keeps a notice that has been sent, for the lines that did not fit.
    pub fn owe_lines(&mut self, notice: PendingNotice) {
        self.pending = Some(Box::new(PendingNotice { announced: true, ..notice }));
    }

    /// Leaves those lines to a read.
    pub fn owe_no_lines(&mut self) {
        self.pending.take_if(|pending| pending.announced);
        for change in self.unread.iter_mut().filter(|change| !change.hole.is_empty()) {
            change.untold = None;
        }
    }

    /// Records that the agent has been told what stands in place of the file's text.
    pub fn note_told_gone(&mut self, version: Version) {
        self.told_gone = Some(version);
    }

    /// Drops the notice that was due for text that is gone, and says whether it was of a loss.
    pub fn drop_notice(&mut self) -> bool {
        self.pending.take().is_some_and(|pending| pending.overwritten)
    }
}
