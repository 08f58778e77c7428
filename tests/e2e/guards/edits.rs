//! Built-in edits: which are denied, and whose they are afterwards.

use std::fs;

use readledger_client::work::{Scope, Survey};
use readledger_client::{Edit, Read};
use serde_json::{Value, json};

use super::{TEAM, Talk, git, repository, text, two_with_work};
use crate::mcp::has;
use crate::rig::{Rig, numbered};

#[test]
fn a_stale_edit_is_denied_once_with_the_current_lines() {
    let rig = Rig::new();
    rig.save("f", format!("limit = 10\n{}", numbered(20)));
    let ann = Talk::new(&rig, "ann");
    ann.read("f");
    rig.save("f", format!("limit = 1000\n{}", numbered(20)));
    has(has(ann.edit("f", "limit = 10", "limit = 20").unwrap_err(), "|limit = 1000"), "an outside process");
    assert_eq!(ann.edit("f", "limit = 1000", "limit = 20").unwrap(), "");
    assert!(rig.text("f").starts_with("limit = 20\n"));
}

#[test]
fn an_edit_that_is_let_through_uses_up_no_notice() {
    let rig = Rig::new();
    rig.save("f", numbered(20));
    let ann = Talk::new(&rig, "ann");
    ann.read("f");
    rig.save("f", numbered(20).replace("line 2\n", "changed\n"));
    has(ann.edit("f", "line 15", "far away").unwrap(), "|changed");
}

#[test]
fn a_write_spares_what_it_has_not_seen() {
    let rig = Rig::new();
    let (ann, bob) = (Talk::new(&rig, "ann"), rig.agent("bob"));
    for path in ["read", "unread", "deleted"] {
        rig.save(path, "a\nb\n");
    }
    ann.read("deleted");
    ann.read("read");
    for path in ["read", "unread"] {
        bob.edit(Edit::new().replace(path, "b", "from bob")).unwrap().outcome.unwrap();
        has(has(ann.write(path, "A\nb\n").unwrap_err(), "bob"), "|from bob");
        ann.write(path, "A\nfrom bob\n").unwrap();
    }
    fs::remove_file(ann.path("deleted")).unwrap();
    has(ann.write("deleted", "A\n").unwrap_err(), "[deleted]");
    ann.write("deleted", "A\n").unwrap();
}

#[test]
fn an_agent_alone_is_never_denied() {
    let rig = repository(&[("f", &numbered(2000)), ("unread", "one\n")]);
    let ann = Talk::new(&rig, "ann");
    assert_eq!(ann.hook("SessionStart", json!({"source": "startup"})), Value::Null);
    ann.read("f");
    let rewrite = || json!(rig.save("f", numbered(2000).replace("line", "row")));
    ann.tool("Bash", json!({"command": "sed -i s/line/row/ f"}), rewrite).unwrap();
    ann.edit("f", "row 1999", "mine").unwrap();
    ann.hook("SessionStart", json!({"source": "compact"}));
    ann.write("f", "short\n").unwrap();
    ann.write("unread", "two\n").unwrap();
    Talk { fields: json!({"agent_id": "kid"}), ..Talk::new(&rig, "ann") }.write("new", "from the kid\n").unwrap();
    ann.write("new", "from the parent\n").unwrap();
    for command in ["git add -A", "git stash -u", "git reset --hard", "git clean -fd", "git stash '"] {
        ann.shell(command).unwrap();
    }
    assert_eq!(ann.hook("Stop", json!({"stop_hook_active": false})), Value::Null);
}

#[test]
fn without_the_flag_nothing_is_stopped() {
    let rig = repository(TEAM);
    let [ann, _] = two_with_work(&rig);
    let ann = Talk { flags: &[], ..ann };
    ann.shell("git stash").unwrap();
    ann.write("theirs", "3\n").unwrap();
    rig.save("mine", "1\n");
    assert_eq!(ann.hook("Stop", json!({})), Value::Null);
    assert_eq!(ann.hook("SessionStart", json!({"source": "resume"})), Value::Null);
}

