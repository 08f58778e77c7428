//! What git ignores, by way of ripgrep's rules.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};

use ignore::{IncrementalIgnore, WalkBuilder};
use parking_lot::Mutex;

/// A matcher remembers each folder that it is asked about, so it is thrown away after this many questions.
const MAX_QUESTIONS: u32 = 1024;

struct Matcher {
    rules: IncrementalIgnore,
    generation: u64,
    questions: u32,
}

/// The ignore rules of each root, read when first needed.
#[derive(Default)]
pub struct IgnoreRules {
    matchers: Mutex<HashMap<PathBuf, Matcher>>,
    /// Apart from the lock, which is held while ignore files are read and so is not for notify's thread.
    generation: AtomicU64,
}

impl IgnoreRules {
    pub fn ignores_file(&self, root: &Path, path: &Path) -> bool {
        self.ignores(root, path, false)
    }

    pub fn ignores(&self, root: &Path, path: &Path, is_folder: bool) -> bool {
        let Ok(relative) = path.strip_prefix(root) else { return false };
        if relative.as_os_str().is_empty() {
            return false;
        }
        if relative.iter().any(|name| name == ".git") {
            return true;
        }
        let generation = self.generation.load(Ordering::SeqCst);
        let mut matchers = self.matchers.lock();
        if matchers.get(root).is_none_or(|known| known.generation != generation || known.questions >= MAX_QUESTIONS) {
            let Some(rules) = read_rules(root) else { return false };
            matchers.insert(root.to_owned(), Matcher { rules, generation, questions: 0 });
        }
        matchers.get_mut(root).is_some_and(|matcher| {
            matcher.questions += 1;
            matcher.rules.matched(relative, is_folder).is_ignore()
        })
    }

    /// Has all rules read again when next needed.
    pub fn invalidate(&self) {
        self.generation.fetch_add(1, Ordering::SeqCst);
    }

    /// A folder can arrive with its rules already in it, and then no event names them.
    pub fn folder_replaced(&self, folder: &Path) {
        if folder.ends_with(".git") || folder.join(".gitignore").exists() {
            self.invalidate();
        }
    }

    pub fn forget(&self, root: &Path) {
        self.matchers.lock().remove(root);
    }
}

fn read_rules(root: &Path) -> Option<IncrementalIgnore> {
    // Within a repository the rules start at its top, as git's do. Outside one they start at the root.
    let in_repository = readledger_git::top_of(root).is_some();
    let mut builder = WalkBuilder::new(root);
    builder.hidden(false).ignore(false).require_git(in_repository).parents(in_repository).current_dir(root);
    builder.build_matchers().pop()
}
