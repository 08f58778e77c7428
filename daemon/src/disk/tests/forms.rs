//! Commits that make and replace symlinks, or change modes.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use super::{PLATFORMS, Scene};
use crate::disk::fault::{FaultPoint, with_hook, without};
use crate::disk::{CommitError, FileChange, Form, read_link};

const BEFORE: [&str; 6] = ["gone -> a", "link -> a", "locked 444 a", "script 644 a", "to_file -> a", "to_link 644 a"];
const AFTER: [&str; 6] = ["link -> b", "locked 555 a", "new -> a", "script 755 b", "to_file 600 a", "to_link -> a"];

fn scene() -> Scene {
    let scene = Scene::new(&[("locked", "a"), ("script", "a"), ("to_link", "a")]);
    for (name, mode) in [("locked", 0o444), ("script", 0o644), ("to_link", 0o644)] {
        fs::set_permissions(scene.path(name), Permissions::from_mode(mode)).unwrap();
    }
    ["gone", "link", "to_file"].iter().for_each(|name| symlink("a", scene.path(name)).unwrap());
    scene
}

fn listing(scene: &Scene) -> Vec<String> {
    let describe = |entry: fs::DirEntry| {
        let (name, path) = (entry.file_name().into_string().unwrap(), entry.path());
        match read_link(&path) {
            Some(target) => format!("{name} -> {}", String::from_utf8(target).unwrap()),
            None => {
                format!("{name} {:o} {}", entry.metadata().unwrap().mode() & 0o777, fs::read_to_string(path).unwrap())
            }
        }
    };
    let mut found: Vec<_> = fs::read_dir(&scene.root).unwrap().flatten().map(describe).collect();
    found.sort();
    found
}

fn commit(scene: &Scene) -> Result<(), CommitError> {
    use Form::{File, Symlink};
    let (a, b) = (Some(&b"a"[..]), Some(&b"b"[..]));
    let rows = [
        ("locked", a, a, (File, File), Some(0o555)),
        ("gone", a, None, (Symlink, File), None),
        ("link", a, b, (Symlink, Symlink), None),
        ("new", None, a, (File, Symlink), None),
        ("to_file", a, a, (Symlink, File), Some(0o600)),
        ("to_link", a, a, (File, Symlink), None),
        ("script", a, b, (File, File), Some(0o755)),
    ];
    let paths = rows.map(|(name, ..)| scene.path(name));
    let changes = rows.iter().zip(&paths).map(|(&(_, before, after, forms, chmod), path)| FileChange {
        forms,
        chmod,
        ..FileChange::new(path, before, after)
    });
    scene.committer.commit(&changes.collect::<Vec<_>>())
}

#[test]
fn links_and_modes_change_all_or_none_whatever_step_fails_or_crashes() {
    let faults: [fn() -> io::Result<()>; 2] = [|| Err(io::Error::other("injected")), || resume_unwind(Box::new(()))];
    for (missing, fault) in PLATFORMS.into_iter().flat_map(|missing| faults.map(|fault| (missing, fault))) {
        for at in 0.. {
            let (mut scene, mut count) = (scene(), 0..);
            let hook = move |step| if step != FaultPoint::Tidy && count.next() == Some(at) { fault() } else { Ok(()) };
            let run = || with_hook(hook, || catch_unwind(AssertUnwindSafe(|| commit(&scene))));
            let outcome = without(missing, run);
            scene.restart();
            let found = listing(&scene);
            match outcome {
                Ok(Ok(())) => {
                    assert_eq!(found, AFTER, "without {missing:?}");
                    break;
                }
                Ok(Err(_)) => assert_eq!(found, BEFORE, "step {at} without {missing:?}"),
                Err(_) => assert!(found == BEFORE || found == AFTER, "step {at} without {missing:?}: {found:?}"),
            }
        }
    }
}

#[test]
fn a_link_that_is_pointed_elsewhere_at_the_last_moment_stays_so() {
    let scene = scene();
    let mut link = Some(scene.path("link"));
    let hook = move |step| match link.take_if(|_| step == FaultPoint::Apply) {
        Some(link) => fs::remove_file(&link).and_then(|()| symlink("theirs", link)),
        None => Ok(()),
    };
    assert!(matches!(with_hook(hook, || commit(&scene)), Err(CommitError::Changed(_))));
    assert_eq!(listing(&scene), BEFORE.map(|entry| entry.replace("link -> a", "link -> theirs")));
}
