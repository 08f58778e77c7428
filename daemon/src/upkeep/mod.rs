//! What the daemon does unasked, as plain functions, and the two threads that call them.
//!
//! One thread follows up the watcher's signals. The other saves to the store, and keeps memory and disk under their
//! caps. Both sleep while nothing happens.

mod eviction;
mod expiry;
mod fairness;
mod follow_up;
mod loading;
mod recovery;
mod saving;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::Duration;

pub use follow_up::FollowUp;
pub use loading::load;
use parking_lot::Mutex;
pub use saving::{Saver, close, save_files, save_work};

use crate::state::Urgency;
use crate::tracker::Daemon;

/// The least time between two rounds of saving.
const SAVE_DELAY: Duration = Duration::from_secs(1);
/// After a round, the thread rests this many times as long as the round took.
const REST: u32 = 20;
const LONGEST_REST: Duration = Duration::from_secs(10);

/// One round of expiry, eviction and saving. Returns how long it is until something next expires.
pub fn round(daemon: &Daemon, saver: &mut Saver) -> Option<Duration> {
    // Eviction may drop the step by which a file left.
    daemon.carry_all_work(Path::new("/"));
    eviction::tidy_and_weigh(daemon);
    let next_expiry = expiry::run(daemon);
    eviction::keep_caps(daemon);
    saver.save(daemon);
    // Only saving tells what a file takes in the store.
    daemon.carry_departed_work(Path::new("/"));
    if eviction::keep_caps(daemon) {
        saver.save(daemon);
    }
    next_expiry
}

/// The two threads.
pub struct Upkeep(Mutex<Vec<JoinHandle<()>>>);

impl Upkeep {
    pub fn start(daemon: &Arc<Daemon>) -> std::io::Result<Self> {
        let spawn = |name: &str, work: fn(&Daemon)| {
            let daemon = daemon.clone();
            std::thread::Builder::new().name(name.into()).spawn(move || {
                // A bug that one file sets off must not end the service for the rest.
                while catch_unwind(AssertUnwindSafe(|| work(&daemon))).is_err() {
                    daemon.discard_broken();
                    daemon.save_timer.note_work();
                }
            })
        };
        Ok(Self(Mutex::new(vec![spawn("follow-up", follow_signals)?, spawn("saver", run_rounds)?])))
    }

    /// Saves everything, and marks the store as closed cleanly.
    pub fn stop(&self, daemon: &Daemon) {
        daemon.tasks.close();
        daemon.save_timer.stop();
        for thread in self.0.lock().drain(..) {
            drop(thread.join());
        }
        close(daemon);
    }
}

fn follow_signals(daemon: &Daemon) {
    let mut follow_up = FollowUp::new(daemon);
    while !daemon.tasks.is_closed() {
        if !follow_up.step(daemon) {
            daemon.tasks.wait(follow_up.next_poll(daemon));
        }
    }
}

fn run_rounds(daemon: &Daemon) {
    let (mut rest, mut next_expiry, mut saver) = (SAVE_DELAY, Some(Duration::ZERO), Saver::default());
    while daemon.save_timer.wait(rest, next_expiry) != Urgency::Stop {
        let began = daemon.clock.instant();
        next_expiry = round(daemon, &mut saver);
        crate::disk::return_free_memory();
        rest = (daemon.clock.elapsed(began) * REST).clamp(SAVE_DELAY, LONGEST_REST);
    }
}
