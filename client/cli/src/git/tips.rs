//! Where a branch is, here and at its remote.

use std::collections::BTreeMap;

use anyhow::{Result, bail};
use readledger_git::Runner;

use super::history::{self, Commit};
use super::rebase::{Rebased, rebase};
use super::repository::{Repository, short_name};

/// The commit on which a branch goes on.
#[derive(Clone)]
pub struct Start {
    /// There is none before the first commit.
    pub commit: Option<String>,
    /// Such as `origin/main`.
    pub name: String,
}

/// Whether a branch still has a commit, or its like after a rebase. It may have been reset to before that.
pub fn holds(repo: &Repository, tip: &str, commit: &str) -> Result<bool> {
    if repo.resolve(&format!("{commit}^{{commit}}"))?.is_none() {
        return Ok(false);
    }
    if repo.is_ancestor(commit, tip)? {
        return Ok(true);
    }
    let (original, later) = (history::commit(repo, commit)?, format!("{commit}..{tip}"));
    Ok(Commit::list(repo, &["--max-count=1000", &later])?.iter().any(|other| other.is_like(&original)))
}

/// The upstream of a branch, if it has one that has been fetched.
pub fn upstream(repo: &Repository, branch: &str) -> Result<Option<Start>> {
    let reference = repo.git("for-each-ref").args(["--format=%(upstream)", branch]).line()?;
    let commit = if reference.is_empty() { None } else { repo.resolve(&reference)? };
    Ok(commit.map(|commit| Start { commit: Some(commit), name: short_name(&reference).to_owned() }))
}

/// The reference and the commit of the remote's branch of this name, as last fetched.
pub fn at_remote(repo: &Repository, name: &str) -> Result<Option<(String, String)>> {
    let keys = [format!("branch.{name}.pushremote"), "remote.pushdefault".into(), format!("branch.{name}.remote")];
    let preferred = keys.iter().filter_map(|key| repo.settings.get(key)).chain(["origin"]);
    let all = repo.settings.iter().filter_map(|(key, _)| key.strip_prefix("remote.")?.strip_suffix(".url"));
    let pattern = format!("refs/remotes/*/{name}");
    let found = repo.git("for-each-ref").args(["--format=%(refname) %(objectname)", &pattern]).line()?;
    let found: BTreeMap<_, _> = found.lines().filter_map(|line| line.split_once(' ')).collect();
    let mut references = preferred.chain(all).map(|remote| format!("refs/remotes/{remote}/{name}"));
    Ok(references.find_map(|reference| found.get(&*reference).map(|commit| (reference.clone(), commit.to_string()))))
}

/// The newest tip of a branch that exists here or at a remote. If both have moved on, ours goes on top.
pub fn newest(repo: &Repository, name: &str, tip: Option<&str>) -> Result<Option<Start>> {
    let local = tip.map(|tip| Start { commit: Some(tip.to_owned()), name: name.to_owned() });
    let Some((reference, theirs)) = at_remote(repo, name)? else { return Ok(local) };
    let remote = |commit| Ok(Some(Start { commit: Some(commit), name: short_name(&reference).to_owned() }));
    let Some(tip) = tip else { return remote(theirs) };
    // After an amend, the remote has what ours has replaced.
    let visited = repo.git("rev-list").args(["--walk-reflogs", &format!("refs/heads/{name}"), "--"]).line()?;
    if repo.is_ancestor(&theirs, tip)? || visited.lines().any(|commit| commit == theirs) {
        return Ok(local);
    }
    let Rebased { replayed, conflicts } = rebase(repo, tip, &theirs, Some(&reference))?;
    if let Some((commit, conflicts)) = conflicts.first() {
        let (id, remote) = (&commit.id, short_name(&reference));
        bail!("{name} and {remote} have both moved on, and {id:.8} conflicts in {conflicts}; name a new branch");
    }
    remote(replayed.tip.id)
}
