//! Which of the changes that were found in a file a command accounts for. In doubt, none.

use std::borrow::Cow;

use readledger_engine::{Text, Version};
use readledger_shell::{Action, Content, Writer};

use crate::state::{Activity, Found, Shape};

/// The changes that `writers`, which are all that the command has for the file, explain.
///
/// A formatter often follows a write in the same command. Its steps, which `is_formatting` picks, need no writer.
pub fn explained<'a>(
    writers: &[&Writer],
    activity: &'a Activity,
    is_formatting: impl Fn(&Found) -> bool,
) -> Vec<&'a Found> {
    let (mut changes, modes): (Vec<&Found>, Vec<&Found>) = activity.found.iter().partition(|found| !is_of_mode(found));
    if !fit(writers, &changes, activity.writes) {
        let formatted = changes.iter().rev().take_while(|found| is_formatting(found)).count();
        changes.truncate(changes.len() - formatted);
        if !fit(writers, &changes, activity.writes - formatted as i64) {
            changes.retain(|found| is_spelt_out(writers, found));
        }
    }
    let sets_mode = |action| !matches!(action, Action::Replaces | Action::Appends | Action::Edits | Action::Touches);
    // Whoever creates a file gives it a mode.
    let is_creation =
        |found: &&Found| matches!(found, Found::Lines { before, .. } if before.version() == Version::ABSENT);
    if modes.len() as i64 <= allowance(writers, sets_mode) + i64::from(changes.iter().any(is_creation)) {
        changes.extend(modes);
    }
    changes
}

/// Whether the writers can have made all of these changes, with this many writes.
fn fit(writers: &[&Writer], changes: &[&Found], writes: i64) -> bool {
    let (Some(first), Some(last)) = (changes.first(), changes.last()) else { return true };
    let writes = writes.max(changes.iter().filter(|found| is_a_write(found)).count() as i64);
    let (before, after) = (sides(first).0, sides(last).1);
    let of_content: Vec<_> = writers.iter().filter(|writer| writer.action != Action::SetsMode).collect();
    let has_its_result = match &of_content[..] {
        [only] => only.can_make(before.content(), after.content()),
        several => several.iter().any(|writer| writer.can_leave(after.content())),
    };
    let counts_as_write = |action| !matches!(action, Action::SetsMode | Action::Removes | Action::Departs);
    has_its_result && writes <= allowance(writers, counts_as_write)
}

fn allowance(writers: &[&Writer], counts: impl Fn(Action) -> bool) -> i64 {
    writers.iter().filter(|writer| counts(writer.action)).map(|writer| i64::from(writer.times)).sum()
}

fn is_spelt_out(writers: &[&Writer], found: &Found) -> bool {
    let (before, after) = sides(found);
    writers.iter().any(|writer| writer.spells_out(before.content(), after.content()))
}

fn is_of_mode(found: &Found) -> bool {
    matches!(found, Found::Whole { before, after } if before.has_content_of(after))
}

/// A file that is gone or empty may be on its way to being written. A step to or from text is found as lines too.
fn is_a_write(found: &Found) -> bool {
    match found {
        Found::Lines { after, is_partial, .. } => !is_partial && !after.is_empty(),
        Found::Whole { after, .. } => !after.is_lines(),
    }
}

/// One side of a change.
enum Side<'a> {
    Bytes(Cow<'a, [u8]>),
    Bare(Content<'static>),
}

impl Side<'_> {
    fn content(&self) -> Content<'_> {
        match self {
            Self::Bytes(bytes) => Content::Bytes(bytes),
            Self::Bare(content) => *content,
        }
    }
}

fn sides(found: &Found) -> (Side<'_>, Side<'_>) {
    fn bare(is_absent: bool) -> Side<'static> {
        Side::Bare(if is_absent { Content::Absent } else { Content::Other })
    }
    fn of_text(text: &Text) -> Side<'_> {
        let bytes = text.bytes().filter(|_| text.version().is_text());
        bytes.map_or_else(|| bare(text.version() == Version::ABSENT), Side::Bytes)
    }
    match found {
        Found::Lines { before, after, .. } => (of_text(before), of_text(after)),
        Found::Whole { before, after } => (bare(*before == Shape::Absent), bare(*after == Shape::Absent)),
    }
}
