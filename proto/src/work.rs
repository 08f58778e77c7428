//! Work: the net of an agent's changes that HEAD does not hold yet. Paths in answers are relative to the root.
//!
//! Only [`Work`] has a caller. The other requests are for the person in charge: they use up nobody's notices, and
//! refuse a name that no agent has.

use bincode::{Decode, Encode};

use crate::FilePath;
use crate::notice::Author;
use crate::reply::Effect;

requests! {
    /// Asks, as an agent, for its own work.
    pub struct Work {
        /// Only in this file or folder.
        pub path: Option<FilePath>,
        /// With the changed lines.
        pub diff: bool,
        /// With the other agents' work.
        pub all: bool,
    }

    /// The files that a request without a caller is about.
    pub struct Scope {
        /// The workspace, as an absolute path.
        pub root: FilePath,
        /// Only these files and folders. None means the whole workspace.
        pub paths: Vec<FilePath>,
        /// Globs, relative to the root, that may be neither read nor written.
        pub deny: Vec<String>,
    }

    /// Asks for the work of every agent.
    pub struct GetWork {
        /// Where.
        pub scope: Scope,
        /// Only of this agent and its sub-agents.
        pub agent: Option<String>,
        /// With the changed lines.
        pub diff: bool,
    } added {
        /// Without the definitions, which take a parse of each file.
        optional skip_definitions: bool,
    }

    /// Asks for files as HEAD plus some of the work would have them.
    ///
    /// It is refused, naming `--with` or `--include`, if that work rests on changes that are not selected.
    pub struct Export {
        /// Where.
        pub scope: Scope,
        /// Whose work, with that of its sub-agents.
        pub agent: String,
        /// These agents' too.
        pub with: Vec<String>,
        /// And the outside changes in these files and folders, whether or not they are in the scope's paths. The
        /// daemon answers only for the files that hold somebody's work; any other is as it stands on the disk.
        pub include: Vec<FilePath>,
    } added {
        /// It is to be committed. It is then refused once, as `held`, if there is news that bears on that.
        optional for_commit: bool,
    }

    /// Says what an agent has to do with a commit. Send it just before HEAD moves there.
    pub struct RecordCommit {
        /// The workspace, as an absolute path.
        pub root: FilePath,
        /// The full id of the commit.
        pub commit: String,
        /// The agent that made it, if one did.
        pub by: Option<String>,
        /// The agent whose last export `for_commit` it holds, if it holds one.
        pub exporter: Option<String>,
    }

    /// Moves the files from one commit to another in one transaction, with everybody's changes and their authors.
    /// The caller then moves HEAD and the index. A repeat changes nothing more.
    pub struct MoveFiles {
        /// Where. It has no paths.
        pub scope: Scope,
        /// The full id of the commit that HEAD is at.
        pub from: String,
        /// That of the commit that it will be at.
        pub to: String,
        /// A tree that holds `from` and the work that `to` has taken in by another way, as by a merged branch.
        pub merged: Option<String>,
        /// The files that differ between `from` and `to` and belong in the checkout.
        pub files: Vec<Incoming>,
        /// Go ahead in spite of conflicts, whose changes become a loss.
        pub set_aside: bool,
        /// The changes of local commits that `to` lacks a part of, which becomes a loss too.
        pub dropped: Vec<Dropped>,
        /// As in [`Revert`].
        pub dry_run: bool,
    }

    /// What a local commit did to one file of [`MoveFiles`].
    pub struct Dropped {
        /// The file.
        pub path: FilePath,
        /// The full id of the commit.
        pub commit: String,
        /// The agent that made it, if one did.
        pub agent: Option<String>,
    }

    /// One file of [`MoveFiles`].
    pub struct Incoming {
        /// Its path in `to`, or in `from` if it is deleted.
        pub path: FilePath,
        /// Its path in `from`, if it was renamed.
        pub renamed_from: Option<FilePath>,
        /// Git's mode for it in `from`, or 0 if it is not there.
        pub old_mode: u32,
        /// The same for `to`.
        pub new_mode: u32,
    }

    /// Asks who wrote each line of a file since HEAD.
    pub struct Blame {
        /// Where, with the file as the only path.
        pub scope: Scope,
    }

    /// Takes back all of an agent's work that nobody else's rests on. A repeat changes nothing more.
    pub struct Revert {
        /// Where.
        pub scope: Scope,
        /// Whose work, with that of its sub-agents.
        pub agent: String,
        /// Say what would happen, and change nothing.
        pub dry_run: bool,
    }

    /// Brings back all overwritten work, and the outside changes that went with it. A repeat changes nothing more.
    pub struct Reapply {
        /// Where.
        pub scope: Scope,
        /// As in [`Revert`].
        pub dry_run: bool,
    }
}

