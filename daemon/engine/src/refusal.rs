//! Why an edit was not made, and the text that lets the agent try again.

use std::fmt;

use crate::align::Point;
use crate::ledger::Standing;
use crate::{Budget, Excerpt, LineId, MAX_LINE_CHARS, Span, Visit};

/// The lines shown on each side of the place that a refusal is about.
const CONTEXT: usize = 2;
/// The most that a refusal shows. For more, it names a read.
const MAX_BYTES: usize = 6 << 10;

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

/// What stands in the way. It displays as the message for the model.
#[derive(Clone, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "each is documented by its message")]
pub enum Cause {
    QuoteChanged,
    LineChanged(String),
    NumberChanged { named: Span, renewed: bool },
    RangeChanged,
    WitnessGone(String),
    MissInChangedFile,
    FileChanged,
    FileChangedSinceAnonymousRead,
    MissInUnreadFile,
    NotShown(Span),
    NumberNotShown(Span),
    PastEnd { line: usize, total: usize },
    FileNotHeld,
    FileHasClippedLines,
    Miss { invisible: Option<String>, whole_file_seen: bool },
    ScopeNotFound(String),
    HunkElsewhere,
    Ambiguous { matches: usize, in_patch: bool },
    Renumbered { named: Span, now: Span },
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
    UnevenElision,
    HoldsNul,
    TooManyMatches,
    Unencodable(&'static str, char),
    Irreproducible(&'static str),
    NothingToUndo,
    NothingToRedo,
    UndoExpired,
    UndoConflict,
}

impl Cause {
    /// Its kind.
    pub fn class(&self) -> Class {
        use Cause::*;
        match self {
            QuoteChanged | LineChanged(_) | NumberChanged { .. } | RangeChanged | WitnessGone(_) => Class::StaleRead,
            MissInChangedFile | FileChanged | FileChangedSinceAnonymousRead => Class::StaleRead,
            MissInUnreadFile | NotShown(_) | FileNotHeld | FileHasClippedLines | ExpiredId(_) => Class::FileNotRead,
            Miss { .. } | ScopeNotFound(_) | HunkElsewhere => Class::StringNotFound,
            Ambiguous { .. } => Class::AmbiguousMatch,
            Renumbered { .. } => Class::AmbiguousLine,
            NumberNotShown(_) => Class::FileNotRead,
            PastEnd { .. } => Class::InvalidRequest,
            UnknownId(_) | MisplacedId(..) => Class::UnknownId,
            EmptyQuote | NotAnAddress(_) | Reversed | Overlap(_) | ClippedLine(_) => Class::InvalidRequest,
            PastedIds(..) | PastedReply | UnevenElision | HoldsNul => Class::InvalidRequest,
            Unencodable(..) | Irreproducible(_) => Class::Encoding,
            NothingToUndo | NothingToRedo | UndoExpired => Class::NothingToUndo,
            TooManyMatches => Class::OverLimit,
            UndoConflict => Class::UndoConflict,
        }
    }
}

/// `line 4` or `lines 4-7`.
pub(crate) struct Numbers(pub Span);

impl fmt::Display for Numbers {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0.len() {
            0 | 1 => write!(f, "line {}", self.0.start + 1),
            _ => write!(f, "lines {}-{}", self.0.start + 1, self.0.end),
        }
    }
}

/// An agent's own words, cut short and kept on one line.
pub(crate) fn echo(text: &str) -> String {
    text.chars()
        .take(48)
        .flat_map(|c| if c == '"' || c == '\'' { vec![c] } else { c.escape_debug().collect() })
        .collect()
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        use Cause::*;
        const BY_ID: &str = "Use an id from below";
        const RETRY: &str = "If the edit still applies, retry against the current text below.";
        match self {
            QuoteChanged => write!(f, "the place where you saw this text has changed since. {RETRY}"),
            LineChanged(id) => write!(f, "line {id} has changed since you saw it. {BY_ID}."),
            NumberChanged { named, renewed: true } => {
                write!(f, "{} changed since you read there. {RETRY}", Numbers(*named))
            }
            NumberChanged { named, renewed: false } => {
                write!(f, "what you read as {0} has changed. {BY_ID}, or read {0} with force.", Numbers(*named))
            }
            RangeChanged => write!(f, "lines inside the range have changed since you read them. {RETRY}"),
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
            FileChangedSinceAnonymousRead => {
                f.write_str("the file has changed since its last read, and this connection has no agent name. Read it again, or use force.")
            }
            MissInUnreadFile => {
                f.write_str("the text is not there, and you have not read the lines that are most like it.")
            }
            NotShown(span) | NumberNotShown(span) => write!(f, "you had not been shown {}. {RETRY}", Numbers(*span)),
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
            Ambiguous { matches, in_patch: false } => {
                write!(
                    f,
                    "the text stands at {matches} places. Quote more of it, use an id from below, or set replace_all."
                )
            }
            Ambiguous { matches, in_patch: true } => {
                write!(f, "the hunk fits at {matches} places. Give it more context, or an @@ line.")
            }
            Renumbered { named, now } => write!(
                f,
                "what you read as {0} is now {1}. {BY_ID} for the one you mean, or read {0} with force.",
                Numbers(*named),
                Numbers(*now)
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
            NothingToUndo => f.write_str("you have no write to undo."),
            NothingToRedo => f.write_str("you have no write that was undone or overwritten."),
            UndoExpired => f.write_str("that write is older than the versions that are kept."),
            UndoConflict => {
                f.write_str("the lines of that write have changed since. Edit the current text below instead.")
            }
        }
    }
}

/// A [`Cause`], with what the agent was shown to recover from it.
#[derive(Debug)]
pub struct Refusal {
    /// What stands in the way.
    pub cause: Cause,
    /// The batch item at fault.
    pub item: Option<usize>,
    /// Current text.
    pub excerpt: Excerpt,
    /// Lines that did not fit, and must be read before a retry can succeed.
    pub must_read: Option<Span>,
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.cause)?;
        self.must_read.iter().try_for_each(|span| write!(f, " Not all fits here: read {} first.", Numbers(*span)))
    }
}

