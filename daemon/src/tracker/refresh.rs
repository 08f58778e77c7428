//! Bringing a file's history up to what is on disk.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use readledger_engine::{History, LossCause, Text, Version, Writer};
use readledger_shell::is_backup;

use super::advance::Cause;
use super::comparing::shape_of;
use super::daemon::Daemon;
use super::look::{Look, Refreshed};
use super::work::Need;
use crate::disk::{LoadError, Stamp};
use crate::git::{Operation, Repository};
use crate::host::OpenFile;
use crate::state::{Destination, File, LastStamp, LockedFile, Phase, Unreadable};

/// A file that is open for writing is taken as it is once it has been left alone for this long.
pub(super) const QUIET: Duration = Duration::from_secs(1);
/// A file that loses work within this long of a stash has lost it to that. Git notes only whole seconds.
const STASH_TIME: Duration = Duration::from_secs(2);
/// Each line costs memory beside its bytes, in every diff.
const MAX_LINES: usize = 4_000_000;

type Loaded = Result<Box<dyn OpenFile>, LoadError>;

fn last_stamp(opened: &dyn OpenFile) -> LastStamp {
    if opened.is_settled() { LastStamp::Settled(opened.stamp()) } else { LastStamp::Racy(opened.stamp()) }
}

fn has_its_inode(file: &LockedFile, loaded: &Loaded) -> bool {
    loaded.as_ref().is_ok_and(|opened| file.stamp.is_some_and(|last| last.stamp().inode == opened.stamp().inode))
}

fn is_rebasing(file: &LockedFile) -> bool {
    let operation = file.footing.as_ref().and_then(|footing| footing.checkout.repository.operation());
    matches!(operation, Some(Operation::Rebase | Operation::Autostash))
}

fn look_later(entry: &File) -> Refreshed {
    entry.watch.suspect();
    entry.alert_readers();
    Refreshed::BeingWritten
}

impl Daemon {
    pub fn refresh(&self, file: &mut LockedFile, look: Look) -> Refreshed {
        let refreshed = self.look_at_disk(file, look);
        self.confirm_emptying(file);
        refreshed
    }

    fn look_at_disk(&self, file: &mut LockedFile, look: Look) -> Refreshed {
        let entry = file.entry.clone();
        if entry.watch.begin_arming() {
            if self.arm(&file.workspace.root, &entry.path) {
                self.files.polled.lock().remove(&entry.path);
            } else {
                self.poll(&entry);
            }
        }
        if look == Look::ToWrite {
            self.try_to_follow_head(file, Need::Commits);
        }
        let is_suspect = entry.watch.begin_look();
        if let Some(LastStamp::Settled(stamp)) = file.stamp
            && !is_suspect
            && (look == Look::ForNews || stamp.sees_mappings())
            && self.disk.stamp(&entry.path) == Some(stamp)
        {
            return Refreshed::Current;
        }
        let (mut is_partial, last) = (false, file.stamp);
        let (loaded, renames) = self.load_with_renames(file);
        if !has_its_inode(file, &loaded) {
            file.former_inode = last.map(|last| last.stamp().inode);
        }
        let found = match loaded {
            Ok(opened) if file.history.head().has_bytes(opened.bytes()) => {
                entry.watch.dismiss_renames(renames.len());
                if file.stamp != Some(LastStamp::Settled(opened.stamp())) {
                    file.stamp = Some(last_stamp(&*opened));
                }
                (file.mode, file.unreadable) = (Some(opened.mode()), None);
                return Refreshed::Current;
            }
            Ok(opened) if self.may_be_half_written(&*opened, file, look) => return look_later(&entry),
            Err(LoadError::Missing) if look != Look::AsItIs && self.may_be_back_soon(file) => {
                return look_later(&entry);
            }
            Ok(opened) => {
                (file.stamp, file.mode) = (Some(last_stamp(&*opened)), Some(opened.mode()));
                is_partial = self.commands.concern(&entry.path) && opened.has_writer();
                self.decode(opened.into_bytes(), &file.history)
            }
            Err(LoadError::Missing) => Err(Unreadable::Missing),
            Err(LoadError::Folder) => Err(Unreadable::Folder),
            Err(LoadError::Special) => Err(Unreadable::Special),
            Err(LoadError::TooLarge(size)) => Err(Unreadable::TooLarge(size)),
            // A symlink has taken the place of the file, or of a folder above it. Requests now resolve elsewhere.
            Err(LoadError::Io(error)) if error.raw_os_error() == Some(libc::ELOOP) => Err(Unreadable::Special),
            Err(LoadError::Io(error)) => {
                // Failing to look is no change, but the readers must not take silence for none.
                if !matches!(file.unreadable, Some(Unreadable::Io(_))) {
                    for agent in entry.readers() {
                        self.leave_tombstone(file, &agent, false);
                    }
                }
                file.unreadable = Some(Unreadable::Io(error.to_string()));
                entry.watch.suspect();
                entry.alert_readers();
                return Refreshed::Current;
            }
        };
        self.take(file, found, is_partial);
        if file.unreadable != Some(Unreadable::Missing) {
            // Another file may have taken the place of one that was renamed.
            self.trace_departure(file, &renames, last);
        }
        Refreshed::Current
    }

