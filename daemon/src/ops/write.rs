//! `edit`, `write`, `patch` and `undo`, each turned into a batch of jobs.

use readledger_engine::patch::{self, Action};
use readledger_engine::{self as engine, Direction, Item, Overwrite};
use readledger_proto::refusal::Code;
use readledger_proto::request::{Address, Edit, Patch, Undo, Write};

use super::Refusable;
use super::call::Turn;
use super::paths::Target;
use super::transact::{Batch, Job};
use super::wire::{in_item, refuse};
use crate::state::FileRef;

const MAX_ITEMS: usize = 10_000;

fn check_size(items: usize) -> Refusable<()> {
    match items {
        0 => Err(refuse(Code::INVALID_REQUEST, "the batch has no edits.")),
        1..=MAX_ITEMS => Ok(()),
        _ => Err(refuse(Code::OVER_LIMIT, format!("a batch can have at most {MAX_ITEMS} edits."))),
    }
}

pub fn edit(turn: &mut Turn, request: Edit) -> Refusable<Batch> {
    turn.is_rehearsal = request.dry_run;
    check_size(request.items.len())?;
    let mut batch = Batch::new((request.items.len() > 1).then_some("edit"));
    for (index, item) in request.items.into_iter().enumerate() {
        let target = turn.guard.writable(&item.path).map_err(|refusal| in_item(refusal, batch.noun, index))?;
        let address = match item.address {
            Address::Text { old, all } => engine::Address::Text { old, all },
            Address::Lines { start, end } => engine::Address::Lines(start, end),
            Address::After(line) => engine::Address::After(line),
        };
        batch.add(target, Job::Edit(vec![Item { index, address, new: item.new }]))?;
    }
    Ok(batch)
}

pub fn write(turn: &mut Turn, request: Write) -> Refusable<Batch> {
    turn.is_rehearsal = request.dry_run;
    let (mut batch, overwrite) = (Batch::new(None), if request.force { Overwrite::Forced } else { Overwrite::IfHeld });
    batch.add(turn.guard.writable(&request.path)?, Job::Write(request.content, overwrite))?;
    Ok(batch)
}

pub fn patch(turn: &mut Turn, request: Patch) -> Refusable<Batch> {
    turn.is_rehearsal = request.dry_run;
    let sections =
        patch::parse(&request.text).map_err(|malformed| refuse(Code::INVALID_PATCH, malformed.to_string()))?;
    check_size(
        sections
            .iter()
            .map(|section| if let Action::Update { hunks, .. } = &section.action { hunks.len().max(1) } else { 1 })
            .sum(),
    )?;
    let mut batch = Batch::new(Some("hunk"));
    for section in sections {
        let target = turn.guard.writable(&section.path.as_str().into())?;
        let takes_away = |job| refuse_link(turn, &section.path).map(|()| job);
        match section.action {
            Action::Add(content) => batch.add(target, Job::Write(content, Overwrite::IfHeld))?,
            Action::Delete => batch.add(target, takes_away(Job::Delete)?)?,
            Action::Update { move_to, hunks } => match move_to.map(|to| turn.guard.writable(&to.into())).transpose()? {
                Some(to) if to.path != target.path => {
                    batch.add(target.clone(), takes_away(Job::Depart(hunks, to.path.clone()))?)?;
                    batch.add(to, Job::Arrive(target))?;
                }
                _ => batch.add(target, Job::Edit(hunks))?,
            },
        }
    }
    Ok(batch)
}

/// Every other operation goes through a symlink, but deleting or moving what it points to is never what was meant.
fn refuse_link(turn: &Turn, path: &str) -> Refusable<()> {
    match turn.guard.workspace.root.join(path).is_symlink() {
        true => Err(refuse(
            Code::NOT_TEXT,
            format!("{} is a symlink, which a patch cannot delete or move.", path.escape_debug()),
        )),
        false => Ok(()),
    }
}

/// The path that goes with `target`, if the call to revert moved it. Reverting one end alone would lose the file.
fn other_end_of_move(turn: &Turn, target: &Target, direction: Direction) -> Option<Target> {
    let next = |file: &FileRef| {
        let tracked = file.lock()?;
        let (_, call) = tracked.ledgers.get(&turn.agent.name)?.next_to(direction)?;
        Some((call, tracked.moves.iter().map(|step| step.to.clone()).collect::<Vec<_>>()))
    };
    let (call, went_to) = next(&turn.daemon.files.get(&target.path)?)?;
    let written: Vec<FileRef> = turn.agent.written.lock().iter().cloned().collect();
    let is_other_end = |file: &&FileRef| {
        next(file).is_some_and(|(its_call, its)| {
            its_call == call && (went_to.contains(&file.path) || its.contains(&target.path))
        })
    };
    turn.guard.admit(&written.iter().find(is_other_end)?.path)
}

pub fn undo(turn: &mut Turn, request: Undo) -> Refusable<Batch> {
    let direction = if request.redo { Direction::Redo } else { Direction::Undo };
    let mut batch = Batch::new(None);
    if let Some(path) = &request.path {
        let target = turn.guard.writable(path)?;
        for half in other_end_of_move(turn, &target, direction).into_iter().chain([target]) {
            batch.add(half, Job::Revert(direction))?;
        }
        return Ok(batch);
    }
    let written: Vec<_> = turn.agent.written.lock().iter().cloned().collect();
    let candidates = written.iter().filter_map(|file| {
        let target = turn.guard.admit(&file.path)?;
        // Only a look at the file tells whether the write has been overwritten.
        let (file, mut tracked) = if request.redo { turn.open(&target) } else { turn.lock(&target) };
        if request.redo {
            turn.visit(&file, &mut tracked, |_, _| ());
        }
        let (rank, call) = tracked.ledgers.get(&turn.agent.name)?.next_to(direction)?;
        Some((rank, call, target))
    });
    let candidates: Vec<(_, _, Target)> = candidates.collect();
    let Some(&(_, last, _)) = candidates.iter().max_by_key(|(rank, ..)| *rank) else {
        let cause = if request.redo { engine::Cause::NothingToRedo } else { engine::Cause::NothingToUndo };
        return Err(refuse(Code::NOTHING_TO_UNDO, cause.to_string()));
    };
    for (.., target) in candidates.into_iter().filter(|(_, call, _)| *call == last) {
        batch.add(target, Job::Revert(direction))?;
    }
    Ok(batch)
}
