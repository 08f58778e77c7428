//! Which files a sparse checkout leaves out.

use std::path::Path;

use ignore::gitignore::{Gitignore, GitignoreBuilder};

/// Its patterns. In cone mode too they are written as for `.gitignore`, and name the files that it has.
pub struct Sparse(Option<Gitignore>);

impl Sparse {
    /// `is_on` is the setting `core.sparseCheckout`.
    pub fn read(git_dir: &Path, is_on: bool) -> Self {
        let mut patterns = GitignoreBuilder::new("");
        let is_read = is_on && patterns.add(git_dir.join("info/sparse-checkout")).is_none();
        Self(is_read.then(|| patterns.build().ok()).flatten())
    }

    pub fn leaves_out(&self, file: &Path) -> bool {
        self.0.as_ref().is_some_and(|patterns| !patterns.matched_path_or_any_parents(file, false).is_ignore())
    }
}
