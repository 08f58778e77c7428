//! The two hooks around a shell command, and a command that rewrites many files.

use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use readledger_client::work::{Scope, Survey};
use readledger_client::{Ending, Read, ShellCommand};
use serde_json::json;

use crate::report::{Figure, Report, Target};
use crate::rig::{Daemon, Tree, page, process};
use crate::source;
use crate::timing::{grouped, median, percentile, timed};

const ROUNDS: usize = 50;
const LINES: usize = 20;
const REWRITTEN: usize = 2_000;

pub fn run(report: &mut Report) {
    let small = hooks(5_000);
    for (files, times) in [(5_000, small), (50_000, hooks(50_000))] {
        for (hook, time) in ["before", "after"].into_iter().zip(times) {
            let measure = format!("Hook {hook} a `sed -i`, {} files", grouped(files));
            report.row(measure, time).target(Target::AtMost(Figure::millis(10)));
        }
    }
    rewrite(report, "1", "Crediting a command that rewrote 2,000 files");
    // Two lines might have been wrapped anew, which only their tokens can tell.
    rewrite(report, "1,2", "The same where each must be parsed");
}

fn checkout(files: usize) -> Tree {
    let tree = Tree::new();
    tree.fill(files, LINES);
    tree.commit();
    tree
}

fn files_with_work(daemon: &Daemon<'_>, tree: &Tree) -> usize {
    let work = daemon.client.work(Survey::new(Scope::new(&tree.root)).definitions(false)).unwrap();
    work.agents.iter().map(|agent| agent.files.len()).sum()
}

/// Each command changes a file that nobody has read.
fn hooks(files: usize) -> [Duration; 2] {
    let tree = checkout(files);
    let daemon = Daemon::start(&tree);
    assert_eq!(files_with_work(&daemon, &tree), 0);
    let (mut before, mut after) = (Vec::new(), Vec::new());
    for n in 0..ROUNDS {
        let script = format!("sed -i '1s|$| // revised|' {}", source::path(n));
        let hook = |event: &str| {
            let payload = json!({
                "hook_event_name": event, "session_id": "bench", "cwd": tree.root, "tool_use_id": format!("use-{n}"),
                "tool_name": "Bash", "tool_input": {"command": script}, "tool_response": {"stdout": ""},
            });
            let (payload, mut command) = (payload.to_string(), daemon.command(&["hook", "claude-code", "--guard"]));
            timed(|| process::filter(&mut command, &payload).expect("a hook should succeed")).1
        };
        before.push(hook("PreToolUse"));
        process::output(tree.command("sh").args(["-c", &script]));
        after.push(hook("PostToolUse"));
    }
    // A hook that fails is silent, so this is the proof that both did their work.
    assert_eq!(files_with_work(&daemon, &tree), ROUNDS);
    [median(before), median(after)]
}

fn rewrite(report: &mut Report, lines: &str, measure: &str) {
    let tree = checkout(REWRITTEN);
    tree.save("other/file", "Bob reads this.\n");
    tree.commit();
    let daemon = Daemon::start(&tree);
    let (ann, bob, script) =
        (daemon.agent("ann"), daemon.agent("bob"), &format!("sed -i '{lines}s|$| // revised|' d*/*.rs"));
    let (command, is_done) = (ShellCommand::new(script), AtomicBool::new(false));
    ann.open_command(&command).unwrap();
    let (credit, waits) = thread::scope(|scope| {
        let others = scope.spawn(|| {
            let (listing, mut waits) = (ShellCommand::new("make"), Vec::new());
            while !is_done.load(Ordering::Relaxed) {
                let turn = || {
                    bob.open_command(&listing).and_then(|_| bob.close_command(&listing, Ending::Finished)).unwrap();
                    page(&bob, Read::new("other/file").force(true))
                };
                waits.push(timed(turn).1);
                thread::sleep(Duration::from_millis(5));
            }
            waits
        });
        process::output(tree.command("sh").args(["-c", script]));
        let credit = timed(|| ann.close_command(&command, Ending::Finished).unwrap()).1;
        is_done.store(true, Ordering::Relaxed);
        (credit, others.join().unwrap())
    });
    assert_eq!(files_with_work(&daemon, &tree), REWRITTEN);
    report.row(measure, credit).target(Target::AtMost(Figure::millis(1000)));
    report
        .row("Another agent's command and read meanwhile, slowest", percentile(waits, 100))
        .target(Target::AtMost(Figure::millis(100)));
}
