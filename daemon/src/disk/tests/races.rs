//! Commits against writers and readers that know nothing of them.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use super::{PLATFORMS, Scene, eventually};
use crate::disk::fault::{FaultPoint, Feature, with_hook, without};
use crate::disk::{CommitError, load};

/// Replaces `old` with `ours` in `f`, and runs `interfere` just before `step`.
fn commit_against(
    scene: &Scene,
    step: FaultPoint,
    interfere: impl FnOnce(PathBuf) + 'static,
) -> Result<(), CommitError> {
    let mut pending = Some((interfere, scene.path("f")));
    let hook = move |reached| {
        if let Some((interfere, path)) = pending.take_if(|_| reached == step) {
            interfere(path);
        }
        Ok(())
    };
    with_hook(hook, || scene.commit(&[("f", Some("old"), Some("ours"))]))
}

fn save_by_rename(path: PathBuf) {
    fs::write(path.with_extension("new"), "new").unwrap();
    fs::rename(path.with_extension("new"), path).unwrap();
}

fn append(path: &Path, text: &str) {
    File::options().append(true).open(path).unwrap().write_all(text.as_bytes()).unwrap();
}

#[test]
fn a_save_up_to_the_last_moment_wins() {
    for missing in PLATFORMS {
        for step in [FaultPoint::Write, FaultPoint::Guard, FaultPoint::Apply] {
            let scene = Scene::new(&[("f", "old")]);
            let result = without(missing, || commit_against(&scene, step, save_by_rename));
            assert!(matches!(result, Err(CommitError::Changed(_))), "{step:?} without {missing:?}: {result:?}");
            scene.holds(&[("f", "new")]);
        }
        // Under a lease the last of these would wait for the commit.
        let last = if missing.contains(&Feature::Leases) { FaultPoint::Apply } else { FaultPoint::Guard };
        let scene = Scene::new(&[("f", "old")]);
        let result = without(missing, || commit_against(&scene, last, |path| fs::write(path, "new").unwrap()));
        assert!(matches!(result, Err(CommitError::Changed(_))), "without {missing:?}: {result:?}");
        scene.holds(&[("f", "new")]);
    }
}

#[test]
fn a_file_that_is_deleted_or_becomes_a_folder_stays_so() {
    let scene = Scene::new(&[("f", "old")]);
    let result = commit_against(&scene, FaultPoint::Apply, |path| fs::remove_file(path).unwrap());
    assert!(matches!(result, Err(CommitError::Changed(_))));
    scene.holds(&[]);
    let scene = Scene::new(&[("f", "old")]);
    let result = commit_against(&scene, FaultPoint::Apply, |path| {
        fs::remove_file(&path).and_then(|()| fs::create_dir(path)).unwrap()
    });
    assert!(matches!(result, Err(CommitError::Changed(_))));
    scene.holds(&[("f/", "")]);
}

#[test]
fn a_file_created_at_the_last_moment_wins() {
    for missing in PLATFORMS {
        let scene = Scene::new(&[]);
        let path = scene.path("d/f");
        let hook = move |step| if step == FaultPoint::Apply { fs::write(&path, "theirs") } else { Ok(()) };
        let result = without(missing, || with_hook(hook, || scene.commit(&[("d/f", None, Some("ours"))])));
        assert!(matches!(result, Err(CommitError::Changed(_))));
        scene.holds(&[("d/", ""), ("d/f", "theirs")]);
    }
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "it needs leases")]
fn a_writer_that_breaks_the_lease_gets_its_file_back() {
    let scene = Scene::new(&[("f", "old")]);
    let result = commit_against(&scene, FaultPoint::Apply, |path| {
        let refused = File::options().write(true).custom_flags(libc::O_NONBLOCK).open(path).unwrap_err();
        assert_eq!(refused.kind(), ErrorKind::WouldBlock);
    });
    assert!(matches!(result, Err(CommitError::Busy(_))));
    scene.holds(&[("f", "old")]);
}

