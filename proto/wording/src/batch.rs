//! The one message for all the items of a batch that fail.

use std::fmt::Write;

use readledger_proto::refusal::Code;

/// Past this many bytes, an item that fails in a way of its own is only named.
const MAX_EXPLAINED_BYTES: usize = 900;
const MAX_NUMBERS: usize = 40;
/// The room to keep for a message. Only long paths or scattered items make one longer.
pub const MAX_BYTES: usize = MAX_EXPLAINED_BYTES + 300 + RETRY.len();
/// What ends the message if the other items are kept.
pub const RETRY: &str = " The other edits wait: send only replacements for those that failed, with retry=true.";

/// One part of a call that cannot be done.
#[derive(Clone, Debug)]
pub struct Failure {
    /// The batch item, from 0.
    pub item: Option<usize>,
    /// The kind of cause.
    pub code: Code,
    /// The file and the cause.
    pub message: String,
}

/// The first failure, and then the others. Items go by `noun` and their number from 1, if there is a noun.
pub fn message(noun: Option<&str>, failures: &[Failure]) -> String {
    let mut alike: Vec<(&Failure, Vec<usize>)> = Vec::new();
    let Some((first, others)) = failures.split_first() else { return String::new() };
    for failure in others {
        match alike.iter_mut().find(|(earlier, _)| earlier.message == failure.message) {
            Some((_, items)) => items.extend(failure.item),
            None => alike.push((failure, failure.item.into_iter().collect())),
        }
    }
    let mut text = format!("{}{}", subject(noun, first.item.as_slice()), first.message);
    let (mut unexplained, mut unexplained_files) = (Vec::new(), 0);
    for (failure, items) in alike {
        if failure.message == first.message && items.is_empty() {
            continue;
        } else if failure.message == first.message {
            let _ = write!(text, " The same goes for {}.", numbers(noun.unwrap_or("item"), &items));
        } else if text.len() + failure.message.len() <= MAX_EXPLAINED_BYTES {
            let _ = write!(text, " Also [{}] {}{}", failure.code, subject(noun, &items), failure.message);
        } else {
            unexplained_files += usize::from(items.is_empty());
            unexplained.extend(items);
        }
    }
    if !unexplained.is_empty() {
        unexplained.sort_unstable();
        let _ = write!(text, " Also failing: {}.", numbers(noun.unwrap_or("item"), &unexplained));
    }
    if unexplained_files > 0 {
        let _ = write!(text, " Other files that fail: {unexplained_files}.");
    }
    text
}

/// `edit 2, `, or nothing.
fn subject(noun: Option<&str>, items: &[usize]) -> String {
    match noun {
        Some(noun) if !items.is_empty() => format!("{}, ", numbers(noun, items)),
        _ => String::new(),
    }
}

/// `edit 2`, or `edits 2, 5-9`.
fn numbers(noun: &str, items: &[usize]) -> String {
    let runs: Vec<&[usize]> = items.chunk_by(|a, b| a + 1 == *b).collect();
    let spell = |run: &&[usize]| match run {
        [only] => (only + 1).to_string(),
        _ => format!("{}-{}", run[0] + 1, run[run.len() - 1] + 1),
    };
    let listed = runs.iter().take(MAX_NUMBERS).map(spell).collect::<Vec<_>>().join(", ");
    let plural = if items.len() == 1 { "" } else { "s" };
    match runs.iter().skip(MAX_NUMBERS).map(|run| run.len()).sum::<usize>() {
        0 => format!("{noun}{plural} {listed}"),
        more => format!("{noun}{plural} {listed} and {more} more"),
    }
}

#[cfg(test)]
mod tests {
    use insta::assert_snapshot;

    use super::*;

    fn failure(item: usize, message: &str) -> Failure {
        Failure { item: Some(item), code: Code::STALE_READ, message: message.into() }
    }

    #[test]
    fn like_failures_share_their_words() {
        let all =
            [(0, "f: x."), (2, "g: y."), (3, "g: y."), (4, "f: x."), (7, "g: y.")].map(|(n, why)| failure(n, why));
        assert_snapshot!(message(None, &all[..1]), @"f: x.");
        assert_snapshot!(
            message(Some("edit"), &all),
            @"edit 1, f: x. Also [stale_read] edits 3-4, 8, g: y. The same goes for edit 5."
        );
    }

    #[test]
    fn many_failures_are_all_named_in_few_words() {
        let all: Vec<Failure> = (0..500).map(|n| failure(n, &format!("f: line {n} has changed."))).collect();
        let text = message(Some("edit"), &all);
        assert!(text.len() < 1100 && text.ends_with("-500."), "{text}");
    }
}
