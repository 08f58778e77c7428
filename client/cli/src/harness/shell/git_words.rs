//! The words of a git command, as git reads them: options, operands and pathspecs.

use std::path::{Component, Path, PathBuf};

use globset::GlobBuilder;

use super::script::Word;

/// The options whose value may be the next word, which is then no path.
fn options_with_values(verb: &str) -> &'static [&'static str] {
    match verb {
        "stash" => &["m", "message"],
        "checkout" => &["b", "B", "orphan"],
        "switch" => &["c", "C"],
        "restore" => &["s", "source"],
        "rebase" => &["onto", "x", "exec", "s", "strategy", "X", "strategy-option"],
        "clean" => &["e", "exclude"],
        "commit" => &[
            "m",
            "message",
            "F",
            "file",
            "c",
            "reedit-message",
            "C",
            "reuse-message",
            "t",
            "template",
            "author",
            "date",
            "cleanup",
            "fixup",
            "squash",
            "trailer",
        ],
        _ => &[],
    }
}

/// A subcommand's arguments, sorted as git's option parser does.
#[derive(Default)]
pub struct Arguments {
    /// Without their dashes and values.
    options: Vec<String>,
    pub operands: Vec<Word>,
    pub after_dashes: Vec<Word>,
}

impl Arguments {
    pub fn parse(verb: &str, words: &[Word]) -> Self {
        let with_values = options_with_values(verb);
        let (mut arguments, mut words) = (Self::default(), words.iter());
        while let Some(word) = words.next() {
            let text = word.text().unwrap_or_default();
            if text == "--" {
                arguments.after_dashes.extend(words.by_ref().cloned());
            } else if let Some(long) = text.strip_prefix("--") {
                arguments.options.push(long.split_once('=').map_or(long, |(name, _)| name).to_owned());
                if with_values.contains(&long) {
                    words.next();
                }
            } else if let Some(letters) = text.strip_prefix('-').filter(|letters| !letters.is_empty()) {
                let valued = letters.find(|letter: char| with_values.contains(&letter.to_string().as_str()));
                arguments
                    .options
                    .extend(letters[..valued.map_or(letters.len(), |at| at + 1)].chars().map(String::from));
                if valued == Some(letters.len() - 1) {
                    words.next();
                }
            } else {
                arguments.operands.push(word.clone());
            }
        }
        arguments
    }

    pub fn has(&self, names: &[&str]) -> bool {
        self.options.iter().any(|option| names.contains(&option.as_str()))
    }

    /// The first operand, if there is one and its text is known.
    pub fn first(&self) -> Option<&str> {
        self.operands.first()?.text()
    }

    pub fn paths(&self) -> Vec<Word> {
        [&self.operands[..], &self.after_dashes[..]].concat()
    }
}

#[derive(Debug)]
pub struct Pathspec {
    /// From the root.
    pattern: PathBuf,
    /// The shell expands it, so a `*` stays within one folder. In git's own patterns it does not.
    is_shell_glob: bool,
    pub excludes: bool,
}

impl Pathspec {
    pub fn new(word: &Word, folder: &Path, root: &Path) -> Option<Self> {
        let text = word.text()?;
        let (magic, pattern) = match text.strip_prefix(':') {
            Some(long) if long.starts_with('(') => long.split_once(')')?,
            Some(short) => short.split_at(short.find(|c| !"/!^".contains(c)).unwrap_or(short.len())),
            None => ("", text),
        };
        let from_top = magic.contains('/') || magic.contains("top");
        let mut path = PathBuf::new();
        for part in if from_top { root } else { folder }.join(pattern).components() {
            if part == Component::ParentDir {
                path.pop();
            } else {
                path.push(part);
            }
        }
        Some(Self {
            pattern: path.strip_prefix(root).ok()?.to_owned(),
            is_shell_glob: matches!(word, Word::Glob(_)) && magic.is_empty(),
            excludes: magic.contains(['!', '^']) || magic.contains("exclude"),
        })
    }

    pub fn matches(&self, path: &Path) -> bool {
        let pattern = self.pattern.to_string_lossy();
        if path.starts_with(&self.pattern) {
            return true;
        }
        if !pattern.contains(['*', '?', '[']) {
            return false;
        }
        let Ok(glob) = GlobBuilder::new(&pattern).literal_separator(self.is_shell_glob).build() else { return false };
        let glob = glob.compile_matcher();
        path.ancestors().any(|ancestor| glob.is_match(ancestor))
    }
}
