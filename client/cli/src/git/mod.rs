//! Shows, tests and commits one agent's work, and brings in what a remote has gained.
//!
//! The daemon exports files as HEAD plus some of the work would have them, and [`Snapshot`] makes a git tree of those.
//! A diff compares that tree with HEAD, a run checks it out in a [`PrivateCopy`], and a [commit](commit) records it.
//! History is written in memory first, and only [`publish`] moves HEAD. Only the daemon writes the checkout's files.

mod amend;
mod blobs;
mod branch;
pub mod commit;
mod copy;
mod fetch;
mod hand_over;
mod history;
mod hook_changes;
mod hooks;
mod incoming;
mod merge;
mod merged_work;
pub mod publish;
pub mod pull;
mod rebase;
mod repository;
mod selection;
mod sent;
mod snapshot;
mod sparse;
mod staged;
#[cfg(test)]
mod tests;
mod tips;
mod tree;
mod unstage;

pub use copy::PrivateCopy;
pub use hand_over::hand_over;
pub use history::Agents;
pub use incoming::remove_emptied_folders;
pub use repository::{Repository, both};
pub use selection::Selection;
pub use sent::Sent;
pub use snapshot::{Omitted, Snapshot};
pub use unstage::StagedFiles;
