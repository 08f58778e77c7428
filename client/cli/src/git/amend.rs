//! Folds work into an agent's latest commit, even under the commits of others.

use anyhow::{Result, bail};
use readledger_git::Runner;

use super::branch::Branch;
use super::history::{self, Agents, Commit, Replayed};
use super::merge;
use super::repository::{Repository, short_name};

pub struct Amend {
    /// The agent's commit, and then those that came after it.
    commits: Vec<Commit>,
}

impl Amend {
    pub fn look_up(repo: &Repository, agent: &str, tip: Option<&str>) -> Result<Self> {
        Ok(Self { commits: history::since_latest_of(repo, agent, tip)? })
    }

    pub fn target(&self) -> &Commit {
        &self.commits[0]
    }

    /// Rewriting it would leave the checkout's branch at odds with what others have fetched.
    pub fn require_unpushed(&self, repo: &Repository) -> Result<()> {
        let Commit { id, .. } = self.target();
        let options = ["--format=%(if)%(symref)%(then)%(else)%(refname)%(end)", "--contains", id, "refs/remotes"];
        if let Some(remote) = repo.git("for-each-ref").args(options).line()?.split_whitespace().next() {
            let (subject, remote) = (self.target().subject(), short_name(remote));
            bail!(
                "{id:.8} ({subject}) is pushed to {remote}, so it was not amended; leave out --amend for a new commit"
            );
        }
        Ok(())
    }

    /// Another branch may be rewritten, pushed or not, but not the history that it was started from.
    pub fn require_only_on(&self, repo: &Repository, branch: &Branch) -> Result<()> {
        let base = repo.resolve(&branch.base)?.filter(|_| branch.base != branch.name);
        for other in base.iter().map(String::as_str).chain(["HEAD"]) {
            if repo.is_ancestor(&self.target().id, other)? {
                bail!(
                    "{} has no commit of its own by this agent, so there is none to amend; leave out --amend",
                    branch.name
                );
            }
        }
        Ok(())
    }

    /// Gives each commit what `tree` has changed of the last one, which thus gets exactly that tree.
    pub fn fold(&self, repo: &Repository, tree: &str, message: Vec<u8>) -> Result<Replayed> {
        let (target, last) = (self.target(), &self.commits[self.commits.len() - 1]);
        let with_work = |commit: &Commit| match merge::trees(repo, &last.tree, &commit.tree, tree)? {
            (tree, conflicts) if conflicts.is_empty() => Ok(tree),
            (_, conflicts) => bail!(
                "the work in {conflicts} rests on a commit that came after {:.8}, so nothing was changed; \
                 leave out --amend for a new commit",
                target.id
            ),
        };
        let mut amended = target.clone();
        (amended.tree, amended.message) = (with_work(target)?, message);
        if let [parent] = &target.parents[..]
            && amended.tree != target.tree
            && amended.tree == history::commit(repo, parent)?.tree
        {
            bail!(
                "the work takes back all of {:.8}, which would be empty; leave out --amend for a new commit",
                target.id
            );
        }
        let amended = amended.write(repo)?;
        if let Some(agent) = Agents::read(repo).of(target) {
            Agents::note(repo, &amended.id, agent)?;
        }
        let ids = (target.id.clone(), amended.id.clone());
        let mut replayed = history::replay(repo, &self.commits[1..], amended, |commit, _| with_work(commit).map(Some))?;
        replayed.ids.insert(0, ids);
        Ok(replayed)
    }
}
