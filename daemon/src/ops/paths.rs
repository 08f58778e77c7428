//! Which paths a caller may name, and what it is told of those that hold no text.

use std::path::{Component, Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use readledger_proto::FilePath;
use readledger_proto::refusal::Refusal;
use readledger_proto::work::Scope;
use readledger_wording::problem;

use super::Refusable;
use crate::config::Globs;
use crate::disk::ResolveError;
use crate::state::{Tracked, Unreadable, Workspace};
use crate::tracker::Daemon;

const MAX_GLOBS: usize = 256;
const MAX_SUGGESTIONS: usize = 3;
/// How long a missing file is looked for elsewhere in the tree.
const SUGGESTION_TIME: Duration = Duration::from_millis(30);

/// A path that the caller may use.
#[derive(Clone, Debug)]
pub struct Target {
    /// Resolved.
    pub path: PathBuf,
    /// Relative to the root.
    pub shown: FilePath,
}

/// A path that the caller may also write to. Only a [`Guard`] makes one.
#[derive(Clone, Debug)]
pub struct Writable(Target);

impl std::ops::Deref for Writable {
    type Target = Target;

    fn deref(&self) -> &Target {
        &self.0
    }
}

/// The daemon works outside any harness's sandbox, so it confines paths itself.
pub struct Guard<'a> {
    daemon: &'a Daemon,
    pub workspace: Arc<Workspace>,
    deny: Option<Globs>,
}

impl<'a> Guard<'a> {
    pub fn new(daemon: &'a Daemon, root: &Path, deny: &[String]) -> Refusable<Self> {
        let unusable = |error| problem::bad_root(root, error);
        let workspace = daemon.workspace(root).map_err(unusable)?;
        daemon.watch.drain_armed(&workspace.root);
        if deny.len() > MAX_GLOBS {
            return Err(problem::too_many_globs(MAX_GLOBS));
        }
        let deny = (!deny.is_empty()).then(|| Globs::new(deny.iter().map(String::as_str))).transpose();
        Ok(Self { daemon, workspace, deny: deny.map_err(problem::bad_deny_glob)? })
    }

    pub fn of_scope(daemon: &'a Daemon, scope: &Scope) -> Refusable<Self> {
        Self::new(daemon, scope.root.as_path(), &scope.deny)
    }

    fn denies(&self, relative: &Path) -> bool {
        let matches = if self.workspace.ignores_case { Globs::matches_in_any_case } else { Globs::matches };
        matches(&self.daemon.config.deny, relative) || self.deny.as_ref().is_some_and(|deny| matches(deny, relative))
    }

    /// A resolved path, if the caller may know of it.
    pub fn admit(&self, path: &Path) -> Option<Target> {
        let relative = self.workspace.relative(path).filter(|relative| !self.denies(relative))?;
        Some(Target { path: path.to_owned(), shown: relative.into() })
    }

    /// The path, if it is a ledger file's own and the watcher has seen nothing happen to it or its folders. Should the
    /// watcher be wrong, reads and commits still follow no symlink.
    fn undisturbed(&self, path: &Path) -> Option<PathBuf> {
        let joined = self.workspace.root.join(path);
        let file = self.daemon.files.get(&joined).filter(|_| self.workspace.holds(&joined))?;
        file.watch.is_undisturbed().then_some(joined)
    }

    pub fn readable(&self, path: &FilePath) -> Refusable<Target> {
        let (path, root) = (path.as_path(), &self.workspace.root);
        if let Some(start) = readledger_proto::unexpanded_start(path) {
            return Err(problem::unexpanded(path, start, root));
        }
        let resolve = || self.daemon.disk.resolve(root, path);
        let resolved = self.undisturbed(path).map_or_else(resolve, Ok).map_err(|error| match error {
            ResolveError::Outside => problem::outside(path, root),
            ResolveError::Io(error) => problem::io(path, error),
        })?;
        if self.daemon.store.is_at(&resolved) {
            return Err(problem::own_store(path));
        }
        // A symlink that a glob names is denied as well as its target would be.
        let named = path.strip_prefix(root).unwrap_or(path);
        let named = named.strip_prefix(".").unwrap_or(named);
        let is_plain = || named.components().all(|part| matches!(part, Component::Normal(_)));
        if resolved.strip_prefix(root) != Ok(named) && is_plain() {
            self.daemon.note_alias(&resolved, &root.join(named), &self.workspace);
        }
        self.admit(&resolved).filter(|_| !(self.denies(named) && is_plain())).ok_or_else(|| problem::denied(path))
    }

