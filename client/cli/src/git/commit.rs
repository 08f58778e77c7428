//! Commits the selected work, and nothing else.
//!
//! Everything up to the last step only adds objects to the repository. That step moves a reference, and only from
//! where it was when the work was exported; otherwise the commit is built again.

use std::path::PathBuf;

use anyhow::{Result, bail};
use readledger_client::{Client, Code, Error, FilePath};
use readledger_git::Runner;
use serde::Serialize;

use super::amend::Amend;
use super::branch::{Branch, Next};
use super::copy;
use super::history::{Agents, Commit, Replayed};
use super::hook_changes::{HookChanges, Hooked};
pub use super::hooks::Verify;
use super::hooks::{Hooks, Verdict};
use super::publish::{BranchTurn, Job, Published};
use super::repository::{Repository, both, require_settled, short_name};
use super::selection::Selection;
use super::snapshot::{self, Omitted, Snapshot};
use super::sparse::Sparse;
use super::tree;
pub use super::tree::FileStat;

/// How often a commit is built before it gives up on a HEAD that others keep moving.
const ATTEMPTS: usize = 10;

pub struct Request {
    pub selection: Selection,
    /// Only an amend or a dry run can do without one.
    pub message: Option<String>,
    /// Commit there, and leave HEAD alone.
    pub branch: Option<String>,
    /// Where that branch starts, if it is new.
    pub base: Option<String>,
    pub amends: bool,
    pub verify: Verify,
}

impl Request {
    fn rewords(&self) -> bool {
        self.amends && self.message.is_some()
    }
}

/// A commit that was made, or would be.
#[derive(Default, Serialize)]
pub struct Committed {
    /// A dry run has none.
    pub commit: Option<String>,
    pub parents: Vec<String>,
    /// A detached HEAD has none.
    pub branch: Option<String>,
    /// With `--branch`, the name of what it went on top of.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub onto: Option<String>,
    /// The commit whose place it takes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub amended: Option<String>,
    /// How many later commits were written again on top of it.
    pub replayed: usize,
    pub subject: Option<String>,
    pub files: Vec<FileStat>,
    #[serde(flatten)]
    pub hook_changes: HookChanges,
    pub left_out: Omitted,
}

pub fn commit(repo: &Repository, client: &Client, request: &Request) -> Result<Committed> {
    let turn = (!repo.is_dry_run).then(|| BranchTurn::take(repo)).transpose()?;
    let mut hooks = None;
    if turn.is_some() {
        copy::tidy(repo, client.places());
        hooks = Hooks::find(repo, client.places(), &request.selection.agent, request.verify, request.amends)?;
    }
    let mut committer = Committer { repo, client, request, turn, hooks, hook_changes: HookChanges::default() };
    for _ in 0..ATTEMPTS {
        let (changed, outcome) = both(|| snapshot::changed_files(repo, &repo.top, &[]), || committer.attempt());
        if let Some((committed, snapshot)) = outcome? {
            // The commit is made, and a failure to list the rest must not say otherwise.
            let left_out = snapshot.omitted_among(changed.unwrap_or_default());
            return Ok(Committed { left_out, hook_changes: committer.hook_changes, ..committed });
        }
    }
    bail!("others committed first {ATTEMPTS} times in a row, so nothing was committed; try again")
}

struct Committer<'a> {
    repo: &'a Repository,
    client: &'a Client,
    request: &'a Request,
    hooks: Option<Hooks>,
    hook_changes: HookChanges,
    /// A dry run has none. It is given up last, once the copy has left the branch.
    turn: Option<BranchTurn<'a>>,
}

/// One attempt, as it stands before the hooks.
struct Draft {
    snapshot: Snapshot,
    /// The branch to commit on, by its full name, unless HEAD is detached.
    reference: Option<String>,
    /// Set if that is not the current one.
    other: Option<(Branch, Next)>,
    amend: Option<Amend>,
    /// The commit that the branch goes on from.
    tip: Option<String>,
    /// Its tree with the work.
    tree: String,
}

