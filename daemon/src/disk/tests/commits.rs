//! What a commit does and keeps when nothing interferes.

use std::fs::{self, File, Permissions};
use std::io::{ErrorKind, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown, symlink};
use std::path::Path;

use rustix::fs::{XattrFlags, getxattr, setxattr};

use super::{PLATFORMS, Scene, commit, in_namespace, list, tree};
use crate::disk::fault::without;
use crate::disk::{CommitError, Committer, FileChange};

const ACL: &str = "system.posix_acl_access";

fn chmod(path: &Path, mode: u32) {
    fs::set_permissions(path, Permissions::from_mode(mode)).unwrap();
}

fn xattr(path: &Path, name: &str) -> Option<Vec<u8>> {
    let mut value = [0; 512];
    getxattr(path, name, &mut value[..]).ok().map(|len| value[..len].to_vec())
}

/// The mode, owner, group, a user attribute and the ACL.
fn attributes(path: &Path) -> impl PartialEq + std::fmt::Debug + use<> {
    let found = fs::metadata(path).unwrap();
    (found.mode(), found.uid(), found.gid(), xattr(path, "user.note"), xattr(path, ACL))
}

/// An ACL that lets one more user read.
fn acl() -> Vec<u8> {
    let entries = [(1u16, 7u16, u32::MAX), (2, 4, 4242), (4, 5, u32::MAX), (16, 5, u32::MAX), (32, 0, u32::MAX)];
    let entries =
        entries.map(|(tag, mode, id)| [&tag.to_le_bytes()[..], &mode.to_le_bytes(), &id.to_le_bytes()].concat());
    [2u32.to_le_bytes().to_vec(), entries.concat()].concat()
}

/// Gives a file as many unusual attributes as this user and file system allow.
fn decorate(path: &Path) {
    let _ = chown(path, Some(1234), Some(5678));
    chmod(path, 0o4750);
    let _ = setxattr(path, "user.note", &[7; 300], XattrFlags::empty());
    let _ = setxattr(path, ACL, &acl(), XattrFlags::empty());
}

/// Runs `test` on a thread that permissions apply to, even under root.
fn unprivileged(test: impl FnOnce() + Send) {
    std::thread::scope(|scope| {
        scope.spawn(|| {
            #[cfg(target_os = "linux")]
            {
                use rustix::thread::{CapabilitySet, CapabilitySets, set_capabilities};
                let none = CapabilitySet::empty();
                set_capabilities(None, CapabilitySets { effective: none, permitted: none, inheritable: none }).unwrap();
            }
            test();
        });
    });
}

#[test]
fn files_are_replaced_created_and_deleted() {
    let long = "n".repeat(255);
    for missing in PLATFORMS {
        let scene = Scene::new(&[("a", "1"), ("b", "2"), (&long, "3")]);
        let edits = [("a", Some("1"), Some("")), ("b", Some("2"), None), ("x/y/c", None, Some("new"))];
        without(missing, || {
            scene.commit(&edits).unwrap();
            scene.commit(&[(&long, Some("3"), Some("4"))]).unwrap();
            scene.commit(&[]).unwrap();
        });
        scene.holds(&[("a", ""), (&long, "4"), ("x/", ""), ("x/y/", ""), ("x/y/c", "new")]);
    }
}

#[test]
fn attributes_survive_an_edit_and_a_move() {
    for missing in PLATFORMS {
        let scene = Scene::new(&[("a", "1")]);
        let (a, b) = (scene.path("a"), scene.path("d/b"));
        decorate(&a);
        let original = attributes(&a);
        without(missing, || scene.commit(&[("a", Some("1"), Some("2"))])).unwrap();
        assert_eq!(attributes(&a), original);
        let delete = FileChange::new(&a, Some(b"2"), None);
        let create = FileChange { like: Some(&a), ..FileChange::new(&b, None, Some(b"2")) };
        without(missing, || scene.committer.commit(&[delete, create])).unwrap();
        assert_eq!(attributes(&b), original);
    }
}

#[test]
fn a_new_file_gets_the_usual_mode_or_the_given_one() {
    let scene = Scene::new(&[("old", "")]);
    let _ = setxattr(&scene.root, "system.posix_acl_default", &acl(), XattrFlags::empty());
    fs::write(scene.path("usual"), "").unwrap();
    let old = attributes(&scene.path("old"));
    scene.commit(&[("new", None, Some("")), ("old", Some(""), Some("1"))]).unwrap();
    assert_eq!(attributes(&scene.path("new")), attributes(&scene.path("usual")));
    assert_eq!(attributes(&scene.path("old")), old, "an old file took on its folder's default ACL");
    let path = scene.path("script");
    scene.committer.commit(&[FileChange { mode: Some(0o771), ..FileChange::new(&path, None, Some(b"")) }]).unwrap();
    assert_eq!(fs::metadata(&path).unwrap().mode() & 0o7777, 0o771);
}

