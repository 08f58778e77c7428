//! A harness's hook, from the start of its process to the end.

use readledger_client::Edit;
use serde_json::{Value, json};

use crate::report::{Figure, Report, Target};
use crate::rig::{Daemon, Tree, granted, process};
use crate::source::{self, Source};
use crate::timing::{median, timed};

const ROUNDS: usize = 100;
const LINES: usize = 300;

pub fn run(report: &mut Report) {
    let tree = Tree::new();
    tree.fill(ROUNDS, LINES);
    let daemon = Daemon::start(&tree);
    let after = |tool: &str, input: Value, response: Value| {
        let payload = json!({
            "hook_event_name": "PostToolUse", "session_id": "bench", "cwd": tree.root, "tool_use_id": "use",
            "tool_name": tool, "tool_input": input, "tool_response": response,
        });
        let (payload, mut command) = (payload.to_string(), daemon.command(&["hook", "claude-code"]));
        timed(|| process::filter(&mut command, &payload).expect("a hook should succeed"))
    };

    let (mut reads, mut notices, mut floor) = (Vec::new(), Vec::new(), Vec::new());
    for n in 0..ROUNDS {
        let (path, mut source) = (source::path(n), Source::new(n, LINES));
        let file = json!({"content": source.text(), "startLine": 1, "numLines": LINES, "totalLines": LINES});
        reads.push(after("Read", json!({"file_path": path}), json!({"type": "text", "file": file})).1);
        source.revise(55);
        tree.save(&path, &source.text());
        let (told, time) = after("Glob", json!({}), json!({}));
        // A hook that fails is silent, so this is the proof that both did their work.
        assert!(told.contains(&format!("[changed] {path}")), "no notice in {told:?}");
        notices.push(time);
        floor.push(timed(|| process::output(&mut tree.command("true"))).1);
    }
    let floor = Some(median(floor));
    for (measure, times) in [("Hook that records a 300-line read", reads), ("Hook that delivers a notice", notices)] {
        report.row(measure, median(times)).beside("running `true`", floor).target(Target::AtMost(Figure::millis(10)));
    }
}

pub fn guard(report: &mut Report) {
    let tree = Tree::new();
    tree.fill(ROUNDS, LINES);
    tree.commit();
    let daemon = Daemon::start(&tree);
    let bob = daemon.agent("bob");
    let hook = |event: &str, tool: &str, input: Value, response: Value| {
        let payload = json!({
            "hook_event_name": event, "session_id": "bench", "cwd": tree.root, "tool_use_id": "use",
            "tool_name": tool, "tool_input": input, "tool_response": response,
        });
        let (payload, mut command) = (payload.to_string(), daemon.command(&["hook", "claude-code", "--guard"]));
        timed(|| process::filter(&mut command, &payload).expect("a hook should succeed"))
    };
    let before = |tool: &str, input: Value, is_denied: bool| {
        let (said, time) = hook("PreToolUse", tool, input, Value::Null);
        assert_eq!(said.contains("\"deny\""), is_denied, "{tool}: {said}");
        time
    };

    let mut times: [Vec<_>; 4] = Default::default();
    for n in 0..ROUNDS {
        let (path, mut source) = (source::path(n), Source::new(n, LINES));
        let file = json!({"content": source.text(), "startLine": 1, "numLines": LINES, "totalLines": LINES});
        hook("PostToolUse", "Read", json!({"file_path": path}), json!({"type": "text", "file": file}));
        let (seen, change) = (source.text(), source.revise(55));
        granted(bob.edit(Edit::new().replace(&path, change.old, change.new)));
        let own = source.revise(155);
        times[0].push(before("Edit", json!({"file_path": path, "old_string": own.old, "new_string": own.new}), false));
        times[1].push(before("Write", json!({"file_path": path, "content": seen}), true));
        times[2].push(before("Bash", json!({"command": "cargo test && git status"}), false));
        times[3].push(before("Bash", json!({"command": format!("git checkout -- {path}")}), true));
    }
    let measures = ["passes an edit", "denies a stale write", "passes a shell command", "holds a git command"];
    for (measure, times) in measures.into_iter().zip(times) {
        report.row(format!("Guard that {measure}"), median(times)).target(Target::AtMost(Figure::millis(10)));
    }
}

/// In a large checkout where many are at work.
pub fn git_guard(report: &mut Report) {
    const FILES: usize = 5_000;
    const AGENTS: usize = 16;
    const FILES_EACH: usize = 3;
    let tree = Tree::new();
    tree.fill(FILES, LINES);
    tree.commit();
    let daemon = Daemon::start(&tree);
    for n in 0..AGENTS * FILES_EACH {
        let (agent, change) = (daemon.agent(format!("agent{}", n % AGENTS)), Source::new(n, LINES).revise(55));
        granted(agent.edit(Edit::new().replace(source::path(n), change.old, change.new)));
    }
    for command in ["git stash", "git add -A", "git pull", "git switch -c topic"] {
        // A command is held only once, so each round has its own.
        let hold = |round| {
            let payload = json!({
                "hook_event_name": "PreToolUse", "session_id": "bench", "cwd": tree.root,
                "tool_name": "Bash", "tool_input": {"command": format!("{command} # {round}")},
            });
            let (payload, mut hook) = (payload.to_string(), daemon.command(&["hook", "claude-code", "--guard"]));
            let (said, time) = timed(|| process::filter(&mut hook, &payload).expect("a hook should succeed"));
            assert!(said.contains("\"deny\""), "{command}: {said}");
            time
        };
        let measure = format!("Guard that holds `{command}`, at 5,000 files and 16 agents");
        report.row(measure, median((0..ROUNDS).map(hold).collect())).target(Target::AtMost(Figure::millis(10)));
    }
}