    /// What is at the path, with the renames by which earlier files have left it. The disk is ahead of the watcher, and
    /// a rename that was heard of after its step could not be told from a later one.
    fn load_with_renames(&self, file: &LockedFile) -> (Loaded, Vec<Destination>) {
        loop {
            let (renames, loaded, head) = (file.entry.watch.renames(), self.load(file), file.history.head());
            let is_same = loaded.as_ref().map_or(!head.version().is_text(), |opened| head.has_bytes(opened.bytes()));
            if !is_same && file.phase == Phase::Loaded && !has_its_inode(file, &loaded) {
                self.watch.drain_file(&file.workspace.root, file.path());
            }
            if is_same || file.entry.watch.renames() == renames {
                return (loaded, renames);
            }
        }
    }

    fn load(&self, file: &LockedFile) -> Loaded {
        let load = || self.disk.load(file.path(), self.config.max_file_bytes as u64);
        let mut loaded = load();
        let stamp = loaded.as_ref().ok().map(|opened| opened.stamp());
        if stamp.is_some_and(|stamp| stamp.nlink > 1 && file.stamp != Some(LastStamp::Settled(stamp))) {
            // A write through another link is reported only to that link's folder.
            if !self.watch.arm_inode(file.path()) {
                self.poll(&file.entry);
            }
            loaded = load();
        }
        file.entry.watch.set_plain(loaded.is_ok());
        loaded
    }

    /// A log that grows, or a mapping that is stored to, is whole at any time. A file that was cut to be rewritten is not.
    fn may_be_half_written(&self, opened: &dyn OpenFile, file: &LockedFile, look: Look) -> bool {
        let is_cut_short = || {
            let (old, new) = (file.history.head().bytes(), opened.bytes());
            !old.is_some_and(|old| !old.is_empty() && (new.starts_with(&old) || new.len() == old.len()))
        };
        let is_recent = || file.phase == Phase::Loaded && self.is_recent(opened.stamp().changed_at());
        match look {
            Look::AsItIs => false,
            // A rebase that does not stop passes through versions that mean nothing.
            _ if is_rebasing(file) && is_recent() => true,
            Look::ToWrite => opened.has_writer() && is_cut_short(),
            Look::ToRead => is_recent() && opened.has_writer() && is_cut_short(),
            Look::ForNews => {
                is_recent() && opened.has_writer() && is_cut_short() && !self.is_only_closing(&file.entry, opened)
            }
        }
    }

    /// Whether a file is missing in a rebase that runs on, or has just had `~` put after its name. Vim and Emacs do that
    /// before they write it anew.
    fn may_be_back_soon(&self, file: &LockedFile) -> bool {
        if is_rebasing(file) {
            let wrote_at = file.footing.as_ref().and_then(|footing| footing.checkout.repository.wrote_at());
            return wrote_at.is_some_and(|time| self.is_recent(time));
        }
        let has_left = file.entry.watch.renames().iter().any(|to| to.known().is_some_and(|to| !is_backup(to)));
        let Some(last) = file.stamp.filter(|_| file.unreadable.is_none() && !has_left) else { return false };
        let mut backup = file.path().as_os_str().to_owned();
        backup.push("~");
        let is_it = |stamp: Stamp| stamp.inode == last.stamp().inode && self.is_recent(stamp.changed_at());
        self.disk.stamp(backup.as_ref()).is_some_and(is_it) && !self.commands.concern(file.path())
    }

