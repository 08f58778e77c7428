//! Whether anything has happened to the armed files, in one system call.
//!
//! notify does not show its queue, so only a round trip through its thread proves that it has nothing in hand. A second
//! inotify instance on the armed folders alone says whether that trip is needed. Its events are never looked at.
//!
//! The kernel tells the two instances one after the other. Should a whole trip fit between them, the signal still
//! comes, but a request that follows at once may miss it and leave that notice to the next.

use std::collections::HashMap;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

use parking_lot::RwLock;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::inotify::{self, CreateFlags, WatchFlags};
use rustix::io::Errno;

const CHANGES: WatchFlags = WatchFlags::ALL_EVENTS
    .difference(WatchFlags::ACCESS)
    .difference(WatchFlags::OPEN)
    .difference(WatchFlags::CLOSE_NOWRITE);

struct Instance {
    queue: OwnedFd,
    watches: HashMap<i32, PathBuf>,
}

pub struct Doorbell {
    /// Without one, the bell rings all the time.
    instance: RwLock<Option<Instance>>,
    /// How many callers have silenced it and are yet to finish their trip.
    answering: AtomicUsize,
}

impl Doorbell {
    pub fn new() -> Self {
        let queue = inotify::init(CreateFlags::NONBLOCK | CreateFlags::CLOEXEC).ok();
        let instance = queue.map(|queue| Instance { queue, watches: HashMap::new() });
        Self { instance: RwLock::new(instance), answering: AtomicUsize::new(0) }
    }

    /// Has it ring for a path that notify watches.
    pub fn add(&self, path: &Path) {
        let mut slot = self.instance.write();
        let Some(instance) = &mut *slot else { return };
        match inotify::add_watch(&instance.queue, path, CHANGES | WatchFlags::DONT_FOLLOW) {
            Ok(watch) => _ = instance.watches.insert(watch, path.to_owned()),
            // The folder above has rung for that.
            Err(Errno::NOENT | Errno::NOTDIR) => {}
            Err(_) => *slot = None,
        }
    }

    pub fn retain(&self, is_wanted: impl Fn(&Path) -> bool) {
        if let Some(Instance { queue, watches }) = &mut *self.instance.write() {
            for (watch, _) in watches.extract_if(|_, path| !is_wanted(path)) {
                let _ = inotify::remove_watch(&*queue, watch);
            }
        }
    }

    /// Gives its watches up for good, and says whether it had any.
    pub fn close(&self) -> bool {
        self.instance.write().take().is_some()
    }

    /// Calls `trip`, unless every event so far was followed by a trip that has ended.
    pub fn answer(&self, trip: impl FnOnce()) {
        let slot = self.instance.read();
        let is_ringing =
            |it: &&Instance| poll(&mut [PollFd::new(&it.queue, PollFlags::IN)], Some(&Timespec::default())) != Ok(0);
        let Some(instance) = slot.as_ref().filter(is_ringing) else {
            let is_quiet = slot.is_some() && self.answering.load(Ordering::SeqCst) == 0;
            drop(slot);
            if !is_quiet {
                trip();
            }
            return;
        };
        self.answering.fetch_add(1, Ordering::SeqCst);
        let _ = rustix::io::read(&instance.queue, &mut [0; 16 << 10]);
        drop(slot);
        trip();
        self.answering.fetch_sub(1, Ordering::SeqCst);
    }
}
