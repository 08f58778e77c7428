//! A clock, a disk and a watcher in memory, which do only what the simulation tells them to.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use parking_lot::{Mutex, MutexGuard};

use super::repository::Commits;
use super::{ROOT, Texts};
use crate::disk::{CommitError, FileChange, LoadError, ResolveError, Stamp};
use crate::git::{Git, Repository};
use crate::host::{Clock, Disk, Entry, Host, Kind, OpenFile, Sink, Watch};
use crate::watch::{Changed, Coverage, Health, Reach, Signal};

/// Writes within one tick get the same time, as they do from the kernel.
const TICK: Duration = Duration::from_millis(4);
const START: Duration = Duration::from_secs(1_700_000_000);

/// What goes wrong in the next commit.
#[derive(Debug)]
pub enum Fault {
    DiskFull,
    /// Another process saves this text to this file just before.
    Race(String, String),
    PanicBefore,
    PanicAfter,
}

#[derive(Clone)]
struct Node {
    text: String,
    inode: u64,
    modified: Duration,
    /// A rename moves this time too.
    changed: Duration,
}

#[derive(Default)]
pub struct Machine {
    elapsed: Duration,
    files: BTreeMap<PathBuf, Node>,
    inodes: u64,
    /// A file that has been cut short and is still open, with the text that it will have.
    unfinished: Option<(PathBuf, String)>,
    signals: VecDeque<Signal>,
    sink: Option<Arc<Sink>>,
    pub fault: Option<Fault>,
    /// The kernel has run out of watches.
    pub cannot_watch: bool,
    /// Signals wait until a request asks for them, and then only say how each file differs, as on macOS.
    pub is_watcher_late: bool,
    /// Where such a watcher last saw each inode.
    listed: BTreeMap<u64, PathBuf>,
    armed: BTreeSet<PathBuf>,
    /// The counts of writes since the daemon last asked what had changed, if it ever has.
    changed: Option<BTreeMap<PathBuf, u32>>,
    /// Reading this file fails.
    pub unreadable: Option<String>,
    /// All files as they were just before the last commit that succeeded.
    pub before_commit: Option<Texts>,
    /// How many times a file has been read or asked for its stamp.
    pub looks: usize,
}

fn path_of(name: &str) -> PathBuf {
    Path::new(ROOT).join(name)
}

fn name_of(path: &Path) -> String {
    path.strip_prefix(ROOT).unwrap().to_str().unwrap().to_owned()
}

impl Machine {
    pub fn texts(&self) -> Texts {
        self.files.iter().map(|(path, node)| (name_of(path), node.text.clone())).collect()
    }

    pub fn pass(&mut self, time: Duration) {
        self.elapsed += time;
    }

    fn now(&self) -> Duration {
        START + Duration::from_nanos((self.elapsed.as_nanos() / TICK.as_nanos() * TICK.as_nanos()) as u64)
    }

    fn note_change(&mut self, path: PathBuf, writes: u32) {
        if let Some(changed) = &mut self.changed {
            *changed.entry(path).or_default() += writes;
        }
    }

    /// Changes a file in place with no signal, as a store through a mapping does.
    pub fn store(&mut self, name: &str, text: String) {
        self.note_change(path_of(name), 0);
        self.inodes += 1;
        let inode = self.files.get(&path_of(name)).map_or(self.inodes, |node| node.inode);
        self.files.insert(path_of(name), Node { text, inode, modified: self.now(), changed: self.now() });
    }

    pub fn save(&mut self, name: &str, text: String) {
        self.store(name, text);
        self.note_change(path_of(name), 1);
        self.signals.push_back(Signal::Written(path_of(name)));
    }

    /// Empties a file, and leaves it open until [`Machine::finish_saving`].
    pub fn begin_saving(&mut self, name: &str, text: String) {
        self.store(name, String::new());
        self.signals.push_back(Signal::Touched(path_of(name)));
        self.unfinished = Some((path_of(name), text));
    }

