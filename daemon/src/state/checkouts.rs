//! What is known of each git checkout in which some file has work.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use readledger_engine::{Call, Text};

use crate::git::{CommitId, Head, HeadStamp, MoveKind, Repository, Summary};

/// A commit that HEAD went to.
#[derive(Debug)]
pub struct Stop {
    /// There is none before the first commit of a branch.
    pub commit: Option<CommitId>,
    /// The paths that differ from the stop before, if that is known.
    pub changed: Option<BTreeSet<PathBuf>>,
    /// The last move that changed the commit.
    pub kind: MoveKind,
}

impl Stop {
    /// Whether a file, which is named from the top of the checkout, may differ from the stop before.
    pub fn changes(&self, path: &Path) -> bool {
        self.changed.as_ref().is_none_or(|changed| changed.contains(path))
    }
}

/// What git has answered since HEAD last moved.
#[derive(Debug, Default)]
pub struct Answers {
    pub stamp: Option<HeadStamp>,
    pub head: Head,
    pub summary: Option<Summary>,
    /// From earlier places of HEAD to this one.
    pub routes: Vec<(Head, Arc<[Stop]>)>,
    /// Versions that were asked for in one go, each waiting for its file.
    pub texts: BTreeMap<(String, PathBuf), Arc<Text>>,
}

#[derive(Debug)]
pub struct Checkout {
    pub repository: Arc<dyn Repository>,
    pub answers: Mutex<Answers>,
}

impl Checkout {
    /// A path as git names it.
    pub fn relative<'a>(&self, path: &'a Path) -> &'a Path {
        path.strip_prefix(self.repository.top()).unwrap_or(path)
    }
}

/// The place in git's history that a file's work is counted from.
#[derive(Clone, Debug)]
pub struct Footing {
    pub checkout: Arc<Checkout>,
    pub head: Head,
    /// The work has been given the file at that commit since the daemon started.
    pub has_base: bool,
}

/// Where an agent takes HEAD to be in one workspace.
#[derive(Clone, Debug)]
pub struct KnownHead {
    pub checkout: Option<Arc<Checkout>>,
    pub commit: Option<CommitId>,
    /// The workspace's [count](super::Workspace::git_activity) when that was checked, if git's folder is watched.
    pub activity: Option<u64>,
    /// The call that told it, and what it knew before, in case that reply never arrives.
    pub earlier: Option<(Call, Option<CommitId>)>,
}

#[derive(Default)]
pub struct Checkouts(Mutex<BTreeMap<PathBuf, Weak<Checkout>>>);

impl Checkouts {
    /// The one record of a repository's checkout, which lasts while anything holds it.
    pub fn of(&self, repository: Arc<dyn Repository>) -> Arc<Checkout> {
        let mut all = self.0.lock();
        all.get(repository.top()).and_then(Weak::upgrade).unwrap_or_else(|| {
            all.retain(|_, checkout| checkout.strong_count() > 0);
            let checkout = Arc::new(Checkout { repository, answers: Mutex::default() });
            all.insert(checkout.repository.top().to_owned(), Arc::downgrade(&checkout));
            checkout
        })
    }
}
