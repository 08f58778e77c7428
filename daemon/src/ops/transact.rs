//! Runs a batch over one or several files: lock, look, plan, commit, and plan again if the disk moved meanwhile.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};

use readledger_engine::{self as engine, Author, Direction, Item, Overwrite, Plan, Rules, Time, Version};
use readledger_proto::refusal::{Code, Refusal};
use readledger_proto::reply::{Effect, FileReceipt, Receipt};

use super::Refusable;
use super::call::{Turn, pause};
use super::paths::Target;
use super::wire::{self, in_item, refuse};
use crate::disk::{self, Blank, Change, CommitError};
use crate::state::{FileRef, Held, Look, Refreshed, Unreadable, now};

/// How long a write waits for another process to be done with a file.
const PATIENCE: Duration = Duration::from_secs(2);
/// The heading of a file's receipt, beside its path.
const WORDING: usize = 40;
/// The most of the room that headings may take.
const MAX_HEADINGS: usize = 17_000;
/// What is held back for each remark that a receipt may get.
const REMARK_BYTES: usize = 80;

/// What a batch does to one file.
pub enum Job {
    Edit(Vec<Item>),
    Write(String, Overwrite),
    Delete,
    /// It is moved, with these edits, to that path.
    Depart(Vec<Item>, PathBuf),
    /// It is where that file goes.
    Arrive(Target),
    Revert(Direction),
}

pub struct Batch {
    /// In the order in which their locks are taken.
    jobs: BTreeMap<PathBuf, (Target, Job)>,
    /// What its items are called, if there is a need to name them.
    pub noun: Option<&'static str>,
    headings: usize,
}

impl Batch {
    pub fn new(noun: Option<&'static str>) -> Self {
        Self { jobs: BTreeMap::new(), noun, headings: 0 }
    }

    pub fn add(&mut self, target: Target, job: Job) -> Refusable<()> {
        match (self.jobs.get_mut(&target.path).map(|(_, earlier)| earlier), job) {
            (Some(Job::Edit(items)), Job::Edit(more)) => items.extend(more),
            (Some(earlier @ Job::Delete), job @ Job::Write(..)) => *earlier = job,
            (Some(_), _) => {
                return Err(refuse(
                    Code::INVALID_PATCH,
                    format!("the patch does two different things to {}.", target.shown),
                ));
            }
            (None, job) => {
                self.headings += wire::path_bytes(&target.shown) + WORDING;
                self.jobs.insert(target.path.clone(), (target, job));
            }
        }
        if self.headings > MAX_HEADINGS {
            return Err(refuse(
                Code::OVER_LIMIT,
                format!("a batch of {} files is too large for its receipt. Split it.", self.jobs.len()),
            ));
        }
        Ok(())
    }
}

/// A job with its file locked.
struct Part<'a> {
    target: &'a Target,
    job: &'a Job,
    file: FileRef,
    tracked: Held,
}

enum Setback {
    Refused(Box<Refusal>),
    /// Another process is writing to this file.
    Busy(PathBuf),
    /// Another process has just written to it.
    Moved(PathBuf),
}

impl From<Box<Refusal>> for Setback {
    fn from(refusal: Box<Refusal>) -> Self {
        Self::Refused(refusal)
    }
}

pub fn run(turn: &mut Turn, batch: &Batch) -> Refusable<Receipt> {
    if (turn.caller.read_only || turn.daemon.config.read_only) && !turn.is_rehearsal {
        let by = if turn.caller.read_only { "this client" } else { "the daemon" };
        return Err(refuse(Code::READ_ONLY, format!("{by} is set to be read-only.")));
    }
    turn.make_room_for_notices();
    batch.jobs.values().for_each(|(target, _)| turn.await_memory(target));
    let (began, blank) = (Instant::now(), blank_while_queued(turn, batch));
    loop {
        let locked = batch.jobs.values().map(|(target, job)| (target, job, turn.lock(target)));
        let mut parts: Vec<Part> =
            locked.map(|(target, job, (file, tracked))| Part { target, job, file, tracked }).collect();
        let outcome = match attempt(turn, &mut parts, batch, blank.as_ref()) {
            Ok(receipt) => Ok(receipt),
            Err(Setback::Refused(refusal)) => Err(refusal),
            Err(Setback::Moved(_)) if began.elapsed() < PATIENCE => continue,
            Err(Setback::Busy(_)) if began.elapsed() < PATIENCE => {
                drop(parts);
                pause(began);
                continue;
            }
            Err(Setback::Busy(path) | Setback::Moved(path)) => {
                let problem = "another process keeps it open for writing, or keeps changing it. Nothing was written; try again later.";
                Err(refuse(Code::FILE_BUSY, format!("{}: {problem}", shown(turn, &path))))
            }
        };
        parts.iter_mut().for_each(|part| turn.leave(part.target, &part.file, &mut part.tracked));
        return outcome;
    }
}

