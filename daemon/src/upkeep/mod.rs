//! What the daemon does unasked, on two threads that sleep while nothing happens.
//!
//! One follows up the watcher's signals. The other saves to the store, and keeps memory and disk under their caps.

mod eviction;
mod lookout;
mod saving;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

pub use eviction::raise_generations;
use parking_lot::{Condvar, Mutex};
pub use saving::restore;

use crate::state::Daemon;

/// The least time between two rounds of saving.
const SAVE_DELAY: Duration = Duration::from_secs(1);
/// After a round, the thread rests this many times as long as the round took.
const REST: u32 = 20;
const LONGEST_REST: Duration = Duration::from_secs(10);

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Urgency {
    #[default]
    Idle,
    /// There is something to save.
    Work,
    /// A cap may have been passed.
    Pressure,
    Stop,
}

#[derive(Default)]
pub struct Alarm {
    urgency: Mutex<Urgency>,
    rung: Condvar,
    /// Spares most requests the lock.
    has_work: AtomicBool,
    /// Bytes taken in since the last round.
    growth: AtomicUsize,
}

impl Alarm {
    fn ring(&self, urgency: Urgency) {
        let mut current = self.urgency.lock();
        *current = urgency.max(*current);
        self.rung.notify_one();
    }

    pub fn note_work(&self) {
        if !self.has_work.load(Ordering::Relaxed) && !self.has_work.swap(true, Ordering::SeqCst) {
            self.ring(Urgency::Work);
        }
    }

    pub fn note_growth(&self, bytes: usize, cap: usize) {
        if self.growth.fetch_add(bytes, Ordering::Relaxed) + bytes > cap / 4 {
            self.ring(Urgency::Pressure);
        }
    }

    /// Counts `bytes` as taken in, after waiting for a round if they would be more than `cap` since the last one.
    pub fn await_room(&self, bytes: usize, cap: usize) {
        let add = |taken: usize| (taken == 0 || taken + bytes <= cap).then_some(taken + bytes);
        let began = Instant::now();
        while self.growth.fetch_update(Ordering::Relaxed, Ordering::Relaxed, add).is_err()
            && began.elapsed() < LONGEST_REST
        {
            self.ring(Urgency::Pressure);
            std::thread::sleep(Duration::from_millis(5));
        }
    }

    /// Waits until there is work and `rest` has passed, or until `expiry` has.
    fn wait(&self, rest: Duration, expiry: Option<Duration>) -> Urgency {
        let mut urgency = self.urgency.lock();
        match expiry {
            Some(expiry) => drop(self.rung.wait_while_for(&mut urgency, |urgency| *urgency == Urgency::Idle, expiry)),
            None => self.rung.wait_while(&mut urgency, |urgency| *urgency == Urgency::Idle),
        }
        self.rung.wait_while_for(&mut urgency, |urgency| *urgency == Urgency::Work, rest);
        self.has_work.store(false, Ordering::SeqCst);
        self.growth.store(0, Ordering::Relaxed);
        std::mem::take(&mut urgency)
    }
}

/// The two threads.
pub struct Upkeep([JoinHandle<()>; 2]);

pub fn start(daemon: &Arc<Daemon>) -> std::io::Result<Upkeep> {
    let spawn = |name: &str, work: fn(&Daemon)| {
        let daemon = daemon.clone();
        // A bug that one file sets off must not end the service for the rest.
        std::thread::Builder::new()
            .name(name.into())
            .spawn(move || while catch_unwind(AssertUnwindSafe(|| work(&daemon))).is_err() {})
    };
    Ok(Upkeep([spawn("lookout", lookout::run)?, spawn("keeper", keep)?]))
}

impl Upkeep {
    /// Saves everything, and marks the store as closed cleanly.
    pub fn stop(self, daemon: &Daemon) {
        daemon.inbox.close();
        daemon.alarm.ring(Urgency::Stop);
        self.0.into_iter().for_each(|thread| drop(thread.join()));
        saving::close(daemon);
    }
}

fn keep(daemon: &Daemon) {
    let (mut rest, mut expiry, mut saved_until) = (SAVE_DELAY, Some(Duration::ZERO), Default::default());
    while daemon.alarm.wait(rest, expiry) != Urgency::Stop {
        let began = Instant::now();
        expiry = eviction::run(daemon);
        saving::save(daemon, &mut saved_until);
        eviction::keep_caps(daemon);
        crate::disk::return_free_memory();
        rest = (began.elapsed() * REST).clamp(SAVE_DELAY, LONGEST_REST);
    }
}
