//! An agent's calls so far, and how much of what they showed it still has in context.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};

use readledger_engine::{Call, Generation, Moment, Time};

use super::told::{Fact, Told};

/// The most call ids remembered for one agent. What older calls showed counts as forgotten, since they no longer can be.
const MAX_LABELS: usize = 4096;

/// An agent's own state, apart from its ledgers.
#[derive(Clone, Debug)]
pub struct Session {
    pub last_call: Call,
    /// Bytes sent to it and by it.
    pub served: u64,
    pub context_from: Call,
    pub generation: Generation,
    /// The harness's ids for its calls, oldest first.
    pub labels: VecDeque<(Call, Box<str>)>,
    /// The roots that it has worked in, and the branch that it last knew each to be on.
    pub roots: Vec<(PathBuf, Option<String>)>,
    pub active: Time,
    pub told: Told,
}

impl Session {
    pub fn new(generation: Generation, active: Time) -> Self {
        let (last_call, context_from) = (Call(0), Call(1));
        Self {
            last_call,
            served: 0,
            context_from,
            generation,
            labels: VecDeque::new(),
            roots: Vec::new(),
            active,
            told: Told::default(),
        }
    }

    /// Whether no call has shown it anything yet.
    pub fn is_new(&self) -> bool {
        self.last_call == Call(0)
    }

    /// Whether it has been told a fact, and still has that in context.
    pub fn knows(&self, fact: &Fact) -> bool {
        self.told.has(fact, self.context_from)
    }

    pub fn works_in(&self, root: &Path) -> bool {
        self.roots.iter().any(|(known, _)| known.as_os_str() == root.as_os_str())
    }

    /// The moment of its latest call.
    pub fn moment(&self) -> Moment {
        Moment { call: self.last_call, served: (self.served >> 10) as u32 }
    }

    pub fn begin_call(&mut self, label: Option<&str>) -> Moment {
        self.last_call.0 += 1;
        self.labels.extend(label.map(|label| (self.last_call, label.into())));
        if self.labels.len() > MAX_LABELS
            && let Some((call, _)) = self.labels.pop_front()
        {
            self.context_from = self.context_from.max(Call(call.0 + 1));
        }
        self.moment()
    }

    pub fn forget_all(&mut self) {
        self.context_from = Call(self.last_call.0 + 1);
        self.labels.clear();
    }

    pub fn label(&self, call: Call) -> Option<String> {
        let found = self.labels.binary_search_by_key(&call, |(call, _)| *call).ok()?;
        Some(self.labels[found].1.to_string())
    }

    /// Notes that it works in `root`, and returns the branch that it last knew there.
    pub fn branch_in(&mut self, root: &Path, first: impl FnOnce() -> Option<String>) -> &mut Option<String> {
        let known = self.roots.iter().position(|(known, _)| known.as_os_str() == root.as_os_str());
        let index = known.unwrap_or_else(|| {
            self.roots.push((root.to_owned(), first()));
            self.roots.len() - 1
        });
        &mut self.roots[index].1
    }
}
