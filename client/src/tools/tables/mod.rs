//! A table for each tool.

pub(super) mod changes;
pub(super) mod claim;
pub(super) mod edit;
pub(super) mod patch;
pub(super) mod read;
pub(super) mod search;
pub(super) mod undo;
pub(super) mod work;
pub(super) mod write;
