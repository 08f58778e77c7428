//! Runs a batch over one or several files: lock, look, plan, commit, and plan again if the disk moved meanwhile.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use readledger_engine::{self as engine, Budget, Direction, Plan, Time, Visit};
use readledger_proto::refusal::Refusal;
use readledger_proto::reply::{Effect, FileReceipt, Receipt};
use readledger_wording::{batch, problem, size};

use super::Refusable;
use super::batch::{Batch, Job, Part};
use super::binary::{self, Removal};
use super::call::AgentCall;
use super::{retry, wire};
use crate::disk::{CommitError, FileChange};
use crate::state::{PatchMove, Unreadable};
use crate::tracker::{Cause, Look, Refreshed};
use crate::upkeep;

/// How long a write waits for another process to be done with a file.
const PATIENCE: Duration = Duration::from_secs(2);
/// What the headings of a receipt must leave of its room.
const LEAST_ROOM_FOR_LINES: usize = 2000;

/// Why one attempt at a batch wrote nothing.
enum AttemptError {
    Refused(Box<Refusal>),
    /// Another process is writing to this file.
    Busy(PathBuf),
    /// Another process has just written to it.
    Changed(PathBuf),
}

impl From<Box<Refusal>> for AttemptError {
    fn from(refusal: Box<Refusal>) -> Self {
        Self::Refused(refusal)
    }
}

pub fn run(call: &mut AgentCall, batch: &Batch) -> Refusable<Receipt> {
    if (call.caller.read_only || call.daemon.config.read_only) && !call.is_dry_run {
        return Err(if call.caller.read_only { problem::read_only_client() } else { problem::read_only_daemon() });
    }
    call.make_room_for_notices();
    if batch.headings + LEAST_ROOM_FOR_LINES > call.room.bytes {
        return Err(problem::too_many_files(batch.jobs.len()));
    }
    for (target, _) in batch.jobs.values() {
        call.await_memory(target);
        call.daemon.prepare_at(&target.path, Look::ToWrite);
    }
    let clock = &call.daemon.clock;
    let began = clock.instant();
    loop {
        let mut parts: Vec<Part> =
            batch.jobs.values().map(|(target, job)| Part { target, job, file: call.lock(target) }).collect();
        let outcome = match attempt(call, &mut parts, batch) {
            Ok(written) => Ok(written),
            Err(AttemptError::Refused(refusal)) => Err(refusal),
            Err(AttemptError::Changed(_)) if clock.elapsed(began) < PATIENCE => continue,
            Err(AttemptError::Busy(_)) if clock.elapsed(began) < PATIENCE => {
                drop(parts);
                clock.back_off(began);
                continue;
            }
            Err(AttemptError::Busy(path) | AttemptError::Changed(path)) => Err(problem::busy(&shown(call, &path))),
        };
        // No journal has a secret's writes, or where a file came from.
        let written = parts.iter().filter(|_| outcome.is_ok() && !call.is_dry_run);
        let to_save =
            written.filter(|part| matches!(part.job, Job::Arrive(_)) || call.daemon.has_secret_name(&part.file));
        let to_save: Vec<_> = to_save.map(|part| part.file.path().clone()).collect();
        for part in parts {
            call.close(part.target, part.file);
        }
        upkeep::save_files(call.daemon, &to_save);
        return outcome.map(|written| make_durable(call, written));
    }
}

/// A batch that has been written, with the folder that is still to be synced.
struct Written {
    receipt: Receipt,
    unsynced: Option<PathBuf>,
}

/// Waits for the disk with no file locked. It is too late to refuse.
fn make_durable(call: &AgentCall, Written { mut receipt, unsynced }: Written) -> Receipt {
    if let (Some(Err(error)), Some(file)) =
        (unsynced.map(|it| call.daemon.disk.sync_folder(&it)), receipt.files.first_mut())
    {
        file.remarks.push(format!("its folder could not be synced, so a power cut may undo this: {error}"));
    }
    receipt
}

fn shown(call: &AgentCall, path: &std::path::Path) -> readledger_proto::FilePath {
    call.guard.workspace.relative(path).unwrap_or(path).into()
}

