//! Changes that a harness makes with its own editors.

use std::path::Path;

use readledger_proto::guard::{self as wire, Proposal};

/// A change that the harness's own editor is about to make, for [`Agent::vet`](crate::Agent::vet).
///
/// ```no_run
/// use readledger_client::{Client, Replace, Vet};
///
/// let ann = Client::new()?.agent("/home/me/project", "ann");
/// let reply = ann.vet(Vet::edit("app.toml", [Replace::new("limit = 10", "limit = 20")]))?;
/// if reply.outcome.is_err() {
///     println!("{reply}"); // for the model, in place of the tool's result
/// } else {
///     // The harness makes the edit here.
///     ann.wrote("app.toml", ["limit = 20"])?;
/// }
/// # Ok::<(), readledger_client::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct Vet(pub(crate) wire::Vet);

impl Vet {
    /// Replacements in a file, each in the result of the one before.
    pub fn edit(path: impl AsRef<Path>, replacements: impl IntoIterator<Item = Replace>) -> Self {
        Self::of(Proposal::Edit(path.into(), replacements.into_iter().map(|replace| replace.0).collect()))
    }

    /// A file's whole new text.
    pub fn write(path: impl AsRef<Path>, content: impl Into<String>) -> Self {
        Self::of(Proposal::Write(path.into(), content.into()))
    }

    /// A `*** Begin Patch` patch, whose hunks each take the first place that fits. Its files outside the workspace are
    /// passed over.
    pub fn patch(patch: impl Into<String>) -> Self {
        Self::of(Proposal::Patch(patch.into()))
    }

    fn of(proposal: Proposal) -> Self {
        Self(wire::Vet { proposal, folder: None, loose: false, enforce: true })
    }

    /// The folder that relative paths start from. The default is the root.
    pub fn folder(self, folder: impl AsRef<Path>) -> Self {
        Self(wire::Vet { folder: Some(folder.into()), ..self.0 })
    }

    /// Whether the editor settles for text that is only like a quote. Then a quote that is missing because its lines
    /// have changed is refused too, where otherwise the editor is left to fail on it.
    pub fn loose(self, loose: bool) -> Self {
        Self(wire::Vet { loose, ..self.0 })
    }

    /// Whether a stale change is refused, as it is by default. If not, the call only gives the change the agent's name.
    pub fn enforce(self, enforce: bool) -> Self {
        Self(wire::Vet { enforce, ..self.0 })
    }
}

/// One replacement of literal text, in a [`Vet`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct Replace(wire::Replace);

impl Replace {
    /// Of text that stands at one place.
    pub fn new(old: impl Into<String>, new: impl Into<String>) -> Self {
        Self(wire::Replace { old: old.into(), new: new.into(), all: false })
    }

    /// Whether every match is replaced.
    pub fn all(self, all: bool) -> Self {
        Self(wire::Replace { all, ..self.0 })
    }
}
