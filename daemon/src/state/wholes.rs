//! Work that is not made of lines. A binary file, a mode or a symlink has one author, and is taken or lost whole.
//!
//! These types are stored as they are, so a change to one needs a migration.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use readledger_engine::Time;
use serde::{Deserialize, Serialize};

use crate::git::Head;

/// What is at a path, but for its lines.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Shape {
    Absent,
    Text { executable: bool },
    Binary { executable: bool, version: [u8; 32] },
    Link { target: Vec<u8> },
}

/// A shape, and who gave it to the file.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Made {
    pub shape: Shape,
    /// Nothing for an outside process.
    pub by: Option<Arc<str>>,
    /// Those of a binary file, unless there was no room for them.
    pub bytes: Option<Arc<[u8]>>,
}

/// A shape that the file has lost.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Former {
    pub made: Made,
    /// In milliseconds since 1970.
    pub time: u64,
    /// The agent whose command took it, and the start of that command.
    pub culprit: Option<(Arc<str>, String)>,
    /// It was reverted, or HEAD's version has changed since. It comes back only if its path is named.
    pub is_discarded: bool,
    /// Its author has heard, or need not.
    pub is_told: bool,
}

/// One file's, which has one author at a time.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Whole {
    /// Where HEAD was at the last look, and what it held.
    pub head: Head,
    pub committed: Shape,
    pub now: Made,
    pub lost: Option<Former>,
    /// The commit at `head` has taken it, and the rest is as it was before that. It is kept in case HEAD steps back.
    pub is_done: bool,
}

impl Shape {
    /// Whether the lines of a file say all there is to say of its content.
    pub fn is_lines(&self) -> bool {
        matches!(self, Self::Absent | Self::Text { .. })
    }

    pub fn is_executable(&self) -> Option<bool> {
        match self {
            Self::Text { executable } | Self::Binary { executable, .. } => Some(*executable),
            Self::Absent | Self::Link { .. } => None,
        }
    }

    /// Whether there is more between the two than lines: a text file that comes or goes takes its mode along.
    pub fn differs_from(&self, other: &Self) -> bool {
        self != other && !(self.is_lines() && other.is_lines() && [self, other].contains(&&Self::Absent))
    }

    pub fn has_content_of(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Binary { version, .. }, Self::Binary { version: theirs, .. }) => version == theirs,
            (Self::Text { .. }, Self::Text { .. }) => true,
            _ => self == other,
        }
    }
}

impl Former {
    pub fn new(made: Made, time: Time) -> Self {
        Self { made, time: time.0, culprit: None, is_discarded: false, is_told: false }
    }
}

impl Whole {
    /// Whether the file's shape is a change from HEAD.
    pub fn stands(&self) -> bool {
        self.now.shape.differs_from(&self.committed)
    }

    pub fn is_outside(&self) -> bool {
        self.stands() && self.now.by.is_none()
    }

    /// Takes a new shape that an outside process has given the file. What stood is lost, unless it `is_committed`.
    pub fn replace(&mut self, mut found: Made, is_committed: bool, time: Time) {
        if let Some(back) = self.lost.take_if(|lost| lost.made.shape == found.shape) {
            found.by = back.made.by;
        }
        let stood = self.stands() && !is_committed;
        let old = std::mem::replace(&mut self.now, found);
        // A person who saves a file again has lost nothing.
        let is_wipe = self.now.shape == self.committed && self.lost.as_ref().is_none_or(|lost| lost.made.by.is_none());
        if stood && (old.by.is_some() || is_wipe) {
            self.lost = Some(Former::new(old, time));
        }
    }

    /// Makes the present shape an agent's. What it has so replaced of its own work is no loss.
    pub fn credit(&mut self, agent: &Arc<str>, command: Option<&str>) {
        if self.now.by.get_or_insert_with(|| agent.clone()) == agent {
            self.lost.take_if(|lost| lost.made.by.as_ref() == Some(agent));
        }
        if let Some((lost, command)) = self.lost.as_mut().zip(command) {
            lost.culprit.get_or_insert_with(|| (agent.clone(), command.to_owned()));
        }
    }

    /// What it has lost, unless that was on purpose.
    pub fn accident(&self) -> Option<&Former> {
        self.lost.as_ref().filter(|lost| !lost.is_discarded)
    }

