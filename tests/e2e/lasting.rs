//! Work outlasts the daemon, the ledgers, its agent and its file's name.

use readledger_client::{Code, Read, State, Undo, Write};

use crate::rig::{Rig, eventually, numbered};
use crate::scene::{done, has, news, patch, read, refused, replace};

/// Fills the memory until ann's ledger of `path` is dropped.
fn crowd_out(rig: &Rig, path: &str) {
    let (ann, mut n) = (rig.agent("ann"), 0);
    eventually("the ledger is dropped", || {
        n += 1;
        rig.save(format!("big/{n}"), format!("file {n} {}\n", "x".repeat(90)).repeat(400));
        done(ann.read(Read::new(format!("big/{n}")).end(1)));
        let fresh = &rig.status().workspaces[0].agents[0].fresh;
        (!fresh.iter().any(|fresh| fresh.to_string() == path)).then_some(())
    });
}

#[test]
fn every_acknowledged_write_keeps_its_author_through_a_crash() {
    let (rig, ann, bob) = Rig::two_at_work();
    done(bob.write(Write::new("new", "crlf\r\n")));
    replace(&ann, "f", "d", "D");
    rig.crash_daemon();
    has(rig.commit("bob", &[]).exits(0).stdout, "new");
    assert_eq!(rig.prints("git show HEAD:f HEAD:new"), "a\nB\nc\nd\ncrlf\r\n");

    read(&ann, "f");
    replace(&ann, "f", "D", "last");
    rig.crash_daemon();
    rig.shell("git checkout -q f");
    has(done(ann.changes()), "[overwritten] f");
    done(ann.undo(Undo::last().redo(true)));
    assert_eq!(rig.text("f"), "A\nB\nc\nlast\n");
}

#[test]
fn a_commit_and_a_switch_while_no_daemon_runs_are_no_loss() {
    let (rig, ann, _) = Rig::two_at_work();
    rig.stop_daemon();
    rig.shell("git switch -qc topic; git commit -qam all; git switch -q main");
    let news = done(ann.changes());
    assert!(news.contains("[changed] f") && !news.contains("[overwritten]"), "{news}");
}

#[test]
fn work_is_not_evicted_with_its_ledger() {
    let rig = Rig::repository("seq 9000 > f");
    rig.configure("memory_mib = 1");
    let ann = rig.agent("ann");
    replace(&ann, "f", "\n4321\n", "\nmine\n");
    crowd_out(&rig, "f");
    assert_eq!(ann.check("f").unwrap(), State::Unread);
    has(rig.prints("readledger diff --agent ann"), "-4321\n+mine\n");
}

#[test]
fn an_undo_of_a_move_takes_back_both_ends_or_neither() {
    let rig = Rig::new();
    rig.configure("memory_mib = 1");
    rig.save("a", numbered(9000));
    let ann = rig.agent("ann");
    done(ann.patch(patch("*** Update File: a\n*** Move to: b\n")));
    crowd_out(&rig, "b");
    for undo in [Undo::last(), Undo::last().path("b"), Undo::last().path("a")] {
        refused(ann.undo(undo), Code::NOTHING_TO_UNDO);
    }
    assert_eq!(rig.text("b"), numbered(9000));
}

#[test]
fn the_work_of_an_agent_that_expired_can_be_committed_and_it_hears_of_a_loss_on_its_return() {
    let rig = Rig::repository("seq 9 > f; seq 9 > g");
    rig.configure("agent_idle_secs = 1");
    replace(&rig.agent("ann"), "f", "5", "five");
    replace(&rig.agent("ann"), "g", "5", "five");
    eventually("ann expires", || rig.status().workspaces.iter().all(|there| there.agents.is_empty()).then_some(()));
    rig.stop_daemon();
    rig.commit("ann", &["f"]).exits(0);
    has(rig.prints("git show HEAD:f"), "five");
    rig.shell("git checkout -q g");
    has(done(rig.agent("ann").changes()), "[overwritten] g");
}

#[test]
fn work_goes_with_a_file_that_a_person_moves() {
    let rig = Rig::repository("seq 9 > f");
    let ann = rig.agent("ann");
    replace(&ann, "f", "5", "five");
    rig.shell("git mv f g; git commit -qm moved");
    let news = news(&ann).join("\n");
    assert!(news.contains("[moved] f to g") && !news.contains("[overwritten]"), "{news}");
    rig.commit("ann", &[]).exits(0);
    assert_eq!(rig.prints("git status --porcelain"), "");
}

#[test]
fn one_redo_restores_every_file_and_a_move_of_head_is_told_once() {
    let rig = Rig::repository("seq 9 > f; seq 9 > gone");
    let ann = rig.agent("ann");
    replace(&ann, "f", "5", "five");
    read(&ann, "gone");
    done(ann.patch(patch("*** Delete File: gone\n*** Add File: new\n+hi\n")));
    rig.shell("git reset -q --hard; git clean -qf");
    let told = done(ann.changes());
    for path in ["f", "gone", "new"] {
        has(&told, &format!("[overwritten] {path}"));
    }
    done(ann.undo(Undo::last().redo(true)));
    assert_eq!(rig.prints("git status --porcelain"), " M f\n D gone\n?? new\n");

    rig.shell("git add -A; git commit -qm 'By a person'");
    has(read(&ann, "f"), "By a person");
    assert_eq!(news(&ann), [""; 0]);
}

#[test]
fn reapply_brings_back_a_person_s_edits_in_files_that_were_only_read_but_not_another_branch_s() {
    let rig = Rig::repository("seq 9 > f; seq 9 > notes; seq 9 > other");
    rig.shell("git switch -qc topic; echo topic >> other; git commit -qam topic; git switch -q main");
    let ann = rig.agent("ann");
    replace(&ann, "f", "5", "five");
    rig.shell("echo mine >> notes; echo mine > untracked");
    for path in ["notes", "untracked", "other"] {
        read(&ann, path);
    }
    rig.shell("git switch -qf topic; git clean -qf");
    rig.cli(&["reapply"]).exits(0);
    assert_eq!(rig.prints("git status --porcelain"), " M f\n M notes\n?? untracked\n");
}
