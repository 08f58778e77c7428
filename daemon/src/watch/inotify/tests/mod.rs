//! The watcher against real inotify.

mod background;
mod signals;

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tempfile::TempDir;

use super::Inotify;
use crate::watch::{Coverage, Signal, Source};

/// A watcher, a root one folder down in a scratch folder, and the signals so far.
struct Scene {
    watcher: Inotify,
    root: PathBuf,
    /// Holding this stalls notify's thread.
    signals: Arc<Mutex<Vec<Signal>>>,
    scratch: TempDir,
}

impl Scene {
    fn new(files: &[&str]) -> Self {
        let scratch = TempDir::new().unwrap();
        let root = scratch.path().canonicalize().unwrap().join("above/root");
        fs::create_dir_all(&root).unwrap();
        let signals = Arc::<Mutex<Vec<Signal>>>::default();
        let sink = Arc::clone(&signals);
        let watcher = Inotify::start(scratch.path(), Arc::default(), Box::new(move |signal| sink.lock().push(signal)));
        let scene = Self { watcher, root, signals, scratch };
        files.iter().for_each(|path| scene.save(path, ""));
        scene
    }

    fn path(&self, path: &str) -> PathBuf {
        self.root.join(path)
    }

    fn save(&self, path: &str, text: &str) {
        fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        fs::write(self.path(path), text).unwrap();
    }

    fn rename(&self, from: &str, to: &str) {
        fs::rename(self.path(from), self.path(to)).unwrap();
    }

    fn arm(&self, path: &str) -> bool {
        self.watcher.arm(&self.root, &self.path(path))
    }

    fn cover(&self, budget: usize) -> Coverage {
        self.watcher.cover(&self.root, budget);
        self.watcher.wait_covered(&self.root, Duration::from_secs(10))
    }

    /// The signals since the last call, as text with paths from the root.
    fn news(&self) -> Vec<String> {
        self.watcher.drain();
        let name = |path: &Path| path.strip_prefix(&self.root).unwrap_or(path).display().to_string();
        let describe = |signal| match signal {
            Signal::Written(path) => format!("written {}", name(&path)),
            Signal::Changed(path) => format!("changed {}", name(&path)),
            Signal::Created(path) => format!("created {}", name(&path)),
            Signal::Departed(path) => format!("departed {}", name(&path)),
            Signal::Touched(path) => format!("touched {}", name(&path)),
            Signal::Removed(path) => format!("removed {}", name(&path)),
            Signal::Renamed { from, to } => format!("renamed {} {}", name(&from), name(&to)),
            Signal::Folder(path) => format!("folder {}/", name(&path)),
            Signal::Overflow => "overflow".to_owned(),
        };
        let mut news: Vec<_> = self.signals.lock().drain(..).map(describe).collect();
        news.dedup();
        news
    }

    #[track_caller]
    fn hears(&self, expected: &str) {
        let news = self.news();
        assert!(news.iter().any(|signal| signal == expected), "no `{expected}` in {news:?}");
    }

    /// Whether a save of `path` is signalled.
    fn sees(&self, path: &str) -> bool {
        self.news();
        self.save(path, "changed");
        self.news().contains(&format!("written {path}"))
    }

    /// The watches at and below the root.
    fn watches(&self) -> usize {
        self.watcher.shared.table.lock().count_beneath(&self.root)
    }
}
