//! Whether git tracks a file.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use readledger_git::{Git, fields, path};

/// Beyond this many, listing all files is quicker than matching each against them.
const MAX_PATHSPECS: usize = 200;

/// What a file is to git.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tracking {
    Tracked,
    Untracked,
    Ignored,
}

/// What each of some files is to the checkout at `top`. One in a submodule or another checkout is left out.
pub fn tracking(top: &Path, paths: &[&Path]) -> Result<HashMap<PathBuf, Tracking>> {
    let mut found = HashMap::new();
    if paths.is_empty() {
        return Ok(found);
    }
    let listing = Git::new(top, "ls-files").args(["-z", "-t", "--cached", "--others", "--exclude-standard", "--"]);
    let pathspecs = if paths.len() <= MAX_PATHSPECS { paths } else { &[] };
    for entry in fields(&listing.args(pathspecs).run()?) {
        if let [tag, b' ', name @ ..] = entry {
            found.insert(path(name).to_owned(), if *tag == b'?' { Tracking::Untracked } else { Tracking::Tracked });
        }
    }
    let is_nested = |file: &Path| {
        file.ancestors().any(|folder| !folder.as_os_str().is_empty() && top.join(folder).join(".git").exists())
    };
    for file in paths.iter().filter(|file| !is_nested(file)) {
        found.entry(file.to_path_buf()).or_insert(Tracking::Ignored);
    }
    Ok(found)
}
