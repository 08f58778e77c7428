//! Which files a word of a git command takes in.

use std::path::{Path, PathBuf};

use globset::GlobBuilder;
use readledger_shell::script::Word;
use readledger_shell::without_dots;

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
        let path = without_dots(&if from_top { root } else { folder }.join(pattern));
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
