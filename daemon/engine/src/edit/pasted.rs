//! Catches pieces of our own replies in new text.

use readledger_wording::parse::is_from_reply;

use super::Located;
use crate::address::LineAddress;
use crate::refusal::{Cause, echo};
use crate::{Ledger, Text};

/// Refuses new text that would put a NUL, a line's prefix or a line of a reply into the file.
pub(super) fn check(new: &str, ledger: &Ledger, head: &Text) -> Located<()> {
    if new.contains('\0') {
        return Err(Cause::HoldsNul.into());
    }
    for line in new.lines() {
        let cause = match prefix(line.trim_start(), ledger, head) {
            Some(prefix) => Cause::PastedIds("the new text", echo(prefix)),
            None if is_from_reply(line) => Cause::PastedReply,
            None => continue,
        };
        // A file may well quote such a line, as this project's own manual does.
        if !head.body().contains(line) {
            return Err(cause.into());
        }
    }
    Ok(())
}

/// Names the cause when a quote was not found because it was copied with its prefixes.
pub(super) fn check_quote(old: &str, ledger: &Ledger, head: &Text) -> Located<()> {
    let found = old.lines().find_map(|line| prefix(line.trim_start(), ledger, head));
    found.map_or(Ok(()), |prefix| Err(Cause::PastedIds("old_string", echo(prefix)).into()))
}

/// The start of the line, if it is an address that this file's lines were shown under.
fn prefix<'a>(line: &'a str, ledger: &Ledger, head: &Text) -> Option<&'a str> {
    let after_number =
        line.strip_prefix(|c: char| c.is_ascii_digit())?.trim_start_matches(|c: char| c.is_ascii_digit());
    let (address, rest) = match after_number.strip_prefix('\t') {
        Some(rest) => rest.split_once('\t')?,
        None => line.split_once('|')?,
    };
    let issued = match LineAddress::parse(address)? {
        LineAddress::Id(id) => ledger.ids.origin(id).is_some(),
        LineAddress::Witness(witness) => witness.find(head.witnesses()).is_some(),
        _ => false,
    };
    issued.then(|| &line[..line.len() - rest.len()])
}
