//! A failure and a crash at each step of each kind of commit.

use std::cell::RefCell;
use std::fs;
use std::io::{self, BufRead, BufReader};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::path::Path;
use std::rc::Rc;
use std::time::Duration;

use super::{Edit, INNER, PLATFORMS, Scene, Tree, commit, list, respawn, tree};
use crate::disk::fault::{FaultPoint, with_hook, without};
use crate::disk::intent::{Content, Entry, LoggedCommit, Method, Phase, Record, StoredPath};
use crate::disk::{CommitError, Committer};

const SEVERAL: &[Edit<'_>] = &[
    ("plain", Some("secret one"), Some("secret two")),
    ("linked", Some("secret link"), Some("SECRET")),
    ("new/deep/moved", None, Some("secret cargo")),
    ("doomed", Some("secret cargo"), None),
];

const COMMITS: [&[Edit<'_>]; 7] = [
    &[("plain", Some("secret one"), Some("secret two"))],
    &[("fresh", None, Some("secret"))],
    &[("new/deep/fresh", None, Some("secret"))],
    &[("doomed", Some("secret cargo"), None)],
    &[("linked", Some("secret link"), Some("SECRET"))],
    &[("linked", Some("secret link"), Some("a longer secret link"))],
    SEVERAL,
];

fn scene() -> Scene {
    let scene = Scene::new(&[("plain", "secret one"), ("linked", "secret link"), ("doomed", "secret cargo")]);
    fs::hard_link(scene.path("linked"), scene.path("twin")).unwrap();
    scene
}

/// The trees before and after a commit that goes well, and the steps that it takes.
fn rehearse(edits: &[Edit<'_>]) -> (Tree, Tree, Vec<FaultPoint>) {
    let (scene, steps) = (scene(), Rc::new(RefCell::new(Vec::new())));
    let (before, seen) = (scene.tree(), Rc::clone(&steps));
    let record = move |step| {
        seen.borrow_mut().push(step);
        Ok(())
    };
    with_hook(record, || scene.commit(edits)).unwrap();
    (before, scene.tree(), steps.take())
}

/// Commits, with `fault` in place of the step numbered `at`. `None` is a crash.
fn interrupted(
    scene: &Scene,
    edits: &[Edit<'_>],
    at: usize,
    fault: fn() -> io::Result<()>,
) -> Option<Result<(), CommitError>> {
    let mut count = 0..;
    let hook = move |_| if count.next() == Some(at) { fault() } else { Ok(()) };
    with_hook(hook, || catch_unwind(AssertUnwindSafe(|| scene.commit(edits))).ok())
}

/// A commit cleans up nothing while it unwinds, so this leaves what a kill would.
fn crash() -> io::Result<()> {
    resume_unwind(Box::new("crash"))
}

fn at_each_step(check: impl Fn(&[Edit<'_>], usize, FaultPoint, [&Tree; 2], &str)) {
    for missing in PLATFORMS {
        for edits in COMMITS {
            without(missing, || {
                let (before, after, steps) = rehearse(edits);
                assert!(before != after && steps.contains(&FaultPoint::Apply));
                for (at, step) in steps.into_iter().enumerate() {
                    let case = format!("step {at} ({step:?}) of {edits:?} without {missing:?}");
                    check(edits, at, step, [&before, &after], &case);
                }
            });
        }
    }
}

#[test]
fn a_failure_at_any_step_applies_nothing() {
    at_each_step(|edits, at, step, [before, after], case| {
        let mut scene = scene();
        let expected = match interrupted(&scene, edits, at, || Err(io::Error::other("injected"))).unwrap() {
            Ok(()) => {
                assert!(matches!(step, FaultPoint::Log | FaultPoint::Tidy), "the failure went unnoticed at {case}");
                after
            }
            Err(_) => before,
        };
        if step != FaultPoint::Tidy {
            assert_eq!(&scene.tree(), expected, "{case}");
        }
        scene.restart();
        assert_eq!(&scene.tree(), expected, "after a restart, {case}");
    });
}

#[test]
fn a_crash_at_any_step_leaves_all_old_or_all_new() {
    at_each_step(|edits, at, _, trees, case| {
        let mut scene = scene();
        assert!(interrupted(&scene, edits, at, crash).is_none());
        assert!(list(&scene.state).values().all(|stored| !stored.contains("secret")), "text was stored at {case}");
        scene.restart();
        let recovered = scene.tree();
        assert!(trees.contains(&&recovered), "{case} left {recovered:?}");
        scene.restart();
        assert_eq!(scene.tree(), recovered, "{case}");
    });
}

#[test]
fn recovery_leaves_later_work_alone() {
    let (before, after, steps) = rehearse(SEVERAL);
    for (at, edited) in (0..steps.len()).flat_map(|at| [(at, &["plain"][..]), (at, &["linked", "twin"])]) {
        let mut scene = scene();
        assert!(interrupted(&scene, SEVERAL, at, crash).is_none());
        fs::write(scene.path(edited[0]), "a person's work").unwrap();
        scene.restart();
        let expected = [&before, &after].map(|tree| {
            let mut tree = tree.clone();
            tree.extend(edited.iter().map(|&path| (path.to_owned(), "a person's work".to_owned())));
            tree
        });
        assert!(expected.contains(&scene.tree()), "step {at} left {:?}", scene.tree());
    }
}

#[test]
fn recovery_puts_back_a_save_that_the_commit_displaced() {
    let mut scene = Scene::new(&[("f", "old"), ("f.new", "saved")]);
    let root = scene.root.clone();
    let hook = move |step| match step {
        FaultPoint::Apply => fs::rename(root.join("f.new"), root.join("f")),
        FaultPoint::Confirm => crash(),
        _ => Ok(()),
    };
    with_hook(hook, || catch_unwind(AssertUnwindSafe(|| scene.commit(&[("f", Some("old"), Some("ours"))]))))
        .unwrap_err();
    scene.restart();
    scene.holds(&[("f", "saved")]);
}

#[test]
fn a_killed_process_leaves_all_old_or_all_new() {
    const FILES: [&str; 3] = ["a", "b", "linked"];
    let text = |n: usize| format!("{n:08}\n").repeat(5000 + n % 2 * 3000);
    if let Some(scratch) = std::env::var_os(INNER) {
        let (root, state) = (Path::new(&scratch).join("root"), Path::new(&scratch).join("state"));
        let committer = Committer::open(&state).unwrap();
        eprintln!("ready");
        for n in 0..10_000 {
            let (before, after) = (text(n), text(n + 1));
            commit(&committer, &root, &FILES.map(|path| (path, Some(&*before), Some(&*after)))).unwrap();
            commit(&committer, &root, &[("lone", Some(&before), Some(&after))]).unwrap();
        }
        return;
    }
    for round in 0..20 {
        let scratch = tempfile::tempdir().unwrap();
        let scratch = scratch.path().canonicalize().unwrap();
        let root = scratch.join("root");
        fs::create_dir(&root).unwrap();
        FILES.iter().chain(&["lone"]).for_each(|path| fs::write(root.join(path), text(0)).unwrap());
        fs::hard_link(root.join("linked"), root.join("twin")).unwrap();
        let mut child = respawn(&[], scratch.to_str().unwrap());
        let mut errors = BufReader::new(child.stderr.take().unwrap()).lines();
        assert_eq!(errors.next().unwrap().unwrap(), "ready");
        // Any moment will do; this only spreads them over the steps.
        std::thread::sleep(Duration::from_micros(round * 700));
        child.kill().unwrap();
        child.wait().unwrap();
        assert!(errors.next().is_none(), "the child failed by itself");

        drop(Committer::open(&scratch.join("state")).unwrap());
        let found = list(&root);
        let [group, lone] = ["a", "lone"].map(|path| text(found[path][..8].parse().unwrap()));
        let expected = tree(&[("a", &group), ("b", &group), ("linked", &group), ("twin", &group), ("lone", &lone)]);
        assert!(found == expected, "round {round} left {:?}", found.keys());
    }
}

#[test]
fn the_stored_format_is_frozen() {
    let path = |path: &str| StoredPath::new(Path::new(path));
    let entry = Entry {
        path: path("/d/f"),
        temp: path("/d/t"),
        method: Method::InPlace,
        before: None,
        after: Some(Content::of(b"x")),
    };
    let intent = LoggedCommit { entries: vec![entry], folders: vec![path("/d")] };
    let body = [b"\x01\x04/d/f\x04/d/t\x01\x00\x01\x01", &blake3::hash(b"x").as_bytes()[..], b"\x01\x02/d"].concat();
    let bytes = [b"RLIN\x01\x00\x01\x33\x00\x00\x00", &blake3::hash(&body).as_bytes()[..], &body].concat();
    assert_eq!(Record::encode(&intent).unwrap(), bytes);
    assert_eq!(Record::decode(&bytes), Record::Logged(Phase::Begun, intent));
    for cut in 0..bytes.len() {
        assert_eq!(
            Record::decode(&[&bytes[..cut], &[0xff; 100][..cut.saturating_sub(6).min(100)]].concat()),
            Record::Free
        );
    }
}

#[test]
fn a_record_from_a_newer_release_is_left_alone() {
    let mut scene = scene();
    let newer = scene.state.join("intents/newer");
    fs::write(&newer, b"RLIN\x02\x00unknown").unwrap();
    scene.restart();
    scene.commit(SEVERAL).unwrap();
    assert_eq!(fs::read(newer).unwrap(), b"RLIN\x02\x00unknown");
}
