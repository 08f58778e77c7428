//! What the watcher has said of one file. It is apart from the file's lock, so the watcher never waits for a commit.

use std::path::{Path, PathBuf};

use parking_lot::Mutex;

/// Where the watcher saw a rename take a file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Destination {
    Known(PathBuf),
    /// A folder with no watch, such as one that had only just been made.
    Unwatched,
}

impl Destination {
    pub fn known(&self) -> Option<&Path> {
        if let Self::Known(path) = self { Some(path) } else { None }
    }
}

/// How far the process behind a signal had come.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Writing {
    Finished,
    #[default]
    MayGoOn,
}

#[derive(Debug, Default)]
struct Status {
    /// The watcher will report any change.
    is_armed: bool,
    /// It has reported nothing since the file was last read.
    is_quiet: bool,
    /// The last look found a regular file there.
    is_plain: bool,
    /// It has yet to report our own commit, which is no reason to wake anyone.
    expects_echo: bool,
    last_write: Writing,
    /// The renames from its path that no look has taken up, oldest first.
    renames: Vec<Destination>,
}

#[derive(Debug, Default)]
pub struct WatchStatus(Mutex<Status>);

impl WatchStatus {
    pub fn is_armed(&self) -> bool {
        self.0.lock().is_armed
    }

    /// Whether it may have changed since it was last read, as far as the watcher can tell.
    pub fn needs_look(&self) -> bool {
        let status = self.0.lock();
        !status.is_quiet || !status.is_armed
    }

    /// Whether it is a regular file, and nothing has happened to it or to its folders.
    pub fn is_undisturbed(&self) -> bool {
        let status = self.0.lock();
        status.is_quiet && status.is_armed && status.is_plain
    }

    /// Whether the watcher's last word on it was that a writer had finished.
    pub fn was_closed(&self) -> bool {
        let status = self.0.lock();
        status.is_armed && status.last_write == Writing::Finished
    }

    /// Counts it as armed ahead of setting the watch, so that a loss meanwhile stands. True if it was not.
    pub fn begin_arming(&self) -> bool {
        !std::mem::replace(&mut self.0.lock().is_armed, true)
    }

    pub fn disarm(&self) {
        self.0.lock().is_armed = false;
    }

    /// Notes that it may have changed. True if it was quiet until now.
    pub fn suspect(&self) -> bool {
        std::mem::take(&mut self.0.lock().is_quiet)
    }

    /// Takes up the signals so far, ahead of a look. True if there were any.
    pub fn begin_look(&self) -> bool {
        let mut status = self.0.lock();
        // While a suspect file is being looked at, nobody may take its path on trust.
        status.is_plain &= status.is_quiet;
        !std::mem::replace(&mut status.is_quiet, true)
    }

    pub fn set_plain(&self, is_plain: bool) {
        self.0.lock().is_plain = is_plain;
    }

    pub fn expect_echo(&self) {
        self.0.lock().expects_echo = true;
    }

    /// Notes a signal. True if it may be the echo of our own commit.
    pub fn note_signal(&self, writing: Writing) -> bool {
        let mut status = self.0.lock();
        status.last_write = writing;
        std::mem::take(&mut status.expects_echo)
    }

    pub fn note_rename(&self, to: Destination) {
        self.0.lock().renames.push(to);
    }

    pub fn renames(&self) -> Vec<Destination> {
        self.0.lock().renames.clone()
    }

    /// Drops the oldest renames, which a look has dealt with.
    pub fn dismiss_renames(&self, count: usize) {
        let renames = &mut self.0.lock().renames;
        *renames = renames.split_off(count.min(renames.len()));
    }
}
