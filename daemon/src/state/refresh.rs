//! Bringing a file's history up to what is on disk.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, SystemTime};

use readledger_engine::{Author, History, Language, Text, Version};

use super::{Daemon, FileRef, Tracked};
use crate::disk::{self, LoadError, Loaded};

/// Up to this size a file that a request names is read every time, where a stamp could miss a store through a mapping.
const ALWAYS_READ_BYTES: u64 = 256 << 10;
/// A file that is open for writing is taken as it is once it has been left alone for this long.
const QUIET: Duration = Duration::from_secs(1);
/// Each line costs memory beside its bytes, in every diff.
const MAX_LINES: usize = 4_000_000;

/// Why the file is looked at.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Look {
    /// It is somewhere in a ledger.
    Passing,
    /// A request is about to show it.
    Read,
    /// The same, and it has waited long enough for a writer.
    Impatient,
    /// A request is about to change it.
    Write,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub enum Refreshed {
    Current,
    /// It may be half-written, so the history was left as it was.
    BeingWritten,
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

impl Daemon {
    /// Whether a look at the file, or work on its text, could hold up a worker.
    pub fn is_slow(&self, tracked: &Tracked) -> bool {
        tracked.is_new || tracked.workspace.is_remote || tracked.history.head().body().len() as u64 > ALWAYS_READ_BYTES
    }

    pub fn refresh(&self, file: &FileRef, tracked: &mut Tracked, look: Look) -> Refreshed {
        if !file.armed.swap(true, SeqCst) {
            let armed = crate::slow(|| self.watcher.arm(&tracked.workspace.root, &file.path));
            self.note_armed(file, armed);
        }
        // While a suspect file is being looked at, nobody may take its path on trust.
        if file.suspect.load(SeqCst) {
            file.is_plain.store(false, SeqCst);
        }
        let suspect = file.suspect.swap(false, SeqCst);
        if let Some((stamp, true)) = tracked.stamp
            && !suspect
            && (look == Look::Passing || stamp.sees_mappings() || stamp.size > ALWAYS_READ_BYTES)
            && disk::stamp(&file.path).is_ok_and(|now| now == Some(stamp))
        {
            return Refreshed::Current;
        }
        let load = || disk::load(&file.path, self.config.max_file_bytes as u64);
        let (trail, mut loaded) = (file.trail.lock().clone(), load());
        if loaded.as_ref().is_ok_and(|loaded| loaded.stamp.nlink > 1 && tracked.stamp != Some((loaded.stamp, true))) {
            // A write through another link is reported only to that link's folder.
            if !self.watcher.arm_inode(&file.path) {
                self.note_armed(file, false);
            }
            loaded = load();
        }
        file.is_plain.store(loaded.is_ok(), SeqCst);
        if loaded.is_ok() && trail.is_some() {
            // The rename was an editor's backup, and the file is back.
            file.trail.lock().take_if(|now| Some(&*now) == trail.as_ref());
        }
        let found = match loaded {
            Ok(loaded) if tracked.history.head().has_bytes(&loaded.bytes) => {
                if tracked.stamp != Some((loaded.stamp, true)) {
                    tracked.stamp = Some((loaded.stamp, loaded.settled()));
                }
                (tracked.mode, tracked.unreadable) = (Some(loaded.mode), None);
                return Refreshed::Current;
            }
            Ok(loaded) if may_be_half_written(&loaded, tracked, look) && !self.is_only_closing(file, &loaded, look) => {
                file.suspect.store(true, SeqCst);
                return Refreshed::BeingWritten;
            }
            Ok(loaded) => {
                (tracked.stamp, tracked.mode) = (Some((loaded.stamp, loaded.settled())), Some(loaded.mode));
                crate::slow_if(loaded.stamp.size > ALWAYS_READ_BYTES, || self.decode(loaded.bytes, &tracked.history))
            }
            Err(error) => Err(match error {
                LoadError::Missing => Unreadable::Missing,
                LoadError::Folder => Unreadable::Folder,
                LoadError::Special => Unreadable::Special,
                LoadError::TooLarge(size) => Unreadable::TooLarge(size),
                // A symlink has taken the place of the file, or of a folder above it. Requests now resolve elsewhere.
                LoadError::Io(error) if error.raw_os_error() == Some(libc::ELOOP) => Unreadable::Special,
                LoadError::Io(error) => {
                    // Failing to look is no change.
                    tracked.unreadable = Some(Unreadable::Io(error.to_string()));
                    file.suspect.store(true, SeqCst);
                    return Refreshed::Current;
                }
            }),
        };
        self.take(file, tracked, found);
        Refreshed::Current
    }

    /// The kernel reports a close before it flushes the file and stops counting the writer. That writer is done if
    /// the watcher has heard of nothing since.
    fn is_only_closing(&self, file: &FileRef, loaded: &Loaded, look: Look) -> bool {
        let was_closed = || file.was_closed.load(SeqCst) && file.armed.load(SeqCst);
        if look != Look::Passing || loaded.bytes.is_empty() || !was_closed() {
            return false;
        }
        self.watcher.drain();
        was_closed() && !file.suspect.load(SeqCst)
    }

    fn note_armed(&self, file: &FileRef, armed: bool) {
        if armed {
            self.files.polled.lock().remove(file);
        } else {
            file.armed.store(false, SeqCst);
            if self.files.polled.lock().insert(file.clone()) {
                file.alert_readers();
                self.inbox.wake();
            }
        }
    }

    fn decode(&self, bytes: Vec<u8>, history: &History) -> Result<Arc<Text>, Unreadable> {
        let version = Version::of(&bytes);
        self.alarm.note_growth(bytes.len(), self.config.memory_bytes);
        self.files.version(version, || match Text::decode(bytes, version, history.head().encoding()) {
            Ok(text) if text.len() > MAX_LINES => Err(Unreadable::TooManyLines(MAX_LINES)),
            decoded => decoded.map_err(|_| Unreadable::Binary),
        })
    }

    fn take(&self, file: &FileRef, tracked: &mut Tracked, found: Result<Arc<Text>, Unreadable>) {
        tracked.unreadable = found.as_ref().err().cloned();
        let text = found.unwrap_or_else(|why| {
            // The stamp of a file that is gone still tells where it went.
            tracked.stamp = tracked.stamp.map(|(stamp, settled)| (stamp, settled && why == Unreadable::Binary));
            Arc::new(Text::placeholder(if why == Unreadable::Missing { Version::ABSENT } else { Version::OPAQUE }))
        });
        if std::mem::take(&mut tracked.is_new) {
            tracked.history = History::new(Language::of(&file.path), text);
            self.mark_dirty(file, tracked);
            return;
        }
        let is_change = text.version() != tracked.history.head().version();
        tracked.history.observe(text, super::now());
        if tracked.unreadable == Some(Unreadable::Missing) {
            self.trace_move(file, tracked);
        }
        if is_change {
            self.changed(file, tracked, &Author::Outside);
        }
    }

    /// Tells whoever cares that the head of a file's history is new.
    pub fn changed(&self, file: &FileRef, tracked: &mut Tracked, author: &Author) {
        file.alert_readers();
        self.feed.file_changed(file, tracked, author);
        self.mark_dirty(file, tracked);
    }

    pub fn mark_dirty(&self, file: &FileRef, tracked: &mut Tracked) {
        self.files.mark_dirty(file, tracked, &self.alarm);
    }
}

/// A log that grows, or a mapping that is stored to, is whole at any time. A file that was cut to be rewritten is not.
fn may_be_half_written(loaded: &Loaded, tracked: &Tracked, look: Look) -> bool {
    let head = tracked.history.head();
    let grew = || {
        head.bytes()
            .is_some_and(|old| !old.is_empty() && (loaded.bytes.starts_with(&old) || loaded.bytes.len() == old.len()))
    };
    let modified = SystemTime::UNIX_EPOCH + Duration::from_nanos(loaded.stamp.ctime.max(0) as u64);
    let is_recent = || modified.elapsed().is_ok_and(|age| age < QUIET);
    match look {
        Look::Impatient => false,
        Look::Write => loaded.has_writer() && !grew(),
        Look::Read | Look::Passing => !tracked.is_new && is_recent() && loaded.has_writer() && !grew(),
    }
}
