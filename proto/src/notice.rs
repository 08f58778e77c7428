//! What an agent is told unasked.

use bincode::de::Decoder;
use bincode::enc::Encoder;
use bincode::error::{DecodeError, EncodeError};
use bincode::{Decode, Encode};

use crate::FilePath;
use crate::excerpt::{Excerpt, LineRange};
use crate::extension::{FrameError, Need, Trailer, Walk};

/// Declares [`Notice`]. The released variants go in a reply's body under their numbers. An added one is an extension,
/// whose ordinal is its place among the reply's notices.
macro_rules! notices {
    ({ $($(#[$doc:meta])* $number:literal: $released:ident,)* } added { $($(#[$added_doc:meta])* $added:ident,)* }) => {
        /// One fact about the agent's workspace.
        #[derive(Clone, Debug, PartialEq, Eq)]
        #[cfg_attr(feature = "serde", derive(serde::Serialize), serde(tag = "kind", rename_all = "snake_case"))]
        #[non_exhaustive]
        pub enum Notice {
            $($(#[$doc])* $released($released),)*
            $($(#[$added_doc])* $added($added),)*
        }

        /// The notices that go in the body.
        pub(crate) fn in_body(notices: &[Notice]) -> Vec<&Notice> {
            notices.iter().filter(|notice| matches!(notice, $(Notice::$released(_))|*)).collect()
        }

        impl Encode for Notice {
            fn encode<E: Encoder>(&self, encoder: &mut E) -> Result<(), EncodeError> {
                match self {
                    $(Self::$released(notice) => ($number as u32, notice).encode(encoder),)*
                    _ => Err(EncodeError::Other("an added notice can only travel in a reply")),
                }
            }
        }

        impl<C> Decode<C> for Notice {
            fn decode<D: Decoder<Context = C>>(decoder: &mut D) -> Result<Self, DecodeError> {
                match u32::decode(decoder)? {
                    $($number => Decode::decode(decoder).map(Self::$released),)*
                    _ => Err(DecodeError::Other("no such notice")),
                }
            }
        }

        bincode::impl_borrow_decode!(Notice);

        pub(crate) fn write_notices(notices: &[Notice], trailer: &mut Trailer) -> Result<(), FrameError> {
            notices.iter().zip(0..).try_for_each(|(notice, place)| match notice {
                $(Notice::$released(notice) => notice.write_extensions(trailer),)*
                $(Notice::$added(notice) => trailer.insert(tag!(Notice.$added), place, Need::Optional, notice),)*
            })
        }

        pub(crate) fn read_notices(notices: &mut Vec<Notice>, trailer: &mut Trailer) -> Result<(), FrameError> {
            for notice in notices.iter_mut() {
                match notice {
                    $(Notice::$released(notice) => notice.read_extensions(trailer)?,)*
                    _ => {}
                }
            }
            let mut added = Vec::new();
            $(for (place, notice) in trailer.take_all(tag!(Notice.$added))? {
                added.push((place, Notice::$added(notice)));
            })*
            added.sort_by_key(|(place, _)| *place);
            for (place, notice) in added {
                notices.insert(notices.len().min(place as usize), notice);
            }
            Ok(())
        }
    };
}

notices!({
    /// A file that it has seen changed.
    0: Changed,
    /// A file that it has seen is gone.
    1: Deleted,
    /// A file that it has seen has another name.
    2: Moved,
    /// The checkout is on another git branch.
    3: Branch,
    /// Another agent has claimed a path that this call touched.
    4: Claimed,
    /// More files changed than fit. They come with the next replies.
    5: More,
} added {
    /// The daemon has stopped following files that it has seen.
    Forgotten,
    /// The checkout is at another commit.
    Commit,
    /// Why some of its line ids have letters after the hash. It is told once.
    IdLetters,
    /// Files changed while its shell command ran, and the command does not account for that.
    Offered,
});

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

/// Why the notice of a change has no lines.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Encode, Decode)]
#[cfg_attr(feature = "serde", derive(serde::Serialize), serde(rename_all = "snake_case"))]
#[non_exhaustive]
pub enum NoLines {
    /// The rest of the reply shows them.
    InOutcome,
    /// The file's lines are as the agent last heard of them.
    SameLines,
    /// The file does not hold text that can be read.
    NotText,
}

/// What took an agent's work away, where that is known.
#[derive(Clone, Debug, PartialEq, Eq, Encode, Decode)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize),
    serde(tag = "kind", content = "detail", rename_all = "snake_case")
)]
#[non_exhaustive]
pub enum TakenBy {
    /// A person's `revert`.
    Revert,
    /// `git stash`.
    Stash,
    /// A pull that set these lines aside, as far as they fit.
    Pull(Vec<String>),
    /// A shell command of another agent's.
    Command {
        /// That agent.
        agent: String,
        /// The command's start.
        command: String,
    },
}

plain!(TakenBy, Author, NoLines);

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
    } added {
        /// How much was `overwritten`.
        optional loss: Option<Loss>,
        /// What took it.
        optional taken_by: Option<TakenBy>,
        /// The agents that changed lines of the agent's own, having seen them. That is no loss.
        optional yours_changed_by: Vec<String>,
        /// Where it changed, unless the excerpt and a single author say that already.
        optional places: Vec<Place>,
        /// Why it has no lines, if `places` and `rest` do not say.
        optional no_lines: Option<NoLines>,
        /// The changes that are too many or too long to show, or to list in `places`.
        optional unshown: Option<Unshown>,
    }

    /// What a notice says of changes in place of their lines.
    pub struct Unshown {
        /// How many places they are.
        pub places: u32,
        /// The first of the definitions that they are in, or none if the file has none.
        pub definitions: Vec<String>,
        /// How many more of those there are.
        pub other_definitions: u32,
        /// Whether any of the file's changes, shown or not, is to lines that the agent wrote.
        pub touches_yours: bool,
    }

    /// Consecutive lines that changed.
    pub struct Place {
        /// The lines. For a removal, `end` is the line before the place and `start` the line after it.
        pub lines: LineRange,
        /// Who changed them, if that is known.
        pub by: Vec<Author>,
    }

    /// Work of the agent's own that was taken from a file.
    #[derive(Copy)]
    pub struct Loss {
        /// How many of the lines that it added or removed are as they were before.
        pub lines: u32,
        /// Whether `undo` with `redo` can bring any of it back.
        pub can_redo: bool,
    }

    /// A file is gone.
    pub struct Deleted {
        /// The file.
        pub path: FilePath,
        /// Who removed it.
        pub by: Author,
    } added {
        /// The agent's own work that went with it.
        optional loss: Option<Loss>,
        /// What took it.
        optional taken_by: Option<TakenBy>,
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

    /// Files whose changes the agent will not hear of until it reads them again.
    pub struct Forgotten {
        /// Those that fit. With none, it may be any file.
        pub paths: Vec<FilePath>,
        /// How many more there are.
        pub others: u32,
    }

    /// Outside changes that an agent can [adopt](crate::command::Adopt). Each is told once.
    pub struct Offered {
        /// The agent.
        pub to: String,
        /// The first files.
        pub paths: Vec<FilePath>,
        /// How many more there are.
        pub others: u32,
    }

    /// The first id with letters that an agent is shown.
    pub struct IdLetters {
        /// That id.
        pub id: String,
    }

    /// A move of git's HEAD.
    pub struct Commit {
        /// The short id of the commit that it is at, or of one on the way that holds work of the agent's.
        pub id: String,
        /// The first line of that commit's message.
        pub subject: String,
        /// Who made it.
        pub author: String,
        /// The files in which it holds work of the agent's.
        pub took: Vec<FilePath>,
    } added {
        /// The agent that made it, if that is known.
        optional agent: Option<String>,
    }

    /// The notices that did not fit.
    pub struct More {
        /// How many files they are about.
        pub files: u32,
    }
}

/// Whether a name is that of `agent`, or of a sub-agent of it.
#[doc(hidden)]
pub fn is_within(name: &str, agent: &str) -> bool {
    name.strip_prefix(agent).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}
