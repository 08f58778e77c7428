//! What each back end says has changed in a tree.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::mpsc;
use std::time::Duration;

use tempfile::TempDir;

use super::{Changed, Reach, Signal, Watcher, tree};
use crate::backend::Backend;
use crate::disk::tests::while_spawning;

/// Each back end, with its budget of folders.
const SETTINGS: &[(Backend, usize)] = &[
    #[cfg(target_os = "linux")]
    (Backend::Linux, 1000),
    #[cfg(target_os = "linux")]
    (Backend::Linux, 1),
    #[cfg(any(feature = "portable", not(target_os = "linux")))]
    (Backend::Portable, 1000),
];

struct Scene {
    watcher: Watcher,
    root: PathBuf,
    _scratch: TempDir,
}

impl Scene {
    fn new((backend, budget): (Backend, usize), script: &str) -> Self {
        let _scratch = TempDir::new().unwrap();
        let root = _scratch.path().canonicalize().unwrap().join("root");
        fs::create_dir(&root).unwrap();
        let scene = Self { watcher: Watcher::start_on(backend, _scratch.path(), Box::new(drop)), root, _scratch };
        scene.run(script);
        scene.watcher.source.cover(&scene.root, budget);
        scene.watcher.source.wait_covered(&scene.root, Duration::from_secs(10));
        assert_eq!(scene.watcher.take_changes(&scene.root, Reach::Everything), []);
        scene
    }

    fn run(&self, script: &str) {
        let status = while_spawning(|| Command::new("sh").args(["-ec", script]).current_dir(&self.root).status());
        assert!(status.unwrap().success(), "{script}");
        // A file that is looked at within a tick of its write stays in doubt, and would be listed again.
        std::thread::sleep(Duration::from_millis(30));
    }

    fn changes(&self, script: &str) -> Vec<Changed> {
        self.run(script);
        self.watcher.take_changes(&self.root, Reach::Everything)
    }
}

#[test]
fn every_change_is_found_with_watches_or_without() {
    let steps = [
        ("echo b > a/deep/f; echo > build/out; echo > x.log; echo > brief; rm brief", "a/deep/f"),
        ("chmod +x top; ln -s top a/link", "a/link top"),
        ("mkdir -p new/er; echo > new/er/f; echo > new/er/f.log", "new/er/f"),
        ("mv a b", "a/deep/f a/link b/deep/f b/link"),
        ("mv b ../away; ln -s ../away b", "b b/deep/f b/link"),
        ("rm -r new; echo > new", "new new/er/f"),
        ("echo '*.log' > .gitignore", ".gitignore build/out"),
        ("echo again > build/out; rm top", "build/out top"),
    ];
    for &setting in SETTINGS {
        let scene = Scene::new(
            setting,
            "mkdir -p a/deep build; echo a > a/deep/f; echo > top; printf 'build\\n*.log' > .gitignore",
        );
        for (script, expected) in steps {
            let changes = scene.changes(script);
            let names = changes.iter().map(|it| it.path.strip_prefix(&scene.root).unwrap().to_str().unwrap());
            assert_eq!(names.collect::<Vec<_>>().join(" "), expected, "{script} on {setting:?}");
        }
    }
}

#[cfg(target_os = "linux")]
#[test]
fn inotify_counts_separate_writes() {
    let scene = Scene::new(SETTINGS[0], "echo a > f");
    for (script, writes) in [("sed -i s/a/b/ f", 1), ("echo c > f; echo d >> f", 2), ("chmod +x f", 0), ("rm f", 0)] {
        assert_eq!(scene.changes(script), [Changed { path: scene.root.join("f"), writes }], "{script}");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_rename_and_the_close_after_it_are_one_write_though_changes_are_taken_between() {
    let scene = Scene::new(SETTINGS[0], "echo a > f");
    let still_open = std::fs::File::create(scene.root.join("temp")).unwrap();
    let first = scene.changes("mv temp f");
    drop(still_open);
    let changes = [first, scene.changes("true")].concat();
    assert_eq!(changes.iter().filter(|it| it.path.ends_with("f")).map(|it| it.writes).sum::<u32>(), 1);
}

#[test]
fn home_folders_are_not_projects() {
    let home = std::env::home_dir().unwrap();
    for root in ["/", "/home", "/home/user", "/Users/user"].map(Path::new) {
        assert!(!tree::is_project(root), "{root:?}");
    }
    assert!(!tree::is_project(&home.canonicalize().unwrap_or(home)));
    assert!(tree::is_project(Path::new("/home/user/project")));
}

#[test]
fn a_file_that_is_moved_right_after_a_write_is_known_to_have_moved() {
    for &(backend, budget) in SETTINGS {
        let (scratch, (send, signals)) = (TempDir::new().unwrap(), mpsc::channel());
        let root = scratch.path().canonicalize().unwrap().join("root");
        let [file, temp, moved] = ["f", "temp", "g"].map(|name| root.join(name));
        fs::create_dir(&root).unwrap();
        fs::write(&file, "old").unwrap();
        let watcher = Watcher::start_on(backend, scratch.path(), Box::new(move |signal| _ = send.send(signal)));
        watcher.source.cover(&root, budget);
        assert!(watcher.source.arm(&root, &file));
        fs::write(&temp, "new").unwrap();
        fs::rename(&temp, &file).unwrap();
        watcher.source.note_write(&root, &file);
        fs::rename(&file, &moved).unwrap();
        watcher.source.drain_armed(&root);
        let is_the_move = |signal| matches!(signal, Signal::Renamed { from, to } if from == file && to == moved);
        assert!(signals.try_iter().any(is_the_move), "{backend:?}");
    }
}
