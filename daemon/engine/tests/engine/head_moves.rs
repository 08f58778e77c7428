//! What becomes of work when git moves HEAD: commits, resets, switches, rebases and pulls.

use readledger_engine::{Author, HeadMove, Order};

use crate::desk::{Desk, Dice, REAPPLY, swap};
use crate::shorthand::{BODY, edit, person};

#[test]
fn a_reset_gives_back_the_authors_and_a_hard_one_is_a_loss() {
    for is_file_first in [true, false] {
        let mut desk = Desk::committed("m.py", BODY);
        edit(&mut desk, "ann", "a()", "ann()");
        edit(&mut desk, "bob", "z()", "bob()");
        desk.commit_work(&["ann"]);
        desk.commit_work(&["bob"]);
        if is_file_first {
            desk.save(BODY);
        }
        desk.move_head(Some(BODY), &HeadMove::Reset);
        desk.save(BODY);
        desk.rework(REAPPLY);
        assert_eq!(desk.blame(), "- ann bob");
    }
}

#[test]
fn a_pull_keeps_all_that_it_can_and_sets_aside_the_rest() {
    let mut desk = Desk::committed("f", "a\nb\nc\nd\n");
    edit(&mut desk, "ann", "a\n", "a\nann\n");
    edit(&mut desk, "bob", "c", "bob");
    person(&mut desk, "d", "own");
    assert_eq!(desk.pull("a\ntheirs\nB\nc\nd\n"), []);
    assert_eq!((&*desk.text(), &*desk.blame()), ("a\nann\ntheirs\nB\nbob\nown\n", "- ann - - bob outside"));
    assert_eq!(desk.pull("a\ntheirs\nB\nC\nd\n"), [Author::Agent("bob".into())]);
    assert_eq!((&*desk.text(), &*desk.blame()), ("a\nann\ntheirs\nB\nC\nown\n", "- ann - - - outside"));
    desk.changes("bob").has("[overwritten]");
}

#[test]
fn lines_that_another_agent_has_moved_away_stay_work_through_a_stash_and_a_commit() {
    let mut desk = Desk::committed("f", "a\nb\nc\nd\n");
    edit(&mut desk, "ann", "a\n", "a\nmine\n");
    desk.read("bob");
    desk.batch("bob", [swap("mine\n", ""), swap("c\n", "c\nmine\n")]).done();
    desk.save("a\nb\nc\nd\n");
    desk.save("a\nb\nc\nmine\nd\nown\n");
    desk.set_head(Some("a\nb\nc\nd\nown\n"));
    assert_eq!(desk.export(&["ann"]), Ok("a\nmine\nb\nc\nd\nown\n".into()));
    assert_eq!(desk.export(&["bob"]), Err(vec![Author::Agent("ann".into())]));
}

#[test]
fn the_commits_that_a_rebase_passes_through_take_no_work() {
    let mut desk = Desk::committed("f", "a\nlocal\nb\n");
    edit(&mut desk, "ann", "local\n", "");
    desk.move_head(Some("a\nb\nupstream\n"), &HeadMove::Underway);
    desk.move_head(Some("a\nlocal\nb\nupstream\n"), &HeadMove::Other);
    desk.save("a\nb\nupstream\n");
    assert_eq!(desk.export(&["ann"]), Ok(desk.text()));
}

#[test]
fn a_forced_switch_that_writes_the_file_before_head_moves_is_a_loss() {
    let mut desk = Desk::committed("m.py", "x = 1\ny = 1\n");
    edit(&mut desk, "ann", "x = 1", "x = ann");
    desk.save("x = other\ny = 1\n");
    edit(&mut desk, "bob", "y = 1", "y = bob");
    desk.move_head(Some("x = other\ny = 1\n"), &HeadMove::Other);
    assert_eq!(desk.export(&["bob"]).unwrap(), "x = other\ny = bob\n");
    desk.save("x = 1\ny = bob\n");
    desk.rework(REAPPLY);
    assert_eq!(desk.blame(), "ann bob");
}

/// As after a kill, when the edits are read from the journal and only git knows of the commit between them.
#[test]
fn a_commit_that_is_learnt_of_after_later_edits_takes_the_work_as_it_was() {
    let statements = (0..6).map(|n| format!("    let value_{n} = compute(\"item {n} rev 0\");\n"));
    let text = format!("fn f() {{\n{}}}\n", String::from_iter(statements));
    for (seed, mut dice) in Dice::each(60) {
        let mut desk = Desk::committed("m.rs", &text);
        let mut act = |desk: &mut Desk, rev: usize| match (dice.below(8), desk.text()) {
            (6.., text) if text.contains("=\n") => desk.save(text.replace("=\n        ", "= ")),
            (6.., text) => desk.save(text.replace("= ", "=\n        ")),
            (n, _) => {
                edit(desk, ["ann", "bob"][n % 2], &format!("item {n} rev "), &format!("item {n} rev {rev}_"));
            }
        };
        (0..10).for_each(|rev| act(&mut desk, rev));
        let commit = desk.export(&["ann"]).unwrap();
        (10..14).for_each(|rev| act(&mut desk, rev));
        let joined = |text: String| text.replace("=\n        ", "= ");
        let (stood, anns) = (joined(desk.text()), desk.export(&["ann"]).map(joined));
        desk.move_head(Some(&commit), &HeadMove::Commit(None));
        assert_eq!(desk.export(&["ann"]).map(joined), anns, "seed {seed}");
        desk.save(commit);
        assert_eq!(desk.rework(REAPPLY), [], "seed {seed}");
        assert_eq!(joined(desk.text()), stood, "seed {seed}");
    }
}