#[cfg(target_os = "linux")]
#[test]
fn chattr_flags_survive_an_edit_and_a_move() {
    use rustix::fs::{IFlags, ioctl_getflags, ioctl_setflags};
    let scene = Scene::new(&[("a", "1")]);
    let (a, b) = (scene.path("a"), scene.path("b"));
    let flags = |path: &Path| ioctl_getflags(File::open(path).unwrap()).unwrap();
    let original = flags(&a) | IFlags::NODUMP | IFlags::NOATIME;
    ioctl_setflags(File::open(&a).unwrap(), original).unwrap();
    scene.commit(&[("a", Some("1"), Some("2"))]).unwrap();
    assert_eq!(flags(&a), original);
    let create = FileChange { like: Some(&a), ..FileChange::new(&b, None, Some(b"2")) };
    scene.committer.commit(&[FileChange::new(&a, Some(b"2"), None), create]).unwrap();
    assert_eq!(flags(&b), original);
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "it needs POSIX ACLs")]
fn the_given_umask_shapes_new_files_and_folders_unless_a_default_acl_does() {
    let scene = Scene::new(&[("shared/usual", "")]);
    let create = |path: &str, umask| {
        let path = scene.path(path);
        scene
            .committer
            .commit(&[FileChange { umask: Some(umask), ..FileChange::new(&path, None, Some(b"")) }])
            .unwrap();
        [&path, path.parent().unwrap()].map(|path| fs::metadata(path).unwrap().mode() & 0o777)
    };
    assert_eq!(create("private/a", 0o077), [0o600, 0o700]);
    assert_eq!(create("open/a", 0o002), [0o664, 0o775]);
    setxattr(scene.path("shared"), "system.posix_acl_default", &acl(), XattrFlags::empty()).unwrap();
    assert_eq!(create("shared/below/a", 0o077), [0o640, 0o750]);
}

#[test]
fn hard_links_stay_one_file() {
    for missing in PLATFORMS {
        let scene = Scene::new(&[("a", "short")]);
        fs::hard_link(scene.path("a"), scene.path("b")).unwrap();
        decorate(&scene.path("a"));
        let original = attributes(&scene.path("a"));
        without(missing, || scene.commit(&[("a", Some("short"), Some("much longer"))])).unwrap();
        let _reader = File::open(scene.path("a")).unwrap();
        without(missing, || scene.commit(&[("b", Some("much longer"), Some("less"))])).unwrap();
        scene.holds(&[("a", "less"), ("b", "less")]);
        assert_eq!(attributes(&scene.path("a")), original);
    }
}

#[test]
fn one_file_cannot_be_changed_twice() {
    let scene = Scene::new(&[("a", "1")]);
    fs::hard_link(scene.path("a"), scene.path("b")).unwrap();
    let linked = [("a", Some("1"), Some("2")), ("b", Some("1"), Some("3"))];
    for edits in [linked, [("c", None, Some("2")), ("c", None, Some("3"))]] {
        let message = scene.commit(&edits).unwrap_err().to_string();
        assert!(message.contains("is the same file as"), "{message}");
    }
    scene.holds(&[("a", "1"), ("b", "1")]);
}

#[test]
fn a_wrong_premise_changes_nothing() {
    let scene = Scene::new(&[("a", "1"), ("b", "2"), ("d/f", "")]);
    symlink("b", scene.path("link")).unwrap();
    let original = scene.tree();
    let wrong =
        [("b", Some("3")), ("b", Some("22")), ("b", None), ("gone", Some("")), ("no/f", Some("")), ("d", Some(""))];
    for (path, before) in wrong.into_iter().chain([("link", Some("2")), ("link", None)]) {
        let result = scene.commit(&[("a", Some("1"), Some("x")), ("new/c", None, Some("")), (path, before, Some("y"))]);
        assert!(matches!(&result, Err(CommitError::Changed(at)) if *at == scene.path(path)), "{path}: {result:?}");
        assert_eq!(scene.tree(), original);
    }
}

