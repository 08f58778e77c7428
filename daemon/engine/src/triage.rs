//! Why a string is not in a file, and what is there instead. Likeness only chooses what to show, never what to edit.

use foldhash::HashMap;
use memchr::memmem;
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use crate::align::Point;
use crate::ledger::{Ledger, Reader};
use crate::refusal::{Cause, Fault, Retry, Showing};
use crate::text::is_word;
use crate::{History, Lines, Span, State};

const MAX_WORDS: usize = 24;
/// A word that stands at more places than this says little about where the string was meant.
const MAX_PLACES: usize = 400;
const MAX_CANDIDATES: usize = 3;
const MAX_CHANGES: usize = 8;

/// Characters that look like ASCII, what they look like, and their names.
const LOOKALIKES: &[(char, &str, &str)] = &[
    ('\t', "", "a tab"),
    ('\r', "", "a carriage return"),
    ('\u{c}', "", "a form feed"),
    ('\u{a0}', "", "a no-break space"),
    ('\u{ad}', "", "a soft hyphen"),
    ('\u{2009}', "", "a thin space"),
    ('\u{200b}', "", "a zero-width space"),
    ('\u{200c}', "", "a zero-width non-joiner"),
    ('\u{200d}', "", "a zero-width joiner"),
    ('\u{202f}', "", "a narrow no-break space"),
    ('\u{3000}', "", "an ideographic space"),
    ('\u{feff}', "", "a byte order mark"),
    ('\u{2018}', "'", "a curly quote"),
    ('\u{2019}', "'", "a curly apostrophe"),
    ('\u{201c}', "\"", "a curly quote"),
    ('\u{201d}', "\"", "a curly quote"),
    ('\u{2010}', "-", "a hyphen"),
    ('\u{2011}', "-", "a no-break hyphen"),
    ('\u{2013}', "-", "an en dash"),
    ('\u{2014}', "-", "an em dash"),
    ('\u{2212}', "-", "a minus sign"),
    ('\u{2026}', "...", "an ellipsis"),
];

/// The refusal for a string that stands nowhere. `address` names it for a retry.
pub(crate) fn triage(history: &History, ledger: &Ledger, reader: &Reader, quote: &str, address: u64) -> Box<Fault> {
    let (head, view) = (history.head(), &ledger.view);
    let (invisible, nearest) = match lookalike(head, quote) {
        Some((difference, span)) => (Some(difference), vec![(span, Point { line: span.start, column: 0 })]),
        None => (None, nearest(head, quote)),
    };
    let (spans, focus): (Vec<Span>, Vec<Point>) = nearest.into_iter().unzip();
    let is_news = ledger.has_news(history) && !view.is_only_reformatted();
    let changes = view.unreported_changes(address);
    let changes = changes.filter(|change| !view.was_told(change) || spans.iter().any(|span| span.touches(change.hole)));
    let changes: Vec<Span> = changes.map(|change| change.hole).take(MAX_CHANGES).collect();
    let never_seen = |span: &Span| view.knows_nothing_of(*span);

    let fault = if ledger.state(history, reader) == State::Unread || (!is_news && spans.first().is_some_and(never_seen))
    {
        let top = spans.is_empty().then(|| Span::sized(0, 10).clamp_to(head.span()));
        Cause::MissInUnreadFile { invisible }.showing(spans.into_iter().chain(top))
    } else if is_news || !changes.is_empty() {
        Cause::MissInChangedFile.showing(spans.into_iter().take(1).chain(changes)).retry(Retry::Allowed(address))
    } else {
        Cause::Miss { invisible, whole_file_seen: view.holds_some_version(head.span(), reader) }.showing(spans)
    };
    fault.focus(focus)
}

/// Without spaces, and with ASCII for whatever looks like it. Lines stay lines.
fn folded(text: &str) -> Vec<u8> {
    let mut out = Vec::with_capacity(text.len());
    if text.is_ascii() {
        // Spaces come too irregularly for a branch on each byte to be predicted.
        out.resize(text.len(), 0);
        let kept = text.bytes().fold(0, |kept, byte| {
            out[kept] = byte;
            kept + usize::from(!matches!(byte, b' ' | b'\t' | b'\r' | b'\x0c'))
        });
        out.truncate(kept);
        return out;
    }
    for c in text.nfc().filter(|&c| c != ' ') {
        match (!c.is_ascii_graphic()).then(|| LOOKALIKES.iter().find(|(odd, ..)| *odd == c)).flatten() {
            Some((_, ascii, _)) => out.extend(ascii.bytes()),
            None => out.extend(c.encode_utf8(&mut [0; 4]).bytes()),
        }
    }
    out
}

