//! A program's arguments, sorted as most option parsers do.

use crate::script::Word;

/// The words after a program's name.
#[derive(Default)]
pub struct Arguments {
    /// Without their dashes, each with its value if it has one.
    options: Vec<(String, Option<Word>)>,
    /// The words that are neither options nor their values.
    pub operands: Vec<Word>,
    /// How many of the operands stand before a `--`, if there is one.
    before_dashes: Option<usize>,
}

impl Arguments {
    /// `valued` lists the options that take a value, with spaces between. With a `?`, the value must be attached.
    pub fn parse(words: &[Word], valued: &str) -> Self {
        let takes = |name: &str| valued.split(' ').any(|known| known == name);
        let (mut arguments, mut words) = (Self::default(), words.iter());
        while let Some(word) = words.next() {
            let text = word.text().unwrap_or_default();
            if text == "--" {
                arguments.before_dashes = Some(arguments.operands.len());
                arguments.operands.extend(words.by_ref().cloned());
            } else if let Some(long) = text.strip_prefix("--") {
                arguments.options.push(match long.split_once('=') {
                    Some((name, value)) => (name.to_owned(), Some(Word::Literal(value.to_owned()))),
                    None => (long.to_owned(), takes(long).then(|| words.next().cloned()).flatten()),
                });
            } else if let Some(letters) = text.strip_prefix('-').filter(|letters| !letters.is_empty()) {
                for (at, letter) in letters.char_indices() {
                    let (name, rest) = letters[at..].split_at(letter.len_utf8());
                    let value = if takes(name) && rest.is_empty() {
                        words.next().cloned()
                    } else {
                        (takes(name) || takes(&format!("{name}?"))).then(|| Word::Literal(rest.to_owned()))
                    };
                    let is_last = value.is_some();
                    arguments.options.push((name.to_owned(), value));
                    if is_last {
                        break;
                    }
                }
            } else {
                arguments.operands.push(word.clone());
            }
        }
        arguments
    }

    /// Whether it has any of these options, which have spaces between.
    pub fn has(&self, names: &str) -> bool {
        self.named(names).next().is_some()
    }

    /// The value of the first of them.
    pub fn value(&self, names: &str) -> Option<&Word> {
        self.values(names).next()
    }

    /// The value of each.
    pub fn values(&self, names: &str) -> impl Iterator<Item = &Word> {
        self.named(names).flatten()
    }

    /// The operands before a `--`, or all if there is none.
    pub fn before_dashes(&self) -> &[Word] {
        &self.operands[..self.before_dashes.unwrap_or(self.operands.len())]
    }

    /// The operands after a `--`, if there is one.
    pub fn after_dashes(&self) -> Option<&[Word]> {
        Some(&self.operands[self.before_dashes?..])
    }

    /// Takes the first operand away, for a program that has subcommands.
    pub(crate) fn take_verb(&mut self) -> Option<Word> {
        self.before_dashes = self.before_dashes.map(|count| count.saturating_sub(1));
        (!self.operands.is_empty()).then(|| self.operands.remove(0))
    }

    fn named(&self, names: &str) -> impl Iterator<Item = Option<&Word>> {
        let options = self.options.iter().filter(move |(name, _)| names.split(' ').any(|wanted| wanted == name));
        options.map(|(_, value)| value.as_ref())
    }
}
