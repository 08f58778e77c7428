//! Notices. They state facts and give no orders: a model should be wary of orders in a tool's result.

use std::fmt::{self, Display, Formatter};

use super::lines::{Count, OneLine, Sheet, Span};
use crate::notice::{Author, Changed, Notice};

pub(super) fn notice(sheet: &mut Sheet<'_, '_>, notice: &Notice) -> fmt::Result {
    match notice {
        Notice::Changed(change) => changed(sheet, change),
        Notice::Deleted(gone) => write!(sheet.line()?, "[deleted] {} by {}", gone.path, Who(&gone.by)),
        Notice::Moved(moved) => write!(sheet.line()?, "[moved] {} to {} by {}", moved.from, moved.to, Who(&moved.by)),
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
        _ => Ok(()),
    }
}

fn changed(sheet: &mut Sheet<'_, '_>, change: &Changed) -> fmt::Result {
    let path = &change.excerpt.path;
    let out = sheet.line()?;
    write!(out, "[changed] {path}")?;
    for (n, author) in change.by.iter().enumerate() {
        let joint = match n {
            0 => " by ",
            n if n + 1 == change.by.len() => " and ",
            _ => ", ",
        };
        write!(out, "{joint}{}", Who(author))?;
    }
    if change.formatting_only {
        out.write_str(" (formatting only)")?;
    }
    if change.overwritten {
        write!(sheet.line()?, "[overwritten] {path}: your edit is no longer there; undo with redo can reapply it")?;
    }
    sheet.excerpt(&change.excerpt)?;
    change.rest.map_or(Ok(()), |rest| write!(sheet.line()?, "[more] further changes in {} are not shown", Span(rest)))
}

struct Who<'a>(&'a Author);

impl Display for Who<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self.0 {
            Author::Agent(name) => OneLine(name).fmt(f),
            _ => f.write_str("an outside process"),
        }
    }
}
