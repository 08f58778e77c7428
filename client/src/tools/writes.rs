//! What a call would write, for a harness that asks before it lets one run.

use std::collections::BTreeSet;
use std::path::PathBuf;

use readledger_patch::Section;

use super::ToolCall;
use crate::FilePath;

/// The files that a call creates, changes, moves or deletes, if it is not refused.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Writes {
    /// None: it only reads, it is a dry run, or it is a patch that does not parse.
    Nothing,
    /// These, as the call spells them: relative to the root or absolute, with no `..` or symlink resolved.
    Paths(BTreeSet<PathBuf>),
    /// Those of one of the agent's own earlier writes, which only the daemon knows. This holds for an `undo` that
    /// names a path too, since that takes back both ends of a move. A dry run lists them.
    ///
    /// It also holds for an `edit` with `retry`, which writes to the files of the batch that it finishes.
    EarlierPaths,
}

impl ToolCall {
    /// Whether the call writes, and where.
    ///
    /// ```
    /// use readledger_client::tools::{ToolCall, Writes};
    /// use serde_json::json;
    ///
    /// let patch = "*** Begin Patch\n*** Update File: a\n*** Move to: b\n*** End Patch";
    /// let call = ToolCall::parse("patch", &json!({"patch": patch}))?;
    /// assert_eq!(call.writes(), Writes::Paths(["a".into(), "b".into()].into()));
    /// assert_eq!(ToolCall::parse("read", &json!({"path": "a"}))?.writes(), Writes::Nothing);
    /// # Ok::<(), readledger_client::Refusal>(())
    /// ```
    pub fn writes(&self) -> Writes {
        let owned = |path: &FilePath| path.as_path().to_owned();
        match self {
            Self::Edit(edit) if !edit.0.dry_run && edit.0.retry => Writes::EarlierPaths,
            Self::Edit(edit) if !edit.0.dry_run => {
                Writes::Paths(edit.0.items.iter().map(|item| owned(&item.path)).collect())
            }
            Self::Write(write) if !write.0.dry_run => Writes::Paths([owned(&write.0.path)].into()),
            Self::Patch(patch) if !patch.0.dry_run => match readledger_patch::parse(&patch.0.text) {
                Ok(sections) => Writes::Paths(sections.iter().flat_map(Section::paths).map(PathBuf::from).collect()),
                Err(_) => Writes::Nothing,
            },
            Self::Undo(undo) if !undo.0.dry_run => Writes::EarlierPaths,
            _ => Writes::Nothing,
        }
    }
}
