//! Tells the thread that saves and evicts when to run.

use std::time::Duration;

use parking_lot::{Condvar, Mutex};

/// The longest that a request waits for eviction to make room.
const PATIENCE: Duration = Duration::from_secs(10);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Urgency {
    #[default]
    Idle,
    /// There is something to save.
    Work,
    /// A cap may have been passed, or no journal holds what has changed.
    Pressure,
    Stop,
}

#[derive(Default)]
struct SinceLastRound {
    urgency: Urgency,
    /// Bytes taken into memory.
    growth: usize,
}

#[derive(Default)]
pub struct SaveTimer {
    since: Mutex<SinceLastRound>,
    raised: Condvar,
    round_began: Condvar,
}

impl SaveTimer {
    fn raise(&self, since: &mut SinceLastRound, urgency: Urgency) {
        if urgency > since.urgency {
            since.urgency = urgency;
            self.raised.notify_one();
        }
    }

    pub fn note_work(&self) {
        self.raise(&mut self.since.lock(), Urgency::Work);
    }

    pub fn hurry(&self) {
        self.raise(&mut self.since.lock(), Urgency::Pressure);
    }

    pub fn stop(&self) {
        self.raise(&mut self.since.lock(), Urgency::Stop);
    }

    pub fn note_growth(&self, bytes: usize, cap: usize) {
        let mut since = self.since.lock();
        since.growth += bytes;
        if since.growth > cap / 4 {
            self.raise(&mut since, Urgency::Pressure);
        }
    }

    /// Counts `bytes` as taken in, after waiting for a round if they would be more than `cap` since the last one.
    pub fn await_room(&self, bytes: usize, cap: usize) {
        let mut since = self.since.lock();
        let must_wait = |since: &mut SinceLastRound| {
            let is_full = since.growth > 0 && since.growth + bytes > cap;
            if is_full {
                self.raise(since, Urgency::Pressure);
            }
            is_full
        };
        self.round_began.wait_while_for(&mut since, must_wait, PATIENCE);
        since.growth += bytes;
    }

    /// Waits until there is work and `rest` has passed, or until `expiry` has. A round begins when it returns.
    pub fn wait(&self, rest: Duration, expiry: Option<Duration>) -> Urgency {
        let mut since = self.since.lock();
        let is_idle = |since: &mut SinceLastRound| since.urgency == Urgency::Idle;
        match expiry {
            Some(expiry) => drop(self.raised.wait_while_for(&mut since, is_idle, expiry)),
            None => self.raised.wait_while(&mut since, is_idle),
        }
        self.raised.wait_while_for(&mut since, |since| since.urgency == Urgency::Work, rest);
        self.round_began.notify_all();
        std::mem::take(&mut *since).urgency
    }
}