    pub fn finish_saving(&mut self) {
        if let Some((path, text)) = self.unfinished.take() {
            self.save(&name_of(&path), text);
        }
    }

    pub fn being_saved(&self) -> Option<String> {
        self.unfinished.as_ref().map(|(path, _)| name_of(path))
    }

    pub fn delete(&mut self, name: &str) {
        self.files.remove(&path_of(name));
        self.note_change(path_of(name), 0);
        self.signals.push_back(Signal::Removed(path_of(name)));
    }

    pub fn rename(&mut self, from: &str, to: &str) {
        let (from, to) = (path_of(from), path_of(to));
        let node = self.files.remove(&from).expect("only a file that exists is renamed");
        self.files.insert(to.clone(), Node { changed: self.now(), ..node });
        self.note_change(from.clone(), 0);
        self.note_change(to.clone(), 1);
        let ends = [Signal::Removed(from.clone()), Signal::Departed(from.clone()), Signal::Written(to.clone())];
        self.signals.extend(ends.into_iter().chain([Signal::Renamed { from, to }]));
    }

    pub fn overflow(&mut self) {
        self.signals = [Signal::Overflow].into();
    }

    /// What a late watcher makes of some signals: one for each file, which says only whether it is there now, and the
    /// renames that the inodes show. It looks at armed files ahead of the others, unless one has gone.
    fn merged(&mut self, signals: VecDeque<Signal>) -> VecDeque<Signal> {
        let (mut paths, mut rest) = (BTreeSet::new(), Vec::new());
        for signal in signals {
            match signal {
                Signal::Written(path) | Signal::Changed(path) | Signal::Touched(path) | Signal::Removed(path) => {
                    paths.insert(path);
                }
                Signal::Renamed { .. } | Signal::Departed(_) => {}
                signal => rest.push(signal),
            }
        }
        let now: BTreeMap<u64, PathBuf> = self.files.iter().map(|(path, node)| (node.inode, path.clone())).collect();
        let has_gap = self.listed.values().any(|path| !self.files.contains_key(path));
        for (inode, from) in std::mem::replace(&mut self.listed, now) {
            let is_seen = |to: &PathBuf| has_gap || !self.armed.contains(&from) || self.armed.contains(to);
            let to = self.listed.get(&inode).filter(|&to| *to != from && is_seen(to));
            rest.extend(to.map(|to| Signal::Renamed { from, to: to.clone() }));
        }
        let end = |path| if self.files.contains_key(&path) { Signal::Changed(path) } else { Signal::Removed(path) };
        paths.into_iter().map(end).chain(rest).collect()
    }

    fn stamp(&mut self, path: &Path) -> Option<Stamp> {
        self.looks += 1;
        let Node { text, inode, modified, changed } = self.files.get(path)?;
        Some(Stamp {
            dev: 8 << 8,
            inode: *inode,
            size: text.len() as u64,
            mtime: modified.as_nanos() as i128,
            ctime: changed.as_nanos() as i128,
            nlink: 1,
            mode: 0o100_644,
        })
    }
}

pub type Meanwhile = Box<dyn FnMut() + Send>;

/// A [`Machine`], shared between the simulation and the daemon.
#[derive(Clone)]
pub struct World {
    machine: Arc<Mutex<Machine>>,
    pub commits: Arc<Commits>,
    /// Runs ahead of each look at the disk, as other processes and the watcher's thread can.
    pub meanwhile: Arc<Mutex<Option<Meanwhile>>>,
    began: Instant,
}

impl World {
    pub fn new() -> Self {
        Self { machine: Arc::default(), commits: Arc::default(), meanwhile: Arc::default(), began: Instant::now() }
    }

