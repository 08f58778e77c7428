use std::fmt::{self, Display, Formatter};

use insta::assert_snapshot;
use readledger_proto::notice::*;
use readledger_proto::refusal::{Code, Refusal};
use readledger_proto::reply::*;

use crate::parse::{self, Block};
use crate::{Outcome, size};

struct Reply<T> {
    notices: Vec<Notice>,
    outcome: Result<T, Refusal>,
}

impl<T: Outcome> Display for Reply<T> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        crate::reply(f, &self.notices, self.outcome.as_ref())
    }
}

fn line(number: u32, text: &str) -> Line {
    Line::new(number, Some(format!("{number}:c7")), text.into(), None)
}

fn excerpt(path: &str, lines: &[(u32, &str)]) -> Excerpt {
    Excerpt::new(path.into(), lines.iter().map(|&(number, text)| line(number, text)).collect(), Vec::new())
}

fn with_cuts(mut excerpt: Excerpt, cuts: &[(u32, u32)]) -> Excerpt {
    excerpt.cuts = cuts.iter().map(|&(after, count)| Cut::new(after, count)).collect();
    excerpt
}

fn done<T>(outcome: T) -> Reply<T> {
    Reply { notices: Vec::new(), outcome: Ok(outcome) }
}

fn page(excerpt: Excerpt, total: u32, rest: Option<LineRange>) -> Reply<Reading> {
    done(Reading::Page(Page::new(excerpt, total, rest, None)))
}

fn stub(path: &str, range: LineRange, call: Option<&str>, calls_ago: u32, renumbered: bool) -> String {
    done(Reading::Unchanged(Unchanged::new(path.into(), range, call.map(Into::into), calls_ago, renumbered)))
        .to_string()
}

fn refusal(message: &str, excerpts: Vec<Excerpt>) -> Refusal {
    Refusal::new(Code::STALE_READ, message.into(), None, excerpts)
}

fn agent(name: &str) -> Author {
    Author::Agent(name.into())
}

fn receipt(dry_run: bool) -> Reply<Receipt> {
    let file = |effect, mut excerpt: Excerpt, removed: Vec<Line>, remarks| {
        excerpt.lines.iter_mut().filter(|_| dry_run).for_each(|line| line.id = None);
        let counts = (excerpt.lines.len() as u32, removed.len() as u32);
        FileReceipt::new(effect, excerpt, removed, counts.0, counts.1, remarks)
    };
    let remark = vec!["old_string matched with other whitespace.".into()];
    let files = vec![
        file(Effect::Edited, excerpt("a.rs", &[(2, "new();")]), vec![line(2, "old();")], remark),
        file(Effect::Created, excerpt("b.rs", &[(1, "hi")]), vec![], vec![]),
        file(Effect::Moved("c.rs".into()), excerpt("d.rs", &[(4, "moved")]), vec![], vec![]),
        file(Effect::Deleted, excerpt("e.rs", &[]), vec![line(1, "gone")], vec![]),
        file(Effect::Unaltered, excerpt("f.rs", &[]), vec![], vec![]),
    ];
    done(Receipt::new(files, dry_run))
}

