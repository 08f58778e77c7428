//! A new version from an old one and the lines that replace some of its own.

use super::{Builder, Form, Text};
use crate::Span;

/// `old` with each of its spans replaced by so many of the `added` lines. Each line takes the ending of its place.
/// The error is a character that the encoding cannot hold.
pub(crate) fn spliced(old: &Text, replaced: &[(Span, usize)], added: Vec<&str>, mut form: Form) -> Result<Text, char> {
    let lines = old.len() + added.len() - replaced.iter().map(|(span, _)| span.len()).sum::<usize>();
    let removed: usize = replaced.iter().map(|&(span, _)| old.bytes_of(span).len()).sum();
    let bytes = old.body().len() - removed + added.iter().map(|line| line.len() + 1).sum::<usize>();
    let (mut builder, mut at, mut added) = (Builder::with_capacity(bytes, lines), 0, added.into_iter());
    for &(span, count) in replaced {
        builder.copy(old, Span::new(at, span.start));
        for (n, line) in added.by_ref().take(count).enumerate() {
            let place = match span.len() {
                0 => span.start.saturating_sub(1),
                _ if n + 1 == count => span.end - 1,
                len => span.start + n.min(len - 1),
            };
            builder.push(line, old.ending(place));
        }
        at = span.end;
    }
    builder.copy(old, Span::new(at, old.len()));
    let lines = builder.finish();
    // An empty last line cannot be without its newline.
    form.final_newline |= lines.iter().next_back().is_none_or(str::is_empty);
    Text::compose(lines, form)
}
