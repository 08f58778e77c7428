//! Binary files, modes and symlinks in reports and exports, and taking them back or bringing them back.

use std::collections::BTreeMap;
use std::sync::Arc;

use readledger_engine::{AT_ONCE, Time};
use readledger_proto::notice::Author;
use readledger_proto::reply::Effect;
use readledger_proto::work::{Exported, ExportedFile, FileWork, LeftOut, Obstacle, Reworked, ReworkedFile, Skipped};
use readledger_wording::problem;

use super::scope::{self, Paths};
use crate::disk::{FileChange, Form};
use crate::ops::Refusable;
use crate::ops::paths::{Guard, Target};
use crate::state::{Former, Made, Shape, Whole};
use crate::tracker::{Daemon, Sample};
use crate::watch::Reach;

/// Those of the workspace that the caller may know of.
pub fn all(daemon: &Daemon, guard: &Guard) -> Vec<(Target, Whole)> {
    let wholes = daemon.wholes.lock();
    wholes.under(&guard.workspace.root).filter_map(|(path, whole)| Some((guard.admit(path)?, whole.clone()))).collect()
}

fn author(made: &Made) -> Author {
    made.by.as_ref().map_or(Author::Outside, |name| Author::Agent(name.to_string()))
}

fn effect(before: &Shape, after: &Shape) -> Effect {
    match (before, after) {
        (Shape::Absent, _) => Effect::Created,
        (_, Shape::Absent) => Effect::Deleted,
        _ => Effect::Edited,
    }
}

/// Adds each agent's to its files, as far as `is_asked` says.
pub fn report(
    daemon: &Daemon,
    guard: &Guard,
    is_asked: impl Fn(&Target, &str) -> bool,
    by_agent: &mut BTreeMap<String, Vec<FileWork>>,
) {
    for (target, whole) in all(daemon, guard) {
        let standing = whole
            .now
            .by
            .as_ref()
            .filter(|_| whole.stands())
            .map(|name| (name, effect(&whole.committed, &whole.now.shape), 0));
        let lost = whole.accident().and_then(|lost| lost.made.by.as_ref()).map(|name| (name, Effect::Unaltered, 1));
        for (name, effect, overwritten) in standing.into_iter().chain(lost).filter(|(name, ..)| is_asked(&target, name))
        {
            let files = by_agent.entry(name.to_string()).or_default();
            if let Err(place) = files.binary_search_by(|file| file.path.cmp(&target.shown)) {
                files.insert(
                    place,
                    FileWork::new(target.shown.clone(), effect, 0, 0, Vec::new(), overwritten, Vec::new(), None),
                );
            }
        }
    }
}

/// Lays the selected ones over an export of lines, and lists other agents' as left out.
pub fn export(
    daemon: &Daemon,
    guard: &Guard,
    is_selected: impl Fn(&Target, &Arc<str>) -> bool,
    exported: &mut Exported,
) -> Refusable<()> {
    for (target, whole) in all(daemon, guard) {
        let is_wanted = |made: &Made| made.by.as_ref().is_some_and(|name| is_selected(&target, name));
        let left_out = |made, is_lost| LeftOut::new(target.shown.clone(), author(made), 0, 0, is_lost);
        exported
            .left_out
            .extend(whole.accident().filter(|lost| is_wanted(&lost.made)).map(|lost| left_out(&lost.made, true)));
        if !whole.stands() || whole.now.by.is_none() {
            continue;
        }
        if !is_wanted(&whole.now) {
            exported.left_out.push(left_out(&whole.now, false));
            continue;
        }
        let lines = exported.files.extract_if(.., |file| file.path == target.shown).next();
        let bytes = match (&whole.now.shape, lines) {
            (Shape::Text { .. }, Some(lines)) => lines.bytes,
            // Only the mode is selected. A file that has become text is exported with its lines.
            (Shape::Text { .. }, None) if !whole.committed.is_lines() => continue,
            (Shape::Text { .. }, None) => content(&committed(daemon, &target, &whole)?),
            _ => {
                exported.left_out.retain(|left| left.path != target.shown || left.by != Author::Outside);
                content(&present(daemon, &target, &whole.now)?)
            }
        };
        let is_link = matches!(whole.now.shape, Shape::Link { .. });
        let mut file = ExportedFile::new(target.shown.clone(), bytes, is_link, whole.now.shape.is_executable(), None);
        file.is_link = is_link;
        exported.files.push(file);
    }
    Ok(())
}

/// A file's bytes, or a link's target.
fn content(sample: &Sample) -> Option<Vec<u8>> {
    match &sample.made.shape {
        Shape::Absent => None,
        Shape::Text { .. } => sample.text.bytes().map(Vec::from),
        Shape::Binary { .. } => sample.made.bytes.as_deref().map(Vec::from),
        Shape::Link { target } => Some(target.clone()),
    }
}

