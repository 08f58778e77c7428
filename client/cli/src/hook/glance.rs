//! What a guard asks of git. An answer only narrows what is held, so one that comes late counts as the worst.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use readledger_git::{Git, GitFolders, fields, path};

use crate::harness::shell::git::Tracking;

/// For all of one hook's questions. It leaves time to answer the harness.
const PATIENCE: Duration = Duration::from_millis(500);
/// Beyond this many, listing the whole index is quicker than matching each entry against them.
const MAX_PATHSPECS: usize = 8;
/// The same where a listing of all files means a walk of the tree.
const MAX_PATHSPECS_OF_WALK: usize = 200;
/// A hook that names one of these stashes, or runs a script that may.
const STASHERS: [&str; 12] = [
    "stash",
    "pre-commit",
    "pre_commit",
    "prek",
    "lint-staged",
    "lefthook",
    "overcommit",
    "npm",
    "pnpm",
    "yarn",
    "make",
    "just",
];

/// A quick look at one checkout. Each answer is `None` if git gave none in time.
pub struct Glance<'a> {
    top: &'a Path,
    began: Instant,
}

impl<'a> Glance<'a> {
    pub fn new(top: &'a Path, began: Instant) -> Self {
        Self { top, began }
    }

    fn ask(&self, git: Git) -> Option<Vec<u8>> {
        git.within(PATIENCE.checked_sub(self.began.elapsed())?).run().ok()
    }

    /// What each of some files is to git, in their order. Without `others`, any that is not tracked counts as ignored.
    pub fn tracking(&self, paths: &[&Path], others: bool) -> Option<Vec<Tracking>> {
        let names = || paths.iter().map(|path| path.as_os_str().as_encoded_bytes());
        let mut found: HashMap<&[u8], _> = names().map(|name| (name, Tracking::Ignored)).collect();
        let (options, most) = match others {
            true => (&["--others", "--exclude-standard"][..], MAX_PATHSPECS_OF_WALK),
            false => (&[][..], MAX_PATHSPECS),
        };
        let listing = Git::new(self.top, "ls-files").args(["-z", "-t", "--cached"]).args(options).arg("--");
        let listing = self.ask(listing.args(if paths.len() <= most { paths } else { &[] }))?;
        for entry in fields(&listing) {
            if let [tag, b' ', name @ ..] = entry
                && let Some(tracking) = found.get_mut(name)
            {
                *tracking = if *tag == b'?' { Tracking::Untracked } else { Tracking::Tracked };
            }
        }
        Some(names().map(|name| found[name]).collect())
    }

    /// The files in which the index differs from HEAD.
    pub fn staged(&self) -> Option<HashSet<PathBuf>> {
        let listing = self.ask(Git::new(self.top, "diff").args(["--cached", "--name-only", "--no-renames", "-z"]))?;
        Some(fields(&listing).map(|name| path(name).to_owned()).collect())
    }

    /// The id and the subject of each commit in a range, and none if the words name no range.
    pub fn commits(&self, range: &str) -> Option<Vec<(String, String)>> {
        let options = ["--max-count=1000", "--format=oneline", "--end-of-options", range, "--"];
        let Some(listing) = self.ask(Git::new(self.top, "rev-list").args(options)) else {
            return (self.began.elapsed() < PATIENCE).then(Vec::new);
        };
        let commit = |line: &str| line.split_once(' ').map(|(id, subject)| (id.to_owned(), subject.to_owned()));
        Some(String::from_utf8_lossy(&listing).lines().filter_map(commit).collect())
    }

    /// Whether there is a `pre-commit` hook that may put unstaged changes aside while it runs.
    pub fn hook_may_stash(&self) -> Option<bool> {
        let said = self.ask(Git::new(self.top, "rev-parse").args(["--git-path", "hooks/pre-commit"]))?;
        let hook = self.top.join(path(said.trim_ascii_end()));
        // husky's own hook only runs the project's, which is one folder up.
        let hook = if hook.ends_with(".husky/_/pre-commit") { hook.with_file_name("../pre-commit") } else { hook };
        let script = String::from_utf8_lossy(&fs::read(hook).unwrap_or_default()).into_owned();
        let code = script.lines().filter(|line| !line.trim_start().starts_with('#') && !line.contains("echo "));
        let mut words = code.flat_map(|line| line.split(|c: char| !c.is_alphanumeric() && !matches!(c, '-' | '_')));
        Some(words.any(|word| STASHERS.contains(&word)))
    }

    /// Whether a name is that of the commit or the branch that is checked out.
    pub fn is_current(&self, name: &str) -> bool {
        let head = GitFolders::of(self.top).and_then(|folders| fs::read_to_string(folders.own.join("HEAD")).ok());
        name == "HEAD" || head.is_some_and(|head| head.trim_end().strip_prefix("ref: refs/heads/") == Some(name))
    }
}