impl Committer<'_> {
    /// Nothing if the reference has moved meanwhile.
    fn attempt(&mut self) -> Result<Option<(Committed, Snapshot)>> {
        let (repo, request) = (self.repo, self.request);
        let mut draft = self.draft()?;
        let target = draft.amend.as_ref().map(Amend::target);
        let mut committed = Committed {
            parents: target.map_or_else(|| draft.tip.iter().cloned().collect(), |target| target.parents.clone()),
            branch: draft.reference.as_deref().map(|reference| short_name(reference).to_owned()),
            onto: draft.other.as_ref().map(|(branch, _)| branch.start.name.clone()),
            amended: target.map(|target| target.id.clone()),
            ..Committed::default()
        };
        let is_empty = match draft.other {
            Some(_) => draft.tree == tree::of(repo, draft.tip.as_deref())?,
            None => draft.snapshot.changes.is_empty(),
        };
        if is_empty && !request.rewords() {
            bail!("nothing to commit: {}", why_nothing(request, &draft.snapshot));
        }
        let old_message = target.map(|target| target.message.clone());
        let message = request.message.as_ref().map(|text| tidy(repo, text.as_bytes())).transpose()?;
        let message = message.or(old_message).unwrap_or_default();
        if repo.is_dry_run {
            let folded = draft.amend.as_ref().map(|amend| amend.fold(repo, &draft.tree, message)).transpose()?;
            committed.files = tree::stats(repo, draft.tip.as_deref(), &draft.tree)?;
            committed.replayed = folded.map_or(0, |folded| folded.ids.len() - 1);
            return Ok(Some((committed, draft.snapshot)));
        }

        let has_made_branch = match &mut draft.other {
            Some((branch, _)) if self.hooks.is_some() => branch.move_to_start(repo)?,
            _ => false,
        };
        let landed = self.make(&draft, message, &mut committed);
        if has_made_branch
            && !matches!(landed, Ok(true))
            && let Some(((branch, _), hooks)) = draft.other.as_ref().zip(self.hooks.as_mut())
        {
            hooks.leave_branch();
            branch.discard(repo);
        }
        Ok(landed?.then_some((committed, draft.snapshot)))
    }

    fn draft(&self) -> Result<Draft> {
        let (repo, request, selection) = (self.repo, self.request, &self.request.selection);
        if request.branch.is_none() {
            require_settled(repo, &repo.git_dir)?;
        }
        let (current, snapshot) = both(|| repo.branch(), || self.snapshot());
        let (mut snapshot, mut reference, mut other) = (snapshot?, current?, None);
        // HEAD may have a file there that the agent could not see.
        let sparse = Sparse::read(&repo.git_dir, repo.is_sparse());
        if let Some(path) = snapshot.changes.keys().find(|path| sparse.leaves_out(path)) {
            let path = FilePath::from(path);
            bail!(
                "{path} is outside the sparse checkout, so nothing was committed; `git sparse-checkout add` its folder"
            );
        }
        let (mut tip, mut tree) = (snapshot.head.clone(), snapshot.tree.clone());
        if let Some(name) = &request.branch {
            let mut branch = Branch::look_up(repo, name, request.base.as_deref(), snapshot.head.as_deref())?;
            let next = branch.next(repo, selection, &snapshot)?;
            (reference, tip, tree) = (Some(branch.reference.clone()), branch.start.commit.clone(), next.tree.clone());
            let head = snapshot.head.as_deref().filter(|_| request.base.is_none());
            snapshot.omitted.remarks.extend(branch.remark(repo, head)?);
            other = Some((branch, next));
        }
        let amend = request.amends.then(|| Amend::look_up(repo, &selection.agent, tip.as_deref())).transpose()?;
        match (&amend, &other) {
            (Some(amend), Some((branch, _))) => amend.require_only_on(repo, branch)?,
            (Some(amend), None) => amend.require_unpushed(repo)?,
            (None, _) => {}
        }
        Ok(Draft { snapshot, reference, other, amend, tip, tree })
    }

    fn snapshot(&self) -> Result<Snapshot> {
        let selection = &self.request.selection;
        Snapshot::build(self.repo, selection, self.client.export(selection.export().for_commit(!self.repo.is_dry_run))?)
    }

    /// Runs the hooks, writes the commit and moves the branch. It says no if the branch had moved.
    fn make(&mut self, draft: &Draft, message: Vec<u8>, committed: &mut Committed) -> Result<bool> {
        let repo = self.repo;
        let Some((tree, message)) = self.run_hooks(draft, message)? else { return Ok(false) };
        if tree != draft.tree && !self.request.rewords() && tree == tree::of(repo, draft.tip.as_deref())? {
            bail!("nothing to commit: the pre-commit hook took all of the changes back");
        }
        let commit = Commit::new(committed.parents.clone(), tree.clone(), message);
        committed.subject = Some(commit.subject());
        let (files, landed) = both(|| tree::stats(repo, draft.tip.as_deref(), &tree), || self.land(draft, commit));
        let Some(Replayed { tip, ids }) = landed? else { return Ok(false) };

        // The commit is made, and no failure from here on may say otherwise.
        (committed.files, committed.replayed) = (files.unwrap_or_default(), ids.len().saturating_sub(1));
        let by_hook = self.run_last_hooks(draft, &tip, &ids).unwrap_or_else(|error| {
            eprintln!("readledger: the commit is made, but its post-commit hook is not done: {error:#}");
            None
        });
        let own = ids.into_iter().next().map_or(tip.id, |(_, new)| new);
        committed.commit = by_hook.filter(|_| committed.replayed == 0).or(Some(own));
        Ok(true)
    }

    /// Writes the commit, or folds it into an earlier one, and moves the branch there unless it has moved.
    fn land(&self, draft: &Draft, commit: Commit) -> Result<Option<Replayed>> {
        let (repo, selection, subject) = (self.repo, &self.request.selection, commit.subject());
        let (kind, written) = match &draft.amend {
            Some(amend) => (" (amend)", amend.fold(repo, &commit.tree, commit.message)?),
            None => {
                let tip = commit.write(repo)?;
                Agents::note(repo, &tip.id, &selection.agent)?;
                (if draft.tip.is_some() { "" } else { " (initial)" }, Replayed { tip, ids: Vec::new() })
            }
        };
        let has_landed = match &draft.other {
            Some((branch, next)) => branch.advance(repo, selection, next, &written.tip)?,
            None => self.publish(draft, draft.tip.clone(), &written.tip.id, format!("commit{kind}: {subject:.200}"))?,
        };
        Ok(has_landed.then_some(written))
    }

    fn publish(&self, draft: &Draft, from: Option<String>, to: &str, reason: String) -> Result<bool> {
        let selection = &self.request.selection;
        // Untold, the daemon works out what the commit took, as it does for anybody else's.
        let by = Agents::by_id(&self.repo.git_dir).remove(to);
        let _ = self.client.record_commit(selection.scope(), to, by.as_deref(), Some(&selection.agent));
        let standing = draft.snapshot.omitted.changes.iter().filter(|change| !change.overwritten);
        let still_changed = standing.filter_map(|change| change.path.as_path().to_str()).map(PathBuf::from).collect();
        let job = Job { from, to: to.to_owned(), reason, files: None, still_changed };
        Ok(self.turn.as_ref().map(|turn| turn.publish(&job)).transpose()? == Some(Published::Done))
    }

    /// The tree and the message as the hooks leave them. Nothing if somebody has committed meanwhile.
    fn run_hooks(&mut self, draft: &Draft, message: Vec<u8>) -> Result<Option<(String, Vec<u8>)>> {
        let (repo, client, selection) = (self.repo, self.client, &self.request.selection);
        let Some(hooks) = &mut self.hooks else { return Ok(Some((draft.tree.clone(), message))) };
        hooks.stage(repo, selection, (draft.reference.as_deref(), draft.tip.as_deref()), &draft.tree)?;
        let source = match draft.amend.as_ref().filter(|_| self.request.message.is_none()) {
            Some(amend) => vec!["commit", &amend.target().id],
            None => vec!["message"],
        };
        let verdict = hooks.before(&message, &source)?;
        // They would have judged, and perhaps changed, the difference from that commit.
        if repo.resolve(draft.reference.as_deref().unwrap_or("HEAD"))? != draft.tip {
            return Ok(None);
        }

        let hooked = Hooked { repo, client, selection, copy: &hooks.copy, tree: &draft.tree };
        match verdict {
            Verdict::Failed { hook } => {
                hooked.bring_back(&mut self.hook_changes)?;
                let told: String = self.hook_changes.sentences().iter().flat_map(|it| [" ", it]).collect();
                bail!("the {hook} hook failed, so nothing was committed.{told} Mend what it says, and commit again");
            }
            Verdict::Passed { tree, message } => {
                hooked.check(&tree, &draft.snapshot)?;
                hooked.bring_back(&mut self.hook_changes)?;
                if tree != draft.tree {
                    // The commit holds the work as the hooks have left it, and the daemon goes by the last export.
                    client.export(selection.export().for_commit(true)).map(drop).or_else(unless_held)?;
                }
                Ok(Some((tree, tidy(repo, &message)?)))
            }
        }
    }

    /// If a hook commits again, the index and the files follow, and the new commit is given.
    fn run_last_hooks(
        &mut self,
        draft: &Draft,
        tip: &Commit,
        rewritten: &[(String, String)],
    ) -> Result<Option<String>> {
        let (repo, client, selection) = (self.repo, self.client, &self.request.selection);
        let Some(hooks) = &self.hooks else { return Ok(None) };
        if !hooks.after(&tip.id, rewritten)? {
            return Ok(None);
        }
        let hooked = Hooked { repo, client, selection, copy: &hooks.copy, tree: &tip.tree };
        hooked.bring_back(&mut self.hook_changes)?;
        let (now, staged) = (hooks.copy.git("rev-parse").arg("HEAD").line()?, hooks.copy.git("write-tree").line()?);
        // A commit that a person has made meanwhile is not what the copy has staged.
        if now == tip.id || tree::of(repo, Some(&now))? != staged {
            return Ok(None);
        }
        Agents::note(repo, &now, &selection.agent)?;
        if draft.other.is_none() && repo.branch()? == draft.reference {
            self.publish(draft, Some(tip.id.clone()), &now, "commit: post-commit hook".to_owned())?;
        }
        Ok(Some(now))
    }
}

/// News that came while the hooks ran stops the commit. Any other refusal is about later changes, which it lacks.
fn unless_held(error: Error) -> Result<()> {
    match &error {
        Error::Refused(refusal) if refusal.code == Code::HELD => Err(error.into()),
        _ => Ok(()),
    }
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
        format!("{agent} has no work{place} that HEAD lacks; `readledger adopt PATH` takes outside changes.{remarks}")
    }
}

/// The message as `git commit` would record it.
fn tidy(repo: &Repository, message: &[u8]) -> Result<Vec<u8>> {
    let message = match repo.settings.get("commit.cleanup") {
        Some("verbatim") => message.to_vec(),
        Some("strip") => repo.git("stripspace").arg("--strip-comments").input(message).run()?,
        _ if !message.contains(&b'\n') => [message.trim_ascii_end(), b"\n"].concat(),
        _ => repo.git("stripspace").input(message).run()?,
    };
    if message.trim_ascii().is_empty() {
        bail!("the commit message is empty, so nothing was committed");
    }
    Ok(message)
}
