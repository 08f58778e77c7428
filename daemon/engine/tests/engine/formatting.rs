//! Edits that follow their lines through a formatter.

use readledger_engine::Class;

use crate::desk::{Desk, after, put, put_range, swap};

const NARROW: &str = "fn f() {\n    call(\n        alpha,\n        beta,\n    );\n    next();\n}\n";
const WIDE: &str = "fn f() {\n    call(alpha, beta);\n    next();\n}\n";

#[test]
fn a_line_that_was_split_is_replaced_whole() {
    let (mut desk, view) = Desk::seen("a.rs", WIDE);
    desk.save(NARROW);
    desk.edit("ann", put(view.id(2), "    other();")).done().has("(formatting only)");
    assert_eq!(desk.text(), "fn f() {\n    other();\n    next();\n}\n");
}

#[test]
fn a_line_that_was_joined_is_split_out_again() {
    for (first, last, new, expected) in [
        (2, 2, "    other(", "    other(\n    alpha, beta);"),
        (3, 3, "        gamma,", "    call(\n        gamma,\n    beta);"),
        (4, 4, "        gamma,", "    call(alpha,\n        gamma,\n    );"),
        (5, 5, "    )?;", "    call(alpha, beta,\n    )?;"),
        (3, 3, "", "    call(beta);"),
        (2, 5, "    other();", "    other();"),
    ] {
        let (mut desk, view) = Desk::seen("a.rs", NARROW);
        desk.save(WIDE);
        desk.edit("ann", put_range(view.id(first), view.id(last), new)).done();
        assert_eq!(desk.text(), WIDE.replace("    call(alpha, beta);", expected));
    }
    let (mut desk, view) = Desk::seen("a.rs", NARROW);
    desk.save(WIDE);
    desk.edit("ann", after(view.id(4), "        gamma,")).done();
    assert_eq!(desk.text(), WIDE.replace("beta);", "beta,\n        gamma,\n    );"));
}

#[test]
fn a_quote_replaces_only_its_own_tokens() {
    for (before, now, old, new, expected) in [
        ("a(1,2);b( 3 );\n", "a(1, 2);\nb(3);\n", "1,2", "9", "a(9);\nb(3);\n"),
        (
            "{\nlet x=1;\nlet y=2;\n}\n",
            "{\n    let x = 1;\n    let y = 2;\n}\n",
            "let x=1;\nlet y=2;",
            "let x=1;\nlet z=3;",
            "{\n    let x = 1;\n    let z=3;\n}\n",
        ),
        ("{\n  a( );\n}\n", "{\n    a();\n}\n", "a( );", "b();\n  c();", "{\n    b();\n    c();\n}\n"),
        (WIDE, NARROW, "    call(alpha, beta);\n", "", "fn f() {\n    next();\n}\n"),
        (
            NARROW,
            WIDE,
            "    );\n    next();",
            "    );\n    mid();\n    next();",
            "fn f() {\n    call(alpha, beta);\n    mid();\n    next();\n}\n",
        ),
    ] {
        let (mut desk, _) = Desk::seen("a.rs", before);
        desk.save(now);
        desk.edit("ann", swap(old, new)).done();
        assert_eq!(desk.text(), expected, "{old:?}");
    }
}

#[test]
fn a_quote_that_still_matches_minds_the_layout_that_its_new_text_was_written_for() {
    for (name, before, now, old, new, expected) in [
        ("a.py", "if a:\n  b()\n", "if a:\n    b()\n", "  b()", "  b()\n  c()", "if a:\n    b()\n    c()\n"),
        ("a.py", "if a:\n  b()\n", "if a:\n    b()\n", "b()", "x()\n  c()", "if a:\n    x()\n    c()\n"),
        ("a.rs", "f(\n a,\n b\n);\n", "f(a, b);\n", "a,", "a, // first", "f(a, // first\nb);\n"),
        ("a.rs", "f(\n a,\n b\n);\n", "f(a, b);\n", "a,", "c,", "f(c, b);\n"),
    ] {
        for is_told in [false, true] {
            let (mut desk, _) = Desk::seen(name, before);
            desk.save(now);
            is_told.then(|| desk.changes("ann"));
            desk.edit("ann", swap(old, new)).done();
            assert_eq!(desk.text(), expected);
        }
    }
    let (mut desk, _) = Desk::seen("a.py", "if a:\n  b()\n");
    desk.save("if a:\n    b()\n");
    desk.changes("ann");
    desk.edit("ann", swap("b()", "b()\n    c()")).done();
    assert_eq!(desk.text(), "if a:\n    b()\n    c()\n");
}

#[test]
fn a_batch_can_split_several_lines_out_of_one() {
    let (mut desk, view) = Desk::seen("a.rs", NARROW);
    desk.save(WIDE);
    let lines = ["    other(", "        a,", "        b,", "    )?;"];
    desk.batch("ann", lines.iter().zip(2..).map(|(new, number)| put(view.id(number), new))).done();
    assert_eq!(desk.text(), WIDE.replace("    call(alpha, beta);", &lines.join("\n")));
}

#[test]
fn new_python_takes_the_indentation_that_the_file_has_now() {
    let (mut desk, view) = Desk::seen("a.py", "def f():\n  if a:\n    b()\n  c()\n");
    desk.save("def f():\n    if a:\n        b()\n    c()\n");
    desk.edit("ann", put(view.id(3), "    if z:\n      b()\n  y()")).done();
    desk.edit("ann", put(view.id(4), "    d()")).done();
    assert_eq!(desk.text(), "def f():\n    if a:\n        if z:\n            b()\n    y()\n    d()\n");
}

#[test]
fn a_closing_bracket_goes_with_its_opener() {
    let (mut desk, view) = Desk::seen("a.rs", "a {\nb => {\nc()\n}\n}\nd {\n}\n");
    desk.save("a {\nb => c(),\n}\nd {\n}\n");
    desk.edit("ann", put(view.id(4), "x")).refused(Class::StaleRead);
    desk.edit("ann", put(view.id(5), "} // a")).done();
    assert_eq!(desk.text(), "a {\nb => c(),\n} // a\nd {\n}\n");
}

#[test]
fn formatting_is_followed_beside_real_changes_and_more_than_once() {
    let (mut desk, view) = Desk::seen("a.rs", WIDE);
    desk.save(NARROW.replace("next", "changed"));
    desk.changes("ann").lacks("(formatting only)");
    desk.edit("bob", swap("fn f", "// note\nfn f")).done();
    desk.save(desk.text().replace("    ", "\t"));
    desk.edit("ann", put(view.id(3), "x")).refused(Class::StaleRead);
    desk.edit("ann", put(view.id(2), "    other();")).done();
    assert_eq!(desk.text(), "// note\nfn f() {\n\tother();\n\tchanged();\n}\n");
}

#[test]
fn a_change_inside_a_line_that_was_split_is_stale() {
    let (mut desk, view) = Desk::seen("a.rs", WIDE);
    desk.save(NARROW);
    desk.edit("bob", swap("alpha", "ALPHA")).done();
    desk.edit("ann", put(view.id(2), "x")).refused(Class::StaleRead).has("ALPHA");
}

#[test]
fn in_an_unknown_type_only_trailing_space_and_line_endings_are_formatting() {
    let (mut desk, view) = Desk::seen("f", "a  \nb c\n");
    desk.save("a\r\nb c\r\n");
    desk.edit("ann", put(view.id(1), "x")).done().has("(formatting only)");
    desk.save("x\r\nb  c\r\n");
    desk.edit("ann", swap("b c", "y")).refused(Class::StaleRead).lacks("(formatting only)");
}
