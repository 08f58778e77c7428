//! A reply in the making, and how the lines of files stand in it.

use std::fmt::{self, Display, Formatter};

use readledger_proto::FilePath;
use readledger_proto::notice::{Author, Place};
use readledger_proto::reply::{Cut, Excerpt, Line, LineRange};

use crate::escape::OneLine;

/// Stands between blocks of lines that are not consecutive.
pub(crate) const GAP: &str = "...";
/// How much of a removed line is repeated.
const MAX_GIST_CHARS: usize = 60;
pub(crate) const CLIPPED: &str = "[clipped: ";

/// Lines, with no newline after the last.
pub struct Sheet<'a, 'f> {
    out: &'a mut Formatter<'f>,
    begun: bool,
}

impl<'a, 'f> Sheet<'a, 'f> {
    pub fn new(out: &'a mut Formatter<'f>) -> Self {
        Self { out, begun: false }
    }

    /// Whether nothing has been written.
    pub fn is_blank(&self) -> bool {
        !self.begun
    }

    /// Starts a line.
    pub fn line(&mut self) -> Result<&mut Formatter<'f>, fmt::Error> {
        if std::mem::replace(&mut self.begun, true) {
            self.out.write_str("\n")?;
        }
        Ok(self.out)
    }

    /// The lines of an excerpt, with its cuts in their places.
    pub fn excerpt(&mut self, excerpt: &Excerpt) -> fmt::Result {
        self.signed_excerpt(excerpt, &[])
    }

    /// The same, saying who changed each of these places, all of which it must [show](shows).
    pub fn signed_excerpt(&mut self, excerpt: &Excerpt, places: &[&Place]) -> fmt::Result {
        let cut = |sheet: &mut Self, cut: &Cut, last: &mut Option<u32>, next| {
            sheet.cut(cut, last, next)?;
            if let Some(place) = places.iter().find(|place| is_at(place, cut)) {
                write!(sheet.out, "{}", By(&place.by))?;
            }
            let removed = excerpt.removed.iter().find(|removed| removed.after == cut.after);
            removed.map_or(Ok(()), |removed| write!(sheet.out, "{}", Gist(&removed.gist)))
        };
        let mut cuts = excerpt.cuts.iter().peekable();
        let mut last = None;
        for line in &excerpt.lines {
            while let Some(next) = cuts.next_if(|cut| cut.after < line.number) {
                cut(self, next, &mut last, Some(line.number))?;
            }
            self.gap(&mut last, line.number.saturating_sub(1))?;
            if let Some(definition) = excerpt.definitions.iter().find(|definition| definition.line == line.number) {
                self.in_definition(&definition.name)?;
            }
            if let Some(place) = places.iter().find(|place| starts_at(place, line)) {
                write!(self.line()?, "({}{})", Span(place.lines), By(&place.by))?;
            }
            self.numbered(line)?;
            last = Some(line.number);
        }
        cuts.try_for_each(|next| cut(self, next, &mut last, None))
    }

    pub fn in_definition(&mut self, name: &str) -> fmt::Result {
        write!(self.line()?, "(in {})", OneLine(name))
    }

    /// Marks a jump, if what comes next does not follow the line that was shown last.
    fn gap(&mut self, last: &mut Option<u32>, follows: u32) -> fmt::Result {
        match last.replace(follows) {
            Some(last) if last != follows => self.line()?.write_str(GAP),
            _ => Ok(()),
        }
    }

    pub fn cut(&mut self, cut: &Cut, last: &mut Option<u32>, next: Option<u32>) -> fmt::Result {
        let beside_a_line = *last == Some(cut.after) || next == cut.after.checked_add(1);
        self.gap(last, cut.after)?;
        let count = Count(cut.count, "line");
        match cut.after {
            _ if beside_a_line => write!(self.line()?, "({count} removed)"),
            0 => write!(self.line()?, "({count} removed) at the top"),
            after => write!(self.line()?, "({count} removed) after line {after}"),
        }
    }

    pub fn numbered(&mut self, line: &Line) -> fmt::Result {
        let out = self.line()?;
        match &line.id {
            Some(witness) if witness.starts_with('h') => write!(out, "{}\t{witness}\t", line.number)?,
            Some(id) => {
                out.write_str(id)?;
                out.write_str("|")?;
            }
            None => write!(out, "{}\t", line.number)?,
        }
        Text(line).fmt(out)
    }
}