    pub fn machine(&self) -> MutexGuard<'_, Machine> {
        self.machine.lock()
    }

    /// The machine, once the others have had their turn.
    fn look(&self) -> MutexGuard<'_, Machine> {
        if let Some(Some(others)) = self.meanwhile.try_lock().as_deref_mut() {
            others();
        }
        self.machine()
    }

    /// Delivers the oldest signal alone, or all that a late watcher has gathered.
    pub fn signal_once(&self) {
        let mut machine = self.machine();
        if machine.is_watcher_late {
            drop(machine);
            return self.drain();
        }
        let (Some(signal), Some(sink)) = (machine.signals.pop_front(), machine.sink.clone()) else { return };
        // The watcher tells a departure from a replacement by what is there when it hears of it.
        if !matches!(&signal, Signal::Departed(path) if machine.files.contains_key(path)) {
            drop(machine);
            sink(signal);
        }
    }

    /// For a new daemon, which hears nothing of what came before it.
    pub fn host(&self) -> Host {
        let world = self.clone();
        let watch = move |sink| {
            world.machine().sink = Some(Arc::new(sink));
            world.machine().signals.clear();
            world.machine().changed = None;
            Box::new(world) as Box<dyn Watch>
        };
        let part = || Box::new(self.clone());
        Host { clock: part(), disk: part(), git: part(), watch: Box::new(watch) }
    }
}

impl Clock for World {
    fn wall(&self) -> SystemTime {
        SystemTime::UNIX_EPOCH + START + self.machine().elapsed
    }

    fn instant(&self) -> Instant {
        self.began + self.machine().elapsed
    }

    /// The daemon sleeps only to let a writer finish.
    fn sleep(&self, duration: Duration) {
        self.machine().pass(duration);
        self.machine().finish_saving();
    }
}

impl Git for World {
    fn repository(&self, _: &Path) -> Option<Arc<dyn Repository>> {
        self.commits.latest().map(|_| self.commits.clone() as _)
    }
}

impl Disk for World {
    fn canonical_folder(&self, path: &Path) -> io::Result<PathBuf> {
        Ok(path.to_owned())
    }

    fn is_remote(&self, _: &Path) -> bool {
        false
    }

    fn ignores_case(&self, _: &Path) -> bool {
        false
    }

    fn resolve(&self, root: &Path, path: &Path) -> Result<PathBuf, ResolveError> {
        Ok(root.join(path).components().collect())
    }

    fn kind(&self, path: &Path) -> Option<Kind> {
        let machine = self.look();
        if machine.files.contains_key(path) {
            return Some(Kind::File);
        }
        (path == Path::new(ROOT) || machine.files.keys().any(|file| file.starts_with(path))).then_some(Kind::Folder)
    }

    fn stamp(&self, path: &Path) -> Option<Stamp> {
        self.look().stamp(path)
    }

    fn load(&self, path: &Path, _: u64) -> Result<Box<dyn OpenFile>, LoadError> {
        let mut machine = self.look();
        let stamp = machine.stamp(path).ok_or(LoadError::Missing)?;
        if machine.unreadable == Some(name_of(path)) {
            return Err(LoadError::Io(io::Error::from_raw_os_error(libc::EIO)));
        }
        let (node, has_writer) = (machine.files[path].clone(), machine.being_saved() == Some(name_of(path)));
        let is_settled = !has_writer && machine.now() > node.changed;
        Ok(Box::new(Snapshot { text: node.text, stamp, has_writer, is_settled }))
    }

    fn read_link(&self, _: &Path) -> Option<Vec<u8>> {
        None
    }