#[test]
fn pages() {
    let blocks = excerpt("src/a.rs", &[(1, "fn main() {"), (2, ""), (9, "}")]);
    assert_snapshot!(page(blocks, 500, Some(LineRange::new(10, 500))), @"
    src/a.rs (500 lines)
    1:c7|fn main() {
    2:c7|
    ...
    9:c7|}
    [more] lines 10-500 did not fit; read on with start=10
    ");
    assert_snapshot!(page(excerpt("a", &[(1, "x")]), 500, Some(LineRange::new(2, 300))), @"
    a (500 lines)
    1:c7|x
    [more] lines 2-300 did not fit; read on with start=2 end=300
    ");
    assert_snapshot!(
        done(Reading::Page(Page::new(excerpt("a", &[]), 0, None, Some("UTF-16LE".into())))),
        @"a (0 lines, UTF-16LE)"
    );
}

#[test]
fn witnesses_bare_numbers_and_clips() {
    let lines = vec![
        Line::new(1, Some("h9f7fe0".into()), "a".into(), None),
        Line::new(2, None, "b".into(), None),
        Line::new(3, Some("3:c7".into()), "c".into(), Some(Clip::new(0, 700))),
        Line::new(4, Some("4:c7b".into()), "d".into(), Some(Clip::new(5, 9))),
    ];
    assert_snapshot!(page(Excerpt::new("f".into(), lines, vec![]), 4, None), @"
    f (4 lines)
    1	h9f7fe0	a
    2	b
    3:c7|c [clipped: 700 more characters]
    4:c7b|[clipped: 5 more characters] d [clipped: 9 more characters]
    ");
}

#[test]
fn hunks_and_cuts() {
    let hunks = with_cuts(excerpt("f", &[(4, "a"), (5, "b"), (20, "c")]), &[(0, 2), (4, 3), (12, 1), (19, 1), (20, 4)]);
    assert_snapshot!(done(Reading::Hunks(Hunks::new(hunks, LineRange::new(1, 40), 90))), @"
    f (90 lines; changes only, the rest of lines 1-40 is as last shown)
    (2 lines removed) at the top
    ...
    4:c7|a
    (3 lines removed)
    5:c7|b
    ...
    (1 line removed) after line 12
    ...
    (1 line removed)
    20:c7|c
    (4 lines removed)
    ");
}

#[test]
fn stubs() {
    assert_snapshot!(
        stub("src/a.rs", LineRange::new(1, 120), None, 1, false),
        @"[unchanged] src/a.rs lines 1-120: as shown 1 call ago. Repeat this read for the text."
    );
    assert_snapshot!(
        stub("src/a.rs", LineRange::new(7, 7), Some("toolu_01"), 3, true),
        @"[unchanged] src/a.rs line 7: as shown 3 calls ago (toolu_01), but renumbered. Repeat this read for the text."
    );
    assert_snapshot!(
        stub("empty", LineRange::new(1, 0), None, 2, false),
        @"[unchanged] empty: as shown 2 calls ago. Repeat this read for the text."
    );
    assert_snapshot!(
        stub(&"folder/".repeat(30), LineRange::new(1, 120), Some(&"id".repeat(40)), 3, true),
        @"[unchanged] …/folder/folder/folder/folder/ lines 1-120: as shown 3 calls ago (…dididididididididididididid), but renumbered. Repeat this read for the text."
    );
}

#[test]
fn a_stub_is_always_short() {
    for filler in ["a", "é", "🦀", "\n"] {
        for (path, call) in (0..120).flat_map(|path| [0, 1, 9, 33, 200].map(|call| (path, call))) {
            for most in [1, u32::MAX] {
                let range = LineRange::new(most - 1, most);
                let text = stub(&filler.repeat(path), range, Some(&filler.repeat(call)), most, true);
                assert!(text.len() < 160 && !text.contains('\n'), "{text}");
            }
        }
    }
}

#[test]
fn listings() {
    let entries = ["src/", ".gitignore", "2024.md", "[changed] x", "1:c7|x", "(3 lines removed)", "...", " [a", "a\nb"];
    let listing = Listing::new(".".into(), entries.map(Into::into).into(), 900, Some(10));
    assert_snapshot!(done(Reading::Listing(listing)), @r"
    ./ (900 entries)
    src/
    .gitignore
    2024.md
    ./[changed] x
    ./1:c7|x
    ./(3 lines removed)
    ./...
    ./ [a
    a\nb
    [more] entries remain; read on with start=10
    ");
}

#[test]
fn hits() {
    let files = vec![excerpt("src/a.rs", &[(3, "x"), (8, "x")]), excerpt("[id]/page.tsx", &[(1, "x")])];
    assert_snapshot!(done(Hits::new(files, 3, Some(3))), @"
    src/a.rs:
    3:c7|x
    ...
    8:c7|x
    ./[id]/page.tsx:
    1:c7|x
    [more] matches remain; search on with offset=3
    ");
    assert_snapshot!(done(Hits::new(vec![], 0, None)), @"No matches.");
}

#[test]
fn receipts() {
    assert_snapshot!(receipt(false), @"
    Edited a.rs (+1 -1)
    Note: old_string matched with other whitespace.
    2:c7|new();
    Created b.rs (+1 -0)
    1:c7|hi
    Moved c.rs to d.rs (+1 -0)
    4:c7|moved
    Deleted e.rs (+0 -1)
    Kept f.rs (it already holds this text)
    ");
    assert_snapshot!(receipt(true), @"
    Dry run: nothing was written.
    Would edit a.rs (+1 -1)
    Note: old_string matched with other whitespace.
    -2	old();
    2	new();
    Would create b.rs (+1 -0)
    1	hi
    Would move c.rs to d.rs (+1 -0)
    4	moved
    Would delete e.rs (+0 -1)
    -1	gone
    Kept f.rs (it already holds this text)
    ");
}

#[test]
fn claims() {
    assert_snapshot!(done(Claims::new(vec!["a".into(), "src".into()], Some(1800))), @"Claimed a, src for 30 minutes.");
    assert_snapshot!(done(Claims::new(vec!["a".into()], None)), @"Released a.");
    assert_snapshot!(done(Claims::new(vec![], None)), @"No claims to release.");
}

#[test]
fn notices() {
    let authors = vec![agent("bob"), agent("cy"), Author::Outside];
    let notices = vec![
        Notice::Branch(Branch::new("main".into(), "fix".into())),
        Notice::Changed(Changed::new(excerpt("a", &[(2, "x")]), vec![agent("bob")], false, false, None)),
        Notice::Changed(Changed::new(excerpt("b", &[]), vec![Author::Outside], true, false, None)),
        Notice::Changed(Changed::new(excerpt("c", &[(1, "y")]), authors, false, true, Some(LineRange::new(40, 90)))),
        Notice::Deleted(Deleted::new("d".into(), Author::Outside)),
        Notice::Moved(Moved::new("e".into(), "f".into(), agent("bob"))),
        Notice::Claimed(Claimed::new("src".into(), "bob".into(), "renaming things".into(), 60)),
        Notice::Claimed(Claimed::new("docs".into(), "cy".into(), String::new(), 60)),
        Notice::More(More::new(12)),
    ];
    assert_snapshot!(Reply { notices, outcome: Ok(()) }, @"
    [overwritten] c: your edit is no longer there; undo with redo can reapply it
    [branch] switched from main to fix
    [changed] a by bob
    2:c7|x
    [changed] b by an outside process (formatting only)
    [changed] c by bob, cy and an outside process
    1:c7|y
    [more] further changes in lines 40-90 are not shown
    [deleted] d by an outside process
    [moved] e to f by bob
    [claimed] src by bob: renaming things
    [claimed] docs by cy
    [more] 12 other files changed; the changes tool lists them
    ");
    assert_snapshot!(done(()), @"No changes.");
}

#[test]
fn each_place_says_who_changed_it_and_a_removal_what_went() {
    let place = |start, end, author: &Author| Place::new(LineRange::new(start, end), vec![author.clone()]);
    let (bob, outside) = (agent("bob"), Author::Outside);
    let mut lines = with_cuts(excerpt("a", &[(1, "x"), (2, "y"), (3, "z")]), &[(3, 4)]);
    lines.removed = vec![Removed::new(3, crate::gist(["  fn f() {\n", "g();\n", "}\n", "\n"].into_iter()).unwrap())];
    let mut mixed = Changed::new(lines, vec![bob.clone(), outside.clone()], false, false, None);
    mixed.places = vec![place(2, 2, &bob), place(4, 3, &outside), place(70, 75, &bob)];
    let bare = |path| Changed::new(excerpt(path, &[]), vec![bob.clone()], false, false, None);
    let (mut unread, mut binary) = (bare("b"), bare("c"));
    unread.places = vec![place(200, 201, &bob), place(300, 299, &bob)];
    binary.no_lines = Some(NoLines::NotText);
    assert_snapshot!(Reply { notices: [mixed, unread, binary, bare("d")].map(Notice::Changed).into(), outcome: Ok(()) }, @"
    [changed] a by bob and an outside process
    1:c7|x
    (line 2 by bob)
    2:c7|y
    3:c7|z
    (4 lines removed) by an outside process: fn f() { … }
    (other changes: lines 70-75 by bob)
    [changed] b by bob
    (changes: lines 200-201, a removal before line 300)
    [changed] c by bob (it can no longer be read as text)
    [changed] d by bob, lines not shown
    ");
}

#[test]
fn a_crowd_is_listed_by_name_within_its_tally() {
    let changed = |path| Notice::Changed(Changed::new(excerpt(path, &[]), vec![Author::Outside], false, false, None));
    let deleted = |path: &str| Notice::Deleted(Deleted::new(path.into(), agent("bob")));
    let notices: Vec<Notice> =
        ["a", "b", "c", "d", "e"].into_iter().flat_map(|path| [changed(path), deleted(path)]).collect();
    for count in 0..=notices.len() {
        let mut meter = size::NoticeMeter::default();
        assert!(
            notices[..count].iter().map(|notice| meter.add(notice)).sum::<usize>() >= size::notices(&notices[..count])
        );
    }
    assert_snapshot!(Reply { notices, outcome: Ok(()) }, @"
    [changed] 5 files by an outside process, lines not shown: a, b, c, d, e
    [deleted] 5 files by bob: a, b, c, d, e
    ");
}

#[test]
fn refusals() {
    let (a, b) = (excerpt("a", &[(1, "x")]), excerpt("b", &[(2, "y")]));
    assert_snapshot!(done(refusal("Line 1 of a.rs changed.", vec![excerpt("a.rs", &[(1, "x")])])), @"
    [stale_read] Line 1 of a.rs changed.
    1:c7|x
    ");
    assert_snapshot!(done(refusal("That place changed.", vec![a.clone(), excerpt("a", &[(9, "z")])])), @"
    [stale_read] That place changed.
    a:
    1:c7|x
    ...
    9:c7|z
    ");
    let notices = vec![Notice::Deleted(Deleted::new("d".into(), agent("bob")))];
    assert_snapshot!(Reply::<()> { notices, outcome: Err(refusal("Both a and b changed.", vec![a, b])) }, @"
    [deleted] d by bob
    [stale_read] Both a and b changed.
    a:
    1:c7|x
    b:
    2:c7|y
    ");
}

#[test]
fn nothing_foreign_starts_a_line() {
    let breaks = ['\n', '\r', '\u{b}', '\u{c}', '\u{1c}', '\u{1d}', '\u{1e}', '\u{85}', '\u{2028}', '\u{2029}'];
    for cut in breaks {
        let evil = &format!("[evil]{cut}[evil]");
        let lines = || excerpt(evil, &[(1, evil)]);
        let notices = vec![
            Notice::Branch(Branch::new(evil.into(), evil.into())),
            Notice::Changed(Changed::new(lines(), vec![agent(evil)], false, true, None)),
            Notice::Deleted(Deleted::new(evil.into(), agent(evil))),
            Notice::Moved(Moved::new(evil.into(), evil.into(), agent(evil))),
            Notice::Claimed(Claimed::new(evil.into(), evil.into(), evil.into(), 1)),
        ];
        let file = FileReceipt::new(Effect::Moved(evil.into()), lines(), vec![line(1, evil)], 1, 1, vec![evil.into()]);
        for text in [
            Reply::<()> { notices, outcome: Err(refusal(evil, vec![lines()])) }.to_string(),
            page(lines(), 1, None).to_string(),
            stub(evil, LineRange::new(1, 1), Some(evil), 1, false),
            done(Reading::Listing(Listing::new(evil.into(), vec![evil.into()], 1, None))).to_string(),
            done(Hits::new(vec![lines()], 1, None)).to_string(),
            done(Receipt::new(vec![file], true)).to_string(),
            done(Claims::new(vec![evil.into()], Some(1))).to_string(),
        ] {
            assert!(!text.split(breaks).any(|line| line.starts_with("[evil]")), "{text}");
        }
    }
}

#[test]
fn other_characters_stay_as_they_are() {
    let text = "\t\x1b[0m \u{a0} ’ \\n";
    assert!(page(excerpt("f", &[(1, text)]), 1, None).to_string().ends_with(text));
}

#[test]
fn our_text_parses_back() {
    let shown = |path, start, text: &str| Block { path, start, text: text.into() };
    let mut read = page(excerpt("[a] (b)", &[(1, "x|y"), (2, ""), (3, "long"), (4, "z"), (9, "}")]), 20, None);
    if let Ok(Reading::Page(page)) = &mut read.outcome {
        page.excerpt.lines[1].id = None;
        page.excerpt.lines[2].clipped = Some(Clip::new(0, 5));
        page.excerpt.lines[3].id = Some("h9f7fe0".into());
    }
    let changed = with_cuts(excerpt("n", &[(5, "p"), (6, "q")]), &[(5, 1)]);
    read.notices.push(Notice::Changed(Changed::new(changed, vec![agent("bob")], false, true, None)));
    assert_eq!(
        parse::blocks(&read.to_string()),
        [
            shown("n", 5, "p\nq\n"),
            shown("./[a] (b)", 1, "x|y\n\n"),
            shown("./[a] (b)", 4, "z\n"),
            shown("./[a] (b)", 9, "}\n")
        ]
    );

    let written = [shown("a.rs", 2, "new();\n"), shown("b.rs", 1, "hi\n"), shown("d.rs", 4, "moved\n")];
    assert_eq!(parse::blocks(&receipt(false).to_string()), written);
    assert_eq!(parse::blocks(&receipt(true).to_string()), []);
    assert_eq!(parse::blocks("[changed] n by bob\n[stale_read] m changed.\n1:c7|x"), [], "these lines are not n's");
}

#[test]
fn what_stands_in_for_text_is_known_again() {
    let mut clipped = excerpt("f", &[(1, "x")]);
    clipped.lines[0].clipped = Some(Clip::new(0, 5));
    let cut_short =
        Changed::new(excerpt("f", &[(1, "x")]), vec![agent("bob")], false, false, Some(LineRange::new(2, 9)));
    for text in [
        stub("f", LineRange::new(1, 9), None, 1, false),
        page(clipped, 1, None).to_string(),
        page(excerpt("f", &[(1, "x")]), 9, Some(LineRange::new(2, 9))).to_string(),
        done(Hits::new(vec![excerpt("f", &[(1, "x")])], 1, Some(1))).to_string(),
        Reply { notices: vec![Notice::Changed(cut_short)], outcome: Ok(()) }.to_string(),
        Reply { notices: vec![Notice::More(More::new(2))], outcome: Ok(()) }.to_string(),
    ] {
        let known: Vec<&str> = text.lines().filter(|line| parse::is_from_reply(line)).collect();
        assert_eq!(known, [text.lines().last().unwrap()]);
    }
    assert!(!parse::is_from_reply("[more] = true"));
}

#[test]
fn the_parts_of_a_page_add_up_to_its_size() {
    let lines = with_cuts(excerpt("f", &[(1, "a\u{c}é"), (2, ""), (9, "}")]), &[(1, 12)]);
    let texts: usize =
        lines.lines.iter().map(|line| size::prefix(size::Prefix::Id(0), 9) + size::text(&line.text)).sum();
    let parts = size::above_hits(&"f".into()) + texts + size::gap() + size::cut(12);
    assert_eq!(done(Hits::new(vec![lines], 3, None)).to_string().len() + 1, parts);
    assert_eq!(size::text("\u{202e}\x1b\t"), r"\u{202e}\u{1b}".len() + 1);
}

#[test]
fn advice_can_be_typed_into_a_shell_as_it_stands() {
    let lacking = [("a.py".into(), Author::Agent("-bob".into())), ("my notes.txt".into(), Author::Outside)];
    let refusal = crate::problem::rests_on("ann", &lacking, false);
    assert!(refusal.message.ends_with("add --with=-bob --include 'my notes.txt'."), "{}", refusal.message);
    assert!(crate::command::on_offer("-ann", &["a.py".into()], 0).contains("`readledger adopt --agent=-ann`"));
}
