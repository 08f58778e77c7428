//! Replies that save the agent a call, or tokens.

use readledger_engine::Class;

use crate::desk::{Desk, Outcome, after, numbered, put, put_range, swap};

#[test]
fn a_refused_batch_names_every_failing_item_and_its_mended_retry_passes() {
    let (mut desk, view) = Desk::seen("f", numbered(60));
    desk.save(numbered(60).replace("line 10\n", "ten\n").replace("line 50\n", "fifty\n"));
    desk.changes("ann");
    let range = || put_range(view.id(49), view.id(51), "y");
    let refusal = desk.batch("ann", [swap("line 10\n", "x\n"), swap("line 30", "x"), range(), put("7:zz", "x")]);
    refusal.refused(Class::StaleRead).has("|ten").has("|fifty").has("also 3 StaleRead, also 4 ").lacks("also 2");
    desk.batch("ann", [swap("ten", "x"), swap("line 30", "x"), range()]).done();
}

#[test]
fn an_item_whose_lines_did_not_fit_earns_no_retry() {
    let (mut desk, view) = Desk::seen("f", numbered(60));
    desk.save(numbered(60).replace("line 10\n", "ten\n").replace("line 50\n", "fifty\n"));
    desk.budget.bytes = 20;
    let around = |line: usize| put_range(view.id(line - 1), view.id(line + 1), "y");
    desk.batch("ann", [around(10), around(50)]).refused(Class::StaleRead);
    desk.edit("ann", around(50)).refused(Class::StaleRead);
}

#[test]
fn text_that_was_wiped_and_restored_refuses_nothing() {
    // Whether ann hears of the wipe, and of the redo.
    for (hears_wipe, hears_redo) in [(false, false), (true, false), (true, true)] {
        for style in 0..4 {
            let mut desk = Desk::new("f", numbered(40));
            desk.edit("cy", swap("line 20\n", "line 20\none\ntwo\n")).done();
            let view = desk.read("ann");
            desk.save(format!("note\n{}", numbered(40)));
            hears_wipe.then(|| desk.changes("ann"));
            desk.changes("cy");
            desk.redo("cy").done();
            hears_redo.then(|| desk.changes("ann"));
            let (edit, expected) = match style {
                0 => (put_range(view.id(21), view.id(22), "x"), "line 20\nx\nline 21\n"),
                1 => (put_range(view.id(20), view.id(23), "x"), "line 19\nx\nline 22\n"),
                2 => (after(view.id(21), "x"), "one\nx\ntwo\n"),
                _ => (swap("one\ntwo", "x"), "line 20\nx\nline 21\n"),
            };
            desk.edit("ann", edit).done();
            assert!(desk.text().contains(expected), "{hears_wipe} {hears_redo} {style}\n{}", desk.text());
        }
    }
}

#[test]
fn a_like_line_in_other_company_has_not_come_back() {
    let (mut desk, view) = Desk::seen("f", "top\ndef f():\n    return 0\nend\n");
    desk.edit("bob", swap("def f():\n    return 0\n", "")).done();
    desk.edit("bob", swap("top\n", "top\ndef g():\n    return 0\n")).done();
    desk.edit("ann", put(view.id(3), "    return 1")).refused(Class::StaleRead);
}

#[test]
fn an_agent_that_worked_from_the_wiped_text_must_hear_of_its_return() {
    let mut desk = Desk::new("f", numbered(9));
    desk.edit("cy", swap("line 5", "mine")).done();
    desk.read("ann");
    desk.save(format!("note\n{}", numbered(9)));
    let wiped = desk.changes("ann");
    desk.changes("cy");
    desk.redo("cy").done();
    desk.edit("ann", put_range(wiped.id(5), wiped.id(7), "x")).refused(Class::StaleRead).has("|mine");
}

#[test]
fn a_refused_dry_run_leads_to_one_that_passes_and_then_to_the_write() {
    let (mut desk, view) = Desk::seen("f", numbered(9));
    desk.save(numbered(9).replace("line 5", "five"));
    let edit = || put_range(view.id(4), view.id(6), "x");
    assert!(desk.dry_run("ann", edit()).is_err());
    assert!(desk.dry_run("ann", edit()).is_ok());
    assert!(desk.text().contains("five"));
    desk.edit("ann", edit()).done().has("[changed]");
}