/// Agents that edit one file take turns, so whatever they can do beforehand shortens the queue.
fn blank_while_queued(turn: &Turn, batch: &Batch) -> Option<Blank> {
    let path = batch.jobs.keys().next().filter(|_| batch.jobs.len() == 1 && !turn.is_rehearsal)?;
    turn.daemon.files.get(path)?.is_locked().then(|| Blank::beside(path))?
}

fn shown(turn: &Turn, path: &std::path::Path) -> readledger_proto::FilePath {
    turn.guard.workspace.relative(path).unwrap_or(path).into()
}

fn attempt(turn: &mut Turn, parts: &mut [Part], batch: &Batch, blank: Option<&Blank>) -> Result<Receipt, Setback> {
    let look = if turn.is_rehearsal { Look::Impatient } else { Look::Write };
    for part in parts.iter_mut() {
        if turn.daemon.refresh(&part.file, &mut part.tracked, look) == Refreshed::BeingWritten {
            return Err(Setback::Busy(part.file.path.clone()));
        }
    }
    let plans = plan(turn, parts, batch.noun)?;
    if !turn.is_rehearsal {
        commit(turn, parts, &plans, blank)?;
    }
    // From here on the files are written, and nothing may refuse.
    turn.room.bytes = turn.room.bytes.saturating_sub(batch.headings);
    turn.room.lines = turn.room.lines.saturating_sub(parts.len());
    let (count, time) = (parts.len(), now());
    let receipts = parts.iter_mut().zip(&plans).enumerate();
    let files = receipts.filter_map(|(n, (part, plan))| receipt(turn, part, plan, time, count - n));
    Ok(Receipt::new(files.collect(), turn.is_rehearsal))
}

fn plan(turn: &mut Turn, parts: &mut [Part], noun: Option<&str>) -> Refusable<Vec<Plan>> {
    let config = &turn.daemon.config;
    let rules = Rules { spread_long_strings: config.spread_long_strings, max_bytes: config.max_file_bytes };
    let (mut plans, mut departed) = (BTreeMap::new(), BTreeMap::new());
    // A move's new path is planned from its old one.
    let mut order: Vec<usize> = (0..parts.len()).collect();
    order.sort_by_key(|&n| matches!(parts[n].job, Job::Arrive(_)));
    for n in order {
        let Part { target, job, file, tracked } = &mut parts[n];
        let may_be_new = matches!(job, Job::Write(..) | Job::Arrive(_) | Job::Revert(_));
        if !(may_be_new && tracked.unreadable == Some(Unreadable::Missing)) {
            turn.guard.require_text(target, tracked).map_err(|refusal| match job {
                Job::Edit(items) | Job::Depart(items, _) if !items.is_empty() => in_item(refusal, noun, items[0].index),
                _ => refusal,
            })?;
        }
        let head = tracked.history.head().clone();
        let plan = turn.visit(file, tracked, |visit, room| match job {
            Job::Edit(items) => visit.plan(items, rules, room),
            Job::Write(content, overwrite) => visit.plan_write(content, *overwrite, room),
            Job::Delete => visit.plan_delete(room),
            Job::Revert(direction) => visit.plan_revert(*direction, room),
            Job::Depart(items, _) => {
                let (edit, (plan, ledger)) = (visit.plan(items, rules, room)?, visit.plan_departure());
                departed.insert(target.path.clone(), (ledger, head, edit));
                Ok(plan)
            }
            Job::Arrive(from) => {
                let (ledger, text, edit) = departed.remove(&from.path).expect("departures are planned first");
                visit.plan_arrival(ledger, text, edit, room)
            }
        });
        plans.insert(n, plan.map_err(|refusal| wire::refusal(&target.shown, &refusal, noun))?);
    }
    Ok(plans.into_values().collect())
}

