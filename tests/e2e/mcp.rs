//! The MCP server, as a client on its standard streams sees it.

use std::fs::File;
use std::io::Write;

use readledger_client::State;
use serde_json::{Value, json};

use crate::rig::{Process, Rig, eventually, id, run};

const TEXT: &str = "|one";
const SHORT: &str = "[unchanged]";

/// A running `readledger mcp`.
pub struct Mcp {
    process: Process,
    sent: u32,
}

impl Mcp {
    fn spawn(rig: &Rig, flags: &[&str]) -> Self {
        Self { process: Process::spawn(rig.command(&["mcp"]).args(flags)), sent: 0 }
    }

    pub fn start(rig: &Rig, flags: &[&str]) -> Self {
        let mut mcp = Self::spawn(rig, flags);
        let client = json!({"name": "test", "version": "1"});
        let hello = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client});
        assert_eq!(mcp.request("initialize", hello)["result"]["serverInfo"]["name"], "readledger");
        mcp.send_line(json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
        mcp
    }

    fn send_line(&mut self, line: impl ToString) {
        self.process.child.stdin.as_mut().unwrap().write_all((line.to_string() + "\n").as_bytes()).unwrap();
    }

    fn send(&mut self, method: &str, params: Value) -> u32 {
        self.sent += 1;
        self.send_line(json!({"jsonrpc": "2.0", "id": self.sent, "method": method, "params": params}));
        self.sent
    }

    fn cancel(&mut self, id: u32) {
        self.send_line(json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": id}}));
    }

    #[track_caller]
    fn request(&mut self, method: &str, params: Value) -> Value {
        let id = self.send(method, params);
        let answer = self.process.json();
        assert_eq!(answer["id"], id, "{answer}");
        answer
    }

    /// The text of a result, or that of an error result.
    #[track_caller]
    pub fn call_with(&mut self, tool: &str, arguments: Value, meta: Value) -> Result<String, String> {
        let answer = self.request("tools/call", json!({"name": tool, "arguments": arguments, "_meta": meta}));
        let result = &answer["result"];
        assert!(result["structuredContent"].is_null() && result["content"][1].is_null(), "{answer}");
        let text = result["content"][0]["text"].as_str().unwrap_or_else(|| panic!("{answer}")).to_owned();
        if result["isError"] == true { Err(text) } else { Ok(text) }
    }

    #[track_caller]
    pub fn call(&mut self, tool: &str, arguments: Value) -> Result<String, String> {
        self.call_with(tool, arguments, json!({}))
    }

    /// Reads `f`, and checks for a part of the answer.
    #[track_caller]
    fn read_gives(&mut self, meta: Value, part: &str) -> String {
        has(self.call_with("read", json!({"path": "f"}), meta).unwrap(), part)
    }
}

#[track_caller]
pub fn has(text: String, part: &str) -> String {
    assert!(text.contains(part), "{part:?} is missing from {text:?}");
    text
}

/// What Codex sends with each call.
pub fn codex(session: &str, thread: &str, window: u32, call: &str) -> Value {
    json!({"sessionId": session, "threadId": thread, "windowId": format!("{thread}:{window}"), "callId": call})
}

pub fn rig_with_file() -> Rig {
    let rig = Rig::new();
    rig.save("f", "one\ntwo\nthree\n");
    rig
}

#[test]
fn two_agents_hear_of_each_other() {
    let rig = rig_with_file();
    let [mut ann, mut bob] = ["ann", "bob"].map(|name| Mcp::start(&rig, &["--agent", name]));
    let view = ann.read_gives(json!({}), TEXT);
    bob.call("edit", json!({"path": "f", "old_string": "two", "new_string": "2"})).unwrap();

    let refusal = ann.call("edit", json!({"path": "f", "start": id(&view, 2), "new_string": "deux"})).unwrap_err();
    has(has(refusal, "[stale_read]"), "bob");
    assert_eq!(rig.text("f"), "one\n2\nthree\n");
}

