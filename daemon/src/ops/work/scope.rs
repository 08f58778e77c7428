//! The files and the agents that a request about work means.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use readledger_engine::Version;
use readledger_proto::FilePath;
use readledger_proto::notice::is_within;
use readledger_wording::command::{MAX_NAMED, not_kept};
use readledger_wording::{WorkRemark, problem};

use crate::git::GitError;
use crate::host::Kind;
use crate::ops::Refusable;
use crate::ops::paths::{Guard, Target};
use crate::state::{File, LockedFile};
use crate::tracker::{Daemon, Look, Need, Refreshed};
use crate::watch::Reach;

/// The most names that a refusal offers.
const MAX_NAMES: usize = 20;

/// Some files and folders of a workspace.
pub struct Paths(Vec<PathBuf>);

impl Paths {
    pub fn new(daemon: &Daemon, guard: &Guard, paths: &[FilePath]) -> Refusable<Self> {
        let mut places = Vec::new();
        for path in paths {
            // A symlink is work itself, wherever it leads.
            let link = unfollowed(guard, path.as_path()).filter(|place| daemon.disk.kind(place) == Some(Kind::Symlink));
            match guard.readable(path) {
                Ok(target) => places.push(target.path),
                Err(refusal) if link.is_none() => return Err(refusal),
                Err(_) => {}
            }
            places.extend(link);
        }
        Ok(Self(places))
    }

    pub fn iter(&self) -> impl Iterator<Item = &Path> {
        self.0.iter().map(PathBuf::as_path)
    }

    pub fn hold(&self, target: &Target) -> bool {
        self.0.iter().any(|path| target.path.starts_with(path))
    }

    /// No paths at all mean the whole workspace.
    pub fn admit(&self, target: &Target) -> bool {
        self.0.is_empty() || self.hold(target)
    }
}

/// A path with its folder resolved, and a symlink at its end left as it is.
fn unfollowed(guard: &Guard, path: &Path) -> Option<PathBuf> {
    let folder = guard.readable(&Path::new(".").join(path.parent()?).into()).ok()?;
    Some(folder.path.join(path.file_name()?))
}

/// The files of the workspace that have work, and that the caller may know of.
pub fn files(daemon: &Daemon, guard: &Guard) -> Vec<(Target, Arc<File>)> {
    daemon.catch_up(&guard.workspace, Reach::Everything, |_| true);
    let files = daemon.files_with_work(&guard.workspace.root).into_iter();
    files.filter_map(|file| Some((guard.admit(&file.path)?, file))).collect()
}

/// Locks a file, as it is on disk and counted from HEAD. Nothing if it then has no work.
pub fn open(daemon: &Daemon, entry: &Arc<File>) -> Result<Option<LockedFile>, GitError> {
    let Some(mut file) = entry.lock() else { return Ok(None) };
    // Git writes files before it moves HEAD, so in this order the file is never the older of the two.
    daemon.follow_head(&mut file, Need::Base)?;
    // A file that is half-written stays as it was last seen whole.
    if daemon.refresh(&mut file, Look::ForNews) == Refreshed::Current {
        file.history.settle_losses();
    }
    daemon.note_work(&mut file);
    Ok(Some(file).filter(|file| file.history.work().is_some()))
}

/// These agents and their sub-agents, as far as they are at work or have left work.
pub fn families<'a>(
    daemon: &Daemon,
    guard: &Guard,
    parents: impl IntoIterator<Item = &'a str>,
) -> Refusable<Vec<Arc<str>>> {
    let with_work = daemon.agents_with_work(&guard.workspace.root);
    let mut known = with_work.clone();
    known.extend(daemon.agents.all().iter().map(|agent| agent.name.clone()));
    let mut found = Vec::new();
    for parent in parents {
        let before = found.len();
        found.extend(known.iter().filter(|name| is_within(name, parent)).cloned());
        if found.len() == before {
            let names: Vec<&str> = with_work.iter().take(MAX_NAMES).map(|name| &**name).collect();
            return Err(problem::unknown_agent(parent, &names));
        }
    }
    Ok(found)
}

/// The id of the commit that the workspace is at.
pub fn head(daemon: &Daemon, guard: &Guard) -> Refusable<Option<String>> {
    let Some(checkout) = daemon.checkout(&guard.workspace.root) else { return Ok(None) };
    Ok(checkout.head().map_err(problem::git_failed)?.commit.map(|commit| commit.0))
}

/// The path from which a file was moved to `target`.
pub fn moved_from(moves: &[(FilePath, PathBuf)], target: &Target) -> Option<FilePath> {
    moves.iter().find(|(_, to)| *to == target.path).map(|(from, _)| from.clone())
}

/// Each file that has gone to another path, with that path.
pub fn moves(files: &[(Target, Arc<File>)]) -> Vec<(FilePath, PathBuf)> {
    let locked = || files.iter().filter_map(|(target, file)| Some((target, file.lock()?)));
    let arrivals = locked().filter_map(|(target, file)| Some((file.moved_from()?.to_owned(), target.path.clone())));
    let mut arrivals: BTreeMap<PathBuf, PathBuf> = arrivals.collect();
    let gone = locked().filter(|(_, file)| file.history.head().version() == Version::ABSENT);
    let place = |(target, file): (&Target, LockedFile)| {
        Some((target.shown.clone(), arrivals.remove(&target.path).or_else(|| file.moved_to().map(Path::to_owned))?))
    };
    gone.filter_map(place).collect()
}

/// Says whose work could not be kept, and in which files.
pub fn remarks(daemon: &Daemon, guard: &Guard) -> Vec<String> {
    let shown = |path: &Path| Some(guard.admit(path)?.shown);
    let mut remarks = Vec::new();
    let mut lost: Vec<_> = daemon.files.lost_work().iter().filter_map(|path| shown(path)).collect();
    if !lost.is_empty() {
        let more = lost.split_off(lost.len().min(MAX_NAMES)).len();
        remarks.push(WorkRemark::AuthorsLost(lost, more).to_string());
    }
    if daemon.store.has_lost_authors {
        remarks.push(WorkRemark::StoreLost.to_string());
    }
    let unkept = guard.workspace.tree.unkept.lock();
    let named: Vec<_> = unkept.iter().filter_map(|path| shown(path)).take(MAX_NAMED).collect();
    if !named.is_empty() {
        remarks.push(not_kept(&named, unkept.len() - named.len()));
    }
    remarks
}
