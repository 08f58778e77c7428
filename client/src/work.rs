//! Work: the net of an agent's changes that HEAD does not hold yet.
//!
//! An agent asks for its own with [`Agent::work`](crate::Agent::work). The calls here are for whoever is in charge:
//! they use up nobody's notices, and refuse a name that no agent has.
//!
//! ```no_run
//! use readledger_client::Client;
//! use readledger_client::work::{Revert, Scope, Survey};
//!
//! let client = Client::new()?;
//! let project = Scope::new("/home/me/project");
//! for agent in client.work(Survey::new(project.clone()))?.agents {
//!     println!("{} has work in {} files", agent.name, agent.files.len());
//! }
//! client.revert(Revert::new(project.paths(["docs"]), "bob"))?;
//! # Ok::<(), readledger_client::Error>(())
//! ```

use std::path::Path;

pub use readledger_proto::command::Adopted;
use readledger_proto::guard::GetStakes;
pub use readledger_proto::guard::{Stake, Stakes};
pub use readledger_proto::work::{
    AgentWork, Blamed, BlamedLine, Dropped, Exported, ExportedFile, FileWork, Incoming, LeftOut, Obstacle, Reworked,
    ReworkedFile, Skipped, WorkReport,
};
use readledger_proto::{command, work as wire};

use crate::exchange::Resend;
use crate::places::absolute;
use crate::{Client, Error, FilePath, Result};

/// What an agent wants to see of its work.
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct Work(pub(crate) wire::Work);

impl Work {
    /// Its files, with their counts and definitions.
    pub fn own() -> Self {
        Self(wire::Work { path: None, diff: false, all: false })
    }

    /// Only in this file or folder.
    pub fn path(self, path: impl AsRef<Path>) -> Self {
        Self(wire::Work { path: Some(path.into()), ..self.0 })
    }

    /// Whether to show the changed lines.
    pub fn diff(self, diff: bool) -> Self {
        Self(wire::Work { diff, ..self.0 })
    }

    /// Whether to show the other agents' work too.
    pub fn all(self, all: bool) -> Self {
        Self(wire::Work { all, ..self.0 })
    }
}

/// The files that a call is about.
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct Scope(wire::Scope);

impl Scope {
    /// The whole workspace at `root`.
    pub fn new(root: impl AsRef<Path>) -> Self {
        Self(wire::Scope { root: absolute(root.as_ref()).into(), paths: Vec::new(), deny: Vec::new() })
    }

    /// Only these files and folders, if there are any.
    pub fn paths(self, paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Self {
        Self(wire::Scope { paths: paths.into_iter().map(FilePath::from).collect(), ..self.0 })
    }

    /// Globs, relative to the root, that may be neither read nor written.
    pub fn deny(self, globs: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self(wire::Scope { deny: globs.into_iter().map(Into::into).collect(), ..self.0 })
    }
}

/// Whose work to report.
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct Survey(wire::GetWork);

impl Survey {
    /// Every agent's.
    pub fn new(scope: Scope) -> Self {
        Self(wire::GetWork { scope: scope.0, agent: None, diff: false, skip_definitions: false })
    }

    /// Only that of this agent and its sub-agents.
    pub fn agent(self, name: impl Into<String>) -> Self {
        Self(wire::GetWork { agent: Some(name.into()), ..self.0 })
    }

    /// Whether to report the changed lines.
    pub fn diff(self, diff: bool) -> Self {
        Self(wire::GetWork { diff, ..self.0 })
    }

    /// Whether to name the definitions that the work touches, as is the default. That takes a parse of each file.
    pub fn definitions(self, definitions: bool) -> Self {
        Self(wire::GetWork { skip_definitions: !definitions, ..self.0 })
    }
}

/// Which changes to lay over HEAD.
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct Export(wire::Export);

impl Export {
    /// The work of this agent and its sub-agents.
    pub fn new(scope: Scope, agent: impl Into<String>) -> Self {
        let (with, include) = (Vec::new(), Vec::new());
        Self(wire::Export { scope: scope.0, agent: agent.into(), with, include, for_commit: false })
    }

