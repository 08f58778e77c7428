//! The work that was sent to a branch which the upstream has since merged or squashed.

use anyhow::Result;
use readledger_git::Runner;

use super::repository::Repository;
use super::sent::Sent;
use super::{merge, tips, tree};

/// How many of the remote's commits are tried as the squash of a branch.
const MAX_SQUASHES: &str = "--max-count=32";

/// The records of the work whose branch the upstream has merged or squashed, and HEAD's tree with that work in it.
pub fn merged_work(repo: &Repository, head: &str, upstream: &str) -> Result<(Vec<Sent>, Option<String>)> {
    let (mut done, mut merged) = (Vec::new(), None);
    for sent in Sent::all(&repo.top)? {
        let remote = tips::at_remote(repo, &sent.branch)?.map(|(_, commit)| commit);
        let Some(own) = repo.resolve(&format!("{}^{{commit}}", sent.commit))? else { continue };
        let remote = remote.filter(|remote| *remote != own && tips::holds(repo, remote, &own).unwrap_or(false));
        for tip in remote.iter().chain([&own]) {
            if has_taken(repo, head, upstream, tip)? {
                let under = merged.take().map_or_else(|| tree::of(repo, Some(head)), Ok)?;
                merged = Some(sent.lay_over(repo, &under)?);
                done.push(sent);
                break;
            }
        }
    }
    Ok((done, merged))
}

/// Whether the upstream has a branch's commits, or has had all of their changes at some point since `head`.
fn has_taken(repo: &Repository, head: &str, upstream: &str, tip: &str) -> Result<bool> {
    let Some(fork) = repo.git("merge-base").args([upstream, tip]).answer()? else { return Ok(false) };
    if fork == tip {
        return Ok(true);
    }
    let files = tree::differences(repo, &fork, tip)?;
    let paths = files.iter().take(readledger_git::PATHS_AT_ONCE).map(|file| &file.path);
    let range = ["--first-parent", MAX_SQUASHES, upstream, "--not", head, &fork, "--"];
    for candidate in repo.git("rev-list").args(range).args(paths).line()?.lines() {
        let (tree, conflicts) = merge::commits(repo, candidate, tip)?;
        if conflicts.is_empty() && tree == tree::of(repo, Some(candidate))? {
            return Ok(true);
        }
    }
    Ok(false)
}
