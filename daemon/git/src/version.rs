//! The oldest git that works.

use std::path::Path;

use crate::{Error, Git, Result};

/// It brought `merge-tree --write-tree`, by which commits are replayed in memory. `hook run` is a little older.
pub const OLDEST: (u32, u32) = (2, 38);

/// The version of the git on the `PATH`, unless it is too old.
pub fn require_version() -> Result<String> {
    let line = Git::new(Path::new("/"), "version").line()?;
    let version = line.split(' ').nth(2).ok_or_else(|| Error::unknown_form("version"))?;
    let mut numbers = version.split('.').map(|number| number.parse::<u32>().ok());
    match numbers.next().flatten().zip(numbers.next().flatten()) {
        Some(found) if found < OLDEST => Err(Error::TooOld(version.to_owned())),
        _ => Ok(version.to_owned()),
    }
}