fn attempt(call: &mut AgentCall, parts: &mut [Part], batch: &Batch) -> Result<Written, AttemptError> {
    let look = if call.is_dry_run { Look::AsItIs } else { Look::ToWrite };
    for part in parts.iter_mut() {
        if call.daemon.refresh(&mut part.file, look) == Refreshed::BeingWritten {
            return Err(AttemptError::Busy(part.target.path.clone()));
        }
    }
    let (parts, binaries) = binary::set_apart(call, parts);
    let (plans, removals) = (plan(call, parts, batch)?, binary::plan(call, binaries)?);
    let mut unsynced = None;
    if !call.is_dry_run {
        let committed = commit(call, parts, &plans, &removals);
        binary::look_again(call, binaries);
        unsynced = committed?;
    }
    // From here on the files are written, and nothing may refuse.
    for part in parts.iter().filter(|_| !call.is_dry_run) {
        if let Job::Depart { to, .. } = part.job {
            call.daemon.note_alias(to, part.file.path(), &part.file.workspace);
        }
    }
    call.room.bytes = call.room.bytes.saturating_sub(batch.headings);
    call.room.lines = call.room.lines.saturating_sub(parts.len() + binaries.len() * 2);
    let removed: Vec<_> = removals.iter().map(|removal| removal.receipt(call)).collect();
    let moves: Vec<_> = parts.iter().map(|part| move_to(part, parts)).collect();
    let (count, time) = (parts.len(), call.daemon.clock.now());
    let receipts = parts.iter_mut().zip(&plans).enumerate();
    let files = receipts.filter_map(|(n, (part, plan))| receipt(call, part, plan, time, count - n));
    let receipt = Receipt::new(files.chain(removed).collect(), call.is_dry_run);
    for (part, moved) in parts.iter_mut().zip(moves).filter(|_| !call.is_dry_run) {
        moved.inspect(|moved| part.file.arrive_by_patch(moved));
    }
    Ok(Written { receipt, unsynced })
}

/// The move that ends at a part, be it one that is redone.
fn move_to(arrival: &Part, parts: &[Part]) -> Option<PatchMove> {
    let source = match arrival.job {
        Job::Arrive(from) => parts.iter().find(|part| part.target.path == from.path),
        Job::Undo(Direction::Redo) => {
            parts.iter().find(|part| part.file.moves.last().is_some_and(|last| last.to == arrival.target.path))
        }
        _ => None,
    };
    source.map(|source| source.file.leave_by_patch(&source.target.path))
}

/// A plan for each part, or one refusal for all that fail.
fn plan(call: &mut AgentCall, parts: &mut [Part], batch: &Batch) -> Refusable<Vec<Plan>> {
    let rules = call.rules();
    let (mut plans, mut departed) = (BTreeMap::new(), BTreeMap::new());
    let (mut failures, room) = (batch.failures.clone(), call.room);
    call.room.take(batch::MAX_BYTES);
    // A move's new path is planned from its old one.
    let mut order: Vec<usize> = (0..parts.len()).collect();
    order.sort_by_key(|&n| matches!(parts[n].job, Job::Arrive(_)));
    for n in order {
        let Part { target, job, file } = &mut parts[n];
        let may_be_new = matches!(job, Job::Write(..) | Job::Arrive(_) | Job::Undo(_) | Job::Reapply { .. });
        if !(may_be_new && file.unreadable == Some(Unreadable::Missing))
            && let Err(refusal) = call.guard.require_text(target, file)
        {
            failures.add(&refusal, &job.items().iter().map(|item| item.index).collect::<Vec<_>>());
            continue;
        }
        if matches!(job, Job::Arrive(from) if !departed.contains_key(&from.path)) {
            continue;
        }
        let head = file.history.head().clone();
        let is_unsure = call.may_quote_forgotten(file, job.items());
        let edit = |visit: &mut Visit, room: &mut Budget| {
            let plan = visit.plan(job.items(), rules, room)?;
            if is_unsure {
                visit.require_shown(&plan, room)?;
            }
            Ok(plan)
        };
        let plan = call.plan(file, |visit, room| match job {
            Job::Edit(_) => edit(visit, room),
            Job::Write(content, overwrite) => visit.plan_write(content, *overwrite, room),
            Job::Delete => visit.plan_delete(room),
            Job::Reapply { has_others } => visit.plan_reapply(*has_others, room),
            Job::Undo(direction) => visit.plan_undo(*direction, room),
            Job::Depart { successor, .. } => {
                let (edit, (mut plan, ledger)) = (edit(visit, room)?, visit.plan_departure());
                if let Some(content) = successor {
                    plan = visit.plan_successor(content, room)?;
                }
                departed.insert(target.path.clone(), (ledger, head.clone(), edit));
                Ok(plan)
            }
            Job::Arrive(from) => {
                visit.check_replaceable(room)?;
                let (ledger, text, edit) = departed.remove(&from.path).expect("departures are planned first");
                Ok(visit.plan_arrival(ledger, text, edit))
            }
        });
        match plan {
            Ok(plan) if call.caller.brief => _ = plans.insert(n, plan.with_brief_receipt(job.items().len())),
            Ok(plan) => _ = plans.insert(n, plan),
            Err(refusal) => {
                call.room.take(size::path(&target.shown));
                failures.add_in(&target.shown, &refusal);
            }
        }
    }
    let failed = failures.items();
    if let Some(mut refusal) = failures.into_refusal(batch.noun) {
        retry::offer(call, &batch.sent, &failed, &mut refusal);
        return Err(refusal);
    }
    call.room = room;
    Ok(plans.into_values().collect())
}