fn committed(daemon: &Daemon, target: &Target, whole: &Whole) -> Refusable<Sample> {
    let checkout = daemon.checkout(&target.path).ok_or_else(|| problem::just_changed(&target.shown))?;
    let samples = daemon.samples_at(&checkout, &whole.head, &[&target.path]).map_err(scope::git_failed)?;
    samples.into_iter().next().ok_or_else(|| problem::just_changed(&target.shown))
}

/// What is on the disk, which must still be what was made.
fn present(daemon: &Daemon, target: &Target, made: &Made) -> Refusable<Sample> {
    daemon
        .sample(&target.path)
        .filter(|found| found.made.shape == made.shape)
        .ok_or_else(|| problem::just_changed(&target.shown))
}

/// Puts those of some agents back as HEAD has them. Do it before their lines, which may go with them.
pub fn revert(
    daemon: &Daemon,
    guard: &Guard,
    paths: &Paths,
    agents: &[Arc<str>],
    done: &mut Reworked,
) -> Refusable<()> {
    for (target, mut whole) in
        all(daemon, guard).into_iter().filter(|(target, whole)| paths.admit(target) && whole.stands())
    {
        if !whole.now.by.as_ref().is_some_and(|name| agents.contains(name)) {
            continue;
        }
        let at_head = committed(daemon, &target, &whole)?;
        let others: Vec<String> = daemon
            .authors_of(&target.path)
            .iter()
            .filter(|name| !agents.contains(name))
            .map(ToString::to_string)
            .collect();
        if !others.is_empty() && !at_head.made.shape.has_content_of(&whole.now.shape) {
            done.skipped.push(Skipped::new(
                target.shown,
                None,
                author(&whole.now),
                Vec::new(),
                Obstacle::RestedOn(others),
            ));
            continue;
        }
        let made = std::mem::replace(&mut whole.now, Made { bytes: None, ..at_head.made.clone() });
        whole.lost =
            Some(Former { is_discarded: true, is_told: true, ..Former::new(made.clone(), daemon.clock.now()) });
        rework(daemon, guard, target, (&made, content(&at_head)), author(&made), whole, done)?;
    }
    Ok(())
}

/// When agents, or the commands of agents, lost some.
pub fn times_of_losses(daemon: &Daemon, guard: &Guard) -> Vec<Time> {
    let losses = all(daemon, guard).into_iter().filter_map(|(_, whole)| whole.accident().cloned());
    losses.filter(|lost| lost.made.by.is_some() || lost.culprit.is_some()).map(|lost| Time(lost.time)).collect()
}

/// Brings back those that are named, and those that were lost at one of these times. Do it after the lines.
pub fn reapply(daemon: &Daemon, guard: &Guard, paths: &Paths, times: &[Time], done: &mut Reworked) -> Refusable<()> {
    daemon.catch_up(&guard.workspace, Reach::Everything, |path| daemon.wholes.lock().get(path).is_some());
    for (target, mut whole) in all(daemon, guard).into_iter().filter(|(target, _)| paths.admit(target)) {
        let is_due =
            |lost: &Former| !lost.is_discarded && times.iter().any(|time| time.0.abs_diff(lost.time) <= AT_ONCE);
        let Some(Former { made, .. }) = whole.lost.take().filter(|lost| paths.hold(&target) || is_due(lost)) else {
            continue;
        };
        if whole.stands() || (matches!(made.shape, Shape::Text { .. }) && !made.shape.has_content_of(&whole.now.shape))
        {
            let obstacle = Obstacle::Conflict(vec![author(&whole.now)]);
            done.skipped.push(Skipped::new(target.shown, None, author(&made), Vec::new(), obstacle));
            continue;
        }
        let bytes = if let Shape::Link { target } = &made.shape {
            Some(target.clone())
        } else {
            made.bytes.as_deref().map(Vec::from)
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
    let form = |shape: &Shape| if matches!(shape, Shape::Link { .. }) { Form::Symlink } else { Form::File };
    let mode =
        before.shape.is_executable().and(daemon.disk.stamp(&target.path)).map_or(0o644, |stamp| stamp.mode & 0o7666);
    let change = FileChange {
        forms: (form(&before.shape), form(after)),
        chmod: after.is_executable().map(|is_executable| if is_executable { mode | (mode & 0o444) >> 2 } else { mode }),
        ..FileChange::new(&target.path, old.as_deref(), new.as_deref())
    };
    let outcome = match new {
        None if *after != Shape::Absent => Err("it was too large to keep".to_owned()),
        _ if done.dry_run => Ok(()),
        _ => daemon.disk.commit(&[change]).map_err(|error| error.to_string()),
    };
    if let Err(cause) = outcome {
        done.skipped.push(Skipped::new(target.shown.clone(), None, by, Vec::new(), Obstacle::Unwritable(cause)));
        return Ok(());
    }
    if done.files.iter().all(|file| file.path != target.shown) {
        done.files.push(ReworkedFile::new(target.shown.clone(), effect(&before.shape, after), 0, 0, vec![by]));
    }
    if !done.dry_run {
        daemon.wholes.lock().put(&target.path, whole);
        daemon.save_timer.hurry();
    }
    Ok(())
}
