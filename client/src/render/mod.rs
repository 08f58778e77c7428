//! The text that a model is given. It is terse, since every token is paid for on each later turn.
//!
//! Only this module starts a line with `[`: whatever comes from a file, a name or a note is kept to one line, and never
//! stands first on it unguarded.

mod lines;
mod notices;
mod outcomes;
pub(crate) mod parse;
#[cfg(test)]
mod tests;

use std::fmt::{self, Display, Formatter};

#[cfg(feature = "tools")]
pub(crate) use lines::OneLine;
use lines::Sheet;

use crate::{Claims, Hits, Reading, Receipt, Refusal, Reply};

impl<T> Reply<T> {
    fn render(&self, f: &mut Formatter<'_>, outcome: fn(&mut Sheet<'_, '_>, &T) -> fmt::Result) -> fmt::Result {
        let sheet = &mut Sheet::new(f);
        self.notices.iter().try_for_each(|notice| notices::notice(sheet, notice))?;
        match &self.outcome {
            Ok(done) => outcome(sheet, done),
            Err(refusal) => outcomes::refusal(sheet, refusal),
        }
    }
}

impl Display for Reply<Reading> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.render(f, outcomes::reading)
    }
}

impl Display for Reply<Hits> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.render(f, outcomes::hits)
    }
}

impl Display for Reply<Receipt> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.render(f, outcomes::receipt)
    }
}

impl Display for Reply<Claims> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.render(f, outcomes::claims)
    }
}

impl Display for Reply<()> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if self.notices.is_empty() && self.outcome.is_ok() {
            return f.write_str("No changes.");
        }
        self.render(f, |_, ()| Ok(()))
    }
}

impl Display for Refusal {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        outcomes::refusal(&mut Sheet::new(f), self)
    }
}
