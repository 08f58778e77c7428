//! `revert` and `reapply` for binary files, modes and symlinks.

use std::sync::Arc;

use readledger_engine::{AT_ONCE, Time};
use readledger_proto::notice::Author;
use readledger_proto::reply::Effect;
use readledger_proto::work::{Obstacle, Reworked, ReworkedFile, Skipped};

use super::scope::Paths;
use super::wholes::{all, author, committed, content, effect, present};
use crate::disk::{FileChange, Form, PLAIN_MODE, with_executable};
use crate::ops::Refusable;
use crate::ops::paths::{Guard, Target};
use crate::state::{Former, Made, Shape, Whole};
use crate::tracker::Daemon;
use crate::watch::Reach;

fn skipped(target: &Target, by: Author, obstacle: Obstacle) -> Skipped {
    Skipped::new(target.shown.clone(), None, by, Vec::new(), obstacle)
}

/// Puts those of some agents back as HEAD has them. Do it before their lines, which may go with them.
pub fn revert(
    daemon: &Daemon,
    guard: &Guard,
    paths: &Paths,
    agents: &[Arc<str>],
    done: &mut Reworked,
) -> Refusable<()> {
    for (target, mut whole) in all(daemon, guard) {
        let is_theirs = |made: &Made| made.by.as_ref().is_some_and(|name| agents.contains(name));
        if !paths.admit(&target) {
            continue;
        }
        if !(whole.stands() && is_theirs(&whole.now)) {
            if let Some(lost) = whole.lost.as_mut().filter(|lost| is_theirs(&lost.made) && !lost.is_discarded) {
                lost.is_discarded = true;
                let by = author(&lost.made);
                finish(daemon, &target, Effect::Unaltered, by, whole, done);
            }
            continue;
        }
        let at_head = committed(daemon, &target, &whole)?;
        let others = daemon.authors_of(&target.path).into_iter().filter(|name| !agents.contains(name));
        let others: Vec<String> = others.map(|name| name.to_string()).collect();
        if !others.is_empty() && !at_head.made.shape.has_content_of(&whole.now.shape) {
            done.skipped.push(skipped(&target, author(&whole.now), Obstacle::RestedOn(others)));
            continue;
        }
        let made = std::mem::replace(&mut whole.now, Made { bytes: None, ..at_head.made.clone() });
        whole.lost =
            Some(Former { is_discarded: true, is_told: true, ..Former::new(made.clone(), daemon.clock.now()) });
        rework(daemon, guard, target, (&made, content(&at_head)), author(&made), whole, done)?;
    }
    Ok(())
}

/// Whether a file that is gone was executable before an agent had to do with it. Call it with no file locked.
pub fn was_executable(daemon: &Daemon, target: &Target) -> Option<bool> {
    let checkout = daemon.checkout(&target.path).filter(|_| daemon.disk.kind(&target.path).is_none())?;
    let lost = daemon.wholes.lock().get(&target.path).and_then(|whole| whole.accident()?.made.shape.is_executable());
    lost.or_else(|| {
        daemon.samples_at(&checkout, &checkout.head().ok()?, &[&target.path]).ok()?.pop()?.made.shape.is_executable()
    })
}

/// When agents, or the commands of agents, lost some.
pub fn times_of_losses(daemon: &Daemon, guard: &Guard) -> Vec<Time> {
    let losses = all(daemon, guard).into_iter().filter_map(|(_, whole)| whole.accident().cloned());
    losses.filter(|lost| lost.made.by.is_some() || lost.culprit.is_some()).map(|lost| Time(lost.time)).collect()
}

/// Removes a binary file or link that is just what HEAD has, so that the text which it replaced can come back.
pub fn make_way_for_text(daemon: &Daemon, target: &Target, dry_run: bool) -> Result<(), String> {
    let has_replaced_text = |whole: &Whole| {
        let was_text = whole.lost.as_ref().is_some_and(|lost| matches!(lost.made.shape, Shape::Text { .. }));
        was_text && !whole.stands() && !whole.now.shape.is_lines()
    };
    let whole = daemon.wholes.lock().get(&target.path).cloned().filter(has_replaced_text);
    let there = whole.and_then(|whole| present(daemon, target, &whole.now).ok()).ok_or("what is there is not text")?;
    let (old, forms) = (content(&there), (form(&there.made.shape), Form::File));
    let removal = FileChange { forms, ..FileChange::new(&target.path, old.as_deref(), None) };
    if dry_run { Ok(()) } else { daemon.disk.commit(&[removal]).map_err(|error| error.to_string()) }
}

