//! Early news of changes. Nothing here reads a file or knows of a ledger.
//!
//! A [`Source`] sends [`Signal`]s to a sink, from any thread. Its methods may wait for the sink: never call them from
//! there, or while holding a lock that the sink takes. All paths are resolved ones, and signals name only paths inside
//! a root.

mod changes;
mod ignored;
#[cfg(target_os = "linux")]
mod inotify;
#[cfg(any(feature = "portable", not(target_os = "linux")))]
mod portable;
mod signal;
mod source;
#[cfg(test)]
mod tests;
mod tree;

use std::path::Path;
use std::sync::Arc;

use self::changes::Changes;
pub use self::changes::{Changed, Reach};
use self::ignored::IgnoreRules;
pub use self::signal::{Coverage, Health, Signal, Sink};
pub use self::source::Source;
use crate::backend::Backend;

/// The daemon's one set of watches.
pub struct Watcher {
    pub source: Box<dyn Source>,
    rules: Arc<IgnoreRules>,
    changes: Arc<Changes>,
}

impl Watcher {
    /// Starts with no watches. Where the system grants none it is degraded, and `arm` is always false.
    pub fn start(state_dir: &Path, sink: Sink) -> Self {
        Self::start_on(Backend::chosen(), state_dir, sink)
    }

    #[cfg_attr(not(target_os = "linux"), allow(unused_variables))]
    fn start_on(backend: Backend, state_dir: &Path, sink: Sink) -> Self {
        let (rules, changes) = (Arc::<IgnoreRules>::default(), Arc::<Changes>::default());
        let listener = Arc::clone(&changes);
        let sink = Box::new(move |signal| {
            listener.note(&signal);
            sink(signal);
        });
        let source: Box<dyn Source> = match backend {
            #[cfg(target_os = "linux")]
            Backend::Linux => Box::new(inotify::Inotify::start(state_dir, Arc::clone(&rules), sink)),
            #[cfg(any(feature = "portable", not(target_os = "linux")))]
            Backend::Portable => Box::new(portable::Portable::start(Arc::clone(&rules), sink)),
        };
        Self { source, rules, changes }
    }

    /// Drops the watches that no other root needs.
    pub fn release(&self, root: &Path) {
        self.source.release(root);
        self.changes.forget(root);
        self.rules.forget(root);
    }

    /// Whether git ignores the file at `path`, or it is inside `.git`. It may read ignore files.
    pub fn is_ignored(&self, root: &Path, path: &Path) -> bool {
        self.rules.ignores_file(root, path)
    }

    /// The files and symlinks under `root` that git does not ignore and that may have changed since the last call, in
    /// order. The first call only lists the tree. A home folder is not followed.
    pub fn take_changes(&self, root: &Path, reach: Reach) -> Vec<Changed> {
        self.changes.take(root, reach, &*self.source, &self.rules)
    }
}
