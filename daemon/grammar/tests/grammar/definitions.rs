//! What each language calls a definition, and the lines that it takes.

use crate::parse;

/// Each definition as its kind, its name, and the numbers of its first line, its heading and its last line.
#[track_caller]
fn check(name: &str, text: &str, expected: &[&str]) {
    let all = parse(name, text).definitions;
    let found = all.iter().map(|definition| {
        let depth = std::iter::successors(definition.parent, |&parent| all[parent].parent).count();
        let (first, heading, last) = (definition.lines.start + 1, definition.heading + 1, definition.lines.end);
        format!("{}{} {} {first} {heading} {last}", "  ".repeat(depth), definition.kind, definition.name)
    });
    assert_eq!(found.collect::<Vec<_>>(), expected);
}

#[test]
fn python() {
    let text =
        "# Licence.\n\nPI = 3\nclass Box:\n    # Cached.\n    @property\n    def area(self):\n        a = 1\n\n\n";
    check("a.py", text, &["variable PI 3 3 3", "class Box 4 4 8", "  function area 5 7 8"]);
}

#[test]
fn rust() {
    let text = "//! A module.\n/// A box.\n#[derive(Debug)]\nstruct B<T>(T); // Not of the impl.\n\
        impl<T> fmt::Display for a::B<T> {\n    /// Writes.\n    fn fmt() {\n    }\n}\n";
    check("a.rs", text, &["struct B 2 4 4", "impl B 5 5 9", "  function fmt 6 7 8"]);
}

#[test]
fn typescript() {
    let text = "/** A box. */\n@sealed\nexport class Box {\n  @log\n  grow() {}\n  shrink = () => {};\n  w = 1;\n}\n\
        export const f = () => {\n  const local = 1;\n};\ndescribe('a box', () => {\n  it.skip('grows', () => {});\n});\n";
    let class = ["class Box 1 3 8", "  method grow 4 5 5", "  method shrink 6 6 6"];
    check("a.ts", text, &[class, ["function f 9 9 11", "test a box 12 12 14", "  test grows 13 13 13"]].concat());
}

#[test]
fn go() {
    let text = "package a\n\n// S serves.\ntype S[T any] struct{}\n\n// Start starts.\nfunc (s *S[T]) Start() {\n\tvar n int\n}\n";
    check("a.go", text, &["type S 3 4 4", "method S.Start 6 7 9"]);
}

#[test]
fn c_and_cpp() {
    let text =
        "typedef struct {\n  int a;\n} point;\n/* Makes one. */\nstatic point *\nmake(void) {\n  int f(void);\n}\n";
    check("a.c", text, &["type point 1 3 3", "function make 4 6 8"]);
    let text = "namespace a {\ntemplate <class T>\nclass B {\n  T& get();\n};\nvoid C::run() {}\n}\n";
    check(
        "a.cc",
        text,
        &["namespace a 1 1 7", "  class B 2 3 5", "    declaration get 4 4 4", "  function C::run 6 6 6"],
    );
}

#[test]
fn java() {
    let text = "class A {\n  /** Runs. */\n  @Override\n  public void run() {\n  }\n}\n";
    check("A.java", text, &["class A 1 1 6", "  method run 2 4 5"]);
}

#[test]
fn data_styles_pages_and_scripts() {
    check("a.json", "{\n\"a\": 1,\n\"b\": {\n\"c\": 2\n}\n}\n", &["key a 2 2 2", "key b 3 3 5"]);
    check("a.yml", "on: push\njobs:\n  test:\n    os: a\n\n", &["key on 1 1 1", "key jobs 2 2 4", "  key test 3 3 4"]);
    check("a.css", "@media print {\n  a,\n  .b {}\n}\n", &["rule @media print 1 1 4", "  rule a, .b 2 2 3"]);
    check("a.html", "<body>\n<div id=\"menu\">\n</div>\n</body>\n", &["element body 1 1 4", "  element menu 2 2 3"]);
    check("a.sh", "#!/bin/sh\n# Builds.\nbuild() {\n  make\n}\n", &["function build 2 3 5"]);
}
