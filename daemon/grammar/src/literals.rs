//! Strings and numbers, by their values.

use std::borrow::Cow;
use std::ops::Range;

use readledger_syntax::key;

use crate::writer::Writer;

/// The inside of a string, with no backslash before a quote and with hexadecimal escapes in lower case.
pub fn unquoted(text: &str) -> Cow<'_, str> {
    if !text.contains('\\') {
        return Cow::Borrowed(text);
    }
    let (mut value, mut chars) = (String::with_capacity(text.len()), text.chars().peekable());
    while let Some(char) = chars.next() {
        let escaped = if char == '\\' { chars.next() } else { None };
        if !matches!(escaped, Some('"' | '\'')) {
            value.push(char);
        }
        value.extend(escaped);
        let digits = match escaped {
            Some('x') => 2,
            Some('u') => 4,
            _ => 0,
        };
        for _ in 0..digits {
            value.extend(chars.next_if(char::is_ascii_hexdigit).map(|digit| digit.to_ascii_lowercase()));
        }
    }
    Cow::Owned(value)
}

/// Writes a string between two quotes of one byte each, whichever they are. `value` normalises a line of it.
pub fn quoted(out: &mut Writer, range: Range<usize>, value: fn(&str) -> Cow<str>) {
    match out.text().as_bytes()[range.clone()] {
        [open @ (b'"' | b'\''), .., close] if open == close => {
            out.prefix(range.start..range.start + 1);
            out.lines(range.start + 1..range.end - 1, |line| key(("string", value(line))));
            out.suffix(range.end - 1..range.end);
        }
        _ => out.exact(range),
    }
}

/// The words of a string, each with the space or `\n` after it. Formatters split and join strings at these places.
pub fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split_inclusive(' ').flat_map(|word| word.split_inclusive("\\n"))
}

/// A number in lower case, with a digit before its point and no needless zero or plus sign after it.
pub fn number(text: &str) -> String {
    let text = text.to_ascii_lowercase();
    if text.starts_with("0x") {
        return text;
    }
    let text = text.replace("e+", "e");
    let Some((whole, rest)) = text.split_once('.') else { return text };
    let (fraction, suffix) = rest.split_at(rest.bytes().take_while(u8::is_ascii_digit).count());
    format!("{}.{}{suffix}", if whole.is_empty() { "0" } else { whole }, fraction.trim_end_matches('0'))
}

/// The same for a language in which `1.0` is `1`.
pub fn untyped_number(text: &str) -> String {
    let number = number(text);
    match number.split_once('.') {
        Some((whole, rest)) if !rest.starts_with(|char: char| char.is_ascii_digit()) => format!("{whole}{rest}"),
        _ => number,
    }
}
