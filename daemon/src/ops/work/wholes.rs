//! Binary files, modes and symlinks in reports and exports.

use std::collections::BTreeMap;
use std::sync::Arc;

use readledger_proto::notice::Author;
use readledger_proto::reply::Effect;
use readledger_proto::work::{Exported, ExportedFile, FileWork, LeftOut};
use readledger_wording::problem;

use crate::ops::paths::{Guard, Target};
use crate::ops::{Refusable, wire};
use crate::state::{Made, Shape, Whole};
use crate::tracker::{Daemon, Sample};

/// Those of the workspace that the caller may know of.
pub fn all(daemon: &Daemon, guard: &Guard) -> Vec<(Target, Whole)> {
    let wholes = daemon.wholes.lock();
    wholes.under(&guard.workspace.root).filter_map(|(path, whole)| Some((guard.admit(path)?, whole.clone()))).collect()
}

pub fn author(made: &Made) -> Author {
    made.by.as_ref().map_or(Author::Outside, |name| Author::Agent(name.to_string()))
}

/// Whether a file is a binary file or a link that an agent has made.
pub fn is_agents(daemon: &Daemon, target: &Target) -> bool {
    daemon.wholes.lock().get(&target.path).is_some_and(|whole| whole.now.by.is_some() && !whole.now.shape.is_lines())
}

pub fn effect(before: &Shape, after: &Shape) -> Effect {
    wire::effect(*before != Shape::Absent, *after != Shape::Absent)
}

/// Adds each agent's to its files, as far as `is_asked` says.
pub fn report(
    daemon: &Daemon,
    guard: &Guard,
    is_asked: impl Fn(&Target, &str) -> bool,
    by_agent: &mut BTreeMap<String, Vec<FileWork>>,
) {
    for (target, whole) in all(daemon, guard) {
        let mut list = |made: &Made, effect, overwritten| {
            let Some(name) = made.by.as_ref().filter(|name| is_asked(&target, name)) else { return };
            let files = by_agent.entry(name.to_string()).or_default();
            let file = FileWork::new(target.shown.clone(), effect, 0, 0, Vec::new(), overwritten, Vec::new(), None);
            match files.binary_search_by(|file| file.path.cmp(&target.shown)) {
                // By its lines alone, a file that was or is something else than text has come or gone.
                Ok(place) if overwritten == 0 => files[place].effect = file.effect,
                Ok(_) => {}
                Err(place) => files.insert(place, file),
            }
        };
        if whole.stands() {
            list(&whole.now, effect(&whole.committed, &whole.now.shape), 0);
        }
        if let Some(lost) = whole.accident() {
            list(&lost.made, Effect::Unaltered, 1);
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
        if let Some(lost) = whole.accident().filter(|lost| is_wanted(&lost.made)) {
            exported.left_out.push(left_out(&lost.made, true));
        }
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
pub fn content(sample: &Sample) -> Option<Vec<u8>> {
    match &sample.made.shape {
        Shape::Absent => None,
        Shape::Text { .. } => sample.text.bytes().map(Vec::from),
        Shape::Binary { .. } => sample.made.bytes.as_deref().map(Vec::from),
        Shape::Link { target } => Some(target.clone()),
    }
}

pub fn committed(daemon: &Daemon, target: &Target, whole: &Whole) -> Refusable<Sample> {
    let checkout = daemon.checkout(&target.path).ok_or_else(|| problem::just_changed(&target.shown))?;
    let samples = daemon.samples_at(&checkout, &whole.head, &[&target.path]).map_err(problem::git_failed)?;
    samples.into_iter().next().ok_or_else(|| problem::just_changed(&target.shown))
}

/// What is on the disk, which must still be what was made.
pub fn present(daemon: &Daemon, target: &Target, made: &Made) -> Refusable<Sample> {
    let found = daemon.sample(&target.path).filter(|found| found.made.shape == made.shape);
    found.ok_or_else(|| problem::just_changed(&target.shown))
}
