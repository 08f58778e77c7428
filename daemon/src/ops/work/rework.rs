//! `revert` and `reapply`: a person's orders to take work back out of the files, or to bring it back into them.

use std::sync::Arc;
use std::time::Duration;

use readledger_engine::{self as engine, Author, Order, Rework, Version, Work};
use readledger_proto::work::{Obstacle, Reapply, Revert, Reworked, ReworkedFile, Skipped};
use readledger_wording::{OUTSIDE, problem};

use super::rework_wholes;
use super::scope::{self, Paths};
use crate::disk::{CommitError, FileChange, PLAIN_MODE, with_executable};
use crate::ops::paths::{Guard, Target};
use crate::ops::{Refusable, oversight, wire};
use crate::state::{File, LockedFile, Unreadable};
use crate::tracker::{Cause, Daemon, Look, Need, Refreshed, wire_author};
use crate::upkeep;

/// How long it waits for another process to be done with a file.
const PATIENCE: Duration = Duration::from_secs(2);
/// The most lines that are shown of a change that is left.
const MAX_SHOWN: usize = 12;

pub fn revert(daemon: &Daemon, request: &Revert) -> Refusable<Reworked> {
    let guard = Guard::of_scope(daemon, &request.scope)?;
    let mut files = scope::files(daemon, &guard);
    let agents = scope::families(daemon, &guard, [&*request.agent])?;
    let (paths, mut done) = (Paths::new(daemon, &guard, &request.scope.paths)?, begin(daemon, request.dry_run)?);
    let named = files.iter().filter(|(target, _)| paths.admit(target));
    done.skipped.extend(named.filter_map(|(_, entry)| kept_move(daemon, &guard, &paths, entry, &agents)));
    files.retain(|(target, _)| done.skipped.iter().all(|kept| kept.path != target.shown));
    rework_wholes::revert(daemon, &guard, &paths, &agents, &mut done)?;
    carry_out(daemon, &guard, &paths, files, |_| Order::Revert(agents.clone()), &mut done)?;
    Ok(done)
}

/// A move that must stay at its new path stays at its old one too.
fn kept_move(daemon: &Daemon, guard: &Guard, paths: &Paths, to: &Arc<File>, agents: &[Arc<str>]) -> Option<Skipped> {
    let origin = to.lock()?.origin.clone()?;
    let from = guard.admit(&origin).filter(|from| paths.admit(from) && from.path != *to.path)?;
    let others = scope::open(daemon, to).ok()??.history.resting_on_move(agents);
    let mover =
        daemon.files.lock(&from.path)?.history.agents_with_work().into_iter().find(|name| agents.contains(name))?;
    let by = wire_author(&Author::Agent(mover));
    (!others.is_empty()).then(|| Skipped::new(from.shown, None, by, Vec::new(), rested_on(&others)))
}

fn rested_on(authors: &[Author]) -> Obstacle {
    let name = |author: &Author| match author {
        Author::Agent(name) => name.to_string(),
        Author::Outside => OUTSIDE.to_owned(),
    };
    Obstacle::RestedOn(authors.iter().map(name).collect())
}

fn begin(daemon: &Daemon, dry_run: bool) -> Refusable<Reworked> {
    if daemon.config.read_only && !dry_run {
        return Err(problem::read_only_daemon());
    }
    Ok(Reworked::new(Vec::new(), Vec::new(), dry_run))
}

pub fn reapply(daemon: &Daemon, request: &Reapply) -> Refusable<Reworked> {
    let guard = Guard::of_scope(daemon, &request.scope)?;
    // A file that was read, and that came and went between two looks at the tree, has a loss that only its own look finds.
    oversight::look_at_signalled(daemon, &guard.workspace.root);
    let (paths, files) = (Paths::new(daemon, &guard, &request.scope.paths)?, scope::files(daemon, &guard));
    let mut along_with = Vec::new();
    for (target, entry) in &files {
        let Ok(Some(file)) = scope::open(daemon, entry) else { continue };
        let losses = file.history.work().into_iter().flat_map(Work::losses);
        let losses = losses.filter(|loss| loss.is_accident() && loss.concerns_an_agent());
        along_with.extend(losses.filter(|loss| !loss.is_old || paths.hold(target)).map(|loss| loss.time));
    }
    along_with.extend(rework_wholes::times_of_losses(daemon, &guard));
    let mut done = begin(daemon, request.dry_run)?;
    for (target, entry) in files.iter().filter(|(target, _)| paths.admit(target)) {
        let has_more = |work: &Work| work.has_loss_beyond_reapply(paths.hold(target), &along_with);
        if entry.lock().is_some_and(|file| file.history.work().is_some_and(has_more)) {
            done.older.push(target.shown.clone());
        }
    }
    let order = |target: &Target| Order::Reapply { is_named: paths.hold(target), along_with: along_with.clone() };
    carry_out(daemon, &guard, &paths, files, order, &mut done)?;
    rework_wholes::reapply(daemon, &guard, &paths, &along_with, &mut done)?;
    Ok(done)
}