    /// That of these agents too.
    pub fn with(self, agents: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self(wire::Export { with: agents.into_iter().map(Into::into).collect(), ..self.0 })
    }

    /// And the outside changes in these files and folders. Only the files that hold somebody's work are exported: take
    /// any other from the disk.
    pub fn include(self, paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Self {
        Self(wire::Export { include: paths.into_iter().map(FilePath::from).collect(), ..self.0 })
    }

    /// Whether it is to be committed. It is then refused once, as `held`, if there is news that bears on that. Follow
    /// it with [`Client::record_commit`].
    pub fn for_commit(self, for_commit: bool) -> Self {
        Self(wire::Export { for_commit, ..self.0 })
    }
}

/// Whose work to take back.
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct Revert(wire::Revert);

impl Revert {
    /// That of this agent and its sub-agents.
    pub fn new(scope: Scope, agent: impl Into<String>) -> Self {
        Self(wire::Revert { scope: scope.0, agent: agent.into(), dry_run: false })
    }

    /// Whether to say what would happen and change nothing.
    pub fn dry_run(self, dry_run: bool) -> Self {
        Self(wire::Revert { dry_run, ..self.0 })
    }
}

/// Where to bring back overwritten work.
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct Reapply(wire::Reapply);

impl Reapply {
    /// In these files.
    pub fn new(scope: Scope) -> Self {
        Self(wire::Reapply { scope: scope.0, dry_run: false })
    }

    /// Whether to say what would happen and change nothing.
    pub fn dry_run(self, dry_run: bool) -> Self {
        Self(wire::Reapply { dry_run, ..self.0 })
    }
}

/// A move of the files from one commit to another.
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct MoveFiles(wire::MoveFiles);

impl MoveFiles {
    /// From the commit that HEAD is at to another, both by full id. `files` are those that differ between the two.
    pub fn new(scope: Scope, from: impl Into<String>, to: impl Into<String>, files: Vec<Incoming>) -> Self {
        let (scope, from, to) = (scope.0, from.into(), to.into());
        Self(wire::MoveFiles {
            scope,
            from,
            to,
            merged: None,
            files,
            set_aside: false,
            dropped: Vec::new(),
            dry_run: false,
        })
    }

    /// A tree that holds the old commit and the work that the new one has taken in by another way. That work is done.
    pub fn merged(self, tree: Option<String>) -> Self {
        Self(wire::MoveFiles { merged: tree, ..self.0 })
    }

    /// Whether to go ahead in spite of conflicts, whose changes become a loss.
    pub fn set_aside(self, set_aside: bool) -> Self {
        Self(wire::MoveFiles { set_aside, ..self.0 })
    }

    /// The changes of local commits that the new one lacks a part of. That part becomes a loss.
    pub fn dropped(self, dropped: Vec<Dropped>) -> Self {
        Self(wire::MoveFiles { dropped, ..self.0 })
    }

    /// Whether to say what would happen and change nothing.
    pub fn dry_run(self, dry_run: bool) -> Self {
        Self(wire::MoveFiles { dry_run, ..self.0 })
    }
}

/// Which changes to make an agent's work.
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct Adopt(command::Adopt);

impl Adopt {
    /// Those that are on offer to it. At a path of the scope where there are none, the outside changes.
    pub fn new(scope: Scope, agent: impl Into<String>) -> Self {
        Self(command::Adopt { scope: scope.0, agent: agent.into(), from: None })
    }

