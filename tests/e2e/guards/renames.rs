//! Lines keep their authors when a shell moves their file.

use serde_json::json;

use super::shell::{authors, status};
use super::{Talk, git, repository};
use crate::rig::Rig;
use crate::scene::{done, patch, read, replace};

/// Bob has changed the second line of `f`.
fn changed_by_bob(rig: &Rig) -> [Talk<'_>; 2] {
    let [ann, bob] = ["ann", "bob"].map(|session| Talk::new(rig, session));
    bob.run("sed -i s/two/bob/ f");
    [ann, bob]
}

fn files() -> Rig {
    repository(&[("f", "one\ntwo\nthree\n"), ("old", "other\n")])
}

/// Runs a command, and again if it is held.
fn insist(talk: &Talk, script: &str) {
    talk.run_while(script, || ()).or_else(|_| talk.run_while(script, || ())).unwrap();
}

#[test]
fn a_file_that_is_moved_away_and_back_is_as_it_was() {
    for place in ["f.bak", "../f"] {
        let rig = files();
        let [ann, bob] = changed_by_bob(&rig);
        insist(&ann, &format!("mv f {place}"));
        insist(&ann, &format!("mv {place} f"));
        ann.attempt("readledger commit -m Change").exits(1).says("nothing to commit");
        assert_eq!(authors(&rig, "f"), ".A.", "{place}");
        assert_eq!((bob.commit().as_str(), status(&rig).as_str()), ("M f", ""), "{place}");
    }
}

#[test]
fn work_is_moved_to_where_the_mover_has_deleted_a_file() {
    let rig = files();
    let [ann, bob] = changed_by_bob(&rig);
    ann.run("rm old");
    insist(&ann, "mv f old");
    assert_eq!((ann.commit().as_str(), rig.prints("git show HEAD:old").as_str()), ("D f M old", "one\ntwo\nthree\n"));
    assert_eq!((bob.commit().as_str(), status(&rig).as_str()), ("M old", ""));
}

#[test]
fn a_rewrite_by_way_of_another_file_takes_no_line_of_a_person_s() {
    let rig = files();
    let ann = Talk::new(&rig, "ann");
    rig.shell("echo mine >> f");
    ann.run("sed s/one/ann/ f > draft");
    insist(&ann, "mv draft f");
    assert_eq!(authors(&rig, "f"), "A..o");
}

#[test]
fn blame_follows_a_person_s_move_at_once() {
    let rig = files();
    changed_by_bob(&rig);
    rig.shell("mv f g");
    assert_eq!(authors(&rig, "g"), "oAo");
}

#[test]
fn a_file_that_is_deleted_and_written_anew_is_work_only_where_it_differs() {
    let rig = files();
    let [ann, bob] = ["ann", "bob"].map(|session| Talk::new(&rig, session));
    ann.run("rm f");
    ann.run(r"printf 'one\ntwo\nann\n' > f");
    assert_eq!(authors(&rig, "f"), "..A");
    bob.run("sed -i s/one/bob/ f");
    assert_eq!((bob.commit().as_str(), rig.prints("git show HEAD:f").as_str()), ("M f", "bob\ntwo\nthree\n"));
}

#[test]
fn a_file_that_is_committed_where_another_was_moved_from_is_in_the_index() {
    let rig = files();
    let ann = Talk::new(&rig, "ann");
    ann.run("git mv f g");
    ann.run("echo see g > f");
    assert_eq!((ann.commit().as_str(), status(&rig).as_str()), ("M f A g", ""));
}

