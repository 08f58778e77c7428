//! The news for which a commit is held once.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use readledger_engine::Loss;
use readledger_proto::FilePath;
use readledger_wording::problem::{self, Hold};

use crate::ops::Refusable;
use crate::ops::paths::{Guard, Target};
use crate::state::{LockedFile, Occasion};
use crate::tracker::Daemon;

/// Asking does not use up an agent's notices, since a person may be committing its work.
pub struct Holds<'a> {
    daemon: &'a Daemon,
    /// The agent whose commit it is.
    agent: &'a str,
    overwritten: Vec<FilePath>,
    changed: Vec<FilePath>,
    offered: Vec<FilePath>,
    /// Those on which the work began, each with the one that HEAD is on.
    branches: BTreeSet<(Option<String>, Option<String>)>,
}

impl<'a> Holds<'a> {
    pub fn new(daemon: &'a Daemon, agent: &'a str) -> Self {
        Self {
            daemon,
            agent,
            overwritten: Vec::new(),
            changed: Vec::new(),
            offered: Vec::new(),
            branches: BTreeSet::new(),
        }
    }

    /// Gathers the news of a file in which these agents' work is selected.
    pub fn look_at(&mut self, target: &Target, file: &mut LockedFile, agents: &[Arc<str>], is_committed: bool) {
        let ledgers = agents.iter().filter_map(|name| Some((name, file.ledgers.get(name)?)));
        let untold: Vec<&Loss> = ledgers.flat_map(|(name, ledger)| ledger.untold_losses(&file.history, name)).collect();
        let last = untold.iter().map(|loss| (loss.rev, loss.time)).max();
        if last.is_some() && self.daemon.commits.is_news(self.agent, (&target.path, last)) {
            let list =
                if untold.iter().any(|loss| loss.is_accident()) { &mut self.overwritten } else { &mut self.changed };
            list.push(target.shown.clone());
        }
        let Some(now) = file.footing.as_ref().filter(|_| is_committed).map(|footing| footing.checkout.branch()) else {
            return;
        };
        for (_, began) in file.branches.iter_mut().filter(|(name, began)| agents.contains(name) && **began != now) {
            self.branches.insert((std::mem::replace(began, now.clone()), now.clone()));
        }
    }

    pub fn look_at_wholes(&mut self, guard: &Guard, is_selected: impl Fn(&Target, &Arc<str>) -> bool) {
        for (target, whole) in super::wholes::all(self.daemon, guard) {
            if let Some(lost) = whole.accident().filter(|lost| !lost.is_told)
                && lost.made.by.as_ref().is_some_and(|name| is_selected(&target, name))
                && self.daemon.commits.is_news(self.agent, (&target.path, lost.time))
            {
                self.overwritten.push(target.shown);
            }
        }
    }

    pub fn look_at_offers(&mut self, guard: &Guard, agents: &[Arc<str>], is_wanted: impl Fn(&Target) -> bool) {
        for agent in agents {
            let is_wanted = |path: &Path| guard.admit(path).is_some_and(|target| is_wanted(&target));
            let paths = self.daemon.new_offers(agent, Occasion::HeldCommit, is_wanted);
            self.offered.extend(paths.iter().filter_map(|path| Some(guard.admit(path)?.shown)));
        }
    }

    pub fn refuse_if_any(self, guard: &Guard) -> Refusable<()> {
        let (daemon, root) = (self.daemon, &guard.workspace.root);
        let mut lost: Vec<Target> = daemon.files.lost_work().iter().filter_map(|path| guard.admit(path)).collect();
        lost.retain(|target| {
            !daemon.watch.is_ignored(root, &target.path) && daemon.commits.is_news(self.agent, &target.path)
        });
        let lost: Vec<FilePath> = lost.into_iter().map(|target| target.shown).collect();
        let about_files = [
            (!self.overwritten.is_empty()).then_some(Hold::Overwritten(self.overwritten)),
            (!self.changed.is_empty()).then_some(Hold::Changed(self.changed)),
            (!self.offered.is_empty()).then_some(Hold::Offered(self.offered)),
            (!lost.is_empty()).then_some(Hold::AuthorsLost(lost)),
        ];
        let mut holds: Vec<Hold> = about_files.into_iter().flatten().collect();
        holds.extend(self.branches.into_iter().map(|(then, now)| Hold::Branch(then, now)));
        if daemon.store.has_lost_authors && daemon.commits.is_news(self.agent, root) {
            holds.push(Hold::AuthorsLost(Vec::new()));
        }
        if holds.is_empty() { Ok(()) } else { Err(problem::held(self.agent, &holds)) }
    }
}
