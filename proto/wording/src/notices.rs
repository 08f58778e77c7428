//! Notices. They state facts and give no orders: a model should be wary of orders in a tool's result.

use std::fmt::{self, Display, Formatter};

use readledger_proto::FilePath;
use readledger_proto::notice::{Author, Changed, Loss, Notice};

use crate::escape::OneLine;
use crate::sheet::{Count, Sheet, Span};

pub(crate) fn all(sheet: &mut Sheet<'_, '_>, notices: &[Notice]) -> fmt::Result {
    notices.iter().try_for_each(|one| notice(sheet, one))
}

fn notice(sheet: &mut Sheet<'_, '_>, notice: &Notice) -> fmt::Result {
    match notice {
        Notice::Changed(change) => changed(sheet, change),
        Notice::Deleted(gone) => {
            write!(sheet.line()?, "[deleted] {} by {}", gone.path, Who(&gone.by))?;
            gone.loss.map_or(Ok(()), |loss| overwritten(sheet, &gone.path, Some(loss)))
        }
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
        Notice::Forgotten(forgotten) => {
            let out = sheet.line()?;
            write!(out, "[forgotten] {}", Paths(&forgotten.paths))?;
            if forgotten.others > 0 {
                write!(out, " and {}", Count(forgotten.others, "other file"))?;
            }
            out.write_str(": no longer followed, so changes there go untold until the next read")
        }
        Notice::Commit(commit) => {
            let out = sheet.line()?;
            write!(
                out,
                "[commit] {} by {}: {}",
                OneLine(&commit.id),
                OneLine(&commit.author),
                OneLine(&commit.subject)
            )?;
            if commit.took.is_empty() { Ok(()) } else { write!(out, " (with your work in {})", Paths(&commit.took)) }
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
    if !change.yours_changed_by.is_empty() {
        write!(out, " ({} changed your lines)", OneLine(&change.yours_changed_by.join(" and ")))?;
    }
    if change.overwritten {
        overwritten(sheet, path, change.loss)?;
    }
    sheet.excerpt(&change.excerpt)?;
    change.rest.map_or(Ok(()), |rest| write!(sheet.line()?, "[more] further changes in {} are not shown", Span(rest)))
}

fn overwritten(sheet: &mut Sheet<'_, '_>, path: &FilePath, loss: Option<Loss>) -> fmt::Result {
    let out = sheet.line()?;
    write!(out, "[overwritten] {path}: your edit is no longer there")?;
    if let Some(loss) = loss.filter(|loss| loss.lines > 0) {
        write!(out, " ({})", Count(loss.lines, "line"))?;
    }
    if loss.is_none_or(|loss| loss.can_redo) { out.write_str("; undo with redo can reapply it") } else { Ok(()) }
}

struct Paths<'a>(&'a [FilePath]);

impl Display for Paths<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.iter().map(ToString::to_string).collect::<Vec<_>>().join(", "))
    }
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
