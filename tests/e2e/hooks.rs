//! `readledger hook`, on payloads in each harness's documented shape.

use std::fs;
use std::os::unix::net::UnixListener;

use serde_json::{Value, json};

use crate::mcp::{Mcp, codex, has, rig_with_file};
use crate::rig::{Process, Rig, numbered, run};

const OUTSIDE: &str = "[changed] f by an outside process";

/// One model context of one harness.
struct Session<'a> {
    rig: &'a Rig,
    harness: &'static str,
    sub_agent: Option<&'static str>,
}

impl<'a> Session<'a> {
    fn new(rig: &'a Rig, harness: &'static str) -> Self {
        // With a daemon up, no hook's patience is spent on starting one.
        rig.client().connect().unwrap();
        Self { rig, harness, sub_agent: None }
    }

    /// The hook's `hookSpecificOutput`, or null.
    #[track_caller]
    fn send(&self, event: &str, mut payload: Value) -> Value {
        payload["hook_event_name"] = event.into();
        payload["session_id"] = "s".into();
        payload["cwd"] = json!(self.rig.root);
        if let Some(id) = self.sub_agent {
            payload["agent_id"] = id.into();
        }
        let ran = run(&mut self.rig.command(&["hook", self.harness]), &payload.to_string()).exits(0);
        assert_eq!(ran.stderr, "");
        if ran.stdout.is_empty() {
            return Value::Null;
        }
        let answer = ran.json();
        let output = &answer["hookSpecificOutput"];
        let sizes = [&answer, output].map(|object| object.as_object().unwrap().len());
        assert_eq!(sizes, [1, 2], "a hook decides nothing: {answer}");
        assert_eq!(output["hookEventName"], event);
        output.clone()
    }

    fn events(&self) -> [&'static str; 3] {
        match self.harness {
            "gemini" => ["BeforeAgent", "BeforeTool", "AfterTool"],
            _ => ["UserPromptSubmit", "PreToolUse", "PostToolUse"],
        }
    }

    /// What the model is told with a prompt.
    fn prompt(&self) -> String {
        told(self.send(self.events()[0], json!({"prompt": "Go on."})))
    }

    fn before(&self, tool: &str, input: &Value) -> Value {
        self.send(self.events()[1], json!({"tool_name": tool, "tool_input": input, "tool_use_id": "use_1"}))
    }

    /// What the model is told after a tool call.
    fn after(&self, tool: &str, input: &Value, response: Value) -> String {
        let call = json!({"tool_name": tool, "tool_input": input, "tool_response": response, "tool_use_id": "use_1"});
        told(self.send(self.events()[2], call))
    }

    /// Reads `f` through the MCP server, with the arguments that the hook gives back.
    fn read_through(&self, mcp: &mut Mcp) -> String {
        let (tool, key) = match self.harness {
            "gemini" => ("mcp_readledger_read", "tool_input"),
            "opencode" => ("readledger_read", "updatedInput"),
            _ => ("mcp__readledger__read", "updatedInput"),
        };
        mcp.call("read", self.before(tool, &json!({"path": "f"}))[key].take()).unwrap()
    }
}

fn told(output: Value) -> String {
    output["additionalContext"].as_str().unwrap_or_default().to_owned()
}

#[test]
fn built_in_reads_lead_to_notices() {
    let partial = "\nIMPORTANT: The file content has been truncated.\n\n--- FILE CONTENT (truncated) ---\ntwo\nthree";
    let file = json!({"content": "two\nthree", "startLine": 2, "numLines": 2, "totalLines": 3});
    for (harness, tool, input, response) in [
        ("claude-code", "Read", json!({"file_path": "f", "offset": 2}), json!({"type": "text", "file": file})),
        ("claude-code", "Read", json!({"file_path": "f"}), json!("     1\tone\n     2\ttwo")),
        ("claude-code", "Bash", json!({"command": "cat f"}), json!({"stdout": "one\ntwo\nthree", "stderr": ""})),
        ("codex", "Bash", json!({"command": "sed -n '2,9p' f"}), json!("two\nthree\n")),
        ("gemini", "read_file", json!({"file_path": "f"}), json!({"llmContent": "one\ntwo\nthree\n"})),
        ("gemini", "read_file", json!({"file_path": "f", "start_line": 2}), json!({"llmContent": partial})),
        ("gemini", "run_shell_command", json!({"command": "head -2 f"}), json!({"llmContent": "Output: one\ntwo"})),
        ("opencode", "read", json!({"filePath": "f"}), json!("<content>\n1: one\n2: two\n3: three\n\n</content>")),
    ] {
        let rig = rig_with_file();
        let session = Session::new(&rig, harness);
        assert_eq!(session.after(tool, &input, response), "");
        rig.save("f", "one\n2\nthree\n");
        let notice = session.after("other", &json!({}), json!({}));
        assert!(notice.contains(OUTSIDE) && notice.contains("|2"), "{harness} {tool}: {notice:?}");
        assert_eq!(session.prompt(), "", "a notice comes once");
    }
}

