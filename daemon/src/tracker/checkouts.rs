//! Asking git where HEAD is, how it got there, and what its commits hold. No lock is held while it answers.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use readledger_engine::{Encoding, Text, Version};

use super::daemon::Daemon;
use crate::git::{CommitId, Committed, GitError, Head, HeadMove, HeadStamp, MoveKind, Summary};
use crate::state::{Answers, Checkout, Stop};

/// How many of the commits that HEAD went through unseen are looked at.
const MAX_STOPS: usize = 64;

impl Checkout {
    /// Where HEAD is, unless git would have to be asked.
    pub fn remembered_head(&self) -> Option<Head> {
        self.head_at(self.repository.stamp())
    }

    fn head_at(&self, stamp: HeadStamp) -> Option<Head> {
        Some(self.answers.lock()).filter(|answers| answers.stamp == Some(stamp)).map(|answers| answers.head.clone())
    }

    /// Where HEAD is. This runs no program while it stays there.
    pub fn head(&self) -> Result<Head, GitError> {
        let stamp = self.repository.stamp();
        if let Some(head) = self.head_at(stamp) {
            return Ok(head);
        }
        let head = self.repository.head(None)?.0;
        let mut answers = self.answers.lock();
        if head != answers.head {
            *answers = Answers { head: head.clone(), ..Answers::default() };
        }
        answers.stamp = Some(stamp);
        Ok(head)
    }

    /// The branch that HEAD is on, unless it is detached.
    pub fn branch(&self) -> Option<String> {
        let commit = self.head().ok().and_then(|head| head.commit);
        self.repository.branch().filter(|name| commit.is_none_or(|commit| commit.short() != name))
    }

    pub fn summary(&self, commit: &CommitId) -> Result<Summary, GitError> {
        let of_head = || Some(self.answers.lock()).filter(|answers| answers.head.commit.as_ref() == Some(commit));
        if let Some(summary) = of_head().and_then(|answers| answers.summary.clone()) {
            return Ok(summary);
        }
        let summary = self.repository.summary(commit)?;
        if let Some(mut answers) = of_head() {
            answers.summary = Some(summary.clone());
        }
        Ok(summary)
    }

    /// Where HEAD is, and its stops since `from` that may have taken work or given it back, ending with its own.
    pub(super) fn route(&self, from: &Head) -> Result<(Head, Arc<[Stop]>), GitError> {
        if self.head()? == *from {
            return Ok((from.clone(), Arc::new([])));
        }
        let answers = self.answers.lock();
        if let Some((_, stops)) = answers.routes.iter().find(|(start, _)| start == from) {
            return Ok((answers.head.clone(), stops.clone()));
        }
        drop(answers);
        let (head, moves) = self.repository.head(Some(from))?;
        let stops = self.stops(from, moves, &head);
        let mut answers = self.answers.lock();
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
        let (mut places, mut last) =
            (vec![(from.commit.clone(), MoveKind::Unknown)], (from.commit.clone(), MoveKind::Unknown));
        for HeadMove { to, kind } in moves {
            if last.0.as_ref() != Some(&to) {
                // What a commit took shows best against the place that it was made from.
                let before = std::mem::replace(&mut last, (Some(to), kind));
                if matches!(kind, MoveKind::Commit | MoveKind::Reset | MoveKind::Checkout) {
                    places.extend([before, last.clone()]);
                }
            }
        }
        places.push((to.commit.clone(), last.1));
        places.dedup_by(|next, kept| next.0 == kept.0);
        places.drain(1..places.len().saturating_sub(MAX_STOPS).max(1));
        let stops = places.windows(2).map(|two| {
            let ((from, _), (to, kind)) = (&two[0], &two[1]);
            // An old commit may have been pruned, and then every file is looked at.
            let changed = to.as_ref().and_then(|to| self.repository.changed_paths(from.as_ref(), to).ok());
            Stop { commit: to.clone(), changed: changed.map(|paths| paths.into_iter().collect()), kind: *kind }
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
        let answers = checkout.answers.lock();
        let key = |path: &PathBuf| (commit.0.clone(), path.clone());
        let missing: Vec<_> = files.iter().filter(|(path, _)| !answers.texts.contains_key(&key(path))).collect();
        drop(answers);
        if missing.is_empty() {
            return Ok(());
        }
        let paths: Vec<&Path> = missing.iter().map(|(path, _)| checkout.relative(path)).collect();
        let found = checkout.repository.files(commit, &paths, self.config.max_file_bytes)?;
        for ((path, encoding), committed) in missing.into_iter().zip(found) {
            let text = self.text_of(committed, *encoding);
            checkout.answers.lock().texts.insert(key(path), text);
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

    pub fn text_of(&self, committed: Committed, encoding: Encoding) -> Arc<Text> {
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
