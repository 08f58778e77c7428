//! What the commands that run git tell the daemon: their environment, and what hooks changed in a private copy.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::sync::Arc;
use std::time::Duration;

use readledger_engine::{Budget, Text, Version, Visit};
use readledger_proto::git::{MergeIn, UseEnvironment};
use readledger_wording::problem;

use super::Refusable;
use super::paths::{Guard, Target};
use crate::disk::{CommitError, FileChange, PLAIN_MODE, with_executable};
use crate::state::{Agent, LockedFile, Unreadable};
use crate::tracker::{Cause, Daemon, Look, Refreshed};
use crate::upkeep;
use crate::watch::Reach;

/// How long it waits for another process to be done with a file.
const PATIENCE: Duration = Duration::from_secs(2);

pub fn use_environment(daemon: &Daemon, request: UseEnvironment) {
    let variables = request.variables.into_iter();
    let variables = variables.map(|(name, value)| (OsString::from_vec(name), OsString::from_vec(value)));
    daemon.git.use_environment(request.root.as_path(), variables.collect());
}

pub fn merge_in(daemon: &Daemon, request: &MergeIn) -> Refusable<()> {
    if daemon.config.read_only {
        return Err(problem::read_only_daemon());
    }
    let guard = Guard::new(daemon, request.root.as_path(), &request.deny)?;
    let agent = request.agent.as_ref().and_then(|name| daemon.admit(name));
    let (target, began) = (guard.writable(&request.path)?, daemon.clock.instant());
    while daemon.clock.elapsed(began) < PATIENCE {
        daemon.prepare_at(&target.path, Look::ToWrite);
        let mut file = daemon.lock_file(&target.path, &guard.workspace);
        if daemon.refresh(&mut file, Look::ToWrite) == Refreshed::Current {
            let present = present(daemon, &guard, &target, &file)?;
            let merged = merged(daemon, &target, present.as_deref(), request)?;
            let mode = file.mode.filter(|_| present.is_some()).unwrap_or(PLAIN_MODE);
            let chmod = request.executable.map(|is_executable| with_executable(mode, is_executable));
            let change = FileChange { chmod, ..FileChange::new(&target.path, present.as_deref(), merged.as_deref()) };
            let written = match &agent {
                Some(agent) => write(daemon, agent, &mut file, change),
                None => daemon.disk.commit(&[change]),
            };
            file.entry.watch.suspect();
            match written {
                Ok(()) => {
                    drop(file);
                    if let Some(agent) = &agent {
                        credit_whole(daemon, &guard, &target, agent, change);
                    }
                    return Ok(());
                }
                Err(CommitError::Busy(_) | CommitError::Changed(_)) => {}
                Err(error) => return Err(problem::write_failed(&target.shown, error)),
            }
        }
        drop(file);
        daemon.clock.back_off(began);
    }
    Err(problem::busy(&target.shown))
}

/// The bytes of the file, if there is one.
fn present(daemon: &Daemon, guard: &Guard, target: &Target, file: &LockedFile) -> Refusable<Option<Vec<u8>>> {
    match &file.unreadable {
        None => Ok(file.history.head().bytes().map(Vec::from)),
        Some(Unreadable::Missing) => Ok(None),
        Some(why @ Unreadable::Binary) => {
            let loaded = daemon.disk.load(&target.path, daemon.config.max_file_bytes as u64);
            Ok(Some(loaded.map_err(|_| guard.unreadable(target, why))?.into_bytes()))
        }
        Some(why) => Err(guard.unreadable(target, why)),
    }
}

fn merged(daemon: &Daemon, target: &Target, present: Option<&[u8]>, request: &MergeIn) -> Refusable<Option<Vec<u8>>> {
    match (request.before.as_deref(), request.after.as_deref(), present) {
        (before, after, _) if present == before || present == after => Ok(after.map(Vec::from)),
        (Some(before), Some(after), Some(present)) => {
            let merged = readledger_engine::merge(before, after, present, daemon.config.language(&target.path));
            merged.map(Some).map_err(|_| problem::changed_in_both(&target.shown))
        }
        _ => Err(problem::changed_in_both(&target.shown)),
    }
}

/// A change of text is recorded as the agent's own edit.
fn write(daemon: &Daemon, agent: &Arc<Agent>, file: &mut LockedFile, change: FileChange) -> Result<(), CommitError> {
    let head = file.history.head().clone();
    let text = match change.after {
        Some(bytes) => Text::decode(bytes.to_vec(), Version::of(bytes), head.encoding()).ok(),
        None => Some(Text::placeholder(Version::ABSENT)),
    };
    let text = text.filter(|text| head.version() != Version::OPAQUE && text.version() != head.version());
    let moment = agent.session.lock().begin_call(None);
    let reader = agent.reader(Some(moment), None);
    let Some(text) = text else { return daemon.disk.commit(&[change]) };
    let plan = daemon
        .with_ledger(file, agent, |history, ledger| Visit::begin(history, ledger, &reader).plan_unseen(text.into()));
    daemon.journal_plan(agent, file, &plan);
    daemon.disk.commit(&[change])?;
    let (now, mut no_room) = (daemon.clock.now(), Budget { bytes: 0, lines: 0 });
    daemon.advance(file, Cause::Write { agent, moved_to: None }, |file| {
        daemon.with_ledger(file, agent, |history, ledger| {
            Visit::begin(history, ledger, &reader).record(&plan, now, &mut no_room)
        })
    });
    Ok(())
}

/// A mode, or a file that is not text, is work as a whole.
fn credit_whole(daemon: &Daemon, guard: &Guard, target: &Target, agent: &Agent, change: FileChange) {
    let is_binary = [change.before, change.after].into_iter().flatten().any(|bytes| bytes.contains(&0));
    if change.chmod.is_some() || (is_binary && change.before != change.after) {
        daemon.catch_up(&guard.workspace, Reach::Everything, |path| path == target.path);
        daemon.wholes.lock().change(&target.path, |whole| whole.credit(&agent.name, None));
        upkeep::save_work(daemon, [&target.path]);
    }
}
