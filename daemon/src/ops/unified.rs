//! Unified diffs of bytes, so that git takes them whatever the encoding and the line endings.

use std::ops::Range;
use std::time::Duration;

use similar::{Algorithm, DiffTag, TextDiff};

/// The lines on each side of a change.
const CONTEXT: usize = 3;
/// After this long a diff is coarser, not wrong.
const PATIENCE: Duration = Duration::from_millis(500);

/// The lines that one change removes, and those that it adds.
type Replacement = (Range<usize>, Range<usize>);

/// The hunks that lead from `old` to `new`, from the first `@@`.
pub fn hunks(old: &[u8], new: &[u8]) -> Vec<u8> {
    let [old, new] = [old, new].map(lines);
    let mut patch = Vec::new();
    for group in changes(&old, &new).chunk_by(|(before, _), (after, _)| after.start - before.end <= 2 * CONTEXT) {
        let (first, last) = (&group[0], &group[group.len() - 1]);
        let (above, below) = (first.0.start.min(CONTEXT), (old.len() - last.0.end).min(CONTEXT));
        let (from, to) = (first.0.start - above..last.0.end + below, first.1.start - above..last.1.end + below);
        patch.extend(format!("@@ -{} +{} @@\n", range(&from), range(&to)).bytes());
        let mut done = from.start;
        for (removed, added) in group {
            write(&mut patch, b' ', &old[done..removed.start]);
            write(&mut patch, b'-', &old[removed.clone()]);
            write(&mut patch, b'+', &new[added.clone()]);
            done = removed.end;
        }
        write(&mut patch, b' ', &old[done..from.end]);
    }
    patch
}

/// How many lines those hunks add, and how many they remove.
pub fn counts(old: &[u8], new: &[u8]) -> (u32, u32) {
    let count = |(added, removed), (from, to): &Replacement| (added + to.len() as u32, removed + from.len() as u32);
    changes(&lines(old), &lines(new)).iter().fold((0, 0), count)
}

fn lines(text: &[u8]) -> Vec<&[u8]> {
    text.split_inclusive(|&byte| byte == b'\n').collect()
}

/// By git's own algorithm, so that the counts are those that git gives.
fn changes(old: &[&[u8]], new: &[&[u8]]) -> Vec<Replacement> {
    // The diff takes text, and a character for each byte keeps different lines different.
    let as_text = |line: &&[u8]| line.iter().copied().map(char::from).collect::<String>();
    let texts = [old, new].map(|lines| lines.iter().map(as_text).collect::<Vec<_>>());
    let [old, new] = texts.each_ref().map(|lines| lines.iter().map(String::as_str).collect::<Vec<_>>());
    let diff = TextDiff::configure().algorithm(Algorithm::Myers).timeout(PATIENCE).diff_slices(&old, &new);
    let (mut old_end, mut new_end, mut changes) = (0, 0, Vec::new());
    for op in diff.ops() {
        // Only the lengths are used, since the place of an empty range is not always right.
        let change = (old_end..old_end + op.old_range().len(), new_end..new_end + op.new_range().len());
        (old_end, new_end) = (change.0.end, change.1.end);
        if op.tag() != DiffTag::Equal {
            changes.push(change);
        }
    }
    changes
}

/// An empty range goes by the line before it.
fn range(lines: &Range<usize>) -> String {
    format!("{},{}", lines.start + usize::from(!lines.is_empty()), lines.len())
}

fn write(patch: &mut Vec<u8>, sign: u8, lines: &[&[u8]]) {
    for line in lines {
        patch.push(sign);
        patch.extend(*line);
        if !line.ends_with(b"\n") {
            patch.extend(b"\n\\ No newline at end of file\n");
        }
    }
}