fn form(shape: &Shape) -> Form {
    if matches!(shape, Shape::Link { .. }) { Form::Symlink } else { Form::File }
}

/// Brings back those that are named, and those that were lost at one of these times, and lists the others.
/// Do it after the lines.
pub fn reapply(daemon: &Daemon, guard: &Guard, paths: &Paths, times: &[Time], done: &mut Reworked) -> Refusable<()> {
    daemon.catch_up(&guard.workspace, Reach::Everything, |path| daemon.wholes.lock().get(path).is_some());
    for (target, mut whole) in all(daemon, guard).into_iter().filter(|(target, _)| paths.admit(target)) {
        let is_due =
            |lost: &Former| !lost.is_discarded && times.iter().any(|time| time.0.abs_diff(lost.time) <= AT_ONCE);
        let Some(Former { made, .. }) = whole.lost.take_if(|lost| paths.hold(&target) || is_due(lost)) else {
            if whole.accident().is_some() && !done.older.contains(&target.shown) {
                done.older.push(target.shown);
            }
            continue;
        };
        if whole.stands() || (matches!(made.shape, Shape::Text { .. }) && !made.shape.has_content_of(&whole.now.shape))
        {
            let obstacle = Obstacle::Conflict(vec![author(&whole.now)]);
            done.skipped.push(skipped(&target, author(&made), obstacle));
            continue;
        }
        let bytes = match &made.shape {
            Shape::Link { target } => Some(target.clone()),
            _ => made.bytes.as_deref().map(Vec::from),
        };
        let (by, before) = (author(&made), std::mem::replace(&mut whole.now, made));
        rework(daemon, guard, target, (&before, bytes), by, whole, done)?;
    }
    Ok(())
}

/// Makes a file that is as `before` says what `whole` says, with these bytes unless only its mode is to change.
fn rework(
    daemon: &Daemon,
    guard: &Guard,
    target: Target,
    (before, bytes): (&Made, Option<Vec<u8>>),
    by: Author,
    whole: Whole,
    done: &mut Reworked,
) -> Refusable<()> {
    let (target, after) = (guard.allow_writing(target)?, &whole.now.shape);
    let old = content(&present(daemon, &target, before)?);
    let new = if after.has_content_of(&before.shape) { old.clone() } else { bytes };
    let mode = before.shape.is_executable().and(daemon.disk.stamp(&target.path)).map_or(PLAIN_MODE, |stamp| stamp.mode);
    let change = FileChange {
        forms: (form(&before.shape), form(after)),
        chmod: after.is_executable().map(|is_executable| with_executable(mode, is_executable)),
        ..FileChange::new(&target.path, old.as_deref(), new.as_deref())
    };
    let outcome = match new {
        None if *after != Shape::Absent => Err("it was too large to keep".to_owned()),
        _ if done.dry_run => Ok(()),
        _ => daemon.disk.commit(&[change]).map_err(|error| error.to_string()),
    };
    match outcome {
        Ok(()) => finish(daemon, &target, effect(&before.shape, after), by, whole, done),
        Err(cause) => done.skipped.push(skipped(&target, by, Obstacle::Unwritable(cause))),
    }
    Ok(())
}

fn finish(daemon: &Daemon, target: &Target, effect: Effect, by: Author, whole: Whole, done: &mut Reworked) {
    if done.files.iter().all(|file| file.path != target.shown) {
        done.files.push(ReworkedFile::new(target.shown.clone(), effect, 0, 0, vec![by]));
    }
    if !done.dry_run {
        daemon.wholes.lock().put(&target.path, whole);
        daemon.save_timer.hurry();
    }
}
