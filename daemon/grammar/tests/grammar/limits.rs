//! Text that no grammar was made for.

use proptest::prelude::*;

use crate::{meaning, parse, try_parse};

const NAMES: [&str; 14] = [
    "a.sh", "a.c", "a.cc", "a.css", "a.go", "a.html", "a.java", "a.js", "a.json", "a.py", "a.rs", "a.tsx", "a.ts",
    "a.yml",
];

fn nested(open: &str, inside: &str, close: &str, depth: usize) -> String {
    format!("{}{inside}{}\n", open.repeat(depth), close.repeat(depth))
}

#[test]
fn deep_nesting_gives_no_answer() {
    for (name, open, close) in [
        ("a.json", "[", "]"),
        ("a.js", "[", "]"),
        ("a.py", "(", ")"),
        ("a.rs", "mod a {", "}"),
        ("a.c", "{", "}"),
        ("a.html", "<b>", "</b>"),
        ("a.sh", "$(", ")"),
        ("a.yml", "[", "]"),
    ] {
        assert!(try_parse(name, &nested(open, "1", close, 20_000)).is_none(), "{name}");
        assert!(try_parse(name, &nested(open, "1", close, 50)).is_some(), "{name}");
    }
}

#[test]
fn indentation_that_would_overrun_a_scanner_gives_no_answer() {
    let stairs = |line: &str| (0..600).map(|depth| format!("{}{line}\n", " ".repeat(depth))).collect::<String>();
    assert!(try_parse("a.yml", &stairs("a:")).is_none());
    assert!(try_parse("a.yml", &nested("- ", "a", "", 600)).is_none());
    assert!(try_parse("a.py", &stairs("if 'a':")).is_none());
}

#[test]
fn a_script_may_have_any_character_after_a_brace() {
    let script = "echo {😀} {1..\u{10fffd}}\n";
    assert_ne!(meaning("a.sh", script), meaning("a.sh", &script.replace('😀', "😁")));
}

#[test]
fn the_deepest_tree_that_is_read_fits_a_small_stack() {
    let read = || {
        [("a.js", "x = ", "[", "]"), ("a.py", "x = ", "(", ")"), ("a.html", "", "<b>", "</b>")]
            .map(|(name, start, open, close)| parse(name, &format!("{start}{}", nested(open, "1", close, 390))).errors)
    };
    assert_eq!(std::thread::Builder::new().stack_size(1 << 20).spawn(read).unwrap().join().unwrap(), [0; 3]);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 300, rng_seed: prop::test_runner::RngSeed::Fixed(1), ..<_>::default() })]

    #[test]
    fn tokens_and_definitions_lie_in_order_in_any_text(
        text in "([abfr1#$|<>:;,.=(){}\\[\\]'\"`/*\\\\é\t \n\n-]|<<|<p |</p>|<pre>|style=|def |fn |url\\(|'''|: ){0,40}\n",
    ) {
        for parsed in NAMES.iter().filter_map(|name| try_parse(name, &text)) {
            let mut end = 0;
            for token in parsed.tokens {
                prop_assert!(end <= token.bytes().start && !text[token.bytes()].contains('\n'));
                prop_assert_eq!(text[..token.bytes().start].matches('\n').count(), token.line());
                prop_assert!(token.line() < text.lines().count());
                end = token.bytes().end;
            }
            prop_assert!(parsed.definitions.is_sorted_by_key(|definition| definition.lines.start));
            for definition in parsed.definitions {
                prop_assert!(definition.lines.contains(&definition.heading));
                prop_assert!(definition.lines.end <= text.lines().count());
            }
        }
    }
}