#[test]
fn built_in_writes_carry_the_agents_name() {
    let edited = Some("one\n2\nthree\n");
    let edit = json!({"file_path": "f", "old_string": "two", "new_string": "2"});
    let update = "*** Begin Patch\n*** Update File: f\n@@\n one\n-two\n+2\n*** End Patch";
    for (harness, tool, input, result) in [
        ("claude-code", "Edit", edit.clone(), edited),
        ("claude-code", "MultiEdit", json!({"file_path": "f", "edits": [edit]}), edited),
        ("claude-code", "Write", json!({"file_path": "f", "content": edited}), edited),
        ("codex", "apply_patch", json!({"command": update}), edited),
        ("codex", "apply_patch", json!({"command": "*** Begin Patch\n*** Delete File: f\n*** End Patch"}), None),
        ("gemini", "replace", edit.clone(), edited),
        ("gemini", "write_file", json!({"file_path": "f", "content": edited}), edited),
        ("opencode", "edit", json!({"filePath": "f", "oldString": "two", "newString": "2"}), edited),
        ("opencode", "apply_patch", json!({"patchText": update}), edited),
    ] {
        let rig = rig_with_file();
        let session = Session::new(&rig, harness);
        rig.cli(&["read", "f", "--agent", "bob"]).exits(0);
        assert_eq!(session.before(tool, &input), Value::Null);
        result.map_or_else(|| fs::remove_file(rig.root.join("f")).unwrap(), |text| rig.save("f", text));
        assert_eq!(session.after(tool, &input, json!({})), "", "{harness} {tool}");
        let label = harness.trim_end_matches("-code");
        rig.cli(&["changes", "--agent", "bob"]).says(&format!("f by {label}-"));
    }
}

#[test]
fn hooks_and_server_speak_for_one_agent() {
    for (harness, repeated) in [("claude-code", "[unchanged]"), ("opencode", "[unchanged]"), ("gemini", "|one")] {
        let rig = rig_with_file();
        let (session, mut mcp) = (Session::new(&rig, harness), Mcp::start(&rig, &[]));
        has(session.read_through(&mut mcp), "|one");
        has(session.read_through(&mut mcp), repeated);
        rig.save("f", "1\ntwo\nthree\n");
        has(session.prompt(), OUTSIDE);
        assert!(!session.read_through(&mut mcp).contains("[changed]"));
    }
}

#[test]
fn codex_hooks_name_a_sub_agent_as_the_server_does() {
    let rig = rig_with_file();
    let parent = Session::new(&rig, "codex");
    Mcp::start(&rig, &[]).call_with("read", json!({"path": "f"}), codex("s", "kid", 0, "call_1")).unwrap();
    rig.save("f", "1\ntwo\nthree\n");
    assert_eq!(parent.prompt(), "");
    has(Session { sub_agent: Some("kid"), ..parent }.prompt(), OUTSIDE);
}

#[test]
fn claude_codes_compaction_and_resume_empty_the_whole_conversation() {
    let rig = rig_with_file();
    let (parent, mut mcp) = (Session::new(&rig, "claude-code"), Mcp::start(&rig, &[]));
    let kid = Session { sub_agent: Some("kid"), ..parent };
    let mut both_read = |part| [&parent, &kid].map(|session| has(session.read_through(&mut mcp), part));
    both_read("|one");
    let starts = ["compact", "resume", "clear", "fork"].map(|source| ("SessionStart", json!({"source": source})));
    for (event, payload) in starts.into_iter().chain([("PreCompact", json!({"trigger": "auto"}))]) {
        assert_eq!(parent.send(event, payload), Value::Null);
        both_read("|one");
    }
    both_read("[unchanged]");
}

#[test]
fn claude_codes_root_does_not_follow_its_shell() {
    let rig = rig_with_file();
    rig.save("sub/g", "");
    Session::new(&rig, "claude-code").read_through(&mut Mcp::start(&rig, &[]));
    rig.save("f", "1\ntwo\nthree\n");
    let payload = json!({"hook_event_name": "UserPromptSubmit", "session_id": "s", "cwd": rig.root.join("sub")});
    run(rig.command(&["hook", "claude-code"]).env("CLAUDE_PROJECT_DIR", &rig.root), &payload.to_string()).says(OUTSIDE);
}

#[test]
fn compaction_reaches_a_server_with_another_root_than_the_hooks() {
    let rig = rig_with_file();
    rig.save("../elsewhere/f", "far\n");
    let (session, mut mcp) = (Session::new(&rig, "claude-code"), Mcp::start(&rig, &["--root", "../elsewhere"]));
    has(session.read_through(&mut mcp), "|far");
    session.send("PreCompact", json!({"trigger": "manual"}));
    has(session.read_through(&mut mcp), "|far");
    has(session.read_through(&mut mcp), "[unchanged]");
}

