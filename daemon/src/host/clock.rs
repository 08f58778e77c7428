//! The time, and waiting.

use std::time::{Duration, Instant, SystemTime};

use readledger_engine::Time;

pub trait Clock: Send + Sync {
    /// For comparing with the times of files.
    fn wall(&self) -> SystemTime;

    /// For deadlines.
    fn instant(&self) -> Instant;

    fn sleep(&self, duration: Duration);

    /// For what is stored or shown.
    fn now(&self) -> Time {
        Time(self.wall().duration_since(SystemTime::UNIX_EPOCH).map_or(0, |since| since.as_millis() as u64))
    }

    /// How long ago, or nothing for the future.
    fn since(&self, time: Time) -> Duration {
        Duration::from_millis(self.now().0.saturating_sub(time.0))
    }

    fn elapsed(&self, began: Instant) -> Duration {
        self.instant().saturating_duration_since(began)
    }

    /// Sleeps before another try: briefly at first, since most writers are done within a millisecond.
    fn back_off(&self, began: Instant) {
        self.sleep((self.elapsed(began) / 4).clamp(Duration::from_micros(100), Duration::from_millis(10)));
    }
}

pub struct SystemClock;

impl Clock for SystemClock {
    fn wall(&self) -> SystemTime {
        SystemTime::now()
    }

    fn instant(&self) -> Instant {
        Instant::now()
    }

    fn sleep(&self, duration: Duration) {
        std::thread::sleep(duration);
    }
}
