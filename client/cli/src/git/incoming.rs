//! The files that a pull changes, and having the daemon move them.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Result, bail};
use ignore::{DirEntry, WalkBuilder};
use readledger_client::git::MergeIn;
use readledger_client::work::{Dropped, Incoming, MoveFiles, Obstacle, Scope, Skipped};
use readledger_client::{Client, Code, Error, FilePath};
use readledger_git::{Attributes, Entry, Listed, Mode};
use serde::{Deserialize, Serialize};

use super::repository::{Folder, Repository};
use super::sparse::Sparse;
use super::{blobs, tree};

/// How the files are to move with HEAD.
#[derive(Clone, Serialize, Deserialize)]
pub struct FileMove {
    /// HEAD's tree with the work whose branch has been merged, if there is any.
    pub merged: Option<String>,
    pub sets_aside: bool,
    pub dropped: Vec<DroppedCommit>,
    pub is_sparse: bool,
    pub deny: Vec<String>,
}

/// A local commit that is in conflict in these files.
#[derive(Clone, Serialize, Deserialize)]
pub struct DroppedCommit {
    pub id: String,
    pub agent: Option<String>,
    pub paths: Vec<OsString>,
}

impl DroppedCommit {
    fn files(&self) -> impl Iterator<Item = Dropped> {
        let paths = self.paths.iter().map(|path| FilePath::from(Path::new(path)));
        paths.map(|path| Dropped { path, commit: self.id.clone(), agent: self.agent.clone() })
    }
}

impl FileMove {
    /// Whether the daemon has left everything as it was. Only lines can be set aside.
    pub fn is_stopped_by(&self, skipped: &[Skipped]) -> bool {
        skipped.iter().any(|left| !self.sets_aside || matches!(left.obstacle, Obstacle::Unwritable(_)))
    }
}

pub struct IncomingFiles<'a> {
    top: &'a Path,
    how: &'a FileMove,
    commits: (&'a str, &'a str),
    files: Vec<Incoming>,
    /// The new files that have no room until those have moved: where a folder was, or in one where a file was.
    later: Vec<Incoming>,
    /// Those that a sparse checkout leaves out.
    pub hidden: HashSet<PathBuf>,
    new_submodules: Vec<PathBuf>,
}

impl<'a> IncomingFiles<'a> {
    pub fn find(top: &'a Path, git_dir: &Path, how: &'a FileMove, from: &'a str, to: &'a str) -> Result<Self> {
        let sparse = Sparse::read(git_dir, how.is_sparse);
        let is_hidden = |file: &Path| sparse.leaves_out(file) && top.join(file).symlink_metadata().is_err();

        // As with git, the files of a submodule stay where they are.
        let mode_here = |path: &Path, entry: &Option<Entry>| match entry {
            Some(Entry { mode, .. }) if *mode != Mode::Submodule && !is_hidden(path) => *mode as u32,
            _ => 0,
        };
        let (mut files, mut hidden, mut new_submodules) = (Vec::new(), HashSet::new(), Vec::new());
        for file in tree::differences_with_renames(&Folder(top), from, to)? {
            let (old, new) = (file.renamed_from.as_ref().unwrap_or(&file.path), &file.path);
            if is_hidden(new) {
                hidden.insert(new.clone());
            } else if file.new.as_ref().is_some_and(|entry| entry.mode == Mode::Submodule) {
                new_submodules.push(new.clone());
            }
            let (old_mode, new_mode) = (mode_here(old, &file.old), mode_here(new, &file.new));
            let renamed_from = (old != new && old_mode != 0 && new_mode != 0).then(|| FilePath::from(old));
            if old_mode != 0 || new_mode != 0 {
                let path = FilePath::from(if new_mode == 0 { old } else { new });
                files.push(Incoming { path, renamed_from, old_mode, new_mode });
            }
        }
        let mut found = Self { top, how, commits: (from, to), files, later: Vec::new(), hidden, new_submodules };
        found.put_off_blocked()?;
        Ok(found)
    }

    fn put_off_blocked(&mut self) -> Result<()> {
        let gone: BTreeSet<PathBuf> = self.files.iter().filter_map(left_path).map(Path::to_owned).collect();
        let is_blocked = |file: &Incoming| {
            let path = file.path.as_path();
            let was_folder =
                gone.range(path.to_owned()..).find(|it| *it != path).is_some_and(|it| it.starts_with(path));
            file.new_mode != 0 && (was_folder || path.ancestors().skip(1).any(|above| gone.contains(above)))
        };
        self.later = self.files.extract_if(.., |file| is_blocked(file)).collect();
        for file in &mut self.later {
            let mut inside =
                WalkBuilder::new(self.top.join(file.path.as_path())).standard_filters(false).build().flatten();
            let stays = |entry: &DirEntry| {
                let is_gone = entry.path().strip_prefix(self.top).is_ok_and(|path| gone.contains(path));
                entry.depth() > 0 && !is_gone && !entry.file_type().is_some_and(|kind| kind.is_dir())
            };
            if let Some(entry) = inside.find(stays) {
                bail!(
                    "{} is to become a file, so nothing was changed; move {} away",
                    file.path,
                    entry.path().display()
                );
            }
            if let Some(path) = file.renamed_from.take() {
                self.files.push(Incoming { path, renamed_from: None, old_mode: file.old_mode, new_mode: 0 });
                file.old_mode = 0;
            }
        }
        // After a kill, some may have been replaced already.
        let is_replaced = |path: &Path| {
            let is_there =
                |file: &Incoming| self.top.join(file.path.as_path()).symlink_metadata().is_ok_and(|it| !it.is_dir());
            let meets =
                |file: &&Incoming| file.path.as_path().starts_with(path) || path.starts_with(file.path.as_path());
            self.later.iter().filter(meets).any(is_there)
        };
        self.files.retain(|file| !left_path(file).is_some_and(is_replaced));
        Ok(())
    }

