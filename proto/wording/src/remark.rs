//! What a receipt says of how an edit was taken. Lines are counted from 0 here, and from 1 in the sentences.

use std::fmt;

/// Something that the agent should know about how its edit was taken. It displays as a sentence.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Remark {
    /// The quote was followed through a formatting change.
    Reformatted,
    /// The quote matched apart from its whitespace.
    Respaced,
    /// A marker stood for the quote's middle.
    Elided,
    /// Others have added matches to the one that the agent saw.
    TookTheOneSeen {
        /// How many there are now.
        matches: usize,
    },
    /// A long quote was changed at all of these lines.
    Spread(Vec<usize>),
    /// The agent may have meant to replace one more line.
    RepeatsNextLine,
    /// A redo left out a change, whose place others have changed.
    NotRestored {
        /// The place.
        line: usize,
        /// The first lines that the change added.
        text: Vec<String>,
        /// How many more it added.
        more: usize,
    },
}

impl fmt::Display for Remark {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Reformatted => f.write_str("Your text had been reformatted; the edit followed it."),
            Self::Respaced => {
                f.write_str("Matched with different whitespace; the new text has the file's indentation.")
            }
            Self::Elided => f.write_str("Matched with the elided middle filled in."),
            Self::TookTheOneSeen { matches } => {
                write!(f, "The text now stands at {matches} places; changed the one you saw.")
            }
            Self::Spread(lines) => {
                let numbers: Vec<String> = lines.iter().map(|line| (line + 1).to_string()).collect();
                write!(f, "Changed all {} matches, at lines {}.", lines.len(), numbers.join(", "))
            }
            Self::NotRestored { line, text, more } => {
                write!(f, "Not restored at line {}, which others have changed: ", line + 1)?;
                match (crate::escape::echo(&text.join("\n")), more) {
                    _ if text.is_empty() => f.write_str("your removal."),
                    (text, 0) => write!(f, "{text}."),
                    (text, more) => write!(f, "{text} and {more} more lines."),
                }
            }
            Self::RepeatsNextLine => f.write_str("Warning: the last new line repeats the line after the range."),
        }
    }
}
