//! `search`. ripgrep's crates count the hits in each file; the page that is shown is then found again in the versions
//! that the ledger records, so that the hits are handles.

use std::io::Read;
use std::path::{Path, PathBuf};

use grep_matcher::Matcher;
use grep_regex::{RegexMatcher, RegexMatcherBuilder};
use grep_searcher::{BinaryDetection, Searcher, SearcherBuilder, Sink, SinkMatch};
use ignore::WalkState;
use parking_lot::Mutex;
use readledger_engine::{Encoding, Text, Version};
use readledger_proto::refusal::Code;
use readledger_proto::reply::Hits;
use readledger_proto::request::Search;
use readledger_wording::size;

use super::Refusable;
use super::call::AgentCall;
use super::paths::Target;
use super::wire::{self, refuse};
use crate::config::Globs;
use crate::disk;

/// The most hits on a page.
const PAGE: usize = 200;
const MAX_CONTEXT: u32 = 50;
const MAX_PATTERN_BYTES: usize = 16 << 10;
/// Most binary files have a NUL within this many bytes.
const BINARY_SAMPLE: u64 = 1024;
/// A hit is shown only if this much room is left, which is enough for any one line.
const LEAST_ROOM: usize = 600;

pub fn search(call: &mut AgentCall, request: Search) -> Refusable<Hits> {
    let matcher = matcher(&request)?;
    let top = call.guard.readable(&request.path.clone().unwrap_or_default())?;
    // "No matches" would be misleading for the one file that was named, if it cannot be searched.
    if !top.path.is_dir() {
        let file = call.open(&top);
        if let Err(refusal) = call.guard.require_text(&top, &file) {
            call.close(&top, file);
            return Err(refusal);
        }
    }
    let files = count(call, &top, &request, &matcher)?;
    call.expect_notices();
    Ok(page(call, files, &request, &matcher))
}

fn matcher(request: &Search) -> Refusable<RegexMatcher> {
    let invalid = |problem: &str| refuse(Code::INVALID_REQUEST, format!("pattern: {problem}."));
    if request.pattern.is_empty() || request.pattern.len() > MAX_PATTERN_BYTES {
        return Err(invalid(&format!("it must have 1 to {MAX_PATTERN_BYTES} bytes")));
    }
    if request.pattern.contains(['\n', '\r']) {
        return Err(invalid("it is matched against one line at a time, so it cannot hold a line break"));
    }
    let mut builder = RegexMatcherBuilder::new();
    builder.fixed_strings(!request.regex).multi_line(true).crlf(true).line_terminator(Some(b'\n'));
    builder.size_limit(16 << 20).dfa_size_limit(16 << 20).build(&request.pattern).map_err(|error| {
        // The last line of a syntax error names the problem; the others draw it.
        let (error, shown) = (error.to_string(), request.pattern.chars().take(80).collect::<String>());
        let problem = error.lines().last().unwrap_or_default().trim_start_matches("error: ");
        invalid(&format!("`{}` is not a valid regular expression: {problem}", shown.escape_debug()))
    })
}

/// Counts hits up to a limit, and none in a binary file.
struct Counter {
    hits: usize,
    limit: usize,
}

impl Sink for Counter {
    type Error = std::io::Error;

    fn matched(&mut self, _: &Searcher, _: &SinkMatch<'_>) -> std::io::Result<bool> {
        self.hits += 1;
        Ok(self.hits < self.limit)
    }

    fn binary_data(&mut self, _: &Searcher, _: u64) -> std::io::Result<bool> {
        self.hits = 0;
        Ok(false)
    }
}