/// Commits, and returns a path to the displaced file: what a writer holds that has looked it up but not yet opened it.
fn displace(scene: &Scene) -> (File, PathBuf) {
    let old = File::open(scene.path("f")).unwrap();
    scene.commit(&[("f", Some("old"), Some("ours"))]).unwrap();
    let path = format!("/proc/self/fd/{}", std::os::fd::AsRawFd::as_raw_fd(&old));
    (old, path.into())
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "it needs /proc")]
fn a_late_append_is_carried_over_for_as_long_as_it_goes_on() {
    let scene = Scene::new(&[("f", "old")]);
    let (_old, late) = displace(&scene);
    let mut writer = File::options().append(true).open(late).unwrap();
    let mut expected = String::from("ours");
    for _ in 0..15 {
        writer.write_all(b" more").unwrap();
        expected += " more";
        eventually("the append arrives", || fs::read_to_string(scene.path("f")).unwrap() == expected);
    }
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "it needs /proc")]
fn a_late_save_wins_unless_there_is_newer_work() {
    let mut scene = Scene::new(&[("f", "old")]);
    let (_old, late) = displace(&scene);
    fs::write(late, "late save").unwrap();
    scene.restart();
    scene.holds(&[("f", "late save")]);

    let mut scene = Scene::new(&[("f", "old")]);
    let (_old, late) = displace(&scene);
    let mut writer = File::create(late).unwrap();
    fs::write(scene.path("f"), "newer").unwrap();
    writer.write_all(b"late save").unwrap();
    drop(writer);
    scene.restart();
    let found: Vec<_> = scene.tree().into_iter().collect();
    assert!(
        matches!(&found[..], [(_, kept), (name, rescued)]
        if kept == "newer" && name.starts_with("f.rescued-") && rescued == "late save"),
        "{found:?}"
    );
}

/// Runs `disturb` over and over on two threads, while `work` is repeated until it has succeeded often enough.
fn race(disturb: impl Fn(usize, usize) + Sync, mut work: impl FnMut(usize) -> bool) -> ([usize; 2], usize) {
    let seconds = std::env::var("READLEDGER_STRESS_SECONDS").map_or(0, |seconds| seconds.parse().unwrap());
    let (started, stop) = (Instant::now(), AtomicBool::new(false));
    let is_over = || stop.load(Ordering::Relaxed) || started.elapsed().as_secs() > seconds + 60;
    std::thread::scope(|scope| {
        let (is_over, disturb) = (&is_over, &disturb);
        let threads =
            [0, 1].map(|id| scope.spawn(move || (0..).take_while(|_| !is_over()).inspect(|&n| disturb(id, n)).count()));
        let mut done = 0;
        while (done < 50 || started.elapsed().as_secs() < seconds) && !is_over() {
            done += usize::from(work(done));
        }
        stop.store(true, Ordering::Relaxed);
        assert!(done >= 50, "only {done} commits got through");
        (threads.map(|thread| thread.join().unwrap()), done)
    })
}

fn accepted(result: Result<(), CommitError>) -> bool {
    assert!(matches!(result, Ok(()) | Err(CommitError::Busy(_) | CommitError::Changed(_))), "{result:?}");
    result.is_ok()
}

/// Each commit takes the lines that it read out of the file, so a line must be found exactly once: by one of them, or
/// in the file at the end.
fn no_append_is_lost(mut scene: Scene) {
    let path = scene.path("f");
    let appender = |id, n| {
        append(&path, &format!("{id} {n}\n"));
        // Tight bursts, with gaps of many lengths for commits to race into.
        if n % 16 == 0 {
            std::thread::sleep(Duration::from_micros(n as u64 * 7 % 4000));
        }
    };
    let mut taken = String::new();
    let (appended, commits) = race(appender, |done| {
        let before = String::from_utf8(load(&path, u64::MAX).unwrap().bytes).unwrap();
        let landed = accepted(scene.commit(&[("f", Some(&before), Some(&format!("commit {done}\n")))]));
        taken += if landed { &before } else { "" };
        landed
    });
    scene.restart();
    taken += &fs::read_to_string(&path).unwrap();
    let expected = appended[0] + appended[1] + commits;
    println!("{appended:?} appends, {commits} commits");
    assert_eq!((taken.lines().count(), taken.lines().collect::<HashSet<_>>().len()), (expected, expected));
    assert!(scene.tree().keys().all(|name| name == "f" || name == "twin"), "{:?}", scene.tree().keys());
}

