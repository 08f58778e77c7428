//! Each agent's work: what a commit of it holds, and what becomes of it under other hands.

use readledger_engine::{Author, Class, HeadMove, Order};

use crate::desk::{Desk, REAPPLY, after, swap};

fn agent(name: &str) -> Author {
    Author::Agent(name.into())
}

/// Ann and bob on neighbouring lines, and a person on the next.
fn two_at_work() -> Desk {
    let mut desk = Desk::new("f", "a\nb\nc\nd\n");
    desk.edit("ann", swap("a", "A")).done();
    desk.edit("bob", swap("b", "B")).done();
    desk.save("A\nB\nC\nd\n");
    desk
}

#[test]
fn neighbouring_lines_are_committed_apart() {
    let mut desk = two_at_work();
    assert_eq!(desk.blame(), "ann bob outside -");
    assert_eq!(desk.export(&["bob", "outside"]), Ok("a\nB\nC\nd\n".into()));
    assert_eq!(desk.commit_work(&["bob"]), "a\nB\nc\nd\n");
    assert_eq!(desk.blame(), "ann - outside -");
    assert_eq!(desk.commit_work(&["ann"]), "A\nB\nc\nd\n");
    assert!(!desk.has_work());
}

#[test]
fn work_on_another_s_lines_or_between_them_rests_on_them() {
    for edit in [swap("two", "TWO"), swap("one", "one\nhalf")] {
        let mut desk = Desk::new("f", "a\nz\n");
        desk.edit("ann", swap("a", "a\none\ntwo")).done();
        desk.edit("bob", edit).done();
        desk.changes("ann").lacks("[overwritten]");
        assert_eq!(desk.export(&["bob"]), Err(vec![agent("ann")]));
        assert_eq!(desk.export(&["ann", "bob"]), Ok(desk.text()));
        assert_eq!(desk.commit_work(&["ann"]), "a\none\ntwo\nz\n");
        assert_eq!(desk.commit_work(&["bob"]), desk.text());
    }
}

#[test]
fn what_was_in_the_file_but_not_in_head_is_an_outside_change() {
    let mut desk = Desk::new("f", "a\nmine\nmine too\nb\n");
    desk.edit("ann", swap("b", "B")).done();
    desk.edit("bob", swap("mine\n", "mine\nbetween\n")).done();
    desk.set_head(Some("a\nb\nc\n"));
    assert_eq!(desk.export(&["ann"]), Ok("a\nB\nc\n".into()));
    assert_eq!(desk.export(&["bob"]), Err(vec![Author::Outside]));
    assert_eq!(desk.export(&["bob", "outside"]), Ok("a\nmine\nbetween\nmine too\nb\n".into()));

    desk.set_head(None);
    assert_eq!(desk.export(&["ann"]), Err(vec![Author::Outside]));
}

#[test]
fn what_was_there_before_the_work_began_is_formatting_or_an_outside_change() {
    let mut desk = Desk::new("a.py", "a = f(\n    1,\n)\nb = 3\nc = \"c\"\n");
    desk.edit("ann", swap("1,", "1,\n    2,")).done();
    desk.edit("bob", swap("b = 3", "b = 4")).done();
    desk.edit("cy", swap("\"c\"", "\"c\"\nd = 5")).done();
    desk.set_head(Some("a = f(1)\nb = 2\nc = 'c'\n"));
    assert_eq!(desk.export(&["ann"]), Ok("a = f(\n    1,\n    2,\n)\nb = 2\nc = 'c'\n".into()));
    assert_eq!(desk.export(&["bob"]), Err(vec![Author::Outside]));
    assert_eq!(desk.export(&["cy"]), Ok("a = f(1)\nb = 2\nc = 'c'\nd = 5\n".into()));
}

#[test]
fn a_removal_of_a_line_that_head_never_held_is_guarded_too() {
    for new in ["", "starboard\n"] {
        let mut desk = Desk::new("f", "left\nright\n");
        desk.edit("bob", swap("right\n", new)).done();
        desk.edit("ann", swap("left", "port")).done();
        desk.set_head(None);
        desk.save("port\nright\n");
        desk.changes("bob").has("[overwritten]");
        desk.redo("bob").done();
        assert_eq!(desk.text(), format!("port\n{new}"));
    }
}

#[test]
fn lines_that_a_formatter_joined_are_committed_in_either_order() {
    for (first, second) in [("ann", "bob"), ("bob", "ann")] {
        let mut desk = Desk::new("a.rs", "fn a() {\n    f(\n        one,\n        two,\n    );\n}\n");
        desk.edit("ann", swap("one,", "one,\n        ann,")).done();
        desk.edit("bob", swap("two,", "two,\n        bob,")).done();
        desk.save("fn a() {\n    f(one, ann, two, bob);\n}\n");
        desk.changes("ann").lacks("[overwritten]");
        let commit = desk.commit_work(&[first]);
        assert!(commit.contains(first) && !commit.contains(second), "{commit}");
        assert_eq!(desk.commit_work(&[second]), desk.text());
    }
}

