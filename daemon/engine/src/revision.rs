//! When a version of a file came, and from whom.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// A position in one file's history.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Rev(pub(crate) u32);

impl Rev {
    /// The one before, which there must be.
    pub fn previous(self) -> Self {
        Self(self.0 - 1)
    }

    /// The one after.
    pub fn next(self) -> Self {
        Self(self.0 + 1)
    }
}

/// Who made a change.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Author {
    /// An agent, by name.
    Agent(Arc<str>),
    /// Any process that did not say who it was.
    Outside,
}

/// Milliseconds since 1970. The engine only stores them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Time(pub u64);