#[test]
fn no_append_to_a_plain_file_is_lost() {
    no_append_is_lost(Scene::new(&[("f", "")]));
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "it needs leases")]
fn no_append_to_a_hard_linked_file_is_lost() {
    let scene = Scene::new(&[("f", "")]);
    fs::hard_link(scene.path("f"), scene.path("twin")).unwrap();
    no_append_is_lost(scene);
}

#[test]
fn no_read_is_torn() {
    let text = |n: usize| ["a", "b"][n % 2].repeat(50_000 + n % 2 * 30_000);
    for missing in PLATFORMS {
        let scene = Scene::new(&[("f", &text(0))]);
        let path = scene.path("f");
        let reader = |_, _| assert!([text(0), text(1)].contains(&fs::read_to_string(&path).unwrap()), "a torn read");
        without(missing, || race(reader, |n| accepted(scene.commit(&[("f", Some(&text(n)), Some(&text(n + 1)))]))));
    }
}

/// Saves again and again beside commits that keep the save's number. Says what became of the saves.
fn lost_saves(save: fn(&Path, &str), length: Duration) -> String {
    let scene = Scene::new(&[("f", "seen none 0")]);
    let (path, started) = (scene.path("f"), Instant::now());
    let is_lost = |n: usize| {
        std::thread::sleep(Duration::from_micros(n as u64 * 37 % 1500));
        save(&path, &format!("save {n} 0"));
        let (saved, answer) = (Instant::now(), format!("seen {n} "));
        while !fs::read_to_string(&path).unwrap().starts_with(&answer) {
            if saved.elapsed() > Duration::from_millis(500) {
                return !fs::read_to_string(&path).unwrap().contains(&format!(" {n} "));
            }
            std::thread::sleep(Duration::from_micros(100));
        }
        false
    };
    std::thread::scope(|scope| {
        let saver = scope.spawn(|| (0..).take_while(|_| started.elapsed() < length).map(is_lost).collect::<Vec<_>>());
        for count in (1..).take_while(|_| !saver.is_finished()) {
            let before = String::from_utf8(load(&path, u64::MAX).unwrap().bytes).unwrap();
            if let Some(n) = before.split(' ').nth(1) {
                accepted(scene.commit(&[("f", Some(&before), Some(&format!("seen {n} {count}")))]));
            }
        }
        let fates = saver.join().unwrap();
        let gone: Vec<_> = (0..fates.len()).filter(|&n| fates[n]).map(|n| format!("save {n} 0")).collect();
        let rescued = scene.tree().values().filter(|text| gone.contains(text)).count();
        format!("{} in all, {rescued} in rescue files, {} lost", fates.len(), gone.len() - rescued)
    })
}

#[test]
#[ignore = "it measures, for docs/guarantees.md"]
fn count_lost_saves() {
    let by_rename: fn(&Path, &str) = |path, text| {
        fs::write(path.with_extension("new"), text).and_then(|()| fs::rename(path.with_extension("new"), path)).unwrap()
    };
    let in_place: fn(&Path, &str) = |path, text| fs::write(path, text).unwrap();
    let slowly: fn(&Path, &str) = |path, text| {
        let mut file = File::options().write(true).open(path).unwrap();
        std::thread::sleep(Duration::from_millis(1));
        file.set_len(0).and_then(|()| file.write_all(text.as_bytes())).unwrap();
    };
    for (way, save) in [("by rename", by_rename), ("in place", in_place), ("1 ms after opening", slowly)] {
        println!("saves {way}: {}", lost_saves(save, Duration::from_secs(30)));
    }
}