#[test]
fn a_client_may_discover_and_never_initialize() {
    let rig = rig_with_file();
    let mut mcp = Mcp::spawn(&rig, &[]);
    let meta = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientInfo": {"name": "test", "version": "1"},
        "io.modelcontextprotocol/clientCapabilities": {},
    });
    assert!(mcp.request("server/discover", json!({"_meta": meta}))["result"]["capabilities"]["tools"].is_object());
    mcp.read_gives(meta, TEXT);
}

#[test]
fn the_tools_are_listed_in_under_6_kb_and_need_no_daemon() {
    let rig = Rig::new();
    let mut mcp = Mcp::start(&rig, &[]);
    let tools = mcp.request("tools/list", json!({}))["result"]["tools"].take();
    let read_only = tools.as_array().unwrap().iter().filter(|tool| tool["annotations"]["readOnlyHint"] == true);
    assert_eq!(read_only.map(|tool| &tool["name"]).collect::<Vec<_>>(), ["read", "search", "changes", "work"]);
    assert!(tools.to_string().len() < 6000);
    assert_eq!(rig.daemon_pid(), None);
    mcp.process.finish().exits(0);
}

#[test]
fn nonsense_does_not_end_the_server() {
    let rig = rig_with_file();
    let mut mcp = Mcp::start(&rig, &[]);
    mcp.send_line("{not json");
    assert_eq!(mcp.request("no/such", json!({}))["error"]["code"], -32601);
    has(mcp.call("read", json!({})).unwrap_err(), "path");
    has(mcp.call("read", json!({"path": "f", "_readledger": 7, "wait_for_previous": true})).unwrap(), TEXT);
}

#[test]
fn a_daemon_that_cannot_be_reached_is_an_error_result() {
    let rig = rig_with_file();
    std::fs::write(rig.places().state(), "a file in the folder's place").unwrap();
    let mut mcp = Mcp::start(&rig, &[]);
    has(mcp.call("read", json!({"path": "f"})).unwrap_err(), "[unavailable]");
    std::fs::remove_file(rig.places().state()).unwrap();
    mcp.read_gives(json!({}), TEXT);
}

#[test]
fn short_answers_need_a_name_and_a_new_process_starts_empty() {
    let rig = rig_with_file();
    for (flags, second) in [
        (&[][..], TEXT),
        (&["--dedup", "on"], SHORT),
        (&["--agent", "ann"], SHORT),
        (&["--agent", "ann", "--dedup", "off"], TEXT),
        (&["--agent", "ann"], SHORT),
    ] {
        let mut mcp = Mcp::start(&rig, flags);
        mcp.read_gives(json!({}), TEXT);
        mcp.read_gives(json!({}), second);
    }
}

