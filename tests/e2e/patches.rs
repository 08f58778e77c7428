//! Patches that name a file twice, or one that is not text, and paths that only a shell understands.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use readledger_client::{Code, Undo, Write};

use crate::rig::{Rig, run};
use crate::scene::*;

#[test]
fn a_file_can_be_updated_after_it_is_added() {
    let rig = Rig::new();
    let ann = rig.agent("ann");
    let body = "*** Add File: a\n+one\n+two\n*** Update File: ./a\n@@\n-two\n+2\n";
    has(refused(ann.patch(patch(&body.replace("-two", "-three"))), Code::INVALID_PATCH), "hunk 1");
    done(ann.patch(patch(body)));
    assert_eq!(rig.text("a"), "one\n2\n");
}

#[test]
fn a_moved_file_can_be_updated_and_its_old_path_filled() {
    let rig = Rig::new();
    rig.save("a", "zero\ntwo\n");
    let (ann, bob) = (rig.agent("ann"), rig.agent("bob"));
    replace(&bob, "a", "zero", "one");
    let body = "*** Update File: a\n*** Move to: b\n-one\n+1\n*** Add File: a\n+see b\n*** Update File: b\n-two\n+2\n";
    has(done(ann.patch(patch(body))), "Moved a to b");
    assert_eq!((rig.text("a"), rig.text("b")), ("see b\n".into(), "1\n2\n".into()));
    assert!(!done(bob.changes()).contains("[overwritten]"));
    done(ann.undo(Undo::last()));
    assert_eq!(rig.text("a"), "one\ntwo\n");
    assert!(!rig.root.join("b").exists());
}

#[test]
fn binary_files_are_deleted_and_moved_with_the_rest_or_not_at_all() {
    let rig = Rig::new();
    for name in ["a.png", "b.png", "c.png"] {
        rig.save(name, b"\x89PNG\0\x01\x02");
    }
    rig.shell("chmod 750 b.png");
    rig.save("f", "one\n");
    let ann = rig.agent("ann");
    let body = "*** Delete File: a.png\n*** Update File: b.png\n*** Move to: d/b.png\n*** Update File: f\n-one\n+1\n";
    refused(ann.patch(patch(&body.replace("d/b.png", "c.png"))), Code::NOT_TEXT);
    assert!(ann.patch(patch(&body.replace("-one", "-two"))).unwrap().outcome.is_err());
    has(done(ann.patch(patch(body).dry_run(true))), "Would delete a.png");
    assert!(rig.root.join("a.png").exists() && rig.root.join("b.png").exists());

    has(done(ann.patch(patch(body))), "Moved b.png to d/b.png");
    let moved = rig.root.join("d/b.png");
    assert_eq!(fs::read(&moved).unwrap(), b"\x89PNG\0\x01\x02");
    assert_eq!(moved.metadata().unwrap().permissions().mode() & 0o777, 0o750);
    assert!(!rig.root.join("a.png").exists() && !rig.root.join("b.png").exists());
    assert_eq!(rig.text("f"), "1\n");
}

#[test]
fn a_file_that_turned_binary_is_not_deleted_for_the_text_that_it_was() {
    let rig = Rig::new();
    rig.save("f", "one\n");
    let ann = rig.agent("ann");
    read(&ann, "f");
    rig.save("f", "one\0");
    refused(ann.patch(patch("*** Delete File: f\n")), Code::NOT_TEXT);
}

#[test]
fn a_path_for_a_shell_makes_no_folder() {
    let rig = Rig::new();
    rig.shell("mkdir .git sub");
    let ann = rig.agent("ann");
    has(refused(ann.write(Write::new("~/a", "x")), Code::INVALID_REQUEST), "./~");
    refused(ann.patch(patch("*** Add File: $HOME/a\n+x\n")), Code::INVALID_REQUEST);
    run(rig.command(&["write", "file:///a"]).current_dir(rig.root.join("sub")), "x").exits(1);
    assert_eq!(fs::read_dir(&rig.root).unwrap().count() + fs::read_dir(rig.root.join("sub")).unwrap().count(), 2);
    done(ann.write(Write::new("./~/a", "x")));
}