    /// The work of this agent and its sub-agents instead, if one is given.
    pub fn from(self, agent: impl Into<Option<String>>) -> Self {
        Self(command::Adopt { from: agent.into(), ..self.0 })
    }
}

/// What is known of an agent whose name is wanted.
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct Identify(command::Identify);

impl Identify {
    /// It is in the workspace at `root`.
    pub fn new(root: impl AsRef<Path>) -> Self {
        let root = absolute(root.as_ref()).into();
        Self(command::Identify { root, name: None, arguments: Vec::new(), marks: Vec::new() })
    }

    /// Its name starts so.
    pub fn name(self, prefix: Option<&str>) -> Self {
        Self(command::Identify { name: prefix.map(str::to_owned), ..self.0 })
    }

    /// Its open [command](crate::ShellCommand) may be running `readledger` with these arguments. If there are
    /// `marks`, such as digests of a conversation's id, its name should hold one.
    pub fn run(self, arguments: impl IntoIterator<Item = String>, marks: impl IntoIterator<Item = String>) -> Self {
        Self(command::Identify { arguments: Vec::from_iter(arguments), marks: Vec::from_iter(marks), ..self.0 })
    }
}

impl Resend for command::Adopt {}
impl Resend for command::Identify {}
impl Resend for wire::RecordCommit {}
impl Resend for wire::MoveFiles {}
impl Resend for GetStakes {}
impl Resend for wire::GetWork {}
impl Resend for wire::Export {}
impl Resend for wire::Blame {}
impl Resend for wire::Revert {}
impl Resend for wire::Reapply {}

/// Declares each call once, for both the blocking and the async client.
macro_rules! calls {
    ($($(#[$doc:meta])* fn $name:ident($($argument:ident: $type:ty),*) -> $answer:ty = $request:expr;)*) => {
        impl Client {$(
            $(#[$doc])*
            pub fn $name(&self, $($argument: $type),*) -> Result<$answer> {
                self.request($request)?.map_err(Error::refused)
            }
        )*}

        #[cfg(feature = "async")]
        impl crate::AsyncClient {$(
            $(#[$doc])*
            pub async fn $name(&self, $($argument: $type),*) -> Result<$answer> {
                let request = $request;
                self.request(request).await?.map_err(Error::refused)
            }
        )*}
    };
}

calls! {
    /// Who has done what since HEAD.
    fn work(survey: Survey) -> WorkReport = survey.0;

    /// Who has what to lose by a command of this agent's. It is answered from memory, so git cannot delay it.
    fn stakes(scope: Scope, agent: impl Into<String>) -> Stakes = GetStakes { scope: scope.0, agent: agent.into() };

    /// Files as HEAD plus some of the work would have them. Refused if that work rests on changes that are not selected.
    fn export(export: Export) -> Exported = export.0;

    /// Says which agent made a commit, and whose last export for a commit it holds. After an amend they can differ.
    /// Call it just before HEAD moves there.
    fn record_commit(scope: Scope, commit: &str, by: Option<&str>, exporter: Option<&str>) -> () = wire::RecordCommit {
        root: scope.0.root,
        commit: commit.to_owned(),
        by: by.map(str::to_owned),
        exporter: exporter.map(str::to_owned),
    };

    /// Moves the files to another commit with everybody's changes. The caller then moves HEAD and the index.
    fn move_files(request: MoveFiles) -> Reworked = request.0;

    /// Who wrote each line of a file since HEAD. The file takes the place of the scope's paths.
    fn blame(scope: Scope, path: impl AsRef<Path>) -> Blamed = wire::Blame { scope: scope.paths([path]).0 };

    /// Makes changes an agent's work.
    fn adopt(adopt: Adopt) -> Adopted = adopt.0;

    /// The name of the one agent that fits, or else the name that was given. Refused if several fit.
    fn identify(known: Identify) -> Option<String> = known.0;

    /// Takes back all of an agent's work that nobody else's rests on. The agent is told, and can redo it.
    fn revert(revert: Revert) -> Reworked = revert.0;

    /// Brings back all overwritten work, and the outside changes that were wiped with it.
    fn reapply(reapply: Reapply) -> Reworked = reapply.0;
}
