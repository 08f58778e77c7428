//! Brings in what a remote has gained, under everybody's work.
//!
//! The new history is written in memory. Only if that and the files have no conflict does anything move.

use std::collections::HashSet;

use anyhow::{Context, Result, bail};
use readledger_client::Client;
use readledger_client::work::{Scope, Skipped};
use readledger_git::Runner;
use serde::Serialize;

use super::fetch::{Upstream, fetch};
use super::history::{self, Agents, Commit};
use super::hooks;
use super::incoming::{DroppedCommit, FileMove, IncomingFiles};
use super::merge::{self, Conflicts};
use super::merged_work::merged_work;
use super::publish::{BranchTurn, Job, Published};
use super::rebase::rebase;
use super::repository::{Repository, require_settled, short_name};
use super::tree::{self, FileStat};

/// How often a pull is planned before it gives up on a checkout that keeps changing.
const ATTEMPTS: usize = 10;
pub struct Request {
    /// A remote and one of its branches, in place of the upstream.
    pub source: Option<(String, String)>,
    pub sets_aside: bool,
    pub deny: Vec<String>,
}

/// A pull that was made, or would be, or that conflicts have stopped.
#[derive(Serialize)]
pub struct Pulled {
    pub branch: String,
    /// Such as `origin/main`.
    pub upstream: String,
    pub from: String,
    pub to: String,
    /// How many commits came in.
    pub commits: usize,
    /// How many local commits were written again on top of them.
    pub replayed: usize,
    /// The branches that the remote has merged, whose work is done.
    pub merged_branches: Vec<String>,
    /// The local commits that conflict with the remote's.
    pub conflicts: Vec<CommitInConflict>,
    /// The uncommitted changes that do. They are not looked for while a commit is in the way.
    pub skipped: Vec<Skipped>,
    pub files: Vec<FileStat>,
    /// Conflicts have kept anything from changing.
    pub is_stopped: bool,
    /// The hooks that `git pull` would have run. In the checkout they could stash everybody's work.
    pub skipped_hooks: Vec<&'static str>,
}

#[derive(Serialize)]
pub struct CommitInConflict {
    pub commit: String,
    pub subject: String,
    pub agent: Option<String>,
    pub files: Conflicts,
}

impl CommitInConflict {
    fn dropped(&self) -> DroppedCommit {
        let paths = self.files.0.iter().map(|file| file.path.as_path().into()).collect();
        DroppedCommit { id: self.commit.clone(), agent: self.agent.clone(), paths }
    }
}

pub fn pull(repo: &Repository, client: &Client, request: &Request) -> Result<Pulled> {
    let Some(branch) = repo.branch()? else {
        bail!("HEAD is detached, so there is no branch to pull into; `git switch` to one first");
    };
    require_settled(repo, &repo.git_dir)?;
    let upstream = fetch(repo, &branch, request.source.as_ref())?;
    let turn = (!repo.is_dry_run).then(|| BranchTurn::take(repo)).transpose()?;
    for _ in 0..ATTEMPTS {
        if repo.branch()?.as_ref() != Some(&branch) {
            bail!("the checkout has left {} during the pull, so nothing was changed", short_name(&branch));
        }
        let mut pulled = plan(repo, short_name(&branch), &upstream)?;
        pulled.is_stopped = !pulled.conflicts.is_empty() && !request.sets_aside;
        if pulled.is_stopped || pulled.from == pulled.to {
            return Ok(pulled);
        }

        let (done, merged) = merged_work(repo, &pulled.from, &upstream.commit)?;
        pulled.merged_branches = done.iter().map(|sent| sent.branch.clone()).collect();
        pulled.merged_branches.dedup();
        let (is_sparse, dropped) = (repo.is_sparse(), pulled.conflicts.iter().map(CommitInConflict::dropped).collect());
        let how = FileMove { merged, sets_aside: request.sets_aside, dropped, is_sparse, deny: request.deny.clone() };
        // The daemon may have no network. Counting the lines has a partial clone fetch the new files.
        let files = tree::stats(repo, Some(&pulled.from), &pulled.to)?;
        let incoming = IncomingFiles::find(&repo.top, &repo.git_dir, &how, &pulled.from, &pulled.to)?;
        incoming.download(repo)?;
        pulled.skipped = incoming.conflicts(client)?;
        pulled.is_stopped = how.is_stopped_by(&pulled.skipped);
        if !pulled.is_stopped {
            pulled.files = files;
        }
        let Some(turn) = turn.as_ref().filter(|_| !pulled.is_stopped) else { return Ok(pulled) };

        let (from, to, reason) = (Some(pulled.from.clone()), pulled.to.clone(), format!("pull: {}", upstream.name));
        let job = Job { from, to, reason, files: Some(how), still_changed: HashSet::new() };
        let by = Agents::by_id(&repo.git_dir).remove(&job.to);
        client.record_commit(Scope::new(&repo.top), &job.to, by.as_deref(), None)?;
        if turn.publish(&job)? == Published::Done {
            let mut orders = format!("update ORIG_HEAD {}\n", pulled.from);
            orders.extend(done.iter().map(|sent| format!("delete {}\n", sent.reference(&repo.top))));
            // The pull is made, and a record that stays is found done again by the next.
            let _ = repo.git("update-ref").arg("--stdin").input(orders).uninterrupted().run();
            let hook = if pulled.replayed == 0 { "post-merge" } else { "post-rewrite" };
            pulled.skipped_hooks.extend(hooks::is_installed(repo, hook).then_some(hook));
            return Ok(pulled);
        }
    }
    bail!("HEAD or the files changed under the pull {ATTEMPTS} times in a row, so nothing was changed; try again")
}