/// Each file is done by itself, so that one that cannot be written keeps no other from being restored.
fn carry_out(
    daemon: &Daemon,
    guard: &Guard,
    paths: &Paths,
    files: Vec<(Target, Arc<File>)>,
    order: impl Fn(&Target) -> Order,
    done: &mut Reworked,
) -> Refusable<()> {
    let mut written = Vec::new();
    for (target, entry) in files.into_iter().filter(|(target, _)| paths.admit(target)) {
        let (order, target) = (order(&target), guard.allow_writing(target)?);
        let (began, before) = (daemon.clock.instant(), done.files.len());
        while let Some(Busy(by)) = attempt(daemon, &target, &entry, &order, done)? {
            if daemon.clock.elapsed(began) >= PATIENCE {
                done.skipped.push(unwritable(&target, &by, "another process keeps writing it".to_owned()));
                break;
            }
            daemon.clock.back_off(began);
        }
        written.extend((done.files.len() > before && !done.dry_run).then(|| entry.path.clone()));
    }
    upkeep::save_files(daemon, &written);
    Ok(())
}

/// Another process is writing the file, in which these authors have something to be done.
struct Busy(Vec<Author>);

fn attempt(
    daemon: &Daemon,
    target: &Target,
    entry: &Arc<File>,
    order: &Order,
    done: &mut Reworked,
) -> Refusable<Option<Busy>> {
    let is_executable =
        matches!(order, Order::Revert(_)).then(|| rework_wholes::was_executable(daemon, target)).flatten();
    let Some(mut file) = entry.lock() else { return Ok(None) };
    let is_current = daemon.refresh(&mut file, Look::ToWrite) == Refreshed::Current;
    if let Err(error) = daemon.follow_head(&mut file, Need::Base) {
        done.skipped.push(unwritable(target, &[], error.to_string()));
        return Ok(None);
    }
    let Some(rework) = file.history.plan_rework(order, daemon.clock.now()) else { return Ok(None) };
    let rework = rework.map_err(|character| problem::unencodable(&target.shown, character))?;
    if rework.by.is_empty() && rework.skipped.is_empty() {
        return Ok(None);
    }
    if !is_current {
        return Ok(Some(Busy(rework.by)));
    }
    let before = file.history.head().version();
    if !rework.by.is_empty() {
        let is_altered = before != rework.text.version();
        if is_altered && file.unreadable.as_ref().is_some_and(|why| *why != Unreadable::Missing) {
            if let Err(cause) = rework_wholes::make_way_for_text(daemon, target, done.dry_run) {
                done.skipped.push(unwritable(target, &rework.by, cause));
                return Ok(None);
            }
            if !done.dry_run {
                // The next attempt finds it gone.
                return Ok(Some(Busy(rework.by)));
            }
        }
        match if done.dry_run { Ok(()) } else { write(daemon, &mut file, &rework, is_executable) } {
            Ok(()) if !is_altered && done.files.iter().any(|file| file.path == target.shown) => {}
            Ok(()) => done.files.push(reworked_file(target, before, &rework)),
            Err(CommitError::Busy(_) | CommitError::Changed(_)) => return Ok(Some(Busy(rework.by))),
            Err(error) => done.skipped.push(unwritable(target, &rework.by, error.to_string())),
        }
    }
    let is_secret = daemon.has_secret_name(&file);
    done.skipped.extend(rework.skipped.into_iter().map(|left| skipped(target, left, order, is_secret)));
    Ok(None)
}

/// `is_executable` is for a file that is to come back otherwise than it was last seen.
fn write(
    daemon: &Daemon,
    file: &mut LockedFile,
    rework: &Rework,
    is_executable: Option<bool>,
) -> Result<(), CommitError> {
    let head = file.history.head().clone();
    if head.version() != rework.text.version() {
        let (before, after) = (head.bytes(), rework.text.bytes());
        let mode = is_executable.map(|is_set| with_executable(file.mode.unwrap_or(PLAIN_MODE), is_set)).or(file.mode);
        let change = FileChange { mode, ..FileChange::new(file.path(), before.as_deref(), after.as_deref()) };
        file.entry.watch.expect_echo();
        daemon.disk.commit(&[change]).inspect_err(|_| _ = file.entry.watch.suspect())?;
    }
    daemon.advance(file, Cause::Order, |file| file.history.record_rework(rework, daemon.clock.now()));
    Ok(())
}

pub(super) fn reworked_file(target: &Target, before: Version, rework: &Rework) -> ReworkedFile {
    let effect = wire::effect_between(before, rework.text.version());
    let added = rework.hunks.iter().map(|hunk| hunk.new.len() as u32).sum();
    let removed = rework.hunks.iter().map(|hunk| hunk.old.len() as u32).sum();
    ReworkedFile::new(target.shown.clone(), effect, added, removed, rework.by.iter().map(wire_author).collect())
}

pub(super) fn skipped(target: &Target, mut left: engine::Skipped, order: &Order, is_secret: bool) -> Skipped {
    let obstacle = match order {
        Order::Revert(_) => rested_on(&left.because_of),
        _ => Obstacle::Conflict(left.because_of.iter().map(wire_author).collect()),
    };
    left.lines.truncate(if is_secret { 0 } else { MAX_SHOWN });
    Skipped::new(target.shown.clone(), Some(left.place.start as u32 + 1), wire_author(&left.by), left.lines, obstacle)
}

pub(super) fn unwritable(target: &Target, by: &[Author], cause: String) -> Skipped {
    let by = wire_author(by.first().unwrap_or(&Author::Outside));
    Skipped::new(target.shown.clone(), None, by, Vec::new(), Obstacle::Unwritable(cause))
}
