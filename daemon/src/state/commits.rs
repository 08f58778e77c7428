//! Which agent made each of the latest commits, and what commits have been held for.

use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::git::CommitId;

/// Work follows HEAD long before this many more commits are made.
const MAX_COMMITS: usize = 1024;
/// One wipe can be news of this many files.
const MAX_FACTS: usize = 16_384;

#[derive(Clone)]
pub struct Committer {
    pub agent: Arc<str>,
    /// It ran git itself, so what the commit took is not known.
    pub by_git: bool,
}

#[derive(Default)]
pub struct Commits {
    made: Mutex<VecDeque<(CommitId, Committer)>>,
    held_for: Mutex<VecDeque<blake3::Hash>>,
}

impl Commits {
    pub fn record(&self, commit: CommitId, by: Committer) {
        let mut all = self.made.lock();
        all.push_front((commit, by));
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

    pub fn committer_of(&self, commit: &CommitId) -> Option<Committer> {
        self.made.lock().iter().find(|(id, _)| id == commit).map(|(_, by)| by.clone())
    }
}
