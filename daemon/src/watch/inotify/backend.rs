//! Setting and removing notify's watches, in step with the [`Table`](super::table::Table).

use std::fs;
use std::io::{self, ErrorKind};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use notify::{Config, EventKindMask, RecommendedWatcher, RecursiveMode, WatchPathConfig, Watcher as _};
use parking_lot::{Mutex, MutexGuard};

use super::doorbell::Doorbell;
use super::events;
use super::shared::Shared;
use super::table::{Rank, Visibility};
use super::worker::Worker;
use crate::disk;

/// How often arming starts again because its folders keep being replaced.
const TRIES: usize = 8;
/// How many background watches give way at a time.
const EVICTION: usize = 16;

pub const AT_LIMIT: &str =
    "the kernel has no inotify watches left, so some files are polled; raise fs.inotify.max_user_watches";

/// Why a watch was not set.
#[derive(Debug)]
pub enum Unwatched {
    /// There is no such folder.
    Missing,
    /// It was replaced or released meanwhile.
    Lost,
    AtLimit,
    Failed(io::Error),
}

pub struct Backend {
    shared: Arc<Shared>,
    /// Taken before the table's lock.
    notify: Mutex<RecommendedWatcher>,
    worker: Worker,
    pub doorbell: Doorbell,
    /// Whether the sentinel could be set up.
    has_sentinel: bool,
}

fn this_only() -> WatchPathConfig {
    WatchPathConfig::new(RecursiveMode::NonRecursive).with_dereference_symlinks(false)
}

impl Backend {
    pub fn start(shared: &Arc<Shared>) -> io::Result<Self> {
        let theirs = Arc::clone(shared);
        let callback = move |event| {
            // A panic would end notify's thread, and all news with it.
            let _ = catch_unwind(AssertUnwindSafe(|| events::dispatch(&theirs, event)));
        };
        let config = Config::default().with_event_kinds(EventKindMask::CORE | EventKindMask::ACCESS_CLOSE);
        let mut notify = RecommendedWatcher::new(callback, config).map_err(io::Error::other)?;

        let sentinel = &shared.sentinel;
        let has_sentinel = sentinel.create().is_ok() && notify.watch_with(&sentinel.folder, this_only()).is_ok();
        let worker = Worker::start()?;
        Ok(Self {
            shared: Arc::clone(shared),
            notify: Mutex::new(notify),
            worker,
            doorbell: Doorbell::new(),
            has_sentinel,
        })
    }

    pub fn drain(&self) {
        let is_drained = self.has_sentinel && self.shared.sentinel.pass();
        if !is_drained {
            self.empty_queue();
        }
    }

    /// The barrier that needs no file: before notify tries to set a watch, it hands every queued event to its callback.
    /// If the sentinel had merely lost its watch, this also mends that.
    pub fn empty_queue(&self) {
        let sentinel = &self.shared.sentinel;
        let awaited = sentinel.awaited();
        let _ = self.notify.lock().watch_with(&sentinel.folder, this_only());
        sentinel.overtake(awaited);
    }

    /// [`Backend::arm_now`], with a shortcut and a deadline.
    pub fn arm(self: &Arc<Self>, root: &Path, folder: &Path) -> bool {
        {
            let mut table = self.shared.table.lock();
            table.add_root(root);
            if let Some(visibility) = table.armed(folder) {
                return visibility == Visibility::All;
            }
        }
        let (this, root, folder) = (Arc::clone(self), root.to_owned(), folder.to_owned());
        self.worker.run(move || this.arm_now(&root, &folder)).unwrap_or(false)
    }

    /// Watches `folder` and all above it, from the top, so that each is in place before the next is looked up.
    pub fn arm_now(&self, root: &Path, folder: &Path) -> bool {
        for _ in 0..TRIES {
            match self.try_arm(root, folder) {
                Ok(visibility) => return visibility == Visibility::All,
                Err(Unwatched::Lost | Unwatched::Missing) => {}
                Err(Unwatched::AtLimit) => break,
                Err(Unwatched::Failed(error)) => {
                    let trouble = format!("cannot watch {}, so its files are polled: {error}", folder.display());
                    self.shared.table.lock().note_trouble(root, &trouble);
                    break;
                }
            }
        }
        false
    }

