//! Why an edit was not made. Lines are counted from 0 here, and from 1 in the messages.

use std::fmt;
use std::ops::Range;

use readledger_proto::refusal::Code;

/// A longer line is clipped.
pub const MAX_LINE_CHARS: usize = 2000;

/// The kinds of [`Cause`] that callers tell apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "each is documented as a refusal code")]
pub enum Class {
    StaleRead,
    FileNotRead,
    StringNotFound,
    AmbiguousMatch,
    AmbiguousLine,
    UnknownId,
    InvalidRequest,
    Encoding,
    OverLimit,
    NothingToUndo,
    UndoConflict,
}

impl Class {
    /// Its refusal code.
    pub fn code(self) -> Code {
        match self {
            Self::StaleRead => Code::STALE_READ,
            Self::FileNotRead => Code::FILE_NOT_READ,
            Self::StringNotFound => Code::STRING_NOT_FOUND,
            Self::AmbiguousMatch => Code::AMBIGUOUS_MATCH,
            Self::AmbiguousLine => Code::AMBIGUOUS_LINE,
            Self::UnknownId => Code::UNKNOWN_ID,
            Self::InvalidRequest => Code::INVALID_REQUEST,
            Self::Encoding => Code::ENCODING,
            Self::OverLimit => Code::OVER_LIMIT,
            Self::NothingToUndo => Code::NOTHING_TO_UNDO,
            Self::UndoConflict => Code::UNDO_CONFLICT,
        }
    }
}

/// What stands in the way. It displays as the message for the model.
#[derive(Clone, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "each is documented by its message")]
pub enum Cause {
    QuoteChanged,
    LineChanged(String),
    NumberChanged { named: Range<usize>, renewed: bool },
    RangeChanged,
    RangeMoved,
    Restyled,
    WitnessGone(String),
    MissInChangedFile,
    FileChanged,
    FileDeleted,
    UnreadWork(Vec<String>),
    FileChangedSinceAnonymousRead,
    NotFollowed,
    MissInUnreadFile { invisible: Option<String> },
    NotShown(Range<usize>),
    NumberNotShown(Range<usize>),
    PastEnd { line: usize, total: usize },
    FileNotHeld,
    FileHasClippedLines,
    Miss { invisible: Option<String>, whole_file_seen: bool },
    ScopeNotFound(String),
    ScopeNotInside { inner: String, outer: String },
    IndentedMarker(String),
    HunkElsewhere,
    Ambiguous { matches: usize, or_more: bool, in_patch: bool },
    Renumbered { named: Range<usize>, now: Range<usize> },
    UnknownId(String),
    MisplacedId(String, Vec<usize>),
    ExpiredId(String),
    EmptyQuote,
    NotAnAddress(String),
    Reversed,
    Overlap(usize),
    ClippedLine(usize),
    PastedIds(&'static str, String),
    PastedReply,
    Placeholder(String),
    EscapeWritten(char),
    EscapeQuoted(char),
    ByteOrderMark,
    UnevenElision,
    HoldsNul,
    TooManyMatches,
    NotChecked,
    Unencodable(&'static str, char),
    Irreproducible(&'static str),
    NothingToUndo,
    NothingToRedo,
    UndoExpired,
    UndoIncomplete,
    UndoConflict,
}

impl Cause {
    /// Its kind.
    pub fn class(&self) -> Class {
        use Cause::*;
        match self {
            QuoteChanged | LineChanged(_) | NumberChanged { .. } | RangeChanged | WitnessGone(_) => Class::StaleRead,
            RangeMoved | Restyled | MissInChangedFile | FileChanged | FileChangedSinceAnonymousRead => Class::StaleRead,
            NotFollowed => Class::StaleRead,
            MissInUnreadFile { .. } | NotShown(_) | FileNotHeld | FileHasClippedLines | ExpiredId(_) => {
                Class::FileNotRead
            }
            FileDeleted => Class::StaleRead,
            UnreadWork(_) => Class::FileNotRead,
            Miss { .. } | ScopeNotFound(_) | HunkElsewhere => Class::StringNotFound,
            ScopeNotInside { .. } | IndentedMarker(_) => Class::StringNotFound,
            Placeholder(_) | EscapeWritten(_) | EscapeQuoted(_) | ByteOrderMark => Class::InvalidRequest,
            Ambiguous { .. } => Class::AmbiguousMatch,
            Renumbered { .. } => Class::AmbiguousLine,
            NumberNotShown(_) => Class::FileNotRead,
            PastEnd { .. } => Class::InvalidRequest,
            UnknownId(_) | MisplacedId(..) => Class::UnknownId,
            EmptyQuote | NotAnAddress(_) | Reversed | Overlap(_) | ClippedLine(_) => Class::InvalidRequest,
            PastedIds(..) | PastedReply | UnevenElision | HoldsNul => Class::InvalidRequest,
            Unencodable(..) | Irreproducible(_) => Class::Encoding,
            NothingToUndo | NothingToRedo | UndoExpired | UndoIncomplete => Class::NothingToUndo,
            TooManyMatches | NotChecked => Class::OverLimit,
            UndoConflict => Class::UndoConflict,
        }
    }
}

/// `line 4` or `lines 4-7`.
struct Numbers<'a>(&'a Range<usize>);

impl fmt::Display for Numbers<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0.len() {
            0 | 1 => write!(f, "line {}", self.0.start + 1),
            _ => write!(f, "lines {}-{}", self.0.start + 1, self.0.end),
        }
    }
}

