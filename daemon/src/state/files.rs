//! The table of files, with one entry for each resolved path.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::ops::Bound;
use std::path::Path;
use std::sync::{Arc, Weak};

use foldhash::HashMap;
use parking_lot::{Mutex, RwLock};
use readledger_engine::{Text, Version};

use super::file::{File, LockedFile};
use super::path_key::PathKey;
use super::tracked::{Phase, Tracked, Unsaved, Weight, no_history};
use super::workspaces::Workspace;

/// How many files are remembered for having lost their work.
const MAX_LOST_WORK: usize = 256;

/// The same entries twice: to find one quickly, and so that a folder's files are a range.
#[derive(Default)]
struct Table {
    hashed: HashMap<PathKey, Arc<File>>,
    ordered: BTreeMap<PathKey, Arc<File>>,
}

#[derive(Default)]
pub struct Files {
    table: RwLock<Table>,
    versions: Mutex<HashMap<Version, Weak<Text>>>,
    unsaved: Mutex<BTreeSet<PathKey>>,
    /// Those that the watcher cannot cover.
    pub polled: Mutex<BTreeSet<PathKey>>,
    with_work: Mutex<BTreeSet<PathKey>>,
    /// The latest files whose work could not be kept, so that their lines are nobody's.
    lost_work: Mutex<Vec<PathKey>>,
    total: Mutex<Weight>,
}

impl Files {
    pub fn get(&self, path: &Path) -> Option<Arc<File>> {
        self.table.read().hashed.get(path.as_os_str()).cloned()
    }

    /// Waits for the lock of a file that is in the table.
    pub fn lock(&self, path: &Path) -> Option<LockedFile> {
        self.get(path)?.lock()
    }

    /// The entry for a path, which is made if there is none.
    pub fn entry(&self, path: &Path, workspace: &Arc<Workspace>) -> Arc<File> {
        self.get(path).unwrap_or_else(|| {
            let (new, mut table) = (Arc::new(File::new(path, workspace.clone())), self.table.write());
            let file = table.hashed.entry(new.path.clone()).or_insert(new).clone();
            table.ordered.entry(file.path.clone()).or_insert(file).clone()
        })
    }

    /// The file at `path`, and every one beneath it, in order.
    pub fn under(&self, path: &Path) -> Vec<Arc<File>> {
        let prefix = path.join("").into_os_string();
        let table = self.table.read();
        let beneath = table.ordered.range::<OsStr, _>((Bound::Included(&*prefix), Bound::Unbounded));
        let beneath = beneath.map(|(_, file)| file);
        let beneath =
            beneath.take_while(|file| file.path.as_os_str().as_encoded_bytes().starts_with(prefix.as_encoded_bytes()));
        table.hashed.get(path.as_os_str()).into_iter().chain(beneath).cloned().collect()
    }

    pub fn all(&self) -> Vec<Arc<File>> {
        self.table.read().ordered.values().cloned().collect()
    }

    /// Takes a file that has no ledgers left out of the table.
    pub fn remove(&self, mut file: LockedFile) {
        debug_assert!(file.ledgers.is_empty());
        self.set_weight(&mut file, Weight::default());
        file.phase = Phase::Evicted;
        // The entry itself lives on while a reply that may yet be taken back refers to it.
        file.history = no_history(file.path());
        self.with_work.lock().remove(file.path());
        self.polled.lock().remove(file.path());
        self.unsaved.lock().remove(file.path());
        let mut table = self.table.write();
        table.hashed.remove(file.path());
        table.ordered.remove(file.path());
    }

    /// Makes a file that has no readers left as it was before its first look.
    pub fn reset(&self, file: &mut LockedFile) {
        self.set_weight(file, Weight::default());
        **file = Tracked::new(&file.entry.path, file.workspace.clone());
    }

    pub fn set_has_work(&self, file: &LockedFile, has_work: bool) {
        let mut with_work = self.with_work.lock();
        if has_work {
            with_work.insert(file.path().clone());
        } else {
            with_work.remove(file.path());
        }
    }

    /// Those of the files [`under`](Files::under) a path that have work.
    pub fn with_work(&self, path: &Path) -> Vec<Arc<File>> {
        let paths: Vec<PathKey> = self.with_work.lock().iter().filter(|file| file.starts_with(path)).cloned().collect();
        paths.iter().filter_map(|path| self.get(path)).collect()
    }

    pub fn note_lost_work(&self, path: &PathKey) {
        let mut lost = self.lost_work.lock();
        lost.retain(|other| other != path);
        lost.insert(0, path.clone());
        lost.truncate(MAX_LOST_WORK);
    }

    pub fn lost_work(&self) -> Vec<PathKey> {
        self.lost_work.lock().clone()
    }

    /// Notes that the store lacks one agent's ledger, or with no agent, all of the file.
    pub fn mark_unsaved(&self, file: &mut LockedFile, ledger: Option<&Arc<str>>) {
        if file.unsaved == Unsaved::Nothing {
            self.unsaved.lock().insert(file.path().clone());
        }
        match (&mut file.unsaved, ledger) {
            (Unsaved::Everything, _) => {}
            (Unsaved::Ledgers(names), Some(name)) => drop(names.insert(name.clone())),
            (unsaved, Some(name)) => *unsaved = Unsaved::Ledgers([name.clone()].into()),
            (unsaved, None) => *unsaved = Unsaved::Everything,
        }
    }

    /// The files of which the store lacks something. Each stays listed until [`Files::take_unsaved`].
    pub fn unsaved(&self) -> Vec<PathKey> {
        self.unsaved.lock().iter().cloned().collect()
    }

    pub fn take_unsaved(&self, file: &mut LockedFile) -> Unsaved {
        self.unsaved.lock().remove(file.path());
        std::mem::take(&mut file.unsaved)
    }

    /// What all files took when each was last weighed.
    pub fn total(&self) -> Weight {
        *self.total.lock()
    }

    pub fn set_weight(&self, file: &mut LockedFile, weight: Weight) {
        let (mut total, before) = (self.total.lock(), std::mem::replace(&mut file.weight, weight));
        total.memory = total.memory - before.memory + weight.memory;
        total.disk = total.disk - before.disk + weight.disk;
    }

    /// Brings a file's share of memory up to date.
    pub fn weigh(&self, file: &mut LockedFile) {
        let weight = Weight { memory: file.memory(), ..file.weight };
        self.set_weight(file, weight);
    }

    /// The one copy of a version, which `decode` makes if nobody holds it.
    pub fn version<E>(&self, version: Version, decode: impl FnOnce() -> Result<Text, E>) -> Result<Arc<Text>, E> {
        if let Some(known) = self.versions.lock().get(&version).and_then(Weak::upgrade) {
            return Ok(known);
        }
        let text = Arc::new(decode()?);
        let mut versions = self.versions.lock();
        if versions.len() == versions.capacity() {
            versions.retain(|_, text| text.strong_count() > 0);
            let live = versions.len();
            versions.reserve(live);
        }
        versions.insert(version, Arc::downgrade(&text));
        Ok(text)
    }
}
