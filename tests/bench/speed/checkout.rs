//! A `git checkout` that rewrites every file in a large ledger.

use std::collections::HashSet;
use std::thread;
use std::time::{Duration, Instant};

use readledger_client::oversight::Event;
use readledger_client::{Read, Subscription};

use crate::report::{Figure, Report, Target};
use crate::rig::{Daemon, Tree, page, process};
use crate::source::{self, Source};
use crate::timing::{PATIENCE, median, percentile, timed, wait_for};

const FILES: usize = 5_000;
const LINES: usize = 100;

pub fn run(report: &mut Report) {
    let tree = Tree::new();
    tree.save("still.rs", &Source::new(0, LINES).text());
    tree.fill(FILES, LINES);
    tree.commit();
    process::output(&mut tree.git(&["checkout", "-qb", "other"]));
    (0..FILES).for_each(|n| tree.save(&source::path(n), &Source::new(FILES + n, LINES).text()));
    tree.commit();

    let (mut lags, mut checkouts, mut reads) = (Vec::new(), Vec::new(), Vec::new());
    for branch in ["main", "other", "main"] {
        let daemon = Daemon::start(&tree);
        let (ann, bob) = (daemon.agent("ann"), daemon.agent("bob"));
        (0..FILES).for_each(|n| drop(page(&ann, Read::new(source::path(n)))));
        let feed = daemon.client.subscribe(&tree.root).unwrap();
        tree.flush();
        thread::scope(|scope| {
            let marked = scope.spawn(|| all_stale(&daemon, feed));
            let git = scope.spawn(|| {
                let (_, time) = timed(|| process::output(&mut tree.git(&["checkout", "-q", branch])));
                (time, Instant::now())
            });
            while !(marked.is_finished() && git.is_finished()) {
                reads.push(timed(|| page(&bob, Read::new("still.rs"))).1);
                thread::sleep(Duration::from_millis(1));
            }
            let (time, ended) = git.join().unwrap();
            checkouts.push(time);
            lags.push(marked.join().unwrap().saturating_duration_since(ended));
        });
        assert_eq!(stale_files(&daemon), FILES);
    }
    report
        .row("Checkout of 5,000 ledger files: git's exit to all stale", median(lags))
        .beside("the checkout itself", Some(median(checkouts)))
        .target(Target::AtMost(Figure::millis(500)));
    report.row("Another agent's reads meanwhile: p99", percentile(reads.clone(), 99));
    report.row("Another agent's reads meanwhile: slowest", percentile(reads, 100));
}

/// When the last file was known to be stale.
fn all_stale(daemon: &Daemon<'_>, mut feed: Subscription) -> Instant {
    let mut stale = HashSet::new();
    while stale.len() < FILES {
        match feed.next_timeout(PATIENCE).unwrap().expect("every file should be announced") {
            Event::Changed(event) | Event::Deleted(event) if event.stale == ["ann"] => drop(stale.insert(event.path)),
            Event::Resync => {
                wait_for("every file to be stale", || (stale_files(daemon) == FILES).then_some(()));
                break;
            }
            _ => {}
        }
    }
    Instant::now()
}

fn stale_files(daemon: &Daemon<'_>) -> usize {
    daemon.client.status().unwrap().workspaces[0].agents.iter().map(|agent| agent.stale.len()).sum()
}
