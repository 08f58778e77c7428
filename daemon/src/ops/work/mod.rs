//! Requests about work: reports, exports, blame, and taking it back or bringing it back.

mod adopt;
mod blame;
mod export;
mod holds;
mod pull;
mod report;
mod rework;
mod rework_wholes;
mod scope;
mod supports;
mod wholes;

pub use adopt::adopt;
pub use blame::blame;
pub use export::{export, record_commit};
pub use pull::move_files;
pub use report::{get_work, work};
pub use rework::{reapply, revert};
