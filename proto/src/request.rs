//! What clients send. A relative path is relative to the caller's root.

use bincode::{Decode, Encode};

use crate::FilePath;
use crate::command::{Adopt, Adopted, CloseCommand, Identify, OpenCommand, Opened};
use crate::frame::Request;
use crate::git::{MergeIn, UseEnvironment};
use crate::guard::{EndTurn, GetStakes, Leave, Stakes, Vet};
use crate::oversight::{LogEntry, Status};
use crate::refusal::Refusal;
use crate::reply::{Claims, Hits, Reading, Receipt, Reply, State};
use crate::work::{
    Blame, Blamed, Export, Exported, GetWork, MoveFiles, Reapply, RecordCommit, Revert, Reworked, Work, WorkReport,
};

macro_rules! kinds {
    ($($kind:literal: $request:ty => $answer:ty,)*) => {$(
        impl Request for $request {
            const KIND: u16 = $kind;
            type Answer = $answer;
        }
    )*};
}

// Answers that are a plain `Result` are for the harness, not the model, so they leave notices pending.
kinds! {
    1: Stop => (),
    2: GetStatus => Status,
    3: Subscribe => Result<(), Refusal>,
    4: GetLog => Result<Vec<LogEntry>, Refusal>,
    16: Call<Read> => Reply<Reading>,
    17: Call<Search> => Reply<Hits>,
    18: Call<Edit> => Reply<Receipt>,
    19: Call<Write> => Reply<Receipt>,
    20: Call<Patch> => Reply<Receipt>,
    21: Call<Changes> => Reply<()>,
    22: Call<Undo> => Reply<Receipt>,
    23: Call<Claim> => Reply<Claims>,
    24: Call<Work> => Reply<WorkReport>,
    25: Call<Vet> => Reply<()>,
    26: Call<EndTurn> => Reply<()>,
    28: Call<Notices> => Reply<()>,
    32: Call<Forget> => Result<(), Refusal>,
    33: Call<Observe> => Result<bool, Refusal>,
    34: Call<Check> => Result<State, Refusal>,
    35: Call<Wrote> => Result<bool, Refusal>,
    36: Call<Fork> => Result<(), Refusal>,
    37: Call<Restore> => Result<u32, Refusal>,
    38: GetWork => Result<WorkReport, Refusal>,
    39: Export => Result<Exported, Refusal>,
    40: Blame => Result<Blamed, Refusal>,
    41: Revert => Result<Reworked, Refusal>,
    42: Reapply => Result<Reworked, Refusal>,
    43: RecordCommit => Result<(), Refusal>,
    44: MoveFiles => Result<Reworked, Refusal>,
    48: Call<Leave> => Result<(), Refusal>,
    49: GetStakes => Result<Stakes, Refusal>,
    64: Call<OpenCommand> => Result<Opened, Refusal>,
    65: Call<CloseCommand> => Result<(), Refusal>,
    66: Adopt => Result<Adopted, Refusal>,
    67: Identify => Result<Option<String>, Refusal>,
    70: UseEnvironment => (),
    71: MergeIn => Result<(), Refusal>,
}

