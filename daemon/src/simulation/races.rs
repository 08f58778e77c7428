//! Scripts that move a file with an agent's line in it, while the daemon looks on.
//!
//! A seed decides when each step runs and when each signal arrives, down to between two looks at the disk within one
//! task or request. The outcome must be the same for all. `RACE_SEEDS` says how many to try, from `SIMULATION_SEED` on.

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Duration;

use fastrand::Rng;
use parking_lot::Mutex;
use readledger_proto::command::{CloseCommand, Ending, OpenCommand};
use readledger_proto::notice::{Author, Notice};
use readledger_proto::request::Changes;
use readledger_proto::work::{Blame, Export, GetWork};

use super::process::{Process, ROOMY};
use super::requests::{kind_of, read, replace, scope};
use super::world::{Machine, World};
use super::{ROOT, Texts, setting};

/// Each takes `f` elsewhere, or there and back.
const SCRIPTS: [&str; 23] = [
    "mv f g",
    "mv f t; mv t g",
    "mv f g; echo shim > f",
    "mv f old",
    "mv f t; mv old f; mv t old",
    "mv old t; mv f old; mv t f",
    "mv old older; mv f old",
    "mv f g; mv old f",
    "echo ann >> f; mv f t; mv t g; touch f",
    "mv f t; mv t f",
    "mv f t; mv t g; mv old t; mv t h",
    "mv f f~; cp f~ f; mv f g",
    "mv f g; mv g g~; cp g~ g",
    "mv f g; mv g g~; cp g~ g; rm g~; mv g h",
    "mv f t; cp t f; rm t; mv f g",
    "mv f t; mv old f; mv f u",
    "mv f g; mv g h; echo shim > g",
    "mv f g; mv g h; mv old g",
    "mv f t; mv t f; mv f g",
    "mv f g; echo ann >> g; mv g h",
    "cp f t; mv t g; rm f",
    "mv f g; cp g h; rm g",
    "mv f t; cp t g; rm t; echo shim > f",
];

/// An agent, a file, and the line there that it replaces with its name.
const LINES: [(&str, &str, &str); 2] = [("bob", "f", "two"), ("cy", "old", "green")];

/// What happens beside the daemon.
struct Outside {
    rng: Rng,
    world: World,
    steps: VecDeque<&'static str>,
}

impl Outside {
    fn go_on(&mut self) {
        match self.rng.u8(..12) {
            0 => self.steps.pop_front().into_iter().for_each(|step| run_step(&mut self.world.machine(), step)),
            1..4 => self.world.signal_once(),
            _ => {}
        }
    }
}

fn run_step(machine: &mut Machine, step: &str) {
    match step.split(' ').collect::<Vec<_>>()[..] {
        ["mv", from, to] => machine.rename(from, to),
        ["cp", from, to] => machine.save(to, machine.texts()[from].clone()),
        ["sed", old, new, from, ">", to] => machine.save(to, machine.texts()[from].replace(old, new)),
        ["rm", name] => machine.delete(name),
        ["touch", name] => machine.save(name, String::new()),
        ["echo", word, ">", name] => machine.save(name, format!("{word}\n")),
        ["echo", word, ">>", name] => machine.save(name, format!("{}{word}\n", machine.texts()[name])),
        _ => panic!("{step} is not simulated"),
    }
}

/// Bob has changed the second line of `f`. With some seeds Cy has one in `old`, and with some the watcher is late.
fn with_work(script: &str, seed: u64) -> Process {
    let mut process = Process::start(ROOMY);
    process.world.machine().is_watcher_late = seed % 3 == 2;
    for (name, text) in [("f", "one\ntwo\nthree\n"), ("old", "red\ngreen\nblue\n")] {
        process.world.machine().save(name, text.to_owned());
    }
    let files = process.world.machine().texts();
    process.world.commits.commit(files);
    let has_cy = seed % 4 >= 2 && script.contains("mv old");
    for (agent, name, old) in &LINES[..1 + usize::from(has_cy)] {
        process.ask(agent, read(name, None)).outcome.unwrap();
        process.ask(agent, replace(name, old, agent)).outcome.unwrap();
    }
    for _ in 0..2 {
        process.follow_up();
        process.world.machine().pass(Duration::from_secs(5));
    }
    process
}

