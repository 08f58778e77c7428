//! What a harness reports and asks of an agent's context.

use std::sync::Arc;

use readledger_engine::{self as engine, Author, Moment, Visit};
use readledger_proto::refusal::Code;
use readledger_proto::reply::State;
use readledger_proto::request::{Call, Check, Forget, Fork, Observe, Restore, Wrote};

use super::Refusable;
use super::call::Turn;
use super::paths::Guard;
use super::wire::refuse;
use crate::state::{Agent, Daemon, FileRef, Mind, now};

/// It never admits an agent: one that is unknown has nothing to forget.
pub fn forget(daemon: &Daemon, Call { caller, action }: Call<Forget>) -> Refusable<()> {
    let mut agents: Vec<Arc<Agent>> = daemon.agents.get(&caller.agent).into_iter().collect();
    if action == Forget::Conversation {
        let is_child =
            |agent: &Arc<Agent>| agent.name.strip_prefix(&caller.agent).is_some_and(|rest| rest.starts_with('/'));
        agents.extend(daemon.agents.all().into_iter().filter(is_child));
    }
    for agent in agents {
        agent.mind.lock().active = now();
        daemon.alarm.note_work();
        match &action {
            Forget::All | Forget::Conversation => agent.mind.lock().forget_all(),
            Forget::Paths(paths) => {
                let guard = Guard::new(daemon, caller.root.as_path(), &[])?;
                // One bad path must not keep the others in context.
                let (found, refused): (Vec<_>, Vec<_>) =
                    paths.iter().map(|path| guard.readable(path)).partition(Result::is_ok);
                let files = found.into_iter().flatten().flat_map(|target| daemon.files.under(&target.path));
                forget_in(daemon, &agent, files.collect(), |_| true);
                refused.into_iter().try_for_each(|refusal| refusal.map(drop))?;
            }
            Forget::Calls(labels) => {
                let (labels, mut calls): (foldhash::HashSet<&str>, _) =
                    (labels.iter().map(String::as_str).collect(), Vec::new());
                agent.mind.lock().labels.retain(|(call, label)| {
                    calls.extend(labels.contains(&**label).then_some(*call));
                    calls.last() != Some(call)
                });
                if !calls.is_empty() {
                    forget_in(daemon, &agent, agent.all_files(), |call| calls.binary_search(&call).is_ok());
                }
            }
        }
    }
    Ok(())
}

fn forget_in(daemon: &Daemon, agent: &Agent, files: Vec<FileRef>, lost: impl Fn(engine::Call) -> bool) {
    crate::slow(|| {
        for (file, mut tracked) in files.iter().filter_map(|file| Some((file, file.lock()?))) {
            if tracked.ledgers.get_mut(&agent.name).is_some_and(|ledger| ledger.forget(&lost)) {
                daemon.mark_dirty(file, &mut tracked);
            }
        }
    });
}

pub fn check(turn: &mut Turn, request: Check) -> Refusable<State> {
    let target = turn.guard.readable(&request.path)?;
    let (file, mut tracked) = turn.open(&target);
    if let Some(why @ crate::state::Unreadable::Io(_)) = &tracked.unreadable {
        return Err(turn.guard.unreadable(&target, why));
    }
    if !tracked.ledgers.contains_key(&turn.agent.name) {
        turn.ledger(&file, &mut tracked);
    }
    // The mark is not stored, so this common request leaves nothing to save.
    let (reader, tracked) = (turn.reader(None), &mut *tracked);
    let state = tracked.ledgers.get_mut(&turn.agent.name).map(|ledger| {
        ledger.mark_checked(&mut tracked.history);
        ledger.state(&tracked.history, &reader)
    });
    Ok(match state {
        Some(engine::State::Fresh) => State::Fresh,
        Some(engine::State::Stale) => State::Stale,
        _ => State::Unread,
    })
}

pub fn observe(turn: &mut Turn, request: Observe) -> Refusable<bool> {
    observe_at(turn, &request, turn.moment())
}

fn observe_at(turn: &Turn, request: &Observe, moment: Moment) -> Refusable<bool> {
    let target = turn.guard.readable(&request.path)?;
    let (file, mut tracked) = turn.open(&target);
    turn.agent.mind.lock().served += request.text.len() as u64;
    if tracked.unreadable.is_some() {
        return Ok(false);
    }
    let (reader, start) = (turn.reader(Some(moment)), request.start.map(|number| number.saturating_sub(1) as usize));
    let (history, ledger) = turn.ledger(&file, &mut tracked);
    Ok(crate::slow(|| Visit::begin(history, ledger, &reader).observe(&request.text, start)))
}

pub fn wrote(turn: &mut Turn, request: Wrote) -> Refusable<bool> {
    let target = turn.guard.readable(&request.path)?;
    let (file, mut tracked) = turn.open(&target);
    let reader = turn.reader(Some(turn.moment()));
    let (history, ledger) = turn.ledger(&file, &mut tracked);
    let is_theirs = crate::slow(|| ledger.wrote(history, &reader, &request.texts));
    if is_theirs {
        turn.daemon.changed(&file, &mut tracked, &Author::Agent(turn.agent.name.clone()));
        turn.daemon.journal_write(&turn.agent, &file, &tracked);
        turn.agent.written.lock().insert(file);
    }
    Ok(is_theirs)
}

pub fn fork(turn: &mut Turn, request: Fork) -> Refusable<()> {
    if request.from == *turn.agent.name {
        return Err(refuse(Code::INVALID_REQUEST, "an agent cannot be forked from itself."));
    }
    // A harness may report a fork again when it resumes, and by then the two have gone their own ways.
    let Some(parent) = turn.daemon.agents.get(&request.from).filter(|_| turn.agent.mind.lock().last_call.0 == 0) else {
        return Ok(());
    };
    crate::slow(|| {
        // Later calls of the parent may show up in its ledgers during the copy, and are no part of the child.
        let inherited = parent.mind.lock().clone();
        for (file, mut tracked) in parent.all_files().into_iter().filter_map(|file| Some((file.clone(), file.lock()?)))
        {
            let Some(mut ledger) = tracked.ledgers.get(&parent.name).map(|ledger| ledger.forked()) else { continue };
            ledger.forget(|call| call > inherited.last_call);
            file.remove_reader(&mut tracked, &turn.agent);
            file.add_reader(&mut tracked, &turn.agent, ledger);
            turn.agent.pending.lock().insert(file.clone());
            turn.daemon.mark_dirty(&file, &mut tracked);
        }
        let generation = parent.mind.lock().generation.max(turn.agent.mind.lock().generation);
        turn.daemon.store.reserve_generations(&[(turn.agent.name.clone(), generation.0)]);
        *turn.agent.mind.lock() = Mind { generation, active: now(), ..inherited };
    });
    Ok(())
}

pub fn restore(turn: &mut Turn, request: Restore) -> Refusable<u32> {
    crate::slow(|| {
        // The transcript may hold ids that were issued under another name, or by a store that is gone.
        let is_newcomer = turn.agent.mind.lock().last_call.0 == 0;
        if is_newcomer && !request.shown.is_empty() {
            crate::upkeep::raise_generations(turn.daemon, std::slice::from_ref(&turn.agent));
        }
        turn.agent.mind.lock().forget_all();
        let counted = request.shown.iter().filter(|(label, shown)| {
            let moment = turn.agent.mind.lock().begin_call(label.as_deref());
            observe_at(turn, shown, moment).unwrap_or(false)
        });
        Ok(counted.count() as u32)
    })
}
