//! Measures the real binary beside its peers and the physical floor, and prints Markdown.
//!
//! `cargo bench -- edit read` runs only those sections. `docs/performance.md` has the method of each.

mod correctness;
mod report;
mod rig;
mod soak;
mod source;
mod speed;
mod timing;

use std::panic::{self, AssertUnwindSafe};
use std::process::ExitCode;
use std::time::{Duration, Instant};

use report::Report;

type Section = (&'static str, fn(&mut Report));

/// What a run without arguments does, in order.
const SECTIONS: &[Section] = &[
    ("edit", speed::edit::run),
    ("commit", speed::edit::commit),
    ("miss", speed::edit::miss),
    ("read", speed::read::run),
    ("check", speed::read::check),
    ("outline", speed::read::outline),
    ("search", speed::search::run),
    ("hook", speed::hook::run),
    ("guard", speed::hook::guard),
    ("git-guard", speed::hook::git_guard),
    ("shell", speed::shell::run),
    ("work", speed::work::run),
    ("watch", speed::watch::run),
    ("checkout", speed::checkout::run),
    ("team", speed::team::run),
    ("load", speed::load::run),
    ("scale", speed::scale::run),
    ("idle", speed::footprint::idle),
    ("ledger", speed::footprint::ledger),
    ("drift", correctness::drift::run),
    ("races", correctness::races::run),
];

type Job = Box<dyn Fn(&mut Report)>;

fn job(name: &str) -> Option<Job> {
    if let Some(rest) = name.strip_prefix("soak") {
        let length = match rest {
            "" => soak::DEFAULT,
            _ => Duration::from_secs(rest.strip_prefix('=')?.parse().ok().filter(|&seconds| seconds > 0)?),
        };
        return Some(Box::new(move |report| soak::run(report, length)));
    }
    SECTIONS.iter().find(|(known, _)| *known == name).map(|&(_, run)| Box::new(run) as Job)
}

fn main() -> ExitCode {
    let (flags, mut names): (Vec<_>, Vec<_>) = std::env::args().skip(1).partition(|word| word.starts_with('-'));
    // `cargo test --all-targets` runs benchmarks too, without this flag.
    if !flags.iter().any(|flag| flag == "--bench") {
        return ExitCode::SUCCESS;
    }
    let known: Vec<_> = SECTIONS.iter().map(|(name, _)| name.to_string()).collect();
    if names.is_empty() {
        names.clone_from(&known);
    }
    let jobs: Option<Vec<_>> = names.iter().map(|name| job(name)).collect();
    let (Some(jobs), 1) = (jobs, flags.len()) else {
        eprintln!("usage: cargo bench -- [SECTION...]\nsections: {} soak[=SECONDS]", known.join(" "));
        return ExitCode::from(2);
    };

    println!("{}", rig::peers::setting());
    let mut report = Report::default();
    for (name, job) in names.iter().zip(jobs) {
        let began = Instant::now();
        if panic::catch_unwind(AssertUnwindSafe(|| job(&mut report))).is_err() {
            report.fault(format!("The section `{name}` failed, and its figures are missing."));
        }
        eprintln!("{name}: {:.1?}", began.elapsed());
    }
    print!("{report}");
    if report.has_faults() { ExitCode::FAILURE } else { ExitCode::SUCCESS }
}
