//! From the lines of a patch to its sections.

use std::collections::HashMap;

use crate::envelope::{self, Envelope};
use crate::marker::{HunkHeader, Marker};
use crate::section::{Action, Hunk, Malformed, Place, Section, echo};

const NO_NEWLINE: &str = "\\ No newline at end of file";

struct Parser<'a> {
    lines: Vec<&'a str>,
    folder: Option<&'a str>,
    at: usize,
    hunks: usize,
}

/// The sections of a patch, in order. There is at least one.
pub fn parse(patch: &str) -> Result<Vec<Section>, Malformed> {
    let Envelope { lines, begin, folder } = envelope::open(patch)?;
    let mut parser = Parser { lines, folder, at: begin, hunks: 0 };
    let (mut sections, mut is_open) = (Vec::new(), false);
    while let Some(line) = parser.peek() {
        match Marker::parse(line) {
            Some(Marker::Begin) => is_open = true,
            Some(Marker::End) => is_open = false,
            _ if line.trim().is_empty() => {}
            _ if !is_open => return Err(parser.malformed("nothing may follow `*** End Patch`.")),
            marker => {
                sections.push(parser.section(marker)?);
                continue;
            }
        }
        parser.at += 1;
    }
    if is_open {
        return Err(parser.malformed("the patch ends without `*** End Patch`."));
    }
    if sections.is_empty() {
        return Err(parser.malformed("the patch names no file."));
    }
    Ok(sections)
}

