//! One root's stamps, and the signals that their differences stand for.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ops::Bound;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use parking_lot::Mutex;

use crate::disk::{self, Stamp};
use crate::watch::ignored::IgnoreRules;
use crate::watch::signal::{Signal, Sink};
use crate::watch::tree::{Difference, Held, Listing, Tree};

/// Each pinned file costs every request a stamp, and nobody says when one is no longer needed. So all are let go when
/// their number has doubled and is above this, and those in use are armed again.
const MANY_PINS: usize = 1024;
/// How often the tree is listed in search of a file that may be moved on meanwhile.
const MAX_LISTINGS: usize = 3;

pub struct Root {
    pub path: PathBuf,
    rules: Arc<IgnoreRules>,
    sink: Arc<Sink>,
    /// Held until the signals are sent, so that whoever gets it next knows that they have been.
    state: Mutex<State>,
}

struct State {
    tree: Tree,
    /// Whether the tree has had its first listing.
    is_filled: bool,
    max_pins: usize,
    /// The stamp of `.git`, if any change there will move it.
    git: Option<Stamp>,
}

impl Root {
    pub fn new(path: &Path, rules: Arc<IgnoreRules>, sink: Arc<Sink>) -> Self {
        let state = State { tree: Tree::new(path), is_filled: false, max_pins: MANY_PINS, git: None };
        Self { path: path.to_owned(), rules, sink, state: Mutex::new(state) }
    }

    pub fn fill(&self) {
        let listing = Listing::of(&self.path, &self.path);
        let mut state = self.state.lock();
        state.tree.fill(listing);
        state.is_filled = true;
    }

    pub fn pin(&self, file: &Path) {
        // Taking a new file up in silence would hide the move that brought it.
        self.look_if_changed(file);
        let mut state = self.state.lock();
        if state.tree.pinned.len() >= state.max_pins {
            state.max_pins *= 2;
            self.unpin(&mut state);
        }
        state.tree.pin(file);
    }

    pub fn unpin_all(&self) {
        self.unpin(&mut self.state.lock());
    }

    fn unpin(&self, state: &mut State) {
        // Nothing arms `.git/HEAD` again.
        state.tree.pinned.retain(|file| file.ends_with(".git/HEAD"));
        (self.sink)(Signal::Folder(self.path.clone()));
    }

    /// A file's change may be one end of a move, so the pinned files are compared along with it.
    pub fn look_if_changed(&self, file: &Path) {
        let (mut state, mut found) = (self.state.lock(), Vec::new());
        if state.is_filled && file.starts_with(&self.path) && !state.tree.is_current(file) {
            state.tree.look(file, &self.rules, &mut found);
            self.look_at_pinned_in(&mut state, &self.path, &mut found);
            self.report(&mut state, found);
        }
    }

    pub fn look_at_pinned(&self) {
        let (mut state, mut found) = (self.state.lock(), Vec::new());
        self.look_at_pinned_in(&mut state, &self.path, &mut found);
        self.report(&mut state, found);
    }

    fn look_at_pinned_in(&self, state: &mut State, top: &Path, found: &mut Vec<Difference>) {
        let onwards = state.tree.pinned.range::<Path, _>((Bound::Included(top), Bound::Unbounded));
        for file in onwards.take_while(|file| file.starts_with(top)).cloned().collect::<Vec<_>>() {
            state.tree.look(&file, &self.rules, found);
        }
    }

    /// Follows up events. The root's own path stands for all of it.
    pub fn look_at(&self, paths: &BTreeSet<PathBuf>) {
        let is_all = paths.iter().any(|path| *path == self.path || path.ends_with(".gitignore"));
        if is_all {
            self.rules.invalidate();
        }
        let listing = is_all.then(|| Listing::of(&self.path, &self.path));
        let (mut state, mut found) = (self.state.lock(), Vec::new());
        if let Some(listing) = listing {
            state.tree.compare(&listing, &self.rules, &mut found);
        }
        for path in paths.iter().filter(|path| path.starts_with(&self.path)) {
            state.tree.look(path, &self.rules, &mut found);
            self.look_at_pinned_in(&mut state, path, &mut found);
        }
        self.report(&mut state, found);
    }