#[test]
fn a_wipe_of_restyled_work_is_told_and_redone() {
    let base = "fn a() {\n    f(\n        one,\n    );\n}\n";
    let mut desk = Desk::new("a.rs", base);
    desk.edit("ann", swap("one,", "one,\n        ann,")).done();
    desk.save("fn a() {\n    f(one, ann);\n}\n");
    desk.changes("ann").lacks("[overwritten]");
    desk.save(format!("{base}// more\n"));
    desk.changes("ann").has("[overwritten]");
    desk.redo("ann").done();
    assert_eq!(desk.text().matches("ann").count(), 1);
}

#[test]
fn words_that_still_stand_are_not_overwritten() {
    let cases = [
        ("a.vue", "<b  x='1'>hi</b>", "<b x=\"1\">\n  hi\n</b>"),
        ("a.md", "* some *stress*", "- some _stress_"),
        ("a.py", "from a import y", "from a import x, y"),
    ];
    for (name, written, restyled) in cases {
        let mut desk = Desk::new(name, "first\nlast\n");
        desk.edit("ann", swap("last", &format!("{written}\nlast"))).done();
        desk.save(format!("first\n{restyled}\nlast\n"));
        desk.changes("ann").has("[changed]").lacks("[overwritten]");
        assert_eq!(desk.export(&["ann"]), Ok(format!("first\n{restyled}\nlast\n")));
        desk.save("first\nother\nlast\n");
        desk.changes("ann").has("[overwritten]");
    }
}

#[test]
fn words_that_an_agent_removed_and_that_are_back_are_a_loss() {
    let mut desk = Desk::new("a.py", "f(a, b)\n");
    desk.edit("ann", swap("a, b", "a")).done();
    desk.save("f(a, b, c)\n");
    desk.changes("ann").has("[overwritten]");
}

#[test]
fn work_in_a_moved_function_is_committed_without_the_move() {
    let function = |name: &str, body: &str| format!("def {name}():\n    start_{name}()\n    {body}\n    stop()\n\n");
    let mut desk = Desk::new("a.py", function("a", "one()") + &function("b", "two()"));
    desk.edit("ann", swap("one()", "mine()")).done();
    desk.save(function("b", "two()") + &function("a", "mine()"));
    desk.changes("ann").lacks("[overwritten]");
    assert_eq!(desk.commit_work(&["ann"]), function("a", "mine()") + &function("b", "two()"));
}

#[test]
fn a_person_s_partial_commit_leaves_the_rest() {
    let mut desk = Desk::new("f", "a\nb\nc\nd\ne\n");
    desk.batch("ann", [swap("a", "A"), swap("e", "E")]).done();
    desk.set_head(Some("a\nb\nc\nd\ne\n"));
    desk.edit("bob", swap("c", "C")).done();
    desk.edit("ann", swap("A", "A2")).done();
    desk.set_head(Some("A\nb\nC\nd\ne\n"));
    assert_eq!(desk.blame(), "ann - - - ann");
    assert_eq!(desk.commit_work(&["ann"]), "A2\nb\nC\nd\nE\n");
}

#[test]
fn work_that_a_hook_restyled_in_the_commit_is_done() {
    let mut desk = Desk::new("a.py", "a = 1\n");
    desk.edit("ann", swap("a = 1", "a = 1\nb = f('x' )")).done();
    desk.export(&["ann"]).unwrap();
    desk.set_head(Some("a = 1\nb = f(\"x\")\n"));
    assert!(!desk.has_work());
}

#[test]
fn a_loss_is_told_again_if_the_reply_never_arrives() {
    let mut desk = Desk::new("f", "a\n");
    desk.undelivered("ann", |desk| desk.edit("ann", swap("a", "b")).done());
    desk.read("ann");
    desk.save("a\n");
    desk.undelivered("ann", |desk| desk.changes("ann").has("[overwritten]"));
    desk.changes("ann").has("[overwritten]");
    desk.changes("ann").lacks("[overwritten]");
}

#[test]
fn work_lasts_through_a_pull_with_an_autostash() {
    let mut desk = Desk::new("f", "a\nb\nc\nd\n");
    desk.edit("ann", swap("a", "A")).done();
    desk.save("a\nb\nc\nd\n");
    desk.save("a\nb\nc\nupstream\n");
    desk.set_head(Some("a\nb\nc\nupstream\n"));
    desk.save("A\nb\nc\nupstream\n");
    desk.changes("ann").lacks("[overwritten]");
    assert_eq!(desk.blame(), "ann - - -");
    assert_eq!(desk.commit_work(&["ann"]), desk.text());
}

