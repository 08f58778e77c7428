//! Going round an agent's files a few at a time, for the changes that the watcher cannot see.

use std::collections::BTreeSet;
use std::ops::Bound;

use readledger_engine::Time;

use super::path_key::PathKey;

/// The most files that one request checks unasked, so that its cost does not grow with the ledger.
const STRIDE: usize = 64;
/// How many milliseconds after one round began the next is due.
const EVERY: u64 = 30_000;

#[derive(Debug)]
pub struct Sweep {
    began: Time,
    /// The last file that was checked, while a round is under way.
    reached: Option<PathKey>,
}

impl Sweep {
    pub fn new(now: Time) -> Self {
        Self { began: now, reached: None }
    }

    pub fn is_due(&self, now: Time) -> bool {
        self.reached.is_some() || now.0.abs_diff(self.began.0) > EVERY
    }

    /// The next few of `files`, from the start if no round is under way.
    pub fn advance(&mut self, files: &BTreeSet<PathKey>, now: Time) -> Vec<PathKey> {
        if self.reached.is_none() {
            self.began = now;
        }
        let from = self.reached.take().map_or(Bound::Unbounded, Bound::Excluded);
        let next: Vec<PathKey> = files.range((from, Bound::Unbounded)).take(STRIDE).cloned().collect();
        self.reached = next.last().filter(|&last| Some(last) != files.last()).cloned();
        next
    }
}
