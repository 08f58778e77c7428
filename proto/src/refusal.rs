//! A request that was understood and not carried out.

use std::borrow::Cow;
use std::fmt;

use crate::excerpt::Excerpt;

records! {
    /// Why nothing was done, with what the agent needs to try again.
    pub struct Refusal {
        /// The kind of cause.
        pub code: Code,
        /// The cause and the next step, on one line. It names the file and the batch item.
        pub message: String,
        /// The batch item at fault, from 0.
        pub item: Option<u32>,
        /// Current text, with ids that can be used at once.
        pub excerpts: Vec<Excerpt>,
    }
}

/// The kind of a [`Refusal`]. Later releases add codes, so this is text with constants and not an enum.
#[derive(Clone, Debug, PartialEq, Eq, Hash, bincode::Encode)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct Code(Cow<'static, str>);

impl Code {
    /// The place has changed since the agent saw it.
    pub const STALE_READ: Self = Self::named("stale_read");
    /// The agent has not been shown what it would need to have seen.
    pub const FILE_NOT_READ: Self = Self::named("file_not_read");
    /// The agent's copy is current, and the string is not in it.
    pub const STRING_NOT_FOUND: Self = Self::named("string_not_found");
    /// The string stands at several places.
    pub const AMBIGUOUS_MATCH: Self = Self::named("ambiguous_match");
    /// The line number has two readings.
    pub const AMBIGUOUS_LINE: Self = Self::named("ambiguous_line");
    /// The line id was not issued to this agent for this file.
    pub const UNKNOWN_ID: Self = Self::named("unknown_id");
    /// The request contradicts itself, or an argument is missing or malformed.
    pub const INVALID_REQUEST: Self = Self::named("invalid_request");
    /// The patch does not parse.
    pub const INVALID_PATCH: Self = Self::named("invalid_patch");
    /// There is no such file.
    pub const FILE_NOT_FOUND: Self = Self::named("file_not_found");
    /// The path is outside the workspace, inside `.git`, or matches a deny glob.
    pub const PATH_DENIED: Self = Self::named("path_denied");
    /// The file or the caller is read-only.
    pub const READ_ONLY: Self = Self::named("read_only");
    /// The file is binary, or not a regular file.
    pub const NOT_TEXT: Self = Self::named("not_text");
    /// The file's encoding cannot hold the text.
    pub const ENCODING: Self = Self::named("encoding");
    /// The file or the request is over a limit.
    pub const OVER_LIMIT: Self = Self::named("over_limit");
    /// Another process keeps the file open for writing, or keeps changing it.
    pub const FILE_BUSY: Self = Self::named("file_busy");
    /// The file system refused.
    pub const IO_ERROR: Self = Self::named("io_error");
    /// There is no write to undo or redo.
    pub const NOTHING_TO_UNDO: Self = Self::named("nothing_to_undo");
    /// Someone else has changed the lines that an undo or redo would touch.
    pub const UNDO_CONFLICT: Self = Self::named("undo_conflict");
    /// No agent has the name.
    pub const UNKNOWN_AGENT: Self = Self::named("unknown_agent");
    /// The work rests on changes that were not selected with it.
    pub const RESTS_ON: Self = Self::named("rests_on");
    /// News bears on the request. The same request again goes through.
    pub const HELD: Self = Self::named("held");
    /// The daemon died during the request, which may or may not have been applied.
    pub const OUTCOME_UNKNOWN: Self = Self::named("outcome_unknown");

    const fn named(name: &'static str) -> Self {
        Self(Cow::Borrowed(name))
    }

    /// The code as it stands between brackets in a message.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl<C> bincode::Decode<C> for Code {
    fn decode<D: bincode::de::Decoder<Context = C>>(decoder: &mut D) -> Result<Self, bincode::error::DecodeError> {
        String::decode(decoder).map(|name| Self(Cow::Owned(name)))
    }
}

bincode::impl_borrow_decode!(Code);
plain!(Code);