records! {
    /// Who has done what since HEAD.
    pub struct WorkReport {
        /// The agent that asked or was asked about. It comes first in `agents`, even if it has no work.
        pub agent: Option<String>,
        /// The id of HEAD, unless there is no repository or no commit yet.
        pub head: Option<String>,
        /// The agents with work, by name.
        pub agents: Vec<AgentWork>,
        /// The files whose outside changes were wiped along with work, and can be reapplied.
        pub wiped: Vec<FilePath>,
        /// Whole sentences: what was left out, or where authorship is not known.
        pub remarks: Vec<String>,
    }

    /// One agent's work.
    pub struct AgentWork {
        /// Its name.
        pub name: String,
        /// Whether it is still at work.
        pub active: bool,
        /// Its files, by path.
        pub files: Vec<FileWork>,
    }

    /// One agent's work in one file.
    pub struct FileWork {
        /// The file.
        pub path: FilePath,
        /// What the work that stands does to it: nothing, if all of it is overwritten.
        pub effect: Effect,
        /// How many lines the work that stands adds.
        pub lines_added: u32,
        /// How many it removes.
        pub lines_removed: u32,
        /// The definitions that it touches, in the file's order.
        pub definitions: Vec<String>,
        /// How many of its added and removed lines are overwritten. Not 0 if any of the work is.
        pub lines_overwritten: u32,
        /// Whose uncommitted changes it rests on.
        pub rests_on: Vec<Author>,
        /// Its hunks as in a unified diff, from the first `@@`, if they were asked for. A secret has none.
        pub diff: Option<String>,
    }

    /// HEAD plus some of the work.
    pub struct Exported {
        /// The id of the commit that the files are built on, unless there is no repository or no commit yet.
        pub head: Option<String>,
        /// The files that the selected changes touch. A move is its new path and the deletion of its old one.
        pub files: Vec<ExportedFile>,
        /// Every other change in every file that holds work, inside the scope's paths or not.
        pub left_out: Vec<LeftOut>,
        /// As in [`WorkReport`].
        pub remarks: Vec<String>,
    }

    /// One file of an export.
    pub struct ExportedFile {
        /// The file.
        pub path: FilePath,
        /// Its bytes, or nothing if it is deleted.
        pub bytes: Option<Vec<u8>>,
        /// Whether the bytes are as git stores them. Otherwise they are as in a checkout, and git's filters apply.
        pub is_filtered: bool,
        /// Whether it is executable, if that is known. Otherwise it is as at HEAD, where it came from.
        pub executable: Option<bool>,
        /// The path that it was moved from.
        pub moved_from: Option<FilePath>,
    } added {
        /// It is a symlink, and the bytes are its target.
        required is_link: bool,
    }

    /// One author's changes to one file that an export does not hold.
    pub struct LeftOut {
        /// The file.
        pub path: FilePath,
        /// Whose they are.
        pub by: Author,
        /// How many lines they add.
        pub lines_added: u32,
        /// How many they remove.
        pub lines_removed: u32,
        /// They are left out because they are overwritten, and so do not stand in the file.
        pub overwritten: bool,
    }

    /// Who wrote each line of a file.
    pub struct Blamed {
        /// All of its lines.
        pub lines: Vec<BlamedLine>,
        /// As in [`WorkReport`].
        pub remarks: Vec<String>,
    }

    /// One line and its author.
    pub struct BlamedLine {
        /// Its number, from 1.
        pub number: u32,
        /// Its text, without its ending.
        pub text: String,
        /// Who wrote it, or nobody if it is committed.
        pub by: Option<Author>,
    }

    /// What a revert, a reapply or a move of the files did. The last changes nothing if it skips anything, unless it
    /// was told to set that aside.
    pub struct Reworked {
        /// The files that changed.
        pub files: Vec<ReworkedFile>,
        /// What was left as it is.
        pub skipped: Vec<Skipped>,
        /// Nothing was written.
        pub dry_run: bool,
    } added {
        /// The files with losses that a reapply brings back only if it names them: those from before their last commit,
        /// those that a pull set aside, and those that concern no agent.
        optional older: Vec<FilePath>,
    }

    /// What a revert or a reapply did to one file.
    pub struct ReworkedFile {
        /// The file.
        pub path: FilePath,
        /// What became of it.
        pub effect: Effect,
        /// How many lines it gained.
        pub lines_added: u32,
        /// How many it lost.
        pub lines_removed: u32,
        /// Whose changes were taken back or brought back.
        pub by: Vec<Author>,
    }

    /// A change that could not be taken back or brought back.
    pub struct Skipped {
        /// The file.
        pub path: FilePath,
        /// The line near which it stands or belongs, from 1.
        pub line: Option<u32>,
        /// Whose change it is.
        pub by: Author,
        /// The lines that it adds, as far as they fit.
        pub text: Vec<String>,
        /// What is in the way.
        pub obstacle: Obstacle,
    }
}

/// Why a change was [skipped](Skipped).
#[derive(Clone, Debug, PartialEq, Eq, Encode, Decode)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize),
    serde(tag = "kind", content = "detail", rename_all = "snake_case")
)]
#[non_exhaustive]
pub enum Obstacle {
    /// The work of these agents rests on it.
    RestedOn(Vec<String>),
    /// Its place has been changed since, by these authors.
    Conflict(Vec<Author>),
    /// The file cannot be written, for this cause.
    Unwritable(String),
}

plain!(Obstacle);
