//! The whole daemon in one thread, on a clock, a disk and a watcher in memory.
//!
//! A seed decides what three agents ask, what other processes do to their files, and what goes wrong: lost events and
//! replies, eviction, expiry, I/O errors, panics and crashes. The promises are judged from replies and files alone.
//!
//! `SIMULATION_STEPS` says how long to run, and `SIMULATION_SEED` which seed comes first.

mod episode;
mod judge;
mod process;
mod races;
mod record;
mod repository;
mod requests;
mod scenes;
mod shells;
mod teamwork;
mod world;

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};

use episode::Episode;
use record::{Record, Story};
use shells::Shells;
use teamwork::Teamwork;

const ROOT: &str = "/simulated";
const STEPS_OF_SEED: u64 = 250;

/// The text of each file, by its name in the workspace.
type Texts = BTreeMap<String, String>;

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |text| text.parse().unwrap_or_else(|_| panic!("{name} must be a number")))
}

fn run<S: Story>(seed: u64) -> Record {
    let mut story = S::new(seed);
    let outcome = catch_unwind(AssertUnwindSafe(|| {
        for _ in 0..STEPS_OF_SEED {
            story.step();
        }
        story.finish();
    }));
    if outcome.is_err() {
        println!("{}", story.record().log.join("\n"));
        panic!("replay this with SIMULATION_SEED={seed} SIMULATION_STEPS={STEPS_OF_SEED}");
    }
    std::mem::take(story.record())
}

/// A daemon that refused everything, or forgot nothing, would keep its promises too. So some things are `expected`.
fn run_seeds<S: Story>(usual_steps: u64, expected: &[&str]) {
    let (first, steps) = (setting("SIMULATION_SEED", 0), setting("SIMULATION_STEPS", usual_steps));
    let mut counts = BTreeMap::<&str, usize>::new();
    for seed in first..first + steps.div_ceil(STEPS_OF_SEED) {
        for (kind, count) in run::<S>(seed).counts {
            *counts.entry(kind).or_default() += count;
        }
    }
    println!("{steps} steps from seed {first}: {counts:?}");
    for kind in expected.iter().filter(|_| steps >= usual_steps) {
        assert!(counts.contains_key(kind), "there was never any {kind}");
    }
}

#[test]
fn the_promises_hold_whatever_happens() {
    let notices = ["[overwritten]", "[moved]", "[forgotten]", "no changes"];
    run_seeds::<Episode>(6000, &[&notices[..], &["edit", "undo", "panic", "undelivered"]].concat());
}

#[test]
fn work_stays_its_authors_through_commits_wipes_and_crashes() {
    run_seeds::<Teamwork>(2000, &["commit of work", "crash after a wipe", "reapply", "expiry"]);
}

#[test]
fn no_line_gets_a_wrong_author_from_a_shell_command() {
    run_seeds::<Shells>(4000, &["credit", "adoption", "disturbed command", "command that never closes", "crash"]);
}

#[test]
fn a_seed_replays_exactly() {
    assert_eq!(run::<Episode>(1).log, run::<Episode>(1).log);
    assert_eq!(run::<Teamwork>(1).log, run::<Teamwork>(1).log);
}
