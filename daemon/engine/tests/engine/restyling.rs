//! Any edit at all, to code that has been restyled: it is refused, or has the words and brackets that the agent meant.

use crate::desk::{Desk, Dice, Outcome, after, put_range, swap};

/// A file in two styles.
const STYLES: [(&str, &str, &str); 7] = [
    (
        "a.py",
        "def f(a,b):\n  '''Süß.\n\n  Two.\n  '''\n  x = (\n    a\n    + b\n  )\n  if a and \\\n     b:\n    go(\n      'p q',\n      [0XF]\n    )\n  return (\n    x\n  )\n",
        "def f(\n    a,\n    b,\n):\n    \"\"\"Süß.\n\n    Two.\n    \"\"\"\n    x = a + b\n    if a and b:\n        go(\"p q\", [0xF])\n    return x\n",
    ),
    (
        "a.jsx",
        "(\n  go('é')\n)\n;[a].map(x => x)\nconst v = (\n  <p>\n    Hi {n}\n  </p>\n)\n\n\nlet o = {\n  'k': 1, // one\n  m\n}\n",
        "go(\"é\");\n[a].map((x) => x);\nconst v = <p>Hi {n}</p>;\n\nlet o = {\n  k: 1, // one\n  m,\n};\n",
    ),
    (
        "a.rs",
        "fn f<T>(a: T) where T: X {\n    match a {\n        B => go(1),\n        C => {\n            stop(|z| {\n                z\n            })\n        }\n    }\n}\n",
        "fn f<T>(\n    a: T,\n)\nwhere\n    T: X,\n{\n    match a {\n        B => {\n            go(1)\n        }\n        C => stop(|z| z),\n    }\n}\n",
    ),
    (
        "a.css",
        "a{color:#FFF;content:'x'}\nb\n{\n  top:0\n}\n",
        "a {\n  color: #fff;\n  content: \"x\";\n}\nb {\n  top: 0;\n}\n",
    ),
    (
        "a.yaml",
        "a:\n    b: 'c'\n    d:\n        - e\n        - [f,g]\n",
        "a:\n  b: \"c\"\n  d:\n    - e\n    - [f, g]\n",
    ),
    (
        "a.kt",
        "fun f(a:A,b:B) {\n  go(\n    a,\n    b,\n  )\n}\n",
        "fun f(\n    a: A,\n    b: B\n) {\n    go(a, b)\n}\n",
    ),
    ("a.md", "# T\nOne two\nthree four.\n\n- a\n  b\n- c\n", "# T\n\nOne two three\nfour.\n\n- a b\n- c\n"),
];

const NEW: [&str; 9] = ["", "new", "new,", "new()", "  - new", "new(", "})", "'new'", "new # note"];

/// What no formatter changes: the letters and digits, and how many brackets stay open.
fn essence(text: &str) -> (String, isize) {
    let open = text.matches(['(', '[', '{']).count() as isize - text.matches([')', ']', '}']).count() as isize;
    (text.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect(), open)
}

#[test]
fn a_followed_edit_changes_what_it_names() {
    let (mut landed, mut refused) = (0, 0);
    for (seed, mut dice) in Dice::each(1500) {
        let (name, one, other) = dice.pick(&STYLES);
        let (before, now) = dice.pick(&[(one, other), (other, one)]);
        let (mut desk, view) = Desk::seen(name, before);
        desk.save(now);
        assert!(dice.below(4) > 0 || desk.changes("ann").to_string().contains("formatting only"), "{name}");

        let lines: Vec<&str> = before.split_inclusive('\n').collect();
        let first = dice.below(lines.len());
        let last = (first + dice.below(4)).min(lines.len() - 1);
        let (start, end) = (lines[..first].concat().len(), lines[..=last].concat().len());
        let word = dice.pick(&NEW);
        let line = if word.is_empty() { String::new() } else { format!("{word}\n") };
        let (edit, bytes, new) = match dice.below(4) {
            0 => (put_range(view.id(first + 1), view.id(last + 1), &line), start..end, line),
            1 => (after(view.id(last + 1), &line), end..end, line),
            kind => {
                let inside = dice.span(end - start, end - start);
                let bytes = if kind == 2 { start..end } else { start + inside.start..start + inside.end };
                let Some(old) = before.get(bytes.clone()).filter(|old| before.find(old) == before.rfind(old)) else {
                    continue;
                };
                let new = dice.pick(&[word.to_owned(), format!("{old}{line}"), format!("{line}{old}")]);
                (swap(old, &new), bytes, new)
            }
        };
        let story = format!("seed {seed}: {edit:?} in {name}");
        if desk.edit("ann", edit).outcome == Outcome::Done {
            let meant = [&before[..bytes.start], &new, &before[bytes.end..]].concat();
            assert_eq!(essence(&desk.text()), essence(&meant), "{story}\n{}", desk.text());
            landed += 1;
        } else {
            assert_eq!(desk.text(), now, "{story}");
            refused += 1;
        }
    }
    assert!(landed > 2 * refused, "{landed} landed and {refused} were refused");
}