requests! {
    /// Turns this connection into a feed of the events in a workspace.
    pub struct Subscribe {
        /// The workspace, as an absolute path.
        pub root: FilePath,
    }

    /// Asks who changed what, newest first.
    pub struct GetLog {
        /// The workspace, as an absolute path.
        pub root: FilePath,
        /// Only this file or folder.
        pub path: Option<FilePath>,
        /// The most entries to return.
        pub limit: u32,
    } added {
        /// Only the changes by this agent and its sub-agents.
        required agent: Option<String>,
        /// The most bytes in the patch of one entry. With 0, none has a patch.
        optional patch_bytes: u32,
    }

    /// Identity comes with each request, so one connection can serve many agents.
    pub struct Caller {
        /// The workspace, as an absolute path.
        pub root: FilePath,
        /// The name of one model context. `parent/child` is a sub-agent of `parent`.
        pub agent: String,
        /// The harness's id for this tool call, by which its result can be forgotten.
        pub call: Option<String>,
        /// Whether the name stands for one context whose losses are reported, which allows short answers to reads.
        pub dedup: bool,
        /// Refuse every write.
        pub read_only: bool,
        /// Globs, relative to the root, that may be neither read nor written.
        pub deny: Vec<String>,
        /// Set on requests that write, so that a retry cannot apply twice.
        pub key: Option<RequestKey>,
    } added {
        /// Keep receipts from echoing new text.
        optional brief: bool,
        /// The most bytes in the text of a reply, if the harness cuts results shorter than the daemon does.
        optional max_reply_bytes: Option<u32>,
    }

    /// Shows lines of a file, or lists a folder.
    pub struct Read {
        /// The file or folder.
        pub path: FilePath,
        /// The first line or entry, from 1.
        pub start: Option<u32>,
        /// The last line or entry, inclusive.
        pub end: Option<u32>,
        /// Show the blocks around these lines, in place of a range.
        pub around: Vec<u32>,
        /// How many lines to show on each side of those.
        pub context: Option<u32>,
        /// What to put before each line.
        pub ids: Ids,
        /// Send the text even if the agent holds it.
        pub force: bool,
    } added {
        /// Show only the headings of definitions.
        required outline: bool,
        /// Keep to the definition with this name.
        required symbol: Option<String>,
    }

    /// Finds lines in the files that git does not ignore.
    pub struct Search {
        /// What to find.
        pub pattern: String,
        /// Only in this file or folder.
        pub path: Option<FilePath>,
        /// Only in files that match.
        pub glob: Option<String>,
        /// The pattern is a regular expression, not a literal.
        pub regex: bool,
        /// How many lines to show on each side of a hit.
        pub context: u32,
        /// How many hits to skip.
        pub offset: u32,
    }

    /// Applies all of a batch or none of it.
    pub struct Edit {
        /// The batch.
        pub items: Vec<EditItem>,
        /// Return the receipt and change nothing, not even the ledger.
        pub dry_run: bool,
    } added {
        /// The items replace those that failed in the agent's last batch, whose other items are tried again with them.
        required retry: bool,
    }

    /// One edit of a batch.
    pub struct EditItem {
        /// The file.
        pub path: FilePath,
        /// The place.
        pub address: Address,
        /// What goes there.
        pub new: String,
    }

    /// Creates or replaces a whole file.
    pub struct Write {
        /// The file.
        pub path: FilePath,
        /// Its new text.
        pub content: String,
        /// Replace it whatever the agent has seen of it.
        pub force: bool,
        /// As in [`Edit`].
        pub dry_run: bool,
    }

    /// Applies a `*** Begin Patch` patch, all or nothing.
    pub struct Patch {
        /// The patch.
        pub text: String,
        /// As in [`Edit`].
        pub dry_run: bool,
    }

    /// Reverts the agent's last write.
    pub struct Undo {
        /// Only in this file.
        pub path: Option<FilePath>,
        /// Reapply the last write that was undone or overwritten instead.
        pub redo: bool,
    } added {
        /// As in [`Edit`].
        required dry_run: bool,
    }

    /// Tells other agents that this one is at work on some files or folders.
    pub struct Claim {
        /// What it claims. With `release`, none means all of its claims.
        pub paths: Vec<FilePath>,
        /// What the others are told.
        pub note: String,
        /// End the claims instead.
        pub release: bool,
    }

    /// Reports that the harness's own tool showed text. The answer says whether it matched the disk, and so counted.
    pub struct Observe {
        /// The file.
        pub path: FilePath,
        /// The number of the first line shown. Without it, the text must stand at just one place.
        pub start: Option<u32>,
        /// Whole lines, without numbers or ids.
        pub text: String,
    }

    /// Asks for the [`State`] of a file. It also marks the version that a later [`Wrote`] starts from.
    pub struct Check {
        /// The file.
        pub path: FilePath,
    }

    /// Reports that the harness's own tool changed a file. The answer says whether the change now has the agent's name.
    pub struct Wrote {
        /// The file.
        pub path: FilePath,
        /// The new text that the tool was given. A change that adds anything else stays an outside one.
        pub texts: Vec<String>,
    }

    /// Starts the caller with a copy of another agent's context.
    pub struct Fork {
        /// The agent whose history it inherits.
        pub from: String,
    }

    /// Replaces the agent's context with what a transcript showed. The answer counts the entries that match the disk.
    pub struct Restore {
        /// Each text, with the id of the call that showed it.
        pub shown: Vec<(Option<String>, Observe)>,
    }
}

/// Saves the ledgers and stops the daemon. The answer comes first; the connection closes once the daemon is done.
#[derive(Clone, Debug, PartialEq, Eq, Encode, Decode)]
pub struct Stop;

/// Asks for the daemon's [`Status`].
#[derive(Clone, Debug, PartialEq, Eq, Encode, Decode)]
pub struct GetStatus;

/// A request on behalf of an agent.
#[derive(Clone, Debug, PartialEq, Eq, Encode, Decode)]
pub struct Call<T> {
    /// Who asks.
    pub caller: Caller,
    /// What it asks.
    pub action: T,
}

/// Names one write across retries.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Encode, Decode)]
pub struct RequestKey {
    /// Unique to the request, and the same in each retry.
    pub id: u128,
    /// The daemon instance that may already have run it.
    pub sent_to: Option<u64>,
}

/// A place in a file. A line is named by an id (`42:c7`), a number or a witness.
#[derive(Clone, Debug, PartialEq, Eq, Encode, Decode)]
pub enum Address {
    /// Where this text stands.
    Text {
        /// The text.
        old: String,
        /// Every match, not just one.
        all: bool,
    },
    /// Whole lines.
    Lines {
        /// The first.
        start: String,
        /// The last, if there are several.
        end: Option<String>,
    },
    /// After a line, or at the top for `0`.
    After(String),
}

/// Asks for pending notices, after a sweep of the agent's files.
#[derive(Clone, Debug, PartialEq, Eq, Encode, Decode)]
pub struct Changes;

/// Asks for pending notices, after a check of only a few of the agent's files.
#[derive(Clone, Debug, PartialEq, Eq, Encode, Decode)]
pub struct Notices;

/// Reports that text has left the agent's context.
#[derive(Clone, Debug, PartialEq, Eq, Encode, Decode)]
pub enum Forget {
    /// All of it.
    All,
    /// All of it, and all that its sub-agents hold.
    Conversation,
    /// What it held of these files and folders.
    Paths(Vec<FilePath>),
    /// What the calls with these ids showed.
    Calls(Vec<String>),
}

/// What a read puts before each line.
#[derive(Clone, Copy, Default, Debug, PartialEq, Eq, Encode, Decode)]
#[cfg_attr(feature = "serde", derive(serde::Serialize), serde(rename_all = "snake_case"))]
#[non_exhaustive]
pub enum Ids {
    /// A line id: `42:c7|text`.
    #[default]
    Line,
    /// The number and a witness: `42<TAB>h9f7fe0<TAB>text`.
    Witness,
    /// The number alone: `42<TAB>text`.
    None,
}

plain!(Stop, GetStatus, Changes, Notices, RequestKey, Address, Forget, Ids);
walk_fields!([T] Call<T> { caller, action });
