//! The same work at one size and at ten times that size, each on a new daemon.

use std::time::Duration;

use fastrand::Rng;
use readledger_client::notice::Notice;
use readledger_client::{Edit, Read};

use crate::report::{Figure, Report, Target};
use crate::rig::{Daemon, Tree, granted, page};
use crate::source::{self, Source};
use crate::timing::{grouped, median, timed};

const ROUNDS: usize = 3;
const LINES: usize = 100;
const SHARED_FILES: usize = 100;

/// Does work of some size, and returns its time.
type Work = fn(&Daemon<'_>, usize) -> Duration;

pub fn run(report: &mut Report) {
    let tree = Tree::new();
    tree.fill(10_000, LINES);
    let works: [(_, _, Work); 3] =
        [("lines", 10_000, long_file), ("files", 1_000, many_files), ("agents", 25, many_agents)];
    for (unit, size, work) in works {
        let mut samples = [(); 2].map(|()| (Vec::new(), Vec::new()));
        for _ in 0..ROUNDS {
            for (size, (times, memory)) in [size, size * 10].into_iter().zip(&mut samples) {
                let daemon = Daemon::start(&tree);
                times.push(work(&daemon, size));
                memory.push(daemon.usage().peak);
            }
        }
        let [small, large] = samples.map(|(times, memory)| [median(times).into(), Figure::bytes(median(memory))]);
        for (at, what) in ["time", "peak memory"].into_iter().enumerate() {
            report
                .row(format!("{} {unit}: {what}", grouped(size * 10)), large[at])
                .beside(format!("{} {unit}", grouped(size)), Some(small[at]))
                .target(Target::Within(12.0));
        }
    }
}

/// Ten times over: read a line, have an outside process shift it, and edit it by its old id.
fn long_file(daemon: &Daemon<'_>, lines: usize) -> Duration {
    let (ann, mut source, mut rng) = (daemon.agent("ann"), Source::new(0, lines), Rng::with_seed(1));
    let mut text = source.text();
    daemon.tree.save("long.rs", &text);
    let round = |shift: u32| {
        let change = source.revise_any(&mut rng);
        let line = change.line as u32 + shift;
        let (mut shown, read) = timed(|| page(&ann, Read::new("long.rs").start(line).end(line)));
        text = format!("// Note {shift}.\n{text}");
        daemon.tree.save("long.rs", &text);
        let edit = Edit::new().replace_line("long.rs", shown.excerpt.lines.remove(0).id.unwrap(), &change.new);
        let (_, edit) = timed(|| granted(ann.edit(edit)));
        text = text.replacen(&change.old, &change.new, 1);
        assert!(daemon.tree.text("long.rs") == text);
        read + edit
    };
    (0..10).map(round).sum()
}

/// One agent reads each file, and then asks for a sweep of them all.
fn many_files(daemon: &Daemon<'_>, files: usize) -> Duration {
    let ann = daemon.agent("ann");
    let (_, time) = timed(|| {
        (0..files).for_each(|n| drop(page(&ann, Read::new(source::path(n)))));
        granted(ann.changes());
    });
    time
}

/// Every agent reads the same files, one of those changes, and every agent is told.
fn many_agents(daemon: &Daemon<'_>, count: usize) -> Duration {
    let agents: Vec<_> = (0..count).map(|n| daemon.agent(format!("agent{n}"))).collect();
    let changed = format!("// Changed.\n{}", daemon.tree.text(&source::path(0)));
    let (_, time) = timed(|| {
        for agent in &agents {
            (0..SHARED_FILES).for_each(|n| drop(page(agent, Read::new(source::path(n)))));
        }
        daemon.tree.save(&source::path(0), &changed);
        for agent in &agents {
            let notices = agent.changes().unwrap().notices;
            assert_eq!(notices.iter().filter(|notice| matches!(notice, Notice::Changed(_))).count(), 1);
        }
    });
    time
}
