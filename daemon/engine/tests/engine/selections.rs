//! A commit and a revert are checked by their result.

use readledger_engine::{Author, Order};

use crate::desk::{Desk, swap};

/// Ann makes an edit and then bob does, each by replacing a string.
fn after(name: &str, base: &str, [anns, bobs]: [(&str, &str); 2]) -> Desk {
    let mut desk = Desk::committed(name, base);
    for (agent, (old, new)) in [("ann", anns), ("bob", bobs)] {
        desk.read(agent);
        desk.edit(agent, swap(old, new)).done();
    }
    desk
}

#[test]
fn a_line_rests_on_whoever_made_what_encloses_it() {
    let cases = [
        (
            "m.py",
            "def f():\n    a()\n",
            [("    a()\n", "    a()\n\n\ndef g():\n    b()\n"), ("    b()\n", "    b()\n    c()\n")],
        ),
        (
            "m.py",
            "def f():\n    a()\n",
            [("def f():", "def g():\n    b()\n\n\ndef f():"), ("def g():", "@open\ndef g():")],
        ),
        (
            "m.py",
            "if a:\n    a()\n",
            [("    a()\n", "    a()\nif b:\n    b()\n"), ("    b()\n", "    b()\nelse:\n    c()\n")],
        ),
        ("m.py", "def f():\n    a()\n", [("    a()\n", "    a()\n    b()\n"), ("    a()\n", "")]),
        ("m.rs", "fn f() {}\n", [("fn f() {}", "fn g() {}\nfn f() {}"), ("fn g() {}", "#[test]\nfn g() {}")]),
        ("m.toml", "[prod]\na = 1\n", [("a = 1\n", "a = 1\n[test]\nb = 2\n"), ("b = 2\n", "b = 2\nc = 3\n")]),
        ("m.ini", "[prod]\na = 1\n", [("[prod]", "[test]"), ("a = 1\n", "a = 1\nc = 3\n")]),
        ("Dockerfile", "FROM a\nRUN a\n", [("RUN a\n", "RUN a\nFROM b\n"), ("FROM b\n", "FROM b\nRUN b\n")]),
        ("m.yaml", "a:\n  x: 1\n", [("  x: 1\n", "  x: 1\nb:\n  y: 2\n"), ("  y: 2\n", "  y: 2\n  z: 3\n")]),
        ("m.txt", "a\n  x\n", [("  x\n", "  x\nb\n"), ("b\n", "b\n  y\n")]),
        ("m.json", "[\n  1\n]\n", [("  1\n", "  1,\n  2,\n  3\n"), ("  2,\n  3\n", "  2,\n  4,\n  3\n")]),
    ];
    for (name, base, edits) in cases {
        let mut desk = after(name, base, edits);
        let (text, ann) = (desk.text(), Author::Agent("ann".into()));
        assert_eq!(desk.export(&["bob"]), Err(vec![ann]), "{text}");
        assert_eq!(desk.rework(Order::Revert(vec!["ann".into()])), [Author::Agent("bob".into())], "{text}");
        assert_eq!(desk.export(&["bob", "ann"]), Ok(text));
    }
}

#[test]
fn a_line_rests_on_nobody_who_only_changed_something_near_it() {
    let cases = [
        ("m.py", "def f(x):\n    a()\n", [("def f(x):", "def f(x, y):"), ("    a()\n", "    b()\n    a()\n")]),
        (
            "m.py",
            "def f():\n    a()\n",
            [("    a()\n", "    a()\n    if x:\n        b()\n"), ("        b()\n", "        b()\n    c()\n")],
        ),
        ("m.md", "# A\n\nx\n", [("x\n", "x\n\n# B\n\ny\n"), ("y\n", "y\nz\n")]),
    ];
    let commits = ["def f(x):\n    b()\n    a()\n", "def f():\n    a()\n    c()\n", "# A\n\nx\nz\n"];
    for ((name, base, edits), commit) in cases.into_iter().zip(commits) {
        assert_eq!(after(name, base, edits).export(&["bob"]), Ok(commit.to_owned()));
    }
}

#[test]
fn a_line_that_another_removed_stays_in_its_block() {
    let base = "def f():\n    a()\n    b()\n";
    let mut desk = after("m.py", base, [("    b()\n", ""), ("    a()\n", "    a()\n\n\ndef g():\n    c()\n")]);
    assert_eq!(desk.export(&["bob"]), Ok(format!("{base}\n\ndef g():\n    c()\n")));
}

