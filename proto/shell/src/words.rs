//! From a word as it is written to what the program gets: quotes, plain variables, braces and globs.
//!
//! A word is first brought to one *spelling*, in which a backslash is the only quote.

use std::collections::BTreeMap;
use std::env;
use std::path::{Path, PathBuf};

use tree_sitter::Node;

use crate::paths::top_of;

/// No spelling is longer, and no word makes more words, however variables and braces multiply.
const MAX_BYTES: usize = 256 << 10;
const MAX_WORDS: usize = 256;

/// One word of a command, without its quotes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Word {
    /// The program gets exactly this.
    Literal(String),
    /// The shell replaces it with the paths that match. A backslash quotes the next character.
    Glob(String),
    /// Only running the script would tell.
    Unknown,
}

impl Word {
    /// Its text or pattern, if that is known.
    pub fn text(&self) -> Option<&str> {
        match self {
            Self::Literal(text) | Self::Glob(text) => Some(text),
            Self::Unknown => None,
        }
    }

    /// Its text, if the program gets exactly that.
    pub fn literal(&self) -> Option<&str> {
        if let Self::Literal(text) = self { Some(text) } else { None }
    }
}

/// What is known of a running shell.
#[derive(Clone)]
pub struct Shell {
    /// Nothing after a `cd` to an unknown place.
    pub folder: Option<PathBuf>,
    /// A glob stands for each of its matches in turn, as in a `for` loop.
    pub variables: BTreeMap<String, Word>,
}

impl Shell {
    pub fn at(folder: &Path) -> Self {
        Self { folder: Some(folder.to_owned()), variables: BTreeMap::new() }
    }

    /// The arguments that one word of `script` becomes.
    pub fn words(&self, node: Node, script: &str) -> Vec<Word> {
        let Some(spelling) = self.spell(node, script) else { return vec![Word::Unknown] };
        if spelling.is_empty() && script[node.byte_range()].contains(['"', '\'']) {
            return vec![Word::Literal(spelling)];
        }
        let (mut words, mut waiting) = (Vec::new(), split(&spelling, char::is_whitespace));
        waiting.reverse();
        while let Some(next) = waiting.pop() {
            match alternatives(&next) {
                _ if words.len() + waiting.len() > MAX_WORDS => return vec![Word::Unknown],
                Some(each) => waiting.extend(each.into_iter().rev()),
                None if next.is_empty() => {}
                None if active(&next).any(|(_, c)| "*?[".contains(c)) => words.push(Word::Glob(next)),
                None if next.contains("..") && active(&next).any(|(_, c)| c == '{') => words.push(Word::Unknown),
                None => words.push(Word::Literal(unquote(&next, |_| true))),
            }
        }
        words
    }

    /// What an assignment gives its variable, which is neither split nor matched.
    pub fn value(&self, node: Node, script: &str) -> Word {
        let uses_glob = self.variables.values().any(|value| matches!(value, Word::Glob(_)))
            && script[node.byte_range()].contains('$');
        match self.spell(node, script) {
            Some(spelling) if !uses_glob => Word::Literal(unquote(&spelling, |_| true)),
            _ => Word::Unknown,
        }
    }

    fn spell(&self, node: Node, script: &str) -> Option<String> {
        let source = &script[node.byte_range()];
        let spelling = match node.kind() {
            "word" if source == "~" || source.starts_with("~/") => quote(&env::var("HOME").ok()?) + &source[1..],
            "word" | "number" => source.to_owned(),
            "raw_string" => quote(source.get(1..source.len().checked_sub(1)?)?),
            "string" => self.spell_string(node, script)?,
            "concatenation" => {
                let parts = node.children(&mut node.walk()).collect::<Vec<_>>();
                parts.into_iter().map(|part| self.spell(part, script)).collect::<Option<String>>()?
            }
            _ => match self.expansion(source)? {
                Word::Literal(text) => text.replace('\\', "\\\\").replace('{', "\\{"),
                other => other.text()?.to_owned(),
            },
        };
        Some(spelling).filter(|spelling| spelling.len() <= MAX_BYTES)
    }

    fn spell_string(&self, node: Node, script: &str) -> Option<String> {
        let plain = |text: &str| quote(&unquote(text, |c| "$`\"\\\n".contains(c)));
        let (mut spelling, mut from) = (String::new(), node.start_byte() + 1);
        for part in node.named_children(&mut node.walk()).filter(|part| part.kind() != "string_content") {
            // The grammar counts the blanks before an expansion as part of it.
            let source = script[part.byte_range()].trim_start();
            spelling += &plain(script.get(from..part.end_byte() - source.len())?);
            match self.expansion(source).filter(|_| spelling.len() <= MAX_BYTES)? {
                Word::Literal(text) => spelling += &quote(&text),
                other => spelling += other.text()?,
            }
            from = part.end_byte();
        }
        Some(spelling + &plain(script.get(from..node.end_byte() - 1)?))
    }

    fn expansion(&self, source: &str) -> Option<Word> {
        let path = |path: &Path| Some(Word::Literal(path.to_str()?.to_owned()));
        match source {
            "$(git rev-parse --show-toplevel)" => path(top_of(self.folder.as_ref()?)?),
            "$(pwd)" | "$PWD" | "${PWD}" => path(self.folder.as_ref()?),
            _ => {
                let name = source.strip_prefix('$')?;
                let name = name.strip_prefix('{').and_then(|name| name.strip_suffix('}')).unwrap_or(name);
                self.variables.get(name).cloned()
            }
        }
    }
}

fn quote(text: &str) -> String {
    let mut quoted = String::with_capacity(text.len());
    for c in text.chars() {
        quoted.extend((c.is_whitespace() || "\\*?[]{},".contains(c)).then_some('\\'));
        quoted.push(c);
    }
    quoted
}

/// Takes out the backslashes before the characters that `is_quoted` picks.
fn unquote(text: &str, is_quoted: impl Fn(char) -> bool) -> String {
    let (mut plain, mut rest) = (String::with_capacity(text.len()), text.chars().peekable());
    while let Some(c) = rest.next() {
        plain.push(if c == '\\' { rest.next_if(|next| is_quoted(*next)).unwrap_or(c) } else { c });
    }
    plain
}

/// The characters of a spelling that are not quoted, with their places.
pub fn active(spelling: &str) -> impl Iterator<Item = (usize, char)> {
    let mut is_quoted = false;
    spelling.char_indices().filter(move |(_, c)| {
        let was_quoted = is_quoted;
        is_quoted = !was_quoted && *c == '\\';
        !was_quoted && !is_quoted
    })
}

fn split(spelling: &str, is_separator: impl Fn(char) -> bool) -> Vec<String> {
    let (mut parts, mut from) = (Vec::new(), 0);
    for (at, separator) in active(spelling).filter(|(_, c)| is_separator(*c)) {
        parts.push(spelling[from..at].to_owned());
        from = at + separator.len_utf8();
    }
    parts.push(spelling[from..].to_owned());
    parts
}

/// What the first innermost `{a,b}` makes of a spelling.
fn alternatives(spelling: &str) -> Option<Vec<String>> {
    let close = active(spelling).find(|(_, c)| *c == '}')?.0;
    let open = active(&spelling[..close]).filter(|(_, c)| *c == '{').last()?.0;
    let choices = split(&spelling[open + 1..close], |c| c == ',');
    let whole = |choice: &String| [&spelling[..open], choice, &spelling[close + 1..]].concat();
    (2..=MAX_WORDS).contains(&choices.len()).then(|| choices.iter().map(whole).collect())
}
