//! Takes reverted work out of the index too, where the next plain `git commit` would find it.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use readledger_client::Effect;
use readledger_client::work::ReworkedFile;
use readledger_git::{Git, fields, path};

/// The files beneath a folder that have staged changes.
pub struct StagedFiles<'a> {
    root: &'a Path,
    all: HashSet<PathBuf>,
    /// Somebody has chosen some of their changes and not others.
    in_part: HashSet<PathBuf>,
}

impl<'a> StagedFiles<'a> {
    /// Nothing if there are none, or if the folder is in no checkout.
    pub fn find(root: &'a Path) -> Option<Self> {
        let differing = |options: &[&str]| {
            let diff = Git::new(root, "diff").args(["--name-only", "--no-renames", "--relative", "-z"]).args(options);
            Some(fields(&diff.run().ok()?).map(|name| path(name).to_owned()).collect::<HashSet<_>>())
        };
        let all = differing(&["--cached"]).filter(|all| !all.is_empty())?;
        Some(Self { root, all, in_part: differing(&[])? })
    }

    /// Stages the new versions of those that were staged whole, and of those that have come or gone.
    pub fn follow(&self, reverted: &[ReworkedFile]) -> Result<()> {
        let follows = |file: &&ReworkedFile| {
            let (path, has_come_or_gone) =
                (file.path.as_path(), matches!(file.effect, Effect::Created | Effect::Deleted));
            self.all.contains(path) && (has_come_or_gone || !self.in_part.contains(path))
        };
        let update = Git::new(self.root, "update-index").args(["--add", "--remove", "-z", "--stdin"]);
        update.input_paths(reverted.iter().filter(follows).map(|file| file.path.as_path())).run()?;
        Ok(())
    }
}
