//! Resolving and loading.

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::symlink;
use std::path::Path;

use super::{PLATFORMS, Scene, eventually, in_namespace};
use crate::disk::fault::without;
use crate::disk::{LoadError, ResolveError, folder, is_remote, is_temp_name, load, make_pipe, resolve, stamp};

fn linked_scene() -> Scene {
    let scene = Scene::new(&[("src/deep/a", "a"), ("../secret", "s")]);
    let links = [("to_a", "src/deep/a"), ("to_deep", "src/deep"), ("dangling", "src/new"), ("loop", "loop")];
    for (link, target) in links.into_iter().chain([("up", ".."), ("escape", "../absent"), ("../alias", "root")]) {
        symlink(target, scene.path(link)).unwrap();
    }
    symlink(scene.path("src"), scene.path("absolute")).unwrap();
    scene
}

#[test]
fn every_spelling_resolves_to_one() {
    let scene = linked_scene();
    let absolute = scene.path("../alias/to_a");
    let spellings = [
        ("src/deep/a", "src/deep/a"),
        ("./src//deep/./a", "src/deep/a"),
        ("to_a", "src/deep/a"),
        ("absolute/deep/a", "src/deep/a"),
        (absolute.to_str().unwrap(), "src/deep/a"),
        ("up/root/to_a", "src/deep/a"),
        ("no/such/../../to_a", "src/deep/a"),
        ("to_deep/../b", "src/b"),
        ("to_deep/new/file", "src/deep/new/file"),
        ("dangling", "src/new"),
        ("src/", "src"),
    ];
    for missing in PLATFORMS {
        for (spelling, expected) in spellings {
            let resolved = without(missing, || resolve(&scene.root, Path::new(spelling))).unwrap();
            assert_eq!(resolved.as_os_str(), scene.path(expected).as_os_str(), "{spelling}");
        }
        assert_eq!(without(missing, || resolve(&scene.root, Path::new(""))).unwrap(), scene.root);
    }
}

#[test]
fn bad_paths_are_refused() {
    let scene = linked_scene();
    let (long, hidden_long) = ("n".repeat(300), format!("absent/{}", "n".repeat(300)));
    for missing in PLATFORMS {
        let refusal = |path: &str| without(missing, || resolve(&scene.root, Path::new(path))).unwrap_err();
        for path in ["../secret", "up/secret", "up/secret/below", "escape", "no/../../secret", "../root2", "/"] {
            assert!(matches!(refusal(path), ResolveError::Outside), "{path}");
        }
        for path in ["loop", "a\0b", "to_a/below", "src/deep/a/../a", &long, &hidden_long] {
            assert!(matches!(refusal(path), ResolveError::Io(_)), "{path}");
        }
    }
}

#[test]
fn only_regular_files_load() {
    let scene = linked_scene();
    make_pipe(&scene.path("pipe")).unwrap();
    File::create(scene.path("huge")).unwrap().set_len(8 << 30).unwrap();
    for missing in PLATFORMS {
        let load = |path| without(missing, || load(&scene.path(path), 1));
        assert_eq!(load("src/deep/a").unwrap().bytes, b"a");
        assert!(matches!(load("absent"), Err(LoadError::Missing)));
        assert!(matches!(load("src/deep/a/below"), Err(LoadError::Missing)));
        assert!(matches!(load("src"), Err(LoadError::Folder)));
        assert!(matches!(load("pipe"), Err(LoadError::Special)));
        assert!(matches!(load("huge"), Err(LoadError::TooLarge(size)) if size == 8 << 30));
        assert!(matches!(load("to_a"), Err(LoadError::Io(_))));
        assert!(load("up/secret").is_err(), "a symlink was followed");
    }
    assert_eq!(stamp(&scene.path("absent")).unwrap(), None);
    assert!(!is_remote(Path::new("/proc/absent/file")));
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "it needs leases")]
fn a_writer_is_noticed_while_open_and_after_it_wrote() {
    let scene = Scene::new(&[("f", "one")]);
    let mut writer = File::options().append(true).open(scene.path("f")).unwrap();
    let early = load(&scene.path("f"), 100).unwrap();
    assert!(early.has_writer() && !early.settled());
    writer.write_all(b" two").unwrap();
    drop(writer);
    assert!(early.has_writer());
    let late = load(&scene.path("f"), 100).unwrap();
    assert!(!late.has_writer());
    assert_eq!(stamp(&scene.path("f")).unwrap(), Some(late.stamp));
    eventually("the stamp settles", || load(&scene.path("f"), 100).unwrap().settled());
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "it needs namespaces")]
fn a_settled_stamp_is_never_false_on_coarse_timestamps() {
    in_namespace("mount -t ramfs none $0", |root| {
        let path = root.join("f");
        for round in 0..10 {
            fs::write(&path, format!("old {round}")).unwrap();
            let young = load(&path, 100).unwrap();
            fs::write(&path, format!("mid {round}")).unwrap();
            assert!(young.has_writer() && !young.settled());
            eventually("the stamp settles", || load(&path, 100).unwrap().settled());
            let settled = stamp(&path).unwrap();
            fs::write(&path, format!("new {round}")).unwrap();
            assert_ne!(stamp(&path).unwrap(), settled);
        }
    });
}

#[test]
fn only_our_own_names_are_temp_names() {
    let temp = folder::temp_name();
    assert!(is_temp_name(&temp) && is_temp_name(&folder::aside_name(&temp)));
    for name in [".readledger", ".readledger-notes.tmp", "a.tmp", ".readledger-0123456789abcdef"] {
        assert!(!is_temp_name(name.as_ref()), "{name}");
    }
}
