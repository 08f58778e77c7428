//! Agents' steps taken again: from the journal after a crash, and from a history that was stored without work.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::saved::{SavedLines, load_hunk, save_hunk};
use super::work::Making;
use super::{Before, History};
use crate::align::Hunk;
use crate::revision::{Author, Rev, Time};
use crate::text::Form;
use crate::work::{HeadMove, Sight};
use crate::{Encoding, Lines, Span, Text, Version};

/// An agent's step, from which the version after it can be made of the one before. It is part of the store's format.
#[derive(Debug, Serialize, Deserialize)]
pub struct SavedStep {
    rev: u32,
    time: u64,
    old: [u8; 32],
    old_encoding: String,
    /// The bytes before it, unless the store or an earlier note gives them.
    old_bytes: Option<Vec<u8>>,
    hunks: Vec<[usize; 5]>,
    added: SavedLines,
    encoding: String,
    final_newline: bool,
    new: [u8; 32],
    is_blind: bool,
}

impl SavedStep {
    fn new(rev: Rev, time: Time, (old, old_encoding): (Version, Encoding), hunks: &[Hunk], new: &Text) -> Self {
        let added: Vec<(&Lines, Span)> = hunks.iter().map(|hunk| (&**new, hunk.new)).collect();
        Self {
            rev: rev.0,
            time: time.0,
            old: old.0,
            old_encoding: old_encoding.name().to_owned(),
            old_bytes: None,
            hunks: hunks.iter().map(save_hunk).collect(),
            added: SavedLines::of(&Lines::assemble(&added)),
            encoding: new.encoding().name().to_owned(),
            final_newline: new.form().final_newline,
            new: new.version().0,
            is_blind: false,
        }
    }

    /// The version that it leads to.
    pub fn result(&self) -> Version {
        Version(self.new)
    }
}

impl History {
    /// The last step, which an agent made. `known` is the version that a replay will have reached by then.
    pub fn save_last_step(&self, known: Option<Version>) -> Option<SavedStep> {
        let (step, rev) = (self.steps.back()?, self.rev());
        let old_encoding = match &step.before {
            Before::Whole(text) => text.encoding(),
            Before::Removed { form, .. } => form.encoding,
        };
        let old = self.version(rev.previous());
        let old_bytes = if known == Some(old) { None } else { self.text(rev.previous()).bytes().map(Vec::from) };
        let is_blind = self.last_sight == Sight::Unseen;
        Some(SavedStep {
            old_bytes,
            is_blind,
            ..SavedStep::new(rev, step.time, (old, old_encoding), &step.hunks, &self.head)
        })
    }

    /// The same for a step that is about to be written.
    pub(crate) fn save_next_step(
        &self,
        new: &Text,
        hunks: &[Hunk],
        making: Making,
        known: Option<Version>,
        time: Time,
    ) -> SavedStep {
        let old = (self.head.version(), self.head.encoding());
        let old_bytes = self.head.bytes().filter(|_| known != Some(old.0)).map(Vec::from);
        let is_blind = !matches!(making, Making::Written(Sight::Seen) | Making::Undone);
        SavedStep { old_bytes, is_blind, ..SavedStep::new(self.rev().next(), time, old, hunks, new) }
    }

    /// Whether a history that was just loaded has the step already.
    pub fn has_step(&self, step: &SavedStep) -> bool {
        self.rev() >= Rev(step.rev)
    }

    /// Takes a step again. Nothing if the version before it cannot be had.
    pub fn replay(&mut self, agent: Arc<str>, step: SavedStep) -> Option<()> {
        let (old, new, time) = (Version(step.old), Version(step.new), Time(step.time));
        if self.head.version() != old {
            let text = match step.old_bytes {
                Some(bytes) => Text::decode(bytes, old, Encoding::named(&step.old_encoding)?).ok()?,
                None => Some(Text::placeholder(old)).filter(|_| !old.is_text())?,
            };
            self.observe(Arc::new(text), time);
        }
        let hunks: Vec<Hunk> = step.hunks.into_iter().map(load_hunk).collect::<Option<_>>()?;
        let (added, mut pieces, mut from) = (step.added.load()?, Vec::new(), (0, 0));
        for hunk in &hunks {
            pieces.push((&**self.head, Span::new(from.0, hunk.old.start)));
            pieces.push((&added, Span::sized(from.1, hunk.new.len())));
            from = (hunk.old.end, from.1 + hunk.new.len());
        }
        pieces.push((&**self.head, Span::new(from.0, self.head.len())));
        let text = if new.is_text() {
            let form = Form { encoding: Encoding::named(&step.encoding)?, final_newline: step.final_newline };
            Text::compose(Lines::assemble(&pieces), form).ok().filter(|text| text.version() == new)?
        } else {
            Text::placeholder(new)
        };
        let sight = if step.is_blind { Sight::Unseen } else { Sight::Seen };
        self.record(agent, time, Arc::new(text), hunks, Making::Written(sight));
        Some(())
    }

    /// Works out the work from the steps that are kept.
    pub fn rebuild_work(&mut self) {
        let Some(first) = self.steps.iter().position(|step| step.author != Author::Outside) else { return };
        let start = Rev(self.oldest.0 + first as u32);
        let mut again = Self { oldest: start, ..Self::new(self.language, self.text(start)) };
        for (step, rev) in self.steps.iter().skip(first).zip(start.0 + 1..) {
            let text = self.text(Rev(rev));
            match &step.author {
                Author::Agent(name) => {
                    again.record(name.clone(), step.time, text, step.hunks.clone(), Making::Written(Sight::Seen));
                }
                Author::Outside => again.observe(text, step.time),
            }
            again.trim(0);
            again.oldest = Rev(rev);
        }
        self.work = again.work;
        // Commits may have been made since, so the file as the first agent found it stands in for HEAD's.
        self.rebase_work(vec![(self.text(start), HeadMove::Other)]);
    }
}
