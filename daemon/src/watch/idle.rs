//! Knowing that no event is on its way, without waking notify's thread to ask.
//!
//! An event is in the kernel's queue, or in the hands of that thread, or delivered. The thread returns to `epoll_wait`
//! only when its hands are empty. So if the queue is empty, and afterwards the thread is asleep there, every earlier
//! event has been delivered. notify offers neither fact, but `/proc` has both. Where it has not, the answer is always
//! "not known to be idle", which costs a thread hop and nothing else.

use std::fs::{self, File};
use std::os::fd::RawFd;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::Path;
use std::sync::OnceLock;

use crate::disk;

#[derive(Debug, Default)]
pub struct IdleProbe {
    /// notify's inotify descriptor, which lives as long as its watcher.
    queue: OnceLock<RawFd>,
    /// Names the kernel function in which notify's thread sleeps, or reads `0` while it runs.
    wchan: OnceLock<Option<File>>,
}

impl IdleProbe {
    /// To be called on notify's thread.
    pub fn adopt_this_thread(&self) {
        self.wchan.get_or_init(|| File::open("/proc/thread-self/wchan").ok());
    }

    /// Finds the one inotify descriptor of this process that watches `sentinel`.
    pub fn adopt_descriptor_watching(&self, sentinel: &Path) {
        let (Ok(sentinel), Ok(descriptors)) = (fs::metadata(sentinel), fs::read_dir("/proc/self/fdinfo")) else {
            return;
        };
        let watch = format!("inotify wd:1 ino:{:x} ", sentinel.ino());
        let mut watching = descriptors
            .flatten()
            .filter(|entry| fs::read_to_string(entry.path()).is_ok_and(|info| info.contains(&watch)))
            .filter_map(|entry| entry.file_name().to_str()?.parse().ok());
        if let (Some(descriptor), None) = (watching.next(), watching.next()) {
            let _ = self.queue.set(descriptor);
        }
    }

    pub fn is_idle(&self) -> bool {
        let (Some(&queue), Some(Some(wchan))) = (self.queue.get(), self.wchan.get()) else { return false };
        let mut name = [0; 32];
        disk::queued_bytes(queue) == Some(0)
            && wchan.read_at(&mut name, 0).is_ok()
            && (name.starts_with(b"ep_poll") || name.starts_with(b"do_epoll_wait"))
    }
}
