//! What the daemon costs at rest, and how soon it answers after a start.

use std::fs;
use std::path::Path;
use std::thread;
use std::time::Duration;

use readledger_client::{Read, State};

use crate::report::{Figure, Report, Target};
use crate::rig::process::Usage;
use crate::rig::watchman::Watchman;
use crate::rig::{Daemon, Tree, page};
use crate::source;
use crate::timing::{Trial, in_parallel, interleave, median, timed};

/// Long enough for the store to be written, and the background crawl to end.
const SETTLE: Duration = Duration::from_secs(3);
const WINDOW: Duration = Duration::from_secs(4);

/// The share of one core that each uses while nothing happens.
pub fn idle_cpu(daemon: &Daemon<'_>, watchman: Option<&Watchman>) -> (Figure, Option<Figure>) {
    thread::sleep(SETTLE);
    let (ours, theirs) = (daemon.usage(), watchman.map(Watchman::usage));
    thread::sleep(WINDOW);
    let share = |from: Usage, to: Usage| Figure::Percent((to.cpu - from.cpu).div_duration_f64(WINDOW) * 100.0);
    (share(ours, daemon.usage()), theirs.zip(watchman).map(|(from, watchman)| share(from, watchman.usage())))
}

pub fn idle(report: &mut Report) {
    const FILES: usize = 100_000;
    let tree = Tree::new();
    // Only their number matters, and empty files are quick to make.
    (1..FILES).for_each(|n| tree.save(&source::path(n), ""));
    tree.fill(1, 100);
    tree.commit();
    let first_read = |daemon: &Daemon<'_>| timed(|| page(&daemon.agent("ann"), Read::new(source::path(0)))).1;

    let ours: Trial<'_> = Box::new(|| first_read(&Daemon::start(&tree)));
    let crawl: Trial<'_> = Box::new(|| {
        let (files, time) = timed(|| count_files(&tree.root));
        assert!(files >= FILES);
        time
    });
    let medians = interleave(5, 1, vec![ours, crawl]);
    report
        .row("First read in a 100,000-file tree", medians[0])
        .beside("listing the tree", Some(medians[1]))
        .target(Target::Faster(1.0));

    let (daemon, watchman) = (Daemon::start(&tree), Watchman::watch(&tree));
    first_read(&daemon);
    let (ours, theirs) = idle_cpu(&daemon, watchman.as_ref());
    report.row("Idle in that tree: CPU", ours).beside("watchman", theirs).target(Target::AtMost(Figure::Percent(0.0)));
    report
        .row("Idle in that tree: memory", Figure::bytes(daemon.usage().resident))
        .beside("watchman", watchman.map(|watchman| Figure::bytes(watchman.usage().resident)))
        .target(Target::AtMost(Figure::Megabytes(40.0)));
}

fn count_files(folder: &Path) -> usize {
    let entries = fs::read_dir(folder).unwrap().map(Result::unwrap).filter(|entry| entry.file_name() != ".git");
    entries.map(|entry| if entry.file_type().unwrap().is_dir() { count_files(&entry.path()) } else { 1 }).sum()
}

pub fn ledger(report: &mut Report) {
    const FILES: usize = 1_000;
    let tree = Tree::new();
    tree.fill(FILES, 200);
    let mut daemon = Daemon::start(&tree);
    let agents: Vec<_> = (0..64).map(|n| daemon.agent(format!("agent{n}"))).collect();
    in_parallel(&agents, |agent| (0..FILES).for_each(|n| drop(page(agent, Read::new(source::path(n))))));
    thread::sleep(SETTLE);
    report
        .row("64 agents that read the same 1,000 files: peak memory", Figure::bytes(daemon.usage().peak))
        .target(Target::AtMost(Figure::Megabytes(100.0)));

    let last = source::path(FILES - 1);
    let restart = |agent: &readledger_client::Agent| {
        daemon.client.stop().unwrap();
        let (state, time) = timed(|| {
            daemon.relaunch();
            agent.check(&last)
        });
        assert_eq!(state.unwrap(), State::Fresh, "the ledger should be back");
        time
    };
    report
        .row("Start to first answer, with that ledger", median(agents[..5].iter().map(restart).collect()))
        .target(Target::AtMost(Figure::millis(500)));
}
