//! How a file is stored, apart from its lines: its encoding, its line endings and its final newline.

use std::mem::discriminant;

use serde::{Deserialize, Serialize};

use crate::text::{Ending, Form};
use crate::{Encoding, Text};

/// One way in which a file is stored, or the change to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Conversion {
    Encoding(Encoding),
    /// That of every line.
    Ending(Ending),
    FinalNewline(bool),
}

impl Conversion {
    /// Those that a file has had. An empty one has had none.
    pub fn all_of(text: &Text) -> impl Iterator<Item = Self> {
        let Form { encoding, final_newline } = text.form();
        // A single line without an ending says nothing of endings.
        let ending = text.only_ending().filter(|_| final_newline || text.len() > 1);
        let all = [Some(Self::Encoding(encoding)), ending.map(Self::Ending), Some(Self::FinalNewline(final_newline))];
        all.into_iter().flatten().filter(|_| !text.is_empty())
    }

    pub fn shows_in(self, text: &Text) -> bool {
        Self::all_of(text).any(|other| other == self)
    }

    pub fn is_same_kind(self, other: Self) -> bool {
        discriminant(&self) == discriminant(&other)
    }

    /// The error is a character that the encoding cannot hold.
    pub fn apply(self, text: Text) -> Result<Text, char> {
        match self {
            _ if text.is_empty() || self.shows_in(&text) => Ok(text),
            Self::Encoding(encoding) => Text::compose((*text).clone(), Form { encoding, ..text.form() }),
            Self::Ending(ending) => Text::compose(text.with_ending(ending), text.form()),
            Self::FinalNewline(final_newline) => Text::compose((*text).clone(), Form { final_newline, ..text.form() }),
        }
    }
}
