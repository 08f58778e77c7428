//! Every refusal and remark, as the model reads it.

use readledger_engine::{Labels, Span};

use crate::desk::{Desk, Reply, after, numbered, put, put_range, swap, swap_all};

const FILE: &str = "fn main() {\n    let limit = 10;\n    run(limit);\n}\n";

type Scene = fn(&mut Desk, &Reply) -> Reply;

/// Plays each scene on a file that ann has just read.
fn play(scenes: &[(&str, Scene)]) -> String {
    let played = scenes.iter().map(|(title, scene)| {
        let (mut desk, view) = Desk::seen("main.rs", FILE);
        format!("# {title}\n{}\n", scene(&mut desk, &view))
    });
    played.collect()
}

/// An outside change.
fn changed<'a>(desk: &'a mut Desk, old: &str, new: &str) -> &'a mut Desk {
    desk.save(desk.text().replace(old, new));
    desk
}

/// Another file, which ann has read.
fn holding(desk: &mut Desk, content: impl AsRef<[u8]>) -> &mut Desk {
    desk.save(content);
    desk.read("ann");
    desk
}

#[test]
fn stale() {
    let played = play(&[
        ("a quote", |desk, _| changed(desk, "10", "1000").edit("ann", swap("limit = 10", "x"))),
        ("a miss", |desk, _| changed(desk, "10", "9").edit("ann", swap("run(limit, 2)", "x"))),
        ("an id", |desk, view| changed(desk, "10", "9").edit("ann", put(view.id(2), "x"))),
        ("a number", |desk, _| changed(desk, "10", "9").edit("ann", put(2, "x"))),
        ("a number that also moved", |desk, _| {
            changed(changed(desk, "10", "9"), "fn", "// a\nfn").edit("ann", put(2, "x"))
        }),
        ("a range", |desk, view| {
            changed(desk, "    run(limit);\n", "").edit("ann", put_range(view.id(1), view.id(4), "x"))
        }),
        ("a witness", |desk, _| {
            let witness = desk.read_as("ann", Span::line(0), Labels::Witnesses, false).id(1);
            changed(desk, "10", "9").edit("ann", put(witness, "x"))
        }),
        ("a write", |desk, _| changed(desk, "10", "9").write("ann", "x")),
        ("an anonymous write", |desk, _| {
            desk.read("anonymous");
            desk.edit("anonymous", swap("10", "9"));
            desk.write("anonymous", "x")
        }),
    ]);
    insta::assert_snapshot!(played);
}

#[test]
fn unread_or_not_found() {
    let played = play(&[
        ("a miss in an unread file", |desk, _| desk.edit("bob", swap("let limit = 5;", "x"))),
        ("an unread number", |desk, _| desk.edit("bob", put(3, "x"))),
        ("an unread write", |desk, _| desk.write("bob", "x")),
        ("a write over a clipped line", |desk, _| holding(desk, "x".repeat(2001)).write("ann", "x")),
        ("an expired id", |desk, view| {
            changed(desk, "10", "9").lose_history();
            desk.edit("ann", put(view.id(4), "x"))
        }),
        ("a miss", |desk, _| desk.edit("ann", swap("let limit = 5;", "x"))),
        ("a no-break space", |desk, _| holding(desk, "5\u{a0}kg\n").edit("ann", swap("5 kg", "x"))),
        ("a curly apostrophe", |desk, _| holding(desk, "it's\n").edit("ann", swap("it’s", "x"))),
        ("a tab", |desk, _| holding(desk, "a\tb\na\tb\n").edit("ann", swap("a b", "x"))),
        ("a scope", |desk, _| desk.patch("ann", "@@ fn other\n-}\n")),
        ("a hunk out of place", |desk, _| desk.patch("ann", "@@\n-fn main() {\n*** End of File\n")),
    ]);
    insta::assert_snapshot!(played);
}

#[test]
fn ambiguous_or_unknown() {
    let played = play(&[
        ("a quote", |desk, _| desk.edit("ann", swap("limit", "x"))),
        ("a hunk", |desk, _| holding(desk, "a\na\n").patch("ann", "@@\n-a\n")),
        ("a number", |desk, _| {
            desk.edit("ann", after(0, "// a"));
            desk.edit("ann", put(3, "x"))
        }),
        ("a range from two versions", |desk, _| {
            holding(desk, numbered(9));
            changed(desk, "line 1\n", "").read_as("ann", Span::line(5), Labels::Ids, true);
            desk.edit("ann", put_range(4, 6, "x"))
        }),
        ("another agent's id", |desk, view| changed(desk, "fn", "// a\nfn").edit("bob", put(view.id(3), "x"))),
        ("an invented id", |desk, _| desk.edit("ann", put("99:00", "x"))),
    ]);
    insta::assert_snapshot!(played);
}

#[test]
fn invalid() {
    let played = play(&[
        ("an empty quote", |desk, _| desk.edit("ann", swap("", "x"))),
        ("no address", |desk, _| desk.edit("ann", put("line\ntwo", "x"))),
        ("past the end", |desk, _| desk.edit("ann", put(9, "x"))),
        ("reversed", |desk, view| desk.edit("ann", put_range(view.id(3), view.id(2), "x"))),
        ("overlapping", |desk, _| desk.batch("ann", [put_range(1, 3, "x"), after(2, "y")])),
        ("a clipped line", |desk, _| holding(desk, "x".repeat(2001)).edit("ann", put(1, "x"))),
        ("pasted ids", |desk, view| desk.batch("ann", [put(1, "x"), put(4, &format!("{}|}}", view.id(4)))])),
        ("a quote with ids", |desk, view| desk.edit("ann", swap(&format!("{}|}}", view.id(4)), "x"))),
        ("a pasted reply", |desk, _| desk.write("ann", "a\n[more] lines 9-20 did not fit; read on with start=9\n")),
        ("uneven elision", |desk, _| desk.edit("ann", swap("fn main() {\n// ...\n}", "a\n// ...\nb\n// ...\nc"))),
        ("a NUL", |desk, _| desk.edit("ann", put(1, "\0"))),
        ("too much", |desk, _| desk.edit("ann", swap_all(" ", &"x".repeat(200_000)))),
        ("a legacy encoding", |desk, _| holding(desk, b"se\xf1or\n").batch("ann", [after(0, "a"), put(1, "→")])),
        ("damaged UTF-8", |desk, _| holding(desk, b"\xc3\xa9\xff\n").edit("ann", put(1, "x"))),
    ]);
    insta::assert_snapshot!(played);
}

#[test]
fn receipts_and_undo() {
    let played = play(&[
        ("an edit", |desk, _| desk.edit("ann", swap("10", "20"))),
        ("a removal", |desk, _| desk.edit("ann", put_range(2, 3, ""))),
        ("a repeated line", |desk, _| desk.edit("ann", put(3, "    stop();\n}"))),
        ("whitespace", |desk, _| desk.edit("ann", swap("limit=10", "limit = 20"))),
        ("formatting", |desk, _| changed(desk, "(limit)", "( limit )").edit("ann", swap("run(limit)", "run()"))),
        ("nothing to undo", |desk, _| desk.undo("ann")),
        ("nothing to redo", |desk, _| desk.redo("ann")),
        ("a conflict", |desk, _| {
            desk.edit("ann", swap("10", "20"));
            changed(desk, "20", "30").undo("ann")
        }),
        ("too long ago", |desk, _| {
            desk.edit("ann", swap("10", "20"));
            desk.lose_history();
            desk.undo("ann")
        }),
    ]);
    insta::assert_snapshot!(played);
}
