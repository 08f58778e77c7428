//! Timing rivals in turns, so that a busy moment of the machine falls on all of them.

use std::thread;
use std::time::{Duration, Instant};

/// How long anything may take before the benchmark gives up on it.
pub const PATIENCE: Duration = Duration::from_secs(30);

/// Does the work once, checks the result, and returns the time of the part that counts.
pub type Trial<'a> = Box<dyn FnMut() -> Duration + 'a>;

pub fn timed<T>(work: impl FnOnce() -> T) -> (T, Duration) {
    let began = Instant::now();
    (work(), began.elapsed())
}

/// The median of each rival, in the order given. Each round gives each a turn of `burst` trials, and another goes
/// first. One more round comes before, to warm up.
pub fn interleave(rounds: usize, burst: usize, mut rivals: Vec<Trial<'_>>) -> Vec<Duration> {
    let mut samples = vec![Vec::new(); rivals.len()];
    for round in 0..=rounds {
        for turn in 0..rivals.len() {
            let rival = (round + turn) % rivals.len();
            let times: Vec<_> = (0..burst).map(|_| rivals[rival]()).collect();
            if round > 0 {
                samples[rival].extend(times);
            }
        }
    }
    samples.into_iter().map(median).collect()
}

pub fn median<T: Ord + Copy>(samples: Vec<T>) -> T {
    percentile(samples, 50)
}

pub fn percentile<T: Ord + Copy>(mut samples: Vec<T>, percent: usize) -> T {
    samples.sort_unstable();
    samples[(samples.len() * percent).div_ceil(100) - 1]
}

#[track_caller]
pub fn wait_for<T>(what: &str, mut look: impl FnMut() -> Option<T>) -> T {
    let began = Instant::now();
    loop {
        if let Some(found) = look() {
            return found;
        }
        assert!(began.elapsed() < PATIENCE, "gave up waiting for {what}");
        thread::sleep(Duration::from_millis(1));
    }
}

/// Gives each worker a thread, and returns what they made, in order.
pub fn in_parallel<W: Send, T: Send>(workers: impl IntoIterator<Item = W>, work: impl Fn(W) -> T + Sync) -> Vec<T> {
    thread::scope(|scope| {
        let threads: Vec<_> = workers.into_iter().map(|worker| scope.spawn(|| work(worker))).collect();
        threads.into_iter().map(|thread| thread.join().expect("a worker failed")).collect()
    })
}

/// A number with its thousands set off.
pub fn grouped(number: usize) -> String {
    if number < 1000 { number.to_string() } else { format!("{},{:03}", grouped(number / 1000), number % 1000) }
}
