//! Edits by `old_string`, and the hunks of a patch.

use readledger_engine::Class;

use crate::desk::{Desk, numbered, swap, swap_all};

#[test]
fn a_match_on_a_line_that_changed_is_stale_however_it_is_found() {
    for quote in ["limit = 10", "limit=10", "top\nlimit = 10"] {
        let (mut desk, _) = Desk::seen("f", "top\nlimit = 10\n");
        desk.save("top\nlimit = 10 + 1\n");
        desk.edit("ann", swap(quote, "x")).refused(Class::StaleRead).has("|limit = 10 + 1");
    }
}

#[test]
fn text_that_only_a_notice_showed_can_go_stale_too() {
    let (mut desk, _) = Desk::seen("f", "top\nold\n");
    desk.save("top\nlimit = 10\n");
    desk.changes("ann");
    desk.save("top\nlimit = 1000\n");
    desk.changes("ann");
    desk.edit("ann", swap("top\nlimit = 10", "x")).refused(Class::StaleRead);
    desk.edit("ann", swap("limit = 1000", "x")).done();
}

#[test]
fn a_match_elsewhere_is_stale_when_the_place_that_was_seen_is_gone() {
    let mut desk = Desk::new("f", format!("n = 0\n{}n = 0\n", numbered(20)));
    desk.read_lines("ann", 1, 5);
    desk.save(format!("{}n = 0\n", numbered(20)));
    desk.edit("ann", swap("n = 0", "n = 1")).refused(Class::StaleRead);
    desk.edit("ann", swap("n = 0", "n = 1")).done();
}

#[test]
fn a_stale_miss_is_reported_once() {
    let (mut desk, _) = Desk::seen("f", "retry = 3\n");
    desk.save("retry = 9\n");
    desk.edit("ann", swap("retry = 3", "x")).refused(Class::StaleRead);
    desk.edit("ann", swap("retry = 3", "x")).refused(Class::StringNotFound).has("|retry = 9");
}

#[test]
fn of_several_matches_the_only_one_in_the_version_seen_is_meant() {
    let (mut desk, _) = Desk::seen("f", "a\nb\nc\nrun()\nd\n");
    desk.save("run()\na\nb\nc\nrun()\nd\n");
    desk.changes("ann");
    desk.edit("ann", swap("run()", "go()")).done().has("changed the one you saw");
    assert_eq!(desk.text(), "run()\na\nb\nc\ngo()\nd\n");

    let mut desk = Desk::new("f", format!("run()\n{}run()\n", numbered(9)));
    desk.read_lines("ann", 1, 3);
    desk.edit("ann", swap("run()", "go()")).refused(Class::AmbiguousMatch);
}

#[test]
fn a_long_string_changes_at_up_to_three_places_that_were_all_shown() {
    let long = "client.fetch_with_retries(url, DEFAULT_TIMEOUT)";
    let (mut desk, _) = Desk::seen("f", format!("{long}\nx\n").repeat(3));
    desk.edit("bob", swap(long, "get()")).refused(Class::AmbiguousMatch);
    desk.edit("ann", swap(long, "get()")).done().has("at lines 1, 3, 5");
    let (mut desk, _) = Desk::seen("f", format!("{long}\n").repeat(4));
    desk.edit("ann", swap(long, "get()")).refused(Class::AmbiguousMatch);
}

#[test]
fn replace_all_is_stale_only_on_the_lines_that_changed() {
    let (mut desk, _) = Desk::seen("f", "a=1\nx\nb=1\ny\nc=1\n");
    desk.save("a=1\nx\nb=5\ny\nc=1\n");
    desk.edit("ann", swap_all("=1", "=2")).done();
    desk.save("a=20\nx\nb=5\ny\nc=2\n");
    desk.edit("ann", swap_all("=2", "=3")).refused(Class::StaleRead);
}

