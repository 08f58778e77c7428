//! Notices. They state facts and give no orders: a model should be wary of orders in a tool's result.

use std::fmt::{self, Display, Formatter};
use std::slice;

use readledger_proto::FilePath;
use readledger_proto::notice::{Author, Changed, Commit, Forgotten, Loss, NoLines, Notice, Place, TakenBy, Unshown};

use crate::escape::OneLine;
use crate::sheet::{By, Count, Sheet, Span, shows};

/// This many files with the same news and no lines are listed on one line.
pub(crate) const LIST_FROM: usize = 4;
const FORMATTING_ONLY: &str = " (formatting only)";

/// The agent's own losses, and then each notice.
pub(crate) fn all(sheet: &mut Sheet<'_, '_>, notices: &[Notice]) -> fmt::Result {
    for notice in notices {
        match notice {
            Notice::Changed(change) if change.overwritten => {
                overwritten(sheet, &change.excerpt.path, change.loss, change.taken_by.as_ref())?
            }
            Notice::Deleted(gone) if gone.loss.is_some() => {
                overwritten(sheet, &gone.path, gone.loss, gone.taken_by.as_ref())?
            }
            _ => {}
        }
    }
    let mut listed: Vec<&Notice> = Vec::new();
    for first in notices {
        if only_name(first).is_none() {
            notice(sheet, first)?;
        } else if !listed.iter().any(|earlier| is_same_news(earlier, first)) {
            let names: Vec<&FilePath> =
                notices.iter().filter(|other| is_same_news(first, other)).filter_map(only_name).collect();
            if names.len() < LIST_FROM {
                notice(sheet, first)?;
            } else {
                list(sheet, first, &names)?;
                listed.push(first);
            }
        }
    }
    Ok(())
}

/// The file, if a notice says no more than that it changed or went.
pub(crate) fn only_name(notice: &Notice) -> Option<&FilePath> {
    match notice {
        Notice::Changed(change) if has_no_detail(change) && !change.overwritten => Some(&change.excerpt.path),
        Notice::Deleted(gone) if gone.loss.is_none() => Some(&gone.path),
        _ => None,
    }
}

fn has_no_detail(change: &Changed) -> bool {
    let Changed { excerpt, rest, places, no_lines, yours_changed_by, unshown, .. } = change;
    let has_lines = !excerpt.lines.is_empty() || !excerpt.cuts.is_empty() || rest.is_some();
    !has_lines && places.is_empty() && unshown.is_none() && no_lines.is_none() && yours_changed_by.is_empty()
}

pub(crate) fn is_same_news(a: &Notice, b: &Notice) -> bool {
    match (a, b) {
        (Notice::Changed(a), Notice::Changed(b)) => a.by == b.by && a.formatting_only == b.formatting_only,
        (Notice::Deleted(a), Notice::Deleted(b)) => a.by == b.by,
        _ => false,
    }
}

fn list(sheet: &mut Sheet<'_, '_>, news: &Notice, names: &[&FilePath]) -> fmt::Result {
    let (out, files) = (sheet.line()?, Count(names.len() as u32, "file"));
    match news {
        Notice::Changed(change) if change.formatting_only => {
            write!(out, "[changed] {files}{}{FORMATTING_ONLY}", By(&change.by))?;
        }
        Notice::Changed(change) => write!(out, "[changed] {files}{}, lines not shown", By(&change.by))?,
        Notice::Deleted(gone) => write!(out, "[deleted] {files}{}", By(slice::from_ref(&gone.by)))?,
        _ => {}
    }
    write!(out, ": {}", Joined(names))
}

fn notice(sheet: &mut Sheet<'_, '_>, notice: &Notice) -> fmt::Result {
    match notice {
        Notice::Changed(change) => changed(sheet, change),
        Notice::Deleted(gone) => {
            write!(sheet.line()?, "[deleted] {}{}", gone.path, cause(slice::from_ref(&gone.by), gone.taken_by.as_ref()))
        }
        Notice::Moved(moved) => {
            write!(sheet.line()?, "[moved] {} to {}{}", moved.from, moved.to, By(slice::from_ref(&moved.by)))
        }
        Notice::Branch(branch) => {
            write!(sheet.line()?, "[branch] switched from {} to {}", OneLine(&branch.from), OneLine(&branch.to))
        }
        Notice::Claimed(claim) => {
            let colon = if claim.note.is_empty() { "" } else { ": " };
            write!(sheet.line()?, "[claimed] {} by {}{colon}{}", claim.path, OneLine(&claim.by), OneLine(&claim.note))
        }
        Notice::More(more) => {
            write!(sheet.line()?, "[more] {} changed; the changes tool lists them", Count(more.files, "other file"))
        }
        Notice::Forgotten(files) => forgotten(sheet, files),
        Notice::Commit(head) => commit(sheet, head),
        Notice::Offered(offer) => {
            write!(
                sheet.line()?,
                "[offered] {}",
                crate::command::on_offer(&offer.to, &offer.paths, offer.others as usize)
            )
        }
        Notice::IdLetters(first) => {
            write!(sheet.line()?, "[ids] letters, as in {}, keep an id apart from earlier ones", OneLine(&first.id))
        }
        _ => Ok(()),
    }
}

