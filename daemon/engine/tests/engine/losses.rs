//! What counts as a loss, and what brings one back.

use readledger_engine::{Author, HeadMove, Order, Time};

use crate::desk::{Desk, Dice, REAPPLY, swap};

const BODY: &str = "def f(x):\n    a()\n    z()\n";

fn committed(name: &str, text: &str) -> Desk {
    let mut desk = Desk::new(name, text);
    desk.set_head(Some(text));
    desk
}

fn edit(desk: &mut Desk, agent: &'static str, old: &str, new: &str) {
    desk.read(agent);
    desk.edit(agent, swap(old, new)).done();
}

fn person(desk: &mut Desk, old: &str, new: &str) {
    desk.save(desk.text().replace(old, new));
}

#[test]
fn an_exact_edit_owns_its_lines_whatever_lost_ones_they_equal() {
    for is_reverted in [true, false] {
        let mut desk = committed("m.py", BODY);
        edit(&mut desk, "ann", "    a()\n", "    with bad:\n        a()\n");
        if is_reverted {
            _ = desk.rework(Order::Revert(vec!["ann".into()]))
        } else {
            desk.save(BODY)
        }
        edit(&mut desk, "bob", "    a()\n", "    with lock:\n        a()\n");
        assert_eq!(desk.blame(), "- bob bob -");
        assert_eq!(desk.commit_work(&["bob"]), desk.text());
    }
}

#[test]
fn what_a_person_takes_out_is_neither_committed_nor_reapplied() {
    let mut desk = committed("m.py", BODY);
    edit(&mut desk, "ann", "    a()\n", "    a()\n    token = 'secret'\n    audit()\n");
    person(&mut desk, "    token = 'secret'\n", "");
    let corrected = desk.text();
    assert_eq!(desk.export(&["ann"]), Ok(corrected.clone()));
    desk.save(BODY);
    desk.rework(REAPPLY);
    assert_eq!(desk.text(), corrected);
}

#[test]
fn a_loss_from_before_the_last_commit_needs_its_file_named() {
    let mut desk = committed("m.py", BODY);
    edit(&mut desk, "ann", "a()", "ann()");
    desk.save(BODY);
    edit(&mut desk, "bob", "z()", "bob()");
    desk.commit_work(&["bob"]);
    desk.rework(REAPPLY);
    assert!(!desk.text().contains("ann"));
    desk.rework(Order::Reapply { is_named: true, along_with: Vec::new() });
    assert_eq!(desk.blame(), "- ann -");
}

#[test]
fn a_stale_save_goes_back_to_the_version_that_it_was_made_from() {
    let mut desk = committed("m.py", BODY);
    edit(&mut desk, "ann", "a()", "first()");
    let buffer = desk.text();
    edit(&mut desk, "ann", "first()", "second()");
    edit(&mut desk, "bob", "    z()\n", "    z()\n    if x:\n        return None\n");
    // The person's own lines have some of the same words as bob's.
    desk.save(format!("def g(x):\n    if x:\n        return None\n\n\n{buffer}"));
    assert_eq!(desk.blame(), "outside outside outside outside outside - ann -");
    desk.rework(REAPPLY);
    assert_eq!(desk.blame(), "outside outside outside outside outside - ann - bob bob");
    assert!(desk.text().contains("second()"));
}

#[test]
fn a_function_that_is_cut_in_one_save_and_pasted_in_the_next_has_moved() {
    let (f, g) = ("def f():\n    one()\n    two()\n\n", "def g():\n    three()\n    four()\n\n");
    let mut desk = committed("m.py", &format!("{f}{g}"));
    edit(&mut desk, "ann", "    one()\n", "    one()\n    mine()\n");
    let edited = desk.text().replace(g, "");
    desk.save(g);
    desk.save(format!("{g}{edited}"));
    desk.history.settle_losses();
    desk.changes("ann").lacks("[overwritten]");
    assert_eq!(desk.export(&["ann"]), Ok(format!("{edited}{g}")));
}

