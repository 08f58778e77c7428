//! Shows, tests and commits one agent's work, on git's plumbing.
//!
//! The daemon exports files as HEAD plus some of the work would have them, and [`Snapshot`] makes a git tree of those.
//! A diff compares that tree with HEAD, a run checks it out in a [`PrivateCopy`], and a [commit](commit) records it.
//! None of them touches a file of the shared checkout.

mod blobs;
mod branch;
pub mod commit;
mod copy;
mod dependencies;
mod hooks;
pub mod publish;
mod repository;
mod snapshot;
mod staged;
#[cfg(test)]
mod tests;
mod tracking;
mod tree;

pub use copy::PrivateCopy;
pub use repository::Repository;
pub use snapshot::{Ignored, Omitted, Selection, Snapshot};
pub use tracking::{Tracking, tracking};