    fn request(&self, files: &[Incoming]) -> MoveFiles {
        let (scope, (from, to)) = (Scope::new(self.top).deny(&self.how.deny), self.commits);
        let dropped = self.how.dropped.iter().flat_map(DroppedCommit::files).collect();
        let request = MoveFiles::new(scope, from, to, files.to_vec()).merged(self.how.merged.clone());
        request.set_aside(self.how.sets_aside).dropped(dropped)
    }

    /// Runs the filters of the new files once, so that one such as Git LFS has their contents at hand for the daemon.
    pub fn download(&self, repo: &Repository) -> Result<()> {
        if repo.settings.iter().any(|(key, _)| key.starts_with("filter.")) {
            for (path, listed) in self.with_attributes(|attributes| attributes.has("filter"))? {
                listed.entry.checked_out(repo, &path)?;
            }
        }
        Ok(())
    }

    /// Those of the new files whose attributes are as wanted.
    fn with_attributes(&self, is_wanted: fn(&Attributes) -> bool) -> Result<BTreeMap<PathBuf, Listed>> {
        let present = self.files.iter().chain(&self.later).filter(|file| file.new_mode != 0);
        let attributes = Attributes::read(&Folder(self.top), present.map(|file| file.path.as_path()))?;
        let wanted: Vec<_> = attributes.iter().filter(|(_, it)| is_wanted(it)).map(|(path, _)| path).collect();
        Ok(readledger_git::list(&Folder(self.top), &[], self.commits.1, &wanted)?)
    }

    /// The files were written under the old attributes. This converts those that the new ones ask it for.
    fn convert(&self, client: &Client) -> Result<()> {
        for (path, Listed { entry, .. }) in self.with_attributes(|it| it.is_filtered() || it.has("eol"))? {
            let (checkout, place) = (Folder(self.top), self.top.join(&path));
            let (stored, converted) = (blobs::read(&checkout, &entry)?, entry.checked_out(&checkout, &path)?);
            if stored != converted && fs::read(&place).is_ok_and(|found| found == stored) {
                client.merge_in(MergeIn {
                    root: self.top.into(),
                    deny: self.how.deny.clone(),
                    agent: None,
                    path: place.into(),
                    before: Some(stored),
                    after: Some(converted),
                    executable: None,
                })?;
            }
        }
        Ok(())
    }

    /// The uncommitted changes that are in the way.
    pub fn conflicts(&self, client: &Client) -> Result<Vec<Skipped>> {
        match client.move_files(self.request(&self.files).dry_run(true)) {
            Err(Error::Refused(refusal)) if refusal.code == Code::PATH_DENIED => {
                bail!("nothing was changed: {} Only `git pull` can bring in a change to such a file", refusal.message)
            }
            planned => Ok(planned?.skipped),
        }
    }

    /// Has the daemon move the files. It says no if changes are in the way, and then nothing has moved.
    pub fn move_files(&self, client: &Client, may_have_moved: &mut bool) -> Result<bool> {
        let moved = client.move_files(self.request(&self.files));
        *may_have_moved = !matches!(moved, Err(Error::Refused(_)));
        if self.how.is_stopped_by(&moved?.skipped) {
            return Ok(false);
        }
        remove_emptied_folders(self.top, self.files.iter().filter_map(left_path));
        // Without its empty folder, git takes a submodule for deleted.
        for folder in &self.new_submodules {
            let _ = fs::create_dir_all(self.top.join(folder));
        }
        if !self.later.is_empty()
            && let Some(skipped) = client.move_files(self.request(&self.later))?.skipped.first()
        {
            bail!("something is in the way of {}", skipped.path);
        }
        if self.files.iter().any(|file| file.path.as_path().ends_with(".gitattributes")) {
            // A file that stays as git stores it is no reason to leave the pull half made.
            self.convert(client).unwrap_or_else(|error| eprintln!("readledger: a new filter has failed: {error:#}"));
        }
        Ok(true)
    }
}

/// The path at which a file no longer is afterwards.
fn left_path(file: &Incoming) -> Option<&Path> {
    file.renamed_from.as_ref().or((file.new_mode == 0).then_some(&file.path)).map(FilePath::as_path)
}

/// Removes the folders beneath `top` that these deleted files have left empty, as git does.
pub fn remove_emptied_folders<'a>(top: &Path, deleted: impl Iterator<Item = &'a Path>) {
    let here = env::current_dir().unwrap_or_default();
    for file in deleted {
        let above = file.ancestors().skip(1).map(|folder| top.join(folder));
        // A folder that still holds anything refuses, and so keeps those above it.
        let _ = above.take_while(|folder| *folder != here && folder != top).try_for_each(fs::remove_dir);
    }
}
