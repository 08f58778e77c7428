//! Patches, as edits.

use std::sync::Arc;

pub use readledger_patch::{Action, Hunk, Malformed, Place, Section, parse};

use crate::{Address, Encoding, History, Item, Language, Ledger, Reader, Rules, Text, Version, Visit};

/// The edits that some hunks stand for.
pub fn items(hunks: Vec<Hunk>) -> Vec<Item> {
    let item = |Hunk { index, old, new, place }| {
        let address = match place.line {
            Some(line) if String::is_empty(&old) && !place.at_end => Address::After(line.to_string()),
            _ => Address::Hunk { old, place },
        };
        Item { index, address, new }
    };
    hunks.into_iter().map(item).collect()
}

/// The text of a file that a patch adds, after its later hunks for that file. The error is the index of a hunk that
/// does not fit.
pub fn apply(added: &str, items: &[Item], reader: &Reader, rules: Rules) -> Result<String, usize> {
    let first = items.first().map_or(0, |item| item.index);
    let text = Text::decode(added.into(), Version::of(added.as_bytes()), Encoding::Utf8).map_err(|_| first)?;
    let mut history = History::new(Language::of("".as_ref()), Arc::new(text));
    let mut ledger = Ledger::new(&mut history);
    let plan = Visit::rehearse(&mut history, &mut ledger, reader).try_plan(items, rules);
    let plan = plan.map_err(|faults| faults.iter().find_map(|fault| fault.item).unwrap_or(first))?;
    Ok(String::from_utf8_lossy(&plan.text().bytes().unwrap_or_default()).into_owned())
}
