//! Changes that harnesses' own editors have announced, so that each gets its author whoever sees it first.

use std::sync::Arc;

use readledger_engine::{Moment, Proposal, Time};

use super::moves::PatchMove;

/// The most that one file keeps.
const MAX_EXPECTED: usize = 16;

/// A change that has been vetted.
#[derive(Debug)]
pub struct Expected {
    pub agent: Arc<str>,
    /// The harness's id for the tool call.
    pub label: Option<String>,
    pub moment: Moment,
    /// How many turns the agent had ended. A call that has not run by the end of its turn never will.
    pub turn: u32,
    pub since: Time,
    /// Nothing once it has arrived.
    pub proposal: Option<Arc<Proposal>>,
    /// The move that it is the end of.
    pub moved: Option<PatchMove>,
}

/// One file's, oldest first. They are not stored.
#[derive(Debug, Default)]
pub struct Expectations(pub Vec<Expected>);

impl Expectations {
    pub fn add(&mut self, new: Expected) {
        self.0.retain(|old| old.agent != new.agent || old.proposal != new.proposal);
        if self.0.len() == MAX_EXPECTED {
            self.0.remove(0);
        }
        self.0.push(new);
    }

    /// Ends the wait for an agent's call, which has run, and says whether its change arrived.
    pub fn settle(&mut self, agent: &str, label: Option<&str>) -> bool {
        let of_call = |expected: &Expected| *expected.agent == *agent && expected.label.as_deref() == label;
        let arrived = self.0.iter().position(|expected| of_call(expected) && expected.proposal.is_none());
        if let Some(index) = arrived.or_else(|| self.0.iter().position(of_call)) {
            self.0.remove(index);
        }
        arrived.is_some()
    }
}