impl<'a> Parser<'a> {
    fn peek(&self) -> Option<&'a str> {
        self.lines.get(self.at).copied()
    }

    fn marker(&self) -> Option<Marker<'a>> {
        self.peek().and_then(Marker::parse)
    }

    /// Passes the empty lines that come next, and counts them.
    fn skip_empty(&mut self) -> usize {
        let count = self.lines[self.at..].iter().take_while(|line| line.is_empty()).count();
        self.at += count;
        count
    }

    fn malformed(&self, problem: impl Into<String>) -> Malformed {
        Malformed { line: (self.at + 1).min(self.lines.len()), problem: problem.into() }
    }

    /// Takes the marker line that holds this path.
    fn path(&mut self, path: &str) -> Result<String, Malformed> {
        if path.is_empty() {
            return Err(self.malformed(format!("`{}` needs a path.", echo(self.lines[self.at].trim()))));
        }
        self.at += 1;
        Ok(match self.folder {
            Some(folder) if !path.starts_with('/') => format!("{}/{path}", folder.trim_end_matches('/')),
            _ => path.to_owned(),
        })
    }

    fn section(&mut self, marker: Option<Marker<'a>>) -> Result<Section, Malformed> {
        let header = self.lines[self.at];
        match marker {
            Some(Marker::Add(path)) => Ok(Section { path: self.path(path)?, action: Action::Add(self.added(path)?) }),
            Some(Marker::Update(path)) => {
                Ok(Section { path: self.path(path)?, action: self.update(path, padding(header))? })
            }
            Some(Marker::Delete(path)) => {
                let path = self.path(path)?;
                if self.peek().is_some_and(|line| line.starts_with(['-', '@'])) {
                    return Err(self.malformed("`*** Delete File:` takes no lines."));
                }
                Ok(Section { path, action: Action::Delete })
            }
            Some(Marker::MoveTo(_)) => Err(self.malformed("`*** Move to:` goes right below `*** Update File:`.")),
            _ => Err(self.malformed(format!(
                "expected `*** Add File:`, `*** Update File:` or `*** Delete File:`, not `{}`.",
                echo(header)
            ))),
        }
    }

    /// The names in the `---` and `+++` lines that come next, if a hunk follows them as in a unified diff.
    fn diff_header(&self) -> Option<[&'a str; 2]> {
        let [old, new, hunk, ..] = self.lines[self.at..] else { return None };
        let name = |line: &'a str| line.split('\t').next().unwrap_or(line).trim();
        let names = [name(old.strip_prefix("--- ")?), name(new.strip_prefix("+++ ")?)];
        hunk.starts_with("@@").then_some(names)
    }

    /// Passes a unified diff's heading for the file at `path`, which says nothing new.
    fn skip_diff_header(&mut self, path: &str) {
        let is_preamble = |line: &&str| ["diff ", "index ", "new file mode "].iter().any(|word| line.starts_with(word));
        self.at += self.lines[self.at..].iter().copied().take_while(is_preamble).count();
        let is_this = |name: &&str| {
            let name = name.strip_prefix("a/").or(name.strip_prefix("b/")).unwrap_or(name);
            is_tail(name, path) || is_tail(path, name)
        };
        if self.diff_header().is_some_and(|names| names.iter().any(is_this)) {
            self.at += 2;
        }
    }

    fn added(&mut self, path: &str) -> Result<String, Malformed> {
        self.skip_diff_header(path);
        self.at += usize::from(self.peek().is_some_and(|line| line.starts_with("@@")));
        let mut text = String::new();
        loop {
            let empty_lines = self.skip_empty();
            let Some(line) = self.peek().filter(|line| !ends_section(line, padding(line))) else { break };
            match line.strip_prefix('+') {
                Some(line) => text.extend(["\n".repeat(empty_lines).as_str(), line, "\n"]),
                None if line == NO_NEWLINE => text.truncate(text.strip_suffix('\n').unwrap_or(&text).len()),
                None => return Err(self.malformed("each line of an added file starts with `+`.")),
            }
            self.at += 1;
        }
        self.at += usize::from(self.marker() == Some(Marker::EndOfFile));
        Ok(text)
    }

    fn update(&mut self, path: &str, padding: &str) -> Result<Action, Malformed> {
        let (mut move_to, mut hunks) = (None, Vec::new());
        self.skip_empty();
        if let Some(Marker::MoveTo(path)) = self.marker() {
            move_to = Some(self.path(path)?);
            self.skip_empty();
        }
        self.skip_diff_header(path);
        while self.peek().is_some_and(|line| !ends_section(line, padding)) {
            hunks.extend(self.hunk(padding)?);
            self.skip_empty();
        }
        if hunks.is_empty() && move_to.is_none() {
            return Err(self.malformed("an update needs a hunk or `*** Move to:`."));
        }
        count_repeats(&mut hunks);
        Ok(Action::Update { move_to, hunks })
    }

    /// Gives nothing for a bare `@@` that only closes the hunk before it.
    fn hunk(&mut self, padding: &str) -> Result<Option<Hunk>, Malformed> {
        let (mut place, mut old, mut new) = (Place::default(), String::new(), String::new());
        let mut empty_lines = 0;
        while let Some(header) = self.peek().and_then(HunkHeader::parse) {
            place.anchors.extend(header.anchor.map(str::to_owned));
            place.line = header.line.or(place.line);
            self.at += 1;
            empty_lines = self.skip_empty();
        }
        while let Some(line) = self.peek() {
            place.at_end = ends_section(line, padding) && self.marker() == Some(Marker::EndOfFile);
            if !place.at_end && (line.starts_with("@@") || ends_section(line, padding)) {
                break;
            }
            // An empty line inside a hunk is context that lost its space. After the hunk, it only parts it from the next.
            if !(place.at_end && old.is_empty()) {
                old.push_str(&"\n".repeat(empty_lines));
                new.push_str(&"\n".repeat(empty_lines));
            }
            if place.at_end {
                self.at += 1;
                break;
            }
            self.hunk_line(line, &mut old, &mut new)?;
            self.at += 1;
            empty_lines = self.skip_empty();
        }
        if old.is_empty() && new.is_empty() {
            return if place.anchors.is_empty() { Ok(None) } else { Err(self.malformed("the hunk has no lines.")) };
        }
        self.hunks += 1;
        Ok(Some(Hunk { index: self.hunks - 1, old, new, place }))
    }

    fn hunk_line(&self, line: &str, old: &mut String, new: &mut String) -> Result<(), Malformed> {
        if self.diff_header().is_some_and(names_a_file) {
            return Err(self.malformed("`---` and `+++` start no file here. Write `*** Update File: PATH` instead."));
        }
        match line.split_at_checked(1) {
            Some((" ", text)) => {
                old.extend([text, "\n"]);
                new.extend([text, "\n"]);
            }
            Some(("-", text)) => old.extend([text, "\n"]),
            Some(("+", text)) => new.extend([text, "\n"]),
            _ if line == NO_NEWLINE => {}
            _ => {
                let problem = format!("a hunk's lines start with a space, `-` or `+`, not `{}`.", echo(line));
                return Err(self.malformed(problem));
            }
        }
        Ok(())
    }
}

fn padding(line: &str) -> &str {
    &line[..line.len() - line.trim_start().len()]
}

/// Whether a line is a marker. One with a space before it is context, unless its section's own marker has that too.
fn ends_section(line: &str, section_padding: &str) -> bool {
    let may_be_marker = !line.starts_with(' ') || padding(line) == section_padding;
    line.starts_with("*** ") || (may_be_marker && Marker::parse(line).is_some())
}

/// Whether `path` ends with the whole components of `tail`.
fn is_tail(tail: &str, path: &str) -> bool {
    path.strip_suffix(tail).is_some_and(|folder| folder.is_empty() || folder.ends_with('/'))
}

/// Tells a diff's heading from a hunk that replaces `-- one` with `++ two`.
fn names_a_file([old, new]: [&str; 2]) -> bool {
    (old.starts_with("a/") && new.starts_with("b/")) || [old, new].contains(&"/dev/null") || old == new
}

fn count_repeats(hunks: &mut [Hunk]) {
    let mut later = HashMap::new();
    for Hunk { old, place, .. } in hunks.iter_mut().rev() {
        let count = later.entry((&*old, &place.anchors)).or_insert(0);
        place.repeats = *count;
        *count += 1;
    }
}