    pub(super) fn is_recent(&self, time: SystemTime) -> bool {
        self.clock.wall().duration_since(time).is_ok_and(|age| age < QUIET)
    }

    /// The kernel reports a close before it flushes the file and stops counting the writer. That writer is done if
    /// the watcher has heard of nothing since.
    fn is_only_closing(&self, entry: &File, opened: &dyn OpenFile) -> bool {
        if opened.bytes().is_empty() || !entry.watch.was_closed() {
            return false;
        }
        self.watch.drain();
        entry.watch.was_closed() && !entry.watch.needs_look()
    }

    /// For a file that the watcher cannot cover.
    fn poll(&self, entry: &File) {
        entry.watch.disarm();
        if self.files.polled.lock().insert(entry.path.clone()) {
            entry.alert_readers();
            self.tasks.wake();
        }
    }

    fn decode(&self, bytes: Vec<u8>, history: &History) -> Result<Arc<Text>, Unreadable> {
        let version = Version::of(&bytes);
        self.save_timer.note_growth(bytes.len(), self.config.memory_bytes);
        self.files.version(version, || match Text::decode(bytes, version, history.head().encoding()) {
            Ok(text) if text.len() > MAX_LINES => Err(Unreadable::TooManyLines(MAX_LINES)),
            decoded => decoded.map_err(|_| Unreadable::Binary),
        })
    }

    fn take(&self, file: &mut LockedFile, found: Result<Arc<Text>, Unreadable>, is_partial: bool) {
        self.try_to_follow_head(file, Need::Base);
        file.unreadable = found.as_ref().err().cloned();
        let text = found.unwrap_or_else(|why| {
            if why != Unreadable::Binary {
                // The stamp of a file that is gone still tells where it went.
                file.stamp = file.stamp.map(|last| LastStamp::Racy(last.stamp()));
            }
            // As for git, a file that has given way to a folder is gone.
            let is_gone = matches!(why, Unreadable::Missing | Unreadable::Folder);
            Arc::new(Text::placeholder(if is_gone { Version::ABSENT } else { Version::OPAQUE }))
        });
        self.credit_expected(file, &text);
        if file.phase == Phase::Unloaded && self.take_up_if_written(file, &text).is_none() {
            // A command may have changed its mode, which has yet to be compared.
            file.compared =
                shape_of(file).filter(|_| !file.workspace.tree.suspects.lock().contains_key(&**file.path()));
            file.seen_at = self.checkout(file.path()).and_then(|checkout| checkout.head().ok()?.commit);
            let history = History::new(self.config.language(file.path()), text);
            return self.advance(file, Cause::Disk, |file| file.history = history);
        }
        let (has_changed, before) = (file.history.head().version() != text.version(), file.history.head().clone());
        self.follow_outside_changes(file, &text);
        let repository = file.footing.as_ref().map(|footing| footing.checkout.repository.clone());
        let regenerating = self.regenerating(file.path());
        let writer = if is_rebasing(file) {
            Writer::Rebase
        } else if self.commands.concern(file.path()) {
            Writer::Command
        } else if !regenerating.is_empty() {
            Writer::Generator
        } else if self.commands.may_write(file.path()) {
            Writer::Unknown
        } else {
            Writer::NoCommand
        };
        self.doubt_emptying(file, &text);
        self.advance(file, Cause::Disk, |file| {
            file.history.observe_from(writer, text, self.clock.now());
            regenerating.iter().for_each(|agent| file.history.excuse_correction(agent));
        });
        self.note_outside_step(file, before, is_partial);
        if !file.history.overwritten_agents().is_empty() && repository.is_some_and(|it| self.follows_stash(file, &*it))
        {
            file.history.explain_loss(LossCause::Stashed);
        }
        if has_changed {
            self.note_if_vanished(file);
        }
    }

    /// Whether a file changed just as the latest stash was made.
    fn follows_stash(&self, file: &LockedFile, repository: &dyn Repository) -> bool {
        let Some(stashed_at) = repository.stashed_at() else { return false };
        let changed_at = self.disk.stamp(file.path()).map_or(self.clock.wall(), |stamp| stamp.changed_at());
        changed_at.duration_since(stashed_at).is_ok_and(|delay| delay < STASH_TIME)
    }
}
