//! Each rule, beside a change that looks like it and is real.

use crate::{meaning, parse};

/// Each case is a text, the same text restyled, and a look-alike that means something else.
#[track_caller]
fn check(name: &str, cases: &[[&str; 3]]) {
    let mut failures = Vec::new();
    for case in cases {
        let [text, restyled, changed] = case.map(|text| format!("{text}\n"));
        if parse(name, &text).errors > 0 {
            failures.push(format!("{text:?} does not parse"));
        }
        if meaning(name, &text) != meaning(name, &restyled) {
            failures.push(format!("{text:?} to {restyled:?} is taken for a real change"));
        }
        if meaning(name, &text) == meaning(name, &changed) {
            failures.push(format!("{text:?} to {changed:?} is taken for formatting"));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn python_punctuation() {
    check(
        "a.py",
        &[
            ["if a:\n  f(b)\n  g()", "if a:\n\n    f(\n        b,\n    )\n    g()", "if a:\n  f(b)\ng()"],
            ["if a: f(); g()", "if a:\n    f()\n    g()", "if a: f()\ng()"],
            ["for a in b:\n if c: d\n else: e", "for a in b:\n  if c: d\n  else: e", "for a in b:\n if c: d\nelse: e"],
            ["a\nb", "a;\nb", "a\n  b"],
            ["x = (a +\n  b)", "x = a + \\\n  b", "x = a +\n  b"],
            ["f\n(a)", "f\na", "f(a)"],
            ["x = a + b * c", "x = (a + b * c)", "x = (a + b) * c"],
            ["x = (a or b).c", "x = ((a or b)).c", "x = a or b.c"],
            ["x = -a**2", "x = -(a**2)", "x = (-a)**2"],
            ["assert a, b", "assert (\n    a\n), b", "assert (a, b)"],
            ["x = 1,", "x = (1,)", "x = (1)"],
            ["x = (1, 2)", "x = (\n    1,\n    2,\n)", "x = [1, 2]"],
            ["x[1]", "x[(1)]", "x[1,]"],
            ["x: T[a]", "x: T[\n    a\n]", "x: T[a,]"],
            ["f((a, b))", "f((a, b),)", "f(a, b)"],
            ["for (a, b) in c: pass", "for a, b in c: pass", "for (a, b), in c: pass"],
            ["x = [(a if b else c) for d in e]", "x = [a if b else c for d in e]", "x = [a if b else (c for d in e)]"],
            ["from a import b, c", "from a import (\n    b,\n    c,\n)", "from a import c, b"],
            ["with a as b, c as d: pass", "with (\n    a as b,\n    c as d,\n): pass", "with (a, c) as d: pass"],
            ["class A(): pass", "class A: pass", "class A(()): pass"],
            ["x = 0XFF + 1E+5 + 1. + .5", "x = 0xFF + 1e5 + 1.0 + 0.5", "x = 0xFF + 1e5 + 1 + 0.5"],
        ],
    );
}

#[test]
fn python_strings_and_comments() {
    check(
        "a.py",
        &[
            ["x = 'a b'", "x = \"a b\"", "x = 'a  b'"],
            [r"x = 'it\'s'", "x = \"it's\"", "x = 'its'"],
            [r"x = r'a\'b'", r#"x = r"a\'b""#, "x = r\"a'b\""],
            [r"x = U'\xAB'", r#"x = "\xab""#, r"x = b'\xAB'"],
            [r"x = '\U0002A700'", r"x = '\U0002a700'", r"x = '\\U0002A700'"],
            [r"x = '\n'", r#"x = "\n""#, r"x = r'\n'"],
            ["x = ['a ' 'b']", "x = ['a b']", "x = ['a ', 'b']"],
            ["x = f'{a+b} ' '{c}'", "x = f\"{a + b} {{c}}\"", "x = f'{a+b} {c}'"],
            ["x = f'{a=}'", "x = F\"{a=}\"", "x = f'{a = }'"],
            ["x = f'{a:>5}'", "x = f'{ a:>5}'", "x = f'{a: >5}'"],
            ["x = f'{a:5}'", "x = f\"{a:5}\"", "x = f'{a:5 }'"],
            ["x = f\"{','.join(a)}\"", "x = f\"{\",\".join(a)}\"", "x = f\"{\", \".join(a)}\""],
            ["x = '''a\n b'''", "x = \"\"\"a\n b\"\"\"", "x = '''a\n  b'''"],
            [
                "def f():\n  ''' A.\n\n  B.\n  '''",
                "def f():\n    \"\"\"A.\n\n    B.\"\"\"",
                "def f():\n  '''A.\n  B.'''",
            ],
            ["'''A\nB\n  c'''", "'''A\n B\n   c  \n'''", "'''A\nB\nc'''"],
            ["a #note  this", "a  # note this", "a  # note that"],
            ["f(a)  # type: ignore", "f(a) # type: ignore", "f(a)\n# type: ignore"],
            ["#!/bin/python", "#!/bin/python ", "#! /bin/python"],
        ],
    );
}

#[test]
fn javascript() {
    let cases = [
        ["a = b\nc()", "a = b;\nc();", "a = b, c()"],
        ["a = b\n(c).go()", "a = b(c).go();", "a = b;\n(c).go()"],
        ["function f() { return x }", "function f() {\n  return x;\n}", "function f() { return\nx }"],
        ["function f() { return (\n-a) }", "function f() { return -a }", "function f() { return\n-a }"],
        ["f = () => ({ a: 1, b: 2 })", "f = () => (\n{ a: 1, b: 2 })", "f = () => { a: 1, b: 2 }"],
        ["a\n++b", "a;\n++b;", "a++\nb"],
        ["if (a) b()", "if (a)\n  b();", "if (a); b()"],
        ["for (a; b; ) c()", "for (a;b;) c();", "for (; a; b) c()"],
        ["f('a \"b\"')", r#"f("a \"b\"")"#, "f('a  \"b\"')"],
        ["f('a')", "f(\"a\")", "f(`a`)"],
        ["x = `a ${b+c}`", "x = `a ${b + c}`", "x = `a  ${b+c}`"],
        ["x = /a b/", "x=/a b/", "x = /a  b/"],
        ["x = { 'a': 1 }", "x = { a: 1 }", "x = { [a]: 1 }"],
        ["x = { a: 'b' }", "x = { \"a\": \"b\" }", "x = { a: b }"],
        ["x = [a]", "x = [a,]", "x = [a,,]"],
        ["f = x => 1", "f = (x) => 1", "f = ([x]) => 1"],
        ["f = () => ({})", "f = () => (({}))", "f = () => {}"],
        ["x = a && b || c", "x = (a && b) || c", "x = a && (b || c)"],
        ["x = a - b - c", "x = (a - b) - c", "x = a - (b - c)"],
        ["x = a ** b ** c", "x = a ** (b ** c)", "x = (a ** b) ** c"],
        ["x = a ? b : c ? d : e", "x = a ? b : (c ? d : e)", "x = (a ? b : c) ? d : e"],
        ["f((a, b))", "f(((a, b)))", "f(a, b)"],
        ["x = a?.b.c", "x = (a?.b.c)", "x = (a?.b).c"],
        ["x = (new A).b", "x = new A().b", "x = new A.b"],
        ["x = new f()", "x = new (f)", "x = new (f())"],
        ["x = -a.b", "x = -(a.b)", "x = (-a).b"],
        ["(function () {}())", "(function () {})()", "(function () {})"],
        ["'use strict'", "\"use strict\";", "('use strict')"],
        ["x = 0XAB + 1.50 + .5 + 2.0", "x = 0xab + 1.5 + 0.5 + 2", "x = 0xab + 1.5 + 0.5 + 20"],
        ["/*\n * a\n */ b", "  /*\n   * a\n   */\nb", "/**\n * a\n */ b"],
        ["// @ts-ignore\na", "  // @ts-ignore\na", "a // @ts-ignore"],
    ];
    for name in ["a.js", "a.ts", "a.tsx"] {
        check(name, &cases);
    }
}

#[test]
fn typescript() {
    check(
        "a.ts",
        &[
            ["type A = 'a' | B", "type A =\n  | \"a\"\n  | B;", "type A = 'a' & B"],
            ["type A = B & C | D", "type A = (B & C) | D", "type A = B & (C | D)"],
            ["type A = (B | C)[]", "type A = ((B | C))[]", "type A = B | C[]"],
            ["type A = () => B | C", "type A = (() => B | C)", "type A = (() => B) | C"],
            ["type A = keyof B[]", "type A = keyof (B[])", "type A = (keyof B)[]"],
            ["interface A { b: 1, 'c': 2 }", "interface A {\n  b: 1;\n  c: 2;\n}", "interface A { b: 1, c?: 2 }"],
            ["interface A { 'new'(): B }", "interface A { \"new\"(): B }", "interface A { new(): B }"],
            ["x = a as B ? c : d", "x = (a as B) ? c : d", "x = a as B ? d : c"],
            ["x = a as B | c", "x = (a as B | c)", "x = (a as B) | c"],
            ["x = f<A>(b)", "x = f<A,>(b,)", "x = f<A[]>(b)"],
        ],
    );
}

#[test]
fn jsx() {
    let cases = [
        ["x = <p>Hello,{name}</p>", "x = (\n  <p>\n    Hello,\n    {name}\n  </p>\n);", "x = <p>Hello, {name}</p>"],
        ["x = <p>a <b /></p>", "x = <p>\n  a{\" \"}\n  <b />\n</p>", "x = <p>\n  a\n  <b />\n</p>"],
        ["x = <p>a b</p>", "x = <p>\n  a\n  b\n</p>", "x = <p>a  b</p>"],
        ["x = <p> a</p>", "x = <p>{' '}a</p>", "x = <p>a</p>"],
        ["x = <p>a &amp; b</p>", "x = <p>a\n&amp;\nb</p>", "x = <p>a&amp; b</p>"],
        ["x = <p a='b c' />", "x = <p\n  a=\"b c\"\n/>", "x = <p a='b  c' />"],
    ];
    check("a.jsx", &cases);
    check("a.tsx", &cases);
}

#[test]
fn rust() {
    check(
        "a.rs",
        &[
            ["fn f() { go(a, b) }", "fn f() {\n    go(\n        a,\n        b,\n    )\n}", "fn f() { go(a, b); }"],
            [
                "fn f<A>(x: B<C<A>>) where A: U {}",
                "fn f<A,>(x: B<\nC<A>,\n>)\nwhere\n A: U,\n{\n}",
                "fn f<A>(x: B<C<A>>) {}",
            ],
            ["const T: (u8,) = (a,);", "const T: (u8,) = (\n    a,\n);", "const T: (u8,) = (a);"],
            ["fn f() { m!(a, (b,)) }", "fn f() { m!(\n a,\n (b,),\n) }", "fn f() { m!(a, (b)) }"],
            [
                "macro_rules! m { ($a:expr) => {} }",
                "macro_rules! m {\n ($a: expr) => {}\n}",
                "macro_rules! m { ($a:expr,) => {} }",
            ],
            [
                "fn f() { match a { B => go(), } }",
                "fn f() { match a { | B => { go() } } }",
                "fn f() { match a { B => { go(); } } }",
            ],
            [
                "fn f() { match a { B => return 1, } }",
                "fn f() { match a { B => { return 1; } } }",
                "fn f() { match a { B => 1, } }",
            ],
            ["fn f() { g(|a| a + 1) }", "fn f() { g(|a| { a + 1 }) }", "fn f() { g(|a| { a + 1; }) }"],
            ["const A: u8 = (b + c) * d;", "const A: u8 = ((b + c)) * d;", "const A: u8 = b + c * d;"],
            ["use a::{b};", "use a::b;", "use a::{self};"],
            ["const A: &str = \"a\\\n  b\";", "const A: &str = \"a\\\n      b\";", "const A: &str = \"a\\\\\n  b\";"],
            ["const A: &str = \"a\n  b\";", "const A: &str =\n\"a\n  b\";", "const A: &str = \"a\n\n  b\";"],
            ["const A: &str = r#\"a \" b\"#;", "const A:&str=r#\"a \" b\"#;", "const A: &str = r#\"a \"  b\"#;"],
            ["const A: char = 'a'; //note", "const A: char = 'a'; // note", "const A: char = 'a'; /// note"],
            ["/// a\nfn f() {}", "  /// a \nfn f() {}", "///     a\nfn f() {}"],
        ],
    );
}

#[test]
fn go() {
    check(
        "a.go",
        &[
            [
                "func f() { g(a, b); h() }",
                "func f() {\n\tg(\n\t\ta,\n\t\tb,\n\t)\n\th()\n}",
                "func f() { g(a, b, h()) }",
            ],
            ["func f() { return x }", "func f() {\n\treturn x\n}", "func f() { return\nx }"],
            ["func f() { if (a) {} }", "func f() { if a {} }", "func f() { if *(a) {} }"],
            ["var x = (a + b) * c", "var x = ((a+b))*c", "var x = a + b*c"],
            ["func f() { if a {} }", "func f() {\nif a {\n}\n}", "func f() { if a\n{} }"],
            ["func f() (int)", "func f() int", "func f(int)"],
            ["package a", "package a;", "package a\n;"],
            ["type T struct { a; b int }", "type T struct {\n\ta\n\tb   int\n}", "type T struct { a, b int }"],
            ["var x = 0XFF + 1E3", "var x = 0xFF + 1e3", "var x = 0xFF + 1000"],
            ["var x = `a b`", "var x=`a b`", "var x = `a  b`"],
            ["//note\nvar s string", "// note\nvar s string", "// notes\nvar s string"],
            ["//go:embed x\nvar s string", "//go:embed x \nvar s string", "// go:embed x\nvar s string"],
            ["//tool:run a\nvar s T", "//tool:run a\nvar s  T", "// tool:run a\nvar s T"],
            [
                "// #define S \"a b\"\nimport \"C\"",
                "// #define S \"a b\" \nimport \"C\"",
                "// #define S \"a  b\"\nimport \"C\"",
            ],
            ["//export F\nfunc F()", "//export F\nfunc  F()", "// export F\nfunc F()"],
        ],
    );
}

#[test]
fn c_and_cpp() {
    let cases = [
        ["void f(){if(a){b();}}", "void f()\n{\n\tif (a) {\n\t\tb();\n\t}\n}", "void f(){if(a);{b();}}"],
        ["int x = a - -b;", "int x=a- -b;", "int x = a--b;"],
        ["int x = f('a');", "int x = f( 'a' );", "int x = f(\"a\");"],
        ["char *s = \"a b\";", "char* s = \"a \"\n  \"b\";", "char *s = \"a  b\";"],
        ["int x[] = {1, 0XFFu};", "int x[] = {\n  1,\n  0xffU,\n};", "int x[] = {1, 0XFF};"],
        ["#define F(x) x+1", "#  define F( x ) \\\n  x + 1", "#define F (x) x+1"],
        ["#define A b\nint c;", "#define A  b\n\nint c;", "#define A b \\\nint c;"],
        ["#define S \"a b\" // c", "#define S  \"a b\"  // c", "#define S \"a  b\" // c"],
        ["#include <a b.h>", "#include<a b.h>", "#include <a  b.h>"],
        ["// a b\n// c\nint d;", "// a\n// b c\nint d;", "// a b\n// c int d;"],
        ["/* a b */", "/*\n * a\n * b\n */", "/** a b */"],
        ["int a; // NOLINT", "int a;  // NOLINT", "int a;\n// NOLINT"],
    ];
    check("a.c", &cases);
    check("a.cc", &cases);
    check(
        "a.cc",
        &[
            ["A<B<C> > d;", "A<B<C>> d;", "A<B<C>*> d;"],
            ["auto s = R\"x(a \" b)x\";", "auto s=R\"x(a \" b)x\";", "auto s = R\"x(a \"  b)x\";"],
            ["namespace a {}", "namespace a {\n} // namespace a", "namespace a {} // namespace b"],
        ],
    );
}

#[test]
fn a_header_that_does_not_parse_can_still_be_restyled() {
    let text = "BEGIN_API\nclass EXPORT A FINAL : B { int f(char*a=\"b c\") NOTHROW(1); };\n";
    assert_ne!(parse("a.h", text).errors, 0);
    assert_eq!(meaning("a.h", text), meaning("a.h", &text.replace("*a=", " *a = ").replace("{ ", "{\n  ")));
    assert_ne!(meaning("a.h", text), meaning("a.h", &text.replace("b c", "b  c")));
}

#[test]
fn a_style_sheet_that_its_grammar_rejects_can_still_be_restyled() {
    let text = "a{background:url(./b.png)}c>d{color:#FFF}\n";
    assert_eq!(
        meaning("a.css", text),
        meaning("a.css", "a {\n  background: url(./b.png);\n}\nc > d { color: #fff }\n")
    );
    assert_ne!(meaning("a.css", text), meaning("a.css", &text.replace("c>d", "c d")));
}

#[test]
fn space_matters_where_other_languages_do_not_parse() {
    for (name, text) in [("a.js", "x = 'a b\n"), ("a.py", "x = 'a b\n"), ("a.c", "x = \"a b\n"), ("a.sh", "x 'a b\n")] {
        assert_ne!(meaning(name, text), meaning(name, &text.replace("a b", "a  b")), "{name}");
    }
}

#[test]
fn java() {
    check(
        "A.java",
        &[
            [
                "class A{int[] a={1,0XFl};}",
                "class A {\n  int[] a = {\n    1, 0xfL,\n  };\n}",
                "class A{int[] a={1,0XF};}",
            ],
            ["/** A.\n *\n * B. */", "/**\n * A.\n *\n * <p>B.\n */", "/** A. <b>B. */"],
            ["class A { char a = 'b'; }", "class A { char a='b'; }", "class A { char a = \"b\"; }"],
            ["/** A b. */ class A {}", "/**\n * A\n * b.\n */\nclass A {}", "/* A b. */ class A {}"],
            [
                "var a = \"\"\"\n  b\n  \"\"\";",
                "var a =\n \"\"\"\n    b\n    \"\"\";",
                "var a = \"\"\"\n    b\n  \"\"\";",
            ],
        ],
    );
}

#[test]
fn json() {
    check(
        "a.json",
        &[
            ["{\"a\":[1,2]}", "{\n  \"a\": [1, 2]\n}", "{\"a\":[1,2,]}"],
            ["[\"a b\"]", "[ \"a b\" ]", "[\"a  b\"]"],
            ["[1.0]", "[ 1.0 ]", "[1]"],
        ],
    );
}

#[test]
fn css() {
    check(
        "a.css",
        &[
            ["a{color:#FFF;content:'x'}", "a {\n  color: #fff;\n  content: \"x\";\n}", "a{color:#FFF;content:'X'}"],
            ["#ABC{b:c}", "#ABC {\n  b: c;\n}", "#abc{b:c}"],
            ["a>b,c .d{e:f}", "a > b,\nc\n.d { e: f }", "a>b,c.d{e:f}"],
            ["a:HOVER{b:c}", "a:hover{b:c}", "a :HOVER{b:c}"],
            ["[a=b]{c:d}", "[a=\"b\"]{c:d}", "[a=B]{c:d}"],
            ["a{B:.50EM 1.0px}", "a{b:0.5em 1px}", "a{b:0.5em 10px}"],
            ["a{b:c;d:e}f{g:h}", "a{b:c;d:e;}f{g:h}", "a{b:c;d:e};f{g:h}"],
            ["a{--B:c}", "a{--B: c}", "a{--b:c}"],
            ["a{b:calc(1px - 2px)}", "a{b:calc( 1px  -  2px )}", "a{b:calc(1px -2px)}"],
            ["a{b:f(c,d)!important}", "a{b:f(c, d) !important}", "a{b:f (c,d)!important}"],
            ["a{b:url(c.PNG)}", "a{b: url(c.PNG)}", "a{b:url(c.png)}"],
            ["@media a and (b:1px){c{d:e}}", "@media a and (b: 1px) {\n c{d:e}\n}", "@media a and(b:1px){c{d:e}}"],
        ],
    );
}

#[test]
fn html() {
    check(
        "a.html",
        &[
            ["<div><p>a b</p></div>", "<div>\n  <p>\n    a\n    b\n  </p>\n</div>", "<div><p>ab</p></div>"],
            ["<b>a</b> <i>c</i>", "<b>a</b>\n<i\n  >c</i\n>", "<b>a</b><i>c</i>"],
            ["<i>a</i>", "<i >a</i>", "< i>a</i>"],
            ["a<b>c</b>", "a<b\n>c</b>", "a<b> c</b>"],
            ["a <!-- b -->c", "a\n<!--  b -->c", "a<!-- b -->c"],
            ["<pre>a\n b</pre>", "<pre\n>\na\n b</pre>", "<pre>a\n  b</pre>"],
            ["<pre><b>a</b> c</pre>", "<pre><b >a</b> c</pre>", "<pre><b>a</b>  c</pre>"],
            ["<!DOCTYPE html><BR>", "<!doctype html>\n<br />", "<!DOCTYPE html><hr>"],
            ["<p id=a title='b c'></p>", "<p id=\"a\" title=\"b c\"></p>", "<p id=a title='b  c'></p>"],
            ["<p class=' a  b'></p>", "<p class=\"a b\"></p>", "<p class='ab'></p>"],
            ["<p style='a:b;c:d;'></p>", "<p style=\"\n a: b;\n c: d\n\"></p>", "<p style='a:b c:d;'></p>"],
            ["<script>f('a b')</script>", "<script>\n  f(\"a b\");\n</script>", "<script>f('a  b')</script>"],
            ["<style>a b{c:d}</style>", "<style>\n  a b {\n    c: d;\n  }\n</style>", "<style>ab{c:d}</style>"],
        ],
    );
}

#[test]
fn yaml() {
    check(
        "a.yml",
        &[
            ["a:\n  b: 1\n  c: 2", "---\na:\n    b:   1\n\n    c: 2", "a:\n  b: 1\nc: 2"],
            ["a:\n- b:\n  c: 1", "a:\n  - b:\n    c: 1", "a:\n- b:\n    c: 1"],
            ["a: b", "a:\n  b", "a:b"],
            ["a: 'no'", "a: \"no\"", "a: no"],
            [r"a: 'b\n'", r#"a: "b\\n""#, r#"a: "b\n""#],
            ["a: 'it''s'", "a: \"it's\"", "a: \"it''s\""],
            ["a: 'b '", "a: \"b \"", "a: 'b'"],
            ["a: b c", "a: b\n  c", "a: b  c"],
            ["a: [b,c]", "a:\n  [\n    b,\n    c,\n  ]", "a: [b c]"],
            ["a: |\n  b\n   c", "a: |\n    b\n     c\n", "a: |\n  b\n  c"],
            ["a: |\n  b\n  c", "a: |\n   b\n   c", "a: |\n  b\n\n  c"],
            ["a: |\n  b", "a: |\n   b", "a: |\n  b "],
            ["a: |+\n  b\nc: d", "a: |+\n   b\nc: d", "a: |+\n  b\n\nc: d"],
            ["a: >\n  b c", "a: >\n  b\n  c", "a: >\n  b\n   c"],
            ["a: b # c", "a: b   # c", "a: b# c"],
        ],
    );
}

#[test]
fn shell() {
    check(
        "a.sh",
        &[
            ["if a;  then b; fi", "if a\nthen\n\tb\nfi", "if a; then b fi; fi"],
            ["a; b", "a\nb", "a b"],
            ["a b", "a \\\n  b", "a\\\nb"],
            ["a=1 b", "a=1   b", "a= 1 b"],
            ["a|b&&c > d", "a | b &&\n  c >d", "a|b&&c\n> d"],
            ["a 2> b", "a 2>b", "a 2 > b"],
            ["a \"b\"$c", "a  \"b\"$c", "a \"b\" $c"],
            ["a \"$b c\"", "a   \"$b c\"", "a '$b c'"],
            ["a \"$b $c\"", "a\t\"$b $c\"", "a \"$b  $c\""],
            ["a `b c`d", "a $( b c )d", "a `b c` d"],
            ["a \"b `c|d`\"", "a \"b $(c | d)\"", "a \"b  `c|d`\""],
            ["a $((1+b))", "a $(( 1 + b ))", "a $((1+b)) ''"],
            ["[ a = b ]", "[ a = \\\n  b ]", "[ a =\n  b ]"],
            ["a | b", "a |\n  b", "a\n| b"],
            ["[[ a == b ]]", "[[  a  ==  b  ]]", "[[ a==b ]]"],
            ["f(){ a;}", "f ()\n{\n\ta\n}", "f()( a;)"],
            ["case a in b|c) d;; e) f\nesac", "case a in\nb | c) d ;;\ne) f ;;\nesac", "case a in b|c) d;& e) f\nesac"],
            ["cat << E\n a\nE", "cat <<E\n a\nE", "cat << E\n  a\nE"],
            ["cat <<E\na\nE", "cat  <<E\na\nE", "cat <<E\na\nE;"],
            ["cat <<-E\na\nE", "cat <<-E\n\ta\n\tE", "cat <<-E\na\n\nE"],
            ["#!/bin/sh\na", "#!/bin/sh\n\na", "# !/bin/sh\na"],
        ],
    );
}
