//! Telling an agent, once, that HEAD has moved.

use readledger_proto::FilePath;
use readledger_proto::notice::{Commit, Notice};
use readledger_wording::size;

use super::call::AgentCall;
use crate::git::CommitId;
use crate::host::Kind;
use crate::state::{Checkout, File, KnownHead};
use crate::tracker::Need;

/// The most files that a notice names.
const MAX_NAMED: usize = 8;
/// The most commits that are named for holding work, beside the one that HEAD is at.
const MAX_EARLIER: usize = 3;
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

    /// The commits that have taken work of the agent's, and then the one that HEAD is at. A switch of branch has a
    /// notice of its own for that.
    pub(super) fn commit_notices(&mut self) -> Option<Vec<Notice>> {
        let (known, root) = (self.head_to_check()?, self.guard.workspace.root.clone());
        let checkout = known.checkout.clone().or_else(|| self.is_sweep.then(|| self.daemon.checkout(&root))?)?;
        let commit = checkout.head().ok()?.commit?;
        if known.commit.as_ref() == Some(&commit) && self.agent.committed.lock().is_empty() {
            return None;
        }
        for mut file in self.daemon.files_concerning(&self.agent.name, &root).iter().filter_map(File::lock) {
            self.daemon.try_to_follow_head(&mut file, Need::Commits);
        }
        let mut taken = self.take_committed();
        let earlier = Some((self.moment().call, known.commit.clone()));
        let now =
            KnownHead { checkout: Some(checkout.clone()), commit: Some(commit.clone()), earlier, ..known.clone() };
        self.agent.heads.lock().insert(root, now);
        let in_head = taken.iter().position(|(id, _)| *id == commit).map(|n| taken.remove(n));
        let is_news = self.switched_from.is_none() && known.commit.as_ref() != Some(&commit);
        taken.truncate(MAX_EARLIER);
        taken.extend(in_head.or(is_news.then(|| (commit, Vec::new()))));
        Some(taken.into_iter().filter_map(|(id, took)| self.commit_notice(&checkout, &id, took)).collect())
    }

    /// Each commit that holds work of the agent's and is yet to be told of, with the files.
    fn take_committed(&self) -> Vec<(CommitId, Vec<FilePath>)> {
        let mut taken: Vec<(CommitId, Vec<FilePath>)> = Vec::new();
        for (path, commit) in std::mem::take(&mut *self.agent.committed.lock()) {
            let Some(target) = self.guard.admit(&path) else { continue };
            match taken.iter_mut().find(|(id, _)| *id == commit) {
                Some((_, files)) => files.push(target.shown),
                None => taken.push((commit, vec![target.shown])),
            }
        }
        taken
    }

    fn commit_notice(&mut self, checkout: &Checkout, id: &CommitId, took: Vec<FilePath>) -> Option<Notice> {
        let summary = checkout.summary(id).ok()?;
        let [subject, author] = [summary.subject, summary.author].map(|text| text.chars().take(MAX_CHARS).collect());
        let fits = |path: &_| self.room.take(size::path(path)) || self.notice_room.take(size::path(path));
        let took = took.into_iter().take(MAX_NAMED).filter(fits).collect();
        let mut notice = Commit::new(id.short().to_owned(), subject, author, took);
        notice.agent = self.daemon.commits.origin(id).by.map(|name| name.to_string());
        Some(Notice::Commit(notice))
    }
}
