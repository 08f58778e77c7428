//! Requests about work: reports, exports, blame, and taking it back or bringing it back.

mod adopt;
mod export;
mod holds;
mod pull;
mod report;
mod rework;
mod scope;
mod supports;
mod wholes;

pub use adopt::adopt;
pub use export::{export, record_commit};
pub use pull::move_files;
pub use report::{blame, get_work, work};
pub use rework::{reapply, revert};
