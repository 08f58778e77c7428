//! An agent reads a file, the file changes, and the agent edits one line by what it read.

use std::fs;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use fastrand::Rng;

use super::oracle::{self, MARK, essence, marked, text};
use super::{Outcome, contenders, record};
use crate::report::Report;
use crate::rig::mcp::{Address, Mcp, Server};
use crate::rig::process::filter;
use crate::rig::rustfmt::rustfmt;
use crate::rig::{Daemon, Tree};
use crate::source::Change;

const TRIALS: usize = 300;
const SOURCES: usize = 40;
/// Bytes: enough to be real code, and few enough for one read.
const SIZES: RangeInclusive<usize> = 4_000..=12_000;

#[derive(Clone, Copy)]
enum Drift {
    Comments,
    /// A copy of some of the file's own lines, so that strings and hashes recur.
    Paste,
    Rustfmt,
}

/// A real file as rustfmt lays it out at two widths.
struct Layouts {
    narrow: Vec<String>,
    wide: Vec<String>,
}

struct Case<'a> {
    drift: Drift,
    before: &'a [String],
    now: Vec<String>,
    /// An index into `before`.
    target: usize,
}

pub fn run(report: &mut Report) {
    let sources = sources();
    let tree = Tree::new();
    let daemon = Daemon::start(&tree);
    let mut rng = Rng::with_seed(1);
    let mut paths = (0..).map(|n| format!("f{n}.rs"));
    for (trial, drift) in [
        ("Comments inserted above", Drift::Comments),
        ("Code pasted above", Drift::Paste),
        ("Reformatted by rustfmt", Drift::Rustfmt),
    ] {
        let cases: Vec<_> = sources.iter().cycle().take(TRIALS).map(|file| Case::new(drift, file, &mut rng)).collect();
        for (server, address) in contenders() {
            let mut mcp = Mcp::start(server, &daemon, "ann");
            let play = |(case, path): (&Case<'_>, String)| case.play(&tree, &mut mcp, address, &path);
            let outcomes: Vec<_> = cases.iter().zip(&mut paths).map(play).collect();
            record(report, trial, (server, address), &outcomes);
        }
    }
}

impl<'a> Case<'a> {
    fn new(drift: Drift, source: &'a Layouts, rng: &mut Rng) -> Self {
        let (before, after) = if rng.bool() { (&source.narrow, &source.wide) } else { (&source.wide, &source.narrow) };
        let target = rng.usize(..before.len());
        let (at, count) = (rng.usize(..=target), rng.usize(1..=12));
        let from = rng.usize(..before.len() - count);
        let with = |lines: &[String]| [&before[..at], lines, &before[at..]].concat();
        let now = match drift {
            Drift::Comments => with(&(0..count).map(|n| format!("// Remark {n}.")).collect::<Vec<_>>()),
            Drift::Paste => with(&before[from..from + count]),
            Drift::Rustfmt => after.clone(),
        };
        Self { drift, before, now, target }
    }

    fn play(&self, tree: &Tree, mcp: &mut Mcp, address: Address, path: &str) -> Outcome {
        let Self { before, now, target, .. } = self;
        let named = if address == Address::Id { *target..=*target } else { self.quote() };
        let (old, new) = (before[named.clone()].join("\n"), marked(before, *target)[named].join("\n"));
        tree.save(path, &text(before));
        let edit = mcp.prepare(path, 1..=before.len(), address, Change { line: target + 1, old, new });
        tree.save(path, &text(now));
        let answer = mcp.apply(&edit);

        let result = tree.text(path);
        let is_right = match self.drift {
            Drift::Comments | Drift::Paste => oracle::is_right_after_insertion,
            Drift::Rustfmt => oracle::is_right_after_rustfmt,
        };
        let outcome = match (&answer, result == text(now)) {
            (Err(_), true) => Outcome::Refused,
            (Ok(_), true) => Outcome::Lost,
            (Ok(_), false) if is_right(before, now, *target, &result) => Outcome::Landed,
            (_, false) => Outcome::Wrong,
        };
        if mcp.server == Server::Readledger && matches!(outcome, Outcome::Wrong | Outcome::Lost) {
            let meant = marked(before, *target)[target.saturating_sub(3)..before.len().min(target + 4)].join("\n");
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

/// Files of the daemon's own source.
fn sources() -> Vec<Layouts> {
    let mut paths = Vec::new();
    rust_files(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../../daemon"), &mut paths);
    paths.sort();
    let texts = paths.iter().map(|path| fs::read_to_string(path).unwrap());
    let layouts = texts.filter(|text| SIZES.contains(&text.len()) && !text.contains(MARK)).filter_map(|text| {
        let (narrow, wide) = (filter(&mut rustfmt(80), &text)?, filter(&mut rustfmt(120), &text)?);
        let lines = |text: &str| text.lines().map(str::to_owned).collect();
        let is_usable = narrow != wide && essence(&narrow) == essence(&wide);
        is_usable.then(|| Layouts { narrow: lines(&narrow), wide: lines(&wide) })
    });
    let sources: Vec<_> = layouts.take(SOURCES).collect();
    assert_eq!(sources.len(), SOURCES, "too few files that rustfmt lays out in two ways");
    sources
}

fn rust_files(folder: &Path, found: &mut Vec<PathBuf>) {
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        if path.is_dir() {
            rust_files(&path, found);
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            found.push(path);
        }
    }
}