#[test]
fn output_that_the_harness_may_cut_is_not_in_context() {
    let rig = Rig::new();
    let (session, mut mcp) = (Session::new(&rig, "claude-code"), Mcp::start(&rig, &[]));
    rig.save("f", "");
    session.read_through(&mut mcp);
    let text = numbered(1000);
    rig.save("f", &text);
    session.after("Bash", &json!({"command": "cat f log"}), json!({"stdout": text + &"noise\n".repeat(5000)}));
    has(session.read_through(&mut mcp), "|line 500");
}

#[test]
fn notices_after_a_failed_tool_go_only_where_they_arrive() {
    let rig = rig_with_file();
    let mut mcp = Mcp::start(&rig, &[]);
    let [claude, gemini] = ["claude-code", "gemini"].map(|harness| Session::new(&rig, harness));
    claude.read_through(&mut mcp);
    gemini.read_through(&mut mcp);
    rig.save("f", "1\ntwo\nthree\n");

    has(told(claude.send("PostToolUseFailure", json!({"tool_name": "Bash", "error": "Exit code 1"}))), OUTSIDE);
    assert_eq!(gemini.after("replace", &json!({}), json!({"error": {"message": "No match."}})), "");
    has(gemini.prompt(), OUTSIDE);
}

#[test]
fn what_is_not_understood_is_ignored() {
    let rig = rig_with_file();
    let unknown = json!({"hook_event_name": "Sneeze", "session_id": "s"}).to_string();
    for input in ["", "{", "[]", "{}", r#"{"hook_event_name": 1}"#, &unknown] {
        let ran = run(&mut rig.command(&["hook", "codex"]), input).exits(0);
        assert_eq!((ran.stdout, ran.stderr), Default::default(), "{input}");
    }
    run(&mut rig.command(&["hook", "nano"]), &unknown).exits(0).says("unknown harness nano");
    assert_eq!(rig.daemon_pid(), None);

    let session = Session::new(&rig, "claude-code");
    fs::write(rig.top.join("elsewhere"), "x\n").unwrap();
    assert_eq!(session.after("Read", &json!({"file_path": "../elsewhere"}), json!("1\tx")), "");
    assert_eq!(session.after("Edit", &json!(7), json!([])), "");
}

#[test]
fn a_stuck_daemon_or_input_does_not_stop_the_harness() {
    let rig = Rig::new();
    let _mute = UnixListener::bind(rig.places().socket()).unwrap();
    let payload = json!({"hook_event_name": "UserPromptSubmit", "session_id": "s"}).to_string();
    assert_eq!(run(&mut rig.command(&["hook", "codex"]), &payload).exits(0).stdout, "");
    assert!(Process::spawn(&mut rig.command(&["hook", "codex"])).wait().success());
}

#[test]
fn an_edit_is_the_agents_where_its_editor_took_liberties() {
    let quoted = json!({"file_path": "src/f", "old_string": "say \"hi\"", "new_string": "say \"bye\""});
    let shortened = json!({"file_path": "f", "old_string": "hi", "new_string": "bye"});
    for (harness, tool, input) in [("claude-code", "Edit", quoted), ("gemini", "replace", shortened)] {
        let rig = Rig::new();
        rig.save("src/f", "one\nsay “hi” now\n");
        let session = Session::new(&rig, harness);
        session.before(tool, &input);
        rig.save("src/f", "one\nsay “bye” now\n");
        session.after(tool, &input, json!({"returnDisplay": {"filePath": rig.root.join("src/f")}}));
        rig.cli(&["blame", "src/f"]).says(&format!("{}-", harness.trim_end_matches("-code")));
    }
}

#[test]
fn copilot_is_heard_through_its_own_hooks_and_not_claude_codes() {
    let rig = rig_with_file();
    rig.client().connect().unwrap();
    let hook = |harness, payload: Value| {
        run(rig.command(&["hook", harness]).env("COPILOT_PROJECT_DIR", &rig.root), &payload.to_string()).exits(0)
    };
    let (arguments, result) = (json!({"path": "f"}), json!({"resultType": "success", "textResultForLlm": "one\n"}));
    let mut viewed = json!({"sessionId": "s", "cwd": rig.root, "toolName": "view", "toolArgs": arguments});
    viewed["toolResult"] = result;
    hook("copilot", viewed);
    rig.save("f", "1\ntwo\nthree\n");
    has(told(hook("copilot", json!({"sessionId": "s", "cwd": rig.root, "prompt": "Go on."})).json()), OUTSIDE);

    let call = json!({"hook_event_name": "PreToolUse", "session_id": "s", "tool_name": "mcp__readledger__read"});
    assert_eq!(hook("claude-code", call).stdout, "");
}
