//! Eight agents, each with an MCP server of its own, editing different lines of one file at once.

use std::time::Duration;

use fastrand::Rng;

use crate::report::{Figure, Report, Target};
use crate::rig::mcp::{Address, Mcp, Server};
use crate::rig::{Daemon, Tree};
use crate::source::{Change, Source};
use crate::timing::{in_parallel, timed};

const AGENTS: usize = 8;
const EDITS_EACH: usize = 100;
const LINES: usize = 3_000;

/// What came of it.
pub struct Shared {
    pub acknowledged: Vec<Change>,
    pub refused: usize,
    pub before: String,
    pub after: String,
    time: Duration,
}

pub fn share(server: Server, address: Address) -> Shared {
    let tree = Tree::new();
    let daemon = Daemon::start(&tree);
    let mut source = Source::new(0, LINES);
    let before = source.text();
    tree.save("f.rs", &before);
    let mut lines: Vec<_> = source.statements().collect();
    Rng::with_seed(1).shuffle(&mut lines);
    let prepare = |(n, lines): (usize, &[usize])| {
        let mut mcp = Mcp::start(server, &daemon, &format!("agent{n}"));
        let edits: Vec<_> = lines.iter().map(|&n| mcp.prepare("f.rs", n..=n, address, source.revise(n))).collect();
        (mcp, edits)
    };
    let mut agents: Vec<_> = lines.chunks(EDITS_EACH).take(AGENTS).enumerate().map(prepare).collect();

    let (_, time) = timed(|| in_parallel(&mut agents, |(mcp, edits)| edits.retain(|edit| mcp.apply(edit).is_ok())));
    let acknowledged: Vec<_> = agents.into_iter().flat_map(|(_, edits)| edits).map(|edit| edit.change).collect();
    Shared { refused: AGENTS * EDITS_EACH - acknowledged.len(), acknowledged, before, after: tree.text("f.rs"), time }
}

/// The peers have no figure here, because they lose edits.
pub fn run(report: &mut Report) {
    for address in [Address::String, Address::Id] {
        let Shared { acknowledged, refused, before, after, time } = share(Server::Readledger, address);
        assert_eq!(refused, 0);
        assert!(acknowledged.iter().fold(before, |text, change| text.replacen(&change.old, &change.new, 1)) == after);
        let rate = Figure::PerSecond(acknowledged.len() as f64 / time.as_secs_f64());
        report
            .row(format!("8 agents on one 3,000-line file: edits over MCP {address}"), rate)
            .target(Target::AtLeast(Figure::PerSecond(500.0)));
    }
}
