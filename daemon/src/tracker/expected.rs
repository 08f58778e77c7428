//! Gives a vetted change its author's name at the moment when it is found on disk.

use std::sync::Arc;
use std::time::Duration;

use readledger_engine::{Budget, Text, Visit};

use super::advance::Cause;
use super::daemon::Daemon;
use crate::state::LockedFile;

/// How long a change is waited for. The person may have been asked about it, and may have said no.
const PATIENCE: Duration = Duration::from_secs(10 * 60);

impl Daemon {
    /// Moves the history on through each expected change that `found` holds, as a step of its agent's.
    pub(super) fn credit_expected(&self, file: &mut LockedFile, found: &Arc<Text>) {
        file.expected.0.retain(|expected| self.clock.since(expected.since) < PATIENCE);
        // Of two agents that proposed one change, the earlier was probably turned down.
        while (0..file.expected.0.len()).rev().any(|index| self.credit(file, index, found)) {}
    }

    fn credit(&self, file: &mut LockedFile, index: usize, found: &Arc<Text>) -> bool {
        let expected = &file.expected.0[index];
        let agent = self.agents.get(&expected.agent).filter(|agent| agent.presence.lock().turn == expected.turn);
        let Some((agent, proposal)) = agent.zip(expected.proposal.clone()) else { return false };
        let reader = agent.reader(Some(expected.moment), None);
        let (history, ledger) = file.ledger_of(&agent);
        let plan = Visit::begin(history, ledger, &reader).plan_found(&proposal, found);
        self.mark_ledger_unsaved(file, &agent);
        let Some(plan) = plan else { return false };
        file.expected.0[index].proposal = None;
        self.commands.note(file.path(), |activity| activity.writes -= 1);
        self.advance(file, Cause::Report { agent: &agent }, |file| {
            let (history, ledger) = file.ledger_of(&agent);
            Visit::begin(history, ledger, &reader).record(&plan, self.clock.now(), &mut Budget { bytes: 0, lines: 0 });
        });
        if let Some(moved) = file.expected.0[index].moved.take() {
            file.arrive_by_patch(&moved);
        }
        true
    }
}
