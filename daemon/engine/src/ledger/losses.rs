//! A ledger's part in telling an agent that its work is gone. What is gone is for the work to say.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::Ledger;
use super::view::PendingNotice;
use crate::revision::{Author, Rev};
use crate::work::{Culprit, Loss, LossCause};
use crate::{History, line_digest};

/// Work that is gone.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LossNotice {
    /// How many lines, or 0 if that is not known.
    pub lines: usize,
    /// A redo can bring some of it back, and nobody took it away on purpose.
    pub can_redo: bool,
    /// What took the last of it.
    pub cause: LossCause,
    /// The command that did, if that is known.
    pub culprit: Option<Culprit>,
    /// The lines that a pull set aside.
    pub text: Vec<String>,
}

impl Ledger {
    /// The agent's losses that it has not been told of, oldest first.
    pub fn untold_losses<'a>(
        &self,
        history: &'a History,
        agent: &'a str,
    ) -> impl DoubleEndedIterator<Item = &'a Loss> + use<'a> {
        let told = self.view.losses_told;
        let losses = history.work().into_iter().flat_map(move |work| work.losses_since(told));
        losses.filter(move |loss| loss.agents().any(|name| **name == *agent))
    }

    /// What there is to tell of them, which counts as told from here on.
    pub(crate) fn take_losses(&mut self, history: &History, agent: &Arc<str>) -> Option<LossNotice> {
        let (latest, author) = (self.untold_losses(history, agent).next_back()?, Author::Agent(agent.clone()));
        let is_urged = matches!(latest.cause, LossCause::Overwritten | LossCause::Corrected);
        let notice = LossNotice {
            lines: self.untold_losses(history, agent).map(|loss| loss.lines_of(&author)).sum(),
            can_redo: is_urged && history.can_redo(agent, Some(self.view.losses_told)),
            cause: latest.cause,
            culprit: latest.culprit.clone(),
            text: if latest.cause == LossCause::SetAside { latest.text_of(agent) } else { Vec::new() },
        };
        self.view.losses_told = history.rev();
        Some(notice)
    }

    /// For a reply that never arrived, and may have told of losses after `told`.
    pub(super) fn tell_losses_again(&mut self, told: Rev) {
        if self.view.losses_told > told {
            self.view.losses_told = told;
            self.announce_loss(false);
        }
    }

    /// Whether the agent has lost work without having been told. What a person reverted or stashed needs no alarm.
    pub fn has_untold_loss(&self, history: &History, agent: &str) -> bool {
        self.untold_losses(history, agent).any(|loss| !matches!(loss.cause, LossCause::Reverted | LossCause::Stashed))
            || self.view.pending.as_ref().is_some_and(|pending| pending.overwritten)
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

    /// Makes news of a loss that came with no step of the file.
    pub fn announce_untold_loss(&mut self, history: &History, agent: &str) {
        if self.untold_losses(history, agent).next().is_some() {
            self.announce_loss(false);
        }
    }

    /// For a ledger that a crash has set back, so that the agent may have heard since that its lost work stood again.
    pub fn expect_losses_afresh(&mut self, history: &mut History, agent: &str) {
        if history.has_work_of(agent) {
            self.view.losses_told = Rev::default();
            self.expect_losses(history, agent);
        }
    }

    /// For a file that has been moved and changed at once. The losses that came with its work have no dates here, so
    /// the news of the change tells of any.
    pub fn expect_moved_losses(&mut self, history: &mut History, agent: &str) {
        let head = history.pin();
        self.catch_up(history, head);
        if let Some(pending) = &mut self.view.pending {
            pending.overwritten |= history.has_loss(agent, is_unmeant);
        }
    }

    /// For work that seemed lost there, until it was found to have moved on.
    pub fn withdraw_moved_losses(&mut self, history: &History, agent: &str) {
        if let Some(pending) = &mut self.view.pending {
            pending.overwritten &= history.has_loss(agent, is_unmeant);
        }
    }

    /// For an agent that had no ledger where its work is.
    pub fn resume(&mut self, history: &mut History, agent: &str) {
        self.watch_over_work(history, agent);
        if history.has_loss(agent, Loss::is_accident) {
            self.announce_loss(true);
        }
    }

    /// The same where its work has come by a move, and may have been corrected on the way.
    pub fn resume_after_move(&mut self, history: &mut History, agent: &str) {
        self.watch_over_work(history, agent);
        if history.has_loss(agent, is_unmeant) {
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

fn is_unmeant(loss: &Loss) -> bool {
    loss.is_accident() || loss.cause == LossCause::Corrected
}
