//! Telling an agent, once, that HEAD has moved.

use std::path::PathBuf;

use readledger_proto::notice::{Commit, Notice};
use readledger_wording::size;

use super::call::AgentCall;
use crate::state::{File, KnownHead};
use crate::tracker::Need;

/// The most files that a notice names.
const MAX_NAMED: usize = 8;
/// The most characters of a subject or an author that it repeats.
const MAX_CHARS: usize = 80;

impl AgentCall<'_> {
    /// Where HEAD is as the agent first comes to a workspace is no news to it.
    pub(super) fn note_head(&self) {
        let root = &self.guard.workspace.root;
        let checkout = self.daemon.checkout(root);
        let commit = checkout.as_ref().and_then(|checkout| checkout.head().ok()?.commit);
        self.agent.heads.lock().insert(root.clone(), KnownHead { checkout, commit, earlier: None });
    }

    /// A switch of branch has a notice of its own, and gets this one too only if work was committed on the way.
    pub(super) fn commit_notice(&mut self) -> Option<Notice> {
        // An agent that only reads hears of it with other news, which spares its calls a look at HEAD.
        if !self.is_sweep && self.notices.is_empty() && self.agent.writes.lock().0.is_empty() {
            return None;
        }
        let root = self.guard.workspace.root.clone();
        let known = self.agent.heads.lock().get(&root).cloned()?;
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
        let now = KnownHead { checkout: Some(checkout.clone()), commit: Some(commit.clone()), earlier };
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