#[test]
fn a_loss_that_its_agent_has_written_anew_is_not_doubled() {
    let mut desk = committed("m.py", BODY);
    edit(&mut desk, "ann", "    a()\n", "    a()\n    check(x)\n    log(x)\n    old(x)\n");
    desk.save(BODY);
    edit(&mut desk, "ann", "    a()\n", "    a()\n    check(x)\n    log(x)\n    new(x)\n");
    let anew = desk.text();
    assert_eq!(desk.rework(REAPPLY), []);
    assert_eq!((desk.text(), desk.history.work().unwrap().losses().len()), (anew, 0));
}

#[test]
fn a_reset_gives_back_the_authors_and_a_hard_one_is_a_loss() {
    for is_file_first in [true, false] {
        let mut desk = committed("m.py", BODY);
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
    let mut desk = committed("f", "a\nb\nc\nd\n");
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
fn losses_take_room_by_what_was_lost() {
    let base: String = (0..2000).map(|n| format!("line {n}.\n")).collect();
    let mut desk = committed("f", &base);
    let mut weight_after = |losses: std::ops::Range<usize>| {
        for n in losses {
            desk.edit("ann", swap(&format!("line {n}."), "mine")).done();
            desk.save(&base);
        }
        desk.history.work().unwrap().weight()
    };
    let (one, many) = (weight_after(0..1), weight_after(1..41));
    assert!((40 * 100..40 * 1000).contains(&(many - one)), "{one} bytes became {many}");
}

#[test]
fn a_person_s_move_comes_back_with_the_work_that_was_wiped() {
    let (f, g) = ("def f():\n    one()\n    two()\n\n", "def g():\n    three()\n    four()\n\n");
    for is_touched in [false, true] {
        let mut desk = committed("m.py", &format!("x = 1\n{f}{g}"));
        edit(&mut desk, "ann", "one()", "mine()");
        desk.save(format!("x = 1\n{g}{f}").replace("one()", "mine()"));
        let moved = desk.text();
        desk.save(format!("x = 1\n{f}{g}"));
        if is_touched {
            edit(&mut desk, "bob", "x = 1", "x = 2");
        }
        desk.rework(REAPPLY);
        assert_eq!(desk.text().replace("x = 2", "x = 1"), moved);
    }
}

#[test]
fn a_deletion_that_a_stash_takes_and_gives_back_keeps_its_author() {
    let mut desk = committed("f", "a\nb\n");
    edit(&mut desk, "ann", "a", "A");
    desk.read("bob");
    desk.delete("bob").done();
    desk.save("a\nb\n");
    desk.remove();
    assert_eq!(desk.export(&["ann"]), Ok("A\nb\n".into()));
    assert_eq!(desk.export(&["bob"]), Err(vec![Author::Agent("ann".into())]));
}

#[test]
fn lines_that_another_agent_has_moved_away_stay_work_through_a_stash_and_a_commit() {
    let mut desk = committed("f", "a\nb\nc\nd\n");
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
    let mut desk = committed("f", "a\nlocal\nb\n");
    edit(&mut desk, "ann", "local\n", "");
    desk.move_head(Some("a\nb\nupstream\n"), &HeadMove::Underway);
    desk.move_head(Some("a\nlocal\nb\nupstream\n"), &HeadMove::Other);
    desk.save("a\nb\nupstream\n");
    assert_eq!(desk.export(&["ann"]), Ok(desk.text()));
}

#[test]
fn a_stale_save_that_has_one_agents_line_and_not_the_next_ones_is_a_loss() {
    let mut desk = Desk::new("m.py", "import a\nx = 1\n");
    desk.set_head(Some("import a\nx = 1\n"));
    for (agent, old, new) in [("ann", "import a", "import a, b"), ("bob", "import a, b", "import a, b, c")] {
        desk.read(agent);
        desk.edit(agent, swap(old, new)).done();
    }
    desk.save("import a, b\nx = 1\n");
    desk.rework(Order::Reapply { is_named: false, along_with: Vec::new() });
    assert_eq!((desk.text().as_str(), desk.blame().as_str()), ("import a, b, c\nx = 1\n", "bob -"));
}

#[test]
fn a_forced_switch_that_writes_the_file_before_head_moves_is_a_loss() {
    let mut desk = committed("m.py", "x = 1\ny = 1\n");
    edit(&mut desk, "ann", "x = 1", "x = ann");
    desk.save("x = other\ny = 1\n");
    edit(&mut desk, "bob", "y = 1", "y = bob");
    desk.move_head(Some("x = other\ny = 1\n"), &HeadMove::Other);
    assert_eq!(desk.export(&["bob"]).unwrap(), "x = other\ny = bob\n");
    desk.save("x = 1\ny = bob\n");
    desk.rework(REAPPLY);
    assert_eq!(desk.blame(), "ann bob");
}

#[test]
fn a_person_who_takes_back_their_own_line_has_seen_what_agents_have_moved_since() {
    let mut desk = committed("m.py", "a = 1\nb = 2\nc = 3\n");
    edit(&mut desk, "ann", "c = 3\n", "c = 3\nann = 4\n");
    desk.save("a = 1\nb = 2\nmine = 0\nc = 3\nann = 4\n");
    edit(&mut desk, "bob", "ann = 4\n", "");
    edit(&mut desk, "bob", "a = 1\n", "ann = 4\na = 1\n");
    desk.save("ann = 4\na = 1\nb = 2\nc = 3\n");
    assert_eq!(desk.blame(), "bob - - -");
    assert_eq!(desk.export(&["ann"]).unwrap(), "a = 1\nb = 2\nc = 3\nann = 4\n");
}

#[test]
fn an_agent_that_writes_over_a_new_file_unseen_does_not_rest_on_its_maker() {
    let mut desk = Desk::new("notes.txt", "");
    desk.remove();
    desk.set_head(None);
    desk.write("ann", "notes from ann\n").done();
    desk.force_write("bob", "notes from bob\n").done();
    desk.changes("ann").has("[overwritten]");
    assert_eq!(desk.export(&["bob"]), Ok(desk.text()));
}

fn boilerplate(name: &str) -> String {
    format!(
        "\n\ndef {name}(value):\n    if value is None:\n        return None\n\n    note('{name}')\n    return value\n"
    )
}

#[test]
fn a_person_s_function_that_is_like_a_reverted_one_stays_the_person_s() {
    let mut desk = committed("m.py", BODY);
    edit(&mut desk, "ann", "    z()\n", &format!("    z()\n{}", boilerplate("anns")));
    desk.rework(Order::Revert(vec!["ann".into()]));
    edit(&mut desk, "ann", "a()", "again()");
    let own = desk.text();
    desk.save(own.clone() + &boilerplate("persons"));
    assert_eq!(desk.export(&["ann"]), Ok(own));
}

#[test]
fn a_paste_is_not_taken_for_a_lost_move_to_the_same_place() {
    let (f, g) = ("def f():\n    one()\n    two()\n\n", "def g():\n    three()\n    four()\n\n");
    let mut desk = committed("m.py", &format!("a = 1\n\n{f}{g}z = 1\n"));
    desk.read("ann");
    desk.write("ann", &format!("a = 1\n\n{f}z = 1\n")).done();
    desk.write("ann", &format!("a = 1\n\n{g}{f}z = 1\n")).done();
    desk.rework(Order::Revert(vec!["ann".into()]));
    edit(&mut desk, "ann", "z = 1", "z = 2");
    desk.save(format!("a = 1\n\n{f}z = 2\n"));
    desk.save(format!("a = 1\n\n{g}{f}z = 2\n"));
    assert_eq!(desk.export(&["ann"]), Ok(format!("a = 1\n\n{f}{g}z = 2\n")));
}

#[test]
fn a_commit_of_one_of_several_like_functions_and_more_takes_that_one() {
    for taken in ["ann", "bob", "cy"] {
        let end = "\n\ndef last():\n    pass\n";
        let mut desk = committed("m.py", &format!("{BODY}{end}"));
        for agent in ["ann", "bob", "cy"] {
            edit(&mut desk, agent, "    z()\n", &format!("    z()\n{}", boilerplate(agent)));
        }
        let commit = format!("import more\n{BODY}{}{end}", boilerplate(taken));
        desk.move_head(Some(&commit), &HeadMove::Commit(None));
        assert_eq!(desk.export(&[taken]), Ok(commit));
    }
}

#[test]
fn a_like_function_where_an_agent_moved_one_away_is_no_step_back() {
    let (moved, first, second) = (boilerplate("moved"), boilerplate("first"), boilerplate("second"));
    let file = |middle: &[&str]| format!("{BODY}{}\n\ndef last():\n    pass\n", middle.concat());
    let mut desk = committed("m.py", &file(&[&moved]));
    desk.save(file(&[&first, &moved]));
    desk.read("ann");
    desk.write("ann", &file(&[&first])).done();
    desk.write("ann", &file(&[&moved, &first])).done();
    desk.save(file(&[&moved, &first, &second]));
    desk.changes("ann").lacks("[overwritten]");
    assert_eq!(desk.export(&["ann"]), Ok(file(&[&moved])));
}

#[test]
fn a_block_that_an_agent_removed_is_back_only_with_its_heading() {
    let file = |block: &str| format!("fn f() {{\n    a();\n{block}    z();\n}}\n");
    for (heading, is_back) in [("while other", false), ("if old && more", true)] {
        let mut desk = committed("m.rs", &file("    if old {\n        stop();\n    }\n"));
        desk.read("ann");
        desk.write("ann", &file("")).done();
        edit(&mut desk, "ann", "fn f", "fn g");
        person(&mut desk, "    z();\n", &format!("    {heading} {{\n        stop();\n    }}\n    z();\n"));
        let reply = desk.changes("ann");
        _ = if is_back { reply.has("[overwritten]") } else { reply.lacks("[overwritten]") };
    }
}

/// As after a kill, when the edits are read from the journal and only git knows of the commit between them.
#[test]
fn a_commit_that_is_learnt_of_after_later_edits_takes_the_work_as_it_was() {
    let statements = (0..6).map(|n| format!("    let value_{n} = compute(\"item {n} rev 0\");\n"));
    let text = format!("fn f() {{\n{}}}\n", String::from_iter(statements));
    for (seed, mut dice) in Dice::each(60) {
        let mut desk = committed("m.rs", &text);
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
fn reapply_never_brings_back_the_removal_that_was_a_part_of_a_save() {
    for mut steps in 0..6usize.pow(4) {
        let (mut desk, mut log) = (committed("m.py", BODY), Vec::new());
        edit(&mut desk, "ann", "a()", "ann()");
        let edited = desk.text();
        for _ in 0..4 {
            log.push(steps % 6);
            match steps % 6 {
                0 => desk.remove(),
                1 => desk.save(""),
                2 => desk.save(BODY),
                3 => desk.save(&edited),
                4 => desk.move_head(Some(&edited), &HeadMove::Commit(None)),
                _ => desk.move_head(Some(BODY), &HeadMove::Other),
            }
            steps /= 6;
        }
        let head = desk.history.work().map_or(BODY.to_owned(), |work| work.base().body().to_owned());
        desk.save(head);
        if desk.history.work().is_some() {
            desk.rework(Order::Reapply { is_named: false, along_with: vec![Time(0)] });
        }
        assert_ne!(desk.text(), "", "{log:?}");
    }
}

#[test]
fn a_line_that_a_person_puts_in_place_of_the_newest_one_is_a_correction() {
    let mut desk = committed("m.py", BODY);
    edit(&mut desk, "ann", "    a()\n", "    a()\n    drop_all_tables()\n");
    person(&mut desk, "drop_all_tables()", "pass");
    let corrected = desk.text();
    desk.changes("ann").has("[overwritten]");
    desk.rework(REAPPLY);
    assert_eq!((desk.text(), desk.export(&["ann"])), (corrected.clone(), Ok(corrected)));
}

#[test]
fn a_revert_takes_back_lost_work_too_and_leaves_the_others() {
    let mut desk = committed("m.py", BODY);
    edit(&mut desk, "ann", "    a()\n", "    a()\n    ann()\n");
    edit(&mut desk, "bob", "    ann()\n", "    ann()\n    bob()\n");
    desk.changes("bob");
    desk.save(BODY);
    desk.rework(Order::Revert(vec!["ann".into()]));
    desk.changes("bob").has("[overwritten]");
    desk.restart();
    assert_eq!(desk.rework(REAPPLY), []);
    assert_eq!(desk.blame(), "- - bob -");
    desk.changes("ann");
    desk.redo("ann").done();
    assert_eq!(desk.export(&["ann"]), Ok(BODY.replace("a()\n", "a()\n    ann()\n")));
}

#[test]
fn a_revert_leaves_the_lost_work_that_another_s_rests_on() {
    let mut desk = committed("m.py", BODY);
    edit(&mut desk, "ann", "a()", "ann(1)");
    edit(&mut desk, "bob", "ann(1)", "ann(2)");
    let stood = desk.text();
    desk.save(BODY);
    desk.rework(Order::Revert(vec!["ann".into()]));
    desk.rework(REAPPLY);
    assert_eq!(desk.text(), stood);
}

#[test]
fn changes_that_cancel_out_stay_work_through_a_pull_by_git() {
    for is_file_first in [true, false] {
        let (mut desk, pulled) = (committed("f", "a\nb\nc\n"), "a\nb\nc\nupstream\n");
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
fn an_adopted_write_that_replaced_the_agent_s_whole_file_has_lost_nothing() {
    let mut desk = Desk::new("checksum", "");
    desk.remove();
    desk.set_head(None);
    desk.write("ann", "abc\n").done();
    desk.save("def\n");
    assert_eq!(desk.history.overwritten_agents(), ["ann".into()]);
    desk.history.adopt(&"ann".into(), |_| true);
    desk.history.settle_losses();
    assert_eq!((desk.history.overwritten_agents(), desk.export(&["ann"])), (vec![], Ok("def\n".into())));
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
fn reapply_brings_back_no_removal_however_late_the_rest_of_the_save_was_seen() {
    for file in ["ann()\n", ""] {
        let mut desk = committed("m.py", BODY);
        desk.read("ann");
        desk.write("ann", file).done();
        desk.commit_work(&["ann"]);
        desk.remove();
        desk.history.observe(crate::desk::text(file), Time(60_000));
        desk.rework(Order::Reapply { is_named: false, along_with: vec![Time(60_000)] });
        assert_eq!(desk.bytes(), Some(file.into()));
    }
}

#[test]
fn lines_that_a_reset_has_uncommitted_are_no_part_of_the_next_command() {
    let mut desk = committed("m.py", BODY);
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
        let mut desk = committed("m.py", BODY);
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
        let mut desk = committed("m.py", BODY);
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
fn a_person_s_block_is_no_return_of_a_reverted_line_that_it_holds() {
    let mut desk = committed("m.rs", "fn f() {\n    a();\n    z();\n}\n");
    edit(&mut desk, "ann", "    a();\n", "    a();\n    flush();\n");
    desk.rework(Order::Revert(vec!["ann".into()]));
    person(&mut desk, "    a();\n", "    a();\n    if mine {\n        flush();\n    }\n");
    assert!(desk.history.work().unwrap().shares().iter().all(|share| share.by == Author::Outside));
}

#[test]
fn what_a_person_took_out_of_a_commit_stays_out_after_a_reset() {
    let mut desk = committed("m.py", BODY);
    edit(&mut desk, "ann", "    a()\n", "    a()\n    token = 'secret'\n    audit()\n");
    desk.commit_work(&["ann"]);
    person(&mut desk, "    token = 'secret'\n", "");
    edit(&mut desk, "bob", "def f", "import bob\ndef f");
    desk.move_head(Some(BODY), &HeadMove::Reset);
    assert_eq!(desk.export(&["ann"]), Ok(BODY.replace("a()", "a()\n    audit()")));
}

#[test]
fn a_command_s_write_is_credited_after_another_s_commit_and_reset() {
    let mut desk = committed("m.py", BODY);
    edit(&mut desk, "bob", "z()", "bob()");
    person(&mut desk, "def f", "import ann\ndef f");
    let rev = desk.history.rev();
    person(&mut desk, "(x)", "( x )");
    desk.commit_work(&["bob"]);
    desk.move_head(Some(BODY), &HeadMove::Reset);
    desk.history.credit(rev..=rev, &"ann".into(), "sed");
    assert_eq!(desk.export(&["ann"]), Ok(format!("import ann\n{BODY}")));
}

#[test]
fn a_restyled_line_stays_its_agent_s_when_the_line_that_it_replaced_is_written_again() {
    let mut desk = committed("m.py", BODY);
    edit(&mut desk, "ann", "a()", "first()");
    edit(&mut desk, "ann", "first()", "note( 1 )");
    person(&mut desk, "( 1 )", "(1)");
    edit(&mut desk, "ann", "    note(1)\n", "    a()\n    note(1)\n");
    assert_eq!(desk.export(&["ann"]), Ok(desk.text()));
}

#[test]
fn a_line_in_place_of_a_restyled_one_still_replaces_it_after_a_move() {
    let mut desk = committed("m.py", "from a import ( b )\nimport c\nimport d\nimport e\n");
    desk.history.begin_work();
    person(&mut desk, "( b )", "(b)");
    edit(&mut desk, "ann", "from a import (b)", "import zebra");
    desk.save("import c\nimport d\nimport e\nimport zebra\n");
    assert_eq!(desk.export(&["ann"]), Ok(desk.text()));
}

#[test]
fn a_person_s_line_is_no_return_of_the_same_line_that_was_reverted() {
    for has_moved_on in [false, true] {
        let mut desk = committed("m.py", BODY);
        edit(&mut desk, "ann", "    a()\n", "    a()\n    flush()\n");
        desk.rework(Order::Revert(vec!["ann".into()]));
        if has_moved_on {
            edit(&mut desk, "ann", "def f", "import os\ndef f");
        }
        let anns = desk.text();
        person(&mut desk, "    a()\n", "    a()\n    flush()\n");
        assert_eq!(desk.export(&["ann"]), Ok(anns));
        desk.redo("ann");
        assert_eq!(desk.text().matches("flush()").count(), 1);
    }
}

#[test]
fn cutting_the_block_that_another_was_moved_past_does_not_undo_the_move() {
    let [first, long, short, last] = [
        "class First:\n    one = 1\n\n\n",
        "class Long:\n    two = 2\n\n    def show(self):\n        return self.two\n\n\n",
        "class Short:\n    three = 3\n\n\n",
        "class Last:\n    four = 4\n",
    ];
    let mut desk = committed("m.py", &[first, long, short, last].concat());
    edit(&mut desk, "ann", short, "");
    edit(&mut desk, "ann", "class Long", &format!("{short}class Long"));
    let moved = desk.text();
    desk.save([first, short, last].concat());
    desk.save([long, first, short, last].concat());
    assert_eq!(desk.export(&["ann"]), Ok(moved));
}
