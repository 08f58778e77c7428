//! What an agent is told unasked.

use bincode::{Decode, Encode};

use crate::FilePath;
use crate::reply::{Excerpt, LineRange};

/// One fact about the agent's workspace.
#[derive(Clone, Debug, PartialEq, Eq, Encode, Decode)]
#[cfg_attr(feature = "serde", derive(serde::Serialize), serde(tag = "kind", rename_all = "snake_case"))]
#[non_exhaustive]
pub enum Notice {
    /// A file that it has seen changed.
    Changed(Changed),
    /// A file that it has seen is gone.
    Deleted(Deleted),
    /// A file that it has seen has another name.
    Moved(Moved),
    /// The checkout is on another git branch.
    Branch(Branch),
    /// Another agent has claimed a path that this call touched.
    Claimed(Claimed),
    /// More files changed than fit. They come with the next replies.
    More(More),
}

/// Who made a change.
#[derive(Clone, Debug, PartialEq, Eq, Encode, Decode)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize),
    serde(tag = "kind", content = "name", rename_all = "snake_case")
)]
#[non_exhaustive]
pub enum Author {
    /// An agent.
    Agent(String),
    /// A process that did not go through the daemon.
    Outside,
}

records! {
    /// The net effect of all changes to a file since the agent last heard of it.
    pub struct Changed {
        /// The file, and the lines that changed in or beside what the agent holds.
        pub excerpt: Excerpt,
        /// Who made them, in order.
        pub by: Vec<Author>,
        /// The tokens are the same.
        pub formatting_only: bool,
        /// Lines that the agent itself wrote are gone.
        pub overwritten: bool,
        /// The span of the changed lines that did not fit.
        pub rest: Option<LineRange>,
    }

    /// A file is gone.
    pub struct Deleted {
        /// The file.
        pub path: FilePath,
        /// Who removed it.
        pub by: Author,
    }

    /// A file has another name.
    pub struct Moved {
        /// The old one.
        pub from: FilePath,
        /// The new one.
        pub to: FilePath,
        /// Who moved it.
        pub by: Author,
    }

    /// A switch of branch. A detached head goes by its short commit id.
    pub struct Branch {
        /// The branch before.
        pub from: String,
        /// The branch now.
        pub to: String,
    }

    /// An advisory claim.
    pub struct Claimed {
        /// The file or folder.
        pub path: FilePath,
        /// The agent that holds it.
        pub by: String,
        /// What that agent said.
        pub note: String,
        /// Seconds until it expires.
        pub expires_in: u32,
    }

    /// The notices that did not fit.
    pub struct More {
        /// How many files they are about.
        pub files: u32,
    }
}
