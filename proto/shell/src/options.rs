//! A program's arguments, sorted as most option parsers do.

use crate::script::Word;

#[derive(Default)]
pub struct Arguments {
    /// Without their dashes, each with its value if it has one.
    options: Vec<(String, Option<Word>)>,
    pub operands: Vec<Word>,
    /// How many of the operands stand before a `--`, if there is one.
    pub before_dashes: Option<usize>,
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

    pub fn value(&self, names: &str) -> Option<&Word> {
        self.values(names).next()
    }

    pub fn values(&self, names: &str) -> impl Iterator<Item = &Word> {
        self.named(names).flatten()
    }

    fn named(&self, names: &str) -> impl Iterator<Item = Option<&Word>> {
        let options = self.options.iter().filter(move |(name, _)| names.split(' ').any(|wanted| wanted == name));
        options.map(|(_, value)| value.as_ref())
    }
}