/// What a refusal allows next.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Retry {
    /// Nothing new.
    AsBefore,
    /// The edit with this address may go ahead over the changes so far.
    Allowed(u64),
    /// The same, if all the lines fit.
    IfAllShown(u64),
}

/// A refusal that has not been shown yet.
#[derive(Debug)]
pub(crate) struct Fault {
    pub cause: Cause,
    pub item: Option<usize>,
    /// In order of importance.
    pub lines: Vec<Span>,
    pub focus: Vec<Point>,
    pub retry: Retry,
    /// An id that may never be issued.
    pub bar: Option<LineId>,
}

impl From<Cause> for Box<Fault> {
    fn from(cause: Cause) -> Self {
        cause.showing([])
    }
}

impl Cause {
    pub(crate) fn showing(self, lines: impl IntoIterator<Item = Span>) -> Box<Fault> {
        let lines = lines.into_iter().collect();
        Box::new(Fault { cause: self, item: None, lines, focus: Vec::new(), retry: Retry::AsBefore, bar: None })
    }
}

impl Fault {
    pub fn retry(mut self: Box<Self>, retry: Retry) -> Box<Self> {
        self.retry = retry;
        self
    }

    pub fn focus(mut self: Box<Self>, points: impl IntoIterator<Item = Point>) -> Box<Self> {
        self.focus.extend(points);
        self
    }

    pub fn in_item(mut self: Box<Self>, item: usize) -> Box<Self> {
        self.item = Some(item);
        self
    }
}

impl Visit<'_> {
    /// A refusal informs as a notice does: a call that was written beside the refused one has not seen it. So it
    /// authorises only the retry of that one edit.
    pub(crate) fn refuse(&mut self, fault: Fault, budget: &mut Budget) -> Box<Refusal> {
        fault.bar.into_iter().for_each(|id| self.ledger.ids.bar(id));
        let total = self.history.head().len();
        let places = fault.lines.iter().map(|span| span.widened(usize::from(span.is_empty()), total));
        let wanted: Vec<Span> = places.chain(fault.lines.iter().map(|span| span.widened(CONTEXT, total))).collect();
        let excerpt = budget.share(MAX_BYTES, |budget| self.show(&wanted, Standing::Told, &fault.focus, budget));

        let view = &mut self.ledger.view;
        let unshown = wanted[..fault.lines.len()]
            .iter()
            .flat_map(|&span| view.seen.gaps(span, |seen| seen.moment == self.reader.now));
        let unshown = unshown.reduce(Span::hull);
        match fault.retry {
            Retry::Allowed(address) => view.grant_pass(address),
            Retry::IfAllShown(address) if unshown.is_none() => view.grant_pass(address),
            _ => {}
        }
        if let (Cause::NumberChanged { named, renewed: true } | Cause::NumberNotShown(named), None) =
            (&fault.cause, unshown)
        {
            // Numbers that still mean an earlier line keep that meaning, unless that is the line that was reported.
            let (at, renew) = (view.at, matches!(fault.cause, Cause::NumberChanged { .. }));
            view.numbers.update(*named, |meant| meant.filter(|&rev| !renew && self.history.keeps(rev)).or(Some(at)));
        }
        let must_read = matches!(fault.retry, Retry::IfAllShown(_)).then_some(unshown).flatten();
        // Lines that a refusal showed still need the read, since it grants no pass.
        let must_read = must_read.and(wanted[..fault.lines.len()].iter().copied().reduce(Span::hull));
        Box::new(Refusal { cause: fault.cause, item: fault.item, excerpt, must_read })
    }
}
