//! Which agent made each of the latest commits.

use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::git::CommitId;

/// Work follows HEAD long before this many more commits are made.
const MAX_COMMITS: usize = 1024;

#[derive(Default)]
pub struct Commits(Mutex<VecDeque<(CommitId, Arc<str>)>>);

impl Commits {
    pub fn record(&self, commit: CommitId, agent: Arc<str>) {
        let mut all = self.0.lock();
        all.push_front((commit, agent));
        all.truncate(MAX_COMMITS);
    }

    pub fn agent_of(&self, commit: &CommitId) -> Option<Arc<str>> {
        self.0.lock().iter().find(|(id, _)| id == commit).map(|(_, agent)| agent.clone())
    }
}
