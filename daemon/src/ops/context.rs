//! What a harness reports and asks of an agent's context.

use std::sync::Arc;

use readledger_engine::{self as engine, Moment, Visit};
use readledger_proto::reply::State;
use readledger_proto::request::{Call, Check, Forget, Fork, Observe, Restore, Wrote};
use readledger_wording::problem;

use super::Refusable;
use super::call::AgentCall;
use super::paths::Guard;
use crate::state::{Agent, PathKey, Session, Unreadable};
use crate::tracker::{Cause, Daemon};

/// It never admits an agent: one that is unknown has nothing to forget.
pub fn forget(daemon: &Daemon, Call { caller, action }: &Call<Forget>) -> Refusable<()> {
    let mut agents: Vec<Arc<Agent>> = daemon.agents.get(&caller.agent).into_iter().collect();
    if *action == Forget::Conversation {
        let is_child =
            |agent: &Arc<Agent>| agent.name.strip_prefix(&caller.agent).is_some_and(|rest| rest.starts_with('/'));
        agents.extend(daemon.agents.all().into_iter().filter(is_child));
    }
    for agent in agents {
        agent.session.lock().active = daemon.clock.now();
        daemon.save_timer.note_work();
        match action {
            Forget::All | Forget::Conversation => agent.session.lock().forget_all(),
            Forget::Paths(paths) => {
                let guard = Guard::new(daemon, caller.root.as_path(), &[])?;
                // One bad path must not keep the others in context.
                let (found, refused): (Vec<_>, Vec<_>) =
                    paths.iter().map(|path| guard.readable(path)).partition(Result::is_ok);
                let files = found.into_iter().flatten().flat_map(|target| daemon.files.under(&target.path));
                forget_in(daemon, &agent, files.map(|file| file.path.clone()).collect(), |_| true);
                refused.into_iter().try_for_each(|refusal| refusal.map(drop))?;
            }
            Forget::Calls(labels) => {
                let (labels, mut calls): (foldhash::HashSet<&str>, _) =
                    (labels.iter().map(String::as_str).collect(), Vec::new());
                agent.session.lock().labels.retain(|(call, label)| {
                    calls.extend(labels.contains(&**label).then_some(*call));
                    calls.last() != Some(call)
                });
                if !calls.is_empty() {
                    agent.session.lock().told.forget(|_, call| calls.binary_search(&call).is_ok());
                    forget_in(daemon, &agent, agent.all_files(), |call| calls.binary_search(&call).is_ok());
                }
            }
        }
    }
    Ok(())
}

fn forget_in(daemon: &Daemon, agent: &Agent, paths: Vec<PathKey>, lost: impl Fn(engine::Call) -> bool) {
    for mut file in paths.iter().filter_map(|path| daemon.files.lock(path)) {
        if file.ledgers.get_mut(&agent.name).is_some_and(|ledger| ledger.forget(&lost)) {
            daemon.mark_ledger_unsaved(&mut file, agent);
        }
    }
}

pub fn check(call: &mut AgentCall, request: Check) -> Refusable<State> {
    let target = call.guard.readable(&request.path)?;
    let mut file = call.open(&target);
    if let Some(why @ Unreadable::Io(_)) = &file.unreadable {
        return Err(call.guard.unreadable(&target, why));
    }
    // The mark is not stored, so this common request leaves nothing to save.
    let (history, ledger) = file.ledger_of(&call.agent);
    ledger.mark_checked(history);
    Ok(match ledger.state(history, &call.reader(None)) {
        engine::State::Fresh => State::Fresh,
        engine::State::Stale => State::Stale,
        engine::State::Unread => State::Unread,
    })
}

pub fn observe(call: &mut AgentCall, request: Observe) -> Refusable<bool> {
    observe_at(call, &request, call.moment())
}

fn observe_at(call: &AgentCall, request: &Observe, moment: Moment) -> Refusable<bool> {
    let target = call.guard.readable(&request.path)?;
    let mut file = call.open(&target);
    call.agent.session.lock().served += request.text.len() as u64;
    if file.unreadable.is_some() {
        return Ok(false);
    }
    let (reader, start) = (call.reader(Some(moment)), request.start.map(|number| number.saturating_sub(1) as usize));
    Ok(call.daemon.with_ledger(&mut file, &call.agent, |history, ledger| {
        Visit::begin(history, ledger, &reader).observe(&request.text, start)
    }))
}

pub fn wrote(call: &mut AgentCall, request: Wrote) -> Refusable<bool> {
    let target = call.guard.readable(&request.path)?;
    let mut file = call.open(&target);
    if file.expected.settle(&call.agent.name, call.caller.call.as_deref()) {
        return Ok(true);
    }
    let reader = call.reader(Some(call.moment()));
    Ok(call.daemon.advance(&mut file, Cause::Report { agent: &call.agent }, |file| {
        call.daemon.with_ledger(file, &call.agent, |history, ledger| ledger.wrote(history, &reader, &request.texts))
    }))
}

pub fn fork(call: &mut AgentCall, request: Fork) -> Refusable<()> {
    if request.from == *call.agent.name {
        return Err(problem::forked_from_itself());
    }
    // A harness may report a fork again when it resumes, and by then the two have gone their own ways.
    let (daemon, child) = (call.daemon, &call.agent);
    let Some(parent) = daemon.agents.get(&request.from).filter(|_| child.session.lock().is_new()) else {
        return Ok(());
    };
    // Later calls of the parent may show up in its ledgers during the copy, and are no part of the child.
    let inherited = parent.session.lock().clone();
    for mut file in parent.all_files().iter().filter_map(|path| daemon.files.lock(path)) {
        let Some(mut ledger) = file.ledgers.get(&parent.name).map(|ledger| ledger.forked()) else { continue };
        ledger.forget(|shown_by| shown_by > inherited.last_call);
        daemon.with_ledger(&mut file, child, |_, its_own| *its_own = ledger);
        child.alert(file.path());
    }
    let forgotten = parent.forgotten.lock().clone();
    child.forgotten.lock().inherit(forgotten);
    daemon.save_tombstones(std::slice::from_ref(child));
    // One lock at a time, since two agents may be forked from each other at once.
    let parents_generation = parent.session.lock().generation;
    let generation = parents_generation.max(child.session.lock().generation);
    daemon.store.reserve_generations(&[(child.name.clone(), generation)]);
    *child.session.lock() = Session { generation, active: daemon.clock.now(), ..inherited };
    Ok(())
}

pub fn restore(call: &mut AgentCall, request: Restore) -> Refusable<u32> {
    // The transcript may hold ids that were issued under another name, or by a store that is gone.
    let is_newcomer = call.agent.session.lock().is_new();
    if is_newcomer && !request.shown.is_empty() {
        call.daemon.reserve_generations([call.agent.clone()]).raise();
    }
    call.agent.session.lock().forget_all();
    let counted = request.shown.iter().filter(|(label, shown)| {
        let moment = call.agent.session.lock().begin_call(label.as_deref());
        observe_at(call, shown, moment).unwrap_or(false)
    });
    Ok(counted.count() as u32)
}
