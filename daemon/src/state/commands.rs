//! The shell commands that are running, and what has happened to files meanwhile. They are not stored.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};
use std::time::{Duration, SystemTime};

use parking_lot::Mutex;
use readledger_engine::{Rev, Text, Time, Version};
use readledger_shell::{Action, Effects, Writer};

use super::file::File;
use super::wholes::Shape;
use super::workspaces::Workspace;

/// The most that are open at once. Beyond that, the oldest is taken never to close.
const MAX_OPEN: usize = 1024;
/// How far the time of a file can be behind the clock.
const COARSEST_TIMES: Duration = Duration::from_secs(2);

#[derive(Debug)]
pub struct Command {
    pub agent: Arc<str>,
    /// The harness's id for the tool call.
    pub label: Option<String>,
    pub script: String,
    pub workspace: Arc<Workspace>,
    pub effects: Effects,
    pub opened: Time,
}

impl Command {
    /// Putting a whole folder back as git has it does not count: that cannot be taken for anybody's new work.
    pub fn accounts_for(&self, path: &Path) -> bool {
        let is_meant = |writer: &Writer| writer.action != Action::Restores || writer.target.named() == Some(path);
        self.effects.writers.iter().any(|writer| writer.target.holds(path) && is_meant(writer))
    }
}

/// An outside change to a file.
#[derive(Clone, Debug)]
pub enum OutsideChange {
    /// A step of its history. The file is named too, since a path's revisions start again when it has left the table.
    Lines(Weak<File>, Rev),
    /// It was given this shape.
    Whole(Shape),
}

impl PartialEq for OutsideChange {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Lines(file, rev), Self::Lines(theirs, their_rev)) => file.ptr_eq(theirs) && rev == their_rev,
            (Self::Whole(shape), Self::Whole(theirs)) => shape == theirs,
            _ => false,
        }
    }
}

/// A change, as it was found while a command was open.
#[derive(Clone, Debug)]
pub enum Found {
    Lines {
        file: Weak<File>,
        rev: Rev,
        before: Arc<Text>,
        after: Arc<Text>,
        /// Its writer still had the file open, so the next step may be of the same write.
        is_partial: bool,
    },
    Whole {
        before: Shape,
        after: Shape,
    },
}

impl Found {
    pub fn rev(&self) -> Option<Rev> {
        if let Self::Lines { rev, .. } = self { Some(*rev) } else { None }
    }

    pub fn is_removal(&self) -> bool {
        matches!(self, Self::Lines { after, .. } if after.version() == Version::ABSENT)
    }

    pub fn change(&self) -> OutsideChange {
        match self {
            Self::Lines { file, rev, .. } => OutsideChange::Lines(file.clone(), *rev),
            Self::Whole { after, .. } => OutsideChange::Whole(after.clone()),
        }
    }
}

/// What has happened to one file while a command was open.
#[derive(Clone, Debug, Default)]
pub struct Activity {
    /// In order.
    pub found: Vec<Found>,
    /// The writes that the watcher has counted, less those that a harness's own editor made.
    pub writes: i64,
    /// What the file held as the command began is not known.
    pub is_unclear: bool,
}

/// What a command has been through.
#[derive(Clone, Debug, Default)]
pub struct Course {
    pub files: BTreeMap<PathBuf, Activity>,
    /// The commands of other agents that have been open at the same time, and account for something.
    pub rivals: Vec<Arc<Command>>,
}

impl Course {
    pub fn is_contested(&self, path: &Path) -> bool {
        self.rivals.iter().any(|rival| rival.accounts_for(path))
    }
}

/// Oldest first.
#[derive(Default)]
pub struct Commands(Mutex<Vec<(Arc<Command>, Course)>>);

impl Commands {
    pub fn open(&self, new: &Arc<Command>, mut course: Course) {
        let mut open = self.0.lock();
        if open.len() == MAX_OPEN {
            open.remove(0);
        }
        for (other, theirs) in open.iter_mut().filter(|(other, _)| other.agent != new.agent) {
            if other.effects.may_write && new.effects.may_write {
                theirs.rivals.extend((!new.effects.writers.is_empty()).then(|| new.clone()));
                course.rivals.extend((!other.effects.writers.is_empty()).then(|| other.clone()));
            }
        }
        open.push((new.clone(), course));
    }

    pub fn all(&self) -> Vec<Arc<Command>> {
        self.0.lock().iter().map(|(command, _)| command.clone()).collect()
    }

    pub fn course(&self, command: &Arc<Command>) -> Option<Course> {
        self.0.lock().iter().find(|(open, _)| Arc::ptr_eq(open, command)).map(|(_, course)| course.clone())
    }

    /// The command that accounts for a file with no rival, and what it has found there.
    pub fn only_one_for(&self, path: &Path) -> Option<(Arc<Command>, Activity)> {
        self.0.lock().iter().find_map(|(command, course)| {
            let activity = course.files.get(path).filter(|activity| !activity.is_unclear)?;
            (command.accounts_for(path) && !course.is_contested(path)).then(|| (command.clone(), activity.clone()))
        })
    }

    pub fn end(&self, is_over: impl Fn(&Arc<Command>) -> bool) {
        self.0.lock().retain(|(command, _)| !is_over(command));
    }

    /// Ends a command that never ran, and so was nobody's rival.
    pub fn cancel(&self, command: &Arc<Command>) {
        self.end(|open| Arc::ptr_eq(open, command));
        for (_, course) in self.0.lock().iter_mut() {
            course.rivals.retain(|rival| !Arc::ptr_eq(rival, command));
        }
    }

    /// Whether any could be writing a file.
    pub fn may_write(&self, path: &Path) -> bool {
        self.0.lock().iter().any(|(command, _)| command.effects.may_write && command.workspace.holds(path))
    }

    /// Whether any could have written a file that last changed at this time. One that comes with its folder keeps its time.
    pub fn may_have_written(&self, path: &Path, changed: SystemTime) -> bool {
        let opened = |command: &Command| SystemTime::UNIX_EPOCH + Duration::from_millis(command.opened.0);
        let open = self.0.lock();
        open.iter().any(|(command, _)| opened(command) <= changed + COARSEST_TIMES || command.accounts_for(path))
    }

    /// Adds to what each that could be writing a file knows of it.
    pub fn note(&self, path: &Path, add: impl Fn(&mut Activity)) {
        for (command, course) in self.0.lock().iter_mut() {
            if command.effects.may_write && command.workspace.holds(path) {
                add(course.files.entry(path.to_owned()).or_default());
            }
        }
    }

    /// Whether any relies on the history of a file.
    pub fn concern(&self, path: &Path) -> bool {
        self.0.lock().iter().any(|(command, course)| course.files.contains_key(path) && command.accounts_for(path))
    }
}