#[test]
fn a_quote_that_differs_in_whitespace_changes_only_what_differs_and_takes_the_file_s_indentation() {
    for (name, file, old, new, expected) in [
        (
            "a.go",
            "{\n\ta()\n\tb()\n}\n",
            "    a()\n    b()",
            "    a()\n    if c {\n        d()\n    }\n    b()",
            "{\n\ta()\n\tif c {\n\t\td()\n\t}\n\tb()\n}\n",
        ),
        (
            "a.js",
            "{\n  if (a) {\n    b()\n  }\n}\n",
            "if (a) {\n    b()\n}",
            "if (a) {\n    b()\n} else {\n    c()\n}",
            "{\n  if (a) {\n    b()\n  } else {\n    c()\n  }\n}\n",
        ),
        ("a.py", "if a:\n    b()\n", "if a:\n  b()\n", "if a:\n  if c:\n    b()\n", "if a:\n    if c:\n        b()\n"),
        ("f", "a  \n\n\nb\nc\n", "a\nb\nc", "a\nb\nC", "a  \n\n\nb\nC\n"),
        ("f", "a\nb\n", "a\n\nb", "a\n\nB", "a\nB\n"),
        ("f", "a \n\nb\nc\n", "a\n\nb\n", "a\n", "a \nc\n"),
        ("f", "x\n  f(a,b); g();\ny\n", "f(a, b);", "f(a, c);", "x\n  f(a, c); g();\ny\n"),
        ("f", "x\n\tgone( 1 )\ny\n", "  gone(1)\n", "", "x\ny\n"),
        ("f", "\tb( )\n", "    b()", "    a()\n    b()", "\ta()\n\tb( )\n"),
    ] {
        let mut desk = Desk::new(name, file);
        desk.edit("ann", swap(old, new)).done().has("different whitespace");
        assert_eq!(desk.text(), expected, "{file:?}");
    }
}

#[test]
fn whitespace_that_means_something_is_not_recovered() {
    for (name, file, old) in [
        ("f", "a b\n", "ab"),
        ("f", "max = 1\n", "  x=1"),
        ("f", "say(\"a  b\")\n", "say(\"a b\")"),
        ("f", "a=1\na =1\n", "a = 1"),
        ("f", "a\nb\n", "a b"),
        ("a.py", "if a:\n    g()\nh()\n", "  g()\n  h()"),
    ] {
        let (mut desk, _) = Desk::seen(name, file);
        desk.edit("ann", swap(old, "x")).refused(Class::StringNotFound);
    }
}

#[test]
fn an_elided_middle_must_have_been_seen_and_be_unchanged() {
    let (file, old) = ("def f():\n    a()\n    b()\n    c()\n", "def f():\n    # ...\n    c()");
    let (mut desk, _) = Desk::seen("a.py", file);
    desk.edit("bob", swap(old, "x")).refused(Class::FileNotRead);
    desk.edit("ann", swap(old, "def g():\n    # ... the same ...\n    d()")).done().has("elided");
    assert_eq!(desk.text(), "def g():\n    a()\n    b()\n    d()\n");

    let (mut desk, _) = Desk::seen("a.py", file);
    desk.save(file.replace("b()", "B()"));
    desk.edit("ann", swap(old, "pass")).refused(Class::StaleRead).has("|    B()");
    desk.edit("ann", swap(old, "pass")).done();
    assert_eq!(desk.text(), "pass\n");

    let (mut desk, _) = Desk::seen("a.rs", "f {\n a\n}\ng {\n}\n");
    desk.edit("ann", swap("f {\n// ...\n}", "x")).refused(Class::StringNotFound);
}

#[test]
fn a_hunk_is_placed_by_its_scope_the_hunk_before_or_the_end_of_the_file() {
    let file = "def f():\n    pass\ndef g():\n    pass\ndef h():\n    pass\n";
    for (hunks, expected) in [
        ("@@ def g():\n-    pass\n+    x\n", "def f():\n    pass\ndef g():\n    x\ndef h():\n    pass\n"),
        ("@@ def g():\n def g():\n-    pass\n+    x\n", "def f():\n    pass\ndef g():\n    x\ndef h():\n    pass\n"),
        ("@@\n-    pass\n+    x\n*** End of File\n", "def f():\n    pass\ndef g():\n    pass\ndef h():\n    x\n"),
        (
            "@@\n-def h():\n+def i():\n@@\n-    pass\n+    x\n",
            "def f():\n    pass\ndef g():\n    pass\ndef i():\n    x\n",
        ),
        ("@@ def f\n+    y\n@@\n+z\n", "def f():\n    y\n    pass\ndef g():\n    pass\ndef h():\n    pass\nz\n"),
        ("@@ def h():\n-  pass\n+  x\n", "def f():\n    pass\ndef g():\n    pass\ndef h():\n    x\n"),
    ] {
        let mut desk = Desk::new("a.py", file);
        desk.patch("ann", hunks).done();
        assert_eq!(desk.text(), expected, "{hunks}");
    }
    let (mut desk, _) = Desk::seen("a.py", file);
    desk.patch("ann", "@@\n-    pass\n+    x\n").refused(Class::AmbiguousMatch);
    desk.patch("ann", "@@ def z():\n-def f():\n").refused(Class::StringNotFound);
    desk.patch("ann", "@@ def h():\n-def f():\n").refused(Class::StringNotFound);
    desk.patch("ann", "@@\n-f():\n").refused(Class::StringNotFound);
}
