//! What came of a call. Lines always stand under a heading that names their file, apart from those of a notice.

use std::fmt;

use readledger_proto::refusal::Refusal;
use readledger_proto::reply::{Claims, Effect, FileReceipt, Hits, Listing, Page, Reading, Receipt, Unchanged};
use readledger_proto::work::WorkReport;

use crate::escape::OneLine;
use crate::outline::outline;
use crate::sheet::{Count, Leading, Sheet, Span, Text};
use crate::work;

/// The most bytes in the answer to a read of text that the agent holds.
const MAX_STUB: usize = 159;
const MAX_CALL_ID: usize = 32;

/// What a call can come to.
pub trait Outcome {
    /// Writes it below the notices.
    #[doc(hidden)]
    fn write(&self, sheet: &mut Sheet<'_, '_>) -> fmt::Result;
}

macro_rules! outcomes {
    ($($type:ty => $write:path,)*) => {$(
        impl Outcome for $type {
            fn write(&self, sheet: &mut Sheet<'_, '_>) -> fmt::Result {
                $write(sheet, self)
            }
        }
    )*};
}

outcomes! {
    () => changes,
    Reading => reading,
    Hits => hits,
    Receipt => receipt,
    Claims => claims,
    WorkReport => work::report,
    Refusal => refusal,
}

fn changes(sheet: &mut Sheet<'_, '_>, (): &()) -> fmt::Result {
    if sheet.is_blank() { sheet.line()?.write_str("No changes.") } else { Ok(()) }
}

fn reading(sheet: &mut Sheet<'_, '_>, reading: &Reading) -> fmt::Result {
    match reading {
        Reading::Page(text) => page(sheet, text),
        Reading::Unchanged(held) => unchanged(sheet, held),
        Reading::Hunks(hunks) => {
            let (path, total) = (Leading(&hunks.excerpt.path), Count(hunks.total, "line"));
            write!(
                sheet.line()?,
                "{path} ({total}; changes only, the rest of {} is as last shown)",
                Span(hunks.range)
            )?;
            sheet.excerpt(&hunks.excerpt)
        }
        Reading::Listing(folder) => listing(sheet, folder),
        Reading::Outline(definitions) => outline(sheet, definitions),
        _ => Ok(()),
    }
}

fn page(sheet: &mut Sheet<'_, '_>, page: &Page) -> fmt::Result {
    let (path, total) = (Leading(&page.excerpt.path), Count(page.total, "line"));
    match &page.encoding {
        Some(encoding) => write!(sheet.line()?, "{path} ({total}, {})", OneLine(encoding))?,
        None => write!(sheet.line()?, "{path} ({total})")?,
    }
    sheet.excerpt(&page.excerpt)?;
    let Some(rest) = page.rest else { return Ok(()) };
    let out = sheet.line()?;
    write!(out, "[more] {} did not fit; read on with start={}", Span(rest), rest.start)?;
    if rest.end < page.total {
        write!(out, " end={}", rest.end)?;
    }
    if page.offers_outline { out.write_str(", or get the outline and read one symbol") } else { Ok(()) }
}

fn unchanged(sheet: &mut Sheet<'_, '_>, held: &Unchanged) -> fmt::Result {
    const TAG: &str = "[unchanged] ";
    let lines = if held.range.start <= held.range.end { format!(" {}", Span(held.range)) } else { String::new() };
    let when = format!("{lines}: as shown {} ago", Count(held.calls_ago, "call"));
    let end = format!("{}. Repeat this read for the text.", if held.renumbered { ", but renumbered" } else { "" });
    let path = held.path.to_string();

    // The call id and the path share what room is left, and the path is sure of half.
    let room = MAX_STUB - TAG.len() - when.len() - end.len();
    let call = held.call.as_ref().map_or_else(String::new, |call| {
        let room = (room - path.len().min(room / 2) - " ()".len()).min(MAX_CALL_ID);
        format!(" ({})", tail(&OneLine(call).to_string(), room))
    });
    write!(sheet.line()?, "{TAG}{}{when}{call}{end}", tail(&path, room - call.len()))
}

/// The text, or as much of its end as fits behind an ellipsis.
fn tail(text: &str, room: usize) -> String {
    if text.len() <= room {
        return text.to_owned();
    }
    format!("…{}", &text[text.ceil_char_boundary(text.len() - room + '…'.len_utf8())..])
}