#[test]
fn a_lost_line_comes_back_above_one_that_was_put_in_after_the_line_that_it_replaced() {
    let mut desk = Desk::new("f", "a\nb\nc\n");
    desk.edit("ann", swap("b", "B")).done();
    desk.save("a\nb\nc\n");
    desk.edit("bob", swap("b\n", "b\nnew\n")).done();
    desk.rework(REAPPLY);
    assert_eq!(desk.text(), "a\nB\nnew\nc\n");
}

#[test]
fn changes_that_rest_on_each_other_come_back_together() {
    let mut desk = Desk::new("f", "a\nz\n");
    desk.edit("ann", swap("a\n", "a\none\ntwo\nthree\n")).done();
    desk.read("bob");
    desk.edit("bob", swap("two\n", "TWO\nmore\n")).done();
    desk.read("ann");
    desk.edit("ann", swap("one\nTWO\n", "both\n")).done();
    let whole = desk.text();
    desk.save("a\nz\n");
    desk.rework(REAPPLY);
    assert_eq!(desk.text(), whole);
}

#[test]
fn work_that_is_committed_in_a_layout_that_was_never_seen_is_done() {
    let mut desk = Desk::new("f.rs", "fn f() {\n    g(1, 2);\n}\n");
    desk.edit("ann", swap("g(1, 2)", "g(1, 3)")).done();
    desk.set_head(Some("fn f() {\n    g(1, 2);\n}\n"));
    desk.set_head(Some("fn f() {\n    g(\n        1,\n        3,\n    );\n}\n"));
    assert!(!desk.has_work());
}

#[test]
fn a_reapply_after_a_forced_checkout_does_not_bring_the_old_branch_along() {
    let mut desk = Desk::new("f", "a\nb\nc\nmain\n");
    desk.edit("ann", swap("b", "B")).done();
    desk.set_head(Some("a\nb\nc\nmain\n"));
    desk.set_head(Some("a\nb\nc\nother\n"));
    desk.save("a\nb\nc\nother\n");
    desk.rework(REAPPLY);
    assert_eq!(desk.text(), "a\nB\nc\nother\n");
}

#[test]
fn work_lasts_through_a_stash_and_a_visit_to_another_branch() {
    let mut desk = Desk::new("f", "a\nb\nc\n");
    desk.edit("ann", swap("b", "B")).done();
    for text in ["a\nb\nc\n", "a\nother\nc\n", "a\nb\nc\n"] {
        desk.save(text);
        desk.set_head(Some(text));
    }
    desk.save("a\nB\nc\n");
    assert_eq!(desk.export(&["ann"]), Ok("a\nB\nc\n".into()));
}

#[test]
fn a_new_file_lasts_through_a_stash_and_a_visit_to_a_branch_that_has_another_by_its_name() {
    for (is_stash_seen, is_head_first) in [(false, false), (false, true), (true, false), (true, true)] {
        let mut desk = Desk::new("f", "");
        desk.remove();
        desk.write("ann", "let new;\n").done();
        desk.move_head(None, &HeadMove::Other);
        if is_stash_seen {
            desk.remove();
        }
        if is_head_first {
            desk.move_head(Some("let other;\n"), &HeadMove::Other);
        }
        desk.save("let other;\n");
        desk.move_head(Some("let other;\n"), &HeadMove::Other);
        desk.move_head(None, &HeadMove::Other);
        desk.remove();
        desk.save("let new;\n");
        assert_eq!(desk.export(&["ann"]), Ok("let new;\n".into()), "{is_stash_seen} {is_head_first}");
    }
}

#[test]
fn a_stashed_removal_lasts_though_a_switch_is_seen_to_remove_the_file_on_its_way() {
    let (mut desk, _) = Desk::seen("f", "a\nb\n");
    desk.delete("ann").done();
    desk.save("a\nb\n");
    desk.remove();
    for text in ["a\n", "a\nb\n"] {
        desk.move_head(Some(text), &HeadMove::Other);
        desk.save(text);
    }
    desk.remove();
    assert_eq!(desk.export(&["ann"]), Ok(String::new()));
}

#[test]
fn reapply_brings_back_everyone_and_nothing_that_was_undone() {
    let mut desk = two_at_work();
    desk.edit("bob", swap("d", "discarded")).done();
    desk.undo("bob").done();
    desk.edit("cy", swap("A", "A2")).done();
    desk.save("a\nb\nc\nd\n");
    desk.restart();
    assert_eq!(desk.rework(REAPPLY), []);
    assert_eq!(desk.text(), "A2\nB\nC\nd\n");
    assert_eq!(desk.export(&["ann"]), Ok("A\nb\nc\nd\n".into()));
}

