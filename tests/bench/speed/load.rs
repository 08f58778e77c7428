//! 256 clients on 10,000 ledger files: flat out, and at steady offered rates.

use std::collections::VecDeque;
use std::thread;
use std::time::{Duration, Instant};

use fastrand::Rng;
use readledger_client::{Agent, Edit, Effect, Read, Reading};

use crate::report::{Figure, Report, Target};
use crate::rig::echo::Echo;
use crate::rig::{Daemon, Tree, granted, page};
use crate::source::{self, Source};
use crate::timing::{grouped, in_parallel, percentile};

const CLIENTS: usize = 256;
const FILES: usize = 10_000;
const LINES: usize = 100;
const READ_LINES: u32 = 40;
const OFFERED: u32 = 20_000;
/// A rate that a small machine sustains, so that it shows a latency and not a backlog.
const MODEST: u32 = 5_000;
const PHASE: Duration = Duration::from_secs(5);
/// Time for every thread to start before the first request is due.
const LEAD: Duration = Duration::from_millis(200);

#[derive(Clone, Copy, PartialEq, Eq)]
enum Served {
    Text,
    Unchanged,
    Check,
    Edit,
}

/// An agent that edits its own files, and also reads those of the next, so that each edit leads to a notice.
struct Worker {
    agent: Agent,
    own: Vec<(String, Source)>,
    held: Vec<String>,
    /// Its latest reads that it has not yet repeated.
    recent: VecDeque<Read>,
    rng: Rng,
}

impl Worker {
    fn new(daemon: &Daemon<'_>, n: usize) -> Self {
        let files_of = |n: usize| (n % CLIENTS..FILES).step_by(CLIENTS);
        let own = files_of(n).map(|file| (source::path(file), Source::new(file, LINES))).collect();
        let held: Vec<_> = files_of(n).chain(files_of(n + 1)).map(source::path).collect();
        let agent = daemon.agent(format!("agent{n}"));
        held.iter().for_each(|path| drop(page(&agent, Read::new(path))));
        Self { agent, own, held, recent: VecDeque::new(), rng: Rng::with_seed(n as u64) }
    }

    /// Of 100 requests, 40 read text, 30 repeat a read, 28 are checks and 2 are edits.
    fn request(&mut self) -> Served {
        let path = &self.held[self.rng.usize(..self.held.len())];
        match self.rng.u8(..100) {
            0..2 => {
                let file = self.rng.usize(..self.own.len());
                let (path, source) = &mut self.own[file];
                let change = source.revise_any(&mut self.rng);
                let receipt = granted(self.agent.edit(Edit::new().replace(path, change.old, change.new)));
                assert_eq!(receipt.files[0].effect, Effect::Edited);
                Served::Edit
            }
            2..30 => {
                self.agent.check(path).expect("a check should not be refused");
                Served::Check
            }
            30..60 if !self.recent.is_empty() => match granted(self.agent.read(self.recent.pop_front().unwrap())) {
                Reading::Unchanged(_) => Served::Unchanged,
                Reading::Hunks(_) | Reading::Page(_) => Served::Text,
                other => panic!("a file was read as {other:?}"),
            },
            _ => {
                let start = self.rng.u32(1..=LINES as u32 - READ_LINES);
                let read = Read::new(path).start(start).end(start + READ_LINES - 1);
                assert_eq!(page(&self.agent, read.clone()).excerpt.lines.len(), READ_LINES as usize);
                self.recent.truncate(15);
                self.recent.push_front(read);
                Served::Text
            }
        }
    }
}

pub fn run(report: &mut Report) {
    let tree = Tree::new();
    tree.fill(FILES, LINES);
    let daemon = Daemon::start(&tree);
    let mut workers: Vec<_> = (0..CLIENTS).map(|n| Worker::new(&daemon, n)).collect();
    let mut echoes: Vec<_> = (0..CLIENTS).map(|_| Echo::new()).collect();

    let cpu_before = daemon.usage().cpu;
    let served = flat_out(&mut workers, Worker::request);
    let cpu = daemon.usage().cpu - cpu_before;
    let unchanged = served.iter().filter(|&&served| served == Served::Unchanged).count();
    assert!(unchanged * 4 > served.len(), "only {unchanged} of {} answers were [unchanged]", served.len());
    let rate = |count: usize| Figure::PerSecond(count as f64 / PHASE.as_secs_f64());
    report
        .row("256 clients, 10,000 files: requests, flat out", rate(served.len()))
        .beside("socket round trips", Some(rate(flat_out(&mut echoes, Echo::round_trip).len())))
        .target(Target::AtLeast(Figure::PerSecond(OFFERED.into())));
    report.row("256 clients, 10,000 files: the daemon's CPU time for a request", cpu / served.len() as u32);

    let is_read = |&(served, _): &(Served, _)| matches!(served, Served::Text | Served::Unchanged);
    for (offered, target) in [(OFFERED, Some(Figure::millis(5))), (MODEST, None)] {
        let answers = paced(&mut workers, offered, Worker::request);
        let reads: Vec<_> = answers.into_iter().filter(is_read).map(|(_, time)| time).collect();
        let floor: Vec<_> = paced(&mut echoes, offered, Echo::round_trip).into_iter().map(|((), time)| time).collect();
        let measure = |rank| format!("256 clients at {} requests a second: {rank} of reads", grouped(offered as usize));
        let at = |percent| (percentile(reads.clone(), percent), Some(percentile(floor.clone(), percent)));
        let ((p50, p50_floor), (p99, p99_floor)) = (at(50), at(99));
        report.row(measure("median"), p50).beside("socket round trip", p50_floor);
        let row = report.row(measure("p99"), p99).beside("socket round trip", p99_floor);
        if let Some(most) = target {
            row.target(Target::AtMost(most));
        }
    }
    report
        .row("256 clients, 10,000 files: peak memory", Figure::bytes(daemon.usage().peak))
        .target(Target::AtMost(Figure::Megabytes(200.0)));

    for (path, source) in workers.iter().flat_map(|worker| &worker.own) {
        assert!(tree.text(path) == source.text(), "{path} holds something else");
    }
}

/// The answers that came within one phase, with each client asking again as soon as it has one.
fn flat_out<C: Send, T: Send>(clients: &mut [C], request: impl Fn(&mut C) -> T + Sync) -> Vec<T> {
    let start = Instant::now() + LEAD;
    let answers = in_parallel(clients, |client| {
        sleep_until(start);
        std::iter::repeat_with(|| request(client)).take_while(|_| start.elapsed() < PHASE).collect::<Vec<_>>()
    });
    answers.into_iter().flatten().collect()
}

/// Each answer, and how long after its request was due it came. A stall thus counts against every request that it
/// held up, and not only against the one in flight.
fn paced<C: Send, T: Send>(clients: &mut [C], rate: u32, request: impl Fn(&mut C) -> T + Sync) -> Vec<(T, Duration)> {
    let (start, gap) = (Instant::now() + LEAD, Duration::from_secs(1) / rate);
    let answers = in_parallel(clients.iter_mut().zip(0..), |(client, first)| {
        let schedule = (first..rate * PHASE.as_secs() as u32).step_by(CLIENTS).map(|n| start + gap * n);
        let answers = schedule.map(|due| {
            assert!(due.elapsed() < PHASE * 6, "the daemon fell hopelessly behind");
            sleep_until(due);
            (request(client), due.elapsed())
        });
        answers.collect::<Vec<_>>()
    });
    answers.into_iter().flatten().collect()
}

fn sleep_until(time: Instant) {
    thread::sleep(time.saturating_duration_since(Instant::now()));
}