#[test]
fn a_symlink_in_the_path_is_not_followed() {
    for missing in PLATFORMS {
        let scene = Scene::new(&[("real/f", "1")]);
        symlink("real", scene.path("swapped")).unwrap();
        for edit in [("swapped/f", Some("1"), Some("2")), ("swapped/new/g", None, Some("2"))] {
            without(missing, || scene.commit(&[edit])).unwrap_err();
        }
        assert_eq!(list(&scene.path("real")), tree(&[("f", "1")]));
    }
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "it needs leases")]
fn read_only_and_busy_files_are_refused() {
    let scene = Scene::new(&[("locked", "1"), ("open", "1")]);
    chmod(&scene.path("locked"), 0o444);
    let _writer = File::options().append(true).open(scene.path("open")).unwrap();
    for after in [Some("2"), None] {
        assert!(matches!(scene.commit(&[("locked", Some("1"), after)]), Err(CommitError::ReadOnly(_))));
        assert!(matches!(scene.commit(&[("open", Some("1"), after)]), Err(CommitError::Busy(_))));
    }
    scene.holds(&[("locked", "1"), ("open", "1")]);
}

#[test]
fn a_file_that_cannot_be_replaced_is_rewritten_in_place() {
    let scene = Scene::new(&[("closed/f", "1"), ("theirs", "1")]);
    chmod(&scene.path("closed"), 0o555);
    chmod(&scene.path("theirs"), 0o666);
    let _ = chown(scene.path("theirs"), Some(1234), Some(5678));
    let original = attributes(&scene.path("theirs"));
    unprivileged(|| {
        scene.commit(&[("closed/f", Some("1"), Some("22"))]).unwrap();
        scene.commit(&[("theirs", Some("1"), Some("22"))]).unwrap();
        for edit in [("closed/new", None, Some("")), ("closed/f", Some("22"), None)] {
            let error = scene.commit(&[("theirs", Some("22"), Some("3")), edit]).unwrap_err();
            assert!(matches!(error, CommitError::Io { source, .. } if source.kind() == ErrorKind::PermissionDenied));
        }
    });
    scene.holds(&[("closed/", ""), ("closed/f", "22"), ("theirs", "22")]);
    assert_eq!(attributes(&scene.path("theirs")), original);
    chmod(&scene.path("closed"), 0o755);
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "it needs namespaces")]
fn a_file_with_a_mount_on_it_is_rewritten_in_place() {
    in_namespace("cd $0 && mkdir root && printf 1 | tee source >root/f && mount --bind source root/f", |scratch| {
        let committer = Committer::open(&scratch.join("state")).unwrap();
        commit(&committer, &scratch.join("root"), &[("f", Some("1"), Some("2"))]).unwrap();
        assert_eq!(list(&scratch.join("root")), tree(&[("f", "2")]));
        assert_eq!(fs::read(scratch.join("source")).unwrap(), b"2");
    });
}

fn fill(disk: &Path) {
    let mut filler = File::create(disk.join("filler")).unwrap();
    while filler.write_all(&[0; 4096]).is_ok() {}
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "it needs namespaces")]
fn a_full_disk_leaves_files_whole() {
    in_namespace("mkdir $0/root && mount -t tmpfs -o size=64k none $0/root", |scratch| {
        let (root, committer) = (scratch.join("root"), Committer::open(&scratch.join("state")).unwrap());
        fs::write(root.join("a"), "0").unwrap();
        // More versions than the disk has blocks: those that were displaced must make way.
        for n in 0..40 {
            commit(&committer, &root, &[("a", Some(&n.to_string()), Some(&(n + 1).to_string()))]).unwrap();
        }
        fs::write(root.join("b"), "b").unwrap();
        fs::hard_link(root.join("b"), root.join("b2")).unwrap();
        fill(&root);
        let (original, large) = (list(&root), "x".repeat(100_000));
        for (path, before) in [("a", Some("40")), ("b", Some("b")), ("new/c", None)] {
            let error = commit(&committer, &root, &[(path, before, Some(&large))]).unwrap_err();
            assert!(matches!(error, CommitError::Io { source, .. } if source.kind() == ErrorKind::StorageFull));
            assert!(list(&root) == original, "{path}");
        }
    });
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "it needs namespaces")]
fn a_full_state_folder_does_not_stop_an_edit() {
    in_namespace("mkdir $0/root $0/state && mount -t tmpfs -o size=64k none $0/state", |scratch| {
        let (root, state) = (scratch.join("root"), scratch.join("state"));
        fill(&state);
        let committer = Committer::open(&state).unwrap();
        commit(&committer, &root, &[("a", None, Some("1"))]).unwrap();
        commit(&committer, &root, &[("a", Some("1"), Some("2"))]).unwrap();
        let both = [("a", Some("2"), Some("3")), ("b", None, Some("3"))];
        assert!(commit(&committer, &root, &both).unwrap_err().to_string().contains("intent log"));
        assert_eq!(list(&root), tree(&[("a", "2")]));

        // A daemon that started while there was room has reserved enough for several files.
        fs::remove_file(state.join("filler")).unwrap();
        let committer = Committer::open(&state).unwrap();
        fill(&state);
        commit(&committer, &root, &both).unwrap();
    });
}
