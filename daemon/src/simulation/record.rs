//! What the kinds of run have in common.

use std::collections::BTreeMap;
use std::fmt::Debug;

/// A run from an empty store, in which a seed decides everything. It panics where a promise is broken.
pub trait Story {
    fn new(seed: u64) -> Self;

    fn step(&mut self);

    /// Judges all that is still open.
    fn finish(&mut self);

    fn record(&mut self) -> &mut Record;
}

#[derive(Default)]
pub struct Record {
    /// What has happened, for a failure's report and to compare two runs.
    pub log: Vec<String>,
    /// How often each kind of thing has.
    pub counts: BTreeMap<&'static str, usize>,
}

impl Record {
    pub fn note(&mut self, kind: &'static str, detail: impl Debug) {
        self.count(kind);
        self.log.push(format!("{kind} {detail:?}"));
    }

    pub fn count(&mut self, kind: &'static str) {
        *self.counts.entry(kind).or_default() += 1;
    }
}