    fn try_arm(&self, root: &Path, folder: &Path) -> Result<Visibility, Unwatched> {
        let mut watched = Vec::new();
        for path in folder.ancestors().collect::<Vec<_>>().into_iter().rev() {
            match self.watch(path, Rank::Needed) {
                Ok(()) => watched.push(path),
                // Its parent's watch will tell when it appears.
                Err(Unwatched::Missing) => break,
                // A folder above the root may be closed to us, as /home can be.
                Err(Unwatched::Failed(_)) if !path.starts_with(root) => {}
                Err(error) => {
                    if matches!(error, Unwatched::AtLimit) {
                        self.shared.table.lock().note_trouble(root, AT_LIMIT);
                    }
                    return Err(error);
                }
            }
        }
        let visibility = if disk::is_remote(folder) { Visibility::ThisMachine } else { Visibility::All };
        let mut table = self.shared.table.lock();
        if watched.is_empty() || !watched.iter().all(|path| table.is_live(path)) {
            return Err(Unwatched::Lost);
        }
        if watched.last() == Some(&folder) {
            table.mark_armed(folder, visibility);
        }
        if visibility == Visibility::ThisMachine {
            let trouble = format!("{} is on a network file system, so its files are polled", folder.display());
            table.note_trouble(root, &trouble);
        }
        Ok(visibility)
    }

    pub fn arm_inode(self: &Arc<Self>, file: &Path) -> bool {
        if self.shared.table.lock().is_live(file) {
            return true;
        }
        let (this, path) = (Arc::clone(self), file.to_owned());
        let result = self.worker.run(move || this.watch_persistently(&path, Rank::Inode));
        if matches!(result, Some(Err(Unwatched::AtLimit))) {
            self.shared.table.lock().note_trouble(file, AT_LIMIT);
        }
        matches!(result, Some(Ok(())))
    }

    /// [`Backend::watch`], tried again when the events that were still queued for the path end the new watch.
    pub fn watch_persistently(&self, path: &Path, rank: Rank) -> Result<(), Unwatched> {
        let mut attempts = (0..TRIES).map(|_| self.watch(path, rank));
        attempts.find(|result| !matches!(result, Err(Unwatched::Lost))).unwrap_or(Err(Unwatched::Lost))
    }

    fn watch(&self, path: &Path, rank: Rank) -> Result<(), Unwatched> {
        self.ensure_watch(path, rank)?;
        if rank != Rank::Background {
            self.doorbell.add(path);
        }
        Ok(())
    }

    fn ensure_watch(&self, path: &Path, rank: Rank) -> Result<(), Unwatched> {
        if self.shared.table.lock().promote(path, rank) {
            return Ok(());
        }
        match fs::symlink_metadata(path) {
            Ok(found) if found.is_dir() == (rank != Rank::Inode) => {}
            Err(error) if error.kind() == ErrorKind::PermissionDenied => return Err(Unwatched::Failed(error)),
            _ => return Err(Unwatched::Missing),
        }
        let mut notify = self.notify.lock();
        let result = self.set_watch(&mut notify, path, rank);
        // Or a scan would take the lock straight back, ahead of a waiting request.
        MutexGuard::unlock_fair(notify);
        result
    }

    fn set_watch(&self, notify: &mut RecommendedWatcher, path: &Path, rank: Rank) -> Result<(), Unwatched> {
        let proposal = {
            let mut table = self.shared.table.lock();
            if table.promote(path, rank) {
                return Ok(());
            }
            // Its root may have been released meanwhile.
            if !table.is_in_a_root(path) && table.roots_beneath(path).is_empty() {
                return Err(Unwatched::Lost);
            }
            table.propose(path, rank)
        };
        let error = loop {
            let Err(error) = notify.watch_with(path, this_only()) else {
                let mut table = self.shared.table.lock();
                if table.accept(path, proposal) {
                    return Ok(());
                }
                table.orphans.push(path.to_owned());
                self.shared.work.notify_one();
                return Err(Unwatched::Lost);
            };
            match error.kind {
                notify::ErrorKind::MaxFilesWatch if rank != Rank::Background && self.make_room(notify) => {}
                notify::ErrorKind::MaxFilesWatch => break Unwatched::AtLimit,
                notify::ErrorKind::PathNotFound => break Unwatched::Missing,
                notify::ErrorKind::Io(error) => break Unwatched::Failed(error),
                _ => break Unwatched::Failed(io::Error::other(error)),
            }
        };
        self.shared.table.lock().withdraw(path);
        Err(error)
    }

    /// Gives up some background watches or else those of the doorbell, if there are any.
    fn make_room(&self, notify: &mut RecommendedWatcher) -> bool {
        let evicted = self.shared.table.lock().evict(EVICTION);
        for path in &evicted {
            let _ = notify.unwatch(path);
        }
        !evicted.is_empty() || self.doorbell.close()
    }

    /// Removes watches that the table has dropped, unless they have been set again since.
    pub fn unwatch(&self, paths: Vec<PathBuf>) {
        for path in paths {
            let mut notify = self.notify.lock();
            if self.shared.table.lock().rank(&path).is_none() && path != self.shared.sentinel.folder {
                // notify has often dropped it too.
                let _ = notify.unwatch(&path);
            }
            MutexGuard::unlock_fair(notify);
        }
    }
}
