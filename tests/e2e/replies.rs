//! What replies cost: each thing is told once, in order of weight, and a refusal says all that is wrong.

use readledger_client::notice::Notice;
use readledger_client::{Claim, Code, Edit, Forget, Read};

use crate::rig::{Rig, id, numbered};
use crate::scene::*;

#[test]
fn a_checkout_of_300_files_is_told_in_one_reply_with_the_loss_first() {
    let rig = Rig::new();
    let ann = rig.agent("ann");
    let paths: Vec<String> =
        (0..300).map(|n| format!("packages/checkout/src/components/forms/Field{n:03}.txt")).collect();
    for path in &paths {
        rig.save(path, numbered(40));
        read(&ann, path);
    }
    replace(&ann, &paths[150], "line 7\n", "mine\n");
    read(&ann, &paths[20]);
    for path in &paths {
        rig.save(path, numbered(40).replace("0\n", "0 and more\n"));
    }
    let reply = ann.changes().unwrap();
    let text = reply.to_string();
    fits(&text);
    assert!(text.starts_with(&format!("[overwritten] {}", paths[150])), "{text}");
    assert!(paths.iter().all(|path| text.contains(path)), "{text}");
    let changed = reply.notices.iter().filter_map(|notice| match notice {
        Notice::Changed(changed) => Some(changed.excerpt.path.to_string()),
        _ => None,
    });
    let changed: Vec<String> = changed.collect();
    assert_eq!((changed.len(), &changed[1]), (300, &paths[20]));
    assert_eq!(done(ann.changes()), "No changes.");
    // A name is no licence to edit.
    refused(ann.edit(Edit::new().replace(&paths[0], "line 10\n", "x\n")), Code::STALE_READ);
}

#[test]
fn replies_keep_to_the_limit_that_a_caller_sets() {
    let rig = Rig::new();
    let ann = rig.agent("ann").with_max_reply_bytes(Some(9000));
    let paths: Vec<String> = (0..150).map(|n| format!("{}{n}", "long-name-".repeat(9))).collect();
    for path in &paths {
        rig.save(path, "a\n");
        read(&ann, path);
    }
    paths.iter().for_each(|path| rig.save(path, "b\n"));
    rig.save("big", numbered(5000));
    let mut replies = vec![read(&ann, "big")];
    while replies.last().is_some_and(|reply| reply != "No changes.") {
        replies.push(done(ann.changes()));
        assert!(replies.len() < 6);
    }
    assert!(replies.iter().all(|reply| reply.len() <= 9000));
    assert!(paths.iter().all(|path| replies.iter().any(|reply| reply.contains(path))));
}

#[test]
fn a_claim_is_told_once_for_each_context_and_each_claim() {
    let rig = Rig::new();
    rig.save("src/f", "x\n");
    let (ann, bob) = (rig.agent("ann"), rig.agent("bob"));
    let claim = |note| done(ann.claim(Claim::new(["src"]).note(note)));
    let is_told = || read(&bob.with_call("c"), "src/f").contains("[claimed] src by ann");
    claim("renaming");
    assert_eq!([is_told(), is_told()], [true, false]);
    claim("renaming");
    assert!(!is_told());
    claim("testing");
    assert!(is_told());
    for forget in [Forget::calls(["c"]), Forget::all()] {
        bob.forget(forget).unwrap();
        assert_eq!([is_told(), is_told()], [true, false]);
    }
    done(ann.claim(Claim::new(["src"]).release(true)));
    claim("testing");
    assert!(is_told());
}

#[test]
fn the_first_id_with_letters_is_explained() {
    let rig = Rig::new();
    rig.save("f", "x\n");
    let ann = rig.agent("ann");
    assert!(!read(&ann, "f").contains("[ids]"));
    let insert = || done(ann.edit(Edit::new().insert_after("f", 0, "x")));
    let first = insert();
    has(&first, &format!("[ids] letters, as in {}", id(&first, 1)));
    assert!(!insert().contains("[ids]"));
}

