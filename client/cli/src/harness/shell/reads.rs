//! Finds the reads in a shell command. Codex has no other way to read a file, and the others use it too.
//!
//! The command only suggests where to look: lines count as shown if they stand both in the file and in the output.

use std::fs::File;
use std::io::Read;
use std::ops::Range;
use std::path::{Path, PathBuf};

use super::script::{Command, Word};
use crate::harness::shown::{ReadLines, join, split_number};

/// How much of a file is looked at, and of how many. Both bound the time that a hook takes.
const MOST_BYTES: u64 = 2 << 20;
const MOST_FILES: usize = 32;
/// An output that was cut short counts as far as it goes, if that is too far for chance.
const CONVINCING_LINES: usize = 10;
const EVERY_LINE: Range<usize> = 0..usize::MAX;

/// What `cat`, `nl`, `head` and `sed -n 'A,Bp'` showed, alone, in pipes or in lists.
pub fn shown(commands: &[Command], output: &str) -> Vec<ReadLines> {
    let plain: Vec<_> = output.lines().collect();
    let unnumbered: Vec<_> =
        plain.iter().map(|line| split_number(line, &["\t"]).map_or(*line, |(_, text)| text)).collect();
    let confirm = |(path, range): (PathBuf, Range<usize>)| {
        let text = beginning(&path)?;
        let wanted: Vec<_> = text.lines().take(range.end).skip(range.start).collect();
        let found = longest_prefix(&wanted, &plain).max(longest_prefix(&wanted, &unnumbered));
        let start = u32::try_from(range.start + 1).ok()?;
        let is_convincing = found > 0 && found >= wanted.len().min(CONVINCING_LINES);
        is_convincing.then(|| ReadLines { path, start, text: join(wanted[..found].iter().copied()) })
    };
    reads(commands).into_iter().take(MOST_FILES).filter_map(confirm).collect()
}

/// The files that the commands seem to print, each with its lines counted from 0.
fn reads(commands: &[Command]) -> Vec<(PathBuf, Range<usize>)> {
    let mut reads = Vec::new();
    for pipeline in commands.chunk_by(|_, next| next.is_piped) {
        let stages: Vec<Vec<&str>> = pipeline.iter().map(words).collect();
        let Some((mut range, files)) = selection(&stages[0]) else { continue };
        for (within, _) in stages[1..].iter().filter_map(|stage| selection(stage)) {
            range = range.start.saturating_add(within.start)..range.end.min(range.start.saturating_add(within.end));
        }
        let files = files.iter().filter(|word| !word.starts_with('-'));
        reads.extend(files.map(|file| (pipeline[0].folder.join(file), range.clone())));
    }
    reads
}

fn words(command: &Command) -> Vec<&str> {
    [command.program.as_str()].into_iter().chain(command.arguments.iter().filter_map(Word::text)).collect()
}

/// Which lines of its input one program passes on, and its remaining words.
fn selection<'a>(words: &'a [&'a str]) -> Option<(Range<usize>, &'a [&'a str])> {
    Some(match words {
        ["cat" | "nl", rest @ ..] => (EVERY_LINE, rest),
        ["head", "-n", count, rest @ ..] => (0..count.parse().ok()?, rest),
        ["head", count, rest @ ..] if count.starts_with('-') => {
            (0..count.trim_start_matches(['-', 'n']).parse().ok()?, rest)
        }
        ["head", rest @ ..] => (0..10, rest),
        ["sed", "-n", script, rest @ ..] => {
            let lines = script.strip_suffix('p')?;
            let (first, last) = lines.split_once(',').unwrap_or((lines, lines));
            let end = if last == "$" { EVERY_LINE.end } else { last.parse().ok()? };
            (first.parse::<usize>().ok()?.checked_sub(1)?..end, rest)
        }
        _ => return None,
    })
}

fn beginning(path: &Path) -> Option<String> {
    // Opening a pipe or a device could block.
    if !path.is_file() {
        return None;
    }
    let mut bytes = Vec::new();
    File::open(path).ok()?.take(MOST_BYTES).read_to_end(&mut bytes).ok()?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}

/// How many of the first wanted lines stand together in the output.
fn longest_prefix(wanted: &[&str], output: &[&str]) -> usize {
    let starts = (0..output.len()).filter(|at| wanted.first() == Some(&output[*at])).take(MOST_FILES);
    starts.map(|at| output[at..].iter().zip(wanted).take_while(|(a, b)| a == b).count()).max().unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::harness::shell::script;

    /// Runs against a folder that holds `f` and `sub/g`.
    fn check(command: &str, output: &str, expected: &[(&str, u32, &str)]) {
        let folder = tempfile::tempdir().unwrap();
        std::fs::create_dir(folder.path().join("sub")).unwrap();
        std::fs::write(folder.path().join("f"), "a\nb\nc\nd\n").unwrap();
        std::fs::write(folder.path().join("sub/g"), "x\n").unwrap();
        let expected: Vec<_> = expected
            .iter()
            .map(|(path, start, text)| ReadLines {
                path: folder.path().join(path),
                start: *start,
                text: text.to_string(),
            })
            .collect();
        assert_eq!(shown(&script::commands(command, folder.path()), output), expected, "{command}");
    }

    #[test]
    fn common_ways_to_read_are_seen() {
        check("cat f sub/g", "a\nb\nc\nd\nx\n", &[("f", 1, "a\nb\nc\nd\n"), ("sub/g", 1, "x\n")]);
        check("sed -n '2,3p' f && cd sub; head -n 5 g", "b\nc\nx", &[("f", 2, "b\nc\n"), ("sub/g", 1, "x\n")]);
        check("nl -ba f | sed -n '3,$p'", "     3\tc\n     4\td\n", &[("f", 3, "c\nd\n")]);
        check("(cd sub && cat g); echo 'a;b' && head -1 f", "x\na;b\na\n", &[("sub/g", 1, "x\n"), ("f", 1, "a\n")]);
        check("head -2 f 2>/dev/null || true", "a\nb\n", &[("f", 1, "a\nb\n")]);
    }

    #[test]
    fn what_the_output_lacks_was_not_shown() {
        check("cat f > sub/copy", "", &[]);
        check("cat f | grep a", "a\n", &[]);
        check("cat f", "a\nb\nold\nd\n", &[]);
        check("cat 'f", "a\nb\nc\nd\n", &[]);
        check("sed -n 0,99999999999999999999p f; sed -n 9,2p f; cat sub", "a\n", &[]);
    }
}
