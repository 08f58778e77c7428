//! `search`. ripgrep's crates count the hits in each file; the page that is shown is then found again in the versions
//! that the ledger records, so that the hits are handles.

mod globs;
mod scan;

use std::path::PathBuf;

use globs::Choice;
use grep_matcher::Matcher;
use grep_regex::{RegexMatcher, RegexMatcherBuilder};
use readledger_proto::reply::Hits;
use readledger_proto::request::Search;
use readledger_wording::problem;
use readledger_wording::search::{Note, Passed};
use readledger_wording::size;
use scan::{Found, Scan};

use super::Refusable;
use super::call::AgentCall;
use super::wire;
use crate::state::Unreadable;

/// The most hits on a page.
const PAGE: usize = 200;
/// How many bytes one search may parse, to name the definitions that its hits stand in.
const PARSE_ALLOWANCE: usize = 256 << 10;
const MAX_CONTEXT: u32 = 50;
const MAX_PATTERN_BYTES: usize = 16 << 10;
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
    let root = &call.guard.workspace.root;
    let choice =
        Choice::new(request.glob.as_deref().unwrap_or_default(), [root, &top.path]).map_err(problem::bad_glob)?;
    let (is_ascii, limit) = (request.pattern.is_ascii(), request.offset as usize + PAGE + 1);
    let scan = Scan { daemon: call.daemon, root, top: &top.path, choice, matcher: &matcher, is_ascii, limit };
    let mut found = scan.run();
    found.hits.retain(|(path, _)| call.guard.admit(path).is_some());
    call.expect_notices();
    let hint = why_none(&request, &found);
    let mut hits = page(call, &mut found, &request, &matcher);
    let notes = hint.into_iter().chain(not_searched(call, found.passed)).map(|note| note.to_string());
    hits.notes = notes.collect();
    Ok(hits)
}

/// What may have gone wrong with a search that has no hits to show.
fn why_none(request: &Search, found: &Found) -> Option<Note> {
    const REGEX_SIGNS: [&str; 9] = ["|", ".*", ".+", "\\", "^", "$", "[", "(?", ")?"];
    let total: usize = found.hits.iter().map(|(_, hits)| hits).sum();
    let has_any = |signs: &[&str]| signs.iter().any(|sign| request.pattern.contains(sign));
    if total > 0 {
        (total <= request.offset as usize).then_some(Note::AllSkipped(total))
    } else if found.files == 0 && request.glob.as_ref().is_some_and(|glob| !glob.is_empty()) {
        Some(Note::NoFileChosen)
    } else if request.regex {
        let is_plain_code = has_any(&["(", "["]) && !has_any(&["\\", "|", "?", "*", "+", "^", "$", "-"]);
        (is_plain_code || has_any(&["\\|"])).then_some(Note::TakenAsRegex)
    } else {
        has_any(&REGEX_SIGNS).then_some(Note::TakenAsLiteral)
    }
}

fn not_searched(call: &AgentCall, passed: Vec<(PathBuf, Passed)>) -> Option<Note> {
    // A deny glob that ends with a slash only matches a folder by what is in it.
    let allowed = passed.into_iter().filter(|(path, _)| call.guard.admit(&path.join("_")).is_some());
    let files: Vec<_> = allowed.filter_map(|(path, why)| Some((call.guard.admit(&path)?.shown, why))).collect();
    (!files.is_empty()).then_some(Note::NotSearched(files))
}

fn matcher(request: &Search) -> Refusable<RegexMatcher> {
    if request.pattern.is_empty() || request.pattern.len() > MAX_PATTERN_BYTES {
        return Err(problem::pattern_size(MAX_PATTERN_BYTES));
    }
    if request.pattern.contains(['\n', '\r']) {
        return Err(problem::pattern_has_break());
    }
    let mut builder = RegexMatcherBuilder::new();
    builder.fixed_strings(!request.regex).multi_line(true).crlf(true).line_terminator(Some(b'\n'));
    builder.size_limit(16 << 20).dfa_size_limit(16 << 20).build(&request.pattern).map_err(|error| {
        // The last line of a syntax error names the problem; the others draw it.
        let error = error.to_string();
        problem::bad_regex(&request.pattern, error.lines().last().unwrap_or_default().trim_start_matches("error: "))
    })
}

fn page(call: &mut AgentCall, scanned: &mut Found, request: &Search, matcher: &RegexMatcher) -> Hits {
    let (mut skip, context) = (request.offset as usize, request.context.min(MAX_CONTEXT) as usize);
    // `passed` also counts the hits of files that turn out not to be text, as the next page's `skip` will.
    let (mut excerpts, mut shown, mut passed, mut has_more) = (Vec::new(), 0, 0, false);
    let mut parse_allowance = PARSE_ALLOWANCE;
    call.room.take(size::search_notes());
    for (path, count) in std::mem::take(&mut scanned.hits) {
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
            let why = match &file.unreadable {
                Some(Unreadable::Binary) => Passed::HoldsNul,
                Some(Unreadable::TooLarge(_) | Unreadable::TooManyLines(_)) => Passed::TooLarge,
                Some(Unreadable::Io(error)) => Passed::Unreadable(error.clone()),
                _ => continue,
            };
            scanned.passed.push((path, why));
            continue;
        }
        let found = hits.len();
        hits.truncate(PAGE - shown);
        let (excerpt, fit) =
            call.visit(&mut file, |visit, room| visit.hits(&hits, context, &mut parse_allowance, room));
        call.close(&target, file);
        excerpts.extend((fit > 0).then(|| wire::excerpt(&target.shown, &excerpt)));
        (shown, passed, has_more) = (shown + fit, passed + fit, fit < found);
        if has_more {
            break;
        }
    }
    Hits::new(excerpts, shown as u32, has_more.then(|| request.offset.saturating_add(passed as u32)))
}