impl Cause {
    /// Its message, with the lines that did not fit in the refusal and must be read before a retry.
    pub fn message(&self, must_read: Option<Range<usize>>) -> String {
        match must_read {
            Some(lines) => format!("{self} Not all fits here: read {} first.", Numbers(&lines)),
            None => self.to_string(),
        }
    }
}

/// The escape by which a character is shown, and what to send in its place.
struct Escape(char);

impl fmt::Display for Escape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (escape, code) = (self.0.escape_default(), u32::from(self.0));
        write!(f, "`{escape}`, which is how replies show U+{code:04X}. Send that character (\\u{code:04x} in JSON).")
    }
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        use Cause::*;
        const BY_ID: &str = "Use an id from below";
        const LITERAL: &str = "If you mean it literally, send the same call again.";
        const RETRY: &str = "If the edit still applies, retry against the current text below.";
        match self {
            QuoteChanged => write!(f, "the place where you saw this text has changed since. {RETRY}"),
            NotFollowed => write!(f, "it may have changed since you saw it, while it was not followed. {RETRY}"),
            LineChanged(id) => write!(f, "line {id} has changed since you saw it. {BY_ID}."),
            NumberChanged { named, renewed: true } => {
                write!(f, "{} changed since you read there. {RETRY}", Numbers(named))
            }
            NumberChanged { named, renewed: false } => {
                write!(f, "what you read as {0} has changed. {BY_ID}, or read {0} with force.", Numbers(named))
            }
            RangeChanged => write!(f, "lines inside the range have changed since you read them. {RETRY}"),
            RangeMoved => write!(f, "lines of the range have moved apart since you read them. {BY_ID}."),
            Restyled => {
                write!(f, "these lines were reformatted, and the edit would mean something else in them. {BY_ID}.")
            }
            WitnessGone(witness) => {
                write!(
                    f,
                    "no line has witness {witness}: it or its neighbours changed. Use a line id, or read new witnesses."
                )
            }
            MissInChangedFile => f.write_str("the text is not there, and the file has changed since you read it."),
            FileChanged => {
                f.write_str("the file has changed since you read it. Write it again with the changes below in mind.")
            }
            FileDeleted => f.write_str("the file has gone since you read it. To bring it back, write it again."),
            UnreadWork(names) => {
                let names = crate::escape::OneLine(&names.join(", ")).to_string();
                write!(f, "this would replace work by {names} that you have not read. {RETRY}")
            }
            FileChangedSinceAnonymousRead => f.write_str(
                "the file has changed since its last read, and others may edit through this connection. Read it again.",
            ),
            MissInUnreadFile { invisible } => {
                f.write_str("the text is not there, and you have not read the lines that are most like it.")?;
 invisible.iter().try_for_each(|difference| write!(f, " {difference}."))
            }
            NotShown(span) | NumberNotShown(span) => write!(f, "you had not been shown {}. {RETRY}", Numbers(span)),
            PastEnd { line, total } => write!(f, "there is no line {}: the file has {total}.", line + 1),
            FileNotHeld => f.write_str(
                "it exists, and not all of it is in your context. What you lack is below; write again to replace it.",
            ),
            FileHasClippedLines => write!(
                f,
                "it has lines over {MAX_LINE_CHARS} characters, which are never shown whole. Edit it by old_string, or use force."
            ),
            Miss { invisible, whole_file_seen } => {
                f.write_str("the text is not there.")?;
                invisible.iter().try_for_each(|difference| write!(f, " {difference}."))?;
                let extent = if *whole_file_seen { "Your copy is" } else { "The lines you have read are" };
                write!(f, " {extent} current, so no re-read is needed.")
            }
            ScopeNotFound(scope) => write!(f, "no line is like the hunk's `@@ {scope}`."),
            HunkElsewhere => {
                f.write_str("the hunk's lines are not where its @@ or End of File line puts them, but here.")
            }
            ScopeNotInside { inner, outer } => write!(f, "no line inside `@@ {outer}` is like the hunk's `@@ {inner}`."),
            IndentedMarker(line) => write!(f, "`{line}` is indented, and so was taken for a line of the file. Start it at the margin."),
            Ambiguous { matches, or_more, in_patch } => {
                let places = format!("{matches}{} places", if *or_more { " or more" } else { "" });
                if *in_patch {
                    write!(f, "the hunk fits at {places}. Give it more context, or an @@ line.")
                } else {
                    write!(f, "the text stands at {places}. Quote more of it, use an id from below, or set replace_all.")
                }
            }
            Renumbered { named, now } => write!(
                f,
                "what you read as {0} is now {1}. {BY_ID} for the one you mean, or read {0} with force.",
                Numbers(named),
                Numbers(now)
            ),
            UnknownId(id) => write!(f, "you were never shown {id} in this file. {BY_ID}."),
            MisplacedId(id, lines) => {
                let lines: Vec<String> = lines.iter().map(|line| (line + 1).to_string()).collect();
                write!(
                    f,
                    "you were never shown {id} in this file. That hash is now at line {}. {BY_ID}.",
                    lines.join(", ")
                )
            }
            ExpiredId(id) => write!(f, "{id} is from a version that is no longer kept. {BY_ID}."),
            EmptyQuote => f.write_str("old_string is empty. To insert lines, use after; to create a file, use write."),
            NotAnAddress(text) => write!(f, "`{text}` is not a line id (42:c7), a line number from 1, or a witness."),
            Reversed => f.write_str("end comes before start."),
            Overlap(other) => write!(f, "it overlaps edit {}. Join the two.", other + 1),
            ClippedLine(line) => {
                write!(f, "line {} is too long to have been shown whole. Edit it by old_string.", line + 1)
            }
            PastedIds(text, id) => write!(f, "{text} has the prefix {id} from a reply. Send only the text after it."),
            PastedReply => {
                f.write_str("the new text holds a line that readledger put in a reply, which is not part of the file.")
            }
            Placeholder(line) => {
                write!(f, "`{line}` would replace the code that it stands for. Write that out, or edit around it. {LITERAL}")
            }
            EscapeWritten(c) => write!(f, "the new text has {} {LITERAL}", Escape(*c)),
            EscapeQuoted(c) => write!(f, "the old text has {}", Escape(*c)),
            ByteOrderMark => write!(f, "a new line starts with a byte order mark, U+FEFF. Leave it out. {LITERAL}"),
            UnevenElision => f.write_str("new_string must have as many `...` lines as old_string, or none."),
            HoldsNul => f.write_str("the new text holds a NUL character, which would make the file binary."),
            Unencodable(encoding, c) => write!(f, "the file is {encoding}, which cannot hold U+{:04X}.", u32::from(*c)),
            Irreproducible(encoding) => {
                write!(
                    f,
                    "the file has bytes that are not valid {encoding}, so an edit would damage it. Only write with force can replace it."
                )
            }
            TooManyMatches => {
                f.write_str("replacing every match would change too much at once. Quote more of the text.")
            }
            NotChecked => f.write_str("so many fail that this one and those after it were not checked."),
            NothingToUndo => f.write_str("you have no write to undo."),
            NothingToRedo => f.write_str("you have no write that was undone or overwritten."),
            UndoIncomplete => f.write_str(
                "that call wrote a file whose earlier version is not kept, or that you have written since. Nothing was changed; edit the files instead.",
            ),
            UndoExpired => f.write_str("that write is older than the versions that are kept."),
            UndoConflict => {
                f.write_str("the lines of that write have changed since. Edit the current text below instead.")
            }
        }
    }
}
