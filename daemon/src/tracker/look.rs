//! What a look at a file on disk is for, and what comes of it.

/// Why the file is looked at.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Look {
    /// It is somewhere in a ledger, and may have news.
    ForNews,
    /// A request is about to show it.
    ToRead,
    /// The same, even if it is half-written.
    AsItIs,
    /// A request is about to change it.
    ToWrite,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub enum Refreshed {
    Current,
    /// It may be half-written, so the history was left as it was.
    BeingWritten,
}
