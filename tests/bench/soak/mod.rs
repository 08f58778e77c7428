//! Sixteen agents at work for minutes, while rustfmt, git and pulls rewrite their files and the daemon is killed.
//!
//! The work goes in rounds. After each, all is still, and every acknowledged edit is looked for on disk. Then one
//! agent's work is committed, or everyone's is wiped and reapplied, and the result is checked in full.

mod editor;
mod outside;
mod work;

use std::sync::atomic::{AtomicU32, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use fastrand::Rng;
use readledger_client::{Autostart, Client};
use rustix::process::{Pid, Signal, kill_process};

use crate::report::{Figure, Report, Table, Target};
use crate::rig::process::{self, Usage};
use crate::rig::{Daemon, Tree};
use crate::source;
use crate::timing::in_parallel;
use editor::Editor;
use outside::Outside;
use work::is_damaged;

pub const DEFAULT: Duration = Duration::from_secs(600);
const ROUND: Duration = Duration::from_secs(3);
const AGENTS: usize = 16;
const FILES: usize = 24;
const LINES: usize = 200;
const SAMPLES: u32 = 10;

/// What the soak counts, in the order of its table.
#[derive(Clone, Copy)]
enum Count {
    Formats,
    Stashes,
    Checkouts,
    Commits,
    Amends,
    Branches,
    Pulls,
    Reapplies,
    Kills,
    Acknowledged,
    Refused,
    Unknown,
    Failed,
    CatchUp,
    Committed,
    Overwritten,
    OverwrittenEarlier,
    Deleted,
    NoticedAfterCrash,
    OnlyChanged,
    SilentAfterCrash,
    Silent,
    CommitsRefused,
    Swept,
    Uncommitted,
    NotRestored,
    Damaged,
    Strays,
}

/// Each count's name, and whether it must be zero.
const COUNTS: [(Count, &str, bool); 28] = [
    (Count::Formats, "rustfmt runs", false),
    (Count::Stashes, "`git stash` runs", false),
    (Count::Checkouts, "`git checkout` runs", false),
    (Count::Commits, "Commits of one agent's work", false),
    (Count::Amends, "Amends", false),
    (Count::Branches, "Commits to a branch", false),
    (Count::Pulls, "Pulls", false),
    (Count::Reapplies, "`reapply` runs", false),
    (Count::Kills, "`kill -9` of the daemon", false),
    (Count::Acknowledged, "Edits acknowledged", false),
    (Count::Refused, "Edits refused", false),
    (Count::Unknown, "Edits answered `[outcome_unknown]`", false),
    (Count::Failed, "Calls that got no answer", true),
    (Count::CatchUp, "Most calls of `changes` to hear of every file", false),
    (Count::Committed, "Edits committed", false),
    (Count::Overwritten, "Edits gone, and their agent told `[overwritten]`", false),
    (Count::OverwrittenEarlier, "Edits gone with `[changed]`, after `[overwritten]` in an earlier round", true),
    (Count::Deleted, "Edits gone, and their agent told `[deleted]`", false),
    (Count::NoticedAfterCrash, "Edits gone after a crash, with another notice for the file", true),
    (Count::OnlyChanged, "Edits gone without a crash, with only `[changed]`", true),
    (Count::SilentAfterCrash, "Edits gone after a crash, with no notice", true),
    (Count::Silent, "Edits gone without a crash, with no notice", true),
    (Count::CommitsRefused, "Commits refused, though each agent has statements of its own", true),
    (Count::Swept, "Edits in another agent's commit", true),
    (Count::Uncommitted, "Edits on disk that their agent's commit lacks", true),
    (Count::NotRestored, "Edits that a wipe took and `reapply` did not bring back", true),
    (Count::Damaged, "Files damaged", true),
    (Count::Strays, "Temp files left", true),
];

#[derive(Default)]
struct Tally([AtomicU32; COUNTS.len()]);

impl Tally {
    fn add(&self, count: Count) {
        self.0[count as usize].fetch_add(1, Ordering::SeqCst);
    }

    fn raise(&self, count: Count, least: u32) {
        self.0[count as usize].fetch_max(least, Ordering::SeqCst);
    }

    fn get(&self, count: Count) -> u32 {
        self.0[count as usize].load(Ordering::SeqCst)
    }
}

struct Sample {
    at: Duration,
    uptime: u64,
    acknowledged: u32,
    usage: Usage,
    /// The memory that the daemon counts against its cap.
    counted: u64,
    store: u64,
}

pub fn run(report: &mut Report, length: Duration) {
    let tree = Tree::new();
    tree.fill(FILES, LINES);
    let (daemon, tally, mut rng) = (Daemon::start(&tree), Tally::default(), Rng::with_seed(1));
    let mut outside = Outside::new(&daemon, &tally);
    // These clients start a new daemon when theirs dies, as a harness's would.
    let agent = |n| daemon.new_client(Autostart::On).agent(&tree.root, work::name(n));
    let mut editors: Vec<_> = (0..AGENTS).map(|n| Editor::new(n, agent(n), &tally)).collect();
    let client = daemon.new_client(Autostart::On);

    let (began, mut samples) = (Instant::now(), Vec::new());
    while began.elapsed() < length {
        let end = Instant::now() + ROUND;
        thread::scope(|scope| {
            scope.spawn(|| in_parallel(&mut editors, |editor| editor.work_until(end)));
            scope.spawn(|| outside.work_until(end));
            // A restart would hide a leak, so the second half has none.
            if began.elapsed() < length / 2 && rng.bool() {
                thread::sleep(ROUND.mul_f64(rng.f64()));
                kill(&client, &tally);
            }
        });
        let texts: Vec<_> = (0..FILES).map(|file| tree.text(&source::path(file))).collect();
        let committed = outside::BRANCHES.map(|branch| work::texts_at(&tree, branch));
        in_parallel(&mut editors, |editor| editor.audit(&texts, &committed));
        for (file, text) in texts.iter().enumerate().filter(|&(file, text)| is_damaged(file, text)) {
            eprintln!("{} is damaged:\n{text}", source::path(file));
            tally.add(Count::Damaged);
        }
        if rng.u8(..4) == 0 {
            work::wipe_and_reapply(&daemon, &editors, &tally);
        } else {
            work::commit_in_full(&daemon, &editors[rng.usize(..AGENTS)], &tally);
        }
        if tally.get(Count::Damaged) > 0 {
            break;
        }
        if began.elapsed() >= length * (samples.len() as u32 + 1) / SAMPLES {
            samples.push(sample(&client, began.elapsed(), &tally));
        }
    }
    for stray in process::output(&mut tree.git(&["ls-files", "--others"])).lines() {
        eprintln!("{stray} was left behind");
        tally.add(Count::Strays);
    }
    conclude(report, &tally, &samples);
}

/// Kills the daemon of the soak's own private socket.
fn kill(client: &Client, tally: &Tally) {
    let pid = client.connect().unwrap().pid;
    kill_process(Pid::from_raw(pid as i32).unwrap(), Signal::KILL).unwrap();
    tally.add(Count::Kills);
}

fn sample(client: &Client, at: Duration, tally: &Tally) -> Sample {
    let status = client.status().unwrap();
    let (usage, acknowledged) = (Usage::of(status.pid), tally.get(Count::Acknowledged));
    Sample { at, uptime: status.uptime, acknowledged, usage, counted: status.memory_bytes, store: status.store.bytes }
}

fn conclude(report: &mut Report, tally: &Tally, samples: &[Sample]) {
    let mut rows = Vec::new();
    for (count, name, must_be_zero) in COUNTS {
        rows.push(vec![name.to_owned(), tally.get(count).to_string(), if must_be_zero { "0" } else { "" }.to_owned()]);
        if must_be_zero && tally.get(count) > 0 {
            report.fault(format!("{name}: {}.", tally.get(count)));
        }
    }
    report.table(Table { head: &["Soak", "Count", "Target"], rows });

    let gauges = |sample: &Sample| {
        let [resident, counted, store] = [sample.usage.resident, sample.counted, sample.store].map(Figure::bytes);
        [resident, counted, Figure::Count(sample.usage.descriptors), store]
    };
    let row = |sample: &Sample| {
        let counts = [sample.at.as_secs(), sample.uptime, sample.acknowledged.into()].map(|count| count.to_string());
        counts.into_iter().chain(gauges(sample).map(|figure| figure.to_string())).collect()
    };
    let head = &["Seconds", "Daemon's uptime", "Edits", "Memory", "Counted against the cap", "Descriptors", "Store"];
    report.table(Table { head, rows: samples.iter().map(row).collect() });

    if let [.., earlier, _, _, last] = samples {
        for (at, name) in ["memory", "counted memory", "descriptors", "store size"].into_iter().enumerate() {
            report
                .row(format!("Soak: {name} at the end"), gauges(last)[at])
                .beside(format!("at {} s", earlier.at.as_secs()), Some(gauges(earlier)[at]))
                .target(Target::Within(1.1));
        }
    }
}
