//! The escaping that keeps foreign text from posing as ours, or from steering a terminal.

use std::borrow::Cow;
use std::fmt::{self, Display, Formatter, Write};

/// The most characters of an agent's own words that a message repeats.
const MAX_ECHO: usize = 48;

/// Whether some reader takes a character for a line break. Every reply has these escaped.
pub fn breaks_line(c: char) -> bool {
    matches!(c, '\n'..='\r' | '\u{1c}'..='\u{1e}' | '\u{85}' | '\u{2028}' | '\u{2029}')
}

/// Whether a character can break a line, command a terminal or reorder the text around it. The command line escapes
/// all of these.
pub fn is_unruly(c: char) -> bool {
    c != '\t' && readledger_proto::is_unprintable(c)
}

/// Whether a text surely has no [unruly](is_unruly) character, which is quick to tell of most.
pub(crate) fn is_surely_tame(text: &str) -> bool {
    // A fold with no early exit is vectorised. Beyond ASCII, they all start with 0xc2 or 0xe2.
    !text.bytes().fold(false, |seen, byte| seen | matches!(byte, 0..=8 | b'\n'..=0x1f | 0x7f | 0xc2 | 0xe2))
}

/// Text with every character escaped that [breaks a line](breaks_line). Others stay, so that it can be quoted back.
pub struct OneLine<'a>(pub &'a str);

impl Display for OneLine<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if is_surely_tame(self.0) {
            return f.write_str(self.0);
        }
        self.0.chars().try_for_each(|c| if breaks_line(c) { c.escape_default().fmt(f) } else { f.write_char(c) })
    }
}

/// A word as it is typed in a shell.
pub fn shell_word(word: &str) -> Cow<'_, str> {
    shlex::try_quote(word).unwrap_or(Cow::Borrowed(word))
}

/// An option with its value, as they are typed in a shell.
pub(crate) fn shell_flag(name: &str, value: &str) -> String {
    let between = if value.starts_with('-') { '=' } else { ' ' };
    format!("{name}{between}{}", shell_word(value))
}

/// An agent's own words, cut short and kept on one line.
pub fn echo(text: &str) -> String {
    let spell = |c: char| if c == '"' || c == '\'' { c.to_string() } else { c.escape_debug().to_string() };
    text.chars().take(MAX_ECHO).map(spell).collect()
}
