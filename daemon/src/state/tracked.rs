//! What a file's lock guards: its history, its ledgers, and what is known of it on disk.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use readledger_engine::{History, Language, Ledger, Rev, Text, Time, Version, Work};

use super::checkouts::Footing;
use super::expected::Expectations;
use super::moves::PatchMove;
use super::wholes::Shape;
use super::workspaces::Workspace;
use crate::disk::Stamp;
use crate::git::CommitId;

/// How many of one path's moves the log can name.
const MAX_MOVES: usize = 16;
/// What a file's entry takes in the tables, beside its own weight.
const ENTRY_BYTES: usize = 700;
/// The same for each of its ledgers.
const LEDGER_ENTRY_BYTES: usize = 80;

#[derive(Debug)]
pub struct Tracked {
    /// It moves on only through `Daemon::advance`.
    pub history: History,
    /// By the agent's name.
    pub ledgers: BTreeMap<Arc<str>, Box<Ledger>>,
    /// The workspace through which it is watched.
    pub workspace: Arc<Workspace>,
    pub phase: Phase,
    /// Why the head is not text, if it is not.
    pub unreadable: Option<Unreadable>,
    pub stamp: Option<LastStamp>,
    /// The inode that was last seen to go from its path.
    pub former_inode: Option<u64>,
    /// The permission bits that it last had.
    pub mode: Option<u32>,
    /// What it was when it was first seen or last compared with HEAD, unless that was more than lines.
    pub compared: Option<Shape>,
    /// Oldest first.
    pub moves: Vec<Move>,
    /// The last time that an outside process moved it, whether or not another file has taken its place.
    pub departure: Option<Departure>,
    /// The path in HEAD from which a file was last moved here.
    pub origin: Option<PathBuf>,
    /// The last file to come here had been here before, which undid its moves.
    pub has_returned: bool,
    pub expected: Expectations,
    /// The last revision that an agent made with its own tool or shell, and so needs no notice of.
    pub self_made: Option<Rev>,
    /// Where its work is counted from, if it has work and is in a git checkout.
    pub footing: Option<Footing>,
    /// Where HEAD was when the file was last seen without work.
    pub seen_at: Option<CommitId>,
    /// The branch on which each agent's work in it began. A detached HEAD has none.
    pub branches: BTreeMap<Arc<str>, Option<String>>,
    /// The version that the store and the journal give, so that the next note need not hold it.
    pub journalled: Option<Version>,
    pub used: Time,
    pub(super) unsaved: Unsaved,
    pub(super) weight: Weight,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    /// The history does not come from the disk yet.
    Unloaded,
    Loaded,
    /// A thread panicked while it held the lock, so nothing here can be trusted.
    Broken,
    /// It has left the table, and whoever waited for its lock must look it up again.
    Evicted,
}

/// Why there is no text at a path.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Unreadable {
    Missing,
    Folder,
    Special,
    Binary,
    TooLarge(u64),
    TooManyLines(usize),
    Io(String),
}

/// A file's stamp at the last look.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LastStamp {
    /// An equal stamp proves equal bytes.
    Settled(Stamp),
    /// The bytes may have changed under an equal stamp.
    Racy(Stamp),
}

impl LastStamp {
    pub fn stamp(self) -> Stamp {
        let (Self::Settled(stamp) | Self::Racy(stamp)) = self;
        stamp
    }
}

/// A step in a file's history at which it went to another path.
#[derive(Clone, Debug)]
pub struct Move {
    pub time: Time,
    pub to: PathBuf,
}

/// A step at which an outside process took a file to another path, where its work is to follow.
#[derive(Clone, Debug)]
pub struct Departure {
    pub rev: Rev,
    pub time: Time,
    pub to: PathBuf,
    pub work: Carried,
    /// The workspace has been searched for the file, since it is not where the renames lead.
    pub is_sought: bool,
}

/// What has become of the work in a file that has left.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Carried {
    NotYet,
    Along,
    /// There was none, or it is to stay.
    Never,
}

/// What the store lacks of a file.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Unsaved {
    #[default]
    Nothing,
    /// The ledgers of these agents, or that they have gone.
    Ledgers(BTreeSet<Arc<str>>),
    Everything,
}

