//! Why an agent should think again about a git command, and what does the job instead.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Instant;

use anyhow::Result;
use readledger_client::notice::is_within;
use readledger_client::work::{Stake, Stakes};
use readledger_git::{GitFolders, is_nested};
use readledger_wording::escape::shell_word;

use super::Hook;
use super::crowd::{self, Party};
use super::glance::Glance;
use crate::git::Agents;
use crate::harness::identity::conversation_of;
use crate::harness::shell::git::{Harm, Hazard, Tracking};
use crate::output::plain;

/// What stands for the author of changes that are no agent's.
const PERSON: &str = "a person or a tool";

/// A reason for each harm that some commands would do to what is not the agent's.
pub fn objections(hook: &Hook, hazards: &[Hazard]) -> Result<Vec<String>> {
    let (mut reasons, began) = (Vec::new(), Instant::now());
    for in_one in hazards.chunk_by(|one, next| one.root == next.root) {
        let root = &in_one[0].root;
        let bystanders =
            Bystanders { agent: &hook.name, root, stakes: crowd::stakes(hook, root)?, git: Glance::new(root, began) };
        let mut objected: Vec<&Harm> = Vec::new();
        for hazard in in_one {
            // The advice against sweeping is the same as that against the other harms of a commit.
            let is_answered = objected.contains(&&hazard.harm)
                || (matches!(hazard.harm, Harm::TakesStaged | Harm::RunsHook) && objected.contains(&&Harm::Sweeps));
            if !is_answered && let Some(list) = crowd::list(bystanders.reached_by(hazard)) {
                reasons.push(reason(&hook.name, hazard, &list));
                objected.push(&hazard.harm);
            }
        }
    }
    Ok(reasons)
}

/// Those whom the commands of one agent could harm in one checkout.
struct Bystanders<'a> {
    agent: &'a str,
    root: &'a Path,
    stakes: Stakes,
    git: Glance<'a>,
}

impl Bystanders<'_> {
    /// Those whom a command would harm, each with the files or commits in question.
    fn reached_by(&self, hazard: &Hazard) -> Vec<Party> {
        let (others, busy) = (self.changes(Self::is_another), self.changes(Self::is_busy));
        match &hazard.harm {
            Harm::Wipes => {
                let outside = self.stakes.outside.iter().map(|path| (PERSON, path.as_path()));
                parties(self.named_by(hazard, others.into_iter().chain(outside).collect()))
            }
            Harm::Sweeps => parties(self.named_by(hazard, busy)),
            Harm::TakesStaged if !busy.is_empty() => {
                let staged = self.git.staged();
                parties(busy.into_iter().filter(|(_, path)| staged.as_ref().is_none_or(|all| all.contains(*path))))
            }
            Harm::RunsHook if !busy.is_empty() && self.git.hook_may_stash() != Some(false) => {
                parties(self.named_by(hazard, busy))
            }
            Harm::TakesStaged | Harm::RunsHook => Vec::new(),
            Harm::Updates => parties(others),
            Harm::Switches(Some(to)) if self.git.is_current(to) => Vec::new(),
            Harm::Switches(_) if busy.is_empty() => self.committers_at_work(),
            Harm::Switches(_) => parties(busy),
            Harm::UsesOwnIndex => self.committers_at_work(),
            Harm::Rewrites(range) => self.commits_in(range),
        }
    }

    /// A conversation's work is its own, once the sub-agent that made it has returned.
    fn is_another(&self, other: &Stake) -> bool {
        other.name != self.agent && (other.is_running || !is_within(&other.name, self.agent))
    }

    /// A conversation may well have one of its agents commit for all, or commit what an earlier one left.
    fn is_busy(&self, other: &Stake) -> bool {
        if conversation_of(&other.name) == conversation_of(self.agent) {
            other.is_running && !is_within(self.agent, &other.name)
        } else {
            other.active
        }
    }

    /// The agents that count, with each file of this checkout in which they have work.
    fn changes(&self, counts: fn(&Self, &Stake) -> bool) -> Vec<(&str, &Path)> {
        let stakes = self.stakes.agents.iter().filter(|stake| counts(self, stake));
        let all = stakes.flat_map(|stake| stake.paths.iter().map(|path| (stake.name.as_str(), path.as_path())));
        all.filter(|(_, path)| !is_nested(self.root, path)).collect()
    }

    fn named_by<'c>(&self, hazard: &Hazard, mut changes: Vec<(&'c str, &'c Path)>) -> Vec<(&'c str, &'c Path)> {
        changes.retain(|(_, path)| hazard.names(path) && !is_nested(self.root, path));
        let paths: Vec<&Path> = changes.iter().map(|(_, path)| *path).collect();
        let needs_others = hazard.acts_on(Tracking::Untracked) != hazard.acts_on(Tracking::Ignored);
        if !paths.is_empty()
            && let Some(tracking) = self.git.tracking(&paths, needs_others)
        {
            let reached = changes.into_iter().zip(tracking).filter(|(_, tracking)| hazard.acts_on(*tracking));
            return reached.map(|(change, _)| change).collect();
        }
        changes
    }

    /// The commits that other agents have made here, each with its agent.
    fn others_commits(&self) -> BTreeMap<String, String> {
        let all = GitFolders::of(self.root).map(|folders| Agents::by_id(&folders.own)).unwrap_or_default();
        let is_running = |name: &str| self.stakes.agents.iter().any(|stake| stake.name == name && stake.is_running);
        all.into_iter().filter(|(_, by)| by != self.agent && (is_running(by) || !is_within(by, self.agent))).collect()
    }

    fn committers_at_work(&self) -> Vec<Party> {
        let commits = self.others_commits();
        let busy = self.stakes.agents.iter().filter(|stake| self.is_busy(stake));
        let committers = busy.filter(|stake| commits.values().any(|by| *by == stake.name));
        committers.map(|stake| (stake.name.clone(), vec!["at work, and has made commits".to_owned()])).collect()
    }

    fn commits_in(&self, range: &str) -> Vec<Party> {
        let theirs = self.others_commits();
        if theirs.is_empty() {
            return Vec::new();
        }
        let unknown = || theirs.keys().map(|id| (id.clone(), String::new())).collect();
        let mut parties = BTreeMap::<String, Vec<String>>::new();
        for (id, subject) in self.git.commits(range).unwrap_or_else(unknown) {
            if let Some(by) = theirs.get(&id) {
                parties.entry(by.clone()).or_default().push(plain(format!("{id:.8} {subject:.60}")));
            }
        }
        parties.into_iter().collect()
    }
}