#[test]
fn a_script_moves_work_as_mv_does() {
    let rig = files();
    let [ann, bob] = changed_by_bob(&rig);
    insist(&ann, r#"python3 -c "import os; os.rename('f', 'g')""#);
    assert_eq!((ann.commit().as_str(), bob.commit().as_str(), status(&rig).as_str()), ("D f A g", "M g", ""));
}

/// Saves `f` as an editor does, so slowly that the daemon sees the temporary file.
fn save_by_rename(rig: &Rig, content: &str) {
    rig.save("f.tmp", content);
    rig.cli(&["status"]).exits(0);
    rig.shell("mv f.tmp f");
}

#[test]
fn a_stale_save_is_mended_without_its_temporary_file() {
    let rig = files();
    changed_by_bob(&rig);
    save_by_rename(&rig, "one\ntwo\nthree\nmine\n");
    rig.cli(&["reapply"]).exits(0);
    assert_eq!((authors(&rig, "f").as_str(), status(&rig).as_str()), (".A.o", " M f\n"));
}

#[test]
fn authors_return_with_a_reset_after_a_save_by_rename() {
    let rig = files();
    let [_, bob] = changed_by_bob(&rig);
    bob.commit();
    save_by_rename(&rig, "one\nbob\nthree\nmine\n");
    rig.shell("git reset -q HEAD~");
    assert_eq!(authors(&rig, "f"), ".A.o");
}

#[test]
fn a_removed_line_stays_its_agent_s_long_after_a_person_s_move() {
    let rig = files();
    let bob = Talk::new(&rig, "bob");
    bob.run("sed -i /two/d f");
    rig.shell("mv f g");
    rig.cli(&["status"]).exits(0);
    rig.shell("echo mine >> g");
    rig.cli(&["status"]).exits(0);
    bob.attempt("readledger work").exits(0).says("g +0 -1");
}

#[test]
fn a_person_s_move_does_not_become_the_work_of_the_next_command_there() {
    let rig = files();
    let ann = Talk::new(&rig, "ann");
    rig.shell("mv f g");
    rig.cli(&["status"]).exits(0);
    ann.run_while("echo ann >> g", || drop(rig.cli(&["status"]).exits(0))).unwrap();
    assert_eq!(authors(&rig, "g"), "oooA");
}

#[test]
fn a_command_owns_what_it_writes_though_its_temporary_file_is_seen() {
    let rig = files();
    let [ann, bob] = ["ann", "bob"].map(|session| Talk::new(&rig, session));
    let sed = || {
        rig.save("sed0", "one\nann\nthree\n");
        bob.run("./missing || true");
        rig.cli(&["status"]).exits(0);
        rig.shell("mv sed0 f");
        bob.run("./missing || true");
        json!({"stdout": ""})
    };
    ann.tool("Bash", json!({"command": "sed -i s/two/ann/ f"}), sed).unwrap();
    assert_eq!(authors(&rig, "f"), ".A.");
}

/// Ann runs a script that takes `f` to `to`, in which Bob has a line. Each then commits only their own.
fn moves_bobs_line(script: &str, to: &str, files_of_ann: &str) {
    for is_looked_at_meanwhile in [false, true] {
        let rig = files();
        let [ann, bob] = changed_by_bob(&rig);
        let look = || drop(is_looked_at_meanwhile.then(|| rig.cli(&["status"]).exits(0)));
        ann.run_while(script, look).or_else(|_| ann.run_while(script, look)).unwrap();
        let told = bob.run("true");
        assert!(!told.contains("overwritten"), "{script}: {told}");
        assert_eq!(ann.commit(), files_of_ann, "{script}");
        assert_eq!(rig.prints(&format!("git show HEAD:{to}")), rig.text(to).replace("bob", "two"), "{script}");
        assert_eq!((bob.commit(), status(&rig).as_str()), (format!("M {to}"), ""), "{script}");
    }
}

#[test]
fn work_follows_its_file_though_another_takes_the_old_name() {
    moves_bobs_line("git mv f g; echo see g > f", "g", "M f A g");
    moves_bobs_line("mv f g; git checkout -q f", "g", "A g");
    moves_bobs_line("mv f t; mv old f; mv t old", "old", "M f M old");
    moves_bobs_line("mv old older; mv f old", "old", "D f M old A older");
    moves_bobs_line("echo ann >> f; mv f t; mv t g; touch f", "g", "M f A g");
}

#[test]
fn to_copy_a_file_and_remove_it_is_to_move_it() {
    let rig = files();
    let [ann, bob] = changed_by_bob(&rig);
    insist(&ann, "cp f g && rm f");
    assert_eq!((ann.commit().as_str(), rig.prints("git show HEAD:g").as_str()), ("D f A g", "one\ntwo\nthree\n"));
    assert_eq!((bob.commit().as_str(), status(&rig).as_str()), ("M g", ""));
}

#[test]
fn a_person_s_swap_swaps_the_work() {
    let rig = files();
    let [ann, bob] = changed_by_bob(&rig);
    ann.run("echo ann >> old");
    rig.shell("mv f t; mv old f; mv t old");
    assert_eq!((authors(&rig, "f").as_str(), authors(&rig, "old").as_str()), ("oA", "oAo"));
    bob.attempt("readledger commit -m Change").exits(1).says("[rests_on]").says("--include old");
}

#[test]
fn work_stays_in_a_file_that_is_rewritten_from_its_renamed_self() {
    let rig = files();
    let [_, bob] = changed_by_bob(&rig);
    rig.shell("mv f earlier; sed s/one/mine/ earlier > f");
    assert_eq!((authors(&rig, "f").as_str(), bob.commit().as_str()), ("oA.", "M f"));
}

#[test]
fn an_editor_s_backup_takes_no_work_whenever_it_is_seen() {
    let rig = files();
    let [_, bob] = changed_by_bob(&rig);
    rig.shell("mv f f~");
    rig.cli(&["status"]).exits(0);
    assert!(!bob.run("true").contains("overwritten"));
    rig.shell("sed s/one/mine/ f~ > f; rm f~");
    assert!(!bob.run("true").contains("overwritten"));
    assert_eq!((authors(&rig, "f").as_str(), bob.commit().as_str()), ("oA.", "M f"));
}

#[test]
fn a_stale_save_is_a_loss_though_its_backup_is_kept() {
    let rig = files();
    changed_by_bob(&rig);
    rig.shell("mv f f~; git show HEAD:f > f");
    rig.cli(&["reapply"]).exits(0);
    assert_eq!(authors(&rig, "f"), ".A.");
}

#[test]
fn what_a_person_does_to_the_committed_lines_of_a_moved_file_is_not_the_mover_s() {
    let text = |order: [u8; 3]| String::from_iter(order.map(|n| format!("def f{n}():\n    return g{n}(x, y)\n\n\n")));
    let changes = [text([1, 2, 3]).replace("g2", "mine"), text([1, 3, 2]), text([1, 2, 3]).replace("x, y", "x,y")];
    for (is_by_patch, changed) in [false, true].into_iter().flat_map(|it| changes.iter().map(move |text| (it, text))) {
        let rig = repository(&[("f.py", &text([1, 2, 3]))]);
        if is_by_patch {
            read(&rig.agent("ann"), "f.py");
            done(rig.agent("ann").patch(patch("*** Update File: f.py\n*** Move to: g.py\n")));
        } else {
            rig.cli(&["open-command", "--agent", "ann", "mv f.py g.py"]).exits(0);
            rig.shell("mv f.py g.py");
            rig.cli(&["close-command", "--agent", "ann", "mv f.py g.py"]).exits(0);
        }
        rig.save("g.py", changed);
        rig.cli(&["commit", "--agent", "ann", "-m", "Move"]).exits(0);
        assert_eq!((rig.prints("git show HEAD:g.py"), status(&rig).as_str()), (text([1, 2, 3]), " M g.py\n"));
    }
}

#[test]
fn another_s_change_to_a_moved_file_takes_nothing_from_the_mover() {
    let rig = files();
    let [ann, bob] = ["ann", "bob"].map(|session| Talk::new(&rig, session));
    ann.run("git mv f g");
    bob.run("sed -i s/two/bob/ g");
    assert_eq!((ann.commit().as_str(), bob.commit().as_str(), status(&rig).as_str()), ("D f A g", "M g", ""));
}

#[test]
fn two_swaps_leave_nothing_of_the_swapper_s() {
    let rig = files();
    let [ann, bob] = changed_by_bob(&rig);
    (0..2).for_each(|_| insist(&ann, "mv f t; mv old f; mv t old"));
    assert_eq!((bob.commit().as_str(), status(&rig).as_str()), ("M f", ""));
}

#[test]
fn work_follows_a_folder_that_takes_the_place_of_another() {
    for (script, files) in
        [("mv a t; mv b a; mv t b", "D a/x A a/y A b/x D b/y"), ("rm -r b; mv a b", "D a/x A b/x D b/y")]
    {
        let rig = repository(&[("a/x", "one\ntwo\n"), ("b/y", "other\n")]);
        let [ann, bob] = ["ann", "bob"].map(|session| Talk::new(&rig, session));
        bob.run("echo bob >> a/x");
        insist(&ann, script);
        assert_eq!(ann.commit(), files);
        assert_eq!((bob.commit().as_str(), status(&rig).as_str()), ("M b/x", ""));
    }
}

#[test]
fn a_move_that_work_rests_on_is_not_taken_back_by_half() {
    for script in ["mv f g", "mv f g; echo see g > f", "mv f t; mv old f; mv t old"] {
        let rig = files();
        let [ann, bob] = changed_by_bob(&rig);
        insist(&ann, script);
        let before = rig.prints("tail *");
        ann.attempt("readledger revert").exits(1).says("rests on it");
        assert_eq!(rig.prints("tail *"), before, "{script}");
        [bob, ann].iter().for_each(|talk| talk.order("revert"));
        assert_eq!(status(&rig), "", "{script}");
    }
}

#[test]
fn a_line_that_the_mover_has_replaced_does_not_return_with_its_author_s_commit() {
    let rig = Rig::repository("seq 9 > f");
    let [ann, bob] = ["ann", "bob"].map(|name| rig.agent(name));
    replace(&bob, "f", "3", "3\nfirst\nsecond");
    replace(&ann, "f", "first", "ann");
    done(ann.patch(patch("*** Update File: f\n*** Move to: g\n@@\n-second\n+2nd")));
    for name in ["bob", "ann"] {
        rig.cli(&["commit", "--agent", name, "-m", "Change"]).exits(0);
    }
    assert_eq!((rig.prints("git show HEAD:g"), status(&rig).as_str()), (rig.text("g"), ""));
}

#[test]
fn work_has_followed_a_person_s_move_before_a_newcomer_edits_there() {
    let rig = files();
    let [_, bob] = changed_by_bob(&rig);
    rig.shell("mv f g");
    rig.cli(&["log"]).exits(0);
    replace(&rig.agent("cy"), "g", "three", "cy");
    assert_eq!(authors(&rig, "g"), "oAA");
    assert!(!bob.run("true").contains("overwritten"));
}

#[test]
fn a_harness_s_own_patch_moves_a_file_as_ours_does() {
    let rig = files();
    let ann = Talk::new(&rig, "ann");
    let patch = "*** Begin Patch\n*** Update File: f\n*** Move to: g\n@@\n-two\n+ann\n*** End Patch";
    let call = ann.call("apply_patch", &json!({"command": patch}));
    ann.send("codex", "PreToolUse", call.clone());
    rig.shell("sed s/two/ann/ f > g; rm f");
    ann.send("codex", "PostToolUse", call);
    rig.save("g", "one\nann\nmine\n");
    rig.cli(&["commit", "--agent", "codex", "-m", "Move"]).exits(0);
    assert_eq!((rig.prints("git show HEAD:g").as_str(), status(&rig).as_str()), ("one\nann\nthree\n", " M g\n"));
}

#[test]
fn a_moved_file_keeps_the_lines_that_a_reset_has_uncommitted() {
    for is_own in [true, false] {
        let rig = files();
        let [ann, bob] = changed_by_bob(&rig);
        bob.commit();
        let mover = if is_own { &bob } else { &ann };
        mover.run("mv f g");
        rig.shell("git reset -q HEAD~");
        if !is_own {
            ann.attempt("readledger commit -m Change").exits(1).says("[rests_on]");
            assert_eq!(bob.commit(), "M f");
        }
        assert_eq!((mover.commit().as_str(), status(&rig).as_str()), ("D f A g", ""));
    }
}

#[test]
fn a_second_move_is_the_second_mover_s_work() {
    for (first, files_of_ann) in [("mv f g", "D f A g"), ("mv f g; echo ann >> g", "D f A g"), ("seq 3 > g", "A g")] {
        for (second, files_of_cy) in [("mv g h", "D g A h"), ("mv g h; echo see h > g; echo cy >> h", "M g A h")] {
            let rig = files();
            let [ann, cy] = ["ann", "cy"].map(|session| Talk::new(&rig, session));
            ann.run(first);
            let text = rig.text("g");
            insist(&cy, second);
            assert!(!ann.run("true").contains("overwritten"), "{first}; {second}");
            cy.attempt("readledger commit -m Change").exits(1).says("[rests_on]");
            assert_eq!((ann.commit().as_str(), rig.prints("git show HEAD:g")), (files_of_ann, text));
            assert_eq!((cy.commit().as_str(), status(&rig).as_str()), (files_of_cy, ""));
        }
    }
}

#[test]
fn a_second_move_can_be_taken_back_wiped_and_restored() {
    for script in ["readledger revert", "mv h g"] {
        let rig = files();
        let [ann, cy] = ["ann", "cy"].map(|session| Talk::new(&rig, session));
        ann.run("mv f g; echo ann >> g");
        insist(&cy, "mv g h");
        ann.attempt("readledger revert").exits(1).says("rests on it");
        rig.shell("git reset -q --hard; git clean -fdq");
        rig.cli(&["reapply"]).exits(0);
        assert_eq!(status(&rig), " D f\n?? h\n");
        insist(&cy, script);
        assert_eq!((ann.commit().as_str(), status(&rig).as_str()), ("D f A g", ""), "{script}");
    }
}

#[test]
fn a_move_of_what_a_person_has_moved_rests_on_that() {
    let rig = files();
    let [cy, _] = changed_by_bob(&rig);
    rig.shell("mv f g");
    insist(&cy, "mv g h");
    cy.attempt("readledger commit -m Change").exits(1).says("[rests_on]").says("--include g");
    rig.shell("git rm -q f; git update-index --add --cacheinfo 100644,$(git hash-object -w h),g; git commit -qm Move");
    assert_eq!((cy.commit().as_str(), status(&rig).as_str()), ("D g A h", ""));
}

#[test]
fn work_follows_a_move_that_nobody_saw() {
    for (script, to) in [("cp f g; rm f", "g"), ("mkdir d; mv f d/f", "d/f"), ("mv f t; mv old f; mv t old", "old")] {
        let rig = files();
        let [_, bob] = changed_by_bob(&rig);
        rig.stop_daemon();
        rig.shell(script);
        let told = bob.run("true");
        assert!(!told.contains("overwritten") && !told.contains("[deleted]"), "{script}: {told}");
        assert_eq!(authors(&rig, to), "oAo", "{script}");
    }
}

#[test]
fn a_twin_of_a_deleted_file_is_not_its_new_place() {
    for first in ["true", "echo other > twin"] {
        let rig = files();
        let ann = Talk::new(&rig, "ann");
        rig.shell(first);
        ann.run("cp old copy");
        rig.shell("rm copy");
        assert!(ann.run("true").contains("[deleted] copy"), "{first}");
        rig.cli(&["reapply"]).exits(0);
        assert_eq!(ann.commit(), "A copy");
    }
}

fn blame(rig: &Rig, path: &str) -> String {
    rig.cli(&["blame", path]).exits(0).stdout.clone()
}

/// Ann makes `g`, Bob moves it to `h`, and Cy on to `i`. It also gives the blame from before the moves.
fn moved_twice(rig: &Rig) -> ([Talk<'_>; 3], String) {
    let [ann, bob, cy] = ["ann", "bob", "cy"].map(|session| Talk::new(rig, session));
    ann.run("seq 3 > g");
    let before = blame(rig, "g");
    insist(&bob, "mv g h");
    insist(&cy, "mv h i");
    ([ann, bob, cy], before)
}

#[test]
fn lines_keep_their_author_through_any_number_of_movers() {
    let rig = files();
    let ([ann, bob, cy], before) = moved_twice(&rig);
    assert_eq!(blame(&rig, "i"), before);
    assert_eq!([ann, bob, cy].map(|talk| talk.commit()), ["A g", "D g A h", "D h A i"]);
}

#[test]
fn a_correction_at_the_new_path_goes_with_the_work_that_stayed() {
    for script in ["mv g h", "mv g h; echo see h > g", "patch"] {
        let rig = files();
        let [ann, bob] = ["ann", "bob"].map(|session| Talk::new(&rig, session));
        ann.run("printf 'one\\ntoken = hunter2\\ntwo\\nthree\\nfour\\nfive\\n' > g");
        if script == "patch" {
            done(rig.agent("mover").patch(patch("*** Update File: g\n*** Move to: h\n@@\n-five\n+5")));
        } else {
            insist(&bob, script);
        }
        for correction in ["/token/d", "s/three/3/", "s/3/third/"] {
            rig.shell(&format!("sed -i '{correction}' h"));
            rig.cli(&["status"]).exits(0);
        }
        ann.attempt("readledger commit -m Change").exits(1).says("[held]");
        assert_eq!(ann.commit(), "A g", "{script}");
        assert_eq!(git(&rig, &["show", "HEAD:g"]), "one\ntwo\nthird\nfour\nfive\n", "{script}");
    }
}

#[test]
fn a_person_s_change_is_no_part_of_a_move_once_its_line_is_committed() {
    let rig = files();
    let [ann, bob] = ["ann", "bob"].map(|session| Talk::new(&rig, session));
    ann.run("seq 5 > g");
    insist(&bob, "mv g h");
    assert_eq!(ann.commit(), "A g");
    rig.shell("sed -i s/3/three/ h");
    assert_eq!(bob.commit(), "D g A h");
    assert_eq!((git(&rig, &["show", "HEAD:h"]).as_str(), status(&rig).as_str()), ("1\n2\n3\n4\n5\n", " M h\n"));
}

#[test]
fn a_file_that_returns_has_its_authors_again_and_what_it_replaces_is_a_loss() {
    let rig = files();
    let [ann, bob, cy] = ["ann", "bob", "cy"].map(|session| Talk::new(&rig, session));
    ann.run("seq 9 > g");
    insist(&bob, "mv g h");
    bob.run("echo bob >> h");
    cy.run("echo another file > g");
    assert!(!ann.run("true").contains("[overwritten]"));
    rig.shell("mv h g");
    assert!(cy.run("true").contains("[overwritten]"));
    assert!(!ann.run("true").contains("[overwritten]"));
    assert_eq!([ann, bob].map(|talk| talk.commit()), ["A g", "M g"]);
}

#[test]
fn a_new_file_returns_over_the_shim_that_its_mover_left() {
    let rig = files();
    let [ann, bob] = ["ann", "bob"].map(|session| Talk::new(&rig, session));
    ann.run("seq 9 > g");
    insist(&bob, "mv g h; echo see h > g");
    insist(&bob, "mv h g");
    assert_eq!((ann.commit().as_str(), status(&rig).as_str()), ("A g", ""));
}

#[test]
fn a_new_file_at_the_old_path_rests_on_the_move() {
    let rig = files();
    let [ann, bob, cy] = ["ann", "bob", "cy"].map(|session| Talk::new(&rig, session));
    ann.run("seq 9 > g");
    insist(&bob, "mv g h");
    cy.run("echo another file > g");
    cy.attempt("readledger commit -m Change").exits(1).says("[rests_on]");
    assert_eq!([ann, bob, cy].map(|talk| talk.commit()), ["A g", "D g A h", "A g"]);
    assert_eq!(status(&rig), "");
}

#[test]
fn a_file_that_takes_the_old_path_leaves_the_work_there_alone() {
    let rig = files();
    let [ann, bob] = changed_by_bob(&rig);
    let cy = Talk::new(&rig, "cy");
    ann.run("seq 9 > g");
    insist(&cy, "mv g h");
    insist(&cy, "mv f g");
    assert!(![&ann, &bob].iter().any(|talk| talk.run("true").contains("[overwritten]")));
    assert_eq!([ann, cy, bob].map(|talk| talk.commit()), ["A g", "D f M g A h", "M g"]);
    assert_eq!(status(&rig), "");
}

#[test]
fn a_move_onto_a_path_rests_on_the_move_that_freed_it() {
    let rig = files();
    let [ann, bob] = ["ann", "bob"].map(|session| Talk::new(&rig, session));
    ann.run("mv f g");
    bob.run("mv old f");
    bob.attempt("readledger commit -m Change").exits(1).says("[rests_on]");
    assert_eq!([ann, bob].map(|talk| talk.commit()), ["D f A g", "A f D old"]);
    assert_eq!(status(&rig), "");
}

#[test]
fn blame_follows_a_file_through_a_path_that_another_has_taken() {
    let rig = files();
    let ([_ann, _bob, cy], before) = moved_twice(&rig);
    insist(&cy, "mv f h");
    assert_eq!(blame(&rig, "i"), before);
}

#[test]
fn a_new_file_that_is_moved_to_a_freed_path_is_no_version_of_the_one_before() {
    let rig = files();
    let [ann, bob] = ["ann", "bob"].map(|session| Talk::new(&rig, session));
    ann.run("seq 9 > g");
    ann.run("mv f h");
    ann.run("mv g f");
    insist(&bob, "mv f i");
    bob.attempt("readledger commit -m Change").exits(1).says("[rests_on]");
    assert_eq!([ann, bob].map(|talk| talk.commit()), ["M f A h", "D f A i"]);
    assert_eq!(status(&rig), "");
}
