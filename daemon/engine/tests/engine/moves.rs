//! Edits that follow their lines to another place in the file.

use readledger_engine::{Class, HeadMove};

use crate::desk::{Desk, Dice, after, put, put_range, swap};

const DEBIT: &str =
    "def debit(conn):\n    cur = conn.cursor()\n    cur.run('DEBIT')\n    conn.commit()\n    return cur\n";

fn credit() -> String {
    DEBIT.replace("debit", "credit").replace("DEBIT", "CREDIT")
}

fn both(upper: &str, lower: &str) -> String {
    format!("{upper}\n\n{lower}")
}

#[test]
fn an_id_stays_in_its_function_whichever_of_two_counts_as_moved() {
    for (number, expected) in
        [(4, both(&credit(), &DEBIT.replace("commit", "undo"))), (11, both(&credit().replace("commit", "undo"), DEBIT))]
    {
        let (mut desk, view) = Desk::seen("a.py", both(DEBIT, &credit()));
        desk.save(both(&credit(), DEBIT));
        desk.edit("ann", put(view.id(number), "    conn.undo()")).done().has("[changed]").lacks("formatting only");
        assert_eq!(desk.text(), expected);
    }
}

#[test]
fn a_move_is_followed_together_with_a_restyle_and_a_change() {
    let restyled = |text: &str| text.replace('\'', "\"").replace("    ", "\t").replace("cur\n", "None\n");
    for name in ["debit", "credit"] {
        let (upper, line) = (name.to_uppercase(), if name == "debit" { 3 } else { 10 });
        for by_id in [true, false] {
            let (mut desk, view) = Desk::seen("a.py", both(DEBIT, &credit()));
            let now = restyled(&both(&credit(), DEBIT));
            desk.save(&now);
            let (old, new) = (format!("    cur.run('{upper}')"), "    stop()");
            desk.edit("ann", if by_id { put(view.id(line), new) } else { swap(&old, new) }).done();
            assert_eq!(desk.text(), now.replace(&format!("cur.run(\"{upper}\")"), "stop()"));
            desk.edit("ann", put(view.id(line + 2), "    return 1")).refused(Class::StaleRead);
        }
    }
}

#[test]
fn ranges_and_quotes_follow_a_function_that_moved_whole() {
    for (first, name) in [(2, "DEBIT"), (9, "CREDIT")] {
        let old = format!("    cur = conn.cursor()\n    cur.run('{name}')\n    conn.commit()\n");
        for by_id in [true, false] {
            let (mut desk, view) = Desk::seen("a.py", both(DEBIT, &credit()));
            desk.save(both(&credit(), DEBIT));
            let new = "    cur = None\n";
            desk.edit("ann", if by_id { put_range(view.id(first), view.id(first + 2), new) } else { swap(&old, new) })
                .done();
            assert_eq!(desk.text(), both(&credit(), DEBIT).replace(&old, new));
        }
    }
}

#[test]
fn a_range_that_a_move_tore_apart_is_refused() {
    for now in ["use b;\nuse a;\nuse c;\n", "use a;\nuse c;\nuse b;\n", "use c;\nuse b;\nuse a;\n"] {
        let (mut desk, view) = Desk::seen("a.rs", "use a;\nuse b;\nuse c;\n");
        desk.save(now);
        desk.edit("ann", put_range(view.id(1), view.id(3), "use d;")).refused(Class::StaleRead);
        assert_eq!(desk.text(), now);
    }
}

#[test]
fn sorted_lines_are_followed() {
    for (name, before, now) in [
        ("a.rs", "use std::io;\nuse std::fmt;\nuse std::env;\n", "use std::env;\nuse std::fmt;\nuse std::io;\n"),
        ("a.py", "import zlib\nimport re\nimport click\n", "import re\nimport zlib\n\nimport click\n"),
        ("a.ts", "import z from 'z'\nimport a from 'a'\n", "import a from \"a\";\nimport z from \"z\";\n"),
        ("requirements", "ruff\nblack\nisort\n", "black\nisort\nruff\n"),
    ] {
        for (number, line) in (1..).zip(before.lines()) {
            let (mut desk, view) = Desk::seen(name, before);
            desk.save(now);
            desk.edit("ann", put(view.id(number), "gone")).done();
            let bare = |text: &str| text.replace('"', "'").replace(';', "");
            assert_eq!(bare(&desk.text()), bare(now).replace(&bare(line), "gone"));
        }
    }
}