#[test]
fn a_refused_dry_run_alone_allows_no_write() {
    let (mut desk, view) = Desk::seen("f", numbered(9));
    desk.save(numbered(9).replace("line 5", "five"));
    let edit = || put_range(view.id(4), view.id(6), "x");
    assert!(desk.dry_run("ann", edit()).is_err());
    assert!(desk.dry_run("ann", swap("line 9", "x")).is_ok());
    desk.edit("ann", edit()).refused(Class::StaleRead).has("|five");
}

#[test]
fn the_ids_of_a_refused_dry_run_can_be_used() {
    let (mut desk, view) = Desk::seen("f", numbered(9));
    desk.save(numbered(9).replace("line 5", "five"));
    let refusal = desk.dry_run("ann", put(view.id(5), "x")).unwrap_err();
    assert!(desk.dry_run("ann", put(refusal.id(5), "x")).is_ok());
    desk.edit("ann", put(refusal.id(5), "x")).done();
    assert_eq!(desk.text(), numbered(9).replace("line 5", "x"));
}

#[test]
fn reads_that_are_repeated_together_all_get_their_text() {
    let (mut desk, _) = Desk::seen("f", numbered(30));
    for outcome in [Outcome::Unchanged, Outcome::Page, Outcome::Unchanged] {
        desk.read_lines("ann", 1, 10).is(outcome);
        desk.read_lines("ann", 20, 30).is(outcome);
    }
}

#[test]
fn a_brief_receipt_shows_the_ends_of_a_change_however_many_hunks_it_has() {
    let (mut desk, _) = Desk::seen("f", numbered(200));
    desk.is_brief = true;
    let block = desk.edit("ann", swap("line 200\n", &numbered(50).replace("line", "new"))).done();
    assert_eq!(block.lines().map(|(.., text)| text).collect::<Vec<_>>(), ["new 1", "new 50"]);
    let scattered = desk.write("ann", &desk.text().replace("5\n", "5;\n")).done().has("|line 5;").has("|new 45;");
    assert!(scattered.to_string().len() < 400, "{scattered}");
    desk.edit("ann", swap("line 7\nline 8\n", "")).done().has("|line 6\n(2 removed)\n").has("|line 9");
}

#[test]
fn an_agent_knows_the_lines_that_it_typed_but_not_the_rest_of_a_line_that_it_never_saw() {
    let mut desk = Desk::new("f", "head old tail\n");
    desk.is_brief = true;
    desk.budget.bytes = 0;
    desk.edit("ann", swap("old", &format!("a\n{}b", numbered(5)))).done().lacks("|");
    desk.budget.bytes = 1000;
    desk.read_lines("ann", 2, 6).is(Outcome::Unchanged);
    for line in [1, 7] {
        desk.read_lines("ann", line, line).is(Outcome::Page);
    }
}

#[test]
fn a_notice_says_who_changed_each_place_and_what_a_removal_took() {
    let (mut desk, _) = Desk::seen("f", numbered(30));
    desk.edit("bob", swap("line 20\n", "twenty\n")).done();
    desk.save(desk.text().replace("line 3\nline 4\nline 5\n", ""));
    desk.edit("cy", swap("line 28\n", "x\ny\n")).done();
    desk.changes("ann").has("{3-2 outside} {17-17 bob} {25-26 cy}").has("went: line 3 … line 5");
}

#[test]
fn a_notice_without_lines_says_where_or_why() {
    let mut desk = Desk::new("f", numbered(90));
    desk.read_lines("ann", 1, 9);
    desk.edit("bob", swap("line 80\n", "x\n")).done();
    desk.edit("ann", swap("line 1\n", "a\nb\n")).done().has("{81-81 bob}").lacks("{1-");
    desk.save(desk.text().replace('\n', "\r\n"));
    desk.changes("ann").has("(formatting only)");
}