#[test]
fn each_harness_is_denied_in_its_own_format() {
    let patch = "*** Begin Patch\n*** Add File: f\n+limit = 20\n*** End Patch";
    let replace = json!({"file_path": "f", "old_string": "limit = 10\n", "new_string": "limit = 20\n"});
    let reason = "/hookSpecificOutput/permissionDecisionReason";
    for (harness, event, tool, input, pointer) in [
        ("codex", "PreToolUse", "apply_patch", json!({"command": patch}), reason),
        ("codex", "PreToolUse", "Bash", json!({"command": format!("apply_patch <<'E'\n{patch}\nE\n")}), reason),
        ("gemini", "BeforeTool", "replace", replace, "/reason"),
        ("opencode", "PreToolUse", "write", json!({"filePath": "f", "content": "limit = 20\n"}), reason),
    ] {
        let rig = Rig::new();
        rig.save("f", "limit = 10\n");
        let ann = Talk::new(&rig, "ann");
        let (after, shell, folder, output) = match harness {
            "gemini" => ("AfterTool", "run_shell_command", "dir_path", json!({"llmContent": "Output: limit = 10"})),
            "codex" => ("PostToolUse", "Bash", "workdir", json!("limit = 10\n")),
            _ => ("PostToolUse", "bash", "workdir", json!("limit = 10\n")),
        };
        rig.save("sub/other", "");
        let cat = json!({"command": if harness == "codex" { "cat f" } else { "cat ../f" }, folder: "sub"});
        ann.send(harness, after, json!({"tool_name": shell, "tool_input": cat, "tool_response": output}));
        rig.save("f", "limit = 1000\n");
        let answer = ann.send(harness, event, ann.call(tool, &input));
        has(text(answer.pointer(pointer).unwrap_or_else(|| panic!("{harness} {tool}: {answer}"))), "|limit = 1000");
        assert!(answer.to_string().contains("\"deny\""), "{answer}");
        assert_eq!(ann.send(harness, event, ann.call(tool, &input)), Value::Null, "a retry passes");
    }
}

#[test]
fn a_change_has_its_author_as_soon_as_it_is_on_disk() {
    let rig = Rig::new();
    rig.save("f", numbered(20));
    let (ann, bob) = (Talk::new(&rig, "ann"), rig.agent("bob"));
    bob.read(Read::new("f")).unwrap();
    let told = ann.edit_as("f", "line 3\n", "mine\n", || {
        rig.save("f", numbered(20).replace("line 3\n", "mine\n"));
        has(bob.changes().unwrap().to_string(), "[changed] f by claude-");
    });
    assert_eq!(told.unwrap(), "");
}

#[test]
fn only_the_vetted_part_of_a_change_is_the_agents() {
    let mine = numbered(30).replace("line 3\n", "mine\n");
    for is_seen_apart in [false, true] {
        let rig = Rig::new();
        rig.save("f", numbered(30));
        let ann = Talk::new(&rig, "ann");
        ann.read("f");
        let told = ann.edit_as("f", "line 3\n", "mine\n", || {
            if is_seen_apart {
                rig.save("f", numbered(30).replace("line 20\n", ""));
                rig.agent("bob").read(Read::new("f")).unwrap();
            }
            rig.save("f", mine.replace("line 20\n", ""));
        });
        assert!(!has(told.unwrap(), "[changed] f by an outside process").contains("|mine"));
        rig.cli(&["log", "f"]).says("claude-").says("an outside process");
    }
}

#[test]
fn all_of_a_patch_is_the_agents_work() {
    let rig = repository(&[("old", "a\nb\n"), ("gone", "g\n"), ("twins", "x\ny\nx\ny\n")]);
    let ann = Talk::new(&rig, "ann");
    let patch = "*** Begin Patch\n*** Update File: old\n*** Move to: sub/new\n@@\n-b\n+B\n*** Delete File: gone\n\
        *** Add File: added\n+n\n*** Update File: twins\n@@\n-x\n y\n*** End Patch";
    let call = ann.call("apply_patch", &json!({"command": patch}));
    assert_eq!(ann.send("codex", "PreToolUse", call.clone()), Value::Null);
    for path in ["old", "gone"] {
        fs::remove_file(ann.path(path)).unwrap();
    }
    for (path, content) in [("sub/new", "a\nB\n"), ("added", "n\n"), ("twins", "y\nx\ny\n")] {
        rig.save(path, content);
    }
    assert_eq!(ann.send("codex", "PostToolUse", call), Value::Null);
    let work = rig.client().work(Survey::new(Scope::new(&rig.root))).unwrap();
    rig.cli(&["commit", "--agent", &work.agents[0].name, "-m", "x"]).exits(0);
    assert_eq!(git(&rig, &["status", "--porcelain"]), "");
}

#[test]
fn a_call_that_never_ran_claims_no_later_change() {
    let rig = Rig::new();
    rig.save("f", "one\n");
    let (ann, bob) = (Talk::new(&rig, "ann"), rig.agent("bob"));
    bob.read(Read::new("f")).unwrap();
    ann.hook("PreToolUse", ann.call("Write", &json!({"file_path": "f", "content": "two\n"})));
    ann.hook("Stop", json!({}));
    rig.save("f", "two\n");
    has(bob.changes().unwrap().to_string(), "by an outside process");
}