    fn commit(&self, changes: &[FileChange<'_>]) -> Result<(), CommitError> {
        let Some(first) = changes.first() else { return Ok(()) };
        let mut machine = self.machine();
        let fault = machine.fault.take();
        match &fault {
            Some(Fault::DiskFull) => {
                return Err(CommitError::Io { path: first.path.to_owned(), source: io::ErrorKind::StorageFull.into() });
            }
            Some(Fault::Race(name, text)) => machine.save(name, text.clone()),
            Some(Fault::PanicBefore) => std::panic::resume_unwind(Box::new(Injected)),
            Some(Fault::PanicAfter) | None => {}
        }
        for change in changes {
            if machine.being_saved() == Some(name_of(change.path)) {
                return Err(CommitError::Busy(change.path.to_owned()));
            }
            if machine.files.get(change.path).map(|node| node.text.as_bytes()) != change.before {
                return Err(CommitError::Changed(change.path.to_owned()));
            }
        }
        machine.before_commit = Some(machine.texts());
        for change in changes {
            machine.files.remove(change.path);
            match change.after {
                Some(bytes) => {
                    machine.store(&name_of(change.path), String::from_utf8(bytes.to_vec()).unwrap());
                    machine.signals.push_back(Signal::Changed(change.path.to_owned()));
                }
                None => machine.delete(&name_of(change.path)),
            }
        }
        if let Some(Fault::PanicAfter) = fault {
            std::panic::resume_unwind(Box::new(Injected));
        }
        Ok(())
    }

    fn commit_unsynced(&self, changes: &[FileChange<'_>]) -> Result<Option<PathBuf>, CommitError> {
        self.commit(changes).map(|()| None)
    }

    fn sync_folder(&self, _: &Path) -> io::Result<()> {
        Ok(())
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<PathBuf>> {
        Ok(self.machine().files.keys().filter(|path| path.parent() == Some(folder)).cloned().collect())
    }

    fn walk(&self, _: &Path, top: &Path) -> Box<dyn Iterator<Item = Entry>> {
        let machine = self.machine();
        let files = machine.files.iter().filter(|(path, _)| path.starts_with(top));
        let entries: Vec<_> = files.map(|(path, node)| Entry { path: path.clone(), inode: node.inode }).collect();
        Box::new(entries.into_iter())
    }
}

/// What a panic carries if the simulation asked for it.
pub struct Injected;

struct Snapshot {
    text: String,
    stamp: Stamp,
    has_writer: bool,
    is_settled: bool,
}

impl OpenFile for Snapshot {
    fn bytes(&self) -> &[u8] {
        self.text.as_bytes()
    }

    fn into_bytes(self: Box<Self>) -> Vec<u8> {
        self.text.into_bytes()
    }

    fn stamp(&self) -> Stamp {
        self.stamp
    }

    fn mode(&self) -> u32 {
        0o644
    }

    fn has_writer(&self) -> bool {
        self.has_writer
    }

    fn is_settled(&self) -> bool {
        self.is_settled
    }
}

impl Watch for World {
    fn arm(&self, _: &Path, file: &Path) -> bool {
        self.machine().armed.insert(file.to_owned());
        !self.machine().cannot_watch
    }

    fn arm_inode(&self, _: &Path) -> bool {
        true
    }

    fn note_write(&self, _: &Path, _: &Path) {
        if self.machine().is_watcher_late {
            self.drain();
        }
    }

    fn cover(&self, _: &Path, _: usize) {}

    fn wait_covered(&self, _: &Path, _: Duration) -> Coverage {
        Coverage::Complete
    }

    fn release(&self, _: &Path) {}

    fn is_ignored(&self, _: &Path, _: &Path) -> bool {
        false
    }

    fn drain_armed(&self, _: &Path) {
        self.drain();
    }

    fn drain_file(&self, _: &Path, _: &Path) {
        self.drain();
    }

    fn drain(&self) {
        let mut machine = self.machine();
        let (mut signals, sink) = (std::mem::take(&mut machine.signals), machine.sink.clone());
        if machine.is_watcher_late {
            signals = machine.merged(signals);
        }
        let is_deaf = machine.cannot_watch;
        drop(machine);
        if let Some(sink) = sink.filter(|_| !is_deaf) {
            signals.into_iter().for_each(&**sink);
        }
    }

    fn take_changes(&self, _: &Path, reach: Reach) -> Vec<Changed> {
        if reach == Reach::Everything {
            self.drain();
        }
        let mut machine = self.machine();
        let can_count = !machine.cannot_watch && !machine.is_watcher_late;
        let changed = machine.changed.replace(BTreeMap::new()).unwrap_or_default().into_iter();
        changed.map(|(path, writes)| Changed { path, writes: if can_count { writes } else { 0 } }).collect()
    }

    fn health(&self) -> Health {
        Health { watches: 0, overflows: 0, degraded: None }
    }
}
