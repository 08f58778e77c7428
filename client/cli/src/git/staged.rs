//! Makes an index follow a commit, and keeps what others had staged in it.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use readledger_client::FilePath;
use similar::{Algorithm, DiffTag, capture_diff_slices_deadline};

use super::blobs;
use super::repository::Repository;
use super::tree::{self, Difference, Entry, Mode};

/// The index is locked meanwhile. After this long a diff is coarser, not wrong.
const DIFF_PATIENCE: Duration = Duration::from_secs(1);

/// Changes the index file at `index`, which is based on `parent`.
pub fn follow(repo: &Repository, index: &Path, parent: Option<&str>, commit: &str) -> Result<()> {
    let git = |name| repo.git(name).env("GIT_INDEX_FILE", index);
    let parent = tree::or_empty(repo, parent)?;
    let staged = tree::parse_raw(&git("diff-index").args(["--cached", "-z", "--raw", &parent, "--"]).run()?)?;
    if let Some(conflict) = staged.iter().find(|file| file.is_unmerged) {
        let path = FilePath::from(&conflict.path);
        bail!(
            "{path} has a conflict in the index, so nothing was committed; resolve it, `git add` it and commit again"
        );
    }
    let staged: HashMap<_, _> = staged.into_iter().map(|file| (file.path, file.new)).collect();

    let committed = tree::parse_raw(&repo.git("diff-tree").args(["-r", "-z", "--raw", &parent, commit, "--"]).run()?)?;
    let mut updates = Vec::new();
    for file in &committed {
        let entry = match staged.get(&file.path) {
            Some(staged) if *staged != file.new => combine(repo, file, staged.as_ref())?,
            _ => file.new.clone(),
        };
        let line = match &entry {
            Some(Entry { mode, id }) => format!("{:o} {id}\t", *mode as u32),
            None => format!("0 {}\t", "0".repeat(commit.len())),
        };
        updates.extend([line.as_bytes(), file.path.as_os_str().as_bytes(), b"\0"].concat());
    }
    git("update-index").args(["-z", "--index-info"]).input(updates).run()?;
    Ok(())
}

/// The entry for a file in which the commit and the staged changes differ. What cannot be merged stays as staged.
fn combine(repo: &Repository, file: &Difference, staged: Option<&Entry>) -> Result<Option<Entry>> {
    let is_file = |entry: &&Entry| matches!(entry.mode, Mode::File | Mode::Executable);
    let Some((staged, new)) = staged.filter(is_file).zip(file.new.as_ref().filter(is_file)) else {
        return Ok(staged.cloned());
    };
    let old = file.old.as_ref().filter(is_file);
    let base = old.map(|old| blobs::read(repo, old)).transpose()?.unwrap_or_default();
    let texts = [base, blobs::read(repo, staged)?, blobs::read(repo, new)?];
    if texts.iter().any(|text| text.contains(&0)) {
        return Ok(Some(staged.clone()));
    }
    let working = fs::read(repo.top.join(&file.path)).unwrap_or_default();
    let merged = merge(&texts[0], &texts[1], &texts[2], &working);
    let id = repo.git("hash-object").args(["-w", "--no-filters", "--stdin"]).input(merged).line()?;
    let mode = if old.is_some_and(|old| old.mode != staged.mode) { staged.mode } else { new.mode };
    Ok(Some(Entry { mode, id }))
}

/// Lines that one side put in place of some lines of the base, or between two.
struct Replacement<'a> {
    of: Range<usize>,
    lines: &'a [&'a [u8]],
}

/// The staged text with the committed changes in it.
///
/// `git merge-file` takes changes on neighbouring lines for a conflict, and those are the usual case here. Both sides
/// are parts of one working file, which settles the rest: a staged line that the commit rewrote is no longer in it.
fn merge(base: &[u8], staged: &[u8], committed: &[u8], working: &[u8]) -> Vec<u8> {
    let [base, staged, committed, working] = [base, staged, committed, working].map(lines);
    if staged.iter().map(|line| line.trim_ascii_end()).eq(working.iter().map(|line| line.trim_ascii_end())) {
        return staged.concat();
    }
    let standing: HashSet<&[u8]> = working.iter().map(|line| line.trim_ascii_end()).collect();
    let (theirs, ours) = (replacements(&base, &staged), replacements(&base, &committed));
    let (mut theirs, mut ours) = (&theirs[..], &ours[..]);

    let (mut merged, mut done) = (Vec::<&[u8]>::new(), 0);
    while let Some(start) = theirs.first().into_iter().chain(ours.first()).map(|next| next.of.start).min() {
        // A stretch of the base in which no line is kept by both sides.
        let (mut end, mut their_count, mut our_count) = (start, 0, 0);
        loop {
            if let Some(next) = theirs.get(their_count).filter(|next| next.of.start <= end) {
                (end, their_count) = (end.max(next.of.end), their_count + 1);
            } else if let Some(next) = ours.get(our_count).filter(|next| next.of.start <= end) {
                (end, our_count) = (end.max(next.of.end), our_count + 1);
            } else {
                break;
            }
        }
        merged.extend(&base[done..start]);
        merged.extend(unite(&theirs[..their_count], &ours[..our_count], &standing));
        (done, theirs, ours) = (end, &theirs[their_count..], &ours[our_count..]);
    }
    merged.extend(&base[done..]);

    let mut text = Vec::new();
    for line in merged {
        if text.last().is_some_and(|last| *last != b'\n') {
            text.push(b'\n');
        }
        text.extend(line);
    }
    text
}

