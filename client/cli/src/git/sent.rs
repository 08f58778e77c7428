//! What agents have sent to other branches.
//!
//! Such work stays uncommitted in the checkout, so the next commit there needs to know what it holds already. Each
//! record is a tree under `refs/readledger/sent`, which moves in one step with the branch and keeps its objects.

use std::collections::BTreeSet;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use anyhow::{Context, Result};
use readledger_git::Runner;
use serde::{Deserialize, Serialize};

use super::merge::{self, Conflicts};
use super::repository::{Folder, Repository};
use super::tree::{self, Folders};

#[derive(Clone, Serialize, Deserialize)]
pub struct Sent {
    pub branch: String,
    /// Whose work it was.
    pub agents: Vec<String>,
    /// The commit that took it.
    pub commit: String,
    /// What the branch was started from, by its name at the time.
    pub base: String,
    /// The tree of HEAD at the time.
    pub head: String,
    /// That tree with the work in it.
    pub work: String,
}

/// Worktrees share their references, and each has work of its own.
fn prefix(top: &Path) -> String {
    format!("refs/readledger/sent/{:.12}/", blake3::hash(top.as_os_str().as_bytes()).to_string())
}

impl Sent {
    /// All records of the checkout at `top`.
    pub fn all(top: &Path) -> Result<Vec<Self>> {
        let git = |name| Folder(top).git(name);
        let names = git("for-each-ref").args(["--format=%(refname):about", &prefix(top)]).run()?;
        if names.is_empty() {
            return Ok(Vec::new());
        }
        let texts = git("cat-file").arg("--batch=").input(names).line()?;
        Ok(texts.lines().filter_map(|line| serde_json::from_str(line).ok()).collect())
    }

    /// Those whose branch is still there.
    pub fn open(top: &Path) -> Result<Vec<Self>> {
        let mut all = Self::all(top)?;
        if !all.is_empty() {
            let names = Folder(top).git("for-each-ref").args(["--format=%(refname:strip=2)", "refs/heads"]).line()?;
            all.retain(|sent| names.lines().any(|name| name == sent.branch));
        }
        Ok(all)
    }

    pub fn reference(&self, top: &Path) -> String {
        let name = format!("{}\0{}", self.branch, self.agents.join("\0"));
        format!("{}{:.12}", prefix(top), blake3::hash(name.as_bytes()).to_string())
    }

    /// Stores it, and gives the id for its reference.
    pub fn write(&self, repo: &Repository) -> Result<String> {
        let about = repo.git("hash-object").args(["-w", "--stdin"]).input(serde_json::to_vec(self)?).line()?;
        let Self { head, work, .. } = self;
        let listing = format!("100644 blob {about}\tabout\n040000 tree {head}\thead\n040000 tree {work}\twork\n");
        repo.git("mktree").input(listing).line().context("cannot record what was sent")
    }

    /// Makes the records of the agents that `is_giver` picks another's.
    pub(super) fn hand_over(repo: &Repository, is_giver: impl Fn(&str) -> bool, heir: &str) -> Result<()> {
        for old in Self::all(&repo.top)?.into_iter().filter(|sent| sent.agents.iter().any(|name| is_giver(name))) {
            let others = old.agents.iter().filter(|name| !is_giver(name)).cloned();
            let agents: BTreeSet<String> = others.chain([heir.to_owned()]).collect();
            let new = Self { agents: agents.into_iter().collect(), ..old.clone() };
            let [from, to] = [&old, &new].map(|sent| sent.reference(&repo.top));
            let orders = format!("delete {from}\nupdate {to} {}\n", new.write(repo)?);
            repo.git("update-ref").arg("--stdin").input(orders).run()?;
        }
        Ok(())
    }

    /// A tree with this work in it. In a file where HEAD has since changed the same lines, the work counts as unsent.
    pub fn lay_over(&self, repo: &Repository, tree: &str) -> Result<String> {
        let (merged, Conflicts(conflicts)) = merge::trees(repo, &self.head, tree, &self.work)?;
        if conflicts.is_empty() {
            return Ok(merged);
        }
        let files = Folders::read(repo, Some(tree), conflicts.iter().map(|conflict| conflict.path.as_path()))?;
        let kept = conflicts.iter().map(|conflict| conflict.path.as_path());
        tree::with(repo, &merged, &kept.map(|path| (path.to_owned(), files.file(path).cloned())).collect())
    }
}
