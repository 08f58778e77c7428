//! The files that some ledger speaks of, one entry for each resolved path.

use std::collections::BTreeMap;
use std::hash::{Hash, Hasher};
use std::ops::{Bound, Deref};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Weak};
use std::time::Duration;

use foldhash::{HashMap, HashSet};
use parking_lot::{ArcMutexGuard, Mutex, RawMutex, RwLock};
use readledger_engine::{History, Language, Ledger, Text, Time, Version};

use super::{Agent, Move, Trail, Unreadable, Workspace};
use crate::disk::Stamp;
use crate::upkeep::Alarm;

/// A file's lock, held.
pub type Held = ArcMutexGuard<RawMutex, Tracked>;

#[derive(Debug)]
pub struct File {
    pub path: PathBuf,
    /// The watcher has reported something since the file was last read.
    pub suspect: AtomicBool,
    /// The watcher will report any change.
    pub armed: AtomicBool,
    /// The watcher has yet to report our own commit, which is no reason to wake anyone.
    pub expects_echo: AtomicBool,
    /// The watcher's last word on it was that a writer had finished.
    pub was_closed: AtomicBool,
    /// The last look found a regular file there.
    pub is_plain: AtomicBool,
    /// A rename that the watcher has seen, until the next look at the file.
    pub trail: Mutex<Option<Trail>>,
    /// Those with a ledger. It is apart from the ledgers so that the watcher never waits for a commit.
    readers: Mutex<Vec<Weak<Agent>>>,
    tracked: Arc<Mutex<Tracked>>,
}

#[derive(Debug)]
pub struct Tracked {
    pub history: History,
    /// By the agent's name.
    pub ledgers: HashMap<Arc<str>, Box<Ledger>>,
    /// The workspace through which it is watched.
    pub workspace: Arc<Workspace>,
    /// The history does not come from the disk yet.
    pub is_new: bool,
    /// Why the head is not text, if it is not.
    pub unreadable: Option<Unreadable>,
    /// As of the last look, and whether an equal one proves equal bytes.
    pub stamp: Option<(Stamp, bool)>,
    /// The permission bits that it last had.
    pub mode: Option<u32>,
    /// Oldest first.
    pub moves: Vec<Move>,
    pub used: Time,
    /// It has changed since it was saved.
    pub is_dirty: bool,
    /// Its share of the memory and disk totals.
    pub weight: (usize, usize),
    /// It has left the table, and whoever waited for its lock must look it up again.
    pub is_evicted: bool,
}

/// A shared [`File`] that is equal only to itself.
#[derive(Clone, Debug)]
pub struct FileRef(Arc<File>);

impl Deref for FileRef {
    type Target = File;

    fn deref(&self) -> &File {
        &self.0
    }
}

impl PartialEq for FileRef {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for FileRef {}

impl Hash for FileRef {
    fn hash<H: Hasher>(&self, state: &mut H) {
        Arc::as_ptr(&self.0).hash(state);
    }
}

impl FileRef {
    /// Nothing if it has been evicted.
    pub fn lock(&self) -> Option<Held> {
        let held = self.tracked.try_lock_arc().unwrap_or_else(|| crate::slow(|| self.tracked.lock_arc()));
        (!held.is_evicted).then_some(held)
    }

    /// Nothing also if it stays busy.
    pub fn try_lock(&self, patience: Duration) -> Option<Held> {
        let wait = || (!patience.is_zero()).then(|| crate::slow(|| self.tracked.try_lock_arc_for(patience)))?;
        self.tracked.try_lock_arc().or_else(wait).filter(|held| !held.is_evicted)
    }

    pub fn is_locked(&self) -> bool {
        self.tracked.is_locked()
    }

    pub fn is_undisturbed(&self) -> bool {
        let flag = |flag: &AtomicBool| flag.load(Ordering::SeqCst);
        !flag(&self.suspect) && flag(&self.armed) && flag(&self.is_plain)
    }

    pub fn readers(&self) -> Vec<Arc<Agent>> {
        self.readers.lock().iter().filter_map(Weak::upgrade).collect()
    }

    /// Makes each of its readers look at it in their next request.
    pub fn alert_readers(&self) {
        for agent in self.readers() {
            agent.pending.lock().insert(self.clone());
        }
    }

    /// Gives an agent a ledger.
    pub fn add_reader(&self, tracked: &mut Tracked, agent: &Arc<Agent>, ledger: Ledger) {
        if ledger.has_deeds() {
            agent.written.lock().insert(self.clone());
        }
        tracked.ledgers.insert(agent.name.clone(), Box::new(ledger));
        self.readers.lock().push(Arc::downgrade(agent));
        agent.files.lock().insert(self.clone());
        // A signal may have come between the read and now.
        if self.suspect.load(Ordering::SeqCst) || !self.armed.load(Ordering::SeqCst) {
            agent.pending.lock().insert(self.clone());
        }
    }

