//! A watcher for systems whose events are late and say little, as those of FSEvents do.
//!
//! Every signal comes from comparing stamps. Events only say when and where to compare, and [`Source::drain_armed`] compares
//! the armed files without waiting for them. So a slow or lossy stream delays the feed, and changes no reply.

mod hints;
mod root;

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;

use self::hints::Hints;
use self::root::Root;
use super::ignored::IgnoreRules;
use super::signal::{Coverage, Health, Sink};
use super::source::Source;

/// How long a file's use waits for the first listing of its tree.
const FIRST_LISTING: Duration = Duration::from_secs(2);

pub struct Portable {
    rules: Arc<IgnoreRules>,
    sink: Arc<Sink>,
    roots: Mutex<BTreeMap<PathBuf, Watched>>,
}

#[derive(Clone)]
struct Watched {
    root: Arc<Root>,
    /// Dropping the last of these ends the root's thread.
    hints: Arc<Hints>,
}

impl Portable {
    pub fn start(rules: Arc<IgnoreRules>, sink: Sink) -> Self {
        Self { rules, sink: Arc::new(sink), roots: Mutex::default() }
    }

    fn watched(&self, path: &Path) -> Watched {
        let start = || {
            let root = Arc::new(Root::new(path, Arc::clone(&self.rules), Arc::clone(&self.sink)));
            Watched { hints: Arc::new(Hints::start(&root)), root }
        };
        self.roots.lock().entry(path.to_owned()).or_insert_with(start).clone()
    }

    /// A move shows as one identity that has left a path and come to another, so the tree must be known before it.
    fn listed(&self, path: &Path) -> Watched {
        let watched = self.watched(path);
        watched.hints.wait_covered(FIRST_LISTING);
        watched
    }
}

impl Source for Portable {
    fn arm(&self, root: &Path, file: &Path) -> bool {
        let watched = self.listed(root);
        watched.root.pin(file);
        // No event tells of a write through a link elsewhere.
        let has_links = fs::symlink_metadata(file).is_ok_and(|found| found.is_file() && found.nlink() > 1);
        watched.hints.trouble().is_none() && !has_links
    }

    fn arm_inode(&self, _: &Path) -> bool {
        false
    }

    /// The file's new identity must be known before it is moved.
    fn note_write(&self, root: &Path, file: &Path) {
        self.listed(root).root.look_at(&[file.to_owned()].into());
    }

    /// One stream covers a whole tree, so there is no budget to keep.
    fn cover(&self, root: &Path, _: usize) {
        self.watched(root);
    }

    fn wait_covered(&self, root: &Path, timeout: Duration) -> Coverage {
        let watched = self.roots.lock().get(root).cloned();
        watched.map_or(Coverage::Skipped, |watched| watched.hints.wait_covered(timeout))
    }

    fn release(&self, root: &Path) {
        self.roots.lock().remove(root);
    }

    fn drain(&self) {
        self.drain_armed(Path::new("/"));
    }

    fn drain_armed(&self, top: &Path) {
        let overlaps = |watched: &&Watched| watched.root.path.starts_with(top) || top.starts_with(&watched.root.path);
        let roots: Vec<_> = self.roots.lock().values().filter(overlaps).map(|it| Arc::clone(&it.root)).collect();
        roots.iter().for_each(|root| root.look_at_pinned());
    }

    fn drain_file(&self, root: &Path, file: &Path) {
        self.watched(root).root.look_if_changed(file);
    }

    fn catch_up(&self, root: &Path) -> bool {
        self.drain_armed(root);
        // No signal may have told of a new ignore file yet.
        self.rules.invalidate();
        false
    }

    fn health(&self) -> Health {
        let roots = self.roots.lock();
        let overflows = roots.values().map(|watched| watched.hints.overflows()).sum();
        Health { watches: roots.len(), overflows, degraded: roots.values().find_map(|watched| watched.hints.trouble()) }
    }
}
