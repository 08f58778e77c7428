//! The pure core of the readledger daemon: no I/O, no clock, no threads and no wire types.
//!
//! A file has one [`History`] of [`Text`]s, and one [`Ledger`] for each agent that has seen it. A request puts the
//! two together in a [`Visit`], through which it reads, plans edits and collects notices. A [`Plan`] changes nothing
//! until the daemon has committed it and has the visit [record](Visit::record) it.
//!
//! This crate serves the daemon alone, and its interface may change in any release.

mod address;
mod align;
mod dry_run;
mod edit;
mod history;
mod ledger;
mod merge;
mod notice;
mod outline;
mod parser;
mod read;
mod refusal;
mod revision;
mod show;
mod span;
mod storage;
mod syntax;
mod text;
mod triage;
mod visit;
mod work;

pub use address::{Generation, Labels, LineId};
pub use align::Hunk;
pub use edit::{Address, Direction, Item, Matching, OthersWork, Overwrite, Plan, Proposal, Receipt, Rules, patch};
pub use history::{History, Place, SavedHistory, SavedStep, StepDiff, StoredWork};
pub use ledger::{Call, Checkpoint, LastSeen, Ledger, LossNotice, Moment, Reader, SavedLedger, SavedLedger1, State};
pub use merge::{Conflict, merge};
pub use notice::{Changed, NoLines, Notice, Unshown};
pub use outline::{Outline, OutlineEntry};
pub use read::{Read, Reading};
pub use readledger_wording::{Cause, Class, MAX_LINE_CHARS, Remark};
pub use refusal::{AlsoFailing, Refusal};
pub use revision::{Author, Rev, Time};
pub use show::{Budget, Excerpt, ExcerptLine, Label};
pub use span::Span;
pub use syntax::Language;
pub use text::{Binary, Encoding, Fetch, Lines, Text, Version, Witness};
pub use visit::Visit;
pub use work::{
    AT_ONCE, Authorship, Corrections, Culprit, Export, HeadMove, Incoming, Loss, LossCause, MovedWork, Order, Origin,
    Rework, SavedWork, SavedWork2, Selection, Share, Skipped, Vanished, Work, Writer,
};

/// A hash of some text that stays the same across releases, so that it can be stored.
fn digest(text: &str) -> u64 {
    let hash = blake3::hash(text.as_bytes());
    u64::from_le_bytes(std::array::from_fn(|n| hash.as_bytes()[n]))
}

/// The same for a line that may pass through a formatter, so without its spacing.
fn line_digest(line: &str) -> u64 {
    digest(&line.split_whitespace().collect::<String>())
}