/// A place that differs from the quote only in ways that cannot be seen, and one of those ways.
fn lookalike(head: &Lines, quote: &str) -> Option<(String, Span)> {
    if quote.is_ascii() && head.body().is_ascii() && !head.has_words_of(quote) {
        return None;
    }
    let (haystack, needle) = (folded(head.body()), folded(quote.trim_matches('\n')));
    let at = memmem::find(&haystack, &needle).filter(|_| !needle.is_empty())?;
    let newlines = |bytes: &[u8]| memchr::memchr_iter(b'\n', bytes).count();
    let span = Span::sized(newlines(&haystack[..at]), newlines(&needle) + 1).clamp_to(head.span());
    let real = head.slice(span);
    let marks = |text: &str| text.chars().filter(|&c| is_combining_mark(c)).count();
    if !real.contains(quote.trim()) && real.nfc().collect::<String>().contains(&quote.trim().nfc().collect::<String>())
    {
        let holder = if marks(real) > marks(quote) { "The file" } else { "Your text" };
        return Some((format!("{holder} has letters in decomposed form (NFD) there"), span));
    }
    // A tab may only be unquoted indentation, so it is named last.
    let odd = LOOKALIKES.iter().rev().find(|(c, ..)| real.matches(*c).count() != quote.matches(*c).count());
    let difference = odd.map_or("The spacing differs".to_owned(), |&(c, _, name)| {
        let holder = if real.matches(c).count() > quote.matches(c).count() { "The file" } else { "Your text" };
        format!("{holder} has {name} (U+{:04X}) there", u32::from(c))
    });
    Some((difference, span))
}

/// The places that hold most of the quote's rarer words, best first.
fn nearest(head: &Lines, quote: &str) -> Vec<(Span, Point)> {
    let height = quote.trim_end_matches('\n').lines().count().max(1);
    let words = quote.lines().enumerate().flat_map(|(row, line)| {
        let words = line.split(|c: char| c.is_ascii() && !is_word(c as u8));
        words.chain([line.trim()]).filter(|word| !word.is_empty()).map(move |word| (word, row))
    });
    let mut words: Vec<(&str, usize)> = words.take(40 * MAX_WORDS).collect();
    words.sort_by_key(|&(word, _)| (std::cmp::Reverse(word.len()), word));
    words.dedup_by_key(|(word, _)| *word);
    // Whole lines are the longest and the likeliest to be wrong, so they leave half the room to single words.
    let (single, whole): (Vec<_>, Vec<_>) = words.into_iter().partition(|(word, _)| word.bytes().all(is_word));

    // Each place votes for where the quote would start.
    let mut votes: HashMap<usize, (usize, Point)> = HashMap::default();
    for (word, row) in single.into_iter().take(MAX_WORDS / 2).chain(whole.into_iter().take(MAX_WORDS / 2)) {
        let places: Vec<usize> = memmem::find_iter(head.body().as_bytes(), word).take(MAX_PLACES).collect();
        let mut points: Vec<Point> = places.iter().map(|&at| Point::at(head, at)).collect();
        points.dedup_by_key(|point| point.line);
        for &point in &points {
            votes.entry(point.line.saturating_sub(row)).or_insert((0, point)).0 +=
                1000 * word.len().min(20) / places.len();
        }
    }
    let mut ranked: Vec<(usize, (usize, Point))> = votes.into_iter().collect();
    ranked.sort_unstable_by_key(|&(start, (score, _))| (std::cmp::Reverse(score), start));
    let best = ranked.first().map_or(0, |(_, (score, _))| *score);
    let good = ranked.into_iter().take(MAX_CANDIDATES).take_while(|(_, (score, _))| 2 * score >= best);
    good.map(|(start, (_, point))| (Span::sized(start, height).clamp_to(head.span()), point)).collect()
}
