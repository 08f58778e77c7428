//! What one call is to do to each of its files.

use std::collections::BTreeMap;
use std::path::PathBuf;

use readledger_engine::{Direction, Item, Overwrite};
use readledger_proto::request::EditItem;
use readledger_wording::problem;
use readledger_wording::size;

use super::Refusable;
use super::failures::Failures;
use super::paths::{Target, Writable};
use crate::state::LockedFile;

/// What a batch does to one file.
pub enum Job {
    Edit(Vec<Item>),
    Write(String, Overwrite),
    Delete,
    /// It is moved, with these edits, to that path.
    Depart {
        items: Vec<Item>,
        to: PathBuf,
        /// The text of a new file that takes its place.
        successor: Option<String>,
    },
    /// It is where that file goes.
    Arrive(Target),
    /// The agent's last write is taken back, or made again.
    Undo(Direction),
    /// The agent's lost work is brought back. With other files to bring back, a conflict here refuses nothing.
    Reapply {
        has_others: bool,
    },
}

impl Job {
    pub fn items(&self) -> &[Item] {
        if let Self::Edit(items) | Self::Depart { items, .. } = self { items } else { &[] }
    }
}

pub struct Batch {
    /// In the order in which their locks are taken.
    pub jobs: BTreeMap<PathBuf, (Writable, Job)>,
    /// What its items are called, if there is a need to name them.
    pub noun: Option<&'static str>,
    /// The items that could not even be added.
    pub failures: Failures,
    /// The room that the headings of its receipt take.
    pub headings: usize,
    /// The items of an edit as they were sent, if it has several. A refusal keeps them for a retry.
    pub sent: Vec<EditItem>,
}

impl Batch {
    pub fn new(noun: Option<&'static str>) -> Self {
        Self { jobs: BTreeMap::new(), noun, failures: Failures::default(), headings: 0, sent: Vec::new() }
    }

    pub fn add(&mut self, target: Writable, job: Job) -> Refusable<()> {
        match (self.jobs.get_mut(&target.path).map(|(_, earlier)| earlier), job) {
            (Some(Job::Edit(items)), Job::Edit(more)) => items.extend(more),
            (Some(_), _) => return Err(problem::two_things(&target.shown)),
            (None, job) => {
                self.headings += size::above_receipt(&target.shown);
                self.jobs.insert(target.path.clone(), (target, job));
            }
        }
        Ok(())
    }
}

/// A job with its file locked.
pub struct Part<'a> {
    pub target: &'a Target,
    pub job: &'a Job,
    pub file: LockedFile,
}
