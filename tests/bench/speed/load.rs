//! 256 clients on 10,000 ledger files: flat out, and at a steady offered rate.
//!
//! One thread drives them all, each on its own connection, so that the daemon has the cores. Its timer ticks once a
//! millisecond, which is part of every paced figure, the floor's included.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use fastrand::Rng;
use readledger_client::{Agent, AsyncClient, Autostart, Edit, Effect, Read, Reading};
use tokio::task::{LocalSet, spawn_local};

use crate::report::{Figure, Report, Target};
use crate::rig::echo::AsyncEcho;
use crate::rig::{Daemon, Tree, granted, page};
use crate::source::{self, Source};
use crate::timing::{grouped, percentile};

const CLIENTS: usize = 256;
const FILES: usize = 10_000;
const LINES: usize = 100;
const READ_LINES: u32 = 40;
const OFFERED: u32 = 10_000;
const PHASE: Duration = Duration::from_secs(5);
/// Time for every client to start before the first request is due.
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
    agent: Agent<AsyncClient>,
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
        let agent = AsyncClient::from(daemon.new_client(Autostart::Off)).agent(agent.root(), agent.name());
        Self { agent, own, held, recent: VecDeque::new(), rng: Rng::with_seed(n as u64) }
    }
}

/// One end of a connection.
trait Requester: 'static {
    type Answer;

    async fn request(&mut self) -> Self::Answer;
}

impl Requester for AsyncEcho {
    type Answer = ();

    async fn request(&mut self) {
        self.round_trip().await;
    }
}

impl Requester for Worker {
    type Answer = Served;

    /// Of 100 requests, 40 read text, 30 repeat a read, 28 are checks and 2 are edits.
    async fn request(&mut self) -> Served {
        let path = &self.held[self.rng.usize(..self.held.len())];
        match self.rng.u8(..100) {
            0..2 => {
                let file = self.rng.usize(..self.own.len());
                let (path, source) = &mut self.own[file];
                let change = source.revise_any(&mut self.rng);
                let receipt = granted(self.agent.edit(Edit::new().replace(path, change.old, change.new)).await);
                assert_eq!(receipt.files[0].effect, Effect::Edited);
                Served::Edit
            }
            2..30 => {
                self.agent.check(path).await.expect("a check should not be refused");
                Served::Check
            }
            30..60 if !self.recent.is_empty() => match granted(self.agent.read(self.recent.pop_front().unwrap()).await)
            {
                Reading::Unchanged(_) => Served::Unchanged,
                Reading::Hunks(_) | Reading::Page(_) => Served::Text,
                other => panic!("a file was read as {other:?}"),
            },
            _ => {
                let start = self.rng.u32(1..=LINES as u32 - READ_LINES);
                let read = Read::new(path).start(start).end(start + READ_LINES - 1);
                let reading = granted(self.agent.read(read.clone().force(true)).await);
                assert!(matches!(reading, Reading::Page(page) if page.excerpt.lines.len() == READ_LINES as usize));
                self.recent.truncate(15);
                self.recent.push_front(read);
                Served::Text
            }
        }
    }
}

pub fn run(report: &mut Report) {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    LocalSet::new().block_on(&runtime, measure(report));
}