/// Who made a change, by the command where that is known of an outside one.
fn cause(by: &[Author], taken_by: Option<&TakenBy>) -> String {
    match (by, taken_by) {
        ([Author::Outside], Some(TakenBy::Revert)) => " by readledger revert".to_owned(),
        ([Author::Outside], Some(TakenBy::Stash)) => " by git stash".to_owned(),
        ([Author::Outside], Some(TakenBy::Pull(_))) => " by readledger pull".to_owned(),
        _ => By(by).to_string(),
    }
}

fn changed(sheet: &mut Sheet<'_, '_>, change: &Changed) -> fmt::Result {
    let out = sheet.line()?;
    write!(out, "[changed] {}{}", change.excerpt.path, cause(&change.by, change.taken_by.as_ref()))?;
    if change.formatting_only {
        out.write_str(FORMATTING_ONLY)?;
    }
    if !change.yours_changed_by.is_empty() {
        write!(out, " ({} changed your lines)", OneLine(&change.yours_changed_by.join(" and ")))?;
    }
    match change.no_lines {
        Some(NoLines::SameLines) => out.write_str(" (its lines are as they were)")?,
        Some(NoLines::NotText) => out.write_str(" (it can no longer be read as text)")?,
        None if has_no_detail(change) && !change.formatting_only => out.write_str(", lines not shown")?,
        _ => {}
    }
    let (shown, unshown): (Vec<&Place>, Vec<&Place>) =
        change.places.iter().partition(|place| shows(&change.excerpt, place));
    sheet.signed_excerpt(&change.excerpt, &shown)?;
    let places: Vec<String> = unshown.iter().map(|place| where_and_who(place, change.by.len() > 1)).collect();
    let other = if change.excerpt.lines.is_empty() { "" } else { "other " };
    if let Some(summary) = &change.unshown {
        return summed_up(sheet, summary, &places);
    } else if !places.is_empty() {
        write!(sheet.line()?, "({other}changes: {})", Joined(&places))?;
    }
    change.rest.map_or(Ok(()), |rest| write!(sheet.line()?, "[more] further changes in {} are not shown", Span(rest)))
}

/// Names the changes by their definitions, or else by the first of their places.
fn summed_up(sheet: &mut Sheet<'_, '_>, summary: &Unshown, places: &[String]) -> fmt::Result {
    let out = sheet.line()?;
    write!(out, "[more] not shown: {}", Count(summary.places, "change"))?;
    let others = if summary.definitions.is_empty() {
        write!(out, " ({}", Joined(places))?;
        summary.places.saturating_sub(places.len() as u32)
    } else {
        write!(out, " (in {}", OneLine(&summary.definitions.join(", ")))?;
        summary.other_definitions
    };
    if others > 0 {
        write!(out, " and {others} more")?;
    }
    out.write_str(if summary.touches_yours { "); some of your lines changed" } else { "); none of your lines changed" })
}

fn where_and_who(place: &Place, names_authors: bool) -> String {
    let by = By(if names_authors { &place.by } else { &[] });
    match place.lines {
        lines if lines.start <= lines.end => format!("{}{by}", Span(lines)),
        lines => format!("a removal before line {}{by}", lines.start),
    }
}

fn overwritten(sheet: &mut Sheet<'_, '_>, path: &FilePath, loss: Option<Loss>, by: Option<&TakenBy>) -> fmt::Result {
    let out = sheet.line()?;
    write!(out, "[overwritten] {path}: your edit is no longer there")?;
    if let Some(loss) = loss.filter(|loss| loss.lines > 0) {
        write!(out, " ({})", Count(loss.lines, "line"))?;
    }
    match by {
        Some(TakenBy::Revert) => out.write_str(": it was taken back with readledger revert")?,
        Some(TakenBy::Stash) => out.write_str(": it was put aside with git stash")?,
        Some(TakenBy::Pull(_)) => out.write_str(": a pull changed the same lines, and set it aside")?,
        Some(TakenBy::Command { agent, command }) => write!(out, ": {} ran `{}`", OneLine(agent), OneLine(command))?,
        _ => {}
    }
    if loss.is_none_or(|loss| loss.can_redo) {
        out.write_str("; undo with redo can reapply it")?;
    }
    let lines = if let Some(TakenBy::Pull(lines)) = by { &lines[..] } else { &[] };
    lines.iter().try_for_each(|line| write!(sheet.line()?, "  +{}", OneLine(line)))
}

fn forgotten(sheet: &mut Sheet<'_, '_>, forgotten: &Forgotten) -> fmt::Result {
    let out = sheet.line()?;
    if forgotten.paths.is_empty() {
        return out
            .write_str("[forgotten] any file that you saw earlier may no longer be followed, until you read it again");
    }
    write!(out, "[forgotten] {}", Joined(&forgotten.paths))?;
    if forgotten.others > 0 {
        write!(out, " and {}", Count(forgotten.others, "other file"))?;
    }
    out.write_str(": no longer followed, so changes there go untold until the next read")
}

fn commit(sheet: &mut Sheet<'_, '_>, commit: &Commit) -> fmt::Result {
    let out = sheet.line()?;
    let by = commit.agent.as_ref().unwrap_or(&commit.author);
    write!(out, "[commit] {} by {}: {}", OneLine(&commit.id), OneLine(by), OneLine(&commit.subject))?;
    if commit.took.is_empty() { Ok(()) } else { write!(out, " (with your work in {})", Joined(&commit.took)) }
}

/// A list with commas.
struct Joined<'a, T>(&'a [T]);

impl<T: Display> Display for Joined<'_, T> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.iter().map(ToString::to_string).collect::<Vec<_>>().join(", "))
    }
}