/// Writes the history that HEAD is to have.
fn plan(repo: &Repository, branch: &str, upstream: &Upstream) -> Result<Pulled> {
    let Upstream { name, commit: theirs, tracking } = upstream;
    let from =
        repo.resolve("HEAD")?.with_context(|| format!("{branch} has no commit yet; `git pull` gives it its first"))?;
    let Some(fork) = repo.git("merge-base").args([&from, theirs]).answer()? else {
        bail!("{branch} and {name} have no commit in common, so nothing was changed");
    };
    let commits = repo.git("rev-list").args(["--count", &format!("{from}..{theirs}"), "--"]).line()?.parse()?;
    let keys = [format!("branch.{branch}.rebase"), "pull.rebase".into()];
    let key = keys.into_iter().find(|it| repo.settings.get(it).is_some());
    let merges = key.as_ref().is_some_and(|key| repo.settings.switch(key) == Some(false));
    let forward = repo.settings.get("pull.ff").or(repo.settings.get("merge.ff").filter(|_| merges));

    let (to, replayed, conflicts) = if fork == *theirs {
        (from.clone(), 0, Vec::new())
    } else if fork == from && !(merges && forward == Some("false")) {
        (theirs.clone(), 0, Vec::new())
    } else if forward == Some("only") {
        bail!("{branch} has commits that {name} lacks, and git is set to fast-forward only; nothing was changed");
    } else if merges {
        let (tree, conflicts) = merge::commits(repo, theirs, &from)?;
        let message = format!("Merge {name} into {branch}\n").into_bytes();
        let merge = Commit::new(vec![from.clone(), theirs.clone()], tree, message).write(repo)?;
        let conflicts = (!conflicts.is_empty()).then(|| blame_for(repo, &from, theirs, conflicts)).transpose()?;
        (merge.id, 0, conflicts.unwrap_or_default())
    } else {
        let keeps_merges = key.is_some_and(|key| matches!(repo.settings.get(&key), Some("merges" | "m")));
        if keeps_merges && !Commit::list(repo, &["--merges", &format!("{theirs}..{from}")])?.is_empty() {
            bail!(
                "{branch} has a merge of its own, which git is set to keep and this would flatten; nothing was changed"
            );
        }
        let rebased = rebase(repo, &from, theirs, tracking.as_deref())?;
        (rebased.replayed.tip.id, rebased.replayed.ids.len(), rebased.conflicts)
    };

    let agents = Agents::read(repo);
    let describe = |(commit, files): (Commit, Conflicts)| {
        let agent = agents.of(&commit).map(str::to_owned);
        CommitInConflict { subject: commit.subject(), commit: commit.id, agent, files }
    };
    Ok(Pulled {
        branch: branch.to_owned(),
        upstream: name.clone(),
        from,
        to,
        commits,
        replayed,
        merged_branches: Vec::new(),
        conflicts: conflicts.into_iter().map(describe).collect(),
        skipped: Vec::new(),
        files: Vec::new(),
        is_stopped: false,
        skipped_hooks: Vec::new(),
    })
}

/// Each file of a merge's conflicts, with the last local commit that changed it.
fn blame_for(repo: &Repository, ours: &str, theirs: &str, conflicts: Conflicts) -> Result<Vec<(Commit, Conflicts)>> {
    let blame = |conflict: merge::Conflict| {
        let last = repo.git("rev-list").args(["-1", &format!("{theirs}..{ours}"), "--"]).arg(conflict.path.as_path());
        let last = Some(last.line()?).filter(|last| !last.is_empty());
        Ok((history::commit(repo, last.as_deref().unwrap_or(ours))?, Conflicts(vec![conflict])))
    };
    conflicts.0.into_iter().map(blame).collect()
}
