//! A marker sent through the event queue: once it comes out, so has everything that went in before it.
//!
//! Setting a watch is a barrier too, but it waits until the queue is empty, which a busy writer can put off for ever.
//! A marker waits only for what is ahead of it.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use parking_lot::{Condvar, Mutex, MutexGuard};

/// The marker files are used in turn, so that one which an overflow overtook is not taken for the next.
const MARKERS: u64 = 8;
/// A full queue passes in a fraction of this, so by then the sentinel's watch is presumed lost.
const PATIENCE: Duration = Duration::from_secs(1);

#[derive(Default)]
struct Progress {
    sent: u64,
    /// Equal to `sent`, or one less while a marker is on its way.
    passed: u64,
    /// The next waits for this even if it has been overtaken, or it could come a whole turn late and pass for another.
    is_sending: bool,
}

/// A watched folder of empty files. Opening one for writing and closing it makes an event, and touches no disk.
pub struct Sentinel {
    pub folder: PathBuf,
    progress: Mutex<Progress>,
    moved: Condvar,
}

impl Sentinel {
    pub fn new(state_dir: &Path) -> Self {
        let folder = state_dir.canonicalize().unwrap_or_else(|_| state_dir.to_owned()).join("sentinel");
        Self { folder, progress: Mutex::default(), moved: Condvar::new() }
    }

    /// Makes the files, which must be done while the folder is not watched.
    pub fn create(&self) -> io::Result<()> {
        fs::create_dir_all(&self.folder)?;
        (0..MARKERS).try_for_each(|number| File::create(self.marker(number)).map(drop))
    }

    fn marker(&self, number: u64) -> PathBuf {
        self.folder.join((number % MARKERS).to_string())
    }

    /// Waits for a marker that is sent after this call began, and says whether it came. Callers that arrive while one
    /// is on its way share the next.
    pub fn pass(&self) -> bool {
        let mut progress = self.progress.lock();
        let wanted = progress.sent + 1;
        while progress.passed < wanted {
            if progress.sent == progress.passed && !progress.is_sending {
                (progress.sent, progress.is_sending) = (wanted, true);
                // notify's thread wakes at once, and needs the lock.
                let send = || File::options().write(true).open(self.marker(wanted)).is_ok();
                let is_sent = MutexGuard::unlocked(&mut progress, send);
                progress.is_sending = false;
                self.moved.notify_all();
                if !is_sent {
                    return false;
                }
            } else if self.moved.wait_for(&mut progress, PATIENCE).timed_out() {
                return false;
            }
        }
        true
    }

    /// Takes note of an event on notify's thread, and says whether it was the sentinel's.
    pub fn observe(&self, path: &Path) -> bool {
        let is_ours = path.parent() == Some(&self.folder);
        if is_ours {
            let awaited = self.awaited();
            if path == self.marker(awaited) {
                self.overtake(awaited);
            }
        }
        is_ours
    }

    /// The number of the latest marker.
    pub fn awaited(&self) -> u64 {
        self.progress.lock().sent
    }

    /// Counts a marker as passed, because all that went before it is known to be delivered or reported lost.
    pub fn overtake(&self, number: u64) {
        let mut progress = self.progress.lock();
        progress.passed = progress.passed.max(number);
        drop(progress);
        self.moved.notify_all();
    }
}