    pub fn remove_reader(&self, tracked: &mut Tracked, agent: &Arc<Agent>) {
        tracked.ledgers.remove(&agent.name);
        self.readers.lock().retain(|reader| reader.as_ptr() != Arc::as_ptr(agent));
        agent.drop_file(self);
    }
}

/// The same entries twice, by the bytes of the path: to find one quickly, and so that a folder's files are a range.
#[derive(Default)]
struct Table {
    hashed: HashMap<Arc<[u8]>, FileRef>,
    ordered: BTreeMap<Arc<[u8]>, FileRef>,
}

impl Table {
    /// The entry that was there already, or else `file`.
    fn add(&mut self, file: FileRef) -> FileRef {
        let key: Arc<[u8]> = key(&file.path).into();
        let file = self.hashed.entry(key.clone()).or_insert(file).clone();
        self.ordered.entry(key).or_insert(file).clone()
    }

    fn remove(&mut self, path: &Path) {
        self.hashed.remove(key(path));
        self.ordered.remove(key(path));
    }
}

#[derive(Default)]
pub struct Files {
    table: RwLock<Table>,
    versions: Mutex<HashMap<Version, Weak<Text>>>,
    /// Those that have changed since they were saved.
    pub dirty: Mutex<Vec<FileRef>>,
    /// Those that the watcher cannot cover.
    pub polled: Mutex<HashSet<FileRef>>,
    /// The memory that they took when they were last weighed.
    pub memory: AtomicUsize,
    /// The same for the store.
    pub disk: AtomicUsize,
}

fn key(path: &Path) -> &[u8] {
    path.as_os_str().as_encoded_bytes()
}

fn no_history(path: &Path) -> History {
    History::new(Language::of(path), Arc::new(Text::placeholder(Version::ABSENT)))
}

impl Files {
    pub fn get(&self, path: &Path) -> Option<FileRef> {
        self.table.read().hashed.get(key(path)).cloned()
    }

    pub fn entry(&self, path: &Path, workspace: &Arc<Workspace>) -> FileRef {
        self.get(path).unwrap_or_else(|| {
            let tracked = Tracked {
                history: no_history(path),
                ledgers: HashMap::default(),
                workspace: workspace.clone(),
                is_new: true,
                unreadable: None,
                stamp: None,
                mode: None,
                moves: Vec::new(),
                used: super::now(),
                is_dirty: false,
                weight: (0, 0),
                is_evicted: false,
            };
            let (suspect, armed, tracked) =
                (AtomicBool::new(true), AtomicBool::new(false), Arc::new(Mutex::new(tracked)));
            let file = File {
                path: path.to_owned(),
                expects_echo: AtomicBool::new(false),
                was_closed: AtomicBool::new(false),
                is_plain: AtomicBool::new(false),
                suspect,
                armed,
                trail: Mutex::default(),
                readers: Mutex::default(),
                tracked,
            };
            self.table.write().add(FileRef(Arc::new(file)))
        })
    }

    /// The entry for a path, locked.
    pub fn lock(&self, path: &Path, workspace: &Arc<Workspace>) -> (FileRef, Held) {
        loop {
            let file = self.entry(path, workspace);
            if let Some(held) = file.lock() {
                return (file, held);
            }
        }
    }

    /// The file at `path`, and every one beneath it.
    pub fn under(&self, path: &Path) -> Vec<FileRef> {
        let prefix = [key(path).strip_suffix(b"/").unwrap_or(key(path)), b"/"].concat();
        let table = self.table.read();
        let beneath = table.ordered.range::<[u8], _>((Bound::Included(&prefix[..]), Bound::Unbounded));
        let beneath = beneath.take_while(|(key, _)| key.starts_with(&prefix)).map(|(_, file)| file);
        table.hashed.get(key(path)).into_iter().chain(beneath).cloned().collect()
    }

    pub fn all(&self) -> Vec<FileRef> {
        self.under(Path::new("/"))
    }

    /// Takes a file and its ledgers out of memory. Its readers' generations must have risen first.
    pub fn evict(&self, file: &FileRef, tracked: &mut Tracked) {
        file.readers().iter().for_each(|agent| file.remove_reader(tracked, agent));
        self.set_weight(tracked, (0, 0));
        tracked.is_evicted = true;
        // The entry itself lives on while a chore, or a reply that may yet be taken back, refers to it.
        tracked.history = no_history(&file.path);
        self.polled.lock().remove(file);
        self.table.write().remove(&file.path);
    }

    pub fn mark_dirty(&self, file: &FileRef, tracked: &mut Tracked, alarm: &Alarm) {
        if !std::mem::replace(&mut tracked.is_dirty, true) {
            self.dirty.lock().push(file.clone());
            alarm.note_work();
        }
    }

    pub fn set_weight(&self, tracked: &mut Tracked, weight: (usize, usize)) {
        self.memory.fetch_add(weight.0.wrapping_sub(tracked.weight.0), Ordering::Relaxed);
        self.disk.fetch_add(weight.1.wrapping_sub(tracked.weight.1), Ordering::Relaxed);
        tracked.weight = weight;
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
