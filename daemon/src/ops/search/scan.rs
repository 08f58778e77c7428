//! The first pass of a search, which counts the hits in each file with ripgrep's crates.

use std::collections::HashSet;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use grep_matcher::Matcher;
use grep_regex::RegexMatcher;
use grep_searcher::{BinaryDetection, Searcher, SearcherBuilder, Sink, SinkMatch};
use ignore::WalkState;
use parking_lot::Mutex;
use readledger_engine::{Encoding, Text, Version};
use readledger_wording::search::Passed;

use super::globs::Choice;
use crate::disk;
use crate::host::Kind;
use crate::tracker::Daemon;

/// Most binary files have a NUL within this many bytes.
const BINARY_SAMPLE: u64 = 1024;
/// Images, archives and programs have one within this many. A file whose first comes later may be text with a stray.
const MAGIC_BYTES: u64 = 16;

/// What to look for, and where.
pub struct Scan<'a> {
    pub daemon: &'a Daemon,
    pub root: &'a Path,
    pub top: &'a Path,
    pub choice: Choice<'a>,
    pub matcher: &'a RegexMatcher,
    pub is_ascii: bool,
    /// The most hits to count in one file.
    pub limit: usize,
}

/// What a scan found. Both lists are in path order.
#[derive(Default)]
pub struct Found {
    /// The files with hits, and how many each has.
    pub hits: Vec<(PathBuf, usize)>,
    /// The files and folders that may hold hits, and cannot be searched.
    pub passed: Vec<(PathBuf, Passed)>,
    /// How many files were looked at.
    pub files: usize,
}

impl Scan<'_> {
    pub fn run(&self) -> Found {
        let (found, unvisited) = (Mutex::new(Found::default()), Mutex::new(self.tracked()));
        disk::walker(self.root, self.top).build_parallel().run(|| {
            let (found, unvisited) = (&found, &unvisited);
            let (mut searcher, matcher) = (self.searcher(BinaryDetection::quit(0)), self.matcher.clone());
            Box::new(move |entry| {
                match entry {
                    Ok(entry) if entry.file_type().is_some_and(|kind| kind.is_file()) => {
                        unvisited.lock().remove(entry.path());
                        self.search(entry.into_path(), &mut searcher, &matcher, found);
                    }
                    Ok(_) => {}
                    Err(error) => found.lock().passed.extend(unreadable_folder(&error)),
                }
                WalkState::Continue
            })
        });
        // Git ignores no file that it tracks, whatever `.gitignore` says.
        let (disk, mut searcher) = (&self.daemon.disk, self.searcher(BinaryDetection::quit(0)));
        for path in unvisited.into_inner() {
            if disk.kind(&path) == Some(Kind::File) && disk.resolve(self.root, &path).is_ok_and(|real| real == path) {
                self.search(path, &mut searcher, self.matcher, &found);
            }
        }
        let mut found = found.into_inner();
        found.hits.sort_unstable_by(|a, b| a.0.as_os_str().cmp(b.0.as_os_str()));
        found.passed.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        found
    }

    /// The files in git's index. Without git, the ignore files have the last word.
    fn tracked(&self) -> HashSet<PathBuf> {
        let Some(repository) = self.daemon.git.repository(self.top).filter(|_| self.top.is_dir()) else {
            return HashSet::new();
        };
        let tracked = repository.tracked(self.top).inspect_err(|error| tracing::debug!("no tracked files: {error}"));
        tracked.into_iter().flatten().collect()
    }

    fn searcher(&self, binary: BinaryDetection) -> Searcher {
        let longest_line = Some(self.daemon.config.max_file_bytes);
        SearcherBuilder::new().line_number(false).binary_detection(binary).heap_limit(longest_line).build()
    }

    fn search(&self, path: PathBuf, searcher: &mut Searcher, matcher: &RegexMatcher, found: &Mutex<Found>) {
        if !self.choice.takes(&path) || self.daemon.store.is_at(&path) {
            return;
        }
        let counted = self.count(&path, searcher, matcher);
        let mut found = found.lock();
        found.files += 1;
        match counted {
            Ok(0) => {}
            Ok(hits) => found.hits.push((path, hits)),
            Err(why) => found.passed.push((path, why)),
        }
    }

    fn count(&self, path: &Path, searcher: &mut Searcher, matcher: &RegexMatcher) -> Result<usize, Passed> {
        let mut counter = Counter { hits: 0, limit: self.limit, first_nul: None };
        match searcher.search_path(matcher, path, &mut counter) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(0),
            Err(error) => return Err(Passed::Unreadable(error.to_string())),
            Ok(()) => {}
        }
        match counter.first_nul {
            Some(offset) if offset >= MAGIC_BYTES && self.matches_despite_nul(path, matcher) => Err(Passed::HoldsNul),
            Some(_) => Ok(0),
            None if counter.hits == 0 && !self.is_ascii => Ok(self.count_in_legacy_text(path, matcher).unwrap_or(0)),
            None => Ok(counter.hits),
        }
    }

    fn matches_despite_nul(&self, path: &Path, matcher: &RegexMatcher) -> bool {
        let mut counter = Counter { hits: 0, limit: 1, first_nul: None };
        let is_small = path.metadata().is_ok_and(|file| file.len() <= self.daemon.config.max_file_bytes as u64);
        is_small
            && self.searcher(BinaryDetection::none()).search_path(matcher, path, &mut counter).is_ok()
            && counter.hits > 0
    }

    /// The searcher decodes only UTF-8 and UTF-16. In any other encoding it finds ASCII, and nothing else.
    fn count_in_legacy_text(&self, path: &Path, matcher: &RegexMatcher) -> Option<usize> {
        let mut start = Vec::new();
        std::fs::File::open(path).ok()?.take(BINARY_SAMPLE).read_to_end(&mut start).ok()?;
        if start.contains(&0) {
            return None;
        }
        let bytes = disk::load(path, self.daemon.config.max_file_bytes as u64).ok()?.bytes;
        let version = str::from_utf8(&bytes).is_err().then(|| Version::of(&bytes))?;
        let text = Text::decode(bytes, version, Encoding::Utf8).ok()?;
        Some(text.iter().filter(|line| matcher.is_match(line.as_bytes()).unwrap_or(false)).count())
    }
}

/// The folder that an error of the walk is about, unless it has just gone.
fn unreadable_folder(error: &ignore::Error) -> Option<(PathBuf, Passed)> {
    match error {
        ignore::Error::WithDepth { err, .. } => unreadable_folder(err),
        ignore::Error::WithPath { path, err } => {
            let cause = err.io_error().filter(|cause| cause.kind() != io::ErrorKind::NotFound)?;
            Some((path.clone(), Passed::Unreadable(cause.to_string())))
        }
        _ => None,
    }
}

/// Counts hits up to a limit.
struct Counter {
    hits: usize,
    limit: usize,
    first_nul: Option<u64>,
}

impl Sink for Counter {
    type Error = io::Error;

    fn matched(&mut self, _: &Searcher, _: &SinkMatch<'_>) -> io::Result<bool> {
        self.hits += 1;
        Ok(self.hits < self.limit)
    }

    fn binary_data(&mut self, _: &Searcher, offset: u64) -> io::Result<bool> {
        self.first_nul = Some(offset);
        Ok(false)
    }
}
