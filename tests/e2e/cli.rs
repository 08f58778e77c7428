//! The command line, as a person or a script uses it.

use std::fs::{self, File};
use std::process::Stdio;

use serde_json::json;

use crate::rig::{Process, Rig, id, numbered, run};

#[test]
fn ids_carry_from_one_invocation_to_the_next() {
    let rig = Rig::new();
    rig.save("f", "a\nb\nc\nd\n");
    let view = rig.cli(&["read", "f"]).exits(0).stdout;
    assert_eq!(rig.cli(&["read", "f"]).exits(0).stdout, view, "an unnamed agent gets no short answer");

    rig.cli(&["edit", "f", "--after", "0", "--new-string", "--top"]).exits(0);
    rig.cli(&["edit", "f", "--start", &id(&view, 2), "--end", &id(&view, 3), "--new-string", ""]).exits(0);
    rig.cli(&["edit", "f", "--start", &id(&view, 4), "--new-string", "D"]).exits(0).says("Edited f (+1 -1)");
    assert_eq!(rig.text("f"), "--top\na\nD\n");
}

#[test]
fn a_named_agent_gets_short_answers_until_it_forgets() {
    let rig = Rig::new();
    rig.save("f", "one\n");
    rig.save("g", "two\n");
    let ann = |words: &[&str]| run(rig.command(words).env("READLEDGER_AGENT", "ann"), "").exits(0);
    ann(&["read", "f", "--call", "c1"]);
    ann(&["read", "g", "--call", "c2"]);
    ann(&["forget", "--call", "c1", "--call", "other"]);
    ann(&["read", "f"]).says("|one");
    ann(&["read", "g"]).says("[unchanged] g line 1").says("(c2)");
    ann(&["read", "f", "--dedup", "off"]).says("|one");
    ann(&["forget", "g"]);
    ann(&["read", "g"]).says("|two");
    ann(&["read", "f"]).says("[unchanged]");
    ann(&["forget"]);
    ann(&["read", "g"]).says("|two");
}