#[test]
fn a_refused_batch_names_its_failing_items_in_every_file() {
    let rig = Rig::new();
    let ann = rig.agent("ann");
    for path in ["a", "b"] {
        rig.save(path, numbered(20));
        read(&ann, path);
        rig.save(path, numbered(20).replace("line 5\n", &format!("five of {path}\n")));
    }
    let batch = Edit::new().replace("b", "line 5\n", "").replace("a", "line 9\n", "").replace("a", "line 5\n", "");
    let batch = batch.replace("missing", "x", "y").replace("../out", "x", "y");
    let text = refused(ann.edit(batch), Code::STALE_READ);
    for part in ["] edit 1, b: ", "edit 3, a: ", "[file_not_found] edit 4", "[path_denied] edit 5", "of a", "of b"] {
        has(&text, part);
    }
    assert!(!text.contains("edit 2"), "{text}");
    assert_eq!(rig.text("a"), numbered(20).replace("line 5\n", "five of a\n"));
}

#[test]
fn every_malformed_item_and_every_bad_path_of_a_patch_is_named() {
    let rig = Rig::new();
    rig.save("f", "x\n");
    let edits = r#"[{"end": 1, "new_string": "a"}, {"after": 0, "new_string": "b"}, {"new_string": "c"}]"#;
    rig.cli(&["edit", "f", "--edits", edits]).exits(1).says("edit 1: end is given").says("edit 3: ");
    let sections = "*** Add File: ../out\n+x\n*** Add File: good\n+x\n*** Update File: absent\n@@\n-a\n+b";
    let text = refused(rig.agent("ann").patch(patch(sections)), Code::FILE_NOT_FOUND);
    has(&text, "absent: there is no such file");
    has(&text, "[path_denied] ../out");
    assert!(!rig.root.join("good").exists());
}

#[test]
fn a_write_that_needs_approval_gets_past_a_refused_dry_run() {
    let rig = Rig::new();
    rig.save("f", numbered(9));
    let ann = rig.agent("ann");
    let write = |dry_run| ann.write(readledger_client::Write::new("f", "new\n").dry_run(dry_run));
    has(refused(write(true), Code::FILE_NOT_READ), "|line 9");
    has(done(write(true)), "Would edit f");
    assert_eq!(rig.text("f"), numbered(9));
    done(write(false));
    assert_eq!(rig.text("f"), "new\n");
}

#[test]
fn a_brief_receipt_is_short_and_its_ids_work() {
    let rig = Rig::new();
    rig.save("f", "top\nend\n");
    let long: String = (0..100).map(|n| format!("{n:03} {}\n", "word ".repeat(22))).collect();
    let words = ["edit", "f", "--agent", "ann", "--brief", "--old-string", "top\n", "--new-string", &long];
    let receipt = rig.cli(&words).exits(0).stdout;
    assert!(receipt.len() < 500, "{receipt}");
    let ann = rig.agent("ann");
    done(ann.edit(Edit::new().replace_lines("f", id(&receipt, 1), id(&receipt, 100), "short")));
    assert_eq!(rig.text("f"), "short\nend\n");
    has(done(ann.read(Read::new("f").force(true))), "|short");
}

#[test]
fn text_cannot_reorder_the_terminal() {
    let rig = Rig::new();
    rig.save("a\u{202e}b", "if admin \u{202e}{\u{2066}\n");
    for words in [&["read", "a\u{202e}b"][..], &["read", "a\u{202e}b", "--json"], &["read", "."], &["status"]] {
        let ran = rig.cli(words).exits(0);
        assert!(ran.stdout.contains("202e") && !ran.stdout.contains(['\u{202e}', '\u{2066}']), "{}", ran.stdout);
    }
}

#[test]
fn changes_that_are_too_many_to_show_are_named() {
    let step = |n| format!("def step_{n}():\n    return {n}\n\n\n");
    for (path, named) in [("m.py", "(in step_10, step_12, "), ("m.txt", "(line 42, line 50, ")] {
        let rig = Rig::new();
        let (ann, bob) = (rig.agent("ann"), rig.agent("bob"));
        rig.save(path, (0..60).map(step).collect::<String>());
        done(ann.read(Read::new(path).end(8)));
        replace(&ann, path, "return 1\n", "return mine\n");
        let many = |word: &str, from| {
            let numbers = (from..50).step_by(2);
            numbers.fold(Edit::new(), |edit, n| edit.replace(path, format!("return {n}\n"), format!("{word} {n}\n")))
        };
        done(bob.edit(many("yield", 10)));
        let told = done(ann.changes());
        has(&told, &format!("[more] not shown: 20 changes {named}"));
        has(&told, " and 8 more); none of your lines changed");

        done(bob.edit(many("raise", 11).replace(path, "mine", "his")));
        has(done(ann.changes()), "; some of your lines changed");
    }
}

