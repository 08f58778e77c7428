//! The binary files that a patch deletes or moves. No history holds their bytes, so they go straight to the disk, in the
//! same commit as the rest, and then count as changed from outside.

use readledger_proto::reply::{Effect, Excerpt, FileReceipt};
use readledger_wording::size;
use readledger_wording::{BINARY_IS_FINAL, problem};

use super::Refusable;
use super::batch::{Job, Part};
use super::call::AgentCall;
use super::paths::Target;
use crate::disk::FileChange;
use crate::state::Unreadable;
use crate::tracker::Look;

/// A binary file that leaves its path.
pub struct Removal<'a> {
    from: &'a Target,
    to: Option<&'a Target>,
    bytes: Vec<u8>,
}

/// Parts a batch into the text, and the binary files with the paths that they move to.
pub fn set_apart<'p, 'a>(call: &AgentCall, parts: &'p mut [Part<'a>]) -> (&'p mut [Part<'a>], &'p mut [Part<'a>]) {
    let leaves = |part: &&Part| {
        let only_leaves = match part.job {
            Job::Depart { items, successor, .. } => items.is_empty() && successor.is_none(),
            job => matches!(job, Job::Delete),
        };
        // An agent that knew it as text has not seen what it would take away.
        let knew_text = || part.file.ledgers.get(&call.agent.name).is_some_and(|ledger| ledger.is_acquainted());
        only_leaves && part.file.unreadable == Some(Unreadable::Binary) && !knew_text()
    };
    let leaving: Vec<&Target> = parts.iter().filter(leaves).map(|part| part.target).collect();
    let is_binary = |part: &Part| {
        let source = if let Job::Arrive(from) = part.job { from } else { part.target };
        leaving.iter().any(|target| target.path == source.path)
    };
    parts.sort_by_key(is_binary);
    parts.split_at_mut(parts.partition_point(|part| !is_binary(part)))
}

pub fn plan<'a>(call: &AgentCall, parts: &[Part<'a>]) -> Refusable<Vec<Removal<'a>>> {
    let mut removals = Vec::new();
    for part in parts {
        let to = match part.job {
            Job::Arrive(_) if part.file.unreadable == Some(Unreadable::Missing) => continue,
            Job::Arrive(_) => {
                return Err(problem::binary_over_file(&part.target.shown));
            }
            Job::Depart { to, .. } => parts.iter().map(|other| other.target).find(|target| target.path == *to),
            _ => None,
        };
        let loaded = call.daemon.disk.load(&part.target.path, call.daemon.config.max_file_bytes as u64);
        let Some(loaded) = loaded.ok().filter(|loaded| loaded.bytes().contains(&0)) else {
            return Err(problem::just_changed(&part.target.shown));
        };
        removals.push(Removal { from: part.target, to, bytes: loaded.into_bytes() });
    }
    Ok(removals)
}

impl Removal<'_> {
    pub fn changes(&self) -> impl Iterator<Item = FileChange<'_>> {
        let arrival = self
            .to
            .map(|to| FileChange { like: Some(&self.from.path), ..FileChange::new(&to.path, None, Some(&self.bytes)) });
        [FileChange::new(&self.from.path, Some(&self.bytes), None)].into_iter().chain(arrival)
    }

    pub fn receipt(&self, call: &mut AgentCall) -> FileReceipt {
        let (effect, target) = match self.to {
            Some(to) => (Effect::Moved(self.from.shown.clone()), to),
            None => (Effect::Deleted, self.from),
        };
        let mut remarks = Vec::new();
        if call.room.take(size::remark(BINARY_IS_FINAL)) {
            remarks.push(BINARY_IS_FINAL.to_owned());
        }
        FileReceipt::new(effect, Excerpt::new(target.shown.clone(), Vec::new(), Vec::new()), Vec::new(), 0, 0, remarks)
    }
}

/// Brings the histories up to what the commit left.
pub fn look_again(call: &AgentCall, parts: &mut [Part]) {
    for part in parts {
        part.file.entry.watch.suspect();
        let _ = call.daemon.refresh(&mut part.file, Look::AsItIs);
    }
}
