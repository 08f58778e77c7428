//! One agent's edits: those that land, and one that misses.

use std::fs::{self, File};
use std::io::Write;

use fastrand::Rng;
use readledger_client::{Edit, Effect, Read};

use crate::report::{Figure, Report, Target};
use crate::rig::mcp::{Address, Mcp, Server};
use crate::rig::{Daemon, Tree, granted, page};
use crate::source::Source;
use crate::timing::{Trial, grouped, interleave, timed};

/// On tmpfs, where neither side pays for the disk. Only readledger would, since no peer syncs.
pub fn run(report: &mut Report) {
    for (lines, rounds, times) in [(100, 60, 1.2), (2_000, 40, 2.5), (20_000, 20, 6.0)] {
        for address in [Address::String, Address::Id] {
            // The peers work in a tree of their own, or the daemon would follow their edits meanwhile.
            let trees = [(); 2].map(|()| Tree::under("/dev/shm".as_ref()));
            let [ours, theirs] = trees.each_ref().map(Daemon::start);
            let servers = Server::taking(address);
            let trial =
                |&server| editor(server, if server == Server::Readledger { &ours } else { &theirs }, address, lines);
            let medians = interleave(rounds, 5, servers.iter().map(trial).collect());
            let of = |server| servers.iter().position(|&s| s == server).map(|at| medians[at]);

            let measure = format!("One-line edit over MCP {address}, {} lines, on tmpfs", grouped(lines));
            report.row(&measure, medians[0]).beside(Server::Octofs, of(Server::Octofs)).target(Target::Faster(times));
            if let Some(time) = of(Server::Filesystem) {
                report.row(&measure, medians[0]).beside(Server::Filesystem, Some(time));
            }
        }
    }
}

fn editor<'a>(server: Server, daemon: &'a Daemon<'_>, address: Address, lines: usize) -> Trial<'a> {
    let (mut source, mut rng) = (Source::new(0, lines), Rng::with_seed(1));
    let path = format!("{server}/f.rs");
    daemon.tree.save(&path, &source.text());
    let mut mcp = Mcp::start(server, daemon, "ann");
    let mut expected = source.text();
    Box::new(move || {
        let change = source.revise_any(&mut rng);
        expected = expected.replacen(&change.old, &change.new, 1);
        let edit = mcp.prepare(&path, change.line - 2..=change.line + 1, address, change);
        let (answer, time) = timed(|| mcp.apply(&edit));
        answer.expect("the edit should land");
        assert!(daemon.tree.text(&path) == expected, "{server} wrote something else");
        time
    })
}

/// The client crate against the least that a durable, atomic write costs.
pub fn commit(report: &mut Report) {
    let tree = Tree::new();
    let daemon = Daemon::start(&tree);
    let (mut source, mut rng, ann) = (Source::new(0, 2_000), Rng::with_seed(1), daemon.agent("ann"));
    let text = source.text();
    tree.save("f.rs", &text);
    // In a tree of its own, the floor gives the daemon no events to handle.
    let bare = Tree::new();
    let (temp, target) = (bare.root.join("temp"), bare.root.join("f.rs"));

    let ours: Trial<'_> = Box::new(|| {
        let change = source.revise_any(&mut rng);
        page(&ann, Read::new("f.rs").around([change.line as u32]).context(2));
        let (reply, time) = timed(|| ann.edit(Edit::new().replace("f.rs", change.old, change.new)));
        assert_eq!(granted(reply).files[0].effect, Effect::Edited);
        time
    });
    let floor: Trial<'_> = Box::new(|| {
        let (written, time) = timed(|| {
            let mut file = File::create_new(&temp)?;
            file.write_all(text.as_bytes())?;
            file.sync_all()?;
            fs::rename(&temp, &target)?;
            File::open(&bare.root)?.sync_all()
        });
        written.unwrap();
        time
    });
    let medians = interleave(60, 10, vec![ours, floor]);
    assert!(tree.text("f.rs") == source.text());
    report
        .row("One-line edit through the client crate, 2,000 lines", medians[0])
        .beside("a write that syncs file and folder", Some(medians[1]))
        .target(Target::Within(1.5));
}

/// Ten lines quoted from memory, with one word wrong.
pub fn miss(report: &mut Report) {
    let tree = Tree::new();
    let daemon = Daemon::start(&tree);
    let source = Source::new(0, 20_000);
    tree.save("f.rs", &source.text());
    let servers = Server::taking(Address::String);
    let rival = |&server: &Server| -> Trial<'_> {
        let (mut mcp, mut rng, source) = (Mcp::start(server, &daemon, "ann"), Rng::with_seed(1), &source);
        Box::new(move || {
            let first = rng.usize(..2_000) * 10 + 1;
            mcp.read("f.rs", first..=first + 9);
            let quote: Vec<_> = (first..first + 10).map(|n| source.line(n)).collect();
            let quote = quote.join("\n").replacen("compute", "calculate", 1);
            let (answer, time) = timed(|| mcp.replace("f.rs", &quote, "// Gone."));
            let refusal = answer.expect_err("the edit should be refused");
            assert!(server != Server::Readledger || refusal.contains("[string_not_found]"), "{refusal}");
            time
        })
    };
    let medians = interleave(10, 1, servers.iter().map(rival).collect());
    let measure = "A 10-line string that misses, 20,000 lines";
    let mut peers = servers.iter().zip(&medians).skip(1);
    let row = report.row(measure, medians[0]);
    row.target(Target::AtMost(Figure::millis(10)));
    if let Some((server, &time)) = peers.next() {
        row.beside(server, Some(time));
    }
    for (server, &time) in peers {
        report.row(measure, medians[0]).beside(server, Some(time));
    }
}
