//! Lists that may be too long to give whole.

use std::fmt::Display;

/// The first items with commas between, and how many more there are, counting `others` that are not given.
pub fn first_few(items: &[impl Display], most: usize, others: usize) -> String {
    let named = items.iter().take(most).map(ToString::to_string).collect::<Vec<_>>().join(", ");
    match items.len().saturating_sub(most) + others {
        0 => named,
        more => format!("{named} and {more} more"),
    }
}