/// The files with hits, in order, and how many each has as far as this page needs to know.
fn count(call: &AgentCall, top: &Target, request: &Search, matcher: &RegexMatcher) -> Refusable<Vec<(PathBuf, usize)>> {
    let pattern = request.glob.as_deref().filter(|glob| !glob.is_empty());
    let wanted = pattern.is_none_or(|glob| !glob.starts_with('!'));
    let glob = pattern.map(|glob| Globs::new([glob.trim_start_matches('!')])).transpose();
    let glob = glob.map_err(|problem| refuse(Code::INVALID_REQUEST, format!("glob: {problem}.")))?;
    // A glob may be written from the root, or from the folder that is searched.
    let bases = [&call.guard.workspace.root, &top.path];
    let is_chosen = |path: &Path| {
        let matches =
            |glob: &Globs| bases.iter().any(|base| path.strip_prefix(base).is_ok_and(|inside| glob.matches(inside)));
        glob.as_ref().is_none_or(|glob| matches(glob) == wanted)
    };
    let (found, limit, max_bytes) =
        (Mutex::new(Vec::new()), request.offset as usize + PAGE + 1, call.daemon.config.max_file_bytes);
    disk::walker(&call.guard.workspace.root, &top.path).build_parallel().run(|| {
        let mut builder = SearcherBuilder::new();
        let mut searcher =
            builder.line_number(false).binary_detection(BinaryDetection::quit(0)).heap_limit(Some(max_bytes)).build();
        let (found, is_chosen, matcher) = (&found, &is_chosen, matcher.clone());
        Box::new(move |entry| {
            let file = entry
                .ok()
                .filter(|entry| entry.file_type().is_some_and(|kind| kind.is_file()) && is_chosen(entry.path()));
            let mut counter = Counter { hits: 0, limit };
            if let Some(file) = file.filter(|file| searcher.search_path(&matcher, file.path(), &mut counter).is_ok()) {
                if counter.hits == 0 && !request.pattern.is_ascii() {
                    counter.hits = count_in_legacy_text(file.path(), &matcher, max_bytes).unwrap_or(0);
                }
                found.lock().extend((counter.hits > 0).then(|| (file.into_path(), counter.hits)));
            }
            WalkState::Continue
        })
    });
    let mut found = found.into_inner();
    found.sort_unstable_by(|a, b| a.0.as_os_str().cmp(b.0.as_os_str()));
    Ok(found)
}

/// The searcher decodes only UTF-8 and UTF-16. In any other encoding it finds ASCII, and nothing else.
fn count_in_legacy_text(path: &Path, matcher: &RegexMatcher, max_bytes: usize) -> Option<usize> {
    let mut start = Vec::new();
    std::fs::File::open(path).ok()?.take(BINARY_SAMPLE).read_to_end(&mut start).ok().filter(|_| !start.contains(&0))?;
    let bytes = disk::load(path, max_bytes as u64).ok()?.bytes;
    let version = str::from_utf8(&bytes).is_err().then(|| Version::of(&bytes))?;
    let text = Text::decode(bytes, version, Encoding::Utf8).ok()?;
    Some(text.iter().filter(|line| matcher.is_match(line.as_bytes()).unwrap_or(false)).count())
}

fn page(call: &mut AgentCall, files: Vec<(PathBuf, usize)>, request: &Search, matcher: &RegexMatcher) -> Hits {
    let (mut skip, context) = (request.offset as usize, request.context.min(MAX_CONTEXT) as usize);
    // `passed` also counts the hits of files that turn out not to be text, as the next page's `skip` will.
    let (mut excerpts, mut shown, mut passed, mut has_more) = (Vec::new(), 0, 0, false);
    for (path, count) in files {
        let Some(target) = call.guard.admit(&path) else { continue };
        if count <= skip {
            skip -= count;
            continue;
        }
        let skip = std::mem::take(&mut skip);
        has_more = shown == PAGE || !call.room.take(size::above_hits(&target.shown)) || call.room.bytes < LEAST_ROOM;
        if has_more {
            break;
        }
        let mut file = call.open(&target);
        let head = file.history.head().clone();
        let find = |(line, text): (usize, &str)| Some((line, matcher.find(text.as_bytes()).ok()??.start()));
        let mut hits: Vec<(usize, usize)> =
            head.iter().enumerate().filter_map(find).skip(skip).take(PAGE - shown + 1).collect();
        if hits.is_empty() || file.unreadable.is_some() {
            passed += count - skip;
            continue;
        }
        let found = hits.len();
        hits.truncate(PAGE - shown);
        let (excerpt, fit) = call.visit(&mut file, |visit, room| visit.hits(&hits, context, room));
        call.close(&target, file);
        excerpts.extend((fit > 0).then(|| wire::excerpt(&target.shown, &excerpt)));
        (shown, passed, has_more) = (shown + fit, passed + fit, fit < found);
        if has_more {
            break;
        }
    }
    Hits::new(excerpts, shown as u32, has_more.then(|| request.offset.saturating_add(passed as u32)))
}
