//! Authors outlast trouble, and a commit is held once where news bears on it.

use std::fs;

use readledger_client::Edit;

use crate::rig::{Rig, eventually};
use crate::scene::{done, has, replace};

#[test]
fn a_commit_is_held_once_for_a_loss_that_its_agent_has_not_heard_of() {
    let rig = Rig::repository("seq 9 > f; seq 9 > g");
    let ann = rig.agent("ann");
    replace(&ann, "f", "5", "five");
    replace(&ann, "g", "5", "five");
    rig.shell("git checkout -q g");
    rig.commit("ann", &[]).exits(1).says("[held]").says("readledger reapply");
    rig.commit("ann", &[]).exits(0);
    has(done(ann.changes()), "[overwritten] g");
}

#[test]
fn a_commit_is_held_once_on_another_branch_than_the_work_began_on() {
    let rig = Rig::repository("seq 9 > f");
    replace(&rig.agent("ann"), "f", "5", "five");
    rig.stop_daemon();
    rig.shell("git switch -qc elsewhere");
    rig.commit("ann", &[]).exits(1).says("[held]").says("elsewhere");
    rig.commit("ann", &[]).exits(0);
}

#[test]
fn a_reset_gives_a_commit_back_to_its_author_and_a_hard_one_is_a_loss() {
    let (rig, ann, _) = Rig::two_at_work();
    rig.commit("ann", &[]).exits(0);
    rig.shell("git reset -q HEAD~");
    rig.commit("ann", &[]).exits(0);
    assert_eq!(rig.prints("git show HEAD:f"), "A\nb\nc\nd\n");
    rig.shell("git reset -q --hard HEAD~");
    has(done(ann.changes()), "[overwritten] f");
    rig.prints("readledger reapply");
    assert_eq!(rig.text("f"), "A\nB\nC\nd\n");
}

#[test]
fn a_hard_reset_is_told_at_once_though_the_file_was_looked_at_before_head_moved() {
    let (rig, ann, _) = Rig::two_at_work();
    rig.commit("ann", &[]).exits(0);
    rig.prints("git show HEAD~:f > f; readledger status; git reset -q HEAD~");
    has(done(ann.changes()), "[overwritten] f");
}

#[test]
fn a_revert_and_a_stash_are_named_and_nothing_urges_them_back() {
    let (rig, ann, bob) = Rig::two_at_work();
    rig.prints("readledger revert ann");
    rig.crash_daemon();
    rig.prints("readledger reapply");
    assert_eq!(rig.text("f"), "a\nB\nC\nd\n");
    let reverted = done(ann.changes());
    rig.shell("git stash -q");
    for (news, cause) in [(reverted, "readledger revert"), (done(bob.changes()), "git stash")] {
        assert!(news.contains(cause) && !news.contains("redo"), "{news}");
    }
}

#[test]
fn a_wipe_is_restored_whole_after_a_restart_and_an_older_loss_needs_its_path() {
    let rig = Rig::repository("seq 9 > f; seq 9 > notes");
    let ann = rig.agent("ann");
    replace(&ann, "f", "5", "five");
    crate::scene::read(&ann, "notes");
    rig.prints("echo own >> notes; readledger blame notes; git checkout -q .; readledger status");
    replace(&rig.agent("bob"), "f", "9", "nine");
    rig.stop_daemon();
    rig.prints("readledger reapply");
    assert!(rig.text("notes").ends_with("own\n") && rig.text("f").contains("five"));

    rig.prints("git checkout -q f; readledger status");
    replace(&rig.agent("cy"), "f", "1", "one");
    rig.commit("cy", &[]).exits(0);
    has(rig.prints("readledger reapply"), "Name the file to bring back what fits:\n  f");
    rig.prints("readledger reapply f");
    assert_eq!(rig.text("f"), "one\n2\n3\n4\nfive\n6\n7\n8\nnine\n");
}

#[test]
fn a_secret_keeps_its_authors_through_a_crash_and_none_of_its_text_is_stored() {
    let rig = Rig::repository("printf 'A=old-value\\nB=2\\n' > .env.example");
    replace(&rig.agent("ann"), ".env.example", "A=old-value", "A=new-value");
    replace(&rig.agent("bob"), ".env.example", "B=2", "B=2\nC=3");
    rig.crash_daemon();
    assert!(!rig.state_holds("-value"));
    rig.commit("ann", &[]).exits(0);
    assert_eq!(rig.prints("git show HEAD:.env.example"), "A=new-value\nB=2\n");

    rig.stop_daemon();
    rig.shell("echo D=4 >> .env.example");
    rig.commit("bob", &[]).exits(1).says("[held]").says(".env.example");
}

#[test]
fn a_store_that_is_deleted_under_the_daemon_is_written_again() {
    let (rig, ann, _) = Rig::two_at_work();
    fs::remove_dir_all(rig.places().state()).unwrap();
    replace(&ann, "f", "d", "D");
    rig.stop_daemon();
    rig.commit("bob", &[]).exits(0);
    assert_eq!(rig.prints("git show HEAD:f"), "a\nB\nc\nd\n");
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "it needs unshare")]
fn a_store_is_written_again_once_a_full_disk_has_room() {
    let rig = Rig::repository("seq 9 > f");
    let state = rig.places().state().display().to_string();
    let daemon = rig
        .start_daemon_in_namespace(&format!("mkdir -p '{state}'; mount -t tmpfs -o size=4m,mode=700 none '{state}'"));
    let filler = format!("/proc/{}/root{state}/filler", daemon.child.id());
    eventually("the store is made", || (rig.status().store.bytes > 0).then_some(()));
    assert!(fs::write(&filler, vec![1; 8 << 20]).is_err());
    replace(&rig.agent("ann"), "f", "5", "five");
    eventually("the store fails", || rig.status().store.degraded);
    fs::remove_file(&filler).unwrap();
    let marker = filler.replace("filler", "store.unrecorded");
    eventually("it is whole again", || {
        (rig.status().store.degraded.is_none() && !fs::exists(&marker).unwrap()).then_some(())
    });
    let stored =
        ["store.sqlite", "store.sqlite-wal"].map(|name| fs::read(filler.replace("filler", name)).unwrap_or_default());
    assert!(stored.concat().windows(4).any(|bytes| bytes == b"five"));
}

#[test]
fn a_commit_after_a_corrupt_store_is_held_once() {
    let (rig, ann, _) = Rig::two_at_work();
    rig.stop_daemon();
    fs::write(rig.store(), "junk".repeat(3000)).unwrap();
    replace(&ann, "f", "d", "D");
    rig.commit("ann", &[]).exits(1).says("[held]").says("store");
    rig.commit("ann", &[]).exits(0);
}

#[test]
fn a_write_that_lands_as_the_daemon_dies_keeps_its_author() {
    let rig = Rig::repository("seq 9 > f");
    let _daemon = rig.start_daemon();
    // The note that follows a write is the only one that a kill can keep from being made.
    done(rig.agent("ann").edit(Edit::new().replace("f", "5", "five")));
    rig.crash_daemon();
    for journal in ["writes-2", "writes-2.old"] {
        drop(fs::remove_file(rig.places().state().join(journal)));
    }
    has(rig.prints("readledger diff --agent ann"), "-5\n+five\n");
}
