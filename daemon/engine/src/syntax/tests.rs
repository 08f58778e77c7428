use proptest::prelude::*;

use super::*;
use crate::Span;

fn keys(name: &str, text: &str) -> Vec<u64> {
    let tokens = syntax(name, text).tokens;
    tokens.keys(0..tokens.all.len()).collect()
}

#[test]
fn these_are_formatting() {
    for (name, before, after) in [
        ("a.cs", "if(a){B(\"c\",d);} //e", "if (a)\n{\n  B(\n    \"c\",\n    d,\n  );\n} // e"),
        ("a.kt", "fun f() { g(\"${a}\") }", "fun f() {\n    g(\"${a}\") }"),
        ("a.dart", "var s='''\n a\n''';", "var s = '''\n a\n''' ;"),
        ("a.toml", "a=[1,2]\nb=1", "a = [\n  1,\n  2,\n]\n\nb = 1"),
        ("Makefile", "A:=1\nall:b  c\n\tcc", "A := 1\n\nall: b c\n\tcc"),
        ("a.md", "# T\none two\nthree\n\n| a |\n| - |", "# T\n\none\ntwo three\n\n| a   |\n| --- |"),
        ("a.md", "- *a b*, __c__.\n\n|d|e|\n|:-|-|", "- _a b_, **c**.\n\n| d   | e   |\n| :-- | --- |"),
        ("a.txt", "a  \nb", "a\nb\t"),
    ] {
        assert_eq!(keys(name, before), keys(name, after), "{name}: {before:?}");
    }
}

#[test]
fn these_are_not() {
    for (name, before, after) in [
        ("a.cs", "a - -b", "a--b"),
        ("a.cs", "#if A\nb", "#if A b"),
        ("a.cs", r#"$"{F(",")}""#, r#"$"{F(", ")}""#),
        ("a.cs", "@\"a \"\" b\n c\"", "@\"a \"\" b\n  c\""),
        ("a.cs", "$@\"a\n b\"", "$@\"a\n  b\""),
        ("a.kt", "return\nx", "return x"),
        ("a.kt", r#""${a.join(",")}""#, r#""${a.join(", ")}""#),
        ("a.kt", "fun `a b`()", "fun `a  b`()"),
        ("a.swift", r#""\(f(","))""#, r#""\(f(", "))""#),
        ("a.swift", r##"#"a " b"#"##, r##"#"a "  b"#"##),
        ("a.swift", "x = /a b/", "x = /a  b/"),
        ("a.dart", "'''\na\nb\n'''", "'''\na\n  b\n'''"),
        ("a.dart", r"f(r'\', ' a')", r"f(r'\', '  a')"),
        ("a.dart", "x = (a,);", "x = (a);"),
        ("a.toml", r"a = ['\', ' b']", r"a = ['\', '  b']"),
        ("a.md", "---\na:\n  b: 1\n---", "---\na: b: 1\n---"),
        ("a.md", "```\n```js\na b\n```", "```\n```js\na  b\n```"),
        ("a.tsv", "a\tb", "a\tb\t"),
        ("a.toml", "a = 'x  y'", "a = 'x y'"),
        ("Makefile", "a:\n\tcc", "a:\n    cc"),
        ("Makefile", "A = 1", "A = 1 "),
        ("a.md", "a\nb", "a\n\nb"),
        ("a.md", "- a\n- b", "- a\n  - b"),
        ("a.md", "a  \nb", "a\nb"),
        ("a.md", "```\na b\n```", "```\na  b\n```"),
        // Another bullet begins another list.
        ("a.md", "- a\n- b", "- a\n* b"),
        ("a.md", "a _b", "a *b"),
        ("a.md", "a_b_c", "a*b*c"),
        ("a.md", "*a*", "**a**"),
        ("a.md", "`*a*`", "`_a_`"),
        ("a.md", "|a|\n|:-|", "|a|\n|-:|"),
        ("a.txt", "a b", "a  b"),
        ("a.txt", "a", " a"),
        ("a.txt", "a\nb", "a\n\nb"),
    ] {
        assert_ne!(keys(name, before), keys(name, after), "{name}: {before:?}");
    }
}

fn syntax(name: &str, text: &str) -> Syntax {
    Syntax::of(&Lines::from_body(text.to_owned()), language(name))
}

#[test]
fn a_version_that_parses_is_not_compared_with_one_that_does_not() {
    let (whole, broken) = (syntax("a.json", "[1]"), syntax("a.json", "[1,]"));
    assert!(whole.comparable(&whole) && broken.comparable(&broken) && !whole.comparable(&broken));
}

#[test]
fn a_version_that_is_too_large_or_too_deep_is_only_lines() {
    let large = Syntax::of(&Lines::from_body("f(a)\ng(b)\n".into()), language("a.py").up_to(9));
    let deep = syntax("a.json", &format!("{}\n{}", "[".repeat(5000), "]".repeat(5000)));
    for syntax in [large, deep] {
        assert_eq!((syntax.basis, syntax.tokens.all.len()), (Basis::Lines, 2));
    }
}

#[test]
fn a_section_runs_to_the_next_heading_of_its_level() {
    let text = "---\n# key\n---\n# One #\n\n```sh\n# code\n```\n### C#\ntext\n\nTwo\n---\n\n# End\n#tag\n";
    let definitions = syntax("a.md", text).definitions;
    let found: Vec<_> =
        (0..definitions.all().len()).map(|n| (definitions.path(n), definitions.span(n).range())).collect();
    let expected = [("One", 3..13), ("One.C#", 8..10), ("One.Two", 11..13), ("End", 14..16)];
    assert_eq!(found, expected.map(|(path, lines)| (path.to_owned(), lines)));
}

#[test]
fn lines_and_removals_stand_in_their_innermost_definitions() {
    let definitions = syntax("a.py", "class A:\n  def b():\n    c\n  def d():\n    e\nf()\n").definitions;
    assert_eq!(definitions.around(&[Span::new(2, 6), Span::line(1)]), ["A.b", "A.d"]);
    assert_eq!(definitions.around(&[Span::sized(3, 0)]), ["A"]);
    assert!(definitions.around(&[Span::line(5)]).is_empty());
}

#[test]
fn a_name_is_found_however_it_is_spelt() {
    let text = "struct Box;\nimpl Box { fn new() {} fn area() {} }\nfn new() {}\nfn New() {}\n";
    let definitions = syntax("a.rs", text).definitions;
    let named = |name| definitions.named(name).into_iter().map(|index| definitions.path(index)).collect::<Vec<_>>();
    for name in ["Box.area", "Box::area", "area", "area()", "fn area", "box.AREA"] {
        assert_eq!(named(name), ["Box.area"], "{name}");
    }
    assert_eq!(named("new"), ["new"]);
    assert_eq!(named("Box"), ["Box", "Box"]);
    assert!(named("rea").is_empty() && named("").is_empty());
    assert_eq!(definitions.nearest("Box.aera", 1), ["Box.area"]);
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(2000))]

    #[test]
    fn tokens_lie_in_order_on_their_lines(
        name in "a\\.(cs|kt|toml|mk|md|txt|tsv)",
        text in "([ar_@#$|<>:,=(){}\\[\\]'\"`/*\\\\é\t \n\n-]|'''|---\n){0,30}",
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
