//! Changes that a harness's own editor makes: which are refused beforehand, and which are the agent's afterwards.

use readledger_engine::{Class, Item, Matching, Proposal, Span, patch};

use crate::desk::{Desk, Reply, numbered, swap, swap_all};

fn edit(old: &str, new: &str) -> Proposal {
    let (address, new) = swap(old, new);
    Proposal::Edits(vec![Item { index: 0, address, new }])
}

fn write(content: &str) -> Proposal {
    Proposal::Write(content.to_owned())
}

fn hunks(hunks: &str) -> Proposal {
    let mut sections = patch::parse(&format!("*** Begin Patch\n*** Update File: f\n{hunks}*** End Patch")).unwrap();
    let patch::Action::Update { hunks, .. } = sections.remove(0).action else { unreachable!() };
    Proposal::Patch(hunks)
}

/// Ann has read `before`, and an outside process has made it `after`.
fn changed(name: &str, before: &str, after: &str) -> Desk {
    let (mut desk, _) = Desk::seen(name, before);
    desk.save(after);
    desk
}

fn vet(desk: &mut Desk, proposal: &Proposal) -> Reply {
    desk.vet("ann", proposal, Matching::Exact, &[])
}

#[test]
fn what_would_replace_an_unseen_change_is_refused_once() {
    let (address, new) = swap_all("= 1", "= 2");
    for (before, after, proposal) in [
        ("f = 10\n", "f = 1000\n", edit("f = 10", "f = 20")),
        ("a = 1\nb\n", "a = 1\nb\nc = 1\n", Proposal::Edits(vec![Item { index: 0, address, new }])),
        ("a\nb\n", "a\nnew\nb\n", write("A\nb\n")),
        ("a\ngone\nb\n", "a\nb\n", write("a\ngone\nb\nc\n")),
        ("a\nb\n", "a\nB\n", Proposal::Delete),
    ] {
        let mut desk = changed("f", before, after);
        vet(&mut desk, &proposal).refused(Class::StaleRead);
        vet(&mut desk, &proposal).done();
    }
}

#[test]
fn what_spares_the_unseen_change_passes() {
    for (before, after, proposal) in [
        ("a\nb\nc\n", "a\nb\nC\n", edit("b\n", "B\nmore\n")),
        ("a\nb\nc\n", "a\nc\n", edit("a\n", "a\nnew\n")),
        ("a\nb\nc\n", "a\nb\nC\n", write("A\nb\nC\n")),
        ("let a=1;\n", "let a = 1;\n", write("let a=2;\n")),
        ("x();\n", "x();\nx();\n", edit("x();", "ambiguous();")),
        ("old();\n", "new();\n", edit("old();", "missing();")),
        ("x();\na();\nx();\n", "x();\na();\nz();\n", hunks("@@\n-x();\n+y();\n")),
    ] {
        vet(&mut changed("f.rs", before, after), &proposal).done();
    }
}

#[test]
fn a_change_that_was_told_counts_as_seen_unless_the_quote_cuts_into_it() {
    let mut desk = changed("f", "f = 10\n", "f = 1000\n");
    desk.changes("ann");
    vet(&mut desk, &write("f = 10\n")).done();
    vet(&mut desk, &edit("f = 1000", "f = 20")).done();
    vet(&mut desk, &edit("f = 10", "f = 20")).refused(Class::StaleRead);
}

#[test]
fn a_write_that_ignores_a_notice_of_anothers_work_was_written_before_it() {
    for (theirs, place, content, passes) in [
        ("a\nB\nc\n", Span::line(1), "A\nb\nc\n", false),
        ("a\nB\nc\n", Span::line(1), "A\nB\nc\n", true),
        ("a\nB\nc\n", Span::line(1), "a\nB2\nc\n", true),
        ("a\nb\nnew\nc\n", Span::line(2), "a\nb\nC\n", false),
        ("a\nb\nnew\nc\n", Span::line(2), "a\nb\nnewer\nc\n", true),
        ("a\nc\n", Span::sized(1, 0), "a\nb\nc\nd\n", false),
        ("a\nc\n", Span::sized(1, 0), "a\nx\nc\n", true),
    ] {
        let mut desk = changed("f", "a\nb\nc\n", theirs);
        desk.changes("ann");
        let mut vet = || desk.vet("ann", &write(content), Matching::Exact, &[(place, "bob".into())]);
        if !passes {
            vet().refused(Class::StaleRead);
        }
        vet().done();
    }
}

#[test]
fn an_editor_that_guesses_is_not_left_to_guess_at_changed_lines() {
    let mut desk = changed("f", "a\nretries = 3\nb\n", "a\nretries = 4\nb\n");
    desk.vet("ann", &edit("retries = 3", "retries = 5"), Matching::Loose, &[])
        .refused(Class::StaleRead)
        .has("retries = 4");
    desk.vet("ann", &edit("never there", "x"), Matching::Loose, &[]).done();
}

#[test]
fn a_hunk_whose_place_changed_does_not_go_to_its_unseen_twin() {
    let mut desk = Desk::new("f", format!("stop();\n{}stop();\n", numbered(20)));
    desk.read_lines("ann", 1, 5);
    desk.save(format!("halt();\n{}stop();\n", numbered(20)));
    vet(&mut desk, &hunks("@@\n-stop();\n+go();\n")).refused(Class::StaleRead).has("halt();");
}

#[test]
fn anothers_work_must_have_been_shown() {
    let work = [(Span::line(1), "bob".into())];
    let vet = |desk: &mut Desk, proposal| desk.vet("ann", &proposal, Matching::Exact, &work);
    let mut desk = Desk::new("f", "a\nfrom bob\nc\n");
    vet(&mut desk, edit("c", "C")).done();
    vet(&mut desk, write("a\nc\n")).refused(Class::FileNotRead).has("work by bob").has("from bob");
    vet(&mut desk, write("a\nc\n")).done();
    vet(&mut Desk::seen("f", "a\nfrom bob\nc\n").0, write("a\nc\n")).done();
}

#[test]
fn a_change_is_credited_only_if_the_file_holds_it() {
    let before = "fn a() {\n    one();\n}\n\nfn b() {\n    two();\n}\n";
    let proposal = edit("one();", "uno( 1 );");
    for (found, is_credited) in [
        (before.replace("one();", "uno( 1 );"), true),
        (before.replace("one();", "uno(1);"), true),
        (before.replace("one();", "uno( 1 );").replace("    two();\n", ""), true),
        (before.replace("one();", "uno(2);"), false),
        (before.replace("two();", "dos();"), false),
    ] {
        let (mut desk, _) = Desk::seen("f.rs", before);
        assert_eq!(desk.find("bob", &proposal, &found), is_credited, "{found}");
        let notice = desk.changes("ann");
        if is_credited {
            notice.has("by bob")
        } else {
            notice.lacks("bob")
        };
    }
}

#[test]
fn a_report_of_a_write_must_account_for_what_went() {
    let before = "a\nb\nc\nd\ne\nf\ng\n";
    for (new, after, is_credited) in [
        ("mine", "mine\nb\nc\nd\ne\ng\n", false),
        ("", "a\nc\nd\ne\ng\n", false),
        ("", "a\nc\nd\ne\nf\ng\n", true),
        ("c\ne", "a\nb\nc\ne\nf\ng\n", true),
        ("mine\nb\nd", "mine\nb\nd\ne\nf\ng\n", true),
    ] {
        assert_eq!(Desk::seen("f", before).0.own_tool("bob", new, after), is_credited, "{after}");
    }
}
