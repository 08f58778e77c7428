//! What a harness in another language uses: the reports on the command line, and replies as JSON.

use std::path::Path;

use serde_json::{Value, json};

use crate::rig::{BINARY, Rig, run};

#[track_caller]
fn answer(rig: &Rig, agent: &str, words: &[&str]) -> Value {
    rig.cli(&[words, &["--json", "--agent", agent]].concat()).exits(0).json()
}

#[test]
fn json_carries_the_text_for_the_model() {
    let rig = Rig::new();
    rig.save("f", "one\ntwo\n");
    let text = rig.cli(&["read", "f", "--agent", "ann"]).exits(0).stdout;
    let reply = answer(&rig, "bob", &["read", "f"]);
    assert_eq!((&reply["ok"], &reply["text"]), (&json!(true), &json!(text.trim_end())));
    let refused = rig.cli(&["read", "absent", "--json"]).exits(1).json();
    assert!(refused["text"].as_str().unwrap().contains(refused["refusal"]["message"].as_str().unwrap()));
}

#[test]
fn reads_and_writes_by_other_tools_are_reported() {
    let rig = Rig::new();
    rig.save("f", "one\ntwo\n");
    let state = || answer(&rig, "ann", &["check", "f"])["state"].clone();
    assert_eq!(state(), "unread");
    assert_eq!(answer(&rig, "ann", &["observe", "f", "--text", "other\n"]), json!({"ok": true, "counted": false}));
    run(&mut rig.command(&["observe", "f", "--agent", "ann", "--call", "c1"]), "one\ntwo\n").exits(0);
    assert_eq!(state(), "fresh");
    answer(&rig, "ann", &["forget", "--call", "c1"]);
    assert_eq!(state(), "unread");

    assert_eq!(answer(&rig, "ann", &["observe", "f", "--text-file", "f", "--start", "1"])["counted"], true);
    answer(&rig, "bob", &["read", "f"]);
    assert_eq!(state(), "fresh");
    rig.save("f", "one\ntwo\nthree\n");
    assert_eq!(answer(&rig, "ann", &["wrote", "f", "--text", "three"])["credited"], true);
    rig.cli(&["check", "f", "--agent", "bob"]).exits(0).says("stale");
    rig.cli(&["changes", "--agent", "bob"]).says("by ann");
    rig.cli(&["check", "../outside"]).exits(1).says("outside the workspace");
}

#[test]
fn a_change_by_another_tool_is_vetted_in_each_form() {
    let rig = Rig::new();
    rig.save("d/f", "one\ntwo\n");
    rig.save("d/change", "*** Begin Patch\n*** Update File: f\n@@\n-deux\n+zwei\n*** End Patch");
    let vet = |words: &[&str]| {
        run(rig.command(&[&["vet", "--agent", "ann"], words].concat()).current_dir(rig.root.join("d")), "")
    };
    for change in [
        &["f", "--old-string", "deux", "--new-string", "zwei"][..],
        &["f", "--content", "one\nzwei\n"],
        &["--patch-file", "change"],
    ] {
        rig.save("d/f", "one\ntwo\n");
        answer(&rig, "ann", &["read", "d/f", "--force"]);
        rig.save("d/f", "one\ndeux\n");
        vet(change).exits(1).says("|deux");
        assert_eq!(vet(change).exits(0).stdout, "");
    }
    assert_eq!(rig.text("d/f"), "one\ndeux\n");
    vet(&["f", "--old-string", "one"]).exits(2);
    vet(&["f", "--content", "x", "--new-string", "y"]).exits(2);
}

#[test]
fn the_python_example_runs() {
    let rig = Rig::new();
    let example = Path::new(env!("CARGO_MANIFEST_DIR")).join("../examples/harness.py");
    let path = format!("{}:{}", Path::new(BINARY).parent().unwrap().display(), std::env::var("PATH").unwrap());
    let ran = run(rig.program("python3").arg(example).env("PATH", path), "").exits(0);
    ran.says("[stale_read] app.toml").says("[changed] app.toml by ann").says("copy is unread").says("copy is fresh");
    assert_eq!(rig.text("app.toml"), "limit = 20\nretries = 5\n");
}

#[test]
fn a_context_is_forked_and_restored() {
    let rig = Rig::new();
    rig.save("f", "one\n");
    rig.save("g", "two\n");
    let text = answer(&rig, "ann", &["read", "f"])["text"].clone();
    rig.cli(&["fork", "ann"]).exits(2).says("--agent");
    answer(&rig, "ann/scout", &["fork", "ann"]);
    assert_eq!(answer(&rig, "ann/scout", &["check", "f"])["state"], "fresh");

    let restore = |transcript: Value| run(&mut rig.command(&["restore", "--agent", "bob"]), &transcript.to_string());
    restore(json!([{"call": "c1", "text": text}, {"path": "g", "text": "two\n"}, {"path": "g", "text": "gone\n"}]))
        .exits(0)
        .says(": 2");
    restore(json!([{"txt": ""}])).exits(2).says("txt");
    for path in ["f", "g"] {
        assert_eq!(answer(&rig, "bob", &["check", path])["state"], "fresh");
    }
}

#[test]
fn the_help_shows_what_applies_and_a_pointless_agent_is_refused() {
    let rig = Rig::new();
    rig.cli(&["--help"]).exits(0).says("Lead a team of agents:").says("Connect a harness:");
    rig.cli(&["help", "edit"]).exits(0).says("--agent").says("Examples:\n  readledger edit");
    let help = rig.cli(&["stop", "--help"]).exits(0).says("--json").stdout;
    assert!(!help.contains("--agent") && !help.contains("--deny"), "{help}");
    for words in [["--agent", "ann", "doctor"], ["stop", "--agent", "ann"]] {
        rig.cli(&words).exits(2).says("takes no --agent");
    }
    run(rig.command(&["completions", "bash", "--read-only"]).env("READLEDGER_AGENT", "ann"), "").exits(0);
}
