//! Changes to how a file is stored, which leave its lines as they are.

use super::weave::{Changes, Effect, Maker, Weave, When};
use crate::Text;
use crate::storage::Conversion;

impl Weave {
    fn conversions(&self, changes: &Changes) -> impl Iterator<Item = Conversion> {
        changes.iter().filter_map(|id| self.changes[id].conversion())
    }

    /// The conversions that a file has had.
    pub fn conversions_shown_in(&self, text: &Text) -> Changes {
        self.changes_where(|change| change.conversion().is_some_and(|conversion| conversion.shows_in(text)))
    }

    /// Notes the conversions of a write. Those of an outside process are formatting.
    pub fn note_conversions(&mut self, old: &Text, new: &Text, by: &Maker, when: When) {
        let by = if by.agent().is_some() { by } else { &Maker::Formatter };
        // A file may be emptied on the way to being written.
        let old = if old.is_empty() { &self.base } else { old };
        let made = Conversion::all_of(new).filter(|conversion| !old.is_empty() && !conversion.shows_in(old));
        for conversion in made.collect::<Vec<_>>() {
            self.convert(conversion, by.clone(), when);
        }
        let standing = self.conversions_shown_in(new);
        self.changes.retain(|id, change| change.conversion().is_none() || new.is_empty() || standing.contains(id));
    }

    /// It takes the place of any other of its kind.
    pub fn convert(&mut self, conversion: Conversion, by: Maker, when: When) {
        self.changes.retain(|_, change| !change.conversion().is_some_and(|other| other.is_same_kind(conversion)));
        if !conversion.shows_in(&self.base) {
            self.issue(by, Effect::Converts(conversion), when);
        }
    }

    /// A text with the conversions among some changes.
    pub fn converted(&self, text: Text, changes: &Changes) -> Result<Text, char> {
        self.conversions(changes).try_fold(text, |text, conversion| conversion.apply(text))
    }

    /// A text with this weave's conversions, and without those that only an earlier one had.
    pub fn converted_from(&self, earlier: &Self, text: Text) -> Result<Text, char> {
        let earlier: Vec<Conversion> = earlier.conversions(&earlier.all()).collect();
        let mut undoing =
            Conversion::all_of(&self.base).filter(|own| earlier.iter().any(|made| made.is_same_kind(*own)));
        self.converted(undoing.try_fold(text, |text, conversion| conversion.apply(text))?, &self.all())
    }

    /// How many lines git counts as changed by the conversions among `own`, of those that both files have.
    pub fn converted_lines(&self, own: &Changes, [with, without]: [&Changes; 2]) -> usize {
        let counts = self.conversions(own).map(|conversion| {
            let before = self.held(without);
            let affected = match conversion {
                Conversion::Ending(_) => &before[..],
                Conversion::Encoding(_) => &before[..before.len().min(1)],
                Conversion::FinalNewline(_) => &before[before.len().saturating_sub(1)..],
            };
            affected.iter().filter(|&&row| self.rows[row].is_held_by(with)).count()
        });
        counts.max().unwrap_or(0)
    }
}
