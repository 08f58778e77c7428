//! What a history keeps and tells for the person in charge.

use std::collections::BTreeSet;
use std::sync::Arc;

use foldhash::HashSet;

use super::{History, MAX_BYTES};
use crate::Text;
use crate::revision::Author;
use crate::work::Loss;

/// While someone types, each version replaces lines of the last. Only this many in a row are kept for that alone.
const MAX_DRAFTS: usize = 4;

impl History {
    /// The author of each step, newest first.
    pub fn step_authors(&self) -> impl Iterator<Item = &Author> {
        self.steps.iter().rev().map(|step| &step.author)
    }

    /// The agents whose work the last step overwrote.
    pub fn overwritten_agents(&self) -> Vec<Arc<str>> {
        let Some(work) = self.work().filter(|_| !self.steps.is_empty()) else { return Vec::new() };
        let lost = work.losses_since(self.rev().previous()).flat_map(Loss::agents).cloned();
        lost.collect::<BTreeSet<_>>().into_iter().collect()
    }

    /// Whether the head, which an outside step made, should stay on record though no ledger refers to it: `next`
    /// throws away lines that only it has. That never costs the history its older steps.
    pub(super) fn is_worth_keeping(&self, next: &Text) -> bool {
        let room = MAX_BYTES.0.max(MAX_BYTES.1 * self.head.weight()) / 2;
        if self.steps_weight + self.head.weight() > room {
            return false;
        }
        let before = self.text(self.rev().previous());
        let [before, head, next] =
            [&*before, &*self.head, next].map(|text| text.iter().map(str::trim).collect::<HashSet<_>>());
        if head.difference(&before).all(|line| line.is_empty() || next.contains(line)) {
            return false;
        }
        let goes_back = next.difference(&head).all(|line| before.contains(line));
        goes_back || self.step_authors().take_while(|author| **author == Author::Outside).nth(MAX_DRAFTS).is_none()
    }
}
