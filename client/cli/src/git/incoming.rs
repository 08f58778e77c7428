//! The files that a pull changes, as the daemon is told of them.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use readledger_client::FilePath;
use readledger_client::work::{Incoming, MoveFiles, Scope};
use readledger_git::{Mode, Runner, fields, path};
use serde::{Deserialize, Serialize};

use super::repository::Folder;
use super::sparse::Sparse;

/// How the files are to move with HEAD.
#[derive(Clone, Serialize, Deserialize)]
pub struct FileMove {
    /// HEAD's tree with the work whose branch has been merged, if there is any.
    pub merged: Option<String>,
    pub sets_aside: bool,
    pub is_sparse: bool,
    pub deny: Vec<String>,
}

#[derive(Default)]
pub struct Incomings {
    files: Vec<Incoming>,
    /// Those that a sparse checkout leaves out.
    pub hidden: HashSet<PathBuf>,
    new_submodules: Vec<PathBuf>,
}

impl Incomings {
    pub fn find(top: &Path, git_dir: &Path, how: &FileMove, from: &str, to: &str) -> Result<Self> {
        let sparse = Sparse::read(git_dir, how.is_sparse);
        let is_hidden = |file: &Path| sparse.leaves_out(file) && top.join(file).symlink_metadata().is_err();

        let output = Folder(top).git("diff-tree").args(["-r", "-z", "-M", "--raw", from, to, "--"]).run()?;
        let (mut fields, mut found) = (fields(&output), Self::default());
        while let Some(header) = fields.next() {
            let header = String::from_utf8_lossy(header);
            let words: Vec<_> = header.trim_start_matches(':').split(' ').collect();
            let mut next = || fields.next().map(path).context("git diff-tree printed a line of an unknown form");
            let old = next()?;
            let new = if words.last().is_some_and(|status| status.starts_with('R')) { next()? } else { old };
            let [old_mode, new_mode] = [0, 1].map(|n| words.get(n).and_then(|it| u32::from_str_radix(it, 8).ok()));

            if is_hidden(new) {
                found.hidden.insert(new.to_owned());
            } else if new_mode == Some(Mode::Submodule as u32) {
                found.new_submodules.push(new.to_owned());
            }
            // As with git, the files of a submodule stay where they are.
            let here =
                |file, mode: Option<u32>| mode.filter(|mode| *mode != Mode::Submodule as u32 && !is_hidden(file));
            let (old_mode, new_mode) = (here(old, old_mode).unwrap_or(0), here(new, new_mode).unwrap_or(0));
            let renamed_from = (old != new && old_mode != 0 && new_mode != 0).then(|| FilePath::from(old));
            if old_mode != 0 || new_mode != 0 {
                let path = FilePath::from(if new_mode == 0 { old } else { new });
                found.files.push(Incoming { path, renamed_from, old_mode, new_mode });
            }
        }
        Ok(found)
    }

    pub fn request(&self, top: &Path, how: &FileMove, from: &str, to: &str) -> MoveFiles {
        let request = MoveFiles::new(Scope::new(top).deny(&how.deny), from, to, self.files.clone());
        request.merged(how.merged.clone()).set_aside(how.sets_aside)
    }

    /// Without its empty folder, git takes a submodule for deleted.
    pub fn make_room_for_submodules(&self, top: &Path) {
        for folder in &self.new_submodules {
            let _ = fs::create_dir_all(top.join(folder));
        }
    }
}