    pub fn writable(&self, path: &FilePath) -> Refusable<Writable> {
        let target = self.allow_writing(self.readable(path)?)?;
        if path.as_path().as_os_str().as_encoded_bytes().ends_with(b"/") {
            return Err(problem::names_a_folder(path.as_path()));
        }
        Ok(target)
    }

    pub fn allow_writing(&self, target: Target) -> Refusable<Writable> {
        // Hooks and config in there run as the user.
        if target.path.iter().any(|part| part.eq_ignore_ascii_case(".git")) {
            return Err(problem::inside_git(target.shown.as_path()));
        }
        // A write makes missing folders, and must not make a workspace that has been moved or deleted.
        let root = &self.workspace.root;
        if self.undisturbed(&target.path).is_none() && self.daemon.disk.kind(root).is_none() {
            return Err(problem::bad_root(root, "its folder is gone"));
        }
        Ok(Writable(target))
    }

    /// Refuses unless the file holds text.
    pub fn require_text(&self, target: &Target, file: &Tracked) -> Refusable<()> {
        file.unreadable.as_ref().map_or(Ok(()), |why| Err(self.unreadable(target, why)))
    }

    pub fn unreadable(&self, target: &Target, why: &Unreadable) -> Box<Refusal> {
        let path = target.shown.as_path();
        match why {
            Unreadable::Missing => problem::missing(path, &self.nearest(&target.path)),
            Unreadable::Folder => problem::folder(path),
            Unreadable::Special => problem::special(path),
            Unreadable::Binary => match self.stray_nul(&target.path) {
                Some(line) => problem::stray_nul(path, line),
                None => problem::binary(path),
            },
            Unreadable::TooLarge(size) => problem::too_large(path, *size, self.daemon.config.max_file_bytes >> 20),
            Unreadable::TooManyLines(limit) => problem::too_many_lines(path, *limit),
            Unreadable::Io(error) => problem::io(path, error),
        }
    }

    /// The line of the first NUL, from 1, in a file that is text but for a few of those.
    fn stray_nul(&self, path: &Path) -> Option<usize> {
        let file = self.daemon.disk.load(path, self.daemon.config.max_file_bytes as u64).ok()?;
        let bytes = file.bytes();
        let controls = bytes.iter().filter(|byte| matches!(byte, 0..=8 | 14..=26)).count();
        let first = bytes.iter().position(|&byte| byte == 0).filter(|_| controls <= 1 + bytes.len() / 50)?;
        Some(1 + bytes[..first].iter().filter(|&&byte| byte == b'\n').count())
    }

    /// Files with a name like that of a missing one: beside it, and then anywhere.
    fn nearest(&self, missing: &Path) -> Vec<FilePath> {
        let (clock, disk, root) = (&self.daemon.clock, &self.daemon.disk, &self.workspace.root);
        let began = clock.instant();
        let name = |path: &Path| path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        let (wanted, whole) = (name(missing), missing.to_string_lossy());
        let beside = missing.parent().and_then(|folder| disk.list(folder).ok()).into_iter().flatten();
        let anywhere = disk.walk(root, root).map(|entry| entry.path);
        let paths = beside.chain(anywhere).take_while(|_| clock.elapsed(began) < SUGGESTION_TIME);
        let alike = paths.filter(|path| {
            let found = name(path);
            let slips = || strsim::osa_distance(&found, &wanted) <= (wanted.len() / 4).clamp(1, 3);
            Path::new(&found).file_stem() == Path::new(&wanted).file_stem()
                || (found.len().abs_diff(wanted.len()) <= 3 && slips())
        });
        let ranked = alike
            .take(200)
            .filter(|path| path != missing)
            .filter_map(|path| Some((strsim::osa_distance(&path.to_string_lossy(), &whole), self.admit(&path)?.shown)));
        let ranked: std::collections::BTreeSet<(usize, FilePath)> = ranked.collect();
        ranked.into_iter().take(MAX_SUGGESTIONS).map(|(_, path)| path).collect()
    }
}
