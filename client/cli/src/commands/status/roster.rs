//! The agents of a workspace, as far as they fit a screen. `--agent` and `--json` have the rest.

use std::collections::BTreeMap;

use readledger_client::oversight::AgentStatus;
use readledger_client::work::AgentWork;
use readledger_wording::{Count, first_few};

use super::work;
use crate::output::{DIM, YELLOW, agent, paint, span};

/// The most agents that are listed, of those at work and of those that have left work behind.
const MAX_AT_WORK: usize = 16;
const MAX_ENDED: usize = 6;
const MAX_FILES: usize = 8;

/// An agent that the daemon still follows, or that has work, or both.
#[derive(Default)]
struct Entry<'a> {
    name: &'a str,
    status: Option<&'a AgentStatus>,
    work: Option<&'a AgentWork>,
}

pub fn describe(present: &[AgentStatus], with_work: &[AgentWork]) -> Vec<String> {
    let mut entries: BTreeMap<&str, Entry> = BTreeMap::new();
    for status in present {
        entries.insert(&status.name, Entry { name: &status.name, status: Some(status), work: None });
    }
    for work in with_work {
        entries.entry(&work.name).or_insert(Entry { name: &work.name, ..Entry::default() }).work = Some(work);
    }
    let (at_work, ended): (Vec<Entry>, Vec<Entry>) = entries.into_values().partition(Entry::is_at_work);
    let (ended, done): (Vec<Entry>, Vec<Entry>) = ended.into_iter().partition(|entry| entry.work.is_some());
    let mut lines = list(at_work, MAX_AT_WORK, "at work");
    lines.extend(list(ended, MAX_ENDED, "that left uncommitted work"));
    if !done.is_empty() {
        lines.push(paint(DIM, format!("  {} ended with nothing uncommitted", Count(done.len() as u32, "agent"))));
    }
    lines
}

/// Each agent in full, or if they are too many, a line for each of the latest.
fn list(mut entries: Vec<Entry>, most: usize, kind: &str) -> Vec<String> {
    if entries.len() <= most {
        return entries.iter().flat_map(Entry::in_full).collect();
    }
    entries.sort_by_key(|entry| entry.status.map_or(u64::MAX, |status| status.idle));
    let others = format!("  and {} more {kind}; `--agent NAME` shows one, and `--json` all", entries.len() - most);
    entries.iter().take(most).map(Entry::in_brief).chain([paint(DIM, others)]).collect()
}

impl Entry<'_> {
    fn is_at_work(&self) -> bool {
        self.status.is_some_and(|status| !status.away)
    }

    fn heading(&self) -> String {
        let state = if self.is_at_work() { "at work" } else { "not at work" };
        let seen = self.status.map(|status| format!(", last call {} ago", span(status.idle))).unwrap_or_default();
        format!("  {}  {}", agent(self.name), paint(DIM, format!("{state}{seen}")))
    }

    fn in_brief(&self) -> String {
        self.work.map_or_else(|| self.heading(), |its| format!("{}  {}", self.heading(), work::total(its)))
    }

    fn in_full(&self) -> Vec<String> {
        let mut lines = vec![self.heading()];
        lines.extend(self.work.into_iter().flat_map(work::describe));
        let Some(AgentStatus { fresh, stale, .. }) = self.status.filter(|_| self.is_at_work()) else { return lines };
        if !fresh.is_empty() {
            lines.push(format!("    has read  {}", first_few(fresh, MAX_FILES, 0)));
        }
        if !stale.is_empty() {
            lines.push(format!("    {}  {}", paint(YELLOW, "changed since it read"), first_few(stale, MAX_FILES, 0)));
        }
        lines
    }
}