#[test]
fn the_command_lines_limits_hold_for_every_call() {
    let rig = rig_with_file();
    let mut mcp = Mcp::start(&rig, &["--read-only", "--deny", "f"]);
    has(mcp.call("read", json!({"path": "f"})).unwrap_err(), "[path_denied]");
    has(mcp.call("write", json!({"path": "g", "content": "x"})).unwrap_err(), "[read_only]");
    let listed = mcp.request("tools/list", json!({}))["result"]["tools"].to_string();
    assert!(listed.contains(r#""name":"read""#) && !listed.contains(r#""name":"write""#), "{listed}");
}

#[test]
fn an_unknown_tool_is_a_protocol_error() {
    let answer = Mcp::start(&Rig::new(), &[]).request("tools/call", json!({"name": "sneeze", "arguments": {}}));
    assert_eq!(answer["error"]["code"], -32602, "{answer}");
}

#[test]
fn the_home_folder_is_a_root_only_when_asked_for() {
    let rig = Rig::new();
    run(rig.command(&["mcp"]).current_dir(&rig.top), "").exits(2).says("--root");
    run(rig.command(&["mcp", "--root", "."]).current_dir(&rig.top), "").exits(0);
}

#[test]
fn a_cancel_undoes_nothing() {
    let rig = rig_with_file();
    let mut mcp = Mcp::start(&rig, &["--agent", "ann"]);
    mcp.read_gives(json!({}), TEXT);
    mcp.call("edit", json!({"path": "f", "old_string": "two", "new_string": "2"})).unwrap();
    mcp.cancel(mcp.sent);
    mcp.read_gives(json!({}), SHORT);
    assert_eq!(rig.text("f"), "one\n2\nthree\n");
}

#[test]
fn a_call_cancelled_in_flight_stands_but_was_not_shown() {
    let rig = rig_with_file();
    let mut mcp = Mcp::start(&rig, &["--agent", "ann"]);
    mcp.read_gives(json!({}), TEXT);
    let writer = File::options().append(true).open(rig.root.join("f")).unwrap();
    let edit = json!({"path": "f", "old_string": "two", "new_string": "2"});
    let slow = mcp.send("tools/call", json!({"name": "edit", "arguments": edit}));
    mcp.cancel(slow);
    mcp.request("ping", json!({}));
    drop(writer);

    let ann = rig.agent("ann");
    eventually("the ledger is emptied", || (ann.check("f").unwrap() == State::Unread).then_some(()));
    assert_eq!(rig.text("f"), "one\n2\nthree\n");
}

#[test]
fn a_slow_call_delays_no_other() {
    let rig = rig_with_file();
    rig.save("busy", "old\n");
    let mut mcp = Mcp::start(&rig, &["--agent", "ann"]);
    // The daemon holds an edit back while the file is open for writing.
    let writer = File::options().append(true).open(rig.root.join("busy")).unwrap();
    let edit = json!({"path": "busy", "old_string": "old", "new_string": "new"});
    let slow = mcp.send("tools/call", json!({"name": "edit", "arguments": edit}));
    mcp.read_gives(json!({}), TEXT);
    drop(writer);
    assert_eq!(mcp.process.json()["id"], slow);
}

#[test]
fn codex_threads_and_windows_are_contexts() {
    let rig = rig_with_file();
    let mut mcp = Mcp::start(&rig, &["--agent", "team"]);
    mcp.read_gives(codex("s", "s", 0, "call_1"), TEXT);
    mcp.read_gives(codex("s", "kid", 0, "call_2"), TEXT);
    has(mcp.read_gives(codex("s", "s", 0, "call_3"), SHORT), "call_1");
    mcp.read_gives(codex("s", "s", 0, "call_4"), TEXT);
    mcp.read_gives(codex("s", "s", 1, "call_5"), TEXT);
    rig.cli(&["status"]).exits(0).says("team-");
}

#[test]
fn what_a_codex_script_read_is_not_taken_as_seen() {
    let rig = rig_with_file();
    let mut mcp = Mcp::start(&rig, &[]);
    for call in ["exec-1", "exec-2", "call_3"] {
        mcp.read_gives(codex("s", "s", 0, call), TEXT);
    }
    mcp.read_gives(codex("s", "s", 1, "call_4"), TEXT);
    mcp.read_gives(codex("s", "s", 1, "call_5"), SHORT);
}

#[test]
fn a_codex_fork_can_use_its_parents_ids() {
    let rig = rig_with_file();
    let view = Mcp::start(&rig, &[]).read_gives(codex("s", "s", 0, "call_1"), TEXT);
    rig.save("f", "zero\none\ntwo\nthree\n");

    let mut meta = codex("s", "kid", 0, "call_2");
    meta["x-codex-turn-metadata"] = json!({"forked_from_thread_id": "s"});
    let mut kid = Mcp::start(&rig, &[]);
    kid.call_with("edit", json!({"path": "f", "start": id(&view, 3), "new_string": "3"}), meta).unwrap();
    assert_eq!(rig.text("f"), "zero\none\ntwo\n3\n");
}
