//! What armed files signal.

use std::collections::BTreeSet;
use std::fs::{self, File, Permissions};
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};

use super::{Inotify, Scene};
use crate::disk::tests::{eventually, in_namespace};
use crate::disk::{Committer, FileChange};
use crate::watch::{Coverage, Signal, Source};

#[test]
fn each_kind_of_change_has_its_signal() {
    let scene = Scene::new(&["d/f", "d/g"]);
    assert!(scene.arm("d/f"));
    fs::read(scene.path("d/f")).unwrap();
    scene.save("../neighbour", "");
    assert_eq!(scene.news(), [""; 0]);

    let mut writer = File::options().append(true).open(scene.path("d/f")).unwrap();
    writer.write_all(b"half").unwrap();
    assert_eq!(scene.news(), ["touched d/f"]);
    drop(writer);
    // A child of another test may hold a copy of the descriptor for a moment.
    eventually("the close is heard", || scene.news() == ["written d/f"]);
    fs::set_permissions(scene.path("d/f"), Permissions::from_mode(0o600)).unwrap();
    assert_eq!(scene.news(), ["changed d/f"]);
    std::os::unix::fs::symlink("f", scene.path("d/link")).unwrap();
    assert_eq!(scene.news(), ["created d/link", "changed d/link"]);
    scene.rename("d/g", "d/f");
    assert_eq!(scene.news(), ["departed d/g", "removed d/g", "created d/f", "written d/f", "renamed d/g d/f"]);
    fs::remove_file(scene.path("d/f")).unwrap();
    assert_eq!(scene.news(), ["removed d/f"]);
    assert!(scene.sees("d/#12"));
}

#[test]
fn a_commit_signals_only_its_target() {
    let scene = Scene::new(&[]);
    let (committer, path) = (Committer::open(scene.scratch.path()).unwrap(), scene.path("f"));
    assert!(scene.arm("f"));
    let steps = [
        (None, Some("1"), ["changed f", "created f"]),
        (Some("1"), Some("2"), ["changed f", "created f"]),
        (Some("2"), None, ["departed f", "removed f"]),
    ];
    for (before, after, expected) in steps {
        let (before, after) = (before.map(str::as_bytes), after.map(str::as_bytes));
        let change = FileChange::new(&path, before, after);
        eventually("the commit lands", || committer.commit(&[change]).is_ok());
        let news: BTreeSet<String> = scene.news().into_iter().collect();
        assert_eq!(Vec::from_iter(news), expected);
    }
}

#[test]
fn a_folder_that_is_replaced_can_be_armed_again_at_once() {
    let scene = Scene::new(&["a/b/f"]);
    for round in 0..100 {
        assert!(scene.arm("a/b/f") && scene.sees("a/b/f"), "round {round}");
        match round % 2 {
            0 => fs::remove_dir_all(scene.path("a")).unwrap(),
            _ => scene.rename("a", &format!("old{round}")),
        }
        scene.save("a/b/f", "");
        scene.hears("folder a/");
    }
    assert!(scene.arm("a/b/f"));
    scene.save("old99/b/f", "");
    assert_eq!(scene.news(), [""; 0], "a moved folder still reports under its old name");
    assert_eq!(scene.watches(), 3);
}

#[test]
fn a_renamed_folder_is_named_at_both_ends() {
    let scene = Scene::new(&["a/f"]);
    assert!(scene.arm("a/f"));
    scene.rename("a", "b");
    assert_eq!(scene.news()[..4], ["departed a", "folder a/", "folder b/", "renamed a b"]);
}

#[test]
fn missing_folders_are_noticed_when_they_appear() {
    let scene = Scene::new(&[]);
    assert!(scene.arm("a/b/f"));
    scene.save("a/b/f", "");
    scene.hears("folder a/");
    assert!(scene.arm("a/b/f") && scene.sees("a/b/f"));
}

#[test]
fn the_root_can_go_and_come_back() {
    let scene = Scene::new(&["f"]);
    let above = scene.root.parent().unwrap();
    let _held_open = File::open(&scene.root).unwrap();
    let removals: [&dyn Fn() -> std::io::Result<()>; 3] =
        [&|| fs::remove_dir_all(&scene.root), &|| fs::rename(&scene.root, above.join("elsewhere")), &|| {
            fs::rename(above, above.with_file_name("moved"))
        }];
    for remove in removals {
        assert!(scene.arm("f") && scene.sees("f"));
        remove().unwrap();
        scene.hears("folder /");
        assert!(scene.arm("f"));
        scene.save("f", "");
        scene.hears("folder /");
    }
}

#[test]
fn a_write_through_another_hard_link_is_seen() {
    let scene = Scene::new(&["f", "unwatched/x"]);
    for link in ["unwatched/one", "unwatched/two"] {
        fs::hard_link(scene.path("f"), scene.path(link)).unwrap();
        assert!(scene.arm("f") && scene.watcher.arm_inode(&scene.path("f")));
        scene.news();
        scene.save(link, "changed");
        scene.hears("touched f");
        scene.save("new", "");
        scene.rename("new", "f");
        scene.hears("written f");
    }
}

