use proptest::prelude::*;

use super::*;

fn keys(name: &str, text: &str) -> Vec<u64> {
    let tokens = Syntax::of(&Lines::from_body(text.to_owned()), language(name)).tokens;
    tokens.keys(0..tokens.all.len()).collect()
}

#[test]
fn these_are_formatting() {
    for (name, before, after) in [
        ("a.rs", "call(alpha, beta);", "call(\n    alpha,\n    beta,\n);"),
        ("a.rs", "let x=-1; //note", "let x = -1; // note"),
        ("a.rs", "f::<T>(a); m!(b)", "f::<T>(\n a,\n); m!(\n b,\n)"),
        ("a.rs", "fn f<'a>(x: A<B<C>>) where T: U {}", "fn f<'a>(x: A<\nB<C>,\n>)\nwhere\n T: U,\n{\n}"),
        ("a.rs", "(a, b)", "(\n a,\n b, \n)"),
        ("a.rs", "[a // last\n]", "[\n a, // last\n]"),
        ("a.c", "if(a){b();}\n#define X 1", "if (a)\n{\n\tb();\n}\n#define X 1  "),
        ("a.go", "func f() { g(a, b) }", "func f() {\n\tg(\n\t\ta,\n\t\tb,\n\t)\n}"),
        ("a.ts", "x.a().b(/[/ ]/,`${y}`)", "x\n  .a()\n  .b(/[/ ]/, `${y}`)"),
        ("a.py", "if a:\n  f(b)\n  g()", "if a:\n\n    f(\n        b,\n    )\n    g()"),
        ("a.json", "{\"a\":[1,2]}", "{\n  \"a\": [1, 2]\n}"),
        ("a.toml", "a=[1,2]\nb=1", "a = [\n  1,\n  2,\n]\n\nb = 1"),
        ("a.yml", "a:\n  -   b:   [1,2]\n      c: |\n        x", "a:\n    - b: [ 1, 2 ]\n      c: |\n          x\n"),
        ("a.sh", "if a;  then\nb  'c d'\nfi", "if a; then\n\tb 'c d'\n\nfi"),
        ("Makefile", "A:=1\nall:b  c\n\tcc", "A := 1\n\nall: b c\n\tcc"),
        ("a.md", "# T\none two\nthree\n\n| a |\n| - |", "# T\n\none\ntwo three\n\n| a   |\n| --- |"),
        ("a.txt", "a  \nb", "a\nb\t"),
    ] {
        assert_eq!(keys(name, before), keys(name, after), "{name}: {before:?}");
    }
}

#[test]
fn these_are_not() {
    for (name, before, after) in [
        ("a.rs", "f(\"a b\")", "f(\"a  b\")"),
        ("a.rs", "r#\"a \" b\"#", "r#\"a \"  b\"#"),
        ("a.rs", "f('\"', \" \")", "f('\"', \"  \")"),
        ("a.rs", "\"a\n  b\"", "\"a\n    b\""),
        ("a.rs", "\"a\nb\"", "\"a\n\nb\""),
        ("a.rs", "let t = (a,);", "let t = (a);"),
        ("a.rs", "return (a,);", "return (a);"),
        ("a.rs", "// a\nb()", "// a b()"),
        ("a.rs", "let a", "leta"),
        ("a.c", "a - -b", "a--b"),
        ("a.c", "#define F(x) x", "#define F (x) x"),
        ("a.c", "#if A\nb", "#if A b"),
        ("a.go", "return\nx", "return x"),
        ("a.go", "`a b`", "`a  b`"),
        ("a.js", "return\nx", "return x"),
        ("a.js", "a\n++b", "a++\nb"),
        ("a.js", "x = /a b/", "x = /a  b/"),
        ("a.js", "`${a ? `b c` : d}`", "`${a ? `b  c` : d}`"),
        ("a.js", "[a,,]", "[a,]"),
        ("a.py", "if a:\n    g()\n    h()", "if a:\n    g()\nh()"),
        ("a.py", "x = (1,)", "x = (1)"),
        ("a.py", "x = 1,", "x = 1"),
        ("a.py", "x[1,]", "x[1]"),
        ("a.py", "f\n(a)", "f(a)"),
        ("a.py", "'''a\n b'''", "'''a\n  b'''"),
        ("a.json", "\"a b\"", "\"a  b\""),
        ("a.toml", "a = 'x  y'", "a = 'x y'"),
        ("a.yml", "a:\n  b: 1\n  c: 2", "a:\n  b: 1\nc: 2"),
        ("a.yml", "a: x y", "a: x  y"),
        ("a.yml", "a: b", "a:b"),
        ("a.yml", "a: |\n  x\n  y", "a: |\n  x\n\n  y"),
        ("a.yml", "- a:\n  b: 1", "- a:\n    b: 1"),
        ("a.sh", "a=1", "a = 1"),
        ("a.sh", "a\nb", "a b"),
        ("a.sh", "echo \"a\n b\"", "echo \"a\n  b\""),
        ("a.sh", "cat <<'E'\n a\nE", "cat <<'E'\n  a\nE"),
        ("Makefile", "a:\n\tcc", "a:\n    cc"),
        ("Makefile", "A = 1", "A = 1 "),
        ("a.md", "a\nb", "a\n\nb"),
        ("a.md", "- a\n- b", "- a\n  - b"),
        ("a.md", "a  \nb", "a\nb"),
        ("a.md", "```\na b\n```", "```\na  b\n```"),
        ("a.txt", "a b", "a  b"),
        ("a.txt", "a", " a"),
        ("a.txt", "a\nb", "a\n\nb"),
    ] {
        assert_ne!(keys(name, before), keys(name, after), "{name}: {before:?}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(2000))]

    #[test]
    fn tokens_lie_in_order_on_their_lines(
        name in "a\\.(rs|c|go|js|py|json|toml|yml|sh|mk|md|txt)",
        text in "([ar#$|<>:,=(){}\\[\\]'\"`/*\\\\é\t \n\n-]|where |<<){0,30}",
    ) {
        let lines = Lines::from_body(text);
        let mut end = 0;
        for token in Syntax::of(&lines, language(&name)).tokens.all {
            prop_assert!(end <= token.bytes().start && !lines.body()[token.bytes()].contains('\n'));
            prop_assert_eq!(lines.line_at(token.bytes().start), token.line());
            end = token.bytes().end;
        }
    }
}
