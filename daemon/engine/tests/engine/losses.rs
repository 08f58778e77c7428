//! What counts as a loss, and what brings one back.

use readledger_engine::{Author, HeadMove, Order, Time};

use crate::desk::{Desk, REAPPLY, swap};
use crate::shorthand::{BODY, edit, person};

#[test]
fn what_a_person_takes_out_is_neither_committed_nor_reapplied() {
    let mut desk = Desk::committed("m.py", BODY);
    edit(&mut desk, "ann", "    a()\n", "    a()\n    token = 'secret'\n    audit()\n");
    person(&mut desk, "    token = 'secret'\n", "");
    let corrected = desk.text();
    assert_eq!(desk.export(&["ann"]), Ok(corrected.clone()));
    desk.save(BODY);
    desk.rework(REAPPLY);
    assert_eq!(desk.text(), corrected);
}

#[test]
fn a_loss_from_before_the_last_commit_needs_its_file_named() {
    let mut desk = Desk::committed("m.py", BODY);
    edit(&mut desk, "ann", "a()", "ann()");
    desk.save(BODY);
    edit(&mut desk, "bob", "z()", "bob()");
    desk.commit_work(&["bob"]);
    desk.rework(REAPPLY);
    assert!(!desk.text().contains("ann"));
    desk.rework(Order::Reapply { is_named: true, along_with: Vec::new() });
    assert_eq!(desk.blame(), "- ann -");
}

#[test]
fn a_stale_save_goes_back_to_the_version_that_it_was_made_from() {
    let mut desk = Desk::committed("m.py", BODY);
    edit(&mut desk, "ann", "a()", "first()");
    let buffer = desk.text();
    edit(&mut desk, "ann", "first()", "second()");
    edit(&mut desk, "bob", "    z()\n", "    z()\n    if x:\n        return None\n");
    // The person's own lines have some of the same words as bob's.
    desk.save(format!("def g(x):\n    if x:\n        return None\n\n\n{buffer}"));
    assert_eq!(desk.blame(), "outside outside outside outside outside - ann -");
    desk.rework(REAPPLY);
    assert_eq!(desk.blame(), "outside outside outside outside outside - ann - bob bob");
    assert!(desk.text().contains("second()"));
}

#[test]
fn a_function_that_is_cut_in_one_save_and_pasted_in_the_next_has_moved() {
    let (f, g) = ("def f():\n    one()\n    two()\n\n", "def g():\n    three()\n    four()\n\n");
    let mut desk = Desk::committed("m.py", &format!("{f}{g}"));
    edit(&mut desk, "ann", "    one()\n", "    one()\n    mine()\n");
    let edited = desk.text().replace(g, "");
    desk.save(g);
    desk.save(format!("{g}{edited}"));
    desk.history.settle_losses();
    desk.changes("ann").lacks("[overwritten]");
    assert_eq!(desk.export(&["ann"]), Ok(format!("{edited}{g}")));
}

#[test]
fn a_loss_that_its_agent_has_written_anew_is_not_doubled() {
    let mut desk = Desk::committed("m.py", BODY);
    edit(&mut desk, "ann", "    a()\n", "    a()\n    check(x)\n    log(x)\n    old(x)\n");
    desk.save(BODY);
    edit(&mut desk, "ann", "    a()\n", "    a()\n    check(x)\n    log(x)\n    new(x)\n");
    let anew = desk.text();
    assert_eq!(desk.rework(REAPPLY), []);
    assert_eq!((desk.text(), desk.history.work().unwrap().losses().len()), (anew, 0));
}

#[test]
fn losses_take_room_by_what_was_lost() {
    let base: String = (0..2000).map(|n| format!("line {n}.\n")).collect();
    let mut desk = Desk::committed("f", &base);
    let mut weight_after = |losses: std::ops::Range<usize>| {
        for n in losses {
            desk.edit("ann", swap(&format!("line {n}."), "mine")).done();
            desk.save(&base);
        }
        desk.history.work().unwrap().weight()
    };
    let (one, many) = (weight_after(0..1), weight_after(1..41));
    assert!((40 * 100..40 * 1000).contains(&(many - one)), "{one} bytes became {many}");
}

