//! Which files of a tree have changed since it was last asked. Signals say where to look, and stamps decide.

use std::collections::{BTreeMap, BTreeSet};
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

#[derive(Default)]
struct Writes {
    count: u32,
    /// The last signal was of one. A file that is renamed into place and only then closed has two such in a row.
    has_just_ended: bool,
}

#[derive(Default)]
struct Suspects {
    paths: BTreeMap<PathBuf, Writes>,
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
pub struct Changes(Mutex<BTreeMap<PathBuf, Arc<Root>>>);

impl Changes {
    pub fn note(&self, signal: &Signal) {
        for (root, state) in self.0.lock().iter() {
            state.suspects.lock().note(root, signal);
        }
    }

    pub fn forget(&self, root: &Path) {
        self.0.lock().remove(root);
    }

    pub fn take(&self, root: &Path, reach: Reach, source: &dyn Source, rules: &IgnoreRules) -> Vec<Changed> {
        let known = self.0.lock().get(root).cloned();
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
        files
            .into_iter()
            .map(|path| Changed { writes: paths.get(&path).map_or(0, |writes| writes.count), path })
            .collect()
    }

    fn add(&self, root: &Path) -> Arc<Root> {
        let new = || Arc::new(Root { suspects: Mutex::default(), tree: Mutex::default() });
        Arc::clone(self.0.lock().entry(root.to_owned()).or_insert_with(new))
    }
}

impl Suspects {
    fn note(&mut self, root: &Path, signal: &Signal) {
        let (path, is_write) = match signal {
            Signal::Written(path) => (path, true),
            Signal::Changed(path) | Signal::Created(path) | Signal::Touched(path) => (path, false),
            Signal::Removed(path) | Signal::Folder(path) => (path, false),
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
            let writes = self.paths.entry(path.clone()).or_default();
            writes.count += u32::from(is_write && !writes.has_just_ended);
            writes.has_just_ended = is_write;
            if matches!(signal, Signal::Folder(_)) {
                self.folders.insert(path.clone());
            } else if path.ends_with(".gitignore") {
                self.folders.extend(path.parent().map(Path::to_owned));
            }
        }
    }
}