fn commit(
    call: &AgentCall,
    parts: &[Part],
    plans: &[Plan],
    removals: &[Removal],
) -> Result<Option<PathBuf>, AttemptError> {
    let changed =
        parts.iter().zip(plans).filter(|(part, plan)| plan.text().version() != part.file.history.head().version());
    let contents: Vec<_> =
        changed.map(|(part, plan)| (part, plan, part.file.history.head().bytes(), plan.text().bytes())).collect();
    let limit = call.daemon.config.max_file_bytes;
    if let Some((part, .., Some(after))) =
        contents.iter().find(|(.., after)| after.as_ref().is_some_and(|after| after.len() > limit))
    {
        return Err(call.guard.unreadable(part.target, &Unreadable::TooLarge(after.len() as u64)).into());
    }
    let changes = contents.iter().map(|(part, plan, before, after)| FileChange {
        like: if let Job::Arrive(from) = part.job { Some(&from.path) } else { None },
        mode: part.file.mode.filter(|_| matches!(part.job, Job::Undo(_) | Job::Reapply { .. })),
        umask: if before.is_none() { call.link.and_then(|link| link.umask()) } else { None },
        hashes: Some((part.file.history.head().version().0, plan.text().version().0)),
        ..FileChange::new(&part.target.path, before.as_deref(), after.as_deref())
    });
    for (part, plan, ..) in &contents {
        call.daemon.journal_plan(&call.agent, &part.file, plan);
        part.file.entry.watch.expect_echo();
    }
    let changes: Vec<_> = changes.chain(removals.iter().flat_map(Removal::changes)).collect();
    call.daemon.disk.commit_unsynced(&changes).map_err(|error| match error {
        CommitError::Busy(path) => AttemptError::Busy(path),
        CommitError::Changed(path) => {
            for part in parts {
                part.file.entry.watch.suspect();
                part.file.entry.alert_readers();
            }
            AttemptError::Changed(path)
        }
        CommitError::ReadOnly(path) => problem::read_only_file(&shown(call, &path)).into(),
        CommitError::Io { path, source } => problem::write_failed(&shown(call, &path), source).into(),
    })
}

/// Records one file's plan, with its share of the room among the `left` files. The old path of a move has no receipt.
fn receipt(call: &mut AgentCall, part: &mut Part, plan: &Plan, time: Time, left: usize) -> Option<FileReceipt> {
    let (before, after) = (part.file.history.head().version(), plan.text().version());
    let share = call.room.bytes / left;
    let mut receipt: engine::Receipt = if call.is_dry_run {
        call.visit(&mut part.file, |visit, room| room.share(share, |room| visit.preview(plan, room)))
    } else {
        let moved_to = if let Job::Depart { to, successor: None, .. } = part.job { Some(to.as_path()) } else { None };
        call.daemon.advance(&mut part.file, Cause::Write { agent: &call.agent.clone(), moved_to }, |file| {
            call.visit(file, |visit, room| room.share(share, |room| visit.record(plan, time, room)))
        })
    };
    let effect = match part.job {
        Job::Depart { successor: None, .. } => return None,
        Job::Arrive(from) => Effect::Moved(from.shown.clone()),
        _ => wire::effect_between(before, after),
    };
    receipt.remarks.dedup();
    let remarks = receipt.remarks.iter().map(ToString::to_string).enumerate();
    let remarks = remarks.filter(|(n, remark)| call.room.take(size::remark(remark)) || (*n == 0 && left == 1));
    let remarks = remarks.map(|(_, remark)| remark).collect();
    let (excerpt, removed) = (wire::excerpt(&part.target.shown, &receipt.excerpt), wire::lines(&receipt.removed));
    Some(FileReceipt::new(effect, excerpt, removed, receipt.lines_added as u32, receipt.lines_removed as u32, remarks))
}

/// The answer to a retry whose first try may have been applied by a daemon that has died.
pub fn outcome_unknown(call: &mut AgentCall, batch: Option<&Batch>) -> Box<Refusal> {
    let mut refusal = problem::outcome_unknown();
    for (target, job) in batch.iter().flat_map(|batch| batch.jobs.values()) {
        let mut file = call.open(target);
        let texts = job.items().iter().take(32).flat_map(|item| match &item.address {
            engine::Address::Text { old, .. } | engine::Address::Hunk { old, .. } => vec![item.new.as_str(), old],
            _ => vec![item.new.as_str()],
        });
        if file.unreadable.is_none() && call.room.take(size::path(&target.shown)) {
            let share = call.room.bytes / 4;
            let excerpt = call.visit(&mut file, |visit, room| room.share(share, |room| visit.whereabouts(texts, room)));
            refusal.excerpts.push(wire::excerpt(&target.shown, &excerpt));
        }
        call.close(target, file);
    }
    refusal
}
