//! The little that is worth keeping of a ledger that is dropped.

use super::Ledger;
use crate::{History, Version};

/// The version of a file that an agent's knowledge has been followed to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LastSeen {
    /// Every line that it saw stands so in this version.
    Exactly(Version),
    /// Some had changed by this version, and it had not read them again.
    Before(Version),
}

impl LastSeen {
    /// The version in which all that the agent believes is true, if there is one.
    pub fn exact(self) -> Option<Version> {
        match self {
            Self::Exactly(version) => Some(version),
            Self::Before(_) => None,
        }
    }
}

impl Ledger {
    /// Nothing if the agent was never shown the file.
    pub fn last_seen(&self) -> Option<LastSeen> {
        let view = &self.view;
        match view.told_gone {
            _ if !self.is_acquainted() => None,
            Some(gone) => Some(LastSeen::Before(gone)),
            None if view.unread.is_empty() && !self.is_owed_lines() => Some(LastSeen::Exactly(view.version)),
            None => Some(LastSeen::Before(view.version)),
        }
    }

    /// Whether the history has been trimmed past what the agent saw, so that its next visit starts from nothing.
    pub fn is_outrun(&self, history: &History) -> bool {
        self.is_acquainted() && !history.keeps(self.view.at)
    }

    /// Whether this ledger showed the agent every line of the present version, which has some.
    pub fn has_shown_all(&self, history: &History) -> bool {
        let head = history.head();
        !head.is_empty()
            && self.last_seen() == Some(LastSeen::Exactly(head.version()))
            && self.view.not_surely_shown(head.span()).is_empty()
    }
}
