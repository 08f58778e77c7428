//! Commits the selected work, and nothing else.
//!
//! Everything up to the last step only adds objects to the repository. That step moves a reference, and only from
//! where it was when the work was exported; otherwise the commit is built again.

use std::fs::{self, File, TryLockError};
use std::thread;

use anyhow::{Context, Result, bail};
use readledger_client::{Client, FilePath};
use serde::Serialize;

use super::branch::Branch;
use super::hooks::Hooks;
pub use super::hooks::Verify;
use super::publish::{self, Published};
use super::repository::Repository;
use super::snapshot::{self, Ignored, Omitted, Selection, Snapshot};
use super::tree::{self, FileStat};

/// How often a commit is built before it gives up on a HEAD that others keep moving.
const ATTEMPTS: usize = 10;

pub struct Request {
    pub selection: Selection,
    /// Without one, it is a dry run.
    pub message: Option<String>,
    /// Commit there, and leave HEAD alone.
    pub branch: Option<String>,
    pub verify: Verify,
}

/// A commit that was made, or would be.
#[derive(Serialize)]
pub struct Committed {
    /// A dry run has none.
    pub commit: Option<String>,
    pub parents: Vec<String>,
    /// A detached HEAD has none.
    pub branch: Option<String>,
    pub subject: Option<String>,
    pub files: Vec<FileStat>,
    /// The files in which the pre-commit hook staged changes. The commit has them, and the checkout does not.
    pub changed_by_hook: Vec<FilePath>,
    pub left_out: Omitted,
}

pub fn commit(repo: &Repository, client: &Client, request: &Request) -> Result<Committed> {
    let mut hooks = None;
    let mut turn = None;
    if request.message.is_some() {
        turn = Some(wait_for_turn(repo)?);
        hooks = Hooks::find(repo, client.places(), &request.selection.agent, request.verify)?;
    }
    for _ in 0..ATTEMPTS {
        if request.branch.is_none() {
            repo.require_settled()?;
        }
        let committed = thread::scope(|scope| -> Result<_> {
            let changed = scope.spawn(|| snapshot::changed_files(repo, &repo.top, &[]));
            let snapshot = Snapshot::take(repo, client, &request.selection, Ignored::LeftOut)?;
            let Some(mut committed) = attempt(repo, request, &snapshot, hooks.as_mut(), turn.as_ref())? else {
                return Ok(None);
            };
            // The commit is made, and a failure to list the rest must not say otherwise.
            committed.left_out = snapshot.omitted_among(changed.join().ok().and_then(Result::ok).unwrap_or_default());
            Ok(Some(committed))
        })?;
        if let Some(committed) = committed {
            drop(turn);
            if let Some(hooks) = &hooks {
                let is_followed = request.branch.is_none() && committed.branch.is_some();
                if is_followed || hooks.copy.detach(committed.commit.as_deref()).is_ok() {
                    hooks.after();
                }
            }
            return Ok(committed);
        }
    }
    bail!("others committed first {ATTEMPTS} times in a row, so nothing was committed; try again")
}

/// Agents take turns, or each one's commit would have all the others run their hooks again.
fn wait_for_turn(repo: &Repository) -> Result<File> {
    let folder = publish::own_folder(repo);
    let turn = fs::create_dir_all(&folder).and_then(|()| File::create(folder.join("turn")));
    let turn = turn.with_context(|| format!("cannot write to {}", repo.git_dir.display()))?;
    match turn.try_lock() {
        Ok(()) => {}
        Err(TryLockError::WouldBlock) => {
            eprintln!("Waiting for another agent's commit to finish.");
            turn.lock()?;
        }
        Err(TryLockError::Error(error)) => return Err(error).context("cannot lock the repository"),
    }
    publish::recover(repo)?;
    Ok(turn)
}