#[test]
fn a_revert_leaves_what_others_rest_on_and_only_its_agent_takes_it_back() {
    let mut desk = Desk::new("f", "a\nb\nc\nd\n");
    desk.batch("bob", [swap("a", "A"), swap("c", "C")]).done();
    desk.edit("cy", swap("C", "cy")).done();
    assert_eq!(desk.rework(Order::Revert(vec!["bob".into()])), [agent("cy")]);
    desk.rework(REAPPLY);
    assert_eq!(desk.text(), "a\nb\ncy\nd\n");
    desk.changes("bob").has("[overwritten]");
    desk.redo("bob").done();
    assert_eq!(desk.text(), "A\nb\ncy\nd\n");
}

#[test]
fn lost_work_is_not_restored_over_what_was_committed_in_its_place_or_where_its_place_has_gone() {
    let mut desk = Desk::committed("f", "a\nb\nc\n");
    desk.edit("ann", swap("b", "ann")).done();
    desk.save("a\nb\nc\n");
    desk.edit("bob", swap("b", "bob")).done();
    desk.commit_work(&["bob"]);
    assert_eq!(desk.history.work().unwrap().agents(), ["ann".into()].into());
    desk.redo("ann").refused(Class::UndoConflict);

    let mut desk = Desk::new("f", "top\na\nb\nc\nend\n");
    desk.edit("ann", swap("b", "ann")).done();
    desk.save("top\nend\n");
    desk.redo("ann").refused(Class::UndoConflict);
}

#[test]
fn a_correction_goes_with_the_work() {
    let mut desk = Desk::new("f", "a\nb\nc\n");
    desk.batch("ann", [swap("a", "A"), swap("c", "C")]).done();
    desk.save("fixed\nb\nC\n");
    desk.save("fixed\nb\nown\nC\n");
    desk.changes("ann").has("[overwritten]");
    assert_eq!(desk.blame(), "outside - outside ann");
    assert_eq!(desk.export(&["ann"]), Ok("fixed\nb\nC\n".into()));
    assert_eq!(desk.rework(Order::Revert(vec!["ann".into()])), [Author::Outside]);
    assert_eq!(desk.text(), "fixed\nb\nown\nc\n");
}

#[test]
fn a_file_s_creation_deletion_and_line_endings_are_work() {
    let mut desk = Desk::new("f", "a\r\nb");
    desk.edit("ann", swap("a", "a\nmore")).done();
    assert_eq!(desk.export(&["ann"]), Ok("a\r\nmore\r\nb".into()));

    let mut desk = Desk::new("f", "");
    desk.remove();
    desk.write("ann", "new\r\n").done();
    desk.edit("bob", swap("new", "new\nmore")).done();
    assert_eq!(desk.export(&["ann"]), Ok("new\r\n".into()));
    assert_eq!(desk.export(&["bob"]), Err(vec![agent("ann")]));
    desk.remove();
    desk.rework(REAPPLY);
    assert_eq!(desk.text().lines().collect::<Vec<_>>(), ["new", "more"]);
}

#[test]
fn a_forced_write_overwrites_and_its_undo_gives_the_lines_back() {
    let mut desk = two_at_work();
    desk.force_write("cy", "a\nb\nc\ncy\n").done();
    desk.changes("ann").has("[overwritten]");
    assert_eq!(desk.export(&["cy"]), Ok("a\nb\nc\ncy\n".into()));
    desk.undo("cy").done();
    assert_eq!(desk.blame(), "ann bob outside -");
}

#[test]
fn work_takes_memory_by_its_changes_and_not_by_its_edits() {
    let mut desk = Desk::new("f", "a\nvalue 0.\nc\n");
    let mut weight_after = |edits: std::ops::Range<usize>| {
        for n in edits {
            desk.edit("ann", swap(&format!("value {n}."), &format!("value {}.", n + 1))).done();
        }
        desk.history.work().unwrap().weight()
    };
    let (early, late) = (weight_after(0..100), weight_after(100..900));
    assert!(late < 2 * early, "{early} bytes became {late}");
}

#[test]
fn reformatted_work_that_only_parses_with_an_outside_change_rests_on_it() {
    let committed = "fn f() {}\nfn g() {}\nfn h() {}\nfn i() {}\n";
    let mut desk = Desk::committed("f.rs", committed);
    desk.save("mod m {\nfn f() {}\nfn g() {}\nfn h() {}\nfn i() {}\n");
    desk.read("ann");
    desk.edit("ann", after(5, "}")).done();
    desk.save("mod m {\nfn f() {}\nfn g() { }\nfn h() {}\nfn i() {}\n}\n");
    assert_eq!(desk.export(&["ann"]), Err(vec![Author::Outside]));
}
