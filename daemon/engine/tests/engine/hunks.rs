//! Where the hunks of a patch land.

use readledger_engine::Class;

use crate::desk::*;

fn classes(bodies: &[(&str, &str)]) -> String {
    bodies.iter().map(|(name, body)| format!("class {name}:\n    {body}\n\n")).collect()
}

const RUN: &str = "def run(self):\n        return 0";
const STACKED: &str = "@@ class B:\n@@     def run(self):\n-        return 0\n+        return 1\n";

/// The numbers of the lines that some hunks change in a file whose length they keep.
#[track_caller]
fn changed(name: &str, file: &str, hunks: &str) -> Vec<usize> {
    let (mut desk, _) = Desk::seen(name, file);
    desk.patch("ann", hunks).done();
    let text = desk.text();
    assert_eq!(text.lines().count(), file.lines().count(), "{text}");
    (1..).zip(file.lines().zip(text.lines())).filter(|(_, (old, new))| old != new).map(|(number, _)| number).collect()
}

#[test]
fn anchors_nest() {
    assert_eq!(changed("a.py", &classes(&[("A", RUN), ("B", RUN), ("C", RUN)]), STACKED), [7]);
    assert_eq!(changed("a.py", &classes(&[("A", RUN), ("B", &format!("async {RUN}")), ("C", RUN)]), STACKED), [7]);
    assert_eq!(changed("a.py", &classes(&[("BB", RUN), ("B(A)", RUN)]), &STACKED.replace("B:", "B")), [7]);

    let rust = "impl A {\n    fn f() {\n        x();\n    }\n}\nimpl<T> B<T>\nwhere\n    T: C,\n{\n    fn f(\n    ) {\n        x();\n    }\n}\n";
    assert_eq!(changed("a.rs", rust, "@@ impl<T> B<T>\n@@ fn f(\n-        x();\n+        y();\n"), [12]);
    let c = "int f(void)\n{\n\tgo();\n#if A\nout:\n\treturn 0;\n}\nint g(void)\n{\n\treturn 0;\n}\n";
    assert_eq!(changed("a.c", c, "@@ int f(void)\n-\treturn 0;\n+\treturn 1;\n"), [6]);
    let cpp = "namespace a {\nvoid f() {\n  x();\n}\nvoid g() {\n  x();\n}\n}\n";
    assert_eq!(changed("a.cc", cpp, "@@ namespace a {\n@@ void g()\n-  x();\n+  y();\n"), [6]);
    let commented = classes(&[("A", RUN), ("B", RUN)]).replace(":\n    def", ":\n# note\n    def");
    assert_eq!(changed("a.py", &commented, STACKED), [9]);
    let markdown = "# A\n## Use\nx\n# B\n## Use\nx\n# C\n## Use\nx\n";
    assert_eq!(changed("a.md", markdown, "@@ # B\n@@ ## Use\n-x\n+y\n"), [6]);
}

#[test]
fn a_hunk_never_lands_in_the_neighbour_of_its_anchor() {
    for b in [
        "pass",
        "def run(self):\n        return 5",
        "def run(self):\n        pass\n    def go(self):\n        return 0",
    ] {
        let (mut desk, _) = Desk::seen("a.py", classes(&[("A", RUN), ("B", b), ("C", RUN)]));
        desk.patch("ann", STACKED).refused(Class::StringNotFound);
    }
    let (mut desk, _) = Desk::seen("a.yml", "a:\n  x: 1\nb:\n  x: 2\n");
    desk.patch("ann", "@@ a:\n-  x: 2\n+  x: 3\n").refused(Class::StringNotFound);
}

#[test]
fn a_hunk_without_changes_leads_to_the_next() {
    let file = classes(&[("A", RUN), ("B", RUN), ("C", RUN)]);
    assert_eq!(changed("a.py", &file, "@@\n class B:\n@@\n-        return 0\n+        return 1\n"), [7]);
    assert_eq!(changed("a.py", &file, "@@\n class B:\n@@ def run\n-        return 0\n+        return 1\n"), [7]);
    assert_eq!(changed("a.py", &file, "@@\n class B:\n@@\n-class B:\n+class D:\n"), [5]);
}

#[test]
fn like_hunks_pair_with_as_many_like_places() {
    let hunk = |n| format!("@@\n     def run(self):\n-        return 0\n+        return {n}\n");
    let (mut desk, _) = Desk::seen("a.py", classes(&[("A", RUN), ("B", RUN)]));
    desk.patch("ann", &(hunk(1) + &hunk(2))).done();
    assert_eq!(desk.text(), classes(&[("A", &RUN.replace('0', "1")), ("B", &RUN.replace('0', "2"))]));

    let (mut desk, _) = Desk::seen("a.py", classes(&[("A", RUN), ("B", RUN), ("C", RUN)]));
    desk.patch("ann", &(hunk(1) + &hunk(2))).refused(Class::AmbiguousMatch);
}

#[test]
fn a_numbered_header_names_a_line_as_the_agent_read_it() {
    let (mut desk, _) = Desk::seen("f", "x\na\nx\nb\n");
    desk.patch("ann", "@@ -2,1 +2,1 @@\n-x\n+y\n").refused(Class::AmbiguousMatch);
    let (mut desk, _) = Desk::seen("f", "x\na\nx\nb\n");
    desk.save("top\ntop\nx\na\nx\nb\n");
    desk.patch("ann", "@@ -2,0 +3,1 @@\n+new\n@@ -3,1 +4,1 @@\n-x\n+y\n").done();
    assert_eq!(desk.text(), "top\ntop\nx\na\nnew\ny\nb\n");
}

#[test]
fn an_indented_marker_is_named() {
    let (mut desk, _) = Desk::seen("f", "a\n");
    desk.patch("ann", "-a\n+b\n *** Update File: g\n-c\n").refused(Class::StringNotFound).has("is indented");
}

#[test]
fn a_count_that_was_cut_short_says_so() {
    let mut desk = Desk::new("f", "x();\n".repeat(20_000));
    desk.edit("ann", swap(&"x();\n".repeat(500), "y")).refused(Class::AmbiguousMatch).has("or more places");
    desk.edit("ann", swap("x();", "y")).refused(Class::AmbiguousMatch).has("20000 places");
}
