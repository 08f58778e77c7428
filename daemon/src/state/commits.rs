//! Which agent made each of the latest commits, and what commits have been held for.

use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::git::CommitId;

/// Work follows HEAD long before this many more commits are made.
const MAX_COMMITS: usize = 1024;
/// One wipe can be news of this many files.
const MAX_FACTS: usize = 16_384;

/// What is known of a commit.
#[derive(Clone, Default)]
pub struct Origin {
    /// The agent that made it.
    pub by: Option<Arc<str>>,
    /// The agent whose last export it holds.
    pub exporter: Option<Arc<str>>,
}

#[derive(Default)]
pub struct Commits {
    made: Mutex<VecDeque<(CommitId, Origin)>>,
    held_for: Mutex<VecDeque<blake3::Hash>>,
}

impl Commits {
    pub fn record(&self, commit: CommitId, origin: Origin) {
        let mut all = self.made.lock();
        all.push_front((commit, origin));
        all.truncate(MAX_COMMITS);
    }

    /// Whether no commit of the agent's has been held for a fact yet. From here on one has.
    pub fn is_news(&self, agent: &str, fact: impl std::fmt::Debug) -> bool {
        let (key, mut all) = (blake3::hash(format!("{agent:?} {fact:?}").as_bytes()), self.held_for.lock());
        let is_news = !all.contains(&key);
        if is_news {
            all.push_front(key);
            all.truncate(MAX_FACTS);
        }
        is_news
    }

    pub fn origin(&self, commit: &CommitId) -> Origin {
        self.made.lock().iter().find(|(id, _)| id == commit).map(|(_, origin)| origin.clone()).unwrap_or_default()
    }
}
