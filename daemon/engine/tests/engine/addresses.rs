//! Line ids, line numbers and witnesses.

use readledger_engine::{Class, Labels, Span};

use crate::desk::{Desk, after, numbered, put, put_range, swap};

#[test]
fn an_id_is_never_issued_for_two_lines() {
    let (mut desk, view) = Desk::seen("f", "a\n}\nb\n}\n");
    desk.save("z\n}\na\n}\nb\n}\n");
    let again = desk.read_as("ann", Span::new(0, 6), Labels::Ids, true);
    assert_eq!([view.id(4), again.id(4)], ["4:14", "4:14b"]);
    desk.batch("ann", [put(view.id(4), "} // b"), put(again.id(4), "} // a")]).done();
    assert_eq!(desk.text(), "z\n}\na\n} // a\nb\n} // b\n");
}

#[test]
fn an_id_that_was_not_issued_never_will_be() {
    let mut desk = Desk::new("f", "a\n}\n");
    let refusal = desk.edit("ann", put("2:14", "x")).refused(Class::UnknownId);
    assert_eq!(refusal.id(2), "2:14b");
    desk.edit("ann", put("2:14", "x")).refused(Class::UnknownId);
    desk.edit("ann", put(refusal.id(2), "x")).done();
}

#[test]
fn a_line_whose_place_is_in_doubt_is_not_followed() {
    let (mut desk, view) = Desk::seen("f", "a\n}\nb\n");
    desk.save("a\n}\n}\nb\n");
    desk.edit("ann", put(view.id(2), "x")).refused(Class::StaleRead);
}

#[test]
fn an_agent_s_edit_leaves_no_doubt_among_equal_lines() {
    let (mut desk, view) = Desk::seen("f", "}\n}\n}\n");
    let other = desk.read("bob");
    desk.edit("bob", after(other.id(1), "}")).done();
    desk.edit("ann", put(view.id(2), "x")).done();
    assert_eq!(desk.text(), "}\n}\nx\n}\n");
}

#[test]
fn outside_steps_are_one_diff_whoever_looked_in_between() {
    let (mut desk, view) = Desk::seen("f", numbered(5));
    desk.save("");
    desk.read("bob");
    desk.save(format!("top\n{}", numbered(5)));
    desk.edit("ann", put(view.id(3), "x")).done();
    assert_eq!(desk.text(), "top\nline 1\nline 2\nx\nline 4\nline 5\n");
}

#[test]
fn a_number_is_followed_until_a_reply_reveals_the_shift() {
    let (mut desk, _) = Desk::seen("f", numbered(20));
    desk.save(format!("x\ny\n{}", numbered(20)));
    desk.edit("ann", put(10, "ten")).done();
    for _ in 0..2 {
        desk.edit("ann", put(15, "?")).refused(Class::AmbiguousLine).has("|line 15").has("|line 13");
    }
    desk.read_as("ann", Span::line(14), Labels::Ids, true);
    desk.edit("ann", put(15, "thirteen")).done();
    assert_eq!(desk.text(), format!("x\ny\n{}", numbered(20).replace("line 10", "ten").replace("line 13", "thirteen")));
}

#[test]
fn numbers_above_an_edit_or_replaced_in_place_go_on_working() {
    let (mut desk, _) = Desk::seen("f", numbered(6));
    desk.edit("ann", put(5, "a\nb")).done();
    desk.edit("ann", put(2, "c")).done();
    desk.edit("ann", put_range(2, 3, "d\ne")).done();
    desk.edit("ann", put(6, "?")).refused(Class::AmbiguousLine);
    assert_eq!(desk.text(), "line 1\nd\ne\nline 4\na\nb\nline 6\n");
}

#[test]
fn a_number_under_which_someone_changed_the_line_works_on_the_retry() {
    let (mut desk, _) = Desk::seen("f", "a\nb\nc\n");
    desk.save("a\nB\nc\n");
    desk.edit("ann", put(2, "x")).refused(Class::StaleRead).has("|B");
    desk.edit("ann", put(2, "x")).done();
    assert_eq!(desk.text(), "a\nx\nc\n");
}

