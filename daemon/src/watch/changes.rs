//! Which files of a tree have changed since it was last asked. Signals say where to look, and stamps decide.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;

use super::ignored::IgnoreRules;
use super::signal::Signal;
use super::source::Source;
use super::tree::{self, Listing, Tree};

/// With more suspects than this waiting, they are dropped for a look at the whole tree.
const MAX_SUSPECTS: usize = 50_000;

/// How far to look.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    /// At what has been signalled so far.
    Signalled,
    /// At all that ended before the call. Where the signals cannot vouch for that, it costs a stamp for each file.
    Everything,
}

/// A file or symlink that may have been made, written, removed or given another mode.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Changed {
    pub path: PathBuf,
    /// Other processes wrote it at least this many separate times.
    pub writes: u32,
}

/// The latest files whose last signal was of a write. One that is renamed into place and only then closed has two such
/// in a row, and the changes may be taken between them.
#[derive(Default)]
struct JustWritten(VecDeque<PathBuf>);

impl JustWritten {
    const MOST: usize = 64;

    /// Whether a signal is the first of a write.
    fn is_new_write(&mut self, signal: &Signal) -> bool {
        let (Signal::Written(path)
        | Signal::Changed(path)
        | Signal::Created(path)
        | Signal::Touched(path)
        | Signal::Removed(path)) = signal
        else {
            return false;
        };
        let earlier = self.0.iter().position(|it| it.as_os_str() == path.as_os_str()).and_then(|n| self.0.remove(n));
        let is_write = matches!(signal, Signal::Written(_));
        if is_write {
            self.0.truncate(Self::MOST - 1);
            self.0.push_front(path.clone());
        }
        is_write && earlier.is_none()
    }
}

#[derive(Default)]
struct Suspects {
    /// Each with the count of its writes.
    paths: BTreeMap<PathBuf, u32>,
    /// Folders in which anything may have happened unheard, until the source has caught up with them.
    folders: BTreeSet<PathBuf>,
    /// Every change since the last look at everything is among these.
    is_whole: bool,
}

struct Root {
    suspects: Mutex<Suspects>,
    /// Apart from the suspects, so that the sink never waits for a look.
    tree: Mutex<Option<Tree>>,
}

#[derive(Default)]
pub struct Changes {
    roots: Mutex<BTreeMap<PathBuf, Arc<Root>>>,
    just_written: Mutex<JustWritten>,
}

impl Changes {
    pub fn note(&self, signal: &Signal) {
        let is_write = self.just_written.lock().is_new_write(signal);
        for (root, state) in self.roots.lock().iter() {
            state.suspects.lock().note(root, signal, is_write);
        }
    }

    pub fn forget(&self, root: &Path) {
        self.roots.lock().remove(root);
    }

    pub fn take(&self, root: &Path, reach: Reach, source: &dyn Source, rules: &IgnoreRules) -> Vec<Changed> {
        let known = self.roots.lock().get(root).cloned();
        let Some(state) = known.or_else(|| tree::is_project(root).then(|| self.add(root))) else { return Vec::new() };
        let mut tree = state.tree.lock();
        let Some(tree) = &mut *tree else {
            let is_whole = source.catch_up(root);
            *state.suspects.lock() = Suspects { is_whole, ..Suspects::default() };
            tree.insert(Tree::new(root)).fill(Listing::of(root, root));
            return Vec::new();
        };
        let (paths, folders) = match reach {
            Reach::Signalled => (std::mem::take(&mut state.suspects.lock().paths), BTreeSet::new()),
            Reach::Everything => {
                let is_whole = source.catch_up(root);
                let old = std::mem::replace(&mut *state.suspects.lock(), Suspects { is_whole, ..Suspects::default() });
                (old.paths, if is_whole && old.is_whole { old.folders } else { [root.to_owned()].into() })
            }
        };
        let mut found = Vec::new();
        for path in paths.keys() {
            tree.look(path, rules, &mut found);
        }
        let is_topmost = |folder: &&PathBuf| !folder.ancestors().skip(1).any(|above| folders.contains(above));
        for folder in folders.iter().filter(is_topmost).filter(|folder| !rules.ignores(root, folder, true)) {
            tree.compare(&Listing::of(root, folder), rules, &mut found);
        }
        let files = found.into_iter().filter(|it| [it.before, it.after].iter().flatten().any(|seen| !seen.is_folder));
        let files: BTreeSet<PathBuf> = files.map(|difference| difference.path).collect();
        files.into_iter().map(|path| Changed { writes: paths.get(&path).copied().unwrap_or(0), path }).collect()
    }

    fn add(&self, root: &Path) -> Arc<Root> {
        let new = || Arc::new(Root { suspects: Mutex::default(), tree: Mutex::default() });
        Arc::clone(self.roots.lock().entry(root.to_owned()).or_insert_with(new))
    }
}

impl Suspects {
    fn note(&mut self, root: &Path, signal: &Signal, is_write: bool) {
        let path = match signal {
            Signal::Written(path) | Signal::Changed(path) | Signal::Created(path) | Signal::Touched(path) => path,
            Signal::Removed(path) | Signal::Folder(path) => path,
            // Each end of a rename has a signal of its own.
            Signal::Departed(_) | Signal::Renamed { .. } => return,
            Signal::Overflow => {
                self.is_whole = false;
                return;
            }
        };
        if matches!(signal, Signal::Folder(_)) && root.starts_with(path) {
            self.is_whole = false;
        } else if self.paths.len() + self.folders.len() > MAX_SUSPECTS {
            *self = Self::default();
        } else if path.starts_with(root) {
            *self.paths.entry(path.clone()).or_default() += u32::from(is_write);
            if matches!(signal, Signal::Folder(_)) {
                self.folders.insert(path.clone());
            } else if path.ends_with(".gitignore") {
                self.folders.extend(path.parent().map(Path::to_owned));
            }
        }
    }
}
