//! Asking git where HEAD is, how it got there, and what its commits hold.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use readledger_engine::{Encoding, Text, Version};

use super::daemon::Daemon;
use crate::git::{CommitId, Committed, GitError, Head, HeadMove, MoveKind, Summary};
use crate::state::{Answers, Checkout, Stop};

/// How many of the commits that HEAD went through unseen are looked at.
const MAX_STOPS: usize = 64;

impl Checkout {
    /// Where HEAD is. This runs no program while it stays there.
    pub fn head(&self) -> Result<Head, GitError> {
        let (stamp, mut answers) = (self.repository.stamp(), self.answers.lock());
        if answers.stamp != Some(stamp) {
            let head = self.repository.head(None)?.0;
            if head != answers.head {
                *answers = Answers { head, ..Answers::default() };
            }
            answers.stamp = Some(stamp);
        }
        Ok(answers.head.clone())
    }

    pub fn summary(&self, commit: &CommitId) -> Result<Summary, GitError> {
        let mut answers = self.answers.lock();
        if answers.head.commit.as_ref() != Some(commit) {
            return self.repository.summary(commit);
        }
        let summary = answers.summary.take().map_or_else(|| self.repository.summary(commit), Ok)?;
        Ok(answers.summary.insert(summary).clone())
    }

    /// Where HEAD is, and the commits made since it was at `from` that may have taken work, ending with its own.
    pub(super) fn route(&self, from: &Head) -> Result<(Head, Arc<[Stop]>), GitError> {
        if self.head()? == *from {
            return Ok((from.clone(), Arc::new([])));
        }
        let mut answers = self.answers.lock();
        if let Some((_, stops)) = answers.routes.iter().find(|(start, _)| start == from) {
            return Ok((answers.head.clone(), stops.clone()));
        }
        let (head, moves) = self.repository.head(Some(from))?;
        let stops = self.stops(from, moves, &head);
        if head == answers.head {
            answers.routes.push((from.clone(), stops.clone()));
        }
        Ok((head, stops))
    }

    /// The same up to a place that HEAD may have left again.
    pub fn route_between(&self, from: &Head, to: &Head) -> Result<Arc<[Stop]>, GitError> {
        let mut moves = self.repository.head(Some(from))?.1;
        moves.truncate(to.entries.saturating_sub(from.entries) as usize);
        Ok(self.stops(from, moves, to))
    }

    fn stops(&self, from: &Head, moves: Vec<HeadMove>, to: &Head) -> Arc<[Stop]> {
        let made = moves.into_iter().filter(|step| step.kind == MoveKind::Commit).map(|step| Some(step.to));
        let mut commits: Vec<Option<CommitId>> = [from.commit.clone()].into_iter().chain(made).collect();
        commits.push(to.commit.clone());
        commits.dedup();
        commits.drain(1..commits.len().saturating_sub(MAX_STOPS).max(1));
        let stops = commits.windows(2).map(|two| {
            // An old commit may have been pruned, and then every file is looked at.
            let changed = two[1].as_ref().and_then(|to| self.repository.changed_paths(two[0].as_ref(), to).ok());
            Stop { commit: two[1].clone(), changed: changed.map(|paths| paths.into_iter().collect()) }
        });
        stops.collect()
    }
}

impl Daemon {
    /// The innermost checkout that holds a path.
    pub fn checkout(&self, path: &Path) -> Option<Arc<Checkout>> {
        Some(self.checkouts.of(self.git.repository(path)?))
    }

    /// Fetches the versions that a commit has of several files with one run of git, for [`Daemon::committed`].
    pub(super) fn fetch_committed(
        &self,
        checkout: &Checkout,
        commit: &CommitId,
        files: &[(PathBuf, Encoding)],
    ) -> Result<(), GitError> {
        let mut answers = checkout.answers.lock();
        let key = |path: &PathBuf| (commit.0.clone(), path.clone());
        let missing: Vec<_> = files.iter().filter(|(path, _)| !answers.texts.contains_key(&key(path))).collect();
        if missing.is_empty() {
            return Ok(());
        }
        let paths: Vec<&Path> = missing.iter().map(|(path, _)| checkout.relative(path)).collect();
        let found = checkout.repository.files(commit, &paths, self.config.max_file_bytes)?;
        for ((path, encoding), committed) in missing.into_iter().zip(found) {
            answers.texts.insert(key(path), self.text_of(committed, *encoding));
        }
        Ok(())
    }

    /// A file as a checkout of a commit would have it.
    pub fn committed(
        &self,
        checkout: &Checkout,
        commit: Option<&CommitId>,
        path: &Path,
        encoding: Encoding,
    ) -> Result<Arc<Text>, GitError> {
        let Some(commit) = commit else { return Ok(self.text_of(Committed::Absent, encoding)) };
        if let Some(text) = checkout.answers.lock().texts.remove(&(commit.0.clone(), path.to_owned())) {
            return Ok(text);
        }
        let found = checkout.repository.files(commit, &[checkout.relative(path)], self.config.max_file_bytes)?;
        Ok(self.text_of(found.into_iter().next().unwrap_or(Committed::Absent), encoding))
    }

    fn text_of(&self, committed: Committed, encoding: Encoding) -> Arc<Text> {
        let placeholder = |version| Arc::new(Text::placeholder(version));
        match committed {
            Committed::Absent => placeholder(Version::ABSENT),
            Committed::Link(_) | Committed::TooLarge | Committed::NotAFile => placeholder(Version::OPAQUE),
            Committed::File { bytes, .. } => {
                let version = Version::of(&bytes);
                let text = self.files.version(version, || Text::decode(bytes, version, encoding));
                text.unwrap_or_else(|_| placeholder(Version::OPAQUE))
            }
        }
    }
}
