//! An agent reads a file, the file changes, and the agent edits one line by what it read.

use std::ops::RangeInclusive;

use fastrand::Rng;

use super::oracle::{self, PYTHON_MARK, RUST_MARK, marked, text};
use super::sources::{self, Layouts};
use super::{Outcome, contenders, record};
use crate::report::Report;
use crate::rig::mcp::{Address, Mcp, Server};
use crate::rig::{Daemon, Tree};
use crate::source::Change;

const TRIALS: usize = 300;

#[derive(Clone, Copy)]
enum Drift {
    Comments,
    /// A copy of some of the file's own lines, so that strings and hashes recur.
    Paste,
    Rustfmt,
    /// Other quotes, line breaks, parentheses and trailing commas.
    Ruff,
    /// Two functions change places.
    Swap,
}

struct Case<'a> {
    drift: Drift,
    before: &'a [String],
    now: Vec<String>,
    /// An index into `before`.
    target: usize,
    /// After a swap, its index in `now`.
    moved_to: Option<usize>,
}

pub fn run(report: &mut Report) {
    let (rust, python) = (sources::rust(), sources::python());
    let (mut rng, mut serials) = (Rng::with_seed(1), 0..);
    for (trial, drift, sources) in [
        ("Comments inserted above", Drift::Comments, &rust),
        ("Code pasted above", Drift::Paste, &rust),
        ("Reformatted by rustfmt", Drift::Rustfmt, &rust),
        ("Restyled by ruff", Drift::Ruff, &python),
        ("Two functions swapped", Drift::Swap, &rust),
    ] {
        if sources.is_empty() {
            continue;
        }
        let cases = sources.iter().cycle().filter_map(|file| Case::new(drift, file, &mut rng));
        let cases: Vec<_> = cases.take(TRIALS).collect();
        for (server, address) in contenders() {
            // Thousands of files in one agent's ledger would pass its caps, which is not what a trial is about.
            let tree = Tree::new();
            let daemon = Daemon::start(&tree);
            let mut mcp = Mcp::start(server, &daemon, "ann");
            let play = |(case, serial): (&Case<'_>, usize)| case.play(&tree, &mut mcp, address, serial);
            let outcomes: Vec<_> = cases.iter().zip(&mut serials).map(play).collect();
            record(report, trial, (server, address), &outcomes);
        }
    }
}

impl<'a> Case<'a> {
    /// Gives nothing for a swap in a file without two functions side by side.
    fn new(drift: Drift, source: &'a Layouts, rng: &mut Rng) -> Option<Self> {
        let (before, after) = if rng.bool() { (&source.one, &source.other) } else { (&source.other, &source.one) };
        let target = rng.usize(..before.len());
        let (at, count) = (rng.usize(..=target), rng.usize(1..=12));
        let from = rng.usize(..before.len() - count);
        let with = |lines: &[String]| [&before[..at], lines, &before[at..]].concat();
        let now = match drift {
            Drift::Comments => with(&(0..count).map(|n| format!("// Remark {n}.")).collect::<Vec<_>>()),
            Drift::Paste => with(&before[from..from + count]),
            Drift::Rustfmt | Drift::Ruff => after.clone(),
            Drift::Swap => return Self::swap(before, rng),
        };
        Some(Self { drift, before, now, target, moved_to: None })
    }

    /// The target is a line of one of the two functions.
    fn swap(before: &'a [String], rng: &mut Rng) -> Option<Self> {
        let (upper, lower) = rng.choice(sources::neighbouring_functions(before))?;
        let parts = [0..upper.start, lower.clone(), upper.end..lower.start, upper.clone(), lower.end..before.len()];
        let order: Vec<usize> = parts.into_iter().flatten().collect();
        let function = if rng.bool() { upper } else { lower };
        let target = rng.usize(function);
        let now = order.iter().map(|&line| before[line].clone()).collect();
        Some(Self { drift: Drift::Swap, before, now, target, moved_to: order.iter().position(|&line| line == target) })
    }

    fn play(&self, tree: &Tree, mcp: &mut Mcp, address: Address, serial: usize) -> Outcome {
        let Self { before, now, target, .. } = self;
        let (suffix, mark) = if matches!(self.drift, Drift::Ruff) { ("py", PYTHON_MARK) } else { ("rs", RUST_MARK) };
        let (path, meant) = (&format!("f{serial}.{suffix}"), marked(before, *target, mark));
        let named = if address == Address::Id { *target..=*target } else { self.quote() };
        let (old, new) = (before[named.clone()].join("\n"), meant[named].join("\n"));
        tree.save(path, &text(before));
        let edit = mcp.prepare(path, 1..=before.len(), address, Change { line: target + 1, old, new });
        tree.save(path, &text(now));
        let answer = mcp.apply(&edit);

        let result = tree.text(path);
        let is_right = || match self.drift {
            Drift::Comments | Drift::Paste => oracle::is_right_after_insertion(before, now, *target, &result),
            Drift::Rustfmt => oracle::is_right_after_rustfmt(before, now, *target, &result),
            Drift::Ruff => oracle::is_right_after_ruff(before, *target, &result),
            Drift::Swap => self.moved_to.is_some_and(|line| result == text(&marked(now, line, mark))),
        };
        let outcome = match (&answer, result == text(now)) {
            (Err(_), true) => Outcome::Refused,
            (Ok(_), true) => Outcome::Lost,
            (Ok(_), false) if is_right() => Outcome::Landed,
            (_, false) => Outcome::Wrong,
        };
        if mcp.server == Server::Readledger && matches!(outcome, Outcome::Wrong | Outcome::Lost) {
            let meant = meant[target.saturating_sub(3)..before.len().min(target + 4)].join("\n");
            eprintln!("an edit {address} meant\n{meant}\nand got\n{}\n", answer.unwrap_or_else(|refusal| refusal));
        }
        outcome
    }

    /// The lines that a careful model would quote: the target, widened until it is unique and has no blank end.
    fn quote(&self) -> RangeInclusive<usize> {
        let (lines, whole) = (self.before, text(self.before));
        let around = |radius| self.target.saturating_sub(radius)..=(self.target + radius).min(lines.len() - 1);
        let is_enough = |range: &RangeInclusive<usize>| {
            let quote = lines[range.clone()].join("\n");
            [range.start(), range.end()].iter().all(|&&end| !lines[end].trim().is_empty())
                && whole.find(&quote) == whole.rfind(&quote)
        };
        (0..lines.len()).map(around).find(is_enough).expect("the whole file is unique")
    }
}
