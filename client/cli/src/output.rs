//! Standard output. Nothing from a file or another process reaches a terminal with its control characters intact,
//! or those that reorder text.

use std::borrow::Cow;
use std::env;
use std::fmt::{Display, Write as _};
use std::io::{self, IsTerminal, Write};
use std::sync::LazyLock;

use clap::builder::styling::{Ansi256Color, AnsiColor, Style};
use jiff::tz::TimeZone;
use jiff::{Timestamp, ZonedDateTime};
use readledger_client::notice::Author;
use readledger_client::{Effect, FilePath};
use readledger_wording::escape::{is_unruly, shell_word};
use serde::Serialize;

pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const GREEN: Style = AnsiColor::Green.on_default();
pub const YELLOW: Style = AnsiColor::Yellow.on_default();
pub const RED: Style = AnsiColor::Red.on_default();
pub const CYAN: Style = AnsiColor::Cyan.on_default();
const MAGENTA: Style = AnsiColor::Magenta.on_default();

/// Prints text that is already [tame] or [painted](paint), and a newline.
pub fn line(text: &str) -> io::Result<()> {
    let mut stdout = io::stdout().lock();
    stdout.write_all([text, "\n"].concat().as_bytes())?;
    stdout.flush()
}

/// Prints a value as one line of JSON, which no reader will split.
pub fn json(value: &impl Serialize) -> io::Result<()> {
    let text = serde_json::to_string(value)?;
    line(&escape(&text, is_unruly, |out, c| write!(out, "\\u{:04x}", u32::from(c))))
}

/// Prints the fields of a result as JSON, beside `"ok": true`.
pub fn done(result: &impl Serialize) -> io::Result<()> {
    let mut object = serde_json::to_value(result)?;
    object["ok"] = true.into();
    json(&object)
}

/// Escapes every control character but tab and newline.
pub fn tame(text: &str) -> Cow<'_, str> {
    escape(text, |c| c != '\n' && is_unruly(c), |out, c| write!(out, "{}", c.escape_default()))
}

/// Text on one line, with no control character but tab, in a style if standard output shows colours.
pub fn paint(style: Style, text: impl Display) -> String {
    static COLOUR: LazyLock<bool> = LazyLock::new(|| {
        io::stdout().is_terminal()
            && env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
            && env::var_os("TERM").is_none_or(|name| name != "dumb")
    });
    let text = text.to_string();
    let text = escape(&text, is_unruly, |out, c| write!(out, "{}", c.escape_default()));
    if *COLOUR { format!("{style}{text}{style:#}") } else { text.into_owned() }
}

/// As [`paint`], with no style.
pub fn plain(text: impl Display) -> String {
    paint(Style::new(), text)
}

/// An agent's colour goes by its name alone, so it is the same in every command. Sub-agents have their parent's.
pub fn style_of(author: &Author) -> Style {
    // Of the terminal's 256, these are readable on dark and light, and are not the red and green of a diff.
    const COLOURS: [u8; 12] = [33, 37, 67, 72, 99, 130, 136, 141, 166, 168, 31, 172];
    let Author::Agent(name) = author else { return MAGENTA };
    let family = name.split('/').next().unwrap_or(name);
    Ansi256Color(COLOURS[usize::from(blake3::hash(family.as_bytes()).as_bytes()[0]) % COLOURS.len()]).on_default()
}

/// Who made a change.
pub fn author(author: &Author) -> String {
    paint(style_of(author), if let Author::Agent(name) = author { name } else { readledger_wording::OUTSIDE })
}

/// An agent's name, in its colour.
pub fn agent(name: &str) -> String {
    author(&Author::Agent(name.to_owned()))
}

/// Several, with commas between.
pub fn agents(names: &[String]) -> String {
    names.iter().map(|name| agent(name)).collect::<Vec<_>>().join(", ")
}

/// A word as it would be typed in a shell.
pub fn quoted(word: impl Display) -> String {
    plain(shell_word(&word.to_string()))
}

/// The first lines, and then what `rest` says of how many more there are.
pub fn at_most(
    lines: impl IntoIterator<Item = String>,
    most: usize,
    rest: impl FnOnce(usize) -> String,
) -> Vec<String> {
    let mut lines = Vec::from_iter(lines);
    if lines.len() > most {
        let more = lines.split_off(most).len();
        lines.push(rest(more));
    }
    lines
}

/// Lines added and removed.
pub fn counts(added: u32, removed: u32) -> String {
    format!("{} {}", paint(GREEN, format!("+{added}")), paint(RED, format!("-{removed}")))
}

/// A file, with what becomes of it unless it is only edited.
pub fn file_and_effect(path: &FilePath, effect: &Effect) -> String {
    match effect {
        Effect::Created => format!("{path} (new)"),
        Effect::Deleted => format!("{path} (deleted)"),
        Effect::Moved(from) => format!("{path} (moved from {from})"),
        _ => path.to_string(),
    }
}

/// The local time of day, and the date unless that is today.
pub fn clock(milliseconds: u64) -> String {
    let time = i64::try_from(milliseconds).ok().and_then(|time| Timestamp::from_millisecond(time).ok());
    let time = time.unwrap_or_default().to_zoned_datetime(TimeZone::system());
    paint(DIM, time.strftime(if time.date() == ZonedDateTime::now().date() { "%H:%M:%S" } else { "%Y-%m-%d %H:%M:%S" }))
}

/// A duration in its two largest units.
pub fn span(seconds: u64) -> String {
    match (seconds / 86_400, seconds / 3600 % 24, seconds / 60 % 60, seconds % 60) {
        (0, 0, 0, s) => format!("{s}s"),
        (0, 0, m, s) => format!("{m}m {s}s"),
        (0, h, m, _) => format!("{h}h {m}m"),
        (d, h, ..) => format!("{d}d {h}h"),
    }
}

fn escape(
    text: &str,
    wanted: impl Fn(char) -> bool,
    spell: impl Fn(&mut String, char) -> std::fmt::Result,
) -> Cow<'_, str> {
    if !text.contains(&wanted) {
        return Cow::Borrowed(text);
    }
    let mut out = String::with_capacity(text.len());
    for c in text.chars() {
        if wanted(c) {
            spell(&mut out, c).expect("a string takes any text");
        } else {
            out.push(c);
        }
    }
    Cow::Owned(out)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn style(name: &str) -> Style {
        style_of(&Author::Agent(name.to_owned()))
    }

    #[test]
    fn an_agents_colour_goes_by_the_name_of_its_family() {
        assert_eq!(style("alice"), style("alice/reviewer"));
        assert_ne!(style("alice"), style("bob"));
        assert_ne!(style("alice"), style_of(&Author::Outside));
    }
}