#[test]
fn a_range_must_have_been_shown_along_its_length() {
    let mut desk = Desk::new("f", numbered(30));
    let (top, end) = (desk.read_lines("ann", 1, 2).id(1), desk.read_lines("ann", 20, 21).id(21));
    desk.edit("ann", put_range(&top, &end, "")).refused(Class::FileNotRead).has("|line 10");
    desk.edit("ann", put_range(&top, &end, "")).done();
}

#[test]
fn a_witness_needs_no_ledger_and_goes_stale_with_its_window() {
    let mut desk = Desk::new("f", numbered(40));
    let view = desk.read_as("ann", Span::new(0, 40), Labels::Witnesses, false);
    desk.save(format!("top\n{}", numbered(40).replace("line 30", "thirty")));
    desk.edit("bob", put(view.id(27), "x")).refused(Class::StaleRead).has("|line 27");
    desk.edit("bob", put_range(view.id(10), view.id(12), "x")).refused(Class::FileNotRead);
    desk.edit("cy", put(view.id(20), "twenty")).done();
    desk.edit("ann", put_range(view.id(10), view.id(12), "")).done();
}

#[test]
fn a_batch_resolves_against_one_version() {
    let (mut desk, view) = Desk::seen("f", "a\nb\nc\nd\n");
    let edits =
        [put(view.id(4), ""), after(0, "top"), swap("b", "c"), swap("c", "b"), after(1, "one"), after(1, "two\n")];
    desk.batch("ann", edits).done();
    assert_eq!(desk.text(), "top\na\none\ntwo\nc\nb\n");
}

#[test]
fn a_clipped_line_can_be_edited_only_by_string() {
    let long = "é".repeat(3000);
    let (mut desk, view) = Desk::seen("f", format!("{long}TAG\nb\n"));
    desk.edit("ann", put_range(view.id(1), view.id(2), "x")).refused(Class::InvalidRequest);
    desk.write("ann", "x\n").refused(Class::FileNotRead);
    desk.edit("ann", swap("TAG", "END")).done().has("éEND…");
    desk.edit("ann", after(view.id(2), "c")).done();
    assert_eq!(desk.text(), format!("{long}END\nb\nc\n"));
}

#[test]
fn losing_the_history_leads_to_unread() {
    let (mut desk, view) = Desk::seen("f", "a\n}\n");
    desk.save("b\n}\n");
    desk.lose_history();
    let refusal = desk.edit("ann", put(view.id(2), "x")).refused(Class::FileNotRead).has("[changed]");
    assert_ne!(refusal.id(2), view.id(2));
}

#[test]
fn large_repetitive_and_rewritten_files_are_aligned_or_refused() {
    let repetitive = "a\nb\n}\n".repeat(7000);
    let mut desk = Desk::new("a.rs", format!("{repetitive}marker\n}}\n"));
    let view = desk.read_lines("ann", 21_000, 21_002);
    desk.save(format!("{}{repetitive}marker\n}}\n", "b\n".repeat(5000)));
    desk.edit("ann", put(view.id(21_002), "x")).done();
    desk.save("}\nb\na\n".repeat(7000));
    desk.edit("ann", put(view.id(21_000), "x")).refused(Class::StaleRead);
}

#[test]
fn the_ids_of_a_read_outlast_those_of_old_receipts() {
    let (mut desk, view) = Desk::seen("f", numbered(40));
    let mut ids = vec![view.id(1)];
    while !desk.shed_ids("ann") {
        ids.push(desk.edit("ann", put(&ids[ids.len() - 1], &format!("try {}", ids.len()))).done().id(1));
    }
    desk.edit("ann", put(&ids[1], "x")).refused(Class::UnknownId);
    desk.batch("ann", [put(&ids[ids.len() - 1], "x"), put(view.id(30), "y")]).done();
}