/// A file's share of the two caps, in bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Weight {
    pub memory: usize,
    pub disk: usize,
}

/// Stands in until the file is loaded, which also gives it its grammar.
pub(super) fn no_history(path: &Path) -> History {
    History::new(Language::of(path), Arc::new(Text::placeholder(Version::ABSENT)))
}

impl Tracked {
    pub(super) fn new(path: &Path, workspace: Arc<Workspace>) -> Self {
        Self {
            history: no_history(path),
            ledgers: BTreeMap::new(),
            used: workspace.used(),
            workspace,
            phase: Phase::Unloaded,
            unreadable: None,
            stamp: None,
            former_inode: None,
            mode: None,
            compared: None,
            moves: Vec::new(),
            departure: None,
            origin: None,
            has_returned: false,
            self_made: None,
            footing: None,
            seen_at: None,
            branches: BTreeMap::new(),
            journalled: None,
            expected: Expectations::default(),
            unsaved: Unsaved::Nothing,
            weight: Weight::default(),
        }
    }

    /// An agent's ledger, if it has one, with the history that it refers to.
    pub fn ledger_mut(&mut self, agent: &str) -> Option<(&mut History, &mut Ledger)> {
        Some((&mut self.history, self.ledgers.get_mut(agent)?))
    }

    pub fn has_unsaved_history(&self) -> bool {
        self.unsaved == Unsaved::Everything
    }

    /// As it was last weighed.
    pub fn weight(&self) -> Weight {
        self.weight
    }

    /// The memory that it takes now.
    pub fn memory(&self) -> usize {
        let ledgers: usize = self.ledgers.values().map(|ledger| ledger.weight() + LEDGER_ENTRY_BYTES).sum();
        ENTRY_BYTES + self.history.weight() + ledgers
    }

    /// Where the file went, if it is gone and was moved.
    pub fn moved_to(&self) -> Option<&Path> {
        let last = self.history.times().next().filter(|_| self.history.head().version() == Version::ABSENT)?;
        self.moved_at(last)
    }

    /// Where the step of this time took the file, if that was a move.
    pub fn moved_at(&self, time: Time) -> Option<&Path> {
        self.moves.iter().rfind(|step| step.time == time).map(|step| step.to.as_path())
    }

    /// The path at which HEAD has the file, if it has been moved from there and HEAD has none here.
    pub fn moved_from(&self) -> Option<&Path> {
        self.origin.as_deref().filter(|_| self.history.work().is_some_and(Work::has_origin))
    }

    /// The same for any file with work that was once moved here. That may be long done with.
    pub fn came_from(&self) -> Option<&Path> {
        self.origin.as_deref().filter(|_| self.history.work().is_some())
    }

    /// For the file at `path`, before the patch is recorded.
    pub fn leave_by_patch(&self, path: &Path) -> PatchMove {
        PatchMove { origin: self.moved_from().unwrap_or(path).to_owned(), work: self.history.work_to_move() }
    }

    /// For its new path, afterwards.
    pub fn arrive_by_patch(&mut self, PatchMove { origin, work }: &PatchMove) {
        self.history.take_over_by_patch(work);
        self.origin = Some(origin.clone());
    }

    pub fn note_departure(&mut self, rev: Rev, to: PathBuf) {
        self.departure = self.history.times().next().map(|time| Departure {
            rev,
            time,
            to,
            work: Carried::NotYet,
            is_sought: false,
        });
    }

    pub fn open_departure(&self) -> Option<&Departure> {
        self.departure.as_ref().filter(|departure| departure.work == Carried::NotYet)
    }

    pub fn settle_departure(&mut self, work: Carried) {
        self.departure.iter_mut().for_each(|departure| departure.work = work);
    }

    /// Records that the last step of the history, which took the file away, was a move.
    pub fn note_move(&mut self, to: PathBuf) {
        self.moves.drain(..self.moves.len().saturating_sub(MAX_MOVES - 1));
        self.moves.extend(self.history.times().next().map(|time| Move { time, to }));
    }
}
