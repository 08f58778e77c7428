//! A file that gets another name is followed: in notices, ids, the feed, `status` and `log`.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use readledger_client::{Edit, Effect, Log, Undo};

use crate::rig::{Rig, id, is_portable, numbered};
use crate::scene::*;

#[test]
fn a_move_is_one_event_and_ids_carry_over() {
    for (script, to, also) in [
        ("mv d/f d/g", "d/g", None),
        ("mv d/f other/", "other/f", None),
        ("mkdir -p new/er && mv d/f new/er/g", "new/er/g", None),
        ("mv d e", "e/f", Some("moved d to e")),
    ] {
        let rig = Rig::new();
        rig.save("d/f", numbered(9));
        rig.save("other/x", "");
        let ann = rig.agent("ann");
        let page = read(&ann, "d/f");
        let mut feed = rig.feed();
        rig.unwatched(|| rig.shell(script));
        feed.brings(&[&*format!("moved d/f to {to}")].into_iter().chain(also).collect::<Vec<_>>());

        assert_eq!(news(&ann), [format!("[moved] d/f to {to} by an outside process")]);
        let status = &rig.status().workspaces[0].agents[0];
        assert_eq!((&status.fresh[..], &status.stale[..]), (&[to.into()][..], &[][..]), "{script}");
        for log in [Log::new(&rig.root), Log::new(&rig.root).path(to)] {
            let entries = rig.client().log(log).unwrap();
            let entries: Vec<_> = entries.into_iter().map(|entry| (entry.path, entry.effect, entry.hunks)).collect();
            assert_eq!(entries, [(to.into(), Effect::Moved("d/f".into()), vec![])], "{script}");
        }
        done(ann.edit(Edit::new().replace_line(to, id(page, 5), "five")));
        assert_eq!(rig.text(to), numbered(9).replace("line 5", "five"));
    }
}

#[test]
fn many_folders_can_move_into_a_new_one() {
    let rig = Rig::new();
    let ann = rig.agent("ann");
    let paths: Vec<String> = (0..40).map(|n| format!("d{n:02}/f")).collect();
    for path in &paths {
        rig.save(path, "a\n");
        read(&ann, path);
    }
    rig.unwatched(|| rig.shell("mkdir new; mv d* new"));
    let moved = paths.iter().rev().map(|path| format!("[moved] {path} to new/{path} by an outside process"));
    assert_eq!(news(&ann), moved.collect::<Vec<_>>());
}

#[test]
fn an_agent_that_moved_a_file_itself_can_use_its_ids_at_once() {
    let rig = Rig::new();
    rig.save("f", numbered(9));
    let ann = rig.agent("ann");
    let page = read(&ann, "f");
    rig.shell("mv f g && mv g h");
    has(done(ann.edit(Edit::new().replace_line("h", id(page, 5), "five"))), "[moved] f to h");
}

#[test]
fn a_change_after_a_move_is_in_the_same_reply() {
    let rig = Rig::new();
    rig.save("z", numbered(9));
    let ann = rig.agent("ann");
    read(&ann, "z");
    // The portable watcher knows a moved file by its inode, which `sed -i` would replace.
    rig.shell(if is_portable() { "mv z a && echo more >> a" } else { "mv z a && sed -i s/5/five/ a" });
    assert_eq!(news(&ann), ["[moved] z to a by an outside process", &outside("a")]);
}

#[test]
fn what_only_looks_like_a_move_is_a_deletion() {
    for script in ["mv f ../away", "mv f g; rm g", "mkdir new; cp -p f new/f; rm f", "rm f"] {
        let rig = Rig::new();
        rig.save("f", "a\n");
        let ann = rig.agent("ann");
        read(&ann, "f");
        // An editor's backup stays behind, and is not where the file goes later.
        rig.shell("mv f f~; cp f~ f");
        assert!(holds(&ann, "f"));
        rig.unwatched(|| rig.shell(script));
        assert_eq!(news(&ann), ["[deleted] f by an outside process"], "{script}");
    }
}

#[test]
fn moves_of_files_without_a_ledger_reach_the_feed() {
    let rig = Rig::new();
    rig.shell("mkdir d out; echo > d/x; echo > a; echo > b; echo > ../c");
    let mut feed = rig.feed();
    rig.unwatched(|| rig.shell("mv a a2; mv b ../b; mv ../c c; mv d e; mv out .."));
    feed.brings(&["moved a to a2", "deleted out", "deleted b", "changed c", "moved d to e"]);
}

#[test]
fn a_patch_moves_and_deletes_and_undo_brings_the_modes_back() {
    let rig = Rig::new();
    rig.shell("printf 'a\\nb\\n' > run; chmod 750 run; echo x > old; chmod 600 old");
    let (ann, bob) = (rig.agent("ann"), rig.agent("bob"));
    let mode = |path| fs::metadata(rig.root.join(path)).ok().map(|found| found.permissions().mode() & 0o777);
    read(&ann, "old");
    read(&bob, "run");
    done(ann.patch(patch("*** Update File: run\n*** Move to: bin/run\n@@\n-b\n+c\n*** Delete File: old")));
    assert_eq!(["run", "bin/run", "old"].map(mode), [None, Some(0o750), None]);
    assert_eq!(news(&bob), ["[moved] run to bin/run by ann", "[changed] bin/run by ann"]);
    let log = rig.cli(&["log"]).exits(0).says("bin/run moved from run by ann\n").says(" a\n-b\n+c").says("old deleted");
    assert!(!log.stdout.contains("created"), "{log:?}");

    done(ann.undo(Undo::last()));
    assert_eq!(["run", "bin/run", "old"].map(mode), [Some(0o750), None, Some(0o600)]);
    done(ann.undo(Undo::last().redo(true)));
    assert_eq!(["run", "bin/run", "old"].map(mode), [None, Some(0o750), None]);

    // Either name stands for the whole move.
    done(ann.undo(Undo::last().path("bin/run")));
    assert_eq!(["run", "bin/run", "old"].map(mode), [Some(0o750), None, None]);
    assert_eq!(rig.text("run"), "a\nb\n");
}
