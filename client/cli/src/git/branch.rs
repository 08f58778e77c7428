//! Commits to a branch other than the current one, and leaves HEAD and the work as they are.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Result, bail};
use readledger_client::notice::is_within;
use readledger_git::Runner;

use super::history::Commit;
use super::merge;
use super::repository::Repository;
use super::selection::Selection;
use super::sent::Sent;
use super::snapshot::Snapshot;
use super::tips::{Start, holds, newest, upstream};
use super::tree;

pub struct Branch {
    pub name: String,
    pub reference: String,
    /// Where the reference is, if it exists.
    tip: Option<String>,
    pub start: Start,
    /// Neither this repository nor a remote has it.
    is_new: bool,
    /// What it was first started from.
    pub base: String,
    /// The records that the next one replaces.
    earlier: Vec<Sent>,
    /// `start` is a merge that was made for the next commit.
    has_merged_base: bool,
}

/// The next commit of a branch.
pub struct Next {
    pub tree: String,
    /// The trees for its [record](Sent).
    head: String,
    work: String,
}

impl Branch {
    /// Refuses a branch that this work cannot go on.
    pub fn look_up(repo: &Repository, name: &str, base: Option<&str>, head: Option<&str>) -> Result<Self> {
        let (reference, current) = (format!("refs/heads/{name}"), repo.branch()?);
        if name.starts_with('-') || name == "HEAD" || repo.git("check-ref-format").arg(&reference).ask()?.is_none() {
            bail!("{name:?} is not a valid name for a branch");
        }
        if current.as_ref() == Some(&reference) {
            bail!("{name} is the current branch; leave out --branch to commit to it");
        }
        let tip = repo.resolve(&reference)?;
        let worktree = repo.git("for-each-ref").args(["--format=%(worktreepath)", &reference]).line()?;
        if tip.is_some() && !worktree.is_empty() {
            bail!("{name} is checked out in {worktree}; name another branch");
        }
        let given = match base {
            Some(base) => match repo.resolve(&format!("{base}^{{commit}}"))? {
                Some(commit) => Some((commit, base)),
                None => bail!("--base {base} names no commit; if it is a remote's branch, `git fetch` it first"),
            },
            None => None,
        };

        let mut earlier = Sent::all(&repo.top)?;
        earlier.retain(|sent| sent.branch == name);
        let known = earlier.first().map(|sent| sent.base.clone());
        let newest = newest(repo, name, tip.as_deref())?;
        let is_new = newest.is_none();
        let (start, base) = match (newest, given) {
            (Some(Start { commit: Some(tip), .. }), Some((commit, base)))
                if known.as_deref() != Some(base) && !repo.is_ancestor(&commit, &tip)? =>
            {
                bail!("{name} exists, and does not start at {base}; leave out --base, or name a new branch")
            }
            (Some(start), _) => (start, known.or(base.map(str::to_owned)).unwrap_or_else(|| name.to_owned())),
            (None, Some((commit, base))) => (Start { commit: Some(commit), name: base.to_owned() }, base.to_owned()),
            (None, None) => {
                let upstream = current.map(|current| upstream(repo, &current)).transpose()?.flatten();
                let start = upstream.unwrap_or_else(|| Start { commit: head.map(str::to_owned), name: "HEAD".into() });
                (start.clone(), start.name)
            }
        };
        Ok(Self { name: name.to_owned(), reference, tip, start, is_new, base, earlier, has_merged_base: false })
    }

    /// The branch, with what the selected agents have changed since they last sent there.
    pub fn next(&mut self, repo: &Repository, selection: &Selection, snapshot: &Snapshot) -> Result<Next> {
        let (head, name) = (tree::of(repo, snapshot.head.as_deref())?, self.name.clone());

        let is_related =
            |agent: &String| selection.has_agent(agent) || selection.agents().any(|own| is_within(own, agent));
        self.earlier.retain(|sent| sent.agents.iter().any(is_related));
        let mut sent_before = head.clone();
        for sent in &self.earlier {
            match &self.start.commit {
                Some(tip) if !self.is_new && holds(repo, tip, &sent.commit)? => {}
                _ => continue,
            }
            if let Some(other) = sent.agents.iter().find(|agent| !selection.has_agent(agent)) {
                bail!("{name} got the work of {other} along with this, and would lose it; add --with {other}");
            }
            sent_before = sent.lay_over(repo, &sent_before)?;
        }

        let mut work = snapshot.tree.clone();
        if sent_before != head {
            let others = tree::differences(repo, &head, &sent_before)?.into_iter();
            let others = others.filter(|file| !is_sent_again(repo, selection, snapshot, &file.path));
            work = tree::with(repo, &work, &others.map(|file| (file.path, file.new)).collect::<BTreeMap<_, _>>())?;
        }
        let onto = |start: &Start| merge::trees(repo, &sent_before, &tree::of(repo, start.commit.as_deref())?, &work);
        let mut merged = onto(&self.start)?;
        if !merged.1.is_empty()
            && let Some(start) = self.brought_up_to_date(repo, snapshot)?
        {
            merged = onto(&start)?;
            (self.start.commit, self.has_merged_base) = (start.commit, true);
        }
        match merged {
            (tree, conflicts) if conflicts.is_empty() => Ok(Next { tree, head, work }),
            (_, conflicts) if self.is_new => bail!(
                "the work in {conflicts} does not fit on {}, so nothing was committed. If it rests on a commit that is \
                 not pushed, start from that with --base HEAD; if {0} has moved on, run `readledger pull` first",
                self.start.name
            ),
            (_, conflicts) => bail!(
                "{name} has other changes at the same place in {conflicts}, so nothing was committed. \
                 `git diff HEAD...{}` shows them; make the lines the same as there or leave them as they were sent, \
                 or name a new branch",
                self.start.name
            ),
        }
    }

