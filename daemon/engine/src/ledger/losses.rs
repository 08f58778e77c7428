//! A ledger's part in telling an agent that its work is gone. What is gone is for the work to say.

use std::collections::BTreeSet;

use super::Ledger;
use super::view::PendingNotice;
use crate::revision::{Author, Rev};
use crate::{History, Share, line_digest};

impl Ledger {
    /// How many lines of its work the agent has lost without having been told.
    fn lines_lost(&self, history: &History, agent: &str) -> usize {
        history.work().map_or(0, |work| work.lines_lost(agent, self.view.losses_told))
    }

    /// The same, which counts as told from here on.
    pub(crate) fn take_lines_lost(&mut self, history: &History, agent: &str) -> usize {
        let lines = self.lines_lost(history, agent);
        if lines > 0 {
            self.view.losses_told = history.rev();
        }
        lines
    }

    /// For a reply that never arrived, and may have told of losses after `told`.
    pub(super) fn tell_losses_again(&mut self, told: Rev) {
        if self.view.losses_told > told {
            self.view.losses_told = told;
            self.announce_loss(false);
        }
    }

    /// Whether the agent has lost work without having been told.
    pub fn has_untold_loss(&self, history: &History, agent: &str) -> bool {
        self.lines_lost(history, agent) > 0 || self.view.pending.as_ref().is_some_and(|pending| pending.overwritten)
    }

    /// Forgets all that the agent was shown and could undo, and still hears of changes, which may be losses. The
    /// agent's generation must have risen first, if the ledger has issued ids.
    pub fn watch_over_work(&mut self, history: &mut History, agent: &str) {
        (self.ids, self.writes, self.checked) = Default::default();
        self.expect_losses(history, agent);
        self.view.reset(history.pin(), history.head().version());
    }

    /// Counts the head as a version that the agent knows of, so that any change from it is news, as is any loss.
    pub fn expect_losses(&mut self, history: &mut History, agent: &str) {
        let head = history.pin();
        self.catch_up(history, head);
        self.view.last_shown.get_or_insert_default();
        let own = [Author::Agent(agent.into())];
        self.view.pending.take_if(|pending| pending.authors == own && !pending.overwritten);
        self.announce_untold_loss(history, agent);
    }

    pub(crate) fn announce_untold_loss(&mut self, history: &History, agent: &str) {
        if self.lines_lost(history, agent) > 0 {
            self.announce_loss(false);
        }
    }

    /// For a ledger that a crash has set back, so that the agent may have heard since that its lost work stood again.
    pub fn expect_losses_afresh(&mut self, history: &mut History, agent: &str) {
        if history.work().is_some_and(|work| work.has_agent(agent)) {
            self.view.losses_told = Rev::default();
            self.expect_losses(history, agent);
        }
    }

    /// For a file that has been moved and changed at once. The losses that came with its work have no dates here, so
    /// the news of the change tells of any.
    pub fn expect_moved_losses(&mut self, history: &History, agent: &str) {
        if let Some(pending) = &mut self.view.pending {
            pending.overwritten |= is_overwritten(history, agent);
        }
    }

    /// For an agent that had no ledger where its work is.
    pub fn resume(&mut self, history: &mut History, agent: &str) {
        self.watch_over_work(history, agent);
        if is_overwritten(history, agent) {
            self.announce_loss(true);
        }
    }

    /// Takes in the journal of store format 1, which names the lines that an agent wrote by their digests. If they
    /// are all that the last step added, that step is its work. If any is missing, it will be told.
    pub fn recover_digests(&mut self, history: &mut History, agent: &str, digests: &BTreeSet<u64>) {
        let found: BTreeSet<u64> = history.head().iter().map(line_digest).collect();
        history.attribute_lines(agent.into(), |line| digests.contains(&line_digest(line)));
        self.expect_losses(history, agent);
        if !digests.is_subset(&found) {
            self.announce_loss(true);
        }
    }

    fn announce_loss(&mut self, overwritten: bool) {
        let authors = vec![Author::Outside];
        self.view.add_notice(PendingNotice { authors, formatting_only: false, overwritten, announced: false });
    }
}

fn is_overwritten(history: &History, agent: &str) -> bool {
    let is_its_loss = |share: &Share| share.by == Author::Agent(agent.into()) && share.overwritten > 0;
    history.work().is_some_and(|work| work.shares().iter().any(is_its_loss))
}
