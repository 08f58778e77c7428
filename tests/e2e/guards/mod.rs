//! `readledger hook --guard`. The tests play the harness's own tools.

mod callers;
mod edits;
mod history;
mod lives;
mod renames;
mod shell;
mod team;
mod trades;
mod wanderings;
mod wholes;

use std::cell::Cell;
use std::path::PathBuf;
use std::process::Command;

use serde_json::{Value, json};

use crate::mcp::Mcp;
use crate::rig::{Rig, run};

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
