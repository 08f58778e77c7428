//! Git commands, and the start and end of a turn, beside other agents' work.

use serde_json::{Value, json};

use super::{TEAM, Talk, git, repository, text, two_with_work};
use crate::mcp::has;

#[test]
fn a_git_command_that_reaches_anothers_work_is_held_once() {
    let rig = repository(TEAM);
    let [ann, bob] = two_with_work(&rig);
    for command in ["git stash", "cd sub && git reset --hard", "(git -C sub restore ../theirs)", "git commit -am x"] {
        let reason = has(ann.shell(command).unwrap_err(), ": theirs\n");
        assert!(!reason.contains("mine"), "{reason}");
        ann.shell(command).unwrap();
    }
    for command in ["git stash list", "git add mine", "git checkout -- mine", "cd sub && git add .", "git clean -fd"] {
        ann.shell(command).unwrap();
    }
    rig.save(".git/info/exclude", "sub/ignored\n");
    bob.write("sub/ignored", "n\n").unwrap();
    ann.shell("git add sub").unwrap();
    bob.write("sub/new", "n\n").unwrap();
    has(ann.shell("git clean -fd").unwrap_err(), ": sub/new\n");

    bob.hook("SessionEnd", json!({"reason": "other"}));
    ann.shell("git add -A").unwrap();
    ann.shell("git checkout .").unwrap_err();
}

#[test]
fn the_commit_that_a_held_one_names_takes_only_the_agents_work() {
    let rig = repository(TEAM);
    let [ann, _] = two_with_work(&rig);
    let reason = ann.shell("git commit -am x").unwrap_err();
    let advice = reason.split('`').find(|part| part.contains("readledger commit --agent")).unwrap();
    let words = shlex::split(advice).unwrap();
    rig.cli(&words[1..].iter().map(String::as_str).collect::<Vec<_>>()).exits(0);
    assert_eq!(git(&rig, &["status", "--porcelain"]), " M theirs\n");
}

#[test]
fn a_conversation_starts_with_who_else_is_at_work() {
    let rig = repository(TEAM);
    let [ann, bob] = two_with_work(&rig);
    let greeting =
        || text(&ann.hook("SessionStart", json!({"source": "resume"}))["hookSpecificOutput"]["additionalContext"]);
    assert!(!has(has(greeting(), ": theirs\n"), "readledger run --agent claude-").contains("mine"));
    bob.hook("SessionEnd", json!({"reason": "other"}));
    assert_eq!(greeting(), "");
}

#[test]
fn a_turn_is_held_once_for_a_loss_and_for_no_other_news() {
    let rig = repository(TEAM);
    let [ann, _] = two_with_work(&rig);
    let stop = |is_held: bool| ann.hook("Stop", json!({"stop_hook_active": is_held}));
    ann.read("sub/clean");
    rig.save("sub/clean", "3\n");
    assert_eq!(stop(false), Value::Null);
    has(ann.shell("true").unwrap(), "[changed] sub/clean");

    rig.save("mine", "1\n");
    assert_eq!(stop(true), Value::Null);
    let held = stop(false);
    assert_eq!(held["decision"], "block");
    has(text(&held["reason"]), "[overwritten]");
    assert_eq!(stop(false), Value::Null);
}

#[test]
fn a_parents_turn_is_held_for_what_its_ended_sub_agent_lost() {
    let rig = repository(TEAM);
    let (ann, kid) = (Talk::new(&rig, "ann"), Talk { fields: json!({"agent_id": "kid"}), ..Talk::new(&rig, "ann") });
    ann.read("theirs");
    kid.read("mine");
    kid.edit("mine", "1", "2").unwrap();
    assert_eq!(kid.hook("SubagentStop", json!({})), Value::Null);
    rig.save("mine", "1\n");
    has(text(&ann.hook("Stop", json!({}))["reason"]), "[overwritten]");
    assert_eq!(ann.hook("Stop", json!({})), Value::Null);
}
