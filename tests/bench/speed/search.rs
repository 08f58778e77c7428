//! The `search` command against ripgrep. Both pay for starting a process.

use std::process::Command;

use crate::report::{Report, Target};
use crate::rig::peers::Peer;
use crate::rig::{Daemon, Tree, process};
use crate::source::{self, Source};
use crate::timing::{Trial, interleave, timed};

const FILES: usize = 5_000;
const LINES: usize = 200;
/// Few enough for one page, so that both must search every file.
const HITS: usize = 50;

pub fn run(report: &mut Report) {
    let tree = Tree::new();
    tree.fill(FILES, LINES);
    for n in (0..FILES).step_by(FILES / HITS) {
        tree.save(&source::path(n), &format!("{}const NEEDLE_{n}: u8 = 0;\n", Source::new(n, LINES).text()));
    }
    let daemon = Daemon::start(&tree);
    for (kind, ours, theirs) in [
        ("a literal", &["NEEDLE_"][..], &["-F", "NEEDLE_"][..]),
        ("a regex", &["--regex", r"[A-Z]{4,}_\d+"], &[r"[A-Z]{4,}_\d+"]),
    ] {
        let mut rivals = vec![searcher(daemon.command(&["search", "--agent", "ann"]), ours)];
        rivals.extend(Peer::Ripgrep.find().map(|rg| searcher(tree.command(rg), &[&["-n"], theirs, &["."]].concat())));
        let medians = interleave(20, 1, rivals);
        report
            .row(format!("Search for {kind} in 5,000 files"), medians[0])
            .beside("ripgrep", medians.get(1).copied())
            .target(Target::Within(1.5));
    }
}

fn searcher(mut command: Command, arguments: &[&str]) -> Trial<'static> {
    command.args(arguments);
    Box::new(move || {
        let (found, time) = timed(|| process::output(&mut command));
        assert_eq!(found.matches("const NEEDLE_").count(), HITS, "{found}");
        time
    })
}
