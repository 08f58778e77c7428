//! What an agent is told only once, for as long as that stays in its context.

use std::path::PathBuf;
use std::sync::Arc;

use readledger_engine::Call;

/// The most facts remembered for one agent. It is told older ones again.
const MAX_FACTS: usize = 256;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Fact {
    Claim { path: PathBuf, by: Arc<str>, note: String },
    WhyIdsHaveLetters,
}

#[derive(Clone, Debug)]
struct Telling {
    fact: Fact,
    call: Call,
}

/// It is not stored, so each fact is told once more after a restart.
#[derive(Clone, Debug, Default)]
pub struct Told(Vec<Telling>);

impl Told {
    /// Whether a call from `context_from` on told of it.
    pub fn has(&self, fact: &Fact, context_from: Call) -> bool {
        self.0.iter().any(|told| told.fact == *fact && told.call >= context_from)
    }

    pub fn add(&mut self, fact: Fact, call: Call) {
        self.0.retain(|told| told.fact != fact);
        if self.0.len() == MAX_FACTS {
            self.0.remove(0);
        }
        self.0.push(Telling { fact, call });
    }

    /// Drops what some calls told, or some facts.
    pub fn forget(&mut self, lost: impl Fn(&Fact, Call) -> bool) {
        self.0.retain(|told| !lost(&told.fact, told.call));
    }
}
