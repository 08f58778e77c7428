//! Undo, redo and `[overwritten]`.

use readledger_engine::Class;

use crate::desk::{Desk, after, put, swap};

#[test]
fn undo_walks_back_through_the_agent_s_own_writes_and_redo_forward() {
    let (mut desk, _) = Desk::seen("f", "a\nb\nc\n");
    desk.edit("ann", swap("a", "A")).done();
    desk.edit("ann", swap("A\n", "")).done();
    desk.edit("bob", swap("b", "bob")).done();
    desk.edit("ann", swap("c", "c\nd")).done();
    for expected in ["bob\nc\n", "A\nbob\nc\n", "a\nbob\nc\n"] {
        desk.undo("ann").done();
        assert_eq!(desk.text(), expected);
    }
    desk.undo("ann").refused(Class::NothingToUndo);
    for expected in ["A\nbob\nc\n", "bob\nc\n", "bob\nc\nd\n"] {
        desk.redo("ann").done();
        assert_eq!(desk.text(), expected);
    }
    desk.redo("ann").refused(Class::NothingToUndo);
}

#[test]
fn undo_follows_a_formatter_and_refuses_over_anyone_s_work() {
    let (mut desk, _) = Desk::seen("a.rs", "a();\nrun();\n");
    desk.edit("ann", swap("run()", "run(1,2)")).done();
    desk.save("a();\nrun(\n    1,\n    2,\n);\n");
    desk.undo("ann").done().lacks("[overwritten]");
    assert_eq!(desk.text(), "a();\nrun();\n");
    desk.redo("ann").done();
    desk.edit("bob", swap("2", "3")).done();
    desk.undo("ann").refused(Class::UndoConflict).lacks("[overwritten]");
}

#[test]
fn a_forced_write_and_a_creation_can_be_undone() {
    let mut desk = Desk::new("f", "theirs\r\n");
    desk.force_write("ann", "mine\n").done();
    desk.undo("ann").done();
    assert_eq!(desk.text(), "theirs\r\n");
    desk.remove();
    desk.write("ann", "new\n").done();
    desk.undo("ann").done();
    assert_eq!(desk.bytes(), None);
    desk.redo("ann").done();
    desk.remove();
    desk.redo("ann").done();
    desk.edit("bob", swap("new", "new\nmore")).done();
    desk.undo("ann").refused(Class::UndoConflict);
}

#[test]
fn every_kind_of_edit_that_an_old_buffer_wipes_is_reported_and_can_be_redone() {
    for (edit, expected) in
        [(put(2, "B"), "a\nB\nc\nd\nE\n"), (after(2, "x"), "a\nb\nx\nc\nd\nE\n"), (put(2, ""), "a\nc\nd\nE\n")]
    {
        let (mut desk, _) = Desk::seen("f", "a\nb\nc\nd\ne\n");
        desk.edit("ann", edit).done();
        desk.save("a\nb\nc\nd\nE\n");
        desk.changes("ann").has("[overwritten]");
        desk.redo("ann").done();
        assert_eq!(desk.text(), expected);
    }
}

#[test]
fn several_edits_that_were_wiped_at_once_are_redone_at_once() {
    let (mut desk, _) = Desk::seen("f", "a\nb\nc\n");
    desk.edit("ann", swap("a", "one")).done();
    desk.edit("ann", swap("one", "two")).done();
    desk.edit("ann", swap("c", "three")).done();
    desk.save("a\nb\nc\n");
    desk.changes("ann").has("[overwritten]");
    desk.redo("ann").done();
    assert_eq!(desk.text(), "two\nb\nthree\n");
    desk.redo("ann").refused(Class::NothingToUndo);
}

#[test]
fn a_change_beside_an_edit_does_not_overwrite_it() {
    let (mut desk, _) = Desk::seen("f", "a\nb\nc\n");
    desk.edit("ann", swap("a\nb\nc", "a\nB\nc")).done();
    desk.save("A\nB\nC\n");
    desk.changes("ann").has("[changed]").lacks("[overwritten]");
}

#[test]
fn a_loss_is_told_even_if_the_history_is_gone() {
    let (mut desk, _) = Desk::seen("f", "a\n");
    desk.edit("ann", swap("a", "b")).done();
    desk.save("c\n");
    desk.lose_history();
    desk.changes("ann").has("[overwritten]");
}