    fn weight(&self) -> usize {
        let both = [&self.now].into_iter().chain(self.lost.as_ref().map(|lost| &lost.made));
        both.filter_map(|made| made.bytes.as_ref()).map(|bytes| bytes.len()).sum()
    }
}

/// By resolved path.
#[derive(Default)]
pub struct Wholes {
    all: BTreeMap<PathBuf, Whole>,
    /// The agents' work that has been committed.
    done: BTreeMap<PathBuf, Whole>,
    unsaved: BTreeSet<PathBuf>,
    /// Those in which an agent has work, standing or lost.
    owned: BTreeSet<PathBuf>,
    bytes: usize,
}

impl FromIterator<(PathBuf, Whole)> for Wholes {
    /// From the store.
    fn from_iter<I: IntoIterator<Item = (PathBuf, Whole)>>(stored: I) -> Self {
        let mut wholes = Self::default();
        stored.into_iter().for_each(|(path, whole)| wholes.put(&path, whole));
        Self { unsaved: BTreeSet::new(), ..wholes }
    }
}

impl Wholes {
    pub fn mark_all_unsaved(&mut self) {
        self.unsaved.extend(self.all.keys().chain(self.done.keys()).cloned());
    }

    pub fn get(&self, path: &Path) -> Option<&Whole> {
        self.all.get(path)
    }

    pub fn done(&self, path: &Path) -> Option<&Whole> {
        self.done.get(path)
    }

    pub fn under<'a>(&'a self, folder: &'a Path) -> impl Iterator<Item = (&'a PathBuf, &'a Whole)> {
        self.all.range(folder.to_owned()..).take_while(move |(path, _)| path.starts_with(folder))
    }

    /// Those in which an agent has work, standing or lost.
    pub fn of_agents(&self) -> impl Iterator<Item = (&PathBuf, &Whole)> {
        self.owned.iter().filter_map(|path| self.all.get_key_value(path))
    }

    /// One that says nothing is dropped.
    pub fn put(&mut self, path: &Path, whole: Whole) {
        let old = self.all.remove(path);
        self.bytes -= old.as_ref().map_or(0, Whole::weight);
        self.owned.remove(path);
        if whole.is_done {
            self.done.insert(path.to_owned(), whole);
        } else if whole.stands() || whole.lost.is_some() {
            if whole.now.by.is_some() || whole.lost.as_ref().is_some_and(|lost| lost.made.by.is_some()) {
                self.done.remove(path);
                self.owned.insert(path.to_owned());
            }
            self.bytes += whole.weight();
            self.all.insert(path.to_owned(), whole);
        } else if old.is_none() {
            return;
        }
        self.unsaved.insert(path.to_owned());
    }

    pub fn change<T>(&mut self, path: &Path, change: impl FnOnce(&mut Whole) -> T) -> Option<T> {
        let mut whole = self.all.get(path)?.clone();
        let result = change(&mut whole);
        self.put(path, whole);
        Some(result)
    }

    /// Whether this many more bytes can be kept under a cap. What was reverted, and what no agent lost, gives way.
    pub fn make_room(&mut self, bytes: usize, cap: usize) -> bool {
        if self.bytes + bytes > cap {
            self.forget_losses(|lost| lost.is_discarded || lost.made.by.is_none());
        }
        self.bytes + bytes <= cap
    }

    pub fn forget_losses(&mut self, is_over: impl Fn(&Former) -> bool) {
        let over = self.all.iter().filter(|(_, whole)| whole.lost.as_ref().is_some_and(&is_over));
        for path in over.map(|(path, _)| path.clone()).collect::<Vec<_>>() {
            self.change(&path, |whole| whole.lost = None);
        }
    }

    pub fn forget_done(&mut self, is_over: impl Fn(&str) -> bool) {
        let over = self.done.extract_if(.., |_, whole| whole.now.by.as_deref().is_none_or(&is_over));
        self.unsaved.extend(over.map(|(path, _)| path));
    }

    pub fn take_unsaved(&mut self) -> Vec<(PathBuf, Option<Whole>)> {
        let unsaved = std::mem::take(&mut self.unsaved).into_iter();
        unsaved.map(|path| (path.clone(), self.all.get(&path).or(self.done.get(&path)).cloned())).collect()
    }
}
