//! A root's stream of events, of which only the paths are believed, and the thread that follows them up.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::thread;
use std::time::{Duration, SystemTime};

use notify::{Config, Event, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher as _};
use parking_lot::{Condvar, Mutex};

use super::root::Root;
use crate::disk;
use crate::watch::signal::Coverage;
use crate::watch::tree;

/// How long events are gathered, so that both ends of a rename and all steps of a save are seen together.
const GATHER: Duration = Duration::from_millis(20);
/// How often a root that is gone is looked for.
const RETRY: Duration = Duration::from_millis(250);
/// With more paths than this waiting, they are dropped for a look at the whole tree.
const MAX_PATHS: usize = 50_000;

#[derive(Default)]
struct State {
    paths: BTreeSet<PathBuf>,
    overflows: u64,
    coverage: Coverage,
    /// Why there is no stream.
    trouble: Option<String>,
    is_closing: bool,
}

#[derive(Default)]
struct Shared {
    state: Mutex<State>,
    moved: Condvar,
}

pub struct Hints(Arc<Shared>);

impl Hints {
    pub fn start(root: &Arc<Root>) -> Self {
        let (shared, path) = (Arc::<Shared>::default(), root.path.display());
        let trouble = if !tree::is_project(&root.path) {
            Some(format!("{path} is no project folder, so its files are polled"))
        } else if disk::is_remote(&root.path) {
            Some(format!("{path} is on a network file system, so its files are polled"))
        } else {
            shared.state.lock().coverage = Coverage::InProgress;
            let (theirs, root) = (Arc::clone(&shared), Arc::clone(root));
            let spawned = thread::Builder::new().name("hints".into()).spawn(move || follow(&theirs, &root));
            spawned.err().map(|error| format!("cannot watch {path}, so its files are polled: {error}"))
        };
        if trouble.is_some() {
            *shared.state.lock() = State { trouble, ..State::default() };
        }
        Self(shared)
    }

    pub fn wait_covered(&self, timeout: Duration) -> Coverage {
        let mut state = self.0.state.lock();
        self.0.moved.wait_while_for(&mut state, |state| state.coverage == Coverage::InProgress, timeout);
        state.coverage
    }

    pub fn trouble(&self) -> Option<String> {
        self.0.state.lock().trouble.clone()
    }

    pub fn overflows(&self) -> u64 {
        self.0.state.lock().overflows
    }
}

impl Drop for Hints {
    fn drop(&mut self) {
        self.0.state.lock().is_closing = true;
        self.0.moved.notify_all();
    }
}

/// What tells a folder from one that was made in its place.
fn identity(folder: &Path) -> Option<(u64, Option<SystemTime>)> {
    fs::symlink_metadata(folder).ok().map(|found| (found.ino(), found.created().ok()))
}

fn follow(shared: &Arc<Shared>, root: &Root) {
    let (mut watched, mut overflows) = (identity(&root.path), 0);
    // The stream comes first, so that each change is either in the listing or in an event.
    let mut _stream = open_stream(shared, root);
    root.fill();
    shared.state.lock().coverage = Coverage::Complete;
    shared.moved.notify_all();
    loop {
        let mut state = shared.state.lock();
        let is_idle = |state: &mut State| state.paths.is_empty() && !state.is_closing;
        match watched {
            Some(_) => shared.moved.wait_while(&mut state, is_idle),
            None => _ = shared.moved.wait_while_for(&mut state, is_idle, RETRY),
        }
        if state.is_closing {
            return;
        }
        drop(state);
        thread::sleep(GATHER);
        let mut state = shared.state.lock();
        let (mut paths, overflows_now) = (std::mem::take(&mut state.paths), state.overflows);
        drop(state);
        // A stream may end with its folder, and one that has lost events may not know of new folders.
        let now = (identity(&root.path), overflows_now);
        if now != (watched, overflows) {
            ((watched, overflows), _stream) = (now, open_stream(shared, root));
            paths.insert(root.path.clone());
        }
        root.look_at(&paths);
    }
}

fn open_stream(shared: &Arc<Shared>, root: &Root) -> Option<RecommendedWatcher> {
    let (theirs, top) = (Arc::clone(shared), root.path.clone());
    let note = move |event: notify::Result<Event>| {
        let mut state = theirs.state.lock();
        match event {
            Ok(event) if !event.need_rescan() && state.paths.len() < MAX_PATHS => state.paths.extend(event.paths),
            _ => (state.paths, state.overflows) = ([top.clone()].into(), state.overflows + 1),
        }
        theirs.moved.notify_all();
    };
    let config = Config::default().with_event_kinds(EventKindMask::CORE).with_follow_symlinks(false);
    let stream = RecommendedWatcher::new(note, config).and_then(|mut stream| {
        stream.watch(&root.path, RecursiveMode::Recursive)?;
        Ok(stream)
    });
    let failure = stream.as_ref().err().filter(|_| root.path.exists());
    let trouble =
        failure.map(|error| format!("cannot watch {}, so its files are polled: {error}", root.path.display()));
    shared.state.lock().trouble = trouble;
    if failure.is_some() {
        root.unpin_all();
    }
    stream.ok()
}