#[test]
fn a_refused_batch_is_finished_by_its_failed_items() {
    let rig = Rig::new();
    let ann = rig.agent("ann");
    rig.save("f", "a\nb\nc\nd\ne\n");
    rig.save("g", "g\n");
    read(&ann, "f");
    rig.save("f", "a\nb\ntheirs\nd\ne\n");
    let first = Edit::new().insert_after("f", 0, "top\n");
    let batch = first.clone().replace("f", "c\n", "C\n").replace("g", "g", "G");
    has(refused(ann.edit(batch), Code::STALE_READ), "retry=true");

    // A kept item is checked again, and one that is sent again lands once.
    rig.save("g", "h\n");
    let second = first.replace("f", "theirs", "both").retry(true);
    has(refused(ann.edit(second), Code::FILE_NOT_READ), "edit 3, g");
    assert_eq!(rig.text("f"), "a\nb\ntheirs\nd\ne\n");
    let third = Edit::new().replace("g", "h", "H").retry(true);
    done(ann.edit(third.clone().dry_run(true)));
    done(ann.edit(third.clone()));
    assert_eq!([rig.text("f"), rig.text("g")], ["top\na\nb\nboth\nd\ne\n", "H\n"]);
    has(refused(ann.edit(third.clone()), Code::INVALID_REQUEST), "no refused batch");

    refused(ann.edit(Edit::new().insert_after("f", 0, "again\n").replace("g", "x", "y")), Code::STRING_NOT_FOUND);
    replace(&ann, "f", "top", "again\ntop");
    refused(ann.edit(third), Code::INVALID_REQUEST);
}

#[test]
fn a_comment_of_code_in_markdown_is_text() {
    let rig = Rig::new();
    let ann = rig.agent("ann");
    rig.save("d.md", "```go\nA\nB\nC\n```\n\none\ntwo\n");
    read(&ann, "d.md");
    refused(ann.edit(Edit::new().replace("d.md", "A\n// ...\nC\n", "D\n")), Code::STRING_NOT_FOUND);
    replace(&ann, "d.md", "A\nB\nC\n", "// ... existing fields\n");
    refused(
        ann.edit(Edit::new().replace("d.md", "one\ntwo", "<!-- ... rest unchanged ... -->")),
        Code::INVALID_REQUEST,
    );
}

#[test]
fn status_fits_a_screen_and_needs_no_running_daemon() {
    let rig = Rig::new();
    rig.save("f", numbered(200));
    for n in 1..=100 {
        let agent = rig.agent(&format!("a{n}"));
        replace(&agent, "f", &format!("line {n}\n"), &format!("done {n}\n"));
        agent.leave().unwrap();
    }
    read(&rig.agent("ann"), "f");
    let shown = rig.cli(&["status"]).exits(0).says("ann  at work").says("and 94 more that left uncommitted work");
    assert!(shown.stdout.lines().count() <= 24 && shown.stdout.lines().all(|line| line.len() <= 120), "{shown:?}");
    rig.stop_daemon();
    rig.cli(&["status", "--agent", "a7"]).exits(0).says("uncommitted  +1 -1 in 1 file");
}

#[test]
fn work_shows_a_move_as_a_move_and_counts_as_git_does() {
    let rig = Rig::new();
    rig.save("old", numbered(50));
    rig.save("f", "a\nb\nc\n");
    rig.shell(&format!("{GIT_INIT} && git add -A && git commit -qm first"));
    let ann = rig.agent("ann");
    read(&ann, "old");
    done(ann.patch(patch("*** Update File: old\n*** Move to: new\n@@\n-line 7\n+seven")));
    // A line that is taken out and put back is no change.
    replace(&ann, "f", "b\n", "");
    replace(&ann, "f", "a\n", "a\nb\nB\n");
    let shown = done(ann.work(readledger_client::work::Work::own().diff(true)));
    has(&shown, "Your work, 2 files (+2 -1):\nf +1 -0\n");
    has(&shown, "new +1 -1, moved from old\n");
    assert!(!shown.contains("line 30"), "{shown}");

    read(&ann, "f");
    has(done(ann.edit(Edit::new().replace_lines("f", 1, 3, "A\nb\nB\n"))), "(+1 -1)");
}