#[test]
fn changes_that_cancel_out_stay_work_through_a_pull_by_git() {
    for is_file_first in [true, false] {
        let (mut desk, pulled) = (Desk::committed("f", "a\nb\nc\n"), "a\nb\nc\nupstream\n");
        edit(&mut desk, "ann", "a\n", "a\nmine\n");
        edit(&mut desk, "bob", "mine\n", "");
        if is_file_first {
            desk.save(pulled);
        }
        desk.move_head(Some(pulled), &HeadMove::Other);
        desk.save(pulled);
        assert_eq!(desk.export(&["ann"]), Ok("a\nmine\nb\nc\nupstream\n".into()));
    }
}

#[test]
fn an_empty_file_keeps_its_author_through_a_stash_and_a_reset() {
    for before in [None, Some("a\n")] {
        let mut desk = Desk::new("__init__.py", "a\n");
        let put_back = |desk: &mut Desk| if let Some(text) = before { desk.save(text) } else { desk.remove() };
        put_back(&mut desk);
        desk.set_head(before);
        desk.read("ann");
        desk.write("ann", "").done();
        put_back(&mut desk);
        desk.save("");
        desk.commit_work(&["ann"]);
        desk.move_head(before, &HeadMove::Reset);
        let work = desk.history.work().unwrap();
        let authors = Vec::from_iter(work.shares().into_iter().map(|share| share.by));
        assert_eq!((authors, work.losses().len()), (vec![Author::Agent("ann".into())], 0), "{before:?}");
    }
}

#[test]
fn lines_that_a_reset_has_uncommitted_are_no_part_of_the_next_command() {
    let mut desk = Desk::committed("m.py", BODY);
    edit(&mut desk, "bob", "a()", "bob()");
    person(&mut desk, "def f", "import mine\ndef f");
    desk.rework(Order::Revert(vec!["bob".into()]));
    desk.set_head(Some(&desk.text()));
    desk.move_head(Some(BODY), &HeadMove::Reset);
    person(&mut desk, "z()", "ann()");
    desk.credit_last_save("ann");
    assert_eq!(desk.blame(), "outside - - ann");
}

#[test]
fn work_is_known_again_if_head_has_been_at_a_branch_that_holds_it_and_has_left_it_in_the_file() {
    for stays in [true, false] {
        let mut desk = Desk::committed("m.py", BODY);
        edit(&mut desk, "ann", "a()", "ann()");
        desk.move_head(Some(&desk.text()), &HeadMove::Other);
        desk.move_head(Some(BODY), &HeadMove::Other);
        if !stays {
            desk.save(BODY);
        }
        desk.history.settle_losses();
        desk.changes("ann").lacks("[overwritten]");
        assert_eq!(desk.blame(), if stays { "- ann -" } else { "- - -" });
    }
}

#[test]
fn a_stash_is_known_again_after_a_branch_that_holds_it_whichever_of_file_and_head_is_seen_first() {
    for (is_first_going, is_first_returning) in [(true, true), (true, false), (false, true), (false, false)] {
        let mut desk = Desk::committed("m.py", BODY);
        edit(&mut desk, "ann", "    z()\n", "    z()\n    ann()\n");
        let stashed = desk.text();
        desk.save(BODY);
        desk.history.explain_loss(readledger_engine::LossCause::Stashed);
        for (branch, is_file_first) in [(&*stashed, is_first_going), (BODY, is_first_returning)] {
            if is_file_first {
                desk.save(branch);
            }
            desk.move_head(Some(branch), &HeadMove::Other);
            desk.save(branch);
            desk.history.settle_losses();
        }
        desk.save(&stashed);
        assert_eq!(desk.blame(), "- - - ann");
    }
}

#[test]
fn what_a_person_took_out_of_a_commit_stays_out_after_a_reset() {
    let mut desk = Desk::committed("m.py", BODY);
    edit(&mut desk, "ann", "    a()\n", "    a()\n    token = 'secret'\n    audit()\n");
    desk.commit_work(&["ann"]);
    person(&mut desk, "    token = 'secret'\n", "");
    edit(&mut desk, "bob", "def f", "import bob\ndef f");
    desk.move_head(Some(BODY), &HeadMove::Reset);
    assert_eq!(desk.export(&["ann"]), Ok(BODY.replace("a()", "a()\n    audit()")));
}

#[test]
fn a_command_s_write_is_credited_after_another_s_commit_and_reset() {
    let mut desk = Desk::committed("m.py", BODY);
    edit(&mut desk, "bob", "z()", "bob()");
    person(&mut desk, "def f", "import ann\ndef f");
    let rev = desk.history.rev();
    person(&mut desk, "(x)", "( x )");
    desk.commit_work(&["bob"]);
    desk.move_head(Some(BODY), &HeadMove::Reset);
    desk.history.credit(rev..=rev, &"ann".into(), "sed");
    assert_eq!(desk.export(&["ann"]), Ok(format!("import ann\n{BODY}")));
}