#[test]
fn paths_are_relative_to_the_current_folder_inside_the_root() {
    let rig = Rig::new();
    fs::create_dir(rig.root.join(".git")).unwrap();
    rig.save("f", "outer\n");
    rig.save("sub/f", "inner\n");
    let inside = |words: &[&str]| run(rig.command(words).current_dir(rig.root.join("sub")), "").exits(0);
    inside(&["read", "f"]).says("sub/f (1 line)").says("|inner");
    inside(&["read", "../f"]).says("|outer");
    inside(&["edit", "--edits", r#"[{"path": "f", "old_string": "inner", "new_string": "in"}]"#]);
    assert_eq!(rig.text("sub/f"), "in\n");
    run(rig.command(&["--root", "ws", "read", "f"]).current_dir(&rig.top), "").exits(0).says("|outer");
}

#[test]
fn text_comes_from_arguments_files_and_standard_input() {
    let rig = Rig::new();
    run(&mut rig.command(&["write", "d/f"]), "x = 1\nx = 1\n").exits(0).says("Created d/f");
    rig.save("../old", "x = 1");
    let edit = ["edit", "d/f", "--old-file", "../old", "--new-file", "-", "--replace-all"];
    run(&mut rig.command(&edit), "x = -2").exits(0);
    assert_eq!(rig.text("d/f"), "x = -2\nx = -2\n");

    run(&mut rig.command(&["patch"]), "*** Begin Patch\n*** Add File: g\n+hi\n*** End Patch\n").exits(0);
    rig.cli(&["read", "g"]).exits(0).says("|hi");
    rig.cli(&["write", "g", "--content", "-1\n"]).exits(0);
    assert_eq!(rig.text("g"), "-1\n");
    rig.cli(&["undo"]).exits(0);
    assert_eq!(rig.text("g"), "hi\n");
    rig.cli(&["undo", "g", "--redo"]).exits(0);
    assert_eq!(rig.text("g"), "-1\n");
}

#[test]
fn a_file_of_text_may_start_with_a_byte_order_mark() {
    let rig = Rig::new();
    rig.save("f", "a\nb\nc\n");
    let piped = |words: &[&str], text: &str| run(&mut rig.command(words), &format!("\u{feff}{text}"));
    piped(&["edit", "f", "--old-string", "a", "--new-file", "-"], "A").exits(0);
    let batch = r#"[{"oldText": "b", "newText": "B", "why": "case"}]"#;
    piped(&["edit", "f", "--edits-file", "-"], batch).exits(0).says("[ignored]");
    piped(&["edit", "f", "--edits-file", "-"], &format!("```json\n{batch}\n```")).exits(2).says("near ````json`");
    piped(&["patch"], "*** Begin Patch\r\n*** Update File: f\r\n-c\r\n+C\r\n*** End Patch\r\n").exits(0);
    assert_eq!(rig.text("f"), "A\nB\nC\n");
}

#[test]
fn a_dry_run_shows_both_sides_and_writes_nothing() {
    let rig = Rig::new();
    rig.save("f", "one\n");
    let edit = rig.cli(&["edit", "f", "--old-string", "one", "--new-string", "two", "--dry-run"]).exits(0);
    assert_eq!(edit.stdout, "Dry run: nothing was written.\nWould edit f (+1 -1)\n-1\tone\n1\ttwo\n");
    assert_eq!(rig.text("f"), "one\n");
}

#[test]
fn mistakes_in_usage_exit_with_2_and_start_no_daemon() {
    let rig = Rig::new();
    for words in [
        "edit f --old-string a",
        "edit f --new-string a",
        "edit f --old-string a --start 1 --new-string b",
        "edit f --after 1 --end 2 --new-string b",
        "edit f --old-file - --new-file -",
        "edit f --old-string a --new-file absent",
        "edit --edits {",
        "read f --start -1",
        "claim",
        "fly",
    ] {
        rig.cli(&words.split(' ').collect::<Vec<_>>()).exits(2);
    }
    rig.cli(&["edit", "f", "--edits", r#"[{"after": 0, "new_string": "a"}, {"after": 0}]"#]).exits(1).says("edit 2:");
    assert_eq!(rig.daemon_pid(), None);
}

#[test]
fn read_only_and_deny_hold_on_either_side_of_the_command() {
    let rig = Rig::new();
    rig.save("a.key", "one\n");
    rig.save("b.txt", "two\n");
    for path in ["a.key", "b.txt"] {
        rig.cli(&["--deny", "*.key", "read", path, "--deny", "*.txt"]).exits(1).says("[path_denied]");
    }
    rig.cli(&["write", "c", "--content", "x", "--read-only"]).exits(1).says("[read_only]");
    assert!(!rig.root.join("c").exists());
}

#[test]
fn json_holds_the_typed_reply() {
    let rig = Rig::new();
    rig.save("f", "}\n");
    let read = rig.cli(&["read", "f", "--json"]).exits(0).json();
    assert_eq!((&read["ok"], &read["result"]["kind"]), (&json!(true), &json!("page")));
    assert_eq!(read["result"]["excerpt"]["lines"], json!([{"number": 1, "id": "1:14", "text": "}", "clipped": null}]));
    let refused = rig.cli(&["read", "g", "--json"]).exits(1).json();
    assert_eq!((&refused["ok"], &refused["refusal"]["code"]), (&json!(false), &json!("file_not_found")));
    assert_eq!(rig.cli(&["stop", "--json"]).exits(0).json(), json!({"ok": true}));
    assert_eq!(rig.cli(&["stop", "--json"]).exits(3).json()["ok"], false);
}

#[test]
fn no_control_character_reaches_the_terminal() {
    let rig = Rig::new();
    let (name, agent) = ("f\x1b[1m", "ann\x1b[2J");
    rig.save(name, "a\x1b[31m\u{9b}\u{2028}\tb\n");
    for words in [
        &["read", name][..],
        &["read", name, "--json", "--force"],
        &["read", "."],
        &["search", "31m"],
        &["edit", name, "--old-string", "b", "--new-string", "\x07"],
        &["claim", name, "--note", "\x1b]0;x\x07"],
        &["status"],
        &["log"],
    ] {
        let ran = run(rig.command(words).env("READLEDGER_AGENT", agent), "").exits(0);
        let unruly = |c: char| c == '\u{2028}' || c.is_control() && !matches!(c, '\n' | '\t');
        assert!(!ran.stdout.contains(unruly) && ran.stdout.contains("\\u"), "{ran:?}");
    }
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "it needs /dev/full")]
fn a_reply_that_was_not_printed_was_not_shown() {
    let rig = Rig::new();
    rig.save("f", "one\n");
    rig.save("g", "two\n");
    let closed = std::io::pipe().unwrap().1;
    let full = File::options().write(true).open("/dev/full").unwrap();
    for (path, stdout, code) in [("f", Stdio::from(closed), 0), ("g", Stdio::from(full), 1)] {
        let read = ["read", path, "--agent", "ann"];
        assert_eq!(rig.command(&read).stdout(stdout).output().unwrap().status.code(), Some(code));
        rig.cli(&read).exits(0).says("1:");
    }
}

#[test]
fn search_pages_through_its_hits() {
    let rig = Rig::new();
    rig.save("a.rs", numbered(30));
    rig.save("b.md", numbered(30));
    let hits = rig.cli(&["search", "line 2[12]", "--regex", "--glob", "*.rs", "--offset", "1"]).exits(0).stdout;
    assert_eq!(hits, format!("a.rs:\n{}|line 22\n", id(&hits, 22)));
    assert_eq!(rig.cli(&["search", "--", "-absent"]).exits(0).stdout, "No matches.\n");
}

#[test]
fn watch_log_and_status_tell_who_changed_what() {
    let rig = Rig::new();
    rig.save("f", "one\n");
    rig.cli(&["read", "f", "--agent", "ann"]).exits(0);
    let objects = Process::spawn(&mut rig.command(&["watch", "--json"]));
    let words = Process::spawn(&mut rig.command(&["watch"]));
    assert_eq!(objects.line(), r#"{"event":"ready"}"#);
    assert!(words.line().starts_with("Watching"));

    rig.cli(&["edit", "f", "--old-string", "one", "--new-string", "two", "--agent", "bob"]).exits(0);
    let event = objects.json();
    assert_eq!([&event["event"], &event["path"], &event["stale"][0]], ["changed", "f", "ann"]);
    let line = words.line();
    assert!(line.contains("  changed  f by bob  stale for ann"), "{line}");

    rig.cli(&["claim", "f", "--note", "mine", "--agent", "bob"]).exits(0).says("Claimed f for");
    rig.cli(&["log", "f"])
        .exits(0)
        .says("f changed by bob\ndiff --git a/f b/f\n--- a/f\n+++ b/f\n@@ -1,1 +1,1 @@\n-one\n+two\n");
    rig.cli(&["status"]).exits(0).says("ann  at work").says("changed since it read  f").says("bob claims f: mine");

    rig.crash_daemon();
    while objects.json() != json!({"event": "resync", "path": "."}) {}
}

#[test]
fn completions_name_the_commands() {
    let rig = Rig::new();
    for shell in ["bash", "zsh", "fish"] {
        rig.cli(&["completions", shell]).exits(0).says("old-string");
    }
}
