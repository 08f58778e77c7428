//! An agent's recent writing calls, each with its files, so that an undo takes all of a call back or none.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};

use readledger_engine::{Call, Direction};

/// How many calls are remembered.
const MAX_CALLS: usize = 512;

/// What one call did to one file.
#[derive(Clone, Debug)]
pub struct WrittenFile {
    pub path: PathBuf,
    /// The other path, if this is the old end of a move.
    pub moved_to: Option<PathBuf>,
    /// The call that undid it, unless it stands.
    pub undone_by: Option<Call>,
}

impl WrittenFile {
    fn can_go(&self, direction: Direction) -> bool {
        self.undone_by.is_some() == (direction == Direction::Redo)
    }
}

#[derive(Clone, Debug)]
pub struct Write {
    pub call: Call,
    pub files: Vec<WrittenFile>,
}

impl Write {
    /// The files that an undo or a redo of it has to change.
    pub fn paths(&self, direction: Direction) -> impl Iterator<Item = &Path> {
        self.files.iter().filter(move |file| file.can_go(direction)).map(|file| file.path.as_path())
    }

    /// The other end, if it moved a file from or to `path`.
    pub fn other_end(&self, path: &Path) -> Option<&Path> {
        self.files.iter().find_map(|file| match file.moved_to.as_deref()? {
            to if file.path == path => Some(to),
            to if to == path => Some(file.path.as_path()),
            _ => None,
        })
    }
}

/// Oldest first.
#[derive(Clone, Debug, Default)]
pub struct Writes(pub VecDeque<Write>);

impl Writes {
    /// Records what `call` did to a file, or that this has been undone or redone.
    pub fn note(&mut self, call: Call, file: WrittenFile) {
        let at = self.0.binary_search_by_key(&call, |write| write.call).unwrap_or_else(|at| {
            self.0.insert(at, Write { call, files: Vec::with_capacity(1) });
            at
        });
        let files = &mut self.0[at].files;
        match files.iter_mut().find(|known| known.path == file.path) {
            Some(known) => known.undone_by = file.undone_by,
            None => files.push(file),
        }
        self.0.drain(..self.0.len().saturating_sub(MAX_CALLS));
    }

    pub fn get(&self, call: Call) -> Option<&Write> {
        self.0.iter().rfind(|write| write.call == call)
    }

    /// The last call that stands or that was undone, among the files that `counts`.
    pub fn next_to(&self, direction: Direction, counts: impl Fn(&Path) -> bool) -> Option<&Write> {
        let rank = |write: &Write| {
            let files = write.files.iter().filter(|file| file.can_go(direction) && counts(&file.path));
            files.map(|file| file.undone_by.unwrap_or(write.call)).max()
        };
        self.0
            .iter()
            .filter_map(|write| Some((rank(write)?, write)))
            .max_by_key(|&(rank, _)| rank)
            .map(|(_, write)| write)
    }

    /// Whether the last thing that the agent did was to undo a write.
    pub fn ends_with_undo(&self) -> bool {
        let undone = self.0.iter().flat_map(|write| &write.files).filter_map(|file| file.undone_by).max();
        undone > self.0.back().map(|write| write.call)
    }
}