#[test]
fn a_person_s_move_comes_back_with_the_work_that_was_wiped() {
    let (f, g) = ("def f():\n    one()\n    two()\n\n", "def g():\n    three()\n    four()\n\n");
    for is_touched in [false, true] {
        let mut desk = Desk::committed("m.py", &format!("x = 1\n{f}{g}"));
        edit(&mut desk, "ann", "one()", "mine()");
        desk.save(format!("x = 1\n{g}{f}").replace("one()", "mine()"));
        let moved = desk.text();
        desk.save(format!("x = 1\n{f}{g}"));
        if is_touched {
            edit(&mut desk, "bob", "x = 1", "x = 2");
        }
        desk.rework(REAPPLY);
        assert_eq!(desk.text().replace("x = 2", "x = 1"), moved);
    }
}

#[test]
fn a_deletion_that_a_stash_takes_and_gives_back_keeps_its_author() {
    let mut desk = Desk::committed("f", "a\nb\n");
    edit(&mut desk, "ann", "a", "A");
    desk.read("bob");
    desk.delete("bob").done();
    desk.save("a\nb\n");
    desk.remove();
    assert_eq!(desk.export(&["ann"]), Ok("A\nb\n".into()));
    assert_eq!(desk.export(&["bob"]), Err(vec![Author::Agent("ann".into())]));
}

#[test]
fn a_stale_save_that_has_one_agents_line_and_not_the_next_ones_is_a_loss() {
    let mut desk = Desk::committed("m.py", "import a\nx = 1\n");
    for (agent, old, new) in [("ann", "import a", "import a, b"), ("bob", "import a, b", "import a, b, c")] {
        desk.read(agent);
        desk.edit(agent, swap(old, new)).done();
    }
    desk.save("import a, b\nx = 1\n");
    desk.rework(Order::Reapply { is_named: false, along_with: Vec::new() });
    assert_eq!((desk.text().as_str(), desk.blame().as_str()), ("import a, b, c\nx = 1\n", "bob -"));
}

#[test]
fn a_person_who_takes_back_their_own_line_has_seen_what_agents_have_moved_since() {
    let mut desk = Desk::committed("m.py", "a = 1\nb = 2\nc = 3\n");
    edit(&mut desk, "ann", "c = 3\n", "c = 3\nann = 4\n");
    desk.save("a = 1\nb = 2\nmine = 0\nc = 3\nann = 4\n");
    edit(&mut desk, "bob", "ann = 4\n", "");
    edit(&mut desk, "bob", "a = 1\n", "ann = 4\na = 1\n");
    desk.save("ann = 4\na = 1\nb = 2\nc = 3\n");
    assert_eq!(desk.blame(), "bob - - -");
    assert_eq!(desk.export(&["ann"]).unwrap(), "a = 1\nb = 2\nc = 3\nann = 4\n");
}

#[test]
fn an_agent_that_writes_over_a_new_file_unseen_does_not_rest_on_its_maker() {
    let mut desk = Desk::new("notes.txt", "");
    desk.remove();
    desk.set_head(None);
    desk.write("ann", "notes from ann\n").done();
    desk.force_write("bob", "notes from bob\n").done();
    desk.changes("ann").has("[overwritten]");
    assert_eq!(desk.export(&["bob"]), Ok(desk.text()));
}

#[test]
fn reapply_never_brings_back_the_removal_that_was_a_part_of_a_save() {
    for mut steps in 0..6usize.pow(4) {
        let (mut desk, mut log) = (Desk::committed("m.py", BODY), Vec::new());
        edit(&mut desk, "ann", "a()", "ann()");
        let edited = desk.text();
        for _ in 0..4 {
            log.push(steps % 6);
            match steps % 6 {
                0 => desk.remove(),
                1 => desk.save(""),
                2 => desk.save(BODY),
                3 => desk.save(&edited),
                4 => desk.move_head(Some(&edited), &HeadMove::Commit(None)),
                _ => desk.move_head(Some(BODY), &HeadMove::Other),
            }
            steps /= 6;
        }
        let head = desk.history.work().map_or(BODY.to_owned(), |work| work.base().body().to_owned());
        desk.save(head);
        if desk.history.work().is_some() {
            desk.rework(Order::Reapply { is_named: false, along_with: vec![Time(0)] });
        }
        assert_ne!(desk.text(), "", "{log:?}");
    }
}

