//! Patches, as edits.

pub use readledger_patch::{Action, Hunk, Malformed, Place, Section, parse};

use crate::{Address, Item};

/// The edits that some hunks stand for.
pub fn items(hunks: Vec<Hunk>) -> Vec<Item> {
    let item = |Hunk { index, old, new, place }| {
        let address = match place.line {
            Some(line) if String::is_empty(&old) && !place.at_end => Address::After(line.to_string()),
            _ => Address::Hunk { old, scope: place.anchors, at_end: place.at_end },
        };
        Item { index, address, new }
    };
    hunks.into_iter().map(item).collect()
}
