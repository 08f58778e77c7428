//! `log`: who changed what, from the histories of the files in ledgers.

use std::cmp::Reverse;
use std::path::PathBuf;
use std::sync::Arc;

use readledger_engine::{Author, History, Lines, Span, StepDiff, Time, Version};
use readledger_proto::notice::is_within;
use readledger_proto::oversight::{LogEntry, LogHunk};
use readledger_proto::reply::Effect;
use readledger_proto::request::GetLog;

use super::oversight::current;
use super::paths::{Guard, Target};
use super::{Refusable, unified};
use crate::state::File;
use crate::tracker::{Daemon, wire_author};

const MAX_ENTRIES: u32 = 1000;
/// The most lines of one entry, and the most characters of each.
const MAX_DIFF: (usize, usize) = (400, 300);
/// What the patches of one answer may take together, well under the limit of a frame.
const MAX_PATCH_BYTES: usize = 64 << 20;

/// One step of one file's history. Its diff is made only if it is among the newest.
struct LoggedStep {
    time: Time,
    /// How many steps of the same time are newer. Unlike its distance from the head, that seldom moves.
    rank: usize,
    file: Arc<File>,
    moved_to: Option<PathBuf>,
}

pub fn log(daemon: &Daemon, request: &GetLog) -> Refusable<Vec<LogEntry>> {
    let guard = Guard::new(daemon, request.root.as_path(), &[])?;
    let top = guard.readable(&request.path.clone().unwrap_or_default())?.path;
    let limit = request.limit.min(MAX_ENTRIES) as usize;
    daemon.watch.drain();

    let is_wanted = |author: &Author| match (&request.agent, author) {
        (Some(agent), Author::Agent(name)) => is_within(name, agent),
        (agent, _) => agent.is_none(),
    };
    let mut steps = Vec::new();
    for file in daemon.files.under(&guard.workspace.root).into_iter().filter(|file| guard.admit(&file.path).is_some()) {
        let Some(locked) = current(daemon, &file) else { continue };
        let all: Vec<(Time, &Author)> = locked.history.times().zip(locked.history.step_authors()).collect();
        let ranked = all.chunk_by(|a, b| a.0 == b.0).flat_map(|same| same.iter().enumerate());
        for (rank, &(time, _)) in ranked.filter(|(_, (_, author))| is_wanted(author)).take(limit) {
            let moved_to = locked.moved_at(time).map(PathBuf::from);
            if file.path.starts_with(&top) || moved_to.as_ref().is_some_and(|to| to.starts_with(&top)) {
                steps.push(LoggedStep { time, rank, file: file.clone(), moved_to });
            }
        }
    }
    // An agent's move is a step at each end, made at one time. The old path's stands for both.
    let arrivals: foldhash::HashSet<_> =
        steps.iter().filter_map(|step| Some((step.time.0, step.moved_to.clone()?))).collect();
    steps.retain(|step| !arrivals.contains(&(step.time.0, step.file.path.to_path_buf())));
    steps.sort_by_key(|step| Reverse(step.time));
    let mut room = MAX_PATCH_BYTES;
    let entries = steps.iter().filter_map(|step| {
        let entry = entry(daemon, &guard, step, room.min(request.patch_bytes as usize))?;
        room -= entry.patch.as_ref().map_or(0, Vec::len);
        Some(entry)
    });
    Ok(entries.take(limit).collect())
}

/// The change that a file's history has for this time, and whether its text must be kept back.
fn change_at(daemon: &Daemon, file: &Arc<File>, time: Time, rank: usize) -> Option<(StepDiff, bool)> {
    let file = current(daemon, file)?;
    let back = file.history.times().position(|each| each == time)? + rank;
    Some((file.history.change(back)?, daemon.is_secret(&file)))
}

fn entry(daemon: &Daemon, guard: &Guard, step: &LoggedStep, patch_bytes: usize) -> Option<LogEntry> {
    let Target { shown: mut path, .. } = guard.admit(&step.file.path)?;
    let (mut change, mut is_secret) = change_at(daemon, &step.file, step.time, step.rank)?;
    let effect = match (change.old.version(), change.new.version()) {
        (Version::ABSENT, _) => Effect::Created,
        (_, Version::ABSENT) => match step.moved_to.as_ref().and_then(|to| guard.admit(to)) {
            Some(to) => {
                // A patch can edit the file on its way.
                let arrival = daemon.files.get(&to.path).and_then(|file| change_at(daemon, &file, step.time, 0));
                let mut both = History::new(daemon.config.language(&to.path), change.old.clone());
                if let Some((arrival, also_secret)) = arrival {
                    both.observe(arrival.new, step.time);
                    is_secret |= also_secret;
                }
                (change.new, change.hunks) = (both.head().clone(), both.change(0).map_or(Vec::new(), |net| net.hunks));
                Effect::Moved(std::mem::replace(&mut path, to.shown))
            }
            None => Effect::Deleted,
        },
        _ => Effect::Edited,
    };
    let (hunks, truncated) = diff(&change, if is_secret { 0 } else { MAX_DIFF.0 });
    let mut entry = LogEntry::new(path, wire_author(&change.author), step.time.0, effect, hunks, truncated);
    if patch_bytes > 0 && !is_secret {
        entry.patch = patch(&change).filter(|patch| patch.len() <= patch_bytes);
    }
    Some(entry)
}

/// Nothing where git would see a binary file.
fn patch(change: &StepDiff) -> Option<Vec<u8>> {
    let [old, new] = [&change.old, &change.new].map(|text| match text.version() {
        Version::ABSENT => Some(Default::default()),
        _ => text.bytes().filter(|bytes| !bytes.contains(&0)),
    });
    Some(unified::hunks(&old?, &new?))
}

/// At most `room` lines of a change, and whether anything was left out.
fn diff(change: &StepDiff, mut room: usize) -> (Vec<LogHunk>, bool) {
    let (mut truncated, mut hunks) = (false, Vec::new());
    for hunk in &change.hunks {
        if room == 0 {
            truncated = true;
            break;
        }
        let mut side = |lines: &Lines, span: Span, most: usize| -> Vec<String> {
            let kept = span.range().take(most).map(|line| lines.line(line));
            truncated |= span.len() > most || kept.clone().any(|line| line.chars().nth(MAX_DIFF.1).is_some());
            kept.map(|line| line.chars().take(MAX_DIFF.1).collect()).collect()
        };
        let removed = side(&change.old, hunk.old, room.div_ceil(2));
        let added = side(&change.new, hunk.new, room - removed.len());
        room -= removed.len() + added.len();
        hunks.push(LogHunk::new(hunk.old.start as u32 + 1, removed, hunk.new.start as u32 + 1, added));
    }
    (hunks, truncated)
}