#[test]
fn a_line_that_a_person_puts_in_place_of_the_newest_one_is_a_correction() {
    let mut desk = Desk::committed("m.py", BODY);
    edit(&mut desk, "ann", "    a()\n", "    a()\n    drop_all_tables()\n");
    person(&mut desk, "drop_all_tables()", "pass");
    let corrected = desk.text();
    desk.changes("ann").has("[overwritten]");
    desk.rework(REAPPLY);
    assert_eq!((desk.text(), desk.export(&["ann"])), (corrected.clone(), Ok(corrected)));
}

#[test]
fn a_revert_takes_back_lost_work_too_and_leaves_the_others() {
    let mut desk = Desk::committed("m.py", BODY);
    edit(&mut desk, "ann", "    a()\n", "    a()\n    ann()\n");
    edit(&mut desk, "bob", "    ann()\n", "    ann()\n    bob()\n");
    desk.changes("bob");
    desk.save(BODY);
    desk.rework(Order::Revert(vec!["ann".into()]));
    desk.changes("bob").has("[overwritten]");
    desk.restart();
    assert_eq!(desk.rework(REAPPLY), []);
    assert_eq!(desk.blame(), "- - bob -");
    desk.changes("ann");
    desk.redo("ann").done();
    assert_eq!(desk.export(&["ann"]), Ok(BODY.replace("a()\n", "a()\n    ann()\n")));
}

#[test]
fn a_revert_leaves_the_lost_work_that_another_s_rests_on() {
    let mut desk = Desk::committed("m.py", BODY);
    edit(&mut desk, "ann", "a()", "ann(1)");
    edit(&mut desk, "bob", "ann(1)", "ann(2)");
    let stood = desk.text();
    desk.save(BODY);
    desk.rework(Order::Revert(vec!["ann".into()]));
    desk.rework(REAPPLY);
    assert_eq!(desk.text(), stood);
}

#[test]
fn an_adopted_write_that_replaced_the_agent_s_whole_file_has_lost_nothing() {
    let mut desk = Desk::new("checksum", "");
    desk.remove();
    desk.set_head(None);
    desk.write("ann", "abc\n").done();
    desk.save("def\n");
    assert_eq!(desk.history.overwritten_agents(), ["ann".into()]);
    desk.history.adopt(&"ann".into(), |_| true);
    desk.history.settle_losses();
    assert_eq!((desk.history.overwritten_agents(), desk.export(&["ann"])), (vec![], Ok("def\n".into())));
}

#[test]
fn reapply_brings_back_no_removal_however_late_the_rest_of_the_save_was_seen() {
    for file in ["ann()\n", ""] {
        let mut desk = Desk::committed("m.py", BODY);
        desk.read("ann");
        desk.write("ann", file).done();
        desk.commit_work(&["ann"]);
        desk.remove();
        desk.history.observe(crate::desk::text(file), Time(60_000));
        desk.rework(Order::Reapply { is_named: false, along_with: vec![Time(60_000)] });
        assert_eq!(desk.bytes(), Some(file.into()));
    }
}

#[test]
fn a_line_in_place_of_a_restyled_one_still_replaces_it_after_a_move() {
    let mut desk = Desk::committed("m.py", "from a import ( b )\nimport c\nimport d\nimport e\n");
    desk.history.begin_work();
    person(&mut desk, "( b )", "(b)");
    edit(&mut desk, "ann", "from a import (b)", "import zebra");
    desk.save("import c\nimport d\nimport e\nimport zebra\n");
    assert_eq!(desk.export(&["ann"]), Ok(desk.text()));
}

#[test]
fn cutting_the_block_that_another_was_moved_past_does_not_undo_the_move() {
    let [first, long, short, last] = [
        "class First:\n    one = 1\n\n\n",
        "class Long:\n    two = 2\n\n    def show(self):\n        return self.two\n\n\n",
        "class Short:\n    three = 3\n\n\n",
        "class Last:\n    four = 4\n",
    ];
    let mut desk = Desk::committed("m.py", &[first, long, short, last].concat());
    edit(&mut desk, "ann", short, "");
    edit(&mut desk, "ann", "class Long", &format!("{short}class Long"));
    let moved = desk.text();
    desk.save([first, short, last].concat());
    desk.save([long, first, short, last].concat());
    assert_eq!(desk.export(&["ann"]), Ok(moved));
}