fn listing(sheet: &mut Sheet<'_, '_>, listing: &Listing) -> fmt::Result {
    let entries = if listing.total == 1 { "entry" } else { "entries" };
    let path = Leading(&listing.path).to_string();
    write!(sheet.line()?, "{}/ ({} {entries})", path.trim_end_matches('/'), listing.total)?;
    listing.entries.iter().try_for_each(|entry| write!(sheet.line()?, "{}", Leading(entry)))?;
    listing.next.map_or(Ok(()), |next| write!(sheet.line()?, "[more] entries remain; read on with start={next}"))
}

fn hits(sheet: &mut Sheet<'_, '_>, hits: &Hits) -> fmt::Result {
    if hits.files.is_empty() && hits.next.is_none() {
        sheet.line()?.write_str("No matches.")?;
    }
    for file in &hits.files {
        write!(sheet.line()?, "{}:", Leading(&file.path))?;
        sheet.excerpt(file)?;
    }
    hits.notes.iter().try_for_each(|remark| note(sheet, remark))?;
    hits.next.map_or(Ok(()), |next| write!(sheet.line()?, "[more] matches remain; search on with offset={next}"))
}

fn receipt(sheet: &mut Sheet<'_, '_>, receipt: &Receipt) -> fmt::Result {
    if receipt.dry_run {
        sheet.line()?.write_str("Dry run: nothing was written.")?;
    } else if receipt.files.is_empty() {
        sheet.line()?.write_str("Nothing was written.")?;
    }
    for file in &receipt.files {
        heading(sheet, file, receipt.dry_run)?;
        file.remarks.iter().try_for_each(|remark| note(sheet, remark))?;
        if receipt.dry_run {
            file.removed.iter().try_for_each(|line| write!(sheet.line()?, "-{}\t{}", line.number, Text(line)))?;
        }
        sheet.excerpt(&file.excerpt)?;
    }
    Ok(())
}

pub(crate) fn note(sheet: &mut Sheet<'_, '_>, remark: &str) -> fmt::Result {
    write!(sheet.line()?, "Note: {}", OneLine(remark))
}

fn heading(sheet: &mut Sheet<'_, '_>, file: &FileReceipt, dry_run: bool) -> fmt::Result {
    let path = &file.excerpt.path;
    let verb = |done, planned| if dry_run { planned } else { done };
    let out = sheet.line()?;
    match &file.effect {
        Effect::Unaltered => return write!(out, "Kept {path} (it already holds this text)"),
        Effect::Created => write!(out, "{} {path}", verb("Created", "Would create"))?,
        Effect::Deleted => write!(out, "{} {path}", verb("Deleted", "Would delete"))?,
        Effect::Moved(from) => write!(out, "{} {from} to {path}", verb("Moved", "Would move"))?,
        _ => write!(out, "{} {path}", verb("Edited", "Would edit"))?,
    }
    write!(out, " (+{} -{})", file.lines_added, file.lines_removed)
}

fn claims(sheet: &mut Sheet<'_, '_>, claims: &Claims) -> fmt::Result {
    let paths = claims.paths.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ");
    match claims.expires_in {
        Some(seconds) => write!(sheet.line()?, "Claimed {paths} for {}.", Count(seconds.div_ceil(60), "minute")),
        None if paths.is_empty() => sheet.line()?.write_str("No claims to release."),
        None => write!(sheet.line()?, "Released {paths}."),
    }
}

fn refusal(sheet: &mut Sheet<'_, '_>, refusal: &Refusal) -> fmt::Result {
    write!(sheet.line()?, "[{}] {}", OneLine(refusal.code.as_str()), OneLine(&refusal.message))?;
    let several = refusal.excerpts.iter().any(|excerpt| excerpt.path != refusal.excerpts[0].path);
    let mut above = None;
    for excerpt in refusal.excerpts.iter().filter(|excerpt| !excerpt.lines.is_empty() || !excerpt.cuts.is_empty()) {
        if above.replace(&excerpt.path) == Some(&excerpt.path) {
            sheet.line()?.write_str("...")?;
        } else if several || !names(&refusal.message, &excerpt.path.to_string()) {
            write!(sheet.line()?, "{}:", Leading(&excerpt.path))?;
        }
        sheet.excerpt(excerpt)?;
    }
    Ok(())
}

/// Whether a path stands in a message as a word of its own.
fn names(message: &str, path: &str) -> bool {
    message.match_indices(path).any(|(at, _)| {
        let (before, after) = (&message[..at], message[at + path.len()..].trim_start_matches(['.', ',', ':', ';']));
        (before.is_empty() || before.ends_with(' ')) && (after.is_empty() || after.starts_with(' '))
    })
}