fn parties<'a>(changes: impl IntoIterator<Item = (&'a str, &'a Path)>) -> Vec<Party> {
    let changes: Vec<_> = changes.into_iter().collect();
    let party =
        |own: &[(&str, &Path)]| (own[0].0.to_owned(), own.iter().map(|(_, path)| plain(path.display())).collect());
    changes.chunk_by(|one, next| one.0 == next.0).map(party).collect()
}

fn reason(agent: &str, Hazard { harm, verb, .. }: &Hazard, list: &str) -> String {
    let (program, agent) = (crowd::program(), shell_word(agent));
    let commit = format!("{program} commit --agent {agent}");
    let commit_own = format!("To commit only your own work, with no need to add it: `{commit} -m MESSAGE`.");
    let revert = format!("To take back only your own work: `{program} revert {agent}`, with paths if not all of it.");
    let pull = format!("To update the branch and carry everyone's work along: `{program} pull [REMOTE BRANCH]`.");
    let (effect, advice) = match (harm, verb.as_str()) {
        (Harm::Wipes, "stash") => (
            "take away the uncommitted changes of others",
            format!(
                "To run a command on HEAD with only your own work: `{program} run --agent {agent} -- COMMAND`. {revert}"
            ),
        ),
        (Harm::Wipes, _) => ("wipe the uncommitted changes of others", revert),
        (Harm::Sweeps, _) => ("take in the unfinished work of other agents", commit_own),
        (Harm::TakesStaged, _) => ("take in what other agents have staged", commit_own),
        (Harm::UsesOwnIndex, _) => ("take back what other agents have committed since its index was made", commit_own),
        (Harm::RunsHook, _) => ("run a pre-commit hook that may stash the work of other agents", commit_own),
        (Harm::Updates, "pull" | "merge" | "rebase") => ("put the uncommitted work of other agents at risk", pull),
        (Harm::Updates, _) => (
            "put the uncommitted work of other agents at risk",
            format!(
                "To make a commit's change as your own: `git show COMMIT | git apply [-R]`, then `{commit} -m MESSAGE`."
            ),
        ),
        (Harm::Switches(_), _) => (
            "change the branch under other agents",
            format!(
                "To put your work on a branch without leaving this one: `{commit} --branch NAME -m MESSAGE`. \
                 To look at another branch: `git worktree add`."
            ),
        ),
        (Harm::Rewrites(_), "pull") => ("rewrite the commits of other agents", pull),
        (Harm::Rewrites(_), _) => (
            "rewrite or drop the commits of other agents",
            format!("To change your own latest commit, even under theirs: `{commit} --amend [-m MESSAGE]`."),
        ),
    };
    format!("`git {verb}` would {effect}:\n{list}\n{advice}")
}
