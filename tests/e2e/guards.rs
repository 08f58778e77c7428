//! `readledger hook --guard`. The tests play the harness's own tools.

use std::cell::Cell;
use std::fs;
use std::path::PathBuf;
use std::process::Command;

use readledger_client::work::{Scope, Survey};
use readledger_client::{Edit, Read};
use rustix::process::Signal;
use serde_json::{Value, json};

use crate::mcp::{Mcp, has};
use crate::rig::{Rig, eventually, numbered, run, signal};

/// What the model is told: after a call that ran, or in place of one that was denied.
type Told = Result<String, String>;

/// One Claude Code conversation.
struct Talk<'a> {
    rig: &'a Rig,
    session: &'static str,
    /// Further fields of each payload.
    fields: Value,
    flags: &'static [&'static str],
    calls: Cell<u32>,
}

impl<'a> Talk<'a> {
    fn new(rig: &'a Rig, session: &'static str) -> Self {
        // With a daemon up, no hook's patience is spent on starting one.
        rig.client().connect().unwrap();
        Self { rig, session, fields: json!({}), flags: &["--guard"], calls: Cell::new(0) }
    }

    #[track_caller]
    fn send(&self, harness: &str, event: &str, details: Value) -> Value {
        let mut payload = json!({"hook_event_name": event, "session_id": self.session, "cwd": self.rig.root});
        for fields in [&self.fields, &details] {
            payload.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        }
        let mut command = self.rig.command(&["hook", harness]);
        let ran =
            run(command.args(self.flags).env("CLAUDE_PROJECT_DIR", &self.rig.root), &payload.to_string()).exits(0);
        assert!(!ran.stdout.contains("\"allow\""), "a guard never approves: {}", ran.stdout);
        if ran.stdout.is_empty() { Value::Null } else { ran.json() }
    }

    fn hook(&self, event: &str, details: Value) -> Value {
        self.send("claude-code", event, details)
    }

    fn call(&self, tool: &str, input: &Value) -> Value {
        self.calls.set(self.calls.get() + 1);
        json!({"tool_name": tool, "tool_input": input, "tool_use_id": format!("{}-{}", self.session, self.calls.get())})
    }

    /// Runs `act` as the tool, unless the hook denies it.
    fn tool(&self, tool: &str, input: Value, act: impl FnOnce() -> Value) -> Told {
        let mut call = self.call(tool, &input);
        let before = &self.hook("PreToolUse", call.clone())["hookSpecificOutput"];
        if before["permissionDecision"] == "deny" {
            return Err(text(&before["permissionDecisionReason"]));
        }
        call["tool_response"] = act();
        Ok(text(&self.hook("PostToolUse", call)["hookSpecificOutput"]["additionalContext"]))
    }

    fn path(&self, path: &str) -> PathBuf {
        self.rig.root.join(path)
    }

    fn read(&self, path: &str) {
        let shown = || json!({"file": {"content": self.rig.text(path), "startLine": 1}});
        self.tool("Read", json!({"file_path": self.path(path)}), shown).unwrap();
    }

    fn edit(&self, path: &str, old: &str, new: &str) -> Told {
        self.edit_as(path, old, new, || self.rig.save(path, self.rig.text(path).replacen(old, new, 1)))
    }

    /// An edit during which `act` happens to the file.
    fn edit_as(&self, path: &str, old: &str, new: &str, act: impl FnOnce()) -> Told {
        self.tool("Edit", json!({"file_path": self.path(path), "old_string": old, "new_string": new}), || json!(act()))
    }

    fn write(&self, path: &str, content: &str) -> Told {
        let input = json!({"file_path": self.path(path), "content": content});
        self.tool("Write", input, || json!(self.rig.save(path, content)))
    }

    /// Asks about a command, which is not run.
    fn shell(&self, command: &str) -> Told {
        self.tool("Bash", json!({"command": command}), || json!({"stdout": ""}))
    }

    /// Calls one of readledger's tools, with or without the id that Claude Code gives the server.
    fn ours(&self, mcp: &mut Mcp, tool: &str, input: Value, with_id: bool) -> Told {
        let call = self.call(&format!("mcp__readledger__{tool}"), &input);
        let meta = if with_id { json!({"claudecode/toolUseId": call["tool_use_id"]}) } else { json!({}) };
        let answer = self.hook("PreToolUse", call);
        assert!(answer.is_null() || self.fields["permission_mode"] != "auto", "{answer}");
        mcp.call_with(tool, answer["hookSpecificOutput"].get("updatedInput").cloned().unwrap_or(input), meta)
    }
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

#[track_caller]
fn git(rig: &Rig, words: &[&str]) -> String {
    let mut git = Command::new("git");
    git.current_dir(&rig.root).env("GIT_CONFIG_GLOBAL", "/dev/null").env("GIT_CONFIG_NOSYSTEM", "1");
    run(git.args(words), "").exits(0).stdout
}

fn repository(files: &[(&str, &str)]) -> Rig {
    let rig = Rig::new();
    git(&rig, &["init", "--quiet"]);
    git(&rig, &["config", "user.name", "Test"]);
    git(&rig, &["config", "user.email", "test@example.com"]);
    for (path, content) in files {
        rig.save(path, content);
    }
    git(&rig, &["add", "--all"]);
    git(&rig, &["commit", "--quiet", "--message", "Begin"]);
    rig
}

/// Two conversations, with work in `mine` and in `theirs`.
fn two_with_work(rig: &Rig) -> [Talk<'_>; 2] {
    [("ann", "mine"), ("bob", "theirs")].map(|(session, path)| {
        let talk = Talk::new(rig, session);
        talk.read(path);
        talk.edit(path, "1", "2").unwrap();
        talk
    })
}

const TEAM: &[(&str, &str)] = &[("mine", "1\n"), ("theirs", "1\n"), ("sub/clean", "1\n")];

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
    signal(daemon, Signal::STOP);
    eventually("the daemon stops", || fs::read_to_string(format!("/proc/{daemon}/stat")).ok()?.find(") T "));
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