fn commit(turn: &Turn, parts: &[Part], plans: &[Plan], blank: Option<&Blank>) -> Result<(), Setback> {
    let changed =
        parts.iter().zip(plans).filter(|(part, plan)| plan.text().version() != part.tracked.history.head().version());
    let contents: Vec<_> =
        changed.map(|(part, plan)| (part, plan, part.tracked.history.head().bytes(), plan.text().bytes())).collect();
    let limit = turn.daemon.config.max_file_bytes;
    if let Some((part, .., Some(after))) =
        contents.iter().find(|(.., after)| after.as_ref().is_some_and(|after| after.len() > limit))
    {
        return Err(turn.guard.unreadable(part.target, &Unreadable::TooLarge(after.len() as u64)).into());
    }
    let changes = contents.iter().map(|(part, plan, before, after)| Change {
        like: if let Job::Arrive(from) = part.job { Some(&from.path) } else { None },
        mode: part.tracked.mode.filter(|_| matches!(part.job, Job::Revert(_))),
        hashes: Some((part.tracked.history.head().version().0, plan.text().version().0)),
        blank,
        ..Change::new(&part.file.path, before.as_deref(), after.as_deref())
    });
    contents.iter().for_each(|(part, ..)| part.file.expects_echo.store(true, SeqCst));
    turn.daemon.committer.commit(&changes.collect::<Vec<_>>()).map_err(|error| match error {
        CommitError::Busy(path) => Setback::Busy(path),
        CommitError::Changed(path) => {
            parts.iter().for_each(|part| part.file.suspect.store(true, SeqCst));
            Setback::Moved(path)
        }
        CommitError::ReadOnly(path) => {
            refuse(Code::READ_ONLY, format!("{}: the file is read-only.", shown(turn, &path))).into()
        }
        CommitError::Io { path, source } => {
            refuse(Code::IO_ERROR, format!("{}: {source}. Nothing was written.", shown(turn, &path))).into()
        }
    })
}

/// Records one file's plan, with its share of the room among the `left` files. The old path of a move has no receipt.
fn receipt(turn: &mut Turn, part: &mut Part, plan: &Plan, time: Time, left: usize) -> Option<FileReceipt> {
    let (before, after) = (part.tracked.history.head().version(), plan.text().version());
    let (share, is_rehearsal) = (turn.room.bytes / left, turn.is_rehearsal);
    let mut receipt: engine::Receipt = turn.visit(&part.file, &mut part.tracked, |visit, room| {
        room.share(share, |room| if is_rehearsal { visit.preview(plan, room) } else { visit.record(plan, time, room) })
    });
    if !is_rehearsal && before != after {
        let Part { file, tracked, .. } = part;
        tracked.unreadable = (after == Version::ABSENT).then_some(Unreadable::Missing);
        tracked.stamp = disk::stamp(&file.path).ok().flatten().map(|stamp| (stamp, false));
        if let Job::Depart(_, to) = part.job {
            tracked.note_move(to.clone());
        }
        turn.daemon.changed(file, tracked, &Author::Agent(turn.agent.name.clone()));
        turn.daemon.journal_write(&turn.agent, file, tracked);
        turn.agent.written.lock().insert(file.clone());
        turn.daemon.alarm.note_growth(
            if matches!(part.job, Job::Write(..)) { plan.text().weight() } else { 0 },
            turn.daemon.config.memory_bytes,
        );
    }
    let effect = match part.job {
        Job::Depart(..) => return None,
        Job::Arrive(from) => Effect::Moved(from.shown.clone()),
        _ if before == after => Effect::Unaltered,
        _ if before == Version::ABSENT => Effect::Created,
        _ if after == Version::ABSENT => Effect::Deleted,
        _ => Effect::Edited,
    };
    receipt.remarks.dedup();
    let remarks =
        receipt.remarks.iter().enumerate().filter(|&(n, _)| turn.room.take(REMARK_BYTES) || (n == 0 && left == 1));
    let remarks = remarks.map(|(_, remark)| remark.to_string()).collect();
    let (excerpt, removed) = (wire::excerpt(&part.target.shown, &receipt.excerpt), wire::lines(&receipt.removed));
    Some(FileReceipt::new(effect, excerpt, removed, receipt.lines_added as u32, receipt.lines_removed as u32, remarks))
}

/// The answer to a retry whose first try may have been applied by a daemon that has died.
pub fn outcome_unknown(turn: &mut Turn, batch: Option<&Batch>) -> Box<Refusal> {
    let message = "the daemon restarted during this call, which may or may not have been applied. Check the current text before you repeat it.";
    let mut refusal = refuse(Code::OUTCOME_UNKNOWN, message);
    for (target, job) in batch.iter().flat_map(|batch| batch.jobs.values()) {
        let (file, mut tracked) = turn.open(target);
        let items = if let Job::Edit(items) | Job::Depart(items, _) = job { &items[..] } else { &[] };
        let texts = items.iter().take(32).flat_map(|item| match &item.address {
            engine::Address::Text { old, .. } | engine::Address::Hunk { old, .. } => vec![item.new.as_str(), old],
            _ => vec![item.new.as_str()],
        });
        if tracked.unreadable.is_none() && turn.room.take(wire::path_bytes(&target.shown)) {
            let share = turn.room.bytes / 4;
            let excerpt =
                turn.visit(&file, &mut tracked, |visit, room| room.share(share, |room| visit.whereabouts(texts, room)));
            refusal.excerpts.push(wire::excerpt(&target.shown, &excerpt));
        }
        turn.leave(target, &file, &mut tracked);
    }
    refusal
}
