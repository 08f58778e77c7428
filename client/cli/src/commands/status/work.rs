//! What `status` says of work: each agent's, where two meet, and what is overwritten.

use std::collections::{BTreeMap, BTreeSet};

use readledger_client::FilePath;
use readledger_client::work::{AgentWork, FileWork, WorkReport};
use readledger_wording::{Count, first_few, some_definitions};
use serde::Serialize;

use crate::output::{DIM, RED, YELLOW, agent, at_most, author, counts, file_and_effect, paint, plain};

/// The most files to name for an agent, and the most overlaps. `--json` has them all.
const MAX_FILES: usize = 12;
const MAX_AGENTS: usize = 4;

/// A file in which several agents have work.
#[derive(Serialize)]
pub struct Overlap {
    path: FilePath,
    pub agents: Vec<String>,
    /// Those that more than one of them is in.
    definitions: Vec<String>,
}

pub fn overlaps(report: &WorkReport) -> Vec<Overlap> {
    let mut by_file: BTreeMap<&FilePath, Vec<(&String, &FileWork)>> = BTreeMap::new();
    for AgentWork { name, files, .. } in &report.agents {
        for file in files.iter().filter(|file| file.lines_added + file.lines_removed > 0) {
            by_file.entry(&file.path).or_default().push((name, file));
        }
    }
    let overlap = |(path, shares): (&FilePath, Vec<(&String, &FileWork)>)| {
        let mut seen = BTreeSet::new();
        let shared = shares.iter().flat_map(|(_, file)| &file.definitions).filter(|name| !seen.insert(*name));
        let definitions = shared.cloned().collect::<BTreeSet<_>>().into_iter().collect();
        Overlap { path: path.clone(), agents: shares.iter().map(|(name, _)| name.to_string()).collect(), definitions }
    };
    by_file.into_iter().filter(|(_, shares)| shares.len() > 1).map(overlap).collect()
}

/// Such as `+3 -1 in 2 files`.
pub fn total(work: &AgentWork) -> String {
    let total = |count: fn(&FileWork) -> u32| work.files.iter().map(count).sum::<u32>();
    let size = counts(total(|file| file.lines_added), total(|file| file.lines_removed));
    format!("{size} in {}", Count(work.files.len() as u32, "file"))
}

/// The lines beneath an agent's name.
pub fn describe(work: &AgentWork) -> Vec<String> {
    let mut lines = vec![format!("    uncommitted  {}", total(work))];
    let mut files: Vec<_> = work.files.iter().collect();
    files.sort_by_key(|file| file.lines_overwritten == 0);
    let files = files.iter().map(|file| format!("      {}", describe_file(file)));
    lines.extend(at_most(files, MAX_FILES, |more| paint(DIM, format!("      and {more} more"))));
    lines
}

fn describe_file(file: &FileWork) -> String {
    let mut parts = vec![file_and_effect(&file.path, &file.effect)];
    if file.lines_added + file.lines_removed > 0 {
        parts.push(counts(file.lines_added, file.lines_removed));
    }
    if !file.definitions.is_empty() {
        parts.push(plain(format!("in {}", some_definitions(&file.definitions))));
    }
    if !file.rests_on.is_empty() {
        parts.push(format!("rests on {}", file.rests_on.iter().map(author).collect::<Vec<_>>().join(", ")));
    }
    if file.lines_overwritten > 0 {
        parts.push(paint(RED, format!("{} overwritten", Count(file.lines_overwritten, "line"))));
    }
    parts.join("  ")
}

pub fn describe_overlaps(overlaps: &[Overlap]) -> Vec<String> {
    let describe = |Overlap { path, agents: names, definitions }: &Overlap| {
        let shared =
            if definitions.is_empty() { String::new() } else { format!(", in {}", some_definitions(definitions)) };
        let names = first_few(&Vec::from_iter(names.iter().map(|name| agent(name))), MAX_AGENTS, 0);
        format!("  {}  {path}: {names}{}", paint(YELLOW, "overlap"), plain(shared))
    };
    at_most(overlaps.iter().map(describe), MAX_FILES, |more| paint(DIM, format!("  and {more} more overlaps")))
}

/// What is overwritten, and the command that brings it back.
pub fn describe_losses(report: &WorkReport, reapply: &str) -> Option<String> {
    let (mut whose, mut files) = (Vec::new(), BTreeSet::from_iter(&report.wiped));
    for work in &report.agents {
        let mut lost = work.files.iter().filter(|file| file.lines_overwritten > 0).peekable();
        whose.extend(lost.peek().map(|_| format!("work of {}", agent(&work.name))));
        files.extend(lost.map(|file| &file.path));
    }
    if !report.wiped.is_empty() {
        whose.push("outside changes".to_owned());
    }
    let whose = first_few(&whose, MAX_AGENTS, 0);
    let (alarm, files) = (paint(RED.bold(), "overwritten"), Count(files.len() as u32, "file"));
    (!whose.is_empty()).then(|| format!("  {alarm}  {whose} in {files}; to bring it back: {reapply}"))
}
