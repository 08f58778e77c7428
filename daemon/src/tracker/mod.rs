//! Keeps `state` in step with the disk. [`Daemon`] holds both, and each file here adds its methods for one job.
//!
//! A file's history moves on through one function, [`Daemon::advance`].

mod accounts;
mod adopting;
mod advance;
mod carrying;
mod checkouts;
mod commands;
mod comparing;
mod crediting;
mod daemon;
mod dropping;
mod emptying;
mod expected;
mod feed;
mod forgetting;
mod leaving;
mod look;
mod moves;
mod origins;
mod refresh;
mod sample;
mod secrets;
mod seeking;
mod signals;
mod tree;
mod wholes;
mod work;
mod workspaces;

pub use advance::Cause;
pub use commands::Credit;
pub use daemon::Daemon;
pub use dropping::Raised;
pub use feed::wire_author;
pub use forgetting::{load_forgotten, to_record};
pub use look::{Look, Refreshed};
pub use sample::Sample;
pub use work::Need;
