//! Whose work a command is about, and in which files.

use std::path::{Path, PathBuf};

use anyhow::Result;
use ignore::gitignore::GitignoreBuilder;
use readledger_client::notice::{Author, is_within};
use readledger_client::work::{Export, Scope};

/// Which changes to take. Its paths are absolute, or relative to the root.
pub struct Selection {
    pub root: PathBuf,
    pub agent: String,
    pub with: Vec<String>,
    /// The work only in these files and folders, if there are any.
    pub paths: Vec<PathBuf>,
    /// And the outside changes in these.
    pub include: Vec<PathBuf>,
    pub deny: Vec<String>,
}

impl Selection {
    pub fn scope(&self) -> Scope {
        Scope::new(&self.root).paths(&self.paths).deny(&self.deny)
    }

    /// The agents that were named.
    pub fn agents(&self) -> impl Iterator<Item = &String> {
        [&self.agent].into_iter().chain(&self.with)
    }

    /// Whether an author is one of them, or a sub-agent of one.
    pub fn has(&self, author: &Author) -> bool {
        matches!(author, Author::Agent(name) if self.has_agent(name))
    }

    pub fn has_agent(&self, name: &str) -> bool {
        self.agents().any(|agent| is_within(name, agent))
    }

    /// Tells whether `--deny` forbids an absolute path.
    pub fn denied(&self) -> Result<impl Fn(&Path) -> bool> {
        let mut globs = GitignoreBuilder::new("");
        for glob in &self.deny {
            globs.add_line(None, glob.strip_prefix("./").unwrap_or(glob))?;
        }
        let globs = globs.build()?;
        let matches = move |shown: &Path| globs.matched_path_or_any_parents(shown, false).is_ignore();
        Ok(move |place: &Path| place.strip_prefix(&self.root).is_ok_and(&matches))
    }

    /// What to ask of the daemon.
    pub fn export(&self) -> Export {
        Export::new(self.scope(), &self.agent).with(&self.with).include(&self.include)
    }
}
