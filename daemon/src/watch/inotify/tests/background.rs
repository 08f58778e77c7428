//! Covering the rest of a tree.

use std::fs;
use std::time::Duration;

use super::Scene;
use crate::disk::tests::{eventually, in_namespace};
use crate::watch::{Coverage, Source};

#[test]
fn what_git_ignores_is_not_watched() {
    for repository in [&[][..], &[".git/objects/f"]] {
        let scene = Scene::new(&[&["src/deep/f", "src/gen/f", "target/debug/f", ".github/f"], repository].concat());
        scene.save(".gitignore", "/target\n*.log\n");
        scene.save("src/.gitignore", "gen/\n!keep.log\n");
        assert_eq!(scene.cover(100), Coverage::Complete);
        assert_eq!(scene.watches(), 4);
        assert!(scene.sees("src/deep/f") && scene.sees(".github/f") && !scene.sees("target/debug/f"));
        let is_ignored = |path| scene.watcher.shared.rules.ignores_file(&scene.root, &scene.path(path));
        assert!(["target/debug/f", "src/gen/f", "src/a.log", ".git/HEAD"].into_iter().all(is_ignored));
        assert!(!["src/deep/f", "src/keep.log", ".gitignore"].into_iter().any(is_ignored));
        assert!(scene.arm("target/debug/f") && scene.sees("target/debug/f"));
    }
}

#[test]
fn the_watches_follow_the_ignore_rules() {
    let scene = Scene::new(&["a/deep/f", "b/f"]);
    scene.save(".gitignore", "b\n");
    assert_eq!(scene.cover(100), Coverage::Complete);
    scene.save(".gitignore", "a\n");
    scene.hears("written .gitignore");
    assert!(scene.watcher.shared.rules.ignores_file(&scene.root, &scene.path("a/deep/f")));
    eventually("the rules take effect", || scene.sees("b/f") && scene.watches() == 2);
}

#[test]
fn every_file_in_a_new_folder_is_signalled() {
    let scene = Scene::new(&[]);
    assert_eq!(scene.cover(1000), Coverage::Complete);
    let files: Vec<_> = (0..200).map(|n| format!("new{n}/deep/f")).collect();
    files.iter().for_each(|path| scene.save(path, ""));
    eventually("the watcher has caught up", || scene.watcher.catch_up(&scene.root));
    let news = scene.news();
    assert!(files.iter().all(|path| news.contains(&format!("created {path}"))), "{news:?}");
    assert_eq!(scene.watches(), 401);
}

#[test]
fn a_covered_root_is_followed_when_it_is_made_again() {
    let scene = Scene::new(&["d/f"]);
    assert_eq!(scene.cover(100), Coverage::Complete);
    fs::remove_dir_all(scene.root.parent().unwrap()).unwrap();
    scene.hears("folder /");
    eventually("the new tree is watched", || scene.sees("d/f"));
}

#[test]
fn the_budget_is_spent_near_the_top() {
    let scene = Scene::new(&["a/deep/f", "b/deep/f"]);
    assert_eq!(scene.cover(3), Coverage::BudgetReached);
    assert!(scene.sees("a/f") && scene.sees("b/f") && !scene.sees("a/deep/f"));
    assert!(scene.arm("a/deep/f") && scene.sees("a/deep/f") && !scene.watcher.catch_up(&scene.root));
    assert_eq!(scene.cover(5), Coverage::Complete);
}

#[test]
fn a_release_keeps_what_another_root_needs() {
    let scene = Scene::new(&["inner/deep/f", "other/f"]);
    let inner = scene.path("inner");
    assert_eq!(scene.cover(100), Coverage::Complete);
    scene.watcher.cover(&inner, 100);
    assert_eq!(scene.watcher.wait_covered(&inner, Duration::from_secs(10)), Coverage::Complete);
    scene.watcher.release(&scene.root);
    assert!(scene.sees("inner/deep/f") && !scene.sees("other/f"));
    assert_eq!(scene.watcher.wait_covered(&scene.root, Duration::ZERO), Coverage::Skipped);
    scene.watcher.release(&inner);
    assert!(!scene.sees("inner/deep/f"));
    assert_eq!(scene.watcher.health().watches, 0);
}

#[test]
fn background_watches_give_way_at_the_kernels_limit() {
    in_namespace("echo 60 >/proc/sys/user/max_inotify_watches", |_| {
        let files: Vec<_> = (0..100).flat_map(|n| [format!("open{n}/f"), format!("ignored/{n}/f")]).collect();
        let scene = Scene::new(&files.iter().map(String::as_str).collect::<Vec<_>>());
        scene.save(".gitignore", "ignored\n");
        assert_eq!(scene.cover(1000), Coverage::BudgetReached);
        assert!(scene.watcher.health().degraded.unwrap().contains("max_user_watches"));
        let armed = (0..100).take_while(|n| scene.arm(&format!("ignored/{n}/f"))).count();
        // All but the sentinel's watch, and those of `ignored`, the root and the folders above it.
        assert_eq!(armed, 60 - 2 - scene.root.ancestors().count());
        assert!((0..armed).all(|n| scene.sees(&format!("ignored/{n}/f"))));
    });
}