/// The new lines of both sides in one stretch, each once.
fn unite<'a>(theirs: &[Replacement<'a>], ours: &[Replacement<'a>], standing: &HashSet<&[u8]>) -> Vec<&'a [u8]> {
    let placed = |side: &[Replacement<'a>]| -> (Vec<Range<usize>>, Vec<&'a [u8]>) {
        side.iter().flat_map(|change| change.lines.iter().map(|line| (change.of.clone(), *line))).unzip()
    };
    let ((their_places, their_lines), (our_places, our_lines)) = (placed(theirs), placed(ours));
    let overlaps = |a: &Range<usize>, b: &Range<usize>| a == b || (a.start < b.end && b.start < a.end);
    let is_rewritten = |line: usize| {
        !standing.contains(their_lines[line].trim_ascii_end())
            && ours.iter().any(|change| overlaps(&change.of, &their_places[line]))
    };

    let mut united = Vec::new();
    for (tag, only_theirs, only_ours) in diff(&their_lines, &our_lines) {
        let mut here: Vec<_> = only_ours.map(|line| (&our_places[line], our_lines[line])).collect();
        if tag != DiffTag::Equal {
            here.extend(
                only_theirs.filter(|line| !is_rewritten(*line)).map(|line| (&their_places[line], their_lines[line])),
            );
            here.sort_by_key(|(place, _)| (place.start, place.end));
        }
        united.extend(here.into_iter().map(|(_, line)| line));
    }
    united
}

fn replacements<'a>(base: &[&[u8]], side: &'a [&'a [u8]]) -> Vec<Replacement<'a>> {
    let changed = diff(base, side).into_iter().filter(|(tag, ..)| *tag != DiffTag::Equal);
    changed.map(|(_, of, new)| Replacement { of, lines: &side[new] }).collect()
}

/// The stretches of both sides, in order.
fn diff(old: &[&[u8]], new: &[&[u8]]) -> Vec<(DiffTag, Range<usize>, Range<usize>)> {
    let (mut old_end, mut new_end, mut stretches) = (0, 0, Vec::new());
    for op in capture_diff_slices_deadline(Algorithm::Patience, old, new, Some(Instant::now() + DIFF_PATIENCE)) {
        // Only the lengths are used, since the place of an empty range is not always right.
        let (old, new) = (old_end..old_end + op.old_range().len(), new_end..new_end + op.new_range().len());
        (old_end, new_end) = (old.end, new.end);
        stretches.push((op.tag(), old, new));
    }
    stretches
}

fn lines(text: &[u8]) -> Vec<&[u8]> {
    text.split_inclusive(|&byte| byte == b'\n').collect()
}

#[test]
fn staged_lines_stay_beside_committed_ones() {
    // Each letter is a line. In order: the base, what is staged, the commit, the working file and the result.
    for case in [
        "abcd Abcd aBcd ABCd ABcd",
        "abcd aBcd Abcd ABCd ABcd",
        "abcd ABCd aBcd ABCD ABCd",
        "abcd ABCd aBcd ABCd ABCd",
        "abcd aXcD aBcd aBcD aBcD",
        "abcd Xbcd aBcd YBcd XBcd",
        "abcd acd abd ad ad",
        "ad aXd aYd aYXdZ aYXd",
        "aaa aaaX Yaaa YaaaXZ YaaaX",
        " X XY XY XY",
        "  XY XY XY",
    ] {
        let text = |letters: &str| letters.bytes().flat_map(|letter| [letter, b'\n']).collect::<Vec<_>>();
        let texts: Vec<_> = case.split(' ').map(text).collect();
        let merged = merge(&texts[0], &texts[1], &texts[2], &texts[3]);
        assert_eq!(String::from_utf8_lossy(&merged), String::from_utf8_lossy(&texts[4]), "{case}");
    }
}