/// Whether an excerpt has the first line of a place, or the cut that it is.
pub(crate) fn shows(excerpt: &Excerpt, place: &Place) -> bool {
    excerpt.lines.iter().any(|line| starts_at(place, line)) || excerpt.cuts.iter().any(|cut| is_at(place, cut))
}

fn starts_at(place: &Place, line: &Line) -> bool {
    place.lines.start <= place.lines.end && place.lines.start == line.number
}

fn is_at(place: &Place, cut: &Cut) -> bool {
    place.lines.start > place.lines.end && place.lines.end == cut.after
}

/// Enough of some removed lines to know them by: the start of the first and of the last that are not blank.
pub fn gist<'a>(lines: impl Iterator<Item = &'a str>) -> Option<String> {
    let mut lines = lines.map(str::trim).filter(|line| !line.is_empty());
    let start = |line: &str| match line.char_indices().nth(MAX_GIST_CHARS) {
        Some((end, _)) => format!("{}…", &line[..end]),
        None => line.to_owned(),
    };
    let first = start(lines.next()?);
    Some(match lines.last() {
        Some(last) => format!("{first} … {}", start(last)),
        None => first,
    })
}

/// What follows the mark of a removal.
pub(crate) struct Gist<'a>(pub &'a str);

impl Display for Gist<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, ": {}", OneLine(self.0))
    }
}

/// Stands where an agent's name would, for a change that no agent made.
pub const OUTSIDE: &str = "an outside process";

/// ` by ann, bob and an outside process`, or nothing.
pub(crate) struct By<'a>(pub &'a [Author]);

impl Display for By<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for (n, author) in self.0.iter().enumerate() {
            f.write_str(match n {
                0 => " by ",
                n if n + 1 == self.0.len() => " and ",
                _ => ", ",
            })?;
            match author {
                Author::Agent(name) => OneLine(name).fmt(f)?,
                _ => f.write_str(OUTSIDE)?,
            }
        }
        Ok(())
    }
}

/// The text of a line, with a mark on each side where it is clipped.
pub(crate) struct Text<'a>(pub &'a Line);

impl Display for Text<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (before, after) = self.0.clipped.map_or((0, 0), |clip| (clip.before, clip.after));
        if before > 0 {
            write!(f, "{CLIPPED}{before} more characters] ")?;
        }
        OneLine(&self.0.text).fmt(f)?;
        if after > 0 {
            write!(f, " {CLIPPED}{after} more characters]")?;
        }
        Ok(())
    }
}

/// A path at the start of a line, behind `./` if it could pass for a notice, a numbered line or a mark.
pub(crate) struct Leading<'a>(pub &'a FilePath);

impl Display for Leading<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let name = self.0.to_string();
        let after_digits = name.trim_start_matches(|c: char| c.is_ascii_digit());
        let plain = name.starts_with(|c: char| c.is_alphanumeric() || "._/@#$~".contains(c))
            && !name.starts_with(GAP)
            && !after_digits.starts_with(':');
        if plain { f.write_str(&name) } else { write!(f, "./{name}") }
    }
}

/// `1 line`, `2 lines`.
pub struct Count(pub u32, pub &'static str);

impl Display for Count {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}{}", self.0, self.1, if self.0 == 1 { "" } else { "s" })
    }
}

/// `line 4`, `lines 4-9`.
pub(crate) struct Span(pub LineRange);

impl Display for Span {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let LineRange { start, end, .. } = self.0;
        if start == end { write!(f, "line {start}") } else { write!(f, "lines {start}-{end}") }
    }
}
