//! Which agent is behind a call, and where it is.

use readledger_client::Read;
use rustix::process::Signal;
use serde_json::{Value, json};

use super::{Talk, git, repository};
use crate::mcp::{Mcp, has};
use crate::rig::{Rig, numbered, signal};
use crate::scene::suspend;

#[test]
fn an_agent_in_a_worktree_works_there() {
    let rig = repository(&[("f", "1\n")]);
    let mut mcp = Mcp::start(&rig, &[]);
    for tree in ["trees/inside", "../beside"] {
        git(&rig, &["worktree", "add", "--quiet", tree]);
        let kid = Talk { fields: json!({"cwd": rig.root.join(tree), "agent_id": tree}), ..Talk::new(&rig, "ann") };
        kid.ours(&mut mcp, "edit", json!({"path": "f", "old_string": "1", "new_string": "2"}), true).unwrap();
        assert_eq!([rig.text("f"), rig.text(format!("{tree}/f"))], ["1\n", "2\n"]);
        rig.save(format!("{tree}/f"), "3\n");
        has(kid.shell("true").unwrap(), "|3");
    }
}

#[test]
fn in_auto_mode_a_caller_is_known_without_a_change_to_its_arguments() {
    for with_id in [true, false] {
        let rig = Rig::new();
        rig.save("f", numbered(30));
        let mut mcp = Mcp::start(&rig, &[]);
        let ann = Talk { fields: json!({"permission_mode": "auto"}), ..Talk::new(&rig, "ann") };
        let bob = Talk { fields: ann.fields.clone(), ..Talk::new(&rig, "bob") };
        for (talk, part) in [(&ann, "|line 7"), (&ann, "[unchanged]"), (&bob, "|line 7")] {
            has(talk.ours(&mut mcp, "read", json!({"path": "f"}), with_id).unwrap(), part);
        }
    }
}

#[test]
fn a_compaction_that_no_daemon_heard_of_still_counts() {
    let rig = Rig::new();
    rig.save("f", numbered(30));
    let (ann, mut mcp) = (Talk::new(&rig, "ann"), Mcp::start(&rig, &[]));
    let mut read = || ann.ours(&mut mcp, "read", json!({"path": "f"}), true).unwrap();
    read();
    let daemon = rig.daemon_pid().unwrap();
    suspend(daemon);
    ann.hook("PreCompact", json!({"trigger": "auto"}));
    assert_eq!(ann.write("f", "let through\n").map(|_| rig.save("f", numbered(30))), Ok(()));
    signal(daemon, Signal::CONT);
    has(read(), "|line 7");
    has(read(), "[unchanged]");
}

#[test]
fn opencodes_plan_mode_stops_our_writes() {
    let rig = Rig::new();
    let ann = Talk { fields: json!({"permission_mode": "plan"}), ..Talk::new(&rig, "ann") };
    let mut answer =
        ann.send("opencode", "PreToolUse", ann.call("readledger_write", &json!({"path": "f", "content": "x"})));
    has(
        Mcp::start(&rig, &[]).call("write", answer["hookSpecificOutput"]["updatedInput"].take()).unwrap_err(),
        "[read_only]",
    );
}

#[test]
fn claude_codes_other_shapes_are_understood() {
    let rig = Rig::new();
    rig.save("f", numbered(30));
    let (ann, mut mcp) = (Talk::new(&rig, "ann"), Mcp::start(&rig, &[]));
    let in_plugin = ann.call("mcp__plugin_team_readledger__read", &json!({"path": "f"}));
    assert!(ann.hook("PreToolUse", in_plugin.clone())["hookSpecificOutput"]["updatedInput"]["_readledger"].is_object());
    let cursor = Talk { fields: json!({"cursor_version": "2"}), ..Talk::new(&rig, "ann") };
    assert_eq!(cursor.hook("PreToolUse", in_plugin), Value::Null);

    ann.ours(&mut mcp, "changes", json!({}), true).unwrap();
    let persisted = || json!({"stdout": numbered(30), "persistedOutputPath": "/tmp/output"});
    ann.tool("Bash", json!({"command": "cat f"}), persisted).unwrap();
    has(ann.ours(&mut mcp, "read", json!({"path": "f", "ids": "none"}), true).unwrap(), "line 7");

    let (before, after) = ("{\n \"cells\": []\n}\n", "{\n \"cells\": [\n  {\"source\": \"x\"}\n ]\n}\n");
    rig.save("n.ipynb", before);
    rig.agent("bob").read(Read::new("n.ipynb")).unwrap();
    let edit = || json!({"updated_file": after, "saved": rig.save("n.ipynb", after)});
    ann.tool("NotebookEdit", json!({"notebook_path": "n.ipynb", "new_source": "x"}), edit).unwrap();
    has(rig.agent("bob").changes().unwrap().to_string(), "n.ipynb by claude-");
}
