//! `undo` and `redo`: which files they are about.

use std::path::Path;

use readledger_engine::{Cause, Direction, Order};
use readledger_proto::request::Undo;
use readledger_wording::problem;

use super::Refusable;
use super::batch::{Batch, Job};
use super::call::AgentCall;
use super::paths::{Target, Writable};
use crate::tracker::Need;

pub fn undo(call: &mut AgentCall, request: Undo) -> Refusable<Batch> {
    call.is_dry_run = request.dry_run;
    let only = request.path.as_ref().map(|path| call.guard.writable(path)).transpose()?;
    if !request.redo {
        return batch_of_write(call, only, Direction::Undo);
    }
    let (recoverable, conflicting) = lost_work(call, only.as_deref());
    let counts = |path: &Path| only.as_ref().map_or(call.guard.admit(path).is_some(), |only| only.path == path);
    let writes = call.agent.writes.lock();
    let (has_undone, has_just_undone) = (writes.next_to(Direction::Redo, counts).is_some(), writes.ends_with_undo());
    drop(writes);
    let has_others = !recoverable.is_empty();
    if (has_undone && (has_just_undone || !has_others)) || (!has_others && conflicting.is_empty()) {
        return batch_of_write(call, only, Direction::Redo);
    }
    let mut batch = Batch::new(None);
    for target in recoverable.into_iter().chain(conflicting) {
        batch.add(call.guard.allow_writing(target)?, Job::Reapply { has_others })?;
    }
    Ok(batch)
}

/// The files in which the agent has lost work: those where some can be brought back, and those where none can.
fn lost_work(call: &AgentCall, only: Option<&Target>) -> (Vec<Target>, Vec<Target>) {
    let (mut recoverable, mut conflicting) = (Vec::new(), Vec::new());
    let folder = only.map_or(&call.guard.workspace.root, |only| &only.path);
    for entry in call.daemon.files_concerning(&call.agent.name, folder) {
        let has_work = entry.lock().is_some_and(|file| file.history.has_work_of(&call.agent.name));
        let Some(target) = call.guard.admit(&entry.path).filter(|_| has_work) else { continue };
        // Only a look at the file tells whether the work has been overwritten.
        let mut file = call.open(&target);
        call.daemon.try_to_follow_head(&mut file, Need::Commits);
        match file.history.plan_rework(&Order::Redo(call.agent.name.clone()), call.daemon.clock.now()) {
            _ if file.history.head().version() == readledger_engine::Version::OPAQUE => {}
            Some(Ok(rework)) if !rework.by.is_empty() => recoverable.push(target),
            Some(Ok(rework)) if !rework.skipped.is_empty() => conflicting.push(target),
            _ => {}
        }
    }
    (recoverable, conflicting)
}

/// All files of the last call, or one file's last write. A move has two ends, and one alone would lose the file.
fn batch_of_write(call: &AgentCall, only: Option<Writable>, direction: Direction) -> Refusable<Batch> {
    let next_at = |path: &Path| call.daemon.files.lock(path)?.ledgers.get(&call.agent.name)?.next_to(direction);
    let write = match &only {
        Some(only) => next_at(&only.path).and_then(|made_by| call.agent.writes.lock().get(made_by).cloned()),
        None => call.agent.writes.lock().next_to(direction, |path| call.guard.admit(path).is_some()).cloned(),
    };
    let paths: Vec<&Path> = match (&only, &write) {
        (Some(only), write) => write.iter().filter_map(|write| write.other_end(&only.path)).collect(),
        (None, Some(write)) => write.paths(direction).collect(),
        (None, None) if direction == Direction::Undo => return Err(problem::of_call(&Cause::NothingToUndo)),
        (None, None) => return Err(problem::of_call(&Cause::NothingToRedo)),
    };
    let mut batch = Batch::new(None);
    for path in paths {
        let is_next = next_at(path) == write.as_ref().map(|write| write.call);
        let target =
            call.guard.admit(path).filter(|_| is_next).ok_or_else(|| problem::of_call(&Cause::UndoIncomplete))?;
        batch.add(call.guard.allow_writing(target)?, Job::Undo(direction))?;
    }
    if let Some(only) = only {
        batch.add(only, Job::Undo(direction))?;
    }
    Ok(batch)
}
