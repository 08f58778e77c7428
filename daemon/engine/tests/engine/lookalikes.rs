//! Lines that only resemble lost, reverted or committed work, and must not be taken for it.

use readledger_engine::{Author, HeadMove, Order};

use crate::desk::Desk;
use crate::shorthand::{BODY, edit, person};

#[test]
fn an_exact_edit_owns_its_lines_whatever_lost_ones_they_equal() {
    for is_reverted in [true, false] {
        let mut desk = Desk::committed("m.py", BODY);
        edit(&mut desk, "ann", "    a()\n", "    with bad:\n        a()\n");
        if is_reverted {
            _ = desk.rework(Order::Revert(vec!["ann".into()]))
        } else {
            desk.save(BODY)
        }
        edit(&mut desk, "bob", "    a()\n", "    with lock:\n        a()\n");
        assert_eq!(desk.blame(), "- bob bob -");
        assert_eq!(desk.commit_work(&["bob"]), desk.text());
    }
}

fn boilerplate(name: &str) -> String {
    format!(
        "\n\ndef {name}(value):\n    if value is None:\n        return None\n\n    note('{name}')\n    return value\n"
    )
}

#[test]
fn a_person_s_function_that_is_like_a_reverted_one_stays_the_person_s() {
    let mut desk = Desk::committed("m.py", BODY);
    edit(&mut desk, "ann", "    z()\n", &format!("    z()\n{}", boilerplate("anns")));
    desk.rework(Order::Revert(vec!["ann".into()]));
    edit(&mut desk, "ann", "a()", "again()");
    let own = desk.text();
    desk.save(own.clone() + &boilerplate("persons"));
    assert_eq!(desk.export(&["ann"]), Ok(own));
}

#[test]
fn a_paste_is_not_taken_for_a_lost_move_to_the_same_place() {
    let (f, g) = ("def f():\n    one()\n    two()\n\n", "def g():\n    three()\n    four()\n\n");
    let mut desk = Desk::committed("m.py", &format!("a = 1\n\n{f}{g}z = 1\n"));
    desk.read("ann");
    desk.write("ann", &format!("a = 1\n\n{f}z = 1\n")).done();
    desk.write("ann", &format!("a = 1\n\n{g}{f}z = 1\n")).done();
    desk.rework(Order::Revert(vec!["ann".into()]));
    edit(&mut desk, "ann", "z = 1", "z = 2");
    desk.save(format!("a = 1\n\n{f}z = 2\n"));
    desk.save(format!("a = 1\n\n{g}{f}z = 2\n"));
    assert_eq!(desk.export(&["ann"]), Ok(format!("a = 1\n\n{f}{g}z = 2\n")));
}

#[test]
fn a_commit_of_one_of_several_like_functions_and_more_takes_that_one() {
    for taken in ["ann", "bob", "cy"] {
        let end = "\n\ndef last():\n    pass\n";
        let mut desk = Desk::committed("m.py", &format!("{BODY}{end}"));
        for agent in ["ann", "bob", "cy"] {
            edit(&mut desk, agent, "    z()\n", &format!("    z()\n{}", boilerplate(agent)));
        }
        let commit = format!("import more\n{BODY}{}{end}", boilerplate(taken));
        desk.move_head(Some(&commit), &HeadMove::Commit(None));
        assert_eq!(desk.export(&[taken]), Ok(commit));
    }
}

#[test]
fn a_like_function_where_an_agent_moved_one_away_is_no_step_back() {
    let (moved, first, second) = (boilerplate("moved"), boilerplate("first"), boilerplate("second"));
    let file = |middle: &[&str]| format!("{BODY}{}\n\ndef last():\n    pass\n", middle.concat());
    let mut desk = Desk::committed("m.py", &file(&[&moved]));
    desk.save(file(&[&first, &moved]));
    desk.read("ann");
    desk.write("ann", &file(&[&first])).done();
    desk.write("ann", &file(&[&moved, &first])).done();
    desk.save(file(&[&moved, &first, &second]));
    desk.changes("ann").lacks("[overwritten]");
    assert_eq!(desk.export(&["ann"]), Ok(file(&[&moved])));
}

#[test]
fn a_block_that_an_agent_removed_is_back_only_with_its_heading() {
    let file = |block: &str| format!("fn f() {{\n    a();\n{block}    z();\n}}\n");
    for (heading, is_back) in [("while other", false), ("if old && more", true)] {
        let mut desk = Desk::committed("m.rs", &file("    if old {\n        stop();\n    }\n"));
        desk.read("ann");
        desk.write("ann", &file("")).done();
        edit(&mut desk, "ann", "fn f", "fn g");
        person(&mut desk, "    z();\n", &format!("    {heading} {{\n        stop();\n    }}\n    z();\n"));
        let reply = desk.changes("ann");
        _ = if is_back { reply.has("[overwritten]") } else { reply.lacks("[overwritten]") };
    }
}

#[test]
fn a_person_s_block_is_no_return_of_a_reverted_line_that_it_holds() {
    let mut desk = Desk::committed("m.rs", "fn f() {\n    a();\n    z();\n}\n");
    edit(&mut desk, "ann", "    a();\n", "    a();\n    flush();\n");
    desk.rework(Order::Revert(vec!["ann".into()]));
    person(&mut desk, "    a();\n", "    a();\n    if mine {\n        flush();\n    }\n");
    assert!(desk.history.work().unwrap().shares().iter().all(|share| share.by == Author::Outside));
}

#[test]
fn a_restyled_line_stays_its_agent_s_when_the_line_that_it_replaced_is_written_again() {
    let mut desk = Desk::committed("m.py", BODY);
    edit(&mut desk, "ann", "a()", "first()");
    edit(&mut desk, "ann", "first()", "note( 1 )");
    person(&mut desk, "( 1 )", "(1)");
    edit(&mut desk, "ann", "    note(1)\n", "    a()\n    note(1)\n");
    assert_eq!(desk.export(&["ann"]), Ok(desk.text()));
}

#[test]
fn a_person_s_line_is_no_return_of_the_same_line_that_was_reverted() {
    for has_moved_on in [false, true] {
        let mut desk = Desk::committed("m.py", BODY);
        edit(&mut desk, "ann", "    a()\n", "    a()\n    flush()\n");
        desk.rework(Order::Revert(vec!["ann".into()]));
        if has_moved_on {
            edit(&mut desk, "ann", "def f", "import os\ndef f");
        }
        let anns = desk.text();
        person(&mut desk, "    a()\n", "    a()\n    flush()\n");
        assert_eq!(desk.export(&["ann"]), Ok(anns));
        desk.redo("ann");
        assert_eq!(desk.text().matches("flush()").count(), 1);
    }
}
