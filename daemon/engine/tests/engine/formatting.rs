//! Edits that follow their lines through a formatter.

use readledger_engine::Class;

use crate::desk::{Desk, Outcome, after, put, put_range, swap};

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
fn a_line_that_was_joined_is_split_out_again_unless_only_a_word_changes() {
    for (first, last, new, expected) in [
        (2, 2, "    x.call(", "    x.call(\n    alpha, beta);"),
        (3, 3, "        &gamma,", "    call(\n        &gamma,\n    beta);"),
        (4, 4, "        &gamma,", "    call(alpha,\n        &gamma,\n    );"),
        (4, 4, "        gamma,", "    call(alpha, gamma);"),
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
    let lines = ["    x.call(", "        &a,", "        &b,", "    )?;"];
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

/// Makes an edit by id and the same edit by its text, each after `before` became `now`, and gives the one result.
#[track_caller]
fn followed(name: &str, before: &str, now: &str, number: usize, new: &str) -> Option<String> {
    let results = [true, false].map(|by_id| {
        let (mut desk, view) = Desk::seen(name, before);
        desk.save(now);
        let old = before.lines().nth(number - 1).unwrap();
        let edit = match new.strip_prefix(&format!("{old}\n")) {
            _ if !by_id => swap(&format!("{old}\n"), &format!("{new}\n")),
            Some(added) => after(view.id(number), added),
            None => put(view.id(number), new),
        };
        let reply = desk.edit("ann", edit);
        (reply.outcome == Outcome::Done).then(|| desk.text())
    });
    assert_eq!(results[0], results[1], "by id and by text");
    results[0].clone()
}

#[test]
fn a_comma_is_neither_dropped_nor_invented() {
    for (name, before, now, number, new, expected) in [
        ("a.py", "f(\n    a,\n    b,\n)\n", "f(a, b)\n", 3, "    b,\n    c,", "f(a, b,\n    c,\n)\n"),
        ("a.py", "f(\n    a\n)\n", "f(a)\n", 2, "    a\n    - b", "f(a\n    - b\n)\n"),
        ("a.py", "f(\n    a\n)\n", "f(\n    a,\n)\n", 2, "    a\n    - b", "f(\n    a\n    - b\n    ,\n)\n"),
        ("a.js", "f(\n  a,\n);\n", "f(\n  a\n);\n", 2, "  a,\n  [b],", "f(\n  a,\n  [b],\n);\n"),
    ] {
        assert_eq!(followed(name, before, now, number, new).as_deref(), Some(expected));
    }
}

#[test]
fn a_line_that_is_as_it_was_minds_the_punctuation_that_its_neighbour_gained() {
    let (mut desk, view) = Desk::seen("a.py", "f(\n    a\n)\n");
    desk.save("f(\n    a,\n)\n");
    desk.edit("ann", put(view.id(3), "    - b)")).done();
    assert_eq!(desk.text(), "f(\n    a\n    - b)\n");
}

#[test]
fn quotes_semicolons_and_parentheses_are_followed() {
    for (name, before, now, number, new, expected) in [
        ("a.ts", "go('a')\nend()\n", "go(\"a\");\nend();\n", 1, "go('b')", "go('b')\nend();\n"),
        ("a.ts", "go()\n;[a].map(f)\n", "go();\n[a].map(f);\n", 1, "run()", "run();\n[a].map(f);\n"),
        ("a.py", "x = (\n    a\n)\n", "x = a\n", 1, "y = (", "y = a\n"),
        ("a.py", "x = (\n    a\n)\n", "x = a\n", 2, "    b", "x = b\n"),
        ("a.py", "x = a + b\n", "x = (\n    a + b\n)\n", 1, "x = c", "x = c\n"),
        ("a.css", "a {\n    color: #FFF\n}\n", "a {\n  color: #fff;\n}\n", 2, "    top: 0", "a {\n  top: 0\n}\n"),
    ] {
        assert_eq!(followed(name, before, now, number, new).as_deref(), Some(expected));
    }
}

#[test]
fn an_edit_that_needs_parentheses_which_are_gone_is_refused() {
    let (before, now) = ("x = (\n    a\n    + b\n    + c\n)\n", "x = a + b + c\n");
    assert_eq!(followed("a.py", before, now, 3, "    + b\n    + d"), None);
}

#[test]
fn in_a_file_that_does_not_parse_only_edits_among_unchanged_punctuation_are_followed() {
    let (mut desk, view) = Desk::seen("a.py", "x = 'a'\nf(\n    b\n)\nend()\n");
    desk.save("x = \"a\"\nf(\n    b,\n)\nend()\n");
    desk.edit("bob", swap("end()", "end(")).done();
    desk.edit("ann", after(view.id(3), "    - c"))
        .refused(Class::StaleRead)
        .has("would mean something else")
        .has("|    b,");
    desk.edit("ann", put(view.id(1), "x = 'z'")).done();
    assert_eq!(desk.text(), "x = 'z'\nf(\n    b,\n)\nend(\n");
}

#[test]
fn a_range_or_a_quote_can_end_on_a_line_of_optional_punctuation() {
    for (name, before, now, new, expected) in [
        ("a.jsx", "go()\nx = (\n  <a />\n)\n", "go();\nx = (\n    <a />\n);\n", "x = null\n", "go();\nx = null\n"),
        ("a.py", "go()\nx = (\n    a\n)\nend()\n", "go()\nx = a\nend()\n", "y = b\n", "go()\ny = b\nend()\n"),
    ] {
        for by_id in [true, false] {
            let (mut desk, view) = Desk::seen(name, before);
            desk.save(now);
            let old: String = before.split_inclusive('\n').skip(1).take(3).collect();
            desk.edit("ann", if by_id { put_range(view.id(2), view.id(4), new) } else { swap(&old, new) }).done();
            assert_eq!(desk.text(), expected);
        }
    }
}

#[test]
fn a_line_of_punctuation_that_is_gone_cannot_be_replaced() {
    let (mut desk, view) = Desk::seen("a.py", "x = (\n    a\n)\nend()\n");
    desk.save("x = a\nend()\n");
    desk.edit("ann", put(view.id(3), ").b()")).refused(Class::StaleRead);
}
