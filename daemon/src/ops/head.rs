//! Telling an agent, once, that HEAD has moved.

use std::path::PathBuf;

use readledger_proto::notice::{Commit, Notice};
use readledger_wording::size;

use super::call::AgentCall;
use crate::host::Kind;
use crate::state::{File, KnownHead};
use crate::tracker::Need;

/// The most files that a notice names.
const MAX_NAMED: usize = 8;
/// The most characters of a subject or an author that it repeats.
const MAX_CHARS: usize = 80;

impl AgentCall<'_> {
    /// Where HEAD is as the agent first comes to a workspace is no news to it.
    pub(super) fn note_head(&self) {
        let workspace = &self.guard.workspace;
        let is_watched =
            !workspace.is_remote && self.daemon.disk.kind(&workspace.root.join(".git")) == Some(Kind::Folder);
        let (activity, checkout) =
            (is_watched.then(|| workspace.git_activity()), self.daemon.checkout(&workspace.root));
        let commit = checkout.as_ref().and_then(|checkout| checkout.head().ok()?.commit);
        self.agent.heads.lock().insert(workspace.root.clone(), KnownHead { checkout, commit, activity, earlier: None });
    }

    /// What the agent knows of HEAD, unless there is no sign that it has moved.
    fn head_to_check(&self) -> Option<KnownHead> {
        let (workspace, mut heads) = (&self.guard.workspace, self.agent.heads.lock());
        let known = heads.get_mut(&workspace.root)?;
        let is_due = match &mut known.activity {
            Some(activity) => std::mem::replace(activity, workspace.git_activity()) != *activity,
            None => known.checkout.is_some(),
        };
        (is_due || self.is_sweep || !self.notices.is_empty()).then(|| known.clone())
    }

    /// A switch of branch has a notice of its own, and gets this one too only if work was committed on the way.
    pub(super) fn commit_notice(&mut self) -> Option<Notice> {
        let (known, root) = (self.head_to_check()?, self.guard.workspace.root.clone());
        let checkout = known.checkout.clone().or_else(|| self.is_sweep.then(|| self.daemon.checkout(&root))?)?;
        let commit = checkout.head().ok()?.commit?;
        if known.commit.as_ref() == Some(&commit) && self.agent.committed.lock().is_empty() {
            return None;
        }
        for mut file in self.daemon.files_with_work(&root, Need::Commits).iter().filter_map(File::lock) {
            self.daemon.try_to_follow_head(&mut file, Need::Commits);
        }
        let took: Vec<PathBuf> = std::mem::take(&mut *self.agent.committed.lock()).into_iter().collect();
        let took: Vec<_> = took.iter().filter_map(|path| self.guard.admit(path)).take(MAX_NAMED).collect();
        let earlier = Some((self.moment().call, known.commit.clone()));
        let now =
            KnownHead { checkout: Some(checkout.clone()), commit: Some(commit.clone()), earlier, ..known.clone() };
        self.agent.heads.lock().insert(root, now);
        if took.is_empty() && (self.switched_from.is_some() || known.commit.as_ref() == Some(&commit)) {
            return None;
        }
        let summary = checkout.summary(&commit).ok()?;
        let [subject, author] = [summary.subject, summary.author].map(|text| text.chars().take(MAX_CHARS).collect());
        let mut notice = Commit::new(commit.short().to_owned(), subject, author, Vec::new());
        let fits = |path: &_| self.room.take(size::path(path)) || self.notice_room.take(size::path(path));
        notice.took = took.into_iter().map(|target| target.shown).filter(fits).collect();
        Some(Notice::Commit(notice))
    }
}
