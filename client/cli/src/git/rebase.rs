//! Puts the commits of a branch on top of what its remote has gained, in memory.

use anyhow::Result;
use readledger_git::Runner;

use super::history::{self, Commit, Replayed};
use super::merge::{self, Conflicts};
use super::repository::Repository;
use super::tree;

pub struct Rebased {
    pub replayed: Replayed,
    /// The commits that are in conflict with the remote's. Those changes of theirs are left out.
    pub conflicts: Vec<(Commit, Conflicts)>,
}

/// As `git rebase --fork-point`: merges are flattened, and what the remote has or once had is dropped.
///
/// `remote` is the id of its tip, and `tracking` the reference whose reflog says where it has been.
pub fn rebase(repo: &Repository, local: &str, remote: &str, tracking: Option<&str>) -> Result<Rebased> {
    let fork = tracking.map(|tracking| repo.git("merge-base").args(["--fork-point", tracking, local]).answer());
    let (range, fork) = (format!("{remote}...{local}"), fork.transpose()?.flatten().map(|fork| format!("^{fork}")));
    let mut arguments = vec!["--reverse", "--topo-order", "--no-merges", "--right-only", "--cherry-pick", &range];
    arguments.extend(fork.as_deref());
    let (commits, mut conflicts) = (Commit::list(repo, &arguments)?, Vec::new());

    let pick = |commit: &Commit, onto: &Commit| {
        let base = match commit.parents.first() {
            Some(parent) => history::commit(repo, parent)?.tree,
            None => tree::or_empty(repo, None)?,
        };
        let (tree, found) = merge::trees(repo, &base, &onto.tree, &commit.tree)?;
        if !found.is_empty() {
            conflicts.push((commit.clone(), found));
        }
        // One that was empty from the start is meant to be.
        Ok((tree != onto.tree || base == commit.tree).then_some(tree))
    };
    let replayed = history::replay(repo, &commits, history::commit(repo, remote)?, pick)?;
    Ok(Rebased { replayed, conflicts })
}