#[test]
fn a_line_that_turns_up_in_another_definition_or_section_has_not_moved() {
    for (name, before, now) in [
        (
            "a.py",
            "def f():\n    lock()\n    a()\ndef g():\n    b()\n",
            "def f():\n    a()\ndef g():\n    b()\n    lock()\n",
        ),
        ("a.conf", "[f]\nlock = 1\na = 1\n\n[g]\nb = 1\n", "[f]\na = 1\n\n[g]\nb = 1\nlock = 1\n"),
    ] {
        let (mut desk, view) = Desk::seen(name, before);
        desk.save(now);
        desk.edit("ann", after(view.id(2), "    x()")).refused(Class::StaleRead);
    }
}

#[test]
fn the_body_of_a_deleted_function_is_not_that_of_a_like_one() {
    let body = "    open()\n    run()\n    close()\n";
    for name in ["a.py", "a.unknown"] {
        let (mut desk, view) = Desk::seen(name, format!("def f():\n{body}def g():\n{body}"));
        desk.save(format!("def g():\n{body}def h():\n{body}"));
        desk.edit("ann", put(view.id(3), "    x()")).refused(Class::StaleRead);
    }
}

#[test]
fn without_a_grammar_a_repeated_line_needs_its_neighbours() {
    let (mut desk, view) = Desk::seen("a.unknown", both(DEBIT, &credit()));
    desk.save(both(&credit(), DEBIT));
    desk.edit("ann", put(view.id(4), "x")).refused(Class::StaleRead);
    desk.edit("ann", put(view.id(2), "x")).done();
    assert_eq!(desk.text(), both(&credit(), &DEBIT.replace("    cur = conn.cursor()", "x")));
}

#[test]
fn a_move_by_another_agent_is_followed_too() {
    for is_whole_write in [true, false] {
        for (number, expected) in [
            (4, both(&credit(), &DEBIT.replace("commit", "undo"))),
            (11, both(&credit().replace("commit", "undo"), DEBIT)),
        ] {
            let (mut desk, view) = Desk::seen("a.py", both(DEBIT, &credit()));
            let his = desk.read("bob");
            if is_whole_write {
                desk.write("bob", &both(&credit(), DEBIT)).done();
            } else {
                let paste = after(his.id(12), &format!("\n\n{DEBIT}"));
                desk.batch("bob", [put_range(his.id(1), his.id(7), ""), paste]).done();
            }
            desk.restart();
            desk.edit("ann", put(view.id(number), "    conn.undo()")).done();
            assert_eq!(desk.text(), expected);
        }
    }
}

#[test]
fn a_pasted_bracket_is_not_taken_for_the_one_that_closed_the_block() {
    let (mut desk, view) = Desk::seen("a.rs", "fn f() {\n    if a {\n        x();\n    }\n}\n");
    desk.save("fn f() {\n    if a {\n        x();\n    }\n    if b {\n    }\n}\n");
    desk.edit("ann", put(view.id(4), "    } // a")).refused(Class::StaleRead);
}

#[test]
fn a_function_keeps_its_last_lines_when_a_like_one_is_added_below() {
    let (mut desk, view) = Desk::seen("a.py", DEBIT);
    desk.save(both(DEBIT, &credit()));
    desk.edit("ann", put(view.id(4), "    conn.undo()")).done();
    assert_eq!(desk.text(), both(&DEBIT.replace("commit", "undo"), &credit()));
}

#[test]
fn it_does_not_matter_which_blank_line_a_new_function_is_taken_to_have_brought() {
    let function = |name: &str| format!("func {name}() {{\n\t{name}1()\n}}\n");
    let file = |names: &[&str]| Vec::from_iter(names.iter().map(|name| function(name))).join("\n");
    for (base, with_ann, bobs) in [(["a", "z"], ["a", "ann", "z"], "z"), (["z", "a"], ["z", "ann", "a"], "z")] {
        for is_above in [true, false] {
            let mut desk = Desk::committed("m.go", &file(&base));
            let view = desk.read("ann");
            let (line, new) =
                if is_above { (3, format!("\n{}", function("ann"))) } else { (4, function("ann") + "\n") };
            desk.edit("ann", crate::desk::after(view.id(line), &new)).done();
            let without = |names: &[&str]| file(&Vec::from_iter(names.iter().copied().filter(|name| *name != bobs)));
            desk.read("bob");
            desk.write("bob", &without(&with_ann)).done();
            assert_eq!(desk.export(&["bob"]), Ok(without(&base)));
            assert_eq!(desk.export(&["ann"]), Ok(file(&with_ann)));
        }
    }
}

/// Go functions with `gap` blank lines between each two.
fn functions(names: &[char], gap: usize) -> String {
    Vec::from_iter(names.iter().map(|name| format!("func {name}() {{\n\t{name}1()\n}}\n"))).join(&"\n".repeat(gap))
}