#[test]
fn sorted_imports_end_up_sorted_at_head() {
    let mut desk =
        after("m.py", "import os\nimport sys\n", [("sys\n", "sys\nimport json\n"), ("os\n", "os\nimport abc\n")]);
    desk.save("import abc\nimport json\nimport os\nimport sys\n");
    assert_eq!(desk.commit_work(&["ann"]), "import json\nimport os\nimport sys\n");
    assert_eq!(desk.commit_work(&["bob"]), desk.text());
}

#[test]
fn formatting_that_a_line_needs_comes_along() {
    let mut desk = Desk::committed("m.py", "def f():\n  a()\n  b()\n");
    desk.edit("ann", swap("  a()\n", "  a()\n  mine()\n")).done();
    desk.save("def f():\n    a()\n    mine()\n    b()\n");
    assert_eq!(desk.export(&["ann"]), Ok(desk.text()));
}

#[test]
fn a_block_cannot_go_without_a_line_of_it_that_another_removed() {
    let base = "package p\n\nfunc f() {\n\ta()\n\tb()\n}\n";
    let mut desk = after("m.go", base, [("\tb()\n", ""), ("\nfunc f() {\n\ta()\n}\n", "")]);
    assert_eq!(desk.export(&["bob"]), Err(vec![Author::Agent("ann".into())]));
}

#[test]
fn a_function_beside_one_that_a_person_has_moved_stays_where_it_was_put() {
    let function = |name: &str| format!("def {name}():\n    start_{name}()\n    stop_{name}()\n\n\n");
    let text = |names: &str| names.split(' ').map(function).collect::<String>() + "end = 1\n";
    for (before, edited) in [("def e():", "a b new e c d"), ("def c():", "a b e new c d")] {
        let mut desk = Desk::committed("m.py", &text("a b c d e"));
        desk.save(text("a b e c d"));
        desk.edit("ann", swap(before, &(function("new") + before))).done();
        assert_eq!((desk.text(), desk.export(&["ann"])), (text(edited), Ok(text("a b new c d e"))));
    }
}

#[test]
fn a_function_that_was_below_one_that_a_person_has_moved_stays_below_it() {
    let function = |name: &str| format!("def {name}():\n    start_{name}()\n    stop_{name}()\n\n\n");
    let text = |names: &str| names.split(' ').map(function).collect::<String>();
    for (edited, moved) in [("a b c d new e", "d a b c new e"), ("a b c d e new", "e a b c d new")] {
        let mut desk = Desk::committed("m.py", &text("a b c d e"));
        desk.read("ann");
        desk.write("ann", &text(edited)).done();
        desk.save(text(moved));
        assert_eq!(desk.export(&["ann"]), Ok(text(edited)));
    }
}

#[test]
fn a_function_that_another_removed_does_not_travel_with_the_one_above_it() {
    let function = |name: &str| format!("def {name}():\n    start_{name}()\n    stop_{name}()\n\n\n");
    let text = |names: &str| names.split(' ').map(function).collect::<String>();
    let mut desk =
        after("m.py", &text("a b c d"), [("def d():", &(function("new") + "def d():")), (&function("new"), "")]);
    for saved in ["a b c own d e", "a b c d e", "own a b c d e"] {
        desk.save(text(saved));
    }
    assert_eq!(desk.export(&["ann"]), Ok(text("a b c new d")));
}

#[test]
fn a_function_stays_beside_one_that_was_committed_at_the_seam_of_a_move() {
    let function = |name: &str| format!("def {name}():\n    start_{name}()\n    stop_{name}()\n\n\n");
    let text = |names: &str| names.split(' ').map(function).collect::<String>();
    for moved in ["a c b d", "c a b d"] {
        let mut desk = Desk::committed("m.py", &text("a b c d"));
        desk.save(text("a b d"));
        desk.save(text(moved));
        for (agent, names) in [("ann", "ann d"), ("bob", "bob ann d")] {
            desk.read(agent);
            desk.write(agent, &text(&moved.replace('d', names))).done();
        }
        assert_eq!(desk.commit_work(&["ann"]), text("a b ann c d"));
        assert_eq!(desk.export(&["bob"]), Ok(text("a b bob ann c d")));
    }
}

