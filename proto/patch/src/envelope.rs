//! What stands around a patch. Models that learnt the format in a shell wrap it in a here-document or a code fence.

use crate::marker::Marker;
use crate::section::{Malformed, echo};

/// A patch without its wrapping.
pub(crate) struct Envelope<'a> {
    /// The lines up to its last `*** End Patch`, without the indentation that they all share.
    pub lines: Vec<&'a str>,
    /// The index of `*** Begin Patch`.
    pub begin: usize,
    /// Where `cd FOLDER && apply_patch` makes its paths start.
    pub folder: Option<&'a str>,
}

pub(crate) fn open(patch: &str) -> Result<Envelope<'_>, Malformed> {
    let patch = patch.trim_start_matches('\u{feff}').trim_end();
    let mut lines: Vec<&str> = patch.split('\n').map(|line| line.strip_suffix('\r').unwrap_or(line)).collect();
    let (mut begin, mut folder, mut delimiter) = (0, None, "EOF");
    while Marker::parse(lines[begin]) != Some(Marker::Begin) {
        let line = lines[begin].trim();
        let malformed = |problem: String| Malformed { line: begin + 1, problem };
        if begin + 1 == lines.len() || !(line.is_empty() || is_fence(line) || line.contains("<<")) {
            return Err(malformed(why_not_begun(line)));
        }
        if let Some((command, word)) = line.split_once("<<") {
            let word = word.trim_start_matches('-').split_whitespace().next().unwrap_or_default();
            delimiter = word.trim_matches(['\'', '"', '\\']);
            folder = changed_folder(command).map_err(malformed)?.or(folder);
        }
        begin += 1;
    }
    let is_closing = |line: &str| line.is_empty() || is_fence(line) || line == delimiter || line == "EOF";
    while lines.len() > begin + 1 && lines.last().is_some_and(|line| is_closing(line.trim())) {
        lines.pop();
    }
    dedent(&mut lines[begin..]);
    // The last marker cannot be a line of a file, even if it is written like one.
    if let Some(last) = lines.last_mut() {
        let bare = last.trim_start_matches([' ', '\t', '+']);
        if Marker::parse(bare) == Some(Marker::End) {
            *last = bare;
        }
    }
    Ok(Envelope { lines, begin, folder })
}

fn is_fence(line: &str) -> bool {
    line.starts_with("```") || line.starts_with("~~~")
}

fn why_not_begun(line: &str) -> String {
    if line.starts_with("diff ") || line.starts_with("--- ") || line.starts_with("Index: ") {
        "this is a unified diff. Put its hunks under `*** Update File: PATH`, between `*** Begin Patch` and \
         `*** End Patch`."
            .into()
    } else if line.contains("Begin Patch\\n") {
        "its line breaks are written as `\\n`. Send real ones.".into()
    } else if line.contains("Begin Patch\r") {
        "its lines end with a carriage return alone. End them with LF or CRLF.".into()
    } else if line.is_empty() {
        "it is empty. Start it with `*** Begin Patch`.".into()
    } else {
        format!("expected `*** Begin Patch` on a line of its own, not `{}`.", echo(line))
    }
}

/// The folder of a command like `cd src && apply_patch`.
fn changed_folder(command: &str) -> Result<Option<&str>, String> {
    let is_cd = |word: &str| word == "cd" || word == "pushd";
    let cds = command.split(|c: char| !c.is_alphanumeric()).filter(|word| is_cd(word)).count();
    if cds == 0 {
        return Ok(None);
    }
    let folder = command.strip_prefix("cd ").and_then(|rest| rest.split_once("&&").or(rest.split_once(';')));
    match folder.map(|(folder, _)| folder.trim().trim_matches(['\'', '"'])) {
        Some(folder) if cds == 1 && !folder.is_empty() && !folder.contains(['$', '`', '\\', '\'', '"']) => {
            Ok(Some(folder))
        }
        _ => Err("no shell runs this `cd`. Leave it out, and give paths from the project root.".into()),
    }
}

/// Takes off the indentation of the first line, if every line has it.
fn dedent(lines: &mut [&str]) {
    let first = lines[0];
    let margin = &first[..first.len() - first.trim_start().len()];
    if lines.iter().all(|line| line.starts_with(margin) || line.trim().is_empty()) {
        for line in lines {
            *line = line.strip_prefix(margin).unwrap_or_default();
        }
    }
}
