//! The daemon's surroundings, as traits: time, the file system, git and the watcher.
//!
//! The layers above reach the machine through a [`Host`], so that a test can pass in its own. Only `search`, which
//! hands whole trees to ripgrep's crates, goes round it.

mod clock;
mod files;
mod watching;

pub use clock::{Clock, SystemClock};
#[cfg(test)]
pub use files::Entry;
pub use files::{Disk, Kind, OpenFile, RealDisk};
pub use watching::{Sink, Watch};

use crate::git::Git;

pub struct Host {
    pub clock: Box<dyn Clock>,
    pub disk: Box<dyn Disk>,
    pub git: Box<dyn Git>,
    /// Starts the watcher, given where its signals go.
    pub watch: Box<dyn FnOnce(Sink) -> Box<dyn Watch>>,
}