/// Nothing if the reference has moved meanwhile.
fn attempt(
    repo: &Repository,
    request: &Request,
    snapshot: &Snapshot,
    hooks: Option<&mut Hooks>,
    turn: Option<&File>,
) -> Result<Option<Committed>> {
    let (selection, head) = (&request.selection, snapshot.head.as_deref());
    let other = request.branch.as_ref().map(|name| Branch::look_up(repo, name, selection, head)).transpose()?;
    let (parents, mut tree, current) = match &other {
        Some(branch) => {
            let (parents, tree) = branch.next(repo, selection, snapshot)?;
            (parents, tree, None)
        }
        None => (snapshot.head.iter().cloned().collect(), snapshot.tree.clone(), repo.branch()?),
    };
    let parent = parents.first().cloned();
    let short_name = |branch: &String| branch.strip_prefix("refs/heads/").unwrap_or(branch).to_owned();
    let mut committed = Committed {
        commit: None,
        parents,
        branch: request.branch.clone().or(current.as_ref().map(short_name)),
        subject: None,
        files: tree::stats(repo, parent.as_deref(), &tree)?,
        changed_by_hook: Vec::new(),
        left_out: Omitted::default(),
    };
    if committed.files.is_empty() {
        bail!("nothing to commit: {}", why_nothing(request, snapshot));
    }
    let Some((message, turn)) = request.message.as_ref().zip(turn) else { return Ok(Some(committed)) };

    let mut message = tidy(repo, message.as_bytes())?;
    if let Some(hooks) = hooks {
        match &current {
            Some(branch) => hooks.copy.follow(branch)?,
            None => hooks.copy.detach(parent.as_deref())?,
        }
        let (hooked_tree, hooked_message) = match hooks.before(&tree, &message) {
            // The hook may have judged the difference from somebody's new commit.
            Err(_) if current.is_some() && repo.resolve("HEAD")?.as_deref() != head => return Ok(None),
            outcome => outcome?,
        };
        if hooked_tree != tree {
            let changed = tree::stats(repo, Some(&tree), &hooked_tree)?;
            committed.changed_by_hook = changed.into_iter().map(|file| file.path).collect();
            committed.files = tree::stats(repo, parent.as_deref(), &hooked_tree)?;
            if committed.files.is_empty() {
                bail!("nothing to commit: the pre-commit hook took all of the changes back");
            }
            tree = hooked_tree;
        }
        message = tidy(repo, &hooked_message)?;
    }

    let subject = String::from_utf8_lossy(&message).lines().next().unwrap_or_default().to_owned();
    let mut record = repo.git("commit-tree").args(committed.parents.iter().flat_map(|parent| ["-p", parent]));
    if repo.switch("commit.gpgsign")? == Some(true) {
        record = record.arg("--gpg-sign");
    }
    let commit = record.arg(&tree).input(message).line()?;
    let has_landed = match &other {
        Some(branch) => branch.advance(repo, selection, &commit)?,
        None => publish::apart(repo, turn, head, &commit, &subject)? == Published::Done,
    };
    Ok(has_landed.then_some(Committed { commit: Some(commit), subject: Some(subject), ..committed }))
}

fn why_nothing(request: &Request, snapshot: &Snapshot) -> String {
    let (Selection { agent, paths, .. }, omitted) = (&request.selection, &snapshot.omitted);
    if let Some(branch) = request.branch.as_ref().filter(|_| !snapshot.changes.is_empty()) {
        format!("{branch} holds this work already")
    } else if let Some(lost) =
        omitted.changes.iter().find(|change| change.overwritten && request.selection.has(&change.by))
    {
        format!("the work of {agent} in {} is overwritten; `readledger reapply` brings it back", lost.path)
    } else if let Some(path) = omitted.ignored.first() {
        format!("git ignores {path}; `git add --force --intent-to-add` it to commit it all the same")
    } else if let Some(path) = omitted.nested.first() {
        format!("{path} belongs to a repository inside this one; commit it there, with --root")
    } else {
        let place = if paths.is_empty() { "" } else { " in those paths" };
        let remarks: String = omitted.remarks.iter().flat_map(|remark| [" ", remark]).collect();
        format!("{agent} has no work{place} that HEAD lacks.{remarks}")
    }
}

/// The message as `git commit` would record it.
fn tidy(repo: &Repository, message: &[u8]) -> Result<Vec<u8>> {
    let message = match repo.settings("commit.cleanup")?.last() {
        Some(&"verbatim") => message.to_vec(),
        Some(&"strip") => repo.git("stripspace").arg("--strip-comments").input(message).run()?,
        _ if !message.contains(&b'\n') => [message.trim_ascii_end(), b"\n"].concat(),
        _ => repo.git("stripspace").input(message).run()?,
    };
    if message.trim_ascii().is_empty() {
        bail!("the commit message is empty, so nothing was committed");
    }
    Ok(message)
}