async fn measure(report: &mut Report) {
    let tree = Tree::new();
    tree.fill(FILES, LINES);
    let daemon = Daemon::start(&tree);
    let mut workers: Vec<_> = (0..CLIENTS).map(|n| Worker::new(&daemon, n)).collect();
    let mut echoes: Vec<_> = (0..CLIENTS).map(|_| AsyncEcho::new()).collect();
    for worker in &workers {
        worker.agent.client().connect().await.expect("the daemon should answer");
    }

    let cpu_before = daemon.usage().cpu;
    let served = flat_out(&mut workers).await;
    let cpu = daemon.usage().cpu - cpu_before;
    let unchanged = served.iter().filter(|&&served| served == Served::Unchanged).count();
    assert!(unchanged * 4 > served.len(), "only {unchanged} of {} answers were [unchanged]", served.len());
    let rate = |count: usize| Figure::PerSecond(count as f64 / PHASE.as_secs_f64());
    let round_trips = flat_out(&mut echoes).await.len();
    report
        .row("256 clients, 10,000 files: requests, flat out", rate(served.len()))
        .beside("socket round trips", Some(rate(round_trips)))
        .target(Target::AtLeast(rate(round_trips * 3 / 10)));
    report.row("256 clients, 10,000 files: the daemon's CPU time for a request", cpu / served.len() as u32);

    let is_read = |&(served, _): &(Served, _)| matches!(served, Served::Text | Served::Unchanged);
    let reads: Vec<_> = paced(&mut workers, OFFERED).await.into_iter().filter(is_read).map(|(_, time)| time).collect();
    let floor: Vec<_> = paced(&mut echoes, OFFERED).await.into_iter().map(|((), time)| time).collect();
    let measure = |rank| format!("256 clients at {} requests a second: {rank} of reads", grouped(OFFERED as usize));
    let at = |percent| (percentile(reads.clone(), percent), Some(percentile(floor.clone(), percent)));
    let ((p50, p50_floor), (p99, p99_floor)) = (at(50), at(99));
    report.row(measure("median"), p50).beside("socket round trip", p50_floor);
    report.row(measure("p99"), p99).beside("socket round trip", p99_floor).target(Target::AtMost(Figure::millis(5)));
    report
        .row("256 clients, 10,000 files: peak memory", Figure::bytes(daemon.usage().peak))
        .target(Target::AtMost(Figure::Megabytes(200.0)));

    for (path, source) in workers.iter().flat_map(|worker| &worker.own) {
        assert!(tree.text(path) == source.text(), "{path} holds something else");
    }
}

/// The answers that came within one phase, with each client asking again as soon as it has one.
async fn flat_out<C: Requester>(clients: &mut Vec<C>) -> Vec<C::Answer> {
    let start = Instant::now() + LEAD;
    all_at_once(clients, async move |client, _| {
        sleep_until(start).await;
        let mut answers = Vec::new();
        loop {
            let answer = client.request().await;
            if start.elapsed() >= PHASE {
                return answers;
            }
            answers.push(answer);
        }
    })
    .await
}

/// Each answer, and how long after its request was due it came. A stall thus counts against every request that it
/// held up, and not only against the one in flight.
async fn paced<C: Requester>(clients: &mut Vec<C>, rate: u32) -> Vec<(C::Answer, Duration)> {
    let (start, gap) = (Instant::now() + LEAD, Duration::from_secs(1) / rate);
    all_at_once(clients, async move |client, first| {
        let mut answers = Vec::new();
        for due in (first..rate * PHASE.as_secs() as u32).step_by(CLIENTS).map(|n| start + gap * n) {
            assert!(due.elapsed() < PHASE * 6, "the daemon fell hopelessly behind");
            sleep_until(due).await;
            answers.push((client.request().await, due.elapsed()));
        }
        answers
    })
    .await
}

/// Runs `work` for every client and its number, each in a task of this thread.
async fn all_at_once<C: 'static, T: 'static>(
    clients: &mut Vec<C>,
    work: impl AsyncFn(&mut C, u32) -> Vec<T> + Copy + 'static,
) -> Vec<T> {
    let start = |(mut client, number)| spawn_local(async move { (work(&mut client, number).await, client) });
    let tasks: Vec<_> = clients.drain(..).zip(0..).map(start).collect();
    let mut results = Vec::new();
    for task in tasks {
        let (made, client) = task.await.expect("a client failed");
        results.extend(made);
        clients.push(client);
    }
    results
}

async fn sleep_until(time: Instant) {
    if time > Instant::now() {
        tokio::time::sleep_until(time.into()).await;
    }
}