    /// A merge of what the checkout has pulled of the branch's base since, which the work may rest on.
    ///
    /// Where the two conflict the base wins, and the work then brings its own solution. That must drop nothing of a
    /// reviewer's, so those files must be as they were sent.
    fn brought_up_to_date(&self, repo: &Repository, snapshot: &Snapshot) -> Result<Option<Start>> {
        let (Some(tip), Some(head), Some(sent)) = (&self.start.commit, &snapshot.head, self.earlier.first()) else {
            return Ok(None);
        };
        let Some(base) = repo.resolve(&self.base)?.filter(|_| !self.is_new) else { return Ok(None) };
        let Some(pulled) = repo.git("merge-base").args([head, &base]).answer()? else { return Ok(None) };
        if repo.is_ancestor(&pulled, tip)? || !holds(repo, tip, &sent.commit)? {
            return Ok(None);
        }
        let (tree, conflicts) = merge::commits(repo, &pulled, tip)?;
        let reviewed = tree::differences(repo, &sent.commit, tip)?;
        let is_solved =
            |path: &Path| snapshot.changes.contains_key(path) && !reviewed.iter().any(|file| file.path == path);
        if !conflicts.0.iter().all(|conflict| is_solved(conflict.path.as_path())) {
            return Ok(None);
        }
        let message = format!("Merge {} into {}\n", self.base, self.name).into_bytes();
        let merge = Commit::new(vec![tip.clone(), pulled], tree, message).write(repo)?;
        Ok(Some(Start { commit: Some(merge.id), ..self.start.clone() }))
    }

    /// Says that its base was merged into it, or that a new one lacks commits of HEAD's, which the work may need.
    pub fn remark(&self, repo: &Repository, head: Option<&str>) -> Result<Option<String>> {
        if self.has_merged_base {
            return Ok(Some(format!(
                "The work rests on newer commits of {}, so those are merged in first.",
                self.base
            )));
        }
        let Some((start, head)) = self.start.commit.as_ref().zip(head).filter(|_| self.is_new) else { return Ok(None) };
        let lacking = repo.git("rev-list").args(["--count", &format!("{start}..{head}"), "--"]).line()?;
        Ok((lacking != "0").then(|| {
            format!("{} lacks {lacking} of HEAD's commits; --base HEAD starts a branch with them.", self.name)
        }))
    }

    /// Puts the reference at the start, so that hooks can run on the branch. It says whether it made the branch.
    pub fn move_to_start(&mut self, repo: &Repository) -> Result<bool> {
        let Some(start) = self.start.commit.clone().filter(|start| self.tip.as_ref() != Some(start)) else {
            return Ok(false);
        };
        let reason = format!("branch: from {}", self.start.name);
        let arguments = ["--create-reflog", "-m", &reason, &self.reference, &start, self.tip.as_deref().unwrap_or("")];
        repo.git("update-ref").args(arguments).uninterrupted().run()?;
        Ok(self.tip.replace(start).is_none())
    }

    /// Takes back a branch that was made for a commit that failed.
    pub fn discard(&self, repo: &Repository) {
        let _ = repo.git("update-ref").args(["-d", &self.reference]).args(&self.tip).run();
    }

    /// Moves it to a commit that holds `next` as the hooks left it, unless it has moved since it was looked up.
    pub fn advance(&self, repo: &Repository, selection: &Selection, next: &Next, commit: &Commit) -> Result<bool> {
        let mut agents: Vec<_> = selection.agents().cloned().collect();
        agents.sort();
        agents.dedup();
        let (work, _) = merge::trees(repo, &next.tree, &next.work, &commit.tree)?;
        let (branch, base, head) = (self.name.clone(), self.base.clone(), next.head.clone());
        let sent = Sent { branch, agents, commit: commit.id.clone(), base, head, work };

        let record = sent.reference(&repo.top);
        let none = "0".repeat(commit.id.len());
        let mut orders =
            format!("start\nupdate {} {} {}\n", self.reference, commit.id, self.tip.as_ref().unwrap_or(&none));
        orders += &format!("update {record} {}\n", sent.write(repo)?);
        for old in self.earlier.iter().filter(|old| old.agents.iter().all(|name| selection.has_agent(name))) {
            let replaced = old.reference(&repo.top);
            if replaced != record {
                orders += &format!("delete {replaced}\n");
            }
        }
        let reason = format!("commit: {}", commit.subject());
        match repo.git("update-ref").args(["-m", &reason, "--stdin"]).input(orders + "commit\n").uninterrupted().run() {
            Ok(_) => Ok(true),
            Err(_) if repo.resolve(&self.reference)? != self.tip => Ok(false),
            Err(error) => Err(error.into()),
        }
    }
}

/// Whether a file that was sent before is now to be as the work has it. It stays if it is not among the paths, or if
/// the work has gone from it by no doing of the agent's, as in a stash or a wipe.
fn is_sent_again(repo: &Repository, selection: &Selection, snapshot: &Snapshot, path: &Path) -> bool {
    let covers = |named| repo.top.join(path).starts_with(selection.root.join(named));
    let is_named = selection.paths.is_empty() || selection.paths.iter().any(covers);
    let mut losses = snapshot.omitted.changes.iter().filter(|change| change.overwritten && selection.has(&change.by));
    let is_gone = snapshot.changes.is_empty() || losses.any(|loss| loss.path.as_path() == path);
    snapshot.changes.contains_key(path) || (is_named && !is_gone)
}
