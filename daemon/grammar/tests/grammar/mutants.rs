//! A changed token of real code is never formatting. The code is this project's own, and short programs beside it.

use proptest::prelude::*;
use proptest::sample::Index;

use crate::meaning;

const SOURCES: [(&str, &str); 10] = [
    ("a.rs", include_str!("../../src/literals.rs")),
    (
        "a.py",
        "@cache\ndef area(w, h=2):\n    \"\"\"In cm.\"\"\"\n    return f'{w * (h - 1)} cm' if w > 0 else None  # ok\n",
    ),
    ("a.tsx", "const Row = ({ n }: { n: number }) => (n < 10 ? <td id='few'>only {n + 1}</td> : `${n} rows`);\n"),
    (
        "a.go",
        "package a\n\n// Sum adds.\nfunc Sum(all []int) (n int) {\n\tfor _, v := range all {\n\t\tn += v * 2\n\t}\n\treturn\n}\n",
    ),
    (
        "a.cc",
        "#define TWICE(x) ((x) * 2)\n/* Counts up. */\nint next(int *n) { return puts(\"one more\") + TWICE(*n) - 1; }\n",
    ),
    ("A.java", "/** Counts. */\nclass A { int next(int n) { return n < 10 ? n + 1 : \"too many\".length(); } }\n"),
    (
        "a.css",
        "@media (min-width: 40em) { nav > a.on { margin: 0 -2px; content: 'next page'; width: calc(9em + 1px) } }\n",
    ),
    ("a.html", "<p class=\"note wide\" style=\"top: 1px\">See <a href=next>page 2</a></p><script>go(1 + n)</script>\n"),
    ("a.yml", "jobs:\n  - name: 'unit tests' # quick\n    os: [linux, 14]\n    run: |\n      make -j2 > log\n"),
    ("a.sh", "for f in *.txt; do\n  cat \"$f\" - <<END > out\nline $((n + 1))\nEND\ndone # all\n"),
];

/// Changes one word or operator, found without any grammar.
fn mutant(text: &str, place: Index, how: u8) -> String {
    let is_word = |byte: u8| byte.is_ascii_alphanumeric();
    let runs = text.as_bytes().chunk_by(|&a, &b| is_word(a) && is_word(b));
    let tokens: Vec<&[u8]> = runs.filter(|run| is_word(run[0]) || b"+-*<>=".contains(&run[0])).collect();
    let token = place.get(&tokens);
    let start = token.as_ptr().addr() - text.as_ptr().addr();
    let (before, old, after) = (&text[..start], &text[start..start + token.len()], &text[start + token.len()..]);
    match how {
        0 if is_word(token[0]) => format!("{before}{after}"),
        1 if is_word(token[0]) => format!("{before}{old}7{after}"),
        2 if is_word(token[0]) => format!("{before}{old} {old}{after}"),
        _ => format!("{before}%{after}"),
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 150, rng_seed: prop::test_runner::RngSeed::Fixed(1), ..<_>::default() })]

    #[test]
    fn no_mutant_is_formatting(place: Index, how in 0..4u8) {
        for (name, text) in SOURCES {
            let mutant = mutant(text, place, how);
            prop_assert!(meaning(name, text) != meaning(name, &mutant), "{mutant}");
        }
    }
}
