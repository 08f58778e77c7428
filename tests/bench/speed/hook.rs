//! A harness's hook, from the start of its process to the end.

use serde_json::{Value, json};

use crate::report::{Figure, Report, Target};
use crate::rig::{Daemon, Tree, process};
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
