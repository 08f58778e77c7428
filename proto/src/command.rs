//! What a harness reports of its model's shell commands, so that what they write becomes the agent's work.

use bincode::{Decode, Encode};

use crate::FilePath;
use crate::work::Scope;

requests! {
    /// Reports that a shell command is about to run. It stays open until it is closed, or the agent's turn ends.
    pub struct OpenCommand {
        /// Its text.
        pub script: String,
        /// Where it starts, if not in the root.
        pub folder: Option<FilePath>,
    }

    /// Ends the agent's latest open command that has this call's id or, if there is no id, this text.
    ///
    /// The changes that it accounts for become the agent's. Others are on offer, of which the next notices tell.
    pub struct CloseCommand {
        /// Its text.
        pub script: String,
        /// How far it came.
        pub ending: Ending,
    }

    /// Makes changes an agent's work. A repeat changes nothing more.
    pub struct Adopt {
        /// Where. At a path where nothing is on offer, it takes the outside changes.
        pub scope: Scope,
        /// Whose work they become.
        pub agent: String,
        /// Take the work of this agent and its sub-agents, in place of what is on offer.
        pub from: Option<String>,
    }

    /// Asks which agent a run of the `readledger` program means. The answer is `name` itself if nothing else fits.
    ///
    /// If an open command makes that run, what the command has written so far is settled first, as if it were closed.
    pub struct Identify {
        /// The workspace, as an absolute path.
        pub root: FilePath,
        /// The agent's name or the start of it, if one was given.
        pub name: Option<String>,
        /// The run's arguments, by which an open command is recognised.
        pub arguments: Vec<String>,
        /// Texts from its environment, of which the name of the agent whose shell it is in holds one.
        pub marks: Vec<String>,
    }
}

records! {
    /// A command is open.
    pub struct Opened {
        /// Why the agent should think again, if the command would remove or replace a file with another's work in it.
        pub objection: Option<String>,
    }

    /// What an [`Adopt`] took.
    pub struct Adopted {
        /// The files in which changes became the agent's.
        pub files: Vec<FilePath>,
    }
}

/// How far a command came.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Encode, Decode)]
#[non_exhaustive]
pub enum Ending {
    /// It ran, and succeeded or failed.
    Finished,
    /// It runs on in the background, and so accounts for nothing.
    RunsOn,
    /// It was not started.
    Cancelled,
}

plain!(Ending);