    fn report(&self, state: &mut State, mut found: Vec<Difference>) {
        // A file in use that is gone may be anywhere, and the event that says where may be yet to come.
        let is_missed = |it: &Difference| it.after.is_none() && state.tree.pinned.contains(&it.path);
        if state.is_filled && found.iter().any(is_missed) {
            for _ in 0..MAX_LISTINGS {
                if state.tree.compare(&Listing::of(&self.path, &self.path), &self.rules, &mut found) == Held::Still {
                    break;
                }
            }
        }
        for difference in found.iter().filter(|it| it.after.is_some_and(|seen| seen.is_folder)) {
            self.rules.folder_replaced(&difference.path);
        }
        // A file stays in use under its new name, from which it may be moved on.
        let in_use = found.iter().filter(|it| state.tree.pinned.contains(&it.path));
        let in_use: HashSet<u64> = in_use.filter_map(|it| Some(it.before?.identity)).collect();
        for arrival in found.iter().filter(|it| it.after.is_some_and(|seen| in_use.contains(&seen.identity))) {
            state.tree.pinned.insert(arrival.path.clone());
        }
        self.look_at_git(state);
        signals(&found, &**self.sink);
    }

    /// git makes a lock file there for all that it does, which moves the folder's times.
    fn look_at_git(&self, state: &mut State) {
        let (git, moment) = (self.path.join(".git"), SystemTime::now());
        let stamp = disk::stamp(&git).ok().flatten();
        if stamp != state.git {
            state.git = stamp.filter(|stamp| stamp.predates(moment));
            (self.sink)(Signal::Changed(git.join("index")));
        }
    }
}

/// Sends what inotify would have, as far as two stamps can tell.
fn signals(found: &[Difference], sink: &dyn Fn(Signal)) {
    let is_arrival = |it: &&Difference| it.after.map(|seen| seen.identity) != it.before.map(|seen| seen.identity);
    let arrivals = found.iter().filter(is_arrival).filter_map(|it| Some((it.after?.identity, it.path.as_path())));
    let arrivals: HashMap<u64, &Path> = arrivals.collect();
    let departures = found.iter().filter(|it| it.after.is_none());
    let renames = departures.filter_map(|it| Some((it.path.as_path(), *arrivals.get(&it.before?.identity)?)));
    let renames: HashMap<&Path, &Path> = renames.collect();
    let destinations: BTreeSet<&Path> = renames.values().copied().collect();
    // What went along with its folder has no signal of its own.
    let is_carried = |from: &Path, to: &Path| {
        let folders = from.parent().zip(to.parent());
        from.file_name() == to.file_name() && folders.is_some_and(|(from, to)| renames.get(from) == Some(&to))
    };
    // A file that has been renamed and replaced has changed too, which is signalled below.
    for replaced in found.iter().filter(is_arrival).filter(|it| it.after.is_some_and(|seen| !seen.is_folder)) {
        if let Some(&to) = replaced.before.and_then(|seen| arrivals.get(&seen.identity)) {
            sink(Signal::Renamed { from: replaced.path.clone(), to: to.to_owned() });
        }
    }
    for Difference { path, before, after } in found {
        if renames.contains_key(path.as_path()) || destinations.contains(path.as_path()) {
            continue;
        }
        let kinds: &[fn(PathBuf) -> Signal] = match (before, after) {
            (Some(before), None) if before.is_folder => &[Signal::Departed, Signal::Folder],
            (_, None) => &[Signal::Removed],
            (_, Some(after)) if after.is_folder => &[Signal::Folder],
            (None, _) => &[Signal::Created, Signal::Changed],
            (Some(before), Some(after)) if before.looks_like(*after) => &[Signal::Touched],
            _ => &[Signal::Changed],
        };
        kinds.iter().for_each(|signal| sink(signal(path.clone())));
    }
    for Difference { path: from, before, .. } in found {
        let Some(&to) = renames.get(from.as_path()).filter(|&to| !is_carried(from, to)) else { continue };
        let is_folder = before.is_some_and(|seen| seen.is_folder);
        sink(Signal::Departed(from.clone()));
        if is_folder {
            sink(Signal::Folder(from.clone()));
            sink(Signal::Folder(to.to_owned()));
        } else {
            sink(Signal::Removed(from.clone()));
            sink(Signal::Created(to.to_owned()));
            sink(Signal::Changed(to.to_owned()));
        }
        sink(Signal::Renamed { from: from.clone(), to: to.to_owned() });
    }
}