/// Has an agent remove one of them or add its own, with the blank lines above it or those below. Gives its name.
fn change_function(
    desk: &mut Desk,
    dice: &mut Dice,
    (agent, own): (&'static str, char),
    names: &mut Vec<char>,
    gap: usize,
) -> char {
    let (at, view) = (dice.below(names.len()), desk.read(agent));
    let (first, takes_above) = ((3 + gap) * at + 1, dice.below(2) == 0 || at + 1 == names.len());
    let (edit, name) = if names[at] < 'x' && dice.below(2) == 0 {
        let first = if takes_above && at > 0 { first - gap } else { first };
        (put_range(view.id(first), view.id(first + 2 + gap), ""), names.remove(at))
    } else {
        let (blanks, function) = ("\n".repeat(gap), functions(&[own], gap));
        let (line, new) =
            if takes_above { (first + 2, blanks + &function) } else { (first + 2 + gap, function + &blanks) };
        names.insert(at + 1, own);
        (after(view.id(line), &new), own)
    };
    desk.edit(agent, edit).done();
    assert_eq!(desk.text(), functions(names, gap));
    name
}

#[test]
fn functions_come_and_go_with_their_blank_lines_whatever_a_person_has_moved() {
    let base = ['a', 'b', 'c', 'd', 'e'];
    for (seed, mut dice) in Dice::each(600) {
        let gap = 1 + dice.below(2);
        let (mut desk, mut names) = (Desk::new("m.go", functions(&base, gap)), base.to_vec());
        desk.set_head(Some(&functions(&base, gap)));
        if dice.below(2) == 0 {
            desk.history.begin_work();
        }
        let changed = [("ann", 'x'), ("bob", 'y')].map(|agent| {
            if dice.below(2) == 0 {
                let moved = names.remove(dice.below(names.len()));
                names.insert(dice.below(names.len() + 1), moved);
                desk.save(functions(&names, gap));
            }
            (agent.0, change_function(&mut desk, &mut dice, agent, &mut names, gap))
        });
        for (agent, name) in changed {
            let text = desk.export(&[agent]).unwrap_or_else(|others| panic!("seed {seed}: {others:?}"));
            let mut wanted = Vec::from_iter(base.into_iter().filter(|&other| other != name));
            if !base.contains(&name) {
                let at = text.find(&format!("func {name}")).unwrap();
                wanted.insert(text[..at].matches("func").count(), name);
            }
            assert_eq!(text, functions(&wanted, gap), "seed {seed}");
        }
    }
}

#[test]
fn a_pull_takes_no_half_of_an_agents_move_beside_a_persons() {
    let file = |names: &str| functions(&Vec::from_iter(names.chars()), 1);
    for (persons, cut, pasted) in
        [("abcgdef", "abcgef", "adbcgef"), ("abcdgef", "abcdgf", "aebcdgf"), ("abcdefg", "abcefg", "adbcefg")]
    {
        let mut desk = Desk::committed("m.go", &file("abcdefg"));
        desk.history.begin_work();
        desk.save(file(persons));
        for names in [cut, pasted] {
            desk.read("ann");
            desk.write("ann", &file(names)).done();
        }
        let pulled = |text: String| text.replace("a1()", "upstream()");
        let wanted = pulled(desk.export(&["ann"]).unwrap());
        desk.move_head(Some(&pulled(file("abcdefg"))), &HeadMove::Other);
        desk.save(pulled(file(pasted)));
        assert_eq!(desk.export(&["ann"]), Ok(wanted), "{persons}");
    }
}

#[test]
fn a_move_past_nothing_but_another_s_new_function_is_done_with_by_a_commit() {
    let [a, b, new] = ["a", "b", "new"].map(|name| format!("def {name}():\n    {name}1()\n\n"));
    let mut desk = Desk::committed("m.py", &format!("{a}{b}"));
    for (agent, text) in
        [("ann", format!("{a}{new}{b}")), ("bob", format!("{a}{new}")), ("bob", format!("{a}{b}{new}"))]
    {
        desk.read(agent);
        desk.write(agent, &text).done();
    }
    assert_eq!(desk.commit_work(&["bob"]), format!("{a}{b}"));
    assert_eq!(desk.commit_work(&["ann"]), desk.text());
}

#[test]
fn a_function_keeps_its_blank_lines_below_one_that_a_person_added_before_work_began() {
    let function = |name: &str| format!("def {name}():\n    {name}1()\n\n\n");
    let file = |names: &[&str]| String::from_iter(names.iter().map(|name| function(name))) + "z = 1\n";
    let mut desk = Desk::new("m.py", file(&["a", "p"]));
    desk.set_head(Some(&file(&["a"])));
    let view = desk.read("ann");
    desk.edit("ann", after(view.id(8), &function("n"))).done();
    let view = desk.read("bob");
    desk.edit("bob", after(view.id(10), "    more()\n")).done();
    assert_eq!(desk.export(&["ann"]), Ok(file(&["a", "n"])));
}
