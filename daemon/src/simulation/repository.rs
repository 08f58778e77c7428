//! A git repository in memory, around the simulated workspace.

use std::path::{Path, PathBuf};

use parking_lot::Mutex;

use super::{ROOT, Texts};
use crate::git::{CommitId, Committed, GitError, Head, HeadMove, HeadStamp, MoveKind, Operation, Repository, Summary};

/// One branch, on which each commit is named by its number.
#[derive(Debug, Default)]
pub struct Commits(Mutex<Vec<Texts>>);

fn id(number: usize) -> CommitId {
    CommitId(format!("{number:040}"))
}

impl Commits {
    pub fn commit(&self, tree: Texts) {
        self.0.lock().push(tree);
    }

    /// Nothing before the first commit, when there is no repository.
    pub fn latest(&self) -> Option<Texts> {
        self.0.lock().last().cloned()
    }

    fn tree(&self, commit: &CommitId) -> Texts {
        self.0.lock()[commit.0.parse::<usize>().unwrap()].clone()
    }
}

impl Repository for Commits {
    fn top(&self) -> &Path {
        Path::new(ROOT)
    }

    fn stamp(&self) -> HeadStamp {
        HeadStamp(self.0.lock().len() as u64)
    }

    fn branch(&self) -> Option<String> {
        Some("main".to_owned())
    }

    fn is_writing(&self) -> bool {
        false
    }

    fn wrote_at(&self) -> Option<std::time::SystemTime> {
        None
    }

    fn stashed_at(&self) -> Option<std::time::SystemTime> {
        None
    }

    fn operation(&self) -> Option<Operation> {
        None
    }

    fn head(&self, since: Option<&Head>) -> Result<(Head, Vec<HeadMove>), GitError> {
        let count = self.0.lock().len();
        let made = since.map_or(count, |since| since.entries as usize)..count;
        let head = Head { commit: Some(id(count - 1)), entries: count as u64, last_entry: count as u64 };
        Ok((head, made.map(|number| HeadMove { to: id(number), kind: MoveKind::Commit }).collect()))
    }

    fn summary(&self, _: &CommitId) -> Result<Summary, GitError> {
        Ok(Summary { subject: "Change things".to_owned(), author: "A Person".to_owned() })
    }

    fn changed_paths(&self, from: Option<&CommitId>, to: &CommitId) -> Result<Vec<PathBuf>, GitError> {
        let (old, new) = (from.map(|from| self.tree(from)).unwrap_or_default(), self.tree(to));
        Ok(old.keys().chain(new.keys()).filter(|name| old.get(*name) != new.get(*name)).map(PathBuf::from).collect())
    }

    fn tracked(&self, folder: &Path) -> Result<Vec<PathBuf>, GitError> {
        let paths = self.latest().unwrap_or_default().into_keys().map(PathBuf::from);
        Ok(paths.filter(|path| path.starts_with(folder)).collect())
    }

    /// All files are tracked, and the daemon finds out which of them differ.
    fn uncommitted(&self) -> Result<Vec<PathBuf>, GitError> {
        self.tracked(Path::new(""))
    }

    fn files(&self, commit: &CommitId, paths: &[&Path], _: usize) -> Result<Vec<Committed>, GitError> {
        let tree = self.tree(commit);
        let file = |path: &&Path| match tree.get(path.to_str().unwrap()) {
            Some(text) => Committed::File { bytes: text.clone().into(), executable: false },
            None => Committed::Absent,
        };
        Ok(paths.iter().map(file).collect())
    }
}