/// Runs a script, amid the daemon's tasks and the requests of others.
fn race(process: &mut Process, script: &'static str, seed: u64) {
    let (mut rng, world) = (Rng::with_seed(seed), process.world.clone());
    let outside = Arc::new(Mutex::new(Outside { rng: rng.fork(), world, steps: script.split("; ").collect() }));
    let shared = outside.clone();
    *process.world.meanwhile.lock() =
        Some(Box::new(move || shared.try_lock().into_iter().for_each(|mut it| it.go_on())));
    let (has_requests, mut turns_after) = (seed % 2 == 1, rng.u8(1..60));
    while turns_after > 0 {
        match rng.u8(..40) {
            0 if has_requests => hears_of_no_loss(process, "cy"),
            // For a moment, a file that is put aside is indeed gone.
            2 if has_requests && script.contains('~') => drop(process.ask("bob", Changes)),
            2 if has_requests => hears_of_no_loss(process, "bob"),
            1 if has_requests => {
                process.send(&GetWork { scope: scope(&[]), agent: None, diff: false, skip_definitions: false });
            }
            // Each round of saving begins so.
            3 => process.daemon().carry_all_work(ROOT.as_ref()),
            4..9 => process.world.machine().pass(Duration::from_millis(rng.u64(..30))),
            9..25 => _ = process.do_one_task(),
            _ => outside.lock().go_on(),
        }
        turns_after -= u8::from(outside.lock().steps.is_empty());
    }
    *process.world.meanwhile.lock() = None;
}

/// Commits an agent's work, and returns the tree.
fn commit(process: &Process, agent: &str) -> Texts {
    let (with, include) = Default::default();
    let export = Export { scope: scope(&[]), agent: agent.to_owned(), with, include, for_commit: false };
    let mut tree = process.world.commits.latest().unwrap();
    for file in process.send(&export).unwrap().0.unwrap().files {
        match file.bytes {
            Some(bytes) => tree.insert(file.path.to_string(), String::from_utf8(bytes).unwrap()),
            None => tree.remove(&file.path.to_string()),
        };
    }
    process.world.commits.commit(tree.clone());
    tree
}

fn hears_of_no_loss(process: &Process, agent: &str) {
    for notice in process.ask(agent, Changes).notices {
        let is_deletion = matches!(&notice, Notice::Deleted(gone) if gone.loss.is_some());
        assert!(!is_deletion && kind_of(&notice) != "[overwritten]", "{agent} is told of a loss: {notice:?}");
    }
}

/// A backup is a copy, with no authors.
fn without_backups(mut files: Texts) -> Texts {
    files.retain(|name, _| !name.ends_with('~'));
    files
}

fn each_has_their_line(process: &Process) {
    for (agent, ..) in LINES {
        hears_of_no_loss(process, agent);
        let files = without_backups(process.world.machine().texts());
        for name in files.keys() {
            for line in process.send(&Blame { scope: scope(&[name]) }).unwrap().0.unwrap().lines {
                let is_theirs = line.by == Some(Author::Agent(agent.to_owned()));
                assert_eq!(is_theirs, line.text == agent, "{:?} in {name} is by {:?}", line.text, line.by);
            }
        }
    }
}

fn with_each_timing(story: impl Fn(&'static str, u64)) {
    let (first, mut failures) = (setting("SIMULATION_SEED", 0), Vec::new());
    for script in SCRIPTS {
        let seeds = first..first + setting("RACE_SEEDS", 24);
        let failed: Vec<u64> =
            seeds.filter(|&seed| catch_unwind(AssertUnwindSafe(|| story(script, seed))).is_err()).collect();
        failures.extend((!failed.is_empty()).then(|| format!("`{script}` fails with the seeds {failed:?}")));
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn an_agents_move_takes_no_line_of_anothers_whenever_it_is_seen() {
    with_each_timing(|script, seed| {
        let mut process = with_work(script, seed);
        process.ask("ann", OpenCommand { script: script.to_owned(), folder: None }).unwrap();
        race(&mut process, script, seed);
        process.ask("ann", CloseCommand { script: script.to_owned(), ending: Ending::Finished }).unwrap();
        each_has_their_line(&process);
        let files = without_backups(process.world.machine().texts());
        for (n, agent) in ["ann", "bob", "cy"].into_iter().enumerate() {
            let without = |text: String, (agent, _, old): &(&str, &str, &str)| text.replace(agent, old);
            let expected =
                files.iter().map(|(name, text)| (name.clone(), LINES[n..].iter().fold(text.clone(), without)));
            let expected: Texts = expected.collect();
            if without_backups(process.world.commits.latest().unwrap()) != expected {
                assert_eq!(without_backups(commit(&process, agent)), expected, "the commit of {agent}");
            }
        }
    });
}

#[test]
fn a_persons_move_loses_no_author_whenever_it_is_seen() {
    with_each_timing(|script, seed| {
        let mut process = with_work(script, seed);
        race(&mut process, script, seed);
        each_has_their_line(&process);
    });
}

#[test]
fn a_command_owns_a_file_that_it_does_not_name_whenever_its_temporary_file_is_seen() {
    let (script, first) = ("sed -i s/red/ann/ ol*", setting("SIMULATION_SEED", 0));
    for seed in first..first + 10 * setting("RACE_SEEDS", 24) {
        let mut process = with_work(script, seed);
        process.ask("ann", OpenCommand { script: script.to_owned(), folder: None }).unwrap();
        race(&mut process, "sed red ann old > t; mv t old", seed);
        process.ask("ann", CloseCommand { script: script.to_owned(), ending: Ending::Finished }).unwrap();
        assert_eq!(commit(&process, "ann")["old"], "ann\ngreen\nblue\n", "seed {seed}");
    }
}