/// This pins what notify does not document: its thread empties the queue before it sets a watch, and sleeps in
/// `epoll_wait` only with nothing in hand. One thread relies on the first, and the others on the second or a marker.
#[test]
fn drain_never_misses_a_finished_change() {
    let scene = Scene::new(&["0", "1", "2", "3"]);
    assert!(scene.arm("0"));
    let backend = scene.watcher.backend.as_ref().unwrap();
    std::thread::scope(|scope| {
        for id in 0..4 {
            let (scene, path) = (&scene, scene.path(&id.to_string()));
            scope.spawn(move || {
                let mut file = File::options().append(true).open(&path).unwrap();
                let expected = Signal::Touched(path);
                for round in 0..3000 {
                    file.write_all(b"x").unwrap();
                    match id {
                        0 => backend.empty_queue(),
                        _ => scene.watcher.drain(),
                    }
                    let heard = scene.signals.lock().extract_if(.., |signal| *signal == expected).count();
                    assert_eq!(heard, 1, "round {round}");
                }
            });
        }
    });
}

#[test]
fn a_request_waits_for_notify_only_after_a_change() {
    let scene = Scene::new(&["d/f"]);
    let doorbell = &scene.watcher.backend.as_ref().unwrap().doorbell;
    let takes_trip = || {
        let mut has_gone = false;
        doorbell.answer(|| has_gone = true);
        has_gone
    };
    assert!(scene.arm("d/f"));
    // Other programs are at work in the folders above.
    doorbell.retain(|path| path.starts_with(&scene.root));
    eventually("it is quiet", || !takes_trip());
    fs::read(scene.path("d/f")).unwrap();
    assert!(!takes_trip());
    scene.save("d/f", "changed");
    assert!(takes_trip());
    for round in 0..500 {
        scene.signals.lock().clear();
        scene.save("d/f", "changed");
        scene.watcher.drain_armed(&scene.root);
        assert!(scene.signals.lock().contains(&Signal::Touched(scene.path("d/f"))), "round {round}");
    }
    assert!(doorbell.close() && takes_trip() && takes_trip());
}

#[test]
fn drain_works_without_its_sentinel() {
    let scene = Scene::new(&["f"]);
    assert!(scene.arm("f"));
    fs::remove_dir_all(scene.scratch.path().join("sentinel")).unwrap();
    assert!((0..200).all(|_| scene.sees("f")));
}

#[test]
fn a_queue_that_never_empties_holds_up_neither_drain_nor_arm() {
    let scene = Scene::new(&["log", "f", "d/f"]);
    let (log, flooding) = (scene.path("log"), Arc::new(AtomicBool::new(true)));
    let (heard, signals) = mpsc::channel();
    let goes_on = Arc::clone(&flooding);
    // Each event on the log is followed by another before notify can look again.
    let sink = Box::new(move |signal| match signal {
        Signal::Written(path) | Signal::Changed(path) if path == log && goes_on.load(Ordering::SeqCst) => {
            fs::set_permissions(path, Permissions::from_mode(0o600)).unwrap();
        }
        signal => _ = heard.send(signal),
    });
    let watcher = Inotify::start(&scene.scratch.path().join("second"), Arc::default(), sink);
    assert!(watcher.arm(&scene.root, &scene.path("f")));
    scene.save("log", "");
    scene.save("f", "changed");
    watcher.drain();
    assert!(signals.try_iter().any(|signal| signal == Signal::Touched(scene.path("f"))));
    assert!(watcher.arm(&scene.root, &scene.path("f")) && !watcher.arm(&scene.root, &scene.path("d/f")));
    flooding.store(false, Ordering::SeqCst);
    eventually("arming works again", || watcher.arm(&scene.root, &scene.path("d/f")));
}

#[test]
fn an_overflow_is_signalled_and_watches_are_set_again() {
    let scene = Scene::new(&["a", "b", "d/f"]);
    assert!(scene.arm("d/f"));
    let limit: usize = fs::read_to_string("/proc/sys/fs/inotify/max_queued_events").unwrap().trim().parse().unwrap();
    let stalled = scene.signals.lock();
    let mut files = ["a", "b"].map(|name| File::create(scene.path(name)).unwrap());
    (0..limit + 1000).for_each(|n| files[n % 2].write_all(b"x").unwrap());
    scene.rename("d", "old");
    scene.save("d/f", "");
    drop(stalled);
    scene.hears("overflow");
    assert!(scene.arm("d/f") && scene.sees("d/f"));
    assert_eq!(scene.watcher.health().overflows, 1);
}

#[test]
fn without_inotify_the_watcher_is_only_degraded() {
    in_namespace("echo 0 >/proc/sys/user/max_inotify_instances", |_| {
        let scene = Scene::new(&["f"]);
        assert!(!scene.arm("f") && !scene.watcher.arm_inode(&scene.path("f")) && !scene.sees("f"));
        assert_eq!(scene.cover(100), Coverage::Skipped);
        assert!(scene.watcher.health().degraded.unwrap().contains("max_user_instances"));
    });
}