#[test]
fn a_line_that_has_left_the_file_still_rests_on_the_block_that_it_stood_in() {
    let edits = [("    a()\n", "    a()\n\n\ndef g():\n    b()\n"), ("    b()\n", "    b()\n    c()\n")];
    for base in ["def f():\n    a()\n", "def f(\n    x,\n):\n    a()\n"] {
        let mut desk = after("m.py", base, edits);
        desk.read("cy");
        desk.delete("cy").done();
        assert_eq!(desk.export(&["bob"]), Err(vec![Author::Agent("ann".into())]));
    }
}

#[test]
fn work_that_did_not_parse_does_not_rest_on_the_removal_of_its_file() {
    let mut desk = after("m.py", "def f(:\n    a()\n    z()\n", [("a()", "b()"), ("z()", "y()")]);
    desk.delete("bob").done();
    assert_eq!(desk.export(&["ann"]).unwrap(), "def f(:\n    b()\n    z()\n");
}

#[test]
fn work_that_parsed_only_with_anothers_still_rests_on_that_once_the_file_is_removed() {
    let mut desk = after("m.py", "def f(:\n    a()\n    z()\n", [("f(:", "f():"), ("z()", "y()")]);
    desk.read("cy");
    desk.delete("cy").done();
    assert_eq!(desk.export(&["bob"]), Err(vec![Author::Agent("ann".into())]));
}

#[test]
fn a_revert_goes_back_to_a_version_of_head_that_does_not_parse() {
    let base = "def f(:\n    a()\n";
    for written in [None, Some("def f():\n    a()\n"), Some("x = 1\n")] {
        let mut desk = Desk::committed("m.py", base);
        desk.read("bob");
        match written {
            Some(text) => desk.write("bob", text).done(),
            None => desk.delete("bob").done(),
        };
        assert_eq!(desk.rework(Order::Revert(vec!["bob".into()])), [], "{written:?}");
        assert_eq!(desk.text(), base);
    }
}

#[test]
fn lines_that_have_left_the_file_are_spaced_as_they_were_written() {
    let edits = [("    a()\n", "    a()\n\n    if b:\n        b()\n"), ("z()", "y()")];
    let mut desk = after("m.py", "def f():\n    a()\n    z()\n", edits);
    desk.delete("bob").done();
    assert_eq!(desk.export(&["ann"]).unwrap(), "def f():\n    a()\n\n    if b:\n        b()\n    z()\n");
}

#[test]
fn a_conversion_is_the_work_of_whoever_made_it() {
    let cases = [("a\nb\n", "a\nb"), ("a\nb", "a\nb\n"), ("a\r\nb\r\n", "a\nb\n"), ("\u{feff}a\nb\n", "a\nb\n")];
    for (base, converted) in cases {
        let mut desk = Desk::committed("m.txt", base);
        desk.read("bob");
        desk.edit("bob", swap("a", "B")).done();
        let [bobs, both] = [base, converted].map(|text| text.replace('a', "B"));
        desk.save(&both);
        assert_eq!(desk.export(&["bob"]), Ok(bobs.clone()), "a person's stays out");

        desk.credit_last_save("ann");
        assert_eq!(desk.export(&["ann"]), Ok(converted.to_owned()));
        assert_eq!(desk.export(&["bob"]), Ok(bobs.clone()));
        desk.save(base);
        desk.rework(Order::Reapply { is_named: false, along_with: Vec::new() });
        assert_eq!(desk.bytes(), Some(both.clone().into()));
        desk.restart();
        desk.rework(Order::Revert(vec!["ann".into()]));
        assert_eq!(desk.bytes(), Some(bobs.into()));
        desk.redo("ann").done();
        assert_eq!(desk.commit_work(&["ann", "bob"]), both);
        assert!(!desk.has_work());
    }
}

#[test]
fn a_function_that_was_above_a_long_one_that_a_person_has_moved_stays_above_it() {
    let function = |name: &str| {
        let body = (0..3 * name.len()).map(|n| format!("\t{name}_{n}()\n")).collect::<String>();
        format!("\nfunc {name}() {{\n{body}}}\n")
    };
    let text = |names: &str| "package p\n".to_owned() + &names.split(' ').map(function).collect::<String>();
    let mut desk = Desk::committed("m.go", &text("a b longest c"));
    desk.read("ann");
    desk.write("ann", &text("a b n longest c")).done();
    for saved in ["a b n c", "a longest b n c"] {
        desk.save(text(saved));
    }
    assert_eq!(desk.export(&["ann"]), Ok(text("a b n longest c")));
}
