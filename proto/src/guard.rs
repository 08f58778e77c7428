//! What a harness asks when its model uses the harness's own editors and shell.

use bincode::{Decode, Encode};

use crate::FilePath;
use crate::work::Scope;

requests! {
    /// Asks whether a change would replace something that the agent has not seen. Nothing is written.
    ///
    /// If it would, the reply is a refusal with the current lines, which count as shown. Otherwise the reply is empty,
    /// notices stay pending, and the change gets the agent's name when it reaches the disk.
    pub struct Vet {
        /// The change.
        pub proposal: Proposal,
        /// The folder that its relative paths start from, if not the root.
        pub folder: Option<FilePath>,
        /// The editor settles for text that is only like a quote.
        pub loose: bool,
        /// Refuse if need be. Without this, the request only arranges for the change to get the agent's name.
        pub enforce: bool,
    }

    /// Asks who has what to lose. The daemon answers from memory: it reads no file, and runs no git.
    pub struct GetStakes {
        /// Where.
        pub scope: Scope,
        /// Who asks. What came about during its own commands is not counted as outside.
        pub agent: String,
    }
}

records! {
    /// The uncommitted changes of a checkout, by whose they are.
    pub struct Stakes {
        /// The agents that have work or are at work, by name.
        pub agents: Vec<Stake>,
        /// The files with changes that are no agent's.
        pub outside: Vec<FilePath>,
        /// Nothing has happened that the daemon has yet to look at. Otherwise some of the work may be committed or gone.
        pub is_current: bool,
    }

    /// One agent's.
    pub struct Stake {
        /// Its name.
        pub name: String,
        /// Whether its conversation is still at work.
        pub active: bool,
        /// Whether it is in the middle of a turn.
        pub is_running: bool,
        /// The files in which its work stands.
        pub paths: Vec<FilePath>,
    }
}

/// A change that the harness's own editor is about to make.
#[derive(Clone, Debug, PartialEq, Eq, Encode, Decode)]
pub enum Proposal {
    /// Replacements in a file, each in the result of the one before.
    Edit(FilePath, Vec<Replace>),
    /// A file's whole new text.
    Write(FilePath, String),
    /// A `*** Begin Patch` patch.
    Patch(String),
}

/// One replacement of literal text.
#[derive(Clone, Debug, PartialEq, Eq, Encode, Decode)]
pub struct Replace {
    /// The text that goes.
    pub old: String,
    /// What takes its place.
    pub new: String,
    /// At every match, not just the only one.
    pub all: bool,
}

/// Reports that the model has finished its turn. The reply has notices only if some of the agent's work is gone and
/// it has not been told.
#[derive(Clone, Debug, PartialEq, Eq, Encode, Decode)]
pub struct EndTurn;

/// Reports that the agent and its sub-agents are no longer at work, until they next make a call. Their work stays.
#[derive(Clone, Debug, PartialEq, Eq, Encode, Decode)]
pub struct Leave;

plain!(Proposal, EndTurn, Leave);
