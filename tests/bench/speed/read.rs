//! Reads, outlines, and the two answers that carry no text.

use fastrand::Rng;
use readledger_client::{Read, Reading, State};
use serde_json::json;

use crate::report::{Report, Target};
use crate::rig::echo::Echo;
use crate::rig::mcp::{Address, Mcp, Server};
use crate::rig::{Daemon, Tree, granted, page};
use crate::source::Source;
use crate::timing::{Trial, grouped, interleave, median, timed};

pub fn run(report: &mut Report) {
    let tree = Tree::new();
    let daemon = Daemon::start(&tree);
    let source = Source::new(0, 20_000);
    tree.save("f.rs", &source.text());
    let rival = |server| -> Trial<'_> {
        let (mut mcp, mut rng, source) = (Mcp::start(server, &daemon, "ann"), Rng::with_seed(1), &source);
        Box::new(move || {
            let first = rng.usize(..1_970) * 10 + 3;
            let (text, time) = timed(|| mcp.read("f.rs", first..=first + 199));
            assert!([first, first + 199].iter().all(|&n| text.contains(&source.line(n))), "{text}");
            time
        })
    };
    // The servers that give ids are also those that read ranges.
    let medians = interleave(60, 10, Server::taking(Address::Id).into_iter().map(rival).collect());
    report
        .row("200-line read over MCP, 20,000 lines", medians[0])
        .beside(Server::Octofs, medians.get(1).copied())
        .target(Target::Faster(3.0));
}

pub fn check(report: &mut Report) {
    let tree = Tree::new();
    let daemon = Daemon::start(&tree);
    tree.save("f.rs", &Source::new(0, 2_000).text());
    let (ann, mut echo) = (daemon.agent("ann"), Echo::new());
    page(&ann, Read::new("f.rs").end(240));

    let check: Trial<'_> = Box::new(|| {
        let (state, time) = timed(|| ann.check("f.rs"));
        assert_eq!(state.unwrap(), State::Fresh);
        time
    });
    let mut turns = 0..;
    let unchanged: Trial<'_> = Box::new(|| {
        let turn = turns.next().unwrap();
        // The daemon stops vouching for text once much else has been sent after it.
        if turn % 500 == 0 {
            page(&ann, Read::new("f.rs").end(240));
        }
        // A read that is soon repeated would get the text.
        let start = 1 + turn % 120;
        let (reply, time) = timed(|| ann.read(Read::new("f.rs").start(start).end(start + 119)));
        assert!(matches!(granted(reply), Reading::Unchanged(_)));
        time
    });
    let floor: Trial<'_> = Box::new(|| timed(|| echo.round_trip()).1);
    let medians = interleave(200, 100, vec![check, unchanged, floor]);
    for (name, &ours) in ["`check`", "`[unchanged]`"].iter().zip(&medians) {
        report
            .row(format!("{name} through the client crate"), ours)
            .beside("socket round trip", Some(medians[2]))
            .target(Target::Within(2.5));
    }
}

pub fn outline(report: &mut Report) {
    let tree = Tree::new();
    let daemon = Daemon::start(&tree);
    let ann = daemon.agent("ann");
    for lines in [2_000, 20_000] {
        let outline = |path: &str| {
            let (output, time) =
                timed(|| ann.call_tool("read", &json!({"path": path, "outline": true, "force": true})));
            assert!(output.text.contains("fn step_12()") && !output.text.contains("let value"), "{}", output.text);
            time
        };
        let (mut first, mut again) = (Vec::new(), Vec::new());
        for n in 0..15 {
            let path = format!("f{lines}-{n}.rs");
            tree.save(&path, &Source::new(n, lines).text());
            first.push(outline(&path));
            again.push(outline(&path));
        }
        report.row(format!("Outline of a new version, {} lines", grouped(lines)), median(first));
        report.row(format!("The same outline again, {} lines", grouped(lines)), median(again));
    }
}
